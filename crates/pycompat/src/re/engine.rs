//! Runs a translated pattern with the cheapest library that can.

use std::ops::Range;

use regex_automata::{Input, meta};

use super::error;
use super::translate::{Purpose, Search, translate};
use super::tree::{Member, Node};
use crate::Result;

const BACKTRACK_LIMIT: usize = 50_000_000;

/// The bytes that each group matched. The first is the whole match.
pub(super) type Spans = Vec<Option<Range<usize>>>;

pub(super) enum Engine {
    /// Needs no compiling.
    Literal(String, Search),
    /// The engine of the `regex` crate, which takes linear time.
    Linear(meta::Regex),
    Backtracking(fancy_regex::Regex),
}

impl Engine {
    pub fn new(tree: &Node, purpose: Purpose) -> Result<Self> {
        if let Some(literal) = tree.as_literal() {
            return Ok(Self::Literal(literal, purpose.search));
        }
        let translation = translate(tree, purpose);
        let engine = if translation.backtracks {
            let mut builder = fancy_regex::RegexBuilder::new(&translation.pattern);
            builder.backtrack_limit(BACKTRACK_LIMIT).build().ok().map(Self::Backtracking)
        } else {
            // Building whole automata ahead of time costs more than our searches do.
            let config = meta::Config::new().dfa(false).onepass(false);
            meta::Builder::new().configure(config).build(&translation.pattern).ok().map(Self::Linear)
        };
        // The libraries' messages are about the translation, and may quote it.
        engine.ok_or_else(|| error("the pattern is too large or too complex to compile"))
    }

    /// Roughly the memory that it takes, for the `tree` and `purpose` that it was made from.
    pub fn bytes(&self, tree: &Node, purpose: Purpose) -> usize {
        match self {
            Self::Literal(literal, _) => literal.len(),
            Self::Linear(regex) => regex.memory_usage(),
            // This library does not tell.
            Self::Backtracking(_) => unrolled_bytes(tree, purpose.ascii_text),
        }
    }

    pub fn find(&self, text: &str, from: usize) -> Result<Option<Spans>> {
        match self {
            Self::Literal(literal, search) => {
                let start = match search {
                    Search::AtStart => text.starts_with(literal).then_some(0),
                    Search::Whole => (text == literal).then_some(0),
                    Search::Anywhere | Search::Advancing => text[from..].find(literal).map(|at| from + at),
                };
                Ok(start.map(|start| vec![Some(start..start + literal.len())]))
            }
            Self::Linear(regex) => {
                let mut captures = regex.create_captures();
                regex.search_captures(&Input::new(text).range(from..), &mut captures);
                Ok(captures.is_match().then(|| captures.iter().map(|span| Some(span?.range())).collect()))
            }
            Self::Backtracking(regex) => match regex.captures_from_pos(text, from) {
                Ok(found) => Ok(found.map(|captures| captures.iter().map(|group| Some(group?.range())).collect())),
                Err(_) => Err(error("the pattern backtracks too much on this text; make its repeats more specific")),
            },
        }
    }
}

/// An automaton has a copy of a node for each counted repeat of it, and Unicode's categories are large.
fn unrolled_bytes(node: &Node, ascii_text: bool) -> usize {
    let of = |node: &Node| unrolled_bytes(node, ascii_text);
    let is_unicode = |member: &Member| matches!(member, Member::Category { ascii: false, .. }) && !ascii_text;
    match node {
        Node::Class { members, .. } if members.iter().any(is_unicode) => 64 << 10,
        Node::Class { negated: true, .. } | Node::Dot { .. } => 1 << 10,
        Node::Class { members, .. } => 64 * members.len(),
        Node::Literal(..) | Node::Assertion(_) | Node::BackReference { .. } => 64,
        Node::Sequence(nodes) | Node::Choice(nodes) => nodes.iter().map(of).fold(0, usize::saturating_add),
        Node::Group(_, node) => of(node),
        Node::Repeat { node, min, max, .. } => of(node).saturating_mul(max.unwrap_or(*min).max(1) as usize),
        Node::Conditional { yes, no, .. } => of(yes).saturating_add(of(no)),
    }
}
