//! Launches along lines with no GPU: their memory is measured, and their kernels are assembled.

use ironwarp_kernels::reducers::{
    self, Deviation, FirstLargest, Highest, Largest, Norm, Product, Sum,
};

use super::super::{Pass, run};
use crate::cuda::ptxas;
use crate::cuda::runtime::collector::Collector;
use crate::dispatch::job::Job;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{AxisWork, Program, Reducer};
use crate::{ArrayView, Element, Expr, f16};

/// Elements that are only planned for, and so need no memory.
pub(super) fn imagined<T: Element>(shape: &[usize]) -> Strided<'static> {
    Strided::on_host((1 << 20) as *const T, Layout::packed(shape).unwrap())
}

pub(super) fn input<T: Element>(shape: &[usize]) -> ArrayView<'static, T> {
    ArrayView::new(imagined::<T>(shape))
}

impl Collector {
    fn plan<T>(&self, items: &Expr<'_, T>, along: u8, work: AxisWork<'_>, out: &Strided<'_>) {
        let (job, layout) = items.to_job().unwrap();
        let plan = job.plan_lines(&layout, along, work, out).unwrap().unwrap();
        run(self, Pass::of(&plan), work).unwrap();
    }

    fn reduce<R: reducers::Reducer<Item: Element, Output: Element>>(
        &self,
        items: Expr<'_, R::Item>,
        along: u8,
    ) {
        let mut shape = items.shape().unwrap();
        (0..shape.len())
            .filter(|axis| along >> axis & 1 == 1)
            .for_each(|axis| shape[axis] = 1);
        let reducer = Reducer::of::<R>();
        let work = AxisWork::Reduce {
            reducer,
            finish: &Program::copying([reducer.output]),
        };
        self.plan(&items, along, work, &imagined::<R::Output>(&shape));
    }

    fn scan<T: Element + reducers::Accumulator>(&self, items: Expr<'_, T>, axis: usize) {
        let work = AxisWork::Scan {
            reducer: Reducer::of::<Sum<T>>(),
            finish: &Program::copying([T::DTYPE]),
        };
        self.plan(
            &items,
            1 << axis,
            work,
            &imagined::<T>(&items.shape().unwrap()),
        );
    }

    fn softmax(&self, shape: &[usize]) {
        let x = input::<f32>(shape);
        let weights = (x - x.expr().fold::<Highest<f32>>()).exp();
        let result = &weights * weights.clone().fold::<Sum<f32>>().recip();
        self.plan(&result, 0b10, AxisWork::Store, &imagined::<f32>(shape));
    }

    pub(super) fn assemble(self) {
        let _ = self
            .modules
            .take()
            .values()
            .all(|source| ptxas::assembles_cleanly("a kernel along lines", source));
    }
}

const MATRICES: [[usize; 2]; 6] = [
    [16384, 16384],
    [3, 1 << 26],
    [1 << 26, 3],
    [1_000_000, 64],
    [1001, 999],
    [64, 1 << 22],
];

#[test]
fn partial_results_are_under_a_hundredth_of_the_input() {
    for (shape, axis) in MATRICES.iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let x = input::<f32>(shape);
        let [sum, spread, scan]: [Collector; 3] = Default::default();
        sum.reduce::<Sum<f32>>(x.expr(), 1 << axis);
        spread.reduce::<Deviation<f32>>(x.expr(), 1 << axis);
        scan.scan(x.expr(), axis);
        let bytes = [sum, spread, scan].map(|queue| queue.bytes.get());
        assert!(
            bytes
                .iter()
                .all(|&bytes| bytes < (4 * x.len() / 100).max(1 << 18)),
            "{shape:?} along {axis}: {bytes:?}"
        );
    }
}

#[test]
fn a_fold_over_all_pairs_stores_few_states() {
    let [sum, argmax]: [Collector; 2] = Default::default();
    let n = 100_001;
    sum.reduce::<Sum<f32>>(input::<f32>(&[n, 1]) - input::<f32>(&[1, 1 << 16]), 0b11);
    let pairs = input::<u32>(&[n, 1, 51]) - input::<u32>(&[1, n, 51]);
    argmax.reduce::<FirstLargest<u32>>(pairs, 0b111);
    assert!(sum.bytes.get() < n * n / 1000 && argmax.bytes.get() < 51 * n * n / 500);
}

#[test]
fn a_large_scan_takes_unaligned_bytes() {
    let bytes = input::<u8>(&[1 << 25]);
    Collector::default().scan(bytes.slice(1..).unwrap().cast::<u64>(), 0);
}

/// Joining a kernel panics if it asks for a template that does not exist.
#[test]
fn views_of_any_size_and_alignment_have_kernels() {
    fn plan<T: Element>(queue: &Collector, choose: &mut impl FnMut(&[usize]) -> usize) {
        let extents = [1, 2, 3, 7, 17, 64, 100, 1025, 4096, 70_001, 1 << 22];
        let (rows, len, skipped) = (choose(&extents), choose(&extents[..10]), choose(&[0, 0, 1]));
        let x = input::<T>(&[rows, skipped + len])
            .slice_axis(1, skipped..)
            .unwrap();
        let x = if choose(&[0, 1]) == 1 { x.t() } else { x };
        match (choose(&[0, 1, 2, 3, 4]), choose(&[0, 1])) {
            (0, axis) => queue.scan(x.cast::<u64>(), axis),
            (1, axis) => queue.scan(x.cast::<f32>(), axis),
            (2, _) => queue.reduce::<Sum<u64>>(x.cast(), choose(&[1, 2, 3]) as u8),
            (3, _) => queue.reduce::<FirstLargest<u32>>(x.cast(), choose(&[1, 2, 3]) as u8),
            _ => queue.reduce::<Deviation<f32>>(x.cast(), choose(&[1, 2, 3]) as u8),
        }
    }
    let (queue, mut state) = (Collector::keys_only(), 1u64);
    let choose = &mut |choices: &[usize]| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        choices[(state >> 33) as usize % choices.len()]
    };
    for _ in 0..200 {
        plan::<u8>(&queue, choose);
        plan::<f16>(&queue, choose);
        plan::<f64>(&queue, choose);
    }
    assert!(queue.modules.borrow().len() > 200);
}

#[test]
fn sums_of_any_length_share_their_kernels() {
    let queue = Collector::default();
    for len in [2, 3, 1000, 4097, 999_999, 1 << 20, (1 << 33) + 5] {
        queue.reduce::<Sum<f32>>(input::<f32>(&[len]).expr(), 1);
    }
    // The first pass or a later one, and the last or not.
    assert!(queue.modules.borrow().len() <= 4);
}

#[test]
fn later_passes_are_told_apart_by_the_scalars_that_they_carry() {
    let (queue, x) = (Collector::default(), input::<f32>(&[1 << 16, 64]));
    for scalars in [0, 1, 600] {
        let shifted = (0..scalars).fold(x.expr(), |x, _| x + 1.0);
        queue.reduce::<Sum<f32>>(shifted.clone(), 0b11);
        queue.scan(shifted, 0);
    }
}

#[test]
fn a_costly_fold_takes_one_wide_load_of_each_input_at_a_time() {
    let (queue, both) = (Collector::default(), input::<f32>(&[2000]));
    let (x, y) = (both.slice(..1000).unwrap(), both.slice(1000..).unwrap());
    queue.reduce::<Sum<f32>>((-(x - y).square()).exp() * x + y, 1);
    let kernels = queue.modules.take().into_values();
    let loads = kernels.map(|source| source.matches("ld.global.v4").count());
    assert_eq!(loads.collect::<Vec<_>>(), [2]);
}

#[test]
fn ptxas_takes_reductions_without_spills() {
    let queue = Collector::default();
    for shape in &MATRICES[..5] {
        (1..=3).for_each(|along| queue.reduce::<Sum<f32>>(input::<f32>(shape).expr(), along));
    }
    let (x, d, bytes) = (
        input::<f32>(&[4096, 4096]),
        input::<f64>(&[4096, 4096]),
        input::<u8>(&[4096, 4096]),
    );
    for along in [1, 3] {
        queue.reduce::<Sum<u64>>(bytes.cast(), along);
        queue.reduce::<Sum<f32>>(
            (x.slice_axis(1, 1..).unwrap() - input::<f16>(&[4095]).cast::<f32>()).exp(),
            along,
        );
        queue.reduce::<Product<f64>>(d.expr(), along);
        queue.reduce::<Largest<u32>>(x.cast(), along);
        queue.reduce::<FirstLargest<u64>>(d.cast(), along);
        queue.reduce::<Deviation<f32>>(x.expr(), along);
        queue.reduce::<Deviation<f64>>(d.expr(), along);
        queue.reduce::<Norm>(d.expr(), along);
    }
    for shape in [[1 << 20, 3], [1 << 20, 17], [4097, 4099], [500, 99]] {
        let x = input::<f32>(&shape);
        queue.reduce::<FirstLargest<u32>>(input::<u8>(&shape).cast(), 2);
        queue.reduce::<Deviation<f32>>(x.expr(), 2);
        queue.reduce::<Sum<f32>>(x.t().expr(), 3);
    }
    queue.assemble();
}

#[test]
fn ptxas_takes_scans_without_spills() {
    let queue = Collector::default();
    for shape in &MATRICES[..5] {
        (0..2).for_each(|axis| queue.scan(input::<f32>(shape).expr(), axis));
    }
    queue.scan(input::<f32>(&[999_999]).expr(), 0);
    queue.scan(input::<f64>(&[999_999]).expr(), 0);
    queue.assemble();
}

#[test]
fn ptxas_takes_kernels_with_a_hole_for_each_join_without_spills() {
    let queue = Collector::default();
    let (single, double) = (Reducer::of::<Sum<f32>>(), Reducer::of::<Sum<f64>>());
    for (shape, axis) in [([1, 1 << 26], 1), ([16384, 16384], 0), ([1001, 999], 1)] {
        for reducer in [Reducer::of::<Largest<u32>>(), Reducer::of::<Product<f64>>()] {
            let finish = &Program::copying([reducer.output]);
            let work = AxisWork::Scan { reducer, finish };
            match reducer.words() {
                1 => queue.plan(
                    &input::<u32>(&shape).expr(),
                    1 << axis,
                    work,
                    &imagined::<u32>(&shape),
                ),
                _ => queue.plan(
                    &input::<f64>(&shape).expr(),
                    1 << axis,
                    work,
                    &imagined::<f64>(&shape),
                ),
            }
        }
        let mut kept = shape;
        kept[axis] = 1;
        let of_singles = (imagined::<f32>(&shape), imagined::<f32>(&kept));
        let of_doubles = (imagined::<f64>(&shape), imagined::<f64>(&kept));
        for (reducers, (x, out)) in [(&[single; 3][..], of_singles), (&[double; 8], of_doubles)] {
            let mut job = Job::default();
            job.program.results = vec![job.input(&x); reducers.len()].into();
            let finishes = &vec![Program::copying([reducers[0].output]); reducers.len()];
            let work = AxisWork::ReduceEach { reducers, finishes };
            let plan = job.plan_outputs(&x.layout, 1 << axis, work, &vec![&out; reducers.len()]);
            run(&queue, Pass::of(&plan.unwrap().unwrap()), work).unwrap();
        }
    }
    queue.assemble();
}

#[test]
fn ptxas_takes_rows_with_folds_without_spills() {
    let queue = Collector::default();
    for shape in [
        [100, 3],
        [100, 1000],
        [100, 16383],
        [1 << 24, 3],
        [1 << 14, 1025],
        [1 << 14, 16384],
        [1 << 10, 50_257],
    ] {
        queue.softmax(&shape);
    }
    queue.assemble();
}

#[test]
fn random_sizes_share_ten_kernels() {
    type Operation = fn(&Collector, &[usize]);
    let operations: [(&str, Operation); 8] = [
        ("sums of columns", |queue, shape| {
            queue.reduce::<Sum<f32>>(input::<f32>(shape).expr(), 1)
        }),
        ("sums of rows", |queue, shape| {
            queue.reduce::<Sum<f32>>(input::<f32>(shape).expr(), 2)
        }),
        ("sums of rows of bytes", |queue, shape| {
            queue.reduce::<Sum<u64>>(input::<u8>(shape).cast(), 2)
        }),
        ("a transposed sum", |queue, shape| {
            queue.reduce::<Sum<f32>>(input::<f32>(shape).t().expr(), 3)
        }),
        ("a transposed argmax", |queue, shape| {
            queue.reduce::<FirstLargest<u32>>(input::<u32>(shape).t().expr(), 3)
        }),
        ("scans of columns", |queue, shape| {
            queue.scan(input::<f32>(shape).expr(), 0)
        }),
        ("scans of rows", |queue, shape| {
            queue.scan(input::<f32>(shape).expr(), 1)
        }),
        ("softmax", Collector::softmax),
    ];
    let mut over = Vec::new();
    for (name, operation) in operations {
        for most in [64, 1000, 4000] {
            let queue = Collector::keys_only();
            for call in 1..=1000u64 {
                let hash = call.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                operation(
                    &queue,
                    &[hash >> 40, hash >> 16].map(|bits| 1 + bits as usize % most),
                );
            }
            let kernels = queue.modules.borrow().len();
            over.extend((kernels > 10).then_some((name, most, kernels)));
        }
    }
    assert_eq!(over, []);
}

#[test]
fn ptxas_takes_a_scan_whose_functions_are_called() {
    let queue = Collector::default();
    queue.scan(
        (0..140).fold(input::<f32>(&[5000]).expr(), |x, _| x.sin()),
        0,
    );
    for source in queue.modules.take().values() {
        assert!(source.contains("call_Sin_f32"));
        ptxas::assemble("a costly scan", source);
    }
}
