//! The attributes of `ironwarp-kernels`. Use them through that crate, which documents them.

mod bounds;
mod elementwise;
mod function;
mod kernel;

use std::sync::atomic::{AtomicU64, Ordering};

use proc_macro::{Literal, TokenStream, TokenTree};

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

/// A number that no other use in this crate gets. Lines can't tell apart the uses in one macro.
#[doc(hidden)]
#[proc_macro]
pub fn next_number(_: TokenStream) -> TokenStream {
    static USES: AtomicU64 = AtomicU64::new(0);
    TokenTree::from(Literal::u64_suffixed(USES.fetch_add(1, Ordering::Relaxed))).into()
}

/// The folder of this crate.
#[doc(hidden)]
#[proc_macro]
pub fn folder(_: TokenStream) -> TokenStream {
    TokenTree::from(Literal::string(env!("CARGO_MANIFEST_DIR"))).into()
}
