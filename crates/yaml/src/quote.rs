//! The template filters that write one scalar.

use rocksalt_value::Value;

use crate::Error;
use crate::represent::represent;
use crate::resolve::Tag;

/// `text` in double quotes, on one line and in ASCII.
pub fn yaml_dquote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match (short_escape(character), u32::from(character)) {
            (Some(letter), _) => quoted.extend(['\\', letter]),
            (None, 0x20..=0x7e) => quoted.push(character),
            (None, code @ ..=0xff) => quoted += &format!("\\x{code:02X}"),
            (None, code @ ..=0xffff) => quoted += &format!("\\u{code:04X}"),
            (None, code) => quoted += &format!("\\U{code:08X}"),
        }
    }
    quoted + "\""
}

fn short_escape(character: char) -> Option<char> {
    Some(match character {
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '"' | '\\' => character,
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        _ => return None,
    })
}

/// `text` in single quotes.
pub fn yaml_squote(text: &str) -> String {
    let mut quoted = String::from('\'');
    for character in text.chars() {
        // Loading folds the first of a run of line breaks away, so there has to be one more.
        let starts_breaks = character == '\n' && !quoted.ends_with(['\n', '\u{85}', '\u{2028}', '\u{2029}']);
        if character == '\'' || starts_breaks {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

/// A scalar as YAML, with text always in double quotes.
pub fn yaml_encode(value: &Value) -> Result<String, Error> {
    match represent(value) {
        Some((Tag::Str, text)) => Ok(yaml_dquote(&text)),
        Some((_, text)) => Ok(text.into_owned()),
        None => Err(Error::dump(format!(
            "yaml_encode() only works with YAML scalar data; failed for <class '{}'>",
            value.type_name()
        ))),
    }
}
