//! Descriptions of arrays for the copy engine of sm_90, which NVIDIA calls tensor maps.

use super::early_launch::look_up;
use super::status::{Status, check_code};
use crate::Result;

const RANK: usize = 5;

/// An array that is copied in boxes of some rows of 128 bytes, which arrive swizzled.
pub(crate) struct TensorShape {
    /// This and the steps are multiples of 16 bytes.
    pub(crate) address: usize,
    /// The bytes of an element: 1 or 2.
    pub(crate) size: usize,
    pub(crate) box_rows: u32,
    /// From the innermost axis, which is contiguous.
    pub(crate) extents: [u64; RANK],
    /// Those of the other axes, each below 2^40.
    pub(crate) steps: [u64; RANK - 1],
}

/// `CUtensorMap`. It holds no resource, and a launch copies it.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct TensorMap(pub(crate) [u64; 16]);

/// `cuTensorMapEncodeTiled`, which is newer than `cust`. The last four are the interleave, the
/// swizzle, the L2 promotion and the fill.
type Encode = unsafe extern "system" fn(
    &mut TensorMap,
    u32,
    u32,
    usize,
    &[u64; RANK],
    &[u64; RANK - 1],
    &[u32; RANK],
    &[u32; RANK],
    u32,
    u32,
    u32,
    u32,
) -> u32;

/// The driver's function that makes maps.
#[derive(Clone, Copy)]
pub(crate) struct TensorMaps(Encode);

impl TensorMaps {
    /// `None` unless the GPU is Hopper. The driver is one that has early launches.
    pub(super) fn find(capability: (u32, u32)) -> Status<Option<Self>> {
        if capability != (9, 0) {
            return Ok(None);
        }
        // SAFETY: `Encode` is that function's type.
        Ok(unsafe { look_up(c"cuTensorMapEncodeTiled") }?.map(Self))
    }

    /// The GPU's context is current.
    pub(crate) fn encode(self, shape: &TensorShape) -> Result<TensorMap> {
        const NOT_INTERLEAVED: u32 = 0;
        const SWIZZLE_128_BYTES: u32 = 3;
        const PROMOTE_128_BYTES: u32 = 2;
        const FILL_WITH_ZEROS: u32 = 0;

        // The engine only moves bits, so the types are `UINT8` and `UINT16`.
        let (mut map, dtype) = (TensorMap::default(), shape.size.ilog2());
        // SAFETY: the lists are as long as the rank says, and the driver does not use the address.
        let code = unsafe {
            self.0(
                &mut map,
                dtype,
                RANK as u32,
                shape.address,
                &shape.extents,
                &shape.steps,
                &[128 / shape.size as u32, shape.box_rows, 1, 1, 1],
                &[1; RANK],
                NOT_INTERLEAVED,
                SWIZZLE_128_BYTES,
                PROMOTE_128_BYTES,
                FILL_WITH_ZEROS,
            )
        };
        check_code("cuTensorMapEncodeTiled", code)?;
        Ok(map)
    }
}
