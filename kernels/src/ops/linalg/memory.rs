//! The matrices of a task, and its board.

use core::marker::PhantomData;

use super::{Field, Part};
use crate::arch::team::{self, Seat};
use crate::arch::wire::wired;
use crate::scalar::cast;

/// One matrix of a batch. Outside its shape it reads as 0, and is not written.
#[derive(Clone, Copy, Default)]
pub struct Matrix {
    /// That of its first element.
    pub address: u64,
    /// The bytes to the next matrix, row and column.
    pub steps: [i64; 3],
    /// Its height.
    pub rows: u32,
    /// Its width.
    pub columns: u32,
}
wired!(Matrix {
    address,
    steps,
    rows,
    columns
});

impl Matrix {
    #[inline(always)]
    pub(super) fn nth(self, nth: u32) -> Self {
        let address = (self.address).wrapping_add_signed(self.steps[0].wrapping_mul(nth.into()));
        Self { address, ..self }
    }

    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        let ([batch, row, column], Self { rows, columns, .. }) = (self.steps, self);
        Self {
            steps: [batch, column, row],
            rows: columns,
            columns: rows,
            ..self
        }
    }

    /// From this row on.
    #[inline(always)]
    pub(super) fn below(self, row: u32) -> Self {
        Self {
            address: self.place(row, 0).1,
            rows: self.rows.saturating_sub(row),
            ..self
        }
    }

    #[inline(always)]
    fn place(self, row: u32, column: u32) -> (bool, u64) {
        let offset = (self.steps[1].wrapping_mul(row.into()))
            .wrapping_add(self.steps[2].wrapping_mul(column.into()));
        (
            (row < self.rows) & (column < self.columns),
            self.address.wrapping_add_signed(offset),
        )
    }

    /// The element if `is_wanted`, and otherwise 0.
    ///
    /// # Safety
    /// The matrix is valid, and holds `F`.
    #[inline(always)]
    pub(super) unsafe fn get_if<F: Field>(self, is_wanted: bool, row: u32, column: u32) -> F {
        let ((is_inside, address), part) = (self.place(row, column), size_of::<F::Real>());
        // SAFETY: the parts are only read if they are inside.
        unsafe {
            let re = team::load(is_wanted & is_inside, address);
            match size_of::<F>() > part {
                true => F::of_parts([
                    re,
                    team::load(is_wanted & is_inside, address.wrapping_add(part as u64)),
                ]),
                false => F::of_real(re),
            }
        }
    }

    /// # Safety
    /// As for [`Self::get_if`].
    #[inline(always)]
    pub(super) unsafe fn get<F: Field>(self, row: u32, column: u32) -> F {
        // SAFETY: the two functions have the same requirements.
        unsafe { self.get_if(true, row, column) }
    }

    /// # Safety
    /// As for [`Self::get_if`], and no other lane uses the element in this phase.
    #[inline(always)]
    pub(super) unsafe fn set<F: Field>(self, row: u32, column: u32, value: F) {
        // SAFETY: the two functions have the same requirements.
        unsafe { self.set_if(true, (row, column), value) }
    }

    /// # Safety
    /// As for [`Self::set`].
    #[inline(always)]
    pub(super) unsafe fn set_if<F: Field>(
        self,
        is_wanted: bool,
        (row, column): (u32, u32),
        value: F,
    ) {
        let ((is_inside, address), part) = (self.place(row, column), size_of::<F::Real>());
        let is_inside = is_inside & is_wanted;
        // SAFETY: the parts are only written if they are inside.
        unsafe {
            team::store(is_inside, address, value.to_parts()[0]);
            if size_of::<F>() > part {
                team::store(
                    is_inside,
                    address.wrapping_add(part as u64),
                    value.to_parts()[1],
                );
            }
        }
    }

    #[inline(always)]
    fn place_four<P>(self, row: u32, column: u32) -> (bool, u64) {
        let steps = [0, self.steps[1], size_of::<P>() as i64];
        Self { steps, ..self }.place(row, column)
    }

    /// The elements from `column` on, which is a multiple of four.
    ///
    /// # Safety
    /// As for [`Self::get_if`]. The rows are packed and aligned, and their length is a multiple of four.
    #[inline(always)]
    pub(super) unsafe fn four<P: Part>(self, row: u32, column: u32) -> [P; 4] {
        let (is_inside, address) = self.place_four::<P>(row, column);
        // SAFETY: if the first is inside, all are.
        unsafe { team::load_four(is_inside, address) }
    }

    /// # Safety
    /// As for [`Self::four`], and no other lane uses the elements in this phase.
    #[inline(always)]
    pub(super) unsafe fn set_four<P: Part>(self, row: u32, column: u32, values: [P; 4]) {
        let (is_inside, address) = self.place_four::<P>(row, column);
        // SAFETY: if the first is inside, all are.
        unsafe { team::store_four(is_inside, address, values) }
    }

    /// Lists of rows are kept in the matrix's own type, as a first column, so that they can move with it.
    ///
    /// # Safety
    /// As for [`Self::get_if`].
    #[inline(always)]
    pub(super) unsafe fn index<F: Field>(self, nth: u32) -> u32 {
        // SAFETY: a real part comes first.
        cast(unsafe { self.get::<F::Real>(nth, 0) })
    }
}

/// Each requires that the matrix is valid and holds `F`, and that the columns exist in that row.
#[cfg(not(target_arch = "nvptx64"))]
impl Matrix {
    /// Fills the start of `run`.
    #[inline(always)]
    pub(super) unsafe fn read_run<F: Field, const N: usize>(
        self,
        row: u32,
        columns: core::ops::Range<u32>,
        run: &mut [F; N],
    ) {
        // SAFETY: the elements exist.
        unsafe {
            if columns.len() == N && self.steps[2] == size_of::<F>() as i64 {
                return *run = *(self.place(row, columns.start).1 as *const [F; N]);
            }
            for (column, element) in columns.zip(run) {
                *element = *(self.place(row, column).1 as *const F);
            }
        }
    }

    /// The reverse of [`Self::read_run`], where no other team uses the elements.
    #[inline(always)]
    pub(super) unsafe fn write_run<F: Field, const N: usize>(
        self,
        row: u32,
        columns: core::ops::Range<u32>,
        run: &[F; N],
    ) {
        // SAFETY: the elements exist, and are this team's.
        unsafe {
            if columns.len() == N && self.steps[2] == size_of::<F>() as i64 {
                return *(self.place(row, columns.start).1 as *mut [F; N]) = *run;
            }
            for (column, &element) in columns.zip(run) {
                *(self.place(row, column).1 as *mut F) = element;
            }
        }
    }

    /// A packed row, from `column` on.
    #[inline(always)]
    pub(super) fn rest_of_row<F>(self, row: u32, column: u32) -> *mut [F] {
        core::ptr::slice_from_raw_parts_mut(
            self.place(row, column).1 as *mut F,
            (self.columns - column) as usize,
        )
    }
}

#[inline(always)]
pub(super) fn of_index<F: Field>(index: u32) -> F {
    F::of_real(cast(index))
}

/// 1 with the sign of `x`, where both zeros count as positive.
#[inline(always)]
pub(super) fn sign<P: Part>(x: P) -> P {
    P::constant(if x < P::NOTHING { -1.0 } else { 1.0 })
}

/// Elements that a team's lanes share. Each method requires that they exist, and that no other lane writes
/// them in this phase. A line starts at a multiple of its size, or of 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Board<T>(usize, PhantomData<T>);

impl<T: Copy> Board<T> {
    #[inline(always)]
    pub(super) fn of(seat: Seat) -> Self {
        Self(seat.board, PhantomData)
    }

    #[inline(always)]
    pub(super) fn retyped<U>(self) -> Board<U> {
        Board(self.0, PhantomData)
    }

    /// From the element at `start` on.
    #[inline(always)]
    pub(super) fn from(self, start: u32) -> Self {
        Self(
            self.0 + (start * size_of::<T>() as u32) as usize,
            PhantomData,
        )
    }

    #[inline(always)]
    pub(super) unsafe fn get(self, nth: u32) -> T {
        // SAFETY: it exists.
        unsafe { team::read(self.from(nth).0) }
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, nth: u32, value: T) {
        // SAFETY: it exists, and is this lane's.
        unsafe { team::write(self.from(nth).0, value) }
    }

    #[inline(always)]
    pub(super) unsafe fn line<const N: usize>(self, start: u32) -> [T; N] {
        // SAFETY: they exist.
        unsafe { team::read(self.from(start).0) }
    }

    #[inline(always)]
    pub(super) unsafe fn set_line<const N: usize>(self, start: u32, line: [T; N]) {
        // SAFETY: they exist, and are this lane's.
        unsafe { team::write(self.from(start).0, line) }
    }
}
