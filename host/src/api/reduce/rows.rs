//! Softmax and layer norm: formulas in which an element depends on its whole row.

use ironwarp_kernels::functions::{
    ExpOfNegative, RowEpsilon, RowOffset, RowScale, epsilon_if_tiny,
};
use ironwarp_kernels::reducers::{self, Highest, Sum};

use super::transposed::{self, is_transposed};
use crate::api::array::output;
use crate::api::expr::{self, on_operands};
use crate::dispatch::ops::axis::check_output;
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::longest_folded_line;
use crate::sys::float_mode::in_default_mode;
use crate::{Array, AsViewMut, Expr, Float, Operand, Result};

/// A kernel that holds a row has a copy of the formula for each of a thread's elements. Past this
/// cost, compiling that takes longer than reading the input again.
const COSTLIEST_HELD: usize = 512;
/// The same for a row that takes a cluster of blocks, whose threads all hold many elements.
const COSTLIEST_IN_CLUSTER: usize = 192;

/// The rows of an input: its lines along the last axis.
struct Rows {
    layout: Layout,
    /// Whether a row is read once and held. Otherwise each fold is a pass of its own. The bits are
    /// the same.
    held: bool,
}

impl Rows {
    /// `held`, or the results that `apart` gives along the last axis, for each element of a row.
    fn per_row<'a, W: Float>(
        &self,
        held: Expr<'a, W>,
        apart: impl FnOnce(usize) -> Result<Array<W>>,
    ) -> Result<Expr<'a, W>> {
        if self.held {
            return Ok(held);
        }
        let results = apart(self.layout.rank() - 1)?;
        let shape = [results.shape(), &[1]].concat();
        Ok(Expr::owning(results.into_shape(shape)?))
    }

    /// In a row with NaN, it may or may not be NaN.
    fn max<'a, W: Float + reducers::Accumulator>(&self, x: &Expr<'a, W>) -> Result<Expr<'a, W>> {
        self.per_row(x.clone().fold::<Highest<W>>(), |axis| {
            x.clone().max_axis(axis)
        })
    }

    fn sum<'a, W: Float + reducers::Accumulator>(&self, x: &Expr<'a, W>) -> Result<Expr<'a, W>> {
        self.per_row(x.clone().fold::<Sum<W>>(), |axis| x.clone().sum_axis(axis))
    }

    fn mean<'a, W: Float + reducers::Accumulator>(&self, x: &Expr<'a, W>) -> Result<Expr<'a, W>> {
        let len = self.layout.shape()[self.layout.rank() - 1];
        Ok(self.sum(x)? / in_default_mode(|| W::from_f64(len as f64)))
    }
}

type Formula<'a, 'f, W> = &'f dyn Fn(&Rows, Expr<'a, W>) -> Result<Expr<'a, W>>;

fn softmax<'a, W: Float + reducers::Accumulator>(
    rows: &Rows,
    x: Expr<'a, W>,
) -> Result<Expr<'a, W>> {
    let weights = (&x - rows.max(&x)?).unary::<ExpOfNegative<W>>();
    Ok(&weights * rows.sum(&weights)?.recip())
}

fn log_softmax<'a, W: Float + reducers::Accumulator>(
    rows: &Rows,
    x: Expr<'a, W>,
) -> Result<Expr<'a, W>> {
    let below = &x - rows.max(&x)?;
    let total = rows.sum(&below.clone().unary::<ExpOfNegative<W>>())?;
    // Adding +0 keeps the sign of a highest zero from showing.
    Ok(below + (W::default().into_formula() - total.ln()))
}

/// A row and an epsilon that have the same norm, and whose mean and squares are safe to compute.
fn conditioned<'a, W: Float + reducers::Accumulator>(
    rows: &Rows,
    x: Expr<'a, W>,
    epsilon: f64,
) -> Result<(Expr<'a, W>, Expr<'a, W>)> {
    let [epsilon, if_tiny] = in_default_mode(|| [W::from_f64(epsilon), epsilon_if_tiny(epsilon)]);
    let epsilon = epsilon.into_formula();
    let highest = rows.max(&x)?;
    let width = &highest + rows.max(&-&x)?;
    let offset = highest.ternary::<RowOffset<W>>(&width, &epsilon);
    let scale = width.binary::<RowScale<W>>(&epsilon);
    Ok((
        x.mul_add(&scale, offset),
        scale.ternary::<RowEpsilon<W>>(epsilon, if_tiny),
    ))
}

fn layer_norm<'a, T: Float>(
    weight: Expr<'a, T>,
    bias: Expr<'a, T>,
    epsilon: f64,
) -> impl Fn(&Rows, Expr<'a, T::Wide>) -> Result<Expr<'a, T::Wide>> {
    move |rows, x| {
        let (x, epsilon) = conditioned(rows, x, epsilon)?;
        let centred = &x - rows.mean(&x)?;
        let scale = (rows.mean(&centred.clone().square())? + epsilon)
            .sqrt()
            .recip();
        Ok((centred * scale).mul_add(
            weight.clone().cast::<T::Wide>(),
            bias.clone().cast::<T::Wide>(),
        ))
    }
}

/// The length of the rows of an input, whose result may go to `out`.
fn check_rows(layout: &Layout, out: Option<&Strided<'_>>) -> Result<usize> {
    let Some(&len) = layout.shape().last() else {
        fail!(Shape, "an input of rank 0 has no rows");
    };
    out.map_or(Ok(()), |out| check_output(layout, out))?;
    Ok(len)
}

/// An input and its parameters, with their stages computed: several passes may read them.
fn settled<'a, T: Float, const N: usize>(
    operands: [Expr<'a, T>; N],
    out: Option<&Strided<'_>>,
) -> Result<[Expr<'a, T>; N]> {
    Expr::settled_together(operands, out, &|layouts| {
        check_rows(layouts[0], out)?;
        let fits = |parameter: &&Layout| parameter.broadcast(layouts[0].shape()).map(drop);
        layouts[1..].iter().try_for_each(fits)
    })
}

/// [`settled`] for the input, the weight and the bias of a layer norm.
fn settled_for_norm<'a, T: Float>(
    operands: [Expr<'a, T>; 3],
    epsilon: f64,
    out: Option<&Strided<'_>>,
) -> Result<[Expr<'a, T>; 3]> {
    if !(epsilon >= 0.0 && epsilon.is_finite()) {
        fail!(
            InvalidArgument,
            "epsilon is {epsilon}, but must be finite and not negative"
        );
    }
    settled(operands, out)
}

fn store<'a, T: Float>(
    x: &Expr<'a, T>,
    formula: Formula<'a, '_, T::Wide>,
    out: Output<'_>,
) -> Result<()> {
    let (of_x, layout) = x.to_job()?;
    let len = check_rows(&layout, Some(&out))?;
    // A map follows the output's layout, and held rows don't.
    let is_scattered = is_transposed(&out);
    if !is_scattered
        && of_x.views().any(is_transposed)
        && let Some(x) = transposed::stored(x)?
    {
        return store(&x, formula, out);
    }
    let result = |held| formula(&Rows { layout, held }, x.clone().cast()).map(Expr::cast::<T>);
    let fused: Expr<'a, T> = result(true)?;
    let (job, _) = fused.to_job()?;
    let cost = job.program.cost();
    let fits =
        len <= longest_folded_line(out.device().has_clusters() && cost <= COSTLIEST_IN_CLUSTER);
    if layout.len() == 0 || (fits && !is_scattered && cost <= COSTLIEST_HELD) {
        job.store_lines(&layout, 1 << (layout.rank() - 1), out)
    } else {
        expr::store(&result(false)?, out, None)
    }
}

fn new_array<'a, T: Float>(x: &Expr<'a, T>, formula: Formula<'a, '_, T::Wide>) -> Result<Array<T>> {
    let (job, layout) = x.to_job()?;
    Array::written_by(job.device(), layout, |out| store(x, formula, out))
}

macro_rules! along_rows {
    ([$($receiver:tt)*] $this:ident) => {
        /// `exp(x - max) / sum` along the last axis.
        ///
        /// Rows of up to 16,384 elements are read once, and with compute capability 9.0 and CUDA 12.3,
        /// rows of up to 131,072. Longer ones are read three times. A GPU copies a large transposed
        /// view first. 16-bit floats are computed in `f32`. A row with NaN or +∞, or with only -∞,
        /// gives NaN.
        pub fn softmax($($receiver)*) -> Result<Array<T>> {
            during("softmax", || {
                let [x] = settled([$this.into_formula()], None)?;
                new_array(&x, &softmax)
            })
        }

        /// [`softmax`](Self::softmax) into `out`, which has the same shape.
        pub fn softmax_into($($receiver)*, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("softmax_into", || {
                let out = output(out);
                let [x] = settled([$this.into_formula()], Some(&out))?;
                store(&x, &softmax, out)
            })
        }

        /// The logarithm of [`softmax`](Self::softmax), which stays finite where that is 0. An element of
        /// -∞ gives -∞. Rows are read, and give NaN, as there.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0])?;
        /// assert_eq!(x.log_softmax()?.to_vec()?, [0.0, -1000.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn log_softmax($($receiver)*) -> Result<Array<T>> {
            during("log_softmax", || {
                let [x] = settled([$this.into_formula()], None)?;
                new_array(&x, &log_softmax)
            })
        }

        /// [`log_softmax`](Self::log_softmax) into `out`, which has the same shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0])?;
        /// let mut out = Array::zeros(x.device(), [2])?;
        /// x.log_softmax_into(&mut out)?;
        /// assert_eq!(out.to_vec()?, [0.0, -1000.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn log_softmax_into($($receiver)*, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("log_softmax_into", || {
                let out = output(out);
                let [x] = settled([$this.into_formula()], Some(&out))?;
                store(&x, &log_softmax, out)
            })
        }

        /// `(x - mean) / sqrt(var + epsilon) * weight + bias` along the last axis.
        ///
        /// `weight` and `bias` are scalars, or broadcast to the input. A row of equal elements gives
        /// the bias, and no finite row overflows. Rows that [`softmax`](Self::softmax) reads three
        /// times are read five times.
        pub fn layer_norm($($receiver)*, weight: impl Operand<'a, T>, bias: impl Operand<'a, T>, epsilon: f64) -> Result<Array<T>> {
            let operands = [$this.into_formula(), weight.into_formula(), bias.into_formula()];
            during("layer_norm", || {
                let [x, weight, bias] = settled_for_norm(operands, epsilon, None)?;
                new_array(&x, &layer_norm(weight, bias, epsilon))
            })
        }

        /// [`layer_norm`](Self::layer_norm) into `out`, which has the same shape.
        pub fn layer_norm_into(
            $($receiver)*,
            weight: impl Operand<'a, T>,
            bias: impl Operand<'a, T>,
            epsilon: f64,
            out: &mut impl AsViewMut<T>,
        ) -> Result<()> {
            let (operands, out) = ([$this.into_formula(), weight.into_formula(), bias.into_formula()], output(out));
            during("layer_norm_into", || {
                let [x, weight, bias] = settled_for_norm(operands, epsilon, Some(&out))?;
                store(&x, &layer_norm(weight, bias, epsilon), out)
            })
        }
    };
}
on_operands!(impl[T: Float] T, along_rows);
