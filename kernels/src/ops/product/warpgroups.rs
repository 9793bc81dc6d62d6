//! The roles of a block's warpgroups on sm_90a.

use super::epilogue::{Epilogue, Piece};
use super::hopper::{HEIGHT, MULTIPLYING_THREADS, STASHED_BYTES};
use super::mma::stash_rows;
use super::tile::{Tiling, split};
use crate::arch::async_copy::TensorMap;
use crate::arch::current::rolled;
use crate::arch::gpu::{barrier, shared};
use crate::arch::mbarrier::Mbarrier;
use crate::arch::tensor::store_matrices;
use crate::arch::warpgroup::{self, BOX_BYTES, Boxes, RoundPair, Wgmma};
use crate::ops::axis::WARP;
use crate::ops::{block, thread};
use crate::thread::grid_dim_x;
use crate::warp::{shuffle, sync_warp};

/// A block whose threads hold `N` sums each.
#[derive(Clone, Copy)]
struct Block<const N: usize> {
    tiling: Tiling,
    tiles: u32,
    stages: u32,
    /// The places for sums in shared memory: one or two.
    stashes: u32,
    /// The terms of a stage.
    depth: u32,
    are_deep: [bool; 2],
    epilogue: Epilogue,
}

/// A place in the ring of stages.
#[derive(Clone, Copy, Default)]
struct Turn {
    stage: u32,
    parity: u32,
}

impl<const N: usize> Block<N> {
    const WIDTH: u32 = 2 * N as u32;
    const BOXES: [u32; 2] = [HEIGHT / 64, Self::WIDTH / 64];
    const STAGE_BYTES: u32 = (Self::BOXES[0] + Self::BOXES[1]) * BOX_BYTES;

    /// The address of a stage.
    #[inline(always)]
    fn stage(self, number: u32) -> u32 {
        shared::address(0) + number * Self::STAGE_BYTES
    }

    /// The address of a place for sums. These follow the stages.
    #[inline(always)]
    fn stash_at(self, number: u32) -> u32 {
        self.stage(self.stages) + number * HEIGHT * self.epilogue.pitch
    }

    /// The barriers that say that a stage is full, and that it is free. Those of the places for
    /// sums are numbered after them.
    #[inline(always)]
    fn barriers(self, number: u32) -> (Mbarrier, Mbarrier) {
        let full = self.stash_at(self.stashes) + 16 * number;
        (Mbarrier(full), Mbarrier(full + 8))
    }

    /// The place of the `nth` part of sums in the block, with its barriers and their parity.
    #[inline(always)]
    fn place_of_part(self, nth: u32) -> (u32, (Mbarrier, Mbarrier), u32) {
        let (round, number) = split(nth, self.stashes);
        (
            self.stash_at(number),
            self.barriers(self.stages + number),
            round % 2,
        )
    }

    #[inline(always)]
    fn after(self, Turn { stage, parity }: Turn) -> Turn {
        let wraps = stage + 1 == self.stages;
        Turn {
            stage: if wraps { 0 } else { stage + 1 },
            parity: parity ^ u32::from(wraps),
        }
    }

    /// The parts in which a tile's sums go through shared memory.
    #[inline(always)]
    fn parts(self) -> u32 {
        (Self::WIDTH * self.epilogue.size).div_ceil(STASHED_BYTES)
    }

    /// The number of the block's tile after this one, if it has any.
    #[inline(always)]
    fn next_tile(self, number: u32) -> Option<u32> {
        Some(rolled(number + grid_dim_x() as u32)).filter(|&next| next < self.tiles)
    }

    /// `ends` gives each factor's coordinates for a batch: of the term after its last, and of the
    /// three outer axes. It also gives the bytes that a box brings.
    ///
    /// # Safety
    /// One thread of the block makes this call, once the barriers are open.
    #[inline(always)]
    unsafe fn copy(self, ends: impl Fn(u32) -> [([i32; 4], u32); 2]) {
        let (mut turn, mut next) = (Turn::default(), Some(block()));
        while let Some(number) = next {
            let tile = self.tiling.tile(number);
            next = self.next_tile(number);
            let ends = ends(tile.batch);
            let mut left = tile.depth.next_multiple_of(self.depth);
            // The sums of lines that don't exist are dropped, so their boxes may hold anything. The
            // map of a deep factor brings all boxes at once.
            let boxes = [0, 1].map(|side| match self.are_deep[side] {
                true => 1,
                false => tile.extents[side].div_ceil(64),
            });
            while left > 0 {
                let ((full, free), mut to) = (self.barriers(turn.stage), self.stage(turn.stage));
                // SAFETY: the kernel has both maps. The stage is free, and is read once it is full.
                unsafe {
                    free.wait(turn.parity ^ 1);
                    full.expect(boxes[0] * ends[0].1 + boxes[1] * ends[1].1);
                    for side in 0..2 {
                        let [end, a, b, c] = ends[side].0;
                        for nth in 0..Self::BOXES[side] {
                            let term = end - left as i32;
                            let line = tile.start[side] as i32 + 64 * nth as i32;
                            let at = match self.are_deep[side] {
                                true => [term, line, a, b, c],
                                false => [line, term, a, b, c],
                            };
                            if nth < boxes[side] {
                                TensorMap::parameter(side as u64).copy_box(to, at, full);
                            }
                            to += BOX_BYTES;
                        }
                    }
                }
                (turn, left) = (self.after(turn), rolled(left - self.depth));
            }
        }
    }

    /// Sets `sums` to those of the next `depth` terms, for the rows of warpgroup `group`.
    ///
    /// # Safety
    /// The whole warpgroup makes this call, for each tile in turn.
    #[inline(always)]
    unsafe fn sum<T: Wgmma<N>, const LEFT: bool, const RIGHT: bool>(
        self,
        sums: &mut [T::Sum; N],
        (group, depth): (u32, u32),
        turn: &mut Turn,
    ) {
        let (is_first_lane, mut done) = (thread().is_multiple_of(WARP), 0);
        let mut previous = self.barriers(0).1;
        // SAFETY: a stage is full before it is read, and freed only once that has been waited for.
        unsafe {
            loop {
                let ((full, free), stage) = (self.barriers(turn.stage), self.stage(turn.stage));
                let left = Boxes::<LEFT>::at(stage + group * BOX_BYTES);
                let right = Boxes::<RIGHT>::at(stage + Self::BOXES[0] * BOX_BYTES);
                full.wait(turn.parity);
                warpgroup::fence();
                for step in 0..4 {
                    T::wgmma(
                        sums,
                        (left.step(step), right.step(step)),
                        step > 0 || done > 0,
                    );
                }
                warpgroup::commit();
                previous.arrive(is_first_lane & (done > 0));
                (previous, *turn, done) = (free, self.after(*turn), rolled(done + self.depth));
                if done >= depth {
                    break;
                }
            }
            T::wait_for(sums);
            previous.arrive(is_first_lane);
        }
    }

    /// Frees the stages of `depth` terms as they come, for a warpgroup that has no rows in a tile.
    ///
    /// # Safety
    /// As for [`Self::sum`].
    #[inline(always)]
    unsafe fn skip(self, depth: u32, turn: &mut Turn) {
        let mut done = 0;
        while done < depth {
            let (full, free) = self.barriers(turn.stage);
            // SAFETY: the barriers are open, and each warp arrives once for a stage, when all of its
            // lanes have seen that phase.
            unsafe {
                full.wait(turn.parity);
                sync_warp();
                free.arrive(thread().is_multiple_of(WARP));
            }
            (*turn, done) = (self.after(*turn), rolled(done + self.depth));
        }
    }

    /// Writes a `part` of the warp's `sums` to shared memory, rounded if the epilogue takes them so.
    ///
    /// # Safety
    /// The whole warp makes this call, while the place of the sums is free.
    #[inline(always)]
    unsafe fn stash<T: RoundPair>(self, sums: &[T::Sum; N], part: usize, address: u32) {
        let (warp, lane, pitch) = (thread() / WARP, thread() % WARP, self.epilogue.pitch);
        let rows = address + 16 * warp * pitch;
        if size_of::<T>() == 2 && self.epilogue.size == 2 {
            let own = rows + lane % 16 * pitch + lane / 16 * 16;
            for (nth, square) in sums.as_chunks::<8>().0.iter().enumerate() {
                let pair = |i: usize| T::round_pair(square[i], square[i + 1]).unwrap_or(0);
                // SAFETY: the whole warp is here, and the rows are aligned and its own.
                unsafe { store_matrices(own + 32 * nth as u32, [0, 2, 4, 6].map(pair)) };
            }
        } else {
            let (tiles, count) = (sums.as_chunks().0, (STASHED_BYTES as usize / 32).min(N / 4));
            // SAFETY: the rows are the warp's own.
            unsafe { stash_rows(&tiles[part * count..][..count], lane, rows, pitch) };
        }
    }

    /// Returns the number of the block's last tile, and the parts of sums that it has stashed.
    ///
    /// # Safety
    /// Both of the first warpgroups make this call, once the barriers are open.
    #[inline(always)]
    unsafe fn multiply<T: Wgmma<N> + RoundPair>(self, group: u32) -> (u32, u32) {
        let (mut turn, mut stashed) = (Turn::default(), 0);
        let mut number = block();
        loop {
            let tile = self.tiling.tile(number);
            // SAFETY: the whole warpgroup takes the same branches, and the sums' place is free once the
            // epilogue has said so.
            unsafe {
                let (mut sums, work) = ([T::Sum::default(); N], (group, tile.depth));
                match self.are_deep.map(|is_deep| is_deep || size_of::<T>() == 1) {
                    _ if 64 * group >= tile.extents[0] => self.skip(tile.depth, &mut turn),
                    [true, true] => self.sum::<T, true, true>(&mut sums, work, &mut turn),
                    [true, false] => self.sum::<T, true, false>(&mut sums, work, &mut turn),
                    [false, true] => self.sum::<T, false, true>(&mut sums, work, &mut turn),
                    [false, false] => self.sum::<T, false, false>(&mut sums, work, &mut turn),
                }
                for part in 0..(4 * Self::WIDTH).div_ceil(STASHED_BYTES) {
                    if part < self.parts() {
                        let (address, (full, free), parity) = self.place_of_part(stashed);
                        free.wait(parity ^ 1);
                        self.stash::<T>(&sums, part as usize, address);
                        full.arrive(true);
                        stashed += 1;
                    }
                }
            }
            match self.next_tile(number) {
                Some(next) => number = next,
                None => return (number, stashed),
            }
        }
    }

    /// Runs the epilogue of each part of sums from the `nth`, which is of the tile `number`. The
    /// threads that multiply join in for the last one.
    ///
    /// # Safety
    /// All threads but the copying warp make this call, once the barriers are open.
    #[inline(always)]
    unsafe fn store(self, (mut number, mut nth): (u32, u32), store: impl Fn(Piece)) {
        let mut epilogue = self.epilogue;
        loop {
            let (mut tile, part) = (self.tiling.tile(number), split(nth, self.parts()).1);
            let skipped = part * epilogue.lanes * epilogue.threads_across;
            tile.start[1] += u64::from(skipped);
            tile.extents[1] = tile.extents[1].saturating_sub(skipped);

            let next = if part + 1 < self.parts() {
                Some(number)
            } else {
                self.next_tile(number)
            };
            let is_last = next.is_none();
            let busy = if is_last { 0 } else { MULTIPLYING_THREADS };
            epilogue.threads = self.epilogue.threads + MULTIPLYING_THREADS - busy;
            let (address, (full, free), parity) = self.place_of_part(nth);
            // SAFETY: the barriers are open, and the epilogue's own threads arrive once for a part.
            unsafe {
                full.wait(parity);
                epilogue.run(tile, address, thread() - busy, &store);
                free.arrive(!is_last);
            }
            let Some(next) = next else { return };
            (number, nth) = (next, nth + 1);
        }
    }
}

/// Computes and stores the block's share of `tiles`, each `2 * N` wide.
///
/// # Safety
/// It is the whole kernel, whose parameters start with the factors' tensor maps. Its shared memory is
/// aligned to 1,024 bytes, and holds the stages, the sums and the barriers.
#[inline(always)]
pub(super) unsafe fn multiply<T: Wgmma<N> + RoundPair, const N: usize>(
    (tiling, tiles, [stages, stashes], are_deep, epilogue): (
        Tiling,
        u32,
        [u32; 2],
        [bool; 2],
        Epilogue,
    ),
    ends: impl Fn(u32) -> [([i32; 4], u32); 2],
    store: impl Fn(Piece),
) {
    let block = Block::<N> {
        tiling,
        tiles,
        stages,
        stashes,
        depth: 128 / size_of::<T>() as u32,
        are_deep,
        epilogue,
    };
    // SAFETY: all threads pass the barrier after which the others are open, and each has one role.
    unsafe {
        if thread() < stages + stashes {
            let (full, free) = block.barriers(thread());
            let (filling, freeing) = match thread() < stages {
                true => (1, MULTIPLYING_THREADS / WARP),
                false => (MULTIPLYING_THREADS, epilogue.threads),
            };
            full.open(filling);
            free.open(freeing);
        }
        barrier();
        // Through a shuffle, so that the assembler knows that a warp agrees on it.
        let first = shuffle(thread(), 0);
        let mut start = (crate::ops::block(), 0);
        if first < MULTIPLYING_THREADS {
            let (last, stashed) = block.multiply::<T>(first / warpgroup::THREADS);
            start = (last, stashed - 1);
        }
        if first < MULTIPLYING_THREADS + epilogue.threads {
            block.store(start, store);
        } else if thread() == first {
            block.copy(ends);
        }
    }
}
