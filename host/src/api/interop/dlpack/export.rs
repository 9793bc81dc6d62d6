//! Lending our elements to another library.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, mem, ptr};

use dlpark::DlpackFlags;
use dlpark::ffi::{
    DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor,
};

use super::{MAJOR_VERSION, NO_STREAM, data_type};
use crate::dispatch::{capture, order};
use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::memory::storage::Strided;
use crate::plan::layout::MAX_RANK;
use crate::sys::keep_loaded;
use crate::{Array, ArrayView, ArrayViewMut, Device, Result, Storable};

/// Elements, with what keeps them alive, on their way to a consumer.
///
/// The consumer's call of the deleter drops that owner. For a GPU's memory it first waits for all
/// work on that GPU, as `cudaFree` does: DLPack doesn't say which streams still use the elements.
/// If the driver can't wait, the owner is leaked.
pub struct Export {
    /// Valid while `_owner` and `_device` live.
    elements: Strided<'static>,
    read_only: bool,
    _owner: Box<dyn Send>,
    /// An `Arc` and not a `Box`, as moving a box would invalidate the borrow.
    _device: Arc<Device>,
}

/// What the pointers of a tensor lead to.
struct Context {
    export: Export,
    shape: [i64; MAX_RANK],
    strides: [i64; MAX_RANK],
}

impl Export {
    /// A whole array, which the consumer may write.
    pub fn new<T: Storable>(array: Array<T>) -> Self {
        let (elements, storage) = array.into_parts();
        // SAFETY: the storage keeps the elements valid, and nothing else has it.
        unsafe { Self::from_view(ArrayView::<T>::new(elements), storage, false) }
    }

    /// The view of `array` that `choose` gives, which the consumer may write.
    pub fn part<T: Storable>(
        array: Array<T>,
        choose: impl FnOnce(ArrayViewMut<'_, T>) -> Result<ArrayViewMut<'_, T>>,
    ) -> Result<Self> {
        let (elements, storage) = array.into_parts();
        let part = choose(ArrayViewMut::new(elements))?;
        // SAFETY: as in `new`.
        Ok(unsafe { Self::from_view(part.view(), storage, false) })
    }

    /// The view of `array` that `choose` gives, marked read-only, so the caller can go on reading it.
    pub fn shared<T: Storable>(
        array: &Arc<Array<T>>,
        choose: impl FnOnce(ArrayView<'_, T>) -> Result<ArrayView<'_, T>>,
    ) -> Result<Self> {
        // SAFETY: the clone keeps the elements valid, and nobody can write them while it lives.
        Ok(unsafe { Self::from_view(choose(array.view())?, Arc::clone(array), true) })
    }

    /// Any view, such as an image's.
    ///
    /// # Safety
    ///
    /// `owner` keeps alive the array, the image or the foreign memory that `view` is of. Unless
    /// `read_only`, the elements can be written. Our use of them is ordered with the consumer's.
    pub unsafe fn from_view<T: Storable>(
        view: ArrayView<'_, T>,
        owner: impl Send + 'static,
        read_only: bool,
    ) -> Self {
        // A view only borrows its device, which is often a local variable.
        let device = Arc::new(view.device().clone());
        let elements = view.into_raw().on(&device);
        Self {
            // SAFETY: only the lifetime changes. We keep the device, and the caller the rest.
            elements: unsafe { mem::transmute::<Strided<'_>, Strided<'static>>(elements) },
            read_only,
            _owner: Box::new(owner),
            _device: device,
        }
    }

    /// A `DLManagedTensorVersioned`, whose deleter the consumer must call once.
    ///
    /// `stream` is the consumer's, as given to `__dlpack__`. It is made to wait for our work on the
    /// elements. Host memory is ready on return, whatever the number.
    ///
    /// | `stream` | Meaning |
    /// |---|---|
    /// | [`NO_STREAM`] | No ordering |
    /// | 0 (for `None`) or 1 | The legacy default stream |
    /// | 2 | The per-thread default stream. This call waits instead |
    /// | Above 2 | A `CUstream` |
    ///
    /// # Safety
    ///
    /// - A number above 2 is a live stream in the primary context of the elements' GPU.
    /// - The consumer doesn't write read-only elements, and stores only 0 or 1 in a `bool`.
    pub unsafe fn into_raw(self, stream: isize) -> Result<*mut c_void> {
        unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
            if !tensor.is_null() {
                // SAFETY: both were boxed below, and a consumer deletes a tensor once.
                unsafe { release(Box::from_raw(tensor).manager_ctx) }
            }
        }

        let mut flags = DlpackFlags::empty();
        flags.set(DlpackFlags::READ_ONLY, self.read_only);
        // SAFETY: this function requires `stream` to be a live stream, or one of DLPack's special
        // numbers.
        let (dl_tensor, manager_ctx) = during("Export::into_raw", || unsafe { self.lend(stream) })?;
        let tensor = DLManagedTensorVersioned {
            version: DLPackVersion {
                major: MAJOR_VERSION,
                minor: 0,
            },
            manager_ctx,
            deleter: Some(delete),
            flags,
            dl_tensor,
        };
        Ok(Box::into_raw(Box::new(tensor)).cast())
    }

    /// As [`into_raw`](Self::into_raw), as the `DLManagedTensor` of DLPack before 1.0.
    ///
    /// # Errors
    ///
    /// The elements are read-only, which that form can't say.
    ///
    /// # Safety
    ///
    /// As for [`into_raw`](Self::into_raw).
    pub unsafe fn into_legacy_raw(self, stream: isize) -> Result<*mut c_void> {
        unsafe extern "C" fn delete(tensor: *mut DLManagedTensor) {
            if !tensor.is_null() {
                // SAFETY: both were boxed below, and a consumer deletes a tensor once.
                unsafe { release(Box::from_raw(tensor).manager_ctx) }
            }
        }

        during("Export::into_legacy_raw", || {
            if self.read_only {
                fail!(
                    InvalidArgument,
                    "the elements are read-only, which DLPack before 1.0 can't say"
                );
            }
            // SAFETY: this function requires `stream` to be a live stream, or one of DLPack's
            // special numbers.
            let (dl_tensor, manager_ctx) = unsafe { self.lend(stream)? };
            let tensor = DLManagedTensor {
                dl_tensor,
                manager_ctx,
                deleter: Some(delete),
            };
            Ok(Box::into_raw(Box::new(tensor)).cast())
        })
    }

    /// The description, and the boxed [`Context`] that it points into.
    ///
    /// # Safety
    /// As for [`Self::into_raw`].
    unsafe fn lend(self, stream: isize) -> Result<(DLTensor, *mut c_void)> {
        // SAFETY: this function requires `stream` to be a live stream, or one of DLPack's special
        // numbers.
        unsafe { self.hand_over(stream)? };
        // The consumer may call the deleter after a plugin was closed.
        keep_loaded::stay_loaded();

        let Strided {
            address,
            source,
            layout,
            ..
        } = self.elements;
        let (device_type, device_id) = match self.elements.device().backend() {
            Backend::Cuda(stream) => (DLDeviceType::CUDA, stream.gpu().ordinal() as i32),
            Backend::Cpu => (DLDeviceType::CPU, 0),
        };
        let (mut shape, mut strides, mut packed) = ([0; MAX_RANK], [0; MAX_RANK], 1);
        for axis in (0..layout.rank()).rev() {
            shape[axis] = layout.shape()[axis] as i64;
            // An axis of extent 1 has stride 0 here, which some consumers take for a gap.
            strides[axis] = match layout.is_contiguous() {
                true => packed,
                false => layout.strides()[axis] as i64,
            };
            packed *= shape[axis].max(1);
        }
        let context = Box::into_raw(Box::new(Context {
            export: self,
            shape,
            strides,
        }));
        // SAFETY: the context was just allocated.
        let (shape, strides) = unsafe { (&raw mut (*context).shape, &raw mut (*context).strides) };
        let tensor = DLTensor {
            data: match layout.len() {
                0 => ptr::null_mut(),
                _ => ptr::with_exposed_provenance_mut(address),
            },
            device: DLDevice {
                device_type,
                device_id,
            },
            ndim: layout.rank() as i32,
            dtype: data_type(source.dtype()),
            shape: shape.cast(),
            strides: strides.cast(),
            // Every consumer understands an offset that is part of the pointer.
            byte_offset: 0,
        };
        Ok((tensor, context.cast()))
    }

    /// # Safety
    /// As for [`Self::into_raw`].
    unsafe fn hand_over(&self, stream: isize) -> Result<()> {
        if stream < NO_STREAM {
            fail!(InvalidArgument, "{stream} is not the number of a stream");
        }
        capture::refuse("exporting")?;
        // A consumer that may write must wait for our reads too.
        let device = self.elements.device();
        let read = self.read_only.then_some(&self.elements);
        let written = (!self.read_only).then_some(&self.elements);
        match device.backend() {
            Backend::Cpu => order::enter_host(read, written),
            Backend::Cuda(_) if stream == NO_STREAM => Ok(()),
            Backend::Cuda(own) => {
                const PER_THREAD_STREAM: isize = 2;
                drop(order::enter(own, read, written)?);
                if stream == PER_THREAD_STREAM {
                    return device.synchronize();
                }
                let handle = ptr::with_exposed_provenance_mut(stream.cast_unsigned());
                // SAFETY: the special numbers are dealt with, so `stream` is a handle that is live
                // during this call.
                unsafe { device.with_cuda_stream(handle)? }.wait_for(&device.record()?)
            }
        }
    }
}

/// # Safety
/// `context` is from [`Export::lend`], and is not used again.
unsafe fn release(context: *mut c_void) {
    // SAFETY: `context` is the box that `lend` leaked, and a deleter is called once.
    let context = unsafe { Box::from_raw(context.cast::<Context>()) };
    // An owner's drop may panic, and that must not unwind into the consumer.
    let _ = panic::catch_unwind(AssertUnwindSafe(move || {
        if let Backend::Cuda(stream) = context.export.elements.device().backend()
            && !stream.gpu().outwait(None)
        {
            return mem::forget(context);
        }
        drop(context);
    }));
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export")
            .field("element", &self.elements.source.dtype().name())
            .field("layout", &self.elements.layout)
            .field("device", self.elements.device())
            .field("read_only", &self.read_only)
            .finish()
    }
}
