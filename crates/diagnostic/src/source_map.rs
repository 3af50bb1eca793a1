use std::ops::Range;

use crate::{Frame, Span};

/// Past this many, a map notes no more steps. They only add to a report.
const MOST_STEPS: usize = 1 << 16;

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

/// What a template was doing as it wrote a stretch of its output.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A turn of a loop, counted from 1.
    Turn(usize),
    Include,
    /// Printing the output of a macro or a block.
    Print,
}

impl Step {
    /// The words before its place.
    pub fn describe(self) -> String {
        match self {
            Self::Turn(number) => format!("in turn {number} of the loop at"),
            Self::Include => "included from".to_owned(),
            Self::Print => "in the output of".to_owned(),
        }
    }
}

/// Says which part of which template wrote each byte of an output.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pieces: Vec<Piece>,
    /// In the order that they ended, so inner before outer.
    steps: Vec<(Range<usize>, Step, Span)>,
}

impl SourceMap {
    /// Records that the output from `start` on comes from `from`. Offsets must not decrease.
    #[inline]
    pub fn push(&mut self, start: usize, kind: PieceKind, from: Span) {
        self.pieces.push(Piece { start, kind, from });
    }

    /// Adds the map of a text that was pasted into the output at `start`.
    pub fn append(&mut self, start: usize, pasted: &SourceMap) {
        self.pieces.extend(pasted.pieces.iter().map(|piece| Piece { start: start + piece.start, ..piece.clone() }));
        for (bytes, step, at) in pasted.steps.iter().take(MOST_STEPS - self.steps.len()) {
            self.steps.push((start + bytes.start..start + bytes.end, *step, at.clone()));
        }
    }

    /// Records that `step`, which has just ended, wrote these bytes.
    pub fn end_step(&mut self, bytes: Range<usize>, step: Step, at: impl FnOnce() -> Span) {
        if !bytes.is_empty() && self.steps.len() < MOST_STEPS {
            self.steps.push((bytes, step, at()));
        }
    }

    /// The steps under way at `offset`, innermost first.
    pub(crate) fn steps_at(&self, offset: usize) -> impl Iterator<Item = Frame> {
        let around = self.steps.iter().filter(move |(bytes, ..)| bytes.contains(&offset));
        around.map(|(_, step, at)| Frame { what: step.describe(), span: at.clone() })
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.pieces[..]) + size_of_val(&self.steps[..])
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
