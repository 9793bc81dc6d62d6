//! Measures where the GPU starts to pay on this machine, and writes a table and a plot.

mod common;
#[path = "common/plot.rs"]
mod plot;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use common::{Outcome, median, median_on_host};
use ironwarp::prelude::*;
use plot::Line;
use rayon::prelude::*;

const A: f32 = 1.23;
const SMALLEST_POWER: u32 = 10;
/// Enough elements to hide the cost of a rayon task.
const CHUNK: usize = 1 << 14;

/// Times y = 1.23x + y at each size: on the CPU, through the GPU, and with the data left there.
#[derive(Parser)]
struct Options {
    /// The largest size, as a power of two.
    #[arg(long, default_value_t = 26, value_parser = clap::value_parser!(u32).range(12..=32))]
    power: u32,
    /// Where the plot goes.
    #[arg(long, default_value = "crossover.svg")]
    svg: PathBuf,
}

struct OnGpu {
    pageable: Duration,
    pinned: Duration,
    resident: Duration,
    /// Uploading x and y from pageable memory, and downloading y.
    copies: Duration,
}

struct Times {
    len: usize,
    rayon: Duration,
    cpu: Duration,
    gpu: Option<OnGpu>,
}

impl Times {
    /// How many operations on resident data save as much as its copies take.
    fn repaying(&self, gpu: &OnGpu) -> String {
        match self.rayon.saturating_sub(gpu.resident) {
            Duration::ZERO => "never".into(),
            saving => gpu.copies.div_duration_f64(saving).ceil().to_string(),
        }
    }
}

/// Checks one SAXPY from y = 1 on `device`, and gives the time of others.
fn saxpy(
    device: &Device,
    x: &Array<f32>,
    y: &mut Array<f32>,
) -> Result<Duration, Box<dyn std::error::Error>> {
    let mut y = y.on_mut(device)?;
    y.fill(1.0)?;
    blas::axpy(A, x, &mut y)?;
    if (y.min()?, y.max()?) != (Some(A.mul_add(2.0, 1.0)), Some(A.mul_add(2.0, 1.0))) {
        return Err(format!("SAXPY on {} elements is wrong on {device}", y.len()).into());
    }
    Ok(median(device, || blas::axpy(A, x, &mut y))?)
}

fn measure(device: &Device, len: usize) -> Result<Times, Box<dyn std::error::Error>> {
    let cpu = Device::cpu();
    let (x, mut y) = (
        Array::full(&cpu, [len], 2.0)?,
        Array::full(&cpu, [len], 1.0)?,
    );
    let (xs, ys) = x
        .as_slice()
        .zip(y.as_mut_slice())
        .ok_or("the arrays are not slices")?;
    // Not `mul_add`, which is a slow library call unless the build targets a CPU with FMA.
    let rayon = median_on_host(|| {
        let chunks = ys.par_chunks_mut(CHUNK).zip(xs.par_chunks(CHUNK));
        chunks.for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y += A * x));
    })?;
    let mut times = Times {
        len,
        rayon,
        cpu: saxpy(&cpu, &x, &mut y)?,
        gpu: None,
    };
    if device.is_gpu() {
        let through = device.for_host_data();
        let (mut pinned_x, mut pinned_y) =
            (Array::pinned(device, [len])?, Array::pinned(device, [len])?);
        pinned_x.copy_from(&x)?;
        let (mut resident_x, mut resident_y) = (x.to_device(device)?, y.to_device(device)?);
        times.gpu = Some(OnGpu {
            pageable: saxpy(&through, &x, &mut y)?,
            pinned: saxpy(&through, &pinned_x, &mut pinned_y)?,
            resident: saxpy(device, &resident_x, &mut resident_y)?,
            copies: median(device, || {
                resident_x.copy_from(&x)?;
                resident_y.copy_from(&y)?;
                y.copy_from(&resident_y)
            })?,
        });
    }
    Ok(times)
}

fn lines(all: &[Times]) -> Vec<Line> {
    let line = |name, time: fn(&Times) -> Option<Duration>| Line {
        name,
        points: all
            .iter()
            .filter_map(|times| Some((times.len.ilog2(), time(times)?.as_secs_f64() * 1e6)))
            .collect(),
    };
    let mut lines = vec![
        line("rayon", |times| Some(times.rayon)),
        line("ironwarp, CPU", |times| Some(times.cpu)),
        line("GPU, pageable", |times| Some(times.gpu.as_ref()?.pageable)),
        line("GPU, pinned", |times| Some(times.gpu.as_ref()?.pinned)),
        line("GPU, resident", |times| Some(times.gpu.as_ref()?.resident)),
    ];
    lines.retain(|line| !line.points.is_empty());
    lines
}

fn print_table(all: &[Times], lines: &[Line]) {
    let mut heads: Vec<_> = ["Floats"]
        .into_iter()
        .chain(lines.iter().map(|line| line.name))
        .collect();
    heads.extend(all[0].gpu.as_ref().map(|_| "Calls that repay the copies"));
    println!(
        "\nMicroseconds for y = {A}x + y, with {} threads:\n",
        rayon::current_num_threads()
    );
    println!("| {} |\n|{}", heads.join(" | "), "--:|".repeat(heads.len()));
    for (row, times) in all.iter().enumerate() {
        let mut cells = vec![format!("2^{}", times.len.ilog2())];
        cells.extend(
            lines
                .iter()
                .map(|line| format!("{:.1}", line.points[row].1)),
        );
        cells.extend(times.gpu.as_ref().map(|gpu| times.repaying(gpu)));
        println!("| {} |", cells.join(" | "));
    }
}

fn main() -> Outcome {
    let Options { power, svg } = Options::parse();
    let device = common::announce_device();
    let sizes = (SMALLEST_POWER..=power)
        .rev()
        .step_by(2)
        .map(|power| 1 << power);
    let mut all = sizes
        .map(|len| measure(&device, len))
        .collect::<Result<Vec<_>, _>>()?;
    all.reverse();
    let lines = lines(&all);
    print_table(&all, &lines);

    let title = match device.is_gpu() {
        true => format!("SAXPY on host data: {device}"),
        false => format!("SAXPY with no GPU: {device}"),
    };
    let text = plot::draw(&title, "Microseconds", &lines)?;
    std::fs::write(&svg, text)
        .map_err(|error| format!("{} can't be written: {error}", svg.display()))?;
    println!("\nThe plot is in {}.", svg.display());
    if !device.is_gpu() {
        println!("It has only the CPU's lines, as the device is {device}.");
    }
    Ok(())
}

#[test]
fn a_devices_name_stays_text_in_the_plot() {
    let line = Line {
        name: "rayon",
        points: vec![(10, 0.0), (12, 9.0)],
    };
    let text = plot::draw("<script>&", "Microseconds", &[line]).unwrap();
    assert!(
        text.contains("&lt;script&gt;&amp;") && !text.contains("<script>"),
        "{text}"
    );
    assert!(text.contains("rayon") && text.contains("2^12"), "{text}");
}
