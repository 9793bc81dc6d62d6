//! Chooses the size of a thread's patch, and how each operand is accessed.

use super::pattern::{
    CACHE_LINE, LONG_ROW, PIXELS, Pattern, SECTOR, choose_pattern, gathers_elements, is_dense,
};
use super::stencil::{Shift, find_shifts};
use crate::cuda::codegen::{Access, WIDEST, floor_power_of_two};
use crate::plan::{MapPlan, Nest, Source, Walk};

/// Bytes that a thread should have in flight to fill the memory bus. On an H200, twice as many
/// cost 3%.
const IN_FLIGHT: usize = 16;
/// The longest side of a transposing patch.
const SIDE: usize = 8;
/// The most rows of a stencil's patch, and the most bytes. Twice as many double the time to compile.
const STENCIL_ROWS: usize = 8;
const STENCIL_BYTES: usize = 32;
/// The lanes of a patch whose loads are one element each. With more, each load of a warp would
/// touch too many cache lines.
const SCATTERED_LANES: usize = 4;

/// Where the body lies in each row.
#[derive(Clone, Copy)]
pub(super) struct Body {
    pub(super) lanes: usize,
    pub(super) head: usize,
    pub(super) columns: usize,
    pub(super) drifts: bool,
}

/// The patches of a pass.
pub(super) struct Patches {
    pub(super) pattern: Pattern,
    pub(super) rows: usize,
    pub(super) body: Body,
    pub(super) shifts: Vec<Option<Shift>>,
}

/// Patches of about `budget` elements at most, with their axes moved to the last two places. If
/// none suit the layout, the loops stay as they are.
pub(super) fn choose(plan: &mut MapPlan<'_>, budget: usize, cache_bytes: usize) -> Option<Patches> {
    let mut pattern = choose_pattern(plan, budget, cache_bytes)?;
    let (nest, inner) = (&plan.nest, plan.nest.rank - 1);
    let mut shifts = Vec::new();
    if pattern == Pattern::Plain {
        let rows = stencil_rows(nest, budget);
        shifts = find_shifts(nest, rows);
        // Computed addresses fill the registers of a tall patch, and whole rows can be loaded wide.
        if plan.program.has_loads() && shifts.iter().flatten().all(|shift| shift.columns == 0) {
            shifts.clear();
        }
        if shifts.iter().flatten().any(|shift| shift.rows != 0) {
            pattern = Pattern::Stencil;
        }
    }
    let gathers = gathers_elements(plan);
    let width = nest.extents[inner];
    let (mut rows, lanes) = patch_size(nest, pattern, budget, gathers);
    // One row can be aligned wherever it starts. With few rows, its scattered loads lie close together.
    if pattern == Pattern::Transposed
        && nest.extents[inner - 1] * nest.outputs()[0].source.size() <= SECTOR
        && width >= LONG_ROW
        && fit_body(nest, pattern, rows, lanes).is_none()
    {
        rows = 1;
    }
    let fit = |lanes| (lanes > 1).then(|| fit_body(nest, pattern, rows, lanes))?;
    let single = Body {
        lanes: 1,
        head: 0,
        columns: width,
        drifts: false,
    };
    // Each width is another kernel, so few are tried.
    let body = if pattern.has_one_row() && lanes > 1 {
        fit(lanes)?
    } else {
        fit(lanes).or_else(|| fit(lanes / 2)).unwrap_or(single)
    };
    Some(Patches {
        pattern,
        rows,
        body,
        shifts,
    })
}

/// The elements that a thread should take to fill the memory bus.
pub(super) fn elements_in_flight(nest: &Nest) -> usize {
    // An input that is broadcast comes from a cache.
    let loaded: usize = (nest.walks[..nest.inputs].iter())
        .filter(|walk| walk.source != Source::Counter && !walk.strides[..nest.rank].contains(&0))
        .map(|walk| walk.source.size())
        .sum();
    let stored = nest.outputs()[0].source.size();
    // Widening passes mostly write, and lose 1 to 3% if unrolled for their loads alone.
    let bytes = if loaded > 0 {
        loaded.max(stored / 2)
    } else {
        stored
    };
    // The load of a table's row first waits for that of its index.
    let waits = 1 + usize::from(nest.walks.iter().any(|walk| walk.source.is_table()));
    floor_power_of_two(waits * IN_FLIGHT / bytes)
}

/// The rows that a stencil's patch would have. They share their loads, so the budget goes further.
fn stencil_rows(nest: &Nest, budget: usize) -> usize {
    let size = nest.outputs()[0].source.size();
    let rows = STENCIL_ROWS.min(STENCIL_BYTES / size).min(2 * budget);
    match *nest.extents() {
        [.., height, _] if height >= rows && budget > 1 => rows,
        _ => 1,
    }
}

/// The rows of a patch, and the most lanes that it should have. `gathers` says whether the program
/// loads from addresses that it computes.
fn patch_size(nest: &Nest, pattern: Pattern, budget: usize, gathers: bool) -> (usize, usize) {
    // A row of a table shares one index.
    let has_table = nest.walks.iter().any(|walk| walk.source.is_table());
    let is_index = |walk: &Walk| has_table && walk.strides[nest.rank - 1] == 0;
    let in_memory =
        || (nest.walks.iter()).filter(|walk| walk.source != Source::Counter && !is_index(walk));
    let widest = WIDEST
        / in_memory()
            .map(|walk| walk.source.size())
            .max()
            .unwrap_or(1);
    let (cross, inner) = (nest.extents[nest.rank.saturating_sub(2)], nest.rank - 1);
    let (rows, lanes, budget) = match pattern {
        Pattern::Plain | Pattern::Planes => (1, widest, budget),
        // Much of a pixel's work is shared by its channels.
        Pattern::Channels { .. } => (cross, widest.min(PIXELS), 2 * budget),
        // A second lane saves a third of the loads. Four gain little, and would often not fit.
        Pattern::Stencil => {
            let rows = stencil_rows(nest, budget);
            return (rows, if rows <= budget && widest > 2 { 2 } else { 1 });
        }
        Pattern::Transposed => {
            let side = widest.min(SIDE).min(floor_power_of_two(budget.isqrt()));
            return (side.min(floor_power_of_two(cross)), side);
        }
    };
    let is_scattered = |walk: &Walk| {
        let stride = walk.strides[inner].unsigned_abs();
        stride > 1 && !(rows > 1 && stride == rows && walk.strides[inner - 1].abs() == 1)
    };
    let is_scattered = gathers || in_memory().any(is_scattered);
    let lanes = if is_scattered && pattern.has_one_row() {
        lanes.min(SCATTERED_LANES)
    } else {
        lanes
    };
    (rows, lanes.min(floor_power_of_two(budget / rows)))
}

/// The body in which the first output takes accesses of `lanes` elements, if most of a row fits.
fn fit_body(nest: &Nest, pattern: Pattern, rows: usize, lanes: usize) -> Option<Body> {
    let (output, inner) = (&nest.outputs()[0], nest.rank - 1);
    let (width, stride, size) = (
        nest.extents[inner],
        output.strides[inner],
        output.source.size(),
    );
    let first = output.address / size;
    let interleaved = matches!(pattern, Pattern::Channels { .. })
        && stride == rows as isize
        && output.strides[inner - 1] == 1;
    if stride != 1 && !interleaved {
        return None;
    }
    if nest.rank == 1 {
        let head = (first.wrapping_neg() & (CACHE_LINE / size - 1)).min(width);
        return Some(Body {
            lanes,
            head,
            columns: (width - head) / lanes,
            drifts: false,
        });
    }
    let outer = &output.strides[..inner - usize::from(interleaved)];
    let drifts = outer
        .iter()
        .any(|&stride| !(stride as usize).is_multiple_of(lanes));
    if drifts && rows > 1 {
        return None;
    }
    let head = (0..lanes).find(|head| (first + head * stride as usize).is_multiple_of(lanes))?;
    let columns = width.checked_sub(if drifts { lanes - 1 } else { head })? / lanes;
    let may_have_rim = rows > 1 || width >= LONG_ROW || !is_dense(nest, output);
    let most_in_rim = if may_have_rim { width / 8 } else { 0 };
    (width - columns * lanes <= most_in_rim).then_some(Body {
        lanes,
        head,
        columns,
        drifts,
    })
}

pub(super) fn choose_access(
    nest: &Nest,
    walk: &Walk,
    is_input: bool,
    pattern: Pattern,
    rows: usize,
    body: Body,
) -> Access {
    let inner = nest.rank - 1;
    let (stride, size, lanes) = (walk.strides[inner], walk.source.size(), body.lanes);
    let across = if rows == 1 {
        0
    } else {
        walk.strides[inner - 1]
    };
    // Whether every patch has its element `lane` on a multiple of `count`. `axes` are those that
    // move a patch by one element or more.
    let aligned = |count: usize, lane: usize, axes: usize| {
        let is_multiple = |elements: isize| elements & (count as isize - 1) == 0;
        let drift = |axis: usize| {
            if body.drifts {
                nest.outputs()[0].strides[axis] * stride
            } else {
                0
            }
        };
        is_multiple((walk.address / size) as isize + (body.head + lane) as isize * stride)
            && (0..axes).all(|axis| is_multiple(walk.strides[axis] - drift(axis)))
    };
    // A row of rank 1 may be all head, which says nothing of the alignment after it.
    let aligned = |count, lane, axes| body.columns == 0 || aligned(count, lane, axes);
    let reads_words = is_input && size < 4 && size * lanes >= 4;
    let is_whole = across == 1 && stride > 0 && aligned(lanes, 0, inner - 1);
    let height = nest.extents[inner.saturating_sub(1)];
    match (stride, across) {
        (1, _) if lanes > 1 && aligned(lanes, 0, inner) => {
            // Or the planes would push the frame out of the cache.
            let streams = pattern == Pattern::Planes && !is_input && size * lanes == WIDEST;
            if streams {
                Access::Streaming
            } else {
                Access::Lanes
            }
        }
        (1, _) if reads_words => Access::Unaligned,
        (-1, _) if lanes > 1 && aligned(lanes, lanes - 1, inner) => Access::Reversed,
        (_, 1 | -1)
            if (stride.unsigned_abs(), height) == (rows, rows)
                && lanes > 1
                && (is_whole || reads_words) =>
        {
            Access::Interleaved {
                back_rows: across < 0,
                back_lanes: stride < 0,
                aligned: is_whole,
            }
        }
        (_, 1)
            if rows.is_power_of_two()
                && height.is_multiple_of(rows)
                && rows * size <= WIDEST
                && stride % rows as isize == 0
                && aligned(rows, 0, inner - 1) =>
        {
            Access::Rows
        }
        (_, 1) if is_input && size < 4 && rows.is_power_of_two() && size * rows >= 4 => {
            Access::UnalignedRows
        }
        _ => Access::Single,
    }
}
