//! Matching `key:subkey:pattern` against grains or pillar. Any delimiter may be the one that ends the path.

use rocksalt_pycompat::{fnmatch, re};
use rocksalt_value::{Map, Value};

use crate::data::traverse;

#[derive(Clone, Copy)]
pub enum Compare {
    Glob,
    Regex,
    Exact,
}

pub fn matches(data: &Map, expression: &str, delimiter: &str, compare: Compare) -> bool {
    expression.rmatch_indices(delimiter).any(|(at, _)| {
        let (path, pattern) = (&expression[..at], &expression[at + delimiter.len()..]);
        if path == "*" {
            return !data.is_empty() && compare.in_map(data, expression);
        }
        match traverse(data, path, delimiter) {
            None => false,
            Some(Value::Map(map)) => !map.is_empty() && compare.in_map(map, pattern),
            Some(Value::List(items) | Value::Tuple(items)) => items.iter().any(|item| {
                item.as_map().is_some_and(|map| compare.in_map(map, pattern)) || compare.text(item, pattern)
            }),
            Some(scalar) => compare.text(scalar, pattern),
        }
    })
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

    /// A dictionary matches by a key, by a path into it, or after `*:` by any value below it.
    fn in_map(self, map: &Map, pattern: &str) -> bool {
        let (any_key, pattern) = pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        let in_value = |value: &Value| match value {
            Value::Map(inner) => self.in_map(inner, pattern),
            Value::List(items) => items.iter().any(|item| self.text(item, pattern)),
            scalar => self.text(scalar, pattern),
        };
        pattern == "*"
            || map.contains_key(pattern)
            || map.keys().any(|key| self.text(key, pattern))
            || matches(map, pattern, ":", self)
            || (any_key && map.values().any(in_value))
    }
}
