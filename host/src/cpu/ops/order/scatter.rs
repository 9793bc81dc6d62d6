//! Scatters and segments. Tallies are the same in any order, so threads may split them as they like.

use std::ops::Range;

use ironwarp_kernels::ops::order::{Format, Rule, ShortSum, Tally};
use ironwarp_kernels::scalar::Scalar;

use super::{each, share};
use crate::Result;
use crate::cpu::pool;
use crate::plan::order::{Items, ScatterPlan, SegmentsPlan};
use crate::simd::{prefetch, vectorized};
use crate::sys::allocation::vec_with_capacity;

/// The work of tallying one value, in the pool's terms.
const WORK: usize = 32;
/// The columns of a segment that are tallied side by side.
const COLUMNS: usize = 256;
/// How many values ahead a tally is fetched into the cache.
const AHEAD: usize = 24;

/// The plan's rule and values, with their type as a constant.
#[inline(always)]
fn typed<T: Scalar>(rule: Rule, values: Items) -> (Rule, Items) {
    let (format, size) = (Format::of(T::DTYPE), size_of::<T>());
    (Rule { format, ..rule }, Items { size, ..values })
}

/// # Safety
/// The plan is sound on the host. Its values are of type `T`, and its rule has this many limbs.
pub(crate) unsafe fn scatter<T: Scalar, const LIMBS: usize>(plan: &ScatterPlan) -> Result<()> {
    let ScatterPlan {
        indices,
        len,
        out,
        extent,
        ..
    } = *plan;
    // Each thread has a table, and enough values to be worth one.
    let threads = pool::threads_for(len * WORK).min(len / extent / 2).max(1);
    let pieces =
        Vec::from_iter((0..threads).map(|nth| len * nth / threads..len * (nth + 1) / threads));
    let tables = each(&pieces, len / threads * WORK, |piece| {
        let (rule, values) = typed::<T>(plan.rule, plan.values);
        let mut table = vec_with_capacity(extent)?;
        table.resize(extent, Tally::<LIMBS>::EMPTY);
        for position in piece.clone() {
            // SAFETY: each position has an index.
            let ahead = unsafe { indices.get((position + AHEAD).min(len - 1)) } as usize;
            prefetch(table.as_ptr().wrapping_add(ahead).cast());
            // SAFETY: each position has an index and a value.
            let (index, bits) = unsafe { (indices.get(position), values.get(position)) };
            if let Some(tally) = table.get_mut(index as usize) {
                *tally = tally.with(rule, bits, position as u64);
            }
        }
        Ok(table)
    });
    let tables = tables.into_iter().collect::<Result<Vec<_>>>()?;
    share::<()>(extent, WORK * (1 + threads), &|(), destinations| {
        for to in destinations {
            let tally = (tables.iter()).fold(Tally::EMPTY, |all, table| all.joined(table[to]));
            if !tally.is_empty() {
                // SAFETY: the destination has a value, and is this thread's.
                unsafe { apply::<T, LIMBS>(tally, (plan.rule, plan.values), (out, to), false) };
            }
        }
        Ok(())
    })
}

/// # Safety
/// The tally is of `values`. Element `to` of `out` is this thread's, and holds a value unless `is_fresh`.
#[inline(always)]
unsafe fn apply<T: Scalar, const LIMBS: usize>(
    tally: Tally<LIMBS>,
    (rule, values): (Rule, Items),
    (out, to): (Items, usize),
    is_fresh: bool,
) {
    let (rule, values) = typed::<T>(rule, values);
    // SAFETY: this function requires the destination, and a tally names only its own values.
    unsafe {
        let old = if is_fresh { 0 } else { out.get(to) };
        out.set(
            to,
            tally.applied(rule, old, |position| values.get(position as usize)),
        );
    }
}

/// # Safety
/// As for [`scatter`].
pub(crate) unsafe fn segments<T: Scalar, const LIMBS: usize>(plan: &SegmentsPlan) -> Result<()> {
    let SegmentsPlan {
        rows,
        columns,
        count,
        ..
    } = *plan;
    let (width, bands) = (columns.min(COLUMNS), columns.div_ceil(COLUMNS));
    let offset = |nth| {
        if nth < count {
            // SAFETY: there are `count` offsets.
            rows.min(unsafe { plan.offsets.get(nth) } as usize)
        } else {
            rows
        }
    };
    share(
        count * bands,
        WORK * width * (2 + rows / count),
        &|state, claim| {
            for (segment, left) in claim.map(|nth| (nth / bands, nth % bands * width)) {
                // SAFETY: the segment exists.
                let (own, destination) = (offset(segment)..offset(segment + 1), unsafe {
                    listed(plan.destinations, segment)
                });
                if destination < plan.extent && (plan.is_fresh || !own.is_empty()) {
                    // SAFETY: all are in range, and a band of a destination has one segment with rows.
                    unsafe {
                        band::<T, LIMBS>(
                            plan,
                            [own, left..columns.min(left + width)],
                            destination,
                            state,
                        )
                    };
                }
            }
            Ok(())
        },
    )
}

/// Element `nth` of `items`, or with none, `nth` itself.
///
/// # Safety
/// That element exists.
#[inline(always)]
unsafe fn listed(items: Option<Items>, nth: usize) -> usize {
    // SAFETY: this function requires it.
    items.map_or(nth, |items| unsafe { items.get(nth) } as usize)
}

vectorized! {
    /// Applies some columns of the rows at some positions.
    ///
    /// # Safety
    /// As for [`scatter`]. Those exist, and those columns of the destination are this thread's.
    unsafe fn band<T: Scalar, const LIMBS: usize>(
        plan: &SegmentsPlan,
        [positions, columns]: [Range<usize>; 2],
        destination: usize,
        (sums, tallies): &mut (Vec<ShortSum>, Vec<Tally<LIMBS>>),
    ) {
        let (rule, values) = typed::<T>(plan.rule, plan.values);
        let (_, out) = typed::<T>(plan.rule, plan.out);
        let in_row = |row: usize| row * plan.columns + columns.start..row * plan.columns + columns.end;
        // SAFETY: this function requires the rows and the destination.
        unsafe {
            let rows = positions
                .clone()
                .map(|position| in_row(listed(plan.order, position)));
            if LIMBS > 1 && positions.len() as u64 <= ShortSum::MOST_TERMS {
                let old = |to| if plan.is_fresh { 0 } else { out.get(to) };
                sums.clear();
                sums.extend(in_row(destination).map(|to| ShortSum::EMPTY.with(rule.format, old(to))));
                rows.clone().for_each(|row| row.step_by(64 / size_of::<T>()).for_each(|at| values.prefetch(at)));
                for row in rows.clone() {
                    for (nth, sum) in sums.iter_mut().enumerate() {
                        *sum = sum.with(rule.format, values.get(row.start + nth));
                    }
                }
                let rounded = || sums.iter().map_while(|sum| sum.rounded(rule.format));
                if rounded().count() == sums.len() {
                    return in_row(destination)
                        .zip(rounded())
                        .for_each(|(to, bits)| out.set(to, bits));
                }
            }
            tallies.clear();
            tallies.resize(columns.len(), Tally::EMPTY);
            for row in rows {
                for (at, tally) in row.zip(&mut *tallies) {
                    *tally = tally.with(rule, values.get(at), at as u64);
                }
            }
            for (to, &tally) in in_row(destination).zip(&*tallies) {
                apply::<T, LIMBS>(tally, (rule, values), (out, to), plan.is_fresh);
            }
        }
    }
}
