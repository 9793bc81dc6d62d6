//! What all kernels along lines share: their arguments, and a thread's way to its elements.

use std::ops::Range;

use super::geometry::{AxisLaunch, Kind};
use super::scan;
use crate::cuda::codegen::{
    self, Arg, Extent, Joiner, Patch, Ptx, Reg, State, Tree, divisor_arguments,
};
use crate::cuda::runtime::cache::Key;
use crate::cuda::runtime::launch::Launch;
use crate::plan::Program;

impl Launch for AxisLaunch<'_> {
    fn describe(&self, key: &mut Key) {
        key.add(("lines", &self.form, self.kind, self.pass.program));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (lines, form) = (self.pass.lines, &self.form);
        let mut named = |name, value: usize| argument(Arg::Named(name), value as u64);
        named("lines", lines.count() / form.width);
        named("len", lines.len());
        named("turns", self.turns);
        named(
            "whole_chunks",
            lines.len() / form.shape.chunk_len(self.turns as u32) as usize,
        );
        match self.kind {
            Kind::Histogram { .. } => named("bins", self.extra),
            Kind::Scan { reducer, .. } => scan::arguments(self, reducer, &mut named),
            _ => {}
        }
        let minor = if form.shape.across_first {
            self.groups()
        } else {
            self.chunks
        };
        divisor_arguments(argument, ("block", 0), minor, false);
        for axis in (1..lines.nest.rank).filter(|&axis| axis != form.kept) {
            divisor_arguments(
                argument,
                ("axis", axis),
                lines.nest.extents[axis],
                form.long,
            );
        }
        form.operands
            .arguments(&lines.nest, self.pass.scalars, argument);
    }

    fn join(&self, ptx: &mut Ptx) {
        match self.kind {
            Kind::Fold {
                reducer,
                lifts,
                finish,
            } => self.join_fold(ptx, reducer, lifts, finish),
            Kind::Scan {
                reducer,
                carry,
                output,
            } => self.join_scan(ptx, reducer, carry, output),
            Kind::Store => self.join_store(ptx),
            Kind::Histogram { near } => self.join_histogram(ptx, near),
        }
    }

    fn blocks(&self) -> u64 {
        (self.groups() * self.chunks) as u64
    }
}

/// A thread's place, in registers.
pub(super) struct Thread {
    /// The number of its lines, and their coordinates.
    pub(super) line: Reg,
    pub(super) place: Patch,
    pub(super) chunk: Reg,
    pub(super) first: Reg,
    pub(super) along: Reg,
}

/// Some of a thread's elements: pieces, one after another along its lines.
pub(super) struct Pieces {
    pub(super) patches: Vec<Patch>,
    pub(super) extent: Extent,
}

impl Pieces {
    /// Elements in all. In a list of values, the thread's lines alternate.
    pub(super) fn len(&self) -> usize {
        self.patches.len() * self.extent.len()
    }

    /// Whether each of those elements exists.
    pub(super) fn live(&self) -> impl Iterator<Item = Reg> + '_ {
        self.patches
            .iter()
            .flat_map(|patch| std::iter::repeat_n(patch.live, self.extent.len()))
    }
}

/// How much care a thread's pieces need.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    /// All exist.
    Inside,
    /// Each exists whole or not at all.
    BetweenPieces,
    /// The line may end anywhere.
    Anywhere,
}

impl AxisLaunch<'_> {
    pub(super) fn locate(&self, ptx: &mut Ptx, block: Reg) -> Thread {
        let (form, shape) = (&self.form, self.form.shape);
        let turns = if form.unrolled > 0 {
            Reg::of(form.unrolled)
        } else {
            ptx.named("turns")
        };
        let mut inputs = vec![block];
        inputs.extend(
            [shape.along_bits, shape.across_first.into(), shape.run]
                .map(|n| Reg::Constant(n.into())),
        );
        inputs.extend(ptx.divisor(("block", 0)));
        inputs.push(turns);
        let at = ptx.call("locate_in_lines", &inputs);
        let line = ptx.call("or_first", &[at[0], ptx.named("lines")]);
        let first_line = ptx.advance(Reg::of(0), line[0], Reg::of(form.width));
        let coordinates = ptx.digits(first_line, "axis", 0..form.kept, form.long);
        Thread {
            line: line[0],
            place: Patch::at(coordinates, line[1]),
            chunk: at[1],
            first: at[2],
            along: at[3],
        }
    }

    pub(super) fn locate_block(&self, ptx: &mut Ptx) -> Thread {
        let block = ptx.call("block", &[])[0];
        self.locate(ptx, block)
    }

    pub(super) fn turn_step(&self) -> Reg {
        Reg::of(self.form.shape.turn_step() as usize)
    }

    /// Joins `body` for each kind of edge that a chunk can have. A block takes one of them as a whole.
    pub(super) fn for_edges(
        &self,
        ptx: &mut Ptx,
        thread: &Thread,
        body: &mut dyn FnMut(&mut Ptx, Edge),
    ) {
        if !self.form.ragged {
            return body(ptx, Edge::BetweenPieces);
        }
        let inside = ptx.call("Less_u64", &[thread.chunk, ptx.named("whole_chunks")])[0];
        ptx.skeleton("either", &[inside], &mut |ptx, hole| {
            body(
                ptx,
                if hole == "then" {
                    Edge::Inside
                } else {
                    Edge::Anywhere
                },
            )
        });
    }

    /// The pieces of `turns` runs from `first`.
    pub(super) fn pieces(
        &self,
        ptx: &mut Ptx,
        thread: &Thread,
        first: Reg,
        turns: usize,
        edge: Edge,
    ) -> Pieces {
        let form = &self.form;
        let piece = if edge == Edge::Anywhere {
            1
        } else {
            form.piece
        };
        let remaining = ptx.call("remaining", &[first, ptx.named("len"), thread.place.live])[0];
        let along = form.kept..form.operands.rank;
        let in_run = (0..form.shape.run as usize).step_by(piece);
        let offsets = (0..turns).flat_map(|turn| {
            in_run
                .clone()
                .map(move |nth| turn * form.shape.turn_step() as usize + nth)
        });
        let patch = |offset: usize| {
            let live = match edge {
                Edge::Inside => Reg::TRUE,
                _ => ptx.call("Less_u32", &[Reg::of(offset), remaining])[0],
            };
            let (early, offset) = if along.len() == 1 {
                (0, offset)
            } else {
                (offset, 0)
            };
            let index = ptx.advance(first, Reg::of(1), Reg::of(early));
            let mut coordinates = thread.place.coordinates.clone();
            coordinates.extend(ptx.digits(index, "axis", along.clone(), form.long));
            Patch {
                coordinates,
                offset,
                live,
            }
        };
        let patches = offsets.map(patch).collect();
        let extent = if form.shape.across_first {
            Extent {
                rows: piece,
                lanes: form.width,
            }
        } else {
            Extent {
                rows: 1,
                lanes: piece,
            }
        };
        Pieces { patches, extent }
    }

    /// The patch of a thread's lines in an operand that has a value for each chunk, or each line.
    pub(super) fn chunk_patch(&self, ptx: &mut Ptx, thread: &Thread) -> Pieces {
        let mut coordinates = thread.place.coordinates.clone();
        coordinates.resize(self.form.operands.rank - 1, Reg::of(0));
        coordinates.push(thread.chunk);
        let leads = ptx.call("Equal_u32", &[thread.along, Reg::of(0)])[0];
        let live = ptx.call("BitAnd_bool", &[leads, thread.place.live])[0];
        Pieces {
            patches: vec![Patch::at(coordinates, live)],
            extent: Extent {
                rows: 1,
                lanes: self.form.width,
            },
        }
    }

    pub(super) fn load(&self, ptx: &mut Ptx, operand: usize, pieces: &Pieces) -> Vec<Reg> {
        pieces
            .patches
            .iter()
            .flat_map(|patch| self.form.operands.load(ptx, operand, patch, pieces.extent))
            .collect()
    }

    pub(super) fn store(&self, ptx: &mut Ptx, output: usize, pieces: &Pieces, values: &[Reg]) {
        let operand = self.pass.lines.nest.inputs + output;
        for (patch, values) in pieces
            .patches
            .iter()
            .zip(values.chunks(pieces.extent.len()))
        {
            self.form
                .operands
                .store(ptx, operand, patch, pieces.extent, values);
        }
    }

    /// The values of each of the program's results.
    pub(super) fn evaluate(&self, ptx: &mut Ptx, pieces: &Pieces) -> Vec<Vec<Reg>> {
        let live: Vec<Reg> = pieces.live().collect();
        codegen::evaluate_elementwise(ptx, self.pass.program, &live, |ptx, input| {
            self.load(ptx, input, pieces)
        })
    }

    /// Stores a reducer's `results` through a finishing program.
    pub(super) fn finish(&self, ptx: &mut Ptx, finish: &Program, pieces: &Pieces, results: &[Reg]) {
        let values = codegen::evaluate_elementwise(
            ptx,
            finish,
            &vec![Reg::TRUE; results.len()],
            |ptx, input| match input {
                0 => results.to_vec(),
                _ => self.load(ptx, self.pass.lines.nest.inputs, pieces),
            },
        );
        self.store(ptx, 0, pieces, &values[0]);
    }

    /// The state of each of the thread's lines over `pieces`, given that of each element.
    pub(super) fn fold_pieces(
        &self,
        ptx: &mut Ptx,
        tree: &Tree,
        pieces: &[Patch],
        states: &[State],
    ) -> Vec<State> {
        let fold_line = |line: usize| {
            let states = self.of_line(states, line);
            let of_piece = |(patch, states): (&Patch, &[State])| {
                let state = tree.fold(ptx, states);
                tree.only_if(ptx, patch.live, &state)
            };
            let states: Vec<State> = pieces
                .iter()
                .zip(states.chunks(states.len() / pieces.len()))
                .map(of_piece)
                .collect();
            tree.fold(ptx, &states)
        };
        (0..self.form.width).map(fold_line).collect()
    }

    /// Those of a list of values that belong to one of the thread's lines.
    pub(super) fn of_line<T: Clone>(&self, values: &[T], line: usize) -> Vec<T> {
        values
            .iter()
            .skip(line)
            .step_by(self.form.width)
            .cloned()
            .collect()
    }

    /// The levels of the tree between the threads of a warp, and between warps.
    pub(super) fn levels(&self) -> (Range<u32>, Range<u32>) {
        let shape = self.form.shape;
        (0..shape.warp_bits(), shape.warp_bits()..shape.along_bits)
    }

    /// Joins `states` across the threads of some levels. Returns the other side's, at each level.
    pub(super) fn join_levels(
        &self,
        ptx: &mut Ptx,
        tree: &Tree,
        states: &mut [State],
        levels: Range<u32>,
    ) -> Vec<Vec<State>> {
        levels
            .map(|level| tree.join_across(ptx, states, level + self.form.shape.neighbour_bits()))
            .collect()
    }
}
