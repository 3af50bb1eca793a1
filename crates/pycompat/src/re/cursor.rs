//! Reading that patterns and replacement templates share.

use super::error;
use crate::Error;

pub(super) struct Cursor<'t> {
    text: &'t str,
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.at]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.at += character.len_utf8())
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Reads up to `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'t str {
        let start = self.at;
        self.at += self.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.since(start)
    }

    /// An error at this byte, placed as Python places it.
    pub fn error(&self, cause: impl std::fmt::Display, at: usize) -> Error {
        let before = &self.text[..at];
        let mut message = format!("{cause} at position {}", before.chars().count());
        if self.text.contains('\n') {
            let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
            message += &format!(" (line {}, column {column})", before.matches('\n').count() + 1);
        }
        error(message)
    }

    /// Reads a group's name and the `close` that ends it.
    pub fn name(&mut self, close: char) -> Result<&'t str, Error> {
        match self.rest().split_once(close) {
            Some((name, _)) if !name.is_empty() => {
                self.at += name.len() + 1;
                Ok(name)
            }
            None if !self.rest().is_empty() => Err(self.error(format!("missing {close}, unterminated name"), self.at)),
            _ => Err(self.error("missing group name", self.at)),
        }
    }

    pub fn bad_name(&self, name: &str, at: usize) -> Error {
        self.error(format!("bad character in group name {}", rocksalt_value::str_repr(name)), at)
    }

    /// Reads what follows a backslash.
    pub fn escaped(&mut self) -> Result<char, Error> {
        self.advance().ok_or_else(|| self.error("bad escape (end of pattern)", self.at - 1))
    }

    /// Whether the digits after a backslash are an octal escape, as opposed to a group's number.
    pub fn at_octal(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'0', ..] | [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..])
    }

    pub fn octal(&mut self) -> Result<char, Error> {
        let backslash = self.at - 1;
        let digits = self.digits(8, 3);
        let outside = |_| self.error(format!("octal escape value \\{digits} outside of range 0-0o377"), backslash);
        u8::from_str_radix(digits, 8).map(char::from).map_err(outside)
    }
}

/// The control character that a backslash and `letter` stand for.
pub(crate) fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}
