//! Matrix products.

use ironwarp_kernels::scalar::{Arithmetic, DType, cast};

use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::{Place, Tile};
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::Space;
use crate::plan::ProductPlan;
use crate::simd::vectorized;

/// Runs the product of two factors of type `T` to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn multiply<T: Arithmetic>(plan: &ProductPlan<'_>) {
    let sum: Sum = match (T::DTYPE, plan.sum_dtype()) {
        (DType::F16 | DType::Bf16, DType::F32) => chain::<T, f32, f32>,
        (DType::F16 | DType::Bf16, _) => chain::<T, f32, T>,
        (DType::I8, DType::I32) => chain::<T, i32, i32>,
        _ => chain::<T, T, T>,
    };
    // SAFETY: the plan is sound, and `sum` has its types.
    unsafe { each_sum(plan, sum) }
}

type Sum = unsafe fn([(usize, isize); 2], usize, *mut u8);

vectorized! { @without_avx512
    unsafe fn chain<T: Arithmetic, W: Arithmetic, S: Arithmetic>(
        factors: [(usize, isize); 2], len: usize, out: *mut u8,
    ) {
        let mut sum: W = cast(0u8);
        let [(a, a_stride), (b, b_stride)] = factors;
        for k in 0..len as isize {
            // SAFETY: both factors have `len` terms.
            let (a, b) = unsafe {
                (*(a as *const T).offset(k * a_stride), *(b as *const T).offset(k * b_stride))
            };
            sum = W::mul_add_of(cast(a), cast(b), sum);
        }
        // SAFETY: `out` has room for a sum.
        unsafe { out.cast::<S>().write(cast(sum)) }
    }
}

unsafe fn each_sum(plan: &ProductPlan<'_>, sum: Sum) {
    let (nest, size) = (&plan.nest, plan.sum_dtype().size());
    let schedule = Schedule::new(plan.program, plan.scalars);
    let (len, tile_len) = (nest.len(), longest_tile(&schedule));
    let (per_run, work) = (len / plan.runs(), tile_len * plan.depth / plan.runs());
    pool::share(len.div_ceil(tile_len), work, &|claims| {
        let (mut evaluator, mut space) = (Evaluator::new(&schedule, nest), Space::default());
        let sums = space.at(0, tile_len * size);
        for first in claims.flatten().map(|number| number * tile_len) {
            let tile = Tile::run(first, tile_len.min(len - first));
            for i in 0..tile.len() {
                let place = Place::of(first + i, nest.extents());
                let terms = plan.terms((first + i) / per_run);
                let factors = plan.factors.each_ref().map(|factor| {
                    let skipped = (terms.start * plan.dtype().size()) as isize;
                    let address = place.address(&factor.walk, nest.rank);
                    let address = address.wrapping_add_signed(skipped * factor.depth_stride);
                    (address, factor.depth_stride)
                });
                // SAFETY: the plan is sound, and `sums` holds a tile.
                unsafe { sum(factors, terms.len(), sums.add(i * size)) };
            }
            // SAFETY: the tile lies in the nest, and no other thread has it.
            unsafe { evaluator.finish(sums, tile) };
        }
    });
}

#[cfg(test)]
mod tests;
