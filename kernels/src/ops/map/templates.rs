//! The skeleton of elementwise kernels, and its index arithmetic.

use crate::arch::ports::{hole, template};
use crate::ops;
use crate::ops::map::{self, MapGrid, TileShape};
use crate::ops::{Divisor, block, thread};

template!("map", |rim: u64, patches: u64, unroll: u32| {
    let grid = MapGrid {
        rim,
        patches,
        unroll,
    };
    grid.run(block(), thread(), hole!("rim"), hole!("patches"))
});

template!("advance", |base: u64, index: u64, step: u64| ops::advance(
    base, index, step
));
template!("split_short", |number: u64, by: Divisor| {
    by.split_short(number)
});
template!("split_long", |number: u64, by: Divisor| {
    by.split_long(number)
});
template!("nth_patch", |first: u64, nth: u32, patches: u64| {
    map::nth_patch(first, nth, patches)
});
template!("head_of_row", |address: u64, size: u32, lanes: u32| {
    map::head_of_row(address, size, lanes)
});
template!("rim_column", |nth: u64, head: u64, width: u64| {
    map::rim_column(nth, head, width)
});
template!(
    "locate_in_tile",
    |patch: u64, row_bits: u32, run_bits: u32| { TileShape { row_bits, run_bits }.locate(patch) }
);
template!("within", |index: u64, limit: u64, live: bool| map::within(
    index, limit, live
));
template!("either", |condition: bool| {
    let () = if condition {
        hole!("then")(())
    } else {
        hole!("else")(())
    };
});
