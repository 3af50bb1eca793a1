//! The tag and text with which each scalar is dumped.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rocksalt_value::{Value, float_repr};

use crate::resolve::Tag;

/// Gives `None` for a collection.
pub(crate) fn represent(value: &Value) -> Option<(Tag, Cow<'_, str>)> {
    Some(match value {
        Value::None => (Tag::Null, "null".into()),
        Value::Bool(flag) => (Tag::Bool, if *flag { "true" } else { "false" }.into()),
        Value::Int(_) | Value::BigInt(_) => (Tag::Int, value.to_string().into()),
        Value::Float(number) => (Tag::Float, float(*number)),
        Value::Str(text) => (Tag::Str, Cow::Borrowed(&**text)),
        // 57 bytes make a line of 76 characters.
        Value::Bytes(bytes) => (Tag::Binary, bytes.chunks(57).map(|line| STANDARD.encode(line) + "\n").collect()),
        Value::Date(_) | Value::DateTime(_) => (Tag::Timestamp, value.to_string().into()),
        Value::List(_) | Value::Tuple(_) | Value::Set(_) | Value::Map(_) => return None,
    })
}

fn float(number: f64) -> Cow<'static, str> {
    let text = float_repr(number);
    match text.as_str() {
        "nan" => ".nan".into(),
        "inf" => ".inf".into(),
        "-inf" => "-.inf".into(),
        _ if text.contains('.') => text.into(),
        // Without a point, YAML 1.1 would read `1e+20` as text.
        _ => text.replacen('e', ".0e", 1).into(),
    }
}
