//! Histograms: one launch, which adds to a zeroed table.

use std::hash::{Hash, Hasher};

use ironwarp_kernels::ops::axis::histogram::RUN;

use super::block::{Block, Pass};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{Arg, Joiner, Reg, WIDEST};
use crate::cuda::runtime::queue::Queue;

/// Up to this many bins are counted in shared memory first. Eight blocks of them fit an H100's
/// multiprocessor.
const PRIVATIZED_BINS: usize = 4096;
/// A block takes up to this many turns, to repay adding its counts to the table.
const TURNS: usize = 256;
/// Past the last bin of any table.
const NO_BIN: Reg = Reg::Constant(u32::MAX as u64);

struct Histogram {
    bins: usize,
}

impl Histogram {
    fn is_privatized(&self) -> bool {
        self.bins <= PRIVATIZED_BINS
    }
}

// The number of bins is an argument, and no part of the kernel.
impl Hash for Histogram {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.is_privatized().hash(state);
    }
}

pub(super) fn run(queue: &impl Queue, pass: Pass<'_>, bins: usize) -> Result<()> {
    let block = Block::along_line(pass, WIDEST / pass.element_size(), pass.is_one_plain_line());
    let block = block.fitted(pass.lines, 1, 1);
    let turns = block.turns_to_fill(pass.lines).min(TURNS);
    queue.start(&(&Tiling::new(pass, block, turns), Histogram { bins }))
}

impl AxisKernel for Histogram {
    const NAME: &'static str = "histogram";
    const LOOPS: bool = true;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let mut inputs = tiling.grid::<Self>(joiner, None);
        inputs.extend([
            joiner.argument(Arg::Address(tiling.pass.lines.nest.inputs)),
            joiner.named("bins"),
            Reg::of(self.is_privatized().into()),
        ]);
        joiner.fill_holes("axis_histogram", &inputs, &mut |joiner, hole, cursor| {
            let Some((_, edge)) = tiling.edge_of(hole) else {
                return Vec::new();
            };
            let pieces = tiling.pieces(joiner, cursor, 1, edge);
            let results = tiling.evaluate(joiner, &pieces);
            let bin_of = |(live, &bin)| joiner.call("Select_u32", &[live, bin, NO_BIN])[0];
            let mut bins: Vec<Reg> = pieces.live().zip(&results[0]).map(bin_of).collect();
            bins.resize(RUN, NO_BIN);
            bins
        });
    }

    fn arguments(&self, _: &Tiling<'_>, named: &mut impl FnMut(&'static str, usize)) {
        named("bins", self.bins);
    }

    fn dynamic_shared_bytes(&self) -> u32 {
        if self.is_privatized() {
            4 * self.bins as u32
        } else {
            0
        }
    }
}
