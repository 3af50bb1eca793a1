//! INI files, as Python's `ConfigParser` reads and writes them.

use std::sync::Arc;

use rocksalt_core::{Args, Diagnostic, Error, Map, Result, Source, Value};

use super::unsupported_option;
use crate::type_error;

/// How many times one value may lead to another.
const MAX_REFERENCE_DEPTH: usize = 10;
/// For one value. References to empty values multiply without making it any larger.
const MAX_REFERENCES: usize = 100_000;
/// The size that references may blow one value up to.
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Args)]
struct Options {
    #[arg(default)]
    defaults: Map,
    #[arg(default)]
    allow_no_value: bool,
    #[arg(default = vec![String::from("="), String::from(":")])]
    delimiters: Vec<String>,
    #[arg(default = vec![String::from("#"), String::from(";")])]
    comment_prefixes: Vec<String>,
    #[arg(default)]
    inline_comment_prefixes: Vec<String>,
    #[arg(default = true)]
    strict: bool,
    #[arg(default = true)]
    empty_lines_in_values: bool,
    #[arg(default = "DEFAULT")]
    default_section: String,
    /// Whether `%(name)s` stands for another value. `None` turns that off.
    #[arg(default = true)]
    interpolation: bool,
}

impl Options {
    fn of(given: &Map) -> Result<Self> {
        let known = Self::SIGNATURE.all();
        match given.keys().find(|key| !known.iter().any(|parameter| *key == parameter.name)) {
            Some(unknown) => Err(unsupported_option("configparser", unknown)),
            None => Self::from_map(given),
        }
    }

    /// The sections before any has been read or given.
    fn first_sections(&self) -> Map {
        Map::from_iter([(&self.default_section, normalised(&self.defaults))])
    }

    fn without_comment<'t>(&self, line: &'t str) -> &'t str {
        if self.comment_prefixes.iter().any(|prefix| line.trim_start().starts_with(prefix)) {
            return "";
        }
        let starts = self.inline_comment_prefixes.iter().flat_map(|prefix| line.match_indices(prefix));
        let starts = starts.map(|(at, _)| at).filter(|at| *at == 0 || line[..*at].ends_with(char::is_whitespace));
        &line[..starts.min().unwrap_or(line.len())]
    }

    fn split<'t>(&self, line: &'t str) -> (&'t str, Option<&'t str>) {
        let parts = self.delimiters.iter().filter_map(|delimiter| line.split_once(delimiter));
        parts.min_by_key(|(key, _)| key.len()).map_or((line, None), |(key, value)| (key.trim_end(), Some(value.trim())))
    }
}

/// Keys in lower case, and values as text.
fn normalised(entries: &Map) -> Map {
    let entry = |(key, value): (&Value, &Value)| {
        (key.to_string().to_lowercase(), (!value.is_none()).then(|| value.to_string()))
    };
    entries.iter().map(entry).collect()
}

pub fn write(data: &Map, options: &Map) -> Result<String> {
    let options = Options::of(options)?;
    let mut sections = options.first_sections();
    for (name, entries) in data.iter() {
        let entries =
            entries.as_map().ok_or_else(|| type_error(format!("the section '{name}' is not a dictionary")))?;
        if let Value::Map(section) = sections.get_or_insert(name.to_string(), Map::new()) {
            section.update(&normalised(entries));
        }
    }
    sections.retain(|name, entries| entries.is_truthy() || *name != *options.default_section);
    let (mut text, delimiter) = (String::new(), options.delimiters.first().map_or("=", String::as_str));
    for (name, entries) in sections.iter() {
        text += &format!("[{name}]\n");
        for (key, value) in entries.as_map().into_iter().flat_map(Map::iter) {
            text += &match value.as_str() {
                Some(value) if options.interpolation && pieces(value).is_none() => return Err(stray_percent(key)),
                Some(value) => format!("{key} {delimiter} {}\n", value.replace('\n', "\n\t")),
                None if options.allow_no_value => format!("{key}\n"),
                None => return Err(type_error("option values must be strings")),
            };
        }
        text.push('\n');
    }
    Ok(text)
}

pub fn read(source: &Arc<Source>, options: &Map) -> Result<Map> {
    let options = Options::of(options)?;
    let mut reader = Reader { sections: options.first_sections(), options: &options, section: None, open: None };
    let mut at = 0;
    for line in source.text().split_inclusive('\n') {
        reader.line(line).map_err(|problem| Diagnostic::error("ini-syntax", problem).at(source.span(at..at)))?;
        at += line.len();
    }
    let mut sections = reader.sections;
    let defaults = sections.remove(&options.default_section).unwrap_or_default();
    let complete = |own: &Value| -> Result<Map> {
        let all: Map = [&defaults, own].into_iter().filter_map(Value::as_map).flat_map(Map::iter).collect();
        all.keys().map(|key| Ok((key, resolved(&all, key, options.interpolation, 0, &mut 0)?))).collect()
    };
    sections.iter().map(|(name, own)| Ok((name, complete(own)?))).collect()
}

struct Reader<'a> {
    options: &'a Options,
    /// Each value is the list of its lines, or `None`.
    sections: Map,
    section: Option<String>,
    /// The key that lines with more than this indent go on with.
    open: Option<(String, usize)>,
}

impl Reader<'_> {
    fn entries(&mut self) -> Option<&mut Map> {
        self.sections.get_mut(self.section.as_ref()?)?.as_map_mut()
    }

    fn line(&mut self, line: &str) -> Result<(), String> {
        let options = self.options;
        let (content, indent) = (options.without_comment(line).trim(), line.len() - line.trim_start().len());
        if content.is_empty() && !options.empty_lines_in_values {
            self.open = None;
        }
        let goes_on =
            |(_, own): &(String, usize)| if content.is_empty() { line.trim().is_empty() } else { indent > *own };
        if let Some((key, _)) = self.open.clone().filter(goes_on) {
            let lines = self.entries().and_then(|entries| entries.get_mut(&key)?.as_list_mut());
            lines.into_iter().for_each(|lines| lines.push(content));
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if options.strict && name != options.default_section && self.sections.contains_key(name) {
                return Err(format!("section '{name}' already exists"));
            }
            self.sections.get_or_insert(name, Map::new());
            (self.section, self.open) = (Some(name.to_owned()), None);
        } else if !content.is_empty() {
            let entries = self.entries().ok_or("File contains no section headers.")?;
            let (key, value) = options.split(content);
            if key.is_empty() || value.is_none() && !options.allow_no_value {
                return Err("Source contains parsing errors: a line is neither a section nor `key = value`".into());
            }
            let key = key.to_lowercase();
            let was_default = normalised(&options.defaults).contains_key(&key);
            if entries.insert(&key, value.map(|value| vec![value])).is_some() && options.strict && !was_default {
                return Err(format!("option '{key}' already exists in its section"));
            }
            self.open = value.map(|_| (key, indent));
        }
        Ok(())
    }
}

/// The value of `key`, with its lines joined and its references filled in.
fn resolved(section: &Map, key: &Value, interpolate: bool, depth: usize, followed: &mut usize) -> Result<String> {
    let fault = |what| Error::exception("ValueError", format!("Bad value substitution: option '{key}' {what}"));
    let lines = section.get(key).ok_or_else(|| fault("is not there"))?.one_or_many();
    let raw = lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    if !interpolate {
        return Ok(raw.trim_end().to_owned());
    }
    let mut text = String::new();
    for (literal, reference) in pieces(raw.trim_end()).ok_or_else(|| stray_percent(key))? {
        text += literal;
        if let Some(name) = reference {
            *followed += 1;
            if depth >= MAX_REFERENCE_DEPTH || *followed > MAX_REFERENCES || text.len() > MAX_VALUE_BYTES {
                return Err(fault("leads to other values without end"));
            }
            text += &resolved(section, &name.to_lowercase().into(), true, depth + 1, followed)?;
        }
    }
    Ok(text)
}

/// Splits a value into stretches of text, each with the `%(name)s` after it. `None` if it has a stray `%`.
fn pieces(mut value: &str) -> Option<Vec<(&str, Option<&str>)>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = value.split_once('%') {
        if let Some(rest) = after.strip_prefix('%') {
            pieces.push((&value[..=before.len()], None));
            value = rest;
        } else {
            let (name, rest) = after.strip_prefix('(')?.split_once(')')?;
            pieces.push((before, Some(name)));
            value = rest.strip_prefix('s')?;
        }
    }
    pieces.push((value, None));
    Some(pieces)
}

fn stray_percent(key: &Value) -> Error {
    Error::exception("ValueError", format!("invalid interpolation syntax in the value of '{key}'"))
        .hint("write `%%` for a percent sign, or set the option `interpolation` to None")
}
