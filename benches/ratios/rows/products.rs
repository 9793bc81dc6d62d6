//! Matrix products on the GPU, beside cuBLAS, PyTorch and CuPy.

use anyhow::{Result, ensure};
use ironwarp::prelude::*;
use ironwarp::{Float, Number, bf16, f16};

use crate::bench::Bench;
use crate::check::{Within, at};
use crate::common::cublas::Multiplied;
use crate::common::work::{self, Sample};
use crate::contest::Contest;
use crate::factors::{Factors, Problem, Sums};
use crate::row::Group::Products;
use crate::row::peer::{CUBLAS, CUBLAS_ALONG_K, CUPY, PYTORCH, TORCH_COMPILE};
use crate::row::{Row, Timing};

/// The share of a large plain product's target that is left with a transposed factor, or at 1024³.
const AWKWARD: f64 = 0.95;
const LAYOUTS: [[bool; 2]; 4] = [[false, false], [true, false], [false, true], [true, true]];
const SKINNY: [[usize; 3]; 3] = [[16, 4096, 4096], [1 << 20, 64, 64], [64, 64, 1 << 20]];
/// The matrices, their side, and the target.
const BATCHES: [(usize, usize, f64); 3] =
    [(1 << 20, 3, 30.0), (1 << 16, 16, 2.5), (1024, 128, 1.0)];
/// As in `benches/peers/pytorch_peer.py`.
pub const LAYER: Problem = Problem {
    transposed: [false, true],
    ..Problem::new([65536, 1024, 256])
};

/// An element type of products.
pub trait Term: Sample + Number {
    const NAME: &str;
    /// The error that a result may have, as a share of the root of its number of terms. That of
    /// `f32` is too small for TF32.
    const ERROR: f64;

    fn tolerance(problem: Problem) -> f64 {
        Self::ERROR * (problem.k as f64).sqrt()
    }
}

macro_rules! terms {
    ($($term:ty: $error:expr),*) => {$(
        impl Term for $term {
            const NAME: &str = stringify!($term);
            const ERROR: f64 = $error;
        }
    )*};
}
terms!(f32: 5e-5, f64: 1e-12, bf16: 2e-2, f16: 3e-3, i8: 0.0, i32: 0.0);

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    rows.extend(of_every_shape::<f32>(1.0, 1.0));
    rows.extend(of_every_shape::<f64>(0.97, 1.2));
    rows.extend(of_every_shape::<bf16>(1.02, 3.0));
    rows.extend(large::<f16>(1.02));
    rows.extend(BATCHES.map(|(count, side, target)| {
        let problem = Problem {
            batch: Some(count),
            ..cube(side)
        };
        row::<f32>(problem, plain::<f32>).target(target, CUBLAS)
    }));
    let along_k = Problem {
        transposed: [false, true],
        ..cube(4096)
    };
    rows.extend([
        (row::<i8>(cube(4096), bytes).target(1.0, CUBLAS)).beside(CUBLAS_ALONG_K),
        row::<i8>(along_k, bytes).target(1.0, CUBLAS),
        row::<i32>(cube(4096), words).target(1.0, CUPY),
        layer_row::<f32>(1.4),
        layer_row::<bf16>(1.7),
    ]);
    rows
}

fn cube(side: usize) -> Problem {
    Problem::new([side; 3])
}

fn large<T: Term + Multiplied>(target: f64) -> [Row; 2] {
    [4096, 8192].map(|side| row::<T>(cube(side), plain::<T>).target(target, CUBLAS))
}

fn of_every_shape<T: Term + Multiplied>(target: f64, odd_target: f64) -> Vec<Row> {
    let row = |problem, target| row::<T>(problem, plain::<T>).target(target, CUBLAS);
    let awkward = |side, transposed| {
        let problem = Problem {
            transposed,
            ..cube(side)
        };
        row(problem, AWKWARD * target)
    };
    let mut rows = Vec::from(large::<T>(target));
    rows.extend(LAYOUTS[1..].iter().map(|&layout| awkward(4096, layout)));
    // These take little longer than their launches.
    rows.extend(LAYOUTS.map(|layout| awkward(1024, layout).on_idle_host()));
    rows.push(row(Problem::new([4095, 4097, 4093]), odd_target));
    rows.extend(SKINNY.map(|sides| row(Problem::new(sides), 1.0)));
    rows
}

/// Its key is such as `f32-4096-nt`, `f64-16x4096x4096-nn` or `f32-batch-16-nn`.
fn row<T: Term>(problem: Problem, measure: fn(&Bench, Problem) -> Result<Timing>) -> Row {
    let (name, Problem { m, n, k, .. }) = (T::NAME, problem);
    let (size, in_words) = match problem.batch {
        Some(count) => (format!("batch-{m}"), format!("{count} of {m}³")),
        None if m == n && n == k => (m.to_string(), format!("{m}³")),
        None => (format!("{m}x{n}x{k}"), format!("{m} x {n} x {k}")),
    };
    let (layout, formula) = match problem.transposed {
        [false, false] => ("nn", "a b"),
        [true, false] => ("tn", "aᵀ b"),
        [false, true] => ("nt", "a bᵀ"),
        [true, true] => ("tt", "aᵀ bᵀ"),
    };
    let (key, work) = (
        format!("{name}-{size}-{layout}"),
        format!("{formula}, {name}, {in_words}"),
    );
    Row::new(Products, key, work, move |bench| {
        timed(measure, bench, problem)
    })
}

fn layer_row<T: Term + Float>(target: f64) -> Row {
    let (name, Problem { m, n, k, .. }) = (T::NAME, LAYER);
    let work = format!("`tanh(x wᵀ + b) + r`, {name}, {m} x {n} x {k}");
    let measure = |bench: &Bench| timed(layer::<T>, bench, LAYER);
    Row::new(Products, format!("{name}-layer"), work, measure)
        .target(target, PYTORCH)
        .target(1.1, TORCH_COMPILE)
}

fn timed(
    measure: fn(&Bench, Problem) -> Result<Timing>,
    bench: &Bench,
    problem: Problem,
) -> Result<Timing> {
    let problem = problem.on(bench);
    Ok(Timing {
        operations: Some(problem.operations()),
        ..measure(bench, problem)?
    })
}

fn contest<'a, T: Term, U: Term>(
    bench: &'a Bench,
    factors: &Factors<T>,
    problem: Problem,
) -> Result<Contest<'a, Array<U>>> {
    let out = bench.output(problem.result_shape())?;
    let bytes = factors.bytes() + size_of::<U>() * out.len();
    Ok(Contest::new(bench, bytes, out))
}

/// Checks some elements against `f64`, and all of them against cuBLAS, if that is there.
fn checker<T: Term + Multiplied, U: Term + Multiplied>(
    bench: &Bench,
    factors: &Factors<T>,
    problem: Problem,
) -> Result<impl Fn(&Array<U>) -> Result<()> + use<T, U>> {
    let (sums, tolerance) = (factors.sums()?, U::tolerance(problem));
    let mut theirs = bench.output::<U>(problem.result_shape())?;
    // The contest reports why cuBLAS is missing.
    let has_theirs = (bench.gpu())
        .and_then(|gpu| gpu.in_context(|| bench.cublas()?.gemm(factors.views(), &mut theirs)))
        .is_ok();
    Ok(move |out: &Array<U>| {
        sums.check(out, Within::Absolute(tolerance))?;
        if has_theirs {
            let distance = (out.cast::<f64>() - theirs.cast::<f64>()).abs();
            let wrong = out.len() - distance.le(2.0 * tolerance).count()?;
            ensure!(wrong == 0, "{wrong} elements are far from cuBLAS's");
        }
        Ok(())
    })
}

fn plain<T: Term + Multiplied>(bench: &Bench, problem: Problem) -> Result<Timing> {
    let factors = Factors::<T>::new(&bench.device, problem)?;
    let [a, b] = factors.views();
    contest::<T, T>(bench, &factors, problem)?
        .ours(|out| out.assign(a.matmul(b)))
        .peer(CUBLAS, |out| bench.cublas()?.gemm([a, b], out))
        .run(checker(bench, &factors, problem)?)
}

/// cuBLAS is at its best on bytes whose neighbours in memory are terms of one sum.
fn bytes(bench: &Bench, problem: Problem) -> Result<Timing> {
    let factors = Factors::<i8>::new(&bench.device, problem)?;
    let [a, b] = factors.views();
    let columns = b.t().to_array()?;
    let mut contest = contest::<i8, i32>(bench, &factors, problem)?
        .ours(|out| out.assign(a.widening_matmul(b)))
        .peer(CUBLAS, |out| bench.cublas()?.gemm([a, b], out));
    if !problem.transposed[1] {
        contest = contest.peer(CUBLAS_ALONG_K, |out| {
            bench.cublas()?.gemm([a, columns.t()], out)
        });
    }
    contest.run(checker(bench, &factors, problem)?)
}

fn words(bench: &Bench, problem: Problem) -> Result<Timing> {
    let factors = Factors::<i32>::new(&bench.device, problem)?;
    let ([a, b], sums) = (factors.views(), factors.sums()?);
    contest::<i32, i32>(bench, &factors, problem)?
        .ours(|out| out.assign(a.matmul(b)))
        .run(|out| sums.check(out, Within::EXACT))
}

/// The operands of `tanh(x wᵀ + b) + r`.
pub struct Layer<T> {
    factors: Factors<T>,
    bias: Array<T>,
    residual: Array<T>,
}

impl<T: Term + Float> Layer<T> {
    pub fn new(device: &Device, problem: Problem) -> Result<Self> {
        Ok(Self {
            factors: Factors::new(device, problem)?,
            bias: work::signed(device, [problem.n])?,
            residual: work::signed(device, problem.result_shape())?,
        })
    }

    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(Self {
            factors: self.factors.to_device(device)?,
            bias: self.bias.to_device(device)?,
            residual: self.residual.to_device(device)?,
        })
    }

    pub fn formula(&self) -> Expr<'_, T> {
        let [x, weights] = self.factors.views();
        (x.matmul(weights) + &self.bias).tanh() + &self.residual
    }

    pub fn expected(&self) -> Result<Sums> {
        let mut sums = self.factors.sums()?;
        for (index, sum) in &mut sums.0 {
            *sum = (*sum + at(&self.bias, [index[1]])?).tanh() + at(&self.residual, &*index)?;
        }
        Ok(sums)
    }

    /// The results are small, however large the sums are.
    pub fn within(problem: Problem) -> Within {
        Within::Absolute(T::tolerance(problem).min(0.05))
    }
}

fn layer<T: Term + Float>(bench: &Bench, problem: Problem) -> Result<Timing> {
    let layer = Layer::<T>::new(&bench.device, problem)?;
    let (expected, out) = (layer.expected()?, bench.output(problem.result_shape())?);
    let others = size_of::<T>() * (layer.bias.len() + 2 * out.len());
    Contest::new(bench, layer.factors.bytes() + others, out)
        .ours(|out| out.assign(layer.formula()))
        .run(|out| expected.check(out, Layer::<T>::within(problem)))
}
