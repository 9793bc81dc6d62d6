//! The handle and the template of a scalar function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Result, ReturnType};

use crate::Function;
use crate::function::refuse;

pub(crate) fn handle(function: &Function) -> Result<TokenStream> {
    let (signature, inputs) = (&function.item.sig, &function.inputs);
    if !function.options.is_empty() {
        return refuse(&function.options, "this attribute takes no options");
    }
    if !(1..=3).contains(&inputs.len()) {
        let reason = "an elementwise function takes one to three elements";
        return refuse(signature, reason);
    }
    let ReturnType::Type(_, output) = &signature.output else {
        return refuse(signature, "an elementwise function returns an element");
    };
    if let Some(word) = signature.unsafety {
        return refuse(word, "an elementwise function can't be unsafe");
    }
    let names = [0, 1, 2].map(|position| format_ident!("__argument_{position}"));
    let used = &names[..inputs.len()];
    let types = [0, 1, 2].map(|position| inputs.get(position).map_or(quote!(()), |ty| quote!(#ty)));
    let [a, b, c] = &types;

    let (ident, name) = (&signature.ident, &function.name);
    let (declaration, identity) = (function.declaration(), function.identity());
    let scalar = quote!(::ironwarp_kernels::scalar);
    Ok(quote! {
        #declaration
        unsafe impl ::ironwarp_kernels::Elementwise for #ident {
            #identity
            const DTYPES: &'static [#scalar::DType] = &[
                #(<#inputs as #scalar::Scalar>::DTYPE,)*
                <#output as #scalar::Scalar>::DTYPE,
            ];
            type Inputs = (#(#inputs,)*);
            type Output = #output;
            type A = #a;
            type B = #b;
            type C = #c;

            #[inline(always)]
            fn call(#(#names: #types),*) -> #output {
                #ident(#(#used),*)
            }
        }
        ::ironwarp_kernels::export_elementwise!(#ident, #name);
    })
}
