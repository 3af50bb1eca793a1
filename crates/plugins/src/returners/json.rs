//! Any return as JSON, also one with values for which JSON has no form.

use std::fmt::Write;

use rocksalt_core::{Error, MASK, Result, Value};
use rocksalt_pycompat::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As Python writes it, with a bare `NaN`.
    Python,
    /// PostgreSQL takes neither that nor a NUL character.
    Jsonb,
}

impl Dialect {
    pub fn dump(self, value: &Value) -> Result<String> {
        let options = json::Options { ensure_ascii: false, ..Default::default() };
        json::dumps(&self.fitted(value), &options).map_err(|error| Error::exception("ValueError", error.message))
    }

    pub fn text(self, value: &Value) -> String {
        let text = match value {
            Value::Bytes(bytes) => decoded(bytes),
            other => other.to_string(),
        };
        if self == Self::Jsonb { text.replace('\0', "\u{fffd}") } else { text }
    }

    fn fitted(self, value: &Value) -> Value {
        match value {
            Value::Float(number) if self == Self::Jsonb && !number.is_finite() => self.text(value).into(),
            Value::Str(text) if !text.contains('\0') => value.clone(),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => value.clone(),
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
                items.iter().map(|item| self.fitted(item)).collect()
            }
            Value::Map(map) => Value::Map(map.iter().map(|(key, item)| self.entry(key, item)).collect()),
            Value::Str(_) | Value::Bytes(_) | Value::Date(_) | Value::DateTime(_) => self.text(value).into(),
        }
    }

    fn entry(self, key: &Value, item: &Value) -> (Value, Value) {
        let mut item = self.fitted(item);
        // The database's own password may come with a job.
        if key == "ret_kwargs"
            && let Some(password) = item.as_map_mut().and_then(|settings| settings.get_mut("pass"))
        {
            *password = MASK.into();
        }
        (if matches!(key, Value::Tuple(_)) { self.text(key).into() } else { self.fitted(key) }, item)
    }
}

/// Bytes that are not UTF-8 become `\xff`.
fn decoded(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn every_value_has_a_form() {
        let odd = map! {
            "a\0" => list![f64::NAN, Value::bytes(*b"\xc3\xa9\xff\0"), "\\u0000"],
            Value::Tuple(list![1]) => Value::Set(list![2]), 3 => (), "ret_kwargs" => map! { "pass" => "secret" },
        };
        let rest = r#""\\u0000"], "(1,)": [2], "3": null, "ret_kwargs": {"pass": "**********"}}"#;
        let dumped = |dialect: Dialect| dialect.dump(&odd.clone().into()).unwrap();
        assert_eq!(dumped(Dialect::Python), format!(r#"{{"a\u0000": [NaN, "é\\xff\u0000", {rest}"#));
        assert_eq!(dumped(Dialect::Jsonb), format!(r#"{{"a�": ["nan", "é\\xff�", {rest}"#));
    }
}
