//! How long work on host data takes on either side, from a few rates.

use super::Pass;
use crate::cpu;
use crate::plan::Source;

/// A light operation whose operands have up to this many bytes each is over before a GPU could have
/// fetched them.
pub(super) const LIGHT_AND_SMALL: usize = 1 << 20;
/// The CPU does this many of a program's instructions in the time of a GPU's shortest round trip.
const FEW_INSTRUCTIONS: f64 = (1 << 19) as f64;
/// Vectorised, this many instructions take about as long as copying a byte.
const INSTRUCTIONS_PER_BYTE: f64 = 2.0;

/// How much arithmetic and memory traffic a pass has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) instructions: f64,
    /// What the CPU reads and writes.
    pub(super) bytes: f64,
}

impl Work {
    pub(super) fn of(pass: Pass<'_>) -> Self {
        let nest = pass.nest();
        let mut bytes = 0.0;
        for walk in nest
            .walks
            .iter()
            .filter(|walk| walk.source != Source::Counter)
        {
            let moving = nest
                .extents()
                .iter()
                .zip(walk.strides)
                .filter(|&(_, stride)| stride != 0);
            bytes += moving.map(|(&extent, _)| extent).product::<usize>() as f64
                * walk.source.size() as f64;
        }
        let instructions = nest.len() as f64 * pass.program().cost() as f64;
        Self {
            instructions,
            bytes,
        }
    }

    /// Whether the CPU spends its time on memory and not on arithmetic.
    pub(super) fn is_light(&self) -> bool {
        self.instructions <= INSTRUCTIONS_PER_BYTE * self.bytes
    }

    /// Whether no GPU could be faster.
    pub(super) fn is_small(&self) -> bool {
        self.instructions < FEW_INSTRUCTIONS
            || (self.is_light() && self.bytes <= 3.0 * LIGHT_AND_SMALL as f64)
    }
}

/// What a machine does in a second, with all of its threads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rates {
    pub(super) instructions: f64,
    /// Read or written by the CPU.
    pub(super) bytes: f64,
    /// Across the link, each way, with both in use.
    pub(super) link_bytes: f64,
    /// Into and out of slots.
    pub(super) staged_bytes: f64,
    pub(super) round_trips: f64,
}

impl Rates {
    /// A recent server with PCIe 5. That overestimates most GPUs, so a close call leads to a measurement.
    pub(super) fn assumed() -> Self {
        let threads = cpu::threads() as f64;
        let bytes = (threads * 12e9).min(120e9);
        Self {
            instructions: threads * 25e9,
            bytes,
            link_bytes: 50e9,
            staged_bytes: bytes / 2.0,
            round_trips: 1e5,
        }
    }

    /// In seconds.
    pub(super) fn on_cpu(&self, work: Work) -> f64 {
        /// Waking the other threads.
        const WAKING: f64 = 20e-6;
        let shared = (work.instructions / self.instructions).max(work.bytes / self.bytes);
        (shared * cpu::threads() as f64).min(shared + WAKING)
    }

    /// In seconds. The GPU's arithmetic hides behind the link.
    pub(super) fn on_gpu(&self, traffic: &super::chunks::Traffic) -> f64 {
        let link = traffic.up.max(traffic.down) as f64 / self.link_bytes;
        1.0 / self.round_trips + link.max(traffic.staged as f64 / self.staged_bytes)
    }
}
