//! The GPU instructions that Rust has no words for.

use core::arch::asm;

#[inline(always)]
pub(crate) fn widen_f16(bits: u16) -> Option<f32> {
    let wide;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.f32.f16 {}, {};", out(reg32) wide, in(reg16) bits, options(pure, nomem, nostack));
    }
    Some(wide)
}

#[inline(always)]
pub(crate) fn narrow_f16(x: f32) -> Option<u16> {
    let bits;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) x, options(pure, nomem, nostack));
    }
    Some(bits)
}

/// `rounded`, which is `x` as a `bf16`. In a joined kernel for sm_80 or later, the host turns the
/// comment into an instruction, and the assembler drops the code that gave `rounded`.
#[inline(always)]
pub(crate) fn narrow_bf16(x: f32, rounded: u16) -> u16 {
    let mut pair = u32::from(rounded);
    // SAFETY: nothing, or a conversion between registers. That of a pair has the higher rate.
    unsafe {
        asm!("// @sm_80 cvt.rn.bf16x2.f32 {0}, {1}, {1};", inout(reg32) pair, in(reg32) x, options(pure, nomem, nostack));
    }
    pair as u16
}

/// `sum`, which is that of two `bf16`, or one instruction as for [`narrow_bf16`]. An `f32` has so
/// many more digits that rounding through it changes no sum.
#[inline(always)]
pub(crate) fn add_bf16(a: u16, b: u16, mut sum: u16) -> u16 {
    const ONE: u16 = 0x3f80;
    // SAFETY: nothing, or arithmetic in registers.
    unsafe {
        asm!("// @sm_80 fma.rn.bf16 {}, {}, {}, {};", inout(reg16) sum, in(reg16) a, in(reg16) ONE, in(reg16) b, options(pure, nomem, nostack));
    }
    sum
}

/// `1 / x`, correctly rounded if both are normal. It is the assembler's own sequence for sm_75 to
/// sm_120, less a branch for other numbers, which would keep a thread's elements from overlapping.
#[inline(always)]
pub(crate) fn recip_of_normal(x: f32) -> f32 {
    use super::Ieee;
    let near: f32;
    // SAFETY: arithmetic in registers.
    unsafe {
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) near, in(reg32) x, options(pure, nomem, nostack));
    }
    near.fma(-x.fma(near, -1.0), near)
}

/// `tanh(x)` of a `bf16`, near enough to round to the same `bf16` as ours, in a third of the
/// instructions. For every input, the errors that PTX allows these two approximations stay under
/// half of the distance to a tie.
#[inline(always)]
pub(crate) fn tanh_of_bf16(x: f32) -> Option<f32> {
    use super::Ieee;
    let (power, recip): (f32, f32);
    // SAFETY: arithmetic in registers.
    unsafe {
        let doubled = x.abs() * (2.0 * core::f32::consts::LOG2_E);
        asm!("ex2.approx.ftz.f32 {}, {};", out(reg32) power, in(reg32) doubled, options(pure, nomem, nostack));
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) recip, in(reg32) power + 1.0, options(pure, nomem, nostack));
    }
    // Below this, the result rounds to `x`.
    let far = recip.fma(-2.0, 1.0).copysign(x);
    Some(core::hint::select_unpredictable(x.abs() < 0.09, x, far))
}

/// `x as u32` in one instruction and not fourteen, but with any result for NaN.
#[inline(always)]
pub(crate) fn whole_part(x: f64) -> u32 {
    let whole;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rzi.u32.f64 {}, {};", out(reg32) whole, in(reg64) x, options(pure, nomem, nostack));
    }
    whole
}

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

/// The block's shared memory: an array of words, which the host declares.
pub mod shared {
    use core::arch::asm;
    use core::array::from_fn;

    use crate::scalar::Stored;

    /// The address of a word, in bytes.
    #[inline(always)]
    pub fn address(index: u32) -> u32 {
        let start: u32;
        // SAFETY: takes an address.
        unsafe {
            asm!("mov.u32 {}, shared_words;", out(reg32) start, options(pure, nomem, nostack))
        };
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
