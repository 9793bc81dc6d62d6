//! The steps of factorisations. A thread takes whole teams.

use std::mem::MaybeUninit;

use ironwarp_kernels::arch::team::{STATE_BYTES, Seat};
use ironwarp_kernels::ops::linalg::{Field, Kernel, Task};

use crate::Result;
use crate::cpu::pool;
use crate::plan::linalg::TeamsPlan;
use crate::simd::vectorized;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "read by address")] [u8; 64]);

vectorized! {
    @without_avx512
    /// # Safety
    /// As for [`Kernel::run`].
    unsafe fn run_team<K: Kernel, F: Field, const N: usize>(task: &Task, seat: Seat) {
        // SAFETY: the two functions have the same requirements.
        unsafe { K::run_on_cpu::<F, N>(task, seat) }
    }
}

/// # Safety
/// The plan is of `K` and `F`, and the host may use its matrices.
pub(crate) unsafe fn run<K: Kernel, F: Field>(plan: &TeamsPlan) -> Result<()> {
    let run_team: unsafe fn(&Task, Seat) = match plan.size {
        4 if const { K::SIZES & 4 != 0 } => run_team::<K, F, 4>,
        8 if const { K::SIZES & 8 != 0 } => run_team::<K, F, 8>,
        16 if const { K::SIZES & 16 != 0 } => run_team::<K, F, 16>,
        32 if const { K::SIZES & 32 != 0 } => run_team::<K, F, 32>,
        size => unreachable!("`{}` has no size {size}", K::NAME),
    };
    let matrices = plan.task.matrices.iter();
    let elements: usize = matrices
        .map(|own| own.rows as usize * own.columns as usize)
        .sum();
    let work = elements.div_ceil(plan.task.parts as usize) * plan.size * size_of::<F>();
    pool::share(plan.teams as usize, work, &|claims| {
        let lines = |bytes: usize| bytes.div_ceil(size_of::<CacheLine>());
        let mut board = vec![CacheLine([0; 64]); lines(plan.board_bytes)];
        let mut states = vec![MaybeUninit::<CacheLine>::uninit(); lines(plan.lanes * STATE_BYTES)];
        let seat = Seat {
            lanes: plan.lanes as u32,
            board: board.as_mut_ptr().expose_provenance(),
            states: states.as_mut_ptr().cast(),
        };
        for team in claims.flatten() {
            // SAFETY: the plan is sound, no other thread has this team, and the seat has room for it.
            unsafe { run_team(&plan.task.of_team(team as u32), seat) };
        }
    });
    Ok(())
}
