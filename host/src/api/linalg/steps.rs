//! The kernels, as safe calls. Every view has the shape `[batch, rows, columns]`, with one batch.

use ironwarp_kernels::ops::linalg::{self as kernels, Kernel, MOST_LANES, Matrix, Task, WIDEST};

use super::Field;
use crate::api::array::{Elements, output};
use crate::dispatch::ops::whole::{self, OnCpu};
use crate::dispatch::output::Output;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::linalg::TeamsPlan;
use crate::{Array, ArrayView, ArrayViewMut, Component, Device, Result, Storable, cpu};

/// The teams that share one matrix of the batch.
#[derive(Clone, Copy)]
pub(super) struct Teams {
    pub(super) size: usize,
    pub(super) lanes: usize,
    pub(super) parts: usize,
}

impl Teams {
    /// With a lane for each of `lines` of `len` elements, and up to `most` in a team.
    pub(super) fn over(lines: usize, len: usize, most: usize) -> Self {
        assert!(len <= WIDEST);
        let size = len.next_power_of_two().max(4);
        let lanes = lines.next_power_of_two().clamp(size, most);
        Self {
            size,
            lanes,
            parts: lines.div_ceil(lanes),
        }
    }

    /// # Safety
    /// These teams, matrices and options are as `K` states, and `writes` are the matrices that it writes.
    pub(super) unsafe fn run<K: Kernel, T: Field>(
        self,
        matrices: [Option<&Strided<'_>>; 4],
        options: [usize; 3],
        writes: &[Output<'_>],
    ) -> Result<()> {
        let on_cpu: OnCpu<TeamsPlan> = match const { size_of::<T>() + T::DTYPE.is_complex() as usize }
        {
            4 => cpu::ops::linalg::run::<K, f32>,
            8 => cpu::ops::linalg::run::<K, f64>,
            9 => cpu::ops::linalg::run::<K, [f32; 2]>,
            _ => cpu::ops::linalg::run::<K, [f64; 2]>,
        };
        let batch = writes[0].layout.shape()[0];
        let reads: smallvec::SmallVec<[_; 4]> = matrices.into_iter().flatten().collect();
        assert!(
            reads
                .iter()
                .all(|view| view.layout.rank() == 3 && view.layout.shape()[0] == batch)
        );
        let extents = reads
            .iter()
            .flat_map(|view| view.layout.shape().iter().copied());
        if let Some(count) = extents
            .chain([batch * self.parts])
            .find(|&count| count > i32::MAX as usize)
        {
            fail!(
                TooLarge,
                "a step has {count} rows, columns or matrices, past the limit of {}",
                i32::MAX
            );
        }
        if writes[0].layout.len() * self.parts == 0 {
            return Ok(());
        }
        let matrix = |view: &Strided<'_>| Matrix {
            address: view.address as u64,
            steps: [0, 1, 2].map(|axis| view.step(axis) as i64),
            rows: view.layout.shape()[1] as u32,
            columns: view.layout.shape()[2] as u32,
        };
        let plan = TeamsPlan {
            kernel: K::NAME,
            dtype: T::DTYPE,
            size: self.size,
            lanes: self.lanes,
            board_bytes: K::board_len(self.size, self.lanes) * size_of::<T>(),
            teams: (batch * self.parts) as u32,
            task: Task {
                matrices: matrices.map(|view| view.map(matrix).unwrap_or_default()),
                options: options.map(|option| option as u32),
                part: 0,
                parts: self.parts as u32,
            },
        };
        // SAFETY: the plan is of these views, and no kernel leaves their shapes.
        unsafe { whole::run((plan, on_cpu), &reads, writes) }
    }
}

/// # Safety
/// Each element is written before it is read.
pub(super) unsafe fn unset<T: Storable>(device: &Device, shape: [usize; 3]) -> Result<Array<T>> {
    Array::written_by(device, Layout::packed(&shape)?, |_| Ok(()))
}

pub(super) fn sizes(x: &impl Elements) -> [usize; 3] {
    x.raw()
        .layout
        .shape()
        .try_into()
        .expect("a batch of matrices")
}

/// Stores the columns of the Cholesky factor that a narrow `panel` gives, from their diagonal down.
pub(super) fn cholesky<T: Field>(
    panel: ArrayView<'_, T>,
    mut factor: ArrayViewMut<'_, T>,
) -> Result<()> {
    /// Each part first factors the square, which a CPU should not repeat often.
    const SHARE_ON_CPU: usize = 32 * WIDEST;
    assert!(panel.shape() == factor.shape());
    let ([_, rows, width], out) = (sizes(&panel), output(&mut factor));
    let share = if panel.device().is_gpu() {
        WIDEST
    } else {
        SHARE_ON_CPU
    };
    let teams = Teams {
        parts: rows.saturating_sub(WIDEST).div_ceil(share).max(1),
        ..Teams::over(rows, rows.min(WIDEST).max(width), 2 * WIDEST)
    };
    let matrices = [Some(panel.raw()), Some(out.view()), None, None];
    // SAFETY: there is a lane for each row of a GPU's part.
    unsafe { teams.run::<kernels::Cholesky, T>(matrices, [share, 0, 0], &[out]) }
}

/// Whether `count` sides are so few that the lanes take a triangle's rows instead.
pub(super) fn is_by_rows(count: usize) -> bool {
    count <= 2
}

/// The most rows of a triangle that one launch solves for `count` sides.
pub(super) fn longest_triangle(count: usize) -> usize {
    if is_by_rows(count) {
        MOST_LANES
    } else {
        WIDEST
    }
}

/// Solves with a lower triangle, in place. `flags` say whether its diagonal counts as 1, and whether it is conjugated.
///
/// With `listed` sides and a column of their rows, which only a few sides can have, `x` is not read.
pub(super) fn substitute<T: Field>(
    lower: ArrayView<'_, T>,
    flags: [bool; 2],
    listed: Option<[ArrayView<'_, T>; 2]>,
    mut x: ArrayViewMut<'_, T>,
) -> Result<()> {
    let ([_, len, count], out) = (sizes(&x), output(&mut x));
    let is_by_rows = is_by_rows(count);
    assert!(
        lower.shape()[1..] == [len; 2]
            && len <= longest_triangle(count)
            && (is_by_rows || listed.is_none())
    );
    let [sides, rows] = [0, 1].map(|nth| listed.as_ref().map(|both| both[nth].raw()));
    let matrices = [
        Some(lower.raw()),
        sides.or(Some(out.view())),
        Some(out.view()),
        rows,
    ];
    let options = [flags[0].into(), flags[1].into(), 0];
    // SAFETY: the triangle fits a team, or a lane.
    unsafe {
        if is_by_rows {
            // A wide panel of complex numbers would not fit every card's shared memory.
            let size = if len <= 8 || T::DTYPE.is_complex() {
                4
            } else {
                16
            };
            let teams = Teams {
                parts: count,
                ..Teams::over(len, size, MOST_LANES)
            };
            teams.run::<kernels::Sweep, T>(matrices, options, &[out])
        } else {
            Teams::over(count, len, 2 * WIDEST).run::<kernels::Substitute, T>(
                matrices,
                options,
                &[out],
            )
        }
    }
}

/// The teams of an elimination among these rows of `panel`, or among all.
fn eliminating<T: Field>(panel: ArrayView<'_, T>, listed: Option<&Array<T>>) -> Teams {
    let [_, rows, width] = sizes(&panel);
    assert!(rows >= width);
    Teams::over(
        listed.map_or(rows, |list| list.shape()[1]),
        width,
        MOST_LANES,
    )
}

/// Fills `pivots` with the pivot rows of a narrow panel, and the square `factors` with their L and U.
///
/// Where the rows are too many for a team, each team picks among its own, and the winners meet again.
pub(super) fn eliminate<T: Field>(
    panel: ArrayView<'_, T>,
    mut pivots: ArrayViewMut<'_, T>,
    mut factors: ArrayViewMut<'_, T>,
) -> Result<()> {
    let ([batch, _, width], mut listed) = (sizes(&panel), None);
    loop {
        let teams = eliminating(panel, listed.as_ref());
        let given = [Some(panel.raw()), listed.as_ref().map(Elements::raw)];
        // SAFETY: a list is one that the kernel made of this panel. Each part fills its own of the next.
        unsafe {
            if teams.parts <= 1 {
                let outputs = [output(&mut pivots), output(&mut factors)];
                let matrices = [
                    given[0],
                    given[1],
                    Some(outputs[0].view()),
                    Some(outputs[1].view()),
                ];
                return teams.run::<kernels::Eliminate, T>(matrices, [0; 3], &outputs);
            }
            let mut winners = unset::<T>(panel.device(), [batch, teams.parts * width, 1])?;
            let out = output(&mut winners);
            teams.run::<kernels::Eliminate, T>(
                [given[0], given[1], Some(out.view()), None],
                [0; 3],
                &[out],
            )?;
            listed = Some(winners);
        }
    }
}

/// L and U of a square, with no pivoting, after each pivot has been moved 1 further from 0.
pub(super) fn eliminate_shifted<P: Component>(square: ArrayView<'_, P>) -> Result<Array<P>> {
    // SAFETY: one team has all rows, and fills the factors.
    unsafe {
        let mut factors = unset(square.device(), sizes(&square))?;
        let out = output(&mut factors);
        eliminating(square, None).run::<kernels::Eliminate, P>(
            [Some(square.raw()), None, None, Some(out.view())],
            [1, 0, 0],
            &[out],
        )?;
        Ok(factors)
    }
}

/// Finds the pivot rows among `width` columns from `first` on, moves them to the top across all columns, and
/// leaves their L and U there.
pub(super) fn pivot<T: Field>(
    mut matrix: ArrayViewMut<'_, T>,
    first: usize,
    width: usize,
) -> Result<()> {
    const COLUMNS: usize = 8;
    let [batch, _, columns] = sizes(&matrix);
    let teams = Teams {
        size: COLUMNS,
        lanes: WIDEST,
        parts: columns.div_ceil(COLUMNS),
    };
    // SAFETY: the elimination fills both arrays, and lists distinct rows of the matrix.
    unsafe {
        let (mut pivots, mut factors) = (
            unset(matrix.device(), [batch, width, 1])?,
            unset(matrix.device(), [batch, width, width])?,
        );
        eliminate(
            matrix.slice_axis(2, first..first + width)?,
            pivots.view_mut(),
            factors.view_mut(),
        )?;
        let out = output(&mut matrix);
        teams.run::<kernels::Exchange, T>(
            [
                Some(pivots.raw()),
                Some(factors.raw()),
                Some(out.view()),
                None,
            ],
            [first, 0, 0],
            &[out],
        )
    }
}

/// For each matrix, a number and the power of two to multiply it by.
///
/// # Safety
/// `order` has each row of `factors` once.
pub(super) unsafe fn determinant<T: Field>(
    factors: ArrayView<'_, T>,
    order: ArrayView<'_, T>,
) -> Result<Array<T>> {
    // SAFETY: the one lane fills the result.
    unsafe {
        let mut result = unset(factors.device(), [sizes(&factors)[0], 1, 2])?;
        let out = output(&mut result);
        let matrices = [
            Some(factors.raw()),
            Some(order.raw()),
            Some(out.view()),
            None,
        ];
        Teams {
            size: 4,
            lanes: 1,
            parts: 1,
        }
        .run::<kernels::Determinant, T>(matrices, [0; 3], &[out])?;
        Ok(result)
    }
}

/// The QR factorisation of each block of rows of a narrow panel: the Qs on an axis of their own, with the
/// last one padded, and the Rs one below the other.
pub(super) fn householder<P: Component>(panel: ArrayView<'_, P>) -> Result<(Array<P>, Array<P>)> {
    let [batch, rows, width] = sizes(&panel);
    assert!(width <= rows.min(WIDEST));
    let teams = Teams::over(rows, rows.min(WIDEST), MOST_LANES);
    let height = if teams.parts == 1 { rows } else { teams.lanes };
    // SAFETY: a team has several lanes for a column only at the widest size. The parts fill both arrays.
    unsafe {
        let mut q = unset(panel.device(), [batch, teams.parts * height, width])?;
        let mut r = unset(panel.device(), [batch, teams.parts * width, width])?;
        let outputs = [output(&mut q), output(&mut r)];
        let matrices = [
            Some(panel.raw()),
            Some(outputs[0].view()),
            Some(outputs[1].view()),
            None,
        ];
        teams.run::<kernels::Householder, P>(matrices, [0; 3], &outputs)?;
        Ok((q.into_shape([batch, teams.parts, height, width])?, r))
    }
}

/// Rotates the rows of each matrix until their first `len` columns are orthogonal, in at most `sweeps` sweeps.
/// The result is 1 for each matrix that needs more.
pub(super) fn orthogonalise<P: Component>(
    mut matrix: ArrayViewMut<'_, P>,
    len: usize,
    sweeps: usize,
) -> Result<Array<f32>> {
    let [batch, rows, _] = sizes(&matrix);
    let teams = Teams {
        size: if rows <= 4 { 4 } else { 16 },
        lanes: WIDEST,
        parts: 1,
    };
    // SAFETY: one team has each matrix, and writes its flag.
    unsafe {
        let mut flags = unset(matrix.device(), [batch, 1, 1])?;
        let outputs = [output(&mut matrix), output(&mut flags)];
        let matrices = [Some(outputs[0].view()), Some(outputs[1].view()), None, None];
        teams.run::<kernels::Jacobi, P>(matrices, [len, sweeps, 0], &outputs)?;
        Ok(flags)
    }
}
