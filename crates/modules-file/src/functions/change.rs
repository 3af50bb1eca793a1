//! Changing a file's owner, mode, times or name, and copying, linking and removing it.

use std::fs;
use std::path::Path;

use rocksalt_host::guarded::{self, OFlag, Place};

use nix::sys::time::TimeSpec;
use rocksalt_core::{Error, FromValue, IoContext, Map, Result, Value, function, map};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::path::normpath;

use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::Owner;
use crate::permissions::{self, Permissions};
use crate::transfer::{self, Links};
use crate::tree;

const RELATIVE: &str = "File path must be absolute.";

/// Salt's message, with the reason that Salt leaves out as the cause.
fn because(message: String) -> impl FnOnce(Error) -> Error {
    move |error| Error::command(message).cause(error.message())
}

/// Sets a file's mode, and returns it.
#[function]
pub fn set_mode(path: &HomePath, mode: &Value) -> Result<Value> {
    if !path.exists() {
        return Err(Error::command(format!("{path}: File not found")));
    }
    let Some(wanted) = Mode::from_value(mode) else {
        return Ok(format!("Invalid Mode {}", mode.to_string().trim_start_matches(['0', 'O', 'o'])).into());
    };
    Place::through(path).and_then(|place| place.set_mode(wanted.bits())).on(path)?;
    files::changed(path);
    Ok(Mode::of(&permissions::metadata(path, true)?).into())
}

/// Sets a file's owner and group. Returns `None`, or else what was wrong.
#[function]
pub fn chown(path: &HomePath, user: &Value, group: &Value) -> Result<Option<String>> {
    // Salt takes no user for the present one.
    let owner = Owner::new(&if user.is_none() { super::inspect::user_to_uid(user) } else { user.clone() }, group);
    give(path, &owner)
}

/// Sets a file's group. Returns `None`, or else what was wrong.
#[function]
pub fn chgrp(path: &HomePath, group: &Value) -> Result<Option<String>> {
    permissions::metadata(path, true)?;
    give(path, &Owner::new(&Value::None, group))
}

fn give(path: &HomePath, owner: &Owner) -> Result<Option<String>> {
    let mut faults: String = owner.missing().map(|(kind, _)| format!("{kind} does not exist\n")).collect();
    if !path.is_taken() {
        faults += "File not found";
    }
    if !faults.is_empty() {
        return Ok(Some(faults));
    }
    Place::to_hand_over(path, path.exists()).and_then(|place| place.set_owner(owner.uid(), owner.gid())).on(path)?;
    files::changed(path);
    Ok(None)
}

/// Sets the owner and group of a link itself.
#[function]
pub fn lchown(path: &HomePath, user: &Value, group: &Value) -> Result<()> {
    let owner = Owner::new(user, group).require_known(false).map_err(|error| Error::command(error.message()))?;
    guarded::lchown(path, owner.uid(), owner.gid()).on(path)
}

/// Sets a file's times, by default to now, and makes it if it is missing.
#[function]
pub fn touch(name: &HomePath, #[arg(default)] atime: &Value, #[arg(default)] mtime: &Value) -> Result<bool> {
    let time = |given: &Value| match f64::from_value(given).filter(|seconds| seconds.is_finite()) {
        Some(seconds) => Ok(TimeSpec::new(seconds.floor() as _, ((seconds - seconds.floor()) * 1e9) as _)),
        None if given.is_none() => Ok(TimeSpec::UTIME_NOW),
        None => Err(Error::invocation("atime and mtime must be integers")),
    };
    let (atime, mtime) = (time(atime)?, time(mtime)?);
    let touched = Place::through(name).and_then(|place| {
        if place.metadata().is_err() {
            place.open(OFlag::O_WRONLY | OFlag::O_CREAT)?;
        }
        place.set_times(&atime, &mtime)
    });
    let reason = |error: std::io::Error| {
        error.raw_os_error().map_or(error.to_string(), |code| nix::Error::from_raw(code).desc().into())
    };
    touched.map_err(|error| Error::command(reason(error)).cause(format!("could not touch {name}")))?;
    files::changed(name);
    Ok(true)
}

/// Makes `path` a hard link to `src`.
#[function]
pub fn link(src: &HomePath, path: &Path) -> Result<bool> {
    let linked = guarded::hard_link(src.absolute_or(RELATIVE)?, path).on(src);
    linked.map_err(|error| Error::command(format!("Could not create '{0}': {error} -> '{0}'", path.display())))?;
    files::changed(path);
    Ok(true)
}

/// Makes `path` a symbolic link to `src`. With `force` or `atomic` it replaces a file or another link.
#[function]
pub fn symlink(
    src: &str,
    path: &HomePath,
    #[arg(default)] force: bool,
    #[arg(default)] atomic: bool,
    _follow_symlinks: Option<Value>,
) -> Result<bool> {
    match fs::read_link(path.absolute_or(format!("Link path must be absolute: {path}"))?) {
        Ok(target) if normpath(&target.to_string_lossy()) == normpath(src) => return Ok(true),
        _ if force || atomic => {}
        Ok(_) => return Err(Error::command(format!("Found existing symlink: {path}"))),
        Err(_) if path.is_taken() => return Err(Error::command(format!("Existing path is not a symlink: {path}"))),
        Err(_) => {}
    }
    transfer::replace_with_link(Path::new(src), path)
        .on(path)
        .map_err(because(format!("Could not create '{path}'")))?;
    Ok(true)
}

/// Renames a file or folder within one file system.
#[function]
pub fn rename(src: &HomePath, dst: &HomePath) -> Result<bool> {
    guarded::rename(src.absolute_or(RELATIVE)?, dst)
        .on(src)
        .map_err(because(format!("Could not rename '{src}' to '{dst}'")))?;
    files::changed(dst);
    Ok(true)
}

/// Moves a file or folder, into `dst` if that is a folder.
#[function]
pub fn r#move(src: &HomePath, dst: &HomePath, #[arg(default)] disallow_copy_and_unlink: bool) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(src, dst).map(Value::from);
    }
    src.absolute_or("Source path must be absolute.")?;
    dst.absolute_or("Destination path must be absolute.")?;
    let moved =
        match src.file_name().filter(|_| dst.is_dir() && !transfer::same_file(src, dst)).map(|name| dst.join(name)) {
            Some(inside) if inside.exists() => {
                Err(Error::command(format!("Destination path '{}' already exists", inside.display())))
            }
            inside => transfer::relocate(src, inside.as_deref().unwrap_or(dst)),
        };
    moved.map_err(|error| Error::command(format!("Unable to move '{src}' to '{dst}': {error}")))?;
    Ok(map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") }.into())
}

/// Copies a file with its owner and mode, or a folder's content into another.
#[function]
pub fn copy(
    src: &HomePath,
    dst: &HomePath,
    /// Allow folders.
    #[arg(default)]
    recurse: bool,
    /// First remove the folder `dst`.
    #[arg(default)]
    remove_existing: bool,
) -> Result<bool> {
    let original = src.absolute_or(RELATIVE)?.metadata();
    let original = original.map_err(|_| Error::command(format!("No such file or directory '{src}'")))?;
    let permissions = Permissions::like(&original);
    let copied = match (original.is_dir(), dst.is_dir()) {
        (false, false) => {
            // Only root can give the copy away.
            let mode = Access { mode: permissions.access().mode, ..Access::default() };
            let access = if rocksalt_host::accounts::is_root() { permissions.access() } else { mode };
            transfer::copy_file(src, &files::follow_links(dst)?, access)
        }
        _ if !recurse => {
            return Err(Error::invocation("Cannot copy overwriting a directory without recurse flag set to true!"));
        }
        (false, true) => Err(Error::command("the source is a file, and the destination a folder")),
        (true, _) => {
            copy_folder(src, dst, remove_existing).and_then(|()| permissions.repair_at(dst, false, &mut <_>::default()))
        }
    };
    copied.map_err(because(format!("Could not copy '{src}' to '{dst}'")))?;
    Ok(true)
}

fn copy_folder(from: &Path, to: &HomePath, afresh: bool) -> Result<()> {
    if afresh {
        transfer::make_way(from, to)?;
        files::create_dirs_with(to.folder(), 0o777)?;
        return transfer::duplicate(from, to, Links::Follow);
    }
    let entries = tree::top_down(from, None);
    files::create_dirs_with(to, 0o777)?;
    for entry in entries {
        let copy = to.join(entry.path.strip_prefix(from).unwrap_or(Path::new("")));
        match (entry.is_dir, entry.is_link) {
            (true, true) => {}
            (true, false) => files::create_dirs_with(&copy, 0o777)?,
            (false, _) => transfer::copy_file(&entry.path, &files::follow_links(&copy)?, Access::default())?,
        }
    }
    Ok(())
}

/// Removes a file or link, or a folder with all that it holds, and says whether anything was there.
#[function]
pub fn remove(path: &HomePath, #[arg(kwargs)] _kwargs: Map) -> Result<bool> {
    tree::remove(path.absolute_or(format!("File path must be absolute: {path}"))?)
}
