//! Turns a document's nodes into values.

use std::collections::HashSet;
use std::sync::Arc;

use rocksalt_diagnostic::{MASK, Source, Span};
use rocksalt_value::{List, Map, Origin, Value, str_repr};

use crate::compose::{Content, Document, Link, Node};
use crate::resolve::Tag;
use crate::{Dialect, DuplicateKeys, Error, ErrorKind, LoadOptions, scalar};

const IN_MAPPING: &str = "while constructing a mapping";

/// A key and its value.
type Entry = [Link; 2];

struct Constructor<'a> {
    nodes: &'a [Node],
    source: &'a Arc<Source>,
    options: &'a LoadOptions,
    keep_origins: bool,
    /// By node, so that aliases share one value.
    built: Vec<Option<Value>>,
}

pub(crate) fn construct(
    document: &Document,
    source: &Arc<Source>,
    options: &LoadOptions,
    keep_origins: bool,
) -> Result<Value, Error> {
    let built = vec![None; document.nodes.len()];
    Constructor { nodes: &document.nodes, source, options, keep_origins, built }.value(document.root)
}

impl<'a> Constructor<'a> {
    fn value(&mut self, index: usize) -> Result<Value, Error> {
        if let Some(value) = &self.built[index] {
            return Ok(value.clone());
        }
        let node = &self.nodes[index];
        let is_salt = self.options.dialect == Dialect::Salt;
        let value = match (&node.tag, &node.content) {
            (Tag::Seq, Content::Sequence(items)) => self.list(items)?.into(),
            (Tag::Seq, _) => return Err(self.unexpected("a sequence node", node)),
            (Tag::Map, _) => self.map(node)?.into(),
            (Tag::Omap, Content::Mapping(_)) if is_salt => self.map(node)?.into(),
            (Tag::Omap, _) => self.pairs(node, "while constructing an ordered map")?.into(),
            (Tag::Pairs, _) => self.pairs(node, "while constructing pairs")?.into(),
            (Tag::Set, _) => Value::Set(self.map(node)?.keys().collect()),
            _ => return self.scalar(node),
        };
        Ok(self.built[index].insert(value).clone())
    }

    fn scalar(&self, node: &Node) -> Result<Value, Error> {
        let dialect = self.options.dialect;
        let text = || match &node.content {
            Content::Scalar(text) => Ok(text),
            _ => Err(self.unexpected("a scalar node", node)),
        };
        let (value, wanted) = match &node.tag {
            Tag::Str => return Ok(Value::Str(text()?.clone())),
            Tag::Timestamp | Tag::PythonUnicode if dialect == Dialect::Salt => return Ok(Value::Str(text()?.clone())),
            Tag::Other(uri) if dialect == Dialect::Serializer && uri.starts_with("!encrypted") => {
                return Ok(Value::Str(text()?.clone()));
            }
            Tag::Null => return text().map(|_| Value::None),
            Tag::Bool => (scalar::boolean(text()?), "a boolean"),
            Tag::Int => (scalar::integer(text()?, dialect), "an integer"),
            Tag::Float => (scalar::float(text()?), "a float"),
            Tag::Binary => (scalar::binary(text()?, dialect), "base64 data"),
            Tag::Timestamp => (scalar::timestamp(text()?), "a date"),
            unknown => {
                // An unquoted password that starts with `!` is read as a tag.
                let tag = if self.span(node).holds_secret() { MASK.to_owned() } else { unknown.uri() };
                return Err(
                    self.fault(format!("could not determine a constructor for the tag {}", str_repr(&tag)), node)
                );
            }
        };
        value.ok_or_else(|| self.fault(format!("failed to decode {wanted}"), node))
    }

    fn list(&mut self, items: &[Link]) -> Result<List, Error> {
        let items = items.iter().map(|item| Ok((self.value(item.node)?, self.place(item))));
        Ok(List::from_spans(items.collect::<Result<Vec<_>, Error>>()?))
    }

    /// A sequence of one-entry mappings, as a list of tuples.
    fn pairs(&mut self, node: &Node, context: &str) -> Result<List, Error> {
        let whole = self.span(node);
        let Content::Sequence(items) = &node.content else {
            return Err(self.unexpected("a sequence", node).within(context, whole));
        };
        let mut pairs = List::new();
        for item in items {
            let entry = &self.nodes[item.node];
            let pair = match &entry.content {
                Content::Mapping(links) if links.len() == 2 => self.list(links)?,
                Content::Mapping(links) => {
                    let problem = format!("expected a single mapping item, but found {} items", links.len() / 2);
                    return Err(self.fault(problem, entry).within(context, whole));
                }
                _ => return Err(self.unexpected("a mapping of length 1", entry).within(context, whole)),
            };
            pairs.push_at(Value::Tuple(pair), self.place(item));
        }
        Ok(pairs)
    }

    fn map(&mut self, node: &'a Node) -> Result<Map, Error> {
        let entries = self.entries(node)?;
        let mut map = Map::with_capacity(entries.len());
        map.set_ordered(self.options.ordered);
        for [key_link, value_link] in entries {
            let (key, value) = (self.key(key_link, node)?, self.value(value_link.node)?);
            if self.options.duplicate_keys == DuplicateKeys::Refuse && map.contains_key(&key) {
                let span = self.source.span(key_link.bytes.clone());
                let error = Error::new(
                    ErrorKind::DuplicateKey,
                    format!("found conflicting ID '{}'", self.quote(key_link, &key)),
                );
                let first = map.origin(&key).map(|origin| origin.key.clone());
                return Err(error.at(span).within(IN_MAPPING, self.span(node)).repeating(first));
            }
            let origin = self.place(key_link).zip(self.place(value_link)).map(|(key, value)| Origin::new(key, value));
            map.insert_at(key, value, origin);
        }
        Ok(map)
    }

    fn key(&mut self, link: &Link, mapping: &Node) -> Result<Value, Error> {
        let node = &self.nodes[link.node];
        let key = match (&node.tag, &node.content) {
            (Tag::Value, Content::Scalar(text)) => Value::Str(text.clone()),
            _ => self.value(link.node)?,
        };
        if key.is_hashable() {
            return Ok(key);
        }
        let problem = match self.options.dialect {
            Dialect::Salt => format!("found unacceptable key {}", self.span(node).excerpt()),
            Dialect::PyYaml | Dialect::Serializer => "found unhashable key".to_owned(),
        };
        Err(self.fault(problem, node).within(IN_MAPPING, self.span(mapping)))
    }

    /// A mapping's entries, led by those that its `<<` keys bring in.
    fn entries(&self, node: &'a Node) -> Result<Vec<&'a Entry>, Error> {
        let Content::Mapping(links) = &node.content else { return Err(self.unexpected("a mapping node", node)) };
        let is_merge = |[key, _]: &&Entry| self.nodes[key.node].tag == Tag::Merge;
        let (mut merges, own): (Vec<&Entry>, Vec<&Entry>) = links.as_chunks().0.iter().partition(is_merge);
        if merges.is_empty() {
            return Ok(own);
        }
        let is_salt = self.options.dialect == Dialect::Salt;
        if !is_salt {
            merges.drain(..merges.len() - 1);
        }
        let mut merged = Vec::new();
        for [_, value] in merges {
            for mapping in self.merged_mappings(value, node)?.iter().rev() {
                merged.extend(self.entries(&self.nodes[mapping.node])?);
            }
        }
        if is_salt {
            // Only the mapping's own keys override: two merged mappings that share a key conflict.
            let overriding: HashSet<&str> = own.iter().filter_map(|[key, _]| self.text(key)).collect();
            merged.retain(|[key, _]| {
                let Some(text) = self.text(key) else { return true };
                let is_int = self.nodes[key.node].tag == Tag::Int;
                !(overriding.contains(text) || is_int && overriding.contains(scalar::without_leading_zeros(text)))
            });
        } else {
            let mut seen = HashSet::new();
            merged.retain(|[key, _]| seen.insert(key.node));
        }
        merged.extend(own);
        Ok(merged)
    }

    /// The mappings that the value of a `<<` key names.
    fn merged_mappings(&self, value: &'a Link, into: &Node) -> Result<&'a [Link], Error> {
        let (links, wanted) = match &self.nodes[value.node].content {
            Content::Sequence(items) => (items.as_slice(), "a mapping for merging"),
            _ => (std::slice::from_ref(value), "a mapping or list of mappings for merging"),
        };
        match links.iter().map(|link| &self.nodes[link.node]).find(|node| !matches!(node.content, Content::Mapping(_)))
        {
            Some(other) => Err(self.unexpected(wanted, other).within(IN_MAPPING, self.span(into))),
            None => Ok(links),
        }
    }

    fn text(&self, link: &Link) -> Option<&'a str> {
        if let Content::Scalar(text) = &self.nodes[link.node].content { Some(text) } else { None }
    }

    /// Goes by the node's own place, since an alias may stand for a secret.
    fn quote(&self, link: &Link, value: &Value) -> String {
        self.span(&self.nodes[link.node]).quote(value)
    }

    fn place(&self, link: &Link) -> Option<Span> {
        self.keep_origins.then(|| self.source.span(link.bytes.clone()))
    }

    fn span(&self, node: &Node) -> Span {
        self.source.span(node.bytes.clone())
    }

    fn fault(&self, problem: String, node: &Node) -> Error {
        Error::new(ErrorKind::Constructor, problem).at(self.span(node))
    }

    fn unexpected(&self, wanted: &str, node: &Node) -> Error {
        let found = match node.content {
            Content::Scalar(_) => "scalar",
            Content::Sequence(_) => "sequence",
            Content::Mapping(_) => "mapping",
        };
        self.fault(format!("expected {wanted}, but found {found}"), node)
    }
}
