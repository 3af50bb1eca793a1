//! The `Args` derive and the `function` attribute. `rocksalt_core::args` says how to use them.

mod parameter;

use parameter::{Parameter, doc_of};
use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, FnArg, ItemFn, LitStr, Pat, Result, ReturnType, Type, parse_macro_input};

/// Makes a struct's fields the arguments of a state or function.
#[proc_macro_derive(Args, attributes(arg, args))]
pub fn derive_args(input: TokenStream) -> TokenStream {
    expand_args(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand_args(input: &DeriveInput) -> Result<Tokens> {
    let Data::Struct(data) = &input.data else { return Err(Error::new_spanned(input, "expected a struct")) };
    let mut lenient = false;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("args")) {
        attribute.parse_nested_meta(|meta| {
            lenient = meta.path.is_ident("lenient");
            if lenient { Ok(()) } else { Err(meta.error("expected `lenient`")) }
        })?;
    }
    let parameters = data.fields.iter().map(|field| {
        let ident = field.ident.clone().ok_or_else(|| Error::new_spanned(field, "expected a named field"))?;
        Parameter::new(ident, field.ty.clone(), &field.attrs)
    });
    let parameters = parameters.collect::<Result<Vec<_>>>()?;
    let (name, signature) = (&input.ident, signature(&doc_of(&input.attrs), &parameters, lenient));
    let (bindings, fields) = (bindings(&parameters), parameters.iter().map(|parameter| &parameter.ident));
    Ok(quote! {
        impl ::rocksalt_core::args::Args for #name {
            const SIGNATURE: ::rocksalt_core::args::Signature = #signature;

            fn take(__binder: &mut ::rocksalt_core::args::Binder<'_>) -> ::rocksalt_core::Result<Self> {
                #bindings
                Ok(Self { #(#fields),* })
            }
        }
    })
}

/// Declares, beside a function, a `Function` constant of the same name in capitals.
#[proc_macro_attribute]
pub fn function(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => options.name = Some(meta.value()?.parse::<LitStr>()?.value()),
            "outputter" => options.outputter = meta.value()?.parse::<LitStr>()?.value(),
            "pure" => options.pure = true,
            "lenient" => options.lenient = true,
            _ => return Err(meta.error("expected `name`, `outputter`, `pure` or `lenient`")),
        }
        Ok(())
    });
    parse_macro_input!(attribute with parser);
    expand_function(options, parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

#[derive(Default)]
struct Options {
    name: Option<String>,
    outputter: String,
    pure: bool,
    lenient: bool,
}

fn expand_function(options: Options, mut item: ItemFn) -> Result<Tokens> {
    let (mut parameters, mut passed) = (Vec::new(), Vec::new());
    for input in &mut item.sig.inputs {
        let FnArg::Typed(input) = input else { return Err(Error::new_spanned(input, "expected no `self`")) };
        let Pat::Ident(pattern) = &*input.pat else { return Err(Error::new_spanned(input, "expected a name")) };
        let (ident, attributes) = (pattern.ident.clone(), std::mem::take(&mut input.attrs));
        match &*input.ty {
            Type::Reference(reference) if matches!(*reference.elem, Type::TraitObject(_)) => passed.push(quote!(__cx)),
            Type::Reference(reference) => {
                let borrowed = &reference.elem;
                passed.push(quote!(&#ident));
                parameters.push(Parameter::new(ident, syn::parse_quote!(<#borrowed as ToOwned>::Owned), &attributes)?);
            }
            owned => {
                passed.push(quote!(#ident));
                parameters.push(Parameter::new(ident, owned.clone(), &attributes)?);
            }
        }
    }
    let fallible = matches!(&item.sig.output, ReturnType::Type(_, ty) if parameter::is_named(ty, "Result"));
    let (question, ident, visibility) = (fallible.then(|| quote!(?)), &item.sig.ident, &item.vis);
    let plain_name = parameter::public_name(ident);
    let constant = format_ident!("{}", plain_name.to_uppercase(), span = ident.span());
    let Options { name, outputter, pure, lenient } = options;
    let name = name.unwrap_or(plain_name);
    let (signature, bindings) = (signature(&doc_of(&item.attrs), &parameters, lenient), bindings(&parameters));
    Ok(quote! {
        // The parameters are Salt's.
        #[allow(clippy::too_many_arguments)]
        #item

        #visibility const #constant: ::rocksalt_core::Function = ::rocksalt_core::Function {
            name: #name,
            signature: #signature,
            pure: #pure,
            outputter: #outputter,
            body: &|__cx, __binder| {
                let __function = #ident;
                #bindings
                __binder.finish(__cx)?;
                Ok(::rocksalt_core::Value::from(__function(#(#passed),*) #question))
            },
        };
    })
}

fn signature(doc: &str, parameters: &[Parameter], lenient: bool) -> Tokens {
    let described = parameters.iter().map(Parameter::description);
    let parameters = quote!(::rocksalt_core::args::Parameters::Declared(|__all| { #(#described)* }));
    quote!(::rocksalt_core::args::Signature { doc: #doc, parameters: #parameters, lenient: #lenient })
}

/// Keyword leftovers are known only when every other parameter has had its turn.
fn bindings(parameters: &[Parameter]) -> Tokens {
    let (leftovers, others): (Vec<_>, Vec<_>) = parameters.iter().partition(|parameter| parameter.takes_leftovers());
    others.into_iter().chain(leftovers).map(Parameter::binding).collect()
}
