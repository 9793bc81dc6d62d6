//! Filters, a piece of a row at a time.

use std::ops::Range;

use ironwarp_kernels::ops::image::{Edge, Fold as Folded, Plane};

use super::{Buffer, Formula, Ring, Strip, for_strips};
use crate::Result;
use crate::cpu::schedule::Schedule;
use crate::plan::image::{Fold, ImagePlan, Work};
use crate::plan::{Nest, Source};
use crate::simd::pixels::put_pixel;
use crate::simd::taps::{Ahead, BLOCK, fold_taps, median_by_bits, median_of_square};
use crate::simd::{prefetch, vectorized};

/// The bytes of a piece. A few rows of those stay in the L1 cache.
const PIECE: usize = 4096;

/// The source under one strip, as working values. A row holds the columns that the taps reach.
struct Rows<'r, V> {
    ring: Ring<V>,
    formula: Formula<'r>,
    plane: Plane,
    edge: Edge,
    constants: &'r [V],
    channels: usize,
    /// In the source: the strip's first tap's row, the columns, and those of them that exist.
    top: i32,
    columns: Range<i32>,
    inside: Range<i32>,
    /// Where a later row of the source and this one of the output lie. The processor does not foresee pieces of rows.
    ahead: [Ahead; 2],
}

impl<V: Folded> Rows<'_, V> {
    /// Where a column is in a row.
    fn place(&self, column: i32) -> usize {
        (column - self.columns.start) as usize * self.channels
    }

    /// The blocks of `out` that hold a row of the output, for `across` taps.
    fn blocks<'o>(&self, out: &'o mut [V], across: usize) -> &'o mut [V] {
        &mut out[..((self.columns.len() + 1 - across) * self.channels).next_multiple_of(BLOCK)]
    }

    /// Fills the columns of `row` that don't exist.
    ///
    /// # Safety
    /// It is a row of the strip that holds the others.
    unsafe fn extend(&self, row: *mut V, constant: V) {
        for column in
            (self.columns.start..self.inside.start).chain(self.inside.end..self.columns.end)
        {
            let from = self.edge.locate(column, self.plane.size[1]) as i32;
            for channel in 0..self.channels {
                // SAFETY: what the border maps to is as near as the taps reach, and so is in the row.
                unsafe {
                    let value = if self.edge.is_constant {
                        constant
                    } else {
                        *row.add(self.place(from) + channel)
                    };
                    *row.add(self.place(column) + channel) = value;
                }
            }
        }
    }

    /// The row so far below the first tap's. It lasts while the others of a window are asked for.
    ///
    /// # Safety
    /// The plan is sound.
    unsafe fn row(&mut self, nth: usize, is_extended: bool) -> *const V {
        let (y, height) = (self.top + nth as i32, self.plane.size[0]);
        if self.edge.replaces(y, height) {
            return self.constants.as_ptr();
        }
        let (y, mut new) = (self.edge.locate(y, height), None);
        let row = self
            .ring
            .row(y as usize, |place, row| new = Some((place, row)));
        if let Some((place, row)) = new {
            let (first, pixel) = (
                self.plane.at(y, self.inside.start as u32) as *const u8,
                self.plane.pixel as usize,
            );
            self.ahead[0] = (
                first.wrapping_add(self.plane.pitch.wrapping_mul(2) as usize),
                pixel / self.channels,
            );
            // SAFETY: those columns exist, and the formula's output is the ring.
            unsafe {
                self.formula.run(
                    first,
                    pixel / self.channels,
                    place + self.place(self.inside.start)..place + self.place(self.inside.end),
                );
                if is_extended {
                    self.extend(row, self.constants[0]);
                }
            }
        }
        row
    }

    /// Starts to load all of a later row of the source, for loops that don't as they go.
    fn prefetch(&self) {
        let (first, size) = self.ahead[0];
        (0..self.inside.len() * self.channels * size)
            .step_by(64)
            .for_each(|byte| prefetch(first.wrapping_add(byte)));
    }

    /// Lists the taps along `row`, but none that masks its key out.
    fn list(&self, taps: &mut Vec<(*const V, V)>, row: *const V, weights: impl Iterator<Item = V>) {
        let all = weights
            .enumerate()
            .map(|(tap, weight)| (row.wrapping_add(tap * self.channels), weight));
        taps.extend(all.filter(|(_, weight)| (weight.to_register() | V::START.to_register()) != 0));
    }
}

/// Makes the row of a strip with this number, counted from its first. It gets a spare row, and the output.
type MakeRow<'m, V> =
    &'m (dyn Fn(&mut Rows<'_, V>, usize, &mut Vec<(*const V, V)>, &mut [V], &mut [V]) + Sync);

/// # Safety
/// The plan is sound and in host memory, and `V` is its working type.
unsafe fn filter<V: Folded>(
    plan: &ImagePlan,
    [down, across]: [usize; 2],
    work: usize,
    make_row: MakeRow<'_, V>,
) -> Result<()> {
    let [_, _, width, channels] = plan.shape();
    let columns = (PIECE / (size_of::<V>() * channels) / BLOCK * BLOCK).max(2 * across);
    let (len, schedule) = (
        (columns.min(width) + across - 1) * channels,
        Schedule::new(&plan.programs[0], &plan.scalars),
    );
    for_strips(
        plan,
        [columns, work * size_of::<V>(), down],
        &|writer, strips| {
            let [constants, mut spare, mut out] = [(); 3]
                .map(|()| Buffer::new(len, V::from_register(plan.method.constant.unwrap_or(0))));
            let ring = Ring::new(down.min(plan.planes[0].size[0] as usize), len, V::START);
            let mut nest = Nest::contiguous(
                V::DTYPE,
                [0, ring.first.expose_provenance()],
                ring.values.len(),
            );
            nest.walks[0].source = Source::Memory(plan.dtype());
            let formula = Formula::new(&schedule, &nest);
            let mut taps = Vec::new();
            let mut rows = Rows {
                ring,
                formula,
                plane: plan.planes[0],
                edge: plan.edge(),
                constants: &constants,
                channels,
                top: 0,
                columns: 0..0,
                inside: 0..0,
                ahead: [(std::ptr::null(), 0); 2],
            };
            for strip in strips {
                let Strip {
                    image,
                    rows: own,
                    columns,
                } = &strip;
                let left = (plan.origin[1] + columns.start) as i32 - across as i32 / 2;
                (rows.plane, rows.top) = (
                    plan.plane(*image),
                    (plan.origin[0] + own.start) as i32 - down as i32 / 2,
                );
                rows.columns = left..left + (columns.len() + across - 1) as i32;
                rows.inside = left.max(0)..rows.columns.end.min(rows.plane.size[1] as i32);
                rows.ring.clear();
                for (nth, row) in own.clone().enumerate() {
                    taps.clear();
                    rows.ahead[1] = writer.place(&strip, row);
                    make_row(&mut rows, nth, &mut taps, &mut spare, &mut out);
                    // SAFETY: the plan is sound, and the row is of this thread's strip.
                    unsafe { writer.write(&strip, row, &out) };
                }
            }
        },
    );
    Ok(())
}

/// # Safety
/// The plan is sound and in host memory. It is a separable filter or a window of `V`.
pub(crate) unsafe fn fold<V: Folded>(plan: &ImagePlan) -> Result<()> {
    let Work::Filter {
        fold,
        taps: size @ [down, across],
        ref weights,
    } = plan.method.work
    else {
        unreachable!("it is a filter");
    };
    let weight = |nth: usize| V::from_register(weights.get(nth).copied().unwrap_or(u64::MAX));
    let outside = V::from_register(
        weights
            .last()
            .copied()
            .or(plan.method.constant)
            .unwrap_or(0),
    );
    // SAFETY: the plan is sound. Each row is padded by a block, and lasts through its window.
    unsafe {
        if fold == Fold::Window {
            return filter::<V>(plan, size, down * across, &|rows, nth, taps, _, out| {
                for tap in 0..down {
                    let row = rows.row(nth + tap, true);
                    rows.list(taps, row, (tap * across..(tap + 1) * across).map(weight));
                }
                fold_taps(taps, rows.blocks(out, across), rows.ahead[0]);
            });
        }
        filter::<V>(
            plan,
            size,
            down + across,
            &|rows, nth, taps, columns, out| {
                let (first, end) = (rows.place(rows.inside.start), rows.place(rows.inside.end));
                taps.extend(
                    (0..down).map(|tap| (rows.row(nth + tap, false).add(first), weight(tap))),
                );
                fold_taps(
                    taps,
                    &mut columns[first..first + (end - first).next_multiple_of(BLOCK)],
                    rows.ahead[0],
                );
                rows.extend(columns.as_mut_ptr(), outside);
                taps.clear();
                rows.list(taps, columns.as_ptr(), (down..down + across).map(weight));
                fold_taps(taps, rows.blocks(out, across), rows.ahead[1]);
            },
        )
    }
}

/// # Safety
/// The plan is sound and in host memory. It is a filter of the keys `V`.
pub(crate) unsafe fn rank<V: Folded + Ord>(plan: &ImagePlan) -> Result<()> {
    // SAFETY: the plan is sound. Each row is padded by a block, and lasts through its window.
    unsafe {
        let Work::Filter {
            fold: Fold::Median(bits),
            taps: size @ [down, across],
            ..
        } = plan.method.work
        else {
            return fold::<V>(plan);
        };
        filter::<V>(plan, size, down * across * 8, &|rows, nth, taps, _, out| {
            for tap in 0..down {
                let row = rows.row(nth + tap, true);
                rows.list(taps, row, std::iter::repeat_n(V::TOP, across));
            }
            rows.prefetch();
            let out = rows.blocks(out, across);
            match size {
                [3, 3] => median_of_square::<V, 3>(taps, out),
                [5, 5] => median_of_square::<V, 5>(taps, out),
                _ => median_by_bits(taps, bits, out),
            }
        })
    }
}

vectorized! {
    /// Adds `row` times 1 or -1.
    ///
    /// # Safety
    /// The row is as long.
    unsafe fn add_row(sums: &mut [u32], row: *const u32, sign: u32) {
        for (nth, sum) in sums.iter_mut().enumerate() {
            // SAFETY: it is there.
            *sum = sum.wrapping_add(unsafe { *row.add(nth) }.wrapping_mul(sign));
        }
    }
}

/// The sums of each `across` pixels of `columns`. A pixel is a vector, whose spare channels the next one overwrites.
///
/// # Safety
/// Both rows are followed by room for a pixel more.
unsafe fn slide(columns: *const u32, [channels, across]: [usize; 2], out: *mut u32, len: usize) {
    // SAFETY: each pixel starts in its row.
    unsafe {
        let with = |sums: [u32; 4], first: usize, join: fn(u32, u32) -> u32| {
            let pixel = *columns.add(first).cast::<[u32; 4]>();
            std::array::from_fn(|i| join(sums[i], pixel[i]))
        };
        let mut sums = (0..across - 1).fold([0; 4], |sums, tap| {
            with(sums, tap * channels, u32::wrapping_add)
        });
        for first in (0..len).step_by(channels) {
            sums = with(sums, first + (across - 1) * channels, u32::wrapping_add);
            put_pixel(out.add(first), |i| sums[i]);
            sums = with(sums, first, u32::wrapping_sub);
        }
    }
}

/// # Safety
/// The plan is sound and in host memory, and is of sums.
pub(crate) unsafe fn sums(plan: &ImagePlan) -> Result<()> {
    let Work::Filter {
        taps: size @ [down, across],
        ..
    } = plan.method.work
    else {
        unreachable!("it is a filter");
    };
    // SAFETY: the plan is sound, and the sums of the columns are as long as a row.
    unsafe {
        filter::<u32>(plan, size, 8, &|rows, nth, _, spare, out| {
            let (channels, len) = (rows.channels, rows.place(rows.columns.end));
            if nth == 0 {
                spare[..len].fill(0);
                (0..down - 1).for_each(|tap| add_row(&mut spare[..len], rows.row(tap, true), 1));
            }
            add_row(&mut spare[..len], rows.row(nth + down - 1, true), 1);
            rows.prefetch();
            slide(
                spare.as_ptr(),
                [channels, across],
                out.as_mut_ptr(),
                len - (across - 1) * channels,
            );
            add_row(&mut spare[..len], rows.row(nth, true), u32::MAX);
        })
    }
}
