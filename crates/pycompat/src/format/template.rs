//! `str.format`.

use rocksalt_value::{DateTime, Map, Value};

use super::{convert, format_value, take_one_of};
use crate::error::bounded_growth;
use crate::{Error, Result};

/// Python's `template.format(*args, **kwargs)`. As in Jinja's sandbox, `{0.name}` also finds a map's key.
pub fn str_format(template: &str, args: &[Value], kwargs: &Map) -> Result<String> {
    Arguments { args, kwargs, next_automatic: 0, numbered_by_hand: false }.fill(template, 0)
}

struct Arguments<'a> {
    args: &'a [Value],
    kwargs: &'a Map,
    next_automatic: usize,
    numbered_by_hand: bool,
}

impl Arguments<'_> {
    fn fill(&mut self, mut rest: &str, depth: usize) -> Result<String> {
        let (mut out, length) = (String::with_capacity(rest.len()), rest.len());
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            let brace = &rest[at..=at];
            rest = &rest[at + 1..];
            if take_one_of(&mut rest, brace).is_some() {
                out.push_str(brace);
            } else if brace == "}" || rest.is_empty() {
                return Err(Error::value_error(format!("Single '{brace}' encountered in format string")));
            } else {
                out += &self.field(&Field::take(&mut rest)?, depth)?;
                bounded_growth(length, out.len())?;
            }
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &Field<'_>, depth: usize) -> Result<String> {
        let (first, path) = field.name.split_at(field.name.find(['.', '[']).unwrap_or(field.name.len()));
        let mut value = follow(self.argument(first)?, path)?;
        if let Some(conversion) = field.conversion {
            let unknown = || Error::value_error(format!("Unknown conversion specifier {conversion}"));
            value = convert(&value, conversion).ok_or_else(unknown)?.into();
        }
        if depth > 0 && field.spec.contains('{') {
            return Err(Error::value_error("Max string recursion exceeded"));
        }
        format_value(&value, &self.fill(field.spec, depth + 1)?)
    }

    fn argument(&mut self, name: &str) -> Result<Value> {
        const AUTOMATIC: &str = "automatic field numbering";
        const BY_HAND: &str = "manual field specification";
        let switch = |from, to| Err(Error::value_error(format!("cannot switch from {from} to {to}")));
        let index = match as_index(name) {
            None if !name.is_empty() => {
                return self.kwargs.get(name).cloned().ok_or_else(|| Error::missing_key(&name.into()));
            }
            None if self.numbered_by_hand => return switch(BY_HAND, AUTOMATIC),
            Some(_) if self.next_automatic > 0 => return switch(AUTOMATIC, BY_HAND),
            None => {
                self.next_automatic += 1;
                self.next_automatic - 1
            }
            Some(index) => {
                self.numbered_by_hand = true;
                index
            }
        };
        let missing = || format!("Replacement index {index} out of range for positional args tuple");
        self.args.get(index).cloned().ok_or_else(|| Error::new("IndexError", missing()))
    }
}

/// `{name!conversion:spec}`.
struct Field<'t> {
    name: &'t str,
    conversion: Option<char>,
    spec: &'t str,
}

impl<'t> Field<'t> {
    /// Takes what follows a `{`, to its `}`.
    fn take(rest: &mut &'t str) -> Result<Self> {
        let mut in_brackets = false;
        let end = rest.find(|c| {
            in_brackets = c == '[' || (in_brackets && c != ']');
            !in_brackets && matches!(c, '{' | '}' | '!' | ':')
        });
        let (name, after) = rest.split_at(end.ok_or_else(|| Error::value_error("expected '}' before end of string"))?);
        let mut after = after.chars();
        let (mut delimiter, mut conversion) = (after.next(), None);
        match delimiter {
            Some('{') => return Err(Error::value_error("unexpected '{' in field name")),
            Some('!') => (conversion, delimiter) = (after.next(), after.next()),
            _ => {}
        }
        let after = after.as_str();
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        let spec;
        (spec, *rest) = match delimiter {
            Some('}') => ("", after),
            Some(':') | None => {
                after.split_once(closes).ok_or_else(|| Error::value_error("unmatched '{' in format spec"))?
            }
            Some(_) => return Err(Error::value_error("expected ':' after conversion specifier")),
        };
        Ok(Self { name, conversion, spec })
    }
}

fn as_index(text: &str) -> Option<usize> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Follows `.attribute` and `[item]` steps.
fn follow(mut value: Value, mut path: &str) -> Result<Value> {
    while let Some(step) = take_one_of(&mut path, ".[") {
        let name;
        (name, path) = match step {
            '.' => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
            _ => path.split_once(']').ok_or_else(|| Error::value_error("Missing ']' in format string"))?,
        };
        value = match step {
            _ if name.is_empty() => return Err(Error::value_error("Empty attribute in format string")),
            '.' => attribute(&value, name)?,
            _ => item(&value, name)?,
        };
    }
    if !path.is_empty() {
        return Err(Error::value_error("Only '.' or '[' may follow ']' in format field specifier"));
    }
    Ok(value)
}

fn attribute(value: &Value, name: &str) -> Result<Value> {
    let found = match value {
        Value::Date(date) => date_part((*date).into(), name),
        Value::DateTime(moment) => date_part(*moment, name),
        _ => value.get(name).cloned(),
    };
    found.ok_or_else(|| {
        Error::new("AttributeError", format!("'{}' object has no attribute '{name}'", value.type_name()))
    })
}

fn date_part(moment: DateTime, name: &str) -> Option<Value> {
    Some(Value::Int(match name {
        "year" => moment.year().into(),
        "month" => moment.month().into(),
        "day" => moment.day().into(),
        "hour" => moment.hour().into(),
        "minute" => moment.minute().into(),
        "second" => moment.second().into(),
        _ => return None,
    }))
}

fn item(value: &Value, name: &str) -> Result<Value> {
    let kind = value.type_name();
    let past_end = |kind| Error::new("IndexError", format!("{kind} index out of range"));
    match (value, as_index(name)) {
        (Value::Map(map), index) => {
            let key = index.map_or_else(|| Value::from(name), Value::from);
            map.get(&key).cloned().ok_or_else(|| Error::missing_key(&key))
        }
        (Value::List(items) | Value::Tuple(items), Some(index)) => {
            items.get(index).cloned().ok_or_else(|| past_end(kind))
        }
        (Value::Str(text), Some(index)) => {
            text.chars().nth(index).map(|c| c.to_string().into()).ok_or_else(|| past_end("string"))
        }
        (Value::List(_) | Value::Tuple(_), None) => {
            Err(Error::type_error(format!("{kind} indices must be integers or slices, not str")))
        }
        (Value::Str(_), None) => Err(Error::type_error("string indices must be integers, not 'str'")),
        _ => Err(Error::type_error(format!("'{kind}' object is not subscriptable"))),
    }
}
