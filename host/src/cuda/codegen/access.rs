//! Loads and stores of neighbouring elements, in the widest accesses that they fill.

use super::{Joiner, Reg};

/// The bytes of the widest access.
pub(in crate::cuda) const WIDEST: usize = 16;

pub(in crate::cuda) fn unpack(
    joiner: &mut impl Joiner,
    words: &[Reg],
    size: usize,
    count: usize,
) -> Vec<Reg> {
    if size == 4 || (size < 4 && count == 1) {
        return words.to_vec();
    }
    let template = format!("unpack_{size}");
    let elements = words
        .chunks(size.div_ceil(4))
        .flat_map(|words| joiner.call(&template, words));
    elements.take(count).collect()
}

pub(in crate::cuda) fn pack(joiner: &mut impl Joiner, elements: &[Reg], size: usize) -> Vec<Reg> {
    if size == 4 || (size < 4 && elements.len() == 1) {
        return elements.to_vec();
    }
    let (template, per_call) = (format!("pack_{size}"), (4 / size).max(1));
    let words = elements.chunks(per_call).flat_map(|elements| {
        let padded: Vec<Reg> = elements.iter().copied().cycle().take(per_call).collect();
        joiner.call(&template, &padded)
    });
    words.collect()
}

fn load_with(
    joiner: &mut impl Joiner,
    family: &str,
    live: Reg,
    address: Reg,
    size: usize,
    count: usize,
) -> Vec<Reg> {
    let bytes = (size * count).min(WIDEST);
    let template = format!("{family}_{bytes}");
    let mut words = Vec::new();
    for access in 0..size * count / bytes {
        let address = joiner.advance(address, Reg::of(access), Reg::of(bytes));
        words.extend(joiner.call(&template, &[live, address]));
    }
    unpack(joiner, &words, size, count)
}

/// `count` elements of `size` bytes, a power of two of them, at an address aligned for an access.
/// Zeros unless `live`.
pub(in crate::cuda) fn load(
    joiner: &mut impl Joiner,
    live: Reg,
    address: Reg,
    size: usize,
    count: usize,
) -> Vec<Reg> {
    load_with(joiner, "load", live, address, size, count)
}

/// As [`load`] at any address, for elements that fill at least a word.
pub(in crate::cuda) fn load_unaligned(
    joiner: &mut impl Joiner,
    live: Reg,
    address: Reg,
    size: usize,
    count: usize,
) -> Vec<Reg> {
    load_with(joiner, "load_unaligned", live, address, size, count)
}

/// The reverse of [`load`], if `live`.
pub(in crate::cuda) fn store(
    joiner: &mut impl Joiner,
    live: Reg,
    address: Reg,
    size: usize,
    elements: &[Reg],
) {
    store_with(joiner, "store", live, address, size, elements);
}

/// As [`store`] for the widest accesses, which then leave the cache first.
pub(in crate::cuda) fn store_streaming(
    joiner: &mut impl Joiner,
    live: Reg,
    address: Reg,
    size: usize,
    elements: &[Reg],
) {
    store_with(joiner, "store_streaming", live, address, size, elements);
}

fn store_with(
    joiner: &mut impl Joiner,
    family: &str,
    live: Reg,
    address: Reg,
    size: usize,
    elements: &[Reg],
) {
    for (access, elements) in elements.chunks(WIDEST / size).enumerate() {
        let mut inputs = vec![
            live,
            joiner.advance(address, Reg::of(access), Reg::of(WIDEST)),
        ];
        inputs.extend(pack(joiner, elements, size));
        joiner.call(&format!("{family}_{}", size * elements.len()), &inputs);
    }
}
