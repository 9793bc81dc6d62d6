//! The random factors of a matrix product, and some of its sums in `f64`.

use anyhow::{Context, Result};
use ironwarp::prelude::*;
use rayon::prelude::*;

use crate::bench::Bench;
use crate::check::{LEAST_TASK, Within, at, spread};
use crate::common::work::{self, Sample};

/// The matrices of a batch that are checked, and the rows and the columns of each.
const CHECKED: [usize; 3] = [4, 12, 12];

/// `[m, k]` times `[k, n]`.
#[derive(Clone, Copy)]
pub struct Problem {
    pub batch: Option<usize>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Whether each factor is the transpose of a contiguous matrix. None in a batch is.
    pub transposed: [bool; 2],
}

impl Problem {
    pub const fn new([m, n, k]: [usize; 3]) -> Self {
        Self {
            batch: None,
            m,
            n,
            k,
            transposed: [false; 2],
        }
    }

    /// Itself, or a smaller one in a rehearsal.
    pub fn on(self, bench: &Bench) -> Self {
        Self {
            batch: self.batch.map(|count| bench.side(count)),
            transposed: self.transposed,
            ..Self::new([self.m, self.n, self.k].map(|side| bench.side(side)))
        }
    }

    pub fn result_shape(self) -> Vec<usize> {
        self.batch.into_iter().chain([self.m, self.n]).collect()
    }

    /// Multiplications and additions.
    pub fn operations(self) -> usize {
        2 * self.batch.unwrap_or(1) * self.m * self.n * self.k
    }
}

pub struct Factors<T> {
    problem: Problem,
    stored: [Array<T>; 2],
}

/// Elements of a product, each with its index.
pub struct Sums(pub Vec<(Vec<usize>, f64)>);

impl<T: Sample> Factors<T> {
    /// With both signs, since the sums of positive terms would all be much the same.
    pub fn new(device: &Device, problem: Problem) -> Result<Self> {
        let Problem { batch, m, n, k, .. } = problem;
        let random = |mut sides: [usize; 2], is_transposed: bool| {
            sides.rotate_left(is_transposed.into());
            work::signed(device, Vec::from_iter(batch.into_iter().chain(sides)))
        };
        let [first, second] = problem.transposed;
        let stored = [random([m, k], first)?, random([k, n], second)?];
        Ok(Self { problem, stored })
    }

    pub fn to_device(&self, device: &Device) -> Result<Self> {
        let [a, b] = &self.stored;
        Ok(Self {
            problem: self.problem,
            stored: [a.to_device(device)?, b.to_device(device)?],
        })
    }

    pub fn views(&self) -> [ArrayView<'_, T>; 2] {
        [0, 1].map(|side| match self.problem.transposed[side] {
            true => self.stored[side].t(),
            false => self.stored[side].view(),
        })
    }

    pub fn bytes(&self) -> usize {
        size_of::<T>() * (self.stored[0].len() + self.stored[1].len())
    }

    /// The sums where some rows cross some columns, so that few long lines are downloaded.
    pub fn sums(&self) -> Result<Sums> {
        let Problem { batch, m, n, .. } = self.problem;
        let mut sums = Vec::new();
        for matrix in spread(batch.unwrap_or(1), 1, CHECKED[0]) {
            let matrix = batch.map(|_| matrix);
            let lines = |side: usize, len| -> Result<Vec<(usize, Vec<T>)>> {
                let factor = self.views()[side];
                let factor = matrix.map_or(Ok(factor), |matrix| factor.index_axis(0, matrix))?;
                let line = |index| Ok((index, factor.index_axis(side, index)?.to_vec()?));
                let indices = spread(len, 1, CHECKED[1 + side]);
                indices.into_iter().map(line).collect()
            };
            let columns = lines(1, n)?;
            for (i, row) in lines(0, m)? {
                for (j, column) in &columns {
                    let terms = row.par_iter().zip(column).with_min_len(LEAST_TASK);
                    let terms = terms.map(|(&a, &b)| -> f64 { a.into() * b.into() });
                    sums.push((matrix.into_iter().chain([i, *j]).collect(), terms.sum()));
                }
            }
        }
        Ok(Sums(sums))
    }
}

impl Sums {
    pub fn check<T: Sample>(&self, out: &Array<T>, within: Within) -> Result<()> {
        self.0.iter().try_for_each(|(index, expected)| {
            let compared = within.compare(at(out, index)?, *expected);
            compared.with_context(|| format!("wrong result at {index:?}"))
        })
    }
}
