//! The microkernels of matrix products. Each keeps a tile of sums in registers, and adds one term at
//! a time to all of them: an element of A for each row, times a row of B.

#[cfg(target_arch = "x86_64")]
mod matrix_vector;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::hint::black_box;

use ironwarp_kernels::scalar::Arithmetic;

use super::prefetch;
use vector::{Portable, Vector};

/// The rows of a whole tile. With AVX2 its sums fill 12 of the 16 registers, and with AVX-512 24 of 32.
pub(crate) const TILE_ROWS: usize = 6;
/// The rows of [`Microkernels::interleaved`]. A multiply-add takes about this many cycles.
pub(crate) const INTERLEAVED: usize = 4;
/// The rows of [`Microkernels::matrix_vector`]: two vectors, whose chains overlap.
pub(crate) const COLUMN_ROWS: usize = 16;
/// Over fewer terms, the processor overlaps one tile with the next by itself.
pub(crate) const LONG_CHAIN: usize = 16;

/// Where the elements of a factor or of the sums lie. Strides are in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub(crate) start: *const u8,
    /// To the next tile.
    pub(crate) tile: isize,
    /// To the next row of a tile. The columns of B and of the sums are contiguous.
    pub(crate) row: isize,
    /// To the next term of a sum.
    pub(crate) term: isize,
}

/// The work of one call: `count` tiles of one shape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiles {
    pub(crate) a: Operand,
    pub(crate) b: Operand,
    pub(crate) sums: Operand,
    pub(crate) count: usize,
    /// A tile of one vector may have fewer columns than the vector has lanes.
    pub(crate) columns: usize,
    pub(crate) depth: usize,
    /// Whether the chains go on from the sums in memory. If not, they start at +0.
    pub(crate) resumes: bool,
    /// The bytes from a row of B to the one to prefetch.
    pub(crate) ahead: isize,
}

/// # Safety
/// The processor has the instructions, the tiles are valid, and no other thread uses their sums.
pub(crate) type Microkernel = unsafe fn(&Tiles);

/// The microkernels for tiles of one width.
pub(crate) struct Width {
    /// A power of two.
    pub(crate) columns: usize,
    /// For one row, for two, and so on.
    pub(crate) by_rows: [Microkernel; TILE_ROWS],
}

impl Width {
    const fn of<V: Vector, const VECTORS: usize>() -> Self {
        Self {
            columns: VECTORS * V::LANES,
            by_rows: [
                V::multiply::<1, VECTORS, false>,
                V::multiply::<2, VECTORS, false>,
                V::multiply::<3, VECTORS, false>,
                V::multiply::<4, VECTORS, false>,
                V::multiply::<5, VECTORS, false>,
                V::multiply::<6, VECTORS, false>,
            ],
        }
    }
}

/// The microkernels for one type and instruction set.
pub(crate) struct Microkernels {
    pub(crate) is_supported: fn() -> bool,
    /// The bytes of an element.
    pub(crate) size: usize,
    /// The bytes to keep in the L2 cache: half of what is usual with these instructions.
    pub(crate) cache: usize,
    /// From the widest, down to one vector.
    pub(crate) widths: &'static [Width],
    /// For one vector, in rows that each have a B of their own.
    pub(crate) interleaved: Microkernel,
    /// For one column, where the terms of A are contiguous.
    pub(crate) matrix_vector: Option<Microkernel>,
}

impl Microkernels {
    /// Those of each instruction set, from the fastest to the one that every processor has.
    pub(crate) const fn all<T: Arithmetic>() -> &'static [Self] {
        &const {
            [
                #[cfg(target_arch = "x86_64")]
                x86::Avx512::<T>::MICROKERNELS,
                #[cfg(target_arch = "x86_64")]
                x86::Avx2::<T>::MICROKERNELS,
                Self::of::<Portable<T>>(
                    || true,
                    1 << 18,
                    &const { [Width::of::<Portable<T>, 8>(), Width::of::<Portable<T>, 1>()] },
                ),
            ]
        }
    }

    const fn of<V: Vector>(
        is_supported: fn() -> bool,
        cache: usize,
        widths: &'static [Width],
    ) -> Self {
        Self {
            is_supported,
            size: size_of::<V>() / V::LANES,
            cache,
            widths,
            interleaved: V::multiply::<INTERLEAVED, 1, true>,
            matrix_vector: V::MATRIX_VECTOR,
        }
    }

    /// The columns of a whole tile.
    pub(crate) fn tile_columns(&self) -> usize {
        self.widths[0].columns
    }

    /// The width of one vector.
    pub(crate) fn narrowest(&self) -> &Width {
        &self.widths[self.widths.len() - 1]
    }
}

/// # Safety
/// As for a [`Microkernel`].
#[inline(always)]
unsafe fn multiply<V: Vector, const ROWS: usize, const VECTORS: usize, const OWN_B: bool>(
    tiles: &Tiles,
) {
    let Tiles { a, b, sums, .. } = *tiles;
    let Tiles { depth, ahead, .. } = *tiles;
    let bytes = size_of::<V>();
    // If it knew that rows are evenly spaced, the compiler would step from each to the next, in a
    // chain of additions that takes longer than the term does.
    let a_rows: [isize; ROWS] = black_box(std::array::from_fn(|i| i as isize * a.row));
    let (mut a_tile, mut b_tile, mut sums_tile) = (a.start, b.start, sums.start);
    // SAFETY: the processor has the instructions. Each access is to a row and a term of a valid tile,
    // and the mask keeps it to the tile's columns.
    unsafe {
        let mask = (VECTORS == 1).then_some(V::mask(tiles.columns));
        for turn in 0..tiles.count {
            let mut tile = [[V::zero(); VECTORS]; ROWS];
            if tiles.resumes {
                for (i, row) in tile.iter_mut().enumerate() {
                    *row = load_row(sums_tile.wrapping_offset(i as isize * sums.row), mask);
                }
            }
            if VECTORS > 1 && depth >= LONG_CHAIN {
                // The processor follows the rows of the tile below only after some misses in each.
                // Tiles side by side share their rows of A, and each asks for a further line.
                let a_line = a_tile.wrapping_add(if a.tile == 0 { 64 * turn } else { 0 });
                for i in ROWS as isize..2 * ROWS as isize {
                    let below = sums_tile.wrapping_offset(i * sums.row);
                    for line in 0..VECTORS * bytes / 64 {
                        prefetch(below.wrapping_add(64 * line));
                    }
                    prefetch(a_line.wrapping_offset(i * a.row));
                }
            }
            let (mut a_term, mut b_term) = (a_tile, b_tile);
            for _ in 0..depth {
                let mut b_row = load_row::<V, VECTORS>(b_term, mask);
                for line in 0..VECTORS * bytes / 64 {
                    prefetch(b_term.wrapping_offset(ahead).wrapping_add(64 * line));
                }
                for (i, row) in tile.iter_mut().enumerate() {
                    if OWN_B {
                        b_row = load_row(b_term.wrapping_offset(i as isize * b.row), mask);
                    }
                    let element = V::splat(a_term.wrapping_offset(a_rows[i]));
                    for j in 0..VECTORS {
                        row[j] = V::mul_add(element, b_row[j], row[j]);
                    }
                }
                a_term = a_term.wrapping_offset(a.term);
                b_term = b_term.wrapping_offset(b.term);
            }
            for (i, row) in tile.iter().enumerate() {
                let to = sums_tile.wrapping_offset(i as isize * sums.row).cast_mut();
                for (j, sum) in row.iter().enumerate() {
                    sum.store(to.wrapping_add(j * bytes), mask);
                }
            }
            a_tile = a_tile.wrapping_offset(a.tile);
            b_tile = b_tile.wrapping_offset(b.tile);
            sums_tile = sums_tile.wrapping_offset(sums.tile);
        }
    }
}

/// # Safety
/// As for [`Vector::load`], for each vector.
#[inline(always)]
unsafe fn load_row<V: Vector, const VECTORS: usize>(
    from: *const u8,
    mask: Option<V::Mask>,
) -> [V; VECTORS] {
    // SAFETY: the processor has the instructions, and the row is valid.
    unsafe {
        let mut row = [V::zero(); VECTORS];
        for (j, vector) in row.iter_mut().enumerate() {
            *vector = V::load(from.wrapping_add(j * size_of::<V>()), mask);
        }
        row
    }
}
