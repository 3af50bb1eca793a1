//! Python's three ways to format: `%`, `format()` and `str.format`.

mod float;
mod percent;
mod spec;
mod template;

use std::fmt::Write;

pub use percent::percent_format;
use rocksalt_value::Value;
pub use spec::format_value;
pub use template::str_format;

use crate::error::bounded;
use crate::{Error, Result};

/// Takes the width or precision that starts `rest`, if there is one.
fn take_count(rest: &mut &str) -> Result<Option<usize>> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    (!digits.is_empty()).then(|| bounded(digits.parse().unwrap_or(usize::MAX))).transpose()
}

/// Takes the first character of `rest`, if it is one of `choices`.
fn take_one_of(rest: &mut &str, choices: &str) -> Option<char> {
    rest.chars().next().filter(|c| choices.contains(*c)).inspect(|c| *rest = &rest[c.len_utf8()..])
}

/// `str()` for `s`, `repr()` for `r` and `ascii()` for `a`.
fn convert(value: &Value, conversion: char) -> Option<String> {
    match conversion {
        's' => Some(value.to_string()),
        'r' => Some(value.repr().to_string()),
        'a' => Some(value.repr().to_string().chars().fold(String::new(), |mut out, c| {
            _ = if c.is_ascii() { out.write_char(c) } else { out.write_str(&crate::codecs::backslashed(c)) };
            out
        })),
        _ => None,
    }
}

fn truncated(text: &str, precision: Option<usize>) -> &str {
    precision.and_then(|length| text.char_indices().nth(length)).map_or(text, |(end, _)| &text[..end])
}

/// An integer's sign and its digits in the base that `kind` names.
fn integer_digits(value: &Value, kind: char) -> Option<(bool, String)> {
    let radix = match kind {
        'b' => 2,
        'o' => 8,
        'x' | 'X' => 16,
        _ => 10,
    };
    let mut digits = crate::number::as_big_int(value)?.to_str_radix(radix);
    if kind == 'X' {
        digits.make_ascii_uppercase();
    }
    let negative = digits.starts_with('-');
    Some((negative, digits.split_off(usize::from(negative))))
}

/// What goes before a number's digits: its sign, and with `alternate` its base.
fn number_prefix(negative: bool, sign: Option<char>, kind: char, alternate: bool) -> String {
    let sign = if negative { Some('-') } else { sign.filter(|sign| *sign != '-') };
    let base = (alternate && "boxX".contains(kind)).then_some(['0', kind]);
    sign.into_iter().chain(base.into_iter().flatten()).collect()
}

fn character(code: &Value) -> Result<char> {
    let code = crate::number::as_big_int(code).and_then(|code| u32::try_from(code).ok());
    code.and_then(char::from_u32).ok_or_else(|| Error::new("OverflowError", "%c arg not in range(0x110000)"))
}
