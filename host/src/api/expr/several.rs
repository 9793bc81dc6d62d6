//! Several outputs from one pass.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::lower::{Target, lower, lower_and_store};
use super::node::Node;
use super::{Expr, Operand, planner};
use crate::api::array::output;
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::{AsViewMut, Result, Storable};

/// Something for each output.
pub(crate) type Each<T> = SmallVec<[T; 8]>;

pub(crate) trait OutputList<T> {
    fn list(&mut self) -> Each<Output<'_>>;
}

pub(crate) trait FormulaList<'a, T> {
    fn nodes(self) -> Each<Arc<Node>>;
}

pub(crate) trait Placeholders: Sized {
    /// New placeholders, and their nodes.
    fn new(outputs: &[Output<'_>]) -> (Self, Each<Arc<Node>>);
}

/// A tuple of 2 to 8 outputs, whose element types are the tuple `T`. Each is a `&mut` array, or a
/// mutable view. This trait is sealed.
///
/// ```
/// # use ironwarp::{assign_all, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[1, 2])?;
/// let mut out = Array::zeros(x.device(), [4])?;
/// assign_all(out.split_at_mut(0, 2)?, (&x, -&x))?; // two views
/// assert_eq!(out.to_vec()?, [1, 2, -1, -2]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of 2 to 8 outputs",
    note = "write `(&mut a, &mut b)`; for one output, use its own `assign` or `update`"
)]
pub trait Outputs<T>: OutputList<T> {
    /// A tuple with an [`Expr`] for the old elements of each.
    type Old<'a>: Placeholders;
}

/// A tuple of 2 to 8 [operands](Operand), whose element types are the tuple `T`. This trait is sealed.
///
/// ```
/// # use ironwarp::{assign_all, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[1, 2])?;
/// # let (mut odd, mut ones) = (Array::zeros(x.device(), [2])?, Array::zeros(x.device(), [2])?);
/// assign_all((&mut odd, &mut ones), ((&x % 2).eq(1), 1.0f32))?; // a formula and a scalar
/// assert_eq!((odd.to_vec()?, ones.to_vec()?), (vec![true, false], vec![1.0, 1.0]));
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of formulas for outputs of `{T}`",
    note = "give one formula for each output, in the same order and of its element type"
)]
pub trait Formulas<'a, T>: FormulaList<'a, T> {}

/// Calls `$action!` with the position, the element type and the own type of each item, for each
/// length of tuple.
macro_rules! each_tuple {
    ($action:ident) => {
        each_tuple!($action [0 T0 A0] 1 T1 A1, 2 T2 A2, 3 T3 A3, 4 T4 A4, 5 T5 A5, 6 T6 A6, 7 T7 A7,);
    };
    ($action:ident [$($done:tt)*] $nth:tt $T:ident $A:ident, $($rest:tt)*) => {
        $action!($($done)*, $nth $T $A);
        each_tuple!($action [$($done)*, $nth $T $A] $($rest)*);
    };
    ($action:ident $done:tt) => {};
}

macro_rules! tuple {
    ($($nth:tt $T:ident $A:ident),*) => {
        impl<$($T: Storable, $A: AsViewMut<$T>),*> OutputList<($($T,)*)> for ($($A,)*) {
            fn list(&mut self) -> Each<Output<'_>> {
                smallvec![$(output(&mut self.$nth)),*]
            }
        }
        impl<$($T: Storable, $A: AsViewMut<$T>),*> Outputs<($($T,)*)> for ($($A,)*) {
            type Old<'a> = ($(Expr<'a, $T>,)*);
        }

        impl<'a, $($T: Storable, $A: Operand<'a, $T>),*> FormulaList<'a, ($($T,)*)> for ($($A,)*) {
            fn nodes(self) -> Each<Arc<Node>> {
                smallvec![$(self.$nth.into_formula().node),*]
            }
        }
        impl<'a, $($T: Storable, $A: Operand<'a, $T>),*> Formulas<'a, ($($T,)*)> for ($($A,)*) {}

        impl<$($T: Storable),*> Placeholders for ($(Expr<'_, $T>,)*) {
            fn new(outputs: &[Output<'_>]) -> (Self, Each<Arc<Node>>) {
                let old = ($(Expr::<$T>::placeholder(&outputs[$nth].layout),)*);
                let nodes = smallvec![$(Arc::clone(&old.$nth.node)),*];
                (old, nodes)
            }
        }
    };
}
each_tuple!(tuple);
pub(crate) use each_tuple;

/// [`assign`](crate::Array::assign) for 2 to 8 outputs of any types, in one pass.
///
/// What the formulas share is read and computed once. The outputs have one shape, to which each
/// formula is broadcast. If any argument is refused, no output is written. A
/// [matrix product](Expr::matmul) in the formulas is stored first, in a temporary.
///
/// ```
/// use ironwarp::{assign_all, prelude::*};
///
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 3.0])?;
/// let mut squares = Array::zeros(x.device(), [2])?;
/// let mut large = Array::zeros(x.device(), [2])?;
/// assign_all((&mut squares, &mut large), (x.square(), x.square().gt(4.0)))?;
/// assert_eq!((squares.to_vec()?, large.to_vec()?), (vec![1.0, 9.0], vec![false, true]));
/// # Ok::<(), ironwarp::Error>(())
/// ```
///
/// No formula can read an output. Use [`update_all`] for that.
///
/// ```compile_fail,E0502
/// # use ironwarp::{assign_all, prelude::*};
/// let mut a = Array::<f32>::zeros(&Device::cpu(), [4])?;
/// let mut b = a.to_array()?;
/// assign_all((&mut a, &mut b), (1.0, &a))?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn assign_all<'a, T>(mut outputs: impl Outputs<T>, values: impl Formulas<'a, T>) -> Result<()> {
    during("assign_all", || {
        store(&values.nodes(), &outputs.list(), &[])
    })
}

/// [`update`](crate::Array::update) for 2 to 8 outputs, on the terms of [`assign_all`].
///
/// The closure gets a placeholder for each. Every formula sees the old elements of every output.
///
/// ```
/// use ironwarp::{prelude::*, update_all};
///
/// let mut re = Array::from_slice(&Device::best(), &[3.0f32])?;
/// let mut im = Array::from_slice(re.device(), &[2.0f32])?;
/// update_all((&mut re, &mut im), |(re, im)| (&re * &re - &im * &im, 2.0 * re * im))?;
/// assert_eq!((re.get([0])?, im.get([0])?), (5.0, 12.0));
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn update_all<'a, T, O: Outputs<T>, F: Formulas<'a, T>>(
    mut outputs: O,
    formulas: impl FnOnce(O::Old<'a>) -> F,
) -> Result<()> {
    let outputs = outputs.list();
    let (old, placeholders) = Placeholders::new(&outputs);
    let new = formulas(old).nodes();
    during("update_all", || store(&new, &outputs, &placeholders))
}

/// `placeholders` has one for each output, or none.
fn store(formulas: &[Arc<Node>], outputs: &[Output<'_>], placeholders: &[Arc<Node>]) -> Result<()> {
    let mut targets = Each::<Target<'_>>::new();
    for (nth, out) in outputs.iter().enumerate() {
        let (first, own) = (outputs[0].layout.shape(), out.layout.shape());
        if own != first {
            fail!(
                Shape,
                "output 0 has shape {first:?}, but output {nth} has {own:?}"
            );
        }
        check_same_device(outputs[0].device(), out.device())?;
        targets.push((out.view(), placeholders.get(nth).map(|old| &**old)));
    }
    let is_complex = outputs.iter().any(|out| out.source.dtype().is_complex());
    match is_complex || formulas.iter().any(|formula| formula.height() > 0) {
        true => planner::store_several(formulas, &targets, outputs),
        false => lower_and_store(formulas, &targets, outputs),
    }
}

/// Formulas that go into one pass. Their stages have been computed.
pub(crate) struct Together<'a>(Vec<Arc<Node>>, PhantomData<&'a ()>);

impl<'a> Together<'a> {
    /// `out` is one of the arrays that they are meant for.
    pub(crate) fn new(formulas: &[&Expr<'a, ()>], out: &Strided<'_>) -> Result<Self> {
        let nodes = Each::from_iter(formulas.iter().map(|formula| &formula.node));
        let settled = match formulas.iter().any(|formula| formula.has_stages()) {
            true => planner::settle(&nodes, Some(out), &|_| Ok(()))?,
            false => nodes.into_iter().cloned().collect(),
        };
        Ok(Self(settled, PhantomData))
    }

    /// The job whose results are some of them.
    pub(crate) fn to_job(&self, formulas: Range<usize>) -> Result<Job<'_>> {
        let mut job = Job::default();
        let values = lower(&self.0[formulas], &[], &mut job)?;
        job.program.results.extend_from_slice(&values);
        Ok(job)
    }
}
