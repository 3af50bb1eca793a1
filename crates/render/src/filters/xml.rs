//! The `xml` filter: a dictionary's scalars are attributes, and its lists and dictionaries are child elements.

use rocksalt_core::Value;
use rocksalt_jinja::{Error, Result};

pub fn write(data: &Value) -> Result<String> {
    let root = data.as_map().and_then(|map| map.iter().next_back());
    let (tag, content) = root.filter(|(_, content)| content.as_list().is_none()).ok_or_else(not_xml)?;
    let mut out = String::from("<?xml version=\"1.0\" ?>\n");
    element(tag, content, 0, &mut out)?;
    Ok(out)
}

fn not_xml() -> Error {
    Error::runtime("Value is not a dict or list. Cannot render as XML")
}

fn is_nested(value: &Value) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

fn element(tag: &Value, content: &Value, depth: usize, out: &mut String) -> Result<()> {
    let (indent, name) = (" ".repeat(depth), name(tag)?);
    match content {
        Value::List(items) => return items.iter().try_for_each(|item| element(tag, item, depth, out)),
        Value::Map(map) => {
            *out += &format!("{indent}<{name}");
            for (key, value) in map.iter().filter(|(_, value)| !is_nested(value)) {
                *out += &format!(" {}=\"{}\"", self::name(key)?, escaped(value));
            }
            if map.values().any(is_nested) {
                *out += ">\n";
                for (key, value) in map.iter().filter(|(_, value)| is_nested(value)) {
                    element(key, value, depth + 1, out)?;
                }
                *out += &format!("{indent}</{name}>\n");
            } else {
                *out += "/>\n";
            }
        }
        Value::None => return Err(not_xml()),
        empty if *empty == "" => *out += &format!("{indent}<{name}/>\n"),
        text => *out += &format!("{indent}<{name}>{}</{name}>\n", escaped(text)),
    }
    Ok(())
}

fn name(key: &Value) -> Result<&str> {
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
    };
    key.as_str().filter(is_name).ok_or_else(|| Error::wrong_value(format!("the key {} is no XML name", key.repr())))
}

fn escaped(value: &Value) -> String {
    value.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('>', "&gt;")
}
