//! Matrix products. Their kernels are in `ironwarp_kernels::ops::product`.

mod choice;
mod direct;
mod epilogue;
mod folded;
mod formula;
mod hopper;
mod pack;
mod pipeline;
mod problem;
#[cfg(test)]
mod tests;
mod tiles;

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::queue::{OnStream, Queue};
use crate::plan::{FoldedPlan, ProductPlan};
use problem::Problem;
use tiles::{Core, Tile};

impl GpuPlan for &ProductPlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
        let queue = unsafe { OnStream::new(on) };
        // A single row is multiplied as a column.
        let mut turned = None;
        if self.rows() == 1 && self.columns() > 1 && choice::has_vector_tiles(self.dtype()) {
            turned.insert(self.clone()).transpose();
        }
        let problem = Problem::new(turned.as_ref().unwrap_or(self), queue.multiprocessors());
        run(&queue, problem, choice::choose(&problem))
    }
}

impl GpuPlan for &FoldedPlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
        let queue = unsafe { OnStream::new(on) };
        folded::run(&queue, self, queue.multiprocessors(), &choice::choose)
    }
}

/// With no `tile`, each thread loads its own terms.
fn run(queue: &impl Queue, problem: Problem<'_>, tile: Option<Tile>) -> Result<()> {
    let Some(tile) = tile else {
        return queue.start(&direct::Direct::new(&problem));
    };
    if let Some(copy) = (0..2).find_map(|side| Some((side, tile.packing(&problem, side)?))) {
        return pack::with_packed(queue, problem, copy, &|packed| {
            run(queue, packed, Some(tile))
        });
    }
    match tile.core {
        Core::Wgmma => queue.start(&hopper::Hopper::new(queue, &problem, &tile)?),
        _ => queue.start(&pipeline::Pipeline::new(&tile.adapted(problem), &tile)),
    }
}
