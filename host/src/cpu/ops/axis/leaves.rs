//! The lowest levels of a reduction's tree: from a tile to the states of its lines.
//!
//! Some loops do the work of the program's last function as they fold, and save its pass.

use std::ops::Range;
use std::slice;

use ironwarp_kernels::functions::{Cast, FallingKey, Mul, RisingKey};
use ironwarp_kernels::reducers::{self, FirstLargest, Largest, Sum};
use ironwarp_kernels::scalar::DType;

use super::reader::{Reader, input_of};
use super::sweep::{Grain, SHORTEST_LINE};
use crate::cpu::gather::Tile;
use crate::cpu::last_call::{without, without_idle_cast};
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::Stack;
use crate::plan::{Lines, Nest, Program, Reducer, Source};
use crate::simd::extremes::{self, Extremes};
use crate::simd::fold::{self, subtree_height};
use crate::simd::mask::byte_sum;
use crate::simd::row_sums::{Factors, Sums};
use crate::simd::{Panel, sum};

/// The bytes of a tile that is read in place. Starting one takes as long as reading a kilobyte.
const IN_PLACE_BYTES: usize = 1 << 16;
/// The bytes of a tile that is first written to a buffer, which stays in the L1 cache.
const BUFFERED_BYTES: usize = 1 << 14;
/// Runs of this many bytes are worth tiles of their own, to be read in place.
const LONG_RUN_BYTES: usize = 512;

enum Loops {
    /// The reducer's own.
    Plain,
    /// Float sums of the first result, times the second if there is one.
    Sums(Sums),
    Extremes(Extremes),
    /// Sums of bytes that are each at most this, along long lines.
    Bytes(u8),
}

pub(super) struct Leaves {
    /// Gives what the loops read.
    pub(super) program: Program,
    pub(super) reducer: &'static Reducer,
    loops: Loops,
}

fn is<R: reducers::Reducer>(reducer: &Reducer) -> bool {
    reducer.name == R::NAME
}

impl Leaves {
    pub(super) fn new(program: &Program, reducer: &'static Reducer, lines: &Lines) -> Self {
        let special = if is::<Largest<u32>>(reducer) || is::<FirstLargest<u32>>(reducer) {
            Self::extremes(program, reducer)
        } else if is::<Sum<u64>>(reducer) && reducer.item == DType::U64 {
            Self::bytes(program, lines)
        } else {
            Self::sums(program, reducer, &lines.nest)
        };
        let (program, loops) = special.unwrap_or_else(|| (program.clone(), Loops::Plain));
        let program = without_idle_cast(program);
        Self {
            program,
            reducer,
            loops,
        }
    }

    /// With loops that take the evaluator's tiles, which those of extremes don't.
    pub(super) fn for_scan(program: &Program, reducer: &'static Reducer, lines: &Lines) -> Self {
        match is::<Largest<u32>>(reducer) {
            true => Self {
                program: program.clone(),
                reducer,
                loops: Loops::Plain,
            },
            false => Self::new(program, reducer, lines),
        }
    }

    fn extremes(program: &Program, reducer: &Reducer) -> Option<(Program, Loops)> {
        let rising = without::<RisingKey<u32>>(program);
        let falling = rising.is_none();
        let (program, dtype) = rising.or_else(|| without::<FallingKey<u32>>(program))?;
        let extremes = Extremes::new(dtype, falling, reducer.indexes);
        Some((program, Loops::Extremes(extremes)))
    }

    fn bytes(program: &Program, lines: &Lines) -> Option<(Program, Loops)> {
        let (program, dtype) = without::<Cast<u8, u64>>(program)?;
        let most = match dtype {
            DType::Bool => 1,
            DType::U8 => u8::MAX,
            _ => return None,
        };
        let is_along = lines.len() >= SHORTEST_LINE && !lines.lie_side_by_side();
        is_along.then_some((program, Loops::Bytes(most)))
    }

    fn sums(program: &Program, reducer: &Reducer, nest: &Nest) -> Option<(Program, Loops)> {
        let loops = Loops::Sums(Sums::of(reducer.name, reducer.item)?);
        let products = without::<Mul<f32>>(program).and_then(|(mut factors, _)| {
            let (a, b) = (input_of(&factors, 0, nest)?, input_of(&factors, 1, nest)?);
            // The one that is broadcast goes second.
            let still = |strides: &[isize]| strides.iter().filter(|&&stride| stride == 0).count();
            if still(&a.strides) > still(&b.strides) {
                factors.results.swap(0, 1);
            }
            Some(factors)
        });
        Some((products.unwrap_or_else(|| program.clone()), loops))
    }

    /// The loops of a float sum of items that are not products.
    pub(super) fn plain_sums(&self) -> Option<&Sums> {
        match &self.loops {
            Loops::Sums(sums) if self.program.results.len() == 1 => Some(sums),
            _ => None,
        }
    }

    /// The bytes of an item.
    pub(super) fn size(&self) -> usize {
        self.program.size_of(self.program.results[0])
    }

    /// How many items lie contiguously in memory along the last of `axes` and those before it.
    fn contiguous_len(&self, nest: &Nest, axes: Range<usize>) -> usize {
        let input = input_of(&self.program, 0, nest).filter(|walk| walk.source != Source::Counter);
        let mut len = 1;
        for axis in axes.rev() {
            if input.is_none_or(|walk| walk.strides[axis] != len as isize) {
                break;
            }
            len *= nest.extents[axis];
        }
        len
    }

    pub(super) fn grain(&self, lines: &Lines) -> Grain {
        let (nest, size) = (&lines.nest, self.size());
        let side_by_side = lines.lie_side_by_side();
        let (axes, row) = match side_by_side {
            true => (0..lines.kept, lines.count()),
            false => (lines.kept..nest.rank, lines.len()),
        };
        let (has_one_pitch, run) = (axes.len() + 1 == nest.rank, self.contiguous_len(nest, axes));
        let shortest_line = match self.loops {
            Loops::Sums(_) if !side_by_side && run == row => 3,
            _ => SHORTEST_LINE,
        };
        let in_place =
            run * size >= LONG_RUN_BYTES || (run == row && has_one_pitch && run >= shortest_line);
        let len = if in_place {
            IN_PLACE_BYTES
        } else {
            BUFFERED_BYTES
        } / size;
        let (longest, widest, height) = match self.loops {
            Loops::Plain => (fold::LONGEST, len / 8, 8),
            Loops::Sums(_) => (sum::LONGEST.min(len), len / 8, 8),
            Loops::Extremes(_) if in_place => (len, extremes::WIDEST, extremes::TALLEST / 2),
            Loops::Extremes(_) | Loops::Bytes(_) => (len, len / 16, 16),
        };
        Grain {
            len,
            longest,
            widest,
            height,
            shortest_line,
            group: if in_place && side_by_side {
                run
            } else {
                lines.count()
            },
        }
    }
}

/// One thread's readers, for some [`Leaves`].
pub(super) struct Folder<'s> {
    leaves: &'s Leaves,
    items: Reader<'s>,
    factors: Option<Reader<'s>>,
}

impl<'s> Folder<'s> {
    /// The schedule is that of the leaves' program.
    pub(super) fn new(leaves: &'s Leaves, schedule: &'s Schedule<'s>, nest: &'s Nest) -> Self {
        let has_factors = leaves.program.results.len() == 2;
        Self {
            leaves,
            items: Reader::new(schedule, nest, 0),
            factors: has_factors.then(|| Reader::new(schedule, nest, 1)),
        }
    }

    /// The tile's items, and their factors.
    ///
    /// # Safety
    /// The nest's inputs are valid, and the tile lies in it.
    pub(super) unsafe fn read(&mut self, tile: Tile) -> (Panel, Option<Panel>) {
        // SAFETY: the conditions are those of this function.
        unsafe {
            let factors = self.factors.as_mut().map(|factors| factors.read(tile));
            (self.items.read(tile), factors)
        }
    }

    /// Gives each of `lines` rows of `len` a state. `first` is the index of a row's first element.
    /// Returns whether no later element could change their results.
    ///
    /// # Safety
    /// The rows were read, they are no longer than the grain allows, and `states` has room.
    pub(super) unsafe fn fold_rows(
        &self,
        (items, factors): (Panel, Option<Panel>),
        (len, lines): (usize, usize),
        first: usize,
        states: *mut u8,
    ) -> bool {
        let first = first as u64;
        // SAFETY: the panels hold the rows, of the type that the loops were chosen for.
        unsafe {
            match &self.leaves.loops {
                Loops::Plain => (self.leaves.reducer.loops.fold)(items, len, lines, first, states),
                Loops::Sums(sums) => (sums.fold)(items, factors, len, lines, states),
                Loops::Extremes(extremes) => {
                    return extremes.fold(items, len, lines, first, states);
                }
                &Loops::Bytes(most) => (0..lines).for_each(|line| {
                    let sum = byte_sum(slice::from_raw_parts(items.row(line), len), most);
                    states.cast::<u64>().add(line).write(sum);
                }),
            }
        }
        false
    }

    /// Pushes the rows of a tile whose columns are lines. `first` is the index of its first row.
    ///
    /// # Safety
    /// As for [`Self::read`]. The tile suits the grain, and the stack has as many lines.
    pub(super) unsafe fn push_columns(&mut self, tile: Tile, first: usize, stack: &mut Stack) {
        let (lines, loops) = (tile.columns, &self.leaves.reducer.loops);
        // SAFETY: the panels hold the tile. Subtrees come in falling sizes, so each is aligned, and
        // extremes may be joined in any tree.
        unsafe {
            let items = self.items.read(tile);
            let factors = self.factors.as_mut().map(|factors| {
                let per_row = factors.in_place(tile, 0);
                Factors {
                    rows: per_row.unwrap_or_else(|| factors.read(tile)),
                    per_row: per_row.is_some(),
                }
            });
            let mut row = 0;
            while row < tile.rows {
                let (items, index) = (items.skip(row), (first + row) as u64);
                if let Loops::Extremes(extremes) = &self.leaves.loops {
                    let height = extremes::TALLEST.min(tile.rows - row);
                    stack.push(|top| extremes.fold_columns(items, height, lines, index, top));
                    row += height;
                    continue;
                }
                let height = subtree_height(tile.rows - row);
                stack.push_subtree(height, |top| match (&self.leaves.loops, factors) {
                    (Loops::Sums(sums), Some(factors)) => {
                        (sums.fold_columns)(items, factors.skip(row), height, lines, top)
                    }
                    _ => (loops.fold_columns)(items, height, lines, index, top),
                });
                row += height;
            }
        }
    }
}
