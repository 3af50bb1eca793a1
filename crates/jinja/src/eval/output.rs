//! Collects text, and where each piece of it came from.

use rocksalt_diagnostic::{PieceKind, SourceMap, Span, Step};

use crate::{Captured, Object, Rendered, Result, limits};

/// A map takes 32 bytes a piece. Past this size, the rest of the output counts as one computed piece.
const MOST_PIECES: usize = 1 << 20;

#[derive(Default)]
pub struct Output {
    text: String,
    map: SourceMap,
    held: limits::Held,
    /// After `{% extends %}`, a template's own text and `{{ }}` are skipped.
    pub muted: bool,
}

impl Output {
    #[inline]
    fn mark(&mut self, start: usize, kind: PieceKind, from: impl FnOnce() -> Span) -> Result<()> {
        let pieces = self.map.pieces().len();
        if start < self.text.len() && pieces <= MOST_PIECES {
            self.map.push(start, if pieces == MOST_PIECES { PieceKind::Computed } else { kind }, from());
        }
        self.check_size()
    }

    #[inline]
    fn check_size(&self) -> Result<()> {
        self.held.set(self.text.capacity() + self.map.bytes());
        limits::check_text(self.text.len())
    }

    pub fn literal(&mut self, text: &str, from: impl FnOnce() -> Span) -> Result<()> {
        let start = self.text.len();
        self.text.push_str(text);
        self.mark(start, PieceKind::Literal, from)
    }

    /// Writes Python's `str()` of a value. Captured output brings its own map.
    pub fn value(&mut self, value: &Object, from: impl FnOnce() -> Span) -> Result<()> {
        let start = self.text.len();
        value.write_text(&mut self.text)?;
        limits::spend((self.text.len() - start) / 256)?;
        match value {
            Object::Captured(captured) if self.map.pieces().len() + captured.map.pieces().len() < MOST_PIECES => {
                self.map.append(start, &captured.map);
                self.end_step(start, Step::Print, from);
                limits::spend(captured.map.pieces().len() / 8)?;
                self.check_size()
            }
            _ => self.mark(start, PieceKind::Computed, from),
        }
    }

    pub fn position(&self) -> usize {
        self.text.len()
    }

    /// Notes that `step` wrote all from the position `start` on.
    pub fn end_step(&mut self, start: usize, step: Step, at: impl FnOnce() -> Span) {
        self.map.end_step(start..self.text.len(), step, at);
    }

    pub fn into_object(self, is_markup: bool) -> Result<Object> {
        limits::reserve_text(self.text.len())?;
        Ok(Object::Captured(Captured::new(limits::counted(self.text.into()), self.map, is_markup)))
    }

    pub fn finish(self) -> Rendered {
        Rendered { text: self.text, map: self.map }
    }
}
