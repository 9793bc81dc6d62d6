//! One step of the factorisations of a batch. Its kernels are in `ironwarp_kernels::ops::linalg`.

use ironwarp_kernels::ops::linalg::Task;
use ironwarp_kernels::scalar::DType;

/// Teams that all run one kernel. The task keeps that kernel's promises.
#[derive(Clone, Copy)]
pub(crate) struct TeamsPlan {
    pub(crate) kernel: &'static str,
    pub(crate) dtype: DType,
    /// The elements that a lane holds.
    pub(crate) size: usize,
    /// Those of a team.
    pub(crate) lanes: usize,
    pub(crate) board_bytes: usize,
    /// The matrices of the batch, times the task's parts.
    pub(crate) teams: u32,
    pub(crate) task: Task,
}
