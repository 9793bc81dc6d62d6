//! How a team shares out a panel, so that neighbouring lanes get neighbours in memory.

use super::Matrix;
use crate::arch::team::Seat;
use crate::ops::axis::WARP;

/// A lane's `N` elements, of a panel that has `N` columns and a row for each lane. A warp takes the rows of its
/// own lanes.
#[derive(Clone, Copy)]
pub(super) struct Share {
    first: [u32; 2],
    step: [u32; 2],
}

impl Share {
    #[inline(always)]
    pub(super) fn of<const N: usize>(matrix: Matrix, seat: Seat, lane: u32) -> Self {
        let (width, lanes) = (N as u32, seat.lanes.min(WARP));
        let (first, step) = match matrix.steps[1].unsigned_abs() < matrix.steps[2].unsigned_abs() {
            true => ([lane, 0], [0, 1]),
            false => (
                [lane / WARP * WARP + lane % WARP / width, lane % width],
                [lanes / width, 0],
            ),
        };
        Self { first, step }
    }

    /// The row and the column of one.
    #[inline(always)]
    pub(super) fn at(self, nth: usize) -> (u32, u32) {
        let along = |axis: usize| self.first[axis] + nth as u32 * self.step[axis];
        (along(0), along(1))
    }

    /// Its place among rows of this `pitch`.
    #[inline(always)]
    pub(super) fn place(self, nth: usize, pitch: u32) -> u32 {
        self.first[0] * pitch + self.first[1] + nth as u32 * (self.step[0] * pitch + self.step[1])
    }

    /// The elements as a row, where the panel starts at this row and column of `matrix`. Any of them may be outside
    /// that, so each access needs a check of its own.
    #[inline(always)]
    pub(super) fn within(self, matrix: Matrix, [row, column]: [u32; 2]) -> Matrix {
        let bytes = |[rows, columns]: [u32; 2]| {
            (matrix.steps[1].wrapping_mul(rows.into()))
                .wrapping_add(matrix.steps[2].wrapping_mul(columns.into()))
        };
        Matrix {
            address: (matrix.address)
                .wrapping_add_signed(bytes([self.first[0] + row, self.first[1] + column])),
            steps: [0, 0, bytes(self.step)],
            rows: 1,
            columns: u32::MAX,
        }
    }
}
