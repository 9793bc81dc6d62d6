//! The checks of indices and offsets, before anything is written by them.
//!
//! A graph can't wait for a check. It reports a fault at its next wait instead, as a lazy gather does.

use super::packed::Packed;
use crate::api::array::ArrayView;
use crate::api::expr::checked_indices;
use crate::api::reduce::{check_indices, max};
use crate::dispatch::capture;
use crate::dispatch::output::Meanwhile;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::{Device, Expr, Integer, Number, Result};

/// Packed indices of at most some extent. That one names no element.
pub(super) struct Indices<'a> {
    stored: Packed<'a, ()>,
    pub(super) wide: Expr<'a, u64>,
}

impl<'a> Indices<'a> {
    /// Those that are known to be in range, or will be before anything is written by them.
    pub(super) fn trusted<I: Integer>(indices: Expr<'a, I>) -> Result<Self> {
        let Packed(stored) = Packed::of(indices)?;
        Ok(Self {
            wide: stored.clone().cast(),
            stored: Packed(stored.untyped()),
        })
    }

    /// Those along `axis` of `shape`.
    pub(super) fn checked<I: Integer>(
        indices: Packed<'a, I>,
        axis: usize,
        shape: &[usize],
    ) -> Result<Self> {
        if !capture::is_active() {
            check_indices(ArrayView::<I>::new(*indices.view()), (axis, shape), None)?;
            return Self::trusted(indices.0);
        }
        let (extent, wide) = (shape[axis] as u64, indices.0.clone().cast::<u64>());
        let checked = checked_indices(indices.0.clone(), indices.view().device(), extent)?;
        Self::trusted(Expr::select(wide.lt(extent), checked, extent))
    }

    pub(super) fn view(&self) -> &Strided<'_> {
        self.stored.view()
    }
}

/// Refuses a vector that falls or has NaN, or that passes `last` if it is of offsets. `what` names an
/// element. Gives a bound on the distance between neighbouring offsets.
pub(super) fn check_rising<T: Number>(
    vector: &Packed<'_, T>,
    what: &str,
    last: Option<usize>,
    meanwhile: Meanwhile<'_>,
) -> Result<usize> {
    let view = ArrayView::<T>::new(*vector.view());
    if view.rank() != 1 || view.is_empty() {
        fail!(
            Shape,
            "the {what}s need one axis that is not empty, but have shape {:?}",
            view.shape()
        );
    }
    // A lone element is paired with itself.
    let pairs = (view.len() - 1).max(1);
    let (before, after) = (view.slice(..pairs)?, view.slice(view.len() - pairs..)?);
    let mut faults = !before.le(after);
    if let Some(last) = last {
        faults = faults | before.cast::<u64>().maximum(after.cast()).gt(last as u64);
    }
    if capture::is_active() {
        meanwhile.map_or(Ok(()), |work| work())?;
        return report_later(faults, view.device()).map(|()| last.unwrap_or(0));
    }
    let distances = (after.cast::<u64>() - before.cast::<u64>()).minimum(last.unwrap_or(0) as u64);
    let longest = max(Expr::select(&faults, u64::MAX, distances)).of_all_during(meanwhile)?;
    if let Some(longest) = longest.filter(|&longest| longest < u64::MAX) {
        return Ok(longest as usize);
    }
    let position = faults.argmax()?.unwrap_or(0);
    let next = position + view.len() - pairs;
    for position in [position, next] {
        if let Some(last) = last
            && view
                .slice(position..=position)?
                .cast::<u64>()
                .gt(last as u64)
                .any()?
        {
            let value = view.get([position])?;
            fail!(
                OutOfBounds,
                "{what} {value}, at position {position}, is outside 0 to {last}"
            );
        }
    }
    let (earlier, value) = (view.get([position])?, view.get([next])?);
    fail!(
        InvalidArgument,
        "{what} {value}, at position {next}, does not rise from {earlier}"
    );
}

/// Has the first of `faults` reported as an index of 1, where only 0 is in range.
fn report_later(faults: Expr<'_, bool>, device: &Device) -> Result<()> {
    checked_indices(faults.cast::<u8>(), device, 1)?
        .cast::<u8>()
        .eval()
        .map(drop)
}
