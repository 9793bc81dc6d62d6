//! Writes the spectrogram of a WAV file as a PNG.
//!
//! Time runs to the right, and frequency upwards. From the samples to the decibels is one kernel.

use std::f32::consts::PI;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hound::{SampleFormat, WavReader};
use image::{GrayImage, ImageFormat};
use ironwarp::prelude::*;

/// Writes the spectrogram of a WAV file as a PNG.
#[derive(Parser)]
struct Options {
    /// The WAV file. Its channels are mixed.
    input: PathBuf,
    /// The PNG file to write.
    output: PathBuf,
    /// The samples of a frame, which is one column.
    #[arg(long, default_value_t = 1024, value_parser = clap::value_parser!(u32).range(2..))]
    frame: u32,
    /// The samples from one frame to the next.
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    hop: u32,
    /// The decibels from white, which is the loudest, down to black.
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u16).range(1..))]
    range: u16,
}

/// The mean of the channels, and the samples in a second.
fn read(device: &Device, path: &Path) -> Result<(Array<f32>, u32)> {
    let mut reader = WavReader::open(path)?;
    let spec = reader.spec();
    let samples: Result<Vec<f32>, _> = match spec.sample_format {
        SampleFormat::Float => reader.samples().collect(),
        SampleFormat::Int => reader
            .samples()
            .map(|own| own.map(|own: i32| own as f32))
            .collect(),
    };
    let shape = [reader.duration() as usize, spec.channels.into()];
    let channels = Array::from_vec(device, samples?)?.into_shape(shape)?;
    ensure!(channels.is_finite().all()?, "a sample is NaN or infinite");
    Ok((channels.mean_axis(1)?, spec.sample_rate))
}

fn spectrogram(samples: &Array<f32>, options: &Options) -> Result<GrayImage> {
    let (len, count) = (options.frame as usize, samples.len());
    ensure!(
        count >= len,
        "it has {count} samples, and a frame needs {len}; try a shorter --frame"
    );
    let hann = (Expr::index(samples.device(), [len]).cast::<f32>() * (PI / len as f32))
        .sin()
        .square()
        .eval()?;
    let frames = samples
        .windows(0, len)?
        .step_axis(0, options.hop as usize)?;
    let decibels = (10.0 * (frames * &hann).rfft([1]).norm_sqr().log10()).eval()?;

    let loudest = decibels.max()?.context("there is no frame")?;
    let levels = (decibels.t().flip(0)? - loudest) / f32::from(options.range) + 1.0;
    let pixels = (levels * 255.0).saturating_cast::<u8>().eval()?;
    let (height, width) = (pixels.shape()[0].try_into()?, pixels.shape()[1].try_into()?);
    GrayImage::from_vec(width, height, pixels.to_vec()?).context("the image is too large")
}

fn run(device: &Device, options: &Options) -> Result<()> {
    let Options { input, output, .. } = options;
    let is_input = same_file::is_same_file(input, output).unwrap_or(false);
    ensure!(!is_input, "{output:?} is the input, which would be lost");
    let (samples, rate) = read(device, input).with_context(|| format!("reading {input:?}"))?;
    let image =
        spectrogram(&samples, options).with_context(|| format!("transforming {input:?}"))?;
    (image.save_with_format(output, ImageFormat::Png))
        .with_context(|| format!("writing {output:?}"))?;
    let (seconds, (width, height)) = (samples.len() as f64 / f64::from(rate), image.dimensions());
    println!(
        "Wrote {output:?}: {width} frames over {seconds:.2} s, and {height} frequencies up to {} Hz.",
        rate / 2
    );
    Ok(())
}

fn main() -> Result<()> {
    let (options, device) = (Options::parse(), Device::best());
    println!("Device: {device}");
    run(&device, &options)
}

#[cfg(test)]
mod tests {
    use hound::{WavSpec, WavWriter};

    use super::*;

    /// A tone of 1,000 Hz for half a second, and then one of 3,000 Hz.
    fn write_tones(
        path: &Path,
        channels: u16,
        sample_format: SampleFormat,
        bits_per_sample: u16,
    ) -> Result<()> {
        let spec = WavSpec {
            channels,
            sample_rate: 8000,
            bits_per_sample,
            sample_format,
        };
        let mut writer = WavWriter::create(path, spec)?;
        for nth in (0..8000 * usize::from(channels)).map(|nth| nth / usize::from(channels)) {
            let level = (PI * (nth % 8) as f32 * if nth < 4000 { 0.25 } else { 0.75 }).sin();
            match sample_format {
                SampleFormat::Float => writer.write_sample(level)?,
                SampleFormat::Int => writer.write_sample((level * 100.0) as i32)?,
            }
        }
        Ok(writer.finalize()?)
    }

    #[test]
    fn tones_are_white_rows_and_bad_files_are_named() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (input, output) = (folder.path().join("in.wav"), folder.path().join("out.png"));
        let mut options = Options {
            input,
            output,
            frame: 256,
            hop: 128,
            range: 20,
        };
        let (float, int) = (SampleFormat::Float, SampleFormat::Int);
        for device in test_support::devices() {
            for (channels, format, bits) in
                [(1, int, 8), (2, int, 16), (6, int, 24), (2, float, 32)]
            {
                write_tones(&options.input, channels, format, bits)?;
                run(&device, &options)?;
                let image = image::open(&options.output)?.into_luma8();
                assert_eq!(image.dimensions(), (61, 129));
                let level = |x, hertz: u32| image.get_pixel(x, 128 - hertz * 256 / 8000)[0];
                assert_eq!(
                    [
                        level(5, 1000),
                        level(5, 3000),
                        level(55, 1000),
                        level(55, 3000)
                    ],
                    [255, 0, 0, 255]
                );
            }
        }
        let failure =
            |options: &Options| format!("{:#}", run(&Device::cpu(), options).unwrap_err());
        options.frame = 9000;
        assert!(failure(&options).contains("8000 samples"));
        std::mem::swap(&mut options.input, &mut options.output);
        assert!(failure(&options).contains("out.png"));
        options.output.clone_from(&options.input);
        assert!(failure(&options).contains("would be lost"));
        Ok(())
    }
}
