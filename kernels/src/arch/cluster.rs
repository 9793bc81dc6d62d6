//! How the blocks of a cluster send words to each other's shared memory. It needs sm_90 and PTX ISA 8.1.
//!
//! A receiver waits at a counter of bytes, which is two words of its shared memory and serves once.
//! A barrier of the whole cluster would do too, but it waits for all of a thread's global accesses.

use core::arch::asm;

use super::gpu::shared::address;
use super::mbarrier::Mbarrier;

/// Sets up the counter at `index`, if `live`, and tells the cluster that this thread is ready.
///
/// # Safety
/// Every thread of the cluster makes this call once. `index` is even, and its two words are unused.
#[inline(always)]
pub(crate) unsafe fn open(live: bool, index: u32) {
    // SAFETY: the counter is aligned and unused, and all threads of a warp arrive together.
    unsafe {
        if live {
            Mbarrier(address(index)).open(1);
        }
        asm!("barrier.cluster.arrive.relaxed.aligned;", options(nostack));
    }
}

/// Waits until every thread of the cluster has called [`open`].
///
/// # Safety
/// Every thread of the cluster makes this call once, after that one.
#[inline(always)]
pub(crate) unsafe fn wait_until_open() {
    // SAFETY: all threads of a warp wait together, and each has arrived.
    unsafe { asm!("barrier.cluster.wait.aligned;", options(nostack)) }
}

/// Writes `word` at `index` in `block` of the cluster, and adds its bytes to that block's `counter`.
///
/// # Safety
/// The cluster is open, nothing else writes the word, and that block will [`receive`] it.
#[inline(always)]
pub(crate) unsafe fn send(block: u32, counter: u32, index: u32, word: u32) {
    // SAFETY: the block runs until the word has arrived, and its counter is set up.
    unsafe {
        asm!(
            "{{ .reg .b32 %word_at, %counter_at;",
            "mapa.shared::cluster.u32 %word_at, {index}, {block};",
            "mapa.shared::cluster.u32 %counter_at, {counter}, {block};",
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%word_at], {word}, [%counter_at]; }}",
            block = in(reg32) block, counter = in(reg32) address(counter),
            index = in(reg32) address(index), word = in(reg32) word, options(nostack),
        );
    }
}

/// Waits until `counter` has had `bytes`, after which the words that were sent can be read.
///
/// # Safety
/// The cluster is open, and that many bytes are sent. Just one thread of the block `is_first`.
#[inline(always)]
pub(crate) unsafe fn receive(is_first: bool, counter: u32, bytes: u32) {
    let (counter, mut done) = (address(counter), 0u32);
    // SAFETY: the counter is set up for one arrival, and is in its first phase until that.
    unsafe {
        if is_first {
            Mbarrier(counter).expect(bytes);
        }
        while done == 0 {
            asm!(
                "{{ .reg .pred %done; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 %done, [{1}], 0; selp.b32 {0}, 1, 0, %done; }}",
                out(reg32) done, in(reg32) counter, options(nostack),
            );
        }
    }
}
