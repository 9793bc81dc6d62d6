//! Every kernel on a GPU, for each target up to the card's own.

use half::{bf16, f16};
use ironwarp_kernels::scalar::{Arithmetic, Scalar};

use super::super::problem::Problem;
use super::super::{Core, Tile, run};
use super::operands::{Operands, Term, hashed, small_integer};
use super::{Case, kernels};
use crate::cuda::driver::{Gpu, Multiprocessors, Target};
use crate::cuda::runtime::queue::OnStream;
use crate::cuda::test_gpu::on_shared_gpu;
use crate::{Array, Device};

/// The GPU as each target sees it. With two multiprocessors, a block that stays takes many tiles.
fn on_each_target(mut test: impl FnMut((&'static Gpu, Multiprocessors))) {
    on_shared_gpu(|gpu| {
        let targets = [Target::Sm70, Target::Sm80, Target::Sm90a].into_iter();
        for target in targets.filter(|&target| target <= gpu.multiprocessors.target) {
            test((
                gpu,
                Multiprocessors {
                    target,
                    count: 2,
                    ..gpu.multiprocessors
                },
            ));
        }
    });
}

fn computed<T: Scalar>(
    (gpu, card): (&'static Gpu, Multiprocessors),
    case: Case,
    tile: Option<Tile>,
    term: Term<'_>,
) -> Operands {
    let (mut operands, device) = (Operands::new::<T>(case, term), Device::cuda(0).unwrap());
    let mut memory =
        Array::<u8>::from_slice(&device, bytemuck::cast_slice(&operands.memory)).unwrap();
    device.synchronize().unwrap();
    let (plan, on) = (
        operands.plan(memory.as_mut_ptr().addr()),
        gpu.stream().enter().unwrap(),
    );
    // SAFETY: the plan lies in `memory`, which is read on the same stream before it is dropped.
    run(
        &unsafe { OnStream::new(&on) },
        Problem::new(&plan, card),
        tile,
    )
    .unwrap();
    drop(on);
    memory
        .copy_to_slice(bytemuck::cast_slice_mut(&mut operands.memory))
        .unwrap();
    operands
}

/// Floats whose sums depend on their order. Some lines underflow to -0 or to subnormals, and a few
/// hold an infinity or NaN.
fn awkward(tiny: f64) -> impl Fn([usize; 4]) -> f64 {
    move |place @ [side, batch, line, term]| {
        let value = (hashed(place) % 2001) as f64 / 997.0;
        match (hashed([side, batch, line, 0]) % 16, term) {
            (0..=2, _) => [-1.0, 1.0][side] * tiny * value,
            (3 | 4, _) => tiny * 1e6 * (value - 1.0),
            (5, 2) => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][line % 3],
            (6, _) => -0.0,
            _ => value - 1.0,
        }
    }
}

/// For each layout, sizes on both sides of a tile's edges, and of a stage's and the ring's.
fn check_edges<T: Scalar, W: Arithmetic + Default, S: Scalar>(term: Term<'_>) {
    let dtypes = [T::DTYPE, S::DTYPE];
    on_each_target(|card| {
        for (nth, tile) in kernels(dtypes, card.1).into_iter().enumerate() {
            let ([height, width], depth) =
                tile.map_or(([16; 2], 16), |tile| (tile.sides(), tile.depth()));
            let ring = depth * tile.map_or(2, |tile| tile.stages);
            let aligned = [
                [height, width, depth],
                [height + 16, 2 * width + 16, 16],
                [16, width + 16, ring + depth + 16],
            ];
            let odd = [
                [height - 1, width + 1, depth + 17],
                [2 * height + 1, (width - 1).max(1), 19],
                [1, 3, ring + 1],
            ];
            for (turn, sizes) in aligned.into_iter().chain(odd).enumerate() {
                // The other layouts are left to the other tiles, as each is a kernel to compile.
                let layout = nth + turn % 2 + 2 * (turn / 3);
                let case = Case {
                    batches: 3,
                    are_deep: [layout & 1 == 0, layout & 2 == 0],
                    offset: turn / 3,
                    ..Case::new(dtypes, sizes)
                };
                let what = format!("{tile:?} for {:?}", card.1.target);
                computed::<T>(card, case, tile, term).check::<T, W, S>(term, &what);
            }
        }
    });
}

macro_rules! edges {
    ($($name:ident: $factor:ty, $wide:ty, $sum:ty, $term:expr;)*) => {$(
        #[test]
        fn $name() {
            check_edges::<$factor, $wide, $sum>(&$term);
        }
    )*};
}
edges! {
    edges_of_f32: f32, f32, f32, awkward(1e-26);
    edges_of_f64: f64, f64, f64, awkward(1e-166);
    edges_of_f16: f16, f32, f16, small_integer;
    edges_of_bf16: bf16, f32, bf16, small_integer;
    edges_of_widened_bf16: bf16, f32, f32, small_integer;
    edges_of_widened_i8: i8, i32, i32, |place| f64::from(hashed(place) as i8);
    edges_of_u8: u8, u8, u8, |place| f64::from(hashed(place) as u8);
    edges_of_i16: i16, i16, i16, |place| f64::from(hashed(place) as i16);
    edges_of_i32: i32, i32, i32, |place| f64::from(hashed(place) as i32);
    edges_of_u64: u64, u64, u64, |place| hashed(place) as f64;
}

#[test]
fn every_kernel_cuts_a_long_sum_alike() {
    on_each_target(|card| {
        let (dot, term) = (
            Case::new([f32::DTYPE; 2], [1, 1, 8192 + 100]),
            awkward(1e-26),
        );
        computed::<f32>(card, Case { batches: 70, ..dot }, None, &term)
            .check::<f32, f32, f32>(&term, "dots");
        for tile in kernels([f32::DTYPE; 2], card.1) {
            let (case, term) = (
                Case::new([f32::DTYPE; 2], [5, 8, 2 * 8192 + 5]),
                awkward(1e-26),
            );
            computed::<f32>(card, case, tile, &term)
                .check::<f32, f32, f32>(&term, &format!("{tile:?}"));
        }
        for tile in kernels([f16::DTYPE, f32::DTYPE], card.1) {
            let case = Case::new([f16::DTYPE, f32::DTYPE], [5, 8, 4 * 8192 + 5]);
            let operands = computed::<f16>(card, case, tile, &small_integer);
            operands.check::<f16, f32, f32>(&small_integer, &format!("{tile:?}"));
        }
    });
}

#[test]
fn all_tensor_kernels_of_a_card_round_alike() {
    let (dtypes, term) = ([bf16::DTYPE, f32::DTYPE], awkward(1e-22));
    on_shared_gpu(|gpu| {
        let (card, mut first) = ((gpu, gpu.multiprocessors), None);
        for (nth, tile) in kernels(dtypes, card.1).into_iter().enumerate() {
            let are_deep = [nth & 1 == 0, nth & 2 == 0];
            let case = Case {
                are_deep,
                ..Case::new(dtypes, [40, 72, 333])
            };
            let memory = computed::<bf16>(card, case, tile, &term).memory;
            let sums = memory[memory.len() - 40 * 72 / 4 - 1..].to_vec();
            assert!(*first.get_or_insert(sums.clone()) == sums, "{tile:?}");
        }
    });
}

/// Small, for racecheck. Each ring of stages and of sums goes round.
#[test]
fn races_of_each_kernel() {
    fn check<T: Scalar, W: Arithmetic + Default, S: Scalar>() {
        on_each_target(|card| {
            for tile in kernels([T::DTYPE, S::DTYPE], card.1).into_iter().flatten() {
                let sizes = [tile.sides()[0], 16, tile.depth() * (tile.stages + 1)];
                let batches = if tile.core == Core::Wgmma { 7 } else { 1 };
                let case = Case {
                    batches,
                    ..Case::new([T::DTYPE, S::DTYPE], sizes)
                };
                computed::<T>(card, case, Some(tile), &small_integer)
                    .check::<T, W, S>(&small_integer, &format!("{tile:?}"));
            }
        });
    }
    check::<f32, f32, f32>();
    check::<f64, f64, f64>();
    check::<bf16, f32, f32>();
}
