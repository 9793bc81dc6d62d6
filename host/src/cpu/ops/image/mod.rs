//! Filters, resizes and warps. A thread takes a strip of rows, and keeps the source's rows that it will need again.

mod filter;
mod resize;
mod warp;

use std::ops::{Deref, DerefMut, Range};

pub(crate) use filter::{fold, rank, sums};
pub(crate) use resize::{nearest, resize};
pub(crate) use warp::warp;

use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::{Place, Tile};
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::image::ImagePlan;
use crate::plan::{Nest, Step};
use crate::simd::taps::{Ahead, BLOCK};
use crate::simd::{Apply, Run};

/// Rows of one image of the output, and their columns.
struct Strip {
    image: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// Runs a program on values that the caller has.
struct Formula<'f> {
    evaluator: Evaluator<'f>,
    tile_len: usize,
    nest: &'f Nest,
    /// Its only function. Starting the evaluator would take as long as that does on a piece of a row.
    only: Option<Apply>,
}

impl<'f> Formula<'f> {
    fn new(schedule: &'f Schedule<'f>, nest: &'f Nest) -> Self {
        let only = match (&schedule.program.steps[..], &schedule.program.results[..]) {
            ([Step::Input(..), Step::Call(only, _)], [1]) => Some(only.apply),
            _ => None,
        };
        Self {
            evaluator: Evaluator::new(schedule, nest),
            tile_len: longest_tile(schedule),
            nest,
            only,
        }
    }

    /// Stores the results for the nest's `elements`, where each value has `size` bytes.
    ///
    /// # Safety
    /// The nest is sound, no other thread has those elements, and there is a value for each.
    unsafe fn run(&mut self, values: *const u8, size: usize, elements: Range<usize>) {
        let (extents, whole) = (
            self.nest.extents(),
            Tile::run(elements.start, elements.len()),
        );
        if let Some(apply) = self.only
            && let Some(out) =
                Place::of(whole.first, extents).direct(&self.nest.outputs()[0], extents, whole)
        {
            // SAFETY: that is the output's room for those.
            return unsafe { apply(&[Run::at(values); 3], out, elements.len()) };
        }
        for first in elements.clone().step_by(self.tile_len) {
            let tile = Tile::run(first, self.tile_len.min(elements.end - first));
            // SAFETY: the tile is a part of those.
            unsafe {
                self.evaluator
                    .finish(values.add((first - elements.start) * size), tile)
            };
        }
    }
}

/// One thread's way to the outputs.
struct Writer<'w> {
    formula: Formula<'w>,
    shape: [usize; 4],
    size: usize,
}

impl Writer<'_> {
    /// The number of the first element in a row of a strip.
    fn first(&self, strip: &Strip, row: usize) -> usize {
        let [_, height, width, channels] = self.shape;
        ((strip.image * height + row) * width + strip.columns.start) * channels
    }

    /// Where that goes in the first output.
    fn place(&self, strip: &Strip, row: usize) -> Ahead {
        let (nest, first) = (self.formula.nest, self.first(strip, row));
        let (output, place) = (&nest.outputs()[0], Place::of(first, nest.extents()));
        (
            place.address(output, nest.rank) as *const u8,
            output.source.size(),
        )
    }

    /// # Safety
    /// The plan is sound, the strip is this thread's, and `values` holds its row in the working type.
    unsafe fn write<V>(&mut self, strip: &Strip, row: usize, values: &[V]) {
        let (first, channels) = (self.first(strip, row), self.shape[3]);
        // SAFETY: these are the row's elements.
        unsafe {
            self.formula.run(
                values.as_ptr().cast(),
                self.size,
                first..first + strip.columns.len() * channels,
            )
        }
    }
}

/// Shares out strips of up to `columns`. A sample takes `work`, and a strip starts with the work of `lead` rows.
fn for_strips(
    plan: &ImagePlan,
    [columns, work, lead]: [usize; 3],
    worker: &(dyn Fn(&mut Writer<'_>, &mut dyn Iterator<Item = Strip>) + Sync),
) {
    let (shape @ [images, height, width, channels], mut nest) = (plan.shape(), plan.nest.clone());
    nest.merge(0..4);
    let schedule = Schedule::new(&plan.programs[1], &plan.scalars);
    let work = work + schedule.work_per_element(&nest);
    let pieces = width.div_ceil(columns);
    let threads = pool::threads_for(nest.len().saturating_mul(work));
    let wanted = if threads == 1 {
        1
    } else {
        (8 * threads).div_ceil(images * pieces)
    };
    let rows = height.div_ceil(wanted).max(4 * lead).min(height);
    let strips = height.div_ceil(rows);
    pool::share(
        images * strips * pieces,
        (rows * columns.min(width) * channels).saturating_mul(work),
        &|claims| {
            let formula = Formula::new(&schedule, &nest);
            let strip = |number: usize| {
                let (top, left) = (number / pieces % strips * rows, number % pieces * columns);
                Strip {
                    image: number / pieces / strips,
                    rows: top..height.min(top + rows),
                    columns: left..width.min(left + columns),
                }
            };
            worker(
                &mut Writer {
                    formula,
                    shape,
                    size: plan.method.working.size(),
                },
                &mut claims.flatten().map(strip),
            );
        },
    );
}

/// Rows that were made of the source's. Each has a slot by its number, so neighbours don't displace each other.
struct Ring<V> {
    values: Buffer<V>,
    /// Of those. All access goes through it, as rows are lent out together.
    first: *mut V,
    pitch: usize,
    held: Vec<usize>,
}

impl<V: Copy> Ring<V> {
    fn new(rows: usize, len: usize, filler: V) -> Self {
        let pitch = Buffer::<V>::padded(len);
        let mut values = Buffer::new(rows * pitch, filler);
        Self {
            first: values.as_mut_ptr(),
            values,
            pitch,
            held: vec![usize::MAX; rows],
        }
    }

    fn clear(&mut self) {
        self.held.fill(usize::MAX);
    }

    /// The row with this number. Unless it is here, `make` gets its place among the values, and those.
    #[inline(always)]
    fn row(&mut self, number: usize, make: impl FnOnce(usize, *mut V)) -> *const V {
        let slot = number % self.held.len();
        let start = self.first.wrapping_add(slot * self.pitch);
        if std::mem::replace(&mut self.held[slot], number) != number {
            make(slot * self.pitch, start);
        }
        start
    }
}

/// Values that start a cache line, and which loops may overrun by a block.
struct Buffer<V> {
    values: Vec<V>,
    start: usize,
}

impl<V: Copy> Buffer<V> {
    fn padded(len: usize) -> usize {
        (len + BLOCK).next_multiple_of(BLOCK)
    }

    fn new(len: usize, filler: V) -> Self {
        let values = vec![filler; Self::padded(len) + BLOCK];
        Self {
            start: values.as_ptr().align_offset(64).min(BLOCK),
            values,
        }
    }
}

impl<V> Deref for Buffer<V> {
    type Target = [V];

    fn deref(&self) -> &[V] {
        &self.values[self.start..]
    }
}

impl<V> DerefMut for Buffer<V> {
    fn deref_mut(&mut self) -> &mut [V] {
        &mut self.values[self.start..]
    }
}
