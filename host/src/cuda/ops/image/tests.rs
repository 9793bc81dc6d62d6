//! Whole launches on the CPU's executor beside the CPU back end, and what the assembler makes of them.

use ironwarp_kernels::functions::{Cast, SaturatingCast};
use ironwarp_kernels::math::random;
use ironwarp_kernels::ops::image::{Extension, Plane, Profile};
use ironwarp_kernels::scalar::{Scalar, cast};

use super::start;
use crate::Result;
use crate::cpu::ops::image as on_cpu;
use crate::cuda::driver::Target;
use crate::cuda::ptxas;
use crate::cuda::runtime::collector::Collector;
use crate::cuda::runtime::emulated::Emulated;
use crate::plan::image::{Fold, ImagePlan, Method, Positions, Work};
use crate::plan::{Function, Nest, Program, Source, Step};

type OnCpu = unsafe fn(&ImagePlan) -> Result<()>;

/// Of bytes, through `W` to `W`. The rows of the source start `skew` bytes past a multiple of 16.
fn plan<W: Scalar>(
    work: Work,
    [images, height, width, channels]: [usize; 4],
    from: [u32; 2],
    skew: u64,
) -> ImagePlan {
    let pitch = u64::from(from[1] * channels as u32).next_multiple_of(16) + skew;
    let mut widen = Program::copying([u8::DTYPE]);
    if W::DTYPE != u8::DTYPE {
        widen.insert_after_first(Function::of::<Cast<u8, W>>());
    }
    let mut nest = Nest::contiguous(W::DTYPE, [0; 2], images);
    [height, width, channels]
        .into_iter()
        .for_each(|extent| nest.push_loop(extent));
    nest.walks[1].strides[..4].copy_from_slice(
        &[height * width * channels, width * channels, channels, 1].map(|stride| stride as isize),
    );
    ImagePlan {
        method: Method {
            work,
            working: W::DTYPE,
            extension: Extension::Mirror,
            constant: None,
        },
        planes: [Plane {
            address: skew,
            pitch,
            size: from,
            pixel: channels as u32,
        }]
        .into(),
        step: (pitch * u64::from(from[0])) as isize,
        origin: [0; 2],
        programs: [widen, Program::copying([W::DTYPE])],
        scalars: Default::default(),
        nest,
    }
}

fn filter<W: Scalar>(fold: Fold, taps: [usize; 2], shape: [usize; 4], skew: u64) -> ImagePlan {
    let count = match fold {
        Fold::Separable if W::DTYPE == f32::DTYPE => taps[0] + taps[1] + 1,
        Fold::Window => taps[0] * taps[1],
        _ => 0,
    };
    let weights = (0..count as u64)
        .map(|nth| cast::<f64, W>(random::uniform_f64(1, nth)).to_register())
        .collect();
    plan::<W>(
        Work::Filter {
            fold,
            taps,
            weights,
        },
        shape,
        [shape[1] as u32, shape[2] as u32],
        skew,
    )
}

fn assert_agrees(plan: ImagePlan, on_cpu: OnCpu) {
    let words = plan.step as usize * plan.shape()[0] / 16 + 2;
    let source = Vec::from_iter((0..2 * words as u64).map(|nth| {
        random::uniform_f64(2, nth)
            .to_bits()
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }));
    let joined = |pair: &[u64]| u128::from(pair[0]) | u128::from(pair[1]) << 64;
    let mut source = Vec::from_iter(source.chunks(2).map(joined));
    let outputs = [false, true].map(|is_emulated| {
        let (mut plan, bytes) = (plan.clone(), plan.nest.len() * plan.method.working.size());
        let mut out = vec![0u128; bytes.div_ceil(16)];
        let [from, to] =
            [&mut source, &mut out].map(|memory| memory.as_mut_ptr().expose_provenance());
        plan.planes
            .iter_mut()
            .for_each(|plane| plane.address += from as u64);
        plan.nest.walks[1].address = to;
        // SAFETY: the plan is of these two arrays.
        unsafe {
            match is_emulated {
                true => start(
                    &plan,
                    &Emulated::over(vec![from..from + 16 * words, to..to + bytes]),
                )
                .unwrap(),
                false => on_cpu(&plan).unwrap(),
            }
        }
        out
    });
    assert!(
        outputs[0] == outputs[1] && outputs[0].iter().any(|&word| word != 0),
        "{:?} from {:?}",
        plan.shape(),
        plan.planes
    );
}

#[test]
fn filters_agree_with_the_cpu() {
    assert_agrees(
        filter::<f32>(Fold::Separable, [10, 14], [2, 5, 9, 3], 1),
        on_cpu::fold::<f32>,
    );
    assert_agrees(
        filter::<u8>(Fold::Separable, [3, 3], [1, 9, 8, 1], 0),
        on_cpu::rank::<u8>,
    );
    assert_agrees(
        filter::<f32>(Fold::Window, [2, 11], [1, 3, 14, 2], 0),
        on_cpu::fold::<f32>,
    );
    assert_agrees(
        filter::<f32>(Fold::Window, [20, 20], [1, 1, 3, 1], 0),
        on_cpu::fold::<f32>,
    );
    for taps in [[3, 3], [5, 5], [3, 1]] {
        assert_agrees(
            filter::<u8>(Fold::Median(8), taps, [1, 3, 13, 2], 0),
            on_cpu::rank::<u8>,
        );
    }
    assert_agrees(
        filter::<u32>(Fold::Sums, [4, 7], [1, 5, 130, 1], 0),
        on_cpu::sums,
    );
}

#[test]
fn resizes_and_warps_agree_with_the_cpu() {
    let resize = |profile, from| plan::<f32>(Work::Resize(profile), [1, 5, 6, 3], from, 2);
    assert_agrees(
        plan::<u8>(Work::Resize(Profile::Nearest), [2, 3, 7, 1], [4, 3], 0),
        on_cpu::nearest,
    );
    assert_agrees(resize(Profile::Bilinear, [2, 9]), on_cpu::resize::<u8, f32>);
    assert_agrees(
        resize(Profile::CatmullRom, [35, 11]),
        on_cpu::resize::<u8, f32>,
    );
    let turned = Positions::Affine([[1 << 30, 3 << 30, -1 << 31], [3 << 30, -1 << 29, 1 << 32]]);
    for profile in [Profile::Bilinear, Profile::Lanczos3] {
        assert_agrees(
            plan::<f32>(Work::Warp(profile, turned), [1, 3, 9, 2], [7, 8], 0),
            on_cpu::warp::<u8, f32>,
        );
    }
}

#[test]
fn ptxas_takes_the_kernels_with_few_spills() {
    for channels in [1, 3] {
        let (shape, from) = ([1, 1000, 1000, channels], [3000; 2]);
        let plans = [
            filter::<f32>(Fold::Separable, [5, 5], shape, 0),
            filter::<f32>(Fold::Separable, [73, 73], shape, 1),
            filter::<u8>(Fold::Separable, [3, 3], shape, 0),
            filter::<f32>(Fold::Window, [3, 3], shape, 0),
            filter::<u8>(Fold::Median(8), [3, 3], shape, 0),
            filter::<u8>(Fold::Median(8), [5, 5], shape, 0),
            filter::<u32>(Fold::Sums, [31, 31], shape, 0),
            plan::<f32>(Work::Resize(Profile::Bilinear), shape, from, 0),
            plan::<f32>(Work::Resize(Profile::Triangle), shape, from, 0),
            plan::<f32>(
                Work::Warp(Profile::Bilinear, Positions::Affine([[0; 3]; 2])),
                shape,
                from,
                0,
            ),
        ];
        for (nth, mut plan) in plans.into_iter().enumerate() {
            if plan.method.working == f32::DTYPE {
                plan.programs[1]
                    .steps
                    .push(Step::call(Function::of::<SaturatingCast<f32, u8>>(), &[0]));
                (plan.programs[1].results[0], plan.nest.walks[1].source) =
                    (1, Source::Memory(u8::DTYPE));
            }
            let collector = Collector::on(Target::Sm80);
            start(&plan, &collector).unwrap();
            for source in collector.modules.borrow().values() {
                let what = format!("kernel {nth} of {channels} channels");
                let Some(reports) = ptxas::assemble(&what, source) else {
                    return;
                };
                // One more block on a multiprocessor gains more than these cost.
                let frames = reports
                    .lines()
                    .filter_map(|line| line.trim().split_once(" bytes stack frame"));
                let largest = frames
                    .map(|(bytes, _)| bytes.parse::<usize>().unwrap())
                    .max();
                assert!(
                    largest.is_some_and(|bytes| bytes <= 128),
                    "{what}: {reports}"
                );
            }
        }
    }
}
