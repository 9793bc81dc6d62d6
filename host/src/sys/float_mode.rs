//! Shields our arithmetic from a host program that flushes subnormals or rounds another way.

/// Runs `body` in the default floating-point mode, and leaves the thread's mode as it was.
#[inline(always)]
pub(crate) fn in_default_mode<R>(body: impl FnOnce() -> R) -> R {
    let mode = register::read();
    if mode & register::CONTROL_BITS == register::DEFAULT {
        body()
    } else {
        switched(mode, body)
    }
}

#[cold]
#[inline(never)]
fn switched<R>(mode: register::Mode, body: impl FnOnce() -> R) -> R {
    struct Restore(register::Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            register::write(self.0);
        }
    }
    let _restore = Restore(mode);
    register::write(mode & !register::CONTROL_BITS | register::DEFAULT);
    // The compiler takes arithmetic to be free of the mode, and would move it past the switch.
    std::hint::black_box(std::hint::black_box(body)())
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;
    use std::mem::MaybeUninit;

    pub(super) type Mode = u32;
    /// All of MXCSR but its sticky flags.
    pub(super) const CONTROL_BITS: Mode = 0xffc0;
    /// Exceptions masked, round to nearest, subnormals kept.
    pub(super) const DEFAULT: Mode = 0x1f80;

    #[inline(always)]
    pub(super) fn read() -> Mode {
        let mut mode = MaybeUninit::<Mode>::uninit();
        // SAFETY: the instruction fills `mode`.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) mode.as_mut_ptr(), options(nostack, preserves_flags));
            mode.assume_init()
        }
    }

    pub(super) fn write(mode: Mode) {
        // SAFETY: sets either the mode that Rust assumes, or the one that the caller came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) }
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) type Mode = u64;
    /// FPCR's rounding mode and its flush-to-zero bits.
    pub(super) const CONTROL_BITS: Mode = 0x01c8_0003;
    pub(super) const DEFAULT: Mode = 0;

    #[inline(always)]
    pub(super) fn read() -> Mode {
        let mode;
        // SAFETY: reads a control register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub(super) fn write(mode: Mode) {
        // SAFETY: sets either the mode that Rust assumes, or the one that the caller came with.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) type Mode = u32;
    pub(super) const CONTROL_BITS: Mode = 1;
    pub(super) const DEFAULT: Mode = 0;

    pub(super) fn read() -> Mode {
        DEFAULT
    }

    pub(super) fn write(_: Mode) {}
}
