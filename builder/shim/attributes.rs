//! The crate `nvvm_internal`: the attributes that `cuda_std`'s macros leave for the compiler.
//!
//! It is compiled by rustc alone, and so has no parser but its own.

#![feature(allow_internal_unstable)]
#![allow(internal_features)]

extern crate proc_macro;

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};

/// Passes a slice as two parameters, as `launch!` does, and all else as itself and nothing. The type
/// checker tells the two apart, so aliases work too.
const PARTS: &str = "
    struct __Probe<T>(T);
    trait __Other { const IS_SLICE: bool = false; }
    impl<T> __Other for __Probe<T> {}
    impl<T> __Probe<&[T]> { const IS_SLICE: bool = true; }
    impl __Probe<&str> { const IS_SLICE: bool = true; }

    trait __Parts<const IS_SLICE: bool> {
        type First;
        type Second;
        unsafe fn join(first: Self::First, second: Self::Second) -> Self;
    }
    impl<T> __Parts<false> for T {
        type First = T;
        type Second = ();
        #[inline(always)]
        unsafe fn join(value: T, _: ()) -> T { value }
    }
    impl<T> __Parts<true> for &[T] {
        type First = *const T;
        type Second = usize;
        #[inline(always)]
        unsafe fn join(first: *const T, len: usize) -> Self {
            // Not `from_raw_parts`, whose debug check refuses the null of cust's empty buffers.
            unsafe { ::core::mem::transmute(::core::ptr::slice_from_raw_parts(first, len)) }
        }
    }
    impl __Parts<true> for &str {
        type First = *const u8;
        type Second = usize;
        #[inline(always)]
        unsafe fn join(first: *const u8, len: usize) -> Self {
            unsafe { ::core::str::from_utf8_unchecked(<&[u8] as __Parts<true>>::join(first, len)) }
        }
    }";

fn code(text: &str) -> TokenStream {
    text.parse().expect("the text is Rust")
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == word
}

/// Adds an entry point of the function's name, which calls it.
#[proc_macro_attribute]
#[allow_internal_unstable(abi_ptx)]
pub fn kernel(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = function.into_iter().collect();
    let is_no_mangle = |token: &TokenTree| {
        let text = token.to_string().replace(' ', "");
        text == "[no_mangle]" || text == "[unsafe(no_mangle)]"
    };
    while let Some(position) = tokens.iter().position(is_no_mangle) {
        tokens.drain(position - 1..=position);
    }
    let mut signature = tokens.iter().skip_while(|token| !is_word(token, "fn"));
    let name = signature.nth(1).expect("a kernel is a function").clone();
    let list = signature.find_map(|token| match token {
        TokenTree::Group(list) if list.delimiter() == Delimiter::Parenthesis => Some(list.stream()),
        _ => None,
    });

    let mut known: Vec<TokenStream> = types(list.unwrap_or_default());
    let (mut checks, mut parameters, mut arguments) = (String::new(), String::new(), String::new());
    for n in 0..known.len() {
        let parts = format!("<__{n} as __Parts<{{ <__Probe<__{n}>>::IS_SLICE }}>>");
        // rustc crashes on such a parameter.
        checks += &format!(
            "::core::assert!(::core::mem::align_of::<__{n}>() <= 16, \
             \"parameter {n} of the kernel {name} is aligned to more than 16 bytes: pass a pointer\");"
        );
        parameters += &format!("__first{n}: {parts}::First, __second{n}: {parts}::Second,");
        arguments += &format!("{parts}::join(__first{n}, __second{n}),");
    }
    let symbol = name.to_string().replace("r#", "");
    let entry = format!(
        "#[allow(warnings)] const _: () = {{ {PARTS} {checks}
            #[unsafe(export_name = {symbol:?})]
            unsafe extern \"ptx-kernel\" fn __entry({parameters}) {{ unsafe {{ __{}({arguments}) }} }}
        }};",
        known.len()
    );
    known.push(name.into());
    let inline = code("#[inline(always)]").into_iter();
    inline
        .chain(tokens)
        .chain(fill(code(&entry), &known))
        .collect()
}

/// The types in a list of parameters.
fn types(list: TokenStream) -> Vec<TokenStream> {
    let mut parameters = vec![Vec::new()];
    let mut depth = 0;
    for token in list {
        let parameter = parameters.last_mut().expect("there is always one");
        let ends_arrow = parameter.last().is_some_and(|last| is_word(last, "-"));
        depth += i32::from(is_word(&token, "<")) - i32::from(is_word(&token, ">") && !ends_arrow);
        match depth == 0 && is_word(&token, ",") {
            true => parameters.push(Vec::new()),
            false => parameter.push(token),
        }
    }
    let after_pattern = |tokens: Vec<TokenTree>| {
        // Not one of the two in a path.
        let is_colon = |at: usize| tokens.get(at).is_some_and(|token| is_word(token, ":"));
        let is_alone =
            |at: usize| matches!(&tokens[at], TokenTree::Punct(p) if p.spacing() == Spacing::Alone);
        let colon = (1..tokens.len())
            .find(|&at| is_colon(at) && !is_colon(at - 1) && (is_alone(at) || !is_colon(at + 1)))?;
        Some(for_ever(tokens[colon + 1..].iter().cloned().collect()))
    };
    parameters.into_iter().filter_map(after_pattern).collect()
}

/// A type with `'static` for each lifetime, as the entry point declares none.
fn for_ever(kind: TokenStream) -> TokenStream {
    let mut follows_tick = false;
    rewrite(kind, &mut |token| {
        let is_lifetime = std::mem::replace(&mut follows_tick, is_word(&token, "'"));
        match is_lifetime {
            true => vec![Ident::new("static", token.span()).into()],
            false => vec![token],
        }
    })
}

/// `template` with `known[N]` for each `__N`. As text, those would lose the meaning of `$crate`.
fn fill(template: TokenStream, known: &[TokenStream]) -> TokenStream {
    rewrite(template, &mut |token| {
        let number = token
            .to_string()
            .strip_prefix("__")
            .map(str::parse::<usize>);
        match number {
            Some(Ok(n)) => known[n].clone().into_iter().collect(),
            _ => vec![token],
        }
    })
}

fn rewrite(tokens: TokenStream, leaf: &mut dyn FnMut(TokenTree) -> Vec<TokenTree>) -> TokenStream {
    let each = |token| match token {
        TokenTree::Group(group) => {
            vec![Group::new(group.delimiter(), rewrite(group.stream(), leaf)).into()]
        }
        _ => leaf(token),
    };
    tokens.into_iter().flat_map(each).collect()
}

/// Gives a shared static a name by which the builder knows it. Constant memory stays global.
#[proc_macro_attribute]
pub fn addrspace(space: TokenStream, item: TokenStream) -> TokenStream {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    // Dynamic shared memory is only declared, under a name of its own.
    let is_defined = item.clone().into_iter().any(|token| is_word(&token, "="));
    let attribute = match space.to_string().chars().next() {
        Some('3') if is_defined => {
            // A program may hold two releases of one crate.
            let mut hasher = DefaultHasher::new();
            let names = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"];
            names.map(env::var_os).hash(&mut hasher);
            let (package, number) = (hasher.finish(), COUNT.fetch_add(1, Ordering::Relaxed));
            format!("#[unsafe(export_name = \"__nvvm_shared_{package:x}_{number}\")]")
        }
        Some('5') => {
            "::core::compile_error!(\"PTX has no static in local memory: use a variable\");"
                .to_owned()
        }
        _ => String::new(),
    };
    code(&attribute).into_iter().chain(item).collect()
}

/// The builder keeps every `no_mangle` function.
#[proc_macro_attribute]
pub fn used(_: TokenStream, function: TokenStream) -> TokenStream {
    function
}

/// Release 0.2.2 writes `nvvm_internal(kernel(..))` for `nvvm_internal::kernel(..)`.
#[proc_macro_attribute]
#[allow_internal_unstable(abi_ptx)]
pub fn nvvm_internal(attribute: TokenStream, item: TokenStream) -> TokenStream {
    match &attribute.into_iter().collect::<Vec<_>>()[..] {
        [name, TokenTree::Group(space)] if is_word(name, "addrspace") => {
            addrspace(space.stream(), item)
        }
        [name, ..] if is_word(name, "kernel") => kernel(TokenStream::new(), item),
        _ => item,
    }
}

/// It was in the prelude in 2021.
#[proc_macro]
#[allow_internal_unstable(asm_experimental_arch)]
pub fn asm(arguments: TokenStream) -> TokenStream {
    fill(code("::core::arch::asm!(__0)"), &[arguments])
}
