//! The library's own kernels, a folder for each family. The builder cuts their templates out of the
//! PTX, and the host joins them.
//!
//! Which elements a thread takes is a plain function of its index, so tests sweep whole grids on
//! the CPU.

pub mod axis;
mod divisor;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod gather;
pub mod map;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod memory;
pub mod order;
pub mod product;
pub mod separable;
pub mod transform;

pub use divisor::Divisor;

/// Threads per block. With 16 bytes or more per thread, eight such blocks keep enough loads in
/// flight to fill an H100's memory bus.
pub const THREADS: u32 = 256;

/// `base + index * step`, for addresses and for coordinates. `step` may be negative.
#[inline(always)]
pub fn advance(base: u64, index: u64, step: u64) -> u64 {
    base.wrapping_add(index.wrapping_mul(step))
}

/// The thread's index in its block. Our grids have one axis, and 32 bits are cheaper to compute with.
#[inline(always)]
pub fn thread() -> u32 {
    crate::thread::thread_idx_x() as u32
}

/// The block's index in the grid.
#[inline(always)]
pub fn block() -> u32 {
    crate::thread::block_idx_x() as u32
}

/// Deals the numbers below `count` out to a block of `threads`.
#[inline(always)]
fn deal_out(count: u32, threads: u32, visit: impl Fn(u32)) {
    let mut number = thread();
    while number < count {
        visit(number);
        number = crate::arch::gpu::opaque(number + threads);
    }
}

#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    crate::arch::gpu::trap()
}
