//! Compaction: count the chosen elements of each chunk, scan the counts, and pack. Its chunks are
//! short, so looking back would cost more than reading the input twice.

use ironwarp_kernels::ops::axis::compact::{RUN, SHARED_WORDS, TURNS};

use super::block::{Block, Pass};
use super::fold::Fold;
use super::holes::{Edge, padded};
use super::scan::with_sums_before_chunks;
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{self, Arg, Joiner, Reg};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Reducer;

#[derive(Hash)]
struct Compact {
    /// Whether the last input has the count before each chunk.
    has_carry: bool,
}

pub(super) fn run(queue: &impl Queue, pass: Pass<'_>, sum: &'static Reducer) -> Result<()> {
    let ragged = pass.is_one_plain_line();
    let whole = Tiling::new(pass, Block::along_line(pass, RUN, ragged), TURNS);
    if whole.chunks == 1 {
        return queue.start(&(&whole, Compact { has_carry: false }));
    }
    // The same chunks are counted in the runs that suit a fold.
    let per_thread = whole.block.run() * TURNS;
    let longest = Fold::to_states(sum).longest_run(pass).min(per_thread);
    let block = Block::along_line(pass, longest, ragged);
    let counting = Tiling::new(pass, block, per_thread / block.run());
    with_sums_before_chunks(queue, &counting, sum, &mut |lines| {
        queue.start(&(&whole.over(lines), Compact { has_carry: true }))
    })
}

/// Whether each of a thread's elements is chosen, and its value.
fn load(tiling: &Tiling<'_>, joiner: &mut impl Joiner, cursor: &[Reg], edge: Edge) -> Vec<Reg> {
    let pieces = tiling.pieces(joiner, cursor, TURNS, edge);
    let results = tiling.evaluate(joiner, &pieces);
    let pair = |(element, exists): (usize, Reg)| {
        let flag = joiner.call("Cast_u64_bool", &[results[0][element]])[0];
        [
            joiner.call("BitAnd_bool", &[flag, exists])[0],
            results[1][element],
        ]
    };
    let pairs: Vec<Reg> = pieces.live().enumerate().flat_map(pair).collect();
    padded(&pairs, 2 * tiling.block.run(), 2 * RUN, Reg::of(0))
}

impl AxisKernel for Compact {
    const NAME: &'static str = "compact";
    const LOOPS: bool = false;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let output = tiling.pass.lines.nest.inputs;
        let size = tiling.operands.forms[output].source.size();
        let name = if size == 8 {
            "axis_compact_u64"
        } else {
            "axis_compact_u32"
        };
        joiner.reserve_shared(SHARED_WORDS);
        let grid = tiling.grid::<Self>(joiner, None);
        joiner.fill_holes(
            name,
            &grid,
            &mut |joiner, hole, given| match tiling.edge_of(hole) {
                Some(("load", edge)) => load(tiling, joiner, given, edge),
                Some(("carry", _)) if self.has_carry => tiling.load_for_chunk(joiner, given),
                Some(("carry", _)) => vec![Reg::of(0)],
                Some(_) => {
                    let start = joiner.argument(Arg::Address(output));
                    let address = joiner.advance(start, given[1], Reg::of(size));
                    codegen::store(joiner, given[0], address, size, &given[2..]);
                    Vec::new()
                }
                None => Vec::new(),
            },
        );
    }
}
