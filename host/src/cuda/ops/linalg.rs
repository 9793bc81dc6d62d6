//! The steps of factorisations. A block has one team, or whole warps of small ones.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::linalg::{MOST_LANES, Matrix, RESERVED_BYTES, Task, WIDEST};
use ironwarp_kernels::scalar::DType;

use super::GpuPlan;
use crate::Result;
use crate::cuda::codegen::{Arg, Joiner, LINALG, Reg};
use crate::cuda::driver::Entered;
use crate::cuda::runtime::launch::{self, Launch, linear_grid};
use crate::plan::Blocks;
use crate::plan::linalg::TeamsPlan;
use crate::sys::cache::Key;

/// What the boards of several warps take together, and the most of those warps.
const SHARED_BYTES: usize = 40 << 10;
const WARPS: usize = 4;
const MANY_TEAMS: u32 = 2048;

impl GpuPlan for TeamsPlan {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan is sound and on this GPU.
        unsafe { launch::start(on, &self) }
    }
}

impl TeamsPlan {
    /// An odd number of vectors, so that neighbouring boards start in other banks.
    fn board_pitch(&self) -> usize {
        (self.board_bytes.div_ceil(16) | 1) * 16
    }

    fn per_block(&self) -> usize {
        match WARP as usize / self.lanes {
            0 => 1,
            teams => teams * (SHARED_BYTES / (teams * self.board_pitch())).clamp(1, WARPS),
        }
    }

    /// The inputs of the template, each with whether the kernel is fitted to it.
    ///
    /// Many teams pay for a kernel that knows their lanes. Many small matrices pay for one that knows their layout.
    fn inputs(&self) -> impl Iterator<Item = (u64, bool)> {
        let (
            Task {
                matrices,
                options,
                parts,
                ..
            },
            are_many,
        ) = (self.task, self.teams >= MANY_TEAMS);
        let is_small = |own: &Matrix| own.rows.max(own.columns) as usize <= 2 * WIDEST;
        let are_small = are_many && parts == 1 && matrices.iter().all(is_small);
        let matrices = matrices.into_iter().flat_map(move |own| {
            let [batch, row, column] = own.steps.map(i64::cast_unsigned);
            let layout = [row, column, own.rows.into(), own.columns.into()];
            [(own.address, false), (batch, false)]
                .into_iter()
                .chain(layout.map(|number| (number, are_small)))
        });
        let seats = [self.lanes, self.per_block(), self.board_pitch() / 4];
        (matrices.chain(options.map(|option| (option.into(), false))))
            .chain([(parts.into(), are_small), (self.teams.into(), false)])
            .chain(seats.map(|number| (number as u64, are_many)))
    }
}

impl Launch for TeamsPlan {
    fn describe(&self, key: &mut Key) {
        key.add(("linalg", self.kernel, self.dtype, self.size));
        self.inputs()
            .enumerate()
            .filter(|(_, input)| input.1)
            .for_each(|fitted| key.add(fitted));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        for (number, (value, _)) in self.inputs().enumerate() {
            argument(Arg::Scalar(number), value);
        }
    }

    fn join(&self, joiner: &mut impl Joiner) {
        joiner.require(&LINALG, None);
        // With `f32`, a second block gains more than a few spills cost.
        joiner.bound_launch(MOST_LANES, if self.dtype == DType::F32 { 2 } else { 1 });
        let inputs = Vec::from_iter(
            self.inputs()
                .enumerate()
                .map(|(number, input)| match input {
                    (value, true) => Reg::Constant(value),
                    _ => joiner.argument(Arg::Scalar(number)),
                }),
        );
        let field = match self.dtype {
            DType::F32 => "f32",
            DType::F64 => "f64",
            DType::ComplexF32 => "f32x2",
            _ => "f64x2",
        };
        let name = format!("linalg_{}_{field}_{}", self.kernel, self.size);
        joiner.fill_holes(&name, &inputs, &mut |_, hole, _| {
            unreachable!("{name} has no hole {hole}")
        });
    }

    fn grid(&self) -> Result<Blocks> {
        let teams = self.per_block();
        Ok(Blocks {
            threads: [(teams * self.lanes) as u32, 1, 1],
            shared_bytes: (RESERVED_BYTES + teams * self.board_pitch()) as u32,
            ..linear_grid(u64::from(self.teams).div_ceil(teams as u64))?
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::ptxas;

    #[test]
    fn ptxas_takes_the_widest_kernels_of_f64_without_spills() {
        let task = Task {
            matrices: [Matrix::default(); 4],
            options: [0; 3],
            part: 0,
            parts: 1,
        };
        let kernels = [
            ("cholesky", 32),
            ("eliminate", 32),
            ("exchange", 8),
            ("householder", 32),
            ("jacobi", 16),
            ("project", 4),
            ("reflect", 4),
            ("secular", 4),
            ("substitute", 32),
            ("sweep", 16),
        ];
        for (kernel, size) in kernels {
            let plan = TeamsPlan {
                kernel,
                dtype: DType::F64,
                size,
                lanes: 32,
                board_bytes: 0,
                teams: 1,
                task,
            };
            if !ptxas::assembles_cleanly(kernel, &plan.source()) {
                break;
            }
        }
    }
}
