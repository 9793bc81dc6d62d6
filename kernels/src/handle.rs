//! The traits of the types that the attributes add beside a function.

use crate::scalar::{DType, Scalar, Stored};
use crate::signature::{self, Parameters, Place};

/// The handle of a [`kernel`](macro@crate::kernel).
///
/// # Safety
/// Only that attribute implements this trait.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `#[kernel]`")]
pub unsafe trait Kernel: 'static {
    /// The function's name, which is also that of its entry point in the PTX.
    const NAME: &'static str;
    #[doc(hidden)]
    const SOURCE: u64;
    /// The launch bounds, or 0 for one that the attribute does not state.
    #[doc(hidden)]
    const MAX_THREADS: usize = 0;
    #[doc(hidden)]
    const MIN_BLOCKS: usize = 0;
    /// The GPU build writes this into the PTX, and the host launches only where it finds its own.
    #[doc(hidden)]
    const FINGERPRINT: u64 =
        signature::of_kernel(Self::SOURCE, Self::MAX_THREADS, Self::Parameters::FORMS);

    /// Its parameters, which decide the arguments that a launch takes.
    type Parameters: Parameters;

    /// # Safety
    /// As for `Parameter::from_raw` of each. If the function is unsafe, its own conditions hold.
    #[doc(hidden)]
    unsafe fn run(raw: &<Self::Parameters as Parameters>::Raw, place: &Place);
}

/// The handle of a kernel that is not an `unsafe fn`.
///
/// # Safety
/// Only [`kernel`](macro@crate::kernel) implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a safe `#[kernel]`",
    note = "launch an `unsafe fn` with `launch_unsafe`"
)]
pub unsafe trait SafeKernel: Kernel {}

/// The handle of an [`elementwise`](macro@crate::elementwise) function.
///
/// # Safety
/// Only that attribute implements this trait.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an `#[elementwise]` function")]
pub unsafe trait Elementwise: 'static {
    /// The function's name.
    const NAME: &'static str;
    #[doc(hidden)]
    const SOURCE: u64;
    /// As for a kernel.
    #[doc(hidden)]
    const FINGERPRINT: u64 = signature::of_function(Self::SOURCE, Self::DTYPES);
    /// Those of its arguments, and then that of its result.
    #[doc(hidden)]
    const DTYPES: &'static [DType];

    /// The types of its arguments, as a tuple.
    type Inputs;
    /// The type of its result.
    type Output: Scalar;
    #[doc(hidden)]
    type A: Stored;
    #[doc(hidden)]
    type B: Stored;
    #[doc(hidden)]
    type C: Stored;

    #[doc(hidden)]
    fn call(a: Self::A, b: Self::B, c: Self::C) -> Self::Output;
}
