//! Threads, barriers, fences and warps.

use core::arch::asm;

use ironwarp_kernels::thread;

macro_rules! places {
    ($($name:ident = $read:ident,)*) => {
        define! { $($name() -> u32 = thread::$read() as u32;)* }
    };
}

places! {
    __nvvm_thread_idx_x = thread_idx_x,
    __nvvm_thread_idx_y = thread_idx_y,
    __nvvm_thread_idx_z = thread_idx_z,
    __nvvm_block_idx_x = block_idx_x,
    __nvvm_block_idx_y = block_idx_y,
    __nvvm_block_idx_z = block_idx_z,
    __nvvm_block_dim_x = block_dim_x,
    __nvvm_block_dim_y = block_dim_y,
    __nvvm_block_dim_z = block_dim_z,
    __nvvm_grid_dim_x = grid_dim_x,
    __nvvm_grid_dim_y = grid_dim_y,
    __nvvm_grid_dim_z = grid_dim_z,
}

macro_rules! fence {
    ($instruction:literal) => {
        // SAFETY: a fence only orders accesses.
        unsafe { asm!($instruction, options(nostack)) }
    };
}

/// Runs an instruction whose results are `{value}` and the predicate `%flag`.
macro_rules! with_flag {
    ($instruction:expr, $($operands:tt)*) => {{
        let (value, flag): (u32, u32);
        // SAFETY: it uses only registers, and `cuda_std` requires a mask of lanes that all make the call.
        unsafe {
            asm!(
                concat!("{{ .reg .pred %flag; ", $instruction, " selp.u32 {flag}, 1, 0, %flag; }}"),
                $($operands)*, value = out(reg32) value, flag = out(reg32) flag, options(nostack),
            );
        }
        (value, flag != 0)
    }};
}

#[repr(C)]
struct Shuffled(u32, bool);

/// `bounds` holds the mask of a segment in its second byte, and its last lane in the first.
fn shuffle(mask: u32, mode: u32, word: u32, operand: u32, bounds: u32) -> Shuffled {
    macro_rules! shuffle {
        ($mode:literal, $bounds:expr) => {
            with_flag!(
                concat!("shfl.sync.", $mode, ".b32 {value}|%flag, {0}, {1}, {2}, {3};"),
                in(reg32) word, in(reg32) operand, in(reg32) $bounds, in(reg32) mask
            )
        };
    }
    let (value, is_in_range) = match mode {
        0 => shuffle!("idx", bounds),
        // Upwards the bound is the first lane. With the last, as `cuda_std` gives it, nothing moves.
        1 => shuffle!("up", bounds & !0x1f),
        2 => shuffle!("down", bounds),
        _ => shuffle!("bfly", bounds),
    };
    Shuffled(value, is_in_range)
}

define! {
    __nvvm_warp_size() -> u32 = 32;
    __nvvm_block_barrier() -> () = thread::sync_threads();
    __nvvm_grid_fence() -> () = fence!("membar.gl;");
    __nvvm_device_fence() -> () = fence!("membar.gl;");
    __nvvm_system_fence() -> () = fence!("membar.sys;");
    __nvvm_trap() -> ! = ironwarp_kernels::arch::gpu::trap();
    __nvvm_warp_shuffle(mask: u32, mode: u32, word: u32, operand: u32, bounds: u32) -> Shuffled =
        shuffle(mask, mode, word, operand, bounds);
    __nvvm_warp_match_all_32(mask: u32, word: u32) -> (u32, bool) =
        with_flag!("match.all.sync.b32 {value}|%flag, {0}, {1};", in(reg32) word, in(reg32) mask);
    __nvvm_warp_match_all_64(mask: u32, word: u64) -> (u32, bool) =
        with_flag!("match.all.sync.b64 {value}|%flag, {0}, {1};", in(reg64) word, in(reg32) mask);
}
