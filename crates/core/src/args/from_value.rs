use std::path::PathBuf;

use rocksalt_value::{List, Map, Value};

/// A type that an argument can have. Conversions are as forgiving as Salt's own code tends to be.
pub trait FromValue: Sized {
    /// Completes "must be ...".
    const EXPECTED: &'static str;

    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! from_value {
    ($($type:ty),+: $expected:literal, |$value:ident| $convert:expr) => {
        $(impl FromValue for $type {
            const EXPECTED: &'static str = $expected;

            fn from_value($value: &Value) -> Option<Self> {
                $convert
            }
        })+
    };
}

from_value!(Value: "anything", |value| Some(value.clone()));
from_value!(bool: "true or false", |value| Some(value.is_truthy()));
from_value!(Map: "a dictionary", |value| value.as_map().cloned());
from_value!(List: "a list", |value| value.as_list().cloned());
from_value!(PathBuf: "a path", |value| String::from_value(value).map(PathBuf::from));
from_value!(f64: "a number", |value| value.as_float().or_else(|| value.as_str()?.trim().parse().ok()));
from_value!(String: "a string", |value| match value {
    Value::Str(text) => Some(String::from(&**text)),
    Value::Bytes(bytes) => String::from_utf8(bytes.to_vec()).ok(),
    Value::None | Value::List(_) | Value::Tuple(_) | Value::Set(_) | Value::Map(_) => None,
    scalar => Some(scalar.to_string()),
});
from_value!(i32, i64, u32, u64, usize: "a whole number", |value| match value {
    Value::Int(number) => Self::try_from(i128::from(*number)).ok(),
    Value::Bool(flag) => Some(Self::from(*flag)),
    Value::Float(number) if number.fract() == 0.0 => Self::try_from(*number as i128).ok(),
    Value::Str(text) => text.trim().parse().ok(),
    _ => None,
});

impl<T: FromValue> FromValue for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn from_value(value: &Value) -> Option<Self> {
        if value.is_none() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// One item stands for a list of one, and `None` for an empty list.
impl<T: FromValue> FromValue for Vec<T> {
    const EXPECTED: &'static str = "one value or a list of plain values";

    fn from_value(value: &Value) -> Option<Self> {
        value.one_or_many().iter().map(T::from_value).collect()
    }
}
