//! The attributes of `ironwarp-kernels`. Use them through that crate, which documents them.

mod elementwise;
mod function;
mod kernel;

use proc_macro::TokenStream;

use function::Function;

/// Makes a function a kernel, and adds a type of the same name by which to launch it.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    function::extend(options.into(), item.into(), kernel::handle).into()
}

/// Adds a type of a scalar function's name, by which expressions call it.
#[proc_macro_attribute]
pub fn elementwise(options: TokenStream, item: TokenStream) -> TokenStream {
    function::extend(options.into(), item.into(), elementwise::handle).into()
}
