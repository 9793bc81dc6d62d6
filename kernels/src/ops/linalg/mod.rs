//! The small steps of factorisations. Both back ends run this code.
//!
//! A *team* of lanes takes one matrix, or one part of it. Each lane has a row or a column of up to 32
//! elements in registers, and shows it to the others on the team's *board*.

mod cholesky;
mod determinant;
mod eliminate;
mod exchange;
mod field;
mod householder;
mod jacobi;
mod memory;
mod reduce;
mod secular;
mod share;
mod substitute;
mod sweep;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod templates;

pub use cholesky::Cholesky;
pub use determinant::Determinant;
pub use eliminate::Eliminate;
pub use exchange::Exchange;
pub use field::{Field, Part};
pub use householder::Householder;
pub use jacobi::Jacobi;
pub use memory::Matrix;
pub use reduce::{Project, Reflect};
pub use secular::Secular;
pub use substitute::Substitute;
pub use sweep::Sweep;

use crate::arch::team::Seat;

/// The most elements that a lane holds.
pub const WIDEST: usize = 32;
/// The most lanes of a team.
pub const MOST_LANES: usize = 256;
/// On a GPU, the bytes of a block's shared memory that lie before the boards.
pub const RESERVED_BYTES: usize = 32;

/// What one team is given. Each kernel says what these are.
#[derive(Clone, Copy)]
pub struct Task {
    /// Its arrays.
    pub matrices: [Matrix; 4],
    /// Its other arguments.
    pub options: [u32; 3],
    /// Which of the teams that share these matrices it is.
    pub part: u32,
    /// How many do.
    pub parts: u32,
}

impl Task {
    /// That of the team with this number, where `self` has the first matrices of the batch.
    #[inline(always)]
    pub fn of_team(self, team: u32) -> Self {
        let (nth, part) = (team / self.parts.max(1), team % self.parts.max(1));
        let [a, b, c, d] = self.matrices;
        Self {
            matrices: [a.nth(nth), b.nth(nth), c.nth(nth), d.nth(nth)],
            part,
            ..self
        }
    }
}

/// The work of a team, whose lanes each hold `N` elements.
pub trait Kernel {
    /// With the type and `N`, the name of its template.
    const NAME: &'static str;
    /// A bit for each `N` that it has.
    const SIZES: usize = 4 | 8 | 16 | 32;

    /// The elements of its board.
    fn board_len(size: usize, lanes: usize) -> usize;

    /// # Safety
    /// The matrices are valid, have the shapes that the kernel states, and only this launch uses those that
    /// it writes. The seat is the team's own, and has the lanes that the kernel states.
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat);

    /// The same, bit for bit. A kernel has its own where a CPU's vectors should run across the lanes.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, seat: Seat) {
        // SAFETY: the two functions have the same requirements.
        unsafe { Self::run::<F, N>(task, seat) }
    }
}

/// The elements from one line of `size` on a board to the next. Lines stay aligned, but start in other banks.
const fn pitch(size: usize) -> usize {
    size + 4
}

/// An array of `element` of each position.
#[inline(always)]
fn line<F: Field, const N: usize>(mut element: impl FnMut(usize) -> F) -> [F; N] {
    let mut line = [F::NOTHING; N];
    crate::ops::repeat::<N>(inlined!(|nth| line[nth] = element(nth)));
    line
}

/// `own - factor * other`, without the first element, and with `last` after the others. So the element
/// that the next step needs is always in the first register, and the loop over steps can stay rolled.
#[inline(always)]
fn advanced<F: Field, const N: usize>(own: [F; N], factor: F, other: [F; N], last: F) -> [F; N] {
    line(inlined!(|nth| match nth + 1 < N {
        true => own[(nth + 1) % N].less_product(factor, other[(nth + 1) % N]),
        false => last,
    }))
}
