//! Decides which bytes of a source a report may show.

use std::ops::Range;

use crate::source::Kind;
use crate::{MASK, PieceKind, Span};

impl Span {
    /// The text covered, with secrets masked.
    pub fn excerpt(&self) -> String {
        let (text, range) = (self.source().text(), self.range());
        let (mut shown, mut at) = (String::new(), range.start);
        for secret in self.secrets() {
            if secret.start > at || at == range.start {
                shown.push_str(&text[at..secret.start]);
                shown.push_str(MASK);
            }
            at = secret.end;
        }
        shown + &text[at..range.end]
    }

    pub fn holds_secret(&self) -> bool {
        !self.secrets().is_empty()
    }

    /// `text`, which was read from this span, or the span's masked excerpt if it holds a secret.
    pub fn quote(&self, text: impl ToString) -> String {
        if self.holds_secret() { self.excerpt() } else { text.to_string() }
    }

    /// The secret stretches of this span, in order.
    fn secrets(&self) -> Vec<Range<usize>> {
        let (source, range) = (self.source(), self.range());
        let mut found = Vec::new();
        match &source.kind {
            Kind::Written { secret: false } => {}
            Kind::Written { secret: true } => found = scalar_values(source.text(), range.end),
            Kind::Rendered { map, read_secrets } => {
                let pieces = &map.pieces()[map.index_at(range.start)..];
                for (index, piece) in pieces.iter().enumerate().take_while(|(_, piece)| piece.start < range.end) {
                    let end = pieces.get(index + 1).map_or(source.text().len(), |next| next.start);
                    if piece.kind == PieceKind::Literal {
                        let shift = |offset: usize| (offset - piece.from.range().start + piece.start).min(end);
                        found.extend(piece.from.secrets().into_iter().map(|s| shift(s.start)..shift(s.end)));
                    } else if *read_secrets || piece.from.written().source().is_secret() {
                        found.push(piece.start..end);
                    }
                }
            }
        }
        let clip = |offset: usize| source.text().floor_char_boundary(offset.clamp(range.start, range.end));
        found.into_iter().map(|s| clip(s.start)..clip(s.end)).filter(|s| !s.is_empty()).collect()
    }
}

/// As `#!jinja|yaml` does. A renderer's argument might be a secret.
fn names_renderers(line: &str) -> bool {
    let is_name = |name: &str| name.trim().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    line.strip_prefix("#!").is_some_and(|names| names.split('|').all(is_name))
}

/// Finds what may be a value in YAML with Jinja, up to the line that holds `until`. The file may be
/// broken, so this goes by lines, and takes for a value whatever is not plainly a key or template code.
fn scalar_values(text: &str, until: usize) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    let mut block_indent = None;
    for whole in text.split_inclusive('\n') {
        if start > until {
            break;
        }
        let line = whole.trim_end();
        let indent = line.len() - line.trim_start().len();
        if !line.is_empty() && block_indent.is_some_and(|parent| indent <= parent) {
            block_indent = None;
        }
        let value_at = if block_indent.is_some() { indent } else { after_key(line) };
        let value = &line[value_at..];
        if block_indent.is_none() && value.starts_with(['|', '>']) && value.len() <= 3 {
            block_indent = Some(indent);
        } else if start > 0 || !names_renderers(line) {
            outside_template_code(value, start + value_at, &mut found);
        }
        start += whole.len();
    }
    found
}

/// The offset after a line's indentation, list dashes and `key: `.
fn after_key(line: &str) -> usize {
    let mut rest = line.trim_start();
    while let Some(item) = rest.strip_prefix("- ") {
        rest = item.trim_start();
    }
    // A key in quotes may hold anything, as a top file's targets do.
    let is_quoted_key = |quote| {
        let inner = rest.strip_prefix(quote).and_then(|key| key.strip_suffix(':')?.strip_suffix(quote));
        inner.is_some_and(|inner| !inner.contains([quote, '{']))
    };
    if is_quoted_key('\'') || is_quoted_key('"') {
        return line.len();
    }
    let key = rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")));
    let is_name =
        |key: &str| key.trim_matches(['"', '\'']).chars().all(|c| c.is_alphanumeric() || "_-./*@".contains(c));
    match key {
        Some((key, value)) if is_name(key) => line.len() - value.trim_start().len(),
        _ => line.len() - rest.len(),
    }
}

/// Adds all of `text` but its Jinja tags, and within those the literals that are not subscripts.
fn outside_template_code(text: &str, offset: usize, found: &mut Vec<Range<usize>>) {
    let mut at = 0;
    while at < text.len() {
        let open = ["{{", "{%"].iter().filter_map(|mark| text[at..].find(mark)).min().map(|found| at + found);
        let tag = open.and_then(|open| {
            let close = text[open + 2..].find(if text[open..].starts_with("{{") { "}}" } else { "%}" })?;
            Some(open..open + close + 4)
        });
        let tag = tag.unwrap_or(text.len()..text.len());
        if !text[at..tag.start].trim().is_empty() {
            found.push(offset + at..offset + tag.start);
        }
        literals(&text[tag.clone()], offset + tag.start, found);
        at = tag.end;
    }
}

fn literals(code: &str, offset: usize, found: &mut Vec<Range<usize>>) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut at = 0;
    while let Some(first) = code[at..].chars().next() {
        let rest = &code[at..];
        let length = match first {
            // An escaped quote would end the string early, so a backslash hides the rest of the tag.
            '"' | '\'' if rest.contains('\\') => rest.len(),
            '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |close| close + 2),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let subscript = code[..at].strip_suffix('[').is_some_and(|name| name.ends_with(|c| is_word(c) || c == ']'));
        if (matches!(first, '"' | '\'') || first.is_ascii_digit()) && !(subscript && rest[length..].starts_with(']')) {
            found.push(offset + at..offset + at + length);
        }
        at += length;
    }
}

#[cfg(test)]
mod tests {
    use crate::{PieceKind, Source, SourceMap};

    fn shown(text: &str) -> String {
        Source::secret("p.sls", text).span(0..text.len()).excerpt().replace(crate::MASK, "*")
    }

    #[test]
    fn a_secret_file_shows_keys_and_code() {
        assert_eq!(shown("db:\n  password: hunter2\n  - one\n"), "db:\n  password: *\n  - *\n");
        assert_eq!(shown("a: x{{ pillar['k'] ~ 'salt' ~ 42 }}"), "a: *{{ pillar['k'] ~ * ~ * }}");
        assert_eq!(shown("{% set keys = ['hunter2'] %}"), "{% set keys = [*] %}");
        assert_eq!(shown("'G@a:b or c':\n  'k': 'v':"), "'G@a:b or c':\n  'k': *");
    }

    #[test]
    fn a_block_scalar_has_no_keys() {
        assert_eq!(shown("key: |\n  user: ann\nnext: 1"), "key: |\n  *\nnext: *");
    }

    #[test]
    fn computed_pieces_are_masked_and_lead_back_to_their_expression() {
        let template = Source::new("t.sls", "\nname: {{ x }}!");
        let mut map = SourceMap::default();
        map.push(0, PieceKind::Literal, template.span(1..7));
        map.push(6, PieceKind::Computed, template.span(7..14));
        map.push(13, PieceKind::Literal, template.span(14..15));
        let output = Source::rendered("t.sls", "name: hunter2!".into(), map, true);
        assert_eq!(output.span(0..14).excerpt(), "name: **********!");
        assert_eq!(output.span(9..10).to_string(), "t.sls:2:7");
        assert_eq!(output.span(13..14).to_string(), "t.sls:2:14");
    }

    #[test]
    fn what_a_secret_file_computes_is_masked_after_an_edit_too() {
        let file = Source::secret("p.sls", "\u{feff}{{ x }}");
        let (mut edit, mut map) = (SourceMap::default(), SourceMap::default());
        edit.push(0, PieceKind::Literal, file.span(3..10));
        let template = Source::rendered("p.sls", "{{ x }}".into(), edit, false);
        map.push(0, PieceKind::Computed, template.span(0..7));
        assert_eq!(Source::rendered("p.sls", "hunter2".into(), map, false).span(0..7).excerpt(), crate::MASK);
    }
}
