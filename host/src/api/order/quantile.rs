//! Medians and quantiles.

use ironwarp_kernels::ops::order::Format;

use super::packed::{Packed, Rows, check_shape, items, with_packed};
use crate::api::array::{Elements, fill, output};
use crate::api::expr::{self, on_operands};
use crate::api::reduce::AxisSet;
use crate::dispatch::capture;
use crate::dispatch::job::check_same_device;
use crate::dispatch::ops::whole::{self, OnCpu};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::plan::layout::Layout;
use crate::plan::order::RanksPlan;
use crate::sys::float_mode::in_default_mode;
use crate::{Array, AsViewMut, Axes, Device, Element, Expr, Float, Operand, Result, cpu, s};

/// A GPU sorts rows of up to this length whole, as one block does that faster than it selects.
const SORTED_LEN: usize = 4096;
/// It also sorts for more levels than this, as each takes passes of its own.
const SELECTED_LEVELS: usize = 8;

pub(crate) trait LevelList {
    fn list(&self) -> &[f64];

    /// Whether the result has an axis for them.
    fn have_axis(&self) -> bool {
        true
    }
}

/// The level of one quantile, as an `f64` from 0 to 1, or several, as an array or a slice. Several give
/// the result a new first axis. This trait is sealed.
///
/// ```
/// # use ironwarp::prelude::*;
/// let x = Array::<f32>::zeros(&Device::best(), [5, 3])?;
/// assert_eq!(x.quantile_axis(0, 0.5)?.shape(), [3]);
/// assert_eq!(x.quantile_axis(0, [0.1, 0.9])?.shape(), [2, 3]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Levels: LevelList {}

impl LevelList for f64 {
    fn list(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    fn have_axis(&self) -> bool {
        false
    }
}
impl Levels for f64 {}

macro_rules! lists {
    ($([$($parameter:tt)*] $list:ty),*) => {$(
        impl<$($parameter)*> LevelList for $list {
            fn list(&self) -> &[f64] {
                &self[..]
            }
        }
        impl<$($parameter)*> Levels for $list {}
    )*};
}
lists!([const N: usize] [f64; N], [const N: usize] &[f64; N], [] &[f64], [] Vec<f64>, [] &Vec<f64>);

/// A vector of `values`. A graph can't copy from the host, so it fills them in.
fn constants<T: Element>(device: &Device, values: &[T]) -> Result<Array<T>> {
    const AT_ONCE: usize = 4;
    if !capture::is_active() && values.len() > 4 * AT_ONCE {
        return Array::from_slice(device, values);
    }
    let mut array = Array::written_by(device, Layout::vector(values.len()), |_| Ok(()))?;
    for (first, chunk) in (0..).step_by(AT_ONCE).zip(values.chunks(AT_ONCE)) {
        let position = Expr::index(device, [chunk.len()]);
        let pick = |others, nth: usize| {
            Expr::select(
                position.clone().eq(nth as u64),
                chunk[nth % chunk.len()],
                others,
            )
        };
        let picked = (1..AT_ONCE).fold(chunk[0].into_formula(), pick);
        array
            .slice_mut(first..first + chunk.len())?
            .assign(picked)?;
    }
    Ok(array)
}

/// Quantiles whose arguments are checked.
struct Quantiles<'a, 'l, T> {
    keys: Packed<'a, T>,
    rows: Rows,
    levels: &'l [f64],
    /// That of the result, without the axes and with them.
    shapes: [Vec<usize>; 2],
}

impl<'a, 'l, T: Float> Quantiles<'a, 'l, T> {
    fn new(x: Expr<'a, T>, axes: Option<&[usize]>, given: &'l impl Levels) -> Result<Self> {
        let (layout, levels) = (x.layout()?, given.list());
        let along = AxisSet::new(&layout, axes)?;
        if let Some(position) = levels.iter().position(|q| !(0.0..=1.0).contains(q)) {
            let q = levels[position];
            fail!(
                InvalidArgument,
                "q is {q:?}, at position {position}, which is outside 0 to 1"
            );
        }
        let first = given.have_axis().then_some(levels.len());
        let shapes = [along.removed(&layout), along.collapsed(&layout)];
        let shapes = shapes.map(|shape| first.into_iter().chain(shape).collect());
        let rows = Rows::new(&layout, |axis| along.has(axis));
        Ok(Self {
            keys: rows.pack(x)?,
            rows,
            levels,
            shapes,
        })
    }

    fn new_array(&self, keeps_axes: bool) -> Result<Array<T>> {
        let layout = Layout::packed(&self.shapes[usize::from(keeps_axes)])?;
        Array::written_by(self.keys.view().device(), layout, |out| self.store(out))
    }

    /// For each row, the elements at `ranks`: NaN if it has one, and +0 for a zero.
    fn at_ranks(&self, ranks: &Array<u64>) -> Result<Array<T>> {
        let (keys, Rows { count, len, .. }) = (self.keys.view(), &self.rows);
        if keys.device().is_gpu() && (*len <= SORTED_LEN || self.levels.len() > SELECTED_LEVELS) {
            let sorted = self.keys.0.reshape([*count, *len])?.sort_axis(1)?;
            let last = sorted.slice(s![.., -1..])?;
            return Expr::select(last.is_nan(), last, sorted.gather(1, ranks) + T::default())
                .eval();
        }
        let on_cpu: OnCpu<RanksPlan> = match const { size_of::<T>() == 8 } {
            true => cpu::ops::order::ranks::<u64>,
            false => cpu::ops::order::ranks::<u32>,
        };
        Array::written_by(
            keys.device(),
            Layout::packed(&[*count, ranks.len()])?,
            |found| {
                let plan = RanksPlan {
                    keys: items(keys),
                    format: Format::of(T::DTYPE),
                    rows: *count,
                    len: *len,
                    ranks: items(ranks.raw()),
                    targets: ranks.len(),
                    found: items(&found),
                };
                // SAFETY: the plan is of these views, and `store` makes no rank past the last.
                unsafe { whole::run((plan, on_cpu), &[keys, ranks.raw()], &[found]) }
            },
        )
    }

    fn store(&self, out: Output<'_>) -> Result<()> {
        let device = self.keys.view().device();
        check_shape(&out, &self.shapes[1]).or_else(|_| check_shape(&out, &self.shapes[0]))?;
        check_same_device(device, out.device())?;
        if out.layout.len() == 0 || self.rows.len == 0 {
            return fill(out, T::from_f64(f64::NAN));
        }
        let last = self.rows.len as u64 - 1;
        let (ranks, shares): (Vec<_>, Vec<_>) = in_default_mode(|| {
            let place = |q: &f64| {
                let position = q * last as f64;
                let ranks = [position.floor(), position.ceil()].map(|rank| last.min(rank as u64));
                (ranks, position.fract())
            };
            self.levels.iter().map(place).unzip()
        });
        let found = self.at_ranks(&constants(device, ranks.as_flattened())?)?;
        let (low, high) = (found.t().slice(s![..;2])?, found.t().slice(s![1..;2])?);
        let share = match shares[..] {
            [share] => share.into_formula(),
            _ => Expr::owning(constants(device, &shares)?.into_shape([shares.len(), 1])?),
        };
        let quantiles = between(low.cast(), high.cast(), share).cast::<T>();
        with_packed(out, |out| {
            let matrix = out.part(out.layout.reshape(&[shares.len(), self.rows.count])?);
            // SAFETY: these are the elements of `out`, in the same order.
            expr::store(&quantiles, unsafe { Output::new(&matrix) }, None)
        })
    }
}

/// The point at `share` of the way from `low` to `high`. As in NumPy, it is measured from the nearer end.
fn between<'a>(low: Expr<'a, f64>, high: Expr<'a, f64>, share: Expr<'a, f64>) -> Expr<'a, f64> {
    let (width, rest) = (&high - &low, 1.0 - &share);
    let near = Expr::select(
        share.clone().lt(0.5),
        &low + &width * &share,
        &high - &width * &rest,
    );
    let point = Expr::select(width.is_finite(), near, &low * rest + &high * share);
    Expr::select(low.clone().eq(high), low, point)
}

macro_rules! of_floats {
    ([$($receiver:tt)*] $this:ident) => {
        /// The [`quantile`](Self::quantile) at 0.5. Waits for it.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?;
        /// assert_eq!(x.median()?, 2.5);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn median($($receiver)*) -> Result<T> {
            during("median", || $this.quantile(0.5))
        }

        /// [`median`](Self::median) into `out`, which has one element. It does not wait.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?;
        /// let mut out = Array::zeros(x.device(), [])?;
        /// x.median_into(&mut out)?;
        /// assert_eq!(out.get([])?, 2.5);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn median_into($($receiver)*, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("median_into", || $this.quantile_into(0.5, out))
        }

        /// The [`median`](Self::median) along `axes`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?.into_shape([2, 2])?;
        /// assert_eq!(x.median_axis(0)?.to_vec()?, [3.5, 1.5]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn median_axis($($receiver)*, axes: impl Axes) -> Result<Array<T>> {
            during("median_axis", || $this.quantile_axis(axes, 0.5))
        }

        /// [`median_axis`](Self::median_axis) into `out`, which may keep those axes with extent 1.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?.into_shape([2, 2])?;
        /// let mut out = Array::zeros(x.device(), [1, 2])?;
        /// x.median_axis_into(0, &mut out)?;
        /// assert_eq!(out.to_vec()?, [3.5, 1.5]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn median_axis_into($($receiver)*, axes: impl Axes, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("median_axis_into", || $this.quantile_axis_into(axes, 0.5, out))
        }

        /// What lies at position `q * (len - 1)` of the sorted elements, on the line between its two
        /// neighbours: NumPy's default method. `q` is from 0 to 1. Waits for the result.
        ///
        /// It is NaN if any element is, or if there are none. A long input is not sorted.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?;
        /// assert_eq!(x.quantile(0.25)?, 1.75);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "percentile")]
        pub fn quantile($($receiver)*, q: f64) -> Result<T> {
            during("quantile", || Quantiles::new($this.into_formula(), None, &q)?.new_array(false)?.get([]))
        }

        /// The [`quantile`](Self::quantile) at one level or several into `out`. It does not wait.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?;
        /// let mut out = Array::zeros(x.device(), [2])?;
        /// x.quantile_into([0.25, 0.75], &mut out)?;
        /// assert_eq!(out.to_vec()?, [1.75, 3.25]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn quantile_into($($receiver)*, q: impl Levels, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("quantile_into", || Quantiles::new($this.into_formula(), None, &q)?.store(output(out)))
        }

        /// The [`quantile`](Self::quantile) along `axes`, at one level or several.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?.into_shape([2, 2])?;
        /// assert_eq!(x.quantile_axis(1, 0.25)?.to_vec()?, [1.75, 2.25]);
        /// assert_eq!(x.quantile_axis([0, 1], [0.0, 1.0])?.to_vec()?, [1.0, 4.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "quantiles")]
        pub fn quantile_axis($($receiver)*, axes: impl Axes, q: impl Levels) -> Result<Array<T>> {
            during("quantile_axis", || Quantiles::new($this.into_formula(), Some(axes.list()), &q)?.new_array(axes.are_kept()))
        }

        /// [`quantile_axis`](Self::quantile_axis) into `out`, which may keep those axes with extent 1.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[4.0f32, 1.0, 3.0, 2.0])?.into_shape([2, 2])?;
        /// let mut out = Array::zeros(x.device(), [2])?;
        /// x.quantile_axis_into(1, 0.25, &mut out)?;
        /// assert_eq!(out.to_vec()?, [1.75, 2.25]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn quantile_axis_into($($receiver)*, axes: impl Axes, q: impl Levels, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("quantile_axis_into", || Quantiles::new($this.into_formula(), Some(axes.list()), &q)?.store(output(out)))
        }
    };
}
on_operands!(impl[T: Float] T, of_floats);
