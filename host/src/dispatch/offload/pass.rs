//! The plans that can go through a GPU in pieces.

use ironwarp_kernels::scalar::DType;

use crate::plan::transform::TransformPlan;
use crate::plan::{AxisPlan, MapPlan, Nest, ProductPlan, Program};

/// A program over a nest of loops in host memory.
#[derive(Clone, Copy)]
pub(crate) enum Pass<'p> {
    Map(&'p MapPlan<'p>),
    Lines(&'p AxisPlan<'p>),
    Product(&'p ProductPlan<'p>),
    Transform(&'p TransformPlan<'p>),
}

impl<'p> Pass<'p> {
    pub(super) fn program(self) -> &'p Program {
        match self {
            Self::Map(plan) => plan.program,
            Self::Lines(plan) => plan.program,
            Self::Product(plan) => plan.program,
            Self::Transform(plan) => plan.programs[1],
        }
    }

    pub(super) fn nest(self) -> &'p Nest {
        match self {
            Self::Map(plan) => &plan.nest,
            Self::Lines(plan) => &plan.lines.nest,
            Self::Product(plan) => &plan.nest,
            Self::Transform(plan) => &plan.nest,
        }
    }

    /// The type and the count of the terms of each sum, if it is a product or a transform.
    pub(super) fn terms(self) -> Option<(DType, usize)> {
        match self {
            Self::Product(plan) => Some((plan.dtype(), plan.depth)),
            Self::Transform(plan) => Some((plan.steps.dtype, plan.steps.len())),
            _ => None,
        }
    }
}
