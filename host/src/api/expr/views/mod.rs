//! Views of formulas.
//!
//! A view is a node that says which element of its operand each of its own is. Nothing else happens
//! until a pass is lowered. Then [`resolve`] carries those [`places`] down to the arrays, which gives
//! a formula of plain views, or of loads where no strides will do. [`regions`] keeps such loads to
//! the thin borders of a large output, and [`recipes`] remembers the passes.

mod arrange;
mod extend;
mod recipes;
mod regions;
mod resolve;

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::node::view::{Beyond, Formulas, Mapping, Resolver, View, places};
use super::node::{Node, Staged};
use super::{Expr, Operand};
use crate::plan::layout::Layout;
use crate::{Result, Storable};

impl<'a, T: Storable> Expr<'a, T> {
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
            filler: filler.into_formula().node,
            select: Self::selection(),
            resolver: Resolver {
                resolve: resolve::whole,
                store: recipes::store,
            },
        };
        let operands: SmallVec<_> = smallvec![Arc::clone(&self.node)];
        Ok(Self::new(Node::stage(
            Staged::Viewed(Arc::new(view)),
            operands,
        )))
    }
}
