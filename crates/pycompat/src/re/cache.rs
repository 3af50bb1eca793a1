//! The patterns that this process has parsed, with their engines. When it is full, it starts again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Flags, Pattern, Regex};
use crate::Result;

const MAX_PATTERNS: usize = 1024;
/// For all engines together. A pattern of a few characters can compile to megabytes.
const MAX_ENGINE_BYTES: usize = 64 << 20;
/// A pattern's tree takes many times its size.
const LONG_PATTERN_BYTES: usize = 4096;

pub(super) struct Cache {
    by_text: BTreeMap<String, Vec<Regex>>,
    engine_bytes: usize,
}

pub(super) fn shared() -> MutexGuard<'static, Cache> {
    static CACHE: Mutex<Cache> = Mutex::new(Cache::new());
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    const fn new() -> Self {
        Self { by_text: BTreeMap::new(), engine_bytes: 0 }
    }

    pub fn get_or_parse(&mut self, pattern: &str, flags: Flags, bytes: bool) -> Result<Regex> {
        let mut same_text = self.by_text.get(pattern).into_iter().flatten();
        if let Some(known) = same_text.find(|known| (known.0.flags, known.0.bytes) == (flags, bytes)) {
            return Ok(known.clone());
        }
        let regex = Regex(Arc::new(Pattern::new(pattern, flags, bytes)?));
        if self.by_text.len() >= MAX_PATTERNS || pattern.len() > LONG_PATTERN_BYTES {
            *self = Self::new();
        }
        self.keep(&regex);
        Ok(regex)
    }

    /// Accounts for an engine that `regex` has just compiled.
    pub fn count_engine(&mut self, regex: &Regex, bytes: usize) {
        self.engine_bytes = self.engine_bytes.saturating_add(bytes);
        if self.engine_bytes > MAX_ENGINE_BYTES {
            *self = Self { engine_bytes: bytes, ..Self::new() };
            self.keep(regex);
        }
    }

    /// The latest pattern stays however large it is, since a target is matched against each minion in turn.
    fn keep(&mut self, regex: &Regex) {
        self.by_text.entry(regex.pattern().to_owned()).or_default().push(regex.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_engines_push_out_earlier_patterns() {
        // One for each library. Every pattern compiles to over a megabyte.
        for ending in ["", "(?=x)"] {
            let use_pattern = |number: usize| {
                let regex = Regex::new(&format!("(?:{number}[a-z]){{15000}}{ending}")).unwrap();
                assert!(!regex.is_match("x").unwrap());
                Arc::downgrade(&regex.0)
            };
            let first = use_pattern(100);
            let latest = (101..164).map(use_pattern).find(|_| first.upgrade().is_none());
            assert!(latest.is_some_and(|latest| latest.upgrade().is_some()), "{ending}");
        }
    }
}
