//! Matching `key:subkey:pattern` against grains or pillar. Any delimiter may be the one that ends the path.

use std::collections::HashSet;

use rocksalt_pycompat::{fnmatch, re};
use rocksalt_value::{Map, Value};

use crate::data::traverse;
use crate::{Error, Result};

/// The work grows with the square of their number.
const MAX_PARTS: usize = 256;

#[derive(Clone, Copy)]
pub enum Compare {
    Glob,
    Regex,
    Exact,
}

pub fn matches(data: &Map, expression: &str, delimiter: &str, compare: Compare) -> Result<bool> {
    if expression.matches(delimiter).count().max(expression.matches(':').count()) >= MAX_PARTS {
        return Err(Error::invocation(format!("A target on grains or pillar has {MAX_PARTS} parts at most")));
    }
    Ok(Search { compare, tried: HashSet::new() }.by_path(data, expression, delimiter))
}

struct Search {
    compare: Compare,
    /// Each dictionary with the length of a pattern, which is a tail of the expression. `*:*:*` has many ways to each.
    tried: HashSet<(usize, usize)>,
}

impl Search {
    fn by_path(&mut self, data: &Map, expression: &str, delimiter: &str) -> bool {
        expression.rmatch_indices(delimiter).any(|(at, _)| {
            let (path, pattern) = (&expression[..at], &expression[at + delimiter.len()..]);
            if path == "*" {
                return !data.is_empty() && self.in_map(data, expression);
            }
            match traverse(data, path, delimiter) {
                None => false,
                Some(Value::Map(map)) => !map.is_empty() && self.in_map(map, pattern),
                Some(Value::List(items) | Value::Tuple(items)) => items.iter().any(|item| {
                    item.as_map().is_some_and(|map| self.in_map(map, pattern)) || self.compare.text(item, pattern)
                }),
                Some(scalar) => self.compare.text(scalar, pattern),
            }
        })
    }

    /// A dictionary matches by a key, by a path into it, or after `*:` by any value below it.
    fn in_map(&mut self, map: &Map, pattern: &str) -> bool {
        if !self.tried.insert((map.identity(), pattern.len())) {
            return false;
        }
        let (any_key, pattern) = pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        pattern == "*"
            || map.contains_key(pattern)
            || map.keys().any(|key| self.compare.text(key, pattern))
            || self.by_path(map, pattern, ":")
            || (any_key && map.values().any(|value| self.in_value(value, pattern)))
    }

    fn in_value(&mut self, value: &Value, pattern: &str) -> bool {
        match value {
            Value::Map(inner) => self.in_map(inner, pattern),
            Value::List(items) => items.iter().any(|item| self.compare.text(item, pattern)),
            scalar => self.compare.text(scalar, pattern),
        }
    }
}

impl Compare {
    fn text(self, value: &Value, pattern: &str) -> bool {
        let (text, pattern) = (value.to_string().to_lowercase(), pattern.to_lowercase());
        match self {
            Self::Glob => fnmatch::matches(&text, &pattern),
            Self::Exact => text == pattern,
            Self::Regex => {
                re::Regex::new(&pattern).and_then(|regex| regex.is_match_at_start(&text)).unwrap_or_else(|_| {
                    log::error!("Invalid regex '{pattern}' in match");
                    false
                })
            }
        }
    }
}
