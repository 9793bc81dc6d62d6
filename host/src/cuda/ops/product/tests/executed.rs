//! Whole launches of every tile but Hopper's, on the CPU's executor.

use half::bf16;
use ironwarp_kernels::scalar::{Arithmetic, Scalar, cast};

use super::super::problem::Problem;
use super::super::{Tile, choice, direct, run};
use super::{Case, card};
use crate::cuda::driver::Target;
use crate::cuda::runtime::emulated::Emulated;
use crate::plan::Program;

/// Room for `len` elements, aligned as on a GPU.
fn memory<T>(len: usize) -> Vec<u128> {
    vec![u128::MAX; (len * size_of::<T>()).div_ceil(16)]
}

/// Runs the case on `tile`, and compares it with a chain in `W`. The terms are small integers, so no
/// order of additions can tell.
fn check<T: Scalar, W: Arithmetic + Default, S: Scalar>(
    case: Case,
    target: Target,
    tile: Option<Tile>,
) {
    let ([m, n, k], batches) = (case.sizes, case.batches);
    let program = Program::copying([S::DTYPE]);
    let runs = case.plan([0; 3], &program).runs();
    let mut operands = [
        memory::<T>(case.offset + batches * m * k),
        memory::<T>(case.offset + batches * n * k),
        memory::<S>(case.offset + runs * batches * m * n),
    ];
    let ranges = operands.each_mut().map(|memory| {
        let start = memory.as_mut_ptr().expose_provenance();
        start..start + 16 * memory.len()
    });
    let plan = case.plan(ranges.clone().map(|range| range.start), &program);
    let term = |side: usize, batch: usize, line: usize, term: usize| {
        (31 * batch + (5 + side) * line + (3 + 4 * side) * term + line * term) as i32 % 11 - 5
    };
    for (side, factor) in plan.factors.iter().enumerate() {
        let lines = case.sizes[side];
        for (batch, line, nth) in
            (0..batches * lines * k).map(|i| (i / k / lines, i / k % lines, i % k))
        {
            let strides = [
                factor.walk.strides[1],
                factor.walk.strides[2 + side],
                factor.depth_stride,
            ];
            let place: usize = [batch, line, nth]
                .iter()
                .zip(strides)
                .map(|(i, by)| i * by as usize)
                .sum();
            // SAFETY: the element is in the factor's memory.
            unsafe {
                (factor.walk.address as *mut T)
                    .add(place)
                    .write(cast(term(side, batch, line, nth)))
            };
        }
    }

    // SAFETY: the memory is this test's own.
    let queue = unsafe { Emulated::over(ranges.to_vec()) };
    run(&queue, Problem::new(&plan, card(target)), tile).unwrap();

    for place in 0..plan.nest.len() {
        let (run, batch, row, column) = (
            place / n / m / batches,
            place / n / m % batches,
            place / n % m,
            place % n,
        );
        let sum = plan.terms(run).fold(W::default(), |sum, nth| {
            W::mul_add_of(
                cast(term(0, batch, row, nth)),
                cast(term(1, batch, column, nth)),
                sum,
            )
        });
        // SAFETY: the element is in the output's memory.
        let found = unsafe {
            (plan.nest.outputs()[0].address as *const S)
                .add(place)
                .read()
        };
        let expected = cast::<W, S>(sum).to_register();
        assert_eq!(
            found.to_register(),
            expected,
            "{place} of {case:?} on {tile:?}"
        );
    }
}

/// Each kernel gets a case that is aligned, and one that is not. Both pass the end of a tile and of
/// the ring of stages, and the layouts take turns.
fn check_all<T: Scalar, W: Arithmetic + Default, S: Scalar>(target: Target) {
    let (model, program) = (
        Case::new([T::DTYPE, S::DTYPE], [16; 3]),
        Program::copying([S::DTYPE]),
    );
    let wide = Case {
        are_deep: [false; 2],
        ..model
    }
    .plan([0; 3], &program);
    let problem = Problem::new(&wide, card(target));
    let tiles = choice::candidates(&problem).map(|(tile, _)| Some(tile));
    for (nth, tile) in tiles
        .chain(direct::can_run(&problem).then_some(None))
        .enumerate()
    {
        let (sides, depth) = tile.map_or(([4, 4], 16), |tile| (tile.sides(), tile.depth()));
        for offset in [0, 1] {
            let (mut sizes, layout) = ([16 + offset, 16 + offset, 16], nth + 3 * offset);
            sizes[nth % 2] += sides[nth % 2];
            sizes[2] += if offset == 0 { 2 * depth } else { 3 };
            let are_deep = [layout & 1 == 0, layout & 2 == 0];
            check::<T, W, S>(
                Case {
                    sizes,
                    are_deep,
                    offset,
                    ..model
                },
                target,
                tile,
            );
        }
    }
}

#[test]
fn fused_multiply_adds_give_each_sum() {
    check_all::<f32, f32, f32>(Target::Sm80);
    check_all::<i64, i64, i64>(Target::Sm70);
}

#[test]
fn narrow_elements_are_widened_where_there_are_no_tensor_cores() {
    let case = Case {
        batches: 3,
        ..Case::new([i8::DTYPE, i32::DTYPE], [5, 19, 70])
    };
    let tile = choice::TILES
        .iter()
        .map(|(tile, _)| *tile)
        .find(|tile| tile.sides() == [16, 32]);
    for tile in [None, tile] {
        check::<i8, i32, i32>(case, Target::Sm70, tile);
        check::<bf16, f32, bf16>(
            Case {
                dtypes: [bf16::DTYPE; 2],
                ..case
            },
            Target::Sm70,
            tile,
        );
    }
}

#[test]
fn tensor_cores_give_each_sum() {
    check_all::<f64, f64, f64>(Target::Sm80);
    check_all::<bf16, f32, bf16>(Target::Sm80);
}

#[test]
fn a_cut_sum_has_a_short_first_run() {
    check::<f32, f32, f32>(Case::new([f32::DTYPE; 2], [2, 1, 8195]), Target::Sm80, None);
}
