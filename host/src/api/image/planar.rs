//! Between interleaved pixels and planes, as models take them.

use super::channels::{check_count, constant, converted, scaled};
use super::{Pixel, Size, image_shape, on_images, on_mutable_images, working};
use crate::api::array::on_arrays;
use crate::error::{during, fail};
use crate::sys::float_mode::in_default_mode;
use crate::{ArrayView, ArrayViewMut, AsView, AsViewMut, Element, Float, Result};

/// The order of axes under which `planes` has the shape of `pixels`, which ends in a height, a
/// width and channels.
fn interleaving(pixels: &[usize], planes: &[usize]) -> Result<Vec<usize>> {
    let batch = pixels.len() - 3;
    let mut needed = pixels.to_vec();
    needed[batch..].rotate_right(1);
    if planes != needed {
        fail!(
            Shape,
            "the planes of pixels of shape {pixels:?} have shape {needed:?}, not {planes:?}"
        );
    }
    Ok((0..batch).chain([batch + 1, batch + 2, batch]).collect())
}

pub(super) fn interleaved<'a, U: Element>(
    pixels: &[usize],
    planes: ArrayViewMut<'a, U>,
) -> Result<ArrayViewMut<'a, U>> {
    let order = interleaving(pixels, planes.shape())?;
    planes.permute_mut(order)
}

/// The scale and the bias of each channel that give `(x - mean) / std`.
pub(super) fn normalizing<T: Pixel, U: Element>(
    mean: &[f64],
    std: &[f64],
    channels: usize,
) -> Result<(Vec<f64>, Vec<f64>)> {
    check_count("mean", mean, channels)?;
    check_count("std", std, channels)?;
    let (scale, bias): (Vec<_>, Vec<_>) = in_default_mode(|| {
        mean.iter()
            .zip(std)
            .map(|(mean, std)| (1.0 / std, -mean / std))
            .unzip()
    });
    let is_finite = |&value: &f64| working!(W for T, U => constant::<W>(value).is_finite());
    if !scale.iter().chain(&bias).all(is_finite) {
        fail!(
            InvalidArgument,
            "mean {mean:?} and std {std:?} give no finite scale and bias"
        );
    }
    Ok((scale, bias))
}

fn normalize<T: Pixel, U: Float>(
    pixels: ArrayView<'_, T>,
    out: ArrayViewMut<'_, U>,
    mean: &[f64],
    std: &[f64],
) -> Result<()> {
    let &[.., height, width, channels] = pixels.shape() else {
        fail!(
            Shape,
            "shape {:?} does not end in a height, a width and channels",
            pixels.shape()
        );
    };
    image_shape(Size { width, height }, channels)?;
    let (scale, bias) = normalizing::<T, U>(mean, std, channels)?;
    interleaved(pixels.shape(), out)?.assign(scaled(pixels.device(), pixels.expr(), &scale, &bias))
}

macro_rules! of_batches {
    ($receiver:tt $this:ident) => {
        /// Normalises a batch of images of shape `[n, height, width, channels]` into `out`, of
        /// shape `[n, channels, height, width]`, in one pass. `n` stands for any number of axes.
        ///
        /// The rule is that of [one image](crate::Image::normalize_planar_into).
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let device = Device::best();
        /// let frames = Array::from_slice(&device, &[10u8, 20, 30, 40])?.into_shape([1, 1, 2, 2])?;
        /// let mut input = Array::<f32>::zeros(&device, [1, 2, 1, 2])?;
        /// frames.normalize_planar_into(&mut input, &[10.0, 0.0], &[2.0, 4.0])?;
        /// assert_eq!(input.to_vec()?, [0.0, 10.0, 5.0, 10.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn normalize_planar_into<U: Float>(
            &self,
            out: &mut impl AsViewMut<U>,
            mean: &[f64],
            std: &[f64],
        ) -> Result<()> {
            during("normalize_planar_into", || {
                normalize(self.view(), out.as_view_mut(), mean, std)
            })
        }
    };
}
on_arrays!(impl[T: Pixel] T, of_batches);

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes the samples to `out`, of shape `[channels, height, width]`, converted as by
        /// [`convert_into`](Self::convert_into). For a batch, its length comes first.
        pub fn planar_into<U: Pixel>(&self, out: &mut impl AsViewMut<U>) -> Result<()> {
            during("planar_into", || {
                interleaved(self.pixels.shape(), out.as_view_mut())?
                    .assign(converted(self.pixels.expr()))
            })
        }

        /// Writes `(x - mean) / std` to `out`, of shape `[channels, height, width]`.
        ///
        /// Both lists have a value for each channel, in the units of the samples: for `u8`, from 0
        /// to 255. It is [`scale_bias_into`](Self::scale_bias_into) with the scale `1 / std` and
        /// the bias `-mean / std`. It is an error if those are not finite.
        pub fn normalize_planar_into<U: Float>(
            &self,
            out: &mut impl AsViewMut<U>,
            mean: &[f64],
            std: &[f64],
        ) -> Result<()> {
            self.pixels.normalize_planar_into(out, mean, std)
        }
    };
}
on_images!(reading);

macro_rules! writing {
    () => {
        /// The reverse of [`planar_into`](Self::planar_into). `planes` is on the same device.
        pub fn copy_from_planar<U: Pixel>(&mut self, planes: &impl AsView<U>) -> Result<()> {
            during("copy_from_planar", || {
                let planes = planes.as_view();
                let order = interleaving(self.pixels.shape(), planes.shape())?;
                self.pixels.assign(converted(planes.permute(order)?.expr()))
            })
        }
    };
}
on_mutable_images!(writing);
