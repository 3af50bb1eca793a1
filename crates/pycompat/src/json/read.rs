use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use rocksalt_diagnostic::{Diagnostic, Source, Span};
use rocksalt_value::{BigInt, List, Map, Origin, Value};

use crate::{MAX_DEPTH, MAX_DIGITS};

/// Two bytes of text can become a hundred in memory.
const MAX_VALUES: usize = 10_000_000;

/// A `JSONDecodeError`. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The cause and the place, as in `Expecting value: line 1 column 1 (char 0)`.
    pub message: String,
    /// The cause alone.
    pub cause: &'static str,
    /// In bytes.
    pub offset: usize,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::new("JSONDecodeError", error.message)
    }
}

impl Error {
    /// The fault, with its place in the source that was read.
    pub fn diagnostic(self, source: &Arc<Source>) -> Diagnostic {
        Diagnostic::error("json-syntax", self.message).at(source.span(self.offset..self.offset + 1))
    }
}

pub fn loads(text: &str) -> Result<Value, Error> {
    Reader { text, at: 0, values: 0, source: None }.document()
}

/// Like [`loads`], and map entries and list items know where they were written.
pub fn loads_source(source: &Arc<Source>) -> Result<Value, Error> {
    Reader { text: source.text(), at: 0, values: 0, source: Some(source) }.document()
}

/// The value at the very start of `text`, and its length in bytes.
pub fn raw_decode(text: &str) -> Result<(Value, usize), Error> {
    let mut reader = Reader { text, at: 0, values: 0, source: None };
    Ok((reader.value(0)?, reader.at))
}

struct Reader<'t> {
    text: &'t str,
    at: usize,
    values: usize,
    source: Option<&'t Arc<Source>>,
}

impl<'t> Reader<'t> {
    fn document(mut self) -> Result<Value, Error> {
        if self.text.starts_with('\u{feff}') {
            return Err(self.error("Unexpected UTF-8 BOM (decode using utf-8-sig)", 0));
        }
        self.skip_space();
        let value = self.value(0)?;
        self.skip_space();
        if self.at < self.text.len() { Err(self.error("Extra data", self.at)) } else { Ok(value) }
    }

    fn error(&self, cause: &'static str, offset: usize) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        let message = format!("{cause}: line {line} column {column} (char {})", before.chars().count());
        Error { message, cause, offset }
    }

    fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Reads a delimiter, with the space on both sides.
    fn delimiter(&mut self, mark: &str, complaint: &'static str) -> Result<(), Error> {
        self.skip_space();
        if !self.eat(mark) {
            return Err(self.error(complaint, self.at));
        }
        self.skip_space();
        Ok(())
    }

    fn skip_space(&mut self) {
        self.at += self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
    }

    fn span_from(&self, start: usize) -> Option<Span> {
        self.source.map(|source| source.span(start..self.at))
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        self.values += 1;
        match self.rest().first() {
            _ if self.values > MAX_VALUES => Err(self.error("Too many values", self.at)),
            Some(b'"') => self.string().map(Value::from),
            Some(b'{' | b'[') if depth >= MAX_DEPTH => Err(self.error("Nested too deeply", self.at)),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'0'..=b'9') => self.number(),
            _ if self.eat("null") => Ok(Value::None),
            _ if self.eat("true") => Ok(true.into()),
            _ if self.eat("false") => Ok(false.into()),
            _ if self.eat("NaN") => Ok(f64::NAN.into()),
            _ if self.eat("Infinity") => Ok(f64::INFINITY.into()),
            _ if self.eat("-Infinity") => Ok(f64::NEG_INFINITY.into()),
            _ => self.number(),
        }
    }

    /// Steps to a container's next item. False if `close` comes instead.
    fn next_item(&mut self, first: bool, close: &str) -> Result<bool, Error> {
        self.at += usize::from(first);
        self.skip_space();
        if self.eat(close) {
            return Ok(false);
        }
        if !first {
            self.delimiter(",", "Expecting ',' delimiter")?;
        }
        Ok(true)
    }

    fn array(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = List::new();
        while self.next_item(items.is_empty(), "]")? {
            let start = self.at;
            let item = self.value(depth)?;
            items.push_at(item, self.span_from(start));
        }
        Ok(items.into())
    }

    fn object(&mut self, depth: usize) -> Result<Value, Error> {
        let mut map = Map::new();
        while self.next_item(map.is_empty(), "}")? {
            let key_start = self.at;
            if self.rest().first() != Some(&b'"') {
                return Err(self.error("Expecting property name enclosed in double quotes", self.at));
            }
            let key = self.string()?;
            let key_span = self.span_from(key_start);
            self.delimiter(":", "Expecting ':' delimiter")?;
            let start = self.at;
            let value = self.value(depth)?;
            let origin = key_span.zip(self.span_from(start)).map(|(key, value)| Origin::new(key, value));
            map.insert_at(key.into(), value, origin);
        }
        Ok(map.into())
    }

    /// Reads one of `prefixes` and then digits, or nothing at all.
    fn digits_after(&mut self, prefixes: &[&str]) -> bool {
        let start = self.at;
        let has_prefix = prefixes.iter().any(|prefix| self.eat(prefix));
        let digits = if has_prefix { self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count() } else { 0 };
        self.at = if digits > 0 { self.at + digits } else { start };
        digits > 0
    }

    fn number(&mut self) -> Result<Value, Error> {
        let start = self.at;
        if !(self.eat("0") || self.eat("-0") || self.digits_after(&["-", ""])) {
            return Err(self.error("Expecting value", start));
        }
        let is_float = self.digits_after(&["."]) | self.digits_after(&["e+", "e-", "e", "E+", "E-", "E"]);
        let text = &self.text[start..self.at];
        let number = match text.parse() {
            _ if is_float => text.parse().ok().map(Value::Float),
            Ok(small) => Some(Value::Int(small)),
            Err(_) if text.len() > MAX_DIGITS => None,
            Err(_) => text.parse::<BigInt>().ok().map(Value::from),
        };
        number.ok_or_else(|| self.error("Too many digits in a number", start))
    }

    fn string(&mut self) -> Result<Cow<'t, str>, Error> {
        let open = self.at;
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let stop = rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
            let Some(length) = stop.filter(|at| &rest[*at..] != b"\\") else {
                return Err(self.error("Unterminated string starting at", open));
            };
            let run = &self.text[self.at..self.at + length];
            self.at += length + 1;
            match rest[length] {
                b'"' if unescaped.is_empty() => return Ok(run.into()),
                b'"' => return Ok((unescaped + run).into()),
                b'\\' => {
                    unescaped.push_str(run);
                    unescaped.push(self.escape()?);
                }
                _ => return Err(self.error("Invalid control character at", self.at - 1)),
            }
        }
    }

    fn escape(&mut self) -> Result<char, Error> {
        let backslash = self.at - 1;
        let letter = self.rest().first();
        self.at += 1;
        match letter {
            Some(same @ (b'"' | b'\\' | b'/')) => Ok(char::from(*same)),
            Some(b'b') => Ok('\x08'),
            Some(b'f') => Ok('\x0c'),
            Some(b'n') => Ok('\n'),
            Some(b'r') => Ok('\r'),
            Some(b't') => Ok('\t'),
            Some(b'u') => {
                let first = self.code_unit()?;
                let is_pair = (0xd800..0xdc00).contains(&first) && self.eat("\\u");
                let second = if is_pair { Some(self.code_unit()?) } else { None };
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
                decoded.and_then(Result::ok).ok_or_else(|| self.error("Unpaired surrogate escape", backslash))
            }
            _ => Err(self.error("Invalid \\escape", backslash)),
        }
    }

    fn code_unit(&mut self) -> Result<u16, Error> {
        let digits = self.text.get(self.at..self.at + 4).filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()).filter(|_| self.rest().len() > 4);
        let unit = unit.ok_or_else(|| self.error("Invalid \\uXXXX escape", self.at - 1))?;
        self.at += 4;
        Ok(unit)
    }
}
