//! Concatenation, with many parts to a launch. Their table is among the kernel's parameters, so
//! nothing is uploaded and a graph can record it.

use ironwarp_kernels::ops::map::concatenate::{ConcatenateGrid, PART_WORDS, units_in_flight};
use ironwarp_kernels::ops::{Divisor, THREADS};

use crate::Result;
use crate::cuda::codegen::{Arg, Joiner, MAX_PARAMETERS, WIDEST, floor_power_of_two};
use crate::cuda::driver::Entered;
use crate::cuda::ops::GpuPlan;
use crate::cuda::runtime::launch::{self, Launch, linear_grid};
use crate::plan::{Blocks, ConcatenatePlan, Part, Program};
use crate::sys::cache::Key;

/// The sizes of a table, in parts. Each is another kernel, and a longer one takes longer to launch.
const TABLES: [usize; 2] = [16, 120];
/// The names of the fields of [`ConcatenateGrid`], in its order.
const GRID: [&str; 10] = [
    "output",
    "pitch",
    "rows",
    "parts",
    "downward",
    "run_bits",
    "band_bits",
    "across",
    "magic",
    "shift",
];
const _: () = assert!((TABLES[1] + 1) * PART_WORDS as usize + GRID.len() <= MAX_PARAMETERS);
/// The most units of a thread, and the most bytes. Long runs pay for the search.
const LONGEST_RUN: usize = 64;
const RUN_BYTES: usize = 128;
/// Runs are long only if that leaves this many threads, which fill a large GPU.
const MANY_THREADS: usize = 1 << 18;
/// A part of this many elements, in rows of this many bytes, repays an elementwise pass of its own.
/// That has wide accesses at any alignment.
const LARGE_PART: (usize, usize) = (4 << 20, 4 << 10);

impl GpuPlan for &ConcatenatePlan {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        for parts in groups(self) {
            // SAFETY: either touches only the plan's addresses, which outlast the work.
            unsafe {
                match parts {
                    [part] => self
                        .copy_of(part, &Program::copying([self.dtype]))
                        .queue(on)?,
                    _ => launch::start(on, &ConcatenateLaunch::new(self, parts))?,
                }
            }
        }
        Ok(())
    }
}

/// The parts of each launch, which are neighbours in the output.
pub(super) fn groups(plan: &ConcatenatePlan) -> impl Iterator<Item = &[Part]> {
    let is_large = move |part: &Part| {
        let row = part.columns * plan.dtype.size();
        part.columns * plan.rows >= LARGE_PART.0 && row >= LARGE_PART.1
    };
    let go_together =
        move |a: &Part, b: &Part| a.start + a.columns == b.start && !is_large(a) && !is_large(b);
    (plan.parts.chunk_by(go_together)).flat_map(|parts| parts.chunks(TABLES[1]))
}

pub(super) struct ConcatenateLaunch<'p> {
    parts: &'p [Part],
    /// The bytes of an element.
    size: usize,
    /// The bytes of an access.
    pub(super) unit: usize,
    pub(super) grid: ConcatenateGrid,
}

impl<'p> ConcatenateLaunch<'p> {
    pub(super) fn new(plan: &ConcatenatePlan, parts: &'p [Part]) -> Self {
        let size = plan.dtype.size();
        let (output, pitch) = (plan.output + parts[0].start * size, plan.columns * size);
        let offsets = |part: &Part| match part.strides {
            [down, 1] => part.address | ((down.unsigned_abs() | part.columns) * size),
            _ => size,
        };
        let all_offsets = (parts.iter().map(offsets)).fold(output, |a, b| a | b)
            | if plan.rows > 1 { pitch } else { 0 };
        let fits = |&unit: &usize| unit > size && all_offsets.is_multiple_of(unit);
        let unit = [WIDEST, 4].into_iter().find(fits).unwrap_or(size);

        let columns = parts.iter().map(|part| part.columns).sum::<usize>() * size / unit;
        let shortest = units_in_flight(unit);
        let longest = (plan.rows * columns / MANY_THREADS).min(RUN_BYTES / unit);
        let longest = floor_power_of_two(longest.min(LONGEST_RUN)).max(shortest);
        let downward = plan.rows >= 4 * longest;
        // Along a row the threads of a warp mostly find one part, which makes the search cheap.
        let run = if downward { longest } else { shortest };
        // The threads of a block start on neighbouring units.
        let band = THREADS as usize / if downward { columns } else { 1 };
        let mut grid = ConcatenateGrid {
            output: output as u64,
            pitch: pitch as u64,
            rows: plan.rows as u64,
            parts: parts.len() as u32,
            downward,
            run_bits: run.ilog2(),
            band_bits: band.next_power_of_two().ilog2(),
            across: Divisor::new(1, true),
        };
        grid.across = Divisor::new(grid.threads_across(grid.parts, columns as u64), true);
        Self {
            parts,
            size,
            unit,
            grid,
        }
    }
}

impl Launch for ConcatenateLaunch<'_> {
    fn describe(&self, key: &mut Key) {
        key.add(("concatenate", self.unit));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let table = TABLES[usize::from(self.parts.len() > TABLES[0])];
        let (mut start, size) = (0, self.size as isize);
        let per_unit = self.unit / self.size;
        for number in 0..=table {
            let mut words = [start, 0, 0, 0];
            if let Some(part) = self.parts.get(number) {
                let [down, along] = part.strides.map(|stride| (stride * size) as usize);
                words = [start, part.address, down, along.wrapping_mul(per_unit)];
                start += part.columns / per_unit;
            }
            for (place, word) in words.into_iter().enumerate() {
                argument(Arg::Step(number, place), word as u64);
            }
        }
        let grid = self.grid;
        let values = [
            grid.output,
            grid.pitch,
            grid.rows,
            grid.parts.into(),
            grid.downward.into(),
            grid.run_bits.into(),
            grid.band_bits.into(),
            grid.across.value,
            grid.across.magic,
            grid.across.shift,
        ];
        for (name, value) in GRID.into_iter().zip(values) {
            argument(Arg::Named(name), value);
        }
    }

    fn join(&self, joiner: &mut impl Joiner) {
        let inputs = GRID.map(|name| joiner.named(name));
        joiner.call(&format!("concatenate_{}", self.unit), &inputs);
    }

    fn grid(&self) -> Result<Blocks> {
        let threads = self.grid.threads_down() * self.grid.across.value;
        linear_grid(threads.div_ceil(THREADS.into()))
    }
}
