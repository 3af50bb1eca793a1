//! Patterns over bytes. Each byte is read as the character with its number, so one engine serves both.

use std::borrow::Cow;
use std::ops::Range;

use super::{Flags, Regex};
use crate::Result;

/// A bytes pattern: `.` is one byte, and classes and case know only ASCII.
#[derive(Clone, Debug)]
pub struct BytesRegex(Regex);

impl BytesRegex {
    pub fn new(pattern: &[u8], flags: Flags) -> Result<Self> {
        Regex::cached(&widen(pattern), flags, true).map(Self)
    }

    /// Whether it matches anywhere.
    pub fn is_match(&self, bytes: &[u8]) -> Result<bool> {
        self.0.is_match(&widen(bytes))
    }

    pub fn is_match_at_start(&self, bytes: &[u8]) -> Result<bool> {
        self.0.is_match_at_start(&widen(bytes))
    }

    /// Where the first match is.
    pub fn search(&self, bytes: &[u8]) -> Result<Option<Range<usize>>> {
        let text = widen(bytes);
        let offset = |at: usize| text[..at].chars().count();
        Ok(self.0.search(&text)?.map(|found| offset(found.start())..offset(found.end())))
    }

    /// Replaces the first `count` matches, or all of them for 0, and says how many it replaced.
    pub fn subn(&self, template: &[u8], bytes: &[u8], count: usize) -> Result<(Vec<u8>, usize)> {
        let (text, replaced) = self.0.subn(&widen(template), &widen(bytes), count)?;
        Ok((if text.is_ascii() { text.into_bytes() } else { text.chars().map(|c| c as u8).collect() }, replaced))
    }
}

fn widen(bytes: &[u8]) -> Cow<'_, str> {
    if bytes.is_ascii() { String::from_utf8_lossy(bytes) } else { bytes.iter().copied().map(char::from).collect() }
}
