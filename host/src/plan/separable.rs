//! A separable filter over an image.

use ironwarp_kernels::functions::{Cast, Mul, MulAdd, SaturatingCast};
use ironwarp_kernels::ops::separable::Extension;
use ironwarp_kernels::scalar::{Arithmetic, DType, Scalar};

use super::{Function, Walk};

/// The most taps along an axis. The halo of a GPU block is then a quarter of its span.
pub(crate) const MAX_TAPS: usize = 63;

/// The scalar functions of a filter, which computes in `working`.
#[derive(Clone, Copy)]
pub(crate) struct FilterFunctions {
    pub(crate) working: DType,
    pub(crate) widen: &'static Function,
    pub(crate) multiply: &'static Function,
    pub(crate) multiply_add: &'static Function,
    pub(crate) narrow: &'static Function,
}

impl FilterFunctions {
    /// From samples of `T`, through `W`, to samples of `U`.
    pub(crate) fn of<T: Scalar, W: Arithmetic, U: Scalar>() -> Self {
        Self {
            working: W::DTYPE,
            widen: Function::of::<Cast<T, W>>(),
            multiply: Function::of::<Mul<W>>(),
            multiply_add: Function::of::<MulAdd<W>>(),
            narrow: Function::of::<SaturatingCast<W, U>>(),
        }
    }
}

/// Filters down the columns and then along the rows. Each pass multiplies by its first tap, and
/// adds the others in order with one rounding each. The middle tap, `len / 2`, is on the pixel.
///
/// The image is not empty. Both walks are valid and distinct, have the rows along axis 0, and have
/// a row's samples side by side.
pub(crate) struct SeparablePlan<'p> {
    pub(crate) source: Walk,
    pub(crate) output: Walk,
    pub(crate) height: usize,
    pub(crate) width: usize,
    pub(crate) channels: usize,
    /// The taps' bits, 1 to [`MAX_TAPS`] of each.
    pub(crate) across: &'p [u64],
    pub(crate) down: &'p [u64],
    pub(crate) extension: Extension,
    /// The bits of the value of everything outside the image, which replaces the extension.
    pub(crate) constant: Option<u64>,
    pub(crate) functions: FilterFunctions,
}

impl SeparablePlan<'_> {
    /// The same plan with other taps.
    pub(crate) fn with_taps<'q>(&self, across: &'q [u64], down: &'q [u64]) -> SeparablePlan<'q> {
        SeparablePlan {
            across,
            down,
            ..*self
        }
    }

    /// Samples in a row.
    pub(crate) fn samples(&self) -> usize {
        self.width * self.channels
    }

    /// How many samples to the left and to the right an output depends on.
    pub(crate) fn reach(&self) -> [usize; 2] {
        [self.across.len() / 2, (self.across.len() - 1) / 2].map(|pixels| pixels * self.channels)
    }
}
