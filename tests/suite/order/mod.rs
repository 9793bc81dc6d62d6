//! Sorts, selections, searches and scatters, beside the standard library's sort and plain loops.

mod errors;
mod quantiles;
mod repeats;
mod scatters;
mod searches;
mod sorts;

use ironwarp::prelude::*;
use test_support::{Exact, Sample};

fn exact<T: Sample>(values: &[T]) -> Vec<Exact> {
    values.iter().map(|value| value.exact()).collect()
}

/// Unlike `assert_bits`, these tell NaNs apart.
fn patterns<T: Sample>(values: impl IntoIterator<Item = T>) -> Vec<u64> {
    values.into_iter().map(T::pattern).collect()
}

fn shaped<T: Element>(
    device: &Device,
    values: &[T],
    shape: &[usize],
) -> ironwarp::Result<Array<T>> {
    Array::from_slice(device, values)?.into_shape(shape)
}
