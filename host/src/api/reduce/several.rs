//! Several reductions in one pass.

use std::fmt;
use std::marker::PhantomData;

use ironwarp_kernels::scalar::Scalar;
use smallvec::smallvec;

use super::axes::AxisSet;
use super::{Axes, Reduction};
use crate::api::array::fill;
use crate::api::expr::{Each, Outputs, Together, each_tuple};
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::plan::layout::Layout;
use crate::plan::{Program, Reducer};
use crate::{Element, Expr, Result};

/// What is left of a reduction's types.
trait Ending: Send + Sync {
    /// The last step for lines of `len`. Its scalars are added to those of `job`.
    fn finish(&self, len: usize, job: &mut Job<'_>) -> Program;

    fn has_result_of_nothing(&self) -> bool;

    /// Stores that result.
    fn fill(&self, out: Output<'_>) -> Result<()>;
}

impl<S: Scalar, U: Element> Ending for (super::FinishOf<'static, S, U>, Option<U>) {
    fn finish(&self, len: usize, job: &mut Job<'_>) -> Program {
        (self.0)(len).to_program(job)
    }

    fn has_result_of_nothing(&self) -> bool {
        self.1.is_some()
    }

    fn fill(&self, out: Output<'_>) -> Result<()> {
        self.1.map_or(Ok(()), |empty| fill(out, empty))
    }
}

pub(crate) struct Part<'a> {
    items: Expr<'a, ()>,
    reducer: &'static Reducer,
    ending: Box<dyn Ending>,
}

/// A reduction to elements of type `T`, which waits for [`reduce_all_into`] to give it axes and an
/// output.
///
/// ```
/// # use ironwarp::{prelude::*, reduce, reduce_all_into};
/// let x = Array::from_slice(&Device::best(), &[3, 9, 1])?;
/// let (mut low, mut high) = (Array::zeros(x.device(), [])?, Array::zeros(x.device(), [])?);
/// let (min, max): (reduce::Pending<'_, i32>, _) = (reduce::min(&x), reduce::max(&x)); // no work yet
/// reduce_all_into((min, max), 0, (&mut low, &mut high))?;
/// assert_eq!((low.get([])?, high.get([])?), (1, 9));
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[must_use = "a reduction computes nothing until it is given to `reduce_all_into`"]
pub struct Pending<'a, T>(pub(super) Part<'a>, PhantomData<T>);

impl<'a, T: Element> Pending<'a, T> {
    pub(super) fn new<S: Scalar>(reduction: Reduction<'a, 'static, S, T>) -> Self {
        let part = Part {
            items: reduction.items,
            reducer: reduction.reducer,
            ending: Box::new((reduction.finish, reduction.empty)),
        };
        Self(part, PhantomData)
    }
}

impl<T> fmt::Debug for Pending<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

pub(crate) trait PartList<'a, T> {
    fn parts(self) -> Each<Part<'a>>;
}

/// A tuple of 2 to 8 [`Pending`] reductions, whose results' types are the tuple `T`. This trait is sealed.
///
/// ```
/// # use ironwarp::{prelude::*, reduce, reduce_all_into};
/// fn range(x: &Array<i32>) -> impl reduce::Reductions<'_, (i32, i32)> {
///     (reduce::min(x), reduce::max(x))
/// }
/// let x = Array::from_slice(&Device::best(), &[3, 9, 1])?;
/// # let (mut low, mut high) = (Array::zeros(x.device(), [])?, Array::zeros(x.device(), [])?);
/// reduce_all_into(range(&x), 0, (&mut low, &mut high))?;
/// assert_eq!((low.get([])?, high.get([])?), (1, 9));
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of reductions for outputs of `{T}`",
    note = "give one for each output, in the same order: `(reduce::sum(&x), reduce::max(&x))`"
)]
pub trait Reductions<'a, T>: PartList<'a, T> {}

macro_rules! tuple {
    ($($nth:tt $T:ident $A:ident),*) => {
        impl<'a, $($T),*> PartList<'a, ($($T,)*)> for ($(Pending<'a, $T>,)*) {
            fn parts(self) -> Each<Part<'a>> {
                smallvec![$(self.$nth.0),*]
            }
        }
        impl<'a, $($T),*> Reductions<'a, ($($T,)*)> for ($(Pending<'a, $T>,)*) {}
    };
}
each_tuple!(tuple);

/// Stores 2 to 8 [reductions](crate::reduce) along `axes`, in one pass and without waiting.
///
/// Their formulas have one shape, and what they share is read and computed once. Each result has the
/// bits that it has alone, and each output is as for [`sum_axis_into`](Expr::sum_axis_into). If any
/// argument is refused, no output is written.
///
/// A pass carries 64 bytes of partial results, and any more take a further one: a sum, a minimum or a
/// maximum takes 4 or 8 bytes, a position 12 or 16, and a variance 16 or 24. Under
/// [`for_host_data`](crate::Device::for_host_data) each reduction is a pass of its own, and
/// [`Device::auto`](crate::Device::auto) keeps a shared pass on the CPU.
///
/// ```
/// use ironwarp::{prelude::*, reduce, reduce_all_into};
///
/// let x = Array::from_slice(&Device::best(), &[0.0f32, 1.0, 4.0])?;
/// let gaps = (&x - x.insert_axis(1)?).abs(); // between all pairs, and never stored
/// let mut mean = Array::zeros(x.device(), [3])?;
/// let mut furthest = Array::zeros(x.device(), [3])?;
/// reduce_all_into((reduce::mean(&gaps * 3.0), reduce::argmax(&gaps)), 1, (&mut mean, &mut furthest))?;
/// assert_eq!((mean.to_vec()?, furthest.to_vec()?), (vec![5.0, 4.0, 7.0], vec![2, 2, 0]));
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn reduce_all_into<'a, T>(
    reductions: impl Reductions<'a, T>,
    axes: impl Axes,
    mut outputs: impl Outputs<T>,
) -> Result<()> {
    during("reduce_all_into", || {
        store(&reductions.parts(), axes.list(), &outputs.list())
    })
}

/// The formulas' one layout, and the axes in it.
fn check(parts: &[Part<'_>], axes: &[usize], outputs: &[Output<'_>]) -> Result<(Layout, AxisSet)> {
    let layout = parts[0].items.layout()?;
    let along = AxisSet::new(&layout, Some(axes))?;
    for (nth, (part, out)) in parts.iter().zip(outputs).enumerate() {
        let own = if nth == 0 {
            layout
        } else {
            part.items.layout()?
        };
        if !own.has_shape_of(&layout) {
            let (first, own) = (layout.shape(), own.shape());
            fail!(
                Shape,
                "formula 0 has shape {first:?}, but formula {nth} has {own:?}"
            );
        }
        check_same_device(outputs[0].device(), out.device())?;
        along.check_reduced(&layout, &out.layout)?;
        if layout.len() == 0 && out.layout.len() > 0 && !part.ending.has_result_of_nothing() {
            return Err(along.has_no_elements(&layout));
        }
    }
    Ok((layout, along))
}

pub(super) fn store(parts: &[Part<'_>], axes: &[usize], outputs: &[Output<'_>]) -> Result<()> {
    let (layout, along) = check(parts, axes, outputs)?;
    let items = Each::from_iter(parts.iter().map(|part| &part.items));
    let items = Together::new(&items, &outputs[0])?;
    let mut job = items.to_job(0..parts.len())?;
    job.check_device(outputs[0].device())?;
    if layout.len() == 0 {
        return (parts.iter().zip(outputs)).try_for_each(|(part, &out)| part.ending.fill(out));
    }
    let reducers = Each::from_iter(parts.iter().map(|part| part.reducer));
    let mut start = 0;
    while start < parts.len() {
        let pass =
            start..start + Job::reducers_in_one_pass(&reducers[start..], outputs[0].device());
        if pass.len() < parts.len() {
            job = items.to_job(pass.clone())?;
        }
        let finish = |part: &Part<'_>| part.ending.finish(along.len_in(&layout), &mut job);
        let finishes = Vec::from_iter(parts[pass.clone()].iter().map(finish));
        job.reduce_each(
            &layout,
            along.bits(),
            (&reducers[pass.clone()], &finishes),
            &outputs[pass.clone()],
        )?;
        start = pass.end;
    }
    Ok(())
}
