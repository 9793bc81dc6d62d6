//! The library's own kernels, a folder for each family. The builder cuts their templates out of the
//! PTX, and the host joins them.
//!
//! Which elements a thread takes is a plain function of its index, so tests sweep whole grids on
//! the CPU.

/// A closure that is inlined, so that the CPU compiles it for its caller's instructions.
macro_rules! inlined {
    ($($closure:tt)*) => { #[inline(always)] $($closure)* };
}

pub mod axis;
mod divisor;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod gather;
pub mod image;
pub mod linalg;
pub mod map;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod memory;
pub mod order;
pub mod product;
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

/// Calls `body` with each number below `N`, which is at most 32. The optimiser would leave long loops
/// rolled, and their arrays in memory. A debug build keeps the loop, as its stack frame would be huge.
#[inline(always)]
pub fn repeat<const N: usize>(mut body: impl FnMut(usize)) {
    #[cfg(debug_assertions)]
    for nth in 0..N {
        body(nth);
    }
    #[cfg(not(debug_assertions))]
    {
        macro_rules! each {
            ($($nth:literal)*) => { $(if const { $nth < N } { body($nth); })* };
        }
        each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    }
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
