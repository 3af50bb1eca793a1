use rocksalt_value::float_repr;

use crate::{Error, Result};

/// Far more digits than a float has.
const MAX_PRECISION: usize = 10_000;

/// A float's digits, without its sign. `kind` is one of `eEfFgG%`, or nothing for the look of `str()`.
pub(super) fn float_digits(
    number: f64,
    kind: Option<char>,
    precision: Option<usize>,
    alternate: bool,
) -> Result<String> {
    let digits = precision.unwrap_or(6);
    if digits > MAX_PRECISION {
        return Err(Error::value_error("precision too big"));
    }
    let number = number.abs() * if kind == Some('%') { 100.0 } else { 1.0 };
    let mut text = match kind {
        _ if !number.is_finite() => float_repr(number),
        Some('e' | 'E') => scientific(number, digits).0,
        Some('f' | 'F' | '%') => format!("{number:.digits$}"),
        None if precision.is_none() => float_repr(number),
        _ => general(number, digits.max(1), alternate, kind.is_none()),
    };
    if alternate && number.is_finite() && !text.contains('.') {
        text.insert(text.find('e').unwrap_or(text.len()), '.');
    }
    text.extend(kind.filter(|kind| *kind == '%'));
    Ok(if kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text })
}

pub(super) fn is_negative(number: f64) -> bool {
    number.is_sign_negative() && !number.is_nan()
}

/// The text, and its exponent.
fn scientific(number: f64, decimals: usize) -> (String, isize) {
    let text = format!("{number:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    let exponent = exponent.parse().unwrap_or_default();
    (format!("{mantissa}e{exponent:+03}"), exponent)
}

/// Fixed or scientific, by size. With `needs_fraction`, the fixed form has a digit after the point.
fn general(number: f64, significant: usize, keep_zeros: bool, needs_fraction: bool) -> String {
    let (scientific, exponent) = scientific(number, significant - 1);
    let text = match (significant - 1).checked_add_signed(-exponent) {
        Some(decimals) if exponent >= -4 && (decimals > 0 || !needs_fraction) => format!("{number:.decimals$}"),
        _ => scientific,
    };
    if keep_zeros || !text.contains('.') {
        return text;
    }
    let (mantissa, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
    let lacks_fraction = needs_fraction && exponent.is_empty() && !mantissa.contains('.');
    [mantissa, if lacks_fraction { ".0" } else { exponent }].concat()
}
