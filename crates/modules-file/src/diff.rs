//! Showing how a file's content changes.

use std::borrow::Cow;

use rocksalt_core::{Args, Dispatch, Result, args};
use rocksalt_pycompat::{difflib, text};

use crate::content::Content;

/// A larger file is replaced all the same, but is not read into memory to be shown.
const LARGEST_SHOWN: usize = 32 << 20;

pub struct Diff {
    pub text: String,
    /// Whether there is more to it than what was to be ignored.
    pub significant: bool,
}

impl Diff {
    pub fn described(text: &str) -> Self {
        Self { text: text.into(), significant: true }
    }
}

/// Changes that are written, but set off no `watch` or `onchanges`.
#[derive(Args, Clone, Default)]
pub struct Ignoring {
    /// Lines that only move.
    #[arg(default)]
    ignore_ordering: bool,
    /// White space at either end of a line.
    #[arg(default)]
    ignore_whitespace: bool,
    /// Whatever follows one of these on a line.
    #[arg(default)]
    ignore_comment_characters: Vec<String>,
}

impl Ignoring {
    pub fn is_active(&self) -> bool {
        self.ignore_ordering || self.ignore_whitespace || !self.ignore_comment_characters.is_empty()
    }

    /// As in Salt, any of the options also ignores the order.
    fn essence<'a>(&self, lines: &'a [Cow<'_, str>]) -> Vec<&'a str> {
        let reduce = |line: &'a Cow<'_, str>| {
            let marks = self.ignore_comment_characters.iter();
            let line = marks.fold(&**line, |line, mark| line.split_once(mark).map_or(line, |(code, _)| code));
            if self.ignore_whitespace { text::strip(line) } else { line }
        };
        let mut lines: Vec<_> = lines.iter().map(reduce).filter(|line| !line.is_empty()).collect();
        lines.sort_unstable();
        lines
    }

    /// The unified diff of two different contents, or a description where that would be of no use.
    pub fn diff(&self, old: &Content, new: &Content, names: [&str; 2]) -> Result<Diff> {
        match (old.looks_binary(512)?, new.looks_binary(512)?) {
            (true, true) => return Ok(Diff::described("Replace binary file")),
            (true, false) => return Ok(Diff::described("Replace binary file with text file")),
            (false, true) => return Ok(Diff::described("Replace text file with binary file")),
            (false, false) => {}
        }
        let (old, new) = (old.head(LARGEST_SHOWN + 1)?, new.head(LARGEST_SHOWN + 1)?);
        if old.len().max(new.len()) > LARGEST_SHOWN {
            return Ok(Diff::described("Replace text file that is too large to show"));
        }
        let (old, new) = (lines(&old), lines(&new));
        let significant = !self.is_active() || self.essence(&old) != self.essence(&new);
        Ok(Diff { text: difflib::unified_diff(&old, &new, names[0], names[1], 3), significant })
    }
}

/// Salt shows a line that is not UTF-8 as Latin-1.
fn lines(bytes: &[u8]) -> Vec<Cow<'_, str>> {
    let latin1 = |line: &[u8]| line.iter().copied().map(char::from).collect();
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| std::str::from_utf8(line).map_or_else(|_| latin1(line), Cow::from)).collect()
}

/// What a state shows of a change.
#[derive(Args, Clone, Default)]
pub struct DiffOptions {
    /// Show the diff. Turn it off for secrets.
    #[arg(default = true)]
    pub show_changes: bool,
    /// Show the content of a new file too.
    #[arg(default)]
    pub new_file_diff: bool,
    #[arg(flatten)]
    pub ignoring: Ignoring,
}

impl DiffOptions {
    pub fn between(&self, cx: &dyn Dispatch, old: &Content, new: &Content) -> Result<Diff> {
        let cover = cover(cx, true, self.show_changes)?;
        if let Some(cover) = cover.filter(|_| !self.ignoring.is_active()) {
            return Ok(Diff::described(cover));
        }
        let diff = self.ignoring.diff(old, new, ["", ""])?;
        Ok(Diff { text: cover.map_or(diff.text, String::from), ..diff })
    }
}

/// What stands in for a diff that is not to be shown.
pub fn cover(cx: &dyn Dispatch, is_template: bool, show_changes: bool) -> Result<Option<&'static str>> {
    if is_template && cx.call("config.option", args!["obfuscate_templates"])?.is_truthy() {
        return Ok(Some("<Obfuscated Template>"));
    }
    Ok((!show_changes).then_some("<show_changes=False>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(ignoring: &Ignoring, old: &[u8], new: &[u8]) -> Diff {
        ignoring.diff(&Content::Bytes(old.into()), &Content::Bytes(new.into()), ["", ""]).unwrap()
    }

    #[test]
    fn comments_and_white_space_can_be_ignored() {
        let ignoring =
            Ignoring { ignore_whitespace: true, ignore_comment_characters: vec!["#".into()], ..<_>::default() };
        assert!(!diff(&ignoring, b"a = 1\nb\n", b"b # why\n  a = 1\n\n").significant);
        assert!(diff(&ignoring, b"a = 1\n", b"a = 2\n").significant);
        assert!(diff(&ignoring, b"a\n", b"a\n++ b\n").significant);
    }

    #[test]
    fn latin1_is_shown() {
        assert_eq!(diff(&Ignoring::default(), b"caf\xe9\n", b"tea\n").text, "--- \n+++ \n@@ -1 +1 @@\n-café\n+tea\n");
    }
}
