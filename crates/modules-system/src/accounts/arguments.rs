//! Types of arguments that formulas leave out by passing `''` or `False`.

use rocksalt_core::{FromValue, Value};

/// A text, or nothing for any value that Python takes for false.
#[derive(Clone, Default)]
pub struct Text(pub Option<String>);

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl FromValue for Text {
    const EXPECTED: &'static str = String::EXPECTED;

    fn from_value(value: &Value) -> Option<Self> {
        if value.is_truthy() { Option::from_value(value).map(Self) } else { Some(Self(None)) }
    }
}

/// A whole number, or nothing for `''` and `False`.
#[derive(Clone, Copy, Default)]
pub struct Number(pub Option<i64>);

impl Number {
    pub fn nonzero(self) -> Option<i64> {
        self.0.filter(|&number| number != 0)
    }
}

impl FromValue for Number {
    const EXPECTED: &'static str = i64::EXPECTED;

    fn from_value(value: &Value) -> Option<Self> {
        if *value == "" || value.as_bool() == Some(false) {
            Some(Self(None))
        } else {
            Option::from_value(value).map(Self)
        }
    }
}

/// A list of names, or a text with commas between them.
#[derive(Clone, Default)]
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    const EXPECTED: &'static str = "a list of names";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            _ if !value.is_truthy() => Some(Self::default()),
            Value::Str(_) => Some(Self(crate::split_input(value))),
            Value::Map(names) => names.keys().map(String::from_value).collect::<Option<_>>().map(Self),
            _ => Vec::from_value(value).map(Self),
        }
    }
}

/// The names, of which there are none if the argument was left out.
pub fn listed(names: &Option<Names>) -> &[String] {
    names.as_ref().map_or(&[], |names| &names.0)
}
