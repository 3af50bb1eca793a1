//! Warns of valid YAML that does not mean what it seems to.

use std::cell::Cell;
use std::sync::Arc;

use rocksalt_diagnostic::{Diagnostic, Source, Span};

use crate::compose::{Content, Document, Link, Node};
use crate::resolve::Tag;
use crate::{Dialect, lookalike, scalar};

/// A number with a leading zero and fewer digits is a file's mode, or a time of day.
const IDENTIFIER_DIGITS: usize = 6;
/// For one document. Finding a place reads the file, and a table of prices would have thousands.
const MOST_WARNINGS: usize = 100;

pub(crate) fn check(document: &Document, source: &Arc<Source>, warn: &dyn Fn(Diagnostic)) {
    let count = Cell::new(0);
    let warn = &|warning: Diagnostic| {
        count.set(count.get() + 1);
        warn(warning);
    };
    let (linter, is_ascii) = (Linter { nodes: &document.nodes, source, warn }, source.text().is_ascii());
    linter.glued_keys(&document.nodes[document.root], Position::Value);
    for node in document.nodes.iter().take_while(|_| count.get() < MOST_WARNINGS) {
        match &node.content {
            Content::Scalar(text) if matches!(node.tag, Tag::Int | Tag::Float) => linter.number(node, text),
            Content::Scalar(_) if is_ascii => {}
            Content::Scalar(_) => {
                lookalike::warning(linter.written(node), || source.span(node.bytes.clone())).into_iter().for_each(warn);
            }
            Content::Sequence(items) => {
                items.iter().for_each(|item| linter.glued_keys(&document.nodes[item.node], Position::Item));
            }
            Content::Mapping(links) => links.as_chunks().0.iter().for_each(|entry| linter.entry(node, entry)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Value,
    Item,
    /// In braces, with no value.
    LoneKey,
}

struct Linter<'a> {
    nodes: &'a [Node],
    source: &'a Arc<Source>,
    warn: &'a dyn Fn(Diagnostic),
}

impl Linter<'_> {
    fn written(&self, node: &Node) -> &str {
        self.source.text().get(node.bytes.clone()).unwrap_or_default()
    }

    fn number(&self, node: &Node, text: &str) {
        // One with a tag is meant as a number.
        let Some(what) = misreading(text).filter(|_| !self.written(node).contains('!')) else { return };
        let span = self.source.span(node.bytes.clone());
        let value = if node.tag == Tag::Int { scalar::integer(text, Dialect::Salt) } else { scalar::float(text) };
        let message = match value.filter(|_| !span.holds_secret()) {
            Some(value) => format!("`{text}` is read as the number {value}"),
            None => "this is read as a number, and not as it is written".to_owned(),
        };
        (self.warn)(Diagnostic::warning("yaml-number", message).at(span).cause(what).hint("put it in quotes"));
    }

    fn entry(&self, mapping: &Node, [key, value]: &[Link; 2]) {
        if value.bytes.is_empty() && self.written(mapping).starts_with('{') {
            self.glued_keys(&self.nodes[key.node], Position::LoneKey);
        } else if value.bytes == self.nodes[value.node].bytes {
            self.glued_keys(&self.nodes[value.node], Position::Value);
        }
    }

    /// `nginx:1.25` is a good value beside its key, or as an item. Where a key would stand, it is suspect.
    fn glued_keys(&self, node: &Node, position: Position) {
        let (Tag::Str, Content::Scalar(text)) = (&node.tag, &node.content) else { return };
        let starts_line = || {
            let before = self.source.text().get(..node.bytes.start).unwrap_or_default().trim_end_matches(' ');
            matches!(before, "" | "\u{feff}") || before.ends_with('\n')
        };
        let stands_as_key = text.contains(':')
            && match position {
                Position::Value => starts_line(),
                Position::Item => self.written(node).contains('\n'),
                Position::LoneKey => true,
            };
        if !stands_as_key {
            return;
        }
        let mut lines = self.written(node).lines().map(str::trim).filter(|line| !line.is_empty());
        let Some(first) = lines.next().filter(|first| is_glued(first) && lines.all(is_glued)) else { return };
        // By itself, a name with dots is more likely a host with its port.
        if first == &**text && first.split(':').next().is_some_and(|key| key.contains('.')) {
            return;
        }
        let (start, colon) = (node.bytes.start, node.bytes.start + first.find(':').unwrap_or(0));
        if self.source.span(colon..colon).computed().is_none() {
            (self.warn)(missing_space(self.source.span(start..start + first.len())));
        }
    }
}

fn missing_space(span: Span) -> Diagnostic {
    Diagnostic::warning("yaml-missing-space", "this is read as one string, and not as a key with a value")
        .at(span)
        .hint("put a space after the colon, or put the string in quotes")
}

/// What is lost if `text`, which reads as a number, was meant as a version, a pair of ports or an id.
pub(crate) fn misreading(text: &str) -> Option<&'static str> {
    let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if text.contains(':') {
        return Some("YAML reads digits around a colon as a number in base 60");
    }
    match text.split_once('.') {
        Some((_, fraction)) if fraction.ends_with('0') && all_digits(fraction) => {
            fraction.contains(|digit| digit != '0').then_some("a number drops the zeros at its end")
        }
        None if text.starts_with('0') && text.len() >= IDENTIFIER_DIGITS && all_digits(text) => {
            Some("a number drops the zeros at its start")
        }
        _ => None,
    }
}

/// Whether a line is `key:value`, and not a URL, an address, a function or a path of Windows.
fn is_glued(line: &str) -> bool {
    let Some((key, value)) = line.split_once(':') else { return false };
    let is_address = || value.contains(':') && line.chars().all(|c| c == ':' || c.is_ascii_hexdigit());
    key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
        && value.starts_with(|c| !matches!(c, ' ' | ':' | '\\'))
        && !value.starts_with("//")
        && !is_address()
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::{LoadOptions, load_with_warnings};

    fn warned_lines(text: &str) -> Vec<usize> {
        let lines = RefCell::new(Vec::new());
        let warn = |warning: Diagnostic| lines.borrow_mut().push(warning.span.unwrap().place().line);
        load_with_warnings(&Source::new("t", text), &LoadOptions::default(), &warn).unwrap();
        lines.borrow_mut().sort_unstable();
        lines.into_inner()
    }

    #[test]
    fn numbers_that_lose_something_are_named() {
        assert_eq!(warned_lines("a: 1.10\nb: [22:22]\n3.10: c\nd: 012345670123"), [1, 2, 3, 4]);
        assert!(warned_lines("[1.0, 10.00, 0.75, '1.10', 0644, 02750, !!float 1.10, 8080:80, 1.10.0]").is_empty());
    }

    #[test]
    fn a_missing_space_is_named_where_a_key_would_stand() {
        assert_eq!(warned_lines("a:\n  port:80\nb: {c:d}\ne:\n- f:g\n  h:i"), [2, 3, 5]);
        assert_eq!(warned_lines("\u{feff}port:80"), [1]);
        assert!(warned_lines("a: b:c\nd:\n- db:5432\ne:\n  https://x\nf:\n  'g:h'\ni: |\n  j:k").is_empty());
    }
}
