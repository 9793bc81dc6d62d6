//! Indices that come from data, and random ones.

use super::{Function, Position, functions};
use crate::math::random;
use crate::scalar::Whole;

functions! { Whole:
    /// `index` if it is below `extent`, and otherwise 0. It was a `T`, at `position` among the indices
    /// of a gather. The back ends report one that is out of range.
    InRange[3](_position: u64, index: u64, extent: u64) -> u64 { if index < extent { index } else { 0 } }
}

functions! { Position:
    /// Element `index` of the seed's uniform sequence of integers from 0 to `last`.
    UpTo[80](seed: u64, index: u64, last: u64) -> u64 { random::integer(seed, index, last) }
}
