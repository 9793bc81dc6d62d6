//! Separable filters, a piece of a row at a time.

use std::ops::Range;

use crate::cpu::gather::by_size;
use crate::cpu::pool;
use crate::cpu::schedule::{ChunkSpace, repeat};
use crate::cpu::stack::Space;
use crate::plan::SeparablePlan;
use crate::simd::Run;

/// Samples in a piece. Its few buffers stay in the L1 cache.
const PIECE: usize = 2048;

/// Runs the filter to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn separable(plan: &SeparablePlan<'_>) {
    let size = plan.functions.working.size();
    let repeated = |values: &[u64]| {
        values
            .iter()
            .map(|&bits| by_size!(size, repeat(bits)))
            .collect::<Vec<_>>()
    };
    let (across, down, constant) = (
        repeated(plan.across),
        repeated(plan.down),
        repeated(plan.constant.as_slice()),
    );
    let (samples, [left, right]) = (plan.samples(), plan.reach());
    let pieces = samples.div_ceil(PIECE);
    let rows = plan.extension.period(plan.height as u64);

    let work = samples.min(PIECE) * size * (2 * down.len() + across.len());
    pool::share(plan.height * pieces, work, &|claims| {
        let mut space = Space::default();
        let room = 8 * (samples.min(PIECE) + left + right);
        let start = space.at(0, 4 * room);
        let [raw, wide, columns, sums] =
            [0, 1, 2, 3].map(|buffer| start.wrapping_add(buffer * room));
        for (row, first) in claims
            .flatten()
            .map(|piece| (piece / pieces, piece % pieces * PIECE))
        {
            let len = PIECE.min(samples - first);
            let range = first as i64 - left as i64..(first + len + right) as i64;
            // SAFETY: the plan's images are valid, each buffer holds the range, and no other thread
            // has this piece.
            unsafe {
                for (tap, weight) in down.iter().enumerate() {
                    let wanted = (row + tap) as i64 - (down.len() / 2) as i64;
                    let (source_row, inside) =
                        plan.extension.locate(wanted, plan.height as u64, rows);
                    let values = match constant.first() {
                        Some(constant) if !inside => constant.run(),
                        _ => widened(
                            plan,
                            source_row as usize,
                            range.clone(),
                            constant.first(),
                            raw,
                            wide,
                        ),
                    };
                    accumulate(plan, tap, weight, values, columns, len + left + right);
                }
                for (tap, weight) in across.iter().enumerate() {
                    accumulate(
                        plan,
                        tap,
                        weight,
                        Run::at(columns.add(tap * plan.channels * size)),
                        sums,
                        len,
                    );
                }
                let out = plan
                    .output
                    .address
                    .wrapping_add_signed(row as isize * plan.output.step(0));
                (plan.functions.narrow.apply)(
                    &[Run::at(sums); 3],
                    (out + first * plan.output.source.size()) as *mut u8,
                    len,
                );
            }
        }
    });
}

/// # Safety
/// `values` and `sums` hold `len` values of the working type.
unsafe fn accumulate(
    plan: &SeparablePlan<'_>,
    tap: usize,
    weight: &ChunkSpace,
    values: Run,
    sums: *mut u8,
    len: usize,
) {
    let function = if tap == 0 {
        plan.functions.multiply
    } else {
        plan.functions.multiply_add
    };
    // SAFETY: `values` and `sums` hold `len` samples of the working type, and the weight repeats.
    unsafe { (function.apply)(&[weight.run(), values, Run::at(sums)], sums, len) }
}

/// A range of a row's samples, which may reach outside it, in the working type.
///
/// # Safety
/// The row exists, and `raw` and `wide` hold the range.
unsafe fn widened(
    plan: &SeparablePlan<'_>,
    row: usize,
    range: Range<i64>,
    constant: Option<&ChunkSpace>,
    raw: *mut u8,
    wide: *mut u8,
) -> Run {
    let start = plan
        .source
        .address
        .wrapping_add_signed(row as isize * plan.source.step(0)) as *const u8;
    let (size, wide_size) = (plan.source.source.size(), plan.functions.working.size());
    let inside = range.start.max(0)..range.end.min(plan.samples() as i64);
    let place = |sample: i64| (sample - range.start) as usize;
    let widen = |from: *const u8, samples: Range<i64>| {
        // SAFETY: the callers below give samples of the source, and `wide` holds the range.
        unsafe {
            (plan.functions.widen.apply)(
                &[Run::at(from); 3],
                wide.add(place(samples.start) * wide_size),
                samples.count(),
            )
        }
    };
    widen(
        start.wrapping_add(inside.start as usize * size),
        inside.clone(),
    );
    for outside in [range.start..inside.start, inside.end..range.end]
        .into_iter()
        .filter(|part| !part.is_empty())
    {
        // SAFETY: the buffer holds the range, and an extended index lies in the row.
        unsafe {
            if let Some(constant) = constant {
                outside.for_each(|sample| {
                    wide.add(place(sample) * wide_size)
                        .copy_from_nonoverlapping(constant.run().start, wide_size)
                });
                continue;
            }
            let period = plan.extension.period(plan.width as u64);
            for (nth, sample) in outside.clone().enumerate() {
                let (sample, _) = plan.extension.locate_sample(
                    sample,
                    plan.channels as u32,
                    plan.width as u64,
                    period,
                );
                raw.add(nth * size)
                    .copy_from_nonoverlapping(start.add(sample as usize * size), size);
            }
        }
        widen(raw, outside);
    }
    Run::at(wide)
}
