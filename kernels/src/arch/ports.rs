//! How a template meets the code around it, on the GPU.
//!
//! A template is a function with no parameters. It reads `%in_0, %in_1, ...` and writes
//! `%out_0, ...`, which the host replaces with its own registers.
//!
//! A template may have holes, which the host fills with other templates. A hole is a run of
//! comments: `@hole NAME`, a `@give` for each register that it reads, `@fill`, and a `@take` for
//! each that it sets.

use core::arch::asm;
use core::marker::PhantomData;

use super::wire::{Registers, Wire};

/// A cursor over a template's inputs or outputs.
///
/// The count is known at compile time once everything is inlined.
pub(crate) struct Ports(pub(crate) usize);

/// The registers of the hole that is open.
pub(crate) struct Hole;

/// A call of a template. The host has connected it already, so there is nothing to look up.
pub struct Call<'a>(PhantomData<&'a ()>);

macro_rules! numbered {
    ($index:expr, $action:ident) => {
        numbered!($index, $action: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($index:expr, $action:ident: $($n:literal)*) => {
        match $index {
            $($n => $action!($n),)*
            _ => super::gpu::trap(),
        }
    };
}

macro_rules! port_access {
    ($read:ident, $write:ident, $word:ty, $class:ident, $mov:literal) => {
        #[inline(always)]
        fn $read(&mut self) -> $word {
            let value;
            macro_rules! read {
                ($n:literal) => {
                    // SAFETY: a move between registers.
                    unsafe { asm!(concat!($mov, " {}, %in_", $n, ";"), out($class) value, options(nomem, nostack)) }
                };
            }
            numbered!(self.0, read);
            self.0 += 1;
            value
        }

        #[inline(always)]
        fn $write(&mut self, value: $word) {
            macro_rules! write {
                ($n:literal) => {
                    // SAFETY: a move between registers.
                    unsafe { asm!(concat!($mov, " %out_", $n, ", {};"), in($class) value, options(nomem, nostack)) }
                };
            }
            numbered!(self.0, write);
            self.0 += 1;
        }
    };
}

macro_rules! hole_access {
    ($read:ident, $write:ident, $word:ty, $class:ident, $bits:literal) => {
        #[inline(always)]
        fn $read(&mut self) -> $word {
            let value;
            // SAFETY: the host turns the comment into a move between registers.
            unsafe { asm!(concat!("// @take ", $bits, " {}"), out($class) value, options(nomem, nostack)) };
            value
        }

        #[inline(always)]
        fn $write(&mut self, value: $word) {
            // SAFETY: the host turns the comment into a move between registers.
            unsafe { asm!(concat!("// @give ", $bits, " {}"), in($class) value, options(nomem, nostack)) }
        }
    };
}

impl Registers for Ports {
    port_access!(read_word, write_word, u32, reg32, "mov.b32");
    port_access!(read_long, write_long, u64, reg64, "mov.b64");
}

impl Registers for Hole {
    hole_access!(read_word, write_word, u32, reg32, 32);
    hole_access!(read_long, write_long, u64, reg64, 64);
}

/// Exports `$body` as the template `$name`. With a [`Call`] first, it is a statement, which runs on
/// the CPU too.
macro_rules! template {
    ($call:ident: $($template:tt)*) => {
        let _ = $call;
        template!($($template)*);
    };
    ($name:expr, || $body:expr) => {
        template!($name, |_none: ()| $body);
    };
    ($name:expr, |$($input:ident: $kind:ty),*| $body:expr) => {
        const _: () = {
            #[allow(unused_braces, reason = "rustfmt adds them to long closures")]
            #[unsafe(export_name = concat!("template_", $name))]
            extern "C" fn entry() {
                use $crate::arch::{ports::Ports, wire::Wire};
                let _inputs = &mut Ports(0);
                $(let $input = <$kind as Wire>::read(_inputs);)*
                Wire::write($body, &mut Ports(0));
            }
        };
    };
}
pub(crate) use template;

/// A closure for the code that the host joins in as `$name`. It takes one value and gives one.
macro_rules! hole {
    ($($call:ident:)? $name:literal) => {
        $crate::arch::ports::named_hole(|| {
            // SAFETY: a comment, which the host drops.
            #[allow(unused_unsafe, reason = "some holes stand in unsafe blocks")]
            unsafe {
                core::arch::asm!(concat!("// @hole ", $name), options(nomem, nostack))
            }
        })
    };
}
pub(crate) use hole;

/// The closure of a hole that starts with the comment that `name` writes.
#[inline(always)]
pub(crate) fn named_hole<I: Wire, O: Wire>(name: impl Fn()) -> impl Fn(I) -> O {
    move |input| {
        name();
        input.write(&mut Hole);
        // SAFETY: the host fills the hole with templates, under the contract of its launch.
        unsafe { asm!("// @fill", options(nostack)) };
        O::read(&mut Hole)
    }
}
