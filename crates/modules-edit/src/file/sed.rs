//! The older ways to replace text: through `sed`, and its imitation `file.psed`.

use std::path::Path;

use rocksalt_core::{Dispatch, Error, IoContext, Result, Value, args, function};
use rocksalt_host::guarded;
use rocksalt_host::paths::expand_user;
use rocksalt_pycompat::re::{Flags, Regex};
use rocksalt_pycompat::shlex;

use crate::document::Document;

/// Makes `text` fit between the slashes of a `sed` command, and with `all` match only itself.
fn escaped(text: &str, all: bool) -> String {
    let special = if all { "/^.[$()|*+?{" } else { "/" };
    text.chars()
        .flat_map(|character| special.contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

fn address(limit: &str, escape_all: bool) -> String {
    if limit.is_empty() { String::new() } else { format!("/{}/ ", escaped(limit, escape_all)) }
}

/// Replaces `before` with `after` in the lines that match `limit`, by running `sed -i`.
#[function]
pub fn sed(
    cx: &dyn Dispatch,
    path: &str,
    before: &str,
    after: &str,
    #[arg(default)] limit: &str,
    #[arg(default = ".bak")] backup: Value,
    #[arg(default = "-r -e")] options: &str,
    #[arg(default = "g")] flags: &str,
    #[arg(default)] escape_all: bool,
    #[arg(default)] negate_match: bool,
) -> Result<Value> {
    let path = expand_user(path).to_string();
    if !Path::new(&path).exists() {
        return Ok(false.into());
    }
    guarded::check(&path).on(&path)?;
    let (address, negation) = (address(limit, escape_all), if negate_match { "!" } else { "" });
    let script = format!("{address}{negation}s/{}/{}/{flags}", escaped(before, escape_all), escaped(after, escape_all));
    let in_place = if backup.is_truthy() { format!("-i{backup}") } else { "-i".to_owned() };
    let command = [vec!["sed".to_owned(), in_place], shlex::split(options)?, vec![script, "--".to_owned(), path]];
    cx.call("cmd.run_all", args![command.concat(); "python_shell" => false])
}

/// Whether `sed` finds `text` in a line that matches `limit`.
#[function]
pub fn sed_contains(
    cx: &dyn Dispatch,
    path: &str,
    text: &str,
    #[arg(default)] limit: &str,
    #[arg(default = "g")] flags: &str,
) -> Result<bool> {
    let path = &*expand_user(path);
    if !Path::new(path).exists() {
        return Ok(false);
    }
    guarded::check(path).on(path)?;
    let script = format!("{}s/{}/$/p{flags}", address(limit, false), escaped(text, false));
    let command = vec!["sed", "-n", "-r", "-e", &script, "--", path];
    Ok(cx.call("cmd.run", args![command; "python_shell" => false])?.is_truthy())
}

/// Replaces the matches of a Python regular expression. `flags` has `g` and the letters of Python's flags.
#[function]
pub fn psed(
    path: &str,
    before: &str,
    after: &str,
    #[arg(default)] limit: &str,
    #[arg(default = ".bak")] backup: Value,
    #[arg(default = "gMS")] flags: &str,
    #[arg(default)] escape_all: bool,
    #[arg(default)] multi: bool,
) -> Result<()> {
    if multi || !limit.is_empty() {
        return Err(Error::unsupported("the arguments 'limit' and 'multi' of file.psed").hint("use file.replace"));
    }
    let mut all = Flags::NONE;
    for letter in flags.chars().filter(|letter| *letter != 'g') {
        let flag = Flags::from_name(&letter.to_string()).filter(|_| "ILMSUX".contains(letter));
        all |= flag.ok_or_else(|| Error::invocation(format!("Invalid flag: '{letter}'")))?;
    }
    let document = Document::read(&*expand_user(path))?;
    let regex = Regex::with_flags(&escaped(before, escape_all), all)?;
    let new = regex.sub(after, document.text()?, usize::from(!flags.contains('g')))?;
    document.revise(new).backed_up(&backup).save()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slashes_are_always_escaped() {
        assert_eq!([escaped("/a.b'", false), escaped("/a.b'", true)], [r"\/a.b'", r"\/a\.b'"]);
    }
}
