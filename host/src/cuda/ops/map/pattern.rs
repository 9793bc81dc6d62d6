//! Chooses the axes along which a thread's patch lies.

use std::cmp::Reverse;

use ironwarp_kernels::scalar::DType;

use crate::plan::{MapPlan, Nest, Program, Source, Walk};

/// A warp's accesses are fastest when they start on a cache line.
pub(super) const CACHE_LINE: usize = 128;
/// The least that moves between the caches.
pub(super) const SECTOR: usize = 32;
/// The shortest rows of a dense output that may have a rim. The rim's blocks run apart
/// from the body's, so the sectors that they share are moved twice.
pub(super) const LONG_ROW: usize = 1024;
/// A pass is small if its elements are fewer than this share of the L2 cache's bytes.
const SMALL_SHARE: usize = 2048;
/// Along a shorter axis, each extent could need a patch of its own.
const SHORT_AXIS: usize = 16;
/// The most interleaved channels that a patch takes whole.
const CHANNELS: usize = 4;
/// The most pixels of a patch of channels, scattered or not. On an H100, 16 pixels of RGB bytes
/// are up to a quarter slower, and so are 4.
pub(super) const PIXELS: usize = 8;
/// The most cost of a program that has room for more index arithmetic. On an H100, one with two
/// divisions is a tenth slower by planes.
const LIGHT_COST: usize = 28;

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
    /// Some inputs are the same elements, shifted by a few rows.
    Stencil,
}

impl Pattern {
    pub(super) fn has_one_row(self) -> bool {
        matches!(self, Self::Plain | Self::Planes)
    }
}

/// The pattern of patches with at most `budget` elements, whose axes it moves to the last two places.
/// `None` if the pass is better done flat, and then the loops stay as they are.
pub(super) fn choose_pattern(
    plan: &mut MapPlan<'_>,
    budget: usize,
    cache_bytes: usize,
) -> Option<Pattern> {
    let (nest, program) = (&plan.nest, plan.program);
    // A small pass takes as long as its launch, so it is not worth more kernels.
    let is_thin = nest.extents().iter().any(|&extent| extent < SHORT_AXIS);
    if nest.rank > 1 && is_thin && nest.len() < cache_bytes / SMALL_SHARE {
        return None;
    }
    if goes_by_planes(plan, cache_bytes) {
        return Some(Pattern::Planes);
    }
    // Flat addresses take fewer instructions, which is most of the work of a gather.
    let gathers_short_rows = gathers_elements(plan)
        && program.cost() <= LIGHT_COST
        && matches!(*nest.extents(), [.., _, width] if width < LONG_ROW);
    let pattern = arrange(&mut plan.nest, budget, program)?;
    (pattern != Pattern::Plain || !gathers_short_rows).then_some(pattern)
}

/// Whether it loads from addresses that it computes, other than in wide accesses along a table's rows.
pub(super) fn gathers_elements(plan: &MapPlan<'_>) -> bool {
    let has_rows = |walk: &Walk| {
        matches!(
            walk.source,
            Source::Table {
                is_aligned: true,
                ..
            }
        ) && walk.strides[plan.nest.rank - 1] == 1
    };
    plan.program.has_loads() && !plan.nest.walks.iter().any(has_rows)
}

/// Whether the nest goes through `walk` from one element to the next.
pub(super) fn is_dense(nest: &Nest, walk: &Walk) -> bool {
    let inside = |axis: usize| nest.extents()[axis + 1..].iter().product::<usize>();
    (0..nest.rank).all(|axis| walk.strides[axis] == inside(axis) as isize)
}

/// Whether a batch of RGB frames is widened faster one plane at a time. A frame then stays in the L2
/// cache, and for two planes of three the memory only writes. On an H100 that gains 3% at 1080p.
/// Bursts of 4 MB of reads gain nothing, and a result that fits in the cache should stay there.
fn goes_by_planes(plan: &MapPlan<'_>, cache_bytes: usize) -> bool {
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
        && plan.program.cost() <= LIGHT_COST
}

/// Moves the axes of a patch to the last two places. `None` if it is better done flat.
fn arrange(nest: &mut Nest, budget: usize, program: &Program) -> Option<Pattern> {
    /// With fewer pixels in a row, too many of them would fall in a rim.
    const SHORTEST_ROW: usize = 32;
    /// If an input's neighbours are at most this far apart in the output, a warp's loads touch few
    /// cache lines as they are.
    const NEAR: usize = 31;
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
            && (nest.extents[pixel] >= SHORTEST_ROW || nest.extents[pixel].is_multiple_of(PIXELS))
            && nest.walks.iter().any(interleaved)
            && (interleaved(output) || output.strides[pixel] == 1)
        {
            // A patch's stores would be far apart, and a light program has little for channels to share.
            let is_better_flat = is_dense(nest, output)
                && channel == last
                && output.source.size() > 1
                && !program.has_loads()
                && program.cost() <= LIGHT_COST;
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
            } else if is_better_flat {
                nest.move_axis(last - 1, last);
                return None;
            }
            return Some(Pattern::Channels {
                turned: turned.is_some(),
            });
        }
    }
    let Some(axis) = transposed_axis(nest) else {
        return Some(Pattern::Plain);
    };
    let distance: usize = nest.extents()[axis + 1..].iter().product();
    if distance <= NEAR {
        return None;
    }
    nest.move_axis(axis, last - 1);
    Some(Pattern::Transposed)
}

/// If the innermost axis jumps through some input, the outer axis that takes the most of its
/// elements from a sector.
fn transposed_axis(nest: &Nest) -> Option<usize> {
    let inner = nest.rank - 1;
    let best_axis = |walk: &Walk| {
        let step = |axis: usize| walk.step(axis).unsigned_abs();
        let is_near =
            |&axis: &usize| (1..=SECTOR).contains(&step(axis)) && step(axis) < step(inner);
        let in_sector = |&axis: &usize| {
            (
                nest.extents[axis].min(SECTOR / step(axis)),
                Reverse(step(axis)),
            )
        };
        (0..inner).filter(is_near).max_by_key(in_sector)
    };
    let inputs = nest.walks[..nest.inputs].iter();
    inputs
        .filter(|walk| walk.source != Source::Counter)
        .find_map(best_axis)
}
