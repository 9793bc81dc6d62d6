//! A stage of views with no formula around it. Planning that would take as long as a small product.

use smallvec::SmallVec;

use super::pass::stand_in;
use crate::api::expr::node::{Node, Staged};
use crate::api::expr::stage::Stage;
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::{Device, Result};

pub(super) struct Bare<'e> {
    stage: &'e dyn Stage,
    operands: SmallVec<[&'e Strided<'e>; 2]>,
    /// That of the result, packed.
    pub(super) layout: Layout,
}

impl<'e> Bare<'e> {
    /// `None` for any other node, and for one with an error.
    pub(super) fn of(node: &'e Node) -> Option<Self> {
        let Node::Stage(Staged::Computed(stage), nodes, _) = node else {
            return None;
        };
        let (mut operands, mut layouts) = (SmallVec::new(), SmallVec::<[_; 2]>::new());
        for node in nodes {
            let view = node.memory()?;
            operands.push(view);
            layouts.push(&view.layout);
        }
        let bare = Self {
            layout: stage.layout(&layouts).ok()?,
            stage: &**stage,
            operands,
        };
        let has_one_device = (bare.operands.iter()).all(|view| view.device() == bare.device());
        has_one_device.then_some(bare)
    }

    pub(super) fn device(&self) -> &'e Device {
        self.operands[0].device()
    }

    /// Whether `out` has the result's shape and device, and is no operand.
    pub(super) fn fits(&self, out: &Strided<'_>) -> bool {
        self.layout.has_shape_of(&out.layout)
            && self.device() == out.device()
            && self.operands.iter().all(|view| view.address != out.address)
    }

    /// # Safety
    /// `out` is a new array of the result's shape and device, or else [fits](Self::fits).
    pub(super) unsafe fn store(&self, out: Output<'_>) -> Result<()> {
        let result = stand_in(self.stage.dtype(), &out)?;
        let mut job = Job::default();
        let value = job.input(&result);
        job.program.results.push(value);
        // SAFETY: the operands' shapes give that of `out`, which is none of them.
        unsafe { self.stage.store(&self.operands, &job, out) }
    }
}
