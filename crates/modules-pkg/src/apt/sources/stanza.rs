//! The deb822 form of a source. Edits touch only their own field's lines.

use std::fmt;
use std::ops::Range;

use super::{Line, is_yes};

#[derive(Clone, Debug, Default)]
pub struct Stanza {
    /// Each with its line ending.
    lines: Vec<String>,
}

impl Stanza {
    pub fn parse(text: &str) -> Self {
        Self { lines: text.split_inclusive('\n').map(String::from).collect() }
    }

    /// Has the line's type, address, suite and components, and none of its options.
    pub fn outline(line: &Line) -> Self {
        let mut stanza = Self::default();
        let fields =
            [("Types", &line.kind), ("URIs", &line.uri), ("Suites", &line.dist), ("Components", &line.comps.join(" "))];
        fields.into_iter().for_each(|(key, value)| stanza.set(key, value));
        stanza
    }

    /// The field's first line and those that continue it.
    fn lines_of(&self, key: &str) -> Option<Range<usize>> {
        let starts = |line: &String| {
            line.trim_start_matches('\u{feff}').split_once(':').is_some_and(|(name, _)| name.eq_ignore_ascii_case(key))
        };
        let start = self.lines.iter().position(starts)?;
        let rest = self.lines[start + 1..].iter().take_while(|line| line.starts_with([' ', '\t', '#']));
        let last = rest.enumerate().filter(|(_, line)| !line.starts_with('#')).last();
        Some(start..start + last.map_or(1, |(index, _)| index + 2))
    }

    pub fn get(&self, key: &str) -> Option<String> {
        let lines = self.lines[self.lines_of(key)?].iter().filter(|line| !line.starts_with('#'));
        let text = lines.map(|line| line.trim_end()).collect::<Vec<_>>().join("\n");
        Some(text.split_once(':')?.1.trim().into())
    }

    pub fn words(&self, key: &str) -> Vec<String> {
        self.get(key).unwrap_or_default().split_whitespace().map(String::from).collect()
    }

    /// An empty value removes the field.
    pub fn set(&mut self, key: &str, value: &str) {
        if self.words(key).iter().eq(value.split_whitespace()) {
            return;
        }
        if let Some(last) = self.lines.last_mut().filter(|last| !last.ends_with('\n')) {
            last.push('\n');
        }
        let end = self.lines.iter().rposition(|line| !line.starts_with('#')).map_or(self.lines.len(), |last| last + 1);
        let old = self.lines_of(key).unwrap_or(end..end);
        let comments: Vec<_> = self.lines[old.clone()].iter().filter(|line| line.starts_with('#')).cloned().collect();
        self.lines.splice(old, (!value.is_empty()).then(|| format!("{key}: {value}\n")).into_iter().chain(comments));
    }

    pub fn is_disabled(&self) -> bool {
        self.get("Enabled").is_some_and(|enabled| !is_yes(&enabled))
    }

    pub fn set_disabled(&mut self, disabled: bool) {
        if disabled != self.is_disabled() {
            self.set("Enabled", if disabled { "no" } else { "" });
        }
    }

    /// Replaces the comment above the fields.
    pub fn set_comment(&mut self, comment: &str) {
        let old = self.lines.iter().take_while(|line| line.starts_with('#')).count();
        self.lines.splice(..old, comment.lines().map(|line| format!("#{}\n", line.strip_prefix('#').unwrap_or(line))));
    }
}

impl fmt::Display for Stanza {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| f.write_str(line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_comments_and_other_fields() {
        let mut stanza =
            Stanza::parse("# top\r\ntypes: deb\r\nSuites: a\n# between\n b\n# after\nSigned-By:\n KEY\n .\n END");
        assert_eq!(stanza.words("Suites"), ["a", "b"]);
        assert_eq!(stanza.get("signed-by").unwrap(), "KEY\n .\n END");
        stanza.set("Types", "deb");
        stanza.set("Suites", "c");
        stanza.set_disabled(true);
        let expected =
            "# top\r\ntypes: deb\r\nSuites: c\n# between\n# after\nSigned-By:\n KEY\n .\n END\nEnabled: no\n";
        assert_eq!(stanza.to_string(), expected);
    }
}
