//! What goes into the holes of kernels along lines: the way from a cursor to its elements, and
//! their loads and stores.

use ironwarp_kernels::reducers::Largest;

use super::tiling::Tiling;
use crate::cuda::codegen::{self, Extent, Joiner, Patch, Reg, State, Tree, floor_power_of_two};
use crate::plan::{Program, Reducer};

/// The registers of a kernel's `Cursor`, and of its `Chunk`.
pub(super) const PLACE: usize = 3;

/// Neighbours along a thread's lines, which exist or don't as one.
pub(super) struct Piece {
    pub(super) patch: Patch,
    extent: Extent,
    /// Its elements in each line.
    pub(super) len: usize,
    /// The index of its first element in the line is the sum of these.
    pub(super) index: (Reg, usize),
}

/// Some of a thread's elements: pieces, one after another along its lines.
pub(super) struct Pieces(pub(super) Vec<Piece>);

impl Pieces {
    /// Whether each element exists. In such a list, the thread's lines alternate.
    pub(super) fn live(&self) -> impl Iterator<Item = Reg> + '_ {
        (self.0.iter()).flat_map(|piece| std::iter::repeat_n(piece.patch.live, piece.extent.len()))
    }

    /// Each piece with its part of such a list.
    pub(super) fn with<'v, T>(
        &self,
        mut values: &'v [T],
    ) -> impl Iterator<Item = (&Piece, &'v [T])> {
        self.0.iter().map(move |piece| {
            let (its, rest) = values.split_at(piece.extent.len());
            values = rest;
            (piece, its)
        })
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
        match hole.strip_suffix(" inside") {
            Some(action) => self.block.has_inside.then_some((action, Edge::Inside)),
            None if self.block.ragged => Some((hole, Edge::Anywhere)),
            None => Some((hole, Edge::BetweenPieces)),
        }
    }

    /// The coordinates of a thread's first line.
    pub(super) fn coordinates(&self, joiner: &mut impl Joiner, line: Reg) -> Vec<Reg> {
        let first = joiner.advance(Reg::of(0), line, Reg::of(self.block.width));
        joiner.digits(first, "axis", 0..self.pass.lines.kept, self.long)
    }

    /// The piece of `len` elements that starts `offset` after `cursor`.
    pub(super) fn piece(
        &self,
        joiner: &mut impl Joiner,
        of_line: &[Reg],
        (cursor, offset): (&[Reg], usize),
        len: usize,
        edge: Edge,
    ) -> Piece {
        let (first, remaining) = (cursor[1], cursor[2]);
        let live = match edge {
            Edge::Inside => Reg::TRUE,
            _ => joiner.call("Less_u32", &[Reg::of(offset), remaining])[0],
        };
        // Along a single axis, the offset becomes part of the instruction.
        let late = if self.pass.has_plain_lines() {
            offset
        } else {
            0
        };
        let index = joiner.advance(first, Reg::of(1), Reg::of(offset - late));
        let along = self.pass.lines.kept..self.operands.rank;
        let coordinates = [of_line, &joiner.digits(index, "axis", along, self.long)].concat();
        let (rows, lanes) = match self.block.shape.across_first {
            true => (len, self.block.width),
            false => (1, len),
        };
        Piece {
            patch: Patch {
                coordinates,
                offset: late,
                live,
            },
            extent: Extent { rows, lanes },
            len,
            index: (first, offset),
        }
    }

    /// The pieces of `turns` runs from `cursor`.
    pub(super) fn pieces(
        &self,
        joiner: &mut impl Joiner,
        cursor: &[Reg],
        turns: usize,
        edge: Edge,
    ) -> Pieces {
        let len = if edge == Edge::Anywhere {
            1
        } else {
            self.block.piece
        };
        let (of_line, mut pieces) = (self.coordinates(joiner, cursor[0]), Vec::new());
        for turn in 0..turns {
            let (cursor, start) = if self.block.flexible && turn > 0 {
                let steps = [Reg::of(turn), joiner.named("turn_step")];
                (
                    joiner.call("axis_skip", &[&cursor[..PLACE], &steps].concat()),
                    0,
                )
            } else {
                (cursor.into(), turn * self.turn_step)
            };
            let (mut offset, end) = (start, start + self.block.run());
            while offset < end {
                // A whole line ends in ever smaller subtrees.
                let len = if offset + len <= end {
                    len
                } else {
                    floor_power_of_two(end - offset)
                };
                pieces.push(self.piece(joiner, &of_line, (&cursor, offset), len, edge));
                offset += len;
            }
        }
        Pieces(pieces)
    }

    /// The run at `cursor`, where the line may end anywhere, as its largest subtrees. Those that
    /// exist need no further checks.
    pub(super) fn subtrees(&self, joiner: &mut impl Joiner, cursor: &[Reg]) -> Pieces {
        let (run, of_line) = (self.block.run(), self.coordinates(joiner, cursor[0]));
        let mut pieces = Vec::new();
        for len in (0..run.ilog2()).rev().map(|level| 1 << level) {
            let its = joiner.call("axis_subtree", &[cursor, &[run, len].map(Reg::of)].concat());
            pieces.push(self.piece(joiner, &of_line, (&its, 0), len, Edge::Anywhere));
        }
        pieces.push(self.piece(joiner, &of_line, (cursor, run - 1), 1, Edge::Anywhere));
        Pieces(pieces)
    }

    /// The place of `chunk` in an operand that has a value for each chunk, or each line.
    pub(super) fn chunk_place(&self, joiner: &mut impl Joiner, chunk: &[Reg]) -> Pieces {
        let [line, index, live] = [0, 1, 2].map(|field| chunk[field]);
        let mut coordinates = self.coordinates(joiner, line);
        coordinates.resize(self.operands.rank - 1, Reg::of(0));
        coordinates.push(index);
        Pieces(vec![Piece {
            patch: Patch::at(coordinates, live),
            extent: Extent {
                rows: 1,
                lanes: self.block.width,
            },
            len: 1,
            index: (index, 0),
        }])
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
        (pieces.0.iter())
            .flat_map(|piece| {
                self.operands
                    .load(joiner, operand, &piece.patch, piece.extent)
            })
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
        for (piece, values) in pieces.with(values) {
            (self.operands).store(joiner, operand, &piece.patch, piece.extent, values);
        }
    }

    /// The values of each of the program's results.
    pub(super) fn evaluate(&self, joiner: &mut impl Joiner, pieces: &Pieces) -> Vec<Vec<Reg>> {
        let live: Vec<Reg> = pieces.live().collect();
        codegen::evaluate_elementwise(joiner, self.pass.program, &live, |joiner, input| {
            self.load(joiner, input, pieces)
        })
    }

    /// Stores a reducer's `results` in an output, through a finishing program.
    pub(super) fn finish(
        &self,
        joiner: &mut impl Joiner,
        (finish, output): (&Program, usize),
        pieces: &Pieces,
        results: &[Reg],
    ) {
        let live = vec![Reg::TRUE; results.len()];
        let values =
            codegen::evaluate_elementwise(joiner, finish, &live, |joiner, input| match input {
                0 => results.to_vec(),
                _ => self.load(joiner, self.pass.lines.nest.inputs + output, pieces),
            });
        self.store(joiner, output, pieces, &values[0]);
    }

    /// For each of `pieces`, its state in one of the thread's lines, whether or not it exists.
    /// `results` are items, or unless it `lifts`, the numbers of states.
    pub(super) fn fold_each(
        &self,
        joiner: &mut impl Joiner,
        (reducer, lifts): (&Reducer, bool),
        (pieces, results): (&Pieces, &[Vec<Reg>]),
        line: usize,
    ) -> Vec<State> {
        let (tree, elements) = (
            &Tree::new(reducer),
            (0..results[0].len()).collect::<Vec<_>>(),
        );
        let of_piece = |(piece, elements): (&Piece, &[usize])| {
            let its = elements[line..].iter().step_by(self.block.width);
            if lifts {
                let items: Vec<Reg> = its.map(|&element| results[0][element]).collect();
                return self.fold_items(joiner, reducer, piece, &items);
            }
            let state = |&element: &usize| results.iter().map(|field| field[element]).collect();
            tree.fold(joiner, &its.map(state).collect::<Vec<State>>())
        };
        pieces.with(&elements).map(of_piece).collect()
    }

    /// Indices count from the piece's start, as constants, until one has won.
    fn fold_items(
        &self,
        joiner: &mut impl Joiner,
        reducer: &Reducer,
        piece: &Piece,
        items: &[Reg],
    ) -> State {
        let program = self.pass.program;
        let is_tagged = reducer.indexes && program.results.len() == 1 && program.gives_short_keys();
        let tree = Tree::new(if is_tagged {
            Reducer::of::<Largest<u32>>()
        } else {
            reducer
        });
        let lift = if is_tagged {
            "axis_tag".into()
        } else {
            tree.name("lift")
        };
        let (first, offset) = piece.index;
        let state = |(nth, &item)| joiner.call(&lift, &[item, Reg::of(nth)]);
        let states: Vec<State> = items.iter().enumerate().map(state).collect();
        let mut state = tree.fold(joiner, &states);
        if is_tagged {
            state = joiner.call("axis_untag", &state);
        }
        if reducer.indexes {
            let index = joiner.advance(state[1], Reg::of(offset), Reg::of(1));
            state[1] = joiner.advance(first, index, Reg::of(1));
        }
        state
    }
}

/// `states`, with the identity for each of `pieces` that does not exist.
pub(super) fn masked(
    joiner: &mut impl Joiner,
    tree: &Tree,
    pieces: &Pieces,
    states: &[State],
) -> Vec<State> {
    let masked = |(piece, state): (&Piece, &State)| {
        tree.select(joiner, piece.patch.live, state, &tree.identity())
    };
    pieces.0.iter().zip(states).map(masked).collect()
}

/// `values` in rows of `len`, with each row padded to `padded` values.
pub(super) fn padded(values: &[Reg], len: usize, padded: usize, padding: Reg) -> Vec<Reg> {
    let pad = |row: &[Reg]| [row, &vec![padding; padded - len]].concat();
    values.chunks(len).flat_map(pad).collect()
}
