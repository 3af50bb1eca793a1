//! `file.blockreplace`.

use std::borrow::Cow;

use rocksalt_core::{Args, Error, ErrorKind, Outcome, Result, State, StateCall, Value, accumulator, function};
use rocksalt_pycompat::codecs;
use rocksalt_pycompat::re::Regex;

use super::{Edited, existing, existing_path};
use crate::document::Document;
use crate::lines;
use crate::sources::Templates;

#[derive(Args)]
pub struct Markers {
    /// Text in the line that opens the block.
    #[arg(default = "#-- start managed zone --")]
    marker_start: String,
    /// Text in the line that closes the block.
    #[arg(default = "#-- end managed zone --")]
    marker_end: String,
}

/// Where a block goes if the file has none.
enum Fallback<'a> {
    Refuse,
    Start,
    End,
    Before(&'a str),
    After(&'a str),
}

impl<'a> Fallback<'a> {
    fn choose(append: bool, prepend: bool, before: &'a Value, after: &'a Value) -> Result<Self> {
        let pattern = |value: &'a Value, name: &str| {
            value.as_str().ok_or_else(|| Error::command(format!("RegEx expected in {name} parameter.")))
        };
        match (append, prepend, before.is_truthy(), after.is_truthy()) {
            (false, false, false, false) => Ok(Self::Refuse),
            (true, false, false, false) => Ok(Self::End),
            (false, true, false, false) => Ok(Self::Start),
            (false, false, true, false) => pattern(before, "insert_before_match").map(Self::Before),
            (false, false, false, true) => pattern(after, "insert_after_match").map(Self::After),
            _ => Err(Error::invocation(
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and \
                 insert_after_match is permitted",
            )),
        }
    }

    fn position(&self, old: &[&str]) -> Result<Option<usize>> {
        let (pattern, offset) = match self {
            Self::Refuse => return Ok(None),
            Self::Start => return Ok(Some(0)),
            Self::End => return Ok(Some(old.len())),
            Self::Before(pattern) => (Regex::new(pattern)?, 0),
            Self::After(pattern) => (Regex::new(pattern)?, 1),
        };
        for (index, line) in old.iter().enumerate() {
            if pattern.is_match(line)? {
                return Ok(Some(index + offset));
            }
        }
        Ok(None)
    }
}

struct Block<'a> {
    markers: &'a Markers,
    content: &'a str,
    /// Whether a line ending follows the content; `None` for where it has none.
    append_newline: Option<bool>,
    fallback: Fallback<'a>,
}

impl Block<'_> {
    /// The content's lines, then the line that holds the end marker.
    fn body(&self, closing: &str, ending: &str) -> Vec<Cow<'static, str>> {
        let mut body: Vec<String> =
            self.content.replace("\r\n", "\n").split('\n').map(|line| format!("{line}{ending}")).collect();
        let mut closing = format!("{}{ending}", closing.trim_end_matches(['\r', '\n']));
        if !self.append_newline.unwrap_or(!self.content.ends_with('\n')) {
            let last = body.pop().unwrap_or_default();
            closing.insert_str(0, last.strip_suffix(ending).unwrap_or_default());
        }
        body.into_iter().chain([closing]).map(Cow::from).collect()
    }

    fn apply<'t>(&self, old: &[&'t str]) -> Result<Vec<Cow<'t, str>>> {
        let Markers { marker_start, marker_end } = self.markers;
        let ending = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        let (mut new, mut opened_at, mut found) = (Vec::with_capacity(old.len()), None, false);
        for (index, &line) in old.iter().enumerate() {
            if line.contains(marker_start) {
                opened_at = Some(index + 1);
            } else if opened_at.is_some() {
                if let Some(at) = line.find(marker_end) {
                    (opened_at, found) = (None, true);
                    new.extend(self.body(&line[at..], ending));
                }
                continue;
            }
            new.push(Cow::from(line));
        }
        if let Some(line) = opened_at {
            return Err(Error::command("Unterminated marked block. End of file reached before marker_end.")
                .cause(format!("line {line} has marker_start, and no later line has marker_end without it")));
        }
        if !found {
            let position = self.fallback.position(old)?;
            let at =
                position.ok_or_else(|| Error::command("Cannot edit marked block. Markers were not found in file."))?;
            if let Some(last) = new.last_mut().filter(|last| at == old.len() && !last.ends_with('\n')) {
                last.to_mut().push_str(ending);
            }
            let opening = Cow::from(format!("{marker_start}{ending}"));
            new.splice(at..at, [opening].into_iter().chain(self.body(marker_end, ending)));
        }
        Ok(new)
    }

    fn edit(&self, path: &str, backup: &Value, show_changes: bool) -> Result<Edited> {
        let document = Document::read(path)?;
        let encoding = marked_encoding(document.bytes());
        let (text, document) = match encoding {
            Some(encoding) => (document.decode(encoding)?, document),
            None if str::from_utf8(document.bytes()).is_ok() => (document.text()?.to_owned(), document),
            None => document.require_text().and_then(|document| Ok((document.text()?.to_owned(), document)))?,
        };
        let old: Vec<_> = lines::of_text(&text).collect();
        let new = self.apply(&old)?;
        let content = codecs::encode(&new.concat(), encoding.unwrap_or("utf-8"), "strict")?;
        let diff =
            show_changes.then(|| if content == document.bytes() { String::new() } else { lines::diff(&old, &new) });
        Ok(Edited::new(document.revise(content).backed_up(backup), diff))
    }
}

/// The wide encoding that a byte order mark names. Decoding keeps the mark, so it is written back.
fn marked_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0, 0, 0xfe, 0xff, ..] => Some("utf-32-be"),
        [0xff, 0xfe, 0, 0, ..] => Some("utf-32-le"),
        [0xfe, 0xff, ..] => Some("utf-16-be"),
        [0xff, 0xfe, ..] => Some("utf-16-le"),
        _ => None,
    }
}

/// Replaces the text between two marker lines, and returns the diff.
#[function]
pub fn blockreplace(
    path: &str,
    #[arg(flatten)] markers: Markers,
    #[arg(default)] content: &str,
    #[arg(default)] append_if_not_found: bool,
    #[arg(default)] prepend_if_not_found: bool,
    #[arg(default = ".bak")] backup: Value,
    #[arg(default)] dry_run: bool,
    #[arg(default = true)] show_changes: bool,
    #[arg(default = Some(false))] append_newline: Option<bool>,
    #[arg(default)] insert_before_match: Value,
    #[arg(default)] insert_after_match: Value,
) -> Result<Value> {
    let fallback =
        Fallback::choose(append_if_not_found, prepend_if_not_found, &insert_before_match, &insert_after_match)?;
    let block = Block { markers: &markers, content, append_newline, fallback };
    block.edit(&existing_path(path)?, &backup, show_changes)?.finish(dry_run)
}

/// Manages the text between two marker lines in the file `name`.
#[derive(Args)]
pub struct BlockReplace {
    name: String,
    #[arg(flatten)]
    markers: Markers,
    #[arg(flatten)]
    templates: Templates,
    /// The block's text. Accumulated text and the templates follow it.
    #[arg(default)]
    content: String,
    /// Add a missing block at the end.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add a missing block at the start.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// The suffix of a copy of the old file, or `False`.
    #[arg(default = ".bak")]
    backup: Value,
    /// Report a diff, and not only that there was a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Put a line ending after the text. By default, only where it has none.
    append_newline: Option<bool>,
    /// Add a missing block before the first line that matches this.
    #[arg(default)]
    insert_before_match: Value,
    /// Add a missing block after the first line that matches this.
    #[arg(default)]
    insert_after_match: Value,
}

impl BlockReplace {
    fn converge(&self, call: &StateCall<'_>, name: &str, content: &str) -> Result<Outcome> {
        let (before, after) = (&self.insert_before_match, &self.insert_after_match);
        let fallback = Fallback::choose(self.append_if_not_found, self.prepend_if_not_found, before, after)?;
        let block = Block { markers: &self.markers, content, append_newline: self.append_newline, fallback };
        block.edit(name, &self.backup, self.show_changes)?.conclude(call, "Changes would be made")
    }
}

impl State for BlockReplace {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let urls = self.templates.urls(call)?;
        let name = existing(call, &self.name)?;
        let mut content = self.content.clone();
        for chunk in accumulator::chunks_for(call.cx, &name, call.low.get("__id__").unwrap_or(&Value::None)) {
            let separator = if content.is_empty() { "" } else { "\n" };
            content += &format!("{separator}{chunk}");
        }
        content.extend(self.templates.render(call, &urls)?);
        self.converge(call, &name, &content).map_err(|error| {
            error.reword(ErrorKind::Failed, |cause| {
                format!("Encountered error managing block: {cause}. See the log for details.")
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(old: &str, content: &str, append_newline: Option<bool>, fallback: Fallback<'_>) -> Result<String> {
        let markers = Markers { marker_start: "#<".into(), marker_end: "#>".into() };
        let block = Block { markers: &markers, content, append_newline, fallback };
        Ok(block.apply(&lines::of_text(old).collect::<Vec<_>>())?.concat())
    }

    #[test]
    fn the_block_takes_the_line_endings_of_the_file() {
        let new = applied("a\r\n#< x\r\nold\r\n  #> y\r\nz", "1\n2", None, Fallback::Refuse).unwrap();
        assert_eq!(new, "a\r\n#< x\r\n1\r\n2\r\n#> y\r\nz");
    }

    #[test]
    fn append_newline_decides_where_the_end_marker_goes() {
        let with = |content, append_newline| applied("", content, append_newline, Fallback::End).unwrap();
        assert_eq!(with("1", Some(false)), "#<\n1#>\n");
        assert_eq!(with("1\n", None), "#<\n1\n#>\n");
        assert_eq!(with("1\n", Some(true)), "#<\n1\n\n#>\n");
    }

    #[test]
    fn a_new_block_never_joins_an_open_last_line() {
        assert_eq!(applied("a\nb", "1", None, Fallback::After("b")).unwrap(), "a\nb\n#<\n1\n#>\n");
        assert_eq!(applied("a\nb", "1", None, Fallback::Before("b")).unwrap(), "a\n#<\n1\n#>\nb");
    }

    #[test]
    fn a_block_without_an_end_is_refused() {
        assert!(applied("#<\nrest\n", "1", None, Fallback::End).unwrap_err().message().starts_with("Unterminated"));
    }
}
