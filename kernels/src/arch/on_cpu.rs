//! The device API as the CPU runs it: a block's threads one after another, on one OS thread.

use core::cell::{Cell, RefCell};
use core::fmt::Arguments;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::collections::BTreeMap;
use std::thread_local;
use std::vec::Vec;

use super::{Shuffle, Update};
use crate::shared::{Addend, Number};
use crate::signature::Place;

const ALONE: Place = Place {
    thread: [0; 3],
    block: [0; 3],
    threads: [1; 3],
    blocks: [1; 3],
};

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(ALONE) };
    static DYNAMIC_BYTES: Cell<usize> = const { Cell::new(0) };
    static SHARED: RefCell<BTreeMap<Region, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) };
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

/// While it lives, this OS thread runs threads of one launch.
pub struct Running(Place, usize);

impl Running {
    /// The launch has that much dynamic shared memory.
    pub fn new(shared_bytes: usize) -> Self {
        Self(PLACE.get(), DYNAMIC_BYTES.replace(shared_bytes))
    }

    /// Makes this OS thread the one at `place`.
    #[inline(always)]
    pub fn move_to(&self, place: Place) {
        PLACE.set(place);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        PLACE.set(self.0);
        DYNAMIC_BYTES.set(self.1);
    }
}

#[inline(always)]
pub(crate) fn rolled(counter: u32) -> u32 {
    counter
}

/// Prints at once.
pub fn print(message: Arguments<'_>, ends_line: bool) {
    std::print!("{message}{}", if ends_line { "\n" } else { "" });
}

#[cold]
#[track_caller]
fn refuse(what: &str) -> ! {
    panic!("{what} needs a GPU: the CPU runs a block's threads one after another")
}

#[track_caller]
pub(crate) fn sync_threads() {
    refuse("a barrier")
}

#[track_caller]
pub(crate) fn sync_warp() {
    refuse("a warp's barrier")
}

#[track_caller]
pub(crate) fn shuffle(_: Shuffle, _: u32, _: u32) -> u32 {
    refuse("a warp's shuffle")
}

#[track_caller]
pub(crate) fn ballot(_: bool) -> u32 {
    refuse("a warp's vote")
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
    // SAFETY: the caller's promise.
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

/// The name of an array in shared memory. Each OS thread has its own array of that name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Region {
    /// The place that declares it, or `None` for dynamic memory.
    site: Option<u64>,
    bytes: usize,
}

pub(crate) fn static_shared<Array, const SITE: u64>() -> Region {
    Region {
        site: Some(SITE),
        bytes: size_of::<Array>(),
    }
}

pub(crate) fn dynamic_shared() -> (Region, usize) {
    let bytes = DYNAMIC_BYTES.get();
    // Rounded, so that few such arrays pile up.
    (
        Region {
            site: None,
            bytes: bytes.next_power_of_two(),
        },
        bytes,
    )
}

// These are `unsafe` only to match the GPU's.
impl Region {
    fn update<T: Number>(self, offset: usize, change: impl FnOnce(T) -> T) -> T {
        SHARED.with_borrow_mut(|arrays| {
            // Not zeros, so that a kernel that counts on them fails here as it would on a GPU.
            let fresh = || std::vec![0xa5; self.bytes];
            let element = &mut arrays.entry(self).or_insert_with(fresh)[offset..][..size_of::<T>()];
            let mut register = [0; 8];
            register[..element.len()].copy_from_slice(element);
            let before = T::from_register(u64::from_le_bytes(register));
            element.copy_from_slice(&change(before).to_register().to_le_bytes()[..size_of::<T>()]);
            before
        })
    }

    pub(crate) unsafe fn load<T: Number>(self, offset: usize) -> T {
        self.update(offset, |before| before)
    }

    pub(crate) unsafe fn store<T: Number>(self, offset: usize, value: T) {
        self.update(offset, |_| value);
    }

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
