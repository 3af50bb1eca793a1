//! The small text files in which the system keeps its settings.

use std::path::Path;

pub use rocksalt_core::text::read_settings as read;
use rocksalt_core::{Error, Result};
use rocksalt_host::files::{self, Access};

pub fn read_lines(path: impl AsRef<Path>) -> Result<Vec<String>> {
    Ok(read(path)?.lines().map(String::from).collect())
}

/// Replaces the file, or creates it and its folder.
pub fn write(path: impl AsRef<Path>, text: &str) -> Result<()> {
    let path = path.as_ref();
    path.parent().map_or(Ok(()), files::create_dirs)?;
    files::write(path, text.as_bytes(), Access::default())
}

pub fn write_lines(path: impl AsRef<Path>, lines: &[String]) -> Result<()> {
    write(path, &lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

/// Refuses text that would spill into a further line of a file.
pub fn one_line<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    let text = text.trim_end_matches(['\r', '\n']);
    if text.contains(['\r', '\n']) {
        return Err(Error::invocation(format!("{what} can't hold a line break")));
    }
    Ok(text)
}
