//! Views of memory that another library owns.

use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::{ArrayView, ArrayViewMut, Device, Result, Storable};

/// Checks all that can be checked of elements at `first`.
pub(crate) fn checked<'a, T: Storable>(
    device: &'a Device,
    first: *const T,
    shape: &[usize],
    strides: &[isize],
) -> Result<Strided<'a>> {
    let (mut address, size) = (first.expose_provenance(), size_of::<T>());
    let layout = Layout::strided(shape, strides)?;
    if layout.len() == 0 {
        // It is never read, but may become an empty slice, which can't be null.
        address = size;
    } else if first.is_null() {
        fail!(InvalidArgument, "the pointer is null");
    } else if !address.is_multiple_of(T::DTYPE.part().size()) {
        fail!(
            InvalidArgument,
            "the pointer {first:p} is not aligned to the {} bytes of {}",
            T::DTYPE.part().size(),
            T::DTYPE.part().name()
        );
    } else {
        let (below, above) = layout.reach();
        let byte = |offset: i128| {
            let offset = isize::try_from(offset).ok()?.checked_mul(size as isize)?;
            address.checked_add_signed(offset)
        };
        let bytes = byte(below)
            .zip(byte(above + 1))
            .map(|(start, end)| start..end);
        let Some(bytes) = bytes.filter(|bytes| isize::try_from(bytes.len()).is_ok()) else {
            fail!(TooLarge, "{layout:?} at {first:p} leaves the address space");
        };
        if let Backend::Cuda(stream) = device.backend() {
            stream.gpu().check_memory(address, bytes)?;
        }
    }
    Ok(Strided::on_host(address as *const T, layout).on(device))
}

impl<'a, T: Storable> ArrayView<'a, T> {
    /// A view of memory on `device` that something else owns. It never frees it.
    ///
    /// Element `[i, j, ...]` is `i * strides[0] + j * strides[1] + ...` elements from `first`.
    ///
    /// # Errors
    ///
    /// `first` is null or misaligned, unless there are no elements. On a GPU, the driver says that
    /// it is neither that GPU's memory nor managed memory, or that the view leaves its allocation.
    /// For memory mapped with `cuMemMap`, the allocation is the reserved range of addresses, and
    /// holes inside the view are not found.
    ///
    /// # Safety
    ///
    /// - The elements hold values of `T`. On a GPU, they can be read from its primary context.
    /// - They stay allocated, and nothing writes them, during `'a` and then until the work that was
    ///   queued on the view has run. Calls on a GPU return before that.
    /// - Other work on them is ordered with ours: submit it to [`Device::cuda_stream`], or join the
    ///   streams with events, or wait for it before and call [`Device::synchronize`] after. Our
    ///   stream is non-blocking, so it does not wait for the default stream.
    ///
    /// A GPU may read, and ignore, the other bytes of an aligned 4-byte word that holds an element.
    /// That can't fault, but a memory checker reports it if the allocation ends inside the word.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        first: *const T,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        during("from_raw_parts", || {
            checked(device, first, shape.as_ref(), strides.as_ref()).map(Self::new)
        })
    }
}

impl<'a, T: Storable> ArrayViewMut<'a, T> {
    /// As [`ArrayView::from_raw_parts`], with the rule for strides of
    /// [`from_parts`](Self::from_parts). Bytes between the elements are never written.
    ///
    /// # Safety
    ///
    /// As for [`ArrayView::from_raw_parts`]. Also, the elements can be written, and nothing else
    /// reads them during that time, unless it is ordered with our work as described there.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        first: *mut T,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        during("from_raw_parts", || {
            let raw = checked(device, first, shape.as_ref(), strides.as_ref())?;
            raw.layout.check_distinct()?;
            Ok(Self::new(raw))
        })
    }
}
