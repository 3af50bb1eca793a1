//! Builds a document's nodes from the parser's events, resolves aliases and enforces the limits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rocksalt_diagnostic::Source;

use crate::libyaml::{Event, Parser, Properties};
use crate::resolve::Tag;
use crate::{Error, ErrorKind, LoadOptions};

/// A long scalar counts as several nodes, or aliases could multiply its text without bound.
const BYTES_PER_NODE: usize = 64;

/// A node, and the place where it or an alias of it is written.
#[derive(Clone)]
pub(crate) struct Link {
    pub node: usize,
    pub bytes: Range<usize>,
}

pub(crate) enum Content {
    Scalar(Arc<str>),
    Sequence(Vec<Link>),
    /// Keys and values in turn.
    Mapping(Vec<Link>),
}

pub(crate) struct Node {
    pub tag: Tag,
    pub content: Content,
    pub bytes: Range<usize>,
    /// How many nodes this stands for, with its aliases expanded.
    size: usize,
    /// How many collections deep this goes, with its aliases expanded.
    depth: usize,
}

pub(crate) struct Document {
    pub nodes: Vec<Node>,
    pub root: usize,
}

struct Anchor {
    start: usize,
    /// `None` until the node is complete.
    node: Option<usize>,
}

pub(crate) struct Composer<'a> {
    parser: Parser<'a>,
    source: &'a Arc<Source>,
    options: &'a LoadOptions,
    nodes: Vec<Node>,
    anchors: HashMap<String, Anchor>,
    /// Nodes so far in the whole stream, with aliases expanded.
    size: usize,
}

impl<'a> Composer<'a> {
    pub fn new(source: &'a Arc<Source>, options: &'a LoadOptions) -> Self {
        Self { parser: Parser::new(source), source, options, nodes: Vec::new(), anchors: HashMap::new(), size: 0 }
    }

    pub fn next_document(&mut self) -> Result<Option<Document>, Error> {
        if !matches!(self.parser.next()?.0, Event::DocumentStart) {
            return Ok(None);
        }
        let root = self.children(0)?.0.pop();
        self.anchors.clear();
        Ok(root.map(|root| Document { nodes: std::mem::take(&mut self.nodes), root: root.node }))
    }

    pub fn only_document(mut self) -> Result<Option<Document>, Error> {
        let Some(document) = self.next_document()? else { return Ok(None) };
        match self.parser.next()? {
            (Event::DocumentStart, bytes) => {
                let first = self.source.span(document.nodes[document.root].bytes.clone());
                Err(self
                    .fault("but found another document", bytes)
                    .within("expected a single document in the stream", first))
            }
            _ => Ok(Some(document)),
        }
    }

    /// Reads the nodes within `level` collections, up to the event that closes them, whose place it also gives.
    fn children(&mut self, level: usize) -> Result<(Vec<Link>, Range<usize>), Error> {
        let mut links = Vec::new();
        loop {
            let (event, bytes) = self.parser.next()?;
            links.push(match event {
                Event::Alias(name) => self.alias(&name, bytes, level)?,
                Event::Scalar { properties, text, implicit } => {
                    self.open(&properties, &bytes, level)?;
                    let size = 1 + text.len() / BYTES_PER_NODE;
                    self.size += size - 1;
                    let tag = if implicit { Tag::of_plain(&text) } else { Tag::Str };
                    self.close(properties, Node { tag, content: Content::Scalar(text), bytes, size, depth: 0 })
                }
                Event::SequenceStart(properties) => self.collection(properties, Tag::Seq, bytes, level + 1)?,
                Event::MappingStart(properties) => self.collection(properties, Tag::Map, bytes, level + 1)?,
                Event::End | Event::DocumentStart | Event::StreamEnd => return Ok((links, bytes)),
            });
        }
    }

    fn collection(
        &mut self,
        properties: Properties,
        tag: Tag,
        start: Range<usize>,
        level: usize,
    ) -> Result<Link, Error> {
        let size_before = self.size;
        self.open(&properties, &start, level)?;
        let (links, closer) = self.children(level)?;
        // A block has no closing bracket, and its end event lies after any comments that follow it.
        let end = links.last().filter(|_| closer.is_empty()).map_or(closer.end, |last| last.bytes.end);
        let depth = 1 + links.iter().map(|link| self.nodes[link.node].depth).max().unwrap_or(0);
        let content = if tag == Tag::Seq { Content::Sequence(links) } else { Content::Mapping(links) };
        Ok(self.close(properties, Node { tag, content, bytes: start.start..end, size: self.size - size_before, depth }))
    }

    fn alias(&mut self, name: &str, bytes: Range<usize>, level: usize) -> Result<Link, Error> {
        let Some(anchor) = self.anchors.get(name) else { return Err(self.fault("found undefined alias", bytes)) };
        let Some(node) = anchor.node else { return Err(self.fault("found an alias inside its own anchor", bytes)) };
        self.count(self.nodes[node].size, level + self.nodes[node].depth, &bytes)?;
        Ok(Link { node, bytes })
    }

    fn open(&mut self, properties: &Properties, bytes: &Range<usize>, level: usize) -> Result<(), Error> {
        if let Some(name) = &properties.anchor
            && let Some(first) = self.anchors.insert(name.clone(), Anchor { start: bytes.start, node: None })
        {
            let error = self.fault("second occurrence", bytes.clone());
            return Err(
                error.within("found duplicate anchor; first occurrence", self.source.span(first.start..first.start))
            );
        }
        self.count(1, level, bytes)
    }

    fn close(&mut self, properties: Properties, mut node: Node) -> Link {
        let link = Link { node: self.nodes.len(), bytes: node.bytes.clone() };
        if let Some(uri) = properties.tag.filter(|uri| uri != "!") {
            node.tag = Tag::from_uri(&uri);
        }
        if let Some(anchor) = properties.anchor.and_then(|name| self.anchors.get_mut(&name)) {
            anchor.node = Some(link.node);
        }
        self.nodes.push(node);
        link
    }

    fn count(&mut self, size: usize, depth: usize, bytes: &Range<usize>) -> Result<(), Error> {
        let LoadOptions { max_depth, max_nodes, .. } = *self.options;
        self.size = self.size.saturating_add(size);
        let problem = if depth > max_depth {
            format!("the YAML is nested more than {max_depth} levels deep")
        } else if self.size > max_nodes {
            format!("the YAML has more than {max_nodes} nodes once its aliases are expanded")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Limit, problem).at(self.source.span(bytes.clone())))
    }

    fn fault(&self, problem: &str, bytes: Range<usize>) -> Error {
        Error::new(ErrorKind::Composer, problem).at(self.source.span(bytes))
    }
}
