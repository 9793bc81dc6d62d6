//! A device's stream: making more of them, waiting for them, and ordering them.

use std::ffi::c_void;

use super::Event;
use crate::cuda::Lease;
use crate::dispatch::capture;
use crate::error::{Result, during, fail};
use crate::memory::device::{Backend, Device};

impl Device {
    /// The same GPU with a stream of its own, whose work can overlap that of others. The CPU has
    /// no streams, and gives itself.
    ///
    /// Work goes to the stream of its output, and `eval` and reductions to that of their first
    /// input. An array's stream is that of the device that made it, and [`on`](crate::Array::on)
    /// lends it to another. Uses on different streams are ordered for you, as is dropping.
    ///
    /// ```
    /// use ironwarp::prelude::*;
    ///
    /// let device = Device::best();
    /// let side = device.new_stream()?;
    /// let x = Array::from_slice(&device, &[1.0f32, 2.0])?;
    /// let doubled = (x.on(&side)? * 2.0).eval()?; // on `side`, after the upload
    /// let sum = (&x + &doubled).eval()?; // on `device`, after the doubling
    /// assert_eq!(sum.to_vec()?, [3.0, 6.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn new_stream(&self) -> Result<Self> {
        during("Device::new_stream", || match self.backend() {
            Backend::Cpu => Ok(self.clone()),
            Backend::Cuda(stream) => Lease::new(stream.gpu()).map(Self::leasing),
        })
    }

    /// The same GPU, with its work going to a `CUstream` or `cudaStream_t` that you own. Null is
    /// the legacy default stream. We never destroy it.
    ///
    /// # Errors
    ///
    /// This is the CPU, the stream is not in this GPU's primary context, or it is the handle of the
    /// per-thread default stream.
    ///
    /// # Safety
    ///
    /// `stream` is a stream. It is not destroyed until the result, its clones, and the arrays and
    /// graphs made on them have been dropped, and it is not in capture mode when any of them is used
    /// or dropped. Arrays that were only used on it may live on.
    pub unsafe fn with_cuda_stream(&self, stream: *mut c_void) -> Result<Self> {
        during("Device::with_cuda_stream", || match self.backend() {
            Backend::Cpu => fail!(InvalidArgument, "the cpu can't use the stream {stream:p}"),
            // SAFETY: the caller keeps `stream` alive for as long as the result, which holds the lease.
            Backend::Cuda(own) => unsafe { Lease::borrow(own.gpu(), stream) }.map(Self::leasing),
        })
    }

    /// The `CUstream` (or `cudaStream_t`) that this device's work goes to; `None` for the CPU.
    ///
    /// Unless you supplied it, it is a non-blocking stream in the GPU's primary context. Submit your
    /// own work or events to it to order them with ironwarp's. It is valid as long as this device
    /// is; don't destroy it.
    pub fn cuda_stream(&self) -> Option<*mut c_void> {
        match self.backend() {
            Backend::Cpu => None,
            Backend::Cuda(stream) => Some(stream.raw()),
        }
    }

    /// Waits for the work submitted to this device's stream so far. The CPU never has any left.
    ///
    /// Reading results waits by itself, so this is needed only for timing and for interop.
    ///
    /// # Errors
    ///
    /// A failure of that work, or of the driver.
    pub fn synchronize(&self) -> Result<()> {
        during("Device::synchronize", || {
            capture::refuse("waiting")?;
            match self.backend() {
                Backend::Cpu => Ok(()),
                Backend::Cuda(stream) => stream.synchronize(),
            }
        })
    }

    /// The end of the work submitted to this device's stream so far.
    pub fn record(&self) -> Result<Event> {
        during("Device::record", || {
            capture::refuse("recording an event")?;
            match self.backend() {
                Backend::Cpu => Ok(Event::now()),
                Backend::Cuda(stream) => stream.enter()?.record().map(Event::of),
            }
        })
    }

    /// Makes later work on this device wait for `event`. On a GPU, the host doesn't wait.
    ///
    /// Arrays are ordered without this. It is for foreign memory, and for other libraries' work.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        during("Device::wait_for", || {
            capture::refuse("waiting for an event")?;
            if let (Backend::Cuda(stream), Some(event)) = (self.backend(), event.on_gpu()) {
                return stream.enter()?.wait_for(event);
            }
            event.wait()
        })
    }
}
