//! Filters, resizes and warps of an image, as plain loops in `f64`.

use std::f64::consts::PI;

use ironwarp::{Border, Interpolation, Size};

#[derive(Clone)]
pub struct Raster {
    pub size: Size,
    pub channels: usize,
    pub samples: Vec<f64>,
}

/// Folds an index at the ends until it is inside. `None` stands for the constant.
pub(crate) fn fold(mut index: isize, len: usize, border: Border) -> Option<usize> {
    let last = len as isize - 1;
    while !(0..=last).contains(&index) {
        index = match border {
            Border::Constant(_) => return None,
            Border::Reflect if index < 0 => -index - 1,
            Border::Reflect => 2 * last + 1 - index,
            Border::Reflect101 if len > 1 && index < 0 => -index,
            Border::Reflect101 if len > 1 => 2 * last - index,
            _ => index.clamp(0, last),
        };
    }
    Some(index as usize)
}

fn weight(interpolation: Interpolation, distance: f64) -> f64 {
    let (t, sinc) = (distance.abs(), |x: f64| {
        if x == 0.0 {
            1.0
        } else {
            (PI * x).sin() / (PI * x)
        }
    });
    match interpolation {
        Interpolation::Nearest => f64::from(u8::from(distance > -0.5 && distance <= 0.5)),
        Interpolation::CatmullRom if t < 1.0 => 1.5 * t.powi(3) - 2.5 * t * t + 1.0,
        Interpolation::CatmullRom if t < 2.0 => -0.5 * t.powi(3) + 2.5 * t * t - 4.0 * t + 2.0,
        Interpolation::Lanczos3 if t < 3.0 => sinc(t) * sinc(t / 3.0),
        _ => (1.0 - t).max(0.0),
    }
}

fn mean(weighted: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (sum, total) = weighted.fold((0.0, 0.0), |(sum, total), (weight, value)| {
        (sum + weight * value, total + weight)
    });
    sum / total
}

/// Packed rows, from a function of the column, the row and the channel.
pub fn samples_of<T>(
    size: Size,
    channels: usize,
    sample: impl Fn(usize, usize, usize) -> T,
) -> Vec<T> {
    let at = |i: usize| {
        sample(
            i / channels % size.width,
            i / channels / size.width,
            i % channels,
        )
    };
    (0..size.width * size.height * channels).map(at).collect()
}

impl Raster {
    fn of(size: Size, channels: usize, sample: &dyn Fn(usize, usize, usize) -> f64) -> Self {
        Self {
            size,
            channels,
            samples: samples_of(size, channels, sample),
        }
    }

    fn at(&self, x: isize, y: isize, channel: usize, border: Border) -> f64 {
        match (
            fold(x, self.size.width, border),
            fold(y, self.size.height, border),
            border,
        ) {
            (Some(x), Some(y), _) => {
                self.samples[(y * self.size.width + x) * self.channels + channel]
            }
            (_, _, Border::Constant(value)) => value,
            _ => unreachable!("the other borders fold every index"),
        }
    }

    /// What `reduce` makes of the samples under each window, row by row.
    pub fn windows(&self, window: Size, border: Border, reduce: &dyn Fn(Vec<f64>) -> f64) -> Self {
        Self::of(self.size, self.channels, &|x, y, channel| {
            let (left, top) = (
                x as isize - window.width as isize / 2,
                y as isize - window.height as isize / 2,
            );
            let under = |tap: usize| {
                self.at(
                    left + (tap % window.width) as isize,
                    top + (tap / window.width) as isize,
                    channel,
                    border,
                )
            };
            reduce((0..window.width * window.height).map(under).collect())
        })
    }

    /// The sample at a share of the way up those under the mask, where an empty one has all taps. NaN is the highest, or
    /// at share 0 the lowest.
    pub fn ranked(&self, window: Size, mask: &[bool], share: f64, border: Border) -> Self {
        self.windows(window, border, &|mut under| {
            let mut flags = mask.iter();
            under.retain(|_| flags.next() != Some(&false));
            let nan = if share == 0.0 { -f64::NAN } else { f64::NAN };
            under
                .iter_mut()
                .filter(|sample| sample.is_nan())
                .for_each(|sample| *sample = nan);
            let rank = ((under.len() - 1) as f64 * share) as usize;
            *under.select_nth_unstable_by(rank, f64::total_cmp).1
        })
    }

    pub fn averaged(&self, window: Size, border: Border) -> Self {
        let mean = |under: Vec<f64>| under.iter().sum::<f64>() / under.len() as f64;
        self.windows(Size { width: 1, ..window }, border, &mean)
            .windows(
                Size {
                    height: 1,
                    ..window
                },
                border,
                &mean,
            )
    }

    /// Along the rows, and then down the columns. Each is held within a range.
    pub fn resampled(&self, to: Size, interpolation: Interpolation, [low, high]: [f64; 2]) -> Self {
        let along = |output: usize, from: usize, to: usize, sample: &dyn Fn(isize) -> f64| {
            let scale = from as f64 / to as f64;
            let (centre, reach) = ((output as f64 + 0.5) * scale, 3.0 * scale + 4.0);
            mean(
                ((centre - reach) as usize..from.min((centre + reach) as usize)).map(|tap| {
                    let weight = match interpolation {
                        Interpolation::Area => ((centre + scale / 2.0).min(tap as f64 + 1.0)
                            - (centre - scale / 2.0).max(tap as f64))
                        .max(0.0),
                        _ => weight(interpolation, (tap as f64 + 0.5 - centre) / scale.max(1.0)),
                    };
                    (weight, sample(tap as isize))
                }),
            )
        };
        let (from, border) = (self.size, Border::Replicate);
        let between = Self::of(
            Size {
                width: to.width,
                ..from
            },
            self.channels,
            &|x, y, channel| {
                along(x, from.width, to.width, &|tap| {
                    self.at(tap, y as isize, channel, border)
                })
                .clamp(low, high)
            },
        );
        Self::of(to, self.channels, &|x, y, channel| {
            along(y, from.height, to.height, &|tap| {
                between.at(x as isize, tap, channel, border)
            })
            .clamp(low, high)
        })
    }

    /// `position` gives the source's column and row for those of the output.
    pub fn warped(
        &self,
        to: Size,
        position: &dyn Fn(f64, f64) -> [f64; 2],
        interpolation: Interpolation,
        border: Border,
    ) -> Self {
        let around = |centre: f64, sample: &dyn Fn(isize) -> f64| {
            mean(
                (-3..=3)
                    .map(|tap| centre.floor() as isize + tap)
                    .map(|tap| (weight(interpolation, tap as f64 - centre), sample(tap))),
            )
        };
        Self::of(to, self.channels, &|x, y, channel| {
            let [x, y] = position(x as f64, y as f64);
            around(y, &|row| {
                around(x, &|column| self.at(column, row, channel, border))
            })
        })
    }
}
