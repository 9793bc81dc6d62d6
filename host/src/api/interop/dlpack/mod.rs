//! Shares memory with PyTorch, CuPy, NumPy and others through DLPack, with no copy.
//!
//! [`Export`] lends ours, and [`Tensor`] borrows theirs. Tensors cross as untyped pointers, to a
//! `DLManagedTensorVersioned` or, in the `legacy` functions, to a `DLManagedTensor`. So they fit any
//! crate's declarations of those, and Python's capsules.
//!
//! ```
//! use ironwarp::dlpack::{self, Export, Tensor};
//! use ironwarp::prelude::*;
//!
//! let device = Device::best();
//! let x = Array::arange(&device, 0, 6, 1)?.into_shape([2, 3])?;
//! let export = Export::part(x, |x| Ok(x.t_mut()))?;
//! let stream = dlpack::stream_number(&device).unwrap_or(dlpack::NO_STREAM);
//! // SAFETY: the stream is live, and the tensor has one consumer.
//! let mut tensor = unsafe { Tensor::from_raw(export.into_raw(stream)?, Some(&device))? };
//! tensor.view_mut::<i32>()?.update(|x| x * 10)?;
//! assert_eq!(tensor.view::<i32>()?.to_vec()?, [0, 30, 10, 40, 20, 50]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod export;
mod import;

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use ironwarp_kernels::scalar::DType;

pub use export::Export;
pub use import::Tensor;

use crate::Device;

/// The stream number by which a consumer asks for no ordering.
pub const NO_STREAM: isize = -1;
const LEGACY_STREAM: isize = 1;

const MAJOR_VERSION: u32 = 1;

/// The `stream` to give a producer's `__dlpack__`, so that its work is ordered before that of
/// `device`. `None` for host memory.
pub fn stream_number(device: &Device) -> Option<isize> {
    let stream = device.cuda_stream()?;
    // DLPack forbids 0, which may mean either default stream.
    Some(stream.expose_provenance().cast_signed().max(LEGACY_STREAM))
}

fn data_type(dtype: DType) -> DLDataType {
    let code = match dtype {
        DType::Bool => DLDataTypeCode::BOOL,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => DLDataTypeCode::UINT,
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => DLDataTypeCode::INT,
        DType::F16 | DType::F32 | DType::F64 => DLDataTypeCode::FLOAT,
        DType::Bf16 => DLDataTypeCode::BFLOAT,
        DType::ComplexF32 | DType::ComplexF64 => DLDataTypeCode::COMPLEX,
    };
    DLDataType {
        code,
        bits: 8 * dtype.size() as u8,
        lanes: 1,
    }
}
