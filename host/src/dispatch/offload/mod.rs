//! Where work on host data goes: to the CPU, through a GPU, or into a graph for later.
//!
//! [`Device::auto`] chooses for each call, and a [`Decision`] says what it would do, and why.

#[cfg(feature = "cuda")]
mod automatic;
#[cfg(feature = "cuda")]
mod chunks;
mod decision;
#[cfg(feature = "cuda")]
mod decision_cache;
#[cfg(feature = "cuda")]
mod history;
#[cfg(feature = "cuda")]
mod measure;
mod model;
#[cfg(feature = "cuda")]
mod streaming;

pub use decision::{Basis, Decision, Estimate, Reason};

#[cfg(feature = "cuda")]
use crate::api::device::Offload;
use crate::dispatch::capture;
use crate::plan::{AxisPlan, Lines, MapPlan, Nest, Program, SeparablePlan};
use crate::{Device, Result, cpu};

/// A plan over host memory.
pub(crate) enum Pass<'p> {
    Map(MapPlan<'p>),
    Lines(AxisPlan<'p>),
}

impl<'p> Pass<'p> {
    fn program(&self) -> &'p Program {
        match self {
            Self::Map(plan) => plan.program,
            Self::Lines(plan) => plan.program,
        }
    }

    fn nest(&self) -> &Nest {
        match self {
            Self::Map(plan) => &plan.nest,
            Self::Lines(plan) => &plan.lines.nest,
        }
    }

    /// # Safety
    /// The plan's promises hold.
    #[inline]
    unsafe fn run_on_cpu(self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Map(plan) => cpu::map(plan),
                Self::Lines(plan) => cpu::axis(&plan),
            }
        }
    }
}

/// Whether the automatic choice leaves a light operation on the CPU, as far as this operand goes.
/// It then needs no plan, which would cost a third more.
#[inline]
#[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
pub(crate) fn light_work_stays(operand: std::ops::Range<usize>) -> bool {
    #[cfg(feature = "cuda")]
    if operand.len() > model::LIGHT_AND_SMALL {
        return automatic::light_work_stays(operand);
    }
    true
}

/// Runs the pass to its end where `device` wants it, or during a capture, records it.
///
/// # Safety
/// The plan's promises hold, and its operands have passed [`enter_host`](crate::dispatch::job::enter_host).
#[inline]
pub(crate) unsafe fn run(device: &Device, pass: Pass<'_>) -> Result<()> {
    // SAFETY: the caller's promise.
    cpu::panics::guard_pass(|| unsafe {
        match device.offload() {
            #[cfg(feature = "cuda")]
            Some(Offload::Always(gpu)) if capture::is_active() => {
                streaming::cut(gpu, &pass)?;
                record(device.clone(), pass);
            }
            _ if capture::is_active() => record(device.clone(), pass),
            #[cfg(feature = "cuda")]
            Some(Offload::IfFaster) => automatic::run(pass)?,
            #[cfg(feature = "cuda")]
            Some(Offload::Always(gpu)) => streaming::run(gpu, &pass)?,
            _ => pass.run_on_cpu(),
        }
        Ok(())
    })
}

/// # Safety
/// As for [`run`].
#[cold]
unsafe fn record(device: Device, pass: Pass<'_>) {
    static NO_FINISH: Program = Program::EMPTY;
    let (program, nest) = (pass.program().clone(), pass.nest().clone());
    let (scalars, along) = match pass {
        Pass::Map(plan) => (plan.scalars.to_vec(), None),
        Pass::Lines(AxisPlan {
            scalars,
            lines,
            work,
            ..
        }) => {
            let finish = work.finish().unwrap_or(&NO_FINISH).clone();
            (
                scalars.to_vec(),
                Some((lines.kept, work.with_finish(&NO_FINISH), finish)),
            )
        }
    };
    capture::defer(Box::new(move || {
        let (program, scalars, nest) = (&program, &*scalars, nest.clone());
        let pass = match &along {
            None => Pass::Map(MapPlan {
                program,
                scalars,
                nest,
            }),
            Some((kept, work, finish)) => Pass::Lines(AxisPlan {
                program,
                scalars,
                lines: Lines { nest, kept: *kept },
                work: work.with_finish(finish),
            }),
        };
        // SAFETY: the operands are the graph's, which has them to itself during a replay.
        unsafe { run(&device, pass) }
    }));
}

/// As [`run`], for a filter, which only the CPU can run on host data.
///
/// # Safety
/// As for [`run`].
#[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
pub(crate) unsafe fn separable(device: &Device, plan: &SeparablePlan<'_>) -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(Offload::Always(gpu)) = device.offload() {
        return Err(streaming::refusal(gpu, "it reads each pixel's neighbours"));
    }
    if !capture::is_active() {
        // SAFETY: the caller's promise.
        unsafe { cpu::separable(plan) };
        return Ok(());
    }
    let (across, down) = (plan.across.to_vec(), plan.down.to_vec());
    let plan = plan.with_taps(&[], &[]);
    capture::defer(Box::new(move || {
        // SAFETY: the operands are the graph's, which has them to itself during a replay.
        unsafe { cpu::separable(&plan.with_taps(&across, &down)) };
        Ok(())
    }));
    Ok(())
}
