//! Borrowing another library's tensor.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::{fmt, slice};

use dlpark::DlpackFlags;
use dlpark::ffi::{
    DLDataType, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLTensor,
};
use ironwarp_kernels::scalar::DType;

use super::{MAJOR_VERSION, data_type};
use crate::dispatch::job::check_same_device;
use crate::error::{during, fail};
use crate::plan::layout::{Layout, MAX_RANK};
use crate::{ArrayView, ArrayViewMut, Device, Result, Storable};

/// Another library's elements, which stay alive until this is dropped.
///
/// Dropping it waits for the work on its [`device`](Self::device), since the producer may reuse
/// the memory at once, and then calls the producer's deleter. If the driver can't wait, the tensor
/// is leaked.
pub struct Tensor {
    device: Device,
    first: *mut u8,
    dtype: DType,
    layout: Layout,
    read_only: bool,
    managed: ManuallyDrop<Managed>,
}

// SAFETY: an import requires elements and a deleter that any thread may use.
unsafe impl Send for Tensor {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Tensor {}

/// Calls the deleter when dropped.
enum Managed {
    Versioned(NonNull<DLManagedTensorVersioned>),
    Legacy(NonNull<DLManagedTensor>),
}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: the tensor is ours, and every version keeps its deleter in this place.
        unsafe {
            match *self {
                Self::Versioned(tensor) => {
                    if let Some(deleter) = (*tensor.as_ptr()).deleter {
                        deleter(tensor.as_ptr());
                    }
                }
                Self::Legacy(tensor) => {
                    if let Some(deleter) = (*tensor.as_ptr()).deleter {
                        deleter(tensor.as_ptr());
                    }
                }
            }
        }
    }
}

impl Tensor {
    /// Takes over a `DLManagedTensorVersioned`. If this fails, it has called the deleter.
    ///
    /// `device` says where work on the tensor goes, and must be the processor that holds it. With
    /// `None` that is [`Device::cpu`] or [`Device::cuda`]. Page-locked memory counts as the host's,
    /// and managed memory as any GPU's.
    ///
    /// # Errors
    ///
    /// The pointer is null, the major version is not 1, the memory is neither the host's nor
    /// CUDA's, the type is not [`Storable`], or the shape is invalid.
    ///
    /// # Safety
    ///
    /// - `managed` is a valid tensor that nobody else will delete. Its deleter may run on any thread.
    /// - The producer's work on it is done, or is ordered before that of `device`. In Python, pass
    ///   [`stream_number`](super::stream_number) to `__dlpack__`.
    /// - The rules of [`ArrayViewMut::from_raw_parts`] hold for each view that is taken. Work on
    ///   any other stream than that of `device` is done before the drop.
    pub unsafe fn from_raw(managed: *mut c_void, device: Option<&Device>) -> Result<Self> {
        during("Tensor::from_raw", || {
            let tensor = not_null::<DLManagedTensorVersioned>(managed)?;
            let managed = Managed::Versioned(tensor);
            // SAFETY: every version starts with its number.
            let version = unsafe { (*tensor.as_ptr()).version };
            if version.major != MAJOR_VERSION {
                fail!(
                    InvalidArgument,
                    "the tensor is of DLPack {}.{}, not {MAJOR_VERSION}.x",
                    version.major,
                    version.minor
                );
            }
            // SAFETY: this function requires a valid tensor that we own, and this version has our
            // layout.
            unsafe {
                let tensor = tensor.as_ref();
                let read_only = tensor.flags.contains(DlpackFlags::READ_ONLY);
                Self::new(managed, &tensor.dl_tensor, read_only, device)
            }
        })
    }

    /// As [`from_raw`](Self::from_raw), for the `DLManagedTensor` of DLPack before 1.0.
    ///
    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw). It has no flags, so the caller must know whether its
    /// elements may be written.
    pub unsafe fn from_legacy_raw(managed: *mut c_void, device: Option<&Device>) -> Result<Self> {
        during("Tensor::from_legacy_raw", || {
            let tensor = not_null::<DLManagedTensor>(managed)?;
            // SAFETY: this function requires a valid tensor that we own.
            unsafe {
                let description = &tensor.as_ref().dl_tensor;
                Self::new(Managed::Legacy(tensor), description, false, device)
            }
        })
    }

    /// # Safety
    /// `tensor` is valid while `managed` lives.
    unsafe fn new(
        managed: Managed,
        tensor: *const DLTensor,
        read_only: bool,
        device: Option<&Device>,
    ) -> Result<Self> {
        // SAFETY: the description is valid until the tensor is deleted. It is copied, as a failure
        // does that.
        let tensor = unsafe { ptr::read(tensor) };
        let dtype = element_type(tensor.dtype)?;
        // SAFETY: the tensor is not deleted yet, so its shape and strides are valid.
        let layout = unsafe { layout_of(&tensor)? };
        let offset = usize::try_from(tensor.byte_offset).ok();
        let Some(offset) = offset.filter(|&bytes| tensor.data.addr().checked_add(bytes).is_some())
        else {
            fail!(
                TooLarge,
                "the byte offset {} leaves the address space",
                tensor.byte_offset
            );
        };
        if tensor.data.is_null() && layout.len() > 0 {
            fail!(InvalidArgument, "the tensor's data pointer is null");
        }
        Ok(Self {
            device: device_for(tensor.device, device)?,
            first: tensor.data.cast::<u8>().wrapping_add(offset),
            dtype,
            layout,
            read_only,
            managed: ManuallyDrop::new(managed),
        })
    }

    /// Where work on the elements goes.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// Whether the elements are of type `T`.
    pub fn holds<T: Storable>(&self) -> bool {
        self.dtype == T::DTYPE
    }

    /// Whether the producer forbids writing.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The elements, for reading.
    ///
    /// # Errors
    ///
    /// They are of another type, or [`ArrayView::from_raw_parts`] refuses them.
    pub fn view<T: Storable>(&self) -> Result<ArrayView<'_, T>> {
        during("Tensor::view", || {
            let (first, strides) = (self.first::<T>()?, self.layout.strides());
            // SAFETY: the import required valid elements, which the tensor keeps alive while it is
            // borrowed.
            unsafe { ArrayView::from_raw_parts(&self.device, first, self.shape(), strides) }
        })
    }

    /// The elements, for writing.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view). Also, the tensor is read-only, or its elements coincide.
    pub fn view_mut<T: Storable>(&mut self) -> Result<ArrayViewMut<'_, T>> {
        during("Tensor::view_mut", || {
            if self.read_only {
                fail!(InvalidArgument, "the tensor is read-only");
            }
            let (first, strides) = (self.first::<T>()?, self.layout.strides());
            // SAFETY: the import required valid elements. They are not read-only, and `self` is
            // borrowed exclusively.
            unsafe { ArrayViewMut::from_raw_parts(&self.device, first, self.shape(), strides) }
        })
    }

    fn first<T: Storable>(&self) -> Result<*mut T> {
        if !self.holds::<T>() {
            let (found, wanted) = (self.dtype.name(), T::DTYPE.name());
            fail!(Type, "the tensor holds {found}, not {wanted}");
        }
        Ok(self.first.cast())
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // Not `synchronize`, which returns early to report the failure of another drop.
        if let crate::memory::device::Backend::Cuda(stream) = self.device.backend()
            && !stream.gpu().outwait(Some(stream))
        {
            return;
        }
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.managed) };
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensor")
            .field("element", &self.dtype.name())
            .field("layout", &self.layout)
            .field("device", &self.device)
            .field("read_only", &self.read_only)
            .finish()
    }
}

fn not_null<T>(managed: *mut c_void) -> Result<NonNull<T>> {
    match NonNull::new(managed) {
        Some(tensor) => Ok(tensor.cast()),
        None => fail!(InvalidArgument, "the tensor is null"),
    }
}

fn element_type(found: DLDataType) -> Result<DType> {
    use DType::*;
    let (code, bits, lanes) = (found.code.0, found.bits, found.lanes);
    let known = [
        Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64, ComplexF32, ComplexF64,
    ];
    let same = |&dtype: &DType| {
        let ours = data_type(dtype);
        (ours.code.0, ours.bits, ours.lanes) == (code, bits, lanes)
    };
    match known.into_iter().find(same) {
        Some(dtype) => Ok(dtype),
        None => fail!(
            Type,
            "no element type has DLPack's code {code}, {bits} bits and {lanes} lanes"
        ),
    }
}

/// # Safety
/// The shape and the strides are null, or have `ndim` values. The type is one of ours.
unsafe fn layout_of(tensor: &DLTensor) -> Result<Layout> {
    let rank = match usize::try_from(tensor.ndim) {
        Ok(0) => return Layout::packed(&[]),
        Ok(rank @ ..=MAX_RANK) => rank,
        Ok(rank) => fail!(
            TooLarge,
            "a shape of {rank} axes is past the limit of {MAX_RANK}"
        ),
        Err(_) => fail!(InvalidArgument, "the tensor has {} axes", tensor.ndim),
    };
    if tensor.shape.is_null() {
        fail!(InvalidArgument, "the tensor's shape is null");
    }
    // SAFETY: a valid tensor has `rank` values in each list that is not null.
    let list = |values: *mut i64| unsafe { slice::from_raw_parts(values, rank) };
    let shape: Vec<usize> = converted("shape", list(tensor.shape))?;
    // Before DLPack 1.2, this means row-major.
    if tensor.strides.is_null() {
        return Layout::packed(&shape);
    }
    let mut strides = list(tensor.strides).to_vec();
    // Only where the driver then checks that the view is inside its allocation.
    if [DLDeviceType::CUDA, DLDeviceType::CUDAMANAGED].contains(&tensor.device.device_type) {
        let size = tensor.dtype.bits / 8;
        strides
            .iter_mut()
            .for_each(|stride| *stride = with_sign(*stride, size));
    }
    Layout::strided(&shape, &converted("strides", &strides)?)
}

/// CuPy divides a negative stride in bytes by the element's size as if it were unsigned. No real
/// stride spans half of the address space, so this undoes that and changes no other.
fn with_sign(stride: i64, size: u8) -> i64 {
    let bytes = u64::try_from(stride)
        .ok()
        .and_then(|stride| stride.checked_mul(size.into()));
    bytes.map_or(stride, |bytes| bytes.cast_signed() / i64::from(size))
}

fn converted<T: TryFrom<i64>>(name: &str, values: &[i64]) -> Result<Vec<T>> {
    match values.iter().map(|&value| value.try_into()).collect() {
        Ok(converted) => Ok(converted),
        Err(_) => fail!(
            InvalidArgument,
            "a value in the tensor's {name} {values:?} is out of range"
        ),
    }
}

fn device_for(place: DLDevice, chosen: Option<&Device>) -> Result<Device> {
    let holder = match (place.device_type, usize::try_from(place.device_id), chosen) {
        (DLDeviceType::CPU | DLDeviceType::CUDAHOST, ..) => Device::cpu(),
        (DLDeviceType::CUDAMANAGED, _, Some(gpu)) if gpu.is_gpu() => gpu.clone(),
        (DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED, Ok(ordinal), _) => Device::cuda(ordinal)?,
        (kind, ..) => fail!(
            InvalidArgument,
            "the tensor is on device {} of DLPack's type {}, which is not the host or a CUDA GPU",
            place.device_id,
            kind.0
        ),
    };
    let Some(chosen) = chosen else {
        return Ok(holder);
    };
    check_same_device(&holder, chosen)?;
    Ok(chosen.clone())
}

#[cfg(test)]
mod tests {
    use super::with_sign;

    #[test]
    fn only_strides_that_lost_their_sign_are_changed() {
        // CuPy 14.2 gives these for strides of -80 and -2 floats.
        assert_eq!(with_sign(4_611_686_018_427_387_824, 4), -80);
        assert_eq!(with_sign(4_611_686_018_427_387_902, 4), -2);
        assert_eq!(with_sign(i64::MAX, 2), -1);
        for stride in [0, 1, -7, 1 << 59, i64::MIN, i64::MAX] {
            assert_eq!([1, 4, 8].map(|size| with_sign(stride, size)), [stride; 3]);
        }
    }
}
