//! `strftime` as Python has it on Linux, in the C locale.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use rocksalt_value::DateTime;

/// The time that the directive with this letter shows, if it shows anything.
fn time_for(letter: char, moment: DateTime) -> Option<BrokenDownTime> {
    match letter {
        'z' | 'Z' => None,
        's' => {
            let whole_second = moment.with().subsec_nanosecond(0).build().ok()?;
            Some(BrokenDownTime::from(&whole_second.to_zoned(TimeZone::system()).ok()?))
        }
        _ => Some(moment.into()),
    }
}

/// Formats a time that has no zone: `%z` and `%Z` are empty, and `%s` takes it for local time.
/// Directives that C does not know stay as they are written.
pub fn strftime(format: &str, moment: DateTime) -> String {
    let mut rest = format;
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
        if let Some(time) = time_for(letter, moment) {
            out += &time.to_string_with_config(&config, &directive).unwrap_or(directive);
        }
        rest = tail.as_str();
    }
    out + rest
}
