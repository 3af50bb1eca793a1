//! Reading that patterns and replacement templates share.

use super::error;
use crate::Error;
use crate::cursor::Cursor;

impl<'t> Cursor<'t> {
    /// An error at this byte, placed as Python places it.
    pub(super) fn error(&self, cause: impl std::fmt::Display, at: usize) -> Error {
        let before = &self.text[..at];
        let mut message = format!("{cause} at position {}", before.chars().count());
        if self.text.contains('\n') {
            let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
            message += &format!(" (line {}, column {column})", before.matches('\n').count() + 1);
        }
        error(message)
    }

    /// Reads a group's name and the `close` that ends it.
    pub(super) fn name(&mut self, close: char) -> Result<&'t str, Error> {
        match self.rest().split_once(close) {
            Some((name, _)) if !name.is_empty() => {
                self.at += name.len() + 1;
                Ok(name)
            }
            None if !self.rest().is_empty() => Err(self.error(format!("missing {close}, unterminated name"), self.at)),
            _ => Err(self.error("missing group name", self.at)),
        }
    }

    pub(super) fn bad_name(&self, name: &str, at: usize) -> Error {
        self.error(format!("bad character in group name {}", rocksalt_value::str_repr(name)), at)
    }

    /// Reads what follows a backslash.
    pub(super) fn escaped(&mut self) -> Result<char, Error> {
        self.advance().ok_or_else(|| self.error("bad escape (end of pattern)", self.at - 1))
    }

    /// Whether the digits after a backslash are an octal escape, as opposed to a group's number.
    pub(super) fn at_octal(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'0', ..] | [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..])
    }

    pub(super) fn octal(&mut self) -> Result<char, Error> {
        let backslash = self.at - 1;
        let digits = self.digits(8, 3);
        let outside = |_| self.error(format!("octal escape value \\{digits} outside of range 0-0o377"), backslash);
        u8::from_str_radix(digits, 8).map(char::from).map_err(outside)
    }
}
