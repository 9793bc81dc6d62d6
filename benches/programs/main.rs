//! Whole programs, each written as a NumPy user first would, beside the fastest of CuPy, PyTorch and `torch.compile`.
//! All four are checked against NumPy.
//!
//! ```sh
//! cargo bench --bench programs -- --svg docs/programs.svg
//! cargo bench --bench programs -- attention jacobi
//! ```
//!
//! A wrong result fails the run; a missed target is only reported. To gain, mend the library and not a program.

mod chart;
#[path = "../common"]
#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod common {
    pub mod driver;
    pub mod library;
    pub mod machine;
    pub mod timing;
}
mod learning;
mod physics;
mod program;
mod signals;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ironwarp::Device;

use common::driver::Gpu;
use common::timing::{median, microseconds, wall_time};
use common::{library, machine};
use program::{Inputs, Program};

/// As in `peers/timing.py`.
const SAMPLES: usize = 15;
const RUNS_IN_A_SAMPLE: usize = 5;
/// For the geometric mean, and for each program.
const TARGETS: [f64; 2] = [2.0, 0.8];

/// Times whole programs beside their peers.
#[derive(Parser)]
struct Options {
    /// Run only the programs with these names.
    names: Vec<String>,
    /// Draw the ratios in this file.
    #[arg(long)]
    svg: Option<PathBuf>,
    /// Only check our results against NumPy's, once. This needs no GPU.
    #[arg(long)]
    check: bool,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// In seconds.
#[derive(Clone, Copy)]
struct Times {
    first: f64,
    later: f64,
}

/// Leaves the program's inputs and results in `folder`.
fn measure(device: &Device, program: &Program, folder: &Path, is_timed: bool) -> Result<Times> {
    fs::create_dir(folder)?;
    let (run, mut results) = (program.2(&mut Inputs::new(device, folder))?, Vec::new());
    let first = wall_time(device, || run().map(|all| results = all))?;
    for (nth, result) in results.into_iter().enumerate() {
        result.save(&folder.join(format!("result-{nth}.npy")))?;
    }
    if !is_timed {
        return Ok(Times {
            first,
            later: first,
        });
    }
    let sample = || {
        wall_time(device, || {
            (0..RUNS_IN_A_SAMPLE).try_for_each(|_| run().map(drop))
        })
    };
    sample()?;
    let samples = (0..SAMPLES).map(|_| sample()).collect::<Result<_>>()?;
    Ok(Times {
        first,
        later: median(samples) / RUNS_IN_A_SAMPLE as f64,
    })
}

/// Among the script's lines, a program's fastest peer.
fn best_peer<'a>(printed: &'a str, name: &str) -> Option<(&'a str, Times)> {
    let peers = printed.lines().filter_map(|line| {
        let [program, peer, first, later] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let times = Times {
            first: first.parse().ok()?,
            later: later.parse().ok()?,
        };
        (program == name).then_some((peer, times))
    });
    peers.min_by(|a, b| a.1.later.total_cmp(&b.1.later))
}

/// Prints the table, and gives the ratios.
fn tabulate(measured: &[(&Program, Times)], printed: &str) -> Vec<(&'static str, f64)> {
    println!(
        "\n| Program | µs | Best peer | Its µs | Times as fast | First call, ms | The peer's |\n|---|--:|---|--:|--:|--:|--:|"
    );
    let mut ratios = Vec::new();
    for &(&(name, title, _), ours) in measured {
        let (later, first) = (microseconds(ours.later), ours.first * 1e3);
        let Some((peer, theirs)) = best_peer(printed, name) else {
            println!("| {title} | {later} | | | | {first:.0} | |");
            continue;
        };
        let ratio = theirs.later / ours.later;
        println!(
            "| {title} | {later} | {peer} | {} | {ratio:.2} | {first:.0} | {:.0} |",
            microseconds(theirs.later),
            theirs.first * 1e3
        );
        ratios.push((title, ratio));
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|bar| bar.1.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let slow = ratios.iter().filter(|bar| bar.1 < TARGETS[1]).count();
        println!(
            "\nThe geometric mean of {} is {mean:.2}, and its target {:.1}. {slow} are under {}.",
            ratios.len(),
            TARGETS[0],
            TARGETS[1]
        );
    }
    ratios
}

fn main() -> Result<()> {
    // SAFETY: there is no other thread yet. First calls then include the driver's compiler.
    unsafe { env::set_var("CUDA_CACHE_DISABLE", "1") };
    let options = Options::parse();
    let mut programs = [learning::PROGRAMS, physics::PROGRAMS, signals::PROGRAMS].concat();
    let names = Vec::from_iter(programs.iter().map(|program| program.0));
    for name in &options.names {
        ensure!(
            names.contains(&name.as_str()),
            "there is no program named {name}; choose from {names:?}"
        );
    }
    programs.retain(|program| {
        options.names.is_empty() || options.names.iter().any(|name| name == program.0)
    });

    let gpu = Gpu::open_or_skip()?;
    if gpu.is_none() && !options.check {
        return Ok(());
    }
    let device = gpu
        .as_ref()
        .map_or_else(Device::cpu, |gpu| gpu.device.clone());
    println!("{}", machine::describe(gpu.as_ref()));
    let (folder, mut measured) = (tempfile::tempdir()?, Vec::new());
    for program in &programs {
        let times = measure(
            &device,
            program,
            &folder.path().join(program.0),
            !options.check,
        );
        measured.push((program, times.context(program.0)?));
    }
    let script = Command::new("python3")
        .arg(library::scripts()?.join("programs_peer.py"))
        .arg(folder.path())
        .args(options.check.then_some("--check"))
        .env_remove("CUDA_CACHE_DISABLE")
        .stderr(Stdio::inherit())
        .output()
        .context("starting python3, which checks the results")?;
    if !options.check {
        let ratios = tabulate(&measured, &String::from_utf8_lossy(&script.stdout));
        if let Some(path) = &options.svg {
            let text = chart::draw(
                &format!("Times as fast as the best of CuPy, PyTorch and torch.compile: {device}"),
                ratios,
            )?;
            fs::write(path, text)
                .with_context(|| format!("{} can't be written", path.display()))?;
        }
    }
    ensure!(script.status.success(), "the check against NumPy failed");
    println!("All {} results agree with NumPy's.", programs.len());
    Ok(())
}
