//! `strftime` as Python has it on Linux, in the C locale.

use jiff::Zoned;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use rocksalt_value::DateTime;

/// Formats a time that has no zone: `%z` and `%Z` are empty, and `%s` takes it for local time.
pub fn strftime(format: &str, moment: DateTime) -> String {
    expand(format, |letter| match letter {
        'z' | 'Z' => None,
        's' => {
            let whole_second = moment.with().subsec_nanosecond(0).build().ok()?;
            Some(BrokenDownTime::from(&whole_second.to_zoned(TimeZone::system()).ok()?))
        }
        _ => Some(moment.into()),
    })
}

/// Formats a time in its zone.
pub fn strftime_zoned(format: &str, moment: &Zoned) -> String {
    expand(format, |_| Some(moment.into()))
}

/// Hands the library only the directives that C knows. Others stay as they are written.
fn expand(mut rest: &str, time_for: impl Fn(char) -> Option<BrokenDownTime>) -> String {
    let config = Config::new().custom(PosixCustom::new());
    let mut out = String::new();
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        let unmodified = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-_^#".contains(c));
        let modifiers = &after[..after.len() - unmodified.len()];
        let mut tail = unmodified.strip_prefix(['E', 'O']).unwrap_or(unmodified).chars();
        let (letter, directive) = match tail.next() {
            Some('f') if after.starts_with('f') => ('f', "%6f".to_owned()),
            Some(letter) if "aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%".contains(letter) => {
                (letter, format!("%{modifiers}{letter}"))
            }
            _ => {
                out.push('%');
                rest = after;
                continue;
            }
        };
        if let Some(time) = time_for(letter) {
            out += &time.to_string_with_config(&config, &directive).unwrap_or(directive);
        }
        rest = tail.as_str();
    }
    out + rest
}
