//! The last step of a reduction or a scan: a formula that is lowered once, and the scalars of one call.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use ironwarp_kernels::scalar::{DType, Scalar};
use smallvec::SmallVec;

use super::Expr;
use super::node::Node;
use crate::dispatch::job::Job;
use crate::plan::{Program, Step};

/// A formula's address and its argument's type, as the linker may merge formulas of different types.
type Key = (usize, DType);
type Programs = SmallVec<[(Key, Program); 16]>;

thread_local! {
    /// Building and lowering a formula costs as much as the rest of a small call. The programs are short
    /// enough to own no heap memory, so no destructor is needed, which would keep a plugin loaded.
    static LOWERED: ManuallyDrop<RefCell<Programs>> =
        const { ManuallyDrop::new(RefCell::new(SmallVec::new_const())) };
}

/// Turns a reducer's result of type `S` into an element of the output.
pub(crate) struct Finish<S: 'static, U: 'static> {
    formula: fn(Expr<'static, S>) -> Expr<'static, U>,
    parameters: [u64; 2],
}

impl<S: Scalar, U> Finish<S, U> {
    /// `formula` reads no array, and takes its scalars from [`Expr::parameter`].
    pub(crate) fn new(formula: fn(Expr<'static, S>) -> Expr<'static, U>) -> Self {
        Self {
            formula,
            parameters: [0; 2],
        }
    }

    /// Gives the first `N` parameters their values.
    pub(crate) fn with<P: Scalar, const N: usize>(mut self, values: [P; N]) -> Self {
        self.parameters[..N].copy_from_slice(&values.map(P::to_register));
        self
    }

    /// The formula's program. Its scalars are added to those of `job`.
    #[inline]
    pub(crate) fn to_program(&self, job: &mut Job<'_>) -> Program {
        let lower = || lower(&(self.formula)(Expr::input(0)).untyped());
        let mut program = cached((self.formula as usize, S::DTYPE), &lower);
        for step in &mut program.steps {
            if let Step::Scalar(number, _) = step {
                job.scalars.push(self.parameters[usize::from(*number)]);
                *number = job.scalars.len() as u16 - 1;
            }
        }
        program
    }
}

impl<T: Scalar> Expr<'static, T> {
    fn input(number: u16) -> Self {
        Self::new(Node::Argument(Step::Input(number, T::DTYPE)))
    }

    /// In a [`Finish`], the element of the output that is about to be replaced.
    pub(crate) fn old_output() -> Self {
        Self::input(1)
    }

    /// In a [`Finish`], a scalar that may differ between calls.
    pub(crate) fn parameter(number: u16) -> Self {
        Self::new(Node::Argument(Step::Scalar(number, T::DTYPE)))
    }
}

fn cached(key: Key, lower: &dyn Fn() -> Program) -> Program {
    LOWERED.with(|lowered| {
        let mut lowered = lowered.borrow_mut();
        let found = lowered.iter().position(|(known, _)| *known == key);
        let position = found.unwrap_or_else(|| {
            if lowered.len() == lowered.inline_size() {
                lowered.clear();
            }
            lowered.push((key, lower()));
            lowered.len() - 1
        });
        let Program { steps, results } = &lowered[position].1;
        // Unlike `clone`, this copies all elements at once.
        Program {
            steps: SmallVec::from_slice(steps),
            results: SmallVec::from_slice(results),
        }
    })
}

#[cold]
fn lower(formula: &Expr<'_, ()>) -> Program {
    let mut job = Job::default();
    let value = formula.lower(&mut job).expect("the formula is valid");
    assert!(
        job.inputs.is_empty() && job.scalars.is_empty() && !job.program.steps.spilled(),
        "the formula is short, and holds no array or scalar"
    );
    job.program.results.push(value);
    job.program
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cached_program_takes_each_calls_scalars_after_those_of_its_job() {
        let finish = |value: u64| {
            Finish::<u64, u64>::new(|sum| sum * Expr::<u64>::parameter(1)).with([0, value])
        };
        for earlier in 0..3 {
            let mut job = Job::default();
            job.scalars.resize(earlier.into(), 9);
            let value = u64::from(earlier) + 1;
            let program = finish(value).to_program(&mut job);
            assert_eq!(program.steps[1], Step::Scalar(earlier, DType::U64));
            assert_eq!(job.scalars[earlier.into()..], [value]);
        }
    }

    #[test]
    fn a_full_cache_stays_off_the_heap_and_gives_each_key_its_own_program() {
        for number in (0..40).chain(0..40) {
            let lower = || lower(&Expr::<u8>::input(number).untyped());
            let program = cached((number.into(), DType::U8), &lower);
            assert_eq!(program.steps[..], [Step::Input(number, DType::U8)]);
            assert!(!LOWERED.with(|lowered| lowered.borrow().spilled()));
        }
    }
}
