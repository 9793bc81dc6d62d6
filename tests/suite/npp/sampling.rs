//! Resizes and filters.

use anyhow::Result;
use ironwarp::Border::Replicate;
use ironwarp::Interpolation::{Bilinear, Nearest};
use ironwarp::{Image, Pixel, Size};

use crate::common::npp::{format_of, gaussian_sigma};
use crate::common::work::gaussian_taps;
use crate::npp::comparison::{Lab, SIZE, with_npp};
use test_support::Sample;

fn size(width: usize, height: usize) -> Size {
    Size { width, height }
}

/// `sample` takes a column, a row and a channel.
fn drawn<T: Pixel + Sample>(
    lab: &Lab,
    size: Size,
    channels: usize,
    sample: impl Fn([f64; 3]) -> f64,
) -> Result<Image<T>> {
    let place = |i: usize| {
        [
            i / channels % size.width,
            i / channels / size.width,
            i % channels,
        ]
        .map(|i| i as f64)
    };
    let samples = (0..size.width * size.height * channels).map(|i| T::of(sample(place(i))));
    Ok(Image::from_slice(
        lab.device(),
        &samples.collect::<Vec<_>>(),
        size,
        channels,
    )?)
}

fn resize<T: Pixel + Sample>(lab: &Lab, channels: usize) -> Result<()> {
    // Smooth, so that other centres give a difference that can be bounded.
    let waves = drawn::<T>(lab, SIZE, channels, |[x, y, c]| {
        128.0 + 60.0 * ((x / 7.5 + c).sin() + (y / 7.5).cos())
    })?;
    for interpolation in [Nearest, Bilinear] {
        for to in [size(161, 100), size(644, 400), size(225, 271)] {
            let (operation, case) = (
                format!("{interpolation:?} resize"),
                format!("{} {SIZE} to {to}", format_of(&waves)),
            );
            let trial = lab.trial(&operation).case(&case).shape(to, channels).rim(2);
            let ours = |out: &mut Image<T>| waves.resize_into(out, interpolation);
            trial
                .way("Resize")
                .run(ours, |out| lab.npp.resize(&waves, out, interpolation));
            trial.way("ResizeSqrPixel").run(ours, |out| {
                lab.npp.resize_by_factors(&waves, out, interpolation)
            });
        }
    }
    Ok(())
}

/// Resizes a ramp, whose results are the positions that were read. -1 was not written.
fn note_centres(lab: &Lab) -> Result<()> {
    let ramp = drawn::<f32>(lab, size(6, 6), 1, |[x, _, _]| x)?;
    for interpolation in [Nearest, Bilinear] {
        for side in [2, 3, 4, 9, 12] {
            let mut out = Image::<f32>::zeros(lab.device(), size(side, side), 1)?;
            for way in ["ours", "Resize", "ResizeSqrPixel"] {
                out.fill(-1.0)?;
                match way {
                    "ours" => ramp.resize_into(&mut out, interpolation)?,
                    "Resize" => lab.npp.resize(&ramp, &mut out, interpolation)?,
                    _ => lab.npp.resize_by_factors(&ramp, &mut out, interpolation)?,
                }
                let row = &out.to_vec()?[side / 2 * side..][..side];
                lab.note(format!(
                    "{interpolation:?} centres | 6 to {side} | {way} {row:.2?}"
                ));
            }
        }
    }
    Ok(())
}

#[test]
fn resizes() -> Result<()> {
    with_npp(|lab| {
        resize::<u8>(lab, 1)?;
        resize::<u8>(lab, 3)?;
        resize::<f32>(lab, 1)?;
        note_centres(lab)
    })
}

fn box_blur<T: Pixel + Sample>(lab: &Lab, channels: usize) -> Result<()> {
    let input = lab.noise::<T>(channels)?;
    for window in [size(3, 3), size(5, 5), size(9, 3), size(4, 4)] {
        let (operation, case) = (format!("box, {}", T::NAME), format!("C{channels} {window}"));
        let trial = lab
            .trial(&operation)
            .case(&case)
            .shape(SIZE, channels)
            .rim(window.width / 2);
        trial.run(
            |out| input.box_blur_into(out, window, Replicate),
            |out| lab.npp.box_blur(&input, out, window),
        );
    }
    Ok(())
}

#[test]
fn boxes() -> Result<()> {
    with_npp(|lab| {
        box_blur::<u8>(lab, 1)?;
        box_blur::<u8>(lab, 3)?;
        box_blur::<f32>(lab, 1)
    })
}

/// NPP's own taps, as the sums of the columns of its response to a point.
fn npps_taps(lab: &Lab, side: usize) -> Result<Vec<f64>> {
    const SIDE: usize = 33;
    let point = drawn::<f32>(lab, size(SIDE, SIDE), 1, |[x, y, _]| {
        f64::from([x, y] == [(SIDE / 2) as f64; 2])
    })?;
    let mut out = Image::<f32>::zeros(lab.device(), point.size(), 1)?;
    lab.npp.gaussian(&point, &mut out, side)?;
    let sums = out.as_array().cast::<f64>().sum_axis(0)?.to_vec()?;
    Ok(sums[(SIDE - side) / 2..][..side].to_vec())
}

fn gaussian<T: Pixel + Sample>(
    lab: &Lab,
    channels: usize,
    side: usize,
    npps: &[f64],
) -> Result<()> {
    let (input, sigma) = (lab.noise::<T>(channels)?, gaussian_sigma(side));
    let (case, npp) = (format!("{} {side}x{side}", format_of(&input)), &lab.npp);
    let trial = |operation| {
        lab.trial(operation)
            .case(&case)
            .shape(SIZE, channels)
            .rim(side / 2)
    };
    let ours =
        |out: &mut Image<T>| input.gaussian_blur_into(out, size(side, side), sigma, Replicate);

    let (own, theirs) = (trial("Gaussian with NPP's taps"), |out: &mut Image<T>| {
        npp.gaussian(&input, out, side)
    });
    own.way(&format!("sigma {sigma:.1}")).run(ours, theirs);
    own.way("measured taps").run(
        |out| input.separable_filter_into(out, npps, npps, Replicate),
        theirs,
    );

    let (taps, operation) = (
        lab.gpu.managed(&gaussian_taps(side, sigma))?,
        format!("Gaussian with our taps, {}", T::NAME),
    );
    let (given, mut between) = (trial(&operation), lab.noise::<T>(channels)?);
    given
        .way("GaussAdvanced")
        .run(ours, |out| npp.gaussian_with_taps(&input, out, taps));
    given.way("columns, rows").run(ours, |out| {
        npp.columns_then_rows(&input, &mut between, out, taps)
    });
    Ok(())
}

#[test]
fn gaussians() -> Result<()> {
    with_npp(|lab| {
        for side in [3, 5, 7, 15] {
            let (npps, documented) = (
                npps_taps(lab, side)?,
                gaussian_taps(side, gaussian_sigma(side)),
            );
            let half = ..=side / 2;
            lab.note(format!(
                "Gaussian taps | measured {:.5?} | by its header's sigma {:.5?}",
                &npps[half], &documented[half]
            ));
            gaussian::<u8>(lab, 1, side, &npps)?;
            gaussian::<u8>(lab, 3, side, &npps)?;
            gaussian::<f32>(lab, 1, side, &npps)?;
        }
        Ok(())
    })
}

fn sobel<T: Pixel + Sample, U: Pixel + Sample>(
    lab: &Lab,
    types: &str,
    theirs: impl Fn(&Image<T>, &mut Image<U>, &str) -> Result<()>,
) -> Result<()> {
    let input = lab.noise::<T>(1)?;
    // NPP names the edges that a filter finds, and not the way that it looks.
    for edges in ["Vert", "Horiz"] {
        let ours = |out: &mut Image<U>| match edges {
            "Vert" => input.sobel_x_into(out, Replicate),
            _ => input.sobel_y_into(out, Replicate),
        };
        lab.trial(&format!("Sobel {edges}, {types}"))
            .rim(1)
            .run(ours, |out| theirs(&input, out, edges));
    }
    Ok(())
}

#[test]
fn sobels() -> Result<()> {
    with_npp(|lab| {
        sobel::<u8, i16>(lab, "u8 to i16", |input, out, edges| {
            lab.npp.sobel_of_bytes(input, out, edges)
        })?;
        sobel::<f32, f32>(lab, "f32", |input, out, edges| {
            lab.npp.sobel(input, out, edges)
        })
    })
}
