//! What both attributes ask of a function, and the handle that both declare.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, FnArg, ItemFn, Result, Type};

/// A function that one entry point can call.
pub(crate) struct Function {
    /// What the attribute has in its parentheses.
    pub(crate) options: TokenStream,
    pub(crate) item: ItemFn,
    pub(crate) name: String,
    pub(crate) inputs: Vec<Type>,
}

/// The item as it was written, followed by its handle or by the reason that it can have none.
pub(crate) fn extend(
    options: TokenStream,
    item: TokenStream,
    handle: fn(&Function) -> Result<TokenStream>,
) -> TokenStream {
    let extended = Function::parse(options, item.clone()).and_then(|function| {
        let (added, attributes) = (handle(&function)?, &function.item.attrs);
        // Inlining lets the CPU's loops compile it for their own instruction set, and vectorise it.
        let has_own = attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("inline"));
        let inline = (!has_own).then(|| quote!(#[inline(always)]));
        Ok(quote!(#inline #item #added))
    });
    extended.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#item #error)
    })
}

pub(crate) fn refuse<T>(tokens: impl ToTokens, reason: &str) -> Result<T> {
    Err(Error::new_spanned(tokens, reason))
}

impl Function {
    pub(crate) fn parse(options: TokenStream, item: TokenStream) -> Result<Self> {
        let item: ItemFn = syn::parse2(item)?;
        let signature = &item.sig;
        let name = signature.ident.unraw().to_string();
        if !name.is_ascii() {
            return refuse(&signature.ident, "PTX allows only ASCII in names");
        }
        if !signature.generics.params.is_empty() {
            let reason = "an entry point can't be generic; have it call a generic function";
            return refuse(&signature.generics, reason);
        }
        if let Some(word) = signature.asyncness {
            return refuse(word, "an entry point can't be async");
        }
        let inputs = signature.inputs.iter().map(|input| match input {
            FnArg::Typed(input) => Ok((*input.ty).clone()),
            FnArg::Receiver(_) => refuse(input, "an entry point can't be a method"),
        });
        Ok(Self {
            inputs: inputs.collect::<Result<_>>()?,
            name,
            options,
            item,
        })
    }

    /// The handle's type. With braces it names no value, so the function keeps its name.
    pub(crate) fn declaration(&self) -> TokenStream {
        let (visibility, ident) = (&self.item.vis, &self.item.sig.ident);
        let doc = format!("The handle of [`{}()`], for `ironwarp::Module`.", self.name);
        quote! {
            #[doc = #doc]
            #[allow(non_camel_case_types, dead_code)]
            #visibility enum #ident {}
        }
    }

    /// The constants that tell it from other functions, and from other versions of itself.
    pub(crate) fn identity(&self) -> TokenStream {
        let mut hasher = DefaultHasher::new();
        let (signature, body) = (&self.item.sig, &self.item.block);
        quote!(#signature #body).to_string().hash(&mut hasher);
        let (name, text) = (&self.name, hasher.finish());
        quote! {
            const NAME: &'static str = #name;
            const SOURCE: u64 = ::ironwarp_kernels::signature::source(::core::module_path!(), #text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{elementwise, kernel};

    fn refusal(handle: fn(&Function) -> Result<TokenStream>, source: &str) -> String {
        let function = Function::parse(TokenStream::new(), source.parse().unwrap());
        let added = function.and_then(|function| handle(&function));
        added.unwrap_err().to_string()
    }

    #[test]
    fn kernels_that_cannot_be_launched_are_refused() {
        for (source, reason) in [
            ("fn f<T>(x: T) {}", "can't be generic"),
            ("async fn f() {}", "can't be async"),
            ("fn f(&self) {}", "can't be a method"),
            ("fn größe() {}", "only ASCII"),
            ("fn f() -> u32 { 1 }", "returns nothing"),
            ("fn f(y: &mut [f32]) {}", "take an `Output`"),
            ("fn f(y: &f32) {}", "by value"),
        ] {
            let text = refusal(kernel::handle, source);
            assert!(text.contains(reason), "{source}: {text}");
        }
    }

    #[test]
    fn functions_that_cannot_be_steps_are_refused() {
        for (source, reason) in [
            ("fn f() -> u8 { 1 }", "one to three"),
            (
                "fn f(a: u8, b: u8, c: u8, d: u8) -> u8 { a }",
                "one to three",
            ),
            ("fn f(a: u8) {}", "returns an element"),
            ("unsafe fn f(a: u8) -> u8 { a }", "can't be unsafe"),
        ] {
            let text = refusal(elementwise::handle, source);
            assert!(text.contains(reason), "{source}: {text}");
        }
    }
}
