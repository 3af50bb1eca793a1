//! printf-style formatting.

use std::slice;

use rocksalt_value::Value;

use super::float::{float_digits, is_negative};
use super::{character, convert, integer_digits, number_prefix, take_count, take_one_of, truncated};
use crate::error::{bounded, bounded_growth};
use crate::number::{float_to_int, to_float};
use crate::text::{ljust, rjust};
use crate::{Error, Result};

/// Python's `template % arguments`. A tuple is several arguments, and anything else is one.
pub fn percent_format(template: &str, arguments: &Value) -> Result<String> {
    let mut unused = if let Value::Tuple(items) = arguments { items.iter() } else { slice::from_ref(arguments).iter() };
    let mut out = String::with_capacity(template.len());
    let mut rest = template;
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        rest = after;
        if take_one_of(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        if rest.starts_with('(') {
            unused = slice::from_ref(take_keyed(&mut rest, arguments)?).iter();
        }
        let field = Field::parse(&mut rest, &mut unused)?;
        let value = next_argument(&mut unused)?;
        if !"sracdiuoxXeEfFgG".contains(field.kind) {
            let (shown, code) = (if matches!(field.kind, ' '..='~') { field.kind } else { '?' }, u32::from(field.kind));
            let index = template[..template.len() - rest.len()].chars().count() - 1;
            return Err(Error::value_error(format!(
                "unsupported format character '{shown}' ({code:#x}) at index {index}"
            )));
        }
        out += &field.format(value)?;
        bounded_growth(template.len(), out.len())?;
    }
    // Python lets anything that can be indexed go unused.
    if unused.next().is_some() && !matches!(arguments, Value::Map(_) | Value::List(_) | Value::Bytes(_)) {
        return Err(Error::type_error("not all arguments converted during string formatting"));
    }
    Ok(out + rest)
}

fn next_argument<'v>(unused: &mut slice::Iter<'v, Value>) -> Result<&'v Value> {
    unused.next().ok_or_else(|| Error::type_error("not enough arguments for format string"))
}

/// Takes `(key)`, and looks it up.
fn take_keyed<'v>(rest: &mut &str, arguments: &'v Value) -> Result<&'v Value> {
    let map = arguments.as_map().ok_or_else(|| Error::type_error("format requires a mapping"))?;
    let mut depth = 0;
    let close = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    let close = close.ok_or_else(|| Error::value_error("incomplete format key"))?;
    let key = &rest[1..close];
    *rest = &rest[close + 1..];
    map.get(key).ok_or_else(|| Error::missing_key(&key.into()))
}

struct Field {
    flags: String,
    width: usize,
    precision: Option<usize>,
    kind: char,
}

impl Field {
    fn parse(rest: &mut &str, unused: &mut slice::Iter<'_, Value>) -> Result<Self> {
        let mut flags: String = std::iter::from_fn(|| take_one_of(rest, "-+ #0")).collect();
        let mut count = |rest: &mut &str| match take_one_of(rest, "*") {
            Some(_) => next_argument(unused)?.as_int().ok_or_else(|| Error::type_error("* wants int")),
            None => Ok(take_count(rest)?.unwrap_or(0) as i64),
        };
        let width = count(rest)?;
        flags.extend((width < 0).then_some('-'));
        let precision = take_one_of(rest, ".").map(|_| bounded(count(rest)?.max(0) as usize)).transpose()?;
        take_one_of(rest, "hlL");
        let kind = rest.chars().next().ok_or_else(|| Error::value_error("incomplete format"))?;
        *rest = &rest[kind.len_utf8()..];
        Ok(Self { flags, width: bounded(width.unsigned_abs() as usize)?, precision, kind })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn format(&self, value: &Value) -> Result<String> {
        let text = match (self.kind, value) {
            ('s' | 'r' | 'a', _) => {
                truncated(&convert(value, self.kind).unwrap_or_default(), self.precision).to_owned()
            }
            ('c', Value::Str(text)) if text.chars().count() == 1 => text.to_string(),
            ('c', Value::Bool(_) | Value::Int(_) | Value::BigInt(_)) => character(value)?.to_string(),
            ('c', _) => return Err(Error::type_error("%c requires int or char")),
            ('d' | 'i' | 'u', Value::Float(number)) => self.integer(&float_to_int(*number)?)?,
            ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => self.integer(value)?,
            _ => {
                let number = to_float(value)?;
                self.signed(
                    is_negative(number),
                    &float_digits(number, Some(self.kind), self.precision, self.has('#'))?,
                )?
            }
        };
        if self.has('-') { ljust(&text, self.width, ' ') } else { rjust(&text, self.width, ' ') }
    }

    fn integer(&self, value: &Value) -> Result<String> {
        let (negative, digits) = integer_digits(value, self.kind).ok_or_else(|| {
            let wanted = if "oxX".contains(self.kind) { "an integer" } else { "a real number" };
            Error::type_error(format!("%{} format: {wanted} is required, not {}", self.kind, value.type_name()))
        })?;
        self.signed(negative, &rjust(&digits, self.precision.unwrap_or(0), '0')?)
    }

    fn signed(&self, negative: bool, digits: &str) -> Result<String> {
        let sign = ['+', ' '].into_iter().find(|sign| self.has(*sign));
        let prefix = number_prefix(negative, sign, self.kind, self.has('#'));
        let width = if self.has('0') && !self.has('-') { self.width.saturating_sub(prefix.len()) } else { 0 };
        Ok(prefix + &rjust(digits, width, '0')?)
    }
}
