//! The steps between an image's samples and the type that work is done in.

use ironwarp_kernels::functions::SaturatingCast;
use ironwarp_kernels::ops::image::Extension;
use ironwarp_kernels::scalar::Scalar;

use crate::dispatch::job::Job;
use crate::dispatch::ops::image::{Imaging, Sources};
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::{Program, Step, Value};
use crate::{Border, Result};

/// The job that `build` makes of one value of `T`, which is its input 0.
pub(super) fn job_of<'j, T: Scalar>(build: impl FnOnce(&mut Job<'j>, Value) -> Value) -> Job<'j> {
    let mut job = Job::default();
    // SAFETY: an input has no arguments.
    let input = unsafe { job.push(Step::Input(0, T::DTYPE)) };
    let result = build(&mut job, input);
    job.program.results.push(result);
    job
}

/// The conversion for pixels, which leaves samples of the same type as they are.
pub(super) fn narrowed<T: Scalar, U: Scalar>(job: &mut Job<'_>, value: Value) -> Value {
    if T::DTYPE == U::DTYPE {
        value
    } else {
        job.call::<SaturatingCast<T, U>>(&[value])
    }
}

/// From `T` to the float `W`, and from that to `U`.
pub(super) fn through<T: Scalar, W: Scalar, U: Scalar>() -> [Program; 2] {
    [
        job_of::<T>(Job::cast::<T, W>).program,
        job_of::<W>(narrowed::<W, U>).program,
    ]
}

/// The extension, and what `bits` makes of a constant.
pub(super) fn outside(border: Border, bits: impl FnOnce(f64) -> u64) -> (Extension, Option<u64>) {
    match border {
        Border::Constant(value) => (Extension::Clamp, Some(bits(value))),
        Border::Replicate => (Extension::Clamp, None),
        Border::Reflect => (Extension::Reflect, None),
        Border::Reflect101 => (Extension::Mirror, None),
    }
}

/// The job that stores a stage's result in `out` as it is.
pub(super) fn plainly<'j>(out: &'j Strided<'j>) -> Job<'j> {
    let mut job = Job::default();
    let value = job.input(out);
    job.program.results.push(value);
    job
}

impl Imaging {
    /// # Safety
    /// As for [`Self::store`], with no formulas.
    pub(super) unsafe fn store_plainly(
        self,
        source: &Strided<'_>,
        others: &[Strided<'_>],
        out: Output<'_>,
    ) -> Result<()> {
        let sources = Sources::plain(source, others);
        // SAFETY: the two functions have the same requirements.
        unsafe { self.store(&sources, &plainly(out.view()), &[out]) }
    }
}
