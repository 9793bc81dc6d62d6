//! Where work on host data goes: to the CPU, or through a GPU.
//!
//! [`Device::auto`] chooses for each call, and a [`Decision`] says what it would do, and why.

pub(super) mod automatic;
mod chunks;
mod decision;
mod decision_cache;
mod history;
pub(super) mod lines;
mod measure;
mod model;
pub(super) mod panels;
mod pass;
mod routes;
pub(super) mod streaming;
mod tables;

pub use decision::{Basis, Decision, Estimate, Reason};
pub(crate) use pass::Pass;

use crate::Result;
use crate::dispatch::capture;
use crate::error::fail;
use crate::memory::device::{Device, Offload};
use model::Work;

impl Decision {
    /// With no `pass`, there are no elements.
    pub(crate) fn of(device: &Device, pass: Option<Pass<'_>>) -> Result<Self> {
        // Its measurement would be recorded, and each replay would write to memory long freed.
        capture::refuse("asking for a decision")?;
        if device.is_gpu() {
            let device = device.label();
            fail!(
                InvalidArgument,
                "the data is on {device}, so its work runs there"
            );
        }
        let nothing = Work {
            instructions: 0.0,
            bytes: 0.0,
        };
        let work = pass.map_or(nothing, Work::of);
        Ok(match (device.offload(), pass) {
            (None, _) => Self::on_cpu(work, Reason::Forced),
            (Some(Offload::Always(gpu)), Some(pass)) => automatic::forced(gpu, pass)?,
            (Some(Offload::IfFaster), Some(pass)) => automatic::foresee(pass),
            (Some(_), _) => Self::on_cpu(work, Reason::Small),
        })
    }

    /// For work that can't be cut into chunks, for this `reason`.
    pub(crate) fn of_unstreamed(device: &Device, reason: &'static str) -> Result<Self> {
        let mut decision = Self::of(device, None)?;
        match device.offload() {
            Some(Offload::Always(gpu)) => drop(streaming::cut(gpu, Err(reason))?),
            Some(Offload::IfFaster) => decision.reason = Reason::NotStreamable,
            None => {}
        }
        Ok(decision)
    }
}
