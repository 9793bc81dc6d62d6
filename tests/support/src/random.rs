//! Seeded values and shapes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::Sample;

/// Gives the same values for the same seed, on every platform.
pub struct Random(pub(crate) Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn shuffle<T>(&mut self, values: &mut [T]) {
        values.shuffle(&mut self.0);
    }

    /// Uniform on `low..high`, then converted.
    pub fn between<T: Sample>(&mut self, low: f64, high: f64, len: usize) -> Vec<T> {
        T::between(self, low, high, len)
    }

    /// Any bits at all.
    pub fn patterns<T: Sample>(&mut self, len: usize) -> Vec<T> {
        T::patterns(self, len)
    }

    /// Mostly moderate values, among special ones and arbitrary bits.
    pub fn values<T: Sample>(&mut self, len: usize) -> Vec<T> {
        T::values(self, len)
    }

    /// A shape of rank 0 to 8 and up to about 20,000 elements. Many are of the kinds that have
    /// paths of their own: long odd rows, matrices of several tiles, and a few channels.
    pub fn shape(&mut self) -> Vec<usize> {
        let channels = self.pick(&[2, 3, 3, 4]);
        match self.below(12) {
            0 => vec![self.below(5000)],
            1 | 2 => vec![64 + self.below(70), 64 + self.below(70)],
            3 => vec![1 + self.below(9), self.pick(&[128, 129, 255, 1024, 1027])],
            4 | 5 => vec![1 + self.below(9), 32 + self.below(70), channels],
            6 => vec![channels, 1 + self.below(9), 32 + self.below(70)],
            7 => vec![1 + self.below(3), 64, self.pick(&[64, 96])],
            8 => (0..5 + self.below(4)).map(|_| 1 + self.below(3)).collect(),
            9 => (0..self.below(4)).map(|_| self.below(4)).collect(),
            _ => (0..2 + self.below(3)).map(|_| 1 + self.below(11)).collect(),
        }
    }
}
