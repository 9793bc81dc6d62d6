//! A case's operands in host memory, and the sums that they should give.

use std::ops::Range;

use ironwarp_kernels::scalar::{Arithmetic, Scalar, cast};

use super::Case;
use crate::plan::{ProductPlan, Program};

/// The value of a factor's element, by its side, its matrix, its line and its term.
pub(super) type Term<'t> = &'t dyn Fn([usize; 4]) -> f64;

pub(super) fn hashed(place: [usize; 4]) -> u64 {
    let mix =
        |hash: u64, part| (hash ^ hash >> 29 ^ part as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    place.into_iter().fold(7, mix) >> 20
}

/// So small that no order of additions can tell.
pub(super) fn small_integer(place: [usize; 4]) -> f64 {
    (hashed(place) % 11) as f64 - 5.0
}

/// Both factors and the output, one after another, with all bits set around them.
pub(super) struct Operands {
    case: Case,
    pub(super) program: Program,
    pub(super) memory: Vec<u128>,
    /// In bytes.
    starts: [usize; 3],
}

impl Operands {
    pub(super) fn new<T: Scalar>(case: Case, term: Term<'_>) -> Self {
        let ([m, n, k], program) = (case.sizes, Program::copying([case.dtypes[1]]));
        let sums = case.plan([0; 3], &program).nest.len();
        let (lens, mut end) = ([case.batches * m * k, case.batches * n * k, sums], 0);
        let starts = [0, 1, 2].map(|operand| {
            let (start, size) = (end, case.dtypes[operand / 2].size());
            end += ((case.offset + lens[operand]) * size).next_multiple_of(16) + 16;
            start
        });
        let mut operands = Self {
            case,
            program,
            memory: vec![u128::MAX; end / 16],
            starts,
        };
        let start = operands.range().start;
        for (side, factor) in operands.plan(start).factors.iter().enumerate() {
            let lines = case.sizes[side];
            let strides = [
                factor.walk.strides[1],
                factor.walk.strides[2 + side],
                factor.depth_stride,
            ];
            for nth in 0..lens[side] {
                let [batch, line, depth] = [nth / k / lines, nth / k % lines, nth % k];
                let place = batch as isize * strides[0]
                    + line as isize * strides[1]
                    + depth as isize * strides[2];
                let value = cast(term([side, batch, line, depth]));
                // SAFETY: the element is in the factor's memory.
                unsafe { (factor.walk.address as *mut T).offset(place).write(value) };
            }
        }
        operands
    }

    pub(super) fn range(&mut self) -> Range<usize> {
        let start = self.memory.as_mut_ptr().expose_provenance();
        start..start + 16 * self.memory.len()
    }

    /// The plan over a copy of the memory at `address`.
    pub(super) fn plan(&self, address: usize) -> ProductPlan<'_> {
        self.case
            .plan(self.starts.map(|start| address + start), &self.program)
    }

    /// Asserts that the output holds chains in `W`, rounded to `S`, and that nothing follows it.
    pub(super) fn check<T: Scalar, W: Arithmetic + Default, S: Scalar>(
        &self,
        term: Term<'_>,
        what: &str,
    ) {
        let (plan, [m, n, k]) = (self.plan(self.memory.as_ptr().addr()), self.case.sizes);
        let batches = self.case.batches;
        let [left, right] = [0, 1].map(|side| {
            let lines = self.case.sizes[side];
            let value = |nth: usize| {
                cast(cast::<f64, T>(term([
                    side,
                    nth / k / lines,
                    nth / k % lines,
                    nth % k,
                ])))
            };
            (0..batches * lines * k).map(value).collect::<Vec<W>>()
        });
        let output = self
            .memory
            .as_ptr()
            .with_addr(plan.nest.outputs()[0].address)
            .cast::<S>();
        // SAFETY: the output has these elements, and at least one more follows it.
        let (found, after) = unsafe { std::slice::from_raw_parts(output, plan.nest.len() + 1) }
            .split_at(plan.nest.len());
        for (place, &found) in found.iter().enumerate() {
            let (run, batch) = (place / n / m / batches, place / n / m % batches);
            let (row, column) = (
                &left[(batch * m + place / n % m) * k..],
                &right[(batch * n + place % n) * k..],
            );
            let add = |sum, nth: usize| W::mul_add_of(row[nth], column[nth], sum);
            let expected: S = cast(plan.terms(run).fold(W::default(), add));
            let are_nan = [found, expected].iter().all(|&x| !S::is_equal(x, x));
            let [found, expected] = [found, expected].map(S::to_register);
            assert!(
                found == expected || are_nan,
                "{place} is {found:x}, not {expected:x}, in {:?} on {what}",
                self.case
            );
        }
        assert_eq!(
            after[0].to_register(),
            S::from_register(u64::MAX).to_register(),
            "a stray store"
        );
    }
}
