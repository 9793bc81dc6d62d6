//! Single functions over contiguous slices.
//!
//! A thousand elements take less time than making a plan, so the simplest calls come straight here.

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use ironwarp_kernels::scalar::Scalar;

use crate::cpu::pool;
use crate::simd::sum::{LONGEST, tree_sum};
use crate::simd::vectorized;
use crate::sys::float_mode::in_default_mode;

/// Threads take whole blocks of this many elements, so they never share a cache line.
const BLOCK: usize = 1024;

/// Sets each element of `out` to `function` of the matching element of `input` and itself.
#[inline(always)]
pub(crate) fn update<A: Copy + Sync, T: Copy + Send>(
    input: &[A],
    out: &mut [T],
    function: impl Fn(A, T) -> T + Copy + Sync,
) {
    let len = out.len().min(input.len());
    if pool::is_small(len * (size_of::<A>() + size_of::<T>())) {
        in_default_mode(|| update_run(input, out, function));
    } else {
        update_shared(&input[..len], out, function);
    }
}

/// Sets each element of `out` to `function` of itself.
#[inline(always)]
pub(crate) fn update_in_place<T: Copy + Send>(
    out: &mut [T],
    function: impl Fn(T) -> T + Copy + Sync,
) {
    // SAFETY: any number of `()` lie at any aligned address.
    let nothing = unsafe { slice::from_raw_parts(std::ptr::dangling(), out.len()) };
    update(
        nothing,
        out,
        #[inline(always)]
        move |(), value| function(value),
    );
}

#[inline(never)]
fn update_shared<A: Copy + Sync, T: Copy + Send>(
    input: &[A],
    out: &mut [T],
    function: impl Fn(A, T) -> T + Copy + Sync,
) {
    let address = out[..input.len()].as_mut_ptr().expose_provenance();
    let work = BLOCK * (size_of::<A>() + size_of::<T>());
    pool::share(input.len().div_ceil(BLOCK), work, &|claims| {
        for blocks in claims {
            let range = blocks.start * BLOCK..input.len().min(blocks.end * BLOCK);
            // SAFETY: the range lies in `out`, and no other thread has it.
            let out = unsafe {
                slice::from_raw_parts_mut((address as *mut T).add(range.start), range.len())
            };
            update_run(&input[range], out, function);
        }
    });
}

vectorized! {
    fn update_run<A: Copy, T: Copy, F: Fn(A, T) -> T>(input: &[A], out: &mut [T], function: F) {
        for (out, &input) in out.iter_mut().zip(input) {
            *out = function(input, *out);
        }
    }
}

/// Sets each element of `out` to `value`.
#[inline(always)]
pub(crate) fn fill<T: Copy + Send + Sync>(out: &mut [T], value: T) {
    if pool::is_small(size_of_val(out)) {
        // No arithmetic, so the floating-point mode doesn't matter.
        fill_run(out, value);
    } else {
        update_in_place(out, move |_| value);
    }
}

// On a Xeon, 64-byte stores are no faster in the L1 cache, and a tenth slower in the L2.
vectorized! { @without_avx512
    fn fill_run<T: Copy>(out: &mut [T], value: T) {
        out.fill(value);
    }
}

/// The tree sum of `items`, where there is a loop for their type.
///
/// A planned sum has the same inner loop, but pays for its set-up and for each tile. On two cores of
/// an AMD EPYC it took 19 times the CPU time for 2^10 `f32`s, twice for 2^20 and 1.5 times for 2^24.
#[inline(always)]
pub(crate) fn sum<T: Scalar + Default>(items: &[T]) -> Option<T> {
    match items.len() {
        0 => None,
        1..=LONGEST => in_default_mode(|| tree_sum(items)),
        _ => long_sum(items),
    }
}

#[inline(never)]
fn long_sum<T: Scalar + Default>(items: &[T]) -> Option<T> {
    /// Threads take subtrees, of which there are at most this many.
    const SUBTREES: usize = 1024;
    fn subtree<T: Scalar + Default>(items: &[T]) -> Option<T> {
        if items.len() <= LONGEST {
            return tree_sum(items);
        }
        let (left, right) = items.split_at(items.len().next_power_of_two() / 2);
        tree_sum(&[subtree(left)?, subtree(right)?])
    }

    tree_sum(&items[..1])?;
    if pool::is_small(size_of_val(items)) {
        return in_default_mode(|| subtree(items));
    }
    let len = items
        .len()
        .div_ceil(SUBTREES)
        .next_power_of_two()
        .max(LONGEST);
    let sums: Vec<_> = items.chunks(len).map(|_| AtomicU64::new(0)).collect();
    pool::share(sums.len(), len * size_of::<T>(), &|claims| {
        for number in claims.flatten() {
            let sum = items
                .chunks(len)
                .nth(number)
                .and_then(subtree)
                .unwrap_or_default();
            sums[number].store(sum.to_register(), Ordering::Relaxed);
        }
    });
    let sums: Vec<T> = sums
        .into_iter()
        .map(|sum| T::from_register(sum.into_inner()))
        .collect();
    in_default_mode(|| subtree(&sums))
}
