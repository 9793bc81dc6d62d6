//! Where each step of a program puts its values. All threads of a pass share this.

use ironwarp_kernels::scalar::Stored;
use smallvec::{SmallVec, smallvec};

use super::gather::by_size;
use crate::plan::{Nest, Program, Source, Step, Walk};
use crate::simd::fold::LONGEST;
use crate::simd::{CHUNK, Run};

/// The most elements in a tile. A few buffers of this many stay in the L1 cache.
const TILE: usize = LONGEST;
/// The same where no buffer is used. Starting a tile takes half as long as a `TILE` of additions.
const UNBUFFERED_TILE: usize = 4 * TILE;
/// Tiles shrink so that a program with many live values needs no more than this, in elements.
const SCRATCH: usize = 32 * TILE;

/// Room for one chunk of any type.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct ChunkSpace([u64; CHUNK]);

pub(super) struct Schedule<'p> {
    pub(super) program: &'p Program,
    /// Each scalar, repeated.
    scalars: SmallVec<[ChunkSpace; 2]>,
    /// Each step's buffer or scalar. A buffer is reused once its value is no longer needed.
    pub(super) slots: SmallVec<[u16; 16]>,
    pub(super) buffers: usize,
    /// The length of the lines that folds cover.
    pub(super) line: usize,
    longest_tile: usize,
}

impl<'p> Schedule<'p> {
    pub(super) fn new(program: &'p Program, scalars: &[u64]) -> Self {
        let steps = &program.steps;
        let mut last_use: SmallVec<[u16; 16]> = smallvec![0; steps.len()];
        for (position, step) in (0..).zip(steps) {
            step.arguments()
                .iter()
                .for_each(|&value| last_use[usize::from(value)] = position);
        }
        program
            .results
            .iter()
            .for_each(|&value| last_use[usize::from(value)] = u16::MAX);

        let mut schedule = Self {
            program,
            scalars: SmallVec::new(),
            slots: SmallVec::new(),
            buffers: 0,
            line: 1,
            longest_tile: TILE,
        };
        let mut free = SmallVec::<[u16; 16]>::new();
        for (position, step) in (0..).zip(steps) {
            if let Step::Scalar(number, dtype) = *step {
                schedule.slots.push(schedule.scalars.len() as u16);
                schedule
                    .scalars
                    .push(by_size!(dtype.size(), repeat(scalars[usize::from(number)])));
                continue;
            }
            // Taken before the arguments are released: a wider result would overwrite them.
            schedule.slots.push(free.pop().unwrap_or_else(|| {
                schedule.buffers += 1;
                schedule.buffers as u16 - 1
            }));
            for value in step.arguments().iter().map(|&value| usize::from(value)) {
                if last_use[value] == position && !matches!(steps[value], Step::Scalar(..)) {
                    free.push(schedule.slots[value]);
                    last_use[value] = u16::MAX;
                }
            }
        }
        schedule
    }

    /// For a program with folds, whose tiles are whole lines of `line` elements.
    pub(super) fn for_lines_of(self, line: usize) -> Self {
        Self { line, ..self }
    }

    /// For an elementwise pass. One function over contiguous rows goes from memory to memory.
    pub(super) fn for_map_of(mut self, nest: &Nest) -> Self {
        let is_operand = |step: &&Step| matches!(step, Step::Input(..) | Step::Scalar(..));
        let calls = self.program.steps.iter().filter(|step| !is_operand(step));
        let is_direct =
            |walk: &Walk| walk.source != Source::Counter && walk.strides[nest.rank - 1] == 1;
        // A tile of short rows takes several, and gathers them.
        let has_long_rows = nest.extents[nest.rank - 1] > TILE;
        if has_long_rows
            && calls.count() <= 1
            && nest.outputs().len() == 1
            && nest.walks.iter().all(is_direct)
        {
            self.longest_tile = UNBUFFERED_TILE;
        }
        self
    }

    /// The most elements that a tile may have. Without folds it is a power of two.
    pub(super) fn tile_len(&self) -> usize {
        (SCRATCH / self.buffers.next_power_of_two())
            .clamp(CHUNK, self.longest_tile)
            .max(self.line)
    }

    /// The work of one element, in the pool's terms. Vectorised, two instructions take about as
    /// long as a byte from the cache.
    pub(super) fn work_per_element(&self, nest: &Nest) -> usize {
        nest.bytes_per_element() + self.program.cost() / 2
    }

    pub(super) fn scalar(&self, slot: usize) -> Run {
        self.scalars[slot].run()
    }
}

impl ChunkSpace {
    /// A value that [`repeat`] made, as an argument of any length.
    pub(super) fn run(&self) -> Run {
        Run {
            start: self.0.as_ptr().cast(),
            repeats: true,
        }
    }
}

pub(super) fn repeat<T: Stored + bytemuck::Pod>(register: u64) -> ChunkSpace {
    let mut space = ChunkSpace([0; CHUNK]);
    bytemuck::cast_slice_mut(&mut space.0)[..CHUNK].fill(T::from_register(register));
    space
}
