//! Counts of integers, and histograms with weights or given edges.

use std::ops::RangeInclusive;

use super::indices::{Indices, check_rising};
use super::packed::{Packed, items, with_packed};
use super::segments::{Destinations, Tallying};
use crate::api::array::{fill, output};
use crate::api::expr::on_operands;
use crate::api::reduce::{bin_count, equal_bins};
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::plan::layout::Layout;
use crate::{Array, AsViewMut, Element, Expr, Integer, Number, Operand, Result};

/// The bin of each element, which is `count` or more for one that is not counted.
struct Binned<'a> {
    bins: Expr<'a, u32>,
    count: usize,
}

/// Counts the results of `job`, whose inputs have this layout, into a vector of `u64`.
fn count((job, layout): &(Job<'_>, Layout), out: Output<'_>) -> Result<()> {
    check_same_device(job.device(), out.device())?;
    with_packed(out, |out| {
        fill(out, 0u64)?;
        match out.layout.len() {
            0 => Ok(()),
            _ => job.histogram(layout, None, out),
        }
    })
}

impl<'a> Binned<'a> {
    fn by_value<I: Integer>(x: Expr<'a, I>, count: usize) -> Result<Self> {
        bin_count(count)?;
        let bins = Indices::checked(Packed::of(x)?, 0, &[count])?.wide.cast();
        Ok(Self { bins, count })
    }

    fn by_edges<T: Number>(x: Expr<'a, T>, edges: Expr<'a, T>) -> Result<Self> {
        let edges = Packed::of(edges)?;
        check_rising(&edges, "edge", None, None)?;
        let count = edges.view().layout.len() - 1;
        if count == 0 {
            fail!(InvalidArgument, "a histogram needs at least two edges");
        }
        bin_count(count)?;
        let bins = edges
            .0
            .slice(..count)?
            .search_sorted_right(&x)
            .cast::<u32>()
            - 1;
        let bins = Expr::select(x.le(edges.0.index_axis(0, count)?), bins, u32::MAX);
        Ok(Self { bins, count })
    }

    fn counts(self) -> Result<Array<u64>> {
        let bins = self.bins.settled(None, &|_| Ok(()))?;
        let (pass, layout) = (bins.to_job()?, Layout::packed(&[self.count])?);
        Array::written_by(pass.0.device(), layout, |out| count(&pass, out))
    }

    fn sums<W: Element>(self, weights: Expr<'_, W>) -> Result<Array<W::Sum>> {
        let (tallying, layout) = (Tallying::adding::<W::Sum>(), self.bins.layout()?);
        tallying.check_terms(layout.len())?;
        let bins = Indices::trusted(self.bins.minimum(self.count as u32))?;
        let device = bins.view().device();
        let weights = Packed::filling(device, layout, weights.cast::<W::Sum>())?;
        let mut sums = Array::zeros(device, [self.count])?;
        if layout.len() > 0 {
            let out = output(&mut sums);
            let to = Destinations {
                out,
                first: items(&out),
                extent: self.count,
                columns: 1,
            };
            // SAFETY: each bin is an element of `sums` or their count, and has a weight of their type.
            unsafe { tallying.scatter(&bins, weights.view(), to, None) }?;
        }
        Ok(sums)
    }
}

macro_rules! of_integers {
    ([$($receiver:tt)*] $this:ident) => {
        /// How often each of the numbers below `bins` occurs. It waits to check that there is no other.
        ///
        /// For weights, use [`scatter_add`](crate::Array::scatter_add) on zeros.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let labels = Array::from_slice(&Device::best(), &[2, 0, 2])?;
        /// assert_eq!(labels.bincount(4)?.to_vec()?, [1, 0, 2, 0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn bincount($($receiver)*, bins: usize) -> Result<Array<u64>> {
            during("bincount", || Binned::by_value($this.into_formula(), bins)?.counts())
        }

        /// [`bincount`](Self::bincount) into `out`, a vector with an element for each bin.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[2, 0, 2])?;
        /// let mut out = Array::zeros(x.device(), [4])?;
        /// x.bincount_into(&mut out)?;
        /// assert_eq!(out.to_vec()?, [1, 0, 2, 0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn bincount_into($($receiver)*, out: &mut impl AsViewMut<u64>) -> Result<()> {
            during("bincount_into", || {
                let out = output(out);
                let &[bins] = out.layout.shape() else {
                    fail!(Shape, "the output needs one axis, but has shape {:?}", out.layout.shape());
                };
                count(&Binned::by_value($this.into_formula(), bins)?.bins.to_job()?, out)
            })
        }
    };
}
on_operands!(impl[T: Integer] T, of_integers);

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// [`histogram`](Self::histogram) that adds each element's weight to its bin, as
        /// [`scatter_add`](crate::Array::scatter_add) does. The weights are broadcast to this shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[0.5f32, 3.0, 10.0, 11.0])?;
        /// assert_eq!(x.histogram_weighted(2, 0.0..=10.0, &x)?.to_vec()?, [3.5, 10.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn histogram_weighted<W: Element>(
            $($receiver)*,
            bins: usize,
            range: RangeInclusive<f64>,
            weights: impl Operand<'a, W>,
        ) -> Result<Array<W::Sum>> {
            during("histogram_weighted", || {
                Binned { bins: equal_bins($this.into_formula(), bins, range)?, count: bins }.sums(weights.into_formula())
            })
        }

        /// How many elements lie from each of `edges` to before the next. The last bin includes its end,
        /// and NaN is in none. It waits to check that the edges don't fall.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[0.5f32, 3.0, 10.0, 11.0])?;
        /// let edges = Array::from_slice(x.device(), &[0.0, 1.0, 10.0])?;
        /// assert_eq!(x.histogram_edges(&edges)?.to_vec()?, [1, 2]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn histogram_edges($($receiver)*, edges: impl Operand<'a, T>) -> Result<Array<u64>> {
            during("histogram_edges", || Binned::by_edges($this.into_formula(), edges.into_formula())?.counts())
        }

        /// [`histogram_edges`](Self::histogram_edges) with weights, as for [`histogram_weighted`](Self::histogram_weighted).
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[0.5f32, 3.0, 10.0, 11.0])?;
        /// let edges = Array::from_slice(x.device(), &[0.0, 1.0, 10.0])?;
        /// assert_eq!(x.histogram_edges_weighted(&edges, &x)?.to_vec()?, [0.5, 13.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn histogram_edges_weighted<W: Element>(
            $($receiver)*,
            edges: impl Operand<'a, T>,
            weights: impl Operand<'a, W>,
        ) -> Result<Array<W::Sum>> {
            during("histogram_edges_weighted", || {
                Binned::by_edges($this.into_formula(), edges.into_formula())?.sums(weights.into_formula())
            })
        }
    };
}
on_operands!(impl[T: Number] T, of_numbers);
