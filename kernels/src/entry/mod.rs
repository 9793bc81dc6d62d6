//! The templates that are not scalar functions. The builder cuts them out of the PTX, and the
//! host joins them into kernels.

mod filter;
mod lines;
mod look_back;
mod map;
mod memory;
mod reducers;

use crate::grid::Divisor;

/// Our grids have one axis, and its 32 bits are cheaper to compute with.
#[inline(always)]
fn thread() -> u32 {
    crate::thread::thread_idx_x() as u32
}

#[inline(always)]
fn block() -> u32 {
    crate::thread::block_idx_x() as u32
}

#[inline(always)]
fn divisor([value, magic, shift]: [u64; 3]) -> Divisor {
    Divisor {
        value,
        magic,
        shift,
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    crate::arch::gpu::trap()
}
