//! Moves a tile's elements between an operand and a contiguous buffer.

use std::ops::Range;

use crate::plan::{MAX_LOOPS, Source, Walk};
pub(super) use crate::simd::copy::by_size;
use crate::simd::copy::{Loop, copy, count_into};
use crate::simd::{Panel, Run};

/// Some elements of a nest, by their row-major numbers: `rows` runs of `columns` each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub(super) first: usize,
    pub(super) columns: usize,
    pub(super) rows: usize,
    /// From the start of one run to the start of the next: the elements of some innermost loops.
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

    /// Whether its elements have consecutive numbers.
    pub(super) fn is_run(&self) -> bool {
        self.rows == 1 || self.pitch == self.columns
    }

    /// How many outer loops go from row to row.
    fn row_loops(&self, extents: &[usize]) -> usize {
        let (mut loops, mut inside) = (extents.len(), 1);
        while loops > 0 && inside * extents[loops - 1] <= self.pitch {
            loops -= 1;
            inside *= extents[loops];
        }
        debug_assert_eq!(inside, self.pitch);
        loops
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

    /// The coordinate in loop 0.
    pub(super) fn outermost(&self) -> usize {
        self.0[0]
    }

    #[inline]
    pub(super) fn address(&self, walk: &Walk, rank: usize) -> usize {
        let offset: isize = (0..rank)
            .map(|axis| self.0[axis] as isize * walk.strides[axis])
            .sum();
        walk.address
            .wrapping_add_signed(offset * walk.source.size() as isize)
    }

    /// The address of `len` elements from here, if they lie `stride` apart in memory.
    #[inline]
    pub(super) fn evenly(
        &self,
        walk: &Walk,
        extents: &[usize],
        len: usize,
        stride: isize,
    ) -> Option<*mut u8> {
        if !matches!(walk.source, Source::Memory(_)) {
            return None;
        }
        let (mut packed, mut before) = (1, 0);
        for axis in (0..extents.len()).rev() {
            if walk.strides[axis] != packed as isize * stride && extents[axis] > 1 {
                break;
            }
            before += self.0[axis] * packed;
            packed *= extents[axis];
            if before + len <= packed {
                return Some(self.address(walk, extents.len()) as *mut u8);
            }
        }
        None
    }

    /// Where a tile that starts here lies in memory, if it is one piece.
    #[inline]
    pub(super) fn direct(&self, walk: &Walk, extents: &[usize], tile: Tile) -> Option<*mut u8> {
        tile.is_run()
            .then(|| self.evenly(walk, extents, tile.len(), 1))?
    }

    /// The same if its rows are evenly spaced, and the elements of each lie `stride` apart.
    pub(super) fn panel(
        &self,
        walk: &Walk,
        extents: &[usize],
        tile: Tile,
        stride: isize,
    ) -> Option<Panel> {
        let whole = (tile.is_run()).then(|| self.evenly(walk, extents, tile.len(), stride));
        if let Some(start) = whole.flatten() {
            let pitch = stride * (tile.columns * walk.source.size()) as isize;
            return Some(Panel { start, pitch });
        }
        let start = (tile.rows > 1).then(|| self.evenly(walk, extents, tile.columns, stride))??;
        let axis = tile.row_loops(extents) - 1;
        let fits = self.0[axis] + tile.rows <= extents[axis]
            && tile.first % tile.pitch + tile.columns <= tile.pitch;
        let pitch = walk.step(axis);
        fits.then_some(Panel { start, pitch })
    }

    /// Sets the `counts` of `axes` to those of the largest box from here whose elements are
    /// consecutive in these loops, and at most `most`. Returns their number.
    fn largest_box(
        &self,
        extents: &[usize],
        axes: Range<usize>,
        most: usize,
        counts: &mut [usize; MAX_LOOPS],
    ) -> usize {
        let mut len = 1;
        for axis in axes.rev() {
            let left = extents[axis] - self.0[axis];
            counts[axis] = if len * left <= most { left } else { most / len };
            len *= counts[axis];
            if counts[axis] < extents[axis] {
                break;
            }
        }
        len
    }
}

/// Cuts the tile into a few boxes, and calls `visit(loops, address, number in the tile)` for each.
/// The loops lead from `walk` to a buffer that holds the tile.
fn for_each_box(
    walk: &Walk,
    extents: &[usize],
    tile: Tile,
    visit: &mut dyn FnMut(&mut [Loop], usize, usize),
) {
    let (tile, split) = match tile.is_run() {
        true => (Tile::run(tile.first, tile.len()), 0),
        false => (tile, tile.row_loops(extents)),
    };
    let (rank, mut row, mut column) = (extents.len(), 0, 0);
    while column < tile.columns {
        let place = Place::of(tile.first + row * tile.pitch + column, extents);
        let mut counts = [1; MAX_LOOPS];
        let width = place.largest_box(extents, split..rank, tile.columns - column, &mut counts);
        let height = place.largest_box(extents, 0..split, tile.rows - row, &mut counts);

        let (mut loops, mut outermost, mut to) = ([Loop::ONCE; MAX_LOOPS], MAX_LOOPS, 1);
        for axis in (0..rank).rev() {
            let (count, from) = (counts[axis], walk.strides[axis]);
            if axis + 1 == split {
                to = tile.columns as isize;
            }
            let continues = |inner: &&mut Loop| inner.is_continued_by(Loop { count, from, to });
            if let Some(inner) = loops.get_mut(outermost).filter(continues) {
                inner.count *= count;
            } else if count > 1 {
                outermost -= 1;
                loops[outermost] = Loop { count, from, to };
            }
            to *= count as isize;
        }
        let address = place.address(walk, rank);
        visit(
            &mut loops[outermost..],
            address,
            row * tile.columns + column,
        );

        row += height;
        if row == tile.rows {
            (row, column) = (0, column + width);
        }
    }
}

/// Copies the tile's elements of `walk` to `buffer`.
///
/// # Safety
/// The walk is valid over `extents`, and the buffer holds the tile. It shares no memory with those
/// elements, unless it is the same elements.
pub(super) unsafe fn gather(walk: &Walk, extents: &[usize], tile: Tile, buffer: *mut u8) {
    let size = walk.source.dtype().size();
    let counter = walk.source.is_table().then(|| walk.to_counter());
    let walk = counter.as_ref().unwrap_or(walk);
    // SAFETY: the box lies in the valid walk, and the buffer holds the tile that it is part of.
    for_each_box(walk, extents, tile, &mut |loops, address, done| unsafe {
        let to = buffer.add(done * size);
        match walk.source {
            Source::Memory(_) => by_size!(size, copy(loops, address as *const u8, to)),
            _ => count_into(loops, address, to.cast()),
        }
    });
}

/// Copies `values` to the tile's elements of `walk`.
///
/// # Safety
/// The walk is valid over `extents`, no other thread uses the tile, and `values` holds it.
pub(super) unsafe fn scatter(values: Run, walk: &Walk, extents: &[usize], tile: Tile) {
    let (size, step) = (walk.source.size(), usize::from(!values.repeats));
    for_each_box(walk, extents, tile, &mut |loops, address, done| {
        for it in &mut *loops {
            (it.from, it.to) = (it.to * step as isize, it.from);
        }
        // SAFETY: `values` holds the tile, and no other thread uses the box, which lies in the valid
        // walk.
        unsafe {
            let from = values.start.add(done * step * size);
            by_size!(size, copy(loops, from, address as *mut u8));
        }
    });
}

/// Copies the elements of `walk` with these row-major numbers to `buffer`.
///
/// # Safety
/// As for [`gather`].
pub(crate) unsafe fn pack(walk: &Walk, extents: &[usize], numbers: Range<usize>, buffer: usize) {
    let tile = Tile::run(numbers.start, numbers.len());
    // SAFETY: the walk is valid, and the buffer holds the tile, which is the same run of elements.
    unsafe { gather(walk, extents, tile, buffer as *mut u8) }
}

/// The reverse of [`pack`].
///
/// # Safety
/// As for [`scatter`].
pub(crate) unsafe fn unpack(walk: &Walk, extents: &[usize], numbers: Range<usize>, buffer: usize) {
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

/// Copies the elements at some addresses to `out`.
///
/// # Safety
/// There are `len` valid addresses of `T`, and `out` has room.
pub(super) unsafe fn load<T: Copy>(addresses: *const u8, out: *mut u8, len: usize) {
    for i in 0..len {
        // SAFETY: `addresses` holds `len` valid addresses of `T`, and `out` has room for as many
        // values.
        unsafe {
            out.cast::<T>()
                .add(i)
                .write((addresses.cast::<u64>().add(i).read() as *const T).read())
        };
    }
}
