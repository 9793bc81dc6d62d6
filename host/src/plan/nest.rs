//! A nest of loops, and how each operand moves through it.

use std::cmp::Reverse;
use std::ops::Range;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::plan::layout::MAX_RANK;

/// One more than an array's axes, as work along lines needs a loop of each kind.
pub(crate) const MAX_LOOPS: usize = MAX_RANK + 1;

/// What some work does to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    /// Writing, with or without reading.
    Write,
}

/// Where an operand's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// Elements in memory.
    Memory(DType),
    /// No memory: the value is the address itself, as a `u64`. This gives an element's index, and
    /// broadcasts like any operand.
    Counter,
    /// In a nest, a counter of the addresses of a table's elements, which a gather displaces by whole
    /// rows and loads. Its strides count elements, so that work is laid out as for those.
    Table {
        dtype: DType,
        /// Whether the rows are a multiple of 16 bytes apart.
        is_aligned: bool,
    },
}

impl Source {
    /// How far the address moves per element.
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Memory(dtype) | Self::Table { dtype, .. } => dtype.size(),
            Self::Counter => 1,
        }
    }

    #[inline]
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Memory(dtype) => dtype,
            Self::Counter | Self::Table { .. } => DType::U64,
        }
    }

    #[inline]
    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Table { .. })
    }
}

/// One operand of a nest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Walk {
    pub(crate) source: Source,
    /// The address of the first element.
    pub(crate) address: usize,
    /// In elements.
    pub(crate) strides: [isize; MAX_LOOPS],
}

impl Walk {
    /// The stride of `axis` in bytes.
    #[inline]
    pub(crate) fn step(&self, axis: usize) -> isize {
        self.strides[axis] * self.source.size() as isize
    }

    /// The plain counter with the values of a counter or a table.
    pub(crate) fn to_counter(self) -> Self {
        Self {
            source: Source::Counter,
            address: self.address,
            strides: std::array::from_fn(|axis| self.step(axis)),
        }
    }

    /// Moves the start by `count` elements along `axis`.
    #[inline]
    pub(crate) fn skip(&mut self, axis: usize, count: usize) {
        self.address = self
            .address
            .wrapping_add_signed(self.step(axis) * count as isize);
    }
}

/// Loops from the outermost to the innermost.
#[derive(Clone, Debug)]
pub(crate) struct Nest {
    pub(crate) rank: usize,
    pub(crate) extents: [usize; MAX_LOOPS],
    /// The inputs, then the outputs.
    pub(crate) walks: SmallVec<[Walk; 6]>,
    pub(crate) inputs: usize,
}

impl Nest {
    /// One loop from `len` contiguous elements at the first address to as many at the second.
    pub(crate) fn contiguous(dtype: DType, addresses: [usize; 2], len: usize) -> Self {
        let walk = |address| Walk {
            source: Source::Memory(dtype),
            address,
            strides: std::array::from_fn(|axis| isize::from(axis == 0)),
        };
        Self {
            rank: 1,
            extents: std::array::from_fn(|axis| if axis == 0 { len } else { 1 }),
            walks: addresses.map(walk).into_iter().collect(),
            inputs: 1,
        }
    }

    pub(crate) fn extents(&self) -> &[usize] {
        &self.extents[..self.rank]
    }

    pub(crate) fn len(&self) -> usize {
        self.extents().iter().product()
    }

    pub(crate) fn outputs(&self) -> &[Walk] {
        &self.walks[self.inputs..]
    }

    /// The bytes of memory that one turn of the innermost loop touches.
    pub(crate) fn bytes_per_element(&self) -> usize {
        self.walks.iter().map(|walk| walk.source.size()).sum()
    }

    /// Rearranges the loops to go through the first output in memory order, in as few of them as
    /// possible. At least one is left.
    pub(crate) fn follow_output(&mut self) {
        if self.rank == 0 {
            (self.rank, self.extents[0]) = (1, 1);
        }
        for axis in 0..self.rank {
            if self.outputs()[0].strides[axis] < 0 {
                for walk in &mut self.walks {
                    walk.skip(axis, self.extents[axis] - 1);
                    walk.strides[axis] = -walk.strides[axis];
                }
            }
        }
        if self.rank > 1 {
            let strides = self.outputs()[0].strides;
            let mut order: [usize; MAX_LOOPS] = std::array::from_fn(|axis| axis);
            order[..self.rank].sort_unstable_by_key(|&axis| Reverse(strides[axis]));
            self.reorder(&order[..self.rank]);
            self.merge(0..self.rank);
        }
        if self.len() == 1 {
            // So that a single element needs no kernel of its own.
            self.walks.iter_mut().for_each(|walk| walk.strides[0] = 1);
        }
    }

    /// Keeps the loops that `order` names, in that order.
    pub(crate) fn reorder(&mut self, order: &[usize]) {
        fn pick<T: Copy + Default>(values: &mut [T; MAX_LOOPS], order: &[usize]) {
            let old = std::mem::take(values);
            values
                .iter_mut()
                .zip(order)
                .for_each(|(value, &axis)| *value = old[axis]);
        }
        pick(&mut self.extents, order);
        self.walks
            .iter_mut()
            .for_each(|walk| pick(&mut walk.strides, order));
        self.rank = order.len();
    }

    /// Adds an innermost loop, along which no operand moves.
    pub(crate) fn push_loop(&mut self, extent: usize) {
        self.extents[self.rank] = extent;
        (self.walks.iter_mut()).for_each(|walk| walk.strides[self.rank] = 0);
        self.rank += 1;
    }

    /// Moves the loop `axis` to `place`.
    pub(crate) fn move_axis(&mut self, axis: usize, place: usize) {
        let mut order: SmallVec<[usize; MAX_LOOPS]> =
            (0..self.rank).filter(|&a| a != axis).collect();
        order.insert(place, axis);
        self.reorder(&order);
    }

    /// Joins neighbours among `axes` that every operand walks as one, which keeps the order of
    /// the elements. Returns how many of `axes` are left: at least one, if there were any.
    pub(crate) fn merge(&mut self, axes: Range<usize>) -> usize {
        let mut kept: SmallVec<[usize; MAX_LOOPS]> = (0..axes.start).collect();
        for axis in axes.clone() {
            let extent = self.extents[axis];
            let Some(outer) = kept[axes.start..].last_mut() else {
                kept.push(axis);
                continue;
            };
            let continues = |walk: &Walk| {
                walk.strides[axis].checked_mul(extent as isize) == Some(walk.strides[*outer])
            };
            if extent == 1 {
                continue;
            }
            if self.extents[*outer] == 1 || self.walks.iter().all(continues) {
                self.extents[axis] *= self.extents[*outer];
                *outer = axis;
            } else {
                kept.push(axis);
            }
        }
        let left = kept.len() - axes.start;
        kept.extend(axes.end..self.rank);
        self.reorder(&kept);
        left
    }
}
