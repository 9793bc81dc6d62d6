//! The skeletons of kernels that work along lines, and the ways their threads cooperate.

use crate::arch::gpu::{self, scratch};
use crate::arch::ports::{hole, template};
use crate::ops::THREADS;
use crate::ops::axis::{self, BlockShape, TURN_BITS};
use crate::ops::{Divisor, block, thread};
use crate::warp;

template!("block", || block());

template!(
    "locate_in_lines",
    |block: u32, shape: (u32, bool, u32), minor: [u64; 3], turns: u32| {
        let (along_bits, across_first, run) = shape;
        let shape = BlockShape {
            along_bits,
            across_first,
            run,
        };
        let at = shape.locate(block, thread(), Divisor::from(minor), turns);
        ([at.line, at.chunk, at.first], at.along)
    }
);

template!("or_first", |index: u64, limit: u64| axis::or_first(
    index, limit
));
template!("remaining", |first: u64, len: u64, live: bool| {
    axis::remaining(first, len, live)
});
template!("has_bit", |number: u32, bit: u32| number >> bit & 1 == 1);

template!("either", |condition: bool| {
    if condition {
        hole!("then")
    } else {
        hole!("else")
    }
});

// Folds a power of two of turns. As in counting in binary, a finished subtree is kept at its level
// until its right-hand neighbour is done. The states are registers that the holes share.
template!("fold_turns", |first: u64, step: u32, turns: u32| {
    const _: () = assert!(TURN_BITS == 4);
    let mut turn = 0;
    while turn < turns {
        hole!("fold", first + u64::from(turn * step));
        macro_rules! carry {
            ($($level:literal)*) => {'carry: {$(
                if turn >> $level & 1 == 0 {
                    hole!(concat!("keep ", $level));
                    break 'carry;
                }
                hole!(concat!("join ", $level));
            )*}};
        }
        carry!(0 1 2 3);
        turn = gpu::opaque(turn + 1);
    }
});

template!("shuffle", |word: u32, mask: u32| {
    warp::shuffle_xor(word, mask as usize)
});

// SAFETY (all below): the host joins these where every thread of the block runs them, and gives
// each its own words of the scratch array.
template!("share", |start: u32, word: u32| {
    // SAFETY: see above.
    unsafe { scratch::store(start + thread(), word) }
});
template!("barrier", || {
    // SAFETY: see above.
    unsafe { gpu::barrier() }
});
template!("shared_by", |start: u32, mask: u32| {
    // SAFETY: see above.
    unsafe { scratch::load(start + (thread() ^ mask)) }
});

// Counts in the scratch array first if `near` is the number of bins, and not 0.
template!("histogram", |first: u64,
                        step: u32,
                        turns: u32,
                        near: u32,
                        table: u64| {
    let each_bin = |visit: &dyn Fn(u32)| {
        let mut bin = thread();
        while bin < near {
            visit(bin);
            bin = gpu::opaque(bin + THREADS);
        }
    };
    // SAFETY: the scratch array and the table have that many bins, and barriers part the phases.
    unsafe {
        each_bin(&|bin| scratch::store(bin, 0));
        gpu::barrier();
    }
    let mut turn = 0;
    while turn < turns {
        hole!("tally", first + u64::from(turn * step));
        turn = gpu::opaque(turn + 1);
    }
    // SAFETY: as above.
    unsafe {
        gpu::barrier();
        each_bin(&|bin| {
            let count = scratch::load(bin);
            if count > 0 {
                gpu::fetch_add(table + 8 * u64::from(bin), count.into());
            }
        });
    }
});
template!("tally_near", |live: bool,
                         bin: u32,
                         bins: u32,
                         _table: u64| {
    if live & (bin < bins) {
        // SAFETY: the scratch array has that many bins.
        unsafe { scratch::increment(bin) }
    }
});
template!("tally_far", |live: bool,
                        bin: u32,
                        bins: u32,
                        table: u64| {
    if live & (bin < bins) {
        // SAFETY: the table has that many bins.
        unsafe { gpu::fetch_add(table + 8 * u64::from(bin), 1) };
    }
});
