//! Operands and outputs as packed rows.

use smallvec::SmallVec;

use crate::api::array::{Elements, output};
use crate::api::expr;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::dispatch::transfer;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::plan::order::{Items, index_size};
use crate::{Array, Device, Element, Expr, Result, Storable};

/// The elements of a contiguous view.
pub(super) fn items(view: &Strided<'_>) -> Items {
    assert!(view.layout.is_contiguous());
    Items {
        address: view.address,
        size: view.source.size(),
    }
}

/// A formula that is one contiguous array.
pub(super) struct Packed<'a, T>(pub(super) Expr<'a, T>);

impl<'a, T: Storable> Packed<'a, T> {
    pub(super) fn of(x: Expr<'a, T>) -> Result<Self> {
        match x.memory().is_some_and(|view| view.layout.is_contiguous()) {
            true => Ok(Self(x)),
            false => Ok(Self(Expr::owning(x.eval()?))),
        }
    }

    /// `x`, broadcast to a packed `layout`.
    pub(super) fn filling(device: &Device, layout: Layout, x: Expr<'a, T>) -> Result<Self> {
        if x.memory()
            .is_some_and(|view| view.layout.has_shape_of(&layout))
        {
            return Self::of(x);
        }
        let stored = Array::written_by(device, layout, |out| expr::store(&x, out, None))?;
        Ok(Self(Expr::owning(stored)))
    }
}

impl<T> Packed<'_, T> {
    pub(super) fn view(&self) -> &Strided<'_> {
        self.0.memory().expect("it was stored")
    }
}

/// Has `write` fill a contiguous output with the shape of `out`, which then holds those elements.
pub(super) fn with_packed(
    out: Output<'_>,
    write: impl FnOnce(Output<'_>) -> Result<()>,
) -> Result<()> {
    if out.layout.is_contiguous() {
        return write(out);
    }
    let layout = Layout::packed(out.layout.shape())?;
    let mut temporary = Temporary::new(out.device(), &layout, out.source.dtype())?;
    transfer::copy(&temporary.written_by(layout, write)?, out)
}

/// Refuses an output that has another shape than the result.
pub(super) fn check_shape(out: &Strided<'_>, shape: &[usize]) -> Result<()> {
    if out.layout.shape() != shape {
        fail!(
            Shape,
            "the result has shape {shape:?}, but the output has {:?}",
            out.layout.shape()
        );
    }
    Ok(())
}

/// The lines along some axes, as rows.
pub(super) struct Rows {
    /// The other axes, and then those.
    order: SmallVec<[usize; MAX_RANK]>,
    pub(super) count: usize,
    pub(super) len: usize,
}

impl Rows {
    /// The lines are along the axes for which `is_along` holds.
    pub(super) fn new(layout: &Layout, is_along: impl Fn(usize) -> bool) -> Self {
        let mut order = SmallVec::from_iter(0..layout.rank());
        order.sort_by_key(|&axis| is_along(axis));
        let [count, len] = [false, true].map(|wanted| {
            let axes = (0..layout.rank()).filter(|&axis| is_along(axis) == wanted);
            axes.map(|axis| layout.shape()[axis]).product()
        });
        Self { order, count, len }
    }

    pub(super) fn pack<'a, T: Element>(&self, x: Expr<'a, T>) -> Result<Packed<'a, T>> {
        Packed::of(if self.order.is_sorted() {
            x
        } else {
            x.permute(&self.order)?
        })
    }

    /// [`with_packed`] for an output with the axes of the input, if there is one.
    pub(super) fn store(
        &self,
        out: Option<Output<'_>>,
        write: impl FnOnce(Option<Output<'_>>) -> Result<()>,
    ) -> Result<()> {
        let Some(out) = out else {
            return write(None);
        };
        let moved = out.part(out.layout.permute(&self.order)?);
        // SAFETY: these are the elements of `out`, in another order.
        with_packed(unsafe { Output::new(&moved) }, |out| write(Some(out)))
    }
}

/// Room for numbers that one plan hands to the next, which must write them first.
pub(super) struct Numbers {
    words: Array<u32>,
    pub(super) items: Items,
}

impl Numbers {
    /// `len` of them, of up to `most`.
    pub(super) fn new(device: &Device, len: usize, most: usize) -> Result<Self> {
        let size = index_size(most);
        let words = Array::written_by(device, Layout::packed(&[len, size / 4])?, |_| Ok(()))?;
        let items = Items {
            size,
            ..items(words.raw())
        };
        Ok(Self { words, items })
    }

    pub(super) fn view(&self) -> &Strided<'_> {
        self.words.raw()
    }

    pub(super) fn output(&mut self) -> Output<'_> {
        output(&mut self.words)
    }
}
