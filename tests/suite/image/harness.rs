//! Runs an operation on every device and placement, and compares all of the output's memory.

use std::fmt::Display;
use std::thread;

use ironwarp::prelude::*;
use ironwarp::{Border, ImageView, ImageViewMut, Pixel, Result};

use test_support::{Exact, Outcome, Random, Raster, Sample, devices};

pub const BORDERS: [Border; 4] = [
    Border::Constant(7.0),
    Border::Replicate,
    Border::Reflect,
    Border::Reflect101,
];

pub fn size(width: usize, height: usize) -> Size {
    Size { width, height }
}

pub fn region(x: usize, y: usize, Size { width, height }: Size) -> Rect {
    Rect {
        x,
        y,
        width,
        height,
    }
}

/// The conversion for pixels.
pub fn rounded<U: Sample>(value: f64) -> U {
    match U::default().exact() {
        Exact::Int(_) => U::of(value.round_ties_even()),
        Exact::Float(_) => U::of(value),
    }
}

/// A fused multiply-add in the type that work from `T` to `U` is done in.
pub fn fused<T, U>(x: f64, scale: f64, bias: f64) -> f64 {
    if size_of::<T>().max(size_of::<U>()) == 8 {
        x.mul_add(scale, bias)
    } else {
        (x as f32).mul_add(scale as f32, bias as f32).into()
    }
}

/// The rule of `scale_bias`.
pub fn scaled<T: Sample, U: Sample>(x: T, scale: f64, bias: f64) -> U {
    rounded(fused::<T, U>(x.converted(), scale, bias))
}

/// Packed pixels on the host.
#[derive(Clone)]
pub struct Picture<T> {
    pub size: Size,
    pub channels: usize,
    pub samples: Vec<T>,
}

impl<T: Sample + Pixel> Picture<T> {
    /// Integers over their whole range, and floats among special values.
    pub fn random(size: Size, channels: usize, seed: u64) -> Self {
        let (mut random, len) = (Random::new(seed), size.width * size.height * channels);
        let samples = match T::default().exact() {
            Exact::Int(_) => random.patterns(len),
            Exact::Float(_) => random.values(len),
        };
        Self {
            size,
            channels,
            samples,
        }
    }

    /// From 0 to 255.
    pub fn moderate(size: Size, channels: usize) -> Self {
        let len = size.width * size.height * channels;
        Self {
            size,
            channels,
            samples: Random::new(len as u64).between(0.0, 255.9, len),
        }
    }

    pub fn of_raster(raster: &Raster) -> Self {
        Self {
            size: raster.size,
            channels: raster.channels,
            samples: raster.samples.iter().map(|&value| rounded(value)).collect(),
        }
    }

    pub fn raster(&self) -> Raster {
        Raster {
            size: self.size,
            channels: self.channels,
            samples: self
                .samples
                .iter()
                .map(|sample| sample.converted())
                .collect(),
        }
    }

    /// From a function of the column, the row and the channel.
    pub fn from_fn(size: Size, channels: usize, sample: impl Fn(usize, usize, usize) -> T) -> Self {
        Self {
            size,
            channels,
            samples: test_support::samples_of(size, channels, sample),
        }
    }

    pub fn at(&self, x: usize, y: usize, channel: usize) -> T {
        self.samples[(y * self.size.width + x) * self.channels + channel]
    }

    /// From a function of each sample and its channel.
    pub fn map<U: Sample + Pixel>(&self, sample: impl Fn(T, usize) -> U) -> Picture<U> {
        Picture::from_fn(self.size, self.channels, |x, y, c| {
            sample(self.at(x, y, c), c)
        })
    }

    /// The samples, one channel after another.
    pub fn planes(&self) -> Vec<T> {
        let plane = |channel| {
            self.samples
                .iter()
                .copied()
                .skip(channel)
                .step_by(self.channels)
        };
        (0..self.channels).flat_map(plane).collect()
    }

    pub fn on(&self, device: &Device) -> Result<Image<T>> {
        Image::from_slice(device, &self.samples, self.size, self.channels)
    }

    /// The length of a row of [`Self::framed`].
    fn pitch(&self, place: Place) -> usize {
        ((place.x + self.size.width) * self.channels + 1).next_multiple_of(place.alignment)
    }

    /// The picture at `place` in memory that has other values on all sides of it.
    fn framed(&self, place: Place) -> Vec<T> {
        let (pitch, row) = (self.pitch(place), self.size.width * self.channels);
        let mut memory = vec![T::of(77.0); pitch * (self.size.height + 2)];
        for (y, samples) in self.samples.chunks(row).enumerate() {
            memory[(y + 1) * pitch + place.x * self.channels..][..row].copy_from_slice(samples);
        }
        memory
    }

    /// Calls `work` with the picture at `place` on `device`, and then gives all of the memory.
    fn lend(
        &self,
        device: &Device,
        place: Place,
        work: &mut dyn FnMut(ImageViewMut<'_, T>) -> Outcome,
    ) -> Result<Vec<T>> {
        let (Size { width, height }, first) = (self.size, place.x * self.channels);
        let mut memory = Array::from_vec(device, self.framed(place))?
            .into_shape([height + 2, self.pitch(place)])?;
        let rows = memory
            .slice_mut(1..=height)?
            .slice_axis_mut(1, first..first + width * self.channels)?;
        work(ImageViewMut::from_array(rows.reshape_mut([
            height,
            width,
            self.channels,
        ])?)?)?;
        memory.to_vec()
    }
}

/// An image's first column in its memory, and what the pitch is a multiple of, in samples.
#[derive(Clone, Copy, Debug)]
struct Place {
    x: usize,
    alignment: usize,
}

/// Of the source and the output: aligned, at odd offsets, and with odd pitches.
const PLACES: [[Place; 2]; 3] = [
    [
        Place {
            x: 0,
            alignment: 128,
        },
        Place {
            x: 0,
            alignment: 64,
        },
    ],
    [
        Place {
            x: 1,
            alignment: 128,
        },
        Place {
            x: 3,
            alignment: 128,
        },
    ],
    [Place { x: 2, alignment: 7 }, Place { x: 1, alignment: 5 }],
];

/// Collects failures, so that one run shows them all, and panics with them when it is dropped.
#[derive(Default)]
pub struct Report(Vec<String>);

impl Report {
    pub fn compare<T: Sample>(
        &mut self,
        case: impl Display,
        actual: Result<Vec<T>>,
        expected: &[T],
    ) {
        let problem = match actual {
            Err(error) => error.to_string(),
            Ok(actual) if actual.len() != expected.len() => {
                format!("{} samples, not {}", actual.len(), expected.len())
            }
            Ok(actual) => {
                let mut wrong = T::differences(&actual, expected).into_iter();
                let Some(i) = wrong.next() else { return };
                format!(
                    "[{i}] is {:?}, not {:?}, and {} more of {} differ",
                    actual[i],
                    expected[i],
                    wrong.count(),
                    actual.len()
                )
            }
        };
        self.0.push(format!("{case}: {problem}"));
    }

    /// Checks that `operation` makes `expected` of `source`, and writes nothing else.
    pub fn check<T: Sample + Pixel, U: Sample + Pixel>(
        &mut self,
        name: &str,
        source: &Picture<T>,
        expected: &Picture<U>,
        operation: &dyn Fn(ImageView<'_, T>, &mut ImageViewMut<'_, U>) -> Outcome,
    ) {
        let blank = Picture {
            samples: vec![U::of(55.0); expected.samples.len()],
            ..*expected
        };
        for device in devices() {
            for [from, to] in PLACES {
                let mut actual = Vec::new();
                let outcome = source.lend(&device, from, &mut |source| {
                    actual = blank.lend(&device, to, &mut |mut out| {
                        operation(source.view(), &mut out)
                    })?;
                    Ok(())
                });
                let (extent, channels, pitch) = (source.size, source.channels, expected.pitch(to));
                let case = format!(
                    "{name}, {extent}x{channels} {} at {from:?} to {} at {to:?}, pitch {pitch}, on {device}",
                    T::NAME,
                    U::NAME
                );
                self.compare(case, outcome.map(|_| actual), &expected.framed(to));
            }
        }
    }

    /// Checks that the CPU's result is `expected` but for the rounding of samples up to 255, and that all others have its bits.
    pub fn check_near<T: Sample + Pixel, U: Sample + Pixel>(
        &mut self,
        name: &str,
        source: &Picture<T>,
        expected: &Raster,
        operation: &dyn Fn(ImageView<'_, T>, &mut ImageViewMut<'_, U>) -> Outcome,
    ) {
        let (image, mut found) = (
            source.on(&Device::cpu()).unwrap(),
            Picture::<U>::of_raster(expected),
        );
        let mut out = Image::zeros(image.device(), expected.size, expected.channels).unwrap();
        operation(image.view(), &mut out.view_mut()).unwrap();
        found.samples = out.to_vec().unwrap();
        let slack = if size_of::<T>().max(size_of::<U>()) == 8 {
            1e-4
        } else {
            2e-3
        };
        let is_near = |(found, &wanted): (&U, &f64)| {
            let [low, high] =
                [wanted - slack, wanted + slack].map(|end| rounded::<U>(end).converted::<f64>());
            (low..=high).contains(&found.converted())
        };
        if let Some(i) = found
            .samples
            .iter()
            .zip(&expected.samples)
            .position(|pair| !is_near(pair))
        {
            self.0.push(format!(
                "{name} of {}x{}: [{i}] is {:?}, not {}",
                source.size, source.channels, found.samples[i], expected.samples[i]
            ));
        }
        self.check(name, source, &found, operation);
    }

    /// [`Self::check`] for an operation in place.
    pub fn check_in_place<T: Sample + Pixel>(
        &mut self,
        name: &str,
        source: &Picture<T>,
        expected: &Picture<T>,
        operation: &dyn Fn(&mut ImageViewMut<'_, T>) -> Outcome,
    ) {
        self.check(name, source, expected, &|source, out| {
            out.copy_from(&source)?;
            operation(out)
        });
    }

    /// Checks that `operation` makes the planes of `expected` of `source`.
    pub fn check_planes<T: Sample + Pixel, U: Sample + Pixel>(
        &mut self,
        name: &str,
        source: &Picture<T>,
        expected: &Picture<U>,
        operation: &dyn Fn(ImageView<'_, T>, &mut Array<U>) -> Outcome,
    ) {
        let shape = [expected.channels, expected.size.height, expected.size.width];
        for device in devices() {
            for [from, _] in PLACES {
                let actual = Array::full(&device, shape, U::of(55.0)).and_then(|mut planes| {
                    source.lend(&device, from, &mut |source| {
                        operation(source.view(), &mut planes)
                    })?;
                    planes.to_vec()
                });
                let case = format!(
                    "{name}, {} {} at {from:?} to {shape:?} {} on {device}",
                    source.size,
                    T::NAME,
                    U::NAME
                );
                self.compare(case, actual, &expected.planes());
            }
        }
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.0.iter().for_each(|failure| eprintln!("{failure}"));
        assert!(
            self.0.is_empty() || thread::panicking(),
            "{} cases failed",
            self.0.len()
        );
    }
}

/// Every number of channels, in rows that fill wide accesses and leave a rest, and a tiny image.
/// One is large enough for a GPU to take whole pixels at a time.
pub fn pictures<T: Sample + Pixel>() -> [Picture<T>; 5] {
    [
        (261, 5, 1),
        (150, 3, 2),
        (277, 31, 3),
        (144, 3, 4),
        (5, 2, 3),
    ]
    .map(|(width, height, channels)| Picture::random(size(width, height), channels, width as u64))
}
