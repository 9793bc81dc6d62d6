//! One thread's share of a product: its scratch, and its loops over passes and bands.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::blocking::{Block, Blocking};
use super::epilogue::Epilogue;
use super::pack::{Packer, Section};
use super::problem::Problem;
use super::tiling::{Band, Part, Strides};
use crate::cpu::gather::Place;
use crate::plan::ProductPlan;
use crate::simd::product::TILE_ROWS;

/// The bytes of a cache line. Each buffer starts at one.
const LINE: usize = 64;
/// A packed B is prefetched this many terms ahead, and any other this many bytes along its rows.
const TERMS_AHEAD: isize = 8;
const BYTES_AHEAD: isize = 256;

pub(super) struct Worker<'w> {
    plan: &'w ProductPlan<'w>,
    problem: &'w Problem<'w>,
    blocking: &'w Blocking,
    packers: [Packer<'w>; 2],
    /// `None` if the sums are kept in the output.
    epilogue: Option<Epilogue<'w>>,
    sums: *mut u8,
    _scratch: Vec<MaybeUninit<u8>>,
}

/// The bytes of a thread's buffers: for A, for B, for either before it is widened, and for the sums.
pub(super) fn buffers(problem: &Problem<'_>, blocking: &Blocking) -> [usize; 4] {
    let ([matrices, _, columns], size) = (blocking.block, problem.method.kernels.size);
    let packed = |side: usize, lines: usize| {
        blocking.panels[side].map_or(0, |panel| lines.next_multiple_of(panel) * blocking.pass)
    };
    let (a, b) = (packed(0, blocking.band), packed(1, columns));
    let staging = problem.method.widen.map_or(0, |_| a.max(b) * problem.size);
    let sums = blocking.kept_rows * columns;
    [a * size, b * size, staging, sums * size]
        .map(|bytes| (matrices * bytes).next_multiple_of(LINE))
}

impl<'w> Worker<'w> {
    pub(super) fn new(
        plan: &'w ProductPlan<'w>,
        problem: &'w Problem<'w>,
        blocking: &'w Blocking,
        epilogue: Option<Epilogue<'w>>,
    ) -> Self {
        let buffers = buffers(problem, blocking);
        let bytes: usize = buffers.iter().sum();
        // The allocator is slower when it aligns.
        let mut scratch = Vec::<MaybeUninit<u8>>::with_capacity(bytes + bytes.min(LINE));
        let start = scratch.as_mut_ptr().cast::<u8>();
        let mut free = start.map_addr(|address| address.next_multiple_of(LINE));
        let [a, b, staging, sums] = buffers.map(|bytes| {
            free = free.wrapping_add(bytes);
            free.wrapping_sub(bytes)
        });
        let packer = |side: usize, tile, packed| Packer {
            problem,
            strides: problem.factors[side],
            tile,
            panel: blocking.panels[side],
            packed,
            staging,
            last: None,
        };
        let tile_columns = problem.method.kernels.tile_columns();
        Self {
            plan,
            problem,
            blocking,
            packers: [packer(0, TILE_ROWS, a), packer(1, tile_columns, b)],
            epilogue,
            sums,
            _scratch: scratch,
        }
    }

    /// # Safety
    /// The plan is sound, and no other thread has the block.
    pub(super) unsafe fn run(&mut self, mut block: Block) {
        let plan = self.plan;
        // The first run is shorter than the others.
        if block.first == 0 && block.matrices > 1 && plan.nest.rank == 3 && plan.runs() > 1 {
            let first_run = Block {
                matrices: 1,
                ..block.clone()
            };
            // SAFETY: it is part of the block.
            unsafe { self.run(first_run) };
            (block.first, block.matrices) = (1, block.matrices - 1);
        }
        let (problem, blocking) = (self.problem, self.blocking);
        let place = Place::of(block.first, plan.batches());
        let run = if plan.runs() > 1 {
            place.outermost()
        } else {
            0
        };
        let start_of = |walk| place.address(walk, plan.nest.rank - 2) as *const u8;
        let (terms, output) = (plan.terms(run), start_of(&plan.nest.outputs()[0]));
        let factors = plan.factors.each_ref().map(|factor| start_of(&factor.walk));

        for first in terms.clone().step_by(blocking.pass) {
            let depth = blocking.pass.min(terms.end - first);
            let section = |side: usize, lines: &Range<usize>| {
                let Strides { line, term, .. } = problem.factors[side];
                let offset = lines.start as isize * line + first as isize * term;
                Section {
                    start: factors[side].wrapping_offset(offset),
                    matrices: block.matrices,
                    lines: lines.len(),
                    depth,
                }
            };
            // SAFETY: the section lies in B, and within the sizes of the blocking.
            let b = unsafe { self.packers[1].part(section(1, &block.columns)) };
            for row in block.rows.clone().step_by(blocking.band) {
                let rows = row..block.rows.end.min(row + blocking.band);
                let band = Band {
                    // SAFETY: the section lies in A, and within the sizes of the blocking.
                    a: unsafe { self.packers[0].part(section(0, &rows)) },
                    b,
                    sums: self.sums_of(&block, row, output),
                    matrices: block.matrices,
                    rows: rows.len(),
                    columns: block.columns.len(),
                    depth,
                    resumes: first > terms.start,
                    ahead: blocking.panels[1].map_or(BYTES_AHEAD, |_| TERMS_AHEAD * b.strides.term),
                };
                // SAFETY: the sums lie in this thread's scratch, or in its block of an output that
                // nothing reads. After the last pass they are whole.
                unsafe {
                    band.multiply(problem.method.kernels);
                    if let Some(epilogue) = &mut self.epilogue
                        && first + depth == terms.end
                    {
                        epilogue.finish(band.sums.start.cast_mut(), &block, rows);
                    }
                }
            }
        }
    }

    /// Where the block's sums lie from `row` on, given the `output` of its first matrix.
    fn sums_of(&self, block: &Block, row: usize, output: *const u8) -> Part {
        let size = self.problem.method.kernels.size;
        if self.epilogue.is_none() {
            let strides = self.problem.output;
            let offset = row as isize * strides.line + (block.columns.start * size) as isize;
            return Part::even(output.wrapping_offset(offset), strides, TILE_ROWS);
        }
        let (line, above) = (block.columns.len() * size, row - block.rows.start);
        let strides = Strides {
            batch: (block.rows.len() * line) as isize,
            line: line as isize,
            term: 0,
        };
        let start = (self.sums).wrapping_add(above % self.blocking.kept_rows * line);
        Part::even(start, strides, TILE_ROWS)
    }
}
