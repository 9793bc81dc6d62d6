//! Array and image math on NVIDIA GPUs and the CPU, with the same bits on both.
//!
//! ```
//! use ironwarp::prelude::*;
//!
//! let device = Device::best(); // a GPU if one is usable, and otherwise the CPU
//! let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let mut y = Array::full(&device, [3], 1.0)?;
//! blas::axpy(2.0, &x, &mut y)?;
//! y.update(|y| (y - &x).square())?; // one pass, with no temporary arrays
//! assert_eq!(y.to_vec()?, [4.0, 9.0, 16.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```
//!
//! Start at [`Device`], [`Array`], [`Expr`] and [`Image`], and at [`kernel`] for your own kernels.
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cuda` | NVIDIA GPUs, and views of `cust`'s buffers. It changes no signature |
//! | `dlpack` | Memory shared with PyTorch, CuPy and NumPy |
//! | `image` | Conversions to and from the buffers of `image` 0.25 |
//! | `ndarray` | Conversions to and from the arrays and views of `ndarray` 0.17 |
//! | `npy` | NumPy's `.npy` files |
//!
//! With `cuda` and no CUDA toolkit, put `CUDA_LIBRARY_PATH = "/"` under `[env]` in
//! `.cargo/config.toml`.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![expect(
    private_bounds,
    reason = "a private supertrait seals a trait, and keeps its own items from dependents too"
)]

mod api;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod dispatch;
mod error;
mod memory;
mod plan;
mod simd;
mod sys;

pub use api::array::{Array, ArrayView, ArrayViewMut, AsView, AsViewMut};
#[doc(hidden)]
pub use api::bindings;
pub use api::device::{Device, Event, Pool, PoolStats};
pub use api::element::{Bits, Element, Float, Integer, Number};
pub use api::expr::{Expr, IntoExpr, MAX_INPUTS, MAX_OPERATIONS};
pub use api::graph::{ArrayList, Arrays, Graph};
pub use api::image::{
    AsImage, AsImageMut, Border, ColorRange, ColorStandard, Flip, Image, ImageView, ImageViewMut,
    IndexPixel, Interpolation, Pixel, Rect, Size, Threshold, Turn,
};
#[cfg(feature = "cuda")]
pub use api::interop::cust;
#[cfg(feature = "dlpack")]
pub use api::interop::dlpack;
#[cfg(feature = "npy")]
pub use api::interop::npy;
pub use api::kernel::{Grid, Module};
pub use api::reduce::Axes;
pub use api::{blas, kernel};
pub use dispatch::offload;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use plan::layout::MAX_RANK;

/// The names that most programs need.
pub mod prelude {
    pub use crate::api::blas;
    pub use crate::{
        Array, ArrayView, ArrayViewMut, Device, Element, Expr, Float, Image, Rect, Size,
    };
}
