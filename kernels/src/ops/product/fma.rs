//! A warp's multiplication by fused multiply-adds, for any GPU.

use core::array::from_fn;
use core::marker::PhantomData;

use super::pipeline::{Core, Place};
use crate::arch::gpu::shared;
use crate::scalar::Arithmetic;

/// The lanes of a warp, down and across its part of the tile.
const LANES: [u32; 2] = [4, 8];

/// Whether each two neighbours among sums of this `size` change places in shared memory.
///
/// A wide access ties a value's register to its place. Unswapped, each sum would share a bank of
/// registers with its right factor, which costs an H200 8%.
pub const fn swaps_sums(size: usize) -> bool {
    size == 4
}

/// A thread has `ROWS` by `COLUMNS` runs of `RUN` lines, each of which is one load. A step is one
/// term, and the lines of a stage lie side by side.
pub(super) struct Fma<T, const RUN: usize, const ROWS: usize, const COLUMNS: usize> {
    /// The thread's first row and column.
    first: [u32; 2],
    place: Place,
    element: PhantomData<T>,
}

impl<T: Arithmetic, const RUN: usize, const ROWS: usize, const COLUMNS: usize>
    Fma<T, RUN, ROWS, COLUMNS>
{
    #[inline(always)]
    pub(super) fn new(place: Place) -> Self {
        // In this order, each four lanes read two runs of either factor, which shared memory merges.
        let lane = [place.lane / 16 * 2 + place.lane % 2, place.lane % 16 / 2];
        let runs = [ROWS as u32, COLUMNS as u32];
        Self {
            first: from_fn(|side| {
                (place.warp[side] * runs[side] * LANES[side] + lane[side]) * RUN as u32
            }),
            place,
            element: PhantomData,
        }
    }

    /// The first line of one of the thread's runs.
    #[inline(always)]
    fn line(&self, side: usize, run: usize) -> u32 {
        self.first[side] + (run * RUN) as u32 * LANES[side]
    }
}

impl<T: Arithmetic + Default, const RUN: usize, const ROWS: usize, const COLUMNS: usize> Core
    for Fma<T, RUN, ROWS, COLUMNS>
{
    type Sums = [[[[T; RUN]; COLUMNS]; RUN]; ROWS];
    type Fragments = ([[T; RUN]; ROWS], [[T; RUN]; COLUMNS]);

    #[inline(always)]
    fn zeros(&self) -> Self::Sums {
        [[[[T::default(); RUN]; COLUMNS]; RUN]; ROWS]
    }

    #[inline(always)]
    unsafe fn load(&self, stage: u32, step: u32) -> Self::Fragments {
        let read = |side: usize, run: usize| {
            let staged = self.place.factors[side];
            let place = staged.at(0, step) + self.line(side, run) * size_of::<T>() as u32;
            // SAFETY: the run is aligned and in the stage, which no write races with.
            unsafe { shared::read(stage + place) }
        };
        (from_fn(|run| read(0, run)), from_fn(|run| read(1, run)))
    }

    #[inline(always)]
    unsafe fn multiply(&self, sums: &mut Self::Sums, (left, right): &Self::Fragments) {
        // Back and forth, so that each instruction has one factor of the last, and reads only two
        // registers.
        let (rows, columns) = (ROWS * RUN, COLUMNS * RUN);
        for nth in 0..rows * columns {
            let (row, along) = (nth / columns, nth % columns);
            let column = if row % 2 == 0 {
                along
            } else {
                columns - 1 - along
            };
            let sum = &mut sums[row / RUN][row % RUN][column / RUN][column % RUN];
            let (a, b) = (
                left[row / RUN][row % RUN],
                right[column / RUN][column % RUN],
            );
            *sum = T::mul_add_of(a, b, *sum);
        }
    }

    #[inline(always)]
    unsafe fn stash(&self, sums: &Self::Sums, address: u32, pitch: u32) {
        for row in 0..ROWS * RUN {
            let start = address + (self.line(0, row / RUN) + (row % RUN) as u32) * pitch;
            for (run, &values) in sums[row / RUN][row % RUN].iter().enumerate() {
                let place = start + self.line(1, run) * size_of::<T>() as u32;
                let values: [T; RUN] =
                    from_fn(|i| values[i ^ usize::from(swaps_sums(size_of::<T>()))]);
                // SAFETY: the run is aligned and in the tile, and it is this thread's alone.
                unsafe { shared::write(place, values) };
            }
        }
    }
}
