//! Write kernels for ironwarp in Rust. The same source is compiled to PTX and for the CPU.
//!
//! ```
//! use ironwarp_kernels::prelude::*;
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], mut y: Output<f32>) {
//!     if let Some(y) = y.get_mut() {
//!         *y += a * x[thread::index_1d()];
//!     }
//! }
//! ```
//!
//! Kernels live in a `no_std` library crate. A build script compiles it with `ironwarp-build`, and
//! the program launches them through `ironwarp::Module`.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(allow_internal_unstable, asm_experimental_arch, link_llvm_intrinsics),
    allow(internal_features)
)]

// Stable `core` has no `mul_add`, `sqrt` or `floor`.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

mod device;
mod handle;
pub mod math;

pub use device::output::{BlockOutput, Output};
pub use device::view::{Item, View, ViewMut};
pub use device::{atomic, shared, thread, warp};
pub use handle::{Elementwise, Kernel, SafeKernel};
/// Makes a function of one to three elements a step for expressions, on the GPU and the CPU.
///
/// The function stays as it is. A type of the same name is added, which
/// `ironwarp::Module::apply` takes. The function's result should depend on its arguments alone.
///
/// ```
/// use ironwarp_kernels::prelude::*;
///
/// #[elementwise]
/// pub fn softplus(x: f32) -> f32 {
///     if x > 20.0 { x } else { math::single::ln_1p(math::single::exp(x)) }
/// }
///
/// assert_eq!(softplus(30.0), 30.0);
/// ```
pub use ironwarp_macros::elementwise;
/// Makes a function a kernel, which every thread of a launch runs.
///
/// The function stays as it is. A type of the same name is added, which `ironwarp::Module::launch`
/// takes. Below, `T` is an [`Item`].
///
/// | Parameter | Argument | The kernel may |
/// |---|---|---|
/// | A `bytemuck::Pod` value | The same type | |
/// | `&[T]` | `&` a contiguous array | Read all of it |
/// | [`View<T, N>`](View) | `&` an array or image | Read all of it |
/// | [`Output<T, N>`](Output) | `&mut` an array or image | Change the thread's own element |
/// | [`BlockOutput<T, N>`](BlockOutput) | `&mut` an array or image | Change the block's own element |
/// | `&[AtomicU32]`, or [another](atomic) | `&mut` a contiguous array | Change any element, atomically |
/// | [`ViewMut<T, N>`](ViewMut) | `&mut` an array or image | Change any element, with `unsafe` |
/// | `*const T`, `*mut T` | `&` or `&mut` a contiguous array | Do as it promises, with `unsafe` |
///
/// Launch bounds are options, whose values are constant expressions of type `usize`. A block then has
/// at most `max_threads`, and the assembler takes few enough registers that a multiprocessor can
/// hold `min_blocks` such blocks.
///
/// ```
/// # use ironwarp_kernels::prelude::*;
/// const TILE: usize = 16;
///
/// #[kernel(max_threads = TILE * TILE, min_blocks = 2)]
/// pub fn tiled() {}
/// ```
///
/// No block has more than 1,024 threads, and no multiprocessor more than 32 blocks or 2,048 threads:
///
/// ```compile_fail,E0080
/// #[ironwarp_kernels::kernel(max_threads = 1025)]
/// pub fn too_wide() {}
/// ```
///
/// ```compile_fail,E0080
/// #[ironwarp_kernels::kernel(max_threads = 1024, min_blocks = 3)]
/// pub fn too_many() {}
/// ```
///
/// What a kernel borrows is gone when the launch ends:
///
/// ```compile_fail
/// # use ironwarp_kernels::prelude::*;
/// #[kernel]
/// pub fn keeps(x: &'static [f32]) {}
/// ```
///
/// A value has no padding and holds no reference:
///
/// ```compile_fail,E0277
/// # use ironwarp_kernels::prelude::*;
/// #[kernel]
/// pub fn padded(pair: (u8, u32)) {}
/// ```
pub use ironwarp_macros::kernel;

/// The names that most kernels need.
pub mod prelude {
    pub use crate::{
        BlockOutput, Output, View, ViewMut, elementwise, is_gpu, kernel, math, print, println,
        shared_array, thread, warp,
    };
}

/// Whether this code is running on a GPU.
#[inline(always)]
pub const fn is_gpu() -> bool {
    cfg!(target_arch = "nvptx64")
}

// These serve the macros, the builder and `ironwarp` of the same version, and may change in any release.
/// Where this crate and its macros lie, so that the builder can compile these very copies.
#[doc(hidden)]
pub const FOLDERS: [&str; 2] = [env!("CARGO_MANIFEST_DIR"), ironwarp_macros::folder!()];
#[doc(hidden)]
pub mod arch;
#[doc(hidden)]
pub mod functions;
#[doc(hidden)]
pub mod ops;
#[doc(hidden)]
pub use device::mailbox;
#[doc(hidden)]
pub mod reducers;
#[doc(hidden)]
pub mod scalar;
#[doc(hidden)]
pub mod signature;
