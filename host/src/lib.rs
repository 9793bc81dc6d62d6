//! Array and image math on NVIDIA GPUs and the CPU, with the same bits on both. Only matrix products
//! of 16-bit floats differ.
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
//! | `npz` | Those, and NumPy's `.npz` archives |
//!
//! With `cuda` and no CUDA toolkit, put `CUDA_LIBRARY_PATH = "/"` under `[env]` in
//! `.cargo/config.toml`.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![expect(
    private_bounds,
    reason = "a private supertrait seals a trait, and keeps its own items from dependents too"
)]

// The layers, from the top. Each imports only those below it, which `tests/layers.rs` checks. They
// are listed here so that a new family of operations is declared in one place.

/// What users call: types, the checks of their arguments, and docs.
mod api {
    pub(crate) mod array;
    pub mod bindings;
    pub mod blas;
    pub(crate) mod border;
    pub(crate) mod device;
    pub(crate) mod element;
    pub(crate) mod explain;
    pub(crate) mod expr;
    pub(crate) mod foreign;
    pub(crate) mod graph;
    pub(crate) mod image;
    pub(crate) mod interop;
    pub mod kernel;
    pub mod linalg;
    pub(crate) mod order;
    pub(crate) mod product;
    pub(crate) mod reduce;
    pub(crate) mod transform;
}

/// From a checked call to a back end: ordering, graph recording, transfers and the choice of side.
mod dispatch {
    pub(crate) mod capture;
    pub(crate) mod constants;
    pub(crate) mod fast_path;
    pub(crate) mod job;
    pub mod offload;
    mod operation;
    pub(crate) mod order;
    pub(crate) mod output;
    mod pipeline;
    pub(crate) mod temporary;
    pub(crate) mod transfer;

    pub(crate) mod ops {
        pub(crate) mod axis;
        pub(crate) mod concatenate;
        pub(crate) mod image;
        pub(crate) mod kernel;
        pub(crate) mod map;
        pub(crate) mod product;
        pub(crate) mod summation;
        pub(crate) mod transform;
        pub(crate) mod whole;
    }
}

/// Memory, and the devices that it is on.
mod memory {
    pub(crate) mod device;
    pub(crate) mod storage;
    pub(crate) mod typed;
}

/// The CPU back end: the kernels crate's scalar functions over cache-sized tiles, split by rayon.
mod cpu {
    mod broadcast;
    mod evaluate;
    pub(crate) mod executor;
    mod gather;
    mod last_call;
    mod line_values;
    pub(crate) mod panics;
    mod pool;
    mod schedule;
    mod stack;
    pub(crate) mod strays;
    mod table_rows;
    mod threads;

    pub(crate) mod ops {
        pub(crate) mod axis;
        pub(crate) mod dense;
        pub(crate) mod image;
        pub(crate) mod kernel;
        pub(crate) mod linalg;
        pub(crate) mod map;
        pub(crate) mod order;
        mod pixels;
        pub(crate) mod product;
        mod take;
        pub(crate) mod transform;
    }

    pub(crate) use gather::{pack, unpack};
    pub(crate) use threads::{on_threads, threads};
}

#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
mod cuda;

/// Validated work as plain data. The back ends run it, and know nothing of arrays or expressions.
#[cfg_attr(
    not(feature = "cuda"),
    expect(dead_code, reason = "only the GPU reads some parts")
)]
mod plan {
    mod axis;
    mod concatenate;
    pub(crate) mod gather;
    pub(crate) mod image;
    pub(crate) mod layout;
    pub(crate) mod linalg;
    mod map;
    mod nest;
    pub(crate) mod order;
    pub(crate) mod product;
    mod program;
    mod reducer;
    mod transfer;
    pub(crate) mod transform;
    mod user;

    pub(crate) use axis::{AxisPlan, AxisWork, BYTE_KEYS, Lines, longest_folded_line};
    pub(crate) use concatenate::{ConcatenatePlan, Part};
    pub(crate) use map::MapPlan;
    pub(crate) use nest::{MAX_LOOPS, Nest, Source, Usage, Walk};
    pub(crate) use product::{Factor, FoldedPlan, Folding, Gap, Operand, Panels, ProductPlan};
    pub(crate) use program::{Function, Program, Step, Value};
    pub(crate) use reducer::Reducer;
    pub(crate) use transfer::{Direction, Rows, SLOT_BYTES, SLOTS};
    pub(crate) use user::{Blocks, Panic, UserTemplate};
}

mod simd;

mod error;
mod sys;

#[doc(hidden)]
pub use api::array::SliceItem;
pub use api::array::{Array, ArrayView, ArrayViewMut, AsView, AsViewMut, NewAxis, Slices, Slicing};
#[doc(hidden)]
pub use api::bindings;
pub use api::border::Border;
pub use api::device::{Event, Pool, PoolStats};
pub use api::element::{
    Bits, Component, Element, Float, Inexact, Integer, Number, Numeric, Storable,
};
pub use api::expr::{
    Expr, Formulas, IntoExpr, MAX_INPUTS, MAX_OPERATIONS, Operand, Outputs, assign_all, update_all,
};
pub use api::graph::{ArrayList, Arrays, Graph};
pub use api::image::{
    AsImage, AsImageMut, ColorRange, ColorStandard, Filter, Flip, Image, ImageView, ImageViewMut,
    IndexPixel, Interpolation, Pixel, Rect, Size, Threshold, Turn,
    resize_normalize_planar_all_into,
};
#[cfg(feature = "cuda")]
pub use api::interop::cust;
#[cfg(feature = "dlpack")]
pub use api::interop::dlpack;
#[cfg(feature = "npy")]
pub use api::interop::npy;
#[cfg(feature = "npz")]
pub use api::interop::npz;
pub use api::kernel::{Grid, Module};
pub use api::order::{Descending, Levels, SortAxis, Unique};
pub use api::product::{Narrow, einsum};
pub use api::reduce::{Axes, Keep, pending as reduce, reduce_all_into};
pub use api::transform::{Convolution, fft};
pub use api::{blas, kernel, linalg};
pub use dispatch::offload;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use memory::device::Device;
pub use num_complex::Complex;
pub use plan::layout::MAX_RANK;

/// The names that most programs need.
pub mod prelude {
    pub use crate::blas;
    pub use crate::{
        Array, ArrayView, ArrayViewMut, Device, Element, Expr, Float, Image, Rect, Size,
    };
}
