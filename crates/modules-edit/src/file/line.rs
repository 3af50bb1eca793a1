//! `file.line`.

use std::borrow::Cow;
use std::path::Path;

use rocksalt_core::{Args, Diagnostic, Dispatch, Error, Outcome, Result, State, StateCall, Value, function, map};
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::re::{Flags, Regex};
use rocksalt_pycompat::text;

use super::{Edited, NO_CHANGES, existing, manage, named};
use crate::document::Document;
use crate::lines;

const NO_MODE: &str = "Mode was not defined. How to process the file?";

#[derive(Args)]
pub struct LineEdit {
    /// The line's text.
    content: Option<String>,
    /// Text or a regular expression that finds the line to replace or delete. By default, `content`.
    r#match: Option<String>,
    /// `ensure`, `replace`, `delete` or `insert`.
    mode: Option<String>,
    /// `start` or `end`, for `insert`.
    location: Option<String>,
    /// Finds the line that is to follow this one.
    before: Option<String>,
    /// Finds the line that is to precede this one.
    after: Option<String>,
    /// Report a diff, and not only that there was a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Keep a copy of the old file, named after the time.
    #[arg(default)]
    backup: bool,
    /// Do nothing if the path is not a file.
    #[arg(default)]
    quiet: bool,
    /// Indent the line as its neighbour is.
    #[arg(default = true)]
    indent: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Insert,
    Ensure,
    Delete,
    Replace,
}

/// A file's lines, and an empty one after a final line ending: Salt's positions count it.
type Body<'t> = Vec<Cow<'t, str>>;

/// The lines that a `before` or `after` finds; `None` if there was nothing to look for, or in.
type Found = Option<Vec<usize>>;

fn find(body: &Body<'_>, pattern: Option<&str>) -> Result<Found> {
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty() && !body.is_empty()) else { return Ok(None) };
    let invalid = |error| Error::command(format!("{error}: '{pattern}'"));
    let regex = Regex::with_flags(pattern, Flags::DOTALL).map_err(invalid)?;
    let mut found = Vec::new();
    for (index, line) in body.iter().enumerate() {
        if line.contains(pattern) || regex.is_match(line).map_err(invalid)? {
            found.push(index);
        }
    }
    Ok(Some(found))
}

/// The one line that was found, if any was.
fn anchor(found: &Found, argument: &str) -> Result<Option<usize>> {
    match found.as_deref().unwrap_or_default() {
        [] => Ok(None),
        [only] => Ok(Some(*only)),
        [first, second, ..] => {
            Err(Error::command(format!("Found more than expected occurrences in \"{argument}\" expression"))
                .cause(format!("it matches the lines {} and {}", first + 1, second + 1)))
        }
    }
}

impl LineEdit {
    fn mode(&self) -> Result<Mode> {
        let mode = match self.mode.as_ref().ok_or_else(|| Error::command(NO_MODE))?.to_lowercase().as_str() {
            "insert" => Mode::Insert,
            "ensure" => Mode::Ensure,
            "delete" => Mode::Delete,
            "replace" => Mode::Replace,
            other => return Err(Error::command(format!("Unknown mode: \"{other}\""))),
        };
        if mode != Mode::Delete && self.content.is_none() {
            return Err(Error::command("Content can only be empty if mode is \"delete\""));
        }
        Ok(mode)
    }

    fn content(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    fn indented_as(&self, model: &str) -> Cow<'static, str> {
        if !self.indent {
            return self.content().to_owned().into();
        }
        let indent = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
        format!("{indent}{}", text::lstrip(self.content())).into()
    }

    fn is_content(&self, line: &str) -> bool {
        line.trim_end_matches(['\r', '\n']) == self.content().trim_end_matches(['\r', '\n'])
    }

    fn put_after(&self, body: &mut Body<'_>, at: usize) {
        if !body.get(at + 1).is_some_and(|next| self.is_content(next)) {
            body.insert(at + 1, self.indented_as(&body[at]));
        }
    }

    fn insert(&self, body: &mut Body<'_>, before: &Found, after: &Found) -> Result<()> {
        if before.is_none() && after.is_none() && self.location.is_none() {
            return Err(Error::command("On insert either \"location\" or \"before/after\" conditions are required."));
        }
        match (self.location.as_deref().unwrap_or_default(), body.first().zip(body.last())) {
            ("start", Some((first, _))) => body.insert(0, ended_as(first, self.content()).into()),
            ("start", None) => body.push(format!("{}\n", self.content()).into()),
            ("end", Some((_, last))) => body.push(self.indented_as(last)),
            ("end", None) => body.push(self.content().to_owned().into()),
            ("", _) => match (anchor(before, "before")?, anchor(after, "after")?) {
                (Some(at), None) if self.is_content(&body[previous(body, at)]) => {}
                (Some(at), _) => body.insert(at, self.indented_as(&body[at])),
                (None, Some(at)) => self.put_after(body, at),
                (None, None) => return Err(Error::command("Neither before or after was found in file")),
            },
            _ => {}
        }
        Ok(())
    }

    fn ensure(&self, body: &mut Body<'_>, before: &Found, after: &Found) -> Result<()> {
        match (anchor(after, "after")?, anchor(before, "before")?) {
            (Some(_), Some(_)) if body.iter().any(|line| text::lstrip(line) == self.content()) => {}
            (Some(first), Some(last)) if first + 1 == last => body.insert(last, self.indented_as(&body[first])),
            (Some(first), Some(last)) if first + 2 == last => body[first + 1] = self.indented_as(&body[first]),
            (Some(_), Some(_)) => {
                return Err(Error::command("Found more than one line between boundaries \"before\" and \"after\"."));
            }
            (None, Some(at)) if at > 0 && self.is_content(&body[at - 1]) => {}
            (None, Some(at)) => body.insert(at, self.indented_as(&body[previous(body, at)])),
            (Some(at), None) => self.put_after(body, at),
            (None, None) => {
                return Err(Error::command(
                    "Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.",
                ));
            }
        }
        Ok(())
    }

    fn apply<'t>(&self, mode: Mode, old: &'t str) -> Result<Body<'t>> {
        let mut body: Body<'t> = lines::of_text(old).map(Cow::from).collect();
        if !lines::ending(old).is_empty() {
            body.push("".into());
        }
        let unanchored = self.before.is_none() && self.after.is_none();
        let pattern = self.r#match.as_deref().filter(|given| !given.is_empty());
        let (after, before) = (find(&body, self.after.as_deref())?, find(&body, self.before.as_deref())?);
        let matched = find(&body, pattern.or(self.content.as_deref().filter(|_| unanchored)))?;
        match (mode, matched.and_then(|found| found.first().copied())) {
            (Mode::Insert, _) => self.insert(&mut body, &before, &after)?,
            (Mode::Ensure, _) => self.ensure(&mut body, &before, &after)?,
            (Mode::Replace, Some(at)) => body[at] = self.indented_as(&body[at]),
            (Mode::Delete, Some(at)) => {
                let doomed = body[at].clone();
                body.retain(|line| *line != doomed);
            }
            (Mode::Replace | Mode::Delete, None) => {}
        }
        for index in 0..body.len().saturating_sub(1) {
            if lines::ending(&body[index]).is_empty() {
                body[index] = ended_as(&body[index.saturating_sub(1).max(1)], &body[index]).into();
            }
        }
        body.pop_if(|last| last.is_empty());
        Ok(body)
    }

    /// `None` where `quiet` passes over something that is not a file.
    fn edit(&self, path: &str) -> Result<Option<Edited>> {
        if !Path::new(path).is_file() {
            let error = Error::command(format!("File \"{path}\" does not exists or is not a file."));
            return if self.quiet { Ok(None) } else { Err(error) };
        }
        let (mode, document) = (self.mode()?, Document::read(path)?);
        let old = document.text()?;
        let body = self.apply(mode, old)?;
        let new = body.concat();
        let diff = (self.show_changes && new != old).then(|| lines::diff(&text::splitlines(old, true), &body));
        let suffix = self.backup.then(|| jiff::Zoned::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string());
        Ok(Some(Edited::new(document.revise(new).backed_up(&suffix.into()), diff)))
    }
}

/// The line before `at`. As with Python's index -1, that of the first line is the last.
fn previous(body: &Body<'_>, at: usize) -> usize {
    at.checked_sub(1).unwrap_or(body.len() - 1)
}

fn ended_as(model: &str, line: &str) -> String {
    let ending = Some(lines::ending(model)).filter(|ending| !ending.is_empty()).unwrap_or("\n");
    format!("{}{ending}", text::rstrip(line))
}

/// Inserts, replaces or deletes one line of a file, and returns the diff.
#[function]
pub fn line(cx: &dyn Dispatch, path: &str, #[arg(flatten)] edit: LineEdit) -> Result<Value> {
    edit.edit(&expand_user(path))?.map_or(Ok(false.into()), |edited| edited.finish(cx.opts().flag("test")))
}

/// Inserts, replaces or deletes one line of the file `name`.
#[derive(Args)]
pub struct Line {
    name: String,
    #[arg(flatten)]
    edit: LineEdit,
    /// Create the file if it is missing.
    #[arg(default)]
    create: bool,
    /// The file's owner.
    #[arg(default)]
    user: Value,
    /// The file's group.
    #[arg(default)]
    group: Value,
    /// The file's mode.
    #[arg(default)]
    file_mode: Value,
}

impl Line {
    /// As in Salt, the state's result does not depend on this.
    fn prepare_file(&self, call: &StateCall<'_>, name: &str) {
        if !self.create && [&self.user, &self.group, &self.file_mode].iter().all(|given| given.is_none()) {
            return;
        }
        let arguments = map! {
            "name" => name, "create" => self.create, "replace" => false,
            "user" => &self.user, "group" => &self.group, "mode" => &self.file_mode,
        };
        let outcome = manage(call, call.test, arguments).unwrap_or_else(|error| Outcome::failure(error.message()));
        if outcome.result == Some(false) {
            let warning = Diagnostic::warning("state-failed", format!("file.line could not prepare {name}"));
            call.cx.report(warning.cause(outcome.comment).at(call.span("name")));
        }
    }
}

impl State for Line {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.prepare_file(call, &named(call, &self.name)?);
        let name = existing(call, &self.name)?;
        let mode = self.edit.mode.as_ref().ok_or_else(|| Error::failed(NO_MODE))?;
        if !mode.eq_ignore_ascii_case("delete") && self.edit.content.is_none() {
            return Err(Error::failed("Content can only be empty if mode is ['delete']"));
        }
        if let Some(other) = self.edit.location.as_deref().filter(|given| !matches!(*given, "" | "start" | "end")) {
            let message = format!("`location` is `start` or `end`, so `{other}` inserts nothing");
            call.cx.report(Diagnostic::warning("invalid-argument", message).at(call.span("location")));
        }
        match self.edit.edit(&name)? {
            Some(edited) => edited.conclude(call, "Changes would be made"),
            None => Ok(Outcome::success(NO_CHANGES)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(old: &str, arguments: &[(&str, &str)]) -> Result<String> {
        let edit = LineEdit::from_map(&arguments.iter().copied().collect())?;
        Ok(edit.apply(edit.mode()?, old)?.concat())
    }

    #[test]
    fn a_new_line_takes_the_indent_and_ending_of_its_neighbour() {
        let arguments = [("mode", "ensure"), ("content", "c"), ("after", "b")];
        assert_eq!(applied("a\r\n  b\r\nd\r\n", &arguments).unwrap(), "a\r\n  b\r\n  c\r\nd\r\n");
        assert_eq!(applied("a\nb", &arguments).unwrap(), "a\nb\nc");
        assert_eq!(applied("a\nb\nc\n", &arguments).unwrap(), "a\nb\nc\n");
    }

    #[test]
    fn delete_removes_the_copies_of_the_first_match() {
        assert_eq!(applied("x1\na\nx2\nx1\n", &[("mode", "delete"), ("match", "^x")]).unwrap(), "a\nx2\n");
    }

    #[test]
    fn an_anchor_must_be_unique() {
        let error = applied("a\na\n", &[("mode", "insert"), ("content", "b"), ("before", "a")]).unwrap_err();
        assert_eq!(error.message(), "Found more than expected occurrences in \"before\" expression");
    }

    #[test]
    fn an_empty_file_takes_a_line_by_location() {
        assert_eq!(applied("", &[("mode", "insert"), ("content", "a"), ("location", "start")]).unwrap(), "a\n");
    }
}
