//! The proof that an operation may write some elements.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::Result;
use crate::memory::device::{Backend, Device};
use crate::memory::storage::Strided;
use crate::memory::typed::{Primitive, Typed};
use crate::plan::layout::Layout;

/// Elements that this thread has to itself for `'a`. Like a `&Cell`, it can be copied but not sent.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a>(&'a Strided<'a>, PhantomData<&'a Cell<()>>);

impl<'a> Output<'a> {
    /// # Safety
    /// The elements can be written, and no two of them coincide. During `'a` nothing else uses
    /// them, except that an operation which writes them may read this same view.
    #[inline(always)]
    pub(crate) unsafe fn new(view: &'a Strided<'a>) -> Self {
        Self(view, PhantomData)
    }

    /// The elements, as the input of an operation that works in place.
    #[inline(always)]
    pub(crate) fn view(self) -> &'a Strided<'a> {
        self.0
    }
}

impl<'a> Deref for Output<'a> {
    type Target = Strided<'a>;

    #[inline(always)]
    fn deref(&self) -> &Strided<'a> {
        self.0
    }
}

/// The value that `write` stores in one element of host memory, whose work `device` runs. `device`
/// is no GPU, and `layout` has one element.
#[inline]
pub(crate) fn on_stack<T: Typed + Default>(
    device: &Device,
    layout: Layout,
    write: impl FnOnce(Output<'_>) -> Result<()>,
) -> Result<T> {
    assert!(layout.len() == 1 && !device.is_gpu());
    let mut value = T::default();
    let view = Strided::on_host(&raw mut value, layout).on(device);
    // SAFETY: the one element is `value`, which only this function can reach.
    write(unsafe { Output::new(&view) })?;
    Ok(value)
}

/// Work that does not depend on a result, and so can keep a GPU busy while the host waits for that.
pub(crate) type Meanwhile<'m> = Option<&'m mut dyn FnMut() -> Result<()>>;

/// The value that `write` stores in a vector of one element, whose work `device` runs.
#[inline]
pub(crate) fn read_back<T: Primitive + Default>(
    device: &Device,
    write: impl FnOnce(Output<'_>) -> Result<()>,
    meanwhile: Meanwhile<'_>,
) -> Result<T> {
    let Backend::Cuda(stream) = device.backend() else {
        let value = on_stack(device, Layout::vector(1), write)?;
        return meanwhile.map_or(Ok(()), |work| work()).map(|()| value);
    };
    stream.read_back(|place| {
        let view = Strided::on_host(place, Layout::vector(1)).on(device);
        // SAFETY: the GPU can reach the one element, which is lent to this closure alone.
        write(unsafe { Output::new(&view) })?;
        let Some(work) = meanwhile else {
            return Ok(None);
        };
        let written = stream.enter()?.record()?;
        work().map(|()| Some(written))
    })
}
