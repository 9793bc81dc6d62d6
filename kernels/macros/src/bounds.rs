//! The options of a kernel: its launch bounds.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Expr, Result};

use crate::function::refuse;

const USAGE: &str =
    "write `#[kernel(max_threads = 256)]` or `#[kernel(max_threads = 256, min_blocks = 2)]`";

/// What the options add to a kernel's handle.
#[derive(Default)]
pub(crate) struct Bounds {
    /// Items of the implementation of `Kernel`.
    pub(crate) constants: TokenStream,
    /// Items that fail to compile if a value is out of range. Only the compiler knows a constant's.
    pub(crate) checks: TokenStream,
}

impl Bounds {
    pub(crate) fn parse(options: &TokenStream) -> Result<Self> {
        let (threads, blocks) = match values(options)? {
            [None, None] => return Ok(Self::default()),
            [None, Some(_)] => {
                return refuse(
                    options,
                    &format!("`min_blocks` needs `max_threads`; {USAGE}"),
                );
            }
            [Some(threads), blocks] => (threads, blocks),
        };
        let mut constants = quote!(const MAX_THREADS: usize = #threads;);
        let mut checks = quote_spanned! {threads.span()=>
            const _: () = {
                let __threads: usize = #threads;
                ::core::assert!(::core::matches!(__threads, 1..=1024), "write a `max_threads` from 1 to 1024");
            };
        };
        if let Some(blocks) = blocks {
            constants.extend(quote!(const MIN_BLOCKS: usize = #blocks;));
            checks.extend(quote_spanned! {blocks.span()=>
                const _: () = {
                    let (__threads, __blocks): (usize, usize) = (#threads, #blocks);
                    ::core::assert!(
                        ::core::matches!(__blocks, 1..=32) && __blocks * __threads.next_multiple_of(32) <= 2048,
                        "write a `min_blocks` from 1 to 32 whose blocks have at most 2048 threads in all: no multiprocessor holds more"
                    );
                };
            });
        }
        Ok(Self { constants, checks })
    }
}

/// Those of `max_threads` and `min_blocks`.
fn values(options: &TokenStream) -> Result<[Option<Expr>; 2]> {
    let mut values = [None, None];
    let parser = syn::meta::parser(|option| {
        let names = ["max_threads", "min_blocks"];
        let Some(position) = names.iter().position(|name| option.path.is_ident(name)) else {
            return Err(option.error("there is no such option"));
        };
        match values[position].replace(option.value()?.parse()?) {
            Some(_) => Err(option.error("this option is given twice")),
            None => Ok(()),
        }
    });
    let with_usage = |error: syn::Error| syn::Error::new(error.span(), format!("{error}; {USAGE}"));
    parser.parse2(options.clone()).map_err(with_usage)?;
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_options_say_what_to_write() {
        for (options, reason) in [
            ("threads = 256", "no such option"),
            ("256", "unexpected literal"),
            ("max_threads", "expected `=`"),
            ("max_threads(256)", "expected `=`"),
            ("max_threads = 8, max_threads = 8", "given twice"),
            ("min_blocks = 2", "needs `max_threads`"),
        ] {
            let error = Bounds::parse(&options.parse().unwrap()).err().unwrap();
            let text = error.to_string();
            assert!(text.contains(reason) && text.ends_with(USAGE), "{text}");
        }
    }
}
