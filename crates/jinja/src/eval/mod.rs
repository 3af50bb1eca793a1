//! The interpreter.

use std::sync::Arc;

use rocksalt_diagnostic::{Source, Span};

use crate::{Args, Dict, Environment, Error, Object, Result, Undefined};

/// One render, as filters, tests and host objects see it.
pub struct State<'e> {
    environment: &'e dyn Environment,
}

impl<'e> State<'e> {
    pub fn environment(&self) -> &'e dyn Environment {
        self.environment
    }

    /// The call, filter or test that is running.
    pub fn span(&self) -> Option<Span> {
        None
    }

    /// The variables of the running template's context, as `pass_context` functions see them.
    pub fn variables(&self) -> Dict {
        Dict::new()
    }

    /// An undefined value of the environment's kind, which fails with this message.
    pub fn undefined(&self, message: impl Into<String>) -> Object {
        Undefined::explained(message, self.environment.strict_undefined()).into()
    }

    /// The text of a string or an imported module. A captured block, a macro's output and a module keep their
    /// map, and any other string counts as computed at [`State::span`].
    pub fn source_of(&self, _object: &Object) -> Option<Arc<Source>> {
        None
    }

    /// `callee(args)`.
    pub fn call(&self, callee: &Object, _args: Args) -> Result<Object> {
        Err(callee.misused("object is not callable"))
    }

    /// `value.name`, which is undefined if there is no such attribute or item.
    pub fn attribute(&self, _value: &Object, name: &str) -> Result<Object> {
        Ok(self.undefined(name))
    }

    /// `value.name(args)`.
    pub fn call_method(&self, value: &Object, name: &str, args: Args) -> Result<Object> {
        self.call(&self.attribute(value, name)?, args)
    }

    /// `value | name(args)`.
    pub fn apply_filter(&self, name: &str, _value: Object, _args: Args) -> Result<Object> {
        Err(Error::runtime(format!("No filter named '{name}'.")))
    }
}
