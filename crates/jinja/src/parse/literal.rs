//! Numbers and strings as they are written in a template.

use num_traits::Num;
use rocksalt_value::{BigInt, Value};

/// Python refuses to read longer decimal numbers.
const MOST_DIGITS: usize = 4300;

/// The length of the digits that start `text`, which single underscores may separate.
fn digits(text: &[u8], radix: u32) -> usize {
    let is_digit = |at: usize| text.get(at).is_some_and(|byte| char::from(*byte).is_digit(radix));
    let mut at = 0;
    while is_digit(at) {
        at += if text.get(at + 1) == Some(&b'_') && is_digit(at + 2) { 2 } else { 1 };
    }
    at
}

/// The float that starts `text`, and its length.
pub fn float(text: &str) -> Option<(Value, usize)> {
    let bytes = text.as_bytes();
    let whole = digits(bytes, 10);
    let more = |at: usize, lead: usize| match digits(&bytes[at + lead..], 10) {
        0 => at,
        length => at + lead + length,
    };
    let mut end = if bytes.get(whole) == Some(&b'.') { more(whole, 1) } else { whole };
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = more(end, if matches!(bytes.get(end + 1), Some(b'+' | b'-')) { 2 } else { 1 });
    }
    let number = (end > whole).then(|| text[..end].replace('_', "").parse().ok())??;
    Some((Value::Float(number), end))
}

/// The integer that starts `text`, which starts with a digit, and its length.
pub fn integer(text: &str) -> Result<(Value, usize), &'static str> {
    let bytes = text.as_bytes();
    let prefixed = [("0b", 2), ("0o", 8), ("0x", 16)].into_iter().find_map(|(prefix, radix)| {
        text.get(..2).filter(|start| start.eq_ignore_ascii_case(prefix))?;
        let start = if bytes.get(2) == Some(&b'_') { 3 } else { 2 };
        Some((start..start + digits(&bytes[start..], radix), radix)).filter(|(found, _)| !found.is_empty())
    });
    // Only zeros may follow a leading zero.
    let (found, radix) = prefixed.unwrap_or_else(|| (0..digits(bytes, if bytes[0] == b'0' { 2 } else { 10 }), 10));
    let mut written = &text[found.clone()];
    if radix == 10 && bytes[0] == b'0' {
        written = written.split('1').next().unwrap_or_default().trim_end_matches('_');
    }
    let end = found.start + written.len();
    if let Ok(small) = i64::from_str_radix(written, radix) {
        return Ok((small.into(), end));
    }
    let number = (written.len() <= MOST_DIGITS).then(|| BigInt::from_str_radix(&written.replace('_', ""), radix));
    Ok((
        number.and_then(Result::ok).ok_or("Exceeds the limit (4300 digits) for integer string conversion")?.into(),
        end,
    ))
}

/// The length of the quoted string that starts `text`, if it is closed.
pub fn string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        at += memchr::memchr2(bytes[0], b'\\', bytes.get(at..)?)?;
        if bytes[at] != b'\\' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Reads Python's backslash escapes. One that means nothing stays as it is.
pub fn unescape(mut rest: &str) -> Result<String, &'static str> {
    let mut text = String::with_capacity(rest.len());
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let letter = escape.chars().next().ok_or("\\ at end of string")?;
        let mut length = letter.len_utf8();
        match letter {
            '\n' => {}
            '\\' | '\'' | '"' => text.push(letter),
            'a' => text.push('\x07'),
            'b' => text.push('\x08'),
            'f' => text.push('\x0c'),
            'n' => text.push('\n'),
            'r' => text.push('\r'),
            't' => text.push('\t'),
            'v' => text.push('\x0b'),
            '0'..='7' => {
                length = escape.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                text.push(character(&escape[..length], 8)?);
            }
            'x' | 'u' | 'U' => {
                let complaint;
                (length, complaint) = match letter {
                    'x' => (3, "truncated \\xXX escape"),
                    'u' => (5, "truncated \\uXXXX escape"),
                    _ => (9, "truncated \\UXXXXXXXX escape"),
                };
                let digits = escape.get(1..length).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
                text.push(character(digits.ok_or(complaint)?, 16)?);
            }
            'N' => return Err("\\N{...} escapes are not supported: write the character itself"),
            // Jinja2 first spells a non-ASCII character as an escape, whose backslash is then taken for escaped.
            '\u{80}'..='\u{ff}' => text += &format!("\\x{:02x}", u32::from(letter)),
            '\u{100}'..='\u{ffff}' => text += &format!("\\u{:04x}", u32::from(letter)),
            '\u{10000}'.. => text += &format!("\\U{:08x}", u32::from(letter)),
            _ => text.extend(['\\', letter]),
        }
        rest = &escape[length..];
    }
    Ok(text + rest)
}

fn character(digits: &str, radix: u32) -> Result<char, &'static str> {
    u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or("illegal Unicode character")
}
