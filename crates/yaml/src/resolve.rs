//! Tags, and YAML 1.1's rules for the type of an unquoted scalar.

const STANDARD: &str = "tag:yaml.org,2002:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Null,
    Bool,
    Int,
    Float,
    Str,
    Binary,
    Timestamp,
    /// The key `<<`.
    Merge,
    /// The key `=`.
    Value,
    Seq,
    Map,
    Set,
    Omap,
    Pairs,
    PythonUnicode,
    Other(Box<str>),
}

const NAMES: [(&str, Tag); 15] = [
    ("null", Tag::Null),
    ("bool", Tag::Bool),
    ("int", Tag::Int),
    ("float", Tag::Float),
    ("str", Tag::Str),
    ("binary", Tag::Binary),
    ("timestamp", Tag::Timestamp),
    ("merge", Tag::Merge),
    ("value", Tag::Value),
    ("seq", Tag::Seq),
    ("map", Tag::Map),
    ("set", Tag::Set),
    ("omap", Tag::Omap),
    ("pairs", Tag::Pairs),
    ("python/unicode", Tag::PythonUnicode),
];

impl Tag {
    pub fn from_uri(uri: &str) -> Self {
        let known = uri.strip_prefix(STANDARD).and_then(|name| NAMES.into_iter().find(|(known, _)| *known == name));
        known.map_or_else(|| Self::Other(uri.into()), |(_, tag)| tag)
    }

    pub fn uri(&self) -> String {
        match self {
            Self::Other(uri) => uri.to_string(),
            _ => [STANDARD, NAMES.iter().find(|(_, tag)| tag == self).map_or("", |(name, _)| name)].concat(),
        }
    }

    /// The type that `text` has when it is written without quotes.
    pub fn of_plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "no" | "No" | "NO" | "on" | "On" | "ON" | "off" | "Off" | "OFF" => Self::Bool,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Self::Bool,
            "<<" => Self::Merge,
            "=" => Self::Value,
            _ if !text.starts_with(|c| matches!(c, '0'..='9' | '-' | '+' | '.')) => Self::Str,
            _ if is_int(text) => Self::Int,
            _ if is_float(text) => Self::Float,
            _ if Timestamp::read(text).is_some_and(|stamp| stamp.time.is_some() || text.len() == 10) => Self::Timestamp,
            _ => Self::Str,
        }
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && only_digits(text, 10)
}

/// A decimal number, and any places in base 60 after it.
fn is_whole(text: &str) -> bool {
    let mut places = text.split(':');
    places.next().is_some_and(is_decimal)
        && places.all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    let text = unsigned(text);
    match text.as_bytes() {
        [b'0', b'b', _, ..] => only_digits(&text[2..], 2),
        [b'0', b'x', _, ..] => only_digits(&text[2..], 16),
        [b'0', ..] => only_digits(text, 8),
        _ => is_whole(text),
    }
}

fn is_float(text: &str) -> bool {
    if matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") {
        return true;
    }
    let Some((whole, rest)) = text.split_once('.') else { return false };
    let fraction = match rest.split_once(['e', 'E']) {
        None => rest,
        Some((fraction, exponent)) => {
            let power = exponent.strip_prefix(['-', '+']).unwrap_or_default();
            if whole.contains(':') || power.is_empty() || !power.bytes().all(|byte| byte.is_ascii_digit()) {
                return false;
            }
            fraction
        }
    };
    if whole.is_empty() { is_decimal(fraction) } else { is_whole(unsigned(whole)) && only_digits(fraction, 10) }
}

/// The fields of a date or moment, not yet checked against the calendar.
pub(crate) struct Timestamp {
    /// Year, month and day.
    pub date: [i32; 3],
    /// Hour, minute, second and microsecond.
    pub time: Option<[i32; 4]>,
    pub minutes_east: i32,
}

impl Timestamp {
    pub fn read(text: &str) -> Option<Self> {
        const BLANK: [char; 2] = [' ', '\t'];
        let mut rest = Digits(text);
        let date = [rest.after("", 4, 4)?, rest.after("-", 1, 2)?, rest.after("-", 1, 2)?];
        if rest.0.is_empty() {
            return Some(Self { date, time: None, minutes_east: 0 });
        }
        rest.0 = rest.0.strip_prefix(['T', 't']).unwrap_or_else(|| rest.0.trim_start_matches(BLANK));
        let time = [rest.after("", 1, 2)?, rest.after(":", 2, 2)?, rest.after(":", 2, 2)?, rest.microseconds()];
        let minutes_east = match rest.0.trim_start_matches(BLANK) {
            _ if rest.0.is_empty() => 0,
            "Z" => 0,
            zone => Digits(zone).offset()?,
        };
        Some(Self { date, time: Some(time), minutes_east })
    }
}

/// The unread part of a timestamp.
struct Digits<'a>(&'a str);

impl<'a> Digits<'a> {
    fn run_after(&mut self, prefix: &str) -> Option<&'a str> {
        let text = self.0.strip_prefix(prefix)?;
        self.0 = text.trim_start_matches(|c: char| c.is_ascii_digit());
        Some(&text[..text.len() - self.0.len()])
    }

    fn after(&mut self, prefix: &str, fewest: usize, most: usize) -> Option<i32> {
        self.run_after(prefix).filter(|digits| (fewest..=most).contains(&digits.len()))?.parse().ok()
    }

    fn microseconds(&mut self) -> i32 {
        format!("{:0<6.6}", self.run_after(".").unwrap_or_default()).parse().unwrap_or_default()
    }

    fn offset(mut self) -> Option<i32> {
        let (prefix, sign) = if self.0.starts_with('-') { ("-", -1) } else { ("+", 1) };
        let hours = self.after(prefix, 1, 2)?;
        let minutes = if self.0.is_empty() { 0 } else { self.after(":", 2, 2)? };
        self.0.is_empty().then_some(sign * (hours * 60 + minutes))
    }
}
