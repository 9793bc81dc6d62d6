//! The distinct elements of an array.

use super::packed::Packed;
use super::sort::Sorting;
use crate::api::expr::on_operands;
use crate::error::during;
use crate::{Array, Element, Expr, Operand, Result};

/// What [`unique_all`](Array::unique_all) finds.
///
/// ```
/// # use ironwarp::{Unique, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[7, 3, 7, 7])?;
/// let Unique { values, inverse, .. } = x.unique_all()?;
/// assert_eq!(values.gather(0, &inverse).eval()?.to_vec()?, x.to_vec()?);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Element> {
    /// The distinct elements, in ascending order.
    pub values: Array<T>,
    /// For each, where it first occurs in row-major order.
    pub first: Array<u64>,
    /// For each element of the input, and in its shape, the index of its value.
    pub inverse: Array<u64>,
    /// For each value, how often it occurs.
    pub counts: Array<u64>,
}

/// The runs of equal elements in a sorted vector.
struct Runs<T> {
    values: Array<T>,
    /// Where each starts, and then where the last ends.
    bounds: Array<u64>,
}

impl<T: Element> Runs<T> {
    fn of(sorted: &Array<T>) -> Result<Self> {
        let (device, len) = (sorted.device(), sorted.len());
        let mut parts = vec![Array::zeros(device, [1])?];
        if len > 0 {
            let (before, after) = (sorted.slice(..len - 1)?, sorted.slice(1..)?);
            // Only NaN follows NaN.
            let starts = before.ne(after) & before.eq(before);
            parts.push((Expr::index(device, [len - 1]) + 1).filter(starts)?);
            parts.push(Array::full(device, [1], len as u64)?);
        }
        let bounds = Array::concatenate(0, &parts)?;
        let values = sorted.gather(0, bounds.slice(..bounds.len() - 1)?).eval()?;
        Ok(Self { values, bounds })
    }

    fn among(x: &Expr<'_, T>) -> Result<Self> {
        Self::of(&sorting(x)?.sorted()?)
    }

    fn counts(&self) -> Result<Array<u64>> {
        (self.bounds.slice(1..)? - self.bounds.slice(..self.values.len())?).eval()
    }
}

fn sorting<'a, T: Element>(x: &Expr<'a, T>) -> Result<Sorting<'a, T>> {
    let stored = Packed::of(x.clone())?;
    Sorting::new(stored.0.reshape([stored.view().layout.len()])?, 0, None)
}

fn unique_all<T: Element>(x: Expr<'_, T>) -> Result<Unique<T>> {
    let x = Packed::of(x)?.0;
    let (sorted, positions) = sorting(&x)?.with_positions()?;
    let runs = Runs::of(&sorted)?;
    let first = positions
        .gather(0, runs.bounds.slice(..runs.values.len())?)
        .eval()?;
    drop((sorted, positions));
    Ok(Unique {
        first,
        inverse: runs.values.search_sorted(x).eval()?,
        counts: runs.counts()?,
        values: runs.values,
    })
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// The distinct elements, in the order of [`sort_axis`](Self::sort_axis). All NaNs count as one,
        /// and so do both zeros; the first to occur stands for them. Waits for their number.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[7, 3, 7, 7])?;
        /// assert_eq!(x.unique()?.to_vec()?, [3, 7]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "unique_values")]
        pub fn unique($($receiver)*) -> Result<Array<T>> {
            during("unique", || Ok(Runs::among(&$this.into_formula())?.values))
        }

        /// The [`unique`](Self::unique) elements, and how often each occurs.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[7, 3, 7, 7])?;
        /// let (values, counts) = x.unique_counts()?;
        /// assert_eq!((values.to_vec()?, counts.to_vec()?), (vec![3, 7], vec![1, 3]));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn unique_counts($($receiver)*) -> Result<(Array<T>, Array<u64>)> {
            during("unique_counts", || {
                let runs = Runs::among(&$this.into_formula())?;
                runs.counts().map(|counts| (runs.values, counts))
            })
        }

        /// The [`unique`](Self::unique) elements, with their first indices, the inverse and their counts.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[7, 3, 7, 7])?;
        /// let found = x.unique_all()?;
        /// assert_eq!((found.first.to_vec()?, found.inverse.to_vec()?), (vec![1, 0], vec![1, 0, 1, 1]));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "unique_inverse")]
        pub fn unique_all($($receiver)*) -> Result<Unique<T>> {
            during("unique_all", || unique_all($this.into_formula()))
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);
