//! Launches through a kernel's handle.

use ironwarp_kernels::signature::{Form, Parameters};
use ironwarp_kernels::{Kernel, SafeKernel};

use super::arguments::Given;
use super::entries::Entry;
use super::pack::Packed;
use super::{Arguments, Grid, Module, Origin};
use crate::cpu::ops::kernel::{RunBlocks, run_blocks};
use crate::dispatch::ops::kernel::{Code, launch};
use crate::error::{during, fail};
use crate::{Device, Result};

/// A kernel's handle, with its type erased.
struct Handle {
    name: &'static str,
    fingerprint: u64,
    max_threads: Option<usize>,
    forms: &'static [Form],
    run: RunBlocks,
}

impl Module {
    /// Runs the `#[kernel]` named `K` on `device`, once for each thread of `grid`. `arguments` is
    /// a tuple. On a GPU this queues the work on the device's stream, and returns.
    ///
    /// # Errors
    ///
    /// Before anything is written: the grid is past a limit, such as the kernel's `max_threads`, or
    /// leaves some of an output uncovered; an array is on another device, or has a layout that its
    /// parameter does not take; or the module was built from another kernel than `K`.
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
        // SAFETY: a `SafeKernel` has no conditions of its own.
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
                max_threads: if K::MAX_THREADS == 0 {
                    None
                } else {
                    Some(K::MAX_THREADS)
                },
                forms: K::Parameters::FORMS,
                run: run_blocks::<K>,
            }
        };
        // SAFETY: `Arguments` has the parameters' types and borrows, and the caller meets the
        // kernel's own conditions.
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
        let grid = grid.checked_for(handle.name, handle.max_threads)?;
        let mut packed = Packed::default();
        for (&given, form) in arguments.iter().zip(handle.forms) {
            match (given, form.array) {
                (Given::Value(bytes), None) => packed.value(bytes),
                (Given::Array(view), Some(form)) => {
                    packed.array((handle.name, device, grid), view, form)?
                }
                _ => unreachable!("an argument is of its parameter's kind"),
            }
        }
        let parameters = packed.parameters();
        let code = match entry {
            _ if !device.is_gpu() => Code::Cpu(handle.run),
            Some(entry) => self.gpu_code(entry, &parameters)?,
            None => return self.ptx().map(drop),
        };
        // SAFETY: the arrays are on `device` and fit their forms, which the fingerprint shows the PTX
        // to share. This function requires their types and borrows, and the kernel's own conditions.
        unsafe { launch(device, code, grid, &parameters, packed.arrays()) }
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

    /// The PTX of `entry`, if it takes parameters of these sizes.
    #[inline]
    pub(super) fn gpu_code<'a>(
        &'a self,
        entry: &'a Entry,
        parameters: &[&[u8]],
    ) -> Result<Code<'a>> {
        entry.check_sizes(parameters)?;
        Ok(Code::Gpu {
            loaded: &self.loaded,
            ptx: self.ptx()?,
            name: &entry.name,
        })
    }
}
