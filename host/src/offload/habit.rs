//! Lets a short pass that went to the CPU go there a few more times with no thought, which would
//! take some microseconds.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Pass;

const REPEATS: u32 = 15;
pub(super) const LONGEST_SECONDS: f64 = 200e-6;

thread_local! {
    /// Keys, with the repeats that each has left.
    static HABITS: [Cell<(u64, u32)>; 16] = const { [const { Cell::new((0, 0)) }; 16] };
}

pub(super) fn key(pass: &Pass<'_>) -> u64 {
    let nest = pass.nest();
    FxBuildHasher.hash_one((pass.program(), nest.extents(), nest.walks[0].address))
}

pub(super) fn form(key: u64) {
    HABITS.with(|habits| habits[key as usize % habits.len()].set((key, REPEATS)));
}

pub(super) fn follow(key: u64) -> bool {
    HABITS.with(|habits| {
        let habit = &habits[key as usize % habits.len()];
        let (known, left) = habit.get();
        let applies = known == key && left > 0;
        habit.set((known, left - u32::from(applies)));
        applies
    })
}
