//! A warp's multiplication on tensor cores, from sm_80.

use core::array::from_fn;

use super::pipeline::{Core, Place};
use crate::arch::gpu::shared;
use crate::arch::tensor::{Narrow, load_matrices};
use crate::scalar::Stored;

/// One kind of `mma.sync`, over squares of 16 x 16 sums.
pub(super) trait Instruction {
    type Sum: Stored + Default;
    /// A thread's share of 16 lines of a factor, for one step.
    type Fragment: Copy;

    /// The fragment of the lines from `line` of the left factor, or of the right one.
    ///
    /// # Safety
    /// As for [`Core::load`].
    unsafe fn load(place: &Place, stage: u32, at: (usize, u32, u32)) -> Self::Fragment;

    /// For the first eight columns of the square, or for the second `half`.
    ///
    /// # Safety
    /// The whole warp makes this call.
    unsafe fn multiply(
        &self,
        sums: [Self::Sum; 4],
        fragments: [Self::Fragment; 2],
        half: usize,
    ) -> [Self::Sum; 4];
}

/// Elements of one or two bytes. A step is 32 bytes deep. Only those of two may lie across the depth.
pub(super) struct OfNarrow<T>(pub(super) T);

impl<T: Narrow> Instruction for OfNarrow<T> {
    type Sum = T::Sum;
    type Fragment = [u32; 4];

    #[inline(always)]
    unsafe fn load(place: &Place, stage: u32, (side, line, step): (usize, u32, u32)) -> [u32; 4] {
        let (staged, terms) = (place.factors[side], 16 / size_of::<T>() as u32);
        let is_deep = staged.term_pitch == size_of::<T>() as u32;
        let (matrix, row) = (place.lane / 8, place.lane % 8);
        let (down, deeper) = match side {
            0 => (matrix % 2, matrix / 2),
            _ => (matrix / 2, matrix % 2),
        };
        let along = if is_deep {
            staged.line_pitch
        } else {
            staged.term_pitch
        };
        let own = staged.at(8 * down, deeper * terms) + row * along;
        let shift = line * staged.line_pitch + 2 * step * terms * staged.term_pitch;
        // SAFETY: the whole warp is here, and the rows are aligned and in the stage.
        unsafe { load_matrices(stage + own + shift, size_of::<T>() == 2 && !is_deep) }
    }

    #[inline(always)]
    unsafe fn multiply(
        &self,
        sums: [T::Sum; 4],
        [left, right]: [[u32; 4]; 2],
        half: usize,
    ) -> [T::Sum; 4] {
        // SAFETY: the whole warp is here.
        unsafe { T::mma(sums, left, [right[2 * half], right[2 * half + 1]]) }
    }
}

/// `f64`, with `FOURS` times four terms in a step. Two take less power, and one fewer registers. The
/// instruction is a hole, as each generation has its own.
pub(super) struct OfDouble<F, const FOURS: usize>(pub(super) F);

impl<F, const FOURS: usize> Instruction for OfDouble<F, FOURS>
where
    F: Fn(([f64; 4], [[f64; 2]; FOURS], [f64; FOURS])) -> [f64; 4],
{
    type Sum = f64;
    type Fragment = [[f64; 2]; FOURS];

    #[inline(always)]
    unsafe fn load(
        place: &Place,
        stage: u32,
        (side, line, step): (usize, u32, u32),
    ) -> Self::Fragment {
        let staged = place.factors[side];
        let own = stage + staged.at(line + place.lane / 4, place.lane % 4);
        let read = |down: u32, nth: usize| {
            let shift = down * staged.line_pitch
                + 4 * (FOURS as u32 * step + nth as u32) * staged.term_pitch;
            // SAFETY: the element is in the stage, which no write races with.
            unsafe { shared::read::<f64, 1>(own + shift)[0] }
        };
        from_fn(|nth| [read(0, nth), read(8, nth)])
    }

    #[inline(always)]
    unsafe fn multiply(
        &self,
        sums: [f64; 4],
        [left, right]: [Self::Fragment; 2],
        half: usize,
    ) -> [f64; 4] {
        self.0((sums, left, right.map(|pair| pair[half])))
    }
}

/// A warp has `ROWS` by `COLUMNS` squares.
pub(super) struct Mma<I, const ROWS: usize, const COLUMNS: usize>(pub(super) I, pub(super) Place);

impl<I, const ROWS: usize, const COLUMNS: usize> Mma<I, ROWS, COLUMNS> {
    /// The first line of one of the warp's squares.
    #[inline(always)]
    fn line(&self, side: usize, square: usize) -> u32 {
        16 * (self.1.warp[side] * [ROWS, COLUMNS][side] as u32 + square as u32)
    }
}

impl<I: Instruction, const ROWS: usize, const COLUMNS: usize> Core for Mma<I, ROWS, COLUMNS> {
    type Sums = [[[[I::Sum; 4]; 2]; COLUMNS]; ROWS];
    type Fragments = ([I::Fragment; ROWS], [I::Fragment; COLUMNS]);

    #[inline(always)]
    fn zeros(&self) -> Self::Sums {
        [[[[Default::default(); 4]; 2]; COLUMNS]; ROWS]
    }

    #[inline(always)]
    unsafe fn load(&self, stage: u32, step: u32) -> Self::Fragments {
        // SAFETY: the whole warp is here, and no write races with the stage.
        let load =
            |side, nth| unsafe { I::load(&self.1, stage, (side, self.line(side, nth), step)) };
        (from_fn(|nth| load(0, nth)), from_fn(|nth| load(1, nth)))
    }

    #[inline(always)]
    unsafe fn multiply(&self, sums: &mut Self::Sums, (left, right): &Self::Fragments) {
        for row in 0..ROWS {
            for column in 0..COLUMNS {
                for (half, sums) in sums[row][column].iter_mut().enumerate() {
                    // SAFETY: the whole warp is here.
                    *sums = unsafe { self.0.multiply(*sums, [left[row], right[column]], half) };
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn stash(&self, sums: &Self::Sums, address: u32, pitch: u32) {
        for (row, squares) in sums.iter().enumerate() {
            let start = self.line(0, row) * pitch + self.line(1, 0) * size_of::<I::Sum>() as u32;
            // SAFETY: the warp's rows are in the tile, and are its own.
            unsafe { stash_rows(squares.as_flattened(), self.1.lane, address + start, pitch) };
        }
    }
}

/// Writes a warp's 16 rows of sums, which are `tiles` of eight columns.
///
/// # Safety
/// The rows lie from `address`, `pitch` bytes apart, and nothing else is using them.
#[inline(always)]
pub(super) unsafe fn stash_rows<S: Stored>(tiles: &[[S; 4]], lane: u32, address: u32, pitch: u32) {
    let size = size_of::<S>() as u32;
    let own = address + lane / 4 * pitch + lane % 4 * 2 * size;
    for (nth, &[a, b, c, d]) in tiles.iter().enumerate() {
        let place = own + 8 * nth as u32 * size;
        // SAFETY: both pairs are aligned, and are this thread's alone.
        unsafe {
            shared::write(place, [a, b]);
            shared::write(place + 8 * pitch, [c, d]);
        }
    }
}
