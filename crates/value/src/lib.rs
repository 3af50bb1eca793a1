//! Python's data model, with origins. No I/O happens here.
//!
//! A [`Value`] is cheap to clone and can be shared between threads. Lists and maps are copied on
//! write, so changing one never changes its clones. They also remember where each item was written.

mod compare;
mod convert;
mod display;
mod list;
mod map;
mod slots;

use std::sync::Arc;

pub use display::{Repr, float_repr, is_printable, str_repr};
pub use jiff::civil::{Date, DateTime};
pub use list::List;
pub use map::{Key, Map, Origin, Overridden};
pub use num_bigint::BigInt;

/// Equality and hashing are Python's, so `1 == 1.0 == True`. `Display` is Python's `str()`.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only for what does not fit an `Int`: build it with `Value::from`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Arc<str>),
    Bytes(Arc<[u8]>),
    List(List),
    Tuple(List),
    /// Distinct items, in the order that they were added.
    Set(List),
    Map(Map),
    Date(Date),
    DateTime(DateTime),
}

impl Value {
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Bytes(bytes.into())
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Whether this is a list, a tuple, a set or a map.
    #[inline]
    pub fn is_container(&self) -> bool {
        matches!(self, Self::List(_) | Self::Tuple(_) | Self::Set(_) | Self::Map(_))
    }

    /// Python's `bool()`.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::BigInt(_) | Self::Date(_) | Self::DateTime(_) => true,
        }
    }

    /// The name of the Python type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Set(_) => "set",
            Self::Map(_) => "dict",
            Self::Date(_) => "date",
            Self::DateTime(_) => "datetime",
        }
    }

    /// Only for `True` and `False` themselves; see also [`Value::is_truthy`].
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// For an `Int`, and not for a `Bool`.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// For any number, a `Bool` too.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Bool(flag) => Some(f64::from(*flag)),
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(number) => num_traits::ToPrimitive::to_f64(&**number),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// For a list or a tuple.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(items) | Self::Tuple(items) = self { Some(items) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The value under `key`, if this is a map that has it.
    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The items of a list, tuple or set; nothing for `None`; else the value alone.
    pub fn one_or_many(&self) -> &[Value] {
        match self {
            Self::None => &[],
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    /// Whether Python allows this as a key.
    pub fn is_hashable(&self) -> bool {
        match self {
            Self::List(_) | Self::Set(_) | Self::Map(_) => false,
            Self::Tuple(items) => items.iter().all(Self::is_hashable),
            _ => true,
        }
    }

    /// Displays as Python's `repr()`.
    pub fn repr(&self) -> Repr<'_> {
        Repr(self)
    }
}

/// Builds a [`Map`]: `map! { "old" => 1, "new" => "two" }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as ::std::iter::FromIterator<($crate::Value, $crate::Value)>>::from_iter([
            $(($crate::Value::from($key), $crate::Value::from($value))),*
        ])
    };
}

/// Builds a [`List`]: `list![1, "two"]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::List::from(::std::vec![$($crate::Value::from($item)),*])
    };
}
