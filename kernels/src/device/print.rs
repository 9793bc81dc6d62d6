//! Printing from kernels.

/// As [`println!`](crate::println), with no newline.
#[macro_export]
macro_rules! print {
    ($($format:tt)*) => {
        $crate::arch::current::print(::core::format_args!($($format)*), false)
    };
}

/// Prints a line on the program's standard output, with Rust's own format strings.
///
/// A GPU sends the values, and the host formats and prints them when it next waits for that GPU.
/// It knows numbers, `bool`, `char`, `str`, and arrays and slices of numbers. A value of any other
/// type appears as that type's name. Up to 4,096 lines are kept from one wait to the next.
///
/// ```
/// use ironwarp_kernels::prelude::*;
/// use ironwarp_kernels::println; // outranks the one of `std`, where that is in scope
///
/// #[kernel]
/// pub fn hello(x: &[f32]) {
///     let i = thread::index_1d();
///     println!("x[{i}] is {:.2}", x[i]);
/// }
/// ```
#[macro_export]
macro_rules! println {
    () => {
        $crate::println!("")
    };
    ($($format:tt)*) => {
        $crate::arch::current::print(::core::format_args!($($format)*), true)
    };
}
