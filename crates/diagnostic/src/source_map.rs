use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    /// Copied from the template, byte for byte.
    Literal,
    /// The value of an expression.
    Computed,
}

/// A stretch of a template's output, which ends where the next piece starts.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The byte offset in the output.
    pub start: usize,
    pub kind: PieceKind,
    /// The literal text, or the expression.
    pub from: Span,
}

/// Says which part of which template wrote each byte of an output.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pieces: Vec<Piece>,
}

impl SourceMap {
    /// Records that the output from `start` on comes from `from`. Offsets must not decrease.
    pub fn push(&mut self, start: usize, kind: PieceKind, from: Span) {
        self.pieces.push(Piece { start, kind, from });
    }

    /// Adds the map of a text that was pasted into the output at `start`.
    pub fn append(&mut self, start: usize, pasted: &SourceMap) {
        self.pieces.extend(pasted.pieces.iter().map(|piece| Piece { start: start + piece.start, ..piece.clone() }));
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn piece_at(&self, offset: usize) -> Option<&Piece> {
        self.pieces.get(self.index_at(offset))
    }

    pub(crate) fn index_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start <= offset).saturating_sub(1)
    }
}
