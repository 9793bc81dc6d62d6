//! Stands in for the GPU back end when the `cuda` feature is off, so that no other module needs a `cfg`.
//!
//! Opening a GPU fails. Every type that needs one has no values, so its methods are never called.

use std::convert::Infallible;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::error::{Result, fail};
use crate::plan::{
    AxisPlan, Blocks, Direction, MapPlan, Program, Reducer, Rows, Source, Usage, Walk,
};

/// Declares types that have no values, with the signatures of their `&self` methods.
macro_rules! absent {
    ($($name:ident $(<$lifetime:lifetime>)? {
        $($($word:ident)+ ($($argument:ty),*) -> $result:ty;)*
    })*) => {$(
        pub(crate) struct $name $(<$lifetime>)? (Infallible $(, PhantomData<&$lifetime ()>)?);

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            $(pub(crate) $($word)+ (&self, $(_: $argument),*) -> $result {
                match self.0 {}
            })*
        }

        // The real ones release something, so callers drop them on purpose.
        impl $(<$lifetime>)? Drop for $name $(<$lifetime>)? {
            fn drop(&mut self) {}
        }
    )*};
}

absent! {
    Gpu {
        fn ordinal() -> usize;
        fn name() -> &str;
        fn can_start_early() -> bool;
        fn stream() -> &Arc<Stream>;
        fn address_of_pinned(Range<usize>) -> Result<Option<usize>>;
        fn check_memory(usize, Range<usize>) -> Result<()>;
        fn bytes_in_use() -> (usize, usize);
        fn bytes_reserved() -> Result<usize>;
        fn limit() -> Option<usize>;
        fn set_limit(Option<usize>) -> Result<()>;
    }
    Stream {
        fn gpu() -> &'static Gpu;
        fn raw() -> *mut c_void;
        fn enter() -> Result<Entered<'_>>;
        fn synchronize() -> Result<()>;
    }
    Lease {
        fn stream() -> &Arc<Stream>;
    }
    Entered<'a> {
        fn finish() -> Result<()>;
        fn record() -> Result<Arc<Event>>;
        fn wait_for(&Event) -> Result<()>;
        unsafe fn copy(Rows, Direction) -> Result<()>;
        unsafe fn start_copy(Rows, Direction) -> Result<()>;
    }
    Event {
        fn gpu() -> &'static Gpu;
        fn is_done() -> Result<bool>;
        fn wait() -> Result<()>;
        fn since(&Event) -> Result<Duration>;
    }
    Buffer {
        fn address() -> u64;
        fn order(&Entered<'_>, Usage) -> Result<()>;
    }
    Pinned {
        fn address() -> usize;
        fn queue(&Entered<'_>, Usage, impl FnOnce() -> Result<()>) -> Result<()>;
        fn writer() -> Result<Option<Arc<Event>>>;
        fn settle(Usage) -> Result<()>;
        fn try_settle(Usage) -> bool;
    }
    Registration {}
    StagingSlot {
        fn another() -> Result<Option<StagingSlot>>;
        fn address() -> usize;
    }
    Graph {
        unsafe fn launch(&Entered<'_>) -> Result<()>;
    }
}

fn unavailable<T>() -> Result<T> {
    fail!(
        Unavailable,
        "ironwarp was built with its `cuda` feature off"
    )
}

impl Gpu {
    pub(crate) fn count() -> Result<usize> {
        unavailable()
    }

    pub(crate) fn open(_: usize) -> Result<&'static Self> {
        unavailable()
    }

    pub(crate) fn check_process() -> Result<()> {
        unavailable()
    }

    pub(crate) fn is_any_open() -> bool {
        false
    }

    #[cfg(feature = "dlpack")]
    pub(crate) fn outwait(&self, _: Option<&Stream>) -> bool {
        match self.0 {}
    }
}

impl Stream {
    pub(crate) fn read_back<T>(
        &self,
        _: impl FnOnce(*mut T) -> Result<Option<Arc<Event>>>,
    ) -> Result<T> {
        match self.0 {}
    }
}

impl Lease {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        match gpu.0 {}
    }

    pub(crate) unsafe fn borrow(gpu: &Gpu, _: *mut c_void) -> Result<Self> {
        match gpu.0 {}
    }
}

impl Registration {
    pub(crate) unsafe fn new(gpu: &Gpu, _: Range<usize>) -> Result<Self> {
        match gpu.0 {}
    }
}

impl StagingSlot {
    pub(crate) fn take(gpu: &Gpu) -> Result<Self> {
        match gpu.0 {}
    }

    pub(crate) fn start(&mut self) -> &Arc<Stream> {
        match self.0 {}
    }

    pub(crate) fn finish(&mut self) -> Result<()> {
        match self.0 {}
    }
}

/// A capture starts one on every device. It never sees a launch.
pub(crate) struct Recorder;

impl Recorder {
    pub(crate) fn start() -> Self {
        Self
    }

    pub(crate) fn finish(self, on: &Entered<'_>) -> Result<Graph> {
        match on.0 {}
    }
}

/// Every module has one. It stays empty.
pub(crate) struct Loaded;

impl Loaded {
    pub(crate) const fn new() -> Self {
        Self
    }

    pub(crate) fn load(&self, on: &Entered<'_>, _: &str) -> Result<()> {
        match on.0 {}
    }

    pub(crate) unsafe fn launch(
        &self,
        on: &Entered<'_>,
        _: (&str, &Arc<str>),
        _: Blocks,
        _: &[&[u8]],
    ) -> Result<()> {
        match on.0 {}
    }
}

pub(crate) trait GpuPlan: Sized {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        match on.0 {}
    }
}

impl<P> GpuPlan for P {}

pub(crate) unsafe fn map_dense<'p>(
    on: &Entered<'_>,
    _: (&Program, &[u64]),
    _: impl Iterator<Item = (Source, usize)>,
    _: usize,
    _: impl FnOnce() -> Result<MapPlan<'p>>,
) -> Result<()> {
    match on.0 {}
}

pub(crate) unsafe fn fold_to_states(on: &Entered<'_>, _: &AxisPlan<'_>, _: &Reducer) -> Result<()> {
    match on.0 {}
}

pub(crate) unsafe fn continue_scan(on: &Entered<'_>, _: &AxisPlan<'_>, _: Walk) -> Result<()> {
    match on.0 {}
}

pub(crate) fn allocate(stream: &Stream, _: usize, _: bool) -> Result<Buffer> {
    match stream.0 {}
}

pub(crate) fn allocate_pinned(gpu: &Gpu, _: usize) -> Result<Pinned> {
    match gpu.0 {}
}

pub(crate) fn staging_bytes(gpu: &Gpu) -> usize {
    match gpu.0 {}
}

pub(crate) fn trim(gpu: &Gpu) -> Result<()> {
    match gpu.0 {}
}

pub(crate) fn wake_at(event: &Event, _: &Waker) -> Result<()> {
    match event.0 {}
}
