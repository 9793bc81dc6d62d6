//! The block's shared memory: an array of words, which the host declares.

use core::arch::asm;
use core::array::from_fn;

use crate::scalar::Stored;

/// The address of a word, in bytes.
#[inline(always)]
pub fn address(index: u32) -> u32 {
    let start: u32;
    // SAFETY: takes an address.
    unsafe { asm!("mov.u32 {}, shared_words;", out(reg32) start, options(pure, nomem, nostack)) };
    start + 4 * index
}

/// # Safety
/// The word exists, and a barrier lies between this and any other thread's write to it.
#[inline(always)]
pub unsafe fn load(index: u32) -> u32 {
    let word;
    // SAFETY: the word exists, and no write races with this read.
    unsafe {
        asm!("ld.shared.b32 {}, [{}];", out(reg32) word, in(reg32) address(index), options(readonly, nostack))
    };
    word
}

/// # Safety
/// The word exists, and a barrier lies between this and any other thread's use of it.
#[inline(always)]
pub unsafe fn store(index: u32, word: u32) {
    // SAFETY: the word exists, and no other access races with this write.
    unsafe {
        asm!("st.shared.b32 [{}], {};", in(reg32) address(index), in(reg32) word, options(nostack))
    }
}

/// Runs `$access` with the form of an access to `N` values of `T`, and the registers for it.
macro_rules! by_width {
    ($access:ident, $words:ident, $longs:ident) => {
        match (size_of::<T>(), N) {
            (2, 1) => $access!("u16", "{}", reg32, $words 0),
            (4, 1) => $access!("b32", "{}", reg32, $words 0),
            (4, 2) => $access!("v2.b32", "{{{}, {}}}", reg32, $words 0 1),
            (4, 4) => $access!("v4.b32", "{{{}, {}, {}, {}}}", reg32, $words 0 1 2 3),
            (8, 1) => $access!("b64", "{}", reg64, $longs 0),
            (8, 2) => $access!("v2.b64", "{{{}, {}}}", reg64, $longs 0 1),
            _ => super::trap(),
        }
    };
}

/// The values at an [`address`], which are one of 2 bytes, or 4, 8 or 16 bytes of wider ones.
///
/// # Safety
/// As for [`load`] of those bytes, which are aligned.
#[inline(always)]
pub unsafe fn read<T: Stored, const N: usize>(address: u32) -> [T; N] {
    let (mut words, mut longs) = ([0u32; 4], [0u64; 4]);
    macro_rules! read {
        ($form:literal, $list:literal, $class:ident, $values:ident $($i:literal)*) => {
            // SAFETY: the bytes exist and are aligned, and no write races with this read.
            unsafe {
                asm!(concat!("ld.shared.", $form, " ", $list, ", [{}];"), $(out($class) $values[$i],)* in(reg32) address, options(readonly, nostack))
            }
        };
    }
    by_width!(read, words, longs);
    from_fn(|i| T::from_register(u64::from(words[i]) | longs[i]))
}

/// The reverse of [`read`].
///
/// # Safety
/// As for [`store`] of those bytes, which are aligned.
#[inline(always)]
pub unsafe fn write<T: Stored, const N: usize>(address: u32, values: [T; N]) {
    let longs: [u64; 4] = from_fn(|i| values[i % N].to_register());
    let words = longs.map(|long| long as u32);
    macro_rules! write {
        ($form:literal, $list:literal, $class:ident, $values:ident $($i:literal)*) => {
            // SAFETY: the bytes exist and are aligned, and no other access races with this write.
            unsafe {
                asm!(concat!("st.shared.", $form, " [{}], ", $list, ";"), in(reg32) address, $(in($class) $values[$i],)* options(nostack))
            }
        };
    }
    by_width!(write, words, longs);
}

/// If `live` has a bit set, writes the low `BYTES` (1, 2, 4 or 8) of `value` at the byte `offset`,
/// and returns the offset after them. Otherwise it returns `offset`.
///
/// # Safety
/// If `live`, as for [`store`] of those bytes, which are aligned.
#[inline(always)]
pub unsafe fn append<const BYTES: usize>(live: u32, mut offset: u32, value: u64) -> u32 {
    macro_rules! append {
        ($bits:literal, $class:ident, $value:expr) => {
            // SAFETY: the access happens only if `live`, and no other then races with it.
            unsafe {
                asm!(
                    predicated!(concat!("st.shared.b", $bits, " [{to}], {value}; @%live add.u32 {offset}, {offset}, ", $bits, " / 8;")),
                    to = in(reg32) address(0) + offset, value = in($class) $value, offset = inout(reg32) offset,
                    live = in(reg32) live, options(nostack),
                )
            }
        };
    }
    match BYTES {
        1 => append!(8, reg32, value as u32),
        2 => append!(16, reg32, value as u32),
        4 => append!(32, reg32, value as u32),
        _ => append!(64, reg64, value),
    }
    offset
}

/// Adds one to the word at an [`address`], atomically.
///
/// # Safety
/// The word exists, and a barrier lies between this and any [`load`] or [`store`] of it.
#[inline(always)]
pub unsafe fn increment_at(address: u32) {
    // SAFETY: the word exists, and only atomic updates race with this one.
    unsafe { asm!("red.shared.add.u32 [{}], 1;", in(reg32) address, options(nostack)) }
}

/// Adds to the word at an [`address`], atomically, and returns what it was.
///
/// # Safety
/// As for [`increment_at`].
#[inline(always)]
pub unsafe fn fetch_add_at(address: u32, amount: u32) -> u32 {
    let before;
    // SAFETY: the word exists, and only atomic updates race with this one.
    unsafe {
        asm!("atom.shared.add.u32 {}, [{}], {};", out(reg32) before, in(reg32) address, in(reg32) amount, options(nostack));
    }
    before
}

/// [`raise`](super::raise) for the `u64` at an [`address`].
///
/// # Safety
/// As for [`increment_at`], of both words, which are aligned.
#[inline(always)]
pub unsafe fn raise_at(address: u32, least: u64) {
    let value: u64;
    // SAFETY: the words exist, and only atomic accesses race with these.
    unsafe {
        asm!("ld.relaxed.cta.shared.b64 {}, [{}];", out(reg64) value, in(reg32) address, options(nostack));
        if value < least {
            asm!("red.shared.max.u64 [{}], {};", in(reg32) address, in(reg64) least, options(nostack));
        }
    }
}

/// Reads a word that other threads may be updating atomically.
///
/// # Safety
/// The word exists, and a barrier lies between this and any [`store`] of it.
#[inline(always)]
pub unsafe fn load_relaxed(index: u32) -> u32 {
    let word;
    // SAFETY: the word exists, and a relaxed load may race with an atomic update.
    unsafe {
        asm!("ld.relaxed.cta.shared.b32 {}, [{}];", out(reg32) word, in(reg32) address(index), options(nostack))
    };
    word
}

/// Sets a word to `new` if it is `expected`, atomically, and returns what it was.
///
/// # Safety
/// The word exists, and a barrier lies between this and any [`load`] or [`store`] of it.
#[inline(always)]
pub unsafe fn compare_and_swap(index: u32, expected: u32, new: u32) -> u32 {
    let before;
    // SAFETY: the word exists, and only atomic accesses race with this one.
    unsafe {
        asm!("atom.shared.cas.b32 {}, [{}], {}, {};", out(reg32) before, in(reg32) address(index), in(reg32) expected, in(reg32) new, options(nostack));
    }
    before
}
