//! One GPU, with what the whole process shares on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cust::device::Device;
use cust::sys::CUdevice_attribute::{self, *};

use super::context::{Context, Current};
use super::early_launch::EarlyLaunch;
use super::mailbox::LazyMailbox;
use super::pool::Pool;
use super::staging::StagingRing;
use super::status::{Status, call, check};
use super::stream::{self, Stream};
use super::{fork, startup};
use crate::error::{Error, ErrorKind, Result, fail};

/// The kernels are compiled for sm_70.
const OLDEST_CAPABILITY: (u32, u32) = (7, 0);

static ANY_OPEN: AtomicBool = AtomicBool::new(false);

/// An open GPU. There is one for each ordinal, and it is never closed.
pub(crate) struct Gpu {
    ordinal: usize,
    name: String,
    pub(super) total_bytes: usize,
    /// Of its L2 cache.
    pub(crate) cache_bytes: usize,
    /// The largest pitch that a two-dimensional copy accepts.
    pub(super) max_pitch: usize,
    pub(super) early_launch: Option<EarlyLaunch>,
    pub(super) pool: Pool,
    pub(super) slots: StagingRing,
    pub(super) mailbox: LazyMailbox,
    pub(super) context: Context,
    /// Set as soon as the GPU has its address, which a stream refers to.
    stream: OnceLock<Arc<Stream>>,
    /// The first failure that nobody could be told of, as in a `Drop`.
    deferred: Mutex<Option<Error>>,
    has_deferred: AtomicBool,
}

impl Gpu {
    /// The number of devices that the driver sees, usable or not. None at all is an error.
    pub(crate) fn count() -> Result<usize> {
        startup::start()
    }

    /// Opens the GPU on first use. Every error is [`ErrorKind::Unavailable`], with the reason.
    pub(crate) fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());

        // This turns a forked child away, which must not touch the lock.
        let count = Self::count()?;
        if ordinal >= count {
            fail!(
                Unavailable,
                "there is no device cuda:{ordinal}; the last one is cuda:{}",
                count - 1
            );
        }
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal == ordinal) {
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
        let total_bytes = check("cuDeviceTotalMem", || device.total_memory())?;
        let early_launch = EarlyLaunch::find((major, minor))?;

        let context = Context::retain(device.as_raw())?;
        let current = context.make_current()?;
        let pool = Pool::new(&current, device.as_raw())?;
        let stream = stream::create(&current, stream::Priority::Normal)?;
        drop(current);

        let gpu: &'static Self = Box::leak(Box::new(Self {
            ordinal,
            name,
            total_bytes,
            cache_bytes,
            max_pitch,
            early_launch,
            pool,
            slots: StagingRing::default(),
            mailbox: LazyMailbox::default(),
            context,
            stream: OnceLock::new(),
            deferred: Mutex::new(None),
            has_deferred: AtomicBool::new(false),
        }));
        // SAFETY: the stream was just made in this GPU's context, and has no other owner.
        gpu.stream
            .get_or_init(|| unsafe { Stream::with_handle(gpu, stream, true) });
        Ok(gpu)
    }

    #[inline]
    pub(crate) fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Whether its kernels can be [started early](super::Kernel::starting_early).
    pub(crate) fn can_start_early(&self) -> bool {
        self.early_launch.is_some()
    }

    /// The stream that work goes to unless the caller picks another.
    #[inline]
    pub(crate) fn stream(&self) -> &Arc<Stream> {
        self.stream.get().expect("an open GPU has a stream")
    }

    /// Makes the context current, unless this is a forked child or a `Drop` has failed.
    #[inline]
    pub(super) fn enter(&self) -> Result<Current<'_>> {
        fork::refuse_child()?;
        if self.has_deferred.load(Ordering::Relaxed) {
            self.report_deferred()?;
        }
        Ok(self.context.make_current()?)
    }

    /// [`Self::enter`] that leaves the report of an earlier failure to a later call.
    pub(super) fn enter_quietly(&self) -> Result<Current<'_>> {
        fork::refuse_child()?;
        Ok(self.context.make_current()?)
    }

    /// Ends every wait for work on this GPU, and reports what went wrong meanwhile.
    #[inline]
    pub(super) fn after_wait(&self) -> Result<()> {
        self.after_users_code(None)
    }

    /// [`Self::after_wait`] for a stream that may have run users' code, `since` that many panics.
    #[inline]
    pub(super) fn after_users_code(&self, since: Option<u64>) -> Result<()> {
        if self.has_deferred.load(Ordering::Relaxed) {
            self.report_deferred()?;
        }
        self.mailbox.collect(self, since)
    }

    #[cold]
    fn report_deferred(&self) -> Result<()> {
        let mut deferred = self.deferred.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_deferred.store(false, Ordering::Relaxed);
        deferred.take().map_or(Ok(()), Err)
    }

    /// Keeps an error for the next [`Self::enter`] to report.
    #[cold]
    pub(super) fn defer(&self, error: Error) {
        // A child must not touch the lock, and all of its calls fail anyway.
        if !fork::in_child() {
            let mut deferred = self.deferred.lock().unwrap_or_else(PoisonError::into_inner);
            deferred.get_or_insert(error);
            self.has_deferred.store(true, Ordering::Relaxed);
        }
    }

    /// Waits for all work on this GPU, other libraries' included.
    pub(crate) fn synchronize(&self) -> Result<()> {
        self.enter()?.synchronize()?;
        self.after_wait()
    }

    /// As part of a release, waits for the work on `stream`, or else for all work on this GPU, other
    /// libraries' included. Says whether that has ended; if not, what it uses has to be leaked.
    #[must_use]
    pub(crate) fn outwait(&self, stream: Option<&Stream>) -> bool {
        let mut has_ended = false;
        self.release(|current| {
            let waited = stream.map_or_else(|| current.synchronize(), |one| one.finish(current));
            current.free_after(waited, || {
                has_ended = true;
                Ok(())
            })
        });
        has_ended
    }

    /// Runs the driver calls of a `Drop`. The next [`Self::enter`] reports their failure.
    pub(super) fn release(&self, calls: impl FnOnce(&Current<'_>) -> Status) {
        // A child's handles belong to its parent.
        if fork::in_child() {
            return;
        }
        let current = self.context.make_current();
        if let Err(failure) = current.and_then(|current| calls(&current)) {
            let cause = format_args!(
                "an earlier release of resources on cuda:{} went wrong: {failure}",
                self.ordinal
            );
            self.defer(Error::new(ErrorKind::Driver, cause));
        }
    }
}

/// `cust`'s own list of attributes ends before the one for memory pools.
fn attribute(device: Device, which: CUdevice_attribute) -> Status<u32> {
    let mut value = 0;
    // SAFETY: `value` is a place for the answer.
    unsafe { call!(cuDeviceGetAttribute(&raw mut value, which, device.as_raw())) }?;
    Ok(value.cast_unsigned())
}
