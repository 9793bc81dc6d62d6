//! A GPU's memory pool, as its user sees it.

use std::fmt;

use crate::Result;
use crate::dispatch::{capture, constants};
use crate::memory::device::{Backend, Device};
use crate::{cuda, error::during};

/// The memory of one GPU's arrays, which all of its streams share.
///
/// The memory of a dropped array stays in the pool, so that the next one costs no system call. The
/// pool gives it back when the GPU runs out of memory in one of our calls, and on
/// [`trim`](Self::trim). Other libraries can't use it until then.
///
/// ```
/// if let Some(pool) = ironwarp::Device::best().pool() {
///     pool.set_limit(Some(1 << 30))?;
///     println!("{} bytes in use", pool.stats()?.in_use);
///     pool.trim()?;
/// }
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone)]
pub struct Pool {
    gpu: &'static cuda::Gpu,
}

/// The state of a [`Pool`], in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Held by arrays and graphs, by up to 16 MiB of scratch that is kept for reductions, and by up to
    /// 256 MiB of tables that are kept for Fourier transforms.
    pub in_use: usize,
    /// The most that has been in use since the last [`Pool::trim`].
    pub peak: usize,
    /// Taken from the GPU, whether in use or kept for reuse. The driver of CUDA 11.2 can't say, so
    /// there it is only what is in use.
    pub reserved: usize,
    /// Page-locked memory on the host, through which pageable data is staged.
    pub staging: usize,
    /// See [`Pool::set_limit`].
    pub limit: Option<usize>,
}

impl Device {
    /// The pool of this GPU. The CPU has none: its arrays come from the global allocator.
    pub fn pool(&self) -> Option<Pool> {
        match self.backend() {
            Backend::Cpu => None,
            Backend::Cuda(stream) => Some(Pool { gpu: stream.gpu() }),
        }
    }
}

impl Pool {
    /// How much memory it has, and how much of that is in use.
    pub fn stats(&self) -> Result<PoolStats> {
        during("Pool::stats", || {
            let (in_use, peak) = self.gpu.bytes_in_use();
            let reserved = self.gpu.bytes_reserved()?;
            Ok(PoolStats {
                in_use,
                peak,
                reserved,
                staging: cuda::staging_bytes(self.gpu),
                limit: self.gpu.limit(),
            })
        })
    }

    /// Refuses allocations that would take [`PoolStats::in_use`] past `bytes`, with
    /// [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory), and keeps no more than that for
    /// reuse. Arrays that exist are left alone. At first there is no limit.
    pub fn set_limit(&self, bytes: Option<usize>) -> Result<()> {
        during("Pool::set_limit", || self.gpu.set_limit(bytes))
    }

    /// Waits for all work on the GPU, and gives back the memory and staging that are not in use.
    pub fn trim(&self) -> Result<()> {
        during("Pool::trim", || {
            capture::refuse("waiting")?;
            constants::release(&Device::of_gpu(self.gpu));
            cuda::trim(self.gpu)
        })
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool(cuda:{})", self.gpu.ordinal())
    }
}
