//! Copying, moving and linking. A file that is replaced is whole at every moment.

use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded::{self, OFlag, Place};
use rocksalt_host::paths::real_path;

use crate::content::Content;
use crate::mode::Mode;
use crate::tree;

/// The next content of `to`, which is that of `from`.
pub fn stage_copy(from: &Path, to: &Path, access: Access) -> Result<Replacement> {
    // Reading a pipe could take for ever, and a device may have no end.
    if !from.metadata().on(from)?.is_file() && from != Path::new("/dev/null") {
        return Err(Error::exception("OSError", format!("{} is not a regular file", from.display())));
    }
    let mut replacement = Replacement::of(to, access)?;
    Content::File(from.to_owned()).write_to(replacement.file(), to)?;
    Ok(replacement)
}

pub fn copy_file(from: &Path, to: &Path, access: Access) -> Result<()> {
    stage_copy(from, to, access)?.commit()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Keep,
    Follow,
}

/// Whether `inner` is `outer` or below it, once links are resolved.
pub fn is_within(inner: &Path, outer: &Path) -> bool {
    real_path(inner).starts_with(real_path(outer))
}

/// Copies a file or a whole folder to a new name, with modes and times.
pub fn duplicate(from: &Path, to: &Path, links: Links) -> Result<()> {
    let found = if links == Links::Keep { fs::symlink_metadata(from) } else { fs::metadata(from) }.on(from)?;
    if found.is_symlink() {
        return guarded::symlink(fs::read_link(from).on(from)?, to).on(to);
    }
    if !found.is_dir() {
        let mut copy = stage_copy(from, to, Access { mode: Some(Mode::of(&found).bits()), ..Access::default() })?;
        copy_times(&found, copy.file()).on(to)?;
        return copy.commit();
    }
    if is_within(to, from) {
        return Err(Error::exception("OSError", format!("Cannot copy the folder {} into itself", from.display())));
    }
    guarded::check(from).on(from)?;
    Place::at(to).and_then(|place| place.make_folder(0o700)).on(to)?;
    files::changed(to);
    for entry in fs::read_dir(from).on(from)? {
        let name = entry.on(from)?.file_name();
        duplicate(&from.join(&name), &to.join(name), links)?;
    }
    let folder = Place::at(to).and_then(|place| place.open(OFlag::O_DIRECTORY)).on(to)?;
    copy_times(&found, &folder).and_then(|()| folder.set_permissions(found.permissions())).on(to)
}

fn copy_times(from: &Metadata, to: &File) -> io::Result<()> {
    to.set_times(FileTimes::new().set_accessed(from.accessed()?).set_modified(from.modified()?))
}

/// Renames `from`. Between file systems it is copied, and removed once the copy is on the disk.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    match guarded::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            if from.is_symlink() {
                replace_with_link(&fs::read_link(from).on(from)?, to).on(to)?;
            } else {
                duplicate(from, to, Links::Keep)?;
            }
            files::flush()?;
            tree::remove(from).map(drop)
        }
        renamed => renamed.on(from).inspect(|()| files::changed(to)),
    }
}

/// Makes `name` a symbolic link, in place of any file or link that is there.
pub fn replace_with_link(target: &Path, name: &Path) -> io::Result<()> {
    replace_with(name, |staged| guarded::symlink(target, staged))
}

/// Has `make` create something under a temporary name, and renames that to `name`.
pub fn replace_with(name: &Path, make: impl FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    let staged = tempfile::Builder::new()
        .prefix(".rocksalt-")
        .disable_cleanup(true)
        .make_in(name.parent().unwrap_or(name), make);
    // The temporary name would only confuse.
    let staged = staged.map_err(|error| if error.raw_os_error().is_some() { error.kind().into() } else { error })?;
    guarded::rename(staged.path(), name).inspect_err(|_| drop(guarded::remove_file(staged.path())))?;
    files::changed(name);
    Ok(())
}

/// Removes what is at `to` so that `from` can take its place, unless `from` would go with it.
pub fn make_way(from: &Path, to: &Path) -> Result<()> {
    let located = |path: &Path| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => real_path(path),
    };
    if located(from).starts_with(located(to)) || real_path(from).starts_with(located(to)) {
        return Err(Error::command(format!("Removing {} would remove {} too", to.display(), from.display())));
    }
    tree::remove(to).map(drop)
}

/// Like [`relocate`], whatever is at `to`.
pub fn displace(from: &Path, to: &Path) -> Result<()> {
    let is_folder = |path: &Path| path.is_dir() && !path.is_symlink();
    // A rename replaces one file with another in a single step, but does nothing to two names of one file.
    if is_folder(from) || is_folder(to) || same_file(from, to) {
        make_way(from, to)?;
    }
    relocate(from, to)
}

/// Whether two names are hard links to one file.
pub fn same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().map(|found| (found.dev(), found.ino())).ok();
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
