//! The node that says which element of its operand each of its own is.

pub(crate) mod places;

use std::sync::Arc;

use super::{Node, Operation};
use crate::dispatch::output::Output;
use crate::plan::layout::Layout;
use crate::{Device, Result};
use places::Place;

pub(crate) type Formulas = [Arc<Node>];

/// How a view's coordinates give its operand's.
#[derive(Hash)]
pub(crate) enum Mapping {
    /// Each is a sum of the view's coordinates, which are its variables.
    Strided(Place),
    /// Both have the same row-major order.
    Reshaped,
    /// The operand starts at `before` along `axis`.
    Padded {
        axis: usize,
        before: usize,
        beyond: Beyond,
    },
    /// Element `i` along `axis` is the operand's `(i + start) % extent`.
    Rolled { axis: usize, start: usize },
    /// Each element comes `count` times in a row along `axis`.
    Repeated { axis: usize, count: usize },
    /// Each coordinate is taken modulo the operand's extent.
    Tiled,
    /// The operand is a scalar. It is there where `sign * (row - column + diagonal)` is not negative.
    Triangle { sign: isize, diagonal: isize },
}

/// What lies in a border.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Beyond {
    Filler,
    Edge,
    Reflection { repeats_edge: bool },
}

pub(crate) struct View {
    /// Both packed.
    pub(crate) layout: Layout,
    pub(crate) operand: Layout,
    pub(crate) mapping: Mapping,
    /// The scalar for elements that are not the operand's.
    pub(crate) filler: Arc<Node>,
    /// `Select` of the element type.
    pub(crate) select: Operation,
    pub(crate) resolver: Resolver,
}

/// The code that evaluates views. Only a view points to it, so other programs don't link it.
#[derive(Clone, Copy)]
pub(crate) struct Resolver {
    /// Formulas without their views, over a shape that they broadcast to. They have no other stages.
    pub(crate) resolve: fn(&Formulas, &Layout, &Device) -> Vec<Arc<Node>>,
    /// Stores each such formula in its output. None reads an output under a view.
    pub(crate) store: fn(&Formulas, &[Output<'_>]) -> Result<()>,
}
