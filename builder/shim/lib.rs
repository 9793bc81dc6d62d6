//! The root of a rust-cuda build. It defines what `rustc_codegen_nvvm` and libdevice would have.

// The builder's flags make it `no_std`, as they do every crate.
#![feature(asm_experimental_arch)]

extern crate kernels;

/// Defines functions that `cuda_std` declares.
macro_rules! define {
    ($($name:ident($($parameter:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions, reason = "as they are declared")]
        extern "C" fn $name($($parameter: $kind),*) -> $result {
            $body
        }
    )*};
}

mod libdevice;
mod nvvm;
mod panic;
mod special;
