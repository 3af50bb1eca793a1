//! `int()`, `float()` and `round()`. Errors leave out the text, which may be a secret.

use std::borrow::Cow;
use std::cmp::Ordering;

use num_traits::{FromPrimitive, Signed};
use rocksalt_value::{BigInt, Value};

use crate::text::is_decimal;
use crate::{Error, MAX_DIGITS, Result};

/// Python's `int(text, base)`. Base 0 follows the prefix, as in source code.
pub fn parse_int(text: &str, base: u32) -> Result<Value> {
    if base == 1 || base > 36 {
        return Err(Error::value_error("int() base must be >= 2 and <= 36, or 0"));
    }
    let invalid = || Error::value_error(format!("invalid literal for int() with base {base}"));
    let text = ascii_digits(text.trim());
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let named_base = match unsigned.as_bytes() {
        [b'0', b'b' | b'B', ..] => Some(2),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'x' | b'X', ..] => Some(16),
        _ => None,
    };
    let (radix, digits) = match named_base.filter(|named| base == 0 || base == *named) {
        Some(radix) => (radix, unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..])),
        None if base != 0 => (base, unsigned),
        None if unsigned.starts_with('0') && unsigned.contains(|c| !matches!(c, '0' | '_')) => return Err(invalid()),
        None => (10, unsigned),
    };
    if !digits.split('_').all(|run| !run.is_empty() && run.chars().all(|c| c.is_digit(radix))) {
        return Err(invalid());
    }
    if digits.len() > MAX_DIGITS && !radix.is_power_of_two() {
        return Err(Error::value_error(format!(
            "Exceeds the limit ({MAX_DIGITS} digits) for integer string conversion"
        )));
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    match i64::from_str_radix(digits, radix) {
        Ok(small) => Ok(Value::Int(sign * small)),
        Err(_) => BigInt::parse_bytes(digits.as_bytes(), radix).map(|big| Value::from(big * sign)).ok_or_else(invalid),
    }
}

/// Python's `float(text)`.
pub fn parse_float(text: &str) -> Result<f64> {
    let text = ascii_digits(text.trim());
    let is_digit = |c: char| c.is_ascii_digit();
    let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let number = text.match_indices('_').all(between_digits).then(|| text.replace('_', "").parse().ok());
    number.flatten().ok_or_else(|| Error::value_error("could not convert string to float"))
}

/// Turns the digits of other scripts into ours. Unicode lists each script's in order, from zero.
fn ascii_digits(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let digits_before = |digit| ('\0'..digit).rev().take_while(|c| is_decimal(*c)).count();
    text.chars().map(|c| if is_decimal(c) { char::from(b'0' + (digits_before(c) % 10) as u8) } else { c }).collect()
}

pub(crate) fn as_big_int(value: &Value) -> Option<BigInt> {
    match value {
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        Value::Int(number) => Some((*number).into()),
        Value::BigInt(number) => Some((**number).clone()),
        _ => None,
    }
}

pub(crate) fn to_float(value: &Value) -> Result<f64> {
    match value.as_float() {
        None => Err(Error::type_error(format!("must be real number, not {}", value.type_name()))),
        Some(number) if number.is_finite() || matches!(value, Value::Float(_)) => Ok(number),
        Some(_) => Err(Error::new("OverflowError", "int too large to convert to float")),
    }
}

/// Python's `int(number)`, which drops the fraction.
pub fn float_to_int(number: f64) -> Result<Value> {
    match BigInt::from_f64(number) {
        Some(whole) => Ok(whole.into()),
        None if number.is_nan() => Err(Error::value_error("cannot convert float NaN to integer")),
        None => Err(Error::new("OverflowError", "cannot convert float infinity to integer")),
    }
}

/// Python's `round(value, digits)`. Halves go to the even side, and without `digits` the result is an integer.
pub fn round(value: &Value, digits: Option<i64>) -> Result<Value> {
    match (value, digits, as_big_int(value)) {
        (Value::Float(number), None, _) => float_to_int(number.round_ties_even()),
        (Value::Float(number), Some(digits), _) => Ok(round_float(*number, digits).into()),
        (_, _, Some(whole)) => Ok(round_whole(&whole, digits.unwrap_or(0).min(0).unsigned_abs(), false).into()),
        _ => Err(Error::type_error(format!("type {} doesn't define __round__ method", value.type_name()))),
    }
}

/// Python's `round(number, digits)`, which goes by the float's exact value.
pub fn round_float(number: f64, digits: i64) -> f64 {
    const ALL_DIGITS: usize = 324;
    let Some(whole) = BigInt::from_f64(number) else { return number };
    let rounded = match usize::try_from(digits) {
        Ok(digits) => format!("{number:.*}", digits.min(ALL_DIGITS)),
        Err(_) => round_whole(&whole, digits.unsigned_abs(), number.fract() != 0.0).to_string(),
    };
    rounded.parse().unwrap_or(number).copysign(number)
}

/// Rounds to a multiple of ten to the `zeros`. `had_fraction` breaks a tie away from zero.
fn round_whole(whole: &BigInt, zeros: u64, had_fraction: bool) -> BigInt {
    let unit = BigInt::from(10).pow(zeros.min(whole.bits() + 1) as u32);
    let (units, remainder) = (whole.abs() / &unit, whole.abs() % &unit);
    let up = match (remainder * 2_u8).cmp(&unit) {
        Ordering::Equal => had_fraction || units.bit(0),
        unequal => unequal.is_gt(),
    };
    (units + u8::from(up)) * unit * whole.signum()
}
