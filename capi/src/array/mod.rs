//! Arrays whose element type is a value, and the checks that stand in for Rust's borrows.

pub mod access;
pub mod create;
pub mod views;

use std::any::Any;
use std::mem;
use std::sync::Arc;

use ironwarp::{ArrayView, ArrayViewMut, bindings};

use crate::boundary::{Code, Failure, Result, fail, given};
use crate::element::{Type, Typed};
use crate::overlap::{Footprint, Overlap};

/// A flag of an array: its elements may not be written.
pub const IW_READ_ONLY: u32 = 1;

/// Elements of one type on one device, with up to 8 axes of any strides.
///
/// Views, expressions and exported tensors share its memory, which is freed with the last of them.
#[derive(Clone)]
pub struct Array(Arc<Elements>);

type Owner = Arc<dyn Any + Send + Sync>;

struct Elements {
    /// An `ArrayView<'static, T>` that borrows from `owner` and `runner`.
    view: Box<dyn Any + Send + Sync>,
    element_type: Type,
    element_bytes: usize,
    first: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
    read_only: bool,
    owner: Owner,
    /// The device that took over the work from the owner's.
    runner: Option<Arc<ironwarp::Device>>,
}

impl Array {
    /// # Safety
    /// `view` can be used while `owner` and `runner` live, and unless `read_only`, its elements
    /// can be written.
    #[inline(never)]
    unsafe fn new<T: Typed>(
        view: ArrayView<'_, T>,
        owner: Owner,
        runner: Option<Arc<ironwarp::Device>>,
        read_only: bool,
    ) -> Self {
        // SAFETY: only the lifetime changes, and `Self::view` shortens it to that of the owner.
        let view = unsafe { mem::transmute::<ArrayView<'_, T>, ArrayView<'static, T>>(view) };
        Self(Arc::new(Elements {
            element_type: T::TYPE,
            element_bytes: size_of::<T>(),
            first: bindings::address(view),
            shape: view.shape().to_vec(),
            strides: view.strides().to_vec(),
            view: Box::new(view),
            read_only,
            owner,
            runner,
        }))
    }

    /// The elements that `view` finds in `owner`.
    ///
    /// # Safety
    /// Unless `read_only`, they can be written.
    pub(crate) unsafe fn borrowing<O: Any + Send + Sync, T: Typed>(
        owner: O,
        read_only: bool,
        view: impl FnOnce(&O) -> ironwarp::Result<ArrayView<'_, T>>,
    ) -> Result<Self> {
        let owner = Arc::new(owner);
        // SAFETY: the owner stays where it is, and this function requires writable elements unless
        // `read_only`.
        Ok(unsafe { Self::new(view(&owner)?, owner.clone(), None, read_only) })
    }

    pub(crate) fn owning<T: Typed>(array: ironwarp::Array<T>) -> Result<Self> {
        // SAFETY: nothing else has the array.
        unsafe { Self::borrowing(array, false, |array| Ok(array.view())) }
    }

    /// The part of these elements that `choose` gives.
    pub(crate) fn part<T: Typed>(
        &self,
        choose: impl FnOnce(ArrayView<'_, T>) -> ironwarp::Result<ArrayView<'_, T>>,
    ) -> Result<Self> {
        let part = choose(self.view("array")?)?;
        let (owner, runner) = (self.0.owner.clone(), self.0.runner.clone());
        // SAFETY: it borrows what this array does.
        Ok(unsafe { Self::new(part, owner, runner, self.0.read_only) })
    }

    pub(crate) fn element_type(&self) -> Type {
        self.0.element_type
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.0.read_only
    }

    /// Equal for clones, and for nothing else.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn footprint(&self) -> Footprint<'_> {
        Footprint {
            first: self.0.first,
            element_bytes: self.0.element_bytes,
            shape: &self.0.shape,
            strides: &self.0.strides,
        }
    }

    /// Whether the two are the same elements, in the same order.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.element_type() == other.element_type() && self.footprint() == other.footprint()
    }

    /// The elements of the argument `name`, which must be of type `T`.
    #[inline(never)]
    pub(crate) fn view<T: Typed>(&self, name: &str) -> Result<ArrayView<'_, T>> {
        match self.0.view.downcast_ref::<ArrayView<'static, T>>() {
            Some(view) => Ok(*view),
            None => Err(self.element_type().is_not(T::TYPE, name)),
        }
    }
}

/// An array that a call may write: it is not read-only, and it is apart from the call's inputs.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    array: &'a Array,
    name: &'static str,
}

impl<'a> Output<'a> {
    /// `inputs` are all the other arrays that the call uses, with their names.
    pub(crate) fn new<'i>(
        name: &'static str,
        array: Option<&'a Array>,
        inputs: impl IntoIterator<Item = (&'i str, &'i Array)>,
    ) -> Result<Self> {
        let array = given(name, array)?;
        if array.is_read_only() {
            fail!(ReadOnly, "`{name}` is read-only");
        }
        for (input_name, input) in inputs {
            check_apart((name, array.footprint()), (input_name, input.footprint()))?;
        }
        Ok(Self { array, name })
    }

    pub(crate) fn element_type(self) -> Type {
        self.array.element_type()
    }

    /// The array with its name, for the check of a second output against it.
    pub(crate) fn named(self) -> (&'a str, &'a Array) {
        (self.name, self.array)
    }

    /// The elements, which must be of type `T`.
    #[inline(never)]
    pub(crate) fn view<T: Typed>(self) -> Result<ArrayViewMut<'a, T>> {
        // SAFETY: `new` checked this call, and the header's contract covers other threads.
        let distinct = unsafe { bindings::assume_mut(self.array.view(self.name)?) };
        distinct.map_err(|cause| Failure::new(Code::Overlap, cause))
    }
}

pub(crate) fn check_apart(
    (output_name, output): (&str, Footprint<'_>),
    (input_name, input): (&str, Footprint<'_>),
) -> Result {
    match output.overlap(&input) {
        Overlap::No => Ok(()),
        Overlap::Yes => fail!(Overlap, "`{output_name}` overlaps `{input_name}`"),
        Overlap::Unknown => fail!(
            Overlap,
            "`{output_name}` may overlap `{input_name}`: their strides interleave too finely to tell"
        ),
    }
}
