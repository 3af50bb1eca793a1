//! Execution functions that look for text in a file.

use std::path::Path;

use rocksalt_core::{Dispatch, Error, Result, Value, args, function};
use rocksalt_host::paths::{expand_user, glob};
use rocksalt_pycompat::re::{Flags, Regex};
use rocksalt_pycompat::{fnmatch, shlex, text};

use super::existing_path;
use super::pattern::{self, Pattern, Unit};
use crate::document::Document;
use crate::lines;

/// Whether a regular expression matches anywhere in a file.
#[function]
pub fn search(
    path: &str,
    pattern: &str,
    #[arg(default = 8.into())] flags: Value,
    #[arg(default)] _bufsize: Value,
    #[arg(default)] ignore_if_missing: bool,
    #[arg(default)] multiline: bool,
) -> Result<bool> {
    let flags = pattern::flags(&flags)? | Flags::MULTILINE.when(multiline);
    if ignore_if_missing && !Path::new(&*expand_user(path)).exists() {
        return Ok(false);
    }
    let document = Document::read(existing_path(path)?)?.require_text()?;
    Pattern::new(pattern, flags, Unit::Byte)?.is_match(document.bytes())
}

/// A file that can't be read has nothing.
fn has(path: &str, test: impl FnOnce(&str) -> Result<bool>) -> Result<bool> {
    Document::read(&*expand_user(path)).map_or(Ok(false), |document| match document.text()? {
        "" => Ok(false),
        content => test(content),
    })
}

/// Whether a file has this text.
#[function]
pub fn contains(path: &str, text: Value) -> Result<bool> {
    has(path, |content| Ok(content.contains(text::strip(&text.to_string()))))
}

/// Whether a line of a file matches, once the characters of `lchar` are stripped from its start.
#[function]
pub fn contains_regex(path: &str, regex: &str, #[arg(default)] lchar: &str) -> Result<bool> {
    has(path, |content| {
        let regex = Regex::new(regex)?;
        let mut verdicts = lines::of_text(content).map(|line| regex.is_match(text::lstrip_chars(line, lchar)));
        Ok(verdicts.find(|verdict| *verdict != Ok(false)).transpose()?.is_some())
    })
}

/// Whether the whole of a file matches a shell pattern.
#[function]
pub fn contains_glob(path: &str, glob_expr: &str) -> Result<bool> {
    has(path, |content| Ok(fnmatch::matches(content, glob_expr)))
}

/// Runs `grep` on the files that `path` matches. Each option is an argument of its own.
#[function]
pub fn grep(cx: &dyn Dispatch, path: &str, pattern: &str, #[arg(rest)] opts: Vec<String>) -> Result<Value> {
    let mut command = vec!["grep".to_owned()];
    for option in &opts {
        let words = shlex::split(option)?;
        if words.len() > 1 {
            return Err(Error::invocation(format!(
                "Passing multiple command line arguments in a single string is not supported, please pass the \
                 following arguments separately: {option}"
            )));
        }
        command.extend(words);
    }
    let path = expand_user(path).to_string();
    let paths = Some(glob(&path)).filter(|found| !found.is_empty()).unwrap_or_else(|| vec![path]);
    command.extend(["--".to_owned(), pattern.to_owned()].into_iter().chain(paths));
    cx.call("cmd.run_all", args![command; "python_shell" => false])
}
