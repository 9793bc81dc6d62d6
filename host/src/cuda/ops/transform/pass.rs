//! The launch of some steps.
//!
//! Its lines are the points that those steps combine. A line of the transform holds one for each *column*:
//! a position among the points that later passes combine, and a frequency that earlier ones have fixed.

use std::ops::Range;

use ironwarp_kernels::ops::Divisor;
use ironwarp_kernels::ops::transform::templates::MOST_STEPS;
use smallvec::SmallVec;

use super::block::Block;
use super::operands::{Points, Sides};
use crate::Result;
use crate::cuda::codegen::{self, Arg, Joiner, Reg, TRANSFORM, divisor_arguments};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::transform::{Step, TransformPlan};
use crate::plan::{Blocks, MAX_LOOPS, Source};
use crate::sys::cache::Key;

/// The registers of a multiprocessor.
const REGISTERS: usize = 1 << 16;

pub(super) struct Pass<'p> {
    sides: Sides<'p>,
    steps: SmallVec<[Step; 4]>,
    /// The product of their radices.
    len: usize,
    /// The loops that lines are numbered in, and which of them counts the columns.
    loops: SmallVec<[usize; MAX_LOOPS]>,
    column_loop: usize,
    /// Whether neighbouring threads load, and store, neighbouring lines.
    across: [bool; 2],
    block: Block,
}

/// Where a task is, as `transform_place` says.
struct Task {
    line: Reg,
    frequency: Reg,
    position: Reg,
    cell: Reg,
}

impl<'p> Pass<'p> {
    /// A block may fill `room` bytes with points.
    pub(super) fn new(plan: TransformPlan<'p>, steps: Range<usize>, room: usize) -> Self {
        let steps: SmallVec<[Step; 4]> = plan.steps.list()[steps].into();
        let radices: SmallVec<[usize; 4]> = steps.iter().map(|step| step.radix).collect();
        let (len, axis) = (radices.iter().product(), plan.axis());
        let mut inputs = plan.nest.walks[..plan.loaded]
            .iter()
            .filter(|walk| walk.source != Source::Counter);
        let has_inner_loop = plan.runs_across(&plan.nest.outputs()[0]);
        let mut loops = SmallVec::from_slice(&plan.nest.extents[..axis]);
        let column_loop = axis - usize::from(has_inner_loop);
        loops.insert(column_loop, plan.steps.len() / len);
        let across = [
            loops[column_loop] > 1 || inputs.any(|walk| plan.runs_across(walk)),
            steps[0].done > 1 || has_inner_loop,
        ];
        let point = 2 * plan.steps.dtype.size();
        Self {
            block: Block::new(&radices, (point, room), across.contains(&true)),
            sides: Sides::new(plan),
            steps,
            len,
            loops,
            column_loop,
            across,
        }
    }

    pub(super) fn is_strided(&self) -> bool {
        self.across.contains(&true)
    }

    fn lines(&self) -> usize {
        self.loops.iter().product()
    }

    fn is_long(&self) -> bool {
        (self.lines() + self.block.lines) as u64 > Divisor::SHORT_LIMIT
    }

    /// The bytes of a part.
    fn size(&self) -> usize {
        self.sides.plan.steps.dtype.size()
    }

    fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// The distances along the transform's line between the points that a task loads, and stores.
    fn apart(&self) -> [usize; 2] {
        [self.steps[0].done * self.steps[0].rest, self.last().done]
    }

    /// The points between the cells of a butterfly of this step.
    fn pitch(&self, nth: usize) -> usize {
        match nth {
            0 => self.block.first_pitch,
            _ => self.steps[nth].rest / self.last().rest,
        }
    }

    fn call<const N: usize>(
        &self,
        joiner: &mut impl Joiner,
        stem: &str,
        inputs: &[Reg],
    ) -> [Reg; N] {
        let name = format!("transform_{stem}_{}", self.sides.plan.steps.dtype.name());
        joiner.call(&name, inputs)[..]
            .try_into()
            .expect("it has that many outputs")
    }

    fn place(&self, joiner: &mut impl Joiner, nth: usize, task: Reg) -> Task {
        let (words, is_last) = (self.size() / 2, nth + 1 == self.steps.len());
        let is_across = self.across[usize::from(is_last)];
        let shape = [
            self.block.lines,
            self.len / self.steps[nth].radix,
            is_across.into(),
            self.block.line_pitch * words,
            words,
        ];
        let earlier = (0..MOST_STEPS - 1).flat_map(|step| match step < nth {
            true => [self.steps[step].radix, self.pitch(step) * words],
            false => [1, 0],
        });
        let inputs = Vec::from_iter(
            [task]
                .into_iter()
                .chain(shape.into_iter().chain(earlier).map(Reg::of)),
        );
        let place = joiner.call("transform_place", &inputs);
        Task {
            line: place[0],
            frequency: place[1],
            position: place[2],
            cell: place[3],
        }
    }

    /// Joins one butterfly of a step, with its loads and its stores.
    fn task(&self, joiner: &mut impl Joiner, nth: usize, task: Reg) {
        let (step, task) = (&self.steps[nth], self.place(joiner, nth, task));
        let live = joiner.call("Less_u64", &[task.line, joiner.named("lines")])[0];
        let mut coordinates = joiner.digits(task.line, "line", 0..self.loops.len(), self.is_long());
        let (columns, done) = (self.loops[self.column_loop], self.steps[0].done);
        // A line that does not exist still loads twiddle factors, so its column has to.
        let column = split(joiner, coordinates.remove(self.column_loop), columns)[1];
        let [later, earlier] = split(joiner, column, done);
        let points = |first: Reg, side: usize| Points {
            coordinates: [&coordinates[..], &[first]].concat(),
            apart: self.apart()[side],
            count: step.radix,
            live,
        };
        let offset = |point: usize| Reg::of(point * self.pitch(nth) * 2 * self.size());

        let mut values: Vec<[Reg; 2]> = if nth == 0 {
            let first = joiner.advance(column, task.position, Reg::of(columns));
            self.sides.load(joiner, &points(first, 0))
        } else {
            (0..step.radix)
                .map(|point| self.call(joiner, "read", &[task.cell, offset(point)]))
                .collect()
        };
        let name = format!(
            "transform_butterfly_{}_{}",
            step.radix,
            self.sides.plan.steps.dtype.name()
        );
        joiner.fill_holes(&name, &[], &mut |_, hole, results| match hole {
            "points" => values.as_flattened().to_vec(),
            _ => {
                values.as_flattened_mut().copy_from_slice(results);
                Vec::new()
            }
        });
        let position = joiner.advance(later, task.position, Reg::of(self.last().rest));
        self.twiddle(joiner, step, position, &mut values[1..]);

        if nth + 1 == self.steps.len() {
            let first = joiner.advance(earlier, task.frequency, Reg::of(done));
            let first = joiner.advance(first, later, Reg::of(self.len * done));
            self.sides.store(joiner, &points(first, 1), &values);
        } else {
            for (point, &[re, im]) in values.iter().enumerate() {
                let [] = self.call(joiner, "write", &[task.cell, offset(point), re, im]);
            }
        }
    }

    /// Multiplies the results, but the first, of the butterfly at `position`.
    fn twiddle(
        &self,
        joiner: &mut impl Joiner,
        step: &Step,
        position: Reg,
        results: &mut [[Reg; 2]],
    ) {
        let [Some(fine), coarse] = step.tables else {
            return;
        };
        let (size, rows, table) = (self.size(), results.len(), joiner.named("table"));
        let [high, low] = match coarse {
            Some(_) => split(joiner, position, fine.columns),
            None => [Reg::of(0), position],
        };
        let of_fine = joiner.advance(table, low, Reg::of(size));
        let of_coarse = joiner.advance(table, high, Reg::of(2 * rows * size));
        let load = |joiner: &mut _, column: Reg, offset: usize, parts: usize| {
            let address = Joiner::advance(joiner, column, Reg::of(offset), Reg::of(size));
            codegen::load(joiner, Reg::TRUE, address, size, parts)
        };
        for (row, result) in results.iter_mut().enumerate() {
            let mut twiddle = [row, rows + row]
                .map(|row| load(joiner, of_fine, fine.start + row * fine.columns, 1)[0]);
            if let Some(coarse) = coarse {
                let factor = load(joiner, of_coarse, coarse.start + 2 * row, 2);
                twiddle = self.call(joiner, "times", &[&twiddle[..], &factor].concat());
            }
            *result = self.call(joiner, "times", [*result, twiddle].as_flattened());
        }
    }
}

/// The quotient and the remainder of a number's low 32 bits.
fn split(joiner: &mut impl Joiner, number: Reg, divisor: usize) -> [Reg; 2] {
    let parts = joiner.call("transform_split", &[number, Reg::of(divisor)]);
    [parts[0], parts[1]]
}

impl Launch for Pass<'_> {
    fn describe(&self, key: &mut Key) {
        key.add((
            "transform",
            self.sides.plan.steps,
            self.steps[0].done,
            self.len,
        ));
        key.add((self.column_loop, self.across, self.block, self.is_long()));
        self.sides.describe(key, self.apart());
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        argument(Arg::Named("lines"), self.lines() as u64);
        argument(Arg::Named("table"), self.sides.plan.table as u64);
        for (axis, &extent) in self.loops.iter().enumerate().skip(1) {
            divisor_arguments(argument, ("line", axis), extent, self.is_long());
        }
        self.sides.arguments(argument);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        joiner.require(&TRANSFORM, None);
        // As measured on an H200. Twiddle factors that miss the cache need registers to be loaded early.
        let (eighths, least) = if self.is_strided() { (13, 1) } else { (9, 2) };
        let registers = (self.steps[0].radix * self.size() * eighths / 8).max(64);
        let blocks = (REGISTERS / registers / self.block.threads).clamp(least, 16);
        joiner.bound_launch(self.block.threads, blocks);
        for (nth, step) in self.steps.iter().enumerate() {
            if nth > 0 {
                joiner.call("transform_barrier", &[]);
            }
            let inputs =
                [self.block.lines * self.len / step.radix, self.block.threads].map(Reg::of);
            joiner.fill_holes("transform_step", &inputs, &mut |joiner, _, task| {
                self.task(joiner, nth, task[0]);
                Vec::new()
            });
        }
    }

    fn grid(&self) -> Result<Blocks> {
        let cells = if self.steps.len() > 1 {
            self.block.lines * self.block.line_pitch
        } else {
            0
        };
        Ok(Blocks {
            threads: [self.block.threads as u32, 1, 1],
            shared_bytes: (cells * 2 * self.size()) as u32,
            ..linear_grid(self.lines().div_ceil(self.block.lines) as u64)?
        })
    }
}
