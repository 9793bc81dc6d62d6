//! Whole launches on the CPU's executor, beside the CPU back end, and what the assembler makes of them.

use std::cell::RefCell;
use std::ops::Range;

use ironwarp_kernels::math::random;
use ironwarp_kernels::ops::order::{Format, Rule, Update};
use ironwarp_kernels::scalar::DType::{self, F16, F32, F64, I8, I64, U32};
use ironwarp_kernels::scalar::Scalar;

use super::{scatter, search, select};
use crate::Result;
use crate::cpu::ops::order as on_cpu;
use crate::cuda::ptxas;
use crate::cuda::runtime::collector::Collector;
use crate::cuda::runtime::emulated::Emulated;
use crate::plan::order::{
    Items, Payloads, RanksPlan, ScatterPlan, SearchPlan, SegmentsPlan, SortPlan,
};

/// The arrays of one test.
#[derive(Default)]
struct Memory(RefCell<Vec<(Vec<u64>, Range<usize>)>>);

impl Memory {
    fn array(&self, size: usize, elements: impl IntoIterator<Item = u64>) -> Items {
        let bytes = |element: u64| element.to_le_bytes().into_iter().take(size);
        let bytes: Vec<u8> = elements.into_iter().flat_map(bytes).collect();
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
        let address = words.as_mut_ptr().expose_provenance();
        self.0
            .borrow_mut()
            .push((words, address..address + bytes.len()));
        Items { address, size }
    }

    fn random(&self, size: usize, len: usize, last: u64) -> Items {
        let seed = self.0.borrow().len() as u64;
        self.array(
            size,
            (0..len as u64).map(|nth| random::integer(seed, nth, last)),
        )
    }

    /// Any bits, with many ties, zeros and NaNs of both signs.
    fn keys(&self, dtype: DType, len: usize) -> Items {
        let sign = 1 << (8 * dtype.size() - 1);
        let key = |nth| match random::integer(1, nth, u64::MAX) {
            bits if bits % 3 == 0 => [0, sign, sign - 1, u64::MAX, 7][bits as usize / 3 % 5],
            bits => bits,
        };
        self.array(dtype.size(), (0..len as u64).map(key))
    }

    fn bytes(&self) -> Vec<Vec<u8>> {
        let arrays = self.0.borrow();
        // SAFETY: each range is that of a vector that is still here.
        let read = |range: &Range<usize>| unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(range.start), range.len())
                .to_vec()
        };
        arrays.iter().map(|(_, range)| read(range)).collect()
    }
}

/// Asserts that both back ends leave the same bytes, and that they change some.
fn compare<P: std::fmt::Debug>(
    plan: impl Fn(&Memory) -> P,
    on_cpu: unsafe fn(&P) -> Result<()>,
    on_gpu: fn(&Emulated, &P) -> Result<()>,
) {
    let [expected, actual] = [(); 2].map(|()| Memory::default());
    let (of_cpu, of_gpu, before) = (plan(&expected), plan(&actual), actual.bytes());
    let ranges = actual
        .0
        .borrow()
        .iter()
        .map(|(_, range)| range.clone())
        .collect();
    // SAFETY: the plans are over this test's own memory.
    unsafe {
        on_cpu(&of_cpu).unwrap();
        on_gpu(&Emulated::over(ranges), &of_gpu).unwrap();
    }
    assert!(actual.bytes() == expected.bytes(), "{of_gpu:?}");
    assert!(actual.bytes() != before, "{of_gpu:?}");
}

/// `payload` is the size of the payloads, and whether they are positions.
fn sort_plan(
    memory: &Memory,
    dtype: DType,
    [rows, len, keep]: [usize; 3],
    payload: Option<(usize, bool)>,
) -> SortPlan {
    SortPlan {
        keys: memory.keys(dtype, rows * len),
        format: Format::of(dtype),
        is_descending: len % 2 == 1,
        bytes: dtype.size(),
        rows,
        len,
        keep,
        sorted: (payload != Some((8, true)) || keep < len)
            .then(|| memory.random(dtype.size(), rows * keep, 9)),
        payloads: payload.map(|(size, are_positions)| Payloads {
            from: (!are_positions).then(|| memory.random(size, rows * len, u64::MAX)),
            to: memory.random(size, rows * keep, 9),
        }),
    }
}

fn check_sort(dtype: DType, sizes: [usize; 3], payload: Option<(usize, bool)>) {
    let plan = |memory: &Memory| sort_plan(memory, dtype, sizes, payload);
    compare(plan, on_cpu::sort::<u64, true>, select::first_elements);
}

const POSITIONS: Option<(usize, bool)> = Some((8, true));

#[test]
fn short_rows_are_merged() {
    for (rows, len) in [(5, 1), (1100, 3), (9, 16), (130, 17), (3, 700), (1, 4096)] {
        check_sort(F32, [rows, len, len], POSITIONS);
    }
    check_sort(F64, [3, 1025, 1025], Some((2, false)));
    check_sort(I8, [2, 100, 100], None);
}

#[test]
fn the_first_of_short_rows_are_picked_or_cut() {
    for (len, keep) in [(17, 6), (255, 8), (512, 30), (40, 39), (1001, 2)] {
        check_sort(F16, [19, len, keep], POSITIONS);
    }
}

#[test]
fn long_rows_take_a_pass_for_each_byte() {
    check_sort(F32, [1, 4609, 4609], None);
    check_sort(F32, [1, 4097, 4097], POSITIONS);
    check_sort(F16, [2, 4100, 4100], POSITIONS);
    check_sort(I64, [1, 2049, 300], Some((8, false)));
}

#[test]
fn tiles_look_back_past_several_others() {
    check_sort(I8, [1, 6 * 4608 + 1, 6 * 4608 + 1], None);
}

#[test]
fn the_first_of_long_rows_are_selected() {
    // With the NaNs first, ties reach the last rank.
    check_sort(F32, [2, 9001, 20], POSITIONS);
    check_sort(F64, [1, 8200, 100], POSITIONS);
    // With no NaN, padding would show.
    let plan = |memory: &Memory| SortPlan {
        keys: memory.random(2, 9001, 0x7000),
        ..sort_plan(memory, F16, [1, 9001, 3], POSITIONS)
    };
    compare(plan, on_cpu::sort::<u64, true>, select::first_elements);
}

#[test]
fn ranks_are_found_in_rows_with_and_without_nan() {
    let plan = |memory: &Memory| {
        let key = |nth| random::integer(2, nth, 0x7c00) | (nth % 2) << 15;
        let keys = (0..18_000).map(|nth| if nth == 77 { 0xfe00 } else { key(nth) });
        RanksPlan {
            keys: memory.array(2, keys),
            format: Format::of(F16),
            rows: 2,
            len: 9000,
            ranks: memory.array(8, [4499, 4500, 0, 0, 8999]),
            targets: 5,
            found: memory.random(2, 10, 9),
        }
    };
    compare(plan, on_cpu::ranks::<u32>, select::ranks);
}

fn search_plan(memory: &Memory, len: usize, is_right: bool) -> SearchPlan {
    SearchPlan {
        table: memory.array(4, (0..len as u64).map(|nth| 1 + nth / 3 * 2)),
        len,
        format: Format::of(U32),
        queries: is_right.then(|| memory.random(4, 2100, len as u64 + 2)),
        count: 2100,
        is_right,
        places: memory.random(8, 2100, u64::MAX),
    }
}

#[test]
fn searches_go_on_past_the_cached_levels() {
    for (len, is_right) in [
        (1, true),
        (2, false),
        (64, true),
        (20_001, false),
        (32_768, true),
    ] {
        compare(
            |memory| search_plan(memory, len, is_right),
            on_cpu::search::<u32>,
            search::search,
        );
    }
}

/// Floats of many sizes, of which a few are not finite.
fn terms(memory: &Memory, dtype: DType, len: usize) -> Items {
    let top = 8 * dtype.size() - 2;
    let term = |nth| match random::integer(3, nth, u64::MAX) {
        bits if nth % 997 == 0 => bits | 0x7ff << (top - 10),
        bits => bits & !(1 << top),
    };
    memory.array(dtype.size(), (0..len as u64).map(term))
}

fn scatter_plan(memory: &Memory, dtype: DType, update: Update, extent: usize) -> ScatterPlan {
    ScatterPlan {
        rule: Rule {
            update,
            format: Format::of(dtype),
        },
        indices: memory.random(2, 5000, extent as u64),
        values: terms(memory, dtype, 5000),
        len: 5000,
        out: terms(memory, dtype, extent),
        extent,
    }
}

fn segments_plan(memory: &Memory, dtype: DType, update: Update, is_fresh: bool) -> SegmentsPlan {
    const ROWS: usize = 2200;
    SegmentsPlan {
        rule: Rule {
            update,
            format: Format::of(dtype),
        },
        values: terms(memory, dtype, ROWS * 2),
        rows: ROWS,
        columns: 2,
        order: (!is_fresh)
            .then(|| memory.array(4, (0..ROWS as u64).map(|nth| nth * 7 % ROWS as u64))),
        keys: None,
        offsets: memory.array(8, [1, 1, 5, 32, 96, 990, 2100]),
        count: 7,
        longest: 1110,
        destinations: (!is_fresh).then(|| memory.array(1, [3, 3, 0, 5, 1, 2, 6])),
        out: terms(memory, dtype, 6 * 2),
        extent: 6,
        is_fresh,
    }
}

fn check_tallies<T: Scalar, const LIMBS: usize>(update: Update) {
    for extent in [30, 3000] {
        let plan = |memory: &Memory| scatter_plan(memory, T::DTYPE, update, extent);
        compare(plan, on_cpu::scatter::<T, LIMBS>, scatter::through_table);
    }
    for is_fresh in [false, true] {
        let plan = |memory: &Memory| segments_plan(memory, T::DTYPE, update, is_fresh);
        compare(plan, on_cpu::segments::<T, LIMBS>, scatter::segments);
    }
}

#[test]
fn tallies_are_the_same_through_a_table_and_by_spans() {
    check_tallies::<f32, 3>(Update::Add);
    check_tallies::<f64, 4>(Update::Add);
    check_tallies::<i16, 1>(Update::Add);
    check_tallies::<f32, 0>(Update::Min);
    check_tallies::<u64, 0>(Update::Replace);
}

/// Rows that a thread takes several columns of, in segments of 0, 5, 65 and 30 rows.
fn wide_plan(memory: &Memory) -> SegmentsPlan {
    let key = |position: u64| u64::from(position >= 5) + u64::from(position >= 70);
    // Most are of like size, so that some of a thread's columns have a short sum, and some none.
    let term = |nth: u64| {
        u64::from((nth as f32 * if nth.is_multiple_of(17) { 1e20 } else { 0.1 }).to_bits())
    };
    SegmentsPlan {
        values: memory.array(4, (0..100 * 64).map(term)),
        rows: 100,
        columns: 64,
        order: None,
        keys: Some(memory.array(4, (0..100).map(key))),
        offsets: memory.array(4, [0, 0, 5, 70]),
        count: 4,
        longest: 100,
        out: terms(memory, F32, 6 * 64),
        ..segments_plan(memory, F32, Update::Add, false)
    }
}

#[test]
fn wide_rows_get_the_same_sums() {
    compare(wide_plan, on_cpu::segments::<f32, 3>, scatter::segments);
}

/// A graph runs its sums before it reports a bad offset.
#[test]
fn a_negative_offset_reads_nothing_before_the_values() {
    let plan = |memory: &Memory| SegmentsPlan {
        offsets: memory.array(8, [-1i64 as u64, 3, 5, 32, 96, 990, 2100]),
        ..segments_plan(memory, F32, Update::Add, true)
    };
    compare(plan, on_cpu::segments::<f32, 3>, scatter::segments);
}

#[test]
fn ptxas_takes_every_kernel_without_spills() -> Result<()> {
    let (memory, queue) = (&Memory::default(), Collector::default());
    for (dtype, payload) in [(F32, None), (F32, POSITIONS), (F64, Some((8, false)))] {
        for len in [100, 5000] {
            select::first_elements(&queue, &sort_plan(memory, dtype, [1, len, len], payload))?;
        }
    }
    select::first_elements(&queue, &sort_plan(memory, F32, [1, 5000, 8], POSITIONS))?;
    search::search(&queue, &search_plan(memory, 100, true))?;
    for dtype in [F32, F64] {
        scatter::through_table(&queue, &scatter_plan(memory, dtype, Update::Add, 100))?;
        scatter::segments(&queue, &segments_plan(memory, dtype, Update::Add, false))?;
    }
    scatter::segments(&queue, &wide_plan(memory))?;
    for source in queue.modules.into_inner().values() {
        if !ptxas::assembles_cleanly("a kernel of the family `order`", source) {
            break;
        }
    }
    Ok(())
}
