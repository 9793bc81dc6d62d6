//! Reductions: a launch folds each chunk to a state, and more fold those, until a line is one chunk.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::axis::fold::TURN_BITS;
use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::block::{Block, Pass, state_words};
use super::holes::{Edge, PLACE};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{Joiner, Reg, State, Tree, WIDEST};
use crate::cuda::runtime::queue::Queue;
use crate::plan::{Program, Reducer, Walk};

/// The bytes of a run. With 64, two inputs overflow an H100's L1 cache and lose a quarter.
const RUN_BYTES: usize = 32;
/// A program with this budget or more is light. In others, the assembler puts a run's second load
/// after the arithmetic of its first. Two inputs have left the L1 cache by then, and lose a third.
const LIGHT_BUDGET: usize = 64;
/// [`RUN_BYTES`] for sums of partial sums, which are in the L2 cache and only cost latency.
const LATER_RUN_BYTES: usize = 128;
/// A line of up to this many runs for each thread stays in one block, which saves a launch.
const TURNS_FOR_ONE_CHUNK: usize = 4;
/// A chunk has at least this many elements for each word of its state, which keeps the states
/// under a hundredth of the input.
const CHUNK_PER_WORD: usize = 128;

/// Stores each chunk's state, or with `finish`, its result.
#[derive(Clone, Copy, Hash)]
pub(super) struct Fold<'p> {
    reducer: &'static Reducer,
    /// Whether the program gives items, and not the states of an earlier launch.
    lifts: bool,
    finish: Option<&'p Program>,
}

pub(super) fn run(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducer: &'static Reducer,
    finish: Option<&Program>,
) -> Result<()> {
    Fold {
        finish,
        ..Fold::to_states(reducer)
    }
    .run(queue, pass)
}

impl Fold<'_> {
    pub(super) fn to_states(reducer: &'static Reducer) -> Self {
        Self {
            reducer,
            lifts: true,
            finish: None,
        }
    }

    fn run(self, queue: &impl Queue, pass: Pass<'_>) -> Result<()> {
        let whole = self.tiling(pass);
        if whole.chunks == 1 {
            return queue.start(&(&whole, self));
        }
        let dtypes = || self.reducer.fields().map(|(dtype, _)| dtype);
        let bytes = whole.bytes_for_chunks(dtypes().map(DType::size).sum());
        queue.with_scratch(bytes, false, &mut |mut address| {
            let walk = |dtype: DType| {
                let start = address;
                address += whole.bytes_for_chunks(dtype.size());
                whole.walk_over_chunks(dtype, start)
            };
            let states: SmallVec<[Walk; 3]> = dtypes().map(walk).collect();
            let lines = &whole.lines_with(&[], &states);
            queue.start(&(
                &whole.over(lines),
                Self {
                    finish: None,
                    ..self
                },
            ))?;

            let program = &Program::copying(dtypes());
            let lines = &whole.lines_of_chunks(&states, pass.lines.nest.outputs());
            Self {
                lifts: false,
                ..self
            }
            .run(
                queue,
                Pass {
                    program,
                    lines,
                    ..pass
                },
            )
        })
    }

    /// The longest run that pays, along a line.
    pub(super) fn longest_run(self, pass: Pass<'_>) -> usize {
        let nest = &pass.lines.nest;
        let bytes = if !self.lifts && pass.is_one_plain_line() && state_words(self.reducer) == 1 {
            LATER_RUN_BYTES
        } else if pass.budget() < LIGHT_BUDGET
            && pass.moving(&nest.walks[..nest.inputs]).count() > 1
        {
            WIDEST
        } else {
            RUN_BYTES
        };
        bytes / pass.element_size()
    }

    fn tiling<'p>(self, pass: Pass<'p>) -> Tiling<'p> {
        let lines = pass.lines;
        let block = if lines.lie_side_by_side() {
            Block::across_lines(pass, self.reducer)
        } else {
            let block = Block::along_line(pass, self.longest_run(pass), pass.is_one_plain_line());
            block.fitted(lines, TURNS_FOR_ONE_CHUNK, WARP as usize)
        };
        let mut turns = block.turns_for_line(lines);
        if turns > TURNS_FOR_ONE_CHUNK {
            let least_len = (CHUNK_PER_WORD * state_words(self.reducer)).next_power_of_two();
            let wanted = block.turns_to_fill(lines).max(least_len / block.turn_len());
            turns = turns.min(wanted).min(1 << TURN_BITS);
        }
        Tiling::new(pass, block, turns)
    }

    /// The state of each of the thread's lines over the run at `cursor`.
    fn load(
        self,
        tiling: &Tiling<'_>,
        joiner: &mut impl Joiner,
        cursor: &[Reg],
        edge: Edge,
    ) -> Vec<Reg> {
        let (tree, width) = (&Tree::new(self.reducer), tiling.block.width);
        let pieces = tiling.pieces(joiner, cursor, 1, edge);
        let results = tiling.evaluate(joiner, &pieces);
        let of_line = |line: usize| {
            let state = |(nth, element): (usize, usize)| match self.lifts {
                true => tree.call(
                    joiner,
                    "lift",
                    &[results[0][element], cursor[1], Reg::of(nth)],
                ),
                false => results.iter().map(|field| field[element]).collect(),
            };
            let elements = (line..results[0].len()).step_by(width);
            let states: Vec<State> = elements.enumerate().map(state).collect();
            Tiling::fold_pieces(joiner, tree, &pieces.patches, &states)
        };
        (0..width).flat_map(of_line).collect()
    }

    fn store(self, tiling: &Tiling<'_>, joiner: &mut impl Joiner, chunk: &[Reg], states: &[Reg]) {
        let (tree, place) = (Tree::new(self.reducer), tiling.chunk_place(joiner, chunk));
        let fields = states.len() / tiling.block.width;
        if let Some(finish) = self.finish {
            let result = |state| tree.call(joiner, "finish", state)[0];
            let results: Vec<Reg> = states.chunks(fields).map(result).collect();
            return tiling.finish(joiner, finish, &place, &results);
        }
        for field in 0..fields {
            let values: Vec<Reg> = states.chunks(fields).map(|state| state[field]).collect();
            tiling.store(joiner, field, &place, &values);
        }
    }
}

impl AxisKernel for Fold<'_> {
    const NAME: &'static str = "fold";
    const LOOPS: bool = true;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let Block { shape, width, .. } = tiling.block;
        joiner.reserve_shared(shape.shared_words((width * state_words(self.reducer)) as u32));
        let name = Tree::new(self.reducer).name(&format!("fold_{width}"));
        let grid = tiling.grid::<Self>(joiner, None);
        joiner.fill_holes(
            &name,
            &grid,
            &mut |joiner, hole, given| match tiling.edge_of(hole) {
                Some(("load", edge)) => self.load(tiling, joiner, given, edge),
                Some(_) => {
                    self.store(tiling, joiner, &given[..PLACE], &given[PLACE..]);
                    Vec::new()
                }
                None => Vec::new(),
            },
        );
    }

    /// Inside, the kernel takes all counts to be equal. An earlier launch's last one may be smaller.
    fn checks_last_chunk(&self) -> bool {
        !self.lifts && self.reducer.counts
    }
}
