//! Memory on a device, and untyped views of it.

use std::marker::PhantomData;
use std::ptr::NonNull;

use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::cuda;
use crate::error::fail;
use crate::memory::device::{Backend, Device};
use crate::memory::typed::Typed;
use crate::plan::layout::{Layout, MAX_RANK, Shifted};
use crate::plan::{Source, Usage, Walk};
use crate::sys::allocation::HostBuffer;

enum Memory {
    /// There is none, as for a counter.
    Nothing,
    /// Someone else owns it.
    Borrowed,
    Host(HostBuffer),
    Pinned(cuda::Pinned),
    Cuda(cuda::Buffer),
}

/// What views borrow: an allocation, and the device that made it.
pub(crate) struct Storage {
    /// Dropped first, so that it is freed on its own stream.
    memory: Memory,
    device: Device,
}

/// Stands for all memory that a caller lends.
pub(crate) static HOST: Storage = Storage {
    memory: Memory::Borrowed,
    device: Device::cpu(),
};

pub(crate) fn bytes_of(layout: &Layout, dtype: DType) -> Result<usize> {
    let bytes = layout.len().checked_mul(dtype.size());
    let Some(bytes) = bytes.filter(|&bytes| isize::try_from(bytes).is_ok()) else {
        fail!(
            TooLarge,
            "the size of shape {:?} of {} overflows",
            layout.shape(),
            dtype.name()
        );
    };
    Ok(bytes)
}

impl Storage {
    pub(crate) fn nothing(device: Device) -> Self {
        Self {
            memory: Memory::Nothing,
            device,
        }
    }

    /// Room for the elements of a packed layout. Unless `zeroed`, they must be written first.
    pub(crate) fn new(
        device: &Device,
        layout: &Layout,
        dtype: DType,
        zeroed: bool,
    ) -> Result<Self> {
        let bytes = bytes_of(layout, dtype)?;
        let memory = match device.backend() {
            Backend::Cpu => Memory::Host(HostBuffer::new(bytes, zeroed)?),
            Backend::Cuda(stream) => Memory::Cuda(cuda::allocate(stream, bytes, zeroed)?),
        };
        Ok(Self {
            device: device.clone(),
            memory,
        })
    }

    /// Zeros in page-locked memory. `device` is a CPU.
    pub(crate) fn pinned(
        device: &Device,
        gpu: &'static cuda::Gpu,
        layout: &Layout,
        dtype: DType,
    ) -> Result<Self> {
        Ok(Self {
            memory: Memory::Pinned(cuda::allocate_pinned(gpu, bytes_of(layout, dtype)?)?),
            device: device.clone(),
        })
    }

    /// `device` is a CPU.
    pub(crate) fn from_vec<T: Typed>(device: &Device, values: Vec<T>) -> Self {
        Self {
            device: device.clone(),
            memory: Memory::Host(HostBuffer::from_vec(values)),
        }
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn address(&self) -> usize {
        match &self.memory {
            Memory::Nothing | Memory::Borrowed => 0,
            Memory::Host(buffer) => buffer.address(),
            Memory::Pinned(pinned) => pinned.address(),
            Memory::Cuda(buffer) => buffer.address() as usize,
        }
    }

    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self.memory, Memory::Nothing)
    }

    /// Whether the host can always use it without waiting, if it can use it at all.
    #[inline(always)]
    pub(crate) fn is_never_pending(&self) -> bool {
        matches!(self.memory, Memory::Borrowed | Memory::Host(_))
    }

    /// Waits for the queued copies of host memory that conflict with `usage`.
    #[inline]
    pub(crate) fn settle(&self, usage: Usage) -> Result<()> {
        if let Some(pinned) = self.pinned_memory() {
            pinned.settle(usage)?;
        }
        Ok(())
    }

    /// [`Self::settle`] for callers that can't return an error. The GPU's next call reports it.
    #[inline]
    pub(crate) fn try_settle(&self, usage: Usage) -> bool {
        if let Some(pinned) = self.pinned_memory() {
            return pinned.try_settle(usage);
        }
        true
    }

    #[inline]
    pub(crate) fn pinned_memory(&self) -> Option<&cuda::Pinned> {
        match &self.memory {
            Memory::Pinned(pinned) => Some(pinned),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn cuda_buffer(&self) -> Option<&cuda::Buffer> {
        match &self.memory {
            Memory::Cuda(buffer) => Some(buffer),
            _ => None,
        }
    }
}

/// A `&'a T` that may dangle once it is no longer used. An array holds these to its own storage,
/// and a real reference would have to stay valid through the call that drops both.
pub(crate) struct Ref<'a, T>(NonNull<T>, PhantomData<&'a T>);

impl<T> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

// SAFETY: it is a shared reference to something `Sync`.
unsafe impl<T: Sync> Send for Ref<'_, T> {}
// SAFETY: it only ever gives a shared reference, to something `Sync`.
unsafe impl<T: Sync> Sync for Ref<'_, T> {}

impl<'a, T> From<&'a T> for Ref<'a, T> {
    #[inline]
    fn from(target: &'a T) -> Self {
        Self(target.into(), PhantomData)
    }
}

impl<'a, T> Ref<'a, T> {
    #[inline]
    pub(crate) fn get(self) -> &'a T {
        // SAFETY: it was made from a reference for `'a`.
        unsafe { self.0.as_ref() }
    }
}

/// Elements that stay valid for `'a`. The type that holds one says whether they may be written.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    /// The address of the first element.
    pub(crate) address: usize,
    pub(crate) storage: Ref<'a, Storage>,
    /// What runs its work. It has the memory that the elements are in.
    pub(crate) device: Ref<'a, Device>,
    pub(crate) source: Source,
    pub(crate) layout: Layout,
}

impl<'a> Strided<'a> {
    /// The elements from the start of `storage`.
    #[inline]
    pub(crate) fn of(storage: &'a Storage, source: Source, layout: Layout) -> Self {
        Self {
            address: storage.address(),
            storage: storage.into(),
            device: storage.device().into(),
            source,
            layout,
        }
    }

    /// Host memory that a caller lends.
    #[inline]
    pub(crate) fn on_host<T: Typed>(first: *const T, layout: Layout) -> Self {
        Self {
            address: first.expose_provenance(),
            storage: (&HOST).into(),
            device: HOST.device().into(),
            source: Source::Memory(T::DTYPE),
            layout,
        }
    }

    #[inline]
    pub(crate) fn device(&self) -> &'a Device {
        self.device.get()
    }

    /// The same elements, with their work run by `device`, which has the memory that they are in.
    #[inline]
    pub(crate) fn on(&self, device: &'a Device) -> Self {
        Self {
            device: device.into(),
            ..*self
        }
    }

    /// The stride of `axis` in bytes.
    pub(crate) fn step(&self, axis: usize) -> isize {
        self.layout.strides()[axis] * self.source.size() as isize
    }

    /// Some of the same elements. `derived` comes from this one's layout.
    pub(crate) fn part(&self, derived: impl Into<Shifted>) -> Self {
        let Shifted(offset, layout) = derived.into();
        let address = self
            .address
            .wrapping_add_signed(offset * self.source.size() as isize);
        Self {
            address,
            layout,
            ..*self
        }
    }

    /// The elements that `walk` reaches in loops of `extents`, which are some of the same.
    pub(crate) fn along(&self, walk: &Walk, extents: &[usize]) -> Result<Self> {
        Ok(Self {
            address: walk.address,
            layout: Layout::strided(extents, &walk.strides[..extents.len()])?,
            ..*self
        })
    }

    /// A counter of `len` values from `start`, followed by `trailing` axes of extent 1. It counts
    /// as reading these elements.
    pub(crate) fn ramp(
        &self,
        (start, step): (usize, isize),
        len: usize,
        trailing: usize,
    ) -> Result<Self> {
        let mut shape = [1; MAX_RANK];
        shape[0] = len;
        let layout = Layout::packed(&shape[..=trailing])?.with_strides(&[step; MAX_RANK]);
        Ok(Self {
            address: start,
            source: Source::Counter,
            layout,
            ..*self
        })
    }

    /// The real and the imaginary parts of complex elements.
    pub(crate) fn halves(&self) -> [Self; 2] {
        let part = self.source.dtype().part();
        let strides: [isize; MAX_RANK] =
            std::array::from_fn(|axis| self.layout.strides().get(axis).map_or(0, |own| 2 * own));
        [0, part.size()].map(|offset| Self {
            address: self.address + offset,
            source: Source::Memory(part),
            layout: self.layout.with_strides(&strides),
            ..*self
        })
    }

    /// Both [halves](Self::halves), along one more axis. `None` if there can be no more.
    pub(crate) fn interleaved(&self) -> Option<Self> {
        let [re, _] = self.halves();
        let (shape, strides) = (re.layout.shape(), re.layout.strides());
        let layout = Layout::strided(&[shape, &[2]].concat(), &[strides, &[1]].concat());
        Some(re.part(layout.ok()?))
    }

    /// Each element as a `u64`, if they are `Complex<f32>` and are aligned for that.
    pub(crate) fn as_words(&self) -> Option<Self> {
        let fits = self.source.dtype() == DType::ComplexF32 && self.address.is_multiple_of(8);
        fits.then_some(Self {
            source: Source::Memory(DType::U64),
            ..*self
        })
    }

    pub(crate) fn is_same_as(&self, other: &Strided<'_>) -> bool {
        self.address == other.address
            && self.source == other.source
            && self.storage.0 == other.storage.0
            && self.layout == other.layout
    }
}
