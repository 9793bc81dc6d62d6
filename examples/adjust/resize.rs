//! The size that the user asks for, and the resize to it.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use ironwarp::prelude::*;
use ironwarp::{Interpolation, Pixel};

const MOST_PIXELS: usize = 1 << 28;

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Nearest,
    Triangle,
    CatmullRom,
    Lanczos3,
    Area,
}

impl From<Kind> for Interpolation {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Nearest => Self::Nearest,
            Kind::Triangle => Self::Triangle,
            Kind::CatmullRom => Self::CatmullRom,
            Kind::Lanczos3 => Self::Lanczos3,
            Kind::Area => Self::Area,
        }
    }
}

/// A width and a height, of which one may be left to the picture's proportions.
#[derive(Clone, Copy)]
pub struct Wanted([Option<u32>; 2]);

impl FromStr for Wanted {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORMS: &str = "it is not like 640x480, 640x or x480";
        let (width, height) = text
            .split_once('x')
            .filter(|_| text != "x")
            .context(FORMS)?;
        let side = |text: &str| {
            (!text.is_empty())
                .then(|| text.parse().context(FORMS))
                .transpose()
        };
        let sides = [side(width)?, side(height)?];
        ensure!(!sides.contains(&Some(0)), "a side is 0");
        Ok(Self(sides))
    }
}

impl Wanted {
    pub fn size_for(self, Size { width, height }: Size) -> Result<Size> {
        let follow = |side: usize, other: usize, to: Option<u32>| {
            (side as f64 * f64::from(to.unwrap_or(0)) / other as f64)
                .round()
                .max(1.0) as usize
        };
        let size = Size {
            width: self.0[0].map_or(follow(width, height, self.0[1]), |own| own as usize),
            height: self.0[1].map_or(follow(height, width, self.0[0]), |own| own as usize),
        };
        ensure!(
            size.width.saturating_mul(size.height) <= MOST_PIXELS,
            "{size} pixels are too many"
        );
        Ok(size)
    }
}

/// With alpha, colours count by how opaque they are. Hidden ones would otherwise tint the edges.
pub fn resized<T: Pixel>(
    image: &Image<T>,
    opaque: f64,
    size: Size,
    kind: Interpolation,
) -> Result<Image<T>> {
    let (device, channels) = (image.device(), image.channels());
    let mut out = Image::zeros(device, size, channels)?;
    if channels % 2 == 1 || kind == Interpolation::Nearest {
        image.resize_into(&mut out, kind)?;
        return Ok(out);
    }
    let is_alpha = Expr::index(device, [channels]).eq(channels as u64 - 1);
    let (mut weighted, mut smooth) = (
        Image::<f32>::zeros(device, image.size(), channels)?,
        Image::<f32>::zeros(device, size, channels)?,
    );
    let samples = image.as_array().cast::<f32>();
    weighted
        .as_array_mut()
        .assign(&samples * Expr::select(&is_alpha, 1.0, samples.slice_axis(2, channels - 1..)?))?;
    weighted.resize_into(&mut smooth, kind)?;
    let alpha = smooth.as_array().slice_axis(2, channels - 1..)?;
    let colors = Expr::select(alpha.gt(0.0), smooth.as_array() / alpha, 0.0);
    out.as_array_mut().assign(
        Expr::select(is_alpha, alpha.clamp(0.0, opaque as f32), colors).saturating_cast(),
    )?;
    Ok(out)
}
