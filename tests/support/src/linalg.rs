//! Plain matrices in `f64`, to judge factorisations by, and to make those with a chosen spectrum.

use ironwarp::Complex;

use crate::Random;

type Z = Complex<f64>;

#[derive(Clone)]
pub struct Dense {
    pub rows: usize,
    pub columns: usize,
    pub elements: Vec<Z>,
}

impl Dense {
    pub fn of(rows: usize, columns: usize, elements: Vec<Z>) -> Self {
        assert_eq!(elements.len(), rows * columns);
        Self {
            rows,
            columns,
            elements,
        }
    }

    pub fn from_fn(rows: usize, columns: usize, element: impl Fn(usize, usize) -> Z) -> Self {
        Self::of(
            rows,
            columns,
            (0..rows * columns)
                .map(|nth| element(nth / columns, nth % columns))
                .collect(),
        )
    }

    /// Both parts are within 0.7 of 0.
    pub fn random(rows: usize, columns: usize, seed: u64) -> Self {
        let parts = Random::new(seed).between::<f64>(-0.7, 0.7, 2 * rows * columns);
        Self::of(
            rows,
            columns,
            parts.chunks(2).map(|z| Z::new(z[0], z[1])).collect(),
        )
    }

    pub fn diagonal(rows: usize, columns: usize, values: &[f64]) -> Self {
        Self::from_fn(rows, columns, |row, column| {
            if row == column { values[row] } else { 0.0 }.into()
        })
    }

    /// Real, with these singular values. If `is_symmetric`, they are its eigenvalues.
    pub fn with_spectrum(rows: usize, columns: usize, values: &[f64], is_symmetric: bool) -> Self {
        let mixed = Self::diagonal(rows, columns, values).mixed(1).adjoint();
        mixed.mixed(if is_symmetric { 1 } else { 2 }).adjoint()
    }

    /// After enough random reflections of its columns to leave no structure.
    fn mixed(mut self, seed: u64) -> Self {
        let mut random = Random::new(seed);
        for _ in 0..self.rows.min(self.columns) {
            let v = random.between::<f64>(-1.0, 1.0, self.rows);
            let weight = 2.0 / v.iter().map(|x| x * x).sum::<f64>();
            for column in 0..self.columns {
                let share = weight
                    * (0..self.rows)
                        .map(|row| v[row] * self.at(row, column).re)
                        .sum::<f64>();
                (0..self.rows).for_each(|row| {
                    self.elements[row * self.columns + column].re -= share * v[row]
                });
            }
        }
        self
    }

    pub fn at(&self, row: usize, column: usize) -> Z {
        self.elements[row * self.columns + column]
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| {
            self.at(column, row).conj()
        })
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| {
            self.at(row, column) * factor
        })
    }

    pub fn times(&self, other: &Self) -> Self {
        assert_eq!(self.columns, other.rows);
        Self::from_fn(self.rows, other.columns, |row, column| {
            (0..self.columns)
                .map(|k| self.at(row, k) * other.at(k, column))
                .sum()
        })
    }

    /// The largest sum of a column's magnitudes, or NaN.
    pub fn norm(&self) -> f64 {
        let sums = (0..self.columns)
            .map(|column| (0..self.rows).map(|row| self.at(row, column).norm()).sum());
        sums.fold(0.0, |most: f64, sum: f64| {
            if sum > most || sum.is_nan() {
                sum
            } else {
                most
            }
        })
    }

    pub fn distance(&self, other: &Self) -> f64 {
        assert_eq!((self.rows, self.columns), (other.rows, other.columns));
        Self::from_fn(self.rows, self.columns, |row, column| {
            self.at(row, column) - other.at(row, column)
        })
        .norm()
    }

    /// How far its columns are from orthonormal.
    pub fn skew(&self) -> f64 {
        let identity = Self::diagonal(self.columns, self.columns, &vec![1.0; self.columns]);
        self.adjoint().times(self).distance(&identity)
    }

    pub fn reals(&self) -> Vec<f64> {
        self.elements.iter().map(|z| z.re).collect()
    }
}
