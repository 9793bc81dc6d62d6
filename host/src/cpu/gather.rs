//! Moves a tile's elements between an operand and a contiguous buffer.

use crate::plan::{MAX_LOOPS, Source, Walk};
use crate::simd::Run;

/// Some elements of a nest, by their row-major numbers: `rows` runs of `columns` each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub(super) first: usize,
    pub(super) columns: usize,
    pub(super) rows: usize,
    /// From the start of one run to the start of the next.
    pub(super) pitch: usize,
}

impl Tile {
    pub(super) fn run(first: usize, len: usize) -> Self {
        Self {
            first,
            columns: len,
            rows: 1,
            pitch: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rows * self.columns
    }
}

/// An element's coordinates in a nest.
#[derive(Clone, Copy)]
pub(super) struct Place([usize; MAX_LOOPS]);

impl Place {
    #[inline]
    pub(super) fn of(mut number: usize, extents: &[usize]) -> Self {
        let mut coordinates = [0; MAX_LOOPS];
        for axis in (1..extents.len()).rev() {
            (number, coordinates[axis]) = (number / extents[axis], number % extents[axis]);
        }
        coordinates[0] = number;
        Self(coordinates)
    }

    #[inline]
    pub(super) fn address(&self, walk: &Walk, rank: usize) -> usize {
        let offset: isize = (0..rank)
            .map(|axis| self.0[axis] as isize * walk.strides[axis])
            .sum();
        walk.address
            .wrapping_add_signed(offset * walk.source.size() as isize)
    }

    /// Where a tile that starts here lies in memory, if it is one piece.
    #[inline]
    pub(super) fn direct(&self, walk: &Walk, extents: &[usize], tile: Tile) -> Option<*mut u8> {
        if tile.rows > 1 || walk.source == Source::Counter {
            return None;
        }
        let (mut packed, mut before) = (1, 0);
        for axis in (0..extents.len()).rev() {
            if walk.strides[axis] != packed as isize && extents[axis] > 1 {
                break;
            }
            before += self.0[axis] * packed;
            packed *= extents[axis];
            if before + tile.columns <= packed {
                return Some(self.address(walk, extents.len()) as *mut u8);
            }
        }
        None
    }
}

/// Calls `visit(address, count, done)` for each piece of the tile along the innermost axis.
#[inline(always)]
fn for_each_piece(
    walk: &Walk,
    extents: &[usize],
    tile: Tile,
    mut visit: impl FnMut(usize, usize, usize),
) {
    let inner = extents.len() - 1;
    let size = walk.source.size() as isize;
    for row in 0..tile.rows {
        let mut place = Place::of(tile.first + row * tile.pitch, extents);
        let mut address = place.address(walk, extents.len());
        let mut column = place.0[inner];
        let (mut done, end) = (row * tile.columns, (row + 1) * tile.columns);
        loop {
            let count = (extents[inner] - column).min(end - done);
            visit(address, count, done);
            done += count;
            if done == end {
                break;
            }
            let mut offset = -(column as isize) * walk.strides[inner];
            column = 0;
            for axis in (0..inner).rev() {
                place.0[axis] += 1;
                offset += walk.strides[axis];
                if place.0[axis] < extents[axis] {
                    break;
                }
                place.0[axis] = 0;
                offset -= extents[axis] as isize * walk.strides[axis];
            }
            address = address.wrapping_add_signed(offset * size);
        }
    }
}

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
pub(super) use by_size;

/// Copies `count` elements between strided places.
///
/// # Safety
/// Both are valid for that many. They are the same elements, or have none in common.
#[inline(always)]
unsafe fn copy<T: Copy>(
    from: *const T,
    from_stride: isize,
    to: *mut T,
    to_stride: isize,
    count: usize,
) {
    // SAFETY: both pointers are valid for `count` elements at the strides that `each` is given.
    let each = |from_stride: isize, to_stride: isize| unsafe {
        (0..count as isize).for_each(|i| {
            to.offset(i * to_stride)
                .write(from.offset(i * from_stride).read())
        });
    };
    // Constant strides let the common cases vectorise.
    match (from_stride, to_stride) {
        _ if count < 8 => each(from_stride, to_stride),
        // SAFETY: both hold `count` contiguous elements, and `copy_to` lets them overlap.
        (1, 1) => unsafe { from.copy_to(to, count) },
        (0, 1) => {
            // SAFETY: with a stride of 0, `from` holds one element.
            let value = unsafe { from.read() };
            // SAFETY: `to` holds `count` contiguous elements.
            (0..count).for_each(|i| unsafe { to.add(i).write(value) });
        }
        (-1, 1) => each(-1, 1),
        _ => each(from_stride, to_stride),
    }
}

/// Copies the tile's elements of `walk` to `buffer`.
///
/// # Safety
/// The walk is valid over `extents`, and the buffer holds the tile.
pub(super) unsafe fn gather(walk: &Walk, extents: &[usize], tile: Tile, buffer: *mut u8) {
    unsafe fn typed<T: Copy>(walk: &Walk, extents: &[usize], tile: Tile, buffer: *mut u8) {
        let stride = walk.strides[extents.len() - 1];
        // SAFETY: the piece lies in the valid walk, and the buffer holds the tile that it is part
        // of.
        for_each_piece(walk, extents, tile, |address, count, done| unsafe {
            copy(
                address as *const T,
                stride,
                buffer.cast::<T>().add(done),
                1,
                count,
            );
        });
    }
    if let Source::Memory(dtype) = walk.source {
        // SAFETY: the walk is valid, the buffer holds the tile, and `typed` gets a type of the
        // elements' size.
        return unsafe { by_size!(dtype.size(), typed(walk, extents, tile, buffer)) };
    }
    let stride = walk.strides[extents.len() - 1];
    for_each_piece(walk, extents, tile, |first, count, done| {
        for i in 0..count {
            let index = first.wrapping_add_signed(i as isize * stride);
            // SAFETY: the buffer holds the tile, as `u64`s for a counter.
            unsafe { buffer.cast::<u64>().add(done + i).write(index as u64) };
        }
    });
}

/// Copies `values` to the tile's elements of `walk`.
///
/// # Safety
/// The walk is valid over `extents`, no other thread uses the tile, and `values` holds it.
pub(super) unsafe fn scatter(values: Run, walk: &Walk, extents: &[usize], tile: Tile) {
    unsafe fn typed<T: Copy>(values: Run, walk: &Walk, extents: &[usize], tile: Tile) {
        let (step, stride) = (
            usize::from(!values.repeats),
            walk.strides[extents.len() - 1],
        );
        // SAFETY: `values` holds the tile, and no other thread uses the piece, which lies in the
        // valid walk.
        for_each_piece(walk, extents, tile, |address, count, done| unsafe {
            let from = values.start.cast::<T>().add(done * step);
            copy(from, step as isize, address as *mut T, stride, count);
        });
    }
    // SAFETY: the walk is valid, `values` holds the tile, and `typed` gets a type of the elements'
    // size.
    unsafe { by_size!(walk.source.size(), typed(values, walk, extents, tile)) }
}

/// Copies the elements of `walk` with these row-major numbers to `buffer`.
///
/// # Safety
/// As for [`gather`].
pub(crate) unsafe fn pack(
    walk: &Walk,
    extents: &[usize],
    numbers: std::ops::Range<usize>,
    buffer: usize,
) {
    let tile = Tile::run(numbers.start, numbers.len());
    // SAFETY: the walk is valid, and the buffer holds the tile, which is the same run of elements.
    unsafe { gather(walk, extents, tile, buffer as *mut u8) }
}

/// The reverse of [`pack`].
///
/// # Safety
/// As for [`scatter`].
pub(crate) unsafe fn unpack(
    walk: &Walk,
    extents: &[usize],
    numbers: std::ops::Range<usize>,
    buffer: usize,
) {
    let values = Run {
        start: buffer as *const u8,
        repeats: false,
    };
    // SAFETY: the walk is valid, the buffer holds this run of elements, and no other thread writes
    // them.
    unsafe {
        scatter(
            values,
            walk,
            extents,
            Tile::run(numbers.start, numbers.len()),
        )
    }
}
