//! The launch of blocks whose factors the copy engine brings, on sm_90a.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::product::RUN;
use ironwarp_kernels::ops::product::hopper::MULTIPLYING_THREADS;

use super::epilogue::Epilogue;
use super::problem::{Factor, Problem};
use super::tiles::Tile;
use crate::Result;
use crate::cuda::codegen::{Arg, Joiner, MAX_PARAMETERS, Reg, WIDEST};
use crate::cuda::driver::{TensorMap, TensorShape};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Blocks;
use crate::sys::cache::Key;

/// The axes of a tensor map that are left for batches.
const OUTER_AXES: usize = 3;
/// The names of the coordinates at which each factor's first run ends.
const ENDS: [&str; 2] = ["left_end", "right_end"];
const BOX_BYTES: [&str; 2] = ["left_box", "right_box"];

pub(super) struct Hopper<'p> {
    problem: &'p Problem<'p>,
    tile: &'p Tile,
    epilogue: Epilogue<'p>,
    maps: [TensorMap; 2],
}

/// The batch loops that a factor moves along, other than that of the runs.
fn moving_loops(problem: &Problem<'_>, factor: &Factor) -> impl Iterator<Item = usize> + use<> {
    let (plan, strides) = (problem.plan, factor.walk.strides);
    (usize::from(plan.runs() > 1)..plan.batches().len()).filter(move |&axis| strides[axis] != 0)
}

/// The zeros before the first term of a packed factor.
fn padding(problem: &Problem<'_>, factor: &Factor) -> usize {
    match factor.is_deep {
        true => problem.plan.depth.wrapping_neg() % (WIDEST / factor.size()),
        false => 0,
    }
}

/// Whether tensor maps can describe the factors, once any that needs it is packed, and whether the
/// kernel's parameters have room for those.
pub(super) fn can_run(problem: &Problem<'_>, tile: &Tile) -> bool {
    let plan = problem.plan;
    let fits = |side: usize| {
        let factor = &problem.factors[side];
        let far = match factor.is_deep {
            true => factor.line_step.max((factor.lines == 1).into()),
            false => factor.term_step,
        };
        let steps = moving_loops(problem, factor).map(|axis| factor.walk.step(axis));
        moving_loops(problem, factor).count() <= OUTER_AXES
            && factor.lines.max(plan.depth) < 1 << 30
            && (tile.packing(problem, side).is_some()
                || steps.chain([far]).all(|step| (1..1 << 40).contains(&step)))
    };
    let arguments = (plan.nest.walks.len() + 5) * (plan.nest.rank + 1) + plan.scalars.len();
    (0..2).all(fits) && arguments + 64 <= MAX_PARAMETERS
}

/// The warps of the epilogue. The widest sums leave registers for only three, and more than that
/// would only slow down plain stores.
pub(super) fn storing_warps(problem: &Problem<'_>, tile: &Tile) -> usize {
    let is_plain =
        problem.plan.program.steps.len() == 1 && problem.plan.columns().is_multiple_of(4);
    match tile.sides()[1] {
        ..=64 if is_plain => 2,
        ..=128 if !is_plain => 8,
        _ => 3,
    }
}

/// The rows of 128 bytes in one copy of a factor. The engine is quicker with few large copies, and
/// takes as long over zeros as over elements.
fn box_rows(problem: &Problem<'_>, tile: &Tile, side: usize) -> usize {
    match &problem.factors[side] {
        factor if factor.is_deep => factor.lines.min(tile.sides()[side]),
        _ => tile.depth(),
    }
}

fn tensor_shape(problem: &Problem<'_>, tile: &Tile, side: usize) -> TensorShape {
    let factor = &problem.factors[side];
    let (plan, padding) = (problem.plan, padding(problem, factor));
    let (lines, terms) = (
        (factor.lines, factor.line_step),
        (padding + plan.depth, factor.term_step),
    );
    let inner = if factor.is_deep {
        [terms, lines]
    } else {
        [lines, terms]
    };
    let outer =
        moving_loops(problem, factor).map(|axis| (plan.nest.extents[axis], factor.walk.step(axis)));
    let back = (padding + plan.terms(0).end) as isize * factor.term_step;
    let mut shape = TensorShape {
        address: factor.walk.address.wrapping_add_signed(-back),
        size: factor.size(),
        box_rows: box_rows(problem, tile, side) as u32,
        extents: [1; 5],
        steps: [WIDEST as u64; 4],
    };
    for (axis, (extent, step)) in inner.into_iter().chain(outer).enumerate() {
        shape.extents[axis] = extent as u64;
        if axis > 0 && extent > 1 {
            shape.steps[axis - 1] = step as u64;
        }
    }
    shape
}

impl<'p> Hopper<'p> {
    pub(super) fn new(
        queue: &impl Queue,
        problem: &'p Problem<'p>,
        tile: &'p Tile,
    ) -> Result<Self> {
        let [left, right] = [0, 1].map(|side| queue.tensor_map(&tensor_shape(problem, tile, side)));
        Ok(Self {
            problem,
            tile,
            epilogue: Epilogue::new(problem, tile, storing_warps(problem, tile) * WARP as usize),
            maps: [left?, right?],
        })
    }

    fn threads(&self) -> u32 {
        MULTIPLYING_THREADS + self.epilogue.threads as u32 + WARP
    }

    /// The coordinates in a factor's map of the end of a run in the matrix `batch`, and the bytes of
    /// its boxes.
    fn end(&self, joiner: &mut impl Joiner, side: usize, batch: &[Reg]) -> Vec<Reg> {
        let mut end = joiner.named(ENDS[side]);
        if self.problem.plan.runs() > 1 {
            end = joiner.advance(end, batch[0], Reg::of(RUN as usize));
        }
        let outer = moving_loops(self.problem, &self.problem.factors[side]).map(|axis| batch[axis]);
        let all = [end]
            .into_iter()
            .chain(outer)
            .chain([Reg::of(0); OUTER_AXES]);
        let bytes = joiner.named(BOX_BYTES[side]);
        let words = all
            .take(1 + OUTER_AXES)
            .map(|long| joiner.call("Cast_u64_u32", &[long])[0]);
        words.chain([bytes]).collect()
    }
}

impl Launch for Hopper<'_> {
    fn describe(&self, key: &mut Key) {
        self.epilogue.describe(key);
        key.add((self.problem.plan.runs() > 1, self.tile.stages(self.problem)));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        for (side, map) in self.maps.iter().enumerate() {
            for (word, &value) in map.0.iter().enumerate() {
                argument(Arg::TensorMap(side, word), value);
            }
        }
        for (side, factor) in self.problem.factors.iter().enumerate() {
            let end = padding(self.problem, factor) + self.problem.plan.terms(0).end;
            argument(Arg::Named(ENDS[side]), end as u64);
            argument(
                Arg::Named(BOX_BYTES[side]),
                128 * box_rows(self.problem, self.tile, side) as u64,
            );
        }
        argument(Arg::Named("tiles"), self.tile.count(self.problem) as u64);
        self.epilogue.arguments(argument);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        self.problem.prepare(joiner);
        joiner.align_for_tensor_maps();
        joiner.bound_launch(self.threads() as usize, 1);
        let [left, right] = (self.problem.factors).map(|factor| Reg::of(factor.is_deep.into()));
        let block = [
            joiner.named("tiles"),
            Reg::of(self.tile.stages(self.problem)),
            Reg::of(self.tile.stashes(self.problem)),
            left,
            right,
        ];
        let inputs = [&block[..], &self.epilogue.registers()].concat();
        joiner.fill_holes(
            &self.tile.template(self.problem),
            &inputs,
            &mut |joiner, hole, given| {
                if hole == "tiling" {
                    return self.epilogue.tiling(joiner);
                } else if hole == "store" {
                    self.epilogue.store(joiner, given);
                    return Vec::new();
                }
                let batch = self.epilogue.batch(joiner, given[0]);
                [0, 1].map(|side| self.end(joiner, side, &batch)).concat()
            },
        );
    }

    fn grid(&self) -> Result<Blocks> {
        let tiles = linear_grid(self.tile.count(self.problem) as u64)?.blocks[0];
        let multiprocessors = self.problem.gpu.count as u32;
        // Over a few rounds, blocks that would idle in the last one are better left out.
        let blocks = match tiles.div_ceil(multiprocessors) {
            rounds @ ..=16 => tiles.div_ceil(rounds),
            _ => multiprocessors,
        };
        Ok(Blocks {
            blocks: [blocks, 1, 1],
            threads: [self.threads(), 1, 1],
            shared_bytes: self.tile.shared_bytes(self.problem) as u32,
        })
    }
}
