//! Draws each list in the data as a table. Its options are named `out.table.*`.

use rocksalt_pycompat::{Result, text};
use rocksalt_value::{Map, Value};

use crate::nested::sorted;
use crate::palette::{Color, Palette};

type Row = Vec<String>;

pub fn format(data: &Value, opts: &Map) -> Result<Option<String>> {
    let indent = crate::columns(opts, "out.table.nested_indent")?.unwrap_or(0);
    let mut tables = Tables { out: String::new(), opts, palette: Palette::new(opts) };
    if let (Some(title), Some(_)) = (tables.set("title"), tables.set("rows_key")) {
        let heading = format!("{:indent$}{title}", "");
        tables.palette.paint(&mut tables.out, &heading, Color::White, "", "\n\n");
    }
    Ok(tables.search(data, indent).map(|()| tables.out))
}

struct Tables<'a> {
    out: String,
    opts: &'a Map,
    palette: Palette,
}

impl<'a> Tables<'a> {
    fn option(&self, name: &str) -> Option<&'a Value> {
        self.opts.get(&format!("out.table.{name}")).filter(|value| !value.is_none())
    }

    fn set(&self, name: &str) -> Option<&'a Value> {
        self.option(name).filter(|value| value.is_truthy())
    }

    fn text(&self, name: &str, default: &'a str) -> &'a str {
        self.option(name).and_then(Value::as_str).unwrap_or(default)
    }

    fn line(&mut self, indent: usize, color: Color, text: &str, end: &str) {
        self.palette.paint(&mut self.out, &" ".repeat(indent), color, text, end);
    }

    /// Draws every list in `data`, or with `rows_key` only those under that key.
    fn search(&mut self, data: &Value, indent: usize) -> Option<()> {
        let rows_key = self.set("rows_key");
        let map = match (data, rows_key) {
            (Value::Map(map), _) => map,
            (Value::List(rows) | Value::Tuple(rows), None) => return self.table(rows, None, indent),
            _ => return Some(()),
        };
        if rows_key.is_some_and(|key| !map.contains_key(key)) {
            return sorted(map).into_iter().try_for_each(|(_, value)| self.search(value, indent));
        }
        for (key, value) in sorted(map).into_iter().filter(|(key, _)| rows_key.is_none_or(|wanted| wanted == *key)) {
            if rows_key.is_none() {
                self.line(indent, Color::DarkGray, &key.to_string(), ":\n");
                self.line(indent, Color::DarkGray, "----------", "\n");
            }
            match value.as_list() {
                Some(rows) => self.table(rows, self.set("labels_key").and_then(|key| map.get(key)), indent)?,
                None => self.search(value, indent + 4)?,
            }
        }
        Some(())
    }

    fn table(&mut self, rows: &[Value], labels: Option<&Value>, indent: usize) -> Option<()> {
        let Some(first) = rows.first() else { return Some(()) };
        if rows.iter().any(|row| row.type_name() != first.type_name()) {
            return None;
        }
        let title = |(key, _): (&Value, _)| text::title(&key.to_string().replace('_', " "));
        let labels = match labels.filter(|labels| labels.is_truthy()) {
            Some(labels) => Some(cells(labels)?),
            None => first.as_map().map(|first| sorted(first).into_iter().map(title).collect()),
        };
        let has_header = labels.is_some() && self.option("has_header").is_none_or(Value::is_truthy);
        let rows: Option<Vec<_>> = labels.into_iter().map(Some).chain(rows.iter().map(cells)).collect();
        let width = self.option("width").and_then(Value::as_int).map_or(50, |width| width.max(0) as usize);
        self.draw(&rows?.iter().map(|row| wrapped(row, width)).collect::<Vec<_>>(), has_header, indent + 4)
    }

    /// Each of `rows` is a list of lines.
    fn draw(&mut self, rows: &[Vec<Row>], has_header: bool, indent: usize) -> Option<()> {
        let length = |text: &str| text.chars().count();
        let lines = rows.iter().flatten();
        let columns = lines.clone().map(Vec::len).max()?;
        let widest = |column: usize| lines.clone().filter_map(|line| line.get(column)).map(|cell| length(cell)).max();
        let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
        let [prefix, gap, suffix] =
            [("prefix", "| "), ("delim", " | "), ("suffix", " |")].map(|(name, default)| self.text(name, default));
        let full_width = length(prefix) + widths.iter().sum::<usize>() + length(gap) * (columns - 1) + length(suffix);
        let rule = self.text("row_delimiter", "-").repeat(full_width);
        let justify = match self.text("justify", "center").to_lowercase().as_str() {
            "center" => text::center,
            "left" => text::ljust,
            "right" => text::rjust,
            _ => return None,
        };
        let separate_rows = self.option("separate_rows").is_none_or(Value::is_truthy);
        if separate_rows {
            self.line(indent, Color::LightGray, &rule, "\n");
        }
        for (index, row) in rows.iter().enumerate() {
            for line in row {
                let cell =
                    |(column, width): (usize, &usize)| justify(line.get(column).map_or("", |cell| cell), *width, ' ');
                let cells: Row = widths.iter().enumerate().map(cell).collect::<Result<_>>().ok()?;
                self.line(indent, Color::White, &[prefix, &cells.join(gap), suffix].concat(), "\n");
            }
            if separate_rows || (has_header && index == 0) {
                self.line(indent, Color::LightGray, &rule, "\n");
            }
        }
        Some(())
    }
}

/// A row's cells. It must have some.
fn cells(row: &Value) -> Option<Row> {
    let cells: Row = match row {
        Value::Map(map) => sorted(map).into_iter().map(|(_, value)| value.to_string()).collect(),
        Value::Str(text) => vec![text.to_string()],
        _ => row.as_list()?.iter().map(|cell| cell.as_str().map(str::to_owned)).collect::<Option<_>>()?,
    };
    (!cells.is_empty()).then_some(cells)
}

/// The lines that a row takes once its cells are wrapped.
fn wrapped(row: &Row, width: usize) -> Vec<Row> {
    let cells: Vec<Row> = row.iter().map(|cell| wrap(cell, width).split('\n').map(str::to_owned).collect()).collect();
    let height = cells.iter().map(Vec::len).max().unwrap_or(0);
    (0..height).map(|line| cells.iter().map(|cell| cell.get(line).cloned().unwrap_or_default()).collect()).collect()
}

fn wrap(cell: &str, width: usize) -> String {
    let mut words = cell.split(' ');
    let mut out = words.next().unwrap_or_default().to_owned();
    for word in words {
        let line_with_word =
            out.chars().rev().take_while(|c| *c != '\n').chain(word.chars().take_while(|c| *c != '\n'));
        out.push(if line_with_word.count() >= width { '\n' } else { ' ' });
        out.push_str(word);
    }
    out
}
