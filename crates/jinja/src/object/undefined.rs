//! What a missing variable, attribute or item evaluates to.

use std::sync::Arc;

use rocksalt_diagnostic::{Span, closest};
use rocksalt_value::{Value, str_repr};

use crate::{Error, Object, code};

/// A strict one fails on every use but `is defined` and `default`. A lenient one also prints as nothing, is
/// false and is empty.
pub struct Undefined {
    missing: Missing,
    strict: bool,
}

enum Missing {
    Variable(Arc<str>),
    /// The `else` of an inline `if`.
    Else(Span),
    /// The owner is kept only if it is a dict, for hints.
    Member {
        type_name: &'static str,
        key: Value,
        owner: Option<crate::Dict>,
    },
    Explained {
        code: &'static str,
        message: String,
    },
}

impl Undefined {
    pub(crate) fn variable(name: Arc<str>, strict: bool) -> Self {
        Self { missing: Missing::Variable(name), strict }
    }

    pub(crate) fn member(owner: &Object, key: Value, strict: bool) -> Self {
        let missing = Missing::Member { type_name: owner.type_name(), key, owner: owner.as_dict().cloned() };
        Self { missing, strict }
    }

    /// The value of `a if b` when `b` is false, which is never strict.
    pub(crate) fn no_else(span: Span) -> Self {
        Self { missing: Missing::Else(span), strict: false }
    }

    /// One that fails with this message.
    pub fn explained(message: impl Into<String>, strict: bool) -> Self {
        Self { missing: Missing::Explained { code: code::UNDEFINED, message: message.into() }, strict }
    }

    /// Stands for an attribute that the sandbox hides.
    pub(crate) fn forbidden(type_name: &str, name: &str, strict: bool) -> Self {
        let message = format!("access to attribute {} of '{type_name}' object is unsafe.", str_repr(name));
        Self { missing: Missing::Explained { code: code::RUNTIME, message }, strict }
    }

    pub fn is_strict(&self) -> bool {
        self.strict
    }

    pub fn message(&self) -> String {
        match &self.missing {
            Missing::Variable(name) => format!("{} is undefined", str_repr(name)),
            Missing::Else(span) => format!(
                "the inline if-expression on line {} evaluated to false and no else section was defined.",
                span.own_place().line
            ),
            Missing::Explained { message, .. } => message.clone(),
            Missing::Member { type_name, key, .. } => {
                let owner = match *type_name {
                    "NoneType" => "None".to_owned(),
                    "Markup" => "markupsafe.Markup object".to_owned(),
                    "date" | "datetime" | "timedelta" => format!("datetime.{type_name} object"),
                    "Namespace" | "Cycler" | "Joiner" => format!("jinja2.utils.{type_name} object"),
                    "LoopContext" | "Macro" | "TemplateReference" => format!("jinja2.runtime.{type_name} object"),
                    "TemplateModule" => format!("jinja2.environment.{type_name} object"),
                    _ => format!("{type_name} object"),
                };
                match key {
                    Value::Str(_) => format!("'{owner}' has no attribute {}", key.repr()),
                    _ => format!("{owner} has no element {}", key.repr()),
                }
            }
        }
    }

    /// The error for using this.
    #[cold]
    pub fn error(&self) -> Error {
        match &self.missing {
            Missing::Explained { code, message } => Error::new(code, message),
            Missing::Member { key: Value::Str(key), owner: Some(dict), .. } if !dict.is_partial() => {
                let (error, keys) = (Error::new(code::UNDEFINED, self.message()), dict.keys());
                match closest(key, keys.iter().filter_map(Value::as_str)) {
                    Some(near) => error.hint(format!("did you mean {}?", str_repr(near))),
                    None => error,
                }
            }
            _ => Error::new(code::UNDEFINED, self.message()),
        }
    }
}
