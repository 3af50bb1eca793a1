use std::fmt::Write;

use rocksalt_value::{Map, Value};

use crate::error::bounded;
use crate::{Error, MAX_DEPTH, Result};

const LONG_TEXT: usize = 16 << 10;

/// The arguments of `json.dumps`. The default is Python's.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many of `indent_unit` each level adds. Without it, everything is on one line.
    pub indent: Option<usize>,
    pub indent_unit: String,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What goes between items, and what goes after a key.
    pub separators: Option<(String, String)>,
    pub allow_nan: bool,
    /// `default=repr`: what JSON has no form for is written as its `repr()`, and is no error.
    pub default_repr: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            indent: None,
            indent_unit: " ".to_owned(),
            sort_keys: false,
            ensure_ascii: true,
            separators: None,
            allow_nan: true,
            default_repr: false,
        }
    }
}

impl Options {
    /// These options, changed by the keyword arguments of a call to `json.dumps`.
    pub fn with_kwargs(mut self, kwargs: &Map) -> Result<Self> {
        for (name, value) in kwargs.iter() {
            match (name.as_str().unwrap_or_default(), value, value.one_or_many()) {
                ("indent", Value::None, _) => self.indent = None,
                ("indent", Value::Str(unit), _) => (self.indent, self.indent_unit) = (Some(1), unit.to_string()),
                ("indent", Value::Bool(flag), _) => self.indent = Some(usize::from(*flag)),
                ("indent", Value::Int(width), _) => self.indent = Some(usize::try_from(*width).unwrap_or(0)),
                ("separators", Value::None, _) => self.separators = None,
                ("separators", _, [Value::Str(comma), Value::Str(colon)]) => {
                    self.separators = Some((comma.to_string(), colon.to_string()));
                }
                ("sort_keys", ..) => self.sort_keys = value.is_truthy(),
                ("ensure_ascii", ..) => self.ensure_ascii = value.is_truthy(),
                ("allow_nan", ..) => self.allow_nan = value.is_truthy(),
                // A value cannot contain itself.
                ("check_circular", ..) => {}
                ("skipkeys", ..) if !value.is_truthy() => {}
                _ => {
                    let given = value.type_name();
                    return Err(Error::type_error(format!("JSON has no option '{name}' that takes this {given}")));
                }
            }
        }
        Ok(self)
    }
}

pub fn dumps(value: &Value, options: &Options) -> Result<String> {
    let (comma, colon) = match (&options.separators, options.indent) {
        (Some((comma, colon)), _) => (comma.as_str(), colon.as_str()),
        (None, Some(_)) => (",", ": "),
        (None, None) => (", ", ": "),
    };
    bounded(options.indent.unwrap_or(0).saturating_mul(options.indent_unit.len()).saturating_mul(MAX_DEPTH))?;
    let indent = options.indent.map(|width| options.indent_unit.repeat(width));
    let line_start = if indent.is_some() { "\n".to_owned() } else { String::new() };
    let mut writer = Writer { out: String::with_capacity(64), options, comma, colon, indent, line_start, depth: 0 };
    writer.value(value)?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: String,
    options: &'a Options,
    comma: &'a str,
    colon: &'a str,
    indent: Option<String>,
    /// A line break, and the indentation at this depth.
    line_start: String,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Str(text) => self.string(text),
            Value::None => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Float(number) if !number.is_finite() => self.non_finite(*number)?,
            Value::Int(number) => self.out.push_str(itoa::Buffer::new().format(*number)),
            Value::BigInt(_) | Value::Float(_) => _ = write!(self.out, "{value}"),
            Value::List(items) | Value::Tuple(items) => self.container(['[', ']'], items.iter(), Self::value)?,
            Value::Map(map) if self.options.sort_keys => self.container(['{', '}'], sorted(map)?, Self::entry)?,
            Value::Map(map) => self.container(['{', '}'], map.iter(), Self::entry)?,
            _ if self.options.default_repr => self.string(&value.repr().to_string()),
            _ => {
                return Err(Error::type_error(format!(
                    "Object of type {} is not JSON serializable",
                    value.type_name()
                )));
            }
        }
        Ok(())
    }

    fn non_finite(&mut self, number: f64) -> Result<()> {
        if !self.options.allow_nan {
            return Err(Error::value_error("Out of range float values are not JSON compliant"));
        }
        self.out.push_str(match number {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        });
        Ok(())
    }

    fn entry(&mut self, (key, value): (&Value, &Value)) -> Result<()> {
        match key {
            Value::Str(text) => self.string(text),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
                self.out.push('"');
                self.value(key)?;
                self.out.push('"');
            }
            _ => {
                let kind = key.type_name();
                return Err(Error::type_error(format!("keys must be str, int, float, bool or None, not {kind}")));
            }
        }
        self.out.push_str(self.colon);
        self.value(value)
    }

    fn container<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        write_item: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::new("RecursionError", "maximum recursion depth exceeded while encoding a JSON object"));
        }
        // Room that is never written to costs nothing, but each copy of a long text does.
        if self.out.len() > LONG_TEXT && self.out.capacity() - self.out.len() < LONG_TEXT {
            self.out.reserve(256 * LONG_TEXT);
        }
        self.out.push(open);
        self.depth += 1;
        let outer = self.line_start.len();
        self.line_start.extend(self.indent.as_deref());
        let mut empty = true;
        for item in items {
            if !std::mem::take(&mut empty) {
                self.out.push_str(self.comma);
            }
            self.out.push_str(&self.line_start);
            write_item(self, item)?;
        }
        self.depth -= 1;
        self.line_start.truncate(outer);
        if !empty {
            self.out.push_str(&self.line_start);
        }
        self.out.push(close);
        Ok(())
    }

    fn string(&mut self, mut text: &str) {
        let highest_plain = if self.options.ensure_ascii { b'~' } else { u8::MAX };
        let is_escaped = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\') | (byte > highest_plain);
        self.out.push('"');
        while let Some(at) = text.bytes().position(is_escaped) {
            self.out.push_str(&text[..at]);
            let mut rest = text[at..].chars();
            match rest.next().unwrap_or_default() {
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\x08' => self.out.push_str("\\b"),
                '\x0c' => self.out.push_str("\\f"),
                same @ ('"' | '\\') => self.out.extend(['\\', same]),
                other => other.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(self.out, "\\u{unit:04x}")),
            }
            text = rest.as_str();
        }
        self.out.push_str(text);
        self.out.push('"');
    }
}

fn sorted(map: &Map) -> Result<Vec<(&Value, &Value)>> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by(|left, right| left.0.total_cmp(right.0));
    let comparable =
        |left: &Value, right: &Value| left.compare(right).is_some() || left.as_float().and(right.as_float()).is_some();
    match entries.windows(2).find(|pair| !comparable(pair[0].0, pair[1].0)) {
        Some(pair) => {
            let (left, right) = (pair[0].0.type_name(), pair[1].0.type_name());
            Err(Error::type_error(format!("'<' not supported between instances of '{right}' and '{left}'")))
        }
        None => Ok(entries),
    }
}
