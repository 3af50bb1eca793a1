//! Python's `str()` and `repr()`.

use std::fmt::{self, Display, Formatter, Write};

use unicode_general_category::{GeneralCategory, get_general_category};

use crate::{DateTime, Value};

/// Displays a value as Python's `repr()` does.
pub struct Repr<'a>(pub(crate) &'a Value);

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.pad(text),
            Self::Date(date) => date.fmt(f),
            Self::DateTime(moment) if microsecond(moment) == 0 => moment.strftime("%Y-%m-%d %H:%M:%S").fmt(f),
            Self::DateTime(moment) => moment.strftime("%Y-%m-%d %H:%M:%S.%6f").fmt(f),
            other => other.repr().fmt(f),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.repr().fmt(f)
    }
}

impl Display for Repr<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::None => f.write_str("None"),
            Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Value::Int(number) => write!(f, "{number}"),
            Value::BigInt(number) => write!(f, "{number}"),
            Value::Float(number) => f.write_str(&float_repr(*number)),
            Value::Str(text) => f.write_str(&str_repr(text)),
            Value::Bytes(bytes) => {
                write!(f, "b{}", quoted(bytes.iter().map(|byte| char::from(*byte)), |c| matches!(c, ' '..='~')))
            }
            Value::List(items) => sequence(f, "[", items, "]"),
            Value::Tuple(items) => sequence(f, "(", items, if items.len() == 1 { ",)" } else { ")" }),
            Value::Set(items) if items.is_empty() => f.write_str("set()"),
            Value::Set(items) => sequence(f, "{", items, "}"),
            Value::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", if index == 0 { "" } else { ", " }, key.repr(), value.repr())?;
                }
                f.write_char('}')
            }
            Value::Date(date) => write!(f, "datetime.date({}, {}, {})", date.year(), date.month(), date.day()),
            Value::DateTime(moment) => {
                write!(f, "datetime.datetime({}", moment.strftime("%-Y, %-m, %-d, %-H, %-M"))?;
                match (moment.second(), microsecond(moment)) {
                    (0, 0) => f.write_char(')'),
                    (second, 0) => write!(f, ", {second})"),
                    (second, fraction) => write!(f, ", {second}, {fraction})"),
                }
            }
        }
    }
}

fn microsecond(moment: &DateTime) -> i32 {
    moment.subsec_nanosecond() / 1000
}

fn sequence(f: &mut Formatter<'_>, open: &str, items: &[Value], close: &str) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.iter().enumerate() {
        write!(f, "{}{}", if index == 0 { "" } else { ", " }, item.repr())?;
    }
    f.write_str(close)
}

/// Python's `repr()` of a float.
pub fn float_repr(number: f64) -> String {
    // Rust's debug form has the same digits, and turns to an exponent at the same sizes.
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}

/// Python's `repr()` of a string.
pub fn str_repr(text: &str) -> String {
    quoted(text.chars(), is_printable)
}

/// Python's `str.isprintable()`, for one character.
pub fn is_printable(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, SpaceSeparator, Unassigned};
    matches!(character, ' '..='~')
        || !matches!(
            get_general_category(character),
            Control | Format | PrivateUse | Unassigned | LineSeparator | ParagraphSeparator | SpaceSeparator
        )
}

fn quoted(text: impl Iterator<Item = char> + Clone, printable: fn(char) -> bool) -> String {
    let has = |quote| text.clone().any(|c| c == quote);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for character in text {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == quote || character == '\\' => out.extend(['\\', character]),
            _ if printable(character) => out.push(character),
            '\0'..='\u{ff}' => out += &format!("\\x{:02x}", u32::from(character)),
            '\u{100}'..='\u{ffff}' => out += &format!("\\u{:04x}", u32::from(character)),
            _ => out += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    out.push(quote);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 1e15, 1e16, 0.0001, 0.000_015, f64::NAN, f64::NEG_INFINITY].map(float_repr);
        assert_eq!(printed, ["1.0", "1000000000000000.0", "1e+16", "0.0001", "1.5e-05", "nan", "-inf"]);
    }

    #[test]
    fn strings_choose_their_quotes_and_escapes() {
        assert_eq!(str_repr("it's é\u{a0}\n"), r#""it's é\xa0\n""#);
        assert_eq!(Value::bytes(*b"'\"\xff").to_string(), r#"b'\'"\xff'"#);
    }
}
