//! Whole launches of every tile but Hopper's, on the CPU's executor.

use half::bf16;
use ironwarp_kernels::reducers::{FirstLargest, Largest};
use ironwarp_kernels::scalar::{Arithmetic, DType, Scalar};

use super::super::problem::Problem;
use super::super::{Core, Tile, choice, folded, run};
use super::operands::{Operands, small_integer};
use super::{Case, candidates, card, kernels};
use crate::cuda::driver::Target;
use crate::cuda::runtime::emulated::Emulated;
use crate::plan::{FoldedPlan, Folding, Gap, Program, Reducer, Source};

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

/// What a kernel leaves of a fold of rows of `u32` sums, and the sums.
fn folded_rows(sizes: [usize; 3], reducer: &'static Reducer, tile: Tile) -> (Vec<u64>, Vec<u32>) {
    let (case, term) = (Case::new([DType::U32; 2], sizes), |place| {
        small_integer(place) + 5.0
    });
    let (mut operands, mut results) = (Operands::new::<u32>(case, &term), vec![0u64; sizes[0]]);
    let (memory, start) = (operands.range(), results.as_mut_ptr().expose_provenance());
    let mut plan = operands.plan(memory.start);
    let out = plan.nest.walks.last_mut().unwrap();
    (out.source, out.address) = (Source::Memory(reducer.output), start);
    out.strides[..4].copy_from_slice(&[0, 0, 8 / reducer.output.size() as isize, 0]);
    let finish = &Program::copying([reducer.output]);
    // SAFETY: the memory is this test's own.
    let queue = unsafe { Emulated::over(vec![memory, start..start + 8 * sizes[0]]) };
    let plan = FoldedPlan(plan, Folding { reducer, finish });
    folded::run(&queue, &plan, card(Target::Sm80), &|_| Some(tile)).unwrap();
    let [_, columns, depth] = sizes;
    let sum = |place: usize| {
        let product = |k| term([0, 0, place / columns, k]) * term([1, 0, place % columns, k]);
        (0..depth).map(product).sum::<f64>() as u32
    };
    (results, (0..sizes[0] * columns).map(sum).collect())
}

#[test]
fn rows_are_folded_across_groups_and_tiles() {
    let tiles = choice::TILES.iter().map(|&(tile, _)| tile);
    let tile = tiles
        .filter(|tile| tile.size == 4)
        .find(|tile| tile.sides() == [32, 32])
        .unwrap();
    for columns in [64, 68, 71] {
        let (found, sums) = folded_rows([35, columns, 3], Reducer::of::<FirstLargest<u32>>(), tile);
        let first_largest = |row: &[u32]| {
            row.iter()
                .position(|sum| Some(sum) == row.iter().max())
                .unwrap() as u64
        };
        assert_eq!(
            found,
            Vec::from_iter(sums.chunks(columns).map(first_largest))
        );
    }
    let (found, sums) = folded_rows([35, 71, 3], Reducer::of::<Largest<u32>>(), tile);
    let largest = |row: &[u32]| u64::from(*row.iter().max().unwrap());
    assert_eq!(found, Vec::from_iter(sums.chunks(71).map(largest)));
}

#[test]
fn terms_skip_their_gaps() {
    fn check_gaps<T: Arithmetic + Default>(core: Core) {
        // Each line has 3 rows of 48 terms, of which the sums take the first 32.
        let (case, taken) = (Case::new([T::DTYPE; 2], [5, 6, 144]), |term: usize| {
            term % 48 < 32
        });
        let mut operands = Operands::new::<T>(case, &small_integer);
        let memory = operands.range();
        let mut plan = operands.plan(memory.start);
        plan.depth = 96;
        for factor in &mut plan.factors {
            factor.gap = Some(Gap {
                every: 32,
                elements: 16 * factor.depth_stride,
            });
        }
        let problem = Problem::new(&plan, card(Target::Sm80));
        let mut tiles = candidates(&problem);
        let tile =
            tiles.find(|tile| tile.core == core && tile.depth() == 16 && tile.threads() <= 128);
        // SAFETY: the memory is this test's own.
        run(
            &unsafe { Emulated::over(vec![memory]) },
            problem,
            Some(tile.unwrap()),
        )
        .unwrap();
        let term = |place: [usize; 4]| {
            if taken(place[3]) {
                small_integer(place)
            } else {
                0.0
            }
        };
        operands.check::<T, T, T>(&term, "gaps");
    }
    check_gaps::<f32>(Core::Fma);
    check_gaps::<f64>(Core::Mma);
}

#[test]
fn a_symmetric_product_computes_only_its_lower_tiles() {
    let case = Case {
        are_deep: [false; 2],
        ..Case::new([f32::DTYPE; 2], [37, 37, 512])
    };
    let term = |[_, batch, line, term]: [usize; 4]| small_integer([0, batch, line, term]);
    let mut operands = Operands::new::<f32>(case, &term);
    let memory = operands.range();
    let mut plan = operands.plan(memory.start);
    plan.factors[1].walk.address = plan.factors[0].walk.address;
    let problem = Problem::new(&plan, card(Target::Sm80));
    let tile = candidates(&problem)
        .find(|tile| tile.sides() == [32, 32])
        .unwrap();
    assert_eq!(tile.count(&tile.adapted(problem)), 3);
    // SAFETY: the memory is this test's own.
    run(
        &unsafe { Emulated::over(vec![memory]) },
        problem,
        Some(tile),
    )
    .unwrap();
    operands.check::<f32, f32, f32>(&term, "a triangle");
}
