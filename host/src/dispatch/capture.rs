//! A thread's state while it captures a graph. Its work is then recorded instead of run.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashSet;

use crate::Result;
use crate::error::fail;
use crate::memory::device::Device;
use crate::memory::storage::{Storage, Strided};

/// Recorded work of the CPU. It may run only while the graph has all of its arrays to itself.
pub(crate) type HostStep = Box<dyn Fn() -> Result<()> + Send + Sync>;

pub(crate) struct Captured {
    device: Device,
    /// The addresses of the storages that work may use.
    allowed: FxHashSet<usize>,
    /// The arrays that were made during the capture.
    pub(crate) temporaries: Vec<Arc<Storage>>,
    /// Tables that it only reads, and shares with other work.
    pub(crate) constants: Vec<Arc<Storage>>,
    pub(crate) steps: Vec<HostStep>,
}

/// How many threads are capturing. While it is 0, no call has to read its thread-local state.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CAPTURED: RefCell<Option<Captured>> = const { RefCell::new(None) };
}

/// Whether any thread may be capturing.
#[inline(always)]
pub(crate) fn is_anywhere() -> bool {
    CAPTURES.load(Ordering::Relaxed) > 0
}

/// Whether this thread is capturing.
#[inline(always)]
pub(crate) fn is_active() -> bool {
    is_anywhere() && with(|_| ()).is_some()
}

#[cold]
fn with<R>(body: impl FnOnce(&mut Captured) -> R) -> Option<R> {
    let found = CAPTURED.try_with(|captured| captured.borrow_mut().as_mut().map(body));
    found.ok().flatten()
}

/// Fails during a capture. `what` is something that a replay could not repeat.
#[inline]
pub(crate) fn refuse(what: &str) -> Result<()> {
    if is_active() {
        fail!(
            Capture,
            "{what} is not possible while a graph is captured; do it before, or between replays"
        );
    }
    Ok(())
}

/// Records work of the CPU, whose operands have passed [`check`].
pub(crate) fn defer(step: HostStep) {
    with(|captured| captured.steps.push(step));
}

/// Notes a new array.
#[inline]
pub(crate) fn adopt(storage: &Arc<Storage>) {
    if is_anywhere() {
        with(|captured| {
            captured.allowed.insert(Arc::as_ptr(storage).addr());
            captured.temporaries.push(Arc::clone(storage));
        });
    }
}

/// Notes a table that is never written.
pub(crate) fn share(storage: &Arc<Storage>) {
    if is_anywhere() {
        with(|captured| {
            if captured.allowed.insert(Arc::as_ptr(storage).addr()) {
                captured.constants.push(Arc::clone(storage));
            }
        });
    }
}

/// During a capture, refuses an operand that a replay could not rely on.
#[inline]
pub(crate) fn check(view: &Strided<'_>) -> Result<()> {
    if !is_anywhere() {
        return Ok(());
    }
    with(|captured| {
        if *view.device() != captured.device {
            let (found, own) = (view.device().label(), captured.device.label());
            fail!(Capture, "a graph on {own} can't capture work on {found}");
        }
        let storage = view.storage.get();
        if !storage.is_nothing() && !captured.allowed.contains(&ptr::from_ref(storage).addr()) {
            // With no shape: the view may be one that the operation made of the caller's.
            fail!(
                Capture,
                "an operand is not one of the graph's arrays; give it to `Graph::new`"
            );
        }
        Ok(())
    })
    .unwrap_or(Ok(()))
}

/// Keeps this thread capturing until it is dropped.
pub(crate) struct Capture(PhantomData<*const ()>);

impl Capture {
    /// `arrays` outlive the capture.
    pub(crate) fn start(device: &Device, arrays: &[Arc<Storage>]) -> Result<Self> {
        refuse("capturing another graph")?;
        let address = |storage: &Arc<Storage>| Arc::as_ptr(storage).addr();
        CAPTURED.set(Some(Captured {
            device: device.clone(),
            allowed: arrays.iter().map(address).collect(),
            temporaries: Vec::new(),
            constants: Vec::new(),
            steps: Vec::new(),
        }));
        CAPTURES.fetch_add(1, Ordering::Relaxed);
        Ok(Self(PhantomData))
    }

    pub(crate) fn finish(self) -> Captured {
        CAPTURED.take().expect("the thread is capturing")
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        drop(CAPTURED.take());
        CAPTURES.fetch_sub(1, Ordering::Relaxed);
    }
}
