//! The launch in which each thread loads its own terms, and those loads.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::product::{RUN, SUMS};
use ironwarp_kernels::ops::{Divisor, THREADS};

use super::formula::Formula;
use super::problem::Problem;
use crate::Result;
use crate::cuda::codegen::{self, Arg, Extent, Joiner, Patch, Reg, WIDEST, divisor_arguments};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::{Blocks, MAX_LOOPS, ProductPlan};
use crate::sys::cache::Key;

/// The most rows and columns of a patch.
const SIDE: usize = SUMS.isqrt();

pub(super) struct Direct<'p> {
    problem: &'p Problem<'p>,
    formula: Formula<'p>,
    form: Form,
    /// The loops over the patches.
    extents: [usize; MAX_LOOPS],
    patches: u64,
}

#[derive(Clone, Copy, Hash)]
struct Form {
    /// The rows and the columns of a thread's patch.
    sides: [usize; 2],
    /// The terms that a thread loads at once.
    turn: usize,
    /// Whether some of those may lie before the sum's start.
    is_ragged: bool,
    is_one_turn: bool,
    is_cut: bool,
    long: bool,
}

/// Sums of 16-bit floats must have the tensor cores' bits, where any kernel would use those.
pub(super) fn can_run(problem: &Problem<'_>) -> bool {
    !problem.needs_pipeline() && problem.tensor_dtype().is_none_or(|dtype| dtype.size() != 2)
}

/// The rows of a patch with that many columns, and the terms that its thread loads at once.
fn rows_and_turn(plan: &ProductPlan<'_>, columns: usize, budget: usize) -> (usize, usize) {
    let fits = |&rows: &usize| plan.rows().is_multiple_of(rows) && rows * columns <= budget;
    let rows = (1..=SIDE).rfind(fits).unwrap_or(1);
    let turn = match (plan.depth, rows * columns) {
        (..=4, _) | (_, 5..) => 4,
        // Long dot products are few, so each must have many loads on their way.
        (1024.., 1) => 256 / plan.dtype().size().max(4),
        _ => 16,
    };
    (rows, turn)
}

/// In nanoseconds on an H200: that of all loads, or of one thread's turns.
pub(super) fn time(problem: &Problem<'_>) -> f32 {
    let (plan, depth) = (problem.plan, problem.depth());
    let columns = (1 << plan.columns().trailing_zeros()).min(WIDEST / problem.wide().size());
    let (rows, turn) = rows_and_turn(plan, columns, SUMS);
    let patches = plan.nest.len() / (rows * columns) / problem.gpu.count;
    let loads = patches as f32 * ((depth + 4) * (rows + columns)) as f32;
    // Each thread then reads cache lines of its own.
    let is_scattered =
        plan.columns() == 1 && problem.factors[0].is_deep && plan.rows() >= WARP as usize;
    (if is_scattered { 0.15 } else { 0.05 } * loads)
        .max((600 + 5 * turn) as f32 * depth.div_ceil(turn) as f32)
}

impl<'p> Direct<'p> {
    pub(super) fn new(problem: &'p Problem<'p>) -> Self {
        let (plan, formula) = (problem.plan, Formula::new(problem, SIDE));
        let (rank, lanes) = (plan.nest.rank, formula.lanes);
        let (rows, turn) = rows_and_turn(plan, lanes, formula.budget);
        let mut extents = plan.nest.extents;
        extents[rank - 2] /= rows;
        extents[rank - 1] /= lanes;
        let patches = extents[..rank].iter().product::<usize>() as u64;
        let form = Form {
            sides: [rows, lanes],
            turn,
            is_ragged: plan.runs() > 1 || !plan.depth.is_multiple_of(turn),
            is_one_turn: plan.depth <= turn,
            is_cut: plan.runs() > 1,
            long: patches >= Divisor::SHORT_LIMIT,
        };
        Self {
            problem,
            formula,
            form,
            extents,
            patches,
        }
    }

    fn patch(&self, joiner: &mut impl Joiner, number: Reg) -> Patch {
        let rank = self.problem.plan.nest.rank;
        let mut coordinates = joiner.digits(number, "patch", 0..rank, self.form.long);
        for (coordinate, side) in coordinates[rank - 2..].iter_mut().zip(self.form.sides) {
            *coordinate = joiner.advance(Reg::of(0), *coordinate, Reg::of(side));
        }
        Patch::at(coordinates, Reg::TRUE)
    }

    /// For each term of the turn that starts `left` before the end, whether `patch` has it.
    fn live_terms(&self, joiner: &mut impl Joiner, patch: &Patch, left: Reg) -> Vec<Reg> {
        if !self.form.is_ragged {
            return vec![Reg::TRUE; self.form.turn];
        }
        let mut depth = joiner.named("first_depth");
        if self.form.is_cut {
            let is_first = joiner.call("Less_u64", &[patch.coordinates[0], Reg::of(1)])[0];
            depth = joiner.call("Select_u32", &[is_first, depth, Reg::of(RUN as usize)])[0];
        }
        let live = |term: usize| {
            let limit = joiner.call("Add_u32", &[depth, Reg::of(term + 1)])[0];
            joiner.call("Less_u32", &[left, limit])[0]
        };
        (0..self.form.turn).map(live).collect()
    }

    /// The turn's terms of each of the patch's lines on this `side`.
    fn terms(
        &self,
        joiner: &mut impl Joiner,
        side: usize,
        patch: &Patch,
        (left, live): (Reg, &[Reg]),
    ) -> Vec<Vec<Reg>> {
        let (factor, lines, turn) = (
            &self.problem.factors[side],
            self.form.sides[side],
            self.form.turn,
        );
        let [line_step, term_step] = factor.steps(joiner, side);
        let end = self.formula.end(joiner, side, &patch.coordinates);
        let left = joiner.call("Cast_u32_u64", &[left])[0];
        let back = joiner.advance(Reg::of(0), left, Reg::Constant(u64::MAX));
        let start = joiner.advance(end, back, term_step);
        let close = if factor.is_deep { turn } else { lines };
        let run = match factor.is_aligned {
            true => (WIDEST / factor.size()).min(1 << close.trailing_zeros()),
            false => 1,
        };
        let (down, along) = if factor.is_deep { (1, run) } else { (run, 1) };
        let mut terms = vec![vec![Reg::of(0); turn]; lines];
        for line in (0..lines).step_by(down) {
            let start = joiner.advance(start, Reg::of(line), line_step);
            for term in (0..turn).step_by(along) {
                let address = joiner.advance(start, Reg::of(term), term_step);
                let elements = codegen::load(joiner, live[term], address, factor.size(), run);
                for (nth, element) in elements.into_iter().enumerate() {
                    terms[line + nth % down][term + nth % along] =
                        self.problem.widen(joiner, element);
                }
            }
        }
        terms
    }

    /// Adds a turn to `sums`.
    fn add(&self, joiner: &mut impl Joiner, number: Reg, left: Reg, sums: &mut [Reg]) {
        let patch = self.patch(joiner, number);
        let live = self.live_terms(joiner, &patch, left);
        let [rows, columns] = [0, 1].map(|side| self.terms(joiner, side, &patch, (left, &live)));
        let pairs = (rows.iter()).flat_map(|row| columns.iter().map(move |column| (row, column)));
        let mul_add = format!("MulAdd_{}", self.problem.wide().name());
        for (sum, (row, column)) in sums.iter_mut().zip(pairs) {
            for (&a, &b) in row.iter().zip(column) {
                *sum = joiner.call(&mul_add, &[a, b, *sum])[0];
            }
        }
    }
}

impl Launch for Direct<'_> {
    fn describe(&self, key: &mut Key) {
        key.add(("direct product", self.form));
        self.formula.describe(key);
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (plan, depth) = (self.problem.plan, self.problem.depth());
        argument(Arg::Named("patches"), self.patches);
        argument(
            Arg::Named("depth"),
            depth.next_multiple_of(self.form.turn) as u64,
        );
        argument(Arg::Named("first_depth"), plan.terms(0).len() as u64);
        for axis in 1..plan.nest.rank {
            divisor_arguments(
                argument,
                ("patch", axis),
                self.extents[axis],
                self.form.long,
            );
        }
        self.formula.arguments(argument);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        let (
            Form {
                sides: [rows, lanes],
                turn,
                ..
            },
            wide,
        ) = (self.form, self.problem.wide());
        self.problem.prepare(joiner);
        let depth = if self.form.is_one_turn {
            Reg::of(turn)
        } else {
            joiner.named("depth")
        };
        let inputs = [joiner.named("patches"), depth, Reg::of(turn)];
        let template = format!("product_direct_{}", wide.size());
        joiner.fill_holes(&template, &inputs, &mut |joiner, hole, given| {
            let mut sums = given[given.len() - SUMS..].to_vec();
            if hole == "add" {
                self.add(joiner, given[0], given[1], &mut sums);
                return sums;
            }
            let (patches, extent) = ([self.patch(joiner, given[0])], Extent { rows, lanes });
            (self.formula).store(joiner, (&patches, extent), (&sums[..extent.len()], wide));
            Vec::new()
        });
    }

    fn grid(&self) -> Result<Blocks> {
        // Few patches are spread over all multiprocessors, and so over their L1 caches.
        let is_few = self.patches < u64::from(THREADS) * self.problem.gpu.count as u64;
        let threads = if is_few { WARP } else { THREADS };
        Ok(Blocks {
            threads: [threads, 1, 1],
            ..linear_grid(self.patches.div_ceil(threads.into()))?
        })
    }
}
