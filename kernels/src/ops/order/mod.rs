//! Kernels that sort, select, search and scatter.
//!
//! They see packed arrays of bit patterns. Each array is a hole, which the host fills with an access
//! of the element's size, and the element's [`Format`] is a constant by the time it is assembled.

#![cfg_attr(
    all(target_arch = "nvptx64", not(feature = "entry-points")),
    allow(dead_code, reason = "users' kernels need none of these")
)]

mod arrays;
mod key;
pub mod merge;
pub mod radix;
pub mod search;
pub mod segments;
pub mod select;
mod short_sum;
pub mod table;
mod tally;
#[cfg(any(not(target_arch = "nvptx64"), feature = "entry-points"))]
pub mod templates;

pub use arrays::BATCH;
pub use key::{Format, Order, Word};
pub use short_sum::ShortSum;
pub use tally::{Rule, Tally, Update};
