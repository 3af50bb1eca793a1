//! The default outputter: an indented outline with sorted keys.

use std::fmt::Display;

use rocksalt_pycompat::{Result, text};
use rocksalt_value::{Map, Value};

use crate::palette::{Color, Palette};

pub fn format(data: &Value, opts: &Map) -> Result<String> {
    let mut out = String::new();
    let indent = crate::columns(opts, "nested_indent")?.unwrap_or(0);
    Outline { out: &mut out, palette: &Palette::new(opts), failed: opts.flag("_retcode") }.show(data, indent, "");
    Ok(out)
}

/// The outputter for minions that did not answer: only maps and text, with the text in red.
pub fn no_return(data: &Value, opts: &Map) -> String {
    fn show(out: &mut String, palette: &Palette, data: &Value, indent: usize) {
        for line in data.as_str().into_iter().flat_map(|text| text.split('\n')) {
            palette.paint(out, "", Color::Red, format_args!("{:indent$}{line}", ""), "\n");
        }
        for (key, value) in data.as_map().into_iter().flat_map(sorted) {
            palette.paint(out, "", Color::Cyan, format_args!("{:indent$}{key}", ""), ":\n");
            show(out, palette, value, indent + 4);
        }
    }
    let mut out = String::new();
    show(&mut out, &Palette::new(opts), data, 0);
    out
}

pub struct Outline<'a> {
    pub out: &'a mut String,
    pub palette: &'a Palette,
    /// Turns the keys and rules red.
    pub failed: bool,
}

impl Outline<'_> {
    /// Adds whole lines.
    pub fn show(&mut self, data: &Value, indent: usize, bullet: &str) {
        match data {
            Value::Str(text) => self.text(text, indent, bullet),
            Value::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => self.text(text, indent, bullet),
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => self.list(items, indent),
            Value::Map(map) => self.map(map, indent),
            scalar => self.line(indent, Color::LightYellow, format_args!("{bullet}{scalar}"), "\n"),
        }
    }

    fn line(&mut self, indent: usize, color: Color, text: impl Display, end: &str) {
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.palette.paint(self.out, "", color, text, end);
    }

    fn unless_failed(&self, color: Color) -> Color {
        if self.failed { Color::Red } else { color }
    }

    fn text(&mut self, text: &str, indent: usize, mut bullet: &str) {
        for line in text::lines(text, false) {
            self.line(indent, Color::Green, format_args!("{bullet}{line}"), "\n");
            bullet = &"  "[..bullet.len()];
        }
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            let nests = item.is_container();
            if nests {
                self.line(indent, self.unless_failed(Color::Green), "|_", "\n");
            }
            self.show(item, if nests { indent + 2 } else { indent }, "- ");
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        let color = self.unless_failed(Color::Cyan);
        if indent > 0 {
            self.line(indent, color, "----------", "\n");
        }
        for (key, value) in sorted(map) {
            self.line(indent, color, key, ":\n");
            self.show(value, indent + 4, "");
        }
    }
}

/// Entries in order of key. Keys that Python cannot compare are ordered by their text.
pub fn sorted(map: &Map) -> Vec<(&Value, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by(|left, right| left.0.total_cmp(right.0));
    if entries.windows(2).any(|pair| pair[0].0.compare(pair[1].0).is_none()) {
        entries.sort_by_cached_key(|(key, _)| key.to_string());
    }
    entries
}
