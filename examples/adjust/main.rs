//! Changes the contrast, brightness and size of PNG, JPEG and TIFF files.
//!
//! ```sh
//! cargo run --release --example adjust -- IN OUT --scale 1.2 --bias -10 --resize 640x
//! ```

mod decode;
mod draft;
mod encode;
mod exif;
mod files;
mod jpeg;
mod picture;
mod png;
mod resize;
#[cfg(test)]
mod tests;
mod tiff;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use files::{Batch, Task};
use image::ImageFormat;
use indicatif::{ProgressBar, ProgressStyle};
use ironwarp::Device;

/// Computes x * scale + bias for the colours of PNG, JPEG and TIFF files, and can resize them.
///
/// Alpha, the depth and the ICC profile are kept, and the EXIF orientation is applied. From PNG to
/// PNG, gamma and the colour space are kept too; otherwise a note says that they are lost. Other
/// metadata is dropped. Palettes and CMYK become RGB, and depths under 8 bits become 8.
///
/// The exit status is 0 if every image was written, 1 if some were not, and 2 if nothing was tried.
#[derive(Parser)]
struct Options {
    /// A file, or a folder to go through with its subfolders.
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A file, whose extension chooses the format, or a folder, where names and formats are kept.
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The factor.
    #[arg(long, default_value_t = 1.0, allow_hyphen_values = true, value_parser = finite)]
    scale: f64,
    /// In 255ths of white at any depth: 1 adds 257 to a 16-bit sample, and 1/255 to a float.
    #[arg(long, default_value_t = 0.0, allow_hyphen_values = true, value_parser = finite)]
    bias: f64,
    /// The new width and height, upright: 640x480, or 640x or x480 to keep the proportions.
    #[arg(long, value_name = "SIZE")]
    resize: Option<resize::Wanted>,
    /// How to resize.
    #[arg(long, value_enum, default_value = "lanczos3", requires = "resize")]
    filter: resize::Kind,
    /// The quality of JPEG output.
    #[arg(long, default_value_t = 95, value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: u8,
}

fn finite(text: &str) -> Result<f64> {
    let value: f64 = text.parse()?;
    ensure!((value as f32).is_finite(), "it is not a finite f32");
    Ok(value)
}

fn main() -> ExitCode {
    ExitCode::from(run(&Options::parse(), &mut |line| eprintln!("{line}")))
}

/// Gives the exit status.
fn run(options: &Options, say: &mut dyn FnMut(String)) -> u8 {
    let batch = match Batch::plan(&options.input, &options.output) {
        Ok(batch) => batch,
        Err(error) => {
            say(format!("error: {error:#}"));
            return 2;
        }
    };
    batch
        .unreachable
        .iter()
        .for_each(|error| say(format!("error: {error}")));
    let (device, mut written) = (Device::best(), 0);
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    let bar = ProgressBar::new(batch.tasks.len() as u64).with_style(style.expect("it is valid"));
    for task in &batch.tasks {
        let name = task.source.display();
        bar.set_message(name.to_string());
        let attempt = AssertUnwindSafe(|| adjust(&device, options, &batch, task));
        let result = catch_unwind(attempt)
            .unwrap_or_else(|_| Err(anyhow!("its decoder or encoder crashed")));
        written += usize::from(result.is_ok());
        bar.suspend(|| match result {
            Ok(notes) => notes
                .iter()
                .for_each(|note| say(format!("note: {name}: {note}"))),
            Err(error) => say(format!("error: {name}: {error:#}")),
        });
        bar.inc(1);
    }
    bar.finish_and_clear();
    let failed = batch.tasks.len() - written + batch.unreachable.len();
    say(format!(
        "{written} written, {failed} failed, {} skipped as not images",
        batch.skipped
    ));
    u8::from(failed > 0)
}

/// Gives what the user should know about the result.
fn adjust(device: &Device, options: &Options, batch: &Batch, task: &Task) -> Result<Vec<String>> {
    let (bytes, mut notes) = (fs::read(&task.source)?, Vec::new());
    let found = decode::format_of(&bytes)?;
    if ImageFormat::from_path(&task.source).is_ok_and(|named| named != found) {
        notes.push(format!(
            "it is a {} file, despite its name",
            encode::name_of(found)
        ));
    }
    let picture =
        decode::decode(bytes, found, &mut notes)?.adjusted(device, options, &mut notes)?;
    let format = task.format.unwrap_or(found);
    let bytes = encode::encode(picture, format, options.quality, &mut notes)?;
    batch
        .write(task, &bytes)
        .with_context(|| format!("can't write {}", task.target.display()))?;
    Ok(notes)
}
