//! Sorts, selections, searches and scatters. Their kernels are in `ironwarp_kernels::ops::order`.

mod kernel;
mod scatter;
mod search;
mod select;
mod sort;
#[cfg(test)]
mod tests;

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::queue::OnStream;
use crate::plan::order::{RanksPlan, ScatterPlan, SearchPlan, SegmentsPlan, SortPlan};

macro_rules! plans {
    ($($plan:ty => $run:path),*) => {$(
        impl GpuPlan for $plan {
            unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
                // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
                $run(&unsafe { OnStream::new(on) }, &self)
            }
        }
    )*};
}
plans!(
    SortPlan => select::first_elements,
    RanksPlan => select::ranks,
    SearchPlan => search::search,
    ScatterPlan => scatter::through_table,
    SegmentsPlan => scatter::segments
);
