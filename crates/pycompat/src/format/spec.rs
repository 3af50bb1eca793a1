//! The format specification mini-language.

use rocksalt_value::Value;

use super::float::{float_digits, is_negative};
use super::{character, integer_digits, number_prefix, take_count, take_one_of, truncated};
use crate::number::to_float;
use crate::text::pad;
use crate::{Error, Result, strftime};

/// Python's `format(value, spec)`.
pub fn format_value(value: &Value, spec: &str) -> Result<String> {
    match value {
        _ if spec.is_empty() => Ok(value.to_string()),
        Value::Str(text) => Spec::parse(spec, value)?.text(text),
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => Spec::parse(spec, value)?.integer(value),
        Value::Float(number) => Spec::parse(spec, value)?.float(*number),
        Value::Date(date) => Ok(strftime(spec, (*date).into())),
        Value::DateTime(moment) => Ok(strftime(spec, *moment)),
        _ => Err(Error::type_error(format!("unsupported format string passed to {}.__format__", value.type_name()))),
    }
}

struct Spec {
    fill: char,
    align: char,
    sign: Option<char>,
    no_negative_zero: bool,
    alternate: bool,
    width: usize,
    separator: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
    type_name: &'static str,
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::value_error(message))
}

impl Spec {
    fn parse(spec: &str, value: &Value) -> Result<Self> {
        let (type_name, is_text) = (value.type_name(), value.as_str().is_some());
        let mut rest = spec;
        let fill = spec.chars().next().filter(|_| spec.chars().nth(1).is_some_and(|second| "<>=^".contains(second)));
        rest = &rest[fill.map_or(0, char::len_utf8)..];
        let align = take_one_of(&mut rest, "<>=^");
        let sign = take_one_of(&mut rest, "+- ");
        let no_negative_zero = take_one_of(&mut rest, "z").is_some();
        let alternate = take_one_of(&mut rest, "#").is_some();
        let zero = if fill.is_none() { take_one_of(&mut rest, "0") } else { None };
        let width = take_count(&mut rest)?.unwrap_or(0);
        let separator = take_one_of(&mut rest, ",_");
        if separator.is_some_and(|first| rest.starts_with(if first == ',' { '_' } else { ',' })) {
            return refuse("Cannot specify both ',' and '_'.");
        }
        let precision = match take_one_of(&mut rest, ".") {
            Some(_) => Some(take_count(&mut rest)?.map_or_else(|| refuse("Format specifier missing precision"), Ok)?),
            None => None,
        };
        if rest.chars().count() > 1 {
            return refuse(format!("Invalid format specifier '{spec}' for object of type '{type_name}'"));
        }
        let kind = rest.chars().next().or(is_text.then_some('s'));
        if let (Some(separator), Some(kind)) = (separator, kind)
            && !("deEfFgG%".contains(kind) || (separator == '_' && "boxX".contains(kind)))
        {
            return refuse(format!("Cannot specify '{separator}' with '{kind}'."));
        }
        let number_align = if zero.is_some() { '=' } else { '>' };
        let (fill, align) = (fill.or(zero).unwrap_or(' '), align.unwrap_or(if is_text { '<' } else { number_align }));
        Ok(Self { fill, align, sign, no_negative_zero, alternate, width, separator, precision, kind, type_name })
    }

    fn unknown_kind(&self, kind: char) -> Result<String> {
        refuse(format!("Unknown format code '{kind}' for object of type '{}'", self.type_name))
    }

    fn text(&self, text: &str) -> Result<String> {
        match (self.kind, self.sign) {
            (Some(kind), _) if kind != 's' => self.unknown_kind(kind),
            (_, Some(' ')) => refuse("Space not allowed in string format specifier"),
            (_, Some(_)) => refuse("Sign not allowed in string format specifier"),
            _ if self.no_negative_zero => refuse("Negative zero coercion (z) not allowed in string format specifier"),
            _ if self.alternate => refuse("Alternate form (#) not allowed in string format specifier"),
            _ if self.align == '=' => refuse("'=' alignment not allowed in string format specifier"),
            _ => self.padded(truncated(text, self.precision), self.width),
        }
    }

    fn integer(&self, value: &Value) -> Result<String> {
        match self.kind.unwrap_or('d') {
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' => self.float(to_float(value)?),
            kind if !"bcdoxXn".contains(kind) => self.unknown_kind(kind),
            _ if self.precision.is_some() => refuse("Precision not allowed in integer format specifier"),
            _ if self.no_negative_zero => refuse("Negative zero coercion (z) not allowed in integer format specifier"),
            'c' if self.sign.is_some() => refuse("Sign not allowed with integer format specifier 'c'"),
            'c' if self.alternate => refuse("Alternate form (#) not allowed with integer format specifier 'c'"),
            'c' => self.padded(&character(value)?.to_string(), self.width),
            kind => {
                let (negative, digits) = integer_digits(value, kind).unwrap_or_default();
                self.number(negative, &digits, "")
            }
        }
    }

    fn float(&self, number: f64) -> Result<String> {
        if let Some(kind) = self.kind.filter(|kind| !"eEfFgGn%".contains(*kind)) {
            return self.unknown_kind(kind);
        }
        let text = float_digits(number, self.kind, self.precision, self.alternate)?;
        let dropped_sign = self.no_negative_zero && text.trim_end_matches('%').parse() == Ok(0.0);
        let (whole, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        self.number(is_negative(number) && !dropped_sign, whole, rest)
    }

    fn number(&self, negative: bool, whole: &str, rest: &str) -> Result<String> {
        let prefix = number_prefix(negative, self.sign, self.kind.unwrap_or('d'), self.alternate);
        let room = self.width.saturating_sub(prefix.len());
        let zero_filled = if (self.fill, self.align) == ('0', '=') { room.saturating_sub(rest.len()) } else { 0 };
        let body = self.grouped(whole, zero_filled) + rest;
        if self.align == '=' {
            Ok(prefix + &self.padded(&body, room)?)
        } else {
            self.padded(&(prefix + &body), self.width)
        }
    }

    /// Adds the separators, which also run through the zeros that fill it to `width`.
    fn grouped(&self, digits: &str, width: usize) -> String {
        let Some(separator) = self.separator.filter(|_| !digits.is_empty()) else { return digits.to_owned() };
        let group = if self.kind.is_some_and(|kind| "boxX".contains(kind)) { 4 } else { 3 };
        let mut backwards = Vec::new();
        for (index, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if index >= digits.len() && backwards.len() >= width {
                break;
            }
            backwards.extend((index > 0 && index % group == 0).then_some(separator));
            backwards.push(digit);
        }
        backwards.iter().rev().collect()
    }

    fn padded(&self, text: &str, width: usize) -> Result<String> {
        pad(text, width, self.fill, |missing| match self.align {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        })
    }
}
