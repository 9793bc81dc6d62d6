//! Views of formulas.
//!
//! A view is a node that says which element of its operand each of its own is. Nothing else happens
//! until a pass is lowered. Then [`resolve`] carries those [`places`] down to the arrays, which gives
//! a formula of plain views, or of loads where no strides will do. [`regions`] keeps such loads to
//! the thin borders of a large output.

mod arrange;
mod extend;
mod places;
mod regions;
mod resolve;

use std::sync::Arc;

use ironwarp_kernels::functions::Select;
use smallvec::{SmallVec, smallvec};

use super::node::{Node, Staged};
use super::{Expr, IntoExpr};
use crate::dispatch::output::Output;
use crate::plan::Function;
use crate::plan::layout::Layout;
use crate::{Device, Element, Result};
pub(super) use places::{Place, Places};

type Formulas = [Arc<Node>];

/// How a view's coordinates give its operand's.
enum Mapping {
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
#[derive(Clone, Copy, PartialEq)]
enum Beyond {
    Filler,
    Edge,
    Reflection { repeats_edge: bool },
}

pub(crate) struct View {
    /// Both packed.
    pub(super) layout: Layout,
    operand: Layout,
    mapping: Mapping,
    /// The scalar for elements that are not the operand's.
    filler: Arc<Node>,
    /// `Select` of the element type.
    select: &'static Function,
    pub(super) resolver: Resolver,
}

/// The code that evaluates views. Only a view points to it, so other programs don't link it.
#[derive(Clone, Copy)]
pub(super) struct Resolver {
    /// Formulas without their views, over a shape that they broadcast to. They have no other stages.
    pub(super) resolve: fn(&Formulas, &Layout, &Device) -> Vec<Arc<Node>>,
    /// Stores each such formula in its output. None reads an output under a view.
    pub(super) store: fn(&Formulas, &[Output<'_>]) -> Result<()>,
}

impl<'a, T: Element> Expr<'a, T> {
    /// `mapping` takes each element of `shape` to one of `operand`, which is this formula's packed
    /// layout, or else to `filler`.
    fn viewed(
        &self,
        operand: Layout,
        shape: &[usize],
        mapping: Mapping,
        filler: T,
    ) -> Result<Self> {
        let view = View {
            layout: Layout::packed(shape)?,
            operand,
            mapping,
            filler: filler.into_expr().node,
            select: Function::of::<Select<T>>(),
            resolver: Resolver {
                resolve: resolve::whole,
                store: regions::store,
            },
        };
        let operands: SmallVec<_> = smallvec![Arc::clone(&self.node)];
        Ok(Self::new(Node::stage(
            Staged::Viewed(Arc::new(view)),
            operands,
        )))
    }
}
