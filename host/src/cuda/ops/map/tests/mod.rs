//! Elementwise launches with no GPU: whole grids are swept on the CPU.

mod assembled;
mod concatenate;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use ironwarp_kernels::ops::THREADS;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::flat::{FlatLaunch, Motion};
use super::geometry::PatchLaunch;
use super::launch::{MapLaunch, Order};
use crate::api::array::Elements;
use crate::api::image::channels::scaled;
use crate::cuda::codegen::emulator::Emulator;
use crate::cuda::codegen::{Access, Reg};
use crate::cuda::ptxas;
use crate::cuda::runtime::launch::Launch;
use crate::dispatch::job::Job;
use crate::sys::cache::Key;
use crate::{Array, ArrayView, Device, Element, Expr, MAX_INPUTS, MAX_OPERATIONS, Number, f16};

/// A thousandth of an H100's, so that small frames count as large.
const CACHE_BYTES: usize = 50 << 10;

/// Visits the launch that a GPU with that cache would use to store `value` in `out`.
fn with_launch_on<T: Element, R>(
    cache_bytes: usize,
    value: &Expr<'_, T>,
    out: &ArrayView<'_, T>,
    visit: impl FnOnce(&mut MapLaunch<'_>) -> R,
) -> R {
    let mut job = Job::default();
    let result = value.lower(&mut job).unwrap();
    job.program.results.push(result);
    let mut plan = job.plan_map([out.raw()]).unwrap().unwrap();
    visit(&mut MapLaunch::new(&mut plan, cache_bytes))
}

fn with_launch<T: Element, R>(
    value: &Expr<'_, T>,
    out: &ArrayView<'_, T>,
    visit: impl FnOnce(&mut MapLaunch<'_>) -> R,
) -> R {
    with_launch_on(CACHE_BYTES, value, out, visit)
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

/// Runs every thread of a launch that reads `memory`, and returns the bytes that they store.
fn emulate<T>(launch: &MapLaunch<'_>, memory: &[T]) -> HashMap<usize, u8> {
    let memory = memory.as_ptr_range();
    let readable = memory.start.addr()..memory.end.addr();
    let mut gpu = Emulator::new(HashMap::new(), vec![readable]);
    launch.arguments(&mut |name, value| assert!(gpu.arguments.insert(name, value).is_none()));
    let (grid, gpu) = (launch.grid, RefCell::new(gpu));
    for (block, thread) in (0..grid.blocks() as u32).flat_map(|b| (0..THREADS).map(move |t| (b, t)))
    {
        grid.run(
            block,
            thread,
            |element| launch.join_rim(&mut *gpu.borrow_mut(), Reg::Constant(element)),
            |first| launch.join_patches(&mut *gpu.borrow_mut(), Reg::Constant(first)),
        );
    }
    gpu.into_inner().stored
}

/// The bytes of `out` once it holds `values`, by address.
fn holding<T: Element + bytemuck::Pod>(out: &ArrayView<'_, T>, values: &[T]) -> HashMap<usize, u8> {
    let places = addresses(out).into_iter().zip(values);
    let bytes =
        |(place, value): (*const T, &T)| (place.addr()..).zip(bytemuck::bytes_of(value).to_vec());
    places.flat_map(bytes).collect()
}

fn elements<T: Element>(view: &ArrayView<'_, T>) -> Vec<T> {
    // SAFETY: the view's elements are valid.
    let read = |address: *const T| unsafe { *address };
    addresses(view).into_iter().map(read).collect()
}

/// The kinds of access that a sweep has come across.
#[derive(Default)]
struct Seen {
    /// With whether the launch is tiled, and whether it drifts.
    in_patches: HashSet<(Access, bool, bool)>,
    /// With whether the access is whole, and whether indices are long.
    flat: HashSet<(Motion, bool, bool)>,
    steps_back: bool,
    streams: bool,
}

fn sweep_copies<T: Element + bytemuck::Pod>(seen: &mut Seen) {
    let mut is_long = [false, false, true].into_iter().cycle();
    random_copies::<T>(600, |from, to, memory| {
        let stored = with_launch(&from.expr(), &to, |launch| {
            // The arithmetic of huge arrays serves small ones too.
            let long = is_long.next().unwrap();
            seen.streams |= launch.streams > 1 && launch.grid.blocks() > 2 * launch.streams as u64;
            match &mut launch.order {
                Order::Patches(PatchLaunch { form, .. }) => {
                    form.long = long;
                    let accesses = form.operands.forms.iter().map(|operand| operand.access);
                    let kind = |access| (access, form.tiled.is_some(), form.drifts);
                    seen.in_patches.extend(accesses.map(kind));
                    seen.steps_back |= form.steps_back;
                }
                Order::Flat(FlatLaunch { form, .. }) => {
                    form.long = long;
                    let operands = form.operands.iter();
                    (seen.flat).extend(operands.map(|form| (form.motion, form.whole, long)));
                }
            }
            emulate(launch, memory)
        });
        assert!(
            stored == holding(&to, &elements(&from)),
            "{:?} to {:?}",
            from.raw().layout,
            to.raw().layout
        );
    });
}

#[test]
fn every_element_is_written_once_with_aligned_accesses() {
    let mut seen = Seen::default();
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
        assert!(seen.in_patches.contains(&case), "no case of {case:?}");
    }
    for (motion, whole) in [
        (Motion::Dense, true),
        (Motion::Strided, true),
        (Motion::Strided, false),
    ] {
        for long in [false, true] {
            let case = (motion, whole, long);
            assert!(seen.flat.contains(&case), "no case of {case:?}");
        }
    }
    for motion in [Motion::Still, Motion::ByRow] {
        assert!(
            seen.flat.contains(&(motion, false, false)),
            "no case of {motion:?}"
        );
    }
    assert!(seen.steps_back && seen.streams);
}

#[test]
fn a_second_output_may_have_any_layout_and_a_narrower_type() {
    let rng = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    random_copies::<u64>(300, |from, to, memory| {
        let (offset, strides, len) = random_layout(rng, from.shape(), false);
        let room = zeros::<u32>(&[len]);
        let narrow =
            ArrayView::from_parts(room.as_slice().unwrap(), offset, from.shape(), strides).unwrap();
        let mut job = Job::default();
        let whole = job.input(from.raw());
        job.program.results = [whole, job.cast::<u64, u32>(whole)].into_iter().collect();
        let mut plan = job.plan_map([to.raw(), narrow.raw()]).unwrap().unwrap();
        let values = elements(&from);
        let mut expected = holding(&to, &values);
        expected.extend(holding(
            &narrow,
            &Vec::from_iter(values.iter().map(|&value| value as u32)),
        ));
        let stored = emulate(&MapLaunch::new(&mut plan, CACHE_BYTES), memory);
        assert!(
            stored == expected,
            "{:?} beside {:?}",
            narrow.raw().layout,
            to.raw().layout
        );
    });
}

/// The views of `x` that a stencil of this many rows and columns reads.
fn shifted<T: Element>(x: ArrayView<'_, T>, window: [usize; 2]) -> Vec<ArrayView<'_, T>> {
    let axes = [x.rank() - 2, x.rank() - 1];
    let view = |shift: [usize; 2]| {
        (0..2).fold(x, |view, i| {
            let len = x.shape()[axes[i]] + 1 - window[i];
            view.slice_axis(axes[i], shift[i]..shift[i] + len).unwrap()
        })
    };
    let shifts = (0..window[0]).flat_map(|row| (0..window[1]).map(move |column| [row, column]));
    shifts.map(view).collect()
}

#[test]
fn a_stencil_gives_each_view_its_own_elements() {
    let rng = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let mut rows_seen = HashSet::new();
    for _ in 0..40 {
        let window = pick(rng, &[[3, 3], [1, 4], [5, 1], [2, 2], [1, 3]]);
        let shape = [
            pick(rng, &[1, 2]),
            pick(rng, &[5, 12, 21]),
            pick(rng, &[9, 19, 34, 35]),
        ];
        let data: Vec<u32> = (0..shape.iter().product())
            .map(|_: usize| rng.next_u32())
            .collect();
        let mut x = ArrayView::from(&data[..]).reshape(shape).unwrap();
        if rng.next_u32().is_multiple_of(3) {
            x = x.flip(1).unwrap();
        }
        let mut views = shifted(x, window);
        let first = rng.next_u32() as usize % views.len();
        views.rotate_left(first);
        let least = (views[1..].iter()).fold(views[0].expr(), |least, &view| {
            Expr::select(view.lt(&least), view, &least)
        });
        let values: Vec<Vec<u32>> = views.iter().map(elements).collect();
        let at = |index: usize| values.iter().map(|view| view[index]).min().unwrap();
        let expected: Vec<u32> = (0..values[0].len()).map(at).collect();
        let out = zeros::<u32>(views[0].shape());
        let stored = with_launch(&least, &out.view(), |launch| {
            if let Order::Patches(PatchLaunch { form, .. }) = &launch.order {
                rows_seen.extend(form.shifts.first().map(|_| form.rows > 1));
            }
            emulate(launch, &data)
        });
        assert!(
            stored == holding(&out.view(), &expected),
            "{window:?} of {shape:?}"
        );
    }
    assert_eq!(rows_seen.len(), 2);
}

#[test]
fn a_stencil_loads_each_element_under_a_patch_once() {
    let x = zeros::<f32>(&[64, 67]);
    let views = shifted(x.view(), [5, 5]);
    let source = source((views[1..].iter()).fold(views[0].expr(), |sum, &view| sum + view));
    let rows = source.matches("st.global").count();
    assert!(rows >= 4);
    assert_eq!(source.matches("ld.global").count(), 5 * (rows + 4));
    ptxas::assembles_cleanly("a stencil", &source);
}

/// The kernels that 1,000 calls of each of several maps of matrices compile on an H100.
fn kernels_for_random_sizes<T: Number>(most: usize) -> Vec<(&'static str, usize)> {
    let rng = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[9; 32]);
    let arrays = [(); 3].map(|()| zeros::<T>(&[(most + 8) * (most + 8)]));
    // As on a GPU. The host's allocator would give another alignment in each run.
    let memory = arrays.each_ref().map(|array| {
        let skipped = array.as_ptr().align_offset(256);
        array.slice(skipped..).unwrap()
    });
    let mut keys: HashMap<&str, HashSet<u64>> = HashMap::new();
    for _ in 0..1000 {
        // Small sizes, which have the most special cases, come up often.
        let mut size = || 1 + rng.next_u32() as usize % (most >> (rng.next_u32() % 8));
        let (rows, columns) = (size(), size());
        let matrix = |number: usize, shape: [usize; 2]| {
            let elements = memory[number].slice(..shape[0] * shape[1]).unwrap();
            elements.reshape(shape).unwrap()
        };
        let (x, out) = (matrix(0, [rows, columns]), matrix(2, [rows, columns]));
        let region = shifted(matrix(1, [rows + 1, columns + 3]), [2, 4])[5];
        let around = shifted(matrix(1, [rows + 2, columns + 2]), [3, 3]);
        for (name, value) in [
            ("copy", x.expr()),
            ("transpose", matrix(1, [columns, rows]).t().expr()),
            ("plus a transpose", x + matrix(1, [columns, rows]).t()),
            ("plus a row", x + matrix(1, [1, columns])),
            ("plus a column", x + matrix(1, [rows, 1])),
            ("outer sum", matrix(0, [rows, 1]) + matrix(1, [1, columns])),
            ("region", region.expr()),
            ("mirror", x.flip(1).unwrap().expr()),
            ("stencil", around[1] + around[3] + around[5] + around[7]),
        ] {
            let key = with_launch_on(50 << 20, &value, &out, |launch| launch.key());
            keys.entry(name).or_default().insert(key);
        }
    }
    keys.iter()
        .map(|(&name, keys)| (name, keys.len()))
        .collect()
}

#[test]
fn random_sizes_compile_few_kernels() {
    let counts = [
        kernels_for_random_sizes::<u8>(2048),
        kernels_for_random_sizes::<f16>(2048),
        kernels_for_random_sizes::<f32>(2048),
    ];
    // A stencil's patch has two columns or one, which costs it a kernel more.
    let is_few = |&(name, count): &(&str, usize)| count <= 10 + usize::from(name == "stencil");
    assert!(counts.iter().flatten().all(is_few), "{counts:?}");
}

fn zeros<T: Element>(shape: &[usize]) -> Array<T> {
    Array::zeros(&Device::cpu(), shape).unwrap()
}

/// The module that evaluating `value` would compile.
fn source<T: Element>(value: Expr<'_, T>) -> String {
    let out = zeros(&value.shape().unwrap());
    with_launch(&value, &out.view(), |launch| launch.source())
}
