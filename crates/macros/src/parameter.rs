use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Result, Token, Type};

/// One field or parameter, with its `#[arg(...)]` options.
pub struct Parameter {
    pub ident: Ident,
    ty: Type,
    name: String,
    doc: String,
    keyword_only: bool,
    role: Role,
}

enum Role {
    Required,
    Default(Option<Box<Expr>>),
    Rest,
    Kwargs,
    Flatten,
}

impl Parameter {
    pub fn new(ident: Ident, ty: Type, attributes: &[Attribute]) -> Result<Self> {
        let role = if is_named(&ty, "Option") { Role::Default(None) } else { Role::Required };
        let mut this =
            Self { name: public_name(&ident), ident, ty, doc: doc_of(attributes), keyword_only: false, role };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "default" if meta.input.peek(Token![=]) => this.role = Role::Default(Some(meta.value()?.parse()?)),
                    "default" => this.role = Role::Default(None),
                    "name" => this.name = meta.value()?.parse::<LitStr>()?.value(),
                    "keyword" => this.keyword_only = true,
                    "rest" => this.role = Role::Rest,
                    "kwargs" => this.role = Role::Kwargs,
                    "flatten" => this.role = Role::Flatten,
                    _ => return Err(meta.error("expected `default`, `name`, `keyword`, `rest`, `kwargs` or `flatten`")),
                }
                Ok(())
            })?;
        }
        Ok(this)
    }

    pub fn takes_leftovers(&self) -> bool {
        matches!(self.role, Role::Kwargs)
    }

    /// The statement that takes this parameter's value from the binder.
    pub fn binding(&self) -> Tokens {
        let Self { ident, ty, name, keyword_only, .. } = self;
        let value = match &self.role {
            Role::Required => quote!(__binder.required(#name, #keyword_only)?),
            Role::Default(None) => quote!(__binder.optional(#name, #keyword_only)?.unwrap_or_default()),
            Role::Default(Some(default)) => {
                let convert = matches!(**default, Expr::Lit(ExprLit { lit: Lit::Str(_), .. })).then(|| quote!(.into()));
                quote!(match __binder.optional(#name, #keyword_only)? { Some(given) => given, None => #default #convert })
            }
            Role::Rest => quote!(__binder.rest(#name)?),
            Role::Kwargs => quote!(__binder.kwargs()),
            Role::Flatten => quote!(::rocksalt_core::args::Args::take(__binder)?),
        };
        quote!(let #ident: #ty = #value;)
    }

    /// The statement that adds this parameter to `__all`.
    pub fn description(&self) -> Tokens {
        let Self { ty, name, doc, .. } = self;
        let kind = match &self.role {
            Role::Required => quote!(Required),
            Role::Default(default) => {
                let shown = match default.as_ref().map(|default| default.to_token_stream().to_string()) {
                    Some(text) if text == "true" => "True".to_owned(),
                    Some(text) if text != "false" => text,
                    _ if is_named(ty, "bool") => "False".to_owned(),
                    _ => "None".to_owned(),
                };
                return quote!(::rocksalt_core::args::Parameter::add_optional(__all, #name, #doc, #shown););
            }
            Role::Rest => quote!(Rest),
            Role::Kwargs => quote!(Kwargs),
            Role::Flatten => return quote!(<#ty as ::rocksalt_core::args::Args>::SIGNATURE.parameters.add_to(__all);),
        };
        quote!(::rocksalt_core::args::Parameter::add(__all, #name, #doc, ::rocksalt_core::args::Kind::#kind);)
    }
}

/// `r#type` and `type_` are both `type` to users, and `_unused` is `unused`.
pub fn public_name(ident: &Ident) -> String {
    ident.unraw().to_string().trim_matches('_').to_owned()
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|segment| segment.ident == name))
}

pub fn doc_of(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| {
        let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &attribute.meta.require_name_value().ok()?.value else {
            return None;
        };
        let line = text.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}
