//! The handle and the entry point of a kernel.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Index, PathArguments, Result, ReturnType, Type, parse_quote};

use crate::Function;
use crate::bounds::Bounds;
use crate::function::refuse;

/// As many as there are implementations for tuples.
const MAX_PARAMETERS: usize = 16;
/// The parameter types whose lifetime may be left out altogether.
const BORROWERS: [&str; 4] = ["View", "ViewMut", "Output", "BlockOutput"];

pub(crate) fn handle(function: &Function) -> Result<TokenStream> {
    let signature = &function.item.sig;
    if let ReturnType::Type(_, result) = &signature.output {
        return refuse(result, "a kernel returns nothing; take an `Output`");
    }
    if function.inputs.len() > MAX_PARAMETERS {
        let reason = format!("a kernel takes up to {MAX_PARAMETERS} parameters; use a struct");
        return refuse(&signature.inputs, &reason);
    }
    let Bounds { constants, checks } = Bounds::parse(&function.options)?;
    let types = function.inputs.iter().map(parameter_type);
    let types = types.collect::<Result<Vec<_>>>()?;
    let positions = (0..types.len()).map(Index::from);
    let names = (0..types.len()).map(|position| format_ident!("parameter_{position}"));
    let names: Vec<_> = names.collect();

    let (ident, name) = (&signature.ident, &function.name);
    let (declaration, identity) = (function.declaration(), function.identity());
    let support = quote!(::ironwarp_kernels::signature);
    // The closure makes the compiler check that the function is safe to call. One with target
    // features is not, even without `unsafe`.
    let is_safe = signature.unsafety.is_none().then(|| {
        quote! {
            unsafe impl ::ironwarp_kernels::SafeKernel for #ident {}
            const _: () = { let _ = |#(#names),*| #ident(#(#names),*); };
        }
    });
    Ok(quote! {
        #declaration
        unsafe impl ::ironwarp_kernels::Kernel for #ident {
            #identity
            #constants
            type Parameters = (#(#types,)*);

            #[inline(always)]
            unsafe fn run(
                __raw: &<Self::Parameters as #support::Parameters>::Raw,
                __place: &#support::Place,
            ) {
                unsafe { #ident(#(<#types as #support::Parameter>::from_raw(&__raw.#positions, __place)),*) }
            }
        }
        #is_safe
        #checks
        ::ironwarp_kernels::export_kernel!(#ident, #name, #(#names: #types),*);
    })
}

/// The implementation of `Parameter` that stands for a type as it was written.
///
/// Slices and pointers get types of ours: their own implementations would overlap that for `Pod`.
fn parameter_type(written: &Type) -> Result<TokenStream> {
    let support = quote_spanned!(written.span()=> ::ironwarp_kernels::signature);
    Ok(match written {
        Type::Group(inner) => return parameter_type(&inner.elem),
        Type::Paren(inner) => return parameter_type(&inner.elem),
        Type::Reference(reference) if reference.mutability.is_some() => {
            let reason = "every thread would hold this `&mut`; take an `Output` or a `ViewMut`";
            return refuse(written, reason);
        }
        Type::Reference(reference) => {
            let Type::Slice(slice) = &*reference.elem else {
                return refuse(written, "take a slice, or else the value by value");
            };
            let item = &slice.elem;
            quote!(#support::Slice<#item>)
        }
        Type::Ptr(pointer) => {
            let item = &pointer.elem;
            match pointer.mutability {
                Some(_) => quote!(#support::PointerMut<#item>),
                None => quote!(#support::Pointer<#item>),
            }
        }
        other => with_static_lifetimes(with_named_lifetime(other.clone()).into_token_stream()),
    })
}

fn with_named_lifetime(mut written: Type) -> Type {
    if let Type::Path(path) = &mut written
        && let Some(last) = path.path.segments.last_mut()
        && BORROWERS.iter().any(|name| last.ident == name)
        && let PathArguments::AngleBracketed(generics) = &mut last.arguments
        && !matches!(generics.args.first(), Some(GenericArgument::Lifetime(_)))
    {
        generics.args.insert(0, parse_quote!('_));
    }
    written
}

/// An associated type can't hold `'_`.
fn with_static_lifetimes(tokens: TokenStream) -> TokenStream {
    let mut after_tick = false;
    let rewrite = |token| {
        let token = match token {
            TokenTree::Ident(name) if after_tick && name == "_" => {
                format_ident!("static", span = name.span()).into()
            }
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), with_static_lifetimes(group.stream())).into()
            }
            other => other,
        };
        after_tick = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        token
    };
    tokens.into_iter().map(rewrite).collect()
}
