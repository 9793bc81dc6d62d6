//! The plans that can go through a GPU in chunks.

use crate::plan::{AxisPlan, MapPlan, Nest, Program};

/// A program over a nest of loops in host memory.
#[derive(Clone, Copy)]
pub(crate) enum Pass<'p> {
    Map(&'p MapPlan<'p>),
    Lines(&'p AxisPlan<'p>),
}

impl<'p> Pass<'p> {
    pub(super) fn program(self) -> &'p Program {
        match self {
            Self::Map(plan) => plan.program,
            Self::Lines(plan) => plan.program,
        }
    }

    pub(super) fn nest(self) -> &'p Nest {
        match self {
            Self::Map(plan) => &plan.nest,
            Self::Lines(plan) => &plan.lines.nest,
        }
    }
}
