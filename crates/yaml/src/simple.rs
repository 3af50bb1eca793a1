//! Reads the YAML that most files keep to, straight into values, several times faster than libyaml and the composer:
//! ASCII, with every scalar and bracket on one line, and no anchors, tags or escapes. It gives just what they would. At
//! anything else, and at whatever might draw an error or a warning, it gives up, and then they read the file.

use std::ops::Range;
use std::sync::Arc;

use rocksalt_diagnostic::{Source, Span};
use rocksalt_value::{List, Map, Origin, Value};

use crate::resolve::Tag;
use crate::{Dialect, LoadOptions, lint, scalar};

/// Beyond these, libyaml decides whether it is an error.
const MAX_DEPTH: usize = 60;
const MAX_KEY_BYTES: usize = 1000;
const RECENT_TEXTS: usize = 64;

/// A value, and where it is written.
type Node = (Value, Range<usize>);

pub(crate) fn load(source: &Arc<Source>, options: &LoadOptions, keep_origins: bool) -> Option<Value> {
    let text = source.text();
    let is_usual = |all: bool, byte: u8| all & ((b' '..=b'~').contains(&byte) | (byte == b'\n'));
    // No byte makes more than two nodes.
    if text.len() > options.max_nodes / 2 || !text.bytes().fold(true, is_usual) {
        return None;
    }
    let (source, recent) = (keep_origins.then_some(source), [const { None }; RECENT_TEXTS]);
    let mut reader =
        Reader { text, source, options, at: 0, line_start: 0, depth: 0, open: Vec::with_capacity(64), recent };
    reader.find_content()?;
    let value = if reader.is_done() { Value::None } else { reader.block()?.0 };
    reader.is_done().then_some(value)
}

struct Reader<'a> {
    text: &'a str,
    /// `None` where places are not wanted.
    source: Option<&'a Arc<Source>>,
    options: &'a LoadOptions,
    at: usize,
    line_start: usize,
    depth: usize,
    /// The items, keys and values of the collections that are not yet closed.
    open: Vec<Node>,
    /// A file says the same few words again and again, and they can share their memory.
    recent: [Option<Arc<str>>; RECENT_TEXTS],
}

impl Reader<'_> {
    /// The end of the text reads as the end of a line.
    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn is_at(&self, indicator: u8) -> bool {
        self.peek(0) == indicator && matches!(self.peek(1), b' ' | b'\n')
    }

    fn skip_spaces(&mut self) {
        while self.peek(0) == b' ' {
            self.at += 1;
        }
    }

    /// Skips spaces, and says whether only a comment is left of the line.
    fn ends_line(&mut self) -> bool {
        self.skip_spaces();
        let follows_space = || self.column() == 0 || self.text.as_bytes()[self.at - 1] == b' ';
        self.peek(0) == b'\n' || (self.peek(0) == b'#' && follows_space())
    }

    fn find_content(&mut self) -> Option<()> {
        while self.ends_line() && !self.is_done() {
            self.at = self.text[self.at..].find('\n').map_or(self.text.len(), |end| self.at + end + 1);
            self.line_start = self.at;
        }
        let rest = &self.text[self.at..];
        (self.column() > 0 || !(rest.starts_with("---") || rest.starts_with("..."))).then_some(())
    }

    fn next_line(&mut self) -> Option<()> {
        if self.ends_line() { self.find_content() } else { None }
    }

    /// Starts a collection. The result is for [`Reader::close`].
    fn open(&mut self) -> Option<usize> {
        self.depth += 1;
        (self.depth < MAX_DEPTH.min(self.options.max_depth)).then_some(self.open.len())
    }

    fn close(&mut self, first: usize, is_mapping: bool) -> Option<Value> {
        self.depth -= 1;
        let source = self.source;
        let place = |bytes| -> Option<Span> { Some(source?.span(bytes)) };
        let mut nodes = self.open.drain(first..);
        if !is_mapping {
            return Some(List::from_spans(nodes.map(|(item, bytes)| (item, place(bytes)))).into());
        }
        let mut map = Map::with_capacity(nodes.len() / 2);
        map.set_ordered(self.options.ordered);
        while let (Some((key, key_bytes)), Some((value, bytes))) = (nodes.next(), nodes.next()) {
            let origin = place(key_bytes).zip(place(bytes)).map(|(key, value)| Origin::new(key, value));
            if map.insert_at(key, value, origin).is_some() {
                return None;
            }
        }
        Some(map.into())
    }

    /// Takes a scalar as a key, if its colon is here.
    fn key(&mut self, key: Node) -> Option<()> {
        (self.is_at(b':') && self.at - key.1.start < MAX_KEY_BYTES).then(|| self.open.push(key))
    }

    /// A node that starts here, and all its lines.
    fn block(&mut self) -> Option<Node> {
        let (start, column, is_mapping) = (self.at, self.column(), !self.is_at(b'-'));
        let first;
        if !is_mapping {
            first = self.open()?;
            while !self.is_done() && self.column() == column && self.is_at(b'-') {
                let item = self.after_indicator(column, true)?;
                self.open.push(item);
            }
        } else if matches!(self.peek(0), b'[' | b'{') {
            return self.flow().and_then(|node| self.next_line().map(|()| node));
        } else {
            let mut scalar = self.scalar(false)?;
            if !self.is_at(b':') {
                // Alone on its line, `port:80` may be a key that lacks its space.
                let is_alone = || self.text[self.line_start..start].trim_start().is_empty();
                let is_suspect = self.text[scalar.1.clone()].contains(':') && is_alone();
                return self.next_line().filter(|()| !is_suspect).map(|()| scalar);
            }
            first = self.open()?;
            loop {
                self.key(scalar)?;
                let value = self.after_indicator(column, false)?;
                self.open.push(value);
                if self.is_done() || self.column() != column {
                    break;
                }
                scalar = self.scalar(false)?;
            }
        }
        let end = self.open.last()?.1.end;
        let value = self.close(first, is_mapping)?;
        (self.is_done() || self.column() <= column).then_some((value, start..end))
    }

    /// The node after the `-` or `:` that is here, in a collection at `column`.
    fn after_indicator(&mut self, column: usize, is_item: bool) -> Option<Node> {
        self.at += 1;
        let mark = self.at;
        if !self.ends_line() {
            return if is_item {
                self.block()
            } else {
                self.inline(false).and_then(|node| self.next_line().map(|()| node))
            };
        }
        self.find_content()?;
        if !self.is_done() && (self.column() > column || (!is_item && self.column() == column && self.is_at(b'-'))) {
            return self.block();
        }
        Some((Value::None, mark..mark))
    }

    fn inline(&mut self, in_flow: bool) -> Option<Node> {
        if matches!(self.peek(0), b'[' | b'{') { self.flow() } else { self.scalar(in_flow) }
    }

    fn flow(&mut self) -> Option<Node> {
        let (start, is_mapping, closer) = (self.at, self.peek(0) == b'{', self.peek(0) + 2);
        let first = self.open()?;
        self.at += 1;
        self.skip_spaces();
        let mut has_more = self.peek(0) != closer;
        while has_more {
            if is_mapping {
                let key = self.scalar(true)?;
                self.key(key)?;
                self.at += 1;
                self.skip_spaces();
            }
            let node = self.inline(true)?;
            self.open.push(node);
            self.skip_spaces();
            has_more = self.peek(0) == b',';
            self.at += usize::from(has_more);
            self.skip_spaces();
        }
        (self.peek(0) == closer).then(|| self.at += 1)?;
        Some((self.close(first, is_mapping)?, start..self.at))
    }

    /// Also skips the spaces after it.
    fn scalar(&mut self, in_flow: bool) -> Option<Node> {
        let (start, first) = (self.at, self.peek(0));
        let is_quoted = matches!(first, b'"' | b'\'');
        let end = if is_quoted { self.quoted(first)? } else { self.plain(in_flow)? };
        self.skip_spaces();
        let text = &self.text[start + usize::from(is_quoted)..end - usize::from(is_quoted)];
        let value = match if is_quoted { Tag::Str } else { Tag::of_plain(text) } {
            Tag::Str => self.shared(text),
            Tag::Timestamp if self.options.dialect == Dialect::Salt => text.into(),
            Tag::Null => Value::None,
            Tag::Bool => scalar::boolean(text)?,
            Tag::Int if lint::misreading(text).is_none() => scalar::integer(text, self.options.dialect)?,
            Tag::Float if lint::misreading(text).is_none() => scalar::float(text)?,
            _ => return None,
        };
        Some((value, start..end))
    }

    fn shared(&mut self, text: &str) -> Value {
        let bytes = text.as_bytes();
        let byte = |at: usize| usize::from(bytes.get(at).copied().unwrap_or(0));
        let mixed = bytes.len() + 3 * byte(0) + 5 * byte(bytes.len() / 2) + 7 * byte(bytes.len().saturating_sub(1));
        Value::Str(match &mut self.recent[mixed % RECENT_TEXTS] {
            Some(known) if **known == *text => Arc::clone(known),
            other => Arc::clone(other.insert(text.into())),
        })
    }

    fn quoted(&mut self, quote: u8) -> Option<usize> {
        self.at += 1;
        while self.peek(0) != quote {
            if self.peek(0) == b'\n' || (self.peek(0) == b'\\' && quote == b'"') {
                return None;
            }
            self.at += 1;
        }
        self.at += 1;
        Some(self.at)
    }

    fn plain(&mut self, in_flow: bool) -> Option<usize> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'.' | b'_');
        let first = self.peek(0);
        if !is_word(first) && (b"?:,[]{}#&*!|>%@` \n".contains(&first) || (first == b'-' && !is_word(self.peek(1)))) {
            return None;
        }
        let mut end = self.at;
        loop {
            // Most bytes are letters, digits and the like, which need no closer look.
            let rest = &self.text.as_bytes()[self.at..];
            if let ordinary @ 1.. = rest.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'-'..=b'9')).count() {
                self.at += ordinary;
                end = self.at;
            }
            match self.peek(0) {
                b'\n' => return Some(end),
                b':' if self.is_at(b':') => return Some(end),
                b'#' if end < self.at => return Some(end),
                b',' | b']' | b'}' if in_flow => return Some(end),
                b'[' | b'{' | b'?' if in_flow => return None,
                b':' if in_flow && !is_word(self.peek(1)) => return None,
                b' ' => {}
                _ => end = self.at + 1,
            }
            self.at += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use fastrand::Rng;

    use super::*;
    use crate::load::by_libyaml;

    /// A value with its types and places.
    fn describe(value: &Value) -> String {
        let bytes = |span: Option<&Span>| format!("{:?}", span.map(Span::range));
        match value {
            Value::List(items) => {
                format!("{:?}", items.with_spans().map(|(item, at)| describe(item) + &bytes(at)).collect::<Vec<_>>())
            }
            Value::Map(map) => map.with_origins().fold(map.is_ordered().to_string(), |all, (key, value, origin)| {
                let places = [origin.map(|at| &at.key), origin.map(|at| &at.value)].map(bytes);
                format!("{all} {} {} {places:?}", describe(key), describe(value))
            }),
            scalar => scalar.repr().to_string(),
        }
    }

    /// Whether it reads `text`. If so, libyaml must read the same, and warn of nothing.
    fn reads_alike(text: &str, options: &LoadOptions) -> bool {
        let (source, warned) = (Source::new("", text), Cell::new(false));
        let Some(value) = load(&source, options, true) else { return false };
        let other = by_libyaml(&source, options, true, Some(&|_| warned.set(true))).ok();
        assert_eq!((Some(describe(&value)), false), (other.as_ref().map(describe), warned.get()), "{text:?}");
        true
    }

    fn generate(random: &mut Rng) -> String {
        const STARTS: [&str; 12] =
            ["a: ", "b:", "- ", "-", "- k: ", "- - ", "'q': ", "\"d\" : ", "c d: ", "", "# ", "- k:"];
        const VALUES: [&str; 26] = [
            "1.10",
            "2.5",
            "010",
            "1:20",
            "yes",
            "~",
            "2020-01-02",
            "<<",
            "=",
            "{1: a, 1.0: b}",
            "",
            "",
            "x",
            "x y ",
            "-1",
            "'s #'",
            "\"t\"",
            "[a, b c]",
            "{a: 1, 'b': [c, {d: e}]}",
            "[]",
            "{ }",
            "x # c",
            "a:b",
            "a#b",
            "[u://h:1/p, -2]",
            "# c",
        ];
        const NOISE: &[u8] = b" \n:-#'\"[]{},?&*!|>%@\\.a";
        let mut text = Vec::new();
        for _ in 0..random.usize(1..6) {
            text.extend(" ".repeat([0, 0, 2, 2, 4, 1][random.usize(..6)]).bytes());
            text.extend(
                STARTS[random.usize(..STARTS.len())].bytes().chain(VALUES[random.usize(..VALUES.len())].bytes()),
            );
            text.push(b'\n');
        }
        text.truncate(text.len() - random.usize(..2));
        for _ in 0..random.usize(..3) {
            text.insert(random.usize(..=text.len()), NOISE[random.usize(..NOISE.len())]);
        }
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn whatever_it_reads_libyaml_reads_alike() {
        let (mut random, mut read) = (Rng::with_seed(1), 0);
        let tight = LoadOptions { max_depth: 2, max_nodes: 24, ..LoadOptions::default() };
        let options = [LoadOptions::renderer(), LoadOptions::renderer(), LoadOptions::pyyaml(), tight];
        for turn in 0..300_000 {
            read += usize::from(reads_alike(&generate(&mut random), &options[turn % options.len()]));
        }
        assert!(read > 15_000, "{read}");
    }

    #[test]
    fn it_reads_a_usual_state_file() {
        let text = "# x\n/etc/a b:\n  file.managed:\n  - source: salt://a\n  - mode: '0644'\n  - require: [{file: x }]\n\ny: a.b\n";
        assert!(reads_alike(text, &LoadOptions::renderer()));
    }
}
