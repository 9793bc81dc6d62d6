//! The partial results that threads hold in registers, and the trees over them.

use core::array::from_fn;

use crate::arch::wire::{Registers, Wire};
use crate::reducers::{Reducer, State};
use crate::scalar::Stored;

/// The state of a reducer over a run of elements. An array of them stands for several lines, or
/// several turns, which are joined each by itself.
pub(super) trait Partial: Copy {
    /// Whether the order of joins never shows.
    const ANY_ORDER: bool;

    /// The state of no elements, of the same reducer.
    fn identity(self) -> Self;

    fn join(self, right: Self) -> Self;

    /// Replaces each 32-bit word. A count of elements stays as it is, unless `with_counts`.
    fn map_words(self, with_counts: bool, replace: &mut impl FnMut(u32) -> u32) -> Self;
}

/// The state of one line.
pub(super) struct Of<R: Reducer>(State<R>);

impl<R: Reducer> Of<R> {
    pub(super) const IDENTITY: Self = Self(R::IDENTITY);
}

impl<R: Reducer> Clone for Of<R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Reducer> Copy for Of<R> {}

impl<R: Reducer> Wire for Of<R> {
    #[inline(always)]
    fn read(registers: &mut impl Registers) -> Self {
        Self(Wire::read(registers))
    }
    #[inline(always)]
    fn write(self, registers: &mut impl Registers) {
        self.0.write(registers);
    }
}

#[inline(always)]
pub(super) fn map_words<T: Stored>(number: T, replace: &mut impl FnMut(u32) -> u32) -> T {
    let mut word = |shift: u32| u64::from(replace((number.to_register() >> shift) as u32)) << shift;
    match size_of::<T>() {
        0 => number,
        8 => T::from_register(word(0) | word(32)),
        _ => T::from_register(word(0)),
    }
}

impl<R: Reducer> Partial for Of<R> {
    const ANY_ORDER: bool = R::ANY_ORDER;

    #[inline(always)]
    fn identity(self) -> Self {
        Self::IDENTITY
    }

    #[inline(always)]
    fn join(self, right: Self) -> Self {
        Self(R::join(self.0, right.0))
    }

    #[inline(always)]
    fn map_words(self, with_counts: bool, replace: &mut impl FnMut(u32) -> u32) -> Self {
        let (a, b, c) = self.0;
        let (a, b) = (map_words(a, replace), map_words(b, replace));
        let stays = R::COUNTS && !with_counts;
        Self((a, b, if stays { c } else { map_words(c, replace) }))
    }
}

impl<P: Partial, const N: usize> Partial for [P; N] {
    const ANY_ORDER: bool = P::ANY_ORDER;

    #[inline(always)]
    fn identity(self) -> Self {
        [self[0].identity(); N]
    }

    #[inline(always)]
    fn join(self, right: Self) -> Self {
        from_fn(|i| self[i].join(right[i]))
    }

    #[inline(always)]
    fn map_words(self, with_counts: bool, replace: &mut impl FnMut(u32) -> u32) -> Self {
        from_fn(|i| self[i].map_words(with_counts, replace))
    }
}

/// The tree over a power of two of neighbours. Each place has the largest subtree that ends there.
#[derive(Clone, Copy)]
pub(super) struct Tree<P, const N: usize>([P; N]);

impl<P: Partial, const N: usize> Tree<P, N> {
    #[inline(always)]
    pub(super) fn over(mut nodes: [P; N]) -> Self {
        for level in 0..N.ilog2() {
            for last in 0..N {
                if (last + 1) % (2 << level) == 0 {
                    nodes[last] = nodes[last - (1 << level)].join(nodes[last]);
                }
            }
        }
        Self(nodes)
    }

    #[inline(always)]
    pub(super) fn total(self) -> P {
        self.0[N - 1]
    }

    /// For each leaf, `before` joined with the subtrees to its left, from the largest.
    #[inline(always)]
    pub(super) fn prefixes(self, before: P) -> [P; N] {
        let mut prefixes = [before; N];
        for leaf in 1..N {
            prefixes[leaf] = prefixes[leaf & (leaf - 1)].join(self.0[leaf - 1]);
        }
        prefixes
    }
}
