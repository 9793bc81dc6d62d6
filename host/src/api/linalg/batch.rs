//! Any batch as one axis, and the blocks of large matrices.

use std::ops::Range;

use ironwarp_kernels::ops::linalg::WIDEST;

use super::steps::sizes;
use crate::api::array::Elements;
use crate::dispatch::job::check_same_device;
use crate::error::fail;
use crate::plan::layout::broadcast_together;
use crate::{Array, ArrayView, ArrayViewMut, Result, Storable};

/// The leading axes of an argument.
#[derive(Clone)]
pub(super) struct Batch(pub(super) Vec<usize>);

impl Batch {
    pub(super) fn of<T: Storable>(a: ArrayView<'_, T>) -> Result<Self> {
        a.raw().layout.matrix_shape()?;
        Ok(Self(a.shape()[..a.rank() - 2].to_vec()))
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().product()
    }

    /// A result with one leading axis, with these axes and `own` instead.
    pub(super) fn restore<T: Storable>(&self, result: Array<T>, own: &[usize]) -> Result<Array<T>> {
        result.into_shape([&self.0, own].concat())
    }

    pub(super) fn matrices<T: Storable>(&self, result: Array<T>) -> Result<Array<T>> {
        let [_, rows, columns] = sizes(&result);
        self.restore(result, &[rows, columns])
    }

    /// Matrices with one leading axis, with these axes instead.
    pub(super) fn split<'a, T: Storable>(&self, a: ArrayView<'a, T>) -> Result<ArrayView<'a, T>> {
        a.reshape([&self.0, &a.shape()[1..]].concat())
    }

    /// The matrices of `a`, repeated to fill this batch.
    pub(super) fn flatten<'a, T: Storable>(&self, a: ArrayView<'a, T>) -> Result<Flat<'a, T>> {
        let [rows, columns] = a.raw().layout.matrix_shape()?;
        let (all, shape) = (
            a.broadcast([&self.0[..], &[rows, columns]].concat())?,
            [self.len(), rows, columns],
        );
        Ok(match all.reshape(shape) {
            Ok(view) => Flat::Borrowed(view),
            Err(_) => Flat::Copied(all.to_array()?.into_shape(shape)?),
        })
    }
}

/// Elements of shape `[batch, rows, columns]`.
pub(super) enum Flat<'a, T> {
    Borrowed(ArrayView<'a, T>),
    Copied(Array<T>),
}

impl<T: Storable> Flat<'_, T> {
    pub(super) fn view(&self) -> ArrayView<'_, T> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Copied(array) => array.view(),
        }
    }
}

/// The number of rows and of columns.
pub(super) fn side<T: Storable>(a: ArrayView<'_, T>) -> Result<usize> {
    match a.raw().layout.matrix_shape()? {
        [rows, columns] if rows == columns => Ok(rows),
        _ => fail!(
            Shape,
            "the matrices must be square, but the shape is {:?}",
            a.shape()
        ),
    }
}

/// The right-hand sides of some matrices, and the batch of the two together.
pub(super) struct Sides<'a, T> {
    pub(super) batch: Batch,
    columns: ArrayView<'a, T>,
    is_vector: bool,
}

impl<'a, T: Storable> Sides<'a, T> {
    pub(super) fn new(a: ArrayView<'_, T>, b: ArrayView<'a, T>) -> Result<Self> {
        check_same_device(a.device(), b.device())?;
        let (own, rows, is_vector) = (Batch::of(a)?, a.shape()[a.rank() - 2], b.rank() == 1);
        let columns = if is_vector { b.insert_axis(1)? } else { b };
        let fitting = Batch::of(columns)
            .ok()
            .filter(|batch| columns.shape()[batch.0.len()] == rows);
        let Some(Ok(both)) =
            fitting.map(|batch| broadcast_together([&own.0[..], &batch.0].into_iter()))
        else {
            fail!(
                Shape,
                "matrices of shape {:?} need right-hand sides of shape [{rows}] or [.., {rows}, k], with a batch that broadcasts, and not {:?}",
                a.shape(),
                b.shape()
            );
        };
        Ok(Self {
            batch: Batch(both.shape().to_vec()),
            columns,
            is_vector,
        })
    }

    pub(super) fn flat(&self) -> Result<Flat<'a, T>> {
        self.batch.flatten(self.columns)
    }

    /// Solutions with one leading axis, in the caller's shape.
    pub(super) fn restore(&self, x: Array<T>) -> Result<Array<T>> {
        let [_, rows, columns] = sizes(&x);
        self.batch
            .restore(x, &[rows, columns][..2 - usize::from(self.is_vector)])
    }
}

/// The blocks of a range that is too wide for a kernel. Wide blocks make efficient products, and are cut again.
pub(super) fn blocks(whole: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    const WIDE: usize = 8 * WIDEST;
    let (end, step) = (whole.end, if whole.len() > WIDE { WIDE } else { WIDEST });
    whole
        .step_by(step)
        .map(move |start| start..end.min(start + step))
}

pub(super) fn part<'a, T: Storable>(
    a: ArrayView<'a, T>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Result<ArrayView<'a, T>> {
    a.slice_axis(1, rows)?.slice_axis(2, columns)
}

pub(super) fn part_mut<'a, T: Storable>(
    a: ArrayViewMut<'a, T>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Result<ArrayViewMut<'a, T>> {
    a.slice_axis_mut(1, rows)?.slice_axis_mut(2, columns)
}

/// The order of the axes that transposes each matrix.
pub(super) const TRANSPOSED: [usize; 3] = [0, 2, 1];
