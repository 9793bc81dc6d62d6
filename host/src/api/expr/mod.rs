//! Lazy formulas over arrays.

mod common;
mod complex;
mod finish;
mod gather;
mod lower;
mod methods;
mod node;
mod operand;
mod operators;
mod planner;
mod powers;
mod several;
mod shape;
mod sources;
mod split;
mod stage;
mod views;

use std::fmt;
use std::marker::PhantomData;
use std::slice;
use std::sync::Arc;

use ironwarp_kernels::functions;
use ironwarp_kernels::reducers;

pub(crate) use finish::Finish;
pub(crate) use gather::checked_indices;
pub use lower::{MAX_INPUTS, MAX_OPERATIONS};
use node::{Node, Operation};
pub(crate) use operand::HostSlice;
pub use operand::{IntoExpr, Operand};
pub(crate) use planner::Foldable;
pub(crate) use several::{Each, Together, each_tuple};
pub use several::{Formulas, Outputs, assign_all, update_all};
pub(crate) use stage::{Enclosing, Stage};

use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::error::during;
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::Layout;
use crate::plan::{Function, Reducer, Source, Value};
use crate::{Array, Element, Error, Result, Storable};

/// A formula whose elements are of type `T`, over arrays that it borrows for `'a`.
///
/// Building one computes nothing. [`eval`](Self::eval), [`assign`](Array::assign) and
/// [`update`](Array::update) run all of it in one pass over memory, with no temporary arrays.
/// Shapes broadcast by NumPy's rules; those calls report shapes that don't. A formula with
/// [matrix products](Self::matmul) or [transforms](Self::fft) takes a pass for each, and may need temporaries. So may one with
/// very many [views](Self::slice) of one part.
///
/// Cloning is cheap, and a clone that is used twice is computed once. On a GPU each formula is
/// compiled on first use. New scalars reuse that kernel, and all sizes share a few.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let x = Array::from_slice(&Device::best(), &[0.0f32, 1.0, 2.0])?;
/// let t = 2.0 * &x - 1.0;
/// let y = Expr::select(x.gt(0.0), &t * &t, -1.0).eval()?;
/// assert_eq!(y.to_vec()?, [-1.0, 1.0, 9.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
///
/// It can't outlive its inputs:
///
/// ```compile_fail,E0505
/// # use ironwarp::prelude::*;
/// let x = Array::<f32>::zeros(&Device::cpu(), [4])?;
/// let doubled = &x * 2.0;
/// drop(x);
/// doubled.eval()?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression computes nothing until it is evaluated"]
pub struct Expr<'a, T> {
    /// Carries no lifetime, so that a finished expression needn't be dropped to free its inputs.
    node: Arc<Node>,
    inputs: PhantomData<&'a T>,
}

impl<'a, T> Expr<'a, T> {
    /// `node` gives `T`, and its views are valid for `'a`.
    fn new(node: Node) -> Self {
        Self::of_node(Arc::new(node))
    }

    fn of_node(node: Arc<Node>) -> Self {
        Self {
            node,
            inputs: PhantomData,
        }
    }

    /// A formula whose evaluation reports `error`.
    pub(crate) fn invalid(error: Error) -> Self {
        Self::new(Node::Invalid(error))
    }

    fn call<F: functions::Function<Output = T>>(arguments: [Option<Arc<Node>>; 3]) -> Self {
        Self::of_operation(Operation::Function(Function::of::<F>()), arguments)
    }

    /// `operation` takes the elements of `arguments`, and gives `T`.
    #[inline]
    fn of_operation(operation: Operation, arguments: [Option<Arc<Node>>; 3]) -> Self {
        Self::new(Node::call(operation, arguments))
    }

    /// A user's function, or the reason that evaluation will give for there being none.
    ///
    /// # Safety
    /// It takes the elements of `arguments`, and gives `T`.
    pub(crate) unsafe fn of_function(
        function: Result<&'static Function>,
        arguments: [Option<Expr<'a, ()>>; 3],
    ) -> Self {
        let arguments = arguments.map(|argument| argument.map(|argument| argument.node));
        Self::new(function.map_or_else(Node::Invalid, |function| {
            Node::call(Operation::Function(function), arguments)
        }))
    }

    pub(crate) fn unary<F: functions::Function<A = T>>(self) -> Expr<'a, F::Output> {
        Expr::call::<F>([Some(self.node), None, None])
    }

    /// For a pass that holds whole lines: the result of each element's line.
    pub(crate) fn fold<R: reducers::Reducer<Item = T>>(self) -> Expr<'a, R::Output> {
        Expr::new(Node::call(
            Operation::Fold(Reducer::of::<R>()),
            [Some(self.node), None, None],
        ))
    }

    /// `U` is `T`, or the caller keeps track of the type.
    pub(crate) fn retyped<U>(self) -> Expr<'a, U> {
        Expr::of_node(self.node)
    }

    pub(crate) fn untyped(self) -> Expr<'a, ()> {
        self.retyped()
    }

    /// Its elements, if it is only an array or a view.
    pub(crate) fn memory(&self) -> Option<&Strided<'_>> {
        self.node.memory()
    }

    /// The same for any lifetime, if it is only a scalar.
    pub(crate) fn as_scalar<'b>(&self) -> Option<Expr<'b, T>> {
        matches!(*self.node, Node::Scalar(..)).then(|| Expr::of_node(Arc::clone(&self.node)))
    }

    /// Adds the formula, which has no stages, to `job`.
    pub(crate) fn lower<'j>(&'j self, job: &mut Job<'j>) -> Result<Value> {
        Ok(lower::lower(slice::from_ref(&self.node), &[], job)?[0])
    }

    /// The job whose result is this formula, and the packed layout of its shape. The inputs are
    /// on one device.
    #[inline]
    pub(crate) fn to_job(&self) -> Result<(Job<'_>, Layout)> {
        let mut job = Job::default();
        let layout = self.lower_as_result(&mut job)?;
        Ok((job, layout))
    }

    /// [`Self::to_job`] into an empty job. A job is so large that moving it shows in a small call.
    pub(crate) fn lower_as_result<'j>(&'j self, job: &mut Job<'j>) -> Result<Layout> {
        let value = self.lower(job)?;
        job.program.results.push(value);
        job.check_device(job.device())?;
        job.layout()
    }
}

impl<'a, T: Storable> Expr<'a, T> {
    pub(crate) fn owning(array: Array<T>) -> Self {
        let (elements, storage) = array.into_parts();
        Self::new(Node::Owned(elements, storage))
    }

    /// The elements from the start of `storage`.
    ///
    /// # Safety
    /// It holds those of `layout`, and nothing writes them any more.
    pub(crate) unsafe fn sharing(storage: Arc<Storage>, layout: Layout) -> Self {
        Self::new(Node::owning(storage, Source::Memory(T::DTYPE), layout))
    }

    pub(crate) fn binary<F: functions::Function<A = T>>(
        self,
        other: impl Operand<'a, F::B>,
    ) -> Expr<'a, F::Output>
    where
        F::B: Element,
        F::Output: Element,
    {
        Expr::call::<F>([Some(self.node), Some(other.into_formula().node), None])
    }

    pub(crate) fn ternary<F: functions::Function<A = T>>(
        self,
        second: impl Operand<'a, F::B>,
        third: impl Operand<'a, F::C>,
    ) -> Expr<'a, F::Output>
    where
        F::B: Element,
        F::C: Element,
        F::Output: Element,
    {
        Expr::call::<F>(
            [
                self.node,
                second.into_formula().node,
                third.into_formula().node,
            ]
            .map(Some),
        )
    }

    /// The elements at `addresses`.
    ///
    /// # Safety
    /// Each is that of a `T` on the device that evaluates this, and nothing writes it during `'a`.
    /// A failed evaluation reads none of them.
    pub(crate) unsafe fn load(addresses: Expr<'a, u64>) -> Self {
        Self::new(Node::call(
            Operation::Load(T::DTYPE),
            [Some(addresses.node), None, None],
        ))
    }

    /// It stands for the old elements of an output with this layout.
    pub(crate) fn placeholder(out: &Layout) -> Self {
        Self::new(Node::Placeholder(*out))
    }

    /// `if_true` where `mask` is set, and `if_false` elsewhere.
    #[doc(alias = "where")]
    pub fn select(
        mask: impl Operand<'a, bool>,
        if_true: impl Operand<'a, T>,
        if_false: impl Operand<'a, T>,
    ) -> Self {
        let arguments = [
            mask.into_formula().node,
            if_true.into_formula().node,
            if_false.into_formula().node,
        ];
        Self::of_operation(Self::selection(), arguments.map(Some))
    }

    /// Computes the elements into a new array, on the inputs' device. A formula of scalars alone
    /// gives rank 0 on the CPU.
    pub fn eval(&self) -> Result<Array<T>> {
        during("eval", || {
            if self.needs_planner() {
                return self.eval_in_passes();
            }
            let (mut job, layout) = self.to_job()?;
            let (device, value) = (job.device(), job.program.results[0]);
            Array::written_by(device, layout, |out| job.store(&[(value, out)]))
        })
    }

    /// The shape that [`eval`](Self::eval) would give.
    pub fn shape(&self) -> Result<Vec<usize>> {
        let layout = during("shape", || match self.has_stages() {
            true => self.layout_of_passes(),
            false => Ok(self.to_job()?.1),
        })?;
        Ok(layout.shape().to_vec())
    }
}

/// Stores `value` in `out`, whose old elements `old` stands for.
pub(crate) fn store<T: Storable>(
    value: &Expr<'_, T>,
    out: Output<'_>,
    old: Option<&Expr<'_, T>>,
) -> Result<()> {
    if value.needs_planner() {
        return planner::store(&value.node, out, old.map(|old| &*old.node));
    }
    let mut job = Job::default();
    let target = (out.view(), old.map(|old| &*old.node));
    let values = lower::lower(slice::from_ref(&value.node), &[target], &mut job)?;
    job.store(&[(values[0], out)])
}

impl<T: Storable> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Expr");
        fields.field("element", &T::DTYPE.name());
        match self.shape() {
            Ok(shape) => fields.field("shape", &shape),
            Err(error) => fields.field("error", &error),
        };
        fields.finish_non_exhaustive()
    }
}

/// Stamps `$methods!` onto expressions and the three array types. It gets the receiver under
/// which `self.into_formula()` is an `Expr<'a, T>`.
macro_rules! on_operands {
    (impl[$($parameter:tt)*] $element:ty, $methods:ident) => {
        impl<'a, $($parameter)*> $crate::Expr<'a, $element> {
            $methods!([self] self);
        }
        $crate::api::array::on_arrays!(impl[$($parameter)*] $element, $methods);
    };
}
pub(crate) use on_operands;
