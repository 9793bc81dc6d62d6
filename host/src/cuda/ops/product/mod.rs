//! Matrix products.

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::plan::ProductPlan;

impl GpuPlan for &ProductPlan<'_> {
    unsafe fn queue(self, _: &Entered<'_>) -> Result<()> {
        todo!()
    }
}
