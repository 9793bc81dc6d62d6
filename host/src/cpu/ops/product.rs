//! Matrix products.

use ironwarp_kernels::scalar::Arithmetic;

use crate::plan::ProductPlan;

/// Runs the product of two factors of type `T` to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn multiply<T: Arithmetic>(_plan: &ProductPlan<'_>) {
    todo!()
}
