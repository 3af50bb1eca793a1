//! A template's text with uniform line ends, and the way back to the text as written.

use std::borrow::Cow;
use std::ops::Range;

use crate::ast::Extent;

pub struct Text<'s> {
    pub plain: Cow<'s, str>,
    /// From each offset in `plain` on, how many bytes of the original have been left out.
    gaps: Vec<(usize, usize)>,
}

impl<'s> Text<'s> {
    pub fn new(written: &'s str, skipped: Range<usize>, keep_trailing_newline: bool) -> Self {
        let mut text = Self { plain: written.into(), gaps: Vec::new() };
        if !skipped.is_empty() || written.contains('\r') {
            let mut plain = String::with_capacity(written.len());
            for (at, character) in written.char_indices() {
                if skipped.contains(&at) || character == '\n' && written[..at].ends_with('\r') {
                    text.gaps.push((plain.len(), at + character.len_utf8() - plain.len()));
                } else {
                    plain.push(if character == '\r' { '\n' } else { character });
                }
            }
            text.plain = plain.into();
        }
        if !keep_trailing_newline && text.plain.ends_with('\n') {
            match &mut text.plain {
                Cow::Borrowed(plain) => *plain = &plain[..plain.len() - 1],
                Cow::Owned(plain) => drop(plain.pop()),
            }
        }
        text
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn written(&self, bytes: Range<usize>) -> Extent {
        let shift = |offset: usize| {
            let passed = &self.gaps[..self.gaps.partition_point(|(from, _)| *from <= offset)];
            offset + passed.last().map_or(0, |(_, left_out)| *left_out)
        };
        Extent { start: shift(bytes.start), end: shift(bytes.end) }
    }
}
