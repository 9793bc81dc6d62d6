//! Sums along axes that keep their type, followed by a formula of each sum.

use ironwarp_kernels::functions::Cast;
use ironwarp_kernels::reducers::{Accumulator, Sum};
use ironwarp_kernels::scalar::{DType, Scalar};

use crate::Result;
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Function, Program, Reducer, Step};

/// The library's sum tree, for sums of one type. Integers wrap, and 16-bit floats are rounded once.
pub(crate) struct Summation {
    pub(crate) dtype: DType,
    pub(crate) reducer: &'static Reducer,
    /// To the reducer's type, and back.
    widen: &'static Function,
    round: &'static Function,
}

impl Summation {
    /// For sums of type `S`, which are kept in `A`.
    pub(crate) const fn of<S: Scalar, A: Accumulator>() -> Self {
        Self {
            dtype: S::DTYPE,
            reducer: Reducer::of::<Sum<A>>(),
            widen: Function::of::<Cast<S, A>>(),
            round: Function::of::<Cast<A, S>>(),
        }
    }

    /// The job whose result is `items` in the reducer's type. They have that or the sums' type.
    pub(crate) fn job_of<'a>(&self, items: &'a Strided<'a>) -> Job<'a> {
        let mut job = Job::default();
        let mut value = job.input(items);
        if items.source.dtype() != self.reducer.item {
            assert!(items.source.dtype() == self.dtype);
            // SAFETY: the function takes the sums' type.
            value = unsafe { job.push(Step::call(self.widen, &[value])) };
        }
        job.program.results.push(value);
        job
    }

    /// Adds `items` along the axes whose bits are set, and stores `formula` of the sums, which are its
    /// first step and its input 0. `out` has an element for each sum.
    ///
    /// `room` is made if the sums need memory of their own. Later calls may use it for as many.
    pub(crate) fn store(
        &self,
        (items, along): (&Strided<'_>, u8),
        formula: &Job<'_>,
        out: Output<'_>,
        room: &mut Option<Temporary>,
    ) -> Result<()> {
        if items.layout.len() == 0 {
            return self.store_empty(formula, out);
        }
        let mut job = self.job_of(items);
        if formula.inputs.len() == 1 && !formula.program.has_user_functions() {
            job.scalars.clone_from(&formula.scalars);
            let finish = self.rounding_before(&formula.program);
            return job.reduce(&items.layout, along, (self.reducer, &finish), out);
        }
        let layout = Layout::packed(out.layout.shape())?;
        let room = match room {
            Some(room) => room,
            None => room.insert(Temporary::new(out.device(), &layout, self.dtype)?),
        };
        let finish = self.rounding_before(&Program::copying([self.dtype]));
        let sums = room.written_by(layout, |sums| {
            job.reduce(&items.layout, along, (self.reducer, &finish), sums)
        })?;
        store_formula_of(&sums, formula, out)
    }

    /// [`Self::store`] for sums of no items, which are +0.
    pub(crate) fn store_empty(&self, formula: &Job<'_>, out: Output<'_>) -> Result<()> {
        let layout = Layout::packed(&[])?;
        let mut room = Temporary::new(out.device(), &layout, self.dtype)?;
        let zero = room.written_by(layout, |zero| {
            let mut job = Job::default();
            let value = job.raw_scalar(0, self.dtype);
            job.store(&[(value, zero)])
        })?;
        store_formula_of(&zero, formula, out)
    }

    /// `formula`, for a first step in the reducer's type.
    fn rounding_before(&self, formula: &Program) -> Program {
        assert!(formula.steps[0] == Step::Input(0, self.dtype));
        let mut finish = formula.clone();
        if self.reducer.output != self.dtype {
            finish.steps[0] = Step::Input(0, self.reducer.output);
            finish.insert_after_first(self.round);
        }
        finish
    }
}

/// Stores `formula`, with `sums` for its input 0.
pub(crate) fn store_formula_of(
    sums: &Strided<'_>,
    formula: &Job<'_>,
    out: Output<'_>,
) -> Result<()> {
    let mut views: Vec<Strided<'_>> = formula.views().copied().collect();
    views[0] = *sums;
    let mut job = formula.reading(&views);
    job.store(&[(formula.program.results[0], out)])
}
