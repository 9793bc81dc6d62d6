//! Sorts, selections, searches and scatters. All their arrays are packed, and none of their counts is 0.

use ironwarp_kernels::ops::order::{Format, Rule};
use ironwarp_kernels::scalar::DType;

/// Packed elements, as unsigned integers of their size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items {
    pub(crate) address: usize,
    pub(crate) size: usize,
}

/// What goes along with each key of a sort.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Payloads {
    /// With none, each key's position in its row.
    pub(crate) from: Option<Items>,
    pub(crate) to: Items,
}

/// A stable sort of each row, of which the first `keep` elements are stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SortPlan {
    pub(crate) keys: Items,
    /// Keys may be stored in another size than this, if both hold them.
    pub(crate) format: Format,
    pub(crate) is_descending: bool,
    /// The low bytes in which keys can differ.
    pub(crate) bytes: usize,
    pub(crate) rows: usize,
    pub(crate) len: usize,
    pub(crate) keep: usize,
    pub(crate) sorted: Option<Items>,
    pub(crate) payloads: Option<Payloads>,
}

/// For each row, the elements that a sort would put at some ranks, or NaN if the row has one. A zero
/// comes out as +0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RanksPlan {
    pub(crate) keys: Items,
    pub(crate) format: Format,
    pub(crate) rows: usize,
    pub(crate) len: usize,
    /// There are `targets`, each below `len`.
    pub(crate) ranks: Items,
    pub(crate) targets: usize,
    /// It has a row of `targets` for each of the keys'.
    pub(crate) found: Items,
}

/// For each query, how many elements of a sorted table come before it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SearchPlan {
    pub(crate) table: Items,
    pub(crate) len: usize,
    pub(crate) format: Format,
    /// With none, they count up from 0.
    pub(crate) queries: Option<Items>,
    pub(crate) count: usize,
    /// Whether equal elements come before a query.
    pub(crate) is_right: bool,
    pub(crate) places: Items,
}

/// Applies each of `len` values to the element of `out` at its index, if that is below `extent`.
/// Elements that get no value are not touched.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScatterPlan {
    pub(crate) rule: Rule,
    pub(crate) indices: Items,
    pub(crate) values: Items,
    pub(crate) len: usize,
    pub(crate) out: Items,
    /// Below `u32::MAX`.
    pub(crate) extent: usize,
}

/// Applies each segment of rows to one row of `out`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SegmentsPlan {
    pub(crate) rule: Rule,
    pub(crate) values: Items,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// The row of `values` at each position, if that is not the position itself.
    pub(crate) order: Option<Items>,
    /// If given, a key for each position, which is the same within a segment and only there.
    pub(crate) keys: Option<Items>,
    /// Where each of `count` segments starts. The last ends with the rows.
    pub(crate) offsets: Items,
    pub(crate) count: usize,
    /// No segment that has a destination has more rows.
    pub(crate) longest: usize,
    /// The row of `out` for each segment, if that is not its own number. One that is not below `extent`
    /// is skipped. Segments that have rows have different destinations.
    pub(crate) destinations: Option<Items>,
    pub(crate) out: Items,
    pub(crate) extent: usize,
    /// Whether `out` counts as zeros, and is all written. Otherwise only segments with rows touch it.
    pub(crate) is_fresh: bool,
}

/// The bytes of an unsigned integer that holds numbers up to `most`.
pub(crate) fn index_size(most: usize) -> usize {
    if u32::try_from(most).is_ok() { 4 } else { 8 }
}

/// The format of such integers, by their [`index_size`].
pub(crate) fn index_format(size: usize) -> Format {
    Format::of(if size == 4 { DType::U32 } else { DType::U64 })
}
