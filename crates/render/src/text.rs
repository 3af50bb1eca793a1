//! Edits to a source that keep the way back to the file as written.

use std::ops::Range;
use std::sync::Arc;

use rocksalt_diagnostic::{PieceKind, Source, SourceMap};

pub const BOM: char = '\u{feff}';

/// The source less the bytes in `cut`.
pub fn without(source: &Arc<Source>, cut: Range<usize>) -> Arc<Source> {
    let text = source.text();
    let mut map = SourceMap::default();
    map.push(0, PieceKind::Literal, source.span(0..cut.start));
    map.push(cut.start, PieceKind::Literal, source.span(cut.end..text.len()));
    Source::rendered(source.path(), [&text[..cut.start], &text[cut.end..]].concat(), map, false)
}

pub fn without_bom(source: &Arc<Source>) -> Arc<Source> {
    if source.text().starts_with(BOM) { without(source, 0..BOM.len_utf8()) } else { source.clone() }
}

/// The first line, with its line break, which may be a lone CR.
pub fn first_line(text: &str) -> &str {
    let Some(end) = text.find(['\n', '\r']) else { return text };
    &text[..end + if text[end..].starts_with("\r\n") { 2 } else { 1 }]
}

/// What follows `#!` on a first line that names renderers, and not an interpreter.
pub fn shebang(text: &str) -> Option<&str> {
    first_line(text).strip_prefix("#!").filter(|rest| !rest.starts_with('/'))
}

/// The source with CRLF for each line feed.
pub fn with_crlf(source: &Arc<Source>) -> Arc<Source> {
    let (mut text, mut map, mut at) = (String::new(), SourceMap::default(), 0);
    for line in source.text().split_inclusive('\n') {
        map.push(text.len(), PieceKind::Literal, source.span(at..at + line.len()));
        text += &line.replace('\n', "\r\n");
        at += line.len();
    }
    Source::rendered(source.path(), text, map, false)
}
