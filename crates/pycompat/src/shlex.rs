//! Shell words, as `shlex` reads and writes them in POSIX mode.

use std::str::Chars;

use crate::{Error, Result};

/// Splits `line` into words. A `#` starts no comment.
pub fn split(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut rest = line.chars();
    while let Some(character) = rest.next() {
        match character {
            ' ' | '\t' | '\r' | '\n' => words.extend(word.take()),
            '\'' | '"' => read_quoted(&mut rest, character, word.get_or_insert_default())?,
            '\\' => word.get_or_insert_default().push(escaped(&mut rest)?),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    Ok(words)
}

fn escaped(rest: &mut Chars<'_>) -> Result<char> {
    rest.next().ok_or_else(|| Error::value_error("No escaped character"))
}

fn read_quoted(rest: &mut Chars<'_>, quote: char, word: &mut String) -> Result<()> {
    loop {
        match rest.next().ok_or_else(|| Error::value_error("No closing quotation"))? {
            character if character == quote => return Ok(()),
            '\\' if quote == '"' => match escaped(rest)? {
                special @ ('"' | '\\') => word.push(special),
                other => word.extend(['\\', other]),
            },
            character => word.push(character),
        }
    }
}

/// Quotes `word`, where it needs it, so that a shell reads it back as one word.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

/// The command line that [`split`] turns back into `words`.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
