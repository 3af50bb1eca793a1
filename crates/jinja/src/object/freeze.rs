//! Between immutable values and mutable objects.

use std::sync::Arc;

use rocksalt_value::Value;

use super::tracking::Watch;
use crate::python::sets::is_like_a_set;
use crate::{Dict, Error, List, Object, Result, limits};

/// Turns what is not data, such as an undefined value or a macro, into a value.
pub(super) type Fallback<'a> = &'a dyn Fn(&Object) -> Result<Value>;

impl Object {
    /// A fresh object. Its lists and dicts are thawed when they are reached, each to an object of its own.
    pub fn thaw(value: &Value) -> Self {
        match value {
            Value::None => Self::None,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::BigInt(number) => Self::BigInt(Arc::clone(number)),
            Value::Float(number) => Self::Float(*number),
            Value::Str(text) => Self::Str(Arc::clone(text)),
            Value::Bytes(bytes) => Self::Bytes(Arc::clone(bytes)),
            Value::Date(date) => Self::Date(*date),
            Value::DateTime(moment) => Self::DateTime(*moment),
            Value::List(items) => Self::List(List::thaw(items.clone())),
            Value::Tuple(items) => Self::Tuple(List::thaw(items.clone())),
            Value::Set(members) => Self::set(members.iter().cloned()),
            Value::Map(map) => Self::Dict(Dict::thaw(map.clone())),
        }
    }

    /// Thaws the child of a container, which is watched if its parent is.
    pub(super) fn thaw_inside(value: &Value, parent: &Watch) -> Self {
        let object = Self::thaw(value);
        if let Some(watch) = object.watch().filter(|_| parent.is_on()) {
            watch.start();
        }
        object
    }

    pub(super) fn watch(&self) -> Option<&Watch> {
        match self {
            Self::List(items) | Self::Tuple(items) => Some(items.watch()),
            Self::Set(dict) | Self::Dict(dict) => Some(dict.watch()),
            _ => None,
        }
    }

    pub(crate) fn is_container(&self) -> bool {
        self.watch().is_some()
    }

    /// Whether this is a scalar that a [`Value`] holds without loss.
    pub(super) fn is_plain(&self) -> bool {
        !self.is_container()
            && !matches!(self, Self::Markup(_) | Self::Captured(_) | Self::Undefined(_) | Self::Host(_))
    }

    pub(super) fn to_plain(&self) -> Option<Value> {
        if self.is_plain() { self.to_scalar() } else { None }
    }

    /// The value of anything but a container, a host object or an undefined value.
    pub(crate) fn to_scalar(&self) -> Option<Value> {
        Some(match self {
            Self::None => Value::None,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::BigInt(number) => Value::BigInt(Arc::clone(number)),
            Self::Float(number) => Value::Float(*number),
            Self::Bytes(bytes) => Value::Bytes(Arc::clone(bytes)),
            Self::Date(date) => Value::Date(*date),
            Self::DateTime(moment) => Value::DateTime(*moment),
            _ => Value::Str(Arc::clone(self.as_shared_str()?)),
        })
    }

    /// The object's present value, with origins. What has not been changed keeps its `identity()`.
    ///
    /// Ranges, views and iterators become lists, and a lenient undefined value becomes `None`.
    pub fn freeze(&self) -> Result<Value> {
        self.freeze_with(&|other| match other {
            Self::Undefined(_) => other.check_defined().map(|()| Value::None),
            _ => Err(other.misused("object is not plain data")),
        })
    }

    /// Like [`Object::freeze`], and `fallback` decides on undefined values and on objects that are not data.
    pub fn freeze_with(&self, fallback: &dyn Fn(&Object) -> Result<Value>) -> Result<Value> {
        match self {
            Self::List(items) => limits::nested(|| items.freeze(fallback)).map(Value::List),
            Self::Tuple(items) => limits::nested(|| items.freeze(fallback)).map(Value::Tuple),
            Self::Dict(dict) => limits::nested(|| dict.freeze(fallback)).map(Value::Map),
            Self::Set(members) => Ok(Value::Set(members.keys().into())),
            Self::Host(object) => match object.iterate() {
                Some(items) => limits::nested(|| items.map(|item| item?.freeze_with(fallback)).collect()),
                None => fallback(self),
            },
            _ => self.to_scalar().map_or_else(|| fallback(self), Ok),
        }
    }

    /// A key to search with, or `None` for an object that Python can hash but that no dict here can hold.
    pub(crate) fn to_search_key(&self) -> Result<Option<Value>> {
        match self {
            Self::Undefined(_) => self.check_defined().map(|()| None),
            Self::Host(_) if !is_like_a_set(self) => Ok(None),
            _ => self.to_key().map(Some),
        }
    }

    /// The object as a dict's key or a set's member.
    pub fn to_key(&self) -> Result<Value> {
        match self {
            Self::Tuple(items) => {
                limits::nested(|| items.to_vec().iter().map(Self::to_key).collect::<Result<_>>().map(Value::Tuple))
            }
            Self::Undefined(undefined) => Err(undefined.error()),
            _ => self.to_scalar().ok_or_else(|| Error::wrong_type(format!("unhashable type: '{}'", self.type_name()))),
        }
    }
}

/// Whether a newly frozen value can be told from an older one, without walking either.
pub(super) fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Map(left), Value::Map(right)) => left.identity() == right.identity(),
        (Value::List(left), Value::List(right)) | (Value::Tuple(left), Value::Tuple(right)) => {
            left.identity() == right.identity()
        }
        _ => std::mem::discriminant(left) == std::mem::discriminant(right) && left == right,
    }
}
