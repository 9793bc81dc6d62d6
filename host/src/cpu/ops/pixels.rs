//! Maps that only move the channels of interleaved pixels, as a swap of channels, a flip or a turn does.

use ironwarp_kernels::functions::{Equal, Function as _, Select};
use smallvec::SmallVec;

use crate::cpu::gather::Place;
use crate::cpu::pool;
use crate::plan::{Function, MapPlan, Source, Step, Walk};
use crate::simd::pixels::{Shuffle, pick_pixels};
use crate::simd::prefetch;

/// The fewest pixels of a row that repay this, and those that a thread takes at a time.
const LONG_ROW: usize = 32;
const RUN: usize = 1 << 14;
/// Where pixels come from far apart, so many rows take turns with so many pixels, as they share cache lines.
const TILE: [usize; 2] = [64, 32];

/// The input that the result is for one channel, where that depends on nothing else.
fn chosen<'p>(plan: &'p MapPlan<'_>, channel: usize) -> Option<&'p Walk> {
    #[derive(Clone, Copy)]
    enum Known {
        Number(u64),
        Input(u16),
    }
    let (walks, inner) = (&plan.nest.walks, plan.nest.rank - 1);
    let mut known = SmallVec::<[Known; 16]>::new();
    for step in &plan.program.steps {
        known.push(match *step {
            Step::Scalar(number, _) => Known::Number(plan.scalars[usize::from(number)]),
            Step::Input(number, _) => match walks[usize::from(number)] {
                Walk {
                    source: Source::Memory(_),
                    ..
                } => Known::Input(number),
                Walk {
                    source: Source::Counter,
                    address,
                    strides,
                } if strides[..inner].iter().all(|&stride| stride == 0) => Known::Number(
                    address.wrapping_add_signed(strides[inner] * channel as isize) as u64,
                ),
                _ => return None,
            },
            Step::Call(function, arguments) => {
                match arguments.map(|value| known[usize::from(value)]) {
                    [Known::Number(a), Known::Number(b), _]
                        if function == Function::of::<Equal<u64>>() =>
                    {
                        Known::Number((a == b).into())
                    }
                    [Known::Number(test), yes, no]
                        if function.user.is_none() && function.name == Select::<u8>::NAME =>
                    {
                        if test != 0 { yes } else { no }
                    }
                    _ => return None,
                }
            }
            _ => return None,
        });
    }
    match known[usize::from(plan.program.results[0])] {
        Known::Input(number) => Some(&walks[usize::from(number)]),
        Known::Number(_) => None,
    }
}

/// The first channel's walk, and where each byte of a pixel is from there.
fn offsets<'p>(plan: &'p MapPlan<'_>) -> Option<(&'p Walk, Vec<isize>)> {
    let (nest, inner) = (&plan.nest, plan.nest.rank - 1);
    let (&[.., width, channels @ 2..=4], [out]) = (nest.extents(), nest.outputs()) else {
        return None;
    };
    if width < LONG_ROW
        || out.source.size() > 8
        || out.strides[inner - 1..=inner] != [channels as isize, 1]
    {
        return None;
    }
    let (first, mut offsets) = (chosen(plan, 0)?, Vec::new());
    for channel in 0..channels {
        // In place, a vector would overwrite what the next one reads.
        let own = chosen(plan, channel).filter(|own| {
            own.strides[..inner] == first.strides[..inner] && own.address != out.address
        })?;
        let start =
            own.address.wrapping_sub(first.address) as isize + channel as isize * own.step(inner);
        offsets.extend(start..start + own.source.size() as isize);
    }
    Some((first, offsets))
}

/// Runs the plan if it is such a map, and laid out as these loops need. Returns whether it did.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn run_if_it_is_one(plan: &MapPlan<'_>) -> bool {
    let Some((from, offsets)) = offsets(plan) else {
        return false;
    };
    let (to, outer, bytes) = (&plan.nest.outputs()[0], plan.nest.rank - 2, offsets.len());
    let (width, step, is_whole) = (
        plan.nest.extents[outer],
        from.step(outer),
        offsets.iter().copied().eq(0..bytes as isize),
    );
    let shuffle = Shuffle::new(offsets, step);
    let [rows, columns] = match shuffle {
        Some(_) => [1, RUN],
        None if is_whole => TILE,
        None => return false,
    };
    let (height, runs) = (
        plan.nest.len() / width / plan.nest.extents[outer + 1],
        width.div_ceil(RUN),
    );
    let picked = Vec::from_iter((0..TILE[1] as isize).map(|pixel| (pixel * step) as usize));
    pool::share(
        height.div_ceil(rows) * runs,
        2 * rows * width.min(RUN) * bytes,
        &|claims| {
            for (top, left) in claims
                .flatten()
                .map(|number| (number / runs * rows, number % runs * RUN))
            {
                let start = |row: usize| {
                    [from, to].map(|walk| {
                        Place::of(row, &plan.nest.extents[..outer]).address(walk, outer)
                    })
                };
                let (starts, end) = (
                    SmallVec::<[_; TILE[0]]>::from_iter((top..height.min(top + rows)).map(start)),
                    width.min(left + RUN),
                );
                for first in (left..end).step_by(columns) {
                    for (row, &[from, to]) in starts.iter().enumerate() {
                        if shuffle.is_none() {
                            // The processor foresees neither side of the next tile. Each two rows ask for one of its columns.
                            let column = (first + columns + row / 2) as isize * step;
                            for own in [
                                row % 2 * starts.len() / 3,
                                (2 + row % 2) * (starts.len() - 1) / 3,
                            ] {
                                prefetch(starts[own][0].wrapping_add_signed(column) as *const u8);
                            }
                            (0..columns * bytes).step_by(64).for_each(|byte| {
                                prefetch((to + (first + columns) * bytes + byte) as *const u8)
                            });
                        }
                        let (from, to) = (
                            from.wrapping_add_signed(first as isize * step) as *const u8,
                            (to + first * bytes) as *mut u8,
                        );
                        let count = columns.min(end - first);
                        // SAFETY: these pixels are in the nest, and no other thread has them.
                        unsafe {
                            match &shuffle {
                                Some(shuffle) => shuffle.run(from, to, count),
                                None => pick_pixels(bytes, from, &picked[..count], to),
                            }
                        }
                    }
                }
            }
        },
    );
    true
}
