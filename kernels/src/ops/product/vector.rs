//! A warp's multiplication of a matrix by a vector. A thread has the sum of one row.

use core::array::from_fn;
use core::marker::PhantomData;

use super::pipeline::{Core, Place};
use crate::arch::gpu::shared;
use crate::ops::axis::WARP;
use crate::scalar::Arithmetic;

/// The loads of each factor in a step. They arrive while the chain of the last step runs.
pub const LOADS: usize = 4;

/// A load is `RUN` terms. Those of the vector lie side by side in a stage, and those of a row may.
pub(super) struct Vector<T, const RUN: usize>(Place, PhantomData<T>);

impl<T, const RUN: usize> Vector<T, RUN> {
    #[inline(always)]
    pub(super) fn new(place: Place) -> Self {
        Self(place, PhantomData)
    }

    #[inline(always)]
    fn row(&self) -> u32 {
        self.0.warp[0] * WARP + self.0.lane
    }
}

impl<T: Arithmetic + Default, const RUN: usize> Core for Vector<T, RUN> {
    type Sums = T;
    type Fragments = [[[T; RUN]; LOADS]; 2];

    #[inline(always)]
    fn zeros(&self) -> T {
        T::default()
    }

    #[inline(always)]
    unsafe fn load(&self, stage: u32, step: u32) -> Self::Fragments {
        let [matrix, vector] = self.0.factors;
        let first = |load: usize| (step * LOADS as u32 + load as u32) * RUN as u32;
        let of_row = |term: u32| stage + matrix.at(self.row(), term);
        // SAFETY: the terms are aligned and in the stage, which no write races with.
        unsafe {
            let row = match matrix.term_pitch == size_of::<T>() as u32 {
                true => from_fn(|load| shared::read(of_row(first(load)))),
                false => from_fn(|load| {
                    from_fn(|nth| shared::read::<T, 1>(of_row(first(load) + nth as u32))[0])
                }),
            };
            [
                row,
                from_fn(|load| shared::read(stage + vector.at(0, first(load)))),
            ]
        }
    }

    #[inline(always)]
    unsafe fn multiply(&self, sum: &mut T, [row, vector]: &Self::Fragments) {
        for nth in 0..LOADS * RUN {
            *sum = T::mul_add_of(
                row[nth / RUN][nth % RUN],
                vector[nth / RUN][nth % RUN],
                *sum,
            );
        }
    }

    #[inline(always)]
    unsafe fn stash(&self, &sum: &T, address: u32, pitch: u32) {
        // SAFETY: the row is in the tile, and is this thread's alone.
        unsafe { shared::write(address + self.row() * pitch, [sum]) };
    }
}
