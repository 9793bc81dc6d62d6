//! Hestenes' method in blocks: rotations that make the rows of a matrix orthogonal.
//!
//! A *visit* takes two blocks of rows. It finds their inner products, rotates those on the board, and
//! applies all of the rotations to the rows at once. In a *round*, each block is in one visit. In a *sweep*
//! of rounds, each meets every other.

use super::memory::{Board, Matrix, sign};
use super::{Field, Kernel, Part, Task, line, pitch};
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// Changes a real matrix, in at most as many sweeps as option 1 gives. It writes an `f32`: 1 if the last still
/// rotated, and otherwise 0.
///
/// Option 0 is how many columns count; the others only follow. It has 32 lanes. Elements are at most about 1.
pub struct Jacobi;

/// One of the pairs of a round, where `count` players meet each other in one round fewer than that.
#[inline(always)]
fn pair(count: u32, round: u32, nth: u32) -> [u32; 2] {
    let last = count.max(2) - 1;
    [
        (round + nth) % last,
        if nth == 0 {
            last
        } else {
            (round + last - nth) % last
        },
    ]
}

/// The sine and the tangent of half the angle that make two rows orthogonal, from their squares and their
/// inner product. 0 if they are so already, or if one is too short to matter.
#[inline(always)]
fn rotation<P: Part>(a: P, b: P, product: P) -> [P; 2] {
    let negligible = (P::SPACING * P::SPACING) * (P::SPACING * P::SPACING);
    let is_needed = (a > negligible)
        & (b > negligible)
        & (product.extent() > P::constant(2.0) * P::SPACING * a.root() * b.root());
    if !is_needed {
        return [P::NOTHING; 2];
    }
    let (gap, twice) = ((b - a).extent(), sign(b - a) * (product + product));
    let scale = P::constant(1.0) / (gap + twice.extent());
    let (gap, twice) = (gap * scale, twice * scale);
    let adjacent = gap + gap.fma(gap, twice * twice).root();
    let length = adjacent.fma(adjacent, twice * twice).root();
    [twice / length, twice / (length + adjacent)]
}

/// What a rotation adds to two numbers. With no cosine to round to 1, small angles don't lengthen a row.
#[inline(always)]
fn change<P: Part>([x, y]: [P; 2], [sine, tangent]: [P; 2]) -> [P; 2] {
    [-sine * tangent.fma(x, y), sine * x.less_product(tangent, y)]
}

#[inline(always)]
fn added<P: Part>(a: [P; 2], b: [P; 2]) -> [P; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

struct Visit<P, const N: usize> {
    /// A row of partial inner products, and whether the lane found a rotation.
    team: Team<([P; N], bool)>,
    lanes: u32,
    matrix: Matrix,
    /// The inner products, and the product of the rotations less the identity.
    gram: Board<P>,
    turn: Board<P>,
    /// Those of a round, and the two rows of each.
    angles: Board<P>,
    pairs: Board<u32>,
    /// A column for each lane.
    tile: Board<P>,
}

/// Each requires that the board has room, that all lanes call it, and that no other team has these rows.
impl<P: Part, const N: usize> Visit<P, N> {
    const SIZE: u32 = N as u32;
    const HALF: u32 = Self::SIZE / 2;
    const PITCH: u32 = pitch(N) as u32;

    #[inline(always)]
    fn row(blocks: [u32; 2], nth: usize) -> u32 {
        blocks[2 * nth / N] * Self::HALF + nth as u32 % Self::HALF
    }

    /// Of the first `len` columns. Each `N` lanes add up their own columns of each tile.
    #[inline(always)]
    unsafe fn multiply(&mut self, blocks: [u32; 2], len: u32) {
        let Self {
            lanes,
            matrix,
            gram,
            turn,
            tile,
            ..
        } = *self;
        // SAFETY: each element of the board has one writer, a phase before it is read.
        unsafe {
            self.team
                .each(inlined!(|_, own| *own = ([P::NOTHING; N], false)));
            let mut first = 0;
            while first < len {
                self.team.each(inlined!(|lane, _| {
                    let column = first + lane;
                    tile.set_line::<N>(
                        lane * Self::PITCH,
                        line(inlined!(|nth| matrix.get_if(
                            column < len,
                            Self::row(blocks, nth),
                            column
                        ))),
                    );
                }));
                self.team.each(inlined!(|lane, (sums, _)| {
                    let start = lane - lane % Self::SIZE;
                    for nth in start..(start + Self::SIZE).min(len - first) {
                        let (all, own) = (
                            tile.line::<N>(nth * Self::PITCH),
                            tile.get(nth * Self::PITCH + lane % Self::SIZE),
                        );
                        *sums = line(inlined!(|other| own.fma(all[other], sums[other])));
                    }
                }));
                first += lanes;
            }
            self.team.each(inlined!(
                |lane, (sums, _)| tile.set_line(lane * Self::PITCH, *sums)
            ));
            self.team.deal(
                Self::SIZE * Self::SIZE,
                inlined!(|nth| {
                    let (place, mut sum) = (
                        nth / Self::SIZE * Self::PITCH + nth % Self::SIZE,
                        P::NOTHING,
                    );
                    for group in 0..lanes / Self::SIZE {
                        sum = sum + tile.get(group * Self::SIZE * Self::PITCH + place);
                    }
                    gram.set(place, sum);
                    turn.set(place, P::NOTHING);
                }),
            );
        }
    }

    /// Rotates each pair of rows of different blocks once, or if `is_whole`, each pair. Says whether any moved.
    #[inline(always)]
    unsafe fn rotate(&mut self, is_whole: bool) -> bool {
        let Self {
            gram,
            turn,
            angles,
            pairs,
            ..
        } = *self;
        for round in 0..if is_whole { Self::SIZE - 1 } else { Self::HALF } {
            let pair = |nth: u32| match is_whole {
                true => pair(Self::SIZE, round, nth),
                false => [nth, Self::HALF + (nth + round) % Self::HALF],
            };
            // SAFETY: the pairs of a round share no row, so each 2 x 2 square has one lane.
            unsafe {
                self.team.each(inlined!(|lane, (_, has_moved)| {
                    if lane < Self::HALF {
                        let ([p, q], at) = (pair(lane), |row, column| {
                            gram.get(row * Self::PITCH + column)
                        });
                        let angle = rotation(at(p, p), at(q, q), at(p, q));
                        *has_moved |= angle[0] != P::NOTHING;
                        angles.set_line(2 * lane, angle);
                        pairs.set_line(2 * lane, [p, q]);
                    }
                }));
                self.team.deal(
                    Self::HALF * Self::HALF,
                    inlined!(|nth| {
                        let (down, across) = (nth / Self::HALF, nth % Self::HALF);
                        let (rows, columns) =
                            (pairs.line::<2>(2 * down), pairs.line::<2>(2 * across));
                        let (down, across) =
                            (angles.line::<2>(2 * down), angles.line::<2>(2 * across));
                        if (down[0] == P::NOTHING) & (across[0] == P::NOTHING) {
                            return;
                        }
                        let place =
                            |row: usize, column: usize| rows[row] * Self::PITCH + columns[column];
                        let mut square = [[P::NOTHING; 2]; 2];
                        repeat::<2>(inlined!(|row| {
                            let products = line(inlined!(|column| gram.get(place(row, column))));
                            square[row] = added(products, change(products, across));
                            let old = line(inlined!(|column| turn.get(place(row, column))));
                            let identity = line(inlined!(|column| P::constant(
                                if rows[row] == columns[column] {
                                    1.0
                                } else {
                                    0.0
                                }
                            )));
                            let new = added(old, change(added(old, identity), across));
                            repeat::<2>(inlined!(
                                |column| turn.set(place(row, column), new[column])
                            ));
                        }));
                        repeat::<2>(inlined!(|column| {
                            let products = [square[0][column], square[1][column]];
                            let new = added(products, change(products, down));
                            repeat::<2>(inlined!(|row| gram.set(place(row, column), new[row])));
                        }));
                    }),
                );
            }
        }
        self.team.highest(inlined!(|_, own| own.1.into())) != 0
    }

    #[inline(always)]
    unsafe fn apply(&mut self, blocks: [u32; 2]) {
        let Self { matrix, turn, .. } = *self;
        // SAFETY: a column has one lane, which reads it before it writes it.
        self.team.deal(
            matrix.columns,
            inlined!(|column| unsafe {
                let old: [P; N] = line(inlined!(|nth| matrix.get(Self::row(blocks, nth), column)));
                let mut changes = [P::NOTHING; N];
                repeat::<N>(inlined!(|nth| {
                    let shares = turn.line::<N>(nth as u32 * Self::PITCH);
                    changes = line(inlined!(|other| old[nth].fma(shares[other], changes[other])));
                }));
                repeat::<N>(inlined!(|nth| matrix.set(
                    Self::row(blocks, nth),
                    column,
                    old[nth] + changes[nth]
                )));
            }),
        );
    }
}

impl Kernel for Jacobi {
    const NAME: &'static str = "jacobi";
    const SIZES: usize = 4 | 16;

    fn board_len(size: usize, lanes: usize) -> usize {
        (2 * size + 2 + lanes) * pitch(size)
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([matrix, flag, ..], [len, sweeps, _]) = (task.matrices, task.options);
        // The last block may be empty.
        let (count, zero) = (2 * matrix.rows.div_ceil(N as u32), F::Real::NOTHING);
        let lines = |start: usize| Board::<F::Real>::of(seat).from((start * pitch(N)) as u32);
        // SAFETY: the matrix and the flag are the team's.
        unsafe {
            let mut visit = Visit {
                team: Team::new(seat, ([zero; N], false)),
                lanes: seat.lanes,
                gram: lines(0),
                turn: lines(N),
                angles: lines(2 * N),
                pairs: lines(2 * N + 1).retyped(),
                tile: lines(2 * N + 2),
                matrix,
            };
            let (mut sweep, mut has_moved) = (0, true);
            while has_moved && sweep < sweeps {
                (sweep, has_moved) = (sweep + 1, false);
                for round in 0..count.max(1) - 1 {
                    for nth in 0..count / 2 {
                        let blocks = pair(count, round, nth);
                        visit.multiply(blocks, len);
                        if visit.rotate(round == 0) {
                            has_moved = true;
                            visit.apply(blocks);
                        }
                    }
                }
            }
            visit.team.deal(
                1,
                inlined!(|_| flag.set::<f32>(0, 0, u8::from(has_moved).into())),
            );
        }
    }
}
