//! Matrix products.
//!
//! A thread takes a block of the result, and goes along the sums in passes. In each it packs a part of
//! B that fits its L2 cache, and runs a few rows of A at a time past that. A pass resumes the chains
//! of the one before it, so no blocking changes the bits. Scratch is under 2 MiB for each thread, beside
//! the buffers that the program would have in an elementwise pass.

mod blocking;
mod epilogue;
mod method;
mod pack;
mod problem;
#[cfg(test)]
mod tests;
mod tiling;
mod worker;

use std::borrow::Cow;

use ironwarp_kernels::scalar::Arithmetic;

use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::ProductPlan;
use crate::simd::product::TILE_ROWS;
use crate::sys::float_mode::in_default_mode;
use blocking::Blocking;
use epilogue::Epilogue;
use method::{Loops, Method};
use problem::Problem;
use tiling::{Band, Part};
use worker::Worker;

/// Runs the product of two factors of type `T` to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn multiply<T: Arithmetic>(plan: &ProductPlan<'_>) {
    let loops = const { &Loops::of::<T>() };
    // SAFETY: the plan is sound, and the processor supports a method for its type.
    unsafe { multiply_by(&loops.fastest(plan), plan) }
}

/// # Safety
/// As for [`multiply`]. The method is for the plan's types, and the processor supports it.
unsafe fn multiply_by(method: &Method, plan: &ProductPlan<'_>) {
    let mut plan = Cow::Borrowed(plan);
    put_long_batch_innermost(&mut plan);
    let mut problem = Problem::of(&plan, method);
    if problem.is_faster_transposed() {
        plan.to_mut().transpose();
        problem = Problem::of(&plan, method);
    }
    let work = problem.work();
    let is_one_band = problem.outer_batches == 1 && plan.runs() == 1 && problem.needs_no_scratch();
    if is_one_band && pool::is_small(work) {
        // SAFETY: the band is all of a sound plan, whose output nothing reads.
        return in_default_mode(|| unsafe { whole_band(&plan, &problem).multiply(method.kernels) });
    }
    let blocking = Blocking::of(&problem, pool::threads_for(work));
    let schedule;
    let schedule = match problem.sums_in_output() {
        true => None,
        false => {
            schedule = Schedule::new(plan.program, plan.scalars);
            Some(&schedule)
        }
    };
    let blocks = blocking.count();
    pool::share(blocks, work.div_ceil(blocks), &|claims| {
        let epilogue = schedule.map(|schedule| Epilogue::new(schedule, &plan, method));
        let mut worker = Worker::new(&plan, &problem, &blocking, epilogue);
        for number in claims.flatten() {
            // SAFETY: the plan is sound, and no other thread has this block.
            unsafe { worker.run(blocking.block(number)) };
        }
    });
}

/// All of a product, in place. A small one takes less time than cutting it into blocks would.
fn whole_band(plan: &ProductPlan<'_>, problem: &Problem<'_>) -> Band {
    let ([a, b], [a_strides, b_strides]) = (&plan.factors, problem.factors);
    let (output, kernels) = (&plan.nest.outputs()[0], problem.method.kernels);
    Band {
        a: Part::even(a.walk.address as _, a_strides, TILE_ROWS),
        b: Part::even(b.walk.address as _, b_strides, kernels.tile_columns()),
        sums: Part::even(output.address as _, problem.output, TILE_ROWS),
        matrices: problem.batch,
        rows: plan.rows(),
        columns: plan.columns(),
        depth: plan.depth,
        resumes: false,
        ahead: 0,
    }
}

/// Small matrices are taken in groups along the innermost batch, so that one should be long.
fn put_long_batch_innermost(plan: &mut Cow<'_, ProductPlan<'_>>) {
    const LONG: usize = 64;
    let batches = plan.batches();
    // The loop that counts runs stays first.
    let movable = usize::from(plan.runs() > 1)..batches.len();
    if let Some(longest) = movable.max_by_key(|&axis| batches[axis].min(LONG))
        && longest + 1 < batches.len()
    {
        let (last, plan) = (batches.len() - 1, plan.to_mut());
        plan.nest.extents.swap(longest, last);
        let factors = plan.factors.iter_mut().map(|factor| &mut factor.walk);
        for walk in factors.chain(&mut plan.nest.walks) {
            walk.strides.swap(longest, last);
        }
    }
}
