//! Sorts, selections, searches and scatters on the CPU.
//!
//! Each entry is generic, so only a program that calls one compiles it.

mod radix;
mod scatter;
mod select;
mod sort;

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::{Mutex, PoisonError};

use ironwarp_kernels::ops::order::{Order, Word};

pub(crate) use scatter::{scatter, segments};
pub(crate) use select::ranks;
pub(crate) use sort::sort;

use crate::Result;
use crate::cpu::pool;
use crate::plan::order::{Items, SearchPlan};
use crate::simd::prefetch;

impl Items {
    /// Those after the first `count`.
    fn skip(self, count: usize) -> Self {
        Self {
            address: self.address + count * self.size,
            ..self
        }
    }

    /// Starts to load an element, which need not exist.
    #[inline(always)]
    fn prefetch(self, index: usize) {
        prefetch(with_exposed_provenance(
            self.address.wrapping_add(index.wrapping_mul(self.size)),
        ));
    }

    /// Calls `body` such that its loops have a copy for each common size, and can be vectorised.
    #[inline(always)]
    fn with_constant_size(self, mut body: impl FnMut(Self)) {
        match self.size {
            4 => body(Self { size: 4, ..self }),
            8 => body(Self { size: 8, ..self }),
            _ => body(self),
        }
    }

    /// # Safety
    /// The element exists, and no other thread writes it.
    #[inline(always)]
    unsafe fn get(self, index: usize) -> u64 {
        let place = with_exposed_provenance::<u8>(self.address);
        // SAFETY: an element of this size is there.
        unsafe {
            match self.size {
                4 => place.cast::<u32>().add(index).read().into(),
                8 => place.cast::<u64>().add(index).read(),
                2 => place.cast::<u16>().add(index).read().into(),
                _ => place.add(index).read().into(),
            }
        }
    }

    /// # Safety
    /// The element exists and may be written, and no other thread uses it.
    #[inline(always)]
    unsafe fn set(self, index: usize, value: u64) {
        let place = with_exposed_provenance_mut::<u8>(self.address);
        // SAFETY: an element of this size is there.
        unsafe {
            match self.size {
                4 => place.cast::<u32>().add(index).write(value as u32),
                8 => place.cast::<u64>().add(index).write(value),
                2 => place.cast::<u16>().add(index).write(value as u16),
                _ => place.add(index).write(value as u8),
            }
        }
    }
}

/// Shares `0..items` among threads, each with a state of its own, and gives any error of theirs.
fn share<S: Default>(
    items: usize,
    work_per_item: usize,
    body: &(dyn Fn(&mut S, Range<usize>) -> Result<()> + Sync),
) -> Result<()> {
    let outcome = Mutex::new(Ok(()));
    pool::share(items, work_per_item.max(1), &|mut claims| {
        let mut state = S::default();
        if let Err(error) = claims.try_for_each(|claim| body(&mut state, claim)) {
            *outcome.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
        }
    });
    outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `tasks` on several threads.
fn each<T: Sync, U: Send>(
    tasks: &[T],
    work_per_task: usize,
    map: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let results = Vec::from_iter(tasks.iter().map(|_| Mutex::new(None)));
    pool::share(tasks.len(), work_per_task, &|claims| {
        for nth in claims.flatten() {
            *results[nth].lock().unwrap_or_else(PoisonError::into_inner) = Some(map(&tasks[nth]));
        }
    });
    let result = |cell: Mutex<Option<U>>| cell.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.into_iter().filter_map(result).collect()
}

/// # Safety
/// The plan is sound on the host, and `W` holds its keys.
pub(crate) unsafe fn search<W: Word>(plan: &SearchPlan) -> Result<()> {
    /// Searches that take turns, so that their cache misses overlap.
    const AT_ONCE: usize = 8;
    let order = Order::<W>::new(plan.format, false);
    let work = 8 * (2 + plan.len.ilog2() as usize);
    // SAFETY: every probe is below the table's length, and each place has one thread.
    share::<()>(plan.count, work, &|(), claim| unsafe {
        for first in claim.clone().step_by(AT_ONCE) {
            let numbers: [usize; AT_ONCE] =
                std::array::from_fn(|nth| (first + nth).min(claim.end - 1));
            let sought = numbers.map(|number| {
                order.key_of(
                    plan.queries
                        .map_or(number as u64, |queries| queries.get(number)),
                )
            });
            let precedes = |index: usize, query: W| {
                let key = order.key_of(plan.table.get(index));
                usize::from((key < query) | (plan.is_right & (key == query)))
            };
            let (mut before, mut len) = ([0; AT_ONCE], plan.len);
            while len > 1 {
                for (before, query) in before.iter_mut().zip(sought) {
                    *before += len / 2 * precedes(*before + len / 2 - 1, query);
                }
                len -= len / 2;
            }
            for nth in 0..AT_ONCE {
                let place = before[nth] + precedes(before[nth], sought[nth]);
                plan.places.set(numbers[nth], place as u64);
            }
        }
        Ok(())
    })
}
