//! Python's `is`, `==`, `<` and `in`.

use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::Arc;

use crate::python::sets::is_like_a_set;
use crate::{Dict, Error, List, Object, Result, limits};

impl Object {
    /// Python's `is`. Equal numbers and strings of one type count as the same object.
    pub fn is(&self, other: &Object) -> bool {
        match (self, other) {
            (Self::List(left), Self::List(right)) => left.address() == right.address(),
            (Self::Tuple(left), Self::Tuple(right)) => {
                left.address() == right.address() || left.is_empty() && right.is_empty()
            }
            (Self::Dict(left), Self::Dict(right)) | (Self::Set(left), Self::Set(right)) => {
                left.address() == right.address()
            }
            (Self::Undefined(left), Self::Undefined(right)) => Rc::ptr_eq(left, right),
            (Self::Host(left), Self::Host(right)) => Rc::ptr_eq(left, right),
            _ => {
                self.type_name() == other.type_name() && self.to_scalar().is_some_and(|v| other.to_scalar() == Some(v))
            }
        }
    }

    /// Python's `==`.
    pub fn equals(&self, other: &Object) -> Result<bool> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => Ok(left == right),
            (Self::Str(left), Self::Str(right)) => {
                limits::spend(left.len().min(right.len()) / 1024)?;
                Ok(Arc::ptr_eq(left, right) || left == right)
            }
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                Ok(left.len() == right.len() && first_difference(left, right)?.is_none())
            }
            (Self::Dict(left), Self::Dict(right)) | (Self::Set(left), Self::Set(right)) => dicts_equal(left, right),
            (Self::Undefined(_), _) | (_, Self::Undefined(_)) => {
                self.check_defined()?;
                other.check_defined()?;
                Ok(self.is_undefined() && other.is_undefined())
            }
            (Self::Host(object), rest) | (rest, Self::Host(object)) => Ok(self.is(other) || object.equals(rest)?),
            _ => Ok(self.to_scalar().is_some_and(|left| other.to_scalar() == Some(left))),
        }
    }

    /// How containers compare their items: an object always equals itself.
    pub(crate) fn matches(&self, other: &Object) -> Result<bool> {
        Ok(!self.is_plain() && self.is(other) || self.equals(other)?)
    }

    /// Python's ordering, for the operator `symbol`. It is `None` for NaN, and for sets where neither holds the other.
    pub fn compare(&self, other: &Object, symbol: &str) -> Result<Option<Ordering>> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => return Ok(Some(left.cmp(right))),
            (Self::Str(left), Self::Str(right)) => return Ok(Some(left.cmp(right))),
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                return match first_difference(left, right)? {
                    Some((left, right)) => limits::nested(|| left.compare(&right, symbol)),
                    None => Ok(Some(left.len().cmp(&right.len()))),
                };
            }
            _ if is_like_a_set(self) && is_like_a_set(other) => {
                let order = self.length()?.cmp(&other.length()?);
                let (small, large) = if order.is_lt() { (self, other) } else { (other, self) };
                return Ok(small.is_within(large)?.then_some(order));
            }
            (Self::Undefined(undefined), _) | (_, Self::Undefined(undefined)) => return Err(undefined.error()),
            (Self::Host(object), _) if object.order(other).is_some() => return Ok(object.order(other)),
            _ => {}
        }
        if let (Some(left), Some(right)) = (self.to_scalar(), other.to_scalar()) {
            let order = left.compare(&right);
            if order.is_some() || left.as_float().is_some() && right.as_float().is_some() {
                return Ok(order);
            }
        }
        let (left, right) = (self.type_name(), other.type_name());
        Err(Error::wrong_type(format!("'{symbol}' not supported between instances of '{left}' and '{right}'")))
    }

    /// Whether each item of this is in `other`.
    pub(crate) fn is_within(&self, other: &Object) -> Result<bool> {
        self.to_vec()?.iter().try_fold(true, |within, item| Ok(within && other.contains(item)?))
    }

    /// Python's `item in self`.
    pub fn contains(&self, item: &Object) -> Result<bool> {
        if let Some(text) = self.as_str() {
            limits::spend(text.len() / 1024)?;
            let complaint = || format!("'in <string>' requires string as left operand, not {}", item.type_name());
            return item.as_str().map(|part| text.contains(part)).ok_or_else(|| Error::wrong_type(complaint()));
        }
        match (self, item) {
            (Self::Dict(dict) | Self::Set(dict), _) => {
                return Ok(item.to_search_key()?.is_some_and(|key| dict.contains(&key)));
            }
            (Self::Bytes(bytes), Self::Bytes(part)) => return Ok(memchr::memmem::find(bytes, part).is_some()),
            (Self::Bytes(_), _) if item.as_int().is_none() => {
                return Err(Error::wrong_type(format!("a bytes-like object is required, not '{}'", item.type_name())));
            }
            (Self::Host(object), _) => {
                if let Some(found) = object.contains(item)? {
                    return Ok(found);
                }
            }
            _ => self.check_defined()?,
        }
        let complaint = |_| Error::wrong_type(format!("argument of type '{}' is not iterable", self.type_name()));
        for (index, candidate) in self.iterate().map_err(complaint)?.enumerate() {
            limits::spend(usize::from(index % 8 == 7))?;
            if candidate?.matches(item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn first_difference(left: &List, right: &List) -> Result<Option<(Object, Object)>> {
    limits::nested(|| {
        for (index, (left, right)) in (0..).map_while(|index| left.get(index).zip(right.get(index))).enumerate() {
            limits::spend(usize::from(index % 8 == 7))?;
            if !left.matches(&right)? {
                return Ok(Some((left, right)));
            }
        }
        Ok(None)
    })
}

fn dicts_equal(left: &Dict, right: &Dict) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    limits::spend(left.len() / 2)?;
    limits::nested(|| {
        for (key, value) in left.entries() {
            if !right.get(&key).map_or(Ok(false), |other| value.matches(&other))? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}
