//! Launches through a kernel's handle.

use ironwarp_kernels::signature::{Form, Parameters};
use ironwarp_kernels::{Kernel, SafeKernel};

use super::arguments::Given;
use super::entries::Entry;
use super::pack::Packed;
use super::{Arguments, Grid, Module, Origin};
use crate::api::device::Backend;
use crate::cpu::ops::kernel::{RunBlocks, run_blocks};
use crate::dispatch::{capture, job};
use crate::error::{during, fail};
use crate::plan::Blocks;
use crate::{Device, Result, cpu};

/// A kernel's handle, with its type erased.
struct Handle {
    name: &'static str,
    fingerprint: u64,
    forms: &'static [Form],
    run: RunBlocks,
}

impl Module {
    /// Runs the `#[kernel]` named `K` on `device`, once for each thread of `grid`. `arguments` is
    /// a tuple. On a GPU this queues the work on the device's stream, and returns.
    ///
    /// # Errors
    ///
    /// Before anything is written: the grid is past a limit or leaves some of an output uncovered;
    /// an array is on another device, or has a layout that its parameter does not take; or the module
    /// was built from another kernel than `K`.
    ///
    /// A panic in the kernel is an error of kind [`Panic`](crate::ErrorKind::Panic), and leaves the
    /// outputs partly written. On the CPU this call returns it, unless panics abort. On a GPU the next
    /// wait for this stream returns it, and a wait for another stream of that GPU may too. Threads
    /// that share a stream share its errors: only the first to wait gets one. The GPU stays usable.
    ///
    /// If the lanes of a warp wait at different operations, a GPU never ends the kernel. The CPU
    /// reports that deadlock as a panic of one of those threads.
    #[inline]
    pub fn launch<K: SafeKernel>(
        &self,
        device: &Device,
        grid: Grid,
        arguments: impl Arguments<K::Parameters>,
    ) -> Result<()> {
        // SAFETY: the kernel asks for nothing.
        unsafe { self.launch_unsafe::<K>(device, grid, arguments) }
    }

    /// [`launch`](Self::launch), with all of its checks, for a kernel that is an `unsafe fn`.
    ///
    /// ```compile_fail,E0277
    /// # use ironwarp::{Device, Grid, Module};
    /// #[ironwarp_kernels::kernel]
    /// unsafe fn risky() {}
    ///
    /// Module::cpu_only().launch::<risky>(&Device::cpu(), Grid::new(1, 1), ())?;
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    ///
    /// A kernel with target features has to be one, as the processor may lack them.
    ///
    /// ```compile_fail,E0133
    /// #[ironwarp_kernels::kernel]
    /// #[inline]
    /// #[target_feature(enable = "avx2")]
    /// fn risky() {}
    /// ```
    ///
    /// # Safety
    ///
    /// The kernel's own conditions hold for this grid and these arguments.
    #[inline]
    pub unsafe fn launch_unsafe<K: Kernel>(
        &self,
        device: &Device,
        grid: Grid,
        arguments: impl Arguments<K::Parameters>,
    ) -> Result<()> {
        let handle = &const {
            Handle {
                name: K::NAME,
                fingerprint: K::FINGERPRINT,
                forms: K::Parameters::FORMS,
                run: run_blocks::<K>,
            }
        };
        // SAFETY: the caller's promise, and that of `Arguments`.
        during("launch", || unsafe {
            self.start(handle, device, grid, &arguments.given())
        })
    }

    /// # Safety
    /// The arguments are of the parameters' types, and those that are written are borrowed
    /// exclusively. The kernel's own conditions hold.
    unsafe fn start(
        &self,
        handle: &Handle,
        device: &Device,
        grid: Grid,
        arguments: &[Given<'_>],
    ) -> Result<()> {
        let entry = self.entry_of(handle)?;
        let (grid, mut packed) = (grid.checked()?, Packed::default());
        for (&given, form) in arguments.iter().zip(handle.forms) {
            match (given, form.array) {
                (Given::Value(bytes), None) => packed.value(bytes),
                (Given::Array(view), Some(form)) => {
                    packed.array((handle.name, device, grid), view, form)?
                }
                _ => unreachable!("an argument is of its parameter's kind"),
            }
        }
        match (device.backend(), entry) {
            // SAFETY: the caller's promise, and the arrays fit their forms.
            (Backend::Cpu, _) => unsafe { start_on_cpu(handle, device, grid, &packed) },
            #[cfg(feature = "cuda")]
            (Backend::Cuda(_), None) => self.ptx().map(drop),
            #[cfg(feature = "cuda")]
            // SAFETY: as above, and the fingerprint shows that the entry has those forms.
            (Backend::Cuda(stream), Some(entry)) => unsafe {
                self.start_on_gpu(stream, entry, grid, &packed)
            },
        }
    }

    /// The PTX's own form of the kernel, if there is PTX.
    #[inline]
    fn entry_of(&self, handle: &Handle) -> Result<Option<&Entry>> {
        self.check_takes_handles()?;
        if let Origin::CpuOnly = self.origin {
            return Ok(None);
        }
        let entry = self.entries()?.get(handle.name)?;
        if entry.fingerprint != Some(handle.fingerprint) {
            fail!(
                InvalidArgument,
                "the module's kernel {} is not this one: it was built from another crate, \
                 from other source, or with features that change its parameters",
                handle.name
            );
        }
        Ok(Some(entry))
    }

    /// # Safety
    /// The kernel is sound with these arguments on this grid.
    #[cfg(feature = "cuda")]
    #[inline]
    pub(super) unsafe fn start_on_gpu(
        &self,
        stream: &std::sync::Arc<crate::cuda::Stream>,
        entry: &Entry,
        grid: Blocks,
        packed: &Packed<'_>,
    ) -> Result<()> {
        let parameters = packed.parameters();
        entry.check_sizes(&parameters)?;
        let on = job::enter(stream, packed.views(false), packed.views(true))?;
        // SAFETY: the caller's promise, and the buffers are not freed before the stream is done.
        unsafe {
            self.loaded
                .launch(&on, (self.ptx()?, &entry.name), grid, &parameters)
        }
    }
}

/// # Safety
/// As for [`Module::start`], and the arrays fit their forms.
unsafe fn start_on_cpu(
    handle: &Handle,
    device: &Device,
    grid: Blocks,
    packed: &Packed<'_>,
) -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(crate::api::device::Offload::Always(_)) = device.offload() {
        fail!(
            InvalidArgument,
            "the kernel {} can't stream host data through a GPU, as it may touch any element; \
             copy the arrays there with `to_device`",
            handle.name
        );
    }
    #[cfg(not(feature = "cuda"))]
    let _ = device;
    job::enter_host(packed.views(false), packed.views(true))?;
    let (run, parameters) = (handle.run, packed.parameters());
    if !capture::is_active() {
        // SAFETY: the caller's promise.
        return unsafe { cpu::ops::kernel::launch(run, grid, &parameters) };
    }
    let kept: Vec<Vec<u8>> = parameters.iter().map(|bytes| bytes.to_vec()).collect();
    capture::defer(Box::new(move || {
        let parameters: Vec<&[u8]> = kept.iter().map(Vec::as_slice).collect();
        // SAFETY: the arrays are the graph's, which has them to itself during a replay.
        unsafe { cpu::ops::kernel::launch(run, grid, &parameters) }
    }));
    Ok(())
}
