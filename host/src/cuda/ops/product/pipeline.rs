//! The launch of blocks that copy their own factors, and the copies that go into its holes.

use super::epilogue::Epilogue;
use super::problem::Problem;
use super::tiles::{Staged, Tile};
use crate::Result;
use crate::cuda::codegen::{self, Arg, Joiner, Reg, WIDEST};
use crate::cuda::driver::Target;
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::{Blocks, Gap};
use crate::sys::cache::Key;

/// The registers of a kernel's `Feed`.
const FEED: usize = 4;
/// The names of each factor's steps from one stage to the next, and from one of a thread's rows of
/// copies to the next. As arguments, they take the main loop no multiplications.
const STEPS: [[&str; 2]; 2] = [["left_stage", "left_row"], ["right_stage", "right_row"]];

/// The names of each factor's gap in bytes, and of the stages from one to the next.
const GAPS: [[&str; 2]; 2] = [["left_gap", "left_period"], ["right_gap", "right_period"]];

pub(super) struct Pipeline<'p> {
    problem: &'p Problem<'p>,
    tile: &'p Tile,
    epilogue: Epilogue<'p>,
    copies: [Copies; 2],
}

/// How a block's threads share a factor's part of a stage.
struct Copies {
    staged: Staged,
    /// The elements of a copy, and the threads whose copies are neighbours.
    run: usize,
    threads_along: usize,
}

impl<'p> Pipeline<'p> {
    pub(super) fn new(problem: &'p Problem<'p>, tile: &'p Tile) -> Self {
        let copies = [0, 1].map(|side| {
            let (factor, staged) = (&problem.factors[side], tile.staged(problem)[side]);
            let run = if tile.copies_whole(factor) {
                WIDEST / tile.size
            } else {
                1
            };
            let close = if factor.is_deep {
                tile.depth()
            } else {
                tile.sides()[side]
            };
            let far = if factor.is_deep {
                tile.sides()[side]
            } else {
                tile.depth()
            };
            // A thread's copies along a row share an address, so it takes as many there as it can.
            // Eight threads still read a sector or a cache line, and write to different banks.
            let most = (tile.threads() / far).max(8);
            Copies {
                staged,
                run,
                threads_along: (close / run).min(most),
            }
        });
        Self {
            problem,
            tile,
            epilogue: Epilogue::new(problem, tile, tile.threads()),
            copies,
        }
    }

    fn rows_apart(&self, side: usize) -> usize {
        self.tile.threads() / self.copies[side].threads_along
    }

    /// The registers of the kernel's `Factor` on this `side`.
    fn factor(&self, joiner: &mut impl Joiner, side: usize, batch: &[Reg]) -> Vec<Reg> {
        let (factor, copies) = (&self.problem.factors[side], &self.copies[side]);
        let Staged {
            offset, pitches, ..
        } = copies.staged;
        let end = self.epilogue.formula.end(joiner, side, batch);
        let [line_step, term_step] = factor.steps(joiner, side);
        let stage_step = match factor.unit_steps()[1] {
            true => Reg::of(self.tile.depth() * factor.size()),
            false => joiner.named(STEPS[side][0]),
        };
        let shape = [
            factor.is_deep.into(),
            copies.run,
            copies.threads_along,
            offset,
        ];
        [
            &[end, line_step, term_step, stage_step][..],
            &GAPS[side].map(|name| factor.gap.map_or(Reg::of(0), |_| joiner.named(name))),
            &shape.map(Reg::of),
            &pitches.map(Reg::of),
        ]
        .concat()
    }

    /// Starts a thread's copies of one factor for the `stage` at an address, in which the first
    /// `zeros` terms don't exist.
    fn copy(
        &self,
        joiner: &mut impl Joiner,
        side: usize,
        feed: &[Reg],
        stage: Reg,
        zeros: Option<Reg>,
    ) {
        let (factor, copies) = (&self.problem.factors[side], &self.copies[side]);
        let [mut row, to, term, lines_left] = [0, 1, 2, 3].map(|field| feed[field]);
        let to = joiner.call("Add_u32", &[stage, to])[0];
        // Which of the lines and the terms lie along a row of copies.
        let (close, extents) = (
            usize::from(factor.is_deep),
            [self.tile.sides()[side], self.tile.depth()],
        );
        let (step, mut places) = (factor.steps(joiner, side)[close], Vec::new());
        for down in (0..extents[1 - close]).step_by(self.rows_apart(side)) {
            for along in (0..extents[close]).step_by(copies.run * copies.threads_along) {
                let (line, later, terms) = match factor.is_deep {
                    true => (down, along, copies.run),
                    false => (along, down, 1),
                };
                let mut live = joiner.call("Less_u32", &[Reg::of(line), lines_left])[0];
                if let Some(zeros) = zeros {
                    let end = joiner.call("Add_u32", &[term, Reg::of(later + terms)])[0];
                    let has_term = joiner.call("Less_u32", &[zeros, end])[0];
                    live = joiner.call("BitAnd_bool", &[live, has_term])[0];
                }
                let offset = line * copies.staged.pitches[0] + later * copies.staged.pitches[1];
                let to = joiner.call("Add_u32", &[to, Reg::of(offset)])[0];
                places.push([live, to, joiner.advance(row, Reg::of(along), step)]);
            }
            row = joiner.call("offset", &[row, joiner.named(STEPS[side][1])])[0];
        }
        self.transfer(joiner, copies.run, &places);
    }

    /// Copies `run` elements for each of `places`, which says if they exist, where to and from where.
    fn transfer(&self, joiner: &mut impl Joiner, run: usize, places: &[[Reg; 3]]) {
        let (size, staged) = (self.problem.plan.dtype().size(), self.tile.size);
        if self.problem.gpu.target > Target::Sm70 && size == staged {
            for place in places {
                joiner.call(&format!("product_copy_{}", run * size), place);
            }
            return;
        }
        let loaded: Vec<_> = (places.iter())
            .map(|&[live, _, from]| codegen::load(joiner, live, from, size, run))
            .collect();
        for (&[_, to, _], elements) in places.iter().zip(loaded) {
            let mut inputs = vec![to];
            inputs.extend(
                elements
                    .iter()
                    .map(|&element| self.problem.widen(joiner, element)),
            );
            joiner.call(&format!("product_write_{staged}_{run}"), &inputs);
        }
    }
}

impl Launch for Pipeline<'_> {
    fn describe(&self, key: &mut Key) {
        self.epilogue.describe(key);
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        for (side, factor) in self.problem.factors.iter().enumerate() {
            let far = if factor.is_deep {
                factor.line_step
            } else {
                factor.term_step
            };
            let steps = [
                (self.tile.depth(), factor.term_step),
                (self.rows_apart(side), far),
            ];
            for (name, (count, step)) in STEPS[side].into_iter().zip(steps) {
                argument(Arg::Named(name), (count as u64).wrapping_mul(step as u64));
            }
            if let Some(Gap { every, elements }) = factor.gap {
                let [gap, period] = GAPS[side].map(Arg::Named);
                argument(gap, (elements * factor.size() as isize) as u64);
                argument(period, (every / self.tile.depth()) as u64);
            }
        }
        self.epilogue.arguments(argument);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        let (tile, target) = (self.tile, self.problem.gpu.target);
        self.problem.prepare(joiner);
        joiner.bound_launch(tile.threads(), tile.resident);
        let stages = tile.stages(self.problem);
        let block = [
            tile.warps[1],
            stages,
            self.copies[1].staged.end,
            tile.depth(),
        ]
        .map(Reg::of);
        let inputs = [&block[..], &self.epilogue.registers()].concat();
        joiner.fill_holes(
            &tile.template(self.problem),
            &inputs,
            &mut |joiner, hole, given| {
                match hole {
                    "tiling" => return self.epilogue.tiling(joiner),
                    "factors" => {
                        let batch = self.epilogue.batch(joiner, given[0]);
                        return [0, 1]
                            .map(|side| self.factor(joiner, side, &batch))
                            .concat();
                    }
                    "multiply" => {
                        let generation = if target == Target::Sm90a { 90 } else { 80 };
                        let name = format!(
                            "product_sm_{generation}_mma_f64_{}",
                            tile.depth() / tile.steps
                        );
                        return joiner.call(&name, given).to_vec();
                    }
                    "copy first" | "copy" => {
                        let (stage, zeros) = (given[2 * FEED], given.get(2 * FEED + 1).copied());
                        for side in 0..2 {
                            self.copy(joiner, side, &given[side * FEED..], stage, zeros);
                        }
                    }
                    "store" => self.epilogue.store(joiner, given),
                    _ if target == Target::Sm70 => {}
                    "commit" => drop(joiner.call("product_commit", &[])),
                    "drain" => drop(joiner.call("product_wait_0", &[])),
                    _ => drop(joiner.call(&format!("product_wait_{}", stages - 2), &[])),
                }
                Vec::new()
            },
        );
    }

    fn grid(&self) -> Result<Blocks> {
        Ok(Blocks {
            threads: [self.tile.threads() as u32, 1, 1],
            shared_bytes: self.tile.shared_bytes(self.problem) as u32,
            ..linear_grid(self.tile.count(self.problem) as u64)?
        })
    }
}
