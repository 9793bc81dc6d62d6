//! Page-locked host memory: arrays of it, and a caller's own buffer for a while.

use super::Array;
use crate::cuda::Registration;
use crate::dispatch::capture;
use crate::error::during;
use crate::memory::storage::Storage;
use crate::plan::layout::Layout;
use crate::{Device, Result, Storable};

impl<T: Storable> Array<T> {
    /// An array of zeros in page-locked host memory, which a GPU reaches at the full speed of its
    /// link. Making one is slow, so reuse it.
    ///
    /// `device` supplies the driver. The array is on the CPU, and keeps the choice of a
    /// [`Device::auto`] or a [`Device::for_host_data`]. Where there is no GPU, and for
    /// [`Device::cpu`], this is [`zeros`](Self::zeros).
    ///
    /// A copy between it and a GPU is queued, and the call returns. Any use on the host, dropping
    /// included, waits for the copies that conflict with it.
    ///
    /// ```
    /// use ironwarp::prelude::*;
    ///
    /// let device = Device::best();
    /// let mut host = Array::<f32>::pinned(&device, [4])?;
    /// host.fill(3.0)?;
    /// let x = host.to_device(&device)?;
    /// host.copy_from(&x.square().eval()?)?;
    /// assert_eq!(host.as_slice(), Some(&[9.0; 4][..])); // the first wait
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn pinned(device: &Device, shape: impl AsRef<[usize]>) -> Result<Self> {
        during("pinned", || {
            let layout = Layout::packed(shape.as_ref())?;
            if let Some(gpu) = device.related_gpu() {
                capture::refuse("making a pinned array")?;
                let host = if device.is_gpu() {
                    &Device::cpu()
                } else {
                    device
                };
                return Ok(Self::new(
                    Storage::pinned(host, gpu, &layout, T::DTYPE)?,
                    layout,
                ));
            }
            Self::zeros(device, layout.shape())
        })
    }
}

impl Device {
    /// Page-locks `buffer` while `body` runs, so that transfers skip the staging copy. Where there
    /// is no GPU, and for [`Device::cpu`], it only runs `body`.
    ///
    /// Locking takes longer than one staged transfer, so it pays for several. Calls over slices
    /// finish before they return, pinned or not.
    ///
    /// ```
    /// use ironwarp::prelude::*;
    ///
    /// let device = Device::best();
    /// let (mut samples, mut x) = (vec![1.0f32; 1000], Array::zeros(&device, [1000])?);
    /// device.with_pinned(&mut samples, |samples| {
    ///     x.copy_from_slice(samples)?;
    ///     x.update(|x| x + 1.0)?;
    ///     x.copy_to_slice(samples)
    /// })?;
    /// assert_eq!(samples, [2.0; 1000]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of `body`, or the driver refuses the memory, as it does for most mapped files.
    pub fn with_pinned<T: Storable, R>(
        &self,
        buffer: &mut [T],
        body: impl FnOnce(&mut [T]) -> Result<R>,
    ) -> Result<R> {
        // A closure and not a guard, which could be forgotten: the driver would then take whatever
        // came to lie at these addresses for the old pages.
        let _locked = during("Device::with_pinned", || {
            let start = buffer.as_mut_ptr().expose_provenance();
            let bytes = start..start + size_of_val(buffer);
            match self.related_gpu().filter(|_| !bytes.is_empty()) {
                Some(gpu) if gpu.address_of_pinned(bytes.clone())?.is_none() => {
                    // SAFETY: the buffer is borrowed exclusively until after the drop.
                    unsafe { Registration::new(gpu, bytes) }.map(Some)
                }
                _ => Ok(None),
            }
        })?;
        body(buffer)
    }
}
