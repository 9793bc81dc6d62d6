//! Loads and stores of 32-bit words, and the elements that those words hold.

use core::array::from_fn;

use crate::arch::gpu;
use crate::arch::ports::template;

macro_rules! accesses {
    ($($bytes:literal in $words:literal),*) => {$(
        template!(concat!("load_", $bytes), |live: bool, address: u64| {
            // SAFETY: the host passes aligned addresses inside a view that it checked.
            let words = unsafe { gpu::load::<$bytes>(live, address) };
            from_fn::<u32, $words, _>(|i| words[i])
        });
        template!(concat!("store_", $bytes), |live: bool, address: u64, words: [u32; $words]| {
            // SAFETY: the address is aligned and in a checked view, and each element has one thread.
            unsafe { gpu::store::<$bytes>(live, address, from_fn(|i| *words.get(i).unwrap_or(&0))) }
        });
    )*};
}
accesses!(1 in 1, 2 in 1, 4 in 1, 8 in 2, 16 in 4);

template!(
    "store_streaming_16",
    |live: bool, address: u64, words: [u32; 4]| {
        // SAFETY: the address is aligned and in a checked view, and each element has one thread.
        unsafe { gpu::store_streaming(live, address, words) }
    }
);

/// Reads `WORDS` words at any address, through the aligned words that hold them.
///
/// # Safety
/// If `live`, those bytes can be read. Their neighbours in the same words are on the same page, and dropped.
#[inline(always)]
unsafe fn load_unaligned<const WORDS: usize>(live: bool, address: u64) -> [u32; WORDS] {
    // SAFETY: every word read holds a wanted byte.
    let word = |byte: usize| unsafe { gpu::load::<4>(live, (address & !3) + byte as u64)[0] };
    let skipped = address as u32 % 4;
    let low: [u32; WORDS] = from_fn(|i| word(4 * i));
    let last = word(4 * WORDS - if skipped == 0 { 4 } else { 0 });
    from_fn(|i| {
        let high = if i + 1 < WORDS {
            low[(i + 1) % WORDS]
        } else {
            last
        };
        (join(low[i], high) >> (8 * skipped)) as u32
    })
}

macro_rules! unaligned_loads {
    ($($bytes:literal),*) => {$(
        template!(concat!("load_unaligned_", $bytes), |live: bool, address: u64| {
            // SAFETY: the host passes addresses inside a view that it checked.
            unsafe { load_unaligned::<{ $bytes / 4 }>(live, address) }
        });
    )*};
}
unaligned_loads!(4, 8, 16);

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

// Named by the size of the element.
template!("unpack_1", |word: u32| from_fn::<u32, 4, _>(
    |i| word >> (8 * i)
));
template!("unpack_2", |word: u32| [word, word >> 16]);
template!("unpack_8", |low: u32, high: u32| join(low, high));
template!("pack_1", |bytes: [u8; 4]| u32::from_le_bytes(bytes));
template!("pack_2", |low: u16, high: u16| u32::from(high) << 16
    | u32::from(low));
template!("pack_8", |long: u64| [long as u32, (long >> 32) as u32]);
