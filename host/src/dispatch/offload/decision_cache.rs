//! Caches a decision for the CPU over the next few calls: deciding costs microseconds, as much as
//! a small operation.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Pass;

const REPEATS: u32 = 15;
pub(super) const LONGEST_SECONDS: f64 = 200e-6;

thread_local! {
    /// Keys, with the repeats that each has left.
    static DECISIONS: [Cell<(u64, u32)>; 16] = const { [const { Cell::new((0, 0)) }; 16] };
}

pub(super) fn key(pass: Pass<'_>) -> u64 {
    let nest = pass.nest();
    let sizes = (nest.extents(), pass.terms());
    FxBuildHasher.hash_one((pass.program(), sizes, nest.walks[0].address))
}

pub(super) fn remember(key: u64) {
    DECISIONS.with(|decisions| decisions[key as usize % decisions.len()].set((key, REPEATS)));
}

pub(super) fn reuse(key: u64) -> bool {
    DECISIONS.with(|decisions| {
        let decision = &decisions[key as usize % decisions.len()];
        let (known, left) = decision.get();
        let applies = known == key && left > 0;
        decision.set((known, left - u32::from(applies)));
        applies
    })
}
