//! When a light operation may loop over host slices, with no plan.

use std::slice;

use crate::dispatch::capture;
use crate::dispatch::offload::automatic;
use crate::memory::device::Offload;
use crate::memory::storage::Strided;
use crate::plan::Usage;

impl<'a> Strided<'a> {
    /// Whether a light operation can loop over the elements as a slice, with no plan.
    #[inline(always)]
    fn allows_fast_path(&self, usage: Usage) -> bool {
        #[inline(never)]
        fn unusual(view: &Strided<'_>, usage: Usage) -> bool {
            let stays = match view.device().offload() {
                None => true,
                Some(Offload::IfFaster) => {
                    let bytes = view.layout.len() * view.source.size();
                    automatic::light_work_stays(view.address..view.address + bytes)
                }
                Some(Offload::Always(_)) => false,
            };
            stays && view.is_host_slice(usage)
        }
        let is_usual = self.device().is_plain_cpu()
            & self.storage.get().is_never_pending()
            & !capture::is_anywhere();
        self.layout.is_contiguous() && (is_usual || unusual(self, usage))
    }

    /// The elements, if a light operation can take the fast path over them.
    ///
    /// # Safety
    /// They are of type `T`, and nothing writes them during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn as_slice<T>(&self) -> Option<&'a [T]> {
        // SAFETY: they are contiguous `T`s in host memory, which neither a copy nor the caller writes.
        self.allows_fast_path(Usage::Read)
            .then(|| unsafe { slice::from_raw_parts(self.address as *const T, self.layout.len()) })
    }

    /// The elements, if a light operation can take the fast path over them.
    ///
    /// # Safety
    /// They are of type `T`, may be written, and nothing else uses them during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn as_mut_slice<T>(&self) -> Option<&'a mut [T]> {
        // SAFETY: they are contiguous `T`s in host memory, which only the caller uses.
        self.allows_fast_path(Usage::Write).then(|| unsafe {
            slice::from_raw_parts_mut(self.address as *mut T, self.layout.len())
        })
    }

    /// The elements of this input and of `out`, if both are host slices of one shape.
    ///
    /// # Safety
    /// As for [`Self::as_slice`], and [`Self::as_mut_slice`] of `out`.
    #[inline(always)]
    pub(crate) unsafe fn as_slice_with<T, U>(
        &self,
        out: &Strided<'a>,
    ) -> Option<(&'a [T], &'a mut [U])> {
        // SAFETY: this function requires both types, and that nothing else uses `out`.
        let slices = unsafe { self.as_slice().zip(out.as_mut_slice()) };
        slices.filter(|_| self.layout.has_shape_of(&out.layout))
    }
}
