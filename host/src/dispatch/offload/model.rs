//! How long work on host data takes on either side, from a few rates.

use ironwarp_kernels::scalar::DType;

use super::{Pass, lines};
use crate::cpu;
use crate::plan::transform::TransformPlan;
use crate::plan::{ProductPlan, Source};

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
        match pass {
            Pass::Product(plan) => return Self::of_product(plan),
            Pass::Transform(plan) => return Self::of_transform(plan),
            _ => {}
        }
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

    fn of_product(plan: &ProductPlan<'_>) -> Self {
        // A microkernel keeps its values in registers, so it is faster than a program's steps.
        let per_term = match plan.dtype() {
            DType::F16 | DType::Bf16 | DType::F32 => 0.5,
            DType::I64 | DType::U64 => 3.0,
            _ => 1.0,
        };
        let terms = plan.depth as f64 / plan.runs() as f64;
        Self {
            instructions: plan.nest.len() as f64 * (terms * per_term + plan.program.cost() as f64),
            bytes: plan.operands().map(|operand| operand.bytes() as f64).sum(),
        }
    }

    fn of_transform(plan: &TransformPlan<'_>) -> Self {
        let (len, traffic) = (plan.steps.len(), lines::traffic(None, plan));
        let butterflies = len as f64 * f64::from(len.ilog2()) * plan.steps.dtype.size() as f64;
        let [before, after] = plan.programs.map(|program| program.cost() as f64);
        let per_line = butterflies + plan.given as f64 * before + plan.kept as f64 * after;
        Self {
            instructions: plan.lines() as f64 * per_line,
            bytes: traffic.up as f64 + traffic.down as f64,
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

    /// In seconds.
    pub(super) fn on_gpu(&self, work: Work, traffic: &super::routes::Traffic) -> f64 {
        /// A middling card's, at 10^13 multiply-adds of `f32` in a second. To measure it would take the
        /// product's kernels, in programs that have no product.
        const GPU_INSTRUCTIONS: f64 = 5e12;
        /// A stream, some allocations, and a wait for each copy.
        const TRIPS_OF_A_PRODUCT: f64 = 8.0;
        let (up, down) = (traffic.up as f64, traffic.down as f64);
        let (trips, crossing, arithmetic) = match traffic.takes_turns {
            true => (TRIPS_OF_A_PRODUCT, up + down, work.instructions),
            // The arithmetic hides behind the link.
            false => (1.0, up.max(down), 0.0),
        };
        let copies = (crossing / self.link_bytes).max(traffic.staged as f64 / self.staged_bytes);
        trips / self.round_trips + copies + arithmetic / GPU_INSTRUCTIONS
    }
}
