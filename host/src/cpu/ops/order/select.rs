//! The elements at given ranks of rows.

use ironwarp_kernels::ops::order::{Order, Word};

use super::share;
use crate::Result;
use crate::plan::order::RanksPlan;
use crate::sys::allocation::vec_with_capacity;

/// # Safety
/// The plan is sound on the host, and `W` holds its keys.
pub(crate) unsafe fn ranks<W: Word>(plan: &RanksPlan) -> Result<()> {
    let RanksPlan { len, targets, .. } = *plan;
    let order = Order::<W>::new(plan.format, false);
    // SAFETY: there are this many.
    let ranks =
        Vec::from_iter((0..targets).map(|target| unsafe { plan.ranks.get(target) } as usize));
    let mut rising = ranks.clone();
    rising.sort_unstable();
    rising.dedup();
    share(plan.rows, 24 * len, &|keys: &mut Vec<W>, rows| {
        if keys.capacity() == 0 {
            *keys = vec_with_capacity(len)?;
        }
        for row in rows {
            keys.clear();
            // SAFETY: the positions are in the row.
            keys.extend(
                (row * len..(row + 1) * len).map(|at| order.key_of(unsafe { plan.keys.get(at) })),
            );
            let has_nan = keys.iter().fold(false, |any, &key| any | order.is_nan(key));
            if !has_nan {
                place(keys, 0, &rising);
            }
            for (to, &rank) in (row * targets..).zip(&ranks) {
                let code = if has_nan {
                    order.last_code()
                } else {
                    order.code_with(keys[rank])
                };
                // SAFETY: the row of results is this thread's.
                unsafe { plan.found.set(to, order.bits(code)) };
            }
        }
        Ok(())
    })
}

/// Moves the keys of these rising ranks to their places. The first of `keys` has the rank `first`.
fn place<W: Word>(keys: &mut [W], first: usize, ranks: &[usize]) {
    if let (lower, [middle, higher @ ..]) = ranks.split_at(ranks.len() / 2) {
        let (below, _, above) = keys.select_nth_unstable(middle - first);
        place(below, first, lower);
        place(above, middle + 1, higher);
    }
}
