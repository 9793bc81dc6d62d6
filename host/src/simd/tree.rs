//! A reducer's tree over one line, or over a few rows of many, in forms that vectorise.

use std::mem::MaybeUninit;
use std::slice;

use ironwarp_kernels::reducers::{LogSumExp, Reducer, State, Sum};
use ironwarp_kernels::scalar::{DType, Scalar, Stored};

use super::sum::tree_sum;

/// The longest line that is folded or scanned in one call.
pub(crate) const LONGEST: usize = 1024;
/// Elements that are joined in straight-line code.
pub(super) const LEAF: usize = 16;

pub(super) type Item<R> = <<R as Reducer>::Item as Stored>::Raw;
pub(super) type Output<R> = <<R as Reducer>::Output as Stored>::Raw;

/// The state of up to [`LEAF`] items. With all of them, the compiler knows every count in it.
#[inline(always)]
fn leaf<R: Reducer>(items: &[Item<R>], first: u64) -> State<R> {
    let mut states = [R::IDENTITY; LEAF];
    for (i, (state, &item)) in states.iter_mut().zip(items).enumerate() {
        *state = R::lift(Stored::from_raw(item), first + i as u64);
    }
    for span in [1, 2, 4, 8] {
        for i in 0..LEAF / (2 * span) {
            states[2 * span * i] = R::join(states[2 * span * i], states[2 * span * i + span]);
        }
    }
    states[0]
}

/// Joins neighbours, and returns the states of the next level.
#[inline(always)]
fn level<'a, T: Copy, R: Reducer>(
    from: &[T],
    to: &'a mut [MaybeUninit<State<R>>],
    state: impl Fn(T, usize) -> State<R>,
) -> &'a [State<R>] {
    let (pairs, odd) = from.as_chunks::<2>();
    let to = &mut to[..from.len().div_ceil(2)];
    for (i, (out, &[a, b])) in to.iter_mut().zip(pairs).enumerate() {
        out.write(R::join(state(a, 2 * i), state(b, 2 * i + 1)));
    }
    if let [last] = *odd {
        to[pairs.len()].write(state(last, from.len() - 1));
    }
    // SAFETY: all were just written.
    unsafe { to.assume_init_ref() }
}

#[inline(always)]
fn in_any_order<R: Reducer>(items: &[Item<R>]) -> State<R> {
    // A compiler spreads a loop over the lanes of a vector by itself only for integers.
    if matches!(R::Item::DTYPE, DType::F32 | DType::F64) && items.len() >= LEAF {
        let (mut lanes, (whole, rest)) = ([R::IDENTITY; LEAF], items.as_chunks::<LEAF>());
        for items in whole {
            for (lane, &item) in lanes.iter_mut().zip(items) {
                *lane = R::join(*lane, R::lift(Stored::from_raw(item), 0));
            }
        }
        // Of floats, only extremes come in any order, and those may take an item twice.
        if let Some(items) = items.last_chunk::<LEAF>().filter(|_| !rest.is_empty()) {
            for (lane, &item) in lanes.iter_mut().zip(items) {
                *lane = R::join(*lane, R::lift(Stored::from_raw(item), 0));
            }
        }
        for half in [8, 4, 2, 1] {
            for i in 0..half {
                lanes[i] = R::join(lanes[i], lanes[i + half]);
            }
        }
        return lanes[0];
    }
    let mut state = R::IDENTITY;
    for &item in items {
        state = R::join(state, R::lift(Stored::from_raw(item), 0));
    }
    state
}

/// The numbers of some states but for their counts, each in an array of its own.
struct Uncounted<R: Reducer, const N: usize>([MaybeUninit<R::A>; N], [MaybeUninit<R::B>; N]);

impl<R: Reducer, const N: usize> Uncounted<R, N> {
    const EMPTY: Self = Self([MaybeUninit::uninit(); N], [MaybeUninit::uninit(); N]);

    /// Takes the next level above `len` states, and joins an odd last one into `rest`.
    #[inline(always)]
    fn join_pairs(&mut self, len: usize, rest: &mut State<R>, state: impl Fn(usize) -> State<R>) {
        for i in 0..N.min(len / 2) {
            let (a, b, _) = R::join(state(2 * i), state(2 * i + 1));
            (self.0[i], self.1[i]) = (MaybeUninit::new(a), MaybeUninit::new(b));
        }
        if len % 2 == 1 {
            *rest = R::join(state(len - 1), *rest);
        }
    }

    /// # Safety
    /// State `i` has been written.
    #[inline(always)]
    unsafe fn get(&self, i: usize, count: u32) -> State<R> {
        // SAFETY: the state was written, and so `i` is in bounds.
        let (a, b) = unsafe {
            (
                self.0.get_unchecked(i).assume_init(),
                self.1.get_unchecked(i).assume_init(),
            )
        };
        (a, b, Stored::from_register(count.into()))
    }
}

/// Whether a state is two floats and perhaps a count, which vectorise in arrays of their own.
#[inline(always)]
fn goes_apart<R: Reducer>() -> bool {
    R::COUNTS || R::NAME == LogSumExp::<f32>::NAME
}

/// The tree of such a reducer. All whole subtrees of a level have one count, so a level
/// vectorises without it.
#[inline(always)]
fn counted_tree<R: Reducer>(items: &[Item<R>]) -> State<R> {
    let (mut even, mut odd) = (
        Uncounted::<R, { LONGEST / 2 }>::EMPTY,
        Uncounted::<R, { LONGEST / 4 }>::EMPTY,
    );
    let (mut rest, mut len, mut count) = (R::IDENTITY, items.len() / 2, 2);
    // SAFETY: each level reads only the states of the one below.
    unsafe {
        even.join_pairs(items.len(), &mut rest, |i| {
            R::lift(Stored::from_raw(*items.get_unchecked(i)), 0)
        });
        while len > 0 {
            odd.join_pairs(len, &mut rest, |i| even.get(i, count));
            even.join_pairs(len / 2, &mut rest, |i| odd.get(i, 2 * count));
            (len, count) = (len / 4, 4 * count);
        }
    }
    rest
}

#[inline(always)]
pub(super) fn tree<R: Reducer>(items: &[Item<R>], first: u64) -> State<R> {
    // SAFETY: the items are valid, and `Raw` has their size and alignment.
    let typed = unsafe { slice::from_raw_parts(items.as_ptr().cast::<R::Item>(), items.len()) };
    if R::NAME == Sum::<f32>::NAME
        && let Some(sum) = tree_sum(typed)
    {
        return R::lift(sum, first);
    }
    if R::ANY_ORDER {
        return in_any_order::<R>(items);
    } else if goes_apart::<R>() && items.len() >= 2 * LEAF {
        return counted_tree::<R>(items);
    }
    let mut even = [MaybeUninit::uninit(); LONGEST / 2];
    let mut odd = [MaybeUninit::uninit(); LONGEST / 4];
    // A level at a time vectorises where a state is one number. Larger ones are better kept in
    // registers.
    let mut states = if size_of::<State<R>>() == size_of::<Item<R>>() {
        level::<_, R>(items, &mut even, |item, i| {
            R::lift(Stored::from_raw(item), first + i as u64)
        })
    } else {
        let (whole, rest) = items.as_chunks::<LEAF>();
        for (i, (out, items)) in even.iter_mut().zip(whole).enumerate() {
            out.write(leaf::<R>(items, first + (LEAF * i) as u64));
        }
        if !rest.is_empty() {
            even[whole.len()].write(leaf::<R>(rest, first + (LEAF * whole.len()) as u64));
        }
        // SAFETY: that many were just written.
        unsafe { even[..items.len().div_ceil(LEAF)].assume_init_ref() }
    };
    while states.len() > 1 {
        let halved = level::<_, R>(states, &mut odd, |state, _| state);
        states = level::<_, R>(halved, &mut even, |state, _| state);
    }
    states[0]
}

/// How many of `rows` rows to fold next, down their columns. Eight are read side by side, so that
/// states are seldom stored.
pub(crate) fn subtree_height(rows: usize) -> usize {
    if rows >= 8 { 8 } else { rows.min(2) }
}

#[inline(always)]
fn eight<R: Reducer>(state: &impl Fn(usize, usize) -> State<R>, i: usize) -> State<R> {
    let (a, b) = (
        R::join(state(0, i), state(1, i)),
        R::join(state(2, i), state(3, i)),
    );
    let (c, d) = (
        R::join(state(4, i), state(5, i)),
        R::join(state(6, i), state(7, i)),
    );
    R::join(R::join(a, b), R::join(c, d))
}

/// Sets each of `states` to the tree of `state(row, column)` over a [`subtree_height`] of rows.
#[inline(always)]
pub(super) fn subtrees<R: Reducer>(
    height: usize,
    states: &mut [MaybeUninit<State<R>>],
    state: impl Fn(usize, usize) -> State<R>,
) {
    if height == 8 && goes_apart::<R>() {
        // Stores of whole states would keep the loop from vectorising.
        let (mut numbers, count) = (Uncounted::<R, 64>::EMPTY, 8);
        for (block, states) in states.chunks_mut(64).enumerate() {
            for i in 0..states.len() {
                let (a, b, _) = eight::<R>(&state, 64 * block + i);
                (numbers.0[i], numbers.1[i]) = (MaybeUninit::new(a), MaybeUninit::new(b));
            }
            for (i, out) in states.iter_mut().enumerate() {
                // SAFETY: it was just written.
                out.write(unsafe { numbers.get(i, count) });
            }
        }
    } else if height == 8 {
        for (i, out) in states.iter_mut().enumerate() {
            out.write(eight::<R>(&state, i));
        }
    } else if height == 2 {
        for (i, out) in states.iter_mut().enumerate() {
            out.write(R::join(state(0, i), state(1, i)));
        }
    } else {
        for (i, out) in states.iter_mut().enumerate() {
            out.write(state(0, i));
        }
    }
}
