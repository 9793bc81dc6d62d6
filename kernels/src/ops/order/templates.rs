//! The variants of these kernels that the host can choose from, by name. A hole is named for its array.

use super::arrays::Chunks;
use super::key::Order;
use super::tally::Rule;
use super::{merge, radix, search, segments, select, table};
use crate::arch::ports::{Call, hole, template};

/// Several holes, as a tuple.
macro_rules! holes {
    ($call:ident: $($name:literal),*) => { ($(hole!($call: $name)),*) };
}

/// The kernels for keys that fit each register.
macro_rules! of_keys {
    ($call:ident; $($bits:literal: $word:ty),*) => {$(
        template!($call: concat!("order_merge_", $bits), |order: Order<$word>, rows: merge::Rows| {
            // SAFETY: it is the whole kernel, and the host sizes its block.
            unsafe { merge::sort((order, rows), holes!($call: "keys", "payloads"), holes!($call: "sorted keys", "sorted payloads")) }
        });
        template!($call: concat!("order_radix_count_", $bits), |order: Order<$word>, chunks: Chunks, table: (u32, u32, u64)| {
            // SAFETY: it is the whole kernel, and the host sizes its block and its table.
            unsafe { radix::count((order, chunks), table, hole!($call: "keys")) }
        });
        of_keys!(@passes $call; $bits: $word; 0: (), 32: u32, 64: u64);
        template!($call: concat!("order_select_count_", $bits), |order: Order<$word>, chunks: Chunks, round: select::Round, tables: (u64, u64)| {
            // SAFETY: it is the whole kernel, and the host sizes its block and its tables.
            unsafe { select::count((order, chunks, round), tables, holes!($call: "keys", "buckets")) }
        });
        template!($call: concat!("order_select_narrow_", $bits), |order: Order<$word>, round: select::Round, base: u64, room: u64| {
            let inputs = holes!($call: "ranks", "counts", "nans", "buckets");
            // SAFETY: it is the whole kernel, and the host sizes its block.
            unsafe { select::narrow((order, round, base, room), inputs, holes!($call: "counts", "buckets", "found")) }
        });
        template!($call: concat!("order_select_collect_", $bits), |order: Order<$word>, chunks: Chunks, room: u64, lens: u64| {
            // SAFETY: the host zeroes the lengths, and has narrowed the buckets.
            unsafe { select::collect((order, chunks, room, lens), holes!($call: "keys", "buckets"), hole!($call: "candidates")) }
        });
        template!($call: concat!("order_select_fetch_", $bits), |order: Order<$word>, len: u64, room: u64, count: u64| {
            select::fetch((order, len, room, count), holes!($call: "keys", "candidates"), holes!($call: "found", "positions"))
        });
        template!($call: concat!("order_search_", $bits), |order: Order<$word>, search: search::Search| {
            // SAFETY: it is the whole kernel, and the host sizes its block.
            unsafe { search::search((order, search), holes!($call: "table", "queries"), hole!($call: "places")) }
        });
    )*};
    (@passes $call:ident; $bits:literal: $word:ty; $($payload_bits:literal: $payload:ty),*) => {$(
        template!($call: concat!("order_radix_pass_", $bits, "_", $payload_bits), |order: Order<$word>, pass: radix::Pass, tables: radix::Tables, passes: u32| {
            const KEYS: usize = radix::keys_per_thread(size_of::<$word>() + size_of::<$payload>());
            let (inputs, outputs) = (holes!($call: "keys", "payloads", "counts"), holes!($call: "sorted keys", "sorted payloads"));
            // SAFETY: it is the whole kernel, and the host sizes its block and zeroes its tables.
            unsafe { radix::pass::<_, $payload, KEYS>((order, pass, tables, passes), inputs, outputs) }
        });
    )*};
}

/// The kernels for tallies, by their limbs and the launches that fill a table of them.
macro_rules! of_tallies {
    ($call:ident; $($limbs:literal: $($part:literal $marks:literal $words:literal),*;)*) => {$(
        $(template!($call: concat!("order_table_", $part, "_", $limbs), |rule: Rule, scatter: table::Scatter| {
            // SAFETY: it is the whole kernel, and the host sizes its block and zeroes its table.
            unsafe { table::tally::<$limbs, $marks, $words>((rule, scatter), holes!($call: "indices", "values", "table")) }
        });)*
        template!($call: concat!("order_table_apply_", $limbs), |rule: Rule, extent: u64| {
            table::apply::<$limbs>((rule, extent), holes!($call: "table", "values", "old"), hole!($call: "new"))
        });
        of_tallies!(@segments $call "order_segments_" $limbs 1, 8);
    )*};
    (@segments $call:ident $stem:literal $limbs:literal $columns:expr, $batch:literal) => {
        template!($call: concat!($stem, $limbs), |rule: Rule, segments: segments::Segments| {
            let (places, inputs) = (holes!($call: "offsets", "order", "keys", "destinations"), holes!($call: "values", "spans", "old"));
            segments::tally::<$limbs, { $columns }, $batch>((rule, segments), places, inputs, holes!($call: "spans", "new"))
        });
    };
}

/// Exports the templates on the GPU. On the CPU, it runs the one that `call` names, if it is here.
///
/// # Safety
/// The call is part of a launch that the host planned, whose addresses can be used here.
#[inline]
pub unsafe fn run(call: &Call<'_>) {
    of_keys!(call; 32: u32, 64: u64);
    of_tallies! { call;
        0: "marks" true 1;
        1: "limbs" false 1;
        3: "marks" true 1, "limbs" false 3;
        4: "marks" true 1, "limbs" false 4;
    }
    of_tallies!(@segments call "order_wide_segments_" 3 segments::WIDE, 4);
}
