//! Elementwise launches with no GPU: whole grids are swept on the CPU, and kernels are assembled.

use std::collections::{HashMap, HashSet};

use ironwarp_kernels::ops::THREADS;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::geometry::MapLaunch;
use crate::api::array::Elements;
use crate::api::image::channels::scaled;
use crate::cuda::codegen::emulator::Emulator;
use crate::cuda::codegen::{Access, Reg};
use crate::cuda::ptxas;
use crate::cuda::runtime::cache::Key;
use crate::cuda::runtime::launch::Launch;
use crate::dispatch::job::Job;
use crate::{Array, ArrayView, Device, Element, Expr, MAX_INPUTS, MAX_OPERATIONS, f16};

/// A thousandth of an H100's, so that small frames count as large.
const CACHE_BYTES: usize = 50 << 10;

/// Visits the launches that a GPU would use to store `value` in `out`.
fn launches<T: Element>(
    value: &Expr<'_, T>,
    out: &ArrayView<'_, T>,
    mut visit: impl FnMut(&MapLaunch<'_>),
) {
    let mut job = Job::default();
    let result = value.lower(&mut job).unwrap();
    job.program.results.push(result);
    let mut plan = job.plan_map([out.raw()]).unwrap().unwrap();
    let start = &mut |launch: &MapLaunch<'_>| {
        visit(launch);
        Ok(())
    };
    MapLaunch::for_each(&mut plan, CACHE_BYTES, start).unwrap();
}

fn pick<T: Copy>(rng: &mut TestRng, options: &[T]) -> T {
    options[rng.next_u32() as usize % options.len()]
}

/// An offset and strides for `shape`: permuted, padded, flipped, and for an input, broadcast.
fn random_layout(rng: &mut TestRng, shape: &[usize], is_input: bool) -> (usize, Vec<isize>, usize) {
    let mut order: Vec<usize> = (0..shape.len()).rev().collect();
    if rng.next_u32().is_multiple_of(2) {
        let start = rng.next_u32() as usize % 2 % shape.len();
        let turn = rng.next_u32() as usize % (shape.len() - start);
        order[start..].rotate_left(turn);
    }
    let (mut strides, mut span) = (vec![0; shape.len()], pick(rng, &[1, 1, 1, 1, 1, 2]));
    let mut offset = pick(rng, &[0, 0, 0, 1, 3, 4]);
    for axis in order {
        match rng.next_u32() % 10 {
            0 if is_input => continue,
            1 => (strides[axis], offset) = (-(span as isize), offset + span * (shape[axis] - 1)),
            _ => strides[axis] = span as isize,
        }
        span *= shape[axis];
        span = pick(
            rng,
            &[span, span, span, span + 1, span.next_multiple_of(16)],
        );
    }
    (offset, strides, span + 4)
}

fn random_shape(rng: &mut TestRng) -> Vec<usize> {
    if rng.next_u32().is_multiple_of(4) {
        return vec![
            pick(rng, &[5, 32, 36]),
            pick(rng, &[33, 48]),
            pick(rng, &[2, 3, 3, 4]),
        ];
    }
    loop {
        let extents = [1, 2, 3, 3, 4, 5, 8, 16, 33, 64, 67, 130, 256, 1031];
        let shape: Vec<usize> = (0..pick(rng, &[1, 2, 2, 2, 3, 3, 5]))
            .map(|_| pick(rng, &extents))
            .collect();
        if shape.iter().product::<usize>() < 5000 {
            return shape;
        }
    }
}

/// Calls `check` with copies between random layouts.
fn random_copies<T: Element>(
    cases: usize,
    mut check: impl FnMut(ArrayView<'_, T>, ArrayView<'_, T>, &[T]),
) {
    let rng = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[size_of::<T>() as u8; 32]);
    for _ in 0..cases {
        let shape = random_shape(rng);
        let [(from, from_data), (to, to_data)] = [true, false].map(|is_input| {
            let (offset, strides, len) = random_layout(rng, &shape, is_input);
            let data: Vec<T> = (0..len).map(|_| T::from_register(rng.next_u64())).collect();
            (
                (offset, strides),
                Array::from_slice(&Device::cpu(), &data).unwrap(),
            )
        });
        let from_data = from_data.as_slice().unwrap();
        let from = ArrayView::from_parts(from_data, from.0, &shape, from.1).unwrap();
        check(
            from,
            ArrayView::from_parts(to_data.as_slice().unwrap(), to.0, &shape, to.1).unwrap(),
            from_data,
        );
    }
}

/// The address of each element, by plain arithmetic.
fn addresses<T: Element>(view: &ArrayView<'_, T>) -> Vec<*const T> {
    let axes = view.shape().iter().zip(view.strides());
    axes.fold(vec![view.as_ptr()], |starts, (&extent, &stride)| {
        let along =
            |start: *const T| (0..extent as isize).map(move |i| start.wrapping_offset(i * stride));
        starts.into_iter().flat_map(along).collect()
    })
}

fn sweep_copies<T: Element + bytemuck::Pod>(seen: &mut HashSet<(Access, bool, bool)>) {
    random_copies::<T>(600, |from, to, memory| {
        let memory = memory.as_ptr_range();
        let readable = memory.start.addr()..memory.end.addr();
        let mut gpu = Emulator::new(HashMap::new(), vec![readable]);
        launches(&from.expr(), &to, |launch| {
            let form = &launch.form;
            seen.extend(
                form.operands
                    .forms
                    .iter()
                    .map(|operand| (operand.access, form.tiled.is_some(), form.drifts)),
            );
            gpu.arguments.clear();
            launch
                .arguments(&mut |name, value| assert!(gpu.arguments.insert(name, value).is_none()));
            let gpu = std::cell::RefCell::new(&mut gpu);
            for (block, thread) in
                (0..launch.grid.blocks() as u32).flat_map(|b| (0..THREADS).map(move |t| (b, t)))
            {
                launch.grid.run(
                    block,
                    thread,
                    |element| launch.join_rim(*gpu.borrow_mut(), Reg::Constant(element)),
                    |first| launch.join_patches(*gpu.borrow_mut(), Reg::Constant(first)),
                );
            }
        });
        let mut expected = HashMap::new();
        for (source, target) in addresses(&from).into_iter().zip(addresses(&to)) {
            // SAFETY: the view's elements are valid.
            expected.extend(
                (target.addr()..).zip(bytemuck::bytes_of(unsafe { &*source }).iter().copied()),
            );
        }
        assert!(
            gpu.stored == expected,
            "{:?} to {:?}",
            from.raw().layout,
            to.raw().layout
        );
    });
}

#[test]
fn every_element_is_written_once_with_aligned_accesses() {
    let mut seen = HashSet::new();
    sweep_copies::<u8>(&mut seen);
    sweep_copies::<u16>(&mut seen);
    sweep_copies::<u32>(&mut seen);
    sweep_copies::<u64>(&mut seen);
    use Access::*;
    let pixels = |back_rows, back_lanes, aligned| Interleaved {
        back_rows,
        back_lanes,
        aligned,
    };
    let plain = [
        Single,
        Lanes,
        Reversed,
        Unaligned,
        pixels(false, false, true),
        pixels(false, true, false),
        pixels(true, false, false),
    ]
    .map(|access| (access, false, false));
    for case in plain.into_iter().chain([
        (Rows, true, false),
        (pixels(false, false, true), true, false),
        (Single, true, false),
        (Lanes, false, true),
    ]) {
        assert!(seen.contains(&case), "no case of {case:?}");
    }
}

fn zeros<T: Element>(shape: &[usize]) -> Array<T> {
    Array::zeros(&Device::cpu(), shape).unwrap()
}

/// The modules that evaluating `value` would compile.
fn sources<T: Element>(value: Expr<'_, T>) -> Vec<String> {
    let mut sources = Vec::new();
    launches(&value, &zeros(&value.shape().unwrap()).view(), |launch| {
        sources.push(launch.source())
    });
    sources
}

#[test]
fn new_scalars_and_sizes_reuse_the_kernel() {
    let key = |len: usize, factor: f32| {
        let (x, y, mut key) = (zeros::<f32>(&[len]), zeros::<f32>(&[len]), Key::default());
        launches(&(factor * &x + 2.0), &y.view(), |launch| {
            launch.describe(&mut key)
        });
        std::hash::Hasher::finish(&key)
    };
    for (len, factor) in [(1, 2.0), (3, 0.0), (1025, f32::NAN), (1 << 20, 2.0)] {
        assert_eq!(key(len, factor), key(1000, 1.5), "{len} elements");
    }
}

#[test]
fn a_shared_value_is_computed_once() {
    let x = zeros::<f32>(&[64]);
    let count = |value: Expr<'_, f32>| sources(value)[0].matches("fma.rn.f32").count();
    let (once, shared) = (count(x.exp()), x.exp());
    assert!(once > 0);
    assert_eq!(count(&shared + &shared), once);
    assert_eq!(count(x.exp() + x.exp()), once);
}

#[test]
fn contiguous_and_pitched_data_take_16_byte_accesses() {
    let (x, pitched) = (zeros::<f32>(&[8, 64]), zeros::<f32>(&[8, 80]));
    let source = &sources(&x + pitched.slice_axis(1, 4..68).unwrap())[0];
    assert_eq!(
        source.matches("ld.global.v4").count(),
        2 * source.matches("st.global.v4").count()
    );
    assert!(source.contains("st.global.v4"));
}

#[test]
fn only_many_frames_that_fit_the_cache_go_plane_by_plane() {
    for (frames, pixels, is_streamed) in [
        (8, 2048, true),
        (8, 2051, true),
        (2, 2048, false),
        (32, 512, false),
        (8, 8192, false),
    ] {
        let batch = zeros::<u8>(&[frames, pixels, 3]);
        let source = &sources(batch.permute([0, 2, 1]).unwrap().cast::<f32>())[0];
        assert_eq!(
            source.contains("st.global.cs"),
            is_streamed,
            "{frames} of {pixels}"
        );
        ptxas::assembles_cleanly("frames", source);
    }
    let batch = zeros::<u8>(&[8, 2048, 3]);
    let planes = batch.permute([0, 2, 1]).unwrap().cast::<f32>();
    assert!(!sources((planes / 255.0 - 0.5) / 0.2)[0].contains("st.global.cs"));
}

#[test]
fn normalizing_is_light_enough_to_go_plane_by_plane() {
    let (batch, planes) = (zeros::<u8>(&[8, 2048, 3]), zeros::<f32>(&[8, 3, 2048]));
    let value: Expr<'_, f32> = scaled(
        batch.device(),
        batch.expr(),
        &[0.1, 0.2, 0.3],
        &[1.0, 2.0, 3.0],
    );
    let mut is_streamed = false;
    launches(&value, &planes.permute([0, 2, 1]).unwrap(), |launch| {
        is_streamed |= launch.joined().finish().contains("st.global.cs");
    });
    assert!(is_streamed);
}

#[test]
fn ptxas_takes_a_kernel_that_starts_early() {
    let (x, out) = (zeros::<f32>(&[64]), zeros::<f32>(&[64]));
    launches(&x.sin(), &out.view(), |launch| {
        let mut ptx = launch.joined();
        ptx.wait_for_earlier_kernels();
        let source = ptx.finish();
        assert!(source.contains("griddepcontrol.wait"));
        ptxas::assembles_cleanly("an early start", &source);
    });
}

#[test]
fn ptxas_takes_formulas_without_spills() {
    let (x, y, d) = (
        zeros::<f32>(&[64, 64]),
        zeros::<f32>(&[64]),
        zeros::<f64>(&[64, 64]),
    );
    let (bytes, halves, pixels) = (
        zeros::<u8>(&[64, 64]),
        zeros::<f16>(&[64, 1]),
        zeros::<u8>(&[2, 64, 64, 3]),
    );
    let t = 1.23 * &x + &y;
    let mixed = (x.sin() + bytes.cast::<f32>() * halves.cast::<f32>()).cast::<f64>() / d.t()
        + y.cast::<f64>();
    let channels = zeros::<f32>(&[3, 1, 1]);
    let noise = Expr::<f64>::normal(&Device::cpu(), [64, 64], 1);
    let modules = [
        sources((-t.square()).exp() * &x + &y),
        sources(mixed.tan()),
        sources(
            Expr::select(x.gt(0.0) & bytes.ne(3), x.powf(&y), x.erf() % 3.0)
                .saturating_cast::<u8>(),
        ),
        sources((pixels.permute([0, 3, 1, 2]).unwrap().cast::<f32>() - &channels).cast::<f16>()),
        sources((noise * d.ln()).exp().atan2(&d)),
        sources(bytes.t() / &bytes),
    ];
    let _ = modules
        .iter()
        .flatten()
        .all(|source| ptxas::assembles_cleanly("a formula", source));
}

#[test]
fn ptxas_takes_random_layouts_without_spills() {
    fn of_type<T: Element>() {
        let mut modules = HashMap::new();
        random_copies::<T>(24, |from, to, _| {
            launches(&from.maximum(T::default()), &to, |launch| {
                let known = modules.insert(launch.key(), launch.source());
                assert!(
                    known.is_none_or(|known| known == launch.source()),
                    "two kernels have one key"
                );
            });
        });
        let _ = modules
            .values()
            .all(|source| ptxas::assembles_cleanly("a layout", source));
    }
    of_type::<u8>();
    of_type::<f16>();
    of_type::<f32>();
    of_type::<i64>();
}

#[test]
fn ptxas_takes_a_formula_at_the_limits() {
    let arrays: Vec<_> = (0..MAX_INPUTS).map(|_| zeros::<f32>(&[64])).collect();
    let chain = arrays
        .iter()
        .cycle()
        .take(MAX_OPERATIONS / 4)
        .fold(arrays[0].expr(), |sum, x| (sum * 0.5 + x).sin().abs());
    ptxas::assemble("the longest formula", &sources(chain)[0]);
}
