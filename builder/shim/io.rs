//! Stands in for `cuda_std::io`, and is compiled as a part of that crate.
//!
//! The original takes a printed `%` for one of C's conversions, and its assertions hand
//! `__assertfail` strings that have no end. The wrapper exports those of `core` instead.

use core::ffi::c_void;
use core::fmt::Arguments;

unsafe extern "C" {
    pub fn vprintf(format: *const u8, arguments: *const c_void) -> i32;
    pub fn __assertfail(
        message: *const u8,
        file: *const u8,
        line: u32,
        function: *const u8,
        char_size: usize,
    );
}

#[inline]
pub fn print(message: Arguments<'_>) {
    let mut text = alloc::fmt::format(message);
    text.push('\0');
    let arguments = [text.as_ptr()];
    // SAFETY: both strings end in a NUL, and the format takes one address.
    unsafe { vprintf(b"%s\0".as_ptr(), arguments.as_ptr().cast()) };
}

#[macro_export]
macro_rules! print {
    ($($message:tt)*) => { $crate::io::print(::core::format_args!($($message)*)) };
}

#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($message:tt)*) => { $crate::print!("{}\n", ::core::format_args!($($message)*)) };
}
