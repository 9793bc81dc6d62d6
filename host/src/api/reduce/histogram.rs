//! Histograms: which bin an element falls in.

use std::mem::take;
use std::ops::RangeInclusive;

use ironwarp_kernels::functions::Bin;
use ironwarp_kernels::scalar::{DType, cast};

use crate::api::array::output;
use crate::api::expr::on_operands;
use crate::dispatch::job::Job;
use crate::error::{during, fail};
use crate::plan::{BYTE_KEYS, Program};
use crate::sys::float_mode::in_default_mode;
use crate::{Array, Expr, Number, Operand, Result};

/// Refuses more bins than a key can name.
pub(crate) fn bin_count(count: usize) -> Result<u32> {
    let Ok(count) = u32::try_from(count) else {
        fail!(TooLarge, "{count} bins are past the limit of {}", u32::MAX);
    };
    Ok(count)
}

/// Equal parts of a range.
struct Bins {
    count: u32,
    low: f64,
    /// The count and the width, both times a power of two that keeps remainders from underflowing.
    factor: f64,
    width: f64,
    /// That of `width`.
    reciprocal: f64,
    /// The values that fall in some bin.
    counted: RangeInclusive<f64>,
}

impl Bins {
    /// For elements of type `T`.
    fn new<T: Number>(count: usize, range: RangeInclusive<f64>) -> Result<Self> {
        let (low, high) = range.into_inner();
        if count == 0 {
            fail!(InvalidArgument, "a histogram needs at least one bin");
        }
        let count = bin_count(count)?;
        let width = high - low;
        if !(width > 0.0 && (width * f64::from(count)).is_finite()) {
            fail!(
                InvalidArgument,
                "{low:?}..={high:?} is not a finite range that can be cut into {count} bins"
            );
        }
        let exponent = (width.log2() as i64).clamp(-900, 900);
        let unit = f64::from_bits(((1023 - exponent) as u64) << 52);
        Ok(Self {
            count,
            low,
            factor: f64::from(count) * unit,
            width: width * unit,
            reciprocal: (width * unit).recip(),
            counted: low.min(rounded::<T>(low))..=high.max(rounded::<T>(high)),
        })
    }

    /// The bin of each element, or a number past the last.
    fn of<'a>(&self, x: Expr<'a, f64>) -> Expr<'a, u32> {
        // The quotient by the width, with the same bits but with no division, which is slow and
        // branches on a GPU. One correction of the product with the reciprocal rounds correctly
        // (Brisebarre, Muller and Raina, 2004).
        let scaled = (&x - self.low) * self.factor;
        let estimate = &scaled * self.reciprocal;
        let remainder = estimate.clone().mul_add(-self.width, scaled);
        let place = remainder.mul_add(self.reciprocal, estimate);
        let is_counted = x.clone().ge(*self.counted.start()) & x.le(*self.counted.end());
        let bin = place.binary::<Bin<u64>>(self.count - 1);
        Expr::select(is_counted, bin, u32::MAX)
    }
}

/// The float of type `T` that stands for `end`. It stays as it is if no finite one does.
fn rounded<T: Number>(end: f64) -> f64 {
    let is_float = matches!(T::DTYPE, DType::F16 | DType::Bf16 | DType::F32 | DType::F64);
    let nearest: f64 = cast(cast::<f64, T>(end));
    if is_float && nearest.is_finite() {
        nearest
    } else {
        end
    }
}

/// The bin of each element among `count` equal parts of `range`, or a number past the last.
pub(crate) fn equal_bins<T: Number>(
    x: Expr<'_, T>,
    count: usize,
    range: RangeInclusive<f64>,
) -> Result<Expr<'_, u32>> {
    Ok(in_default_mode(|| Bins::new::<T>(count, range))?.of(x.cast()))
}

fn histogram<T: Number>(
    x: Expr<'_, T>,
    count: usize,
    range: RangeInclusive<f64>,
) -> Result<Array<u64>> {
    let bins = in_default_mode(|| Bins::new::<T>(count, range))?;
    let x = x.settled(None, &|_| Ok(()))?;
    // Bytes are counted by value, and only each of those needs its bin.
    let is_byte = const { size_of::<T>() == 1 };
    let keys = match is_byte {
        true => x.cast::<u8>().cast(),
        false => bins.of(x.cast()),
    };
    let (mut job, layout) = keys.to_job()?;
    let finish = is_byte.then(|| {
        let values = Expr::index(job.device(), [BYTE_KEYS]).cast::<T>();
        as_finish(&bins.of(values.cast()), &mut job)
    });
    let mut counts = Array::<u64>::zeros(job.device(), [count])?;
    job.histogram(&layout, finish.transpose()?.as_ref(), output(&mut counts))?;
    Ok(counts)
}

/// The program of a formula of one index. Its scalars are added to those of `job`.
fn as_finish(formula: &Expr<'_, u32>, job: &mut Job<'_>) -> Result<Program> {
    let mut finish = Job {
        scalars: take(&mut job.scalars),
        ..Job::default()
    };
    formula.lower_as_result(&mut finish)?;
    job.scalars = finish.scalars;
    Ok(finish.program)
}

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// How many elements fall in each of `bins` equal parts of `range`.
        ///
        /// The bin is `floor((x - low) * bins / (high - low))` in `f64`. As in NumPy, the last bin
        /// includes the end of the range. NaN, the infinities and elements outside the range are
        /// not counted. A float that is an end of the range, rounded to its type, counts as inside:
        /// `0.1f32` is above `0.1`, but falls in the last bin of `0.0..=0.1`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[-5.0f32, -0.02, 0.03, 0.4, 7.0])?;
        /// assert_eq!(x.histogram(4, -0.1..=0.1)?.to_vec()?, [0, 1, 1, 0]);
        /// assert_eq!(x.clamp(-0.1, 0.1).histogram(4, -0.1..=0.1)?.to_vec()?, [1, 1, 1, 2]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn histogram($($receiver)*, bins: usize, range: RangeInclusive<f64>) -> Result<Array<u64>> {
            during("histogram", || histogram($this.into_formula(), bins, range))
        }
    };
}
on_operands!(impl[T: Number] T, of_numbers);
