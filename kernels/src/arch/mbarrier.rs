//! Barriers in shared memory, at which some threads arrive and others wait. They need sm_90.

use core::arch::asm;

/// The address of eight aligned bytes of shared memory. A phase of it ends when its threads have
/// arrived, and the bytes that they expect.
#[derive(Clone, Copy)]
pub struct Mbarrier(pub u32);

impl Mbarrier {
    /// Sets it up for that many arrivals in each phase, and shows that to the copy engine and to
    /// the cluster.
    ///
    /// # Safety
    /// Its bytes are unused, and a barrier lies between this and other threads' uses.
    #[inline(always)]
    pub unsafe fn open(self, arrivals: u32) {
        // SAFETY: the bytes are aligned, and nothing else uses them.
        unsafe {
            asm!(
                "mbarrier.init.shared::cta.b64 [{}], {}; fence.mbarrier_init.release.cluster;",
                in(reg32) self.0, in(reg32) arrivals, options(nostack),
            );
        }
    }

    /// Arrives, if `live`. Those who wait then see the thread's earlier accesses as done.
    ///
    /// # Safety
    /// It is open, and its phase lacks this arrival.
    #[inline(always)]
    pub unsafe fn arrive(self, live: bool) {
        // SAFETY: the barrier is set up, and its count does not overflow.
        unsafe {
            asm!(
                "{{ .reg .pred %live; setp.ne.b32 %live, {}, 0; @%live mbarrier.arrive.shared::cta.b64 _, [{}]; }}",
                in(reg32) u32::from(live), in(reg32) self.0, options(nostack),
            );
        }
    }

    /// Arrives, and makes the phase wait for `bytes` too.
    ///
    /// # Safety
    /// As for [`Self::arrive`].
    #[inline(always)]
    pub unsafe fn expect(self, bytes: u32) {
        // SAFETY: the barrier is set up, and its count does not overflow.
        unsafe {
            asm!(
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};",
                in(reg32) self.0, in(reg32) bytes, options(nostack),
            );
        }
    }

    /// Waits for the end of a phase whose number has this `parity`. At first, that of 1 has ended.
    ///
    /// # Safety
    /// It is open.
    #[inline(always)]
    pub unsafe fn wait(self, parity: u32) {
        // SAFETY: the barrier is set up. The loop is hidden, so that no code is copied into it.
        unsafe {
            asm!(
                "{{ .reg .pred %done; $Lagain: mbarrier.try_wait.parity.shared::cta.b64 %done, [{}], {}; @!%done bra $Lagain; }}",
                in(reg32) self.0, in(reg32) parity, options(nostack),
            );
        }
    }
}
