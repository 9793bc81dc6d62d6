//! Reductions: a launch folds each chunk to a state, and more fold those, until a line is one chunk.

mod by_rows;
mod open;
mod rotated;
mod shape;

use std::ops::Range;
use std::slice;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::block::Pass;
use super::holes::{Edge, PLACE, Pieces, masked};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{Joiner, Reg, State, Tree};
use crate::cuda::runtime::queue::Queue;
use crate::plan::{Folding, Program, Reducer, Walk};

/// What a launch folds.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Part {
    Lines,
    /// Rows of longer lines. The last input is the index at which each starts.
    Rows,
    /// The last chunk of each line.
    LastChunks,
}

/// Stores each chunk's state, or with `finish`, its result.
#[derive(Clone, Copy, Hash)]
pub(super) struct Fold<'p> {
    reducer: &'static Reducer,
    /// Those of the program's further results. Their states follow the first's.
    others: &'p [&'static Reducer],
    /// Whether the program gives items, and not the states of an earlier launch.
    lifts: bool,
    part: Part,
    /// One for each reducer.
    finish: Option<&'p [Program]>,
}

/// Starts the launches that store states, given a walk for each of their numbers.
type Store<'s> = &'s mut dyn FnMut(&[Walk]) -> Result<()>;

pub(super) fn run(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducer: &'static Reducer,
    finish: Option<&Program>,
) -> Result<()> {
    let fold = Fold {
        finish: finish.map(slice::from_ref),
        ..Fold::to_states(reducer)
    };
    // These two store a state for every few elements.
    if pass.is_broadcast() {
        return fold.run(queue, pass);
    }
    (by_rows::run(queue, pass, fold))
        .or_else(|| rotated::run(queue, pass, fold))
        .unwrap_or_else(|| fold.run(queue, pass))
}

/// [`run`] where the program gives the numbers of states.
pub(super) fn of_states(queue: &impl Queue, pass: Pass<'_>, folding: Folding<'_>) -> Result<()> {
    let fold = Fold {
        lifts: false,
        finish: Some(slice::from_ref(folding.finish)),
        ..Fold::to_states(folding.reducer)
    };
    fold.run(queue, pass)
}

/// [`run`] with a reducer and a finishing program for each result.
pub(super) fn run_each(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducers: &[&'static Reducer],
    finishes: &[Program],
) -> Result<()> {
    let fold = Fold {
        others: &reducers[1..],
        finish: Some(finishes),
        ..Fold::to_states(reducers[0])
    };
    fold.run(queue, pass)
}

impl Fold<'_> {
    pub(super) fn to_states(reducer: &'static Reducer) -> Self {
        Self::of(Part::Lines, reducer)
    }

    fn of(part: Part, reducer: &'static Reducer) -> Self {
        Self {
            reducer,
            others: &[],
            lifts: true,
            part,
            finish: None,
        }
    }

    fn reducers(self) -> impl Iterator<Item = &'static Reducer> {
        [self.reducer]
            .into_iter()
            .chain(self.others.iter().copied())
    }

    /// The numbers of a line's state.
    fn dtypes(self) -> impl Iterator<Item = DType> {
        (self.reducers().flat_map(Reducer::fields)).map(|(dtype, _)| dtype)
    }

    /// Each reducer, with its place among those.
    fn with_fields(self) -> impl Iterator<Item = (&'static Reducer, Range<usize>)> {
        self.reducers().scan(0, |end, reducer| {
            let start = *end;
            *end += reducer.fields().count();
            Some((reducer, start..*end))
        })
    }

    fn words(self) -> usize {
        self.reducers().map(Reducer::words).sum()
    }

    fn counts(self) -> bool {
        self.reducers().any(|reducer| reducer.counts)
    }

    fn run(self, queue: &impl Queue, pass: Pass<'_>) -> Result<()> {
        let whole = self.tiling(pass);
        if whole.chunks == 1 {
            return queue.start(&(&whole, self));
        }
        self.through_states(queue, &whole, &mut |states| {
            let lines = &whole.lines_with(&[], states);
            queue.start(&(
                &whole.over(lines),
                Self {
                    finish: None,
                    ..self
                },
            ))
        })
    }

    /// Lets `store` put down a state for each chunk of `whole`, and folds those.
    fn through_states(
        self,
        queue: &impl Queue,
        whole: &Tiling<'_>,
        store: Store<'_>,
    ) -> Result<()> {
        let dtypes = || self.dtypes();
        let bytes = whole.bytes_for_chunks(dtypes().map(DType::size).sum());
        queue.with_scratch(bytes, false, &mut |mut address| {
            let walk = |dtype: DType| {
                let start = address;
                address += whole.bytes_for_chunks(dtype.size());
                whole.walk_over_chunks(dtype, start)
            };
            let states: SmallVec<[Walk; 3]> = dtypes().map(walk).collect();
            store(&states)?;

            let program = &Program::copying(dtypes());
            let lines = &whole.lines_of_chunks(&states, whole.pass.lines.nest.outputs());
            Self {
                lifts: false,
                ..self
            }
            .run(queue, whole.pass.later(program, lines))
        })
    }

    /// The state of each of the thread's lines over the run at `cursor`.
    fn load(
        self,
        tiling: &Tiling<'_>,
        joiner: &mut impl Joiner,
        cursor: &[Reg],
        edge: Edge,
    ) -> Vec<Reg> {
        let pieces = match edge {
            _ if tiling.block.is_whole => tiling.pieces(joiner, cursor, 1, Edge::Inside),
            Edge::Anywhere => tiling.subtrees(joiner, cursor),
            _ => tiling.pieces(joiner, cursor, 1, edge),
        };
        let results = tiling.evaluate(joiner, &pieces);
        let mut states = Vec::new();
        for line in 0..tiling.block.width {
            for (nth, (reducer, fields)) in self.with_fields().enumerate() {
                let its = &results[if self.lifts { nth..nth + 1 } else { fields }];
                let of_pieces =
                    tiling.fold_each(joiner, (reducer, self.lifts), (&pieces, its), line);
                states.extend(fold_run(
                    tiling,
                    joiner,
                    &Tree::new(reducer),
                    &pieces,
                    &of_pieces,
                ));
            }
        }
        states
    }

    fn store(self, tiling: &Tiling<'_>, joiner: &mut impl Joiner, chunk: &[Reg], states: &[Reg]) {
        let place = tiling.chunk_place(joiner, chunk);
        let fields = states.len() / tiling.block.width;
        if let Some(finishes) = self.finish {
            for (output, (reducer, its)) in self.with_fields().enumerate() {
                let tree = Tree::new(reducer);
                let result = |state: &[Reg]| tree.call(joiner, "finish", &state[its.clone()])[0];
                let results: Vec<Reg> = states.chunks(fields).map(result).collect();
                tiling.finish(joiner, (&finishes[output], output), &place, &results);
            }
            return;
        }
        for field in 0..fields {
            let mut values: Vec<Reg> = states.chunks(fields).map(|state| state[field]).collect();
            if self.part == Part::Rows && self.reducer.indexes && field == 1 {
                let starts = tiling.load_for_chunk(joiner, chunk);
                for (index, start) in values.iter_mut().zip(starts) {
                    *index = joiner.advance(start, *index, Reg::of(1));
                }
            }
            tiling.store(joiner, field, &place, &values);
        }
    }
}

/// The state of a run, from those of its pieces.
fn fold_run(
    tiling: &Tiling<'_>,
    joiner: &mut impl Joiner,
    tree: &Tree,
    pieces: &Pieces,
    states: &[State],
) -> State {
    let full = (pieces.0.iter())
        .take_while(|piece| piece.len == tiling.block.piece)
        .count();
    // The shorter pieces at the end are joined from the right.
    let mut end = None;
    for (piece, state) in pieces.0.iter().zip(states).skip(full).rev() {
        let joined = end
            .as_ref()
            .map_or_else(|| state.clone(), |end| tree.join(joiner, state, end));
        let otherwise = end.unwrap_or_else(|| tree.identity());
        end = Some(tree.select(joiner, piece.patch.live, &joined, &otherwise));
    }
    let mut states = masked(joiner, tree, pieces, &states[..full]);
    states.extend(end);
    tree.fold(joiner, &states)
}

impl AxisKernel for Fold<'_> {
    const NAME: &'static str = "fold";
    const LOOPS: bool = true;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let block = (self.part == Part::LastChunks)
            .then(|| joiner.call("axis_last_block", &[joiner.named("chunks")])[0]);
        let mut inputs = tiling.grid::<Self>(joiner, block);
        if !self.others.is_empty() {
            return self.join_open(tiling, joiner, &inputs);
        }
        joiner.reserve_shared(tiling.block.shared_words(self.words()));
        let name = Tree::new(self.reducer).name(&format!("fold_{}", tiling.block.width));
        // Inside, the kernel takes all counts to be equal. An earlier launch's last one may be smaller.
        inputs.push(Reg::of((!self.lifts && self.counts()).into()));
        joiner.fill_holes(
            &name,
            &inputs,
            &mut |joiner, hole, given| match tiling.edge_of(hole) {
                Some(("load", edge)) => self.load(tiling, joiner, given, edge),
                Some(_) => {
                    self.store(tiling, joiner, &given[..PLACE], &given[PLACE..]);
                    Vec::new()
                }
                None => Vec::new(),
            },
        );
    }

    fn arguments(&self, tiling: &Tiling<'_>, named: &mut impl FnMut(&'static str, usize)) {
        if self.part == Part::LastChunks {
            named("chunks", tiling.chunks);
        }
    }

    fn chunks(&self, tiling: &Tiling<'_>) -> usize {
        if self.part == Part::LastChunks {
            1
        } else {
            tiling.chunks
        }
    }
}
