//! Inputs that are views of one array, shifted by a few rows and columns. A thread loads each
//! element under its patch once, whichever of them it serves.

use rustc_hash::FxHashMap;

use crate::cuda::codegen::{self, Arg, Extent, Joiner, Operands, Patch, Reg};
use crate::plan::{Nest, Source, Walk};

/// The distance between two views is often a variable, such as a lag, and should not be in a kernel.
const FEWEST_VIEWS: usize = 3;
/// In shorter rows, a shift by columns could not be told from one by rows.
const SHORTEST_ROW: usize = 16;
/// The furthest shift by columns. Separate allocations are further apart.
const COLUMNS: usize = 31;

/// Where an input lies, seen from the first input of its stencil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shift {
    pub(super) origin: usize,
    pub(super) rows: isize,
    pub(super) columns: isize,
}

/// For each input its shift, by fewer than `rows` rows, if it is part of a stencil. Empty if none is.
pub(super) fn find_shifts(nest: &Nest, rows: usize) -> Vec<Option<Shift>> {
    let (inputs, inner) = (&nest.walks[..nest.inputs], nest.rank - 1);
    if inputs.len() < FEWEST_VIEWS || nest.extents[inner] < SHORTEST_ROW {
        return Vec::new();
    }
    let shift = |origin: usize, walk: &Walk| {
        let first = &inputs[origin];
        let is_alike = (walk.source, walk.strides) == (first.source, first.strides);
        let has_rows = walk.strides[inner] == 1 && walk.strides[inner.saturating_sub(1)] != 0;
        if !is_alike || !has_rows || !matches!(walk.source, Source::Memory(_)) {
            return None;
        }
        let distance = walk.address.wrapping_sub(first.address) as isize;
        let distance = distance / walk.source.size() as isize;
        let pitch = inner.checked_sub(1).map_or(0, |axis| walk.strides[axis]);
        let nearest_row = (distance + pitch.abs() / 2).checked_div_euclid(pitch);
        let down = nearest_row.unwrap_or(0);
        let columns = distance - down * pitch;
        (down.unsigned_abs() < rows && columns.unsigned_abs() <= COLUMNS).then_some(Shift {
            origin,
            rows: down,
            columns,
        })
    };
    let mut shifts: Vec<Option<Shift>> = Vec::with_capacity(inputs.len());
    let mut members = vec![0; inputs.len()];
    for (number, walk) in inputs.iter().enumerate() {
        let origins = (0..number).filter(|&input| members[input] > 0);
        let found = origins
            .chain([number])
            .find_map(|origin| shift(origin, walk));
        found.inspect(|shift| members[shift.origin] += 1);
        shifts.push(found);
    }
    for shift in &mut shifts {
        shift.take_if(|shift| members[shift.origin] < FEWEST_VIEWS);
    }
    if shifts.iter().all(Option::is_none) {
        shifts.clear();
    }
    shifts
}

/// What has been loaded under one patch, by origin, row and column, and the addresses of those rows.
#[derive(Clone, Default)]
pub(super) struct Window {
    elements: FxHashMap<(usize, isize, isize), Reg>,
    rows: FxHashMap<(usize, isize), Reg>,
}

impl Window {
    /// The elements of a patch of the input with this shift, row after row.
    pub(super) fn load(
        &mut self,
        joiner: &mut impl Joiner,
        operands: &Operands,
        shift: Shift,
        patch: &Patch,
        extent: Extent,
    ) -> Vec<Reg> {
        let origin = shift.origin;
        let size = operands.forms[origin].source.size();
        let signed = |count: isize| Reg::Constant(count as u64);
        let start = *(self.rows.entry((origin, 0)))
            .or_insert_with(|| operands.address(joiner, origin, &patch.coordinates));
        let mut values = Vec::with_capacity(extent.len());
        for row in (shift.rows..).take(extent.rows) {
            let address = *self.rows.entry((origin, row)).or_insert_with(|| {
                let pitch = joiner.argument(Arg::Step(origin, operands.rank - 2));
                joiner.advance(start, signed(row), pitch)
            });
            for column in (shift.columns..).take(extent.lanes) {
                let element = self.elements.entry((origin, row, column));
                values.push(*element.or_insert_with(|| {
                    let address = joiner.advance(address, signed(column), Reg::of(size));
                    codegen::load(joiner, patch.live, address, size, 1)[0]
                }));
            }
        }
        values
    }
}
