//! The addresses of a nest's operands, and loads and stores of a patch of their elements.
//!
//! A patch is `rows` by `lanes` elements, along two of the nest's axes.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Arg, Joiner, Reg, access, gather};
use crate::plan::{Nest, Source, Walk};

/// How an operand's elements of a patch are loaded or stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::cuda) enum Access {
    /// One at a time.
    Single,
    /// A row at a time.
    Lanes,
    /// A row of the widest access at a time, which leaves the cache first. For stores only.
    Streaming,
    /// A row at a time, which lies backwards in memory.
    Reversed,
    /// A row at a time, through the aligned words around it. For loads only.
    Unaligned,
    /// A column at a time.
    Rows,
    /// A column at a time, as for [`Self::Unaligned`].
    UnalignedRows,
    /// The whole patch is contiguous, column after column, with either axis perhaps backwards.
    /// Unless it is aligned, it is read as for [`Self::Unaligned`].
    Interleaved {
        back_rows: bool,
        back_lanes: bool,
        aligned: bool,
    },
}

impl Access {
    fn number(self) -> u16 {
        match self {
            Self::Single => 0,
            Self::Lanes => 1,
            Self::Reversed => 2,
            Self::Unaligned => 3,
            Self::Rows => 4,
            Self::UnalignedRows => 5,
            Self::Streaming => 6,
            Self::Interleaved {
                back_rows,
                back_lanes,
                aligned,
            } => 8 + 4 * u16::from(back_rows) + 2 * u16::from(back_lanes) + u16::from(aligned),
        }
    }

    fn is_aligned(self) -> bool {
        !matches!(
            self,
            Self::Unaligned | Self::UnalignedRows | Self::Interleaved { aligned: false, .. }
        )
    }
}

/// What a kernel assumes of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cuda) struct OperandForm {
    pub(in crate::cuda) source: Source,
    pub(in crate::cuda) access: Access,
    /// A bit for each axis along which it does not move.
    still: u16,
    /// Whether its stride along the lanes is 1.
    unit_lanes: bool,
    /// The same along the rows, for a counter.
    unit_rows: bool,
    /// Whether it is a counter from 0. A channel's index is then a constant in the kernel.
    from_zero: bool,
}

// In one word, as every launch looks its kernel up by it.
impl Hash for OperandForm {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let source = match self.source {
            Source::Memory(dtype) => dtype as u16,
            Source::Table { dtype, is_aligned } => dtype as u16 | 1 << (8 + u16::from(is_aligned)),
            Source::Counter => u16::MAX,
        };
        state.write_u64(bytemuck::cast([
            source,
            self.access.number(),
            self.still,
            u16::from(self.unit_lanes)
                | u16::from(self.unit_rows) << 1
                | u16::from(self.from_zero) << 2,
        ]));
    }
}

/// What a kernel assumes of all operands. Addresses and most strides are not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::cuda) struct Operands {
    pub(in crate::cuda) rank: usize,
    row_axis: usize,
    lane_axis: usize,
    pub(in crate::cuda) forms: SmallVec<[OperandForm; 6]>,
}

/// Where a patch starts, and whether it exists.
#[derive(Clone)]
pub(in crate::cuda) struct Patch {
    pub(in crate::cuda) coordinates: Vec<Reg>,
    /// Added to the last coordinate. Apart from it, this becomes part of the instruction.
    pub(in crate::cuda) offset: usize,
    pub(in crate::cuda) live: Reg,
}

impl Patch {
    pub(in crate::cuda) fn at(coordinates: Vec<Reg>, live: Reg) -> Self {
        Self {
            coordinates,
            offset: 0,
            live,
        }
    }
}

/// The size of a patch.
#[derive(Clone, Copy)]
pub(in crate::cuda) struct Extent {
    pub(in crate::cuda) rows: usize,
    pub(in crate::cuda) lanes: usize,
}

impl Extent {
    pub(in crate::cuda) const ONE: Self = Self { rows: 1, lanes: 1 };

    pub(in crate::cuda) fn len(self) -> usize {
        self.rows * self.lanes
    }
}

/// Elements of a patch that are neighbours in memory: the row and lane of each, in that order.
type Group = Vec<(usize, usize)>;

impl Operands {
    /// `choose` gives the access of an operand in memory, which is an input or not.
    #[inline]
    pub(in crate::cuda) fn new(
        nest: &Nest,
        (row_axis, lane_axis): (usize, usize),
        choose: impl Fn(&Walk, bool) -> Access,
    ) -> Self {
        let form = |(number, walk): (usize, &Walk)| OperandForm {
            source: walk.source,
            access: if walk.source == Source::Counter {
                Access::Single
            } else {
                choose(walk, number < nest.inputs)
            },
            still: (0..nest.rank)
                .map(|axis| u16::from(walk.strides[axis] == 0) << axis)
                .sum(),
            unit_lanes: walk.strides[lane_axis] == 1,
            unit_rows: walk.source == Source::Counter && walk.strides[row_axis] == 1,
            from_zero: walk.source == Source::Counter && walk.address == 0,
        };
        Self {
            rank: nest.rank,
            row_axis,
            lane_axis,
            forms: nest.walks.iter().enumerate().map(form).collect(),
        }
    }

    /// Lists the addresses and strides of `nest`, and the scalars.
    #[inline]
    pub(in crate::cuda) fn arguments(
        &self,
        nest: &Nest,
        scalars: &[u64],
        argument: &mut impl FnMut(Arg, u64),
    ) {
        for (number, walk) in nest.walks.iter().enumerate() {
            argument(Arg::Address(number), walk.address as u64);
            for axis in (0..self.rank).filter(|&axis| self.known_step(number, axis).is_none()) {
                argument(Arg::Step(number, axis), walk.step(axis) as u64);
            }
        }
        for (number, &scalar) in scalars.iter().enumerate() {
            argument(Arg::Scalar(number), scalar);
        }
    }

    /// The stride in bytes, if it is part of the kernel.
    #[inline]
    fn known_step(&self, operand: usize, axis: usize) -> Option<usize> {
        let form = &self.forms[operand];
        if form.still >> axis & 1 == 1 {
            return Some(0);
        }
        let is_unit = (form.unit_lanes && axis == self.lane_axis)
            || (form.unit_rows && axis == self.row_axis);
        is_unit.then_some(form.source.size())
    }

    pub(in crate::cuda) fn advance(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        address: Reg,
        axis: usize,
        count: Reg,
    ) -> Reg {
        let step = self
            .known_step(operand, axis)
            .map_or_else(|| joiner.argument(Arg::Step(operand, axis)), Reg::of);
        joiner.advance(address, count, step)
    }

    pub(in crate::cuda) fn address(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        coordinates: &[Reg],
    ) -> Reg {
        let first = if self.forms[operand].from_zero {
            Reg::of(0)
        } else {
            joiner.argument(Arg::Address(operand))
        };
        let axes = coordinates.iter().enumerate();
        axes.fold(first, |address, (axis, &coordinate)| {
            self.advance(joiner, operand, address, axis, coordinate)
        })
    }

    fn start(&self, joiner: &mut impl Joiner, operand: usize, patch: &Patch) -> Reg {
        let address = self.address(joiner, operand, &patch.coordinates);
        self.advance(
            joiner,
            operand,
            address,
            self.rank - 1,
            Reg::of(patch.offset),
        )
    }

    fn element_address(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        start: Reg,
        (row, lane): (usize, usize),
    ) -> Reg {
        let address = self.advance(joiner, operand, start, self.lane_axis, Reg::of(lane));
        self.advance(joiner, operand, address, self.row_axis, Reg::of(row))
    }

    /// An operand's elements of a patch, row after row. Zeros if it doesn't exist.
    pub(in crate::cuda) fn load(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        patch: &Patch,
        extent: Extent,
    ) -> Vec<Reg> {
        let form = &self.forms[operand];
        let start = self.start(joiner, operand, patch);
        let mut values = vec![start; extent.len()];
        // Where the operand is broadcast, groups share an address and are loaded once.
        let mut loaded: Vec<((usize, usize), Vec<Reg>)> = Vec::new();
        let moves = |axis: usize| usize::from(self.known_step(operand, axis) != Some(0));
        for group in self.groups(operand, extent) {
            let first = (
                group[0].0 * moves(self.row_axis),
                group[0].1 * moves(self.lane_axis),
            );
            let known = loaded
                .iter()
                .position(|(place, _)| *place == first)
                .unwrap_or_else(|| {
                    let address = self.element_address(joiner, operand, start, first);
                    let elements = match form.source {
                        Source::Counter | Source::Table { .. } => {
                            let is_access = form.access == Access::Lanes;
                            gather::addresses(
                                joiner,
                                form.source,
                                (address, group.len()),
                                is_access,
                            )
                        }
                        Source::Memory(dtype) if group.len() > 1 && !form.access.is_aligned() => {
                            access::load_unaligned(
                                joiner,
                                patch.live,
                                address,
                                dtype.size(),
                                group.len(),
                            )
                        }
                        Source::Memory(dtype) => {
                            access::load(joiner, patch.live, address, dtype.size(), group.len())
                        }
                    };
                    loaded.push((first, elements));
                    loaded.len() - 1
                });
            for (&(row, lane), &element) in group.iter().zip(&loaded[known].1) {
                values[row * extent.lanes + lane] = element;
            }
        }
        values
    }

    /// The reverse of [`Self::load`], if the patch exists.
    pub(in crate::cuda) fn store(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        patch: &Patch,
        extent: Extent,
        values: &[Reg],
    ) {
        self.store_rows(joiner, operand, patch, extent, values, &|_| patch.live);
    }

    /// As [`Self::store`], for the rows that are `live`. An access that spans rows goes by its first.
    pub(in crate::cuda) fn store_rows(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        patch: &Patch,
        extent: Extent,
        values: &[Reg],
        live: &dyn Fn(usize) -> Reg,
    ) {
        let start = self.start(joiner, operand, patch);
        // A rim has single elements.
        let store = match self.forms[operand].access {
            Access::Streaming if extent.lanes > 1 => access::store_streaming,
            _ => access::store,
        };
        for group in self.groups(operand, extent) {
            let address = self.element_address(joiner, operand, start, group[0]);
            let elements: Vec<Reg> = group
                .iter()
                .map(|&(row, lane)| values[row * extent.lanes + lane])
                .collect();
            store(
                joiner,
                live(group[0].0),
                address,
                self.forms[operand].source.size(),
                &elements,
            );
        }
    }

    /// A patch, cut into an operand's accesses.
    fn groups(&self, operand: usize, Extent { rows, lanes }: Extent) -> Vec<Group> {
        let by_rows = (0..rows).flat_map(|row| (0..lanes).map(move |lane| (row, lane)));
        let by_columns = (0..lanes).flat_map(|lane| (0..rows).map(move |row| (row, lane)));
        let OperandForm { access, source, .. } = self.forms[operand];
        let (order, len): (Group, usize) = match access {
            Access::Single => (by_rows.collect(), 1),
            // Less than a word is left at the end of a line.
            Access::Unaligned if lanes * source.size() < 4 => (by_rows.collect(), 1),
            Access::Lanes | Access::Streaming | Access::Unaligned => (by_rows.collect(), lanes),
            Access::Reversed => (by_rows.rev().collect(), lanes),
            Access::Rows | Access::UnalignedRows => (by_columns.collect(), rows),
            Access::Interleaved {
                back_rows,
                back_lanes,
                ..
            } => {
                let from = |back: bool, index: usize, count: usize| {
                    if back { count - 1 - index } else { index }
                };
                let in_memory =
                    |(row, lane)| (from(back_rows, row, rows), from(back_lanes, lane, lanes));
                (by_columns.map(in_memory).collect(), lanes)
            }
        };
        order.chunks(len).map(<[_]>::to_vec).collect()
    }
}
