//! Launches of kernels that have no handle.

use std::fmt;

use bytemuck::Pod;

use super::arguments::{Given, Holder, HolderMut};
use super::pack::Packed;
use super::{Grid, Module};
use crate::dispatch::ops::kernel::launch;
use crate::error::{during, fail};
use crate::{Device, Result};

/// An argument of [`Module::launch_by_name`].
pub struct RawArgument<'a> {
    given: Given<'a>,
    is_written: bool,
    /// Whether its length follows as a second parameter.
    is_slice: bool,
}

impl<'a> RawArgument<'a> {
    /// The bytes of `value`.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self {
            given: Given::Value(bytemuck::bytes_of(value)),
            is_written: false,
            is_slice: false,
        }
    }

    /// The address of the first element of an array, an image or a view that the kernel only reads.
    /// Pass its shape and its strides as values.
    pub fn pointer(array: &'a impl Holder) -> Self {
        Self {
            given: Given::Array(array.raw()),
            is_written: false,
            is_slice: false,
        }
    }

    /// Two parameters: the address and the number of elements of a contiguous array or view, which
    /// the kernel only reads. That is how a `cuda_std` kernel takes a `&[T]`.
    pub fn slice(array: &'a impl Holder) -> Self {
        Self {
            is_slice: true,
            ..Self::pointer(array)
        }
    }

    /// As [`pointer`](Self::pointer), for one that the kernel may write.
    pub fn pointer_mut<A: HolderMut>(array: &'a mut A) -> Self {
        Self {
            given: Given::Array(A::raw(array)),
            is_written: true,
            is_slice: false,
        }
    }
}

impl fmt::Debug for RawArgument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.given {
            Given::Value(bytes) => write!(f, "value({bytes:02x?})"),
            Given::Array(view) if self.is_slice => write!(f, "slice({:#x})", view.address),
            Given::Array(view) if self.is_written => write!(f, "pointer_mut({:#x})", view.address),
            Given::Array(view) => write!(f, "pointer({:#x})", view.address),
        }
    }
}

impl Module {
    /// Queues the PTX kernel `name` on the stream of `device`, which is a GPU.
    ///
    /// ```no_run
    /// # use ironwarp::kernel::RawArgument;
    /// # use ironwarp::{Array, Device, Grid, Module};
    /// let module = Module::from_ptx(std::fs::read_to_string("scale.ptx")?)?;
    /// let (device, len) = (Device::cuda(0)?, 1000u32);
    /// let mut x = Array::<f32>::zeros(&device, [1000])?;
    /// let arguments = [RawArgument::pointer_mut(&mut x), RawArgument::value(&len)];
    /// // SAFETY: `scale(float *x, unsigned len)` touches `len` floats, one in each thread.
    /// unsafe { module.launch_by_name("scale", &device, Grid::new(4, 256), &arguments)? };
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// There is no such kernel; the number of arguments or the size of one is not that in the PTX;
    /// an array is on another device; a slice is not contiguous; the grid is past a limit; or the driver refuses the PTX, and
    /// then the error holds its log.
    ///
    /// # Safety
    ///
    /// With these arguments and this grid, the kernel has no race, touches only the elements of the
    /// arrays, writes only those passed as mutable, and leaves valid values in them.
    pub unsafe fn launch_by_name(
        &self,
        name: &str,
        device: &Device,
        grid: Grid,
        arguments: &[RawArgument<'_>],
    ) -> Result<()> {
        during("launch_by_name", || {
            let entry = self.entries()?.get(name)?;
            let (grid, mut packed) = (
                grid.checked_for(name, entry.max_threads)?,
                Packed::default(),
            );
            for argument in arguments {
                match argument.given {
                    Given::Value(bytes) => packed.value(bytes),
                    Given::Array(view) if argument.is_slice => {
                        packed.slice((name, device), view)?
                    }
                    Given::Array(view) => {
                        packed.address((name, device), view, argument.is_written)?
                    }
                }
            }
            let parameters = packed.parameters();
            let code = self.gpu_code(entry, &parameters)?;
            if !device.is_gpu() {
                fail!(
                    Unavailable,
                    "the PTX of {name} needs a GPU; this is {device}"
                );
            }
            // SAFETY: the parameters have the sizes in the PTX, and the arrays are on `device`. The
            // caller guarantees that the kernel is sound with them.
            unsafe { launch(device, code, grid, &parameters, packed.arrays()) }
        })
    }
}
