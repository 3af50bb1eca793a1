//! Spans, source maps and reports. No I/O happens here.

mod report;
mod secrets;
mod source;
mod source_map;
pub mod terminal;

pub use report::{Diagnostic, Frame, Severity, closest};
pub use source::{Place, Source, Span};
pub use source_map::{Piece, PieceKind, SourceMap, Step};

/// What stands in for a secret.
pub const MASK: &str = "**********";
