use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{BigInt, List, Map, Value};

macro_rules! from {
    ($($type:ty),+ => |$given:pat_param| $value:expr) => {
        $(impl From<$type> for Value {
            #[inline]
            fn from($given: $type) -> Self {
                $value
            }
        })+
    };
}

from!(() => |()| Value::None);
from!(bool => |flag| Value::Bool(flag));
from!(i64 => |number| Value::Int(number));
from!(i32, u8, u16, u32 => |number| Value::Int(number.into()));
from!(u64, usize, i128, u128 => |number| i64::try_from(number).map_or_else(|_| BigInt::from(number).into(), Value::Int));
from!(BigInt => |number| i64::try_from(&number).map_or_else(|_| Value::BigInt(Arc::new(number)), Value::Int));
from!(f64 => |number| Value::Float(number));
from!(&str, String, Cow<'_, str> => |text| Value::Str(text.into()));
from!(&String => |text| text.as_str().into());
from!(Arc<str> => |text| Value::Str(text));
from!(&Path, PathBuf, &PathBuf => |path| path.to_string_lossy().into());
from!(List => |items| Value::List(items));
from!(Map => |map| Value::Map(map));
from!(&Value => |value| value.clone());

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<K: Into<Value>, V: Into<Value>> From<BTreeMap<K, V>> for Value {
    fn from(entries: BTreeMap<K, V>) -> Self {
        Value::Map(entries.into_iter().collect())
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().collect())
    }
}
