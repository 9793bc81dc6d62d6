//! Chooses a thread's patch: its axes, its size, and how each operand is accessed.

use ironwarp_kernels::scalar::DType;

use crate::cuda::codegen::{Access, WIDEST, floor_power_of_two};
use crate::plan::{MapPlan, Nest, Source, Walk};

/// A warp's accesses are fastest when they start on a cache line.
pub(super) const CACHE_LINE: usize = 128;
/// The most interleaved channels that a patch takes whole.
const CHANNELS: usize = 4;
/// The lanes of a patch whose loads are one element each. With more, each load of a warp would
/// touch too many cache lines.
const SCATTERED_LANES: usize = 4;
/// The most pixels of a patch of channels, scattered or not. On an H100, 16 pixels of RGB bytes
/// are up to a quarter slower, and so are 4.
const PIXELS: usize = 8;
/// Going by planes takes more index arithmetic. On an H100 a program with two divisions has no room
/// for that, and is a tenth slower.
const MOST_COST_FOR_PLANES: usize = 28;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pattern {
    Plain,
    /// As `Plain`, although an input has its channels side by side. See [`goes_by_planes`].
    Planes,
    /// Some operand has all channels of a pixel side by side.
    /// They are `turned` if an input's pixels are neighbours along the axis before the rows.
    Channels {
        turned: bool,
    },
    /// Some input is contiguous along the rows.
    Transposed,
}

impl Pattern {
    fn has_one_row(self) -> bool {
        matches!(self, Self::Plain | Self::Planes)
    }
}

/// Where the body lies in each row.
#[derive(Clone, Copy)]
pub(super) struct Body {
    pub(super) lanes: usize,
    pub(super) head: usize,
    pub(super) columns: usize,
    pub(super) drifts: bool,
}

/// Whether a batch of RGB frames is widened faster one plane at a time. A frame then stays in the L2
/// cache, and for two planes of three the memory only writes. On an H100 that gains 3% at 1080p.
/// Bursts of 4 MB of reads gain nothing, and a result that fits in the cache should stay there.
pub(super) fn goes_by_planes(plan: &MapPlan<'_>, cache_bytes: usize) -> bool {
    let nest = &plan.nest;
    let (&[.., 3, pixels], [output]) = (nest.extents(), nest.outputs()) else {
        return false;
    };
    let (channel, pixel) = (nest.rank - 2, nest.rank - 1);
    let mut moving = (nest.walks[..nest.inputs].iter()).filter(|walk| walk.strides[pixel] != 0);
    let (Some(frames), None) = (moving.next(), moving.next()) else {
        return false;
    };
    frames.source == Source::Memory(DType::U8)
        && (frames.strides[channel].abs(), frames.strides[pixel]) == (1, 3)
        && (output.source.size(), output.strides[pixel]) == (4, 1)
        && (cache_bytes / 10..cache_bytes / 6).contains(&(3 * pixels))
        && 4 * nest.len() >= 2 * cache_bytes
        && plan.program.cost() <= MOST_COST_FOR_PLANES
}

/// Moves the axes of a patch to the last two places.
pub(super) fn arrange(nest: &mut Nest, budget: usize) -> Pattern {
    /// With fewer pixels in a row, too many of them would fall in the rim.
    const SHORTEST_ROW: usize = 32;
    let last = nest.rank - 1;
    for channel in (0..nest.rank).filter(|_| nest.rank > 1) {
        let (channels, pixel) = (
            nest.extents[channel],
            if channel == last { last - 1 } else { last },
        );
        let interleaved = |walk: &Walk| {
            walk.source != Source::Counter
                && walk.strides[channel].abs() == 1
                && walk.strides[pixel].unsigned_abs() == channels
        };
        let output = &nest.outputs()[0];
        if channels <= CHANNELS.min(budget)
            && nest.extents[pixel] >= SHORTEST_ROW
            && nest.walks.iter().any(interleaved)
            && (interleaved(output) || output.strides[pixel] == 1)
        {
            nest.move_axis(channel, last - 1);
            let inputs = nest.walks[..nest.inputs]
                .iter()
                .filter(|walk| walk.source != Source::Counter);
            let turned = inputs
                .filter(|walk| walk.strides[last].unsigned_abs() > 2 * channels)
                .find_map(|walk| {
                    (0..last - 1).find(|&axis| walk.strides[axis].unsigned_abs() == channels)
                });
            if let Some(axis) = turned {
                nest.move_axis(axis, last - 2);
            }
            return Pattern::Channels {
                turned: turned.is_some(),
            };
        }
    }
    let Some(axis) = nest.transposed_axis() else {
        return Pattern::Plain;
    };
    nest.move_axis(axis, last - 1);
    Pattern::Transposed
}

/// The rows of a patch, and the most lanes that it should have. `gathers` says whether the program
/// loads from addresses that it computes.
pub(super) fn patch_size(
    nest: &Nest,
    pattern: Pattern,
    budget: usize,
    gathers: bool,
) -> (usize, usize) {
    let in_memory = || {
        nest.walks
            .iter()
            .filter(|walk| walk.source != Source::Counter)
    };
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
        Pattern::Transposed => {
            let side = widest.min(8).min(floor_power_of_two(budget.isqrt()));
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
pub(super) fn fit_body(nest: &Nest, pattern: Pattern, rows: usize, lanes: usize) -> Option<Body> {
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
    if drifts && !pattern.has_one_row() {
        return None;
    }
    let head = (0..lanes).find(|head| (first + head * stride as usize).is_multiple_of(lanes))?;
    let columns = width.checked_sub(if drifts { lanes - 1 } else { head })? / lanes;
    (8 * columns * lanes >= 7 * width).then_some(Body {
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
    let across = if pattern.has_one_row() {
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
        (_, 1 | -1) if stride.unsigned_abs() == rows && lanes > 1 && (is_whole || reads_words) => {
            Access::Interleaved {
                back_rows: across < 0,
                back_lanes: stride < 0,
                aligned: is_whole,
            }
        }
        (_, 1)
            if rows.is_power_of_two()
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
