//! What goes into the holes of kernels along lines: the way from a cursor to its elements, and
//! their loads and stores.

use super::tiling::Tiling;
use crate::cuda::codegen::{self, Extent, Joiner, Patch, Reg, State, Tree};
use crate::plan::Program;

/// The registers of a kernel's `Cursor`, and of its `Chunk`.
pub(super) const PLACE: usize = 3;

/// Some of a thread's elements: pieces, one after another along its lines.
pub(super) struct Pieces {
    pub(super) patches: Vec<Patch>,
    extent: Extent,
}

impl Pieces {
    /// Whether each element exists. In such a list, the thread's lines alternate.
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

impl Tiling<'_> {
    /// What a hole of this name does and at which edge, or `None` if no block reaches it.
    pub(super) fn edge_of<'h>(&self, hole: &'h str) -> Option<(&'h str, Edge)> {
        match (hole.strip_suffix(" inside"), self.block.ragged) {
            (Some(action), true) => Some((action, Edge::Inside)),
            (Some(_), false) => None,
            (None, true) => Some((hole, Edge::Anywhere)),
            (None, false) => Some((hole, Edge::BetweenPieces)),
        }
    }

    /// The coordinates of a thread's first line.
    fn coordinates(&self, joiner: &mut impl Joiner, line: Reg) -> Vec<Reg> {
        let first = joiner.advance(Reg::of(0), line, Reg::of(self.block.width));
        joiner.digits(first, "axis", 0..self.pass.lines.kept, self.long)
    }

    /// The pieces of `turns` runs from `cursor`.
    pub(super) fn pieces(
        &self,
        joiner: &mut impl Joiner,
        cursor: &[Reg],
        turns: usize,
        edge: Edge,
    ) -> Pieces {
        let (block, [line, first, remaining]) = (self.block, [0, 1, 2].map(|field| cursor[field]));
        let piece = if edge == Edge::Anywhere {
            1
        } else {
            block.piece
        };
        let of_line = self.coordinates(joiner, line);
        let along = self.pass.lines.kept..self.operands.rank;
        let offsets = (0..turns).flat_map(|turn| {
            let start = turn * block.shape.turn_step() as usize;
            (start..start + block.run()).step_by(piece)
        });
        let patch = |offset: usize| {
            let live = match edge {
                Edge::Inside => Reg::TRUE,
                _ => joiner.call("Less_u32", &[Reg::of(offset), remaining])[0],
            };
            // Along a single axis, the offset becomes part of the instruction.
            let (early, offset) = if along.len() == 1 {
                (0, offset)
            } else {
                (offset, 0)
            };
            let index = joiner.advance(first, Reg::of(1), Reg::of(early));
            let mut coordinates = of_line.clone();
            coordinates.extend(joiner.digits(index, "axis", along.clone(), self.long));
            Patch {
                coordinates,
                offset,
                live,
            }
        };
        let (rows, lanes) = match block.shape.across_first {
            true => (piece, block.width),
            false => (1, piece),
        };
        Pieces {
            patches: offsets.map(patch).collect(),
            extent: Extent { rows, lanes },
        }
    }

    /// The place of `chunk` in an operand that has a value for each chunk, or each line.
    pub(super) fn chunk_place(&self, joiner: &mut impl Joiner, chunk: &[Reg]) -> Pieces {
        let [line, index, live] = [0, 1, 2].map(|field| chunk[field]);
        let mut coordinates = self.coordinates(joiner, line);
        coordinates.resize(self.operands.rank - 1, Reg::of(0));
        coordinates.push(index);
        Pieces {
            patches: vec![Patch::at(coordinates, live)],
            extent: Extent {
                rows: 1,
                lanes: self.block.width,
            },
        }
    }

    /// The values for `chunk` of the last input, which has one for each chunk.
    pub(super) fn load_for_chunk(&self, joiner: &mut impl Joiner, chunk: &[Reg]) -> Vec<Reg> {
        let place = self.chunk_place(joiner, chunk);
        self.load(joiner, self.pass.lines.nest.inputs - 1, &place)
    }

    pub(super) fn load(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        pieces: &Pieces,
    ) -> Vec<Reg> {
        (pieces.patches.iter())
            .flat_map(|patch| self.operands.load(joiner, operand, patch, pieces.extent))
            .collect()
    }

    pub(super) fn store(
        &self,
        joiner: &mut impl Joiner,
        output: usize,
        pieces: &Pieces,
        values: &[Reg],
    ) {
        let operand = self.pass.lines.nest.inputs + output;
        let by_patch = values.chunks(pieces.extent.len());
        for (patch, values) in pieces.patches.iter().zip(by_patch) {
            (self.operands).store(joiner, operand, patch, pieces.extent, values);
        }
    }

    /// The values of each of the program's results.
    pub(super) fn evaluate(&self, joiner: &mut impl Joiner, pieces: &Pieces) -> Vec<Vec<Reg>> {
        let live: Vec<Reg> = pieces.live().collect();
        codegen::evaluate_elementwise(joiner, self.pass.program, &live, |joiner, input| {
            self.load(joiner, input, pieces)
        })
    }

    /// Stores a reducer's `results` through a finishing program.
    pub(super) fn finish(
        &self,
        joiner: &mut impl Joiner,
        finish: &Program,
        pieces: &Pieces,
        results: &[Reg],
    ) {
        let live = vec![Reg::TRUE; results.len()];
        let values =
            codegen::evaluate_elementwise(joiner, finish, &live, |joiner, input| match input {
                0 => results.to_vec(),
                _ => self.load(joiner, self.pass.lines.nest.inputs, pieces),
            });
        self.store(joiner, 0, pieces, &values[0]);
    }

    /// The state of one line over `pieces`, given that of each element.
    pub(super) fn fold_pieces(
        joiner: &mut impl Joiner,
        tree: &Tree,
        pieces: &[Patch],
        states: &[State],
    ) -> State {
        let by_piece = pieces
            .iter()
            .zip(states.chunks(states.len() / pieces.len()));
        let of_piece = |(patch, states): (&Patch, &[State])| {
            let state = tree.fold(joiner, states);
            tree.only_if(joiner, patch.live, &state)
        };
        let states: Vec<State> = by_piece.map(of_piece).collect();
        tree.fold(joiner, &states)
    }
}

/// `values` in rows of `len`, with each row padded to `padded` values.
pub(super) fn padded(values: &[Reg], len: usize, padded: usize, padding: Reg) -> Vec<Reg> {
    let pad = |row: &[Reg]| [row, &vec![padding; padded - len]].concat();
    values.chunks(len).flat_map(pad).collect()
}
