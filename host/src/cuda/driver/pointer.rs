//! What the driver knows about a pointer from another library.

use std::ffi::c_void;
use std::ops::Range;

use cust::sys::{CUmemorytype, CUpointer_attribute};

use super::context::Current;
use super::gpu::Gpu;
use super::status::{Status, call};
use crate::error::{Result, fail};

/// All zeros for an address that the driver does not know.
#[derive(Default)]
struct Attributes {
    memory_type: u32,
    managed: u32,
    mapped: u32,
    ordinal: i32,
    /// The allocation, or for mapped memory, the reserved addresses.
    start: usize,
    len: usize,
    /// Where kernels find it.
    on_device: usize,
}

impl Attributes {
    fn of(_: &Current<'_>, address: usize) -> Status<Self> {
        use CUpointer_attribute::*;
        let mut found = Self::default();
        let mut names = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_MAPPED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        ];
        let mut places: [*mut c_void; 7] = [
            (&raw mut found.memory_type).cast(),
            (&raw mut found.managed).cast(),
            (&raw mut found.mapped).cast(),
            (&raw mut found.ordinal).cast(),
            (&raw mut found.start).cast(),
            (&raw mut found.len).cast(),
            (&raw mut found.on_device).cast(),
        ];
        // SAFETY: each place has room for its attribute, and the address is only looked up.
        unsafe {
            call!(cuPointerGetAttributes(
                names.len() as u32,
                names.as_mut_ptr(),
                places.as_mut_ptr(),
                address as u64
            ))
        }?;
        Ok(found)
    }

    fn is_on_a_gpu(&self) -> bool {
        let is_device = self.memory_type == CUmemorytype::CU_MEMORYTYPE_DEVICE as u32;
        self.managed != 0 || (is_device && self.mapped != 0)
    }
}

impl Gpu {
    /// Where kernels find the host memory `bytes`, if all of it is page-locked in one piece.
    ///
    /// Some callers take a failure for a no, so this reports no earlier one.
    pub(crate) fn address_of_pinned(&self, bytes: Range<usize>) -> Result<Option<usize>> {
        let found = Attributes::of(&self.context.enter_quietly()?, bytes.start)?;
        let is_pinned = found.memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as u32
            && found.managed == 0
            && found.on_device != 0;
        // The range is given in the device's addresses, which may differ from the host's.
        let offset = found.on_device.wrapping_sub(found.start);
        let is_whole = offset <= found.len && bytes.len() <= found.len - offset;
        Ok((is_pinned && is_whole).then_some(found.on_device))
    }

    /// Refuses `bytes`, which hold `pointer`, unless they are in one allocation that this GPU can use.
    pub(crate) fn check_memory(&self, pointer: usize, bytes: Range<usize>) -> Result<()> {
        let (current, ordinal) = (self.enter()?, self.ordinal());
        let found = Attributes::of(&current, pointer)?;
        if !found.is_on_a_gpu() {
            fail!(
                InvalidArgument,
                "the pointer {pointer:#x} is not device or managed memory, so cuda:{ordinal} can't use it"
            );
        }
        // Managed memory moves to whichever GPU touches it.
        if found.managed == 0 && usize::try_from(found.ordinal) != Ok(ordinal) {
            fail!(
                DeviceMismatch,
                "the pointer {pointer:#x} is memory of cuda:{}, not of cuda:{ordinal}",
                found.ordinal
            );
        }
        let (start, len) = (found.start, found.len);
        if len > 0 && (bytes.start < start || bytes.end - start > len) {
            let offset = |address: usize| address.wrapping_sub(start).cast_signed();
            fail!(
                OutOfBounds,
                "the view covers bytes {}..{} of the allocation at {start:#x}, which has {len}",
                offset(bytes.start),
                offset(bytes.end)
            );
        }
        // Reserved addresses may have no memory behind them.
        for end in [bytes.start, bytes.end - 1] {
            if end != pointer && !Attributes::of(&current, end)?.is_on_a_gpu() {
                fail!(
                    OutOfBounds,
                    "the view at {pointer:#x} reaches {end:#x}, where no memory is mapped"
                );
            }
        }
        Ok(())
    }
}
