//! The device API as the CPU runs it. All threads of a block take turns on one OS thread, so their
//! place and shared memory are thread-local. The host supplies the [`Scheduler`] that switches them.

use core::cell::{Cell, RefCell};
use core::fmt::Arguments;
use core::mem;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::string::String;
use std::thread_local;
use std::vec::Vec;

use super::{Shuffle, Update};
use crate::shared::{Addend, Number};
use crate::signature::Place;

/// Each byte of a value that the GPU leaves unspecified. It is not zero, so that a kernel that
/// counts on zeros fails on the CPU too.
pub const GARBAGE: u8 = 0xa5;

const ALONE: Place = Place {
    thread: [0; 3],
    block: [0; 3],
    threads: [1; 3],
    blocks: [1; 3],
};

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(ALONE) };
    static DYNAMIC_BYTES: Cell<usize> = const { Cell::new(0) };
    static SCHEDULER: Cell<Option<NonNull<dyn Scheduler>>> = const { Cell::new(None) };
    static SHARED: RefCell<Vec<SharedArray>> = const { RefCell::new(Vec::new()) };
}

/// The place of the thread that this OS thread is running.
#[inline(always)]
pub fn place() -> Place {
    PLACE.get()
}

macro_rules! triples {
    ($($field:ident),*) => {$(
        #[inline(always)]
        pub(crate) fn $field(axis: usize) -> u32 {
            place().$field[axis]
        }
    )*};
}
triples!(thread, block, threads, blocks);

/// Makes this OS thread the one at `place`.
#[inline(always)]
pub fn move_to(place: Place) {
    PLACE.set(place);
}

/// An operation at which a thread waits for others.
#[derive(Clone, Copy)]
pub enum Wait {
    /// The block's barrier.
    Barrier,
    /// The warp's barrier.
    WarpBarrier,
    /// A shuffle: its mode, this thread's word, and the operand that picks a lane.
    Shuffle(Shuffle, u32, u32),
    /// A ballot, with this thread's vote.
    Vote(bool),
}

/// Switches between the threads of a block.
pub trait Scheduler {
    /// Runs other threads until the operation completes, and returns its result for this thread.
    /// An error says why it can't complete.
    #[track_caller]
    fn wait(&self, wait: Wait) -> Result<u32, String>;
}

/// Runs `body` as part of a launch that has this scheduler and this much dynamic shared memory.
pub fn in_launch<T>(scheduler: &dyn Scheduler, shared_bytes: usize, body: impl FnOnce() -> T) -> T {
    struct Restore(Place, usize, Option<NonNull<dyn Scheduler>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            PLACE.set(self.0);
            DYNAMIC_BYTES.set(self.1);
            SCHEDULER.set(self.2);
        }
    }
    // SAFETY: only the lifetime changes, and `Restore` removes the pointer before the borrow ends.
    let scheduler = unsafe { mem::transmute::<&dyn Scheduler, NonNull<dyn Scheduler>>(scheduler) };
    let _restore = Restore(
        PLACE.get(),
        DYNAMIC_BYTES.replace(shared_bytes),
        SCHEDULER.replace(Some(scheduler)),
    );
    body()
}

#[inline(always)]
pub(crate) fn rolled(counter: u32) -> u32 {
    counter
}

/// Prints at once.
pub fn print(message: Arguments<'_>, ends_line: bool) {
    std::print!("{message}{}", if ends_line { "\n" } else { "" });
}

#[inline]
#[track_caller]
fn wait(wait: Wait) -> u32 {
    let Some(scheduler) = SCHEDULER.get() else {
        // Outside a launch, the thread is the only one of its block.
        return match wait {
            Wait::Shuffle(_, word, _) => word,
            Wait::Vote(vote) => vote.into(),
            Wait::Barrier | Wait::WarpBarrier => 0,
        };
    };
    // SAFETY: the pointer is set only while `in_launch` borrows the scheduler on this OS thread.
    match unsafe { scheduler.as_ref() }.wait(wait) {
        Ok(result) => result,
        Err(reason) => panic!("{reason}"),
    }
}

#[inline]
#[track_caller]
pub(crate) fn sync_threads() {
    wait(Wait::Barrier);
}

#[inline]
#[track_caller]
pub(crate) fn sync_warp() {
    wait(Wait::WarpBarrier);
}

#[inline]
#[track_caller]
pub(crate) fn shuffle(how: Shuffle, word: u32, operand: u32) -> u32 {
    wait(Wait::Shuffle(how, word, operand))
}

#[inline]
#[track_caller]
pub(crate) fn ballot(vote: bool) -> u32 {
    wait(Wait::Vote(vote))
}

/// Updates a value in one step, and returns what it was.
///
/// # Safety
/// It is aligned as an atomic, and all accesses that race with this one are atomic.
#[inline(always)]
pub(crate) unsafe fn update<T: Addend>(
    place: *mut T,
    update: Update,
    operand: T,
    order: Ordering,
) -> T {
    let change = |bits: u64| {
        let before = T::from_register(bits);
        match update {
            Update::Add => T::sum_of(before, operand).to_register(),
            Update::Min if T::is_less(before, operand) => bits,
            Update::Max if T::is_less(operand, before) => bits,
            Update::Swap | Update::Min | Update::Max => operand.to_register(),
            Update::And => bits & operand.to_register(),
            Update::Or => bits | operand.to_register(),
            Update::Xor => bits ^ operand.to_register(),
        }
    };
    // SAFETY: `place` is aligned for an atomic of `T`'s size, which is 4 or 8 bytes, and the caller
    // allows only atomic accesses to race with this one.
    T::from_register(unsafe {
        if size_of::<T>() == 8 {
            AtomicU64::from_ptr(place.cast()).update(order, Ordering::Relaxed, change)
        } else {
            let change = |word: u32| change(word.into()) as u32;
            AtomicU32::from_ptr(place.cast())
                .update(order, Ordering::Relaxed, change)
                .into()
        }
    })
}

/// An array in shared memory. The blocks that run on one OS thread use it one after another.
struct SharedArray {
    /// The place that declares it, or `None` for dynamic memory.
    site: Option<u64>,
    bytes: Vec<u8>,
}

/// Fills this OS thread's shared memory with [`GARBAGE`], to hide what earlier blocks left there.
pub fn spoil_shared() {
    SHARED.with_borrow_mut(|arrays| {
        for array in arrays {
            array.bytes.fill(GARBAGE);
        }
    });
}

/// The first `bytes` of one of this OS thread's shared arrays.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    array: usize,
    bytes: usize,
}

pub(crate) fn static_shared<Array, const SITE: u64>() -> Region {
    Region::find(Some(SITE), size_of::<Array>())
}

pub(crate) fn dynamic_shared() -> (Region, usize) {
    let bytes = DYNAMIC_BYTES.get();
    (Region::find(None, bytes), bytes)
}

// The accesses are checked. They are `unsafe` only to match the GPU's.
impl Region {
    fn find(site: Option<u64>, bytes: usize) -> Self {
        SHARED.with_borrow_mut(|arrays| {
            // As on the GPU, a site in generic code has an array for each size.
            let is_it = |array: &SharedArray| {
                array.site == site && (site.is_none() || array.bytes.len() == bytes)
            };
            let array = arrays.iter().position(is_it).unwrap_or_else(|| {
                let bytes = Vec::new();
                arrays.push(SharedArray { site, bytes });
                arrays.len() - 1
            });
            if arrays[array].bytes.len() < bytes {
                arrays[array].bytes.resize(bytes, GARBAGE);
            }
            Self { array, bytes }
        })
    }

    #[inline]
    #[track_caller]
    fn update<T: Number>(self, offset: usize, change: impl FnOnce(T) -> T) -> T {
        let (size, bytes) = (size_of::<T>(), self.bytes);
        assert!(
            offset.saturating_add(size) <= bytes && offset.is_multiple_of(size),
            "an access of {size} bytes at offset {offset} is misaligned, or outside the {bytes} \
             bytes of shared memory"
        );
        SHARED.with_borrow_mut(|arrays| {
            let element = &mut arrays[self.array].bytes[offset..][..size];
            let mut register = [0; 8];
            register[..size].copy_from_slice(element);
            let before = T::from_register(u64::from_le_bytes(register));
            element.copy_from_slice(&change(before).to_register().to_le_bytes()[..size]);
            before
        })
    }

    #[inline]
    #[track_caller]
    pub(crate) unsafe fn load<T: Number>(self, offset: usize) -> T {
        self.update(offset, |before| before)
    }

    #[inline]
    #[track_caller]
    pub(crate) unsafe fn store<T: Number>(self, offset: usize, value: T) {
        self.update(offset, |_| value);
    }

    #[inline]
    #[track_caller]
    pub(crate) unsafe fn fetch_add<T: Addend>(self, offset: usize, amount: T) -> T {
        self.update(offset, |before| T::sum_of(before, amount))
    }
}

/// The CPU needs no entry point.
#[doc(hidden)]
#[macro_export]
macro_rules! export_kernel {
    ($($unused:tt)*) => {};
}

/// The CPU needs no template.
#[doc(hidden)]
#[macro_export]
macro_rules! export_elementwise {
    ($($unused:tt)*) => {};
}
