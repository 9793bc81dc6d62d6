//! Reductions of lines that span several axes, such as all of a sliced or transposed matrix.
//!
//! Where no result can tell, each row of the last axis is folded as a line of its own. That needs no
//! division for each element, and the rows of a transposed view lie side by side.

use smallvec::SmallVec;

use super::{Fold, Part};
use crate::Result;
use crate::cuda::ops::axis::block::Pass;
use crate::cuda::ops::axis::tiling::Tiling;
use crate::cuda::runtime::queue::Queue;
use crate::plan::{Lines, Source, Walk};

/// A row has at least this many times the bytes of its state.
const ROW_PER_STATE: usize = 16;

/// `None` if the pass is better off without.
pub(super) fn run(queue: &impl Queue, pass: Pass<'_>, fold: Fold<'_>) -> Option<Result<()>> {
    let (lines, reducer) = (pass.lines, fold.reducer);
    let last = lines.nest.rank - 1;
    let columns = lines.nest.extents[last];
    if pass.has_plain_lines()
        || lines.lie_side_by_side()
        || pass.is_brief()
        || columns * pass.element_size() < ROW_PER_STATE * 4 * reducer.words()
    {
        return None;
    }
    let rows = &rows_of(lines);
    let of_rows = Fold::of(Part::Rows, reducer);
    let first = of_rows.tiling(Pass {
        lines: rows,
        ..pass
    });
    let chunk_len = first.block.turn_len() * first.turns;
    let has_subtrees = columns.is_multiple_of(chunk_len.min(columns).next_power_of_two());
    let is_exact = reducer.any_order || reducer.indexes;
    // Whole pieces along the rows are loaded as well without.
    let is_scattered = rows.lie_side_by_side()
        || (!pass.is_small && pass.piece(last, 16) * pass.element_size() < 16);
    if !(is_scattered && (is_exact || (has_subtrees && !pass.is_small))) {
        return None;
    }

    let whole = Tiling {
        chunks: lines.len() / columns * first.chunks,
        ..fold.tiling(pass)
    };
    let starts = rows.nest.walks[rows.nest.inputs - 1];
    Some(fold.through_states(queue, &whole, &mut |states| {
        let by_row = |state: &Walk| {
            let mut walk = *state;
            for axis in lines.kept..last {
                walk.strides[axis] =
                    starts.strides[axis] / columns as isize * first.chunks as isize;
            }
            walk
        };
        let states: SmallVec<[Walk; 3]> = states.iter().map(by_row).collect();
        queue.start(&(&first.over(&first.lines_with(&[], &states)), of_rows))
    }))
}

/// The rows as lines, with one more input: the index in its line at which each starts.
fn rows_of(lines: &Lines) -> Lines {
    let (mut nest, last) = (lines.nest.clone(), lines.nest.rank - 1);
    let mut starts = Walk {
        source: Source::Counter,
        address: 0,
        strides: Default::default(),
    };
    for axis in lines.kept..last {
        starts.strides[axis] = nest.extents[axis + 1..=last].iter().product::<usize>() as isize;
    }
    nest.walks.insert(nest.inputs, starts);
    nest.inputs += 1;
    nest.move_axis(lines.closest_axis(lines.kept..last), last - 1);
    Lines { nest, kept: last }
}
