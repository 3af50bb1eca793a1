//! Objects whose behaviour is written in Rust.

use std::any::Any;
use std::cmp::Ordering;
use std::sync::Arc;

use crate::{Args, Error, Iter, Object, Result, State};

/// Each method is one of Python's protocols, and by default the object lacks it.
pub trait HostObject: Any {
    /// The name of the Python type, for messages.
    fn type_name(&self) -> &'static str;

    /// `object.name`. A template's `object.name` also tries [`HostObject::item`], and the other way round.
    fn attribute(&self, _state: &State, _name: &str) -> Result<Option<Object>> {
        Ok(None)
    }

    /// `object[key]`.
    fn item(&self, _state: &State, _key: &Object) -> Result<Option<Object>> {
        Ok(None)
    }

    /// The names that [`HostObject::call_method`] answers to.
    fn methods(&self) -> &'static [&'static str] {
        &[]
    }

    /// `object.name(...)`, for a name in [`HostObject::methods`].
    fn call_method(&self, _state: &State, name: &str, _args: Args) -> Result<Object> {
        Err(Error::wrong_type(format!("'{}' object has no method '{name}'", self.type_name())))
    }

    fn is_callable(&self) -> bool {
        false
    }

    /// `object(...)`. Implement [`HostObject::is_callable`] with it.
    fn call(&self, _state: &State, _args: Args) -> Result<Object> {
        Err(Error::wrong_type(format!("'{}' object is not callable", self.type_name())))
    }

    fn iterate(&self) -> Option<Iter> {
        None
    }

    fn length(&self) -> Option<usize> {
        None
    }

    /// `item in object`. With `None`, the answer is found by iterating.
    fn contains(&self, _item: &Object) -> Result<Option<bool>> {
        Ok(None)
    }

    /// `object == other`, for two objects that are not one and the same.
    fn equals(&self, _other: &Object) -> Result<bool> {
        Ok(false)
    }

    /// For `<` and its kin.
    fn order(&self, _other: &Object) -> Option<Ordering> {
        None
    }

    fn is_truthy(&self) -> bool {
        self.length() != Some(0)
    }

    /// Python's `repr()`.
    fn repr(&self) -> Result<String> {
        Ok(format!("<{} object>", self.type_name()))
    }

    /// Python's `str()`.
    fn to_text(&self) -> Result<String> {
        self.repr()
    }
}

/// A function that the environment runs.
pub(super) struct NamedFunction(pub(super) Arc<str>);

impl HostObject for NamedFunction {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, state: &State, args: Args) -> Result<Object> {
        state.environment().call(state, &self.0, args)
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<function {}>", self.0))
    }
}
