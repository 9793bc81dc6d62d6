//! The graph behind an expression.

use std::sync::Arc;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::Layout;
use crate::plan::{Function, Reducer, Source, Step};
use crate::{Device, Error};

pub(crate) enum Node {
    /// Valid only for the lifetime of the `Expr` through which it is reached.
    View(Strided<'static>),
    /// Indices or an array, and what keeps them valid.
    Owned(
        Strided<'static>,
        #[expect(dead_code, reason = "held for its lifetime")] Arc<Storage>,
    ),
    Scalar(u64, DType),
    /// The old elements of the output of one `update`, which knows it by its address.
    Placeholder,
    /// An input or a scalar of the last step of a reduction or a scan.
    Argument(Step),
    /// An error from building, which evaluation reports.
    Invalid(Error),
    Call(Operation, [Option<Arc<Node>>; 3]),
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Function(&'static Function),
    /// The result of the element's line, in a pass that holds whole lines.
    Fold(&'static Reducer),
    /// The element at an address.
    Load(DType),
}

impl Node {
    /// # Safety
    /// The node is only lowered while the elements are valid.
    pub(super) unsafe fn view(view: &Strided<'_>) -> Self {
        // SAFETY: only the lifetime changes, and the node is not lowered after the old one ends.
        Self::View(unsafe { std::mem::transmute::<Strided<'_>, Strided<'static>>(*view) })
    }

    /// Each element's offset in `layout`.
    pub(super) fn counter(device: &Device, layout: Layout) -> Self {
        let owner = Arc::new(Storage::nothing(device.clone()));
        // SAFETY: the node keeps the storage alive, and lends the view only for its own lifetime.
        let storage = unsafe { &*Arc::as_ptr(&owner) };
        Self::Owned(Strided::of(storage, Source::Counter, layout), owner)
    }

    /// Moves out the arguments that have arguments themselves.
    fn detach(&mut self, orphans: &mut SmallVec<[Arc<Node>; 8]>) {
        if let Self::Call(_, arguments) = self {
            for argument in arguments {
                if let Some(call) = argument.take_if(|node| matches!(**node, Self::Call(..))) {
                    orphans.push(call);
                }
            }
        }
    }
}

// The derived drop would recurse, and a long chain would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let is_deep = |node: &Arc<Self>| matches!(**node, Self::Call(..));
        if !matches!(self, Self::Call(_, arguments) if arguments.iter().flatten().any(is_deep)) {
            return;
        }
        let mut orphans = SmallVec::new();
        self.detach(&mut orphans);
        while let Some(node) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(node) {
                node.detach(&mut orphans);
            }
        }
    }
}
