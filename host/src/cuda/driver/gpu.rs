//! One GPU, with what the whole process shares on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use cust::device::Device;
use cust::sys::CUdevice_attribute::{self, *};
use cust::sys::CUstream;

use super::context::{Context, Current, Priority};
use super::early_launch::EarlyLaunch;
use super::foreign_capture::Relaxed;
use super::host_memory::Cells;
use super::mailbox::LazyMailbox;
use super::pool::Pool;
use super::status::{Status, call, check};
use super::target::{self, Target};
use super::tensor_map::TensorMaps;
use super::{fork, startup};
use crate::error::{Error, ErrorKind, Result, fail};

/// The kernels are compiled for sm_70.
const OLDEST_CAPABILITY: (u32, u32) = (7, 0);

static ANY_OPEN: AtomicBool = AtomicBool::new(false);

/// What a GPU runs blocks on.
#[derive(Clone, Copy)]
pub(crate) struct Multiprocessors {
    pub(crate) count: usize,
    /// The most shared memory that one block can have.
    pub(crate) shared_bytes: usize,
    pub(crate) target: Target,
}

/// An open GPU. There is one for each ordinal, and it is never closed.
pub(crate) struct Gpu {
    name: String,
    pub(super) total_bytes: usize,
    /// Of its L2 cache.
    pub(crate) cache_bytes: usize,
    pub(crate) multiprocessors: Multiprocessors,
    /// The largest pitch that a two-dimensional copy accepts.
    pub(super) max_pitch: usize,
    pub(super) early_launch: Option<EarlyLaunch>,
    pub(crate) tensor_maps: Option<TensorMaps>,
    pub(super) pool: Pool,
    pub(super) mailbox: LazyMailbox,
    pub(super) cells: Cells,
    pub(super) context: Context,
    /// The handle of the stream that work goes to by default. It is never destroyed.
    pub(super) first_stream: CUstream,
}

// SAFETY: the one raw field is a stream's handle, which the driver lets any thread use.
unsafe impl Send for Gpu {}
// SAFETY: the driver lets several threads use a stream at once.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// The number of devices that the driver sees, usable or not. None at all is an error.
    pub(crate) fn count() -> Result<usize> {
        startup::start()
    }

    /// Opens the GPU on first use. Every error is [`ErrorKind::Unavailable`], with the reason.
    pub(crate) fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());

        // This fails in a forked child, which must not touch the lock.
        let count = Self::count()?;
        if ordinal >= count {
            fail!(
                Unavailable,
                "there is no device cuda:{ordinal}; the last one is cuda:{}",
                count - 1
            );
        }
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal() == ordinal) {
            return Ok(gpu);
        }
        let gpu = Self::create(ordinal).map_err(|error| {
            let cause = format_args!("cuda:{ordinal} can't be used: {error}");
            Error::new(ErrorKind::Unavailable, cause)
        })?;
        open.push(gpu);
        ANY_OPEN.store(true, Ordering::Relaxed);
        Ok(gpu)
    }

    /// Whether the driver has been started, and some GPU opened.
    pub(crate) fn is_any_open() -> bool {
        ANY_OPEN.load(Ordering::Relaxed)
    }

    /// Fails in a forked child, where no GPU can be used.
    pub(crate) fn check_process() -> Result<()> {
        fork::refuse_child()
    }

    fn create(ordinal: usize) -> Result<&'static Self> {
        let _relaxed = Relaxed::start();
        let device = check("cuDeviceGet", || Device::get_device(ordinal as u32))?;
        let name = check("cuDeviceGetName", || device.name())?;
        let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if (major, minor) < OLDEST_CAPABILITY {
            fail!(
                Unavailable,
                "{name} has compute capability {major}.{minor}, and {}.{} is needed",
                OLDEST_CAPABILITY.0,
                OLDEST_CAPABILITY.1
            );
        }
        if attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            fail!(Unavailable, "{name} does not support memory pools");
        }
        let max_pitch = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize;
        let cache_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize;
        let shared_bytes = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        let capability = target::lowered((major, minor))?;
        let early_launch = EarlyLaunch::find(capability)?;
        let tensor_maps = early_launch.map_or(Ok(None), |_| TensorMaps::find(capability))?;
        let multiprocessors = Multiprocessors {
            count: attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            shared_bytes: attribute(device, shared_bytes)? as usize,
            target: Target::of(capability, tensor_maps.is_some()),
        };
        let total_bytes = check("cuDeviceTotalMem", || device.total_memory())?;

        let context = Context::retain(device.as_raw(), ordinal)?;
        let current = context.make_current()?;
        let pool = Pool::new(&current, device.as_raw())?;
        // The driver takes small allocations from a block of 2 MiB. This one keeps a block mapped, so
        // that those of `Current::synchronize` are quick, and succeed when the GPU is full.
        let anchor = current.allocate_word()?;
        let first_stream = current.create_stream(Priority::Normal).inspect_err(|_| {
            // SAFETY: the memory is ours, and unused.
            let _ = unsafe { call!(cuMemFree_v2(anchor)) };
        })?;
        drop(current);

        Ok(Box::leak(Box::new(Self {
            name,
            total_bytes,
            cache_bytes,
            multiprocessors,
            max_pitch,
            early_launch,
            tensor_maps,
            pool,
            mailbox: LazyMailbox::default(),
            cells: Cells::default(),
            context,
            first_stream,
        })))
    }

    #[inline]
    pub(crate) fn ordinal(&self) -> usize {
        self.context.ordinal
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Whether its kernels can be [started early](super::Kernel::starting_early).
    pub(crate) fn can_start_early(&self) -> bool {
        self.early_launch.is_some()
    }

    /// See [`Context::enter`].
    #[inline]
    pub(super) fn enter(&self) -> Result<Current<'_>> {
        self.context.enter()
    }

    /// Ends every wait for work on this GPU, and reports what went wrong meanwhile.
    #[inline]
    pub(super) fn after_wait(&self) -> Result<()> {
        self.after_users_code(None)
    }

    /// [`Self::after_wait`] for a stream that may have run users' code, `since` that many panics.
    #[inline]
    pub(super) fn after_users_code(&self, since: Option<u64>) -> Result<()> {
        self.context.check_deferred()?;
        self.mailbox.collect(since)
    }

    /// Waits for all work on this GPU, other libraries' included.
    pub(crate) fn synchronize(&self) -> Result<()> {
        self.enter()?.synchronize()?;
        self.after_wait()
    }

    /// See [`Context::release`].
    pub(super) fn release(&self, calls: impl FnOnce(&Current<'_>) -> Status) {
        self.context.release(calls);
    }

    /// The bytes of all buffers now, and the most that there have been since the last trim.
    pub(crate) fn bytes_in_use(&self) -> (usize, usize) {
        self.pool.budget.in_use_and_peak()
    }

    /// What the pool has taken from the device.
    pub(crate) fn bytes_reserved(&self) -> Result<usize> {
        Ok(self.pool.bytes_reserved(&self.enter()?)?)
    }

    pub(crate) fn limit(&self) -> Option<usize> {
        self.pool.limit()
    }

    pub(crate) fn set_limit(&self, limit: Option<usize>) -> Result<()> {
        Ok(self.pool.set_limit(&self.enter()?, limit)?)
    }

    /// Waits for all work on the GPU, and gives back the pool's memory that is not in use.
    pub(crate) fn trim(&self) -> Result<()> {
        let current = self.enter()?;
        self.cells.trim();
        self.pool.wait_and_trim(&current)?;
        self.pool.budget.reset_peak();
        self.after_wait()
    }
}

/// A value for each GPU, made on first use and never dropped. It is for types that refer to their
/// GPU, which therefore can't hold them. A forked child must not ask for one, as that locks.
pub(super) struct PerGpu<T: 'static>(Mutex<Vec<(usize, &'static T)>>);

impl<T> PerGpu<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(super) fn get_or_make(&self, gpu: &Gpu, make: impl FnOnce() -> T) -> &'static T {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, value)) = made.iter().find(|(ordinal, _)| *ordinal == gpu.ordinal()) {
            return value;
        }
        let value = Box::leak(Box::new(make()));
        made.push((gpu.ordinal(), value));
        value
    }
}

/// `cust`'s own list of attributes ends before the one for memory pools.
fn attribute(device: Device, which: CUdevice_attribute) -> Status<u32> {
    let mut value = 0;
    // SAFETY: `value` is a place for the answer.
    unsafe { call!(cuDeviceGetAttribute(&raw mut value, which, device.as_raw())) }?;
    Ok(value.cast_unsigned())
}
