//! The variants of these kernels that the host can choose from, by name.

use super::batches::Batches;
use super::grid::{ByEdge, Cursor, Grid};
use super::look_back::{LookbackTable, look_back, ticket};
use super::partial::Of;
use super::rotated::RotatedRun;
use super::scan::{RUN_ACROSS, RUN_ALONG, TURNS_ACROSS};
use super::{compact, fold, histogram, open, rows, scan};
use crate::arch::ports::{Call, hole, template};
use crate::ops;
use crate::reducers::{
    Accumulator, Deviation, FirstLargest, Highest, Largest, LogSumExp, Norm, Product, Reducer,
    State, Sum,
};
use crate::scalar::Arithmetic;

macro_rules! load {
    ($call:ident) => {
        ByEdge(hole!($call: "load inside"), hole!($call: "load"))
    };
}

/// Each reducer, with the numbers of lines that a thread can take side by side.
macro_rules! reducers {
    ($call:ident; $($reducer:ty: $name:literal, $($width:literal)*;)*) => {$(
        template!($call: concat!("axis_lift_", $name), |item: <$reducer as Reducer>::Item, index: u64| {
            <$reducer>::lift(item, index)
        });
        template!($call: concat!("axis_join_", $name), |left: State<$reducer>, right: State<$reducer>| {
            <$reducer>::join(left, right)
        });
        template!($call: concat!("axis_finish_", $name), |state: State<$reducer>| <$reducer>::finish(state));
        $(template!($call: concat!("axis_fold_", $width, "_", $name), |grid: Grid, checks_last: bool| {
            // SAFETY: it is the whole kernel, and the host reserves its shared memory.
            unsafe { fold::fold::<[Of<$reducer>; $width]>((grid, checks_last, [Of::IDENTITY; $width]), load!($call), hole!($call: "store")) }
        });)*
    )*};
}

/// The reducers that can be steps of a formula.
macro_rules! row_folds {
    ($call:ident; $($reducer:ty: $name:literal;)*) => {$(
        template!($call: concat!("axis_join_lanes_", $name), |first: u32, end: u32, own: Of<$reducer>| {
            rows::join_lanes(first, end, own)
        });
        template!($call: concat!("axis_join_lanes_of_two_", $name), |bit: u32, even: Of<$reducer>, odd: Of<$reducer>| {
            rows::join_lanes_of_two(bit, even, odd)
        });
        template!($call: concat!("axis_join_warps_", $name), |along_bits: u32, slot: u32, own: Of<$reducer>| {
            // SAFETY: the host joins it outside any branch, and reserves its shared memory.
            unsafe { rows::join_warps(along_bits, slot, own) }
        });
        #[cfg(target_arch = "nvptx64")]
        template!(concat!("axis_join_blocks_", $name), |blocks: u32, nth: u32, slot: u32, own: Of<$reducer>| {
            // SAFETY: the same, and the host opens the cluster and numbers these.
            unsafe { rows::join_blocks(blocks, nth, slot, own) }
        });
    )*};
}

/// Each type of sum, with the turns of a thread that has one line, and the numbers of lines.
macro_rules! scans {
    ($call:ident; $($sum:ident: $($turns:literal)*, $($width:literal)*;)*) => {$(
        template!($call: concat!("axis_look_back_Sum_", stringify!($sum)), |table: LookbackTable, chunk: u64, total: $sum, slot: u32| {
            // SAFETY: the host joins it where all threads run it, in a block numbered by ticket.
            unsafe { look_back(table, chunk as u32, total, slot, (Accumulator::NOTHING, Arithmetic::sum_of)) }
        });
        $(scans!(@one $call, concat!("along_", $turns), $sum, 1, RUN_ALONG, $turns);)*
        $(scans!(@one $call, concat!("across_", $width), $sum, $width, RUN_ACROSS, TURNS_ACROSS);)*
    )*};
    (@one $call:ident, $variant:expr, $sum:ident, $width:expr, $run:expr, $turns:expr) => {
        template!($call: concat!("axis_scan_", $variant, "_Sum_", stringify!($sum)), |grid: Grid, options: scan::Options, nothing: Of<Sum<$sum>>| {
            let store = ByEdge(hole!($call: "store inside"), hole!($call: "store"));
            // SAFETY: it is the whole kernel, and the host reserves its shared memory.
            unsafe {
                scan::scan::<_, $run, $turns, { scan::turns_at_once($turns, size_of::<$sum>()) }>(
                    (grid, options, [nothing; $width]), load!($call), hole!($call: "carry"), store,
                )
            }
        });
    };
}

/// The sizes of [`open::FOLD_WORDS`].
macro_rules! open_folds {
    ($call:ident; $($words:literal)*) => {$(
        template!($call: concat!("axis_open_fold_", $words), |grid: Grid| {
            // SAFETY: it is the whole kernel, and the host reserves its shared memory.
            unsafe { open::fold::<$words>(grid, load!($call), hole!($call: "join"), hole!($call: "store")) }
        });
    )*};
}

/// The scans of all other reducers, by the type that holds a state. They have few variants.
macro_rules! open_scans {
    ($call:ident; $($state:ident)*) => {$(
        template!($call: concat!("axis_open_look_back_", stringify!($state)), |table: LookbackTable, chunk: u64, total: $state, slot: u32, nothing: $state| {
            let (join, store) = (hole!($call: "join"), hole!($call: "result"));
            // SAFETY: the host joins it where all threads run it, in a block numbered by ticket.
            let before = unsafe { look_back(table, chunk as u32, total, slot, (nothing, |a, b| join([a, b]))) };
            let () = store(before);
        });
        open_scans!(@one $call, "along_", $state, RUN_ALONG, open::TURNS_ALONG);
        open_scans!(@one $call, "across_", $state, RUN_ACROSS, TURNS_ACROSS);
    )*};
    (@one $call:ident, $variant:literal, $state:ident, $run:expr, $turns:expr) => {
        template!($call: concat!("axis_open_scan_", $variant, stringify!($state)), |grid: Grid, options: scan::Options, nothing: $state| {
            let store = ByEdge(hole!($call: "store inside"), hole!($call: "store"));
            // SAFETY: it is the whole kernel, and the host reserves its shared memory.
            unsafe {
                open::scan::<_, $run, { $turns }, { scan::turns_at_once($turns, size_of::<$state>()) }>(
                    (grid, options, nothing), load!($call), (hole!($call: "join"), hole!($call: "carry")), store,
                )
            }
        });
    };
}

/// The sizes of values, each with the register that holds one.
macro_rules! compactions {
    ($call:ident; $($size:literal: $value:ty),*) => {$(
        template!($call: concat!("axis_compact_", $size), |batches: Batches, packing: compact::Packing| {
            const BATCH: (usize, usize) = compact::widest_batch($size);
            let store = (hole!($call: "store byte"), hole!($call: "store word"));
            // SAFETY: it is the whole kernel, and the host zeroes its table and sizes its shared memory.
            unsafe {
                compact::compact::<$value, $size, { BATCH.0 }, { BATCH.1 }>(
                    (batches, packing), load!($call), store, hole!($call: "store total"),
                )
            }
        });
    )*};
}

/// Exports the templates on the GPU. On the CPU, it runs the one that `call` names, if it is here.
///
/// # Safety
/// The call is part of a launch that the host planned, whose addresses can be used here.
#[inline]
pub unsafe fn run(call: &Call<'_>) {
    reducers! { call;
        Sum<u64>: "Sum_u64", 1 2 4;
        Sum<f32>: "Sum_f32", 1 2 4 8;
        Sum<f64>: "Sum_f64", 1 2 4;
        Product<u64>: "Product_u64", 1 2 4;
        Product<f32>: "Product_f32", 1 2 4 8;
        Product<f64>: "Product_f64", 1 2 4;
        Largest<u32>: "Largest_u32", 1 2 4 8;
        Largest<u64>: "Largest_u64", 1 2 4;
        FirstLargest<u32>: "FirstLargest_u32", 1 2;
        FirstLargest<u64>: "FirstLargest_u64", 1 2;
        Deviation<f32>: "Deviation_f32", 1 2;
        Deviation<f64>: "Deviation_f64", 1;
        Norm: "Norm_f64", 1;
        LogSumExp<f32>: "LogSumExp_f32", 1 2 4;
        LogSumExp<f64>: "LogSumExp_f64", 1 2;
        Highest<f32>: "Highest_f32", ;
        Highest<f64>: "Highest_f64", ;
    }
    row_folds! { call;
        Sum<f32>: "Sum_f32";
        Sum<f64>: "Sum_f64";
        Highest<f32>: "Highest_f32";
        Highest<f64>: "Highest_f64";
    }
    scans! { call;
        u64: 1 2 4 8, 1 2 4;
        f32: 1 2 4 8 16, 1 2 4 8;
        f64: 1 2 4 8, 1 2 4;
    }
    open_folds!(call; 4 8 16);
    open_scans!(call; u32 u64);
    template!(call: "axis_to_words", |number: u64| (number as u32, (number >> 32) as u32));
    template!(call: "axis_from_words", |low: u32, high: u32| u64::from(high) << 32 | u64::from(low));
    compactions!(call; 1: u32, 2: u32, 4: u32, 8: u64);
    template!(call: "axis_histogram_privatized", |batches: Batches, table: histogram::Table, windows: histogram::Windows| {
        // SAFETY: it is the whole kernel, and the host checks the table and sizes the shared memory.
        unsafe { histogram::privatized((batches, table, windows), load!(call), hole!(call: "bin")) }
    });
    template!(call: "axis_histogram_cached", |batches: Batches, table: histogram::Table, slot_bits: u32| {
        // SAFETY: it is the whole kernel, and the host checks the table and sizes the shared memory.
        unsafe { histogram::cached((batches, table, slot_bits), load!(call)) }
    });

    template!(call: "axis_block", |_none: ()| ops::block());
    // For a launch with one block for each group of lines, which takes their last chunk.
    template!(call: "axis_last_block", |chunks: u32| (ops::block() + 1) * chunks - 1);
    template!(call: "axis_ticket", |counter: u64, slot: u32| {
        // SAFETY: the host joins it first, with a zeroed counter and a word of its own.
        unsafe { ticket(counter, slot) }
    });
    #[cfg(target_arch = "nvptx64")]
    template!("axis_open_cluster", |joins: u32| {
        // SAFETY: the host joins it first, and reserves its shared memory.
        unsafe { rows::open_cluster(joins) }
    });
    template!(call: "axis_tag", |key: u32, nth: u32| fold::tag(key, nth));
    template!(call: "axis_untag", |tagged: u32| fold::untag(tagged));

    // The threads of a line lie side by side, as if each took one turn.
    template!(call: "axis_first_cursor", |grid: Grid| Grid { turns: 1, ..grid }.thread().cursor(0));
    template!(call: "axis_skip", |cursor: Cursor, steps: u32, step: u32| cursor.skip(steps * step));
    template!(call: "axis_subtree", |cursor: Cursor, run: u32, len: u32| cursor.subtree(run, len));
    template!(call: "axis_rotated_run", |place: Cursor, rows: u64, columns: u64, run: u32| {
        RotatedRun::of(place, rows, columns, run)
    });
    template!(call: "axis_rotated_element", |of: RotatedRun, run: u32, nth: u32| of.element(run, nth));
    template!(call: "axis_rotated_is_odd", |of: RotatedRun, level: u32| of.is_odd_at(level));
}
