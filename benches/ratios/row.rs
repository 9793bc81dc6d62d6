//! A row of the tables: the work, its targets, and what was measured.

use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use ironwarp::Device;

use crate::bench::Bench;

/// The names of the peers. The scripts print theirs with the same spelling.
pub mod peer {
    pub const COPY_RATE: &str = "the copy rate";
    pub const CUB: &str = "CUB";
    pub const CUB_SORT: &str = "CUB (radix sort)";
    pub const CUBLAS: &str = "cuBLAS";
    pub const CUBLAS_ALONG_K: &str = "cuBLAS (a bᵀ)";
    pub const CUFFT: &str = "cuFFT";
    pub const CUPY: &str = "CuPy";
    pub const CUPY_FUSE: &str = "cupy.fuse";
    pub const FORCED_CPU: &str = "the CPU";
    pub const FORCED_GPU: &str = "the GPU";
    pub const GET: &str = "`get`";
    pub const LIMIT: &str = "the limit";
    pub const MEMCPY: &str = "cuMemcpy";
    pub const MEMSET: &str = "cuMemset";
    pub const NDARRAY: &str = "ndarray";
    pub const NPP: &str = "NPP";
    pub const NPP_FACTORS: &str = "NPP (ResizeSqrPixel)";
    pub const NPP_SIGNAL: &str = "NPP (signal)";
    pub const NPP_TAPS: &str = "NPP (GaussAdvanced)";
    pub const NPP_TWIST: &str = "NPP (ColorTwist)";
    pub const NPP_TWO_PASSES: &str = "NPP (columns, rows)";
    pub const NUMPY: &str = "NumPy";
    pub const ONE_BY_ONE: &str = "one by one";
    pub const OPENCV: &str = "OpenCV";
    pub const PLAIN: &str = "plain loop";
    pub const PYTORCH: &str = "PyTorch";
    pub const PYTORCH_DETERMINISTIC: &str = "PyTorch (deterministic)";
    pub const RAYON: &str = "rayon";
    pub const ROUND_TRIP: &str = "allocate, copy, run, copy";
    pub const RUSTFFT: &str = "RustFFT";
    pub const TORCH_COMPILE: &str = "torch.compile";
    pub const UNIFORM: &str = "uniform data";
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Group {
    /// Data on the GPU, beside NVIDIA's libraries and PyTorch.
    Gpu,
    /// Matrix products on the GPU, beside cuBLAS, PyTorch and CuPy.
    Products,
    /// Sorts, selections and scatters on the GPU, beside CUB, PyTorch and CuPy.
    Order,
    /// Fourier transforms on the GPU, beside cuFFT and PyTorch.
    Transforms,
    /// Solves and factorisations on the GPU, beside PyTorch.
    Linalg,
    /// Filters, resizes and warps on the GPU, beside NPP, PyTorch and CuPy.
    Images,
    /// Work on the GPU where a cliff is likely, and which `sweep` can't judge: it needs a peer or a
    /// new process.
    Cliffs,
    /// Work on the GPU that has no peer and is not in `sweep`, beside the card's copy rate.
    Rates,
    /// Each length from 2^10 to 2^30 on the GPU. The largest needs 24 GiB.
    Lengths,
    /// Data on the host, beside the driver's copies.
    Host,
    /// The CPU back end, beside plain loops and rayon.
    Cpu,
}

impl Group {
    pub fn name_of(self, key: &str) -> String {
        let group = self.to_possible_value().expect("no group is hidden");
        format!("{}/{key}", group.get_name())
    }
}

/// A comparison with the fastest of some peers, and the ratio to reach.
pub struct Goal {
    pub peers: Vec<&'static str>,
    pub target: Option<f64>,
}

type Measure = dyn Fn(&Bench) -> Result<Timing>;
type Probe = dyn Fn(&Device) -> Result<f64>;

pub struct Row {
    pub group: Group,
    /// Its name within the group, by which the scripts know it too.
    pub key: String,
    pub work: String,
    pub goals: Vec<Goal>,
    pub needs_idle_host: bool,
    /// The part of its work that needs a new process. See `probe.rs`.
    pub probe: Option<Box<Probe>>,
    measure: Box<Measure>,
}

/// Seconds per call.
#[derive(Default)]
pub struct Timing {
    /// The least that a call must read and write, where that is what limits it.
    pub bytes: Option<usize>,
    /// The multiplications and additions of a matrix product.
    pub operations: Option<usize>,
    pub ours: f64,
    pub peers: Vec<(String, Result<f64>)>,
    /// How many kernels were compiled, for a row that counts those instead.
    pub kernels: Option<usize>,
}

pub struct Outcome {
    pub row: Row,
    pub timing: Result<Timing>,
}

impl Row {
    pub fn new(
        group: Group,
        key: impl Into<String>,
        work: impl Into<String>,
        measure: impl Fn(&Bench) -> Result<Timing> + 'static,
    ) -> Self {
        Self {
            group,
            key: key.into(),
            work: work.into(),
            goals: Vec::new(),
            needs_idle_host: matches!(group, Group::Host | Group::Cpu),
            probe: None,
            measure: Box::new(measure),
        }
    }

    /// We should be `ratio` times as fast as `peer`.
    pub fn target(self, ratio: f64, peer: &'static str) -> Self {
        self.target_fastest(ratio, &[peer])
    }

    /// We should be `ratio` times as fast as the fastest of `peers`.
    pub fn target_fastest(mut self, ratio: f64, peers: &[&'static str]) -> Self {
        self.goals.push(Goal {
            peers: peers.to_vec(),
            target: Some(ratio),
        });
        self
    }

    /// Shows `peer` with no target.
    pub fn beside(mut self, peer: &'static str) -> Self {
        self.goals.push(Goal {
            peers: vec![peer],
            target: None,
        });
        self
    }

    /// For a GPU row that the host's speed decides.
    pub fn on_idle_host(mut self) -> Self {
        self.needs_idle_host = true;
        self
    }

    pub fn name(&self) -> String {
        self.group.name_of(&self.key)
    }

    pub fn has_peer(&self, peer: &str) -> bool {
        self.goals.iter().any(|goal| goal.peers.contains(&peer))
    }

    pub fn measure(self, bench: &Bench) -> Outcome {
        if io::stderr().is_terminal() {
            eprint!("{}\x1b[K\r", self.name());
        }
        // The table is printed at the end, so a panic would lose every row.
        let timing = panic::catch_unwind(AssertUnwindSafe(|| (self.measure)(bench)))
            .unwrap_or_else(|_| Err(anyhow!("it panicked")));
        if io::stderr().is_terminal() {
            eprint!("\x1b[K");
        }
        Outcome { row: self, timing }
    }
}
