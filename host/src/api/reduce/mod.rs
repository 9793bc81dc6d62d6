//! Operations that combine the elements of an expression: reductions, scans and their like.

mod axes;
mod indexed;
mod kinds;
mod methods;
mod rows;
mod scan;

use ironwarp_kernels::reducers;

pub use axes::Axes;
pub(crate) use kinds::{norm, working_sum};

use crate::api::array::{fill, read_one};
use crate::dispatch::job::{Job, check_same_device};
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{AxisWork, Reducer, Step, Value};
use crate::{Array, Element, Expr, Result};
use axes::AxisSet;

/// Appends the steps from a reducer's result, and the number of elements, to the output's value.
pub(crate) type Finish<'f> = &'f dyn Fn(&mut Job<'_>, Value, usize) -> Value;

/// A reduction of some formula to elements of type `U`, whose axes are still open.
pub(crate) struct Reduction<'a, 'f, U> {
    items: Expr<'a, ()>,
    reducer: &'static Reducer,
    finish: Finish<'f>,
    /// The result of no elements, if there is one.
    empty: Option<U>,
}

/// A reduction that is lowered, and whose inputs are checked.
struct Prepared<'j> {
    job: Job<'j>,
    layout: Layout,
    along: AxisSet,
}

impl<'a, 'f, U: Element> Reduction<'a, 'f, U> {
    /// `finish` gives `U`.
    pub(crate) fn new<R: reducers::Reducer>(
        items: Expr<'a, R::Item>,
        finish: Finish<'f>,
        empty: Option<U>,
    ) -> Self {
        Self {
            items: items.untyped(),
            reducer: Reducer::of::<R>(),
            finish,
            empty,
        }
    }

    /// With no `axes`, along all.
    fn prepare(&self, axes: Option<&[usize]>) -> Result<Prepared<'_>> {
        let (job, layout) = self.items.to_job()?;
        let along = AxisSet::new(&layout, axes)?;
        Ok(Prepared { job, layout, along })
    }

    /// # Safety
    /// The caller has `out` to itself. It holds `U`, on the inputs' device, in the reduced shape.
    unsafe fn run(
        &self,
        Prepared { job, layout, along }: &mut Prepared<'_>,
        out: &Strided<'_>,
    ) -> Result<()> {
        let len = along.len_in(layout);
        if out.layout.len() == 0 {
            return Ok(());
        }
        if len == 0 {
            let Some(empty) = self.empty else {
                fail!(
                    Shape,
                    "there are no elements along {along} of shape {:?}",
                    layout.shape()
                );
            };
            // SAFETY: the caller's promise.
            return unsafe { fill(out, empty) };
        }
        let finish = job.side_program(|job| {
            let result = job.push(Step::Input(0, self.reducer.output));
            (self.finish)(job, result, len)
        });
        let out = out.part(out.layout.reshape(&along.collapsed(layout))?);
        let work = AxisWork::Reduce {
            reducer: self.reducer,
            finish: &finish,
        };
        // SAFETY: the caller's promise.
        unsafe { job.along_lines(layout, along.bits(), work, &out) }
    }

    /// Stores the results in `out`, which has the reduced shape, or keeps those axes with extent 1.
    ///
    /// # Safety
    /// The caller has `out` to itself, and it holds `U`.
    pub(crate) unsafe fn store(&self, axes: Option<&[usize]>, out: &Strided<'_>) -> Result<()> {
        let mut prepared = self.prepare(axes)?;
        let Prepared { job, layout, along } = &prepared;
        if !job.inputs.is_empty() {
            check_same_device(job.device(), out.device())?;
        }
        let (reduced, shape) = (along.removed(layout), out.layout.shape());
        if shape != &*reduced && shape != &*along.collapsed(layout) {
            fail!(
                Shape,
                "reducing shape {:?} along {along} gives {reduced:?}, but the output has {shape:?}",
                layout.shape()
            );
        }
        // SAFETY: the caller's promise, and those checks.
        unsafe { self.run(&mut prepared, out) }
    }

    fn new_array(&self, prepared: &mut Prepared<'_>) -> Result<Array<U>> {
        let layout = Layout::packed(&prepared.along.removed(&prepared.layout))?;
        // SAFETY: the new array is ours.
        Array::written_by(prepared.job.device(), layout, |out| unsafe {
            self.run(prepared, out)
        })
    }

    pub(crate) fn along(&self, axes: &[usize]) -> Result<Array<U>> {
        self.new_array(&mut self.prepare(Some(axes))?)
    }

    /// The result of all elements, on the host. `None` if there are none, and that has no result.
    pub(crate) fn of_all(&self) -> Result<Option<U>> {
        crate::dispatch::capture::refuse("reading a result on the host")?;
        let mut prepared = self.prepare(None)?;
        if prepared.layout.len() == 0 {
            return Ok(self.empty);
        }
        if prepared.job.device().is_gpu() {
            return read_one(crate::api::array::Elements::raw(
                &self.new_array(&mut prepared)?,
            ))
            .map(Some);
        }
        let mut value = U::default();
        let out = Strided::on_host(&raw mut value, Layout::vector(1)).on(prepared.job.device());
        // SAFETY: `value` is ours.
        unsafe { self.run(&mut prepared, &out)? };
        Ok(Some(value))
    }
}
