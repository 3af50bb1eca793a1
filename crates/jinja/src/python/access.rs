//! Attributes, items and methods, as Jinja2's sandbox looks them up.

use std::sync::Arc;

use super::{bytes, dates, dicts, lists, markup, numbers, sets, slice, strings};
use crate::{Args, HostObject, Object, Result, State, Undefined};

/// Attributes that every object has, and that the sandbox hides.
const HIDDEN: [&str; 12] = [
    "__class__",
    "__doc__",
    "__init__",
    "__str__",
    "__repr__",
    "__eq__",
    "__ne__",
    "__hash__",
    "__format__",
    "__dir__",
    "__getattribute__",
    "__reduce__",
];
/// Those that strings and containers have besides.
const HIDDEN_IN_SIZED: [&str; 4] = ["__iter__", "__len__", "__contains__", "__getitem__"];

impl Object {
    pub(crate) fn has_method(&self, name: &str) -> bool {
        match self {
            Self::Dict(_) => dicts::METHODS.contains(&name),
            Self::List(_) => lists::METHODS.contains(&name),
            Self::Tuple(_) => matches!(name, "count" | "index"),
            Self::Set(_) => sets::METHODS.contains(&name),
            Self::Str(_) | Self::Markup(_) | Self::Captured(_) => {
                strings::METHODS.contains(&name)
                    || strings::TEXT_METHODS.contains(&name)
                    || self.is_markup() && markup::METHODS.contains(&name)
            }
            Self::Bytes(_) => strings::METHODS.contains(&name) || bytes::METHODS.contains(&name),
            Self::Bool(_) | Self::Int(_) | Self::BigInt(_) => numbers::INT_METHODS.contains(&name),
            Self::Float(_) => numbers::FLOAT_METHODS.contains(&name),
            Self::Date(_) => dates::METHODS.contains(&name),
            Self::DateTime(_) => dates::METHODS.contains(&name) || dates::TIME_METHODS.contains(&name),
            Self::Host(object) => object.methods().contains(&name),
            Self::None | Self::Undefined(_) => false,
        }
    }

    /// Calls a method that [`Object::has_method`] knows.
    pub(crate) fn call_method(&self, state: &State, name: &str, args: Args) -> Result<Object> {
        match (self, self.as_str()) {
            (_, Some(text)) if self.is_markup() => markup::call(text, name, args),
            (_, Some(text)) => strings::call(text, name, args),
            (Self::Dict(dict), _) => dicts::call(dict, name, args),
            (Self::List(list) | Self::Tuple(list), _) => lists::call(state, list, name, args),
            (Self::Set(members), _) => sets::call(members, name, args),
            (Self::Bytes(data), _) => bytes::call(data, name, args),
            (Self::Date(_) | Self::DateTime(_), _) => dates::call(self, name, args),
            (Self::Host(object), _) => object.call_method(state, name, args),
            _ => numbers::call(self, name, args),
        }
    }
}

impl State<'_> {
    /// `value.name`, which is undefined if there is no such attribute or item.
    pub fn attribute(&self, value: &Object, name: &str) -> Result<Object> {
        self.member(value, &name.into())
    }

    /// `value.name(args)`.
    pub fn call_method(&self, value: &Object, name: &str, args: Args) -> Result<Object> {
        self.call(&self.attribute(value, name)?, args)
    }

    pub(crate) fn member(&self, value: &Object, name: &Arc<str>) -> Result<Object> {
        if let Some(found) = self.own_attribute(value, name)? {
            return Ok(found);
        }
        let key = Object::Str(Arc::clone(name));
        Ok(self.own_item(value, &key)?.unwrap_or_else(|| self.missing(value, &key)))
    }

    /// `value[key]`, which is undefined if there is no such item or attribute.
    pub fn item(&self, value: &Object, key: &Object) -> Result<Object> {
        let found = match (self.own_item(value, key)?, key.as_shared_str()) {
            (None, Some(name)) => self.own_attribute(value, name)?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.missing(value, key)))
    }

    pub(crate) fn missing(&self, owner: &Object, key: &Object) -> Object {
        match key {
            Object::Undefined(undefined) => self.undefined(undefined.message()),
            _ => match key.to_key() {
                Ok(key) => Undefined::member(owner, key, self.strict).into(),
                Err(_) => {
                    self.undefined(format!("{} object has no element of type '{}'", owner.type_name(), key.type_name()))
                }
            },
        }
    }

    /// Python's `getattr`.
    pub(crate) fn own_attribute(&self, value: &Object, name: &Arc<str>) -> Result<Option<Object>> {
        if value.has_method(name) {
            return Ok(Some(Object::host(Method { owner: value.clone(), name: Arc::clone(name) })));
        }
        let is_sized = || value.is_container() || value.as_str().is_some();
        if name.starts_with("__") && (HIDDEN.contains(&&**name) || is_sized() && HIDDEN_IN_SIZED.contains(&&**name)) {
            return Ok(Some(Undefined::forbidden(value.type_name(), name, self.strict).into()));
        }
        Ok(match value {
            Object::Undefined(undefined) => return Err(undefined.error()),
            Object::Host(object) => object.attribute(self, name)?,
            Object::Tuple(items) => items.field(name),
            Object::Date(_) | Object::DateTime(_) => dates::attribute(value, name),
            Object::Bool(_) | Object::Int(_) | Object::BigInt(_) | Object::Float(_) => numbers::attribute(value, name),
            _ => None,
        })
    }

    fn own_item(&self, value: &Object, key: &Object) -> Result<Option<Object>> {
        match value {
            Object::Dict(dict) => {
                key.check_defined()?;
                Ok(key.to_key().ok().and_then(|key| dict.get(&key)))
            }
            Object::Undefined(undefined) => Err(undefined.error()),
            Object::Host(object) => object.item(self, key),
            _ => key.as_int().map_or(Ok(None), |index| slice::element(value, index)),
        }
    }
}

/// A method that is bound to its object, and not yet called.
struct Method {
    owner: Object,
    name: Arc<str>,
}

impl Drop for Method {
    fn drop(&mut self) {
        crate::object::dispose(std::mem::take(&mut self.owner));
    }
}

impl HostObject for Method {
    fn type_name(&self) -> &'static str {
        "builtin_function_or_method"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, state: &State, args: Args) -> Result<Object> {
        self.owner.call_method(state, &self.name, args)
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<built-in method {} of {} object>", self.name, self.owner.type_name()))
    }
}
