//! Views of the buffers of [`cust`] 0.3, for programs that use both libraries.
//!
//! ```
//! use cust::memory::DeviceBuffer;
//! use ironwarp::cust::Borrowed;
//! use ironwarp::{Device, blas};
//!
//! let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
//! let _context = cust::quick_init()?;
//! let x = DeviceBuffer::from_slice(&[1.0f32, 2.0, 3.0])?;
//! let mut y = DeviceBuffer::from_slice(&[1.0f32; 3])?;
//! {
//!     let (x, mut y) = (Borrowed::new(&gpu, &x)?, Borrowed::new_mut(&gpu, &mut y)?);
//!     blas::axpy(2.0, &x.view(), &mut y.view_mut())?;
//! }
//! assert_eq!(y.as_host_vec()?, [3.0, 5.0, 7.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::marker::PhantomData;

use cust::memory::{DeviceBuffer, DeviceCopy};

use crate::api::foreign;
use crate::cuda::Gpu;
use crate::dispatch::capture;
use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::memory::storage::Strided;
use crate::{ArrayView, ArrayViewMut, Device, Element, Result};

/// A `DeviceBuffer` that is lent to ironwarp. `B` is `&T`, or `&mut T` if it may be written.
///
/// `cust` keeps no record of the streams that use a buffer. So the loan waits for all work on the GPU,
/// once when it starts and once when it is dropped: take one for a stretch of calls, not for each.
/// To order the streams yourself, use [`ArrayView::from_raw_parts`].
///
/// ```
/// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
/// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
/// let loan = Borrowed::new(&gpu, &buffer)?;
/// assert_eq!((loan.view().sum()?, loan.view().max()?), (3.0, Some(2.0)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Borrowed<'a, B> {
    elements: Strided<'a>,
    gpu: &'static Gpu,
    access: PhantomData<B>,
}

impl<'a, B> Borrowed<'a, B> {
    // It takes the buffer, as a `DeviceSlice` is `Copy` and so may outlive its memory.
    fn start<T: Element + DeviceCopy>(
        device: &'a Device,
        buffer: &DeviceBuffer<T>,
    ) -> Result<Self> {
        let Backend::Cuda(stream) = device.backend() else {
            fail!(
                DeviceMismatch,
                "a DeviceBuffer is on a GPU, not on {device}"
            );
        };
        capture::refuse("borrowing a DeviceBuffer")?;
        let first = buffer.as_device_ptr().as_ptr();
        let elements = foreign::checked(device, first, &[buffer.len()], &[1])?;
        stream.gpu().synchronize()?;
        Ok(Self {
            elements,
            gpu: stream.gpu(),
            access: PhantomData,
        })
    }
}

impl<'a, T: Element + DeviceCopy> Borrowed<'a, &'a T> {
    /// Lends `buffer` to be read on `device`.
    ///
    /// # Errors
    ///
    /// The buffer is not memory of that device, or earlier work on the GPU has failed.
    ///
    /// ```
    /// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
    /// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
    /// # let _context = cust::quick_init()?;
    /// let buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
    /// assert!(Borrowed::new(&gpu, &buffer).is_ok());
    /// assert!(Borrowed::new(&Device::cpu(), &buffer).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(device: &'a Device, buffer: &'a DeviceBuffer<T>) -> Result<Self> {
        during("Borrowed::new", || Self::start(device, buffer))
    }

    /// Its elements, with one axis.
    ///
    /// ```
    /// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
    /// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
    /// # let _context = cust::quick_init()?;
    /// let buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
    /// assert_eq!(Borrowed::new(&gpu, &buffer)?.view().to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView::new(self.elements)
    }
}

impl<'a, T: Element + DeviceCopy> Borrowed<'a, &'a mut T> {
    /// As [`new`](Borrowed::new), to be written too.
    ///
    /// ```
    /// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
    /// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
    /// # let _context = cust::quick_init()?;
    /// let mut buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
    /// Borrowed::new_mut(&gpu, &mut buffer)?.view_mut().fill(0.0)?;
    /// assert_eq!(buffer.as_host_vec()?, [0.0, 0.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new_mut(device: &'a Device, buffer: &'a mut DeviceBuffer<T>) -> Result<Self> {
        during("Borrowed::new_mut", || Self::start(device, buffer))
    }

    /// Its elements, with one axis.
    ///
    /// ```
    /// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
    /// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
    /// # let _context = cust::quick_init()?;
    /// let mut buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
    /// assert_eq!(Borrowed::new_mut(&gpu, &mut buffer)?.view().to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView::new(self.elements)
    }

    /// The same, to be written.
    ///
    /// ```
    /// # use {cust::memory::DeviceBuffer, ironwarp::{Device, cust::Borrowed}};
    /// # let Ok(gpu) = Device::cuda(0) else { return Ok(()) };
    /// # let _context = cust::quick_init()?;
    /// let mut buffer = DeviceBuffer::from_slice(&[1.0f32, 2.0])?;
    /// let mut loan = Borrowed::new_mut(&gpu, &mut buffer)?;
    /// loan.view_mut().update(|x| x * 2.0)?;
    /// assert_eq!(loan.view().to_vec()?, [2.0, 4.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut::new(self.elements)
    }
}

impl<B> Drop for Borrowed<'_, B> {
    fn drop(&mut self) {
        // The GPU's next call reports a failure.
        let _ = self.gpu.outwait(None);
    }
}

impl<B> fmt::Debug for Borrowed<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Borrowed");
        fields.field("len", &self.elements.layout.len());
        fields.field("device", self.elements.device()).finish()
    }
}
