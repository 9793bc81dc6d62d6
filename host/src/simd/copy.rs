//! Copies of strided blocks. The loops are taken in whichever order suits the block's strides.

use super::transpose::{side, transpose};
use super::vectorized;

/// Calls a function that is generic over an unsigned integer of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            1 => $function::<u8> $arguments,
            2 => $function::<u16> $arguments,
            4 => $function::<u32> $arguments,
            _ => $function::<u64> $arguments,
        }
    };
}
pub(crate) use by_size;

/// Starting a loop takes about as long as copying this many elements one by one.
const SHORT_LOOP: usize = 16;
/// From this many bytes, a call of `memcpy` pays.
const LONG_ROW: usize = 256;

/// One loop of a copy, with its stride in elements on either side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    pub(crate) count: usize,
    pub(crate) from: isize,
    pub(crate) to: isize,
}

impl Loop {
    pub(crate) const ONCE: Self = Self {
        count: 1,
        from: 1,
        to: 1,
    };

    /// Whether each turn of `outer` goes on where this loop ends, so that the two are as one.
    #[inline]
    pub(crate) fn is_continued_by(self, outer: Self) -> bool {
        let turns = self.count as isize;
        (self.from * turns, self.to * turns) == (outer.from, outer.to)
    }

    /// The offsets of each turn.
    #[inline(always)]
    fn offsets(self) -> impl Iterator<Item = (isize, isize)> {
        (0..self.count as isize).map(move |i| (i * self.from, i * self.to))
    }
}

/// Takes the loop at `index` out of `loops`, and leaves one of a single turn.
fn take(loops: &mut [Loop], index: Option<usize>) -> Loop {
    index.map_or(Loop::ONCE, |i| std::mem::replace(&mut loops[i], Loop::ONCE))
}

/// Takes the last loop that is not short or fills a cache line, or else the longest.
fn take_long<T>(loops: &mut [Loop]) -> Loop {
    let enough = SHORT_LOOP.min(64 / size_of::<T>());
    let index = (0..loops.len()).max_by_key(|&i| loops[i].count.min(enough));
    take(loops, index)
}

/// Calls `visit` with the offsets of each turn of `loops`.
fn for_each_turn(loops: &[Loop], at: (isize, isize), visit: &mut dyn FnMut(isize, isize)) {
    match loops {
        [] => visit(at.0, at.1),
        [outer, rest @ ..] => outer
            .offsets()
            .for_each(|(from, to)| for_each_turn(rest, (at.0 + from, at.1 + to), visit)),
    }
}

/// Copies the elements that `loops` reach, of which the last is the innermost.
///
/// # Safety
/// Both sides are valid for those. They are the same elements, or have none in common.
pub(crate) unsafe fn copy<T: Copy>(loops: &mut [Loop], from: *const u8, to: *mut u8) {
    let (from, to) = (from.cast::<T>(), to.cast::<T>());
    let find = |is_contiguous: fn(&Loop) -> bool| {
        (loops.iter()).rposition(|it| is_contiguous(it) && it.count >= side::<T>())
    };
    // The loop that is written contiguously is quicker alone if it reads with one of these strides.
    if let (Some(read), Some(written)) = (find(|it| it.from == 1), find(|it| it.to == 1))
        && !(0..=4).contains(&loops[written].from)
        && loops[read].count * loops[written].count >= 4 * SHORT_LOOP
    {
        let (read, written) = (take(loops, Some(read)), take(loops, Some(written)));
        // SAFETY: each block is part of the copy. Its sides are not laid out alike, so they have no
        // element in common.
        return for_each_turn(loops, (0, 0), &mut |a, b| unsafe {
            let counts = (written.count, read.count);
            transpose(
                (from.offset(a), written.from),
                (to.offset(b), read.to),
                counts,
            )
        });
    }
    let columns = match *loops {
        [.., last] if matches!((last.from, last.to), (0 | 1, 1)) && last.count > 2 => {
            take(loops, Some(loops.len() - 1))
        }
        _ => take_long::<T>(loops),
    };
    let rows = take_long::<T>(loops);
    // SAFETY: each block is part of the copy.
    for_each_turn(loops, (0, 0), &mut |a, b| unsafe {
        copy_block(from.offset(a), to.offset(b), rows, columns)
    });
}

vectorized! { @without_avx512
    unsafe fn copy_block<T: Copy>(from: *const T, to: *mut T, rows: Loop, columns: Loop) {
        // The processor does not foresee stores to short rows that lie far apart.
        let bytes = columns.count * size_of::<T>();
        let is_scattered = columns.to == 1 && bytes <= 2048 && rows.to.unsigned_abs() >= 2 * columns.count;
        let lines = if is_scattered && bytes >= 64 { bytes.div_ceil(64) } else { 0 };
        // SAFETY: the rows are those of the block, which is valid on both sides.
        unsafe {
            copy_each(rows.count, columns, #[inline(always)] |row| {
                let ahead = to.wrapping_offset((row as isize + 4) * rows.to).cast::<u8>();
                for line in 0..lines {
                    super::prefetch(ahead.wrapping_add(64 * line));
                }
                (from.offset(row as isize * rows.from), to.offset(row as isize * rows.to))
            });
        }
    }
}

vectorized! { @without_avx512
    /// Copies the rows at `addresses` to rows that lie `pitch` elements apart from `to`. Of each it
    /// takes `columns`, after skipping `first` of them.
    ///
    /// # Safety
    /// The rows are valid on both sides, which have no element in common.
    pub(crate) unsafe fn copy_rows<T: Copy>(
        addresses: &[u64], destination: (*mut u8, isize), first: usize, columns: Loop,
    ) {
        /// The processor can't foresee these addresses, so a row is asked for this many ahead.
        const AHEAD: usize = 16;
        let ((to, pitch), first) = (destination, first as isize);
        let from = |address: u64| (address as *const T).wrapping_offset(first * columns.from);
        // SAFETY: this function requires valid rows.
        unsafe {
            copy_each(addresses.len(), columns, #[inline(always)] |row| {
                if let Some(&ahead) = addresses.get(row + AHEAD) {
                    super::prefetch(from(ahead).cast());
                    super::prefetch(from(ahead).wrapping_add(columns.count - 1).cast());
                }
                let to = to.cast::<T>().offset(row as isize * pitch + first * columns.to);
                (from(addresses[row]), to)
            });
        }
    }
}

/// [`copy_rows`], a column at a time.
///
/// # Safety
/// As for [`copy_rows`].
pub(crate) unsafe fn copy_across_rows<T: Copy>(
    addresses: &[u64],
    (to, pitch): (*mut u8, isize),
    first: usize,
    columns: Loop,
) {
    for column in first as isize..(first + columns.count) as isize {
        for (row, &address) in (0..).zip(addresses) {
            // SAFETY: the element lies in a row on both sides.
            unsafe {
                let value = (address as *const T).offset(column * columns.from).read();
                (to.cast::<T>().offset(row * pitch + column * columns.to)).write(value);
            }
        }
    }
}

/// Copies the element at `base + index * step` for each of `indices`, to contiguous elements.
///
/// # Safety
/// Those are valid addresses, and `to` has room.
pub(crate) unsafe fn copy_indexed<T: Copy>(indices: &[u64], base: usize, step: u64, to: *mut u8) {
    for (i, &index) in indices.iter().enumerate() {
        let address = base.wrapping_add(index.wrapping_mul(step) as usize);
        // SAFETY: this function requires the address to be valid, and room for the element.
        unsafe { to.cast::<T>().add(i).write((address as *const T).read()) };
    }
}

/// # Safety
/// The `starts` of each of `rows` are valid for `columns`, on the terms of [`copy`].
#[inline(always)]
unsafe fn copy_each<T: Copy>(
    rows: usize,
    columns: Loop,
    starts: impl Fn(usize) -> (*const T, *mut T),
) {
    let Loop { count, from, to } = columns;
    // SAFETY: each arm touches only the elements of `columns`. Constant strides let loops vectorise.
    unsafe {
        match (from, to, count * size_of::<T>()) {
            (1, 1, LONG_ROW..) => {
                for row in 0..rows {
                    let (from, to) = starts(row);
                    from.copy_to(to, count);
                }
            }
            (0 | 1, 1, 32..) => in_words::<T, 32>(rows, starts, columns),
            (0 | 1, 1, 16..) => in_words::<T, 16>(rows, starts, columns),
            (0 | 1, 1, 8..) => in_words::<T, 8>(rows, starts, columns),
            (0 | 1, 1, 4..) if size_of::<T>() < 4 => in_words::<T, 4>(rows, starts, columns),
            _ if count < SHORT_LOOP => one_by_one(rows, starts, count, from, to),
            (-1, 1, _) => one_by_one(rows, starts, count, -1, 1),
            (2, 1, _) => one_by_one(rows, starts, count, 2, 1),
            (3, 1, _) => one_by_one(rows, starts, count, 3, 1),
            (4, 1, _) => one_by_one(rows, starts, count, 4, 1),
            _ => one_by_one(rows, starts, count, from, to),
        }
    }
}

/// # Safety
/// As for [`copy_each`].
#[inline(always)]
unsafe fn one_by_one<T: Copy>(
    rows: usize,
    starts: impl Fn(usize) -> (*const T, *mut T),
    count: usize,
    from_stride: isize,
    to_stride: isize,
) {
    for row in 0..rows {
        let (from, to) = starts(row);
        for i in 0..count as isize {
            // SAFETY: both sides have `count` elements at these strides.
            unsafe { (to.offset(i * to_stride)).write(from.offset(i * from_stride).read()) };
        }
    }
}

/// Copies or fills rows `BYTES` at a time. The last word overlaps the one before it.
///
/// # Safety
/// As for [`copy_each`]. Rows are written contiguously and hold a word, and are read with a stride of
/// 0 or 1.
#[inline(always)]
unsafe fn in_words<T: Copy, const BYTES: usize>(
    rows: usize,
    starts: impl Fn(usize) -> (*const T, *mut T),
    columns: Loop,
) {
    let step = BYTES / size_of::<T>();
    let last = columns.count - step;
    for row in 0..rows {
        let (from, to) = starts(row);
        // SAFETY: no word starts after `last`, so each lies in the row.
        unsafe {
            let write = |at: usize, word: [u8; BYTES]| to.add(at).cast::<[u8; BYTES]>().write(word);
            if columns.from == 0 {
                let word = std::mem::transmute_copy(&[from.read(); BYTES]);
                for_each_word(last, step, |at| write(at, word));
            } else {
                for_each_word(last, step, |at| {
                    write(at, from.add(at).cast::<[u8; BYTES]>().read())
                });
            }
        }
    }
}

#[inline(always)]
fn for_each_word(last: usize, step: usize, visit: impl Fn(usize)) {
    let mut at = 0;
    while at < last {
        visit(at);
        at += step;
        // Keeps the compiler from turning this short loop into a call of `memcpy`.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
    visit(last);
}

/// Writes `first` plus the offset that `loops` read at, in place of each element of a copy.
///
/// # Safety
/// `to` is valid for the elements that `loops` reach.
pub(crate) unsafe fn count_into(loops: &mut [Loop], first: usize, to: *mut u64) {
    let (columns, rows) = (take_long::<u64>(loops), take_long::<u64>(loops));
    // SAFETY: each block is part of what `loops` reach.
    for_each_turn(loops, (0, 0), &mut |a, b| unsafe {
        count_block(first.wrapping_add_signed(a), to.offset(b), rows, columns)
    });
}

vectorized! { @without_avx512
    unsafe fn count_block(first: usize, to: *mut u64, rows: Loop, columns: Loop) {
        for (a, b) in rows.offsets() {
            let mut number = first.wrapping_add_signed(a) as u64;
            for i in 0..columns.count as isize {
                // SAFETY: the element lies in the block.
                unsafe { to.offset(b + i * columns.to).write(number) };
                number = number.wrapping_add_signed(columns.from as i64);
            }
        }
    }
}
