//! A kernel with an instruction that only sm_90a has.

use ironwarp_kernels::prelude::*;

/// Thread `t` of 128 gives the sums of the rows `16 * (t / 32) + t % 32 / 4` and 8 after it, of a
/// 64 x 8 matrix of small integers. A GPU multiplies the matrix by ones, on its tensor cores.
#[kernel(max_threads = 128, min_blocks = 1)]
pub fn row_sums(x: &[[f32; 8]], mut out: Output<[f32; 2]>) {
    let t = thread::thread_idx_x();
    let row = 16 * (t / 32) + t % 32 / 4;
    let rows = [&x[row], &x[row + 8]];
    #[cfg(not(target_arch = "nvptx64"))]
    out.set(rows.map(|row| row.iter().sum()));
    #[cfg(target_arch = "nvptx64")]
    {
        let ones = shared_array![f32; 128];
        ones.set(t, 1.0);
        // SAFETY: it only orders the store before the tensor cores' loads.
        unsafe { core::arch::asm!("fence.proxy.async;") };
        thread::sync_threads();
        // The start, and the step between the matrix's halves, in units of 16 bytes.
        let descriptor = u64::from(ones.address().next_multiple_of(128) / 16) | 8 << 16;
        let mut sums = [0.0f32; 4];
        // SAFETY: the test launches 128 threads, and the descriptor's 256 bytes lie in `ones`.
        unsafe {
            core::arch::asm!(
                "wgmma.fence.sync.aligned;",
                "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {{{}, {}, {}, {}}}, {{{}, {}, {}, {}}}, {}, 1, 1, 1;",
                "wgmma.commit_group.sync.aligned;",
                "wgmma.wait_group.sync.aligned 0;",
                inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                in(reg32) rows[0][t % 4], in(reg32) rows[1][t % 4],
                in(reg32) rows[0][t % 4 + 4], in(reg32) rows[1][t % 4 + 4],
                in(reg64) descriptor,
            );
        }
        out.set([sums[0], sums[2]]);
    }
}
