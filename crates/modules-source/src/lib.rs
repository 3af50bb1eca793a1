//! Functions and states that bring in trees of files: archives and git.

mod archive;
mod git;

use std::fs;
use std::path::Path;

use rocksalt_core::{Error, IoContext, Module, Result};

pub static MODULES: &[&Module] = &[&archive::MODULE, &git::MODULE];

/// Removes whatever is at `path`, without following a link. Says whether there was anything.
fn remove_all(path: &Path) -> Result<bool> {
    if path.parent().is_none() && path.is_absolute() {
        return Err(Error::command("Refusing to remove the root directory"));
    }
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(false) };
    if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.on(path)?;
    rocksalt_host::files::changed(path);
    Ok(true)
}
