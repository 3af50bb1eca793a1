//! Walks a value and hands it to libyaml's emitter.

use std::collections::{HashMap, HashSet};

use rocksalt_value::{Map, Value};

use crate::libyaml::{Collection, Emitter, Scalar};
use crate::represent::represent;
use crate::resolve::Tag;
use crate::{DumpOptions, Error, ErrorKind, ScalarStyle};

/// The value as one YAML document.
pub fn dump(value: &Value, options: &DumpOptions) -> Result<String, Error> {
    let emitter = Emitter::start(options)?;
    let mut dumper = Dumper { options, emitter, seen: HashSet::new(), anchors: HashMap::new() };
    if options.aliases {
        dumper.find_anchors(value, 1)?;
        dumper.seen.clear();
    }
    dumper.write(value, 1)?;
    dumper.emitter.finish(options.explicit_end)
}

/// What the `yaml` serializer gives with these options: a dump without its last line break.
pub fn serialize(value: &Value, kwargs: &Map) -> Result<String, Error> {
    let text = dump(value, &DumpOptions::serializer().with_kwargs(kwargs)?)?;
    Ok(text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned())
}

/// What the `yaml` template filter gives. Its `flow_style` is `Some(true)` unless the template says otherwise.
pub fn yaml_filter(value: &Value, flow_style: Option<bool>) -> Result<String, Error> {
    let text = dump(value, &DumpOptions { default_flow_style: flow_style, ..DumpOptions::default() })?;
    let text = text.trim();
    Ok(text.strip_suffix("\n...").unwrap_or(text).to_owned())
}

/// A collection's address, and its type, since a tuple may share the storage of a list.
type Identity = (usize, &'static str);

fn identity(value: &Value) -> Option<Identity> {
    match value {
        Value::Tuple(items) if items.is_empty() => None,
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => Some((items.identity(), value.type_name())),
        Value::Map(map) => Some((map.identity(), value.type_name())),
        _ => None,
    }
}

struct Dumper<'a> {
    options: &'a DumpOptions,
    emitter: Emitter,
    seen: HashSet<Identity>,
    /// Numbered in the order in which they are first repeated.
    anchors: HashMap<Identity, usize>,
}

impl Dumper<'_> {
    fn find_anchors(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let Some(identity) = identity(value) else { return Ok(()) };
        if self.seen.insert(identity) {
            return self.children(value, depth)?.into_iter().try_for_each(|child| self.find_anchors(child, depth + 1));
        }
        let next = self.anchors.len() + 1;
        self.anchors.entry(identity).or_insert(next);
        Ok(())
    }

    fn write(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        if let Some((tag, text)) = represent(value) {
            return self.write_scalar(tag, &text);
        }
        let mut anchor = None;
        if let Some((identity, number)) = identity(value).and_then(|identity| self.anchors.get_key_value(&identity)) {
            let name = format!("id{number:03}");
            if !self.seen.insert(*identity) {
                return self.emitter.alias(name);
            }
            anchor = Some(name);
        }
        let children = self.children(value, depth)?;
        let flow = self.options.default_flow_style.unwrap_or_else(|| children.iter().all(|child| self.is_plain(child)));
        let tag = match value {
            Value::Map(_) => Tag::Map,
            Value::Set(_) => Tag::Set,
            _ => Tag::Seq,
        };
        let is_mapping = tag != Tag::Seq;
        self.emitter.open(Collection { is_mapping, anchor, tag: tag.uri(), implicit: tag != Tag::Set, flow })?;
        children.into_iter().try_for_each(|child| self.write(child, depth + 1))?;
        self.emitter.close(is_mapping)
    }

    fn write_scalar(&mut self, tag: Tag, text: &str) -> Result<(), Error> {
        let style = if tag == Tag::Binary { ScalarStyle::Literal } else { self.options.default_style };
        let (plain_implicit, quoted_implicit) = (Tag::of_plain(text) == tag, tag == Tag::Str);
        // libyaml prints a tag only in canonical form, or where neither way of writing the text implies it.
        let tag = (self.options.canonical || !(plain_implicit || quoted_implicit)).then(|| tag.uri());
        self.emitter.scalar(Scalar { tag, text, plain_implicit, quoted_implicit, style })
    }

    fn is_plain(&self, value: &Value) -> bool {
        let is_styled_or_nested = matches!(value, Value::Bytes(_)) || value.is_container();
        !is_styled_or_nested && self.options.default_style == ScalarStyle::Plain
    }

    /// The items of a collection as they are written; for a mapping or set, keys and values in turn.
    fn children<'v>(&self, value: &'v Value, depth: usize) -> Result<Vec<&'v Value>, Error> {
        let DumpOptions { max_depth, sort_keys, sort_ordered_maps, .. } = *self.options;
        if depth > max_depth {
            let problem = format!("the data is nested more than {max_depth} levels deep, too deep to dump as YAML");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        let (entries, sort): (Vec<[&Value; 2]>, bool) = match value {
            Value::Map(map) => (map.iter().map(Into::into).collect(), sort_ordered_maps || !map.is_ordered()),
            Value::Set(items) => (items.iter().map(|item| [item, &Value::None]).collect(), true),
            _ => return Ok(value.one_or_many().iter().collect()),
        };
        Ok(if sort && sort_keys { sorted(entries) } else { entries }.into_flattened())
    }
}

/// Leaves the entries as they are if Python could not compare their keys.
fn sorted(entries: Vec<[&Value; 2]>) -> Vec<[&Value; 2]> {
    let mut sorted = entries.clone();
    sorted.sort_by(|[left, _], [right, _]| left.total_cmp(right));
    if sorted.is_sorted_by(|[left, _], [right, _]| left.compare(right).is_some()) { sorted } else { entries }
}
