//! The choice between the CPU and a GPU for host data, with its grounds.

use std::fmt;
use std::time::Duration;

use super::model::{Rates, Work};

/// Where an operation on host data would run now, and why. `Display` says it in a line.
///
/// Asking computes nothing of the operation. Where running it would start the driver and measure
/// this machine's rates, asking does too.
///
/// ```
/// use ironwarp::prelude::*;
/// use ironwarp::offload::{Decision, Reason};
///
/// let x = Array::<f32>::zeros(&Device::auto(), [1000])?;
/// let decision = Decision::for_assign(&x, x.exp())?;
/// assert_eq!((decision.uses_gpu, decision.reason), (false, Reason::Small));
/// println!("{decision}");
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// Whether the work goes through a GPU.
    pub uses_gpu: bool,
    /// What settled that.
    pub reason: Reason,
    /// Its time on the CPU.
    pub cpu: Estimate,
    /// Its time through a GPU, copies included, if that came into question.
    pub gpu: Option<Estimate>,
}

/// What settled a [`Decision`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The device is not [`Device::auto`](crate::Device::auto), and leaves no choice.
    Forced,
    /// The work is too small to reach a GPU in time, or to start the driver for.
    Small,
    /// The operation can't be done in chunks.
    NotStreamable,
    /// The memory is pageable, and staging it would take longer than the work.
    CopyBound,
    /// No GPU can be used. [`Device::best`](crate::Device::best) says why.
    NoGpu,
    /// The GPU may be faster, but has yet to repay starting the driver or compiling the formula.
    NotRepaid,
    /// The estimates are close, so the side that seems slower is being timed.
    Trial,
    /// This side is the faster by the estimates.
    Faster,
    /// It is a product of 16-bit floats, for which a GPU would give other bits.
    OtherBits,
}

/// The expected time of some work.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// From the call to its return.
    pub time: Duration,
    /// Where that comes from.
    pub basis: Basis,
}

/// Where an [`Estimate`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Basis {
    /// The formula's cost and size, at rates typical of a recent server.
    AssumedRates,
    /// The same, at rates measured on this machine.
    MeasuredRates,
    /// Earlier runs of this formula at about this size.
    TimedRuns,
}

impl Estimate {
    pub(crate) fn new(seconds: f64, basis: Basis) -> Self {
        let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Self { time, basis }
    }
}

impl Decision {
    /// For a `reason` that needs no look at the GPU.
    pub(super) fn on_cpu(work: Work, reason: Reason) -> Self {
        Self {
            uses_gpu: false,
            reason,
            cpu: Estimate::new(Rates::assumed().on_cpu(work), Basis::AssumedRates),
            gpu: None,
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.reason {
            Reason::Forced => "the device leaves no choice",
            Reason::Small => "the work is small",
            Reason::NotStreamable => "the operation can't be done in chunks",
            Reason::CopyBound => "staging the data would take longer than the work",
            Reason::NoGpu => "no GPU can be used",
            Reason::NotRepaid => "the GPU has yet to repay its start",
            Reason::Trial => "the estimates are close and this side is being timed",
            Reason::Faster => "that is faster",
            Reason::OtherBits => "a GPU would give other bits",
        };
        let side = if self.uses_gpu {
            "through the GPU"
        } else {
            "on the CPU"
        };
        write!(f, "{side}, as {reason} (CPU {}", self.cpu)?;
        if let Some(gpu) = self.gpu {
            write!(f, "; GPU {gpu}")?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let basis = match self.basis {
            Basis::AssumedRates => "assumed rates",
            Basis::MeasuredRates => "measured rates",
            Basis::TimedRuns => "timed runs",
        };
        write!(f, "{:.1?} by {basis}", self.time)
    }
}
