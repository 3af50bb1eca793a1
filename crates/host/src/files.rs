//! Writing files so that a crash or a full disk leaves the old content or the new, whole.
//!
//! A file that replaces another is synced before the rename. New files and folders have no old
//! content to lose, so they wait for one [`flush`] as the run ends.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, BufRead, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rocksalt_core::{IoContext, Result};
use tempfile::NamedTempFile;
use xattr::FileExt;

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
    staged: NamedTempFile,
}

impl Replacement {
    /// A symbolic link at `path` is itself replaced: see [`follow_links`].
    pub fn of(path: &Path, access: Access) -> Result<Self> {
        let old = fs::symlink_metadata(path).ok();
        // Nobody may open the file before it has its final mode.
        let first_mode =
            if access.mode.is_some() || old.as_ref().is_some_and(Metadata::is_file) { 0o600 } else { 0o666 };
        let create =
            |name: &Path| OpenOptions::new().read(true).write(true).create_new(true).mode(first_mode).open(name);
        let staged = tempfile::Builder::new().prefix(".rocksalt-").make_in(folder_of(path), create).on(path)?;
        Ok(Self { path: path.to_owned(), old, access, staged })
    }

    pub fn file(&mut self) -> &mut File {
        self.staged.as_file_mut()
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
    fn put_in_place(self) -> Result<u64> {
        let Self { path, old, access, staged } = self;
        let (file, replaces) = (staged.as_file(), old.is_some());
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
        match staged.persist(&path) {
            Ok(_) => {}
            Err(failure) if failure.error.kind() == io::ErrorKind::ResourceBusy => {
                overwrite_mount_point(&path, failure.file.as_file()).on(&path)?;
            }
            Err(failure) => return Err(failure.error).on(&path),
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
fn overwrite_mount_point(path: &Path, mut staged: &File) -> io::Result<()> {
    let (mut target, new) = (OpenOptions::new().write(true).open(path)?, staged.metadata()?);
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
    let mut replacement = Replacement::of(&follow_links(path), access)?;
    replacement.file().write_all(content).on(path)?;
    replacement.commit()
}

/// Like [`write`], for a file that must be on the disk before the next step is taken.
pub fn write_durably(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let mut replacement = Replacement::of(path, access)?;
    replacement.file().write_all(content).and_then(|()| replacement.file().sync_all()).on(path)?;
    replacement.commit_unflushed()?;
    File::open(folder_of(path)).and_then(|folder| folder.sync_all()).on(path)
}

/// Where the link at `path` leads in the end, even if nothing is there yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..KERNEL_LINK_LIMIT {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    path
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

/// Makes a folder and its parents.
pub fn create_dirs(path: &Path) -> Result<()> {
    if !path.is_dir() {
        fs::create_dir_all(path).on(path)?;
        changed(path);
    }
    Ok(())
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
        unflushed.extend(File::open(folder).map(|open| (device, (folder.to_owned(), open))));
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

fn folder_of(path: &Path) -> &Path {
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
