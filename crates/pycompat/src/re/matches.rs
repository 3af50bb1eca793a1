use std::ops::Range;
use std::sync::Arc;

use rocksalt_value::{Map, Value};

use super::Regex;
use super::engine::{Engine, Spans};
use super::translate::Search;
use crate::Result;

/// One match. Positions count bytes, where Python's count characters.
#[derive(Clone)]
pub struct Match<'t> {
    pub(super) regex: Regex,
    pub(super) text: &'t str,
    pub(super) spans: Spans,
}

impl<'t> Match<'t> {
    /// Where a group matched, if it did. Group 0 is the whole match.
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        self.spans.get(group)?.clone()
    }

    pub fn range(&self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    pub fn start(&self) -> usize {
        self.range().start
    }

    pub fn end(&self) -> usize {
        self.range().end
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    pub fn group(&self, group: usize) -> Option<&'t str> {
        self.text.get(self.span(group)?)
    }

    pub fn named(&self, name: &str) -> Option<&'t str> {
        self.group(self.regex.group_index(name)?)
    }

    /// Every group but the whole match.
    pub fn groups(&self) -> Vec<Option<&'t str>> {
        (1..=self.regex.group_count()).map(|group| self.group(group)).collect()
    }

    pub fn groupdict(&self) -> Map {
        self.regex.group_names().map(|(name, group)| (name, self.group(group))).collect()
    }

    /// What `findall` lists for this match.
    pub(super) fn findall_item(&self) -> Value {
        match self.groups().as_slice() {
            [] => self.as_str().into(),
            [only] => only.unwrap_or_default().into(),
            several => Value::Tuple(several.iter().map(|group| group.unwrap_or_default()).collect()),
        }
    }
}

/// The matches in a text, in order. An empty match may touch the one before it.
pub struct Matches<'t> {
    regex: Regex,
    text: &'t str,
    /// Nothing once the search is over.
    from: Option<usize>,
    after_empty: bool,
    anywhere: Option<Arc<Engine>>,
    advancing: Option<Arc<Engine>>,
}

impl<'t> Matches<'t> {
    pub(super) fn new(regex: &Regex, text: &'t str) -> Self {
        Self { regex: regex.clone(), text, from: Some(0), after_empty: false, anywhere: None, advancing: None }
    }

    fn find(&mut self, mut from: usize) -> Result<Option<Spans>> {
        let (mut slot, mut search) = (&mut self.anywhere, Search::Anywhere);
        if self.after_empty {
            let Some(next) = self.text[from..].chars().next() else { return Ok(None) };
            if self.regex.0.may_prefer_empty {
                (slot, search) = (&mut self.advancing, Search::Advancing);
            } else {
                from += next.len_utf8();
            }
        }
        match slot {
            Some(engine) => engine.find(self.text, from),
            None => slot.insert(self.regex.engine(search, self.text)?).find(self.text, from),
        }
    }
}

impl<'t> Iterator for Matches<'t> {
    type Item = Result<Match<'t>>;

    fn next(&mut self) -> Option<Self::Item> {
        let from = self.from.take()?;
        Some(self.find(from).transpose()?.map(|spans| {
            let found = Match { regex: self.regex.clone(), text: self.text, spans };
            (self.from, self.after_empty) = (Some(found.end()), found.range().is_empty());
            found
        }))
    }
}
