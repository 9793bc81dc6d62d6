//! Sorts, selections and searches on the GPU, and the table that has them and the scatters.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use ironwarp::prelude::*;
use ironwarp::s;

use super::F32;
use super::scatters::{csr_product, scatter_add};
use crate::bench::Bench;
use crate::check::positions;
use crate::contest::Contest;
use crate::row::Group::Order;
use crate::row::peer::{CUB_SORT, CUPY, PYTORCH, PYTORCH_DETERMINISTIC, UNIFORM};
use crate::row::{Row, Timing};

/// As in the scripts of `peers/`.
pub const LEN: usize = 1 << 26;
const MANY: usize = 1 << 20;
/// Keys are multiples of one over this, as uniform random `f32` are.
const DISTINCT_KEYS: usize = 1 << 24;
const INDEX: usize = size_of::<u64>();
/// Bad data can make a call very slow, which should not hold up the other rows.
pub const LONGEST_SAMPLING: Duration = Duration::from_secs(2);

/// How keys or indices are drawn.
#[derive(Clone, Copy)]
pub enum Data {
    Uniform,
    Sorted,
    Reversed,
    Constant,
    /// The frequency of the nth value is proportional to 1 / n.
    Zipf,
}

const SKEWS: [(&str, Data); 4] = [
    ("sorted", Data::Sorted),
    ("reversed", Data::Reversed),
    ("constant", Data::Constant),
    ("Zipf", Data::Zipf),
];

impl Data {
    /// `len` whole numbers below `extent`.
    pub fn below(self, device: &Device, len: usize, extent: usize) -> Result<Array<i64>> {
        let mut numbers = Array::full(device, [len], extent as i64 / 2)?;
        let rising = (Expr::index(device, [len]) * extent as u64 / len as u64).cast::<i64>();
        match self {
            Self::Uniform => numbers.assign(Expr::integers(device, [len], 0..extent as i64, 1))?,
            Self::Sorted => numbers.assign(rising)?,
            Self::Reversed => numbers.assign(extent as i64 - 1 - rising)?,
            Self::Constant => {}
            Self::Zipf => {
                let power = Expr::<f64>::uniform(device, [len], 1) * (extent as f64).log2();
                numbers.assign(power.exp2().cast::<i64>() - 1)?;
            }
        }
        Ok(numbers)
    }

    /// A vector of keys from 0 to 1.
    fn keys(self, device: &Device, len: usize) -> Result<Array<f32>> {
        let numbers = self.below(device, len, DISTINCT_KEYS)?;
        Ok((numbers.cast::<f32>() / DISTINCT_KEYS as f32).eval()?)
    }
}

type Measure = fn(&Bench, Data) -> Result<Timing>;
/// A key, the work, how to measure it, and the ratio to reach beside each peer.
type Case = (
    &'static str,
    &'static str,
    Measure,
    &'static [(f64, &'static str)],
);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("sort", "Sort", sort, &[(1.0, CUB_SORT)]),
    ("argsort", "Argsort", argsort, &[(1.0, CUB_SORT)]),
    ("rows-32", "Sort of rows of 32, with indices", |b, d| sort_rows(b, d, 32), &[(10.0, PYTORCH)]),
    ("rows-1024", "Sort of rows of 1,024, with indices", |b, d| sort_rows(b, d, 1024), &[(2.0, PYTORCH)]),
    ("rows-65536", "Sort of rows of 65,536, with indices", |b, d| sort_rows(b, d, 65_536), &[(1.5, PYTORCH)]),

    ("top-100", "Top 100 of all", |b, d| top_k(b, d, 100, b.long(LEN)), &[(5.0, PYTORCH)]),
    ("top-50", "Top 50 of each 131,072", |b, d| top_k(b, d, 50, 131_072), &[(3.0, PYTORCH)]),
    ("top-8", "Top 8 of each 256", |b, d| top_k(b, d, 8, 256), &[(10.0, PYTORCH)]),
    ("median", "Median", |b, d| quantile(b, d, 0.5), &[(5.0, CUPY)]),
    ("quantile", "Quantile at 0.9", |b, d| quantile(b, d, 0.9), &[(5.0, CUPY)]),

    ("unique", "`unique_counts`, 2^20 distinct", unique_counts, &[(1.0, PYTORCH)]),
    ("search", "`search_sorted` in 2^20", search_sorted, &[(2.0, PYTORCH)]),

    ("scatter-many", "`scatter_add` into 2^20", |b, d| scatter_add(b, d, LEN, &[b.long(MANY)]),
        &[(6.0, PYTORCH_DETERMINISTIC), (0.4, PYTORCH)]),
    ("scatter-1024", "`scatter_add` into 1,024", |b, d| scatter_add(b, d, LEN, &[1024]),
        &[(20.0, PYTORCH_DETERMINISTIC), (3.0, PYTORCH)]),
    ("scatter-4", "`scatter_add` of 2^22 into 4", |b, d| scatter_add(b, d, 1 << 22, &[4]),
        &[(100.0, PYTORCH_DETERMINISTIC), (10.0, PYTORCH)]),
    ("scatter-rows", "`scatter_add` of 2^19 rows of 128 into 50,000",
        |b, d| scatter_add(b, d, 1 << 19, &[b.long(50_000), 128]), &[(1.5, PYTORCH)]),
    ("csr", "CSR times a vector, 500,000 rows of 1 to 31, f64", |b, _| csr_product(b), &[(1.0, PYTORCH)]),
];

/// The keys of the cases that are also timed on each of `SKEWS`.
const SKEWED: [&str; 5] = ["sort", "top-100", "median", "scatter-many", "scatter-rows"];

pub fn rows() -> Vec<Row> {
    let uniform = |&(key, work, measure, targets): &Case| {
        let measure = move |bench: &Bench| measure(bench, Data::Uniform);
        let row = Row::new(Order, format!("order-{key}"), work, measure);
        let row = (targets.iter()).fold(row, |row, &(ratio, peer)| row.target(ratio, peer));
        match row.has_peer(CUB_SORT) {
            true => row.beside(PYTORCH).beside(CUPY),
            false => row,
        }
    };
    let skewed = CASES.iter().filter(|(key, ..)| SKEWED.contains(key));
    (CASES.iter().map(uniform))
        .chain(skewed.flat_map(beside_uniform))
        .collect()
}

/// A row for each of `SKEWS`. They share one time on uniform data.
fn beside_uniform(&(key, work, measure, _): &Case) -> [Row; 4] {
    let uniform = Rc::new(OnceCell::new());
    SKEWS.map(|(name, data)| {
        let uniform = Rc::clone(&uniform);
        let measure = move |bench: &Bench| {
            let uniform = uniform.get_or_init(|| measure(bench, Data::Uniform));
            let seconds = uniform.as_ref().map(|timing| timing.ours);
            let seconds = seconds.map_err(|reason| anyhow!("{key}: {reason:#}"));
            let mut timing = measure(bench, data)?;
            timing.peers.push((UNIFORM.into(), seconds));
            Ok(timing)
        };
        let key = format!("order-skew-{key}-{}", name.to_lowercase());
        Row::new(Order, key, format!("{work}, {name}"), measure).target(0.5, UNIFORM)
    })
}

fn sort(bench: &Bench, data: Data) -> Result<Timing> {
    let x = data.keys(&bench.device, bench.long(LEN))?;
    Contest::new(bench, 2 * F32 * x.len(), bench.output::<f32>(x.shape())?)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| x.sort_axis_into(0, out))
        .run(|out| check_sorted(out, &x))
}

/// That `out` rises, and has the checksum of `x`, whose elements are from 0 to 1.
pub fn check_sorted(out: &Array<f32>, x: &Array<f32>) -> Result<()> {
    let checksum = |keys: &Array<f32>| {
        let whole = (keys * DISTINCT_KEYS as f32).cast::<u64>();
        (&whole * (&whole + 1)).sum()
    };
    let (before, after) = (out.slice(..out.len() - 1)?, out.slice(1..)?);
    ensure!(before.le(after).all()?, "the result is not sorted");
    ensure!(checksum(out)? == checksum(x)?, "the elements changed");
    Ok(())
}

fn argsort(bench: &Bench, data: Data) -> Result<Timing> {
    let x = data.keys(&bench.device, bench.long(LEN))?;
    let out = Array::<u64>::zeros(&bench.device, x.shape())?;
    Contest::new(bench, (F32 + INDEX) * x.len(), out)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| x.argsort_axis_into(0, out))
        .run(|out| {
            let row = [1, x.len()];
            let sorted = x.take(0, out)?;
            check_lowest(
                x.reshape(row)?,
                sorted.reshape(row)?,
                out.reshape(row)?,
                1.0,
            )
        })
}

type Select = fn(&Array<f32>, usize, &mut Array<f32>, &mut Array<u64>) -> ironwarp::Result<()>;

/// The lowest `width` of a row are all of it, so this gives what `torch.sort` does.
fn sort_rows(bench: &Bench, data: Data, width: usize) -> Result<Timing> {
    first_k(bench, data, [width, width], 1.0, |x, k, values, indices| {
        x.bottom_k_axis_into(1, k, values, indices)
    })
}

fn top_k(bench: &Bench, data: Data, k: usize, width: usize) -> Result<Timing> {
    first_k(bench, data, [k, width], -1.0, |x, k, values, indices| {
        x.top_k_axis_into(1, k, values, indices)
    })
}

/// `select` finds the `k` elements of each row that are the lowest when multiplied by `sign`.
fn first_k(
    bench: &Bench,
    data: Data,
    [k, width]: [usize; 2],
    sign: f32,
    select: Select,
) -> Result<Timing> {
    let (device, height) = (&bench.device, bench.long(LEN).div_ceil(width));
    let x = (data.keys(device, height * width)?).into_shape([height, width])?;
    let indices = Array::<u64>::zeros(device, [height, k])?;
    let bytes = F32 * x.len() + (F32 + INDEX) * indices.len();
    Contest::new(bench, bytes, (bench.output::<f32>([height, k])?, indices))
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|(values, indices)| select(&x, k, values, indices))
        .run(|(values, indices)| {
            let named = x.gather_along(1, indices).eq(values).all()?;
            ensure!(named, "an index names another value");
            check_lowest(x.view(), values.view(), indices.view(), sign)
        })
}

/// That `values`, which lie at `indices`, are the start of the stable sort of each row of `sign * x`.
fn check_lowest<'a>(
    x: ArrayView<'a, f32>,
    values: ArrayView<'a, f32>,
    indices: ArrayView<'a, u64>,
    sign: f32,
) -> Result<()> {
    type Pairs<'a> = (Expr<'a, f32>, Expr<'a, u64>);
    let precede = |(a, i): Pairs<'a>, (b, j): Pairs<'a>| a.clone().lt(&b) | (a.eq(b) & i.lt(j));
    let (height, k) = (indices.shape()[0], indices.shape()[1]);
    let columns = Expr::index(x.device(), [x.shape()[1]]);
    let part = |from: usize, to: usize| -> Result<Pairs<'a>> {
        let at = || s![.., from..to];
        Ok((values.slice(at())? * sign, indices.slice(at())?.expr()))
    };
    let in_order = precede(part(0, k - 1)?, part(1, k)?).all()?;
    ensure!(in_order, "the result is not in stable order");
    let before_last = precede((x * sign, columns), part(k - 1, k)?).cast::<u64>();
    let is_complete = before_last.sum()? == (height * (k - 1)) as u64;
    ensure!(is_complete, "an element was passed over");
    Ok(())
}

fn quantile(bench: &Bench, data: Data, q: f64) -> Result<Timing> {
    let x = data.keys(&bench.device, bench.long(LEN))?;
    let position = q * (x.len() - 1) as f64;
    Contest::new(bench, F32 * x.len(), bench.output::<f32>([])?)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| x.quantile_into(q, out))
        .run(|out| {
            let found = out.get([])?;
            let below = x.lt(found).cast::<u64>().sum()?;
            let up_to = x.le(found).cast::<u64>().sum()?;
            ensure!(
                below <= position.ceil() as u64 && up_to > position.floor() as u64,
                "{found} lies from {below} to {up_to}, and not at {position}"
            );
            Ok(())
        })
}

fn unique_counts(bench: &Bench, data: Data) -> Result<Timing> {
    let distinct = bench.long(MANY);
    let numbers = data.below(&bench.device, bench.long(LEN), distinct)?;
    let x = numbers.cast::<f32>().eval()?;
    let mut counts = vec![0u64; distinct];
    for value in x.to_vec()? {
        counts[value as usize] += 1;
    }
    let occurring = (0..distinct).filter(|&value| counts[value] > 0);
    let expected: (Vec<_>, Vec<_>) = occurring.map(|value| (value as f32, counts[value])).unzip();
    Contest::new(bench, F32 * x.len() + (F32 + INDEX) * distinct, None)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| x.unique_counts().map(|found| *out = Some(found)))
        .run(|out| {
            let (values, counts) = out.as_ref().context("there is no result")?;
            ensure!(values.to_vec()? == expected.0, "wrong values");
            ensure!(counts.to_vec()? == expected.1, "wrong counts");
            Ok(())
        })
}

fn search_sorted(bench: &Bench, data: Data) -> Result<Timing> {
    let x = data.keys(&bench.device, bench.long(LEN))?;
    let mut edges = bench.random::<f32>([bench.long(MANY)])?.to_vec()?;
    edges.sort_unstable_by(f32::total_cmp);
    let table = Array::from_slice(&bench.device, &edges)?;
    let out = Array::<u64>::zeros(&bench.device, x.shape())?;
    Contest::new(bench, (F32 + INDEX) * x.len() + F32 * table.len(), out)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| out.assign(table.search_sorted(&x)))
        .run(|out| {
            for position in positions(x.len()) {
                let (value, found) = (x.get([position])?, out.get([position])?);
                let expected = edges.partition_point(|&edge| edge < value) as u64;
                ensure!(
                    found == expected,
                    "found {found} at {position}, expected {expected}"
                );
            }
            Ok(())
        })
}
