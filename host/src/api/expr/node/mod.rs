//! The graph behind an expression.

pub(super) mod view;

use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::ptr;
use std::sync::Arc;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::stage::{Enclosing, Stage};
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::{Labels, Layout, Shifted};
use crate::plan::{Function, Reducer, Source, Step, Value};
use crate::{Device, Error, Result};
use view::View;

pub(crate) enum Node {
    /// Valid only for the lifetime of the `Expr` through which it is reached.
    View(Strided<'static>),
    /// Indices or an array, and what keeps them valid.
    Owned(Strided<'static>, Arc<Storage>),
    Scalar(u64, DType),
    /// The old elements of the output of one `update`, which knows it by its address.
    Placeholder(Layout),
    /// An input or a scalar of the last step of a reduction or a scan.
    Argument(Step),
    /// An error from building, which evaluation reports.
    Invalid(Error),
    Call(Operation, [Option<Arc<Node>>; 3], Height),
    /// Something that is not elementwise. It has to be computed or fused before lowering.
    Stage(Staged, SmallVec<[Arc<Node>; 2]>, Height),
    /// In the formula that a stage is fused with, the stage's element, or a part of that. Those are
    /// the job's first steps.
    StageResult(Value),
}

/// The nodes on the longest path down to a stage or a complex operation, or 0 if there is none.
type Height = u32;

type Expansion =
    dyn Fn(&[Arc<Node>], &[&Layout]) -> Result<Arc<Node>> + Send + Sync + RefUnwindSafe;

type Maker = dyn Fn(&Device) -> Result<Arc<Node>> + Send + Sync + RefUnwindSafe;

/// What a node makes of its operands.
pub(crate) enum Staged {
    Computed(Box<dyn Stage>),
    /// The first operand joins the stage's pass, and any others are tables in memory.
    Enclosed(Box<dyn Enclosing>),
    /// An input of this packed layout and type, which is made once the device is known.
    Made(Box<(Layout, DType)>, Box<Maker>),
    /// A view of the one operand, with the arguments of [`Layout::select`].
    Selected(Labels, Labels),
    /// A formula of the operands, which can be built once their shapes are known.
    Deferred(Box<Expansion>),
    /// A view of the one operand, which joins the pass that uses it.
    Viewed(Arc<View>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Function(&'static Function),
    /// The result of the element's line, in a pass that holds whole lines.
    Fold(&'static Reducer),
    /// The element at an address.
    Load(DType),
    /// It takes or gives complex numbers, and has to be split before lowering.
    Complex(DType, Rule),
    /// The second argument. The first is an input, which only adds its shape and its device.
    Shaped(DType),
}

// By address, so that equal hashes mean equal code.
impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let code = match *self {
            Self::Function(function) => ptr::from_ref(function).addr(),
            Self::Fold(reducer) => ptr::from_ref(reducer).addr(),
            Self::Complex(_, rule) => rule as usize,
            Self::Load(_) | Self::Shaped(_) => 0,
        };
        (std::mem::discriminant(self), self.dtype(), code).hash(state);
    }
}

/// The real formulas of a value.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(super) re: Arc<Node>,
    /// `None` if it is real.
    pub(super) im: Option<Arc<Node>>,
}

/// The parts of a result, from those of the arguments.
pub(crate) type Rule = fn(&[Parts]) -> Parts;

impl Operation {
    /// The type of its result.
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Function(function) => function.output,
            Self::Fold(reducer) => reducer.output,
            Self::Load(dtype) | Self::Complex(dtype, _) | Self::Shaped(dtype) => dtype,
        }
    }

    #[inline(always)]
    fn is_complex(self) -> bool {
        match self {
            Self::Load(dtype) => dtype.is_complex(),
            other => matches!(other, Self::Complex(..)),
        }
    }
}

impl Node {
    #[inline]
    pub(super) fn call(operation: Operation, arguments: [Option<Arc<Self>>; 3]) -> Self {
        let below = arguments.iter().flatten().map(|node| node.height());
        let below = below.fold(0, Height::max);
        let own = Height::from(below > 0 || operation.is_complex());
        Self::Call(operation, arguments, below.saturating_add(own))
    }

    /// The number of type `dtype` that has these parts.
    pub(super) fn complex(dtype: DType, [re, im]: [Arc<Self>; 2]) -> Self {
        let join: Rule = |x| Parts {
            re: Arc::clone(&x[0].re),
            im: Some(Arc::clone(&x[1].re)),
        };
        Self::call(Operation::Complex(dtype, join), [Some(re), Some(im), None])
    }

    pub(super) fn stage(staged: Staged, operands: SmallVec<[Arc<Self>; 2]>) -> Self {
        let below = operands.iter().map(|node| node.height());
        let below = below.fold(0, Height::max);
        Self::Stage(staged, operands, below.saturating_add(1))
    }

    /// # Safety
    /// The node is only lowered while the elements are valid.
    pub(super) unsafe fn view(view: &Strided<'_>) -> Self {
        // SAFETY: only the lifetime changes, and the node is not lowered after the old one ends.
        Self::View(unsafe { std::mem::transmute::<Strided<'_>, Strided<'static>>(*view) })
    }

    /// Each element's offset in `layout`.
    pub(super) fn counter(device: &Device, layout: Layout) -> Self {
        let nothing = Arc::new(Storage::nothing(device.clone()));
        Self::owning(nothing, Source::Counter, layout)
    }

    /// The elements from the start of `owner`.
    pub(super) fn owning(owner: Arc<Storage>, source: Source, layout: Layout) -> Self {
        // SAFETY: the node keeps the storage alive, and lends the view only for its own lifetime.
        let storage = unsafe { &*Arc::as_ptr(&owner) };
        Self::Owned(Strided::of(storage, source, layout), owner)
    }

    /// Some elements of a node that is an input. `derived` comes from its own layout.
    pub(super) fn with_layout(&self, derived: impl Into<Shifted>) -> Self {
        self.with_view(|view| view.part(derived))
    }

    /// A counter from `start`, which counts as reading this input.
    pub(super) fn counting(&self, start: usize, layout: Layout) -> Self {
        self.with_view(|view| Strided {
            address: start,
            source: Source::Counter,
            layout,
            ..*view
        })
    }

    pub(super) fn with_view(
        &self,
        derive: impl FnOnce(&Strided<'static>) -> Strided<'static>,
    ) -> Self {
        match self {
            Self::View(view) => Self::View(derive(view)),
            Self::Owned(view, owner) => Self::Owned(derive(view), Arc::clone(owner)),
            _ => unreachable!("only a view has a layout"),
        }
    }

    /// Its elements, if they are in memory.
    pub(super) fn memory(&self) -> Option<&Strided<'_>> {
        match self {
            Self::View(view) | Self::Owned(view, _) if view.source != Source::Counter => Some(view),
            _ => None,
        }
    }

    pub(super) fn as_view(&self) -> Option<&View> {
        match self {
            Self::Stage(Staged::Viewed(view), ..) => Some(view),
            _ => None,
        }
    }

    /// Whether it is a stage whose first operand joins its pass.
    pub(super) fn encloses(&self) -> bool {
        matches!(self, Self::Stage(Staged::Enclosed(_), ..))
    }

    #[inline(always)]
    pub(super) fn height(&self) -> Height {
        match *self {
            Self::Call(.., height) | Self::Stage(.., height) => height,
            _ => 0,
        }
    }

    /// Whether it has arguments.
    #[inline(always)]
    pub(super) fn is_deep(&self) -> bool {
        matches!(self, Self::Call(..) | Self::Stage(..))
    }

    pub(super) fn arguments(&self) -> impl DoubleEndedIterator<Item = &Arc<Self>> {
        let (of_call, of_stage): (&[_], &[_]) = match self {
            Self::Call(_, arguments, _) => (arguments, &[]),
            Self::Stage(_, operands, _) => (&[], operands),
            _ => (&[], &[]),
        };
        of_call.iter().flatten().chain(of_stage)
    }

    /// Moves out the arguments that have arguments themselves.
    fn detach(&mut self, orphans: &mut SmallVec<[Arc<Node>; 8]>) {
        match self {
            Self::Call(_, arguments, _) => {
                for argument in arguments {
                    if let Some(deep) = argument.take_if(|node| node.is_deep()) {
                        orphans.push(deep);
                    }
                }
            }
            Self::Stage(_, operands, _) => {
                orphans.extend(operands.drain(..).filter(|node| node.is_deep()));
            }
            _ => {}
        }
    }
}

// The derived drop would recurse, and a long chain would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        match self {
            Self::Call(_, arguments, _)
                if arguments.iter().flatten().any(|node| node.is_deep()) => {}
            Self::Stage(..) => {}
            _ => return,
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
