//! Compaction and histograms with no GPU: whole launches on the CPU, and their kernels through the
//! assembler. The queues here have two multiprocessors, each with 12,288 words of shared memory.

use ironwarp_kernels::functions::Bin;

use super::super::{Pass, run};
use super::assembled::{imagined, input};
use super::executed::{array, assert_same_bits, memory, numbers};
use crate::api::array::Elements;
use crate::cuda::runtime::collector::Collector;
use crate::cuda::runtime::emulated::Emulated;
use crate::cuda::runtime::queue::Queue;
use crate::dispatch::job::{Job, walk};
use crate::memory::storage::Strided;
use crate::plan::{AxisWork, BYTE_KEYS, Program};
use crate::{Array, Device, Element, Expr, Operand, f16};

/// Runs `work` on one line, with these results of its program and these outputs of rank 0.
fn launch(
    queue: &impl Queue,
    results: &[Expr<'_, ()>],
    work: AxisWork<'_>,
    outputs: &[&Strided<'_>],
) {
    let mut job = Job::default();
    for result in results {
        let value = result.lower(&mut job).unwrap();
        job.program.results.push(value);
    }
    let plan = job.plan_lines(&job.layout().unwrap(), u8::MAX, work, outputs[0]);
    let mut plan = plan.unwrap().unwrap();
    let others = outputs[1..].iter().map(|out| walk(out, &[]).unwrap());
    plan.lines.nest.walks.extend(others);
    run(queue, Pass::of(&plan), plan.work).unwrap();
}

/// The output and the count of a compaction. Past its room, the output has a guard of ones.
fn packed<T: Element>(
    (values, flags): (&Array<T>, &Array<bool>),
    transposed: bool,
    (room, one_in): (usize, usize),
) -> (Vec<T>, usize) {
    let guard = T::from_register(1);
    let out = Array::full(&Device::cpu(), [room + 1], guard).unwrap();
    let count = array(&[], &[u64::MAX]);
    let memory = vec![memory(values), memory(flags), memory(&out), memory(&count)];
    let results = match transposed {
        true => [flags.t().expr().untyped(), values.t().expr().untyped()],
        false => [flags.expr().untyped(), values.expr().untyped()],
    };
    launch(
        // SAFETY: the test owns the arrays, and a plan stores only to its outputs.
        &unsafe { Emulated::over(memory) },
        &results,
        AxisWork::Pack { room, one_in },
        &[out.index_axis(0, 0).unwrap().raw(), count.raw()],
    );
    let mut out = out.to_vec().unwrap();
    assert_eq!(out.pop().unwrap().to_register(), 1, "a store past the room");
    (out, count.get([]).unwrap() as usize)
}

fn check_compaction<T: Element>(shape: &[usize], transposed: bool, is_chosen: fn(u64) -> bool) {
    let numbers = numbers::<u64>(shape).to_vec().unwrap();
    let flags: Vec<bool> = numbers.iter().map(|&n| is_chosen(n)).collect();
    let values: Vec<T> = (0..numbers.len() as u64).map(T::from_register).collect();
    let (values, flags) = (array(shape, &values), array(shape, &flags));
    let (x, mask) = match transposed {
        true => (values.t(), flags.t()),
        false => (values.view(), flags.view()),
    };
    let pairs = x.to_vec().unwrap().into_iter().zip(mask.to_vec().unwrap());
    let expected: Vec<T> = pairs.filter_map(|(x, set)| set.then_some(x)).collect();
    for room in [expected.len(), expected.len() * 2 / 3] {
        let (found, count) = packed((&values, &flags), transposed, (room, 1));
        assert_eq!(count, expected.len());
        assert_same_bits(&found, &expected[..room], (shape, room));
    }
}

#[test]
fn compaction_keeps_the_chosen_in_order_up_to_its_room() {
    for len in [1, 700, 4096] {
        check_compaction::<f32>(&[len], false, |_| true);
    }
    check_compaction::<f32>(&[3000], false, |_| false);
    check_compaction::<f64>(&[5000], false, |n| n % 7 != 0);
    check_compaction::<u16>(&[90, 70], true, |n| n % 9 == 0);
    check_compaction::<u8>(&[9001], false, |n| n % 2 == 0);
    check_compaction::<u8>(&[5003], false, |n| n % 50 == 0);
}

#[test]
fn compaction_looks_back_through_two_levels() {
    check_compaction::<u32>(&[35 * 4096 + 5], false, |n| n % 5 == 0);
}

#[test]
fn a_sample_estimates_the_count() {
    let len = 24 * 4096;
    let flags: Vec<bool> = (0..len).map(|index| index % 4 == 0).collect();
    let operands = (&numbers::<f32>(&[len]), &array(&[len], &flags));
    assert_eq!(packed(operands, false, (0, 3)).1, len / 4);
}

fn check_histogram(keys: &[u32], shape: &[usize], bins: usize, finish: Option<&Program>) {
    // One more count, to catch an element that is just out of range.
    let mut expected = vec![0u64; bins + 1];
    for &bin in keys.iter().filter(|&&bin| (bin as usize) < bins) {
        expected[bin as usize] += 1;
    }
    let x = array(shape, keys);
    let out = Array::<u64>::zeros(&Device::cpu(), [bins + 1]).unwrap();
    let rows = x.flip(0).unwrap();
    launch(
        // SAFETY: the test owns the arrays, and a plan stores only to its output.
        &unsafe { Emulated::over(vec![memory(&x), memory(&out)]) },
        &[rows.expr().untyped()],
        AxisWork::Histogram { bins, finish },
        &[out.index_axis(0, 0).unwrap().raw()],
    );
    assert_same_bits(&out.to_vec().unwrap(), &expected, (shape, bins));
}

fn keys(len: usize, below: usize) -> Vec<u32> {
    let key = |index: u64| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) % below as u64;
    (0..len as u64).map(|index| key(index) as u32).collect()
}

#[test]
fn histograms_count_each_element_once() {
    for (shape, bins) in [
        ([1, 1], 1),
        ([1, 40_001], 300),
        ([70, 30], 12_256),
        ([1, 9000], 12_257),
        ([1, 3000], 40_000),
        ([1, 9001], 1_000_000),
    ] {
        let keys = keys(shape[0] * shape[1], bins + bins / 4);
        check_histogram(&keys, &shape, bins, None);
    }
}

#[test]
fn crowded_bins_that_share_a_slot_are_all_counted() {
    // Every slot is taken before the warps meet these few bins.
    let mut keys = keys(20_000, 200_000);
    let crowded = keys[15_000..].iter_mut();
    crowded.for_each(|key| *key = *key % 3 * 50_000);
    check_histogram(&keys, &[1, keys.len()], 200_000, None);
}

#[test]
fn bytes_find_their_bins_at_the_end() {
    let key = Expr::index(&Device::cpu(), [BYTE_KEYS]).cast::<u32>();
    let finish = key.to_job().unwrap().0.program;
    check_histogram(&keys(5000, BYTE_KEYS), &[1, 5000], 200, Some(&finish));
}

fn plan_filter<T: Element>(queue: &Collector, x: Expr<'_, T>, mask: Expr<'_, bool>) {
    let (room, one_in) = (1000, 1);
    launch(
        queue,
        &[mask.untyped(), x.untyped()],
        AxisWork::Pack { room, one_in },
        &[&imagined::<T>(&[]), &imagined::<u64>(&[])],
    );
}

fn plan_histogram(queue: &Collector, keys: Expr<'_, u32>, bins: usize, finish: Option<&Program>) {
    let work = AxisWork::Histogram { bins, finish };
    launch(queue, &[keys.untyped()], work, &[&imagined::<u64>(&[])]);
}

#[test]
fn any_length_and_any_number_of_bins_share_a_few_kernels() {
    let [filters, histograms]: [Collector; 2] = Default::default();
    for len in [2, 3, 1000, 4097, 999_999, 1 << 20, (1 << 33) + 5] {
        let x = input::<f32>(&[len]);
        plan_filter(&filters, x.expr(), x.gt(0.0));
        for bins in [1, 100, 4097, 65_536, 1 << 20, 1 << 31] {
            plan_histogram(&histograms, x.cast(), bins, None);
        }
    }
    assert_eq!(filters.modules.borrow().len(), 1);
    assert_eq!(histograms.modules.borrow().len(), 2);
}

#[test]
fn ptxas_takes_compaction_and_histograms_without_spills() {
    fn of<T: crate::Number>(queue: &Collector) {
        let (x, matrix) = (input::<T>(&[999_999]), input::<T>(&[999, 1001]));
        plan_filter(queue, x.expr(), x.gt(T::default()));
        plan_filter(queue, x.expr(), input::<bool>(&[999_999]).into_formula());
        plan_filter(queue, matrix.t().expr(), matrix.t().gt(T::default()));
        for bins in [256, 1 << 20] {
            let bin = (x.cast::<f64>() * 3.0).binary::<Bin<u64>>(bins as u32 - 1);
            plan_histogram(queue, bin, bins, None);
        }
    }
    let queue = Collector::default();
    of::<u8>(&queue);
    of::<f16>(&queue);
    of::<f32>(&queue);
    of::<f64>(&queue);
    queue.assemble();
}
