//! Products against a plain loop, on random layouts.

use half::{bf16, f16};
use ironwarp_kernels::functions::{Add, Cast};
use ironwarp_kernels::scalar::{Arithmetic, DType, Scalar, cast};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::plan::product::{RUN, runs};
use crate::plan::{Factor, Function, MAX_LOOPS, Nest, Program, Source, Step, Walk};

struct Dice(TestRng);

impl Dice {
    fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::XorShift, &[seed; 16]))
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Any bits for an integer. A float is near `scale`, or one time in `rarity` special.
    fn value<T: Scalar>(&mut self, scale: f64, rarity: usize) -> T {
        if !is_float(T::DTYPE) {
            return T::from_register(self.0.next_u64());
        }
        match self.below(rarity) {
            0 if self.below(2) == 0 => T::from_register(self.below(100) as u64),
            0 => cast(self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0])),
            _ => cast(scale * f64::from(self.0.next_u32() as i32) / f64::from(i32::MAX)),
        }
    }
}

fn is_float(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::Bf16 | DType::F32 | DType::F64)
}

/// An array with gaps, whose axes lie in any order and direction.
struct Strided<T> {
    items: Vec<T>,
    first: usize,
    strides: Vec<isize>,
}

impl<T: Scalar> Strided<T> {
    fn new(
        dice: &mut Dice,
        extents: &[usize],
        may_repeat: bool,
        mut value: impl FnMut(&mut Dice) -> T,
    ) -> Self {
        let (rank, is_wild) = (extents.len(), dice.below(4) == 0);
        let mut order: Vec<_> = (0..rank).rev().collect();
        order.swap(0, dice.below(if is_wild { rank } else { 2 }));
        let (mut strides, mut first) = (vec![0; rank], dice.below(3));
        let (mut len, spare) = (if is_wild { 1 + dice.below(2) } else { 1 }, first);
        for axis in order {
            if may_repeat && (is_wild || axis + 2 < rank) && dice.below(4) == 0 {
                continue;
            }
            strides[axis] = len as isize;
            if is_wild && dice.below(3) == 0 {
                strides[axis] = -strides[axis];
                first += len * (extents[axis] - 1);
            }
            len = len * extents[axis] + dice.pick(&[0, 0, 0, 1]);
        }
        let items = (0..spare + len).map(|_| value(dice)).collect();
        Self {
            items,
            first,
            strides,
        }
    }

    fn index(&self, place: &[usize]) -> usize {
        let offsets = (place.iter().zip(&self.strides)).map(|(&at, stride)| at as isize * stride);
        self.first.wrapping_add_signed(offsets.sum())
    }

    fn walk(&mut self, strides: impl IntoIterator<Item = isize>) -> Walk {
        let mut strides = strides.into_iter();
        Walk {
            source: Source::Memory(T::DTYPE),
            address: self.items.as_mut_ptr().wrapping_add(self.first) as usize,
            strides: [(); MAX_LOOPS].map(|()| strides.next().unwrap_or(0)),
        }
    }
}

/// What follows the sums.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Copy,
    AddToOutput,
    AddRow,
    CastToF64,
}

/// Checks a product of `T`, whose chains are of `W` and whose sums are of `S`. The sizes are the
/// batches, the rows, the columns and the depth.
fn check<T: Arithmetic, W: Arithmetic, S: Arithmetic>(dice: &mut Dice, sizes: &[usize]) {
    use Ending::*;
    match dice.pick(&[Copy, Copy, Copy, AddToOutput, AddRow, CastToF64]) {
        CastToF64 => check_into::<T, W, S, f64>(dice, sizes, CastToF64),
        ending => check_into::<T, W, S, S>(dice, sizes, ending),
    }
}

fn check_into<T: Arithmetic, W: Arithmetic, S: Arithmetic, O: Arithmetic>(
    dice: &mut Dice,
    sizes: &[usize],
    ending: Ending,
) {
    let (batches, &[rows, columns, depth]) = sizes.split_last_chunk().unwrap();
    // Products of the tiny scales are subnormal, or round to a zero of either sign.
    let scale = match T::DTYPE {
        DType::F16 => dice.pick(&[1.0, 1.0, 1e-3]),
        DType::F64 => dice.pick(&[1.0, 1.0, 1.0, 1e-160, 1e-170]),
        _ => dice.pick(&[1.0, 1.0, 1.0, 1e-21, 1e-25]),
    };
    let mut factor = |last: [usize; 2]| {
        let value = |dice: &mut Dice| dice.value::<T>(scale, 20 * depth);
        Strided::new(dice, &[batches, &last].concat(), true, value)
    };
    let (mut a, mut b) = (factor([rows, depth]), factor([depth, columns]));
    let cut = usize::from(runs(T::DTYPE, depth) > 1);
    let extents = [&[runs(T::DTYPE, depth)][..cut], batches, &[rows, columns]].concat();
    let mut out = Strided::new(dice, &extents, false, |dice| dice.value::<O>(1.0, 20));

    let mut bias = Strided::new(dice, &[1, columns], false, |dice| dice.value::<O>(1.0, 20));

    let (mut expected, rank) = (out.items.clone(), batches.len());
    for number in 0..extents.iter().product() {
        let (mut place, mut rest) = (extents.clone(), number);
        for at in &mut place {
            (*at, rest) = (rest % *at, rest / *at);
        }
        let (batch, [row, column]) = place[cut..].split_last_chunk().unwrap();
        let end = depth - cut * (extents[0] - 1 - place[0]) * RUN;
        let start = if cut == 1 { end.saturating_sub(RUN) } else { 0 };
        let mut i = a.index(batch) as isize + *row as isize * a.strides[rank];
        let mut j = b.index(batch) as isize + *column as isize * b.strides[rank + 1];
        let (i_step, j_step) = (a.strides[rank + 1], b.strides[rank]);
        (i, j) = (i + start as isize * i_step, j + start as isize * j_step);
        let mut sum: W = cast(0u8);
        for _ in start..end {
            sum = W::mul_add_of(cast(a.items[i as usize]), cast(b.items[j as usize]), sum);
            (i, j) = (i + i_step, j + j_step);
        }
        let (sum, at) = (cast(cast::<W, S>(sum)), out.index(&place));
        expected[at] = match ending {
            Ending::AddToOutput => O::sum_of(sum, expected[at]),
            Ending::AddRow => O::sum_of(sum, bias.items[bias.index(&[0, *column])]),
            _ => sum,
        };
    }

    let factor = |array: &mut Strided<T>, depth_axis: usize| {
        let mut strides = array.strides.clone();
        let depth_stride = std::mem::take(&mut strides[depth_axis]);
        let walk = array.walk([&[0][..cut], &strides].concat());
        Factor {
            walk,
            depth_stride,
            gap: None,
        }
    };
    let sums = Walk {
        source: Source::Memory(S::DTYPE),
        address: 0,
        strides: [0; MAX_LOOPS],
    };
    let output = out.walk(out.strides.clone());
    let mut program = Program::copying([S::DTYPE]);
    let mut walks = smallvec::SmallVec::from_slice(&[sums, output]);
    match ending {
        Ending::Copy => {}
        Ending::AddToOutput | Ending::AddRow => {
            let add = Step::call(Function::of::<Add<S>>(), &[0, 1]);
            program.steps.extend([Step::Input(1, S::DTYPE), add]);
            let row = bias.walk([&vec![0; extents.len() - 1], &bias.strides[1..]].concat());
            let added = if ending == Ending::AddRow {
                row
            } else {
                output
            };
            walks.insert(1, added);
        }
        Ending::CastToF64 => (program.steps).push(Step::call(Function::of::<Cast<S, O>>(), &[0])),
    }
    program.results[0] = program.steps.len() as u16 - 1;
    let mut nest = Nest {
        rank: extents.len(),
        extents: [1; MAX_LOOPS],
        inputs: walks.len() - 1,
        walks,
    };
    nest.extents[..extents.len()].copy_from_slice(&extents);
    let plan = ProductPlan {
        factors: [factor(&mut a, rank + 1), factor(&mut b, rank)],
        depth,
        program: &program,
        scalars: &[],
        nest,
    };
    let before = out.items.clone();
    let methods = const { &Loops::of::<T>() }.methods(&plan);
    for method in methods.filter(Method::is_supported) {
        let (to, len) = (out.items.as_mut_ptr(), before.len());
        // SAFETY: the output is as long as its copy, and each walk stays in its own array.
        unsafe {
            to.copy_from_nonoverlapping(before.as_ptr(), len);
            multiply_by(&method, &plan);
        }
        let lanes = method.kernels.narrowest().columns;
        for (at, (&got, &expected)) in out.items.iter().zip(&expected).enumerate() {
            let are_nan = !O::is_equal(got, got) && !O::is_equal(expected, expected);
            assert!(
                are_nan || got.to_register() == expected.to_register(),
                "{:?} to {:?} in {lanes} lanes, {sizes:?}, {ending:?}, strides {:?}: {:?} at {at}, not {:?}",
                T::DTYPE,
                S::DTYPE,
                [&a.strides, &b.strides, &out.strides],
                got.to_exact(),
                expected.to_exact(),
            );
        }
    }
}

const EVERY_TYPE: [fn(&mut Dice, &[usize]); 15] = [
    check::<f32, f32, f32>,
    check::<f64, f64, f64>,
    check::<f16, f32, f16>,
    check::<f16, f32, f32>,
    check::<bf16, f32, bf16>,
    check::<bf16, f32, f32>,
    check::<i8, i32, i32>,
    check::<i8, i8, i8>,
    check::<u8, u8, u8>,
    check::<i16, i16, i16>,
    check::<u16, u16, u16>,
    check::<i32, i32, i32>,
    check::<u32, u32, u32>,
    check::<i64, i64, i64>,
    check::<u64, u64, u64>,
];

#[test]
fn small_products_and_their_batches() {
    let mut dice = Dice::new(1);
    for check in EVERY_TYPE {
        for _ in 0..60 {
            let mut sizes: Vec<_> = (0..dice.below(3)).map(|_| 1 + dice.below(7)).collect();
            let most = dice.pick(&[2, 5, 20]);
            sizes.extend([(); 3].map(|()| 1 + dice.below(most)));
            check(&mut dice, &sizes);
        }
    }
}

#[test]
fn long_sums_are_cut_into_runs() {
    let mut dice = Dice::new(2);
    for check in EVERY_TYPE {
        for depth in [RUN, RUN + 1, 2 * RUN, 4 * RUN + 77] {
            let sizes = [
                1 + dice.below(2),
                1 + dice.below(3),
                1 + dice.below(3),
                depth,
            ];
            check(&mut dice, &sizes);
        }
    }
}

/// A size at or next to one of `edges`.
fn near(dice: &mut Dice, edges: &[usize]) -> usize {
    (dice.pick(edges) + dice.below(3)).max(2) - 1
}

#[test]
fn every_tile_and_its_edges() {
    let mut dice = Dice::new(3);
    // These have the four kinds of microkernel, and the first is widened.
    for check in [3, 0, 1, 11, 13].map(|i| EVERY_TYPE[i]) {
        for columns in (1..=35).chain([47, 48, 49, 63, 64, 65, 96, 113, 127, 128, 129]) {
            for rows in 1..=7 {
                let (more, depth) = (dice.pick(&[0, 0, 6]), dice.pick(&[1, 2, 3, 17]));
                check(&mut dice, &[rows + more, columns, depth]);
            }
        }
    }
}

#[test]
fn blocks_passes_and_threads() {
    let mut dice = Dice::new(4);
    let pools = [1, 3, 16].map(|threads| {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
        builder.build().unwrap()
    });
    let shapes: [&[&[usize]]; 12] = [
        &[&[16, 32, 200], &[0], &[16, 32, 2048]],
        &[&[3], &[16, 48], &[0], &[16, 20, 64]],
        &[&[3, 26], &[512], &[512]],
        &[&[24, 30, 48], &[64, 128, 256], &[128, 256, 512]],
        &[&[1, 6, 24], &[1024, 2048], &[16, 32, 48]],
        &[&[1, 2], &[256, 512], &[256, 1024]],
        &[&[126, 258], &[1024, 2048], &[2, 3]],
        &[&[512, 1024], &[1, 3, 16], &[64, 336]],
        &[&[6, 30], &[2, 16], &[1024, 2720, 5456]],
        &[&[300, 1000], &[3], &[3], &[3]],
        &[&[2, 70], &[4, 8], &[1], &[1, 8], &[16, 200]],
        &[&[2, 9], &[6, 16], &[16, 32], &[16, 300]],
    ];
    for (round, check) in EVERY_TYPE.iter().enumerate() {
        for shape in shapes {
            let sizes: Vec<_> = shape.iter().map(|edges| near(&mut dice, edges)).collect();
            pools[(round + dice.below(3)) % 3].install(|| check(&mut dice, &sizes));
        }
    }
}

#[test]
fn scratch_is_bounded_whatever_the_sizes() {
    fn sweep<T: Arithmetic>(dice: &mut Dice) {
        let program = Program::copying([T::DTYPE]);
        for _ in 0..5000 {
            let mut size = |bits| (1 << dice.below(bits)) * (2 + dice.below(3)) / 3;
            let [batch, rows, columns, depth] = [8, 24, 24, 14].map(|bits| size(bits).max(1));
            let strides = [0, 1, 1, 1, -1, 64, 1 << 20];
            let mut walk = || Walk {
                source: Source::Memory(T::DTYPE),
                address: 0,
                strides: [(); MAX_LOOPS].map(|()| dice.pick(&strides)),
            };
            let factor = |walk: Walk| Factor {
                walk,
                depth_stride: walk.strides[3],
                gap: None,
            };
            let mut nest = Nest::contiguous(T::DTYPE, [0; 2], 1);
            (nest.rank, nest.walks[1]) = (3, walk());
            nest.extents[..3].copy_from_slice(&[batch, rows, columns]);
            let plan = ProductPlan {
                factors: [factor(walk()), factor(walk())],
                depth: depth.min(RUN),
                program: &program,
                scalars: &[],
                nest,
            };
            // No loop runs, so the processor need not support them.
            for method in const { &Loops::of::<T>() }.methods(&plan) {
                let problem = Problem::of(&plan, &method);
                let blocking = Blocking::of(&problem, dice.pick(&[1, 2, 16, 200]));
                let buffers = worker::buffers(&problem, &blocking);
                assert!(
                    buffers.iter().sum::<usize>() < 2 << 20,
                    "{buffers:?} for {:?}",
                    [batch, rows, columns, depth]
                );
            }
        }
    }
    let mut dice = Dice::new(5);
    for sweep in [sweep::<f32>, sweep::<f64>, sweep::<f16>, sweep::<i8>] {
        sweep(&mut dice);
    }
}
