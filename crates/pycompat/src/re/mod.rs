//! Python's `re`, translated for the `regex` and `fancy-regex` libraries.
//!
//! Making a [`Regex`] only parses the pattern, and is cached. It is compiled when it is first used.

mod bytes;
mod cache;
mod engine;
mod escapes;
mod flags;
mod matches;
mod parse;
mod template;
mod translate;
mod tree;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub use bytes::BytesRegex;
use engine::Engine;
pub use flags::Flags;
pub use matches::{Match, Matches};
use parse::Parsed;
use rocksalt_value::Value;
use template::Template;
use translate::{Newlines, Purpose, Search};
use tree::{Assertion, Member, Node};

use crate::error::bounded_growth;
use crate::{Error, Result};

const MAX_PATTERN_BYTES: usize = 1 << 20;

/// A pattern, with its flags. It is cheap to clone.
#[derive(Clone)]
pub struct Regex(Arc<Pattern>);

struct Pattern {
    source: String,
    flags: Flags,
    bytes: bool,
    parsed: Parsed,
    has_dollar: bool,
    /// Whether it has a class or boundary that is simpler in ASCII text.
    has_category: bool,
    /// Whether it can match nothing at a place where it could also match something.
    may_prefer_empty: bool,
    engines: Mutex<Vec<(Purpose, Arc<Engine>)>>,
}

impl Pattern {
    fn new(source: &str, flags: Flags, bytes: bool) -> Result<Self> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(error(format!("the pattern has more than {MAX_PATTERN_BYTES} bytes")));
        }
        let parsed = parse::parse(source, flags, bytes)?;
        let tree = &parsed.tree;
        Ok(Self {
            source: source.to_owned(),
            flags,
            bytes,
            has_dollar: tree.any(&|node| matches!(node, Node::Assertion(Assertion::Dollar))),
            has_category: tree.any(&|node| match node {
                Node::Class { members, .. } => members.iter().any(|member| matches!(member, Member::Category { .. })),
                other => matches!(other, Node::Assertion(Assertion::WordBoundary { .. })),
            }),
            may_prefer_empty: tree.width().min == 0
                && tree.any(&|node| matches!(node, Node::Choice(_) | Node::Repeat { lazy: true, .. })),
            engines: Mutex::default(),
            parsed,
        })
    }
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, Flags::NONE)
    }

    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self> {
        Self::cached(pattern, flags, false)
    }

    fn cached(pattern: &str, flags: Flags, bytes: bool) -> Result<Self> {
        cache::shared().get_or_parse(pattern, flags, bytes)
    }

    fn engine(&self, search: Search, text: &str) -> Result<Arc<Engine>> {
        let purpose = Purpose {
            search,
            ascii_text: self.0.has_category && text.is_ascii(),
            empty_text: self.0.has_category && text.is_empty(),
            newlines: if self.0.has_dollar { Newlines::of(text) } else { Newlines::NotLast },
        };
        let mut engines = self.0.engines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, engine)) = engines.iter().find(|(known, _)| *known == purpose) {
            return Ok(Arc::clone(engine));
        }
        let engine = Arc::new(Engine::new(&self.0.parsed.tree, purpose)?);
        engines.push((purpose, Arc::clone(&engine)));
        drop(engines);
        cache::shared().count_engine(self, engine.bytes(&self.0.parsed.tree, purpose));
        Ok(engine)
    }

    fn find<'t>(&self, search: Search, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.engine(search, text)?.find(text, 0)?.map(|spans| Match { regex: self.clone(), text, spans }))
    }

    pub fn pattern(&self) -> &str {
        &self.0.source
    }

    pub fn group_count(&self) -> usize {
        self.0.parsed.group_count
    }

    /// Each named group, with its number.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.parsed.names.iter().map(|(name, group)| (name.as_str(), *group))
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.group_names().find(|(known, _)| *known == name).map(|(_, group)| group)
    }

    /// Python's `match`.
    pub fn match_at_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.find(Search::AtStart, text)
    }

    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.find(Search::Anywhere, text)
    }

    pub fn fullmatch<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.find(Search::Whole, text)
    }

    /// Whether Python's `match` succeeds.
    pub fn is_match_at_start(&self, text: &str) -> Result<bool> {
        Ok(self.match_at_start(text)?.is_some())
    }

    /// Whether Python's `search` succeeds.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        Ok(self.search(text)?.is_some())
    }

    pub fn finditer<'t>(&self, text: &'t str) -> Matches<'t> {
        Matches::new(self, text)
    }

    /// For each match: its text, its only group, or a tuple of its groups.
    pub fn findall(&self, text: &str) -> Result<Vec<Value>> {
        self.finditer(text).map(|found| Ok(found?.findall_item())).collect()
    }

    /// Replaces the first `count` matches, or all of them for 0.
    pub fn sub(&self, template: &str, text: &str, count: usize) -> Result<String> {
        Ok(self.subn(template, text, count)?.0)
    }

    /// Like [`Regex::sub`], and says how many it replaced.
    pub fn subn(&self, template: &str, text: &str, count: usize) -> Result<(String, usize)> {
        let template = Template::parse(template, self)?;
        let mut out = String::with_capacity(text.len());
        let (mut copied, mut replaced) = (0, 0);
        for found in self.finditer(text).take(all_for_zero(count)) {
            let found = found?;
            out.push_str(&text[copied..found.start()]);
            for piece in template.pieces(&found) {
                bounded_growth(text.len(), out.len() + piece.len())?;
                out.push_str(piece);
            }
            (copied, replaced) = (found.end(), replaced + 1);
        }
        Ok((out + &text[copied..], replaced))
    }

    /// Splits at the first `count` matches, or all of them for 0. Each separator's groups are listed too.
    pub fn split<'t>(&self, text: &'t str, count: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for found in self.finditer(text).take(all_for_zero(count)) {
            let found = found?;
            pieces.push(Some(&text[start..found.start()]));
            pieces.extend(found.groups());
            start = found.end();
        }
        pieces.push(Some(&text[start..]));
        Ok(pieces)
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Regex").field(&self.pattern()).finish()
    }
}

fn all_for_zero(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

fn error(message: impl Into<String>) -> Error {
    Error::new("re.error", message)
}

/// The pattern that matches just `text`.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}
