//! What differs in the module that is built with the feature `wide`.

use ironwarp_kernels::prelude::*;

#[cfg(not(feature = "wide"))]
pub type Sample = u8;
#[cfg(feature = "wide")]
pub type Sample = u64;

#[cfg(not(feature = "wide"))]
pub type Word = u32;
#[cfg(feature = "wide")]
pub type Word = f32;

/// The same text too, and its argument even has the same size.
#[elementwise]
pub fn is_zero(x: Word) -> bool {
    x == Word::default()
}

/// Its text is the same in both modules, but its types are not.
#[kernel]
pub fn set_to_one(mut out: Output<Sample>) {
    out.set(1);
}

/// A call through a pointer changes how its whole module is linked, so only one of the two has it.
#[cfg(any(feature = "wide", not(target_arch = "nvptx64")))]
#[kernel]
pub fn dynamic_call(which: usize, mut out: Output<u32>) {
    let offset = thread::index_1d() as u32;
    let steps: [&dyn Fn(u32) -> u32; 2] = [&|x| x + offset, &|x| x * offset];
    out.set(core::hint::black_box(steps)[which](10));
}
