//! `pprint.pformat`: `repr()` with sorted keys, broken into lines of 80 columns.

use std::cmp::Ordering;

use rocksalt_value::{Map, Value, str_repr};

use crate::text::{self, is_space};

const WIDTH: usize = 80;

pub fn pformat(value: &Value) -> String {
    pformat_indented(value, 1)
}

/// `pformat(value, indent=step)`.
pub fn pformat_indented(value: &Value, step: usize) -> String {
    let mut printer = Printer { out: String::new(), step };
    printer.value(&with_sorted_keys(value), 0, 0, true);
    printer.out
}

fn order(left: &Value, right: &Value) -> Ordering {
    right.is_none().cmp(&left.is_none()).then_with(|| left.total_cmp(right))
}

fn with_sorted_keys(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(with_sorted_keys).collect(),
        Value::Tuple(items) => Value::Tuple(items.iter().map(with_sorted_keys).collect()),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().map(|(key, value)| (key, with_sorted_keys(value))).collect();
            entries.sort_by(|left, right| order(left.0, right.0));
            Value::Map(entries.into_iter().collect())
        }
        other => other.clone(),
    }
}

fn fits(text: &str, taken: usize) -> bool {
    text.chars().count() + taken <= WIDTH
}

struct Printer {
    out: String,
    step: usize,
}

impl Printer {
    /// Writes `value` from `column`. `reserved` columns are kept for what follows on its last line.
    fn value(&mut self, value: &Value, column: usize, reserved: usize, outermost: bool) {
        let flat = value.repr().to_string();
        // A string that stands alone is put in parentheses once it is broken.
        let extra = usize::from(outermost);
        match value {
            _ if fits(&flat, column + reserved) => self.out.push_str(&flat),
            Value::Map(map) => self.map(map, column, reserved),
            Value::List(items) => self.items("[", items, "]", column, reserved),
            Value::Tuple(items) => self.items("(", items, if items.len() == 1 { ",)" } else { ")" }, column, reserved),
            Value::Set(items) if !items.is_empty() => {
                let mut items = items.to_vec();
                items.sort_by(order);
                self.items("{", &items, "}", column, reserved);
            }
            Value::Str(text) if !text.is_empty() => {
                let pieces = text_pieces(text, column + extra, reserved + extra);
                self.pieces(&pieces, column, outermost && pieces.len() > 1);
            }
            Value::Bytes(bytes) if bytes.len() > 4 => {
                let reserved = if bytes.len() % 4 == 0 { 0 } else { reserved + extra };
                let show = |bytes: &[u8]| Value::bytes(bytes).to_string();
                let ends = (4..bytes.len()).step_by(4).chain([bytes.len()]).collect::<Vec<_>>();
                self.pieces(
                    &pack(&ends, column + extra, reserved, |from, to| show(&bytes[from..to])),
                    column,
                    outermost,
                );
            }
            _ => self.out.push_str(&flat),
        }
    }

    fn separate(&mut self, index: usize, separator: &str, column: usize) {
        if index > 0 {
            self.out.push_str(separator);
            self.out.extend(std::iter::repeat_n(' ', column));
        }
    }

    fn open(&mut self, bracket: &str) {
        self.out.push_str(bracket);
        self.out.extend(std::iter::repeat_n(' ', self.step.saturating_sub(1)));
    }

    fn map(&mut self, map: &Map, column: usize, reserved: usize) {
        let column = column + self.step;
        self.open("{");
        for (index, (key, value)) in map.iter().enumerate() {
            let label = format!("{}: ", key.repr());
            self.separate(index, ",\n", column);
            self.out.push_str(&label);
            let reserved = if index + 1 == map.len() { reserved + 1 } else { 1 };
            self.value(value, column + label.chars().count(), reserved, false);
        }
        self.out.push('}');
    }

    fn items(&mut self, open: &str, items: &[Value], close: &str, column: usize, reserved: usize) {
        let column = column + self.step;
        self.open(open);
        for (index, item) in items.iter().enumerate() {
            self.separate(index, ",\n", column);
            self.value(item, column, if index + 1 == items.len() { reserved + close.len() } else { 1 }, false);
        }
        self.out.push_str(close);
    }

    fn pieces(&mut self, pieces: &[String], column: usize, parenthesized: bool) {
        self.out.extend(parenthesized.then_some('('));
        for (index, piece) in pieces.iter().enumerate() {
            self.separate(index, "\n", column + usize::from(parenthesized));
            self.out.push_str(piece);
        }
        self.out.extend(parenthesized.then_some(')'));
    }
}

/// Literals for each line of `text`, with long lines broken before a word.
fn text_pieces(text: &str, column: usize, reserved: usize) -> Vec<String> {
    let lines = text::splitlines(text, true);
    let pieces = lines.iter().enumerate().flat_map(|(index, line)| {
        let starts_word = |at: &usize| line[..*at].ends_with(is_space) && !line[*at..].starts_with(is_space);
        let ends: Vec<_> = line.char_indices().map(|(at, _)| at).filter(starts_word).chain([line.len()]).collect();
        pack(&ends, column, if index + 1 == lines.len() { reserved } else { 0 }, |from, to| str_repr(&line[from..to]))
    });
    pieces.collect()
}

/// Cuts a sequence at some of `ends`, into the longest pieces that fit.
fn pack(ends: &[usize], column: usize, reserved: usize, show: impl Fn(usize, usize) -> String) -> Vec<String> {
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    for (index, next) in ends.iter().enumerate() {
        let taken = if index + 1 == ends.len() { column + reserved } else { column };
        if end > start && !fits(&show(start, *next), taken) {
            pieces.push(show(start, end));
            start = end;
        }
        end = *next;
    }
    pieces.push(show(start, end));
    pieces
}
