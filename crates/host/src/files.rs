//! Writing files so that a crash or a full disk leaves the old content or the new, whole.
//!
//! A file that replaces another is synced before the rename. New files and folders have no old
//! content to lose, so they wait for one [`flush`] as the run ends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, renameat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};
use rocksalt_core::{IoContext, Result};
use tempfile::TempDir;
use xattr::FileExt;

use crate::guarded::{self, Place};

pub(crate) const KERNEL_LINK_LIMIT: usize = 40;

/// One open folder on each file system that has changes to flush, by device.
static UNFLUSHED: Mutex<BTreeMap<u64, (PathBuf, File)>> = Mutex::new(BTreeMap::new());

/// What a written file is to have. `None` keeps the replaced file's, or else the system's default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

/// A file's next content, beside it under a temporary name. Dropping it leaves nothing behind.
pub struct Replacement {
    path: PathBuf,
    old: Option<Metadata>,
    access: Access,
    place: Place,
    file: File,
    /// `None` once it is in place.
    staged_name: Option<OsString>,
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some(name) = &self.staged_name {
            let _ = unlinkat(self.place.parts().0, &**name, UnlinkatFlags::NoRemoveDir);
        }
    }
}

impl Replacement {
    /// A symbolic link at `path` is itself replaced: see [`follow_links`].
    pub fn of(path: &Path, access: Access) -> Result<Self> {
        Self::at_most(path, access, 0o666)
    }

    /// `widest` is the mode of a new file, before the umask.
    fn at_most(path: &Path, access: Access, widest: u32) -> Result<Self> {
        let place = Place::at(path).on(path)?;
        let old = place.metadata().ok();
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Errno::ENOTDIR).on(path);
        }
        // Nobody may open the file before it has its final mode.
        let first_mode =
            if access.mode.is_some() || old.as_ref().is_some_and(Metadata::is_file) { 0o600 } else { widest };
        let create = |staged: &Path| {
            let name = staged.file_name().unwrap_or_default();
            let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
            Ok((
                File::from(openat(place.parts().0, name, flags, Mode::from_bits_truncate(first_mode))?),
                name.to_owned(),
            ))
        };
        // The library only picks a free name: it would rename and remove by whole paths.
        let staged = tempfile::Builder::new().prefix(".rocksalt-").disable_cleanup(true).make_in("/", create);
        let (file, name) = staged.on(path)?.into_parts().0;
        Ok(Self { path: path.to_owned(), old, access, place, file, staged_name: Some(name) })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Gives the file its owner, mode and extended attributes, and puts it in place.
    pub fn commit(self) -> Result<()> {
        let folder = folder_of(&self.path).to_owned();
        self.put_in_place().map(|device| remember(device, &folder))
    }

    /// For a file that need not outlast a crash, or that the caller syncs.
    pub fn commit_unflushed(self) -> Result<()> {
        self.put_in_place().map(drop)
    }

    /// Returns the file's device.
    fn put_in_place(mut self) -> Result<u64> {
        let (path, old, access) = (std::mem::take(&mut self.path), self.old.take(), self.access);
        let (file, replaces) = (&self.file, old.is_some());
        let old = old.filter(Metadata::is_file);
        let (uid, gid) =
            (access.uid.or(old.as_ref().map(Metadata::uid)), access.gid.or(old.as_ref().map(Metadata::gid)));
        if uid.is_some() || gid.is_some() {
            match fchown(file, uid, gid) {
                // Who may replace a file but not give it away becomes its owner, as with any editor.
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied && access.uid.or(access.gid).is_none() => {}
                done => done.on(&path)?,
            }
        }
        if old.is_some() {
            copy_extended_attributes(&path, file);
        }
        // After the owner, since changing that clears the set-id bits.
        if let Some(mode) = access.mode.or(old.as_ref().map(Metadata::mode)) {
            file.set_permissions(Permissions::from_mode(mode & 0o7777)).on(&path)?;
        }
        if replaces {
            file.sync_all().on(&path)?;
        }
        let device = file.metadata().on(&path)?.dev();
        let (folder, name) = self.place.parts();
        match renameat(folder, self.staged_name.as_deref().unwrap_or_default(), folder, name) {
            Ok(()) => self.staged_name = None,
            Err(Errno::EBUSY) => overwrite_mount_point(&self.place, file).on(&path)?,
            Err(error) => return Err(error).on(&path),
        }
        Ok(device)
    }
}

/// Keeps ACLs and SELinux labels. Capabilities and signatures belong to the old content.
fn copy_extended_attributes(from: &Path, to: &File) {
    let names = xattr::list(from).into_iter().flatten();
    for name in
        names.filter(|name| !matches!(name.to_str(), Some("security.capability" | "security.ima" | "security.evm")))
    {
        if let Err(error) = xattr::get(from, &name).and_then(|value| to.set_xattr(&name, &value.unwrap_or_default())) {
            log::warn!("Could not keep the attribute {} of {}: {error}", name.display(), from.display());
        }
    }
}

/// A mount point, such as a container's `/etc/hosts`, can't be renamed over. Room is claimed first.
fn overwrite_mount_point(place: &Place, mut staged: &File) -> io::Result<()> {
    let (mut target, new) = (place.open(OFlag::O_WRONLY)?, staged.metadata()?);
    if let Ok(length @ 1..) = new.len().try_into() {
        match nix::fcntl::fallocate(&target, nix::fcntl::FallocateFlags::FALLOC_FL_KEEP_SIZE, 0, length) {
            Ok(()) | Err(nix::Error::EOPNOTSUPP) => {}
            Err(error) => return Err(error.into()),
        }
    }
    fchown(&target, Some(new.uid()), Some(new.gid()))?;
    target.set_permissions(new.permissions())?;
    staged.rewind()?;
    io::copy(&mut staged, &mut target)?;
    target.set_len(new.len())?;
    target.sync_all()
}

/// Replaces the content of the file that `path` leads to, or creates it.
pub fn write(path: &Path, content: &[u8], access: Access) -> Result<()> {
    write_at_most(path, content, access, 0o666)
}

/// Like [`write`], for a file that rocksalt itself obeys: whatever the umask, others can't write to a new one.
pub fn write_own(path: &Path, content: &[u8]) -> Result<()> {
    write_at_most(path, content, Access::default(), 0o644)
}

fn write_at_most(path: &Path, content: &[u8], access: Access, widest: u32) -> Result<()> {
    let mut replacement = Replacement::at_most(&follow_links(path)?, access, widest)?;
    replacement.file().write_all(content).on(path)?;
    replacement.commit()
}

/// Like [`write_own`], for a file that must be on the disk before the next step is taken.
pub fn write_durably(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let mut replacement = Replacement::at_most(path, access, 0o644)?;
    replacement.file().write_all(content).and_then(|()| replacement.file().sync_all()).on(path)?;
    replacement.commit_unflushed()?;
    File::open(folder_of(path)).and_then(|folder| folder.sync_all()).on(path)
}

/// Where the link at `path` leads in the end, even if nothing is there yet.
pub fn follow_links(path: &Path) -> Result<PathBuf> {
    if path.is_symlink() { guarded::real_path(path).on(path) } else { Ok(path.to_owned()) }
}

/// Whether `path` is a device, a pipe or a setting such as those in `/proc`: written to, never replaced.
pub fn is_kernel_interface(path: &Path) -> bool {
    use nix::sys::statfs as kind;
    let settings = [
        kind::CGROUP2_SUPER_MAGIC,
        kind::CGROUP_SUPER_MAGIC,
        kind::DEBUGFS_MAGIC,
        kind::PROC_SUPER_MAGIC,
        kind::SECURITYFS_MAGIC,
        kind::SELINUX_MAGIC,
        kind::SYSFS_MAGIC,
        kind::TRACEFS_MAGIC,
    ];
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
        || kind::statfs(path).is_ok_and(|found| settings.contains(&found.filesystem_type()))
}

/// For what can't be replaced, such as a file of which [`is_kernel_interface`] is true.
pub fn write_in_place(path: &Path, content: &[u8], append: bool) -> Result<()> {
    let flags = OFlag::O_WRONLY | if append { OFlag::O_APPEND } else { OFlag::O_TRUNC };
    guarded::open_as(path, flags).and_then(|mut file| file.write_all(content)).on(path)
}

/// Makes a folder and its parents. Whatever the umask, others can't write to them.
pub fn create_dirs(path: &Path) -> Result<()> {
    create_dirs_with(path, 0o755)
}

/// Makes a folder that only we can enter. Its parents are as [`create_dirs`] makes them.
pub fn create_private_dir(path: &Path) -> Result<()> {
    if !path.is_dir() {
        create_dirs(folder_of(path))?;
        create_dirs_with(path, 0o700)?;
    }
    Ok(())
}

/// Makes a folder that a user asked for, and its parents, with `mode` less the umask.
pub fn create_dirs_with(path: &Path, mode: u32) -> Result<()> {
    let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
        match Place::at(folder).and_then(|place| place.make_folder(mode)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && folder.is_dir() => {}
            made => made.on(path)?,
        }
        changed(folder);
    }
    Ok(())
}

/// Waits for the folder's lock, which is held until the file is dropped.
pub fn lock_folder(folder: &Path) -> Result<File> {
    File::open(folder).and_then(|open| open.lock().map(|()| open)).on(folder)
}

/// A temporary folder that nobody else can enter.
pub fn private_folder() -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("rocksalt-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .on(std::env::temp_dir())
}

/// Removes a file or link, and notes that for [`flush`].
pub fn remove(path: &Path) -> Result<()> {
    guarded::remove_file(path).on(path).map(|()| changed(path))
}

/// Notes that `path` was made, removed, renamed or given another mode, for [`flush`].
pub fn changed(path: &Path) {
    let folder = folder_of(path);
    if let Ok(metadata) = fs::metadata(folder) {
        remember(metadata.dev(), folder);
    }
}

fn remember(device: u64, folder: &Path) {
    let mut unflushed = UNFLUSHED.lock().unwrap_or_else(PoisonError::into_inner);
    if !unflushed.contains_key(&device) {
        unflushed.extend(guarded::open_as(folder, OFlag::O_DIRECTORY).map(|open| (device, (folder.to_owned(), open))));
    }
}

/// Makes all changes so far durable.
pub fn flush() -> Result<()> {
    let unflushed = std::mem::take(&mut *UNFLUSHED.lock().unwrap_or_else(PoisonError::into_inner));
    unflushed.into_values().try_for_each(|(path, folder)| nix::unistd::syncfs(folder).on(path))
}

/// Compares two streams without holding either whole.
pub fn same_bytes(mut ours: impl BufRead, mut theirs: impl BufRead) -> io::Result<bool> {
    loop {
        let (left, right) = (ours.fill_buf()?, theirs.fill_buf()?);
        let common = left.len().min(right.len());
        if common == 0 || left[..common] != right[..common] {
            return Ok(left.is_empty() && right.is_empty());
        }
        ours.consume(common);
        theirs.consume(common);
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_through_a_link_keeps_the_link_and_the_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        write(&file, b"old", Access { mode: Some(0o640), ..Access::default() }).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();
        write(&link, b"new", Access::default()).unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read(&file).unwrap(), file.metadata().unwrap().mode() & 0o777), (b"new".to_vec(), 0o640));
    }

    #[test]
    fn an_abandoned_replacement_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        Replacement::of(&folder.path().join("file"), Access::default()).unwrap().file().write_all(b"half").unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
