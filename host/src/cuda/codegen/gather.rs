//! Gathers: wide loads from a table's rows, and the report of an index that is out of range.

use ironwarp_kernels::scalar::DType;

use super::{Joiner, Reg, access};
use crate::plan::{Function, Source};

/// The values of a counter or a table for `count` neighbours from `address`. `is_access` says whether
/// they would be one aligned access, in this order.
pub(in crate::cuda) fn addresses(
    joiner: &mut impl Joiner,
    source: Source,
    (address, count): (Reg, usize),
    is_access: bool,
) -> Vec<Reg> {
    let is_wide = is_access
        && matches!(
            source,
            Source::Table {
                is_aligned: true,
                ..
            }
        );
    let nth = |nth: usize| match nth * source.size() {
        bytes if is_wide && bytes > 0 => Reg::Past(bytes),
        bytes => joiner.advance(address, Reg::of(bytes), Reg::of(1)),
    };
    (0..count).map(nth).collect()
}

/// The elements of each access among `addresses`.
fn accesses(addresses: &[Reg]) -> impl Iterator<Item = std::ops::Range<usize>> + '_ {
    let groups = addresses.chunk_by(|_, next| matches!(next, Reg::Past(_)));
    groups.scan(0, |end, group| {
        *end += group.len();
        Some(*end - group.len()..*end)
    })
}

/// `starts`, where each access whose elements have different `indices` is taken apart.
pub(super) fn starts_for(joiner: &mut impl Joiner, starts: &[Reg], indices: &[Reg]) -> Vec<Reg> {
    let mut apart = starts.to_vec();
    for access in accesses(starts) {
        let (first, index) = (starts[access.start], indices[access.start]);
        if indices[access.clone()].iter().any(|&other| other != index) {
            for start in &mut apart[access] {
                if let Reg::Past(bytes) = *start {
                    *start = joiner.advance(first, Reg::of(bytes), Reg::of(1));
                }
            }
        }
    }
    apart
}

/// The element at each address. Those of one access exist or don't as one.
pub(super) fn load(
    joiner: &mut impl Joiner,
    dtype: DType,
    addresses: &[Reg],
    live: &[Reg],
) -> Vec<Reg> {
    let load = |of: std::ops::Range<usize>| {
        access::load(
            joiner,
            live[of.start],
            addresses[of.start],
            dtype.size(),
            of.len(),
        )
    };
    accesses(addresses).flat_map(load).collect()
}

/// Reports one index that is out of range, if an element that exists has one. The lists are the
/// arguments of `check`.
pub(super) fn report_stray(
    joiner: &mut impl Joiner,
    check: &Function,
    [positions, indices, extents]: [&[Reg]; 3],
    live: &[Reg],
) {
    let (mut kept, mut seen) = ([Reg::of(0); 2], Vec::new());
    for element in 0..live.len() {
        let own = [
            live[element],
            positions[element],
            indices[element],
            extents[0],
        ];
        if !seen.contains(&own) {
            seen.push(own);
            let either = joiner.call("keep_stray", &[&kept[..], &own].concat());
            kept = [either[0], either[1]];
        }
    }
    let is_signed = matches!(check.types, [DType::I64]);
    joiner.call(
        "report_stray",
        &[kept[0], kept[1], extents[0], Reg::of(is_signed.into())],
    );
}
