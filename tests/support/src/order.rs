//! The order of a sort, by the standard library's.

use std::cmp::Ordering;

use super::Exact;

/// -0 equals +0, and all NaNs are equal and last.
pub fn sort_order(a: Exact, b: Exact) -> Ordering {
    (a.partial_cmp(&b)).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// For row-major `values` of `shape`, the place among them of each element of their stable sort along
/// `axis`, of which `keep` are left.
pub fn sorted_places(
    values: &[Exact],
    shape: &[usize],
    axis: usize,
    (is_descending, keep): (bool, usize),
) -> Vec<usize> {
    let (outer, inner): (usize, usize) = (
        shape[..axis].iter().product(),
        shape[axis + 1..].iter().product(),
    );
    let mut places = vec![0; outer * keep * inner];
    for (group, column) in (0..outer * inner).map(|line| (line / inner, line % inner)) {
        let mut line = Vec::from_iter(
            (0..shape[axis]).map(|nth| (group * shape[axis] + nth) * inner + column),
        );
        line.sort_by(|&a, &b| match is_descending {
            true => sort_order(values[b], values[a]),
            false => sort_order(values[a], values[b]),
        });
        for (rank, &place) in line[..keep].iter().enumerate() {
            places[(group * keep + rank) * inner + column] = place;
        }
    }
    places
}
