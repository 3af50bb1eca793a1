//! Bounds the values of a label that minions and operators have a say in.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::lock;

const MAX_WORDS: usize = 200;
const MAX_WORD_BYTES: usize = 64;

#[derive(Default)]
pub struct Vocabulary(Mutex<HashSet<String>>);

impl Vocabulary {
    /// The text, if it is a plain name and among the first that were seen. Or else `other`.
    pub fn word(&self, text: Option<&str>) -> String {
        let is_plain = |text: &&str| {
            (1..=MAX_WORD_BYTES).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let mut known = lock(&self.0);
        match text.filter(is_plain) {
            Some(text) if known.contains(text) || (known.len() < MAX_WORDS && known.insert(text.into())) => text.into(),
            _ => "other".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_plain_names_are_kept() {
        let words = Vocabulary::default();
        for odd in [None, Some(""), Some("a\"} 1\n"), Some("a".repeat(65).as_str())] {
            assert_eq!(words.word(odd), "other");
        }
        let seen: HashSet<_> = (0..1000).map(|number| words.word(Some(&format!("f{number}")))).collect();
        assert_eq!((seen.len(), words.word(Some("f0")).as_str()), (MAX_WORDS + 1, "f0"));
    }
}
