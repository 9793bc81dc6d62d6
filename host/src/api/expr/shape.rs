//! The shape and the device of a formula that is still being built.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Expr;
use super::lower::Memo;
use super::node::{Node, Staged};
use super::planner::layout_of_stage;
use crate::plan::layout::{Layout, broadcast_together};
use crate::{Device, Result};

impl<T> Expr<'_, T> {
    /// The packed layout of its shape. It may hold a placeholder. A view knows its own shape, so a
    /// chain of them takes linear time.
    pub(crate) fn layout(&self) -> Result<Layout> {
        layout_of(&self.node)
    }

    /// That of its first input, if it has one.
    pub(crate) fn device(&self) -> Option<&Device> {
        let (mut seen, mut nodes) = (Memo::new(), vec![&self.node]);
        while let Some(node) = nodes.pop() {
            if let Node::View(array) | Node::Owned(array, _) = &**node {
                return Some(array.device());
            } else if seen.get(Arc::as_ptr(node)).is_none() {
                seen.insert(Arc::as_ptr(node), ());
                nodes.extend(node.arguments().rev());
            }
        }
        None
    }
}

fn layout_of(root: &Arc<Node>) -> Result<Layout> {
    let (mut seen, mut joint) = (Memo::new(), Layout::packed(&[])?);
    let mut nodes: SmallVec<[&Arc<Node>; 16]> = smallvec![root];
    while let Some(node) = nodes.pop() {
        if seen.get(Arc::as_ptr(node)).is_some() {
            continue;
        }
        seen.insert(Arc::as_ptr(node), ());
        let own = match &**node {
            Node::View(array) | Node::Owned(array, _) => array.layout,
            Node::Placeholder(layout) => *layout,
            Node::Stage(Staged::Viewed(view), ..) => view.layout,
            Node::Stage(Staged::Enclosed(stage), ..) => *stage.layouts()[1],
            Node::Stage(..) => layout_of_stage(node)?,
            Node::Invalid(error) => return Err(error.clone()),
            _ => {
                nodes.extend(node.arguments().rev());
                continue;
            }
        };
        joint = broadcast_together([joint.shape(), own.shape()].into_iter())?;
    }
    Ok(joint)
}
