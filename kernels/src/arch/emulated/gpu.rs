//! The GPU instructions of the library's own kernels, for tests that run those on the CPU's executor
//! of blocks. Blocks run one after another there, and addresses are the host's.

use core::sync::atomic::{AtomicU64, Ordering};

/// # Safety
/// `address` is that of an aligned `u64` which can be written, and all accesses to it are atomic.
#[inline]
unsafe fn atomic<'a>(address: u64) -> &'a AtomicU64 {
    // SAFETY: these are the conditions of `from_ptr`.
    unsafe { AtomicU64::from_ptr(core::ptr::with_exposed_provenance_mut(address as usize)) }
}

/// Waits for the block's threads.
///
/// # Safety
/// Every thread of the block reaches this same call.
#[inline]
#[track_caller]
pub unsafe fn barrier() {
    crate::thread::sync_threads();
}

/// The value at `address`.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn load_relaxed(address: u64) -> u64 {
    // SAFETY: it is aligned and writable.
    unsafe { wait_for_at_least(address, 0) }
}

/// The value at `address`. An earlier block must have set it, as no other runs meanwhile.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn wait_for(address: u64) -> u64 {
    // SAFETY: it is aligned and writable.
    unsafe { wait_for_at_least(address, 1) }
}

/// The value at `address`, which earlier blocks must have raised to `least` or more.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn wait_for_at_least(address: u64, least: u64) -> u64 {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    let value = unsafe { atomic(address) }.load(Ordering::Relaxed);
    assert!(
        value >= least,
        "a wait for a value that no earlier block wrote"
    );
    value
}

/// Writes a value for later blocks.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn store_relaxed(address: u64, value: u64) {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    unsafe { atomic(address) }.store(value, Ordering::Relaxed);
}

/// Adds to a counter, and returns what it was.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn fetch_add(address: u64, amount: u64) -> u64 {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    unsafe { atomic(address) }.fetch_add(amount, Ordering::Relaxed)
}

/// Raises a value to at least `least`.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn raise(address: u64, least: u64) {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    unsafe { atomic(address) }.fetch_max(least, Ordering::Relaxed);
}

/// The block's shared memory, as words. The executor checks each index, so these are `unsafe` only to
/// match the GPU's.
pub mod shared {
    use core::ops::Range;

    use crate::scalar::Stored;
    use crate::shared::dynamic;

    /// Reads a word.
    #[inline]
    #[track_caller]
    pub unsafe fn load(index: u32) -> u32 {
        dynamic().get(index as usize)
    }

    /// Writes a word.
    #[inline]
    #[track_caller]
    pub unsafe fn store(index: u32, word: u32) {
        dynamic().set(index as usize, word);
    }

    /// The values at an [`address`].
    #[inline]
    #[track_caller]
    pub unsafe fn read<T: Stored, const N: usize>(address: u32) -> [T; N] {
        places::<T, N>(address).map(|bytes| {
            let join = |value: u64, place| value << 8 | u64::from(dynamic::<u8>().get(place));
            T::from_register(bytes.rev().fold(0, join))
        })
    }

    /// The reverse of [`read`].
    #[inline]
    #[track_caller]
    pub unsafe fn write<T: Stored, const N: usize>(address: u32, values: [T; N]) {
        for (bytes, value) in places::<T, N>(address).into_iter().zip(values) {
            for (place, byte) in bytes.zip(value.to_register().to_le_bytes()) {
                dynamic().set(place, byte);
            }
        }
    }

    /// The bytes of each value of one access.
    #[track_caller]
    fn places<T, const N: usize>(address: u32) -> [Range<usize>; N] {
        let (start, size) = (address as usize, size_of::<T>());
        assert!(start.is_multiple_of(N * size), "a misaligned access");
        core::array::from_fn(|i| start + i * size..start + (i + 1) * size)
    }

    /// If `live` has a bit set, writes the low `BYTES` of `value` at the byte `offset`. Returns the
    /// next free offset.
    #[inline]
    #[track_caller]
    pub unsafe fn append<const BYTES: usize>(live: u32, offset: u32, value: u64) -> u32 {
        let bytes = &value.to_le_bytes()[..if live != 0 { BYTES } else { 0 }];
        for (place, &byte) in (offset as usize..).zip(bytes) {
            dynamic().set(place, byte);
        }
        offset + bytes.len() as u32
    }

    /// The address of a word, in bytes.
    #[inline]
    pub fn address(index: u32) -> u32 {
        4 * index
    }

    /// Adds one to the word at an [`address`].
    #[inline]
    #[track_caller]
    pub unsafe fn increment_at(address: u32) {
        dynamic().fetch_add(address as usize / 4, 1u32);
    }

    /// Adds to the word at an [`address`], and returns what it was.
    #[inline]
    #[track_caller]
    pub unsafe fn fetch_add_at(address: u32, amount: u32) -> u32 {
        dynamic().fetch_add(address as usize / 4, amount)
    }

    /// Raises the `u64` at an [`address`] to at least `least`. No other thread runs meanwhile.
    #[inline]
    #[track_caller]
    pub unsafe fn raise_at(address: u32, least: u64) {
        let place = address as usize / 8;
        dynamic().set(place, least.max(dynamic().get(place)));
    }

    pub use load as load_relaxed;

    /// Sets a word to `new` if it is `expected`, and returns what it was. No other thread of the
    /// block runs meanwhile.
    #[inline]
    #[track_caller]
    pub unsafe fn compare_and_swap(index: u32, expected: u32, new: u32) -> u32 {
        let before = dynamic().get(index as usize);
        if before == expected {
            dynamic().set(index as usize, new);
        }
        before
    }
}

/// A bit for each lane of the warp that has the same `value`.
#[inline]
pub fn lanes_with(value: u32) -> u32 {
    let has_it = |&lane: &usize| crate::warp::shuffle(value, lane) == value;
    let lanes = (0..crate::warp::WARP_SIZE).filter(has_it);
    lanes.map(|lane| 1 << lane).sum()
}

/// Those of `lanes` whose `values` are zero just if this one's are.
#[inline]
pub fn lanes_alike(lanes: u32, values: [u32; 2]) -> u32 {
    values.iter().fold(lanes, |lanes, &value| {
        let set = crate::warp::ballot(value != 0);
        lanes & if value != 0 { set } else { !set }
    })
}

/// Byte `nth` of `word`, from the lowest.
#[inline]
pub fn byte_of(word: u32, nth: u32) -> u32 {
    word.to_le_bytes()[nth as usize].into()
}

/// `value`.
#[inline]
pub fn opaque(value: u32) -> u32 {
    value
}

/// Byte `nth` of `word` as a float.
#[inline]
pub fn float_of_byte(word: u32, nth: u32) -> f32 {
    byte_of(word, nth) as f32
}

/// Four floats, each rounded and clamped to a byte.
#[inline]
pub fn bytes_of_floats(values: [f32; 4]) -> u32 {
    u32::from_le_bytes(values.map(|value| value.round_ties_even() as u8))
}

/// In each half of two words, the higher or the lower.
#[inline]
pub fn pick_halves<const HIGHER: bool>(a: u32, b: u32) -> u32 {
    let pick = |mask: u32| {
        if HIGHER == (a & mask > b & mask) {
            a & mask
        } else {
            b & mask
        }
    };
    pick(0xffff) | pick(0xffff << 16)
}
