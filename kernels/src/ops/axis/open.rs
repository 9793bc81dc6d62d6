//! Kernels whose reducer is a hole too. One of these serves every reducer of its size, and several
//! reducers side by side.

use super::grid::{ByEdge, Chunk, Cursor, Grid};
use super::partial::{Partial, map_words};
use super::scan::Options;
use super::{fold, scan};
use crate::scalar::Stored;

/// The words of state for which there is a fold. More would not fit a block's shared memory.
pub const FOLD_WORDS: [usize; 3] = [4, 8, 16];
/// The turns of a scan's thread, unless lines lie side by side.
pub const TURNS_ALONG: usize = 4;

/// `N` numbers, which only `join` understands.
struct Open<'j, T, const N: usize, J> {
    numbers: [T; N],
    identity: [T; N],
    join: &'j J,
}

impl<T: Copy, const N: usize, J> Clone for Open<'_, T, N, J> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy, const N: usize, J> Copy for Open<'_, T, N, J> {}

impl<'j, T: Stored, const N: usize, J> Open<'j, T, N, J> {
    #[inline(always)]
    fn nothing(identity: [T; N], join: &'j J) -> Self {
        Self {
            numbers: identity,
            identity,
            join,
        }
    }

    #[inline(always)]
    fn with(self, numbers: [T; N]) -> Self {
        Self { numbers, ..self }
    }
}

impl<T: Stored, const N: usize, J: Fn([[T; N]; 2]) -> [T; N]> Partial for Open<'_, T, N, J> {
    const ANY_ORDER: bool = false;

    #[inline(always)]
    fn identity(self) -> Self {
        self.with(self.identity)
    }

    #[inline(always)]
    fn join(self, right: Self) -> Self {
        self.with((self.join)([self.numbers, right.numbers]))
    }

    #[inline(always)]
    fn map_words(self, _: bool, replace: &mut impl FnMut(u32) -> u32) -> Self {
        self.with(self.numbers.map(|number| map_words(number, replace)))
    }
}

/// [`fold::fold`] of states of up to `N` words. The assembler drops the shuffles of unused ones.
///
/// # Safety
/// As for that.
#[inline(always)]
pub(super) unsafe fn fold<const N: usize>(
    grid: Grid,
    load: ByEdge<impl Fn(Cursor) -> [u32; N], impl Fn(Cursor) -> [u32; N]>,
    join: impl Fn([[u32; N]; 2]) -> [u32; N],
    store: impl Fn((Chunk, [u32; N])),
) {
    // A fold in the tree's order never joins its identity.
    let open = Open::nothing([0; N], &join);
    let load = ByEdge(|at| open.with(load.0(at)), |at| open.with(load.1(at)));
    let store = |(chunk, total): (Chunk, Open<'_, u32, N, _>)| store((chunk, total.numbers));
    // SAFETY: the two functions have the same requirements.
    unsafe { fold::fold((grid, false, open), load, store) }
}

/// Some turns of a thread that has one line.
type Runs<T, const RUN: usize, const TURNS: usize> = [[T; RUN]; TURNS];

/// [`scan::scan`] of one line in each thread, whose state is one number.
///
/// # Safety
/// As for that.
#[inline(always)]
pub(super) unsafe fn scan<T: Stored, const RUN: usize, const TURNS: usize, const AT_ONCE: usize>(
    (grid, options, nothing): (Grid, Options, T),
    load: ByEdge<impl Fn(Cursor) -> Runs<T, RUN, TURNS>, impl Fn(Cursor) -> Runs<T, RUN, TURNS>>,
    (join, carry): (impl Fn([[T; 1]; 2]) -> [T; 1], impl Fn((Chunk, T)) -> T),
    store: ByEdge<
        impl Fn((Cursor, Runs<T, RUN, AT_ONCE>)),
        impl Fn((Cursor, Runs<T, RUN, AT_ONCE>)),
    >,
) {
    let open = Open::nothing([nothing], &join);
    let opened = |runs: Runs<T, RUN, TURNS>| runs.map(|run| run.map(|item| open.with([item])));
    let closed = |(at, runs): (Cursor, Runs<Open<'_, T, 1, _>, RUN, AT_ONCE>)| {
        (at, runs.map(|run| run.map(|sum| sum.numbers[0])))
    };
    // SAFETY: the two functions have the same requirements.
    unsafe {
        scan::scan::<_, RUN, TURNS, AT_ONCE>(
            (grid, options, open),
            ByEdge(|at| opened(load.0(at)), |at| opened(load.1(at))),
            |(chunk, total)| open.with([carry((chunk, total.numbers[0]))]),
            ByEdge(|sums| store.0(closed(sums)), |sums| store.1(closed(sums))),
        )
    }
}
