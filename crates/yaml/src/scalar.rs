//! Reads the text of a scalar as its tag says. Each reader gives `None` for text that does not fit.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use jiff::SignedDuration;
use rocksalt_value::{BigInt, Date, Value};

use crate::Dialect;
use crate::resolve::Timestamp;

/// Python's bound on the digits of an integer, which keeps conversion quick.
const MAX_DIGITS: usize = 4300;

pub(crate) fn boolean(text: &str) -> Option<Value> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let truth = is_any(["yes", "true", "on"]);
    (truth || is_any(["no", "false", "off"])).then_some(truth.into())
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// Salt drops leading zeros so that a file mode keeps its digits. After a sign they still mean octal.
pub(crate) fn without_leading_zeros(text: &str) -> &str {
    match text.trim_start_matches('0') {
        _ if text.is_empty() || text.starts_with("0b") || text.starts_with("0x") => text,
        "" => "0",
        rest => rest,
    }
}

pub(crate) fn integer(text: &str, dialect: Dialect) -> Option<Value> {
    let text = if dialect == Dialect::Salt { without_leading_zeros(text) } else { text };
    if let (b'1'..=b'9', Ok(small)) = (text.bytes().next()?, text.parse::<i64>()) {
        return Some(small.into());
    }
    let text = Some(text.replace('_', "")).filter(|digits| digits.len() <= MAX_DIGITS)?;
    let (negative, digits) = split_sign(&text);
    let read = |digits: &str, radix| BigInt::parse_bytes(digits.trim().as_bytes(), radix);
    let size = match digits.as_bytes() {
        [b'0', b'b', ..] => read(&digits[2..], 2),
        [b'0', b'x', ..] => read(&digits[2..], 16),
        [b'0', b'o', ..] => read(&digits[2..], 8),
        [b'0', ..] => read(digits, 8),
        _ => digits.split(':').try_fold(BigInt::ZERO, |sum, place| Some(sum * 60 + read(place, 10)?)),
    }?;
    Some(if negative { -size } else { size }.into())
}

pub(crate) fn float(text: &str) -> Option<Value> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (negative, digits) = split_sign(&text);
    let add_place = |(sum, weight): (f64, f64), place: &str| {
        Some((sum + place.trim().parse::<f64>().ok()? * weight, weight * 60.0)).filter(|_| weight.is_finite())
    };
    let size = match digits {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => digits.rsplit(':').try_fold((0.0, 1.0), add_place)?.0,
    };
    Some(if negative { -size } else { size }.into())
}

/// As in Python, characters outside base64's alphabet are skipped. Only Salt forgives missing padding.
pub(crate) fn binary(text: &str, dialect: Dialect) -> Option<Value> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone);
    let added = if dialect == Dialect::Salt { text.len().next_multiple_of(4) - text.len() } else { 0 };
    let (mut symbols, mut padding) = (Vec::new(), 0);
    let is_closed = |symbols: &[u8], padding: usize| symbols.len() % 4 >= 2 && symbols.len() % 4 + padding >= 4;
    for byte in text.bytes().chain(std::iter::repeat_n(b'=', added)) {
        match byte {
            _ if is_closed(&symbols, padding) => break,
            b'=' => padding += 1,
            _ if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') => {
                symbols.push(byte);
                padding = 0;
            }
            _ => {}
        }
    }
    if !text.is_ascii() || !(symbols.len() % 4 == 0 || is_closed(&symbols, padding)) {
        return None;
    }
    GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT).decode(symbols).ok().map(Value::bytes)
}

/// Values have no time zones, so a moment that names one becomes UTC.
pub(crate) fn timestamp(text: &str) -> Option<Value> {
    let Timestamp { date: [year, month, day], time, minutes_east } = Timestamp::read(text)?;
    let date = Date::new(year as i16, month as i8, day as i8).ok().filter(|_| year > 0)?;
    let Some([hour, minute, second, microsecond]) = time else { return Some(Value::Date(date)) };
    let time = jiff::civil::Time::new(hour as i8, minute as i8, second as i8, microsecond * 1000).ok()?;
    let offset = Some(SignedDuration::from_mins(minutes_east.into())).filter(|offset| offset.as_hours().abs() < 24)?;
    date.to_datetime(time).checked_sub(offset).ok().map(Value::DateTime)
}
