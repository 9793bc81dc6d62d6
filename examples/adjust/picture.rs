//! A decoded file, and the work on its pixels.

use image::metadata::Orientation;
use ironwarp::{Device, Flip, Image, Pixel, Result, Size, Turn};

use crate::Options;
use crate::resize::resized;

#[derive(Clone, Debug, PartialEq)]
pub enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    Floats(Vec<f32>),
}

/// A chunk of a PNG file that says what colours the samples stand for.
#[derive(Clone, Debug, PartialEq)]
pub struct ColorChunk {
    pub name: [u8; 4],
    /// For messages.
    pub meaning: &'static str,
    pub data: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub samples: Samples,
    pub size: Size,
    /// Grey or RGB, and then perhaps alpha.
    pub channels: usize,
    /// What is still to be applied.
    pub orientation: Orientation,
    pub profile: Option<Vec<u8>>,
    pub color_chunks: Vec<ColorChunk>,
}

impl Picture {
    /// With no metadata.
    pub fn new(samples: Samples, size: Size, channels: usize) -> Self {
        Self {
            samples,
            size,
            channels,
            orientation: Orientation::NoTransforms,
            profile: None,
            color_chunks: Vec::new(),
        }
    }

    pub fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// Also turns it upright. Adds what the user should know to `notes`.
    pub fn adjusted(
        self,
        device: &Device,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let (samples, size) = match &self.samples {
            Samples::Bytes(bytes) => {
                self.apply(device, (bytes, u8::MAX), options, notes, Samples::Bytes)?
            }
            Samples::Words(words) => {
                self.apply(device, (words, u16::MAX), options, notes, Samples::Words)?
            }
            Samples::Floats(floats) => {
                self.apply(device, (floats, 1.0), options, notes, Samples::Floats)?
            }
        };
        Ok(Self {
            samples,
            size,
            orientation: Orientation::NoTransforms,
            ..self
        })
    }

    fn apply<T: Pixel + Into<f64>>(
        &self,
        device: &Device,
        (samples, white): (&[T], T),
        options: &Options,
        notes: &mut Vec<String>,
        wrap: fn(Vec<T>) -> Samples,
    ) -> anyhow::Result<(Samples, Size)> {
        let (scale, bias) = (options.scale, options.bias * (white.into() / 255.0));
        let mut image = Image::from_slice(device, samples, self.size, self.channels)?;
        if self.has_alpha() {
            let colors = |value, alpha| [vec![value; self.channels - 1], vec![alpha]].concat();
            image.scale_bias_channels(&colors(scale, 1.0), &colors(bias, 0.0))?;
        } else {
            image.scale_bias(scale, bias)?;
        }
        image = upright(image, self.orientation)?;
        if let Some(wanted) = options.resize {
            image = resized(
                &image,
                white.into(),
                wanted.size_for(image.size())?,
                options.filter.into(),
            )?;
        }
        let colors = image
            .as_array()
            .slice_axis(2, ..self.channels - usize::from(self.has_alpha()))?;
        for (is_so, name) in [
            (colors.le(T::default()), "black"),
            (colors.ge(white), "white"),
        ] {
            if is_so.all()? {
                notes.push(format!(
                    "the result is wholly {name}; the bias counts 255ths of white at any depth"
                ));
            }
        }
        Ok((wrap(image.to_vec()?), image.size()))
    }
}

fn upright<T: Pixel>(mut image: Image<T>, orientation: Orientation) -> Result<Image<T>> {
    let (turn, flip) = match orientation {
        Orientation::NoTransforms => (None, None),
        Orientation::Rotate90 => (Some(Turn::Clockwise), None),
        Orientation::Rotate180 => (Some(Turn::Half), None),
        Orientation::Rotate270 => (Some(Turn::Counterclockwise), None),
        Orientation::FlipHorizontal => (None, Some(Flip::Horizontal)),
        Orientation::FlipVertical => (None, Some(Flip::Vertical)),
        Orientation::Rotate90FlipH => (Some(Turn::Clockwise), Some(Flip::Horizontal)),
        Orientation::Rotate270FlipH => (Some(Turn::Counterclockwise), Some(Flip::Horizontal)),
    };
    if let Some(turn) = turn {
        let mut size = image.size();
        if turn != Turn::Half {
            (size.width, size.height) = (size.height, size.width);
        }
        let mut turned = Image::zeros(image.device(), size, image.channels())?;
        image.rotate_into(&mut turned, turn)?;
        image = turned;
    }
    if let Some(flip) = flip {
        let mut flipped = Image::zeros(image.device(), image.size(), image.channels())?;
        image.flip_into(&mut flipped, flip)?;
        image = flipped;
    }
    Ok(image)
}
