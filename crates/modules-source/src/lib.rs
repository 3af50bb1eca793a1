//! Functions and states that bring in trees of files: archives and git.

mod archive;
mod git;

use std::fs;
use std::path::Path;

use rocksalt_core::{Error, IoContext, Module, Result};
use rocksalt_host::guarded::Place;

pub static MODULES: &[&Module] = &[&archive::MODULE, &git::MODULE];

/// Removes whatever is at `path`, without following a link. Says whether there was anything.
fn remove_all(path: &Path) -> Result<bool> {
    if path.parent().is_none() && path.is_absolute() {
        return Err(Error::command("Refusing to remove the root directory"));
    }
    if fs::symlink_metadata(path).is_err() {
        return Ok(false);
    }
    Place::at(path).and_then(|place| place.remove_all()).on(path)?;
    rocksalt_host::files::changed(path);
    Ok(true)
}
