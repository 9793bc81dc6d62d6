//! The tiles of a launch, and the way from their sums in shared memory to the output.

use ironwarp_kernels::ops::product::GROUP;

use super::formula::Formula;
use super::problem::Problem;
use super::tiles::{Stash, Tile};
use crate::cuda::codegen::{self, Arg, Extent, Joiner, Patch, Reg, WIDEST, divisor_arguments};
use crate::sys::cache::Key;

/// More sums than this would take a thread several passes over the banks of shared memory.
const MOST_LANES: usize = 8;
/// Each has addresses of its own, which take registers.
const MOST_ROWS: usize = 8;

pub(super) struct Epilogue<'p> {
    pub(super) formula: Formula<'p>,
    pub(super) tile: &'p Tile,
    pub(super) stash: Stash,
    pub(super) threads: usize,
    /// The rows that a thread takes at once.
    rows: usize,
    /// Its neighbours in each, and whether a row may end among those.
    columns: usize,
    is_ragged: bool,
}

impl<'p> Epilogue<'p> {
    pub(super) fn new(problem: &'p Problem<'p>, tile: &'p Tile, threads: usize) -> Self {
        let (stash, height) = (tile.stash(problem), tile.sides()[0]);
        let share = codegen::floor_power_of_two(height * stash.width / threads);
        let formula = Formula::new(problem, MOST_LANES.min(share));
        let (rows, columns) = match problem.reducer {
            Some(_) => (1, problem.group()),
            None => (
                (formula.budget.min(share) / formula.lanes).min(MOST_ROWS),
                formula.lanes,
            ),
        };
        Self {
            rows,
            columns,
            is_ragged: !problem.plan.columns().is_multiple_of(columns),
            formula,
            tile,
            stash,
            threads,
        }
    }

    pub(super) fn describe(&self, key: &mut Key) {
        key.add((
            "product",
            self.tile,
            self.stash,
            self.threads,
            self.rows,
            self.is_ragged,
        ));
        self.formula.describe(key);
    }

    pub(super) fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (problem, plan) = (self.formula.problem, self.formula.problem.plan);
        argument(Arg::Named("rows"), plan.rows() as u64);
        argument(Arg::Named("columns"), plan.columns() as u64);
        argument(Arg::Named("first_depth"), plan.terms(0).len() as u64);
        argument(
            Arg::Named("first_batches"),
            (problem.batches() / plan.runs()) as u64,
        );
        let ([down, across], group) = (self.tile.counts(problem), GROUP as usize);
        argument(Arg::Named("whole_groups"), (down / group) as u64);
        let divisors = [
            self.tile.per_matrix(problem),
            down.min(group) * across,
            down % group,
        ];
        for (nth, divisor) in divisors.into_iter().enumerate() {
            divisor_arguments(argument, ("tiles", nth), divisor, false);
        }
        for (axis, &extent) in plan.batches().iter().enumerate().skip(1) {
            divisor_arguments(argument, ("batch", axis), extent, false);
        }
        self.formula.arguments(argument);
    }

    /// The registers of the kernel's `Tiling`.
    pub(super) fn tiling(&self, joiner: &impl Joiner) -> Vec<Reg> {
        let [height, width] = self.tile.sides().map(Reg::of);
        let [rows, columns, depth, batches] =
            ["rows", "columns", "first_depth", "first_batches"].map(|name| joiner.named(name));
        let divisors = [0, 1, 2].map(|nth| joiner.divisor(("tiles", nth))).concat();
        let sizes = [rows, columns, height, width, depth, batches];
        [
            &sizes[..],
            &divisors,
            &[
                joiner.named("whole_groups"),
                Reg::of(self.formula.problem.mirrored.is_some().into()),
            ],
        ]
        .concat()
    }

    /// The registers of the kernel's `Epilogue`.
    pub(super) fn registers(&self) -> [Reg; 6] {
        let (
            Stash {
                dtype,
                width,
                pitch,
                ..
            },
            lanes,
        ) = (self.stash, self.columns);
        [
            dtype.size(),
            pitch,
            lanes,
            width / lanes,
            self.rows,
            self.threads,
        ]
        .map(Reg::of)
    }

    /// The coordinates of the matrix with this number.
    pub(super) fn batch(&self, joiner: &mut impl Joiner, number: Reg) -> Vec<Reg> {
        let loops = self.formula.problem.plan.batches().len();
        if loops == 0 {
            return Vec::new();
        }
        let number = joiner.call("Cast_u32_u64", &[number])[0];
        joiner.digits(number, "batch", 0..loops, false)
    }

    /// Fills the hole that is given the kernel's `Piece`.
    pub(super) fn store(&self, joiner: &mut impl Joiner, piece: &[Reg]) {
        let [batch, row, column, rows_left, mut address] =
            [0, 1, 2, 3, 4].map(|field| piece[field]);
        let (batch, lanes) = (self.batch(joiner, batch), self.formula.lanes);
        let (size, mut patches, mut sums) = (self.stash.dtype.size(), Vec::new(), Vec::new());
        let is_swapped_alone = self.stash.is_swapped && lanes == 1;
        if is_swapped_alone && self.columns == 1 {
            address = joiner.call("BitXor_u32", &[address, Reg::of(size)])[0];
        }
        let places = (0..self.rows).flat_map(|down| {
            (0..self.columns)
                .step_by(lanes)
                .map(move |along| (down, along))
        });
        for (down, along) in places {
            let live = match (down, along) {
                (1.., _) => joiner.call("Less_u32", &[Reg::of(down), rows_left])[0],
                (_, 1..) if self.is_ragged => {
                    let own = joiner.advance(column, Reg::of(along), Reg::of(1));
                    joiner.call("Less_u64", &[own, joiner.named("columns")])[0]
                }
                _ => Reg::TRUE,
            };
            let row = joiner.advance(row, Reg::of(down), Reg::of(1));
            let first = Patch::at([&batch[..], &[row, column]].concat(), live);
            patches.push(Patch {
                offset: along,
                ..first
            });

            let along = along ^ usize::from(is_swapped_alone && self.columns > 1);
            let bytes = (lanes * size).min(WIDEST);
            let word = bytes.min(size.max(4));
            for offset in (0..lanes * size).step_by(bytes) {
                let offset = Reg::of(down * self.stash.pitch + along * size + offset);
                let read = format!("product_read_{word}_{}", bytes / word);
                let words = joiner.call(&read, &[address, offset]);
                match size {
                    2 => sums.extend(codegen::unpack(joiner, &words, size, bytes / size)),
                    _ => sums.extend(words),
                }
            }
        }
        if self.stash.is_swapped && lanes > 1 {
            sums.chunks_mut(2).for_each(<[_]>::reverse);
        }
        let extent = Extent { rows: 1, lanes };
        (self.formula).store(joiner, (&patches, extent), (&sums, self.stash.dtype));
    }
}
