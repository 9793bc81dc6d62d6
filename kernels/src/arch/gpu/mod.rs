//! The GPU instructions that Rust has no words for.

pub(super) mod float;

use core::arch::asm;

/// One instruction that runs only if `{live}`. A branch would keep the assembler from issuing it
/// together with its neighbours.
macro_rules! predicated {
    ($instruction:expr) => {
        concat!(
            "{{ .reg .pred %live; setp.ne.b32 %live, {live}, 0; @%live ",
            $instruction,
            " }}"
        )
    };
}

// After the macro, which it uses.
pub mod shared;

/// If `live`, reads `BYTES` (1, 2, 4, 8 or 16) of global memory in one access, into the first
/// words. All else is zero.
///
/// # Safety
/// If `live`, `address` is a multiple of `BYTES`, and that many bytes there can be read.
#[inline(always)]
pub unsafe fn load<const BYTES: usize>(live: bool, address: u64) -> [u32; 4] {
    let [mut a, mut b, mut c, mut d] = [0; 4];
    macro_rules! load {
        ($text:literal, $($word:ident),*) => {
            // SAFETY: the access happens only if `live`, and is then aligned and readable.
            unsafe {
                asm!(predicated!($text), $(inout(reg32) $word,)* in(reg64) address, live = in(reg32) u32::from(live), options(readonly, nostack))
            }
        };
    }
    match BYTES {
        1 => load!("ld.global.u8 {}, [{}];", a),
        2 => load!("ld.global.u16 {}, [{}];", a),
        4 => load!("ld.global.b32 {}, [{}];", a),
        8 => load!("ld.global.v2.b32 {{{}, {}}}, [{}];", a, b),
        _ => load!("ld.global.v4.b32 {{{}, {}, {}, {}}}, [{}];", a, b, c, d),
    }
    [a, b, c, d]
}

/// If `live`, writes the first `BYTES` (1, 2, 4, 8 or 16) of `words` to global memory in one access.
///
/// # Safety
/// If `live`, `address` is a multiple of `BYTES`, and no other thread uses that many bytes there.
#[inline(always)]
pub unsafe fn store<const BYTES: usize>(live: bool, address: u64, words: [u32; 4]) {
    let [a, b, c, d] = words;
    macro_rules! store {
        ($text:literal, $($word:ident),*) => {
            // SAFETY: the access happens only if `live`, and is then aligned and this thread's alone.
            unsafe {
                asm!(predicated!($text), in(reg64) address, $(in(reg32) $word,)* live = in(reg32) u32::from(live), options(nostack))
            }
        };
    }
    match BYTES {
        1 => store!("st.global.u8 [{}], {};", a),
        2 => store!("st.global.u16 [{}], {};", a),
        4 => store!("st.global.b32 [{}], {};", a),
        8 => store!("st.global.v2.b32 [{}], {{{}, {}}};", a, b),
        _ => store!("st.global.v4.b32 [{}], {{{}, {}, {}, {}}};", a, b, c, d),
    }
}

/// [`store`] of 16 bytes, which will be the first to leave the cache.
///
/// # Safety
/// As for [`store`].
#[inline(always)]
pub unsafe fn store_streaming(live: bool, address: u64, [a, b, c, d]: [u32; 4]) {
    // SAFETY: the access happens only if `live`, and is then aligned and this thread's alone.
    unsafe {
        asm!(
            predicated!("st.global.cs.v4.b32 [{}], {{{}, {}, {}, {}}};"),
            in(reg64) address, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
            live = in(reg32) u32::from(live), options(nostack),
        );
    }
}

/// An argument of a joined kernel, by a number that may differ between threads.
///
/// # Safety
/// The kernel has that argument, and few enough of them that they are its parameters.
#[inline(always)]
pub unsafe fn argument(number: u32) -> u64 {
    let (start, value): (u64, u64);
    // SAFETY: the address is in the kernel's parameters, which never change.
    unsafe {
        asm!("mov.u64 {}, arguments;", out(reg64) start, options(pure, nomem, nostack));
        let address = start + 8 * u64::from(number);
        asm!("ld.param.b64 {}, [{}];", out(reg64) value, in(reg64) address, options(pure, nomem, nostack));
    }
    value
}

/// Ends the kernel with an error.
#[inline(always)]
pub fn trap() -> ! {
    // SAFETY: `trap` does not return.
    unsafe { asm!("trap;", options(noreturn, nostack)) }
}

/// [`sync_threads`](crate::thread::sync_threads) for threads that are known to be together, which
/// spares the assembler from gathering them.
///
/// # Safety
/// Every thread of the block reaches this same call.
#[inline(always)]
pub unsafe fn barrier() {
    // SAFETY: all threads of the block run this very instruction, as `bar.sync` requires.
    unsafe { asm!("bar.sync 0;", options(nostack)) }
}

/// Reads a value that another block may be writing, from where all blocks see it.
///
/// # Safety
/// `address` is aligned, and can be read.
#[inline(always)]
pub unsafe fn load_relaxed(address: u64) -> u64 {
    let value;
    // SAFETY: the address is aligned and readable, and a relaxed load may race with a store.
    unsafe {
        asm!("ld.relaxed.gpu.global.b64 {}, [{}];", out(reg64) value, in(reg64) address, options(nostack))
    };
    value
}

/// Waits until another block has written a value that is not zero, and returns it.
///
/// # Safety
/// As for [`load_relaxed`].
#[inline(always)]
pub unsafe fn wait_for(address: u64) -> u64 {
    // SAFETY: the address is aligned and readable.
    unsafe { wait_for_at_least(address, 1) }
}

/// Waits until other blocks have raised a value to `least` or more, and returns it.
///
/// # Safety
/// As for [`load_relaxed`].
#[inline(always)]
pub unsafe fn wait_for_at_least(address: u64, least: u64) -> u64 {
    loop {
        // SAFETY: the address is aligned and readable.
        let value = unsafe { load_relaxed(address) };
        if value >= least {
            return value;
        }
    }
}

/// Writes a value that other blocks may be reading.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline(always)]
pub unsafe fn store_relaxed(address: u64, value: u64) {
    // SAFETY: the address is aligned and writable, and a relaxed store may race with loads.
    unsafe {
        asm!("st.relaxed.gpu.global.b64 [{}], {};", in(reg64) address, in(reg64) value, options(nostack))
    }
}

/// Adds to a counter in global memory, and returns what it was.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline(always)]
pub unsafe fn fetch_add(address: u64, amount: u64) -> u64 {
    let before;
    // SAFETY: the address is aligned and writable, and the update is atomic.
    unsafe {
        asm!("atom.global.add.u64 {}, [{}], {};", out(reg64) before, in(reg64) address, in(reg64) amount, options(nostack));
    }
    before
}

/// Raises a value in global memory to at least `least`. It looks first, as a load costs less.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline(always)]
pub unsafe fn raise(address: u64, least: u64) {
    // SAFETY: the address is aligned and writable, and both accesses are atomic.
    unsafe {
        if load_relaxed(address) < least {
            asm!("red.global.max.u64 [{}], {};", in(reg64) address, in(reg64) least, options(nostack));
        }
    }
}

/// A bit for each lane of the warp that has the same `value`. All of them make this call.
#[inline(always)]
pub fn lanes_with(value: u32) -> u32 {
    let lanes;
    // SAFETY: the full mask holds this thread, as PTX requires.
    unsafe {
        asm!("match.any.sync.b32 {}, {}, -1;", out(reg32) lanes, in(reg32) value, options(nomem, nostack))
    };
    lanes
}

/// Those of `lanes` whose `a` and `b` are zero just if this one's are. All of the warp make this call.
#[inline(always)]
pub fn lanes_alike(mut lanes: u32, [a, b]: [u32; 2]) -> u32 {
    // SAFETY: the full mask holds this thread, as PTX requires.
    unsafe {
        asm!(
            "{{ .reg .pred %set; .reg .b32 %a, %b;",
            "setp.ne.b32 %set, {1}, 0; vote.sync.ballot.b32 %a, %set, -1; @!%set not.b32 %a, %a;",
            "setp.ne.b32 %set, {2}, 0; vote.sync.ballot.b32 %b, %set, -1; @!%set not.b32 %b, %b;",
            "lop3.b32 {0}, {0}, %a, %b, 0x80; }}",
            inout(reg32) lanes, in(reg32) a, in(reg32) b, options(nomem, nostack),
        );
    }
    lanes
}

/// Byte `nth` of `word`, from the lowest, in one instruction where a shift and a mask are two.
#[inline(always)]
pub fn byte_of(word: u32, nth: u32) -> u32 {
    let byte;
    // SAFETY: arithmetic in registers. The other three bytes are picked from the zero.
    unsafe {
        asm!("prmt.b32 {}, {}, 0, {};", out(reg32) byte, in(reg32) word, in(reg32) 0x4440 | nth, options(pure, nomem, nostack));
    }
    byte
}

/// `value`, hidden from the optimiser. As a loop's counter, it keeps the loop from being unrolled.
#[inline(always)]
pub fn opaque(mut value: u32) -> u32 {
    // SAFETY: a comment, and no instruction.
    unsafe { asm!("// {}", inout(reg32) value, options(nomem, nostack)) };
    value
}

/// Byte `nth` of `word` as a float. It becomes the low bits of 2^23, which is faster than a conversion.
#[inline(always)]
pub fn float_of_byte(word: u32, nth: u32) -> f32 {
    const BASE: f32 = (1 << 23) as f32;
    let raised: f32;
    // SAFETY: arithmetic in registers.
    unsafe {
        asm!("prmt.b32 {}, {}, {}, {};", out(reg32) raised, in(reg32) word, in(reg32) BASE.to_bits(), in(reg32) 0x7440 | nth, options(pure, nomem, nostack));
    }
    raised - BASE
}

/// Four floats, each rounded and clamped to a byte, where NaN gives 0. It needs sm_72.
#[inline(always)]
pub fn bytes_of_floats([a, b, c, d]: [f32; 4]) -> u32 {
    let word;
    // SAFETY: arithmetic in registers.
    unsafe {
        asm!(
            "{{ .reg .b32 %a, %b, %c, %d;",
            "cvt.rni.s32.f32 %a, {1}; cvt.rni.s32.f32 %b, {2}; cvt.rni.s32.f32 %c, {3}; cvt.rni.s32.f32 %d, {4};",
            "cvt.pack.sat.u8.s32.b32 %c, %d, %c, 0; cvt.pack.sat.u8.s32.b32 {0}, %b, %a, %c; }}",
            out(reg32) word, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(pure, nomem, nostack),
        );
    }
    word
}

/// In each half of two words, the higher or the lower of two bytes. As `f16`, they keep their order. It needs sm_80.
#[inline(always)]
pub fn pick_halves<const HIGHER: bool>(a: u32, b: u32) -> u32 {
    let picked;
    // SAFETY: arithmetic in registers.
    unsafe {
        match HIGHER {
            true => {
                asm!("max.f16x2 {}, {}, {};", out(reg32) picked, in(reg32) a, in(reg32) b, options(pure, nomem, nostack))
            }
            false => {
                asm!("min.f16x2 {}, {}, {};", out(reg32) picked, in(reg32) a, in(reg32) b, options(pure, nomem, nostack))
            }
        }
    }
    picked
}
