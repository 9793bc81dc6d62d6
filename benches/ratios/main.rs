//! Prints ironwarp's speed beside its peers', as Markdown tables of ratios.
//!
//! ```sh
//! cargo bench --bench ratios                                # everything
//! cargo bench --bench ratios -- --only gpu --no-scripts     # a quick pass
//! cargo bench --bench ratios -- --only cliffs               # one group
//! cargo bench --bench ratios -- products/bf16-4096          # some matrix products
//! cargo bench --bench ratios -- gpu/saxpy transpose         # rows whose names contain a word
//! ```
//!
//! A ratio is the peer's time over ours. The rows are declared in `rows/`. A wrong result fails the
//! run; a missed target or a missing peer is only reported.

mod bench;
mod check;
#[path = "../common/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "the tests against NPP use the rest"
)]
mod common;
mod contest;
mod factors;
mod lengths;
mod photo;
#[path = "../../examples/common/plot.rs"]
mod plot;
mod probe;
mod row;
mod rows;
mod scripts;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use bench::Bench;
use common::driver::Gpu;
use common::machine;
use row::{Group, Outcome, Row};
use scripts::Scripts;

/// Prints ironwarp's speed beside its peers'.
#[derive(Parser)]
struct Options {
    /// Run only the rows whose names contain one of these.
    filters: Vec<String>,
    /// Run only these groups of rows.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Group>,
    /// Leave out the peers that run in other processes: CUB, PyTorch, CuPy, NumPy and OpenCV.
    #[arg(long)]
    no_scripts: bool,
    /// Run the GPU's rows on the CPU at small sizes, to try them without a GPU.
    #[arg(long)]
    rehearse: bool,
    /// Plot the rate at each length in this file.
    #[arg(long)]
    svg: Option<PathBuf>,
    /// Print the names of the rows.
    #[arg(long)]
    list: bool,
    /// Print what this row's probe finds.
    #[arg(long, hide = true)]
    probe: Option<String>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn selects(&self, row: &Row) -> bool {
        let name = row.name();
        (self.only.is_empty() || self.only.contains(&row.group))
            && (self.filters.is_empty() || self.filters.iter().any(|word| name.contains(word)))
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut rows = rows::all();
    if let Some(name) = &options.probe {
        println!("{}", probe::here(&rows, name, options.rehearse)?);
        return Ok(ExitCode::SUCCESS);
    }
    let has_rates = rows
        .iter()
        .any(|row| row.group == Group::Rates && options.selects(row));
    rows.retain(|row| options.selects(row) || has_rates && row.name() == rows::rates::REFERENCE);
    if options.list {
        rows.iter().for_each(|row| println!("{}", row.name()));
        return Ok(ExitCode::SUCCESS);
    }
    if rows.is_empty() {
        println!("No row is selected; --list prints their names.");
        return Ok(ExitCode::SUCCESS);
    }

    let gpu = if options.rehearse {
        None
    } else {
        open_gpu(&mut rows)?
    };
    let machine = machine::describe(gpu.as_ref());
    let with_scripts = !options.rehearse && !options.no_scripts;
    let scripts = with_scripts.then(|| Scripts::prepare(&rows)).transpose()?;
    let bench = Bench::new(gpu);
    let outcomes = measure(rows, &bench, scripts);

    println!("{machine}");
    table::print(&outcomes);
    if let Some(path) = &options.svg {
        lengths::write_plot(&outcomes, &bench.device.to_string(), path)?;
    }
    let failed = outcomes.iter().any(|outcome| outcome.timing.is_err());
    Ok(ExitCode::from(u8::from(failed)))
}

/// Opens the GPU if a row needs it. Where there is none, drops those rows and says so.
fn open_gpu(rows: &mut Vec<Row>) -> Result<Option<Gpu>> {
    if rows.iter().all(|row| row.group == Group::Cpu) {
        return Ok(None);
    }
    let gpu = Gpu::open_or_skip()?;
    rows.retain(|row| gpu.is_some() || row.group == Group::Cpu);
    Ok(gpu)
}

/// Times one thing at a time. Only rows that the GPU's events time may overlap with the scripts'
/// preparation, so those go first.
fn measure(mut rows: Vec<Row>, bench: &Bench, mut scripts: Option<Scripts>) -> Vec<Outcome> {
    rows.sort_by_key(|row| row.needs_idle_host);
    let mut outcomes = Vec::new();
    for row in rows {
        if let Some(scripts) = scripts.as_mut().filter(|_| row.needs_idle_host) {
            scripts.wait_until_prepared();
        }
        outcomes.push(row.measure(bench));
    }
    if let Some(scripts) = scripts {
        scripts.run(&mut outcomes);
    }
    outcomes
}
