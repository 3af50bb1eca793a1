//! Wanted versions: `1.2-1`, `1.*`, `>=1.2`, or several conditions with commas between them.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rocksalt_pycompat::fnmatch;

/// Longer ones first, each with the outcomes of a comparison that satisfy it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    ("=", &[Equal]),
    (">", &[Greater]),
    ("<", &[Less]),
];

#[derive(Clone, Copy, Default)]
pub struct Requirement<'a> {
    pub text: &'a str,
    /// `None` ignores it for a version that is wanted exactly, and written without one.
    pub ignore_epoch: Option<bool>,
    /// One exact version is only the least.
    pub allow_updates: bool,
}

impl<'a> Requirement<'a> {
    pub fn new(text: &'a str, ignore_epoch: Option<bool>) -> Self {
        Self { text, ignore_epoch, allow_updates: false }
    }

    /// Whether a version must be chosen before the package manager can be asked for it.
    pub fn is_range(self) -> bool {
        self.text.starts_with(['<', '>', '!']) || self.text.contains(',')
    }

    pub fn accepts(self, version: &str, compare: impl Fn(&str, &str) -> Option<Ordering>) -> bool {
        self.text.split(',').all(|condition| {
            let (mut outcomes, wanted) = split_operator(condition.trim());
            if self.allow_updates && outcomes == [Equal] && !self.text.contains(',') {
                outcomes = &[Greater, Equal];
            }
            if outcomes == [Equal] && fnmatch::matches(version, wanted) {
                return true;
            }
            let is_ordering = outcomes.contains(&Less) != outcomes.contains(&Greater);
            let found = match self.ignore_epoch.unwrap_or(!is_ordering && !wanted.contains(':')) {
                true => compare(without_epoch(version), without_epoch(wanted)),
                false => compare(version, wanted),
            };
            !wanted.contains(['<', '>', '=']) && found.is_some_and(|found| outcomes.contains(&found))
        })
    }
}

fn split_operator(condition: &str) -> (&'static [Ordering], &str) {
    let split = |&(operator, outcomes)| Some((outcomes, condition.strip_prefix::<&str>(operator)?.trim_start()));
    OPERATORS.iter().find_map(split).unwrap_or((&[Equal], condition))
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apt::version::compare;

    #[test]
    fn conditions_are_read_as_salt_reads_them() {
        let met = ["1:2.0-1", "2.0-1", "=2.0-1", "1:2.*", "*", ">=9", "> 1:1, <1:3", "!=2.1"];
        let unmet = ["2.0", "2.*", "2:2.0-1", "<9", ">1:1,<1:2", "!=2.0-1", ">>1"];
        for text in met.into_iter().chain(unmet) {
            assert_eq!(Requirement::new(text, None).accepts("1:2.0-1", compare), met.contains(&text), "{text}");
        }
    }

    #[test]
    fn updates_and_epochs_can_be_allowed_for() {
        assert!(Requirement { allow_updates: true, ..Requirement::new("1.0", None) }.accepts("1.1", compare));
        assert!(Requirement::new("<9", Some(true)).accepts("1:2.0", compare));
        assert!(!Requirement::new("2.0", Some(false)).accepts("1:2.0", compare));
    }
}
