//! The states `file.append` and `file.prepend`.

use std::path::Path;

use rocksalt_core::{Args, Diagnostic, Error, Map, Outcome, Result, State, StateCall, Value, map};
use rocksalt_host::files;
use rocksalt_pycompat::text;

use super::{absolute, not_found, pattern};
use crate::document::Document;
use crate::lines;
use crate::sources::Templates;

#[derive(Args)]
pub struct Addition {
    name: String,
    /// A piece of text, or a list of them. Each is added unless the file has it.
    #[arg(default)]
    text: Value,
    /// Create missing folders.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    templates: Templates,
}

/// What is to go into which file.
struct Gathered {
    name: String,
    document: Document,
    chunks: Vec<String>,
}

impl Addition {
    /// Finds the file and the text, and lets `add` put them together.
    fn run(&self, call: &StateCall<'_>, add: impl FnOnce(Gathered) -> Result<Outcome>) -> Result<Outcome> {
        let urls = self.templates.urls(call)?;
        let name = absolute(call, &self.name)?;
        let (document, folder) = (Document::read_or_new(&name)?, Path::new(&name).parent().unwrap_or(Path::new("/")));
        if !document.exists() && call.test {
            return Ok(Outcome::pending(format!("File {name} is set to be created")).changes(map! { "new" => &name }));
        }
        if !self.makedirs && !folder.is_dir() {
            return Err(not_found(call, &name).hint("set `makedirs: True` to create its folder"));
        }
        let chunks = if urls.is_empty() { self.chunks(call) } else { self.templates.render(call, &urls)? };
        files::create_dirs_with(folder, 0o777)?;
        add(Gathered { document: document.require_text()?, name, chunks })
    }

    fn chunks(&self, call: &StateCall<'_>) -> Vec<String> {
        if self.text.is_none() {
            let message = format!("{} has neither `text` nor a source, so it adds the word `None`", call.function());
            call.cx.report(Diagnostic::warning("invalid-argument", message).at(call.span("name")));
            return vec![self.text.to_string()];
        }
        let chunk = |item: &Value| rocksalt_core::FromValue::from_value(item).unwrap_or_else(|| item.to_string());
        self.text.one_or_many().iter().map(chunk).collect()
    }
}

impl Gathered {
    /// The lines of the chunks that `is_present` does not find.
    fn missing(&self, is_present: impl Fn(&str, &[u8]) -> Result<bool>) -> Result<Vec<&str>> {
        let mut missing = Vec::new();
        for chunk in &self.chunks {
            if !is_present(chunk, self.document.bytes())? {
                missing.extend(text::lines(chunk, false));
            }
        }
        Ok(missing)
    }

    /// `added` is the comment and the changes, if there is anything to add.
    fn conclude(self, call: &StateCall<'_>, content: Vec<u8>, added: Option<(String, Map)>) -> Result<Outcome> {
        let (name, revision) = (self.name, self.document.revise(content));
        let (preview, done) = match added {
            Some((comment, changes)) => (
                Outcome::pending(format!("File {name} is set to be updated")).changes(changes.clone()),
                Outcome::success(comment).changes(changes),
            ),
            None => {
                let settled = Outcome::success(format!("File {name} is in correct state"));
                (settled.clone(), settled)
            }
        };
        revision.conclude(call, preview, done)
    }
}

fn changes(show: bool, diff: impl FnOnce() -> String) -> Map {
    map! { "diff" => if show { diff() } else { "<show_changes=False>".into() } }
}

/// Whether some run of whole lines has the words of `chunk`, whatever white space is between them.
fn has_words_of(chunk: &str, content: &[u8]) -> Result<bool> {
    let words = text::lines(chunk, false).map(words_of).collect::<Result<Vec<_>>>()?.concat();
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c);
    let skip = |rest: &[u8], newlines: bool| {
        rest.iter().take_while(|byte| is_blank(byte) || (newlines && **byte == b'\n')).count()
    };
    let matches_at = |start: usize| {
        let mut rest = &content[start..];
        for (index, word) in words.iter().enumerate() {
            rest = rest[skip(rest, index > 0)..].strip_prefix(word.as_bytes())?;
        }
        matches!(rest.get(skip(rest, false)), None | Some(b'\n')).then_some(())
    };
    Ok([0].into_iter().chain(memchr::memchr_iter(b'\n', content).map(|at| at + 1)).any(|at| matches_at(at).is_some()))
}

/// Double quotes hold a word together only in a line that also has a single quote, as in Salt.
fn words_of(line: &str) -> Result<Vec<&str>> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let quoting = line.contains('\'') && !line.contains(r#"'\""#);
    let (mut words, mut rest) = (Vec::new(), line.trim_start_matches(BLANKS));
    while !rest.is_empty() {
        let end = match rest.strip_prefix('"').filter(|_| quoting) {
            Some(quoted) => quoted.find('"').ok_or_else(|| Error::exception("ValueError", "No closing quotation"))? + 2,
            None => rest.find(BLANKS).unwrap_or(rest.len()),
        };
        words.push(&rest[..end]);
        rest = rest[end..].trim_start_matches(BLANKS);
    }
    Ok(words)
}

/// Makes sure that some text is in the file `name`, and adds it at the end if not.
#[derive(Args)]
pub struct Append {
    #[arg(flatten)]
    addition: Addition,
    /// Compare word by word. Otherwise the text is looked for as a regular expression.
    #[arg(default = true)]
    ignore_whitespace: bool,
    /// Report a diff.
    #[arg(default = true)]
    show_changes: bool,
}

impl State for Append {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.addition.run(call, |found| {
            let old = text::splitlines(found.document.text()?, false);
            let missing = found.missing(if self.ignore_whitespace { has_words_of } else { pattern::occurs })?;
            let mut content = found.document.bytes().to_vec();
            let added = (!missing.is_empty()).then(|| {
                lines::close(&mut content);
                content.extend(lines::terminated(&missing).bytes());
                let diff = || lines::diff_pieces(&old, &[&old[..], &missing].concat()).join("\n");
                (format!("Appended {} lines", missing.len()), changes(self.show_changes, diff))
            });
            found.conclude(call, content, added)
        })
    }
}

/// Makes sure that some text is in the file `name`, and adds it at the start if not.
#[derive(Args)]
pub struct Prepend {
    #[arg(flatten)]
    addition: Addition,
    /// The text must be the file's first lines, and counts nowhere else.
    #[arg(default)]
    header: bool,
    /// Report a diff.
    #[arg(default = true)]
    show_changes: bool,
}

impl State for Prepend {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.addition.run(call, |found| {
            let old = found.document.text()?;
            let mut missing = found.missing(|chunk, content| Ok(!self.header && has_words_of(chunk, content)?))?;
            // Salt's dry run does not look for a header, and so always predicts one.
            if self.header && !call.test && text::lines(old, false).take(missing.len()).eq(missing.iter().copied()) {
                missing.clear();
            }
            let new = lines::terminated(&missing) + old;
            let added = (!missing.is_empty()).then(|| {
                let diff = || lines::diff(&text::splitlines(old, true), &text::splitlines(&new, true));
                (format!("Prepended {} lines", missing.len()), changes(self.show_changes, diff))
            });
            found.conclude(call, new.into_bytes(), added)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_is_ignored_and_parts_of_lines_do_not_count() {
        let has = |chunk, content: &str| has_words_of(chunk, content.as_bytes()).unwrap();
        assert!(has("a  b\nc", "x\n  a\tb\r\n\n c \r\ny"));
        assert!(has("a b", "ab"));
        assert!(!has("a b", "# a b\na b c\n"));
        assert!(!has(r#"echo "it's  so""#, r#"echo "it's so""#));
        assert!(has(r#"echo "is  so""#, r#"echo "is so""#));
    }
}
