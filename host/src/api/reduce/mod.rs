//! Operations that combine the elements of an expression: reductions, scans and their like.

mod axes;
mod histogram;
mod indexed;
mod kinds;
mod linear;
mod methods;
mod pack;
pub mod pending;
mod rows;
mod scan;
mod several;
mod transposed;

use ironwarp_kernels::reducers;
use ironwarp_kernels::scalar::Scalar;

pub(crate) use axes::AxisSet;
pub use axes::{Axes, Keep};
pub(crate) use histogram::{bin_count, equal_bins};
pub(crate) use indexed::check_indices;
pub(crate) use kinds::{max, norm, working_sum};
pub use several::reduce_all_into;

use crate::api::array::fill;
use crate::api::expr::{Finish, Foldable};
use crate::dispatch::capture;
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::{Meanwhile, Output, read_back};
use crate::memory::storage::Strided;
use crate::plan::Reducer;
use crate::plan::layout::Layout;
use crate::{Array, Element, Expr, Result};

/// The last step, given the number of elements that each result folds.
type FinishOf<'f, S, U> = &'f (dyn Fn(usize) -> Finish<S, U> + Sync);

/// A reduction of some formula, through results of type `S`, to elements of type `U`. Its axes are
/// still open.
pub(crate) struct Reduction<'a, 'f, S: 'static, U: 'static> {
    items: Expr<'a, ()>,
    reducer: &'static Reducer,
    finish: FinishOf<'f, S, U>,
    /// The result of no elements, if there is one.
    empty: Option<U>,
}

/// A reduction that is lowered, and whose inputs are checked.
struct Prepared<'p, 'j> {
    job: &'p mut Job<'j>,
    layout: Layout,
    along: AxisSet,
}

impl<'a, 'f, S: Scalar, U: Element> Reduction<'a, 'f, S, U> {
    pub(crate) fn new<R: reducers::Reducer<Output = S>>(
        items: Expr<'a, R::Item>,
        finish: FinishOf<'f, S, U>,
        empty: Option<U>,
    ) -> Self {
        Self {
            items: items.untyped(),
            reducer: Reducer::of::<R>(),
            finish,
            empty,
        }
    }

    /// The same reduction with its stages computed, once its arguments have passed their checks.
    #[inline(never)]
    fn settled(&self, axes: Option<&[usize]>, out: Option<&Strided<'_>>) -> Result<Self> {
        let check = |layout: &Layout| {
            let along = AxisSet::new(layout, axes)?;
            out.map_or(Ok(()), |out| along.check_reduced(layout, &out.layout))
        };
        let items = self.items.clone().settled(out, &check)?;
        Ok(Self { items, ..*self })
    }

    /// With no `axes`, along all.
    #[inline]
    fn prepare<'p, 'j>(
        &'j self,
        job: &'p mut Job<'j>,
        axes: Option<&[usize]>,
    ) -> Result<Prepared<'p, 'j>> {
        let layout = self.items.lower_as_result(job)?;
        let along = AxisSet::new(&layout, axes)?;
        Ok(Prepared { job, layout, along })
    }

    /// `out` is on the inputs' device, and has the reduced shape.
    fn run(
        &self,
        Prepared { job, layout, along }: &mut Prepared<'_, '_>,
        out: Output<'_>,
    ) -> Result<()> {
        let len = along.len_in(layout);
        if out.layout.len() == 0 {
            return Ok(());
        }
        if len == 0 {
            let empty = self.empty.ok_or_else(|| along.has_no_elements(layout))?;
            return fill(out, empty);
        }
        let finish = (self.finish)(len).to_program(job);
        job.reduce(layout, along.bits(), (self.reducer, &finish), out)
    }

    /// Stores the results in `out`, which has the reduced shape, or keeps those axes with extent 1.
    pub(crate) fn store(&self, axes: Option<&[usize]>, out: Output<'_>) -> Result<()> {
        if self.items.has_stages() {
            let Some((stage, axis, along)) = self.foldable(axes) else {
                return self.settled(axes, Some(&out))?.store(axes, out);
            };
            check_same_device(stage.device(), out.device())?;
            along.check_reduced(stage.layout(), &out.layout)?;
            return self.fold(&stage, axis, out);
        }
        let mut job = Job::default();
        let mut prepared = self.prepare(&mut job, axes)?;
        let Prepared { job, layout, along } = &prepared;
        if !job.inputs.is_empty() {
            check_same_device(job.device(), out.device())?;
        }
        along.check_reduced(layout, &out.layout)?;
        self.run(&mut prepared, out)
    }

    #[inline(never)]
    fn foldable(&self, axes: Option<&[usize]>) -> Option<(Foldable<'_>, usize, AxisSet)> {
        let &[axis] = axes? else {
            return None;
        };
        let stage = self.items.foldable()?;
        let along = AxisSet::new(stage.layout(), axes).ok()?;
        Some((stage, axis, along))
    }

    fn fold(&self, stage: &Foldable<'_>, axis: usize, out: Output<'_>) -> Result<()> {
        let finish = (self.finish)(stage.layout().shape()[axis]);
        stage.reduce(axis, self.reducer, &|job| finish.to_program(job), out)
    }

    fn new_array(&self, prepared: &mut Prepared<'_, '_>, keeps: bool) -> Result<Array<U>> {
        let layout = prepared.along.reduced(&prepared.layout, keeps)?;
        Array::written_by(prepared.job.device(), layout, |out| self.run(prepared, out))
    }

    /// The results in a new array. If it `keeps` the axes, they have extent 1.
    pub(crate) fn along(&self, axes: &[usize], keeps: bool) -> Result<Array<U>> {
        if self.items.has_stages() {
            let Some((stage, axis, along)) = self.foldable(Some(axes)) else {
                return self.settled(Some(axes), None)?.along(axes, keeps);
            };
            let layout = along.reduced(stage.layout(), keeps)?;
            return Array::written_by(stage.device(), layout, |out| self.fold(&stage, axis, out));
        }
        self.new_array(&mut self.prepare(&mut Job::default(), Some(axes))?, keeps)
    }

    /// The result of all elements, on the host. `None` if there are none, and that has no result.
    pub(crate) fn of_all(&self) -> Result<Option<U>> {
        self.of_all_during(None)
    }

    /// [`Self::of_all`], which does the other work too unless there are no elements.
    pub(crate) fn of_all_during(&self, meanwhile: Meanwhile<'_>) -> Result<Option<U>> {
        capture::refuse("reading a result on the host")?;
        if self.items.has_stages() {
            return self.settled(None, None)?.of_all_during(meanwhile);
        }
        let mut job = Job::default();
        let mut prepared = self.prepare(&mut job, None)?;
        if prepared.layout.len() == 0 {
            return Ok(self.empty);
        }
        let device = prepared.job.device();
        read_back(device, |out| self.run(&mut prepared, out), meanwhile).map(Some)
    }
}
