//! `file.replace`.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use rocksalt_core::{Args, Error, IoContext, Outcome, Result, State, StateCall, Value, function};
use rocksalt_host::guarded;
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::{codecs, re};

use super::pattern::{self, Pattern, Unit};
use super::{Edited, NO_CHANGES, absolute, existing_path, not_found};
use crate::document::Document;
use crate::lines;

#[derive(Args)]
pub struct Substitution {
    /// A regular expression in Python's syntax.
    pattern: String,
    /// What replaces each match. It may refer to groups.
    repl: Value,
    /// How many matches to replace; 0 for all.
    #[arg(default = 0)]
    count: usize,
    /// Flags for the pattern, as names or as a number.
    #[arg(default = 8.into())]
    flags: Value,
    /// Has no effect on the result.
    #[arg(default)]
    _bufsize: Value,
    /// Add a line at the end if nothing matches.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add a line at the start if nothing matches.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// The line to add, in place of `repl`.
    not_found_content: Option<String>,
    /// The suffix of a copy of the old file, or `False`.
    #[arg(default = ".bak")]
    backup: Value,
}

/// How to read the file and `repl`.
#[derive(Args)]
pub struct Reading {
    /// Take backslashes in `repl` as they are.
    #[arg(default)]
    backslash_literal: bool,
    /// The file's encoding. Without it, the pattern is matched against bytes.
    encoding: Option<String>,
}

impl Reading {
    fn unit(&self) -> Unit {
        if self.encoding.is_some() { Unit::Character } else { Unit::Byte }
    }

    fn open(&self, path: &str) -> Result<Document> {
        let document = Document::read(path)?;
        if self.encoding.is_some() { Ok(document) } else { document.require_text() }
    }

    fn decode<'d>(&self, document: &'d Document) -> Result<Cow<'d, [u8]>> {
        Ok(match &self.encoding {
            Some(encoding) => document.decode(encoding)?.into_bytes().into(),
            None => document.bytes().into(),
        })
    }

    fn encode(&self, content: Vec<u8>) -> Result<Vec<u8>> {
        match &self.encoding {
            Some(encoding) => Ok(codecs::encode(&String::from_utf8_lossy(&content), encoding, "strict")?),
            None => Ok(content),
        }
    }
}

/// New content in three parts. Salt's diff shows an addition as one line, however many it has.
#[derive(Default)]
struct Replaced {
    head: String,
    body: Vec<u8>,
    tail: String,
}

impl Replaced {
    fn content(&self) -> Vec<u8> {
        [self.head.as_bytes(), &self.body, self.tail.as_bytes()].concat()
    }

    fn diff_from(&self, old: &[u8]) -> String {
        let new = [self.head.as_bytes()].into_iter().chain(lines::of_bytes(&self.body)).chain([self.tail.as_bytes()]);
        let new: Vec<_> = new.filter(|line| !line.is_empty()).map(lines::shown).collect();
        lines::diff(&lines::of_bytes(old).map(lines::shown).collect::<Vec<_>>(), &new)
    }
}

impl Substitution {
    fn adds(&self) -> bool {
        self.append_if_not_found || self.prepend_if_not_found
    }

    fn apply(&self, old: &[u8], reading: &Reading) -> Result<Replaced> {
        if self.append_if_not_found && self.prepend_if_not_found {
            return Err(Error::invocation("Only one of append and prepend_if_not_found is permitted"));
        }
        let (flags, repl) = (pattern::flags(&self.flags)?, self.repl.to_string());
        let template = if reading.backslash_literal { repl.replace('\\', r"\\") } else { repl.clone() };
        let (body, matches) = Pattern::new(&self.pattern, flags, reading.unit())?.subn(&template, old, self.count)?;
        let mut new = Replaced { body, ..Replaced::default() };
        if matches > 0 || !self.adds() {
            return Ok(new);
        }
        let addition = self.not_found_content.as_deref().unwrap_or(&repl);
        let as_a_line = format!(r"^{}(?:$|\r\n)", re::escape(addition));
        if Pattern::new(&as_a_line, flags, reading.unit())?.is_match(old)? {
            return Ok(new);
        }
        if self.prepend_if_not_found {
            new.head = format!("{addition}\n");
        } else {
            lines::close(&mut new.body);
            new.tail = format!("{addition}\n");
        }
        Ok(new)
    }

    fn edit(&self, path: &str, reading: &Reading, show_changes: bool) -> Result<Edited> {
        let document = reading.open(path)?;
        let old = reading.decode(&document)?;
        let new = self.apply(&old, reading)?;
        let content = new.content();
        let (content, diff) = if *old == content {
            (document.bytes().to_vec(), show_changes.then(String::new))
        } else {
            (reading.encode(content)?, show_changes.then(|| new.diff_from(&old)))
        };
        Ok(Edited::new(document.revise(content).backed_up(&self.backup), diff))
    }

    /// Where `path` is a link, puts a link to the backup beside it.
    fn link_backup(&self, path: &str) -> Result<()> {
        let (Ok(target), true) = (fs::read_link(path), self.backup.is_truthy()) else { return Ok(()) };
        let link = format!("{path}{}", self.backup);
        if fs::symlink_metadata(&link).is_ok() {
            guarded::remove_file(&link).on(&link)?;
        }
        guarded::symlink(format!("{}{}", target.display(), self.backup), &link).on(&link)
    }
}

/// Replaces the matches of a regular expression in a file, and returns the diff.
#[function]
pub fn replace(
    path: &str,
    #[arg(flatten)] substitution: Substitution,
    #[arg(default)] dry_run: bool,
    #[arg(default)] search_only: bool,
    #[arg(default = true)] show_changes: bool,
    #[arg(default)] ignore_if_missing: bool,
    #[arg(default = true)] _preserve_inode: bool,
    #[arg(flatten)] reading: Reading,
) -> Result<Value> {
    if ignore_if_missing && !Path::new(&*expand_user(path)).exists() {
        return Ok(false.into());
    }
    let path = existing_path(path)?;
    if search_only {
        if substitution.adds() {
            return Err(Error::invocation("search_only cannot be used with append/prepend_if_not_found"));
        }
        let pattern = Pattern::new(&substitution.pattern, pattern::flags(&substitution.flags)?, reading.unit())?;
        return Ok(pattern.is_match(&reading.decode(&reading.open(&path)?)?)?.into());
    }
    let report = substitution.edit(&path, &reading, show_changes)?.finish(dry_run)?;
    if report.is_truthy() && !dry_run {
        substitution.link_backup(&path)?;
    }
    Ok(report)
}

/// Replaces the matches of a regular expression in the file `name`.
#[derive(Args)]
pub struct Replace {
    name: String,
    #[arg(flatten)]
    substitution: Substitution,
    /// Report a diff, and not only that there was a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if there is no such file.
    #[arg(default)]
    ignore_if_missing: bool,
    #[arg(flatten)]
    reading: Reading,
}

impl State for Replace {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = absolute(call, &self.name)?;
        if !Path::new(&name).exists() {
            return if self.ignore_if_missing { Ok(Outcome::success(NO_CHANGES)) } else { Err(not_found(call, &name)) };
        }
        let edited = self.substitution.edit(&name, &self.reading, self.show_changes)?;
        let outcome = edited.conclude(call, "Changes would have been made")?;
        if outcome.result.is_some() && !outcome.changes.is_empty() {
            self.substitution.link_backup(&name)?;
        }
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{Map, map};

    use super::*;

    fn replaced(old: &[u8], arguments: Map) -> Vec<u8> {
        let reading = Reading::from_map(&arguments).unwrap();
        Substitution::from_map(&arguments).unwrap().apply(old, &reading).unwrap().content()
    }

    #[test]
    fn bytes_outside_the_match_are_kept() {
        let arguments = map! { "pattern" => r"^(a)=\d", "repl" => r"\1=2" };
        assert_eq!(replaced(b"# caf\xe9\r\na=1\r\nb", arguments), b"# caf\xe9\r\na=2\r\nb");
    }

    #[test]
    fn a_line_is_added_once_and_after_an_open_last_line() {
        let arguments = map! { "pattern" => "^x", "repl" => "b=2", "append_if_not_found" => true };
        assert_eq!(replaced(b"a=1", arguments.clone()), b"a=1\nb=2\n");
        assert_eq!(replaced(b"b=2\r\nc", arguments), b"b=2\r\nc");
    }

    #[test]
    fn backslashes_can_be_literal() {
        let arguments = map! { "pattern" => "a", "repl" => r"C:\1", "backslash_literal" => true, "count" => 1 };
        assert_eq!(replaced(b"a a", arguments), br"C:\1 a");
    }
}
