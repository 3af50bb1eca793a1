//! Commenting lines out, and in again.

use std::path::Path;

use rocksalt_core::{Args, Error, Map, Outcome, Result, State, StateCall, Value, function, map};
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::re::Regex;
use rocksalt_pycompat::text;

use super::existing;
use super::pattern::occurs;
use crate::document::Document;
use crate::lines;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Comment,
    Uncomment,
}

#[derive(Args)]
pub struct Selection {
    /// Matches the lines from their start, without the comment sign.
    regex: String,
    /// What starts a comment.
    #[arg(default = "#")]
    char: String,
}

/// New content, and the lines that matched as they were and as they are.
#[derive(Default)]
struct Toggled {
    content: String,
    before: Vec<String>,
    after: Vec<String>,
}

impl Selection {
    fn toggle(&self, direction: Direction, old: &str) -> Result<Toggled> {
        let Self { regex, char } = self;
        let (core, end) =
            (regex.trim_start_matches('^').trim_end_matches('$'), if regex.ends_with('$') { "$" } else { "" });
        let selects = Regex::new(&match direction {
            Direction::Comment => format!("({core}){end}"),
            Direction::Uncomment => format!(r"{char}\s*({core}){end}"),
        })?;
        let mut toggled = Toggled::default();
        for line in old.split_inclusive('\n') {
            if !selects.is_match_at_start(line)? {
                toggled.content += line;
                continue;
            }
            let new = match direction {
                Direction::Comment => format!("{char}{line}"),
                Direction::Uncomment => text::lstrip_chars(line, char).to_owned(),
            };
            toggled.content += &new;
            toggled.before.push(line.to_owned());
            toggled.after.push(new);
        }
        Ok(toggled)
    }

    fn edit(&self, direction: Direction, path: &str, backup: &Value) -> Result<Value> {
        let path = expand_user(path);
        if !Path::new(&*path).is_file() {
            return Err(Error::invocation(format!("File not found: {path}")));
        }
        let document = Document::read(&*path)?.require_text()?;
        let Toggled { content, before, after } = self.toggle(direction, document.text()?)?;
        document.revise(content).backed_up(backup).save()?;
        Ok(if before.is_empty() { false.into() } else { lines::diff(&before, &after).into() })
    }
}

/// Comments out the lines that match, or with `cmnt=False` uncomments them. Returns their diff.
#[function]
pub fn comment_line(
    path: &str,
    #[arg(flatten)] selection: Selection,
    #[arg(default = true)] cmnt: bool,
    #[arg(default = ".bak")] backup: Value,
) -> Result<Value> {
    selection.edit(if cmnt { Direction::Comment } else { Direction::Uncomment }, path, &backup)
}

/// Comments out the lines that match, and returns their diff.
#[function]
pub fn comment(
    path: &str,
    #[arg(flatten)] selection: Selection,
    #[arg(default = ".bak")] backup: Value,
) -> Result<Value> {
    selection.edit(Direction::Comment, path, &backup)
}

/// Uncomments the lines that match, and returns their diff.
#[function]
pub fn uncomment(
    path: &str,
    #[arg(flatten)] selection: Selection,
    #[arg(default = ".bak")] backup: Value,
) -> Result<Value> {
    selection.edit(Direction::Uncomment, path, &backup)
}

#[derive(Args)]
pub struct Target {
    name: String,
    #[arg(flatten)]
    selection: Selection,
    /// The suffix of a copy of the old file, or `False`.
    #[arg(default = ".bak")]
    backup: Value,
}

/// The patterns that tell a state where the file stands.
struct Signs {
    direction: Direction,
    to_do: String,
    done: String,
}

impl Target {
    /// `None` if the file has no such line, commented or not.
    fn converge(&self, call: &StateCall<'_>, signs: &Signs) -> Result<Option<Outcome>> {
        let name = existing(call, &self.name)?;
        let document = Document::read(&name)?.require_text()?;
        let (participle, success) = match signs.direction {
            Direction::Comment => ("commented", "Commented lines successfully"),
            Direction::Uncomment => ("uncommented", "Uncommented lines successfully"),
        };
        if !occurs(&signs.to_do, document.bytes())? {
            let settled = Outcome::success(format!("Pattern already {participle}"));
            return Ok(occurs(&signs.done, document.bytes())?.then_some(settled));
        }
        let old = document.text()?;
        let new = self.selection.toggle(signs.direction, old)?.content;
        let diff = lines::diff(&text::splitlines(old, true), &text::splitlines(&new, true));
        let done = if occurs(&signs.done, new.as_bytes())? {
            Outcome::success(success)
        } else {
            Outcome::failure(format!("Expected {participle} lines not found"))
        };
        let done = done.changes(if diff.is_empty() {
            Map::new()
        } else {
            map! { "diff" => diff }
        });
        let preview =
            Outcome::pending(format!("File {name} is set to be updated")).changes(map! { &name => "updated" });
        document.revise(new).backed_up(&self.backup).conclude(call, preview, done).map(Some)
    }
}

/// A pattern without one leading flag group and its anchors.
fn unanchored(regex: &str) -> &str {
    let regex = match regex.as_bytes() {
        [b'(', b'?', flag, b')', ..] if b"iLmsux".contains(flag) => &regex[4..],
        _ => regex,
    };
    let regex = regex.strip_prefix('^').unwrap_or(regex);
    regex.strip_suffix('$').unwrap_or(regex)
}

/// Comments out the lines of the file `name` that match.
#[derive(Args)]
pub struct Comment {
    #[arg(flatten)]
    target: Target,
    /// Succeed if no line matches.
    #[arg(default)]
    ignore_missing: bool,
}

impl State for Comment {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (core, char) = (unanchored(&self.target.selection.regex), &self.target.selection.char);
        let (to_do, done) = (format!(r"^(?!\s*{char})\s*{core}"), format!("{char}{core}"));
        match self.target.converge(call, &Signs { direction: Direction::Comment, to_do, done })? {
            Some(outcome) => Ok(outcome),
            None if self.ignore_missing => Ok(Outcome::success("Pattern not found and ignore_missing set to True")),
            None => Err(Error::failed(format!("{core}: Pattern not found")).at(call.span("regex"))),
        }
    }
}

/// Uncomments the lines of the file `name` that match.
#[derive(Args)]
pub struct Uncomment {
    #[arg(flatten)]
    target: Target,
}

impl State for Uncomment {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Selection { regex, char } = &self.target.selection;
        let core = regex.trim_start_matches('^');
        let (to_do, done) = (format!("{char}[ \t]*{core}"), format!("^[ \t]*{core}"));
        let outcome = self.target.converge(call, &Signs { direction: Direction::Uncomment, to_do, done })?;
        outcome.ok_or_else(|| Error::failed(format!("{regex}: Pattern not found")).at(call.span("regex")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_match_from_their_start_change() {
        let selection = Selection { regex: "^a".into(), char: "#".into() };
        assert_eq!(selection.toggle(Direction::Comment, "a\r\nba\na").unwrap().content, "#a\r\nba\n#a");
        assert_eq!(selection.toggle(Direction::Uncomment, "# a\n#b\n #a").unwrap().content, " a\n#b\n #a");
    }

    #[test]
    fn anchors_and_a_flag_group_are_taken_off() {
        assert_eq!(["(?i)^a$", "^^a", "(?:a)"].map(unanchored), ["a", "^a", "(?:a)"]);
    }
}
