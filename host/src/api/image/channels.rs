//! Operations that treat each channel in its own way.
//!
//! They store whole pixels, and choose by the channel's index. A GPU thread holds all channels of
//! several pixels, so its stores stay wide, and it makes each choice once.

use super::{AsImageMut, ImageView, ImageViewMut, Pixel, on_images, on_mutable_images, working};
use crate::error::{during, fail};
use crate::sys::float_mode::in_default_mode;
use crate::{Device, Element, Expr, Float, Operand, Result};

/// One of `options`, of which there is at least one, for each index along the last axis.
pub(super) fn by_channel<'a, T: Element>(
    device: &Device,
    options: impl IntoIterator<Item = impl Operand<'a, T>>,
) -> Expr<'a, T> {
    let options: Vec<_> = options.into_iter().map(Operand::into_formula).collect();
    let channel = Expr::index(device, [options.len()]);
    let others = options[1..].iter().zip(1u64..);
    others.fold(options[0].clone(), |chosen, (option, index)| {
        Expr::select(channel.clone().eq(index), option, chosen)
    })
}

/// The nearest `W`, whatever the caller's floating-point mode.
pub(super) fn constant<W: Float>(value: f64) -> W {
    in_default_mode(|| W::from_f64(value))
}

/// The conversion for pixels, which leaves samples of the same type as they are.
pub(super) fn converted<T: Element, U: Element>(samples: Expr<'_, T>) -> Expr<'_, U> {
    if T::DTYPE == U::DTYPE {
        samples.cast()
    } else {
        samples.saturating_cast()
    }
}

/// Refuses a list, which has this `name`, unless it has an item for each channel.
pub(super) fn check_count<V: std::fmt::Debug>(
    name: &str,
    values: &[V],
    channels: usize,
) -> Result<()> {
    if values.len() != channels {
        fail!(
            Shape,
            "{name} needs one value for each of {channels} channels, but is {values:?}"
        );
    }
    Ok(())
}

/// `samples * scale + bias` by channel. The lists have one length, which is not 0.
pub(crate) fn scaled<'a, T: Pixel, U: Element>(
    device: &Device,
    samples: Expr<'a, T>,
    scale: &[f64],
    bias: &[f64],
) -> Expr<'a, U> {
    working!(W for T, U => {
        let [scale, bias] = [scale, bias].map(|values| {
            by_channel(device, values.iter().map(|&value| constant::<W>(value)))
        });
        converted(samples.cast::<W>().mul_add(scale, bias))
    })
}

impl<'a, T: Pixel> ImageView<'a, T> {
    /// One channel, with shape `[height, width, 1]`.
    pub(super) fn channel(&self, index: usize) -> Result<Expr<'a, T>> {
        Ok(self
            .pixels
            .slice_axis(self.rows_axis() + 2, index..=index)?
            .expr())
    }
}

fn select<T: Pixel>(
    source: ImageView<'_, T>,
    mut out: ImageViewMut<'_, T>,
    order: &[usize],
) -> Result<()> {
    let channels = source.channels();
    if let Some(index) = order.iter().find(|&&index| index >= channels) {
        fail!(
            OutOfBounds,
            "{order:?} names channel {index}, but the source has {channels} channels"
        );
    }
    source.check("output", &out, source.size(), order.len())?;
    let chosen = order.iter().map(|&index| source.channel(index));
    out.pixels.assign(by_channel(
        source.device(),
        chosen.collect::<Result<Vec<_>>>()?,
    ))
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// [`scale_bias_into`](Self::scale_bias_into) with a scale and a bias for each channel.
        pub fn scale_bias_channels_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            scale: &[f64],
            bias: &[f64],
        ) -> Result<()> {
            during("scale_bias_channels_into", || {
                check_count("scale", scale, self.channels())?;
                check_count("bias", bias, self.channels())?;
                let source = self.view();
                let value = scaled(self.device(), source.samples_for(out)?, scale, bias);
                out.as_image_mut().pixels.assign(value)
            })
        }

        /// Copies channel `order[i]` to channel `i` of `out`, which has the same size and a channel
        /// for each item.
        ///
        /// `[2, 1, 0]` turns RGB into BGR, `[0, 1, 2]` drops alpha, and `[0, 0, 0]` repeats grey.
        pub fn select_channels_into(
            &self,
            out: &mut impl AsImageMut<T>,
            order: &[usize],
        ) -> Result<()> {
            during("select_channels_into", || {
                select(self.view(), out.as_image_mut(), order)
            })
        }
    };
}
on_images!(reading);

macro_rules! writing {
    () => {
        /// Sets every pixel to `values`, which has one for each channel.
        pub fn fill_channels(&mut self, values: &[T]) -> Result<()> {
            during("fill_channels", || {
                check_count("the pixel", values, self.channels())?;
                self.pixels
                    .assign(by_channel(self.device(), values.iter().copied()))
            })
        }

        /// [`scale_bias_channels_into`](Self::scale_bias_channels_into), in place.
        pub fn scale_bias_channels(&mut self, scale: &[f64], bias: &[f64]) -> Result<()> {
            during("scale_bias_channels", || {
                check_count("scale", scale, self.channels())?;
                check_count("bias", bias, self.channels())?;
                let device = self.device().clone();
                self.pixels
                    .update(|samples| scaled::<T, T>(&device, samples, scale, bias))
            })
        }
    };
}
on_mutable_images!(writing);
