//! Arguments as people type them.

use rocksalt_value::Value;

use super::Arguments;

impl Arguments {
    /// Sorts words into positional arguments and keywords, and types each.
    pub fn from_words(words: &[impl AsRef<str>]) -> Self {
        let mut arguments = Self::default();
        for word in words.iter().map(AsRef::as_ref) {
            match split_keyword(word) {
                Some((name, text)) => drop(arguments.named.insert(name, typed(text))),
                None => arguments.positional.push(typed(word)),
            }
        }
        arguments
    }
}

/// Splits `name=value`. `a==b` and `two words=1` are not keywords.
pub fn split_keyword(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let is_name = starts_well && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    // Salt's pattern stops at a line break, unless that ends the word.
    let value = value.strip_suffix('\n').unwrap_or(value);
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

/// Reads a word as YAML, but keeps as text what only looks like YAML by accident.
pub fn typed(word: &str) -> Value {
    let trimmed = word.trim();
    let grouped_digits = word.contains('_') && trimmed.chars().all(|c| c.is_ascii_digit() || c == '_');
    if matches!(trimmed, "" | "---" | "...") || grouped_digits || word.contains(['\t', '\r', '\n']) {
        return word.into();
    }
    if word == "None" {
        return Value::None;
    }
    let Ok(value) = rocksalt_yaml::load_str(word) else { return word.into() };
    let meant = match &value {
        Value::Str(_) | Value::None if word.contains('#') => false,
        _ if word.contains('#') => true,
        Value::Map(_) => word.starts_with('{'),
        Value::List(_) => word.starts_with('['),
        Value::Str(text) => !(text.is_empty() && word == "|"),
        other => other.is_none() || other.as_float().is_some(),
    };
    if meant { value } else { word.into() }
}
