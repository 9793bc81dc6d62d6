//! A number for a function's text and types, which the host build and the GPU build each compute.
//!
//! Safety depends only on the types: a safe kernel is safe with any arguments of its own types.

use super::Form;
use crate::scalar::DType;

/// FNV-1a.
const fn mixed(mut hash: u64, bytes: &[u8]) -> u64 {
    let mut i = 0;
    while i < bytes.len() {
        hash = (hash ^ bytes[i] as u64).wrapping_mul(0x100_0000_01b3);
        i += 1;
    }
    hash
}

const fn with_numbers(mut hash: u64, numbers: &[usize]) -> u64 {
    let mut i = 0;
    while i < numbers.len() {
        hash = mixed(hash, &(numbers[i] as u64).to_le_bytes());
        i += 1;
    }
    hash
}

/// A hash of a function's module, of the hash of its `text`, and of this crate's version, which
/// fixes how arguments are passed.
pub const fn source(module: &str, text: u64) -> u64 {
    let release = mixed(text, env!("CARGO_PKG_VERSION").as_bytes());
    mixed(release, module.as_bytes())
}

pub(crate) const fn of_kernel(source: u64, max_threads: usize, forms: &[Form]) -> u64 {
    let (mut hash, mut i) = (with_numbers(source, &[max_threads]), 0);
    while i < forms.len() {
        hash = with_numbers(hash, &[forms[i].bytes]);
        if let Some(array) = forms[i].array {
            let lanes = match array.lanes {
                Some(lanes) => lanes + 1,
                None => 0,
            };
            let (passing, dtype) = (array.passing as usize, array.dtype as usize);
            let is_written = array.is_written as usize;
            hash = with_numbers(hash, &[passing, array.rank, dtype, lanes, is_written]);
        }
        i += 1;
    }
    hash
}

pub(crate) const fn of_function(mut hash: u64, dtypes: &[DType]) -> u64 {
    let mut i = 0;
    while i < dtypes.len() {
        hash = with_numbers(hash, &[dtypes[i] as usize]);
        i += 1;
    }
    hash
}
