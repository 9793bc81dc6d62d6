//! Work along lines: a nest's axes are split into those that pick a line, and those along it.

use std::cmp::Reverse;
use std::ops::Range;

use ironwarp_kernels::ops::axis::rows::CLUSTER;
use smallvec::SmallVec;

use super::{MAX_LOOPS, Nest, Program, Reducer, Source, Walk};

/// The longest line that a program with folds can have. It fits the registers of a GPU's block, or
/// those of a cluster of blocks.
pub(crate) fn longest_folded_line(in_cluster: bool) -> usize {
    16384 * if in_cluster { CLUSTER } else { 1 }
}

/// The values of a byte.
pub(crate) const BYTE_KEYS: usize = 256;

/// A nest whose first loops pick a line, and whose others go along it. Each kind has at least one.
#[derive(Clone, Debug)]
pub(crate) struct Lines {
    pub(crate) nest: Nest,
    /// How many loops pick a line.
    pub(crate) kept: usize,
}

impl Lines {
    /// `along` has a bit for each axis that runs along the lines. They keep their order, which is
    /// that of the additions, unless `any_order`.
    pub(crate) fn new(mut nest: Nest, along: u8, any_order: bool) -> Self {
        let distances = lead(&nest).map_or([0; MAX_LOOPS], |walk| {
            std::array::from_fn(|axis| distance(walk, axis))
        });
        let group = |is_along: bool, sorted: bool| {
            let mut axes: SmallVec<[usize; MAX_LOOPS]> = (0..nest.rank)
                .filter(|axis| (along >> axis & 1 == 1) == is_along)
                .collect();
            if sorted {
                axes.sort_by_key(|&axis| Reverse(distances[axis]));
            }
            if axes.is_empty() {
                // Past the rank, a loop has extent 1.
                axes.push(MAX_LOOPS - 1);
            }
            axes
        };
        let (mut order, along) = (group(false, true), group(true, any_order));
        let kept = order.len();
        order.extend(along);
        nest.reorder(&order);
        nest.merge(kept..nest.rank);
        let kept = nest.merge(0..kept);
        Self { nest, kept }
    }

    /// The number of lines.
    pub(crate) fn count(&self) -> usize {
        self.nest.extents[..self.kept].iter().product()
    }

    /// The elements of each.
    pub(crate) fn len(&self) -> usize {
        self.nest.extents()[self.kept..].iter().product()
    }

    /// The input that has the most to read.
    pub(crate) fn lead(&self) -> Option<&Walk> {
        lead(&self.nest)
    }

    /// The one of `axes` along which the [lead](Self::lead) moves least, but does move.
    pub(crate) fn closest_axis(&self, axes: Range<usize>) -> usize {
        let strides = self.lead().map_or([0; MAX_LOOPS], |walk| walk.strides);
        let distance = |&axis: &usize| strides[axis].unsigned_abs().wrapping_sub(1);
        axes.rev().min_by_key(distance).expect("there is an axis")
    }

    /// The lines in `range`, where one loop picks a line.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        let mut part = self.clone();
        part.nest.extents[0] = range.len();
        (part.nest.walks.iter_mut()).for_each(|walk| walk.skip(0, range.start));
        part
    }

    /// Whether neighbouring lines are closer in memory than neighbours in a line.
    pub(crate) fn lie_side_by_side(&self) -> bool {
        self.lead()
            .is_some_and(|walk| self.lie_side_by_side_in(walk))
    }

    /// The same in one operand.
    pub(crate) fn lie_side_by_side_in(&self, walk: &Walk) -> bool {
        let [across, along] = [self.kept, self.nest.rank].map(|end| distance(walk, end - 1));
        across != 0 && (across < along || self.len() == 1)
    }
}

/// How far apart neighbours along `axis` are. Where a table stays, its indices take it to any row.
#[inline]
fn distance(walk: &Walk, axis: usize) -> usize {
    match walk.strides[axis] {
        0 if walk.source.is_table() => usize::MAX,
        stride => stride.unsigned_abs(),
    }
}

fn lead(nest: &Nest) -> Option<&Walk> {
    let bytes = |walk: &&Walk| {
        let moving = nest
            .extents()
            .iter()
            .zip(walk.strides)
            .filter(|&(_, stride)| stride != 0 || walk.source.is_table());
        moving.fold(walk.source.size(), |bytes, (&extent, _)| {
            bytes.saturating_mul(extent)
        })
    };
    nest.walks[..nest.inputs]
        .iter()
        .rev()
        .filter(|walk| walk.source != Source::Counter)
        .max_by_key(bytes)
}

/// What is done with a program's results along each line.
///
/// In a `finish` program, input 0 is the reducer's result and input 1 is the old output element.
/// It shares the plan's scalars.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum AxisWork<'p> {
    /// Folds them. The output does not move along the line.
    Reduce {
        reducer: &'static Reducer,
        finish: &'p Program,
    },
    /// Folds each result with its own reducer, and finishes that into its own output.
    ReduceEach {
        reducers: &'p [&'static Reducer],
        finishes: &'p [Program],
    },
    /// Stores running results.
    Scan {
        reducer: &'static Reducer,
        finish: &'p Program,
    },
    /// Stores them, as a map would. The program has folds, and so needs whole lines at a time.
    Store,
    /// There is one line, and two results: a `bool` and a value. The values whose `bool` is set go to
    /// consecutive elements from the output's address.
    Compact,
    /// A GPU's form of [`Self::Compact`], for which the count need not be known. The first `room`
    /// values are stored, and a second output gets the count of all as a `u64`. With `one_in` above
    /// 1, the pass takes only about that share of the line, and the count is an estimate.
    Pack { room: usize, one_in: usize },
    /// There is one line of `u32`s. Each that is below `bins` adds 1 to that `u64` from the
    /// output's address. With `finish`, they are below [`BYTE_KEYS`], and that program gives the bin
    /// of each, which it takes as a `u64`.
    Histogram {
        bins: usize,
        finish: Option<&'p Program>,
    },
}

impl<'p> AxisWork<'p> {
    pub(crate) fn finish(self) -> Option<&'p Program> {
        match self {
            Self::Reduce { finish, .. } | Self::Scan { finish, .. } => Some(finish),
            Self::Histogram { finish, .. } => finish,
            _ => None,
        }
    }

    /// The same work with another finishing program, if it has one. Lists of those are left empty.
    pub(crate) fn with_finish(self, finish: &Program) -> AxisWork<'_> {
        match self {
            Self::Reduce { reducer, .. } => AxisWork::Reduce { reducer, finish },
            Self::Scan { reducer, .. } => AxisWork::Scan { reducer, finish },
            Self::ReduceEach { .. } => AxisWork::ReduceEach {
                reducers: &[],
                finishes: &[],
            },
            Self::Store => AxisWork::Store,
            Self::Compact => AxisWork::Compact,
            Self::Pack { room, one_in } => AxisWork::Pack { room, one_in },
            Self::Histogram { bins, finish: old } => AxisWork::Histogram {
                bins,
                finish: old.and(Some(finish)),
            },
        }
    }
}

/// A pass along lines. It is sound on the terms of a [`MapPlan`](super::MapPlan).
pub(crate) struct AxisPlan<'p> {
    pub(crate) program: &'p Program,
    pub(crate) scalars: &'p [u64],
    pub(crate) lines: Lines,
    pub(crate) work: AxisWork<'p>,
}
