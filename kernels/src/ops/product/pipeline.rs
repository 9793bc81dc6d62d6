//! The main loop of a block that copies its own factors. While its warps multiply one stage from
//! shared memory, the next ones arrive.

use super::epilogue::{Epilogue, Piece};
use super::feed::{Factor, Feed, Staged};
use super::tile::{Tiling, split};
use crate::arch::current::rolled;
use crate::arch::gpu::{barrier, shared};
use crate::arch::wire::wired;
use crate::ops::{axis::WARP, block, thread};

/// How a warp multiplies its part of a tile, in registers.
pub(super) trait Core {
    /// Those of one thread.
    type Sums: Copy;
    /// A thread's share of both factors for one step.
    type Fragments: Copy;

    fn zeros(&self) -> Self::Sums;

    /// # Safety
    /// The whole warp makes this call, for a stage at `stage` that no write races with.
    unsafe fn load(&self, stage: u32, step: u32) -> Self::Fragments;

    /// # Safety
    /// The whole warp makes this call.
    unsafe fn multiply(&self, sums: &mut Self::Sums, fragments: &Self::Fragments);

    /// Writes the sums to their places among rows that are `pitch` bytes apart.
    ///
    /// # Safety
    /// The tile's rows lie from `address`, and nothing else is using them.
    unsafe fn stash(&self, sums: &Self::Sums, address: u32, pitch: u32);
}

/// A thread's place in the block, from which a [`Core`] is made.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The warp's row and column among the warps.
    pub(super) warp: [u32; 2],
    pub(super) lane: u32,
    pub(super) factors: [Staged; 2],
}

/// The shape of a block.
#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    warps_across: u32,
    /// At least two.
    stages: u32,
    stage_bytes: u32,
    /// The terms of a stage.
    depth: u32,
}

wired!(Pipeline {
    warps_across,
    stages,
    stage_bytes,
    depth
});

/// The holes that fill stages.
pub(super) struct Copies<F, N, C, W, D> {
    /// Starts the thread's copies for the stage at an address, with that many terms of zeros first.
    pub(super) first: F,
    /// The same with no zeros.
    pub(super) next: N,
    /// Ends a group of copies.
    pub(super) commit: C,
    /// Waits for all but the latest `stages - 2` groups.
    pub(super) wait: W,
    /// Waits for all groups.
    pub(super) drain: D,
}

/// Computes and stores the block's tile, in stages of `STEPS` steps.
///
/// # Safety
/// It is the whole kernel. Its shared memory holds all stages, and also the tile of sums.
#[inline(always)]
pub(super) unsafe fn multiply<C: Core, const STEPS: u32>(
    (tiling, pipeline, epilogue): (Tiling, Pipeline, Epilogue),
    core: impl FnOnce(Place) -> C,
    factors: impl Fn(u32) -> [Factor; 2],
    copies: Copies<
        impl Fn(([Feed; 2], u32, u32)),
        impl Fn(([Feed; 2], u32)),
        impl Fn(()),
        impl Fn(()),
        impl Fn(()),
    >,
    store: impl Fn(Piece),
) {
    let (tile, start) = (tiling.tile(block()), shared::address(0));
    let factors = factors(tile.batch);
    let (warp_row, warp_column) = split(thread() / WARP, pipeline.warps_across);
    let core = core(Place {
        warp: [warp_row, warp_column],
        lane: thread() % WARP,
        factors: factors.map(|factor| factor.staged),
    });

    let turns = split(tile.depth - 1, pipeline.depth).0 + 1;
    let padded = turns * pipeline.depth;
    let mut feeds = [0, 1]
        .map(|side| factors[side].feed(thread(), (tile.start[side], tile.extents[side]), padded));
    (copies.first)((feeds, start, padded - tile.depth));
    (copies.commit)(());
    let mut since_gap = [1; 2];
    let mut copy_next = |stage: u32, exists: bool| {
        // With no branch, the assembler spreads the copies among the multiplications.
        factors[0].advance(&mut feeds[0], &mut since_gap[0], exists);
        factors[1].advance(&mut feeds[1], &mut since_gap[1], exists);
        (copies.next)((feeds, stage));
        (copies.commit)(());
    };
    let mut ahead = 1;
    while ahead < pipeline.stages - 1 {
        copy_next(start + ahead * pipeline.stage_bytes, ahead < turns);
        ahead = rolled(ahead + 1);
    }

    let last = start + (pipeline.stages - 1) * pipeline.stage_bytes;
    let (mut read, mut free, mut left) = (start, last, turns);
    let mut sums = core.zeros();
    // SAFETY: all threads take the same turns. A barrier follows the wait for a stage before it is
    // read, and its last read before it is filled again, or the sums take its place.
    unsafe {
        (copies.wait)(());
        barrier();
        let mut fragments = core.load(read, 0);
        loop {
            for step in 0..STEPS {
                // The next fragments load during this step, so no warp starts a stage idle.
                if step == STEPS - 1 {
                    (copies.wait)(());
                    barrier();
                    free = read;
                    read = if read == last {
                        start
                    } else {
                        read + pipeline.stage_bytes
                    };
                }
                let next = core.load(read, (step + 1) % STEPS);
                if step == 0 {
                    copy_next(free, left >= pipeline.stages);
                }
                core.multiply(&mut sums, &fragments);
                fragments = next;
            }
            left = rolled(left - 1);
            if left == 0 {
                break;
            }
        }
        (copies.drain)(());
        barrier();
        core.stash(&sums, start, epilogue.pitch);
        barrier();
    }
    epilogue.run(tile, start, thread(), store);
}
