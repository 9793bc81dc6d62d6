//! What a program is, and how its arrays reach the peers' script.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{Storable, npy};

/// An array of any type.
pub trait Saved {
    fn save(&self, path: &Path) -> Result<()>;
}

impl<T: Storable> Saved for Array<T> {
    fn save(&self, path: &Path) -> Result<()> {
        Ok(npy::save(path, self)?)
    }
}

pub type Results = Vec<Box<dyn Saved>>;

/// The part that is timed. It leaves its inputs as they were.
pub type Run = Box<dyn Fn() -> Result<Results>>;

/// The name of the function in `peers/programs_*.py`, a title, and what makes the inputs.
pub type Program = (&'static str, &'static str, fn(&mut Inputs) -> Result<Run>);

macro_rules! results {
    ($($array:expr),*) => { Ok(vec![$(Box::new($array) as Box<dyn $crate::program::Saved>),*]) };
}
pub(crate) use results;

/// Makes a program's inputs, and saves them in the order of its peers' arguments.
pub struct Inputs {
    pub device: Device,
    folder: PathBuf,
    count: u64,
}

impl Inputs {
    pub fn new(device: &Device, folder: &Path) -> Self {
        Self {
            device: device.clone(),
            folder: folder.into(),
            count: 0,
        }
    }

    pub fn keep<T: Storable>(&mut self, array: Array<T>) -> Result<Array<T>> {
        array.save(&self.folder.join(format!("input-{}.npy", self.count)))?;
        self.count += 1;
        Ok(array)
    }

    pub fn normal<T: Float>(&mut self, shape: &[usize], deviation: f64) -> Result<Array<T>> {
        let values = Expr::<T>::normal(&self.device, shape, self.count);
        self.keep((values * T::from_f64(deviation)).eval()?)
    }

    pub fn uniform<T: Float>(
        &mut self,
        shape: &[usize],
        [low, high]: [f64; 2],
    ) -> Result<Array<T>> {
        let values = Expr::<T>::uniform(&self.device, shape, self.count);
        self.keep((values * T::from_f64(high - low) + T::from_f64(low)).eval()?)
    }

    pub fn below(&mut self, shape: &[usize], end: i64) -> Result<Array<i64>> {
        self.keep(Expr::integers(&self.device, shape, 0..end, self.count).eval()?)
    }

    pub fn bytes(&mut self, shape: &[usize], highest: u8) -> Result<Array<u8>> {
        self.keep(Expr::integers(&self.device, shape, 0..=highest, self.count).eval()?)
    }
}
