//! Whole launches of every tile but Hopper's, on the CPU's executor.

use half::bf16;
use ironwarp_kernels::scalar::{Arithmetic, Scalar};

use super::super::problem::Problem;
use super::super::{Tile, choice, run};
use super::operands::{Operands, small_integer};
use super::{Case, card, kernels};
use crate::cuda::driver::Target;
use crate::cuda::runtime::emulated::Emulated;

fn check<T: Scalar, W: Arithmetic + Default, S: Scalar>(
    case: Case,
    target: Target,
    tile: Option<Tile>,
) {
    let mut operands = Operands::new::<T>(case, &small_integer);
    let memory = operands.range();
    let plan = operands.plan(memory.start);
    // SAFETY: the memory is this test's own.
    let queue = unsafe { Emulated::over(vec![memory]) };
    run(&queue, Problem::new(&plan, card(target)), tile).unwrap();
    operands.check::<T, W, S>(&small_integer, &format!("{tile:?}"));
}

/// Each kernel gets a case that is aligned, and one that is not. Both pass the end of a tile and of
/// the ring of stages, and the layouts take turns.
fn check_all<T: Scalar, W: Arithmetic + Default, S: Scalar>(target: Target) {
    let model = Case::new([T::DTYPE, S::DTYPE], [16; 3]);
    for (nth, tile) in kernels(model.dtypes, card(target)).into_iter().enumerate() {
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
