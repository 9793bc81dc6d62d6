//! The GPU's kernels run on the CPU, with the grids and the holes that the host gives them.
//!
//! Expected values come from the definitions in the manual, written as plain recursion and loops.

use std::fmt::Debug;
use std::ops::Range;

use ironwarp_kernels::reducers::{
    self, Accumulator, Deviation, FirstLargest, Highest, Largest, Norm, Product, State, Sum,
};
use ironwarp_kernels::scalar::{Stored, cast};

use super::super::{Pass, run};
use crate::api::array::Elements;
use crate::cuda::runtime::emulated::Emulated;
use crate::dispatch::job::Job;
use crate::memory::storage::Strided;
use crate::plan::{AxisPlan, AxisWork, Program, Reducer};
use crate::{Array, ArrayView, Device, Element, Expr};

/// Numbers of many sizes, so that float sums in another order differ. Many tie for the largest.
pub(super) fn numbers<T: Element>(shape: &[usize]) -> Array<T> {
    let number = |index: usize| {
        let hash = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let size = (hash >> 44) as f64 / (1.0 + f64::from((hash >> 36) as u8));
        cast::<f64, T>(size.min(60_000.0) + 0.1)
    };
    let values: Vec<T> = (0..shape.iter().product()).map(number).collect();
    array(shape, &values)
}

pub(super) fn array<T: Element>(shape: &[usize], values: &[T]) -> Array<T> {
    Array::from_slice(&Device::cpu(), values)
        .unwrap()
        .into_shape(shape)
        .unwrap()
}

pub(super) fn memory<T: Element>(array: &Array<T>) -> Range<usize> {
    let range = array.as_slice().unwrap().as_ptr_range();
    range.start.expose_provenance()..range.end.expose_provenance()
}

/// The elements of each line of a matrix.
fn lines_of<T: Element>(x: ArrayView<'_, T>, axis: usize) -> Vec<Vec<T>> {
    let line = |index| x.index_axis(1 - axis, index).unwrap().to_vec().unwrap();
    (0..x.shape()[1 - axis]).map(line).collect()
}

pub(super) fn assert_same_bits<T: Stored + Debug>(found: &[T], expected: &[T], what: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_same = found.to_register() == expected.to_register();
        assert!(is_same, "{what:?}, at {index}: {found:?}, not {expected:?}");
    }
}

/// Runs `plan` with the kernels of a small pass, or with fitted ones.
fn launch(plan: &AxisPlan<'_>, is_small: bool, memory: Vec<Range<usize>>) {
    // SAFETY: the test owns the arrays, and a plan stores only to its output.
    let queue = unsafe { Emulated::over(memory) };
    run(
        &queue,
        Pass {
            is_small,
            ..Pass::of(plan)
        },
        plan.work,
    )
    .unwrap();
}

/// Runs `work` with each of `inputs` as a result of its program.
fn execute(
    is_small: bool,
    inputs: &[&Strided<'_>],
    (along, work): (u8, AxisWork<'_>),
    out: &Strided<'_>,
    memory: Vec<Range<usize>>,
) {
    let mut job = Job::default();
    job.program.results = inputs.iter().map(|input| job.input(input)).collect();
    let plan = job.plan_lines(&inputs[0].layout, along, work, out);
    launch(&plan.unwrap().unwrap(), is_small, memory);
}

fn tree<R: reducers::Reducer>(items: &[R::Item], first: usize) -> State<R> {
    if let [only] = items {
        return R::lift(*only, first as u64);
    }
    let half = items.len().next_power_of_two() / 2;
    R::join(
        tree::<R>(&items[..half], first),
        tree::<R>(&items[half..], first + half),
    )
}

/// Folds `view` of `x` along all but its first `kept` axes.
fn check_fold_of<R: reducers::Reducer<Item: Element, Output: Element>>(
    x: &Array<R::Item>,
    view: ArrayView<'_, R::Item>,
    kept: usize,
) {
    let (reducer, mut shape) = (Reducer::of::<R>(), view.shape().to_vec());
    let len = shape[kept..].iter().product();
    shape[kept..].fill(1);
    let work = AxisWork::Reduce {
        reducer,
        finish: &Program::copying([reducer.output]),
    };
    let result = |line| R::finish(tree::<R>(line, 0));
    let elements = view.to_vec().unwrap();
    let expected: Vec<_> = elements.chunks(len).map(result).collect();
    for is_small in [true, false] {
        let out = Array::<R::Output>::zeros(&Device::cpu(), &shape[..]).unwrap();
        let memory = vec![memory(x), memory(&out)];
        execute(
            is_small,
            &[view.raw()],
            (u8::MAX << kept, work),
            out.raw(),
            memory,
        );
        assert_same_bits(
            &out.to_vec().unwrap(),
            &expected,
            (R::NAME, view.shape(), is_small),
        );
    }
}

fn check_fold<R: reducers::Reducer<Item: Element, Output: Element>>(
    shape: [usize; 2],
    axis: usize,
) {
    let x = numbers::<R::Item>(&shape);
    check_fold_of::<R>(&x, if axis == 0 { x.t() } else { x.view() }, 1);
}

#[test]
fn sums_follow_the_tree_in_every_shape_of_block() {
    for len in [1, 5, 2048, 2049, 8192, 8193, 20_001] {
        check_fold::<Sum<f32>>([1, len], 1);
    }
    for shape in [
        [300, 3],
        [9, 64],
        [3, 1000],
        [2, 9001],
        [70, 40],
        [1100, 8],
        [2, 36],
        [1500, 34],
    ] {
        (0..2).for_each(|axis| check_fold::<Sum<f32>>(shape, axis));
    }
}

#[test]
fn every_reducer_follows_the_tree() {
    for (shape, axis) in [([1, 9000], 1), ([5, 203], 1), ([530, 12], 0)] {
        check_fold::<Sum<u64>>(shape, axis);
        check_fold::<Sum<f64>>(shape, axis);
        check_fold::<Product<u64>>(shape, axis);
        check_fold::<Largest<u32>>(shape, axis);
        check_fold::<FirstLargest<u32>>(shape, axis);
        check_fold::<FirstLargest<u64>>(shape, axis);
        check_fold::<Deviation<f32>>(shape, axis);
        check_fold::<Deviation<f64>>(shape, axis);
        check_fold::<Norm>(shape, axis);
    }
}

#[test]
fn a_line_may_end_anywhere_in_a_run() {
    for len in (1..=17).chain([31, 33, 99]) {
        check_fold::<Sum<f32>>([35, len], 1);
    }
    for len in [3, 7, 21] {
        check_fold::<FirstLargest<u32>>([35, len], 1);
        check_fold::<Deviation<f32>>([35, len], 1);
        check_fold::<Deviation<f32>>([len, 6], 0);
    }
    check_fold::<Sum<f32>>([8, 2051], 1);
    check_fold::<Deviation<f32>>([9, 100], 1);
    check_fold::<Deviation<f32>>([9, 224], 1);
    check_fold::<Deviation<f32>>([139, 32], 0);
}

#[test]
fn lines_of_several_axes_follow_the_tree() {
    for shape in [[67, 9], [128, 5], [77, 33]] {
        let (floats, keys) = (numbers::<f32>(&shape), numbers::<u32>(&shape));
        check_fold_of::<Sum<f32>>(&floats, floats.t(), 0);
        check_fold_of::<Deviation<f32>>(&floats, floats.t(), 0);
        check_fold_of::<FirstLargest<u32>>(&keys, keys.t(), 0);
    }
    let (floats, keys) = (
        numbers::<f32>(&[2, 3, 53, 6]),
        numbers::<u32>(&[2, 3, 53, 6]),
    );
    for order in [[0, 3, 1, 2], [0, 1, 3, 2], [1, 3, 0, 2]] {
        check_fold_of::<Sum<f32>>(&floats, floats.permute(order).unwrap(), 1);
        check_fold_of::<FirstLargest<u32>>(&keys, keys.permute(order).unwrap(), 1);
    }
    let floats = numbers::<f32>(&[40, 60]);
    check_fold_of::<Deviation<f32>>(&floats, floats.slice_axis(1, 1..58).unwrap(), 0);
    let keys = numbers::<u32>(&[7, 60]);
    let inner = keys.slice_axis(1, 1..58).unwrap();
    check_fold_of::<Largest<u32>>(&keys, inner, 0);
    check_fold_of::<FirstLargest<u32>>(&keys, inner, 0);
}

#[test]
fn a_thread_joins_its_sixteen_turns_as_a_tree() {
    // Many words of state ask for long chunks, and few threads along them take many turns.
    check_fold::<Deviation<f64>>([1100, 32], 0);
}

/// The sum before an element is that of the subtrees on its left, from the largest.
fn running<R: reducers::Reducer>(line: &[R::Item]) -> Vec<R::Output> {
    let mut before = vec![R::IDENTITY];
    for end in 1..line.len() {
        let start = end & (end - 1);
        before.push(R::join(before[start], tree::<R>(&line[start..end], 0)));
    }
    let with_own = |(before, &own)| R::finish(R::join(before, R::lift(own, 0)));
    before.into_iter().zip(line).map(with_own).collect()
}

fn check_scan<T: Element + Accumulator>(shape: [usize; 2], axis: usize) {
    check_scan_of::<T, Sum<T>>(&numbers(&shape), axis);
}

fn check_scan_of<T: Element, R: reducers::Reducer<Item = T, Output = T>>(
    x: &Array<T>,
    axis: usize,
) {
    let shape = x.shape();
    let work = AxisWork::Scan {
        reducer: Reducer::of::<R>(),
        finish: &Program::copying([T::DTYPE]),
    };
    for is_small in [true, false] {
        let out = numbers::<T>(shape);
        let memory = vec![memory(x), memory(&out)];
        execute(is_small, &[x.raw()], (1 << axis, work), out.raw(), memory);
        for (found, line) in lines_of(out.view(), axis)
            .iter()
            .zip(lines_of(x.view(), axis))
        {
            assert_same_bits(found, &running::<R>(&line), (shape, axis, is_small));
        }
    }
}

#[test]
fn scans_with_a_hole_for_each_join_follow_the_tree() {
    for (shape, axis) in [
        ([1, 9001], 1),
        ([2, 4200], 1),
        ([70, 3], 1),
        ([9, 64], 1),
        ([530, 8], 0),
    ] {
        let x = numbers::<f32>(&shape);
        check_scan_of::<_, Product<f32>>(&(1.0 + x.sin() / 64.0).eval().unwrap(), axis);
        let rising = Expr::index(x.device(), shape) * 99 + x.cast::<u64>();
        check_scan_of::<_, Largest<u64>>(&rising.eval().unwrap(), axis);
    }
}

/// Folds one input with both reducers in one pass.
fn check_pair<T: Element, A, B>(shape: [usize; 2], axis: usize)
where
    A: reducers::Reducer<Item = T, Output: Element>,
    B: reducers::Reducer<Item = T, Output: Element>,
{
    fn check<R: reducers::Reducer<Item: Element, Output: Element>>(
        x: &Array<R::Item>,
        axis: usize,
        out: &Array<R::Output>,
    ) {
        let result = |line: Vec<_>| R::finish(tree::<R>(&line, 0));
        let expected: Vec<_> = lines_of(x.view(), axis).into_iter().map(result).collect();
        assert_same_bits(
            &out.to_vec().unwrap(),
            &expected,
            (R::NAME, x.shape(), axis),
        );
    }
    let (x, mut kept) = (numbers::<T>(&shape), shape);
    kept[axis] = 1;
    let reducers = &[Reducer::of::<A>(), Reducer::of::<B>()];
    let finishes = &reducers.map(|reducer| Program::copying([reducer.output]));
    let mut job = Job::default();
    job.program.results = [job.input(x.raw()); 2].into_iter().collect();
    for is_small in [true, false] {
        let (a, b) = (numbers::<A::Output>(&kept), numbers::<B::Output>(&kept));
        let work = AxisWork::ReduceEach { reducers, finishes };
        let plan = job.plan_outputs(&x.raw().layout, 1 << axis, work, &[a.raw(), b.raw()]);
        launch(
            &plan.unwrap().unwrap(),
            is_small,
            vec![memory(&x), memory(&a), memory(&b)],
        );
        check::<A>(&x, axis, &a);
        check::<B>(&x, axis, &b);
    }
}

#[test]
fn reducers_that_share_a_kernel_follow_their_trees() {
    for (shape, axis) in [([1, 9000], 1), ([5, 203], 1), ([64, 3], 1), ([530, 12], 0)] {
        check_pair::<u32, Largest<u32>, FirstLargest<u32>>(shape, axis);
        check_pair::<u64, Sum<u64>, Largest<u64>>(shape, axis);
        check_pair::<f32, Sum<f32>, Sum<f32>>(shape, axis);
        check_pair::<f64, Norm, Deviation<f64>>(shape, axis);
    }
}

#[test]
fn scans_follow_the_tree_in_every_shape_of_block() {
    for shape in [
        [1, 1],
        [1, 16385],
        [300, 3],
        [9, 64],
        [5, 128],
        [3, 1000],
        [70, 40],
        [1100, 8],
        [2, 36],
    ] {
        (0..2).for_each(|axis| check_scan::<f32>(shape, axis));
    }
    for (shape, axis) in [([2, 8200], 1), ([4, 50], 1), ([530, 6], 0)] {
        check_scan::<f64>(shape, axis);
        check_scan::<u64>(shape, axis);
    }
}

#[test]
fn a_scan_looks_back_through_two_levels() {
    check_scan::<f64>([1, 34 * 8192 + 5], 1);
}

#[test]
fn every_thread_of_a_row_gets_its_fold() {
    let shapes = [
        [40, 3],
        [33, 8],
        [9, 13],
        [9, 64],
        [5, 101],
        [3, 1025],
        [2, 768],
        [1, 4096],
        [1, 9001],
    ];
    for (shape, is_small) in shapes
        .into_iter()
        .flat_map(|shape| [(shape, true), (shape, false)])
    {
        let (x, out) = (numbers::<f32>(&shape), numbers::<f32>(&shape));
        let check = |folded: Expr<'_, f32>, of_line: fn(&[f32]) -> f32| {
            let (job, layout) = folded.to_job().unwrap();
            let plan = job.plan_lines(&layout, 0b10, AxisWork::Store, out.raw());
            launch(
                &plan.unwrap().unwrap(),
                is_small,
                vec![memory(&x), memory(&out)],
            );
            let each = |line: Vec<f32>| vec![of_line(&line); line.len()];
            let expected: Vec<f32> = lines_of(x.view(), 1).into_iter().flat_map(each).collect();
            assert_same_bits(&out.to_vec().unwrap(), &expected, (shape, is_small));
        };
        check(x.expr().fold::<Sum<f32>>(), |line| {
            tree::<Sum<f32>>(line, 0).0
        });
        check(x.expr().fold::<Highest<f32>>(), |line| {
            line.iter().copied().fold(0.0, f32::max)
        });
    }
}
