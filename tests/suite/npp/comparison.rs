//! Runs an operation here and in NPP, and reports how far apart the results are.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use ironwarp::{Device, Image, Pixel, Size};

use crate::common::driver::Gpu;
use crate::common::npp::Npp;
use crate::npp::bounds::BOUNDS;
use test_support::{Random, Sample, skip};

pub const SIZE: Size = Size {
    width: 322,
    height: 200,
};

/// Calls a function that takes an input, an output, the output's size and these arguments.
macro_rules! map {
    ($lab:expr, $name:expr, $input:expr, $out:expr $(, $argument:expr)*) => {{
        let from = $crate::common::npp::Plane::source($input)?;
        let to = $crate::common::npp::Plane::target($out)?;
        $lab.npp.call(&$name, (from.first, from.pitch, to.first, to.pitch, to.size, $($argument,)*))
    }};
}
pub(crate) use map;

/// NPP on the first GPU, and what a test has found so far.
pub struct Lab {
    pub gpu: Gpu,
    pub npp: Npp,
    random: RefCell<Random>,
    report: RefCell<String>,
    /// By operation and case, the least of the largest differences.
    closest: RefCell<BTreeMap<(String, String), f64>>,
}

/// Runs `test` in the GPU's context. Bounds are checked at its end, so that one run shows all.
pub fn with_npp(test: impl FnOnce(&Lab) -> Result<()>) -> Result<()> {
    let (gpu, npp) = match Gpu::open().and_then(|gpu| Npp::open(&gpu).map(|npp| (gpu, npp))) {
        Ok(opened) => opened,
        Err(why) => {
            let required = env::var_os("IRONWARP_REQUIRE_GPU").is_some_and(|value| value == "1");
            ensure!(!required, "IRONWARP_REQUIRE_GPU=1, but {why:#}");
            skip(&format!("a test with NPP ({why:#})"));
            return Ok(());
        }
    };
    let lab = Lab {
        gpu,
        npp,
        random: Random::new(5).into(),
        report: RefCell::default(),
        closest: RefCell::default(),
    };
    let result = lab.gpu.in_context(|| test(&lab));
    // In one piece, and past the harness's capture.
    io::stderr().write_all(lab.report.take().as_bytes())?;
    result?;
    let mut excesses = Vec::new();
    for ((operation, case), difference) in lab.closest.take() {
        let found = BOUNDS.iter().find(|&&(name, _)| name == operation);
        let &(_, bound) = found.with_context(|| format!("{operation} has no bound"))?;
        if difference > bound {
            excesses.push(format!("{operation} {case}: {difference} is over {bound}"));
        }
    }
    ensure!(excesses.is_empty(), "{excesses:#?}");
    Ok(())
}

/// One comparison. A case is within its operation's bound if one of its ways is.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    lab: &'a Lab,
    operation: &'a str,
    case: &'a str,
    way: &'a str,
    size: Size,
    channels: usize,
    rim: usize,
}

impl Lab {
    pub fn device(&self) -> &Device {
        &self.gpu.device
    }

    /// Uniform samples from `low` up to `high`.
    pub fn between<T: Pixel + Sample>(
        &self,
        size: Size,
        channels: usize,
        [low, high]: [f64; 2],
    ) -> Result<Image<T>> {
        let samples =
            (self.random.borrow_mut()).between(low, high, size.width * size.height * channels);
        Ok(Image::from_slice(self.device(), &samples, size, channels)?)
    }

    pub fn noise<T: Pixel + Sample>(&self, channels: usize) -> Result<Image<T>> {
        self.between(SIZE, channels, [0.0, 256.0])
    }

    pub fn note(&self, line: impl fmt::Display) {
        *self.report.borrow_mut() += &format!("NPP | {line}\n");
    }

    /// With outputs of [`SIZE`] and one channel.
    pub fn trial<'a>(&'a self, operation: &'a str) -> Trial<'a> {
        Trial {
            lab: self,
            operation,
            case: "",
            way: "",
            size: SIZE,
            channels: 1,
            rim: 0,
        }
    }
}

impl<'a> Trial<'a> {
    pub fn case(self, case: &'a str) -> Self {
        Self { case, ..self }
    }

    pub fn way(self, way: &'a str) -> Self {
        Self { way, ..self }
    }

    pub fn shape(self, size: Size, channels: usize) -> Self {
        Self {
            size,
            channels,
            ..self
        }
    }

    /// Reports the pixels this close to an edge apart from the others.
    pub fn rim(self, rim: usize) -> Self {
        Self { rim, ..self }
    }

    /// A failure of either side is reported, and counts as an infinite difference.
    pub fn run<U: Pixel + Sample>(
        self,
        ours: impl FnOnce(&mut Image<U>) -> ironwarp::Result<()>,
        theirs: impl FnOnce(&mut Image<U>) -> Result<()>,
    ) {
        match self
            .output(|out| Ok(ours(out)?))
            .and_then(|ours| Ok((ours, self.output(theirs)?)))
        {
            Ok((ours, theirs)) => self.values(&ours, &theirs),
            Err(error) => self.record(f64::INFINITY, format!("FAILED: {error:#}")),
        }
    }

    fn output<U: Pixel + Sample>(
        self,
        write: impl FnOnce(&mut Image<U>) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let mut out = Image::zeros(self.lab.device(), self.size, self.channels)?;
        write(&mut out)?;
        Ok(out
            .to_vec()?
            .into_iter()
            .map(|x| x.exact().float())
            .collect())
    }

    pub fn values(self, ours: &[f64], theirs: &[f64]) {
        assert_eq!(ours.len(), theirs.len());
        let (Size { width, height }, rim) = (self.size, self.rim);
        let (mut inside, mut border) = (Distance::default(), Distance::default());
        for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
            let (x, y) = (index / self.channels % width, index / self.channels / width);
            let is_inside = (rim..width - rim).contains(&x) && (rim..height - rim).contains(&y);
            if is_inside { &mut inside } else { &mut border }.add(theirs - ours);
        }
        let text = match rim {
            0 => inside.to_string(),
            _ => format!("inside {inside} | border {border}"),
        };
        self.record(inside.largest.max(border.largest), text);
    }

    fn record(self, difference: f64, text: String) {
        let parts = [self.operation, self.case, self.way, &text];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        self.lab.note(parts.join(" | "));
        let mut closest = self.lab.closest.borrow_mut();
        let least =
            (closest.entry((self.operation.into(), self.case.into()))).or_insert(difference);
        *least = least.min(difference);
    }
}

/// Of NPP's samples less ours. The mean tells truncation from rounding.
#[derive(Default)]
struct Distance {
    largest: f64,
    sum: f64,
    differing: usize,
    count: usize,
}

impl Distance {
    fn add(&mut self, difference: f64) {
        let size = if difference.is_nan() {
            f64::INFINITY
        } else {
            difference.abs()
        };
        self.largest = self.largest.max(size);
        self.sum += difference;
        self.differing += usize::from(size > 0.0);
        self.count += 1;
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.differing == 0 {
            return write!(f, "equal");
        }
        let (share, mean) = (
            100.0 * self.differing as f64 / self.count as f64,
            self.sum / self.count as f64,
        );
        write!(
            f,
            "max {:.2e}, {share:.2}% differ, mean {mean:+.1e}",
            self.largest
        )
    }
}
