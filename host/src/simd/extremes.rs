//! Minima, maxima and their positions, straight from the elements.
//!
//! The reducers take keys of 32 or 64 bits, which a function makes in a pass of its own. These loops
//! rank elements at their own width as they read them, and give the states of those reducers.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use ironwarp_kernels::reducers::{FirstLargest, Largest, Reducer, State};
use ironwarp_kernels::scalar::{DType, Stored, Whole};

use super::{Panel, vectorized};

/// The most rows and columns for [`Extremes::fold_columns`]. A byte can number the rows.
pub(crate) const TALLEST: usize = 256;
pub(crate) const WIDEST: usize = 2048;
/// A row is read in blocks of this many bytes, and only its best block is searched for the position.
const BLOCK_BYTES: usize = 2048;
/// The elements that a search takes at a time.
const SEARCHED: usize = 64;

/// Calls a function that is generic over a signed integer, which vectors compare best.
macro_rules! by_signed_size {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            1 => $function::<i8> $arguments,
            2 => $function::<i16> $arguments,
            4 => $function::<i32> $arguments,
            _ => $function::<i64> $arguments,
        }
    };
}

/// Ranks the bits of one type in the order of its keys.
#[derive(Clone, Copy)]
struct Order<U> {
    /// The bits that turn an element into its key, if its top bit is clear and if it is set.
    flipped: [U; 2],
    /// Taken off a key, it makes the least a signed minimum, and wraps any NaNs below round to the top.
    offset: U,
    /// Ranks up to `low` are equal, as are those from `high`: all NaNs, and all bytes that are `true`.
    low: U,
    high: U,
    /// The keys of `low` and `high`.
    keys: [U; 2],
}

impl<U: Whole + Ord> Order<U> {
    #[inline(always)]
    fn rank(&self, bits: U) -> U {
        let [clear, set] = self.flipped;
        // No type of one byte is a float.
        let is_negative = size_of::<U>() > 1 && bits < U::from_register(0);
        let flipped = select_unpredictable(is_negative, set, clear);
        U::difference_of(bits ^ flipped, self.offset)
    }

    /// The same for all ranks that are equal.
    #[inline(always)]
    fn level(&self, rank: U) -> U {
        rank.max(self.low).min(self.high)
    }

    #[inline(always)]
    fn key(&self, level: U) -> U::Key {
        let key = U::sum_of(U::difference_of(level, self.low), self.keys[0]);
        Stored::from_register(
            if level == self.high {
                self.keys[1]
            } else {
                key
            }
            .to_register(),
        )
    }

    #[inline(always)]
    fn best(&self, items: &[U]) -> U {
        let mut best = U::BOTTOM;
        for part in in_vectors(items.len()) {
            for &item in &items[part] {
                best = best.max(self.rank(item));
            }
        }
        self.level(best)
    }

    /// Raises each of `best` to the ranks in its column.
    #[inline(always)]
    fn raise(&self, best: &mut [U], rows: [&[U]; 4]) {
        let [a, b, c, d] = rows.map(|row| &row[..best.len()]);
        for i in 0..best.len() {
            let upper = self.rank(a[i]).max(self.rank(b[i]));
            best[i] = best[i].max(upper.max(self.rank(c[i]).max(self.rank(d[i]))));
        }
    }

    /// Raises each of `best` to the level in its column, and notes the `number` of a row that did.
    #[inline(always)]
    fn raise_and_note(&self, best: &mut [U], notes: &mut [U], row: &[U], number: U) {
        for ((best, note), &item) in best.iter_mut().zip(notes).zip(row) {
            let level = self.level(self.rank(item));
            *note = select_unpredictable(level > *best, number, *note);
            *best = level.max(*best);
        }
    }

    /// The position of the first item of `level`, which is the best of them.
    #[inline(always)]
    fn position(&self, items: &[U], level: U) -> usize {
        let least = if level == self.low { U::BOTTOM } else { level };
        for (number, part) in items.chunks(SEARCHED).enumerate() {
            let (mut first, mut at) = (U::TOP, U::from_register(0));
            for &item in part {
                first = first.min(select_unpredictable(self.rank(item) < least, U::TOP, at));
                at = U::sum_of(at, U::from_register(1));
            }
            if first != U::TOP {
                return number * SEARCHED + first.to_register() as usize;
            }
        }
        0
    }
}

/// Covers `0..len` with no loose elements, where there are enough. A maximum may take some twice.
#[inline(always)]
fn in_vectors(len: usize) -> impl Iterator<Item = Range<usize>> {
    let rest = if len > 16 { len % 16 } else { 0 };
    std::iter::once(0..len - rest).chain((rest > 0).then(|| len - 16..len))
}

/// One of `min`, `max`, `argmin` and `argmax`, for one type.
pub(crate) struct Extremes {
    order: Order<u64>,
    size: usize,
    /// Whether the states are those of [`FirstLargest`], and not of [`Largest`].
    indexes: bool,
}

impl Extremes {
    /// For `RisingKey` of `dtype`, or for `FallingKey`.
    pub(crate) fn new(dtype: DType, falling: bool, indexes: bool) -> Self {
        let size = dtype.size();
        let all = u64::MAX >> (64 - 8 * size);
        let sign = all ^ all >> 1;
        // Ranks are written unsigned here.
        let reversed = if falling { all } else { 0 };
        let unsigned = Order {
            flipped: [reversed; 2],
            offset: 0,
            low: 0,
            high: all,
            keys: [0, all],
        };
        let signed = Order {
            flipped: [reversed ^ sign; 2],
            ..unsigned
        };
        let float = |precision: u32| {
            let fraction = (1 << (precision - 1)) - 1;
            Order {
                flipped: [reversed ^ sign, reversed ^ all],
                offset: fraction,
                low: 0,
                high: all - 2 * fraction + 1,
                keys: [fraction, all],
            }
        };
        let order = match dtype {
            DType::Bool => Order {
                low: if falling { all - 1 } else { 0 },
                high: if falling { all } else { 1 },
                keys: [0, 1],
                ..unsigned
            },
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => unsigned,
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => signed,
            DType::F16 => float(half::f16::MANTISSA_DIGITS),
            DType::Bf16 => float(half::bf16::MANTISSA_DIGITS),
            DType::F32 => float(f32::MANTISSA_DIGITS),
            DType::F64 => float(f64::MANTISSA_DIGITS),
            DType::ComplexF32 | DType::ComplexF64 => panic!("no scalar is complex"),
        };
        Self {
            order,
            size,
            indexes,
        }
    }

    #[inline(always)]
    fn order<U: Whole>(&self) -> Order<U> {
        let (order, signed) = (&self.order, |bits| U::from_register(bits) ^ U::BOTTOM);
        Order {
            flipped: order.flipped.map(U::from_register),
            offset: signed(order.offset),
            low: signed(order.low),
            high: signed(order.high),
            keys: order.keys.map(U::from_register),
        }
    }

    /// [`FoldLoops::fold`](super::fold::FoldLoops::fold), for lines of any length. Returns whether
    /// each has met an element that no later one can beat.
    ///
    /// # Safety
    /// `items` holds `lines` rows of `len`, and `states` has room for a state of each.
    pub(crate) unsafe fn fold(
        &self,
        items: Panel,
        len: usize,
        lines: usize,
        first: u64,
        states: *mut u8,
    ) -> bool {
        // SAFETY: the conditions are those of this function, and the type has the elements' size.
        unsafe { by_signed_size!(self.size, fold(self, items, len, lines, first, states)) }
    }

    /// The same where the lines are columns, up to [`TALLEST`] by [`WIDEST`].
    ///
    /// # Safety
    /// `items` holds `height` rows of `lines`, and `states` has room for a state of each line.
    pub(crate) unsafe fn fold_columns(
        &self,
        items: Panel,
        height: usize,
        lines: usize,
        first: u64,
        states: *mut u8,
    ) {
        assert!(height <= TALLEST);
        // SAFETY: the conditions are those of this function, and the type has the elements' size.
        unsafe {
            by_signed_size!(
                self.size,
                fold_columns(self, items, height, lines, first, states)
            )
        }
    }
}

/// # Safety
/// `states` has room for that of `line`.
#[inline(always)]
unsafe fn store<R: Reducer>(states: *mut u8, line: usize, key: R::Item, index: u64) {
    // SAFETY: this function requires the room.
    unsafe {
        states
            .cast::<State<R>>()
            .add(line)
            .write(R::lift(key, index))
    }
}

vectorized! {
    unsafe fn fold<U: Whole + Ord>(
        extremes: &Extremes, items: Panel, len: usize, lines: usize, first: u64, states: *mut u8,
    ) -> bool {
        let (order, block_len) = (extremes.order::<U>(), BLOCK_BYTES / size_of::<U>());
        let mut settled = true;
        for line in 0..lines {
            // SAFETY: `items` holds this row.
            let row = unsafe { slice::from_raw_parts(items.row::<U>(line), len) };
            let (mut best, mut start) = (order.low, 0);
            for (number, block) in row.chunks(block_len).enumerate() {
                let level = order.best(block);
                start = select_unpredictable(level > best, number * block_len, start);
                best = best.max(level);
                if best == order.high {
                    break;
                }
            }
            settled &= best == order.high;
            // SAFETY: `states` has room for this line's, of the reducer that `indexes` names.
            unsafe {
                if extremes.indexes {
                    let index = first + (start + order.position(&row[start..], best)) as u64;
                    store::<FirstLargest<U::Key>>(states, line, order.key(best), index);
                } else {
                    store::<Largest<U::Key>>(states, line, order.key(best), 0);
                }
            }
        }
        settled
    }
}

vectorized! {
    unsafe fn fold_columns<U: Whole + Ord>(
        extremes: &Extremes, items: Panel, height: usize, lines: usize, first: u64, states: *mut u8,
    ) {
        let order = extremes.order::<U>();
        let [mut best, mut rows] = [[MaybeUninit::uninit(); WIDEST]; 2];
        let [best, rows] = [&mut best, &mut rows].map(|space| {
            space[..lines].fill(MaybeUninit::new(U::BOTTOM));
            // SAFETY: these were just written.
            unsafe { space[..lines].assume_init_mut() }
        });
        // SAFETY: `items` holds the rows. `states` has room for each line's, of the reducer that
        // `indexes` names.
        unsafe {
            let row = |number: usize| slice::from_raw_parts(items.row::<U>(number.min(height - 1)), lines);
            if !extremes.indexes {
                for number in (0..height).step_by(4) {
                    items.skip(number).prefetch_after(4, lines * size_of::<U>());
                    for part in in_vectors(lines) {
                        let rows = [0, 1, 2, 3].map(|i| &row(number + i)[part.start..]);
                        order.raise(&mut best[part], rows);
                    }
                }
                for (line, &best) in best.iter().enumerate() {
                    store::<Largest<U::Key>>(states, line, order.key(order.level(best)), 0);
                }
                return;
            }
            for number in 0..height {
                for part in in_vectors(lines) {
                    let (row, note) = (&row(number)[part.start..], U::from_register(number as u64) ^ U::BOTTOM);
                    order.raise_and_note(&mut best[part.clone()], &mut rows[part], row, note);
                }
            }
            for line in 0..lines {
                let index = first + (rows[line] ^ U::BOTTOM).to_register();
                store::<FirstLargest<U::Key>>(states, line, order.key(best[line]), index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Memory from another library may hold any byte for `true`.
    #[test]
    fn all_bytes_that_are_true_are_equal() {
        let found = |falling: bool, bytes: &[u8]| {
            let extremes = Extremes::new(DType::Bool, falling, true);
            let [mut along, mut down] = [FirstLargest::<u32>::IDENTITY; 2];
            let (items, len) = (Panel::packed(bytes.as_ptr(), 1), bytes.len());
            // SAFETY: the bytes are one row, or one column, and there is room for its state.
            unsafe {
                extremes.fold(items, len, 1, 0, (&raw mut along).cast());
                extremes.fold_columns(items, len, 1, 0, (&raw mut down).cast());
            }
            assert_eq!(along, down);
            (along.0, along.1)
        };
        assert_eq!(found(false, &[0, 2, 255, 1]), (1, 1));
        assert_eq!(found(false, &[0, 0]), (0, 0));
        assert_eq!(found(true, &[200, 1, 0, 0]), (1, 2));
        assert_eq!(found(true, &[200, 1, 128]), (0, 0));
    }
}
