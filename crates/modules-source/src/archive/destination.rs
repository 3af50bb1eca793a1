//! Writing an archive's members into a folder, and never outside it.

use std::io::{self, Read};

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use nix::sys::stat::SFlag;
use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded::{self, OFlag, Place};

use super::Allowance;

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub access: Access,
    pub modified: Option<SystemTime>,
}

pub struct Destination {
    /// With links resolved.
    root: PathBuf,
    allowance: Allowance,
    /// The folder last found within the root, as named and as resolved. Members mostly come folder by folder.
    checked: Option<(PathBuf, PathBuf)>,
    /// Their attributes wait for the end, since filling a folder needs it writable, and changes its time.
    folders: Vec<(PathBuf, Attributes)>,
    /// Their owners wait too: a member may lie behind one, and a user's link is not followed everywhere.
    links: Vec<(PathBuf, Access)>,
}

pub fn escapes(name: &Path) -> Error {
    Error::command(format!(
        "The archive's member '{}' leads outside the directory that it is extracted to",
        name.display()
    ))
}

/// Where the member `name` lies by its name alone. As with `tar`, a leading slash counts for nothing.
pub fn below(root: &Path, name: &Path) -> Result<PathBuf> {
    name.components().try_fold(root.to_owned(), |path, component| match component {
        Component::Normal(part) => Ok(path.join(part)),
        Component::ParentDir => Err(escapes(name)),
        _ => Ok(path),
    })
}

/// As [`below`], and refuses a member whose folder is outside once links are followed.
pub fn within(root: &Path, name: &Path) -> Result<PathBuf> {
    let path = below(root, name)?;
    let folder = path.parent().filter(|_| path != root).unwrap_or(root);
    if real_path(folder)?.starts_with(real_path(root)?) { Ok(path) } else { Err(escapes(name)) }
}

impl Destination {
    pub fn new(root: &Path, allowance: Allowance) -> Result<Self> {
        files::create_dirs_with(root, 0o777)?;
        Ok(Self { root: real_path(root)?, allowance, checked: None, folders: Vec::new(), links: Vec::new() })
    }

    /// The member's path, with its folder resolved and made.
    fn place(&mut self, name: &Path, size: u64) -> Result<PathBuf> {
        self.allowance.spend(size)?;
        if name.is_absolute() {
            return Err(escapes(name));
        }
        let path = below(&self.root, name)?;
        let (Some(folder), Some(last)) = (path.parent().filter(|_| path != self.root), path.file_name()) else {
            return Ok(path);
        };
        if let Some((_, real)) = self.checked.as_ref().filter(|(known, _)| known == folder) {
            return Ok(real.join(last));
        }
        let real = real_path(folder)?;
        if !real.starts_with(&self.root) {
            return Err(escapes(name));
        }
        files::create_dirs_with(&real, 0o777)?;
        let placed = real.join(last);
        self.checked = Some((folder.to_owned(), real));
        Ok(placed)
    }

    /// As [`Destination::place`], with whatever is not a folder cleared away.
    fn vacate(&mut self, name: &Path) -> Result<PathBuf> {
        let path = self.place(name, 0)?;
        self.checked = None;
        match guarded::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).on(&path),
            _ => Ok(path),
        }
    }

    pub fn folder(&mut self, name: &Path, attributes: Attributes) -> Result<()> {
        let path = real_path(&self.place(name, 0)?)?;
        if !path.starts_with(&self.root) {
            return Err(escapes(name));
        }
        files::create_dirs_with(&path, 0o777)?;
        self.folders.push((path, attributes));
        Ok(())
    }

    /// Writes no more than `size` bytes, which is what the member was charged for.
    pub fn file(&mut self, name: &Path, size: u64, content: impl Read, attributes: Attributes) -> Result<()> {
        let path = self.place(name, size)?;
        if path == self.root {
            return Err(escapes(name));
        }
        let mut replacement = Replacement::of(&path, attributes.access)?;
        if io::copy(&mut content.take(size.saturating_add(1)), replacement.file()).on(&path)? != size {
            return Err(Error::command(format!("The archive's member '{}' is not of its stated size", name.display())));
        }
        attributes.modified.map(|time| replacement.file().set_modified(time)).transpose().on(&path)?;
        replacement.commit()
    }

    /// The link may lead anywhere, since nothing is written through it.
    pub fn symlink(&mut self, name: &Path, target: &Path, access: Access) -> Result<()> {
        let path = self.vacate(name)?;
        guarded::symlink(target, &path).on(&path)?;
        self.links.push((path, access));
        Ok(())
    }

    pub fn hard_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        let original = self.place(target, 0)?;
        if original == self.place(name, 0)? {
            return Ok(());
        }
        let path = self.vacate(name)?;
        guarded::hard_link(original, &path).on(&path)
    }

    /// A device or a pipe.
    pub fn node(&mut self, name: &Path, kind: SFlag, device: u64, access: Access) -> Result<()> {
        let path = self.vacate(name)?;
        Place::at(&path).and_then(|place| place.make_node(kind, 0, device)).on(&path)?;
        grant(&path, access)
    }

    pub fn finish(self) -> Result<()> {
        for (path, Access { uid, gid, .. }) in self.links.into_iter().filter(|(path, _)| path.is_symlink()) {
            guarded::lchown(&path, uid, gid).on(&path)?;
        }
        for (path, Attributes { access, modified }) in self.folders.into_iter().rev() {
            modified
                .map(|time| Place::at(&path)?.open(OFlag::O_DIRECTORY)?.set_modified(time))
                .transpose()
                .on(&path)?;
            grant(&path, access)?;
        }
        files::changed(&self.root);
        Ok(())
    }
}

fn grant(path: &Path, Access { mode, uid, gid }: Access) -> Result<()> {
    let place = Place::to_hand_over(path, false).on(path)?;
    place.set_owner(uid, gid).and_then(|()| mode.map_or(Ok(()), |mode| place.set_mode(mode & 0o7777))).on(path)
}

/// What is below a file counts as missing, since the file may be about to go.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    match (guarded::real_path(path), path.parent().zip(path.file_name())) {
        (Err(error), Some((folder, name))) if error.raw_os_error().is_some() => Ok(real_path(folder)?.join(name)),
        (real, _) => real.on(path),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(destination: &mut Destination, name: impl AsRef<Path>) -> Result<()> {
        destination.file(name.as_ref(), 1, &b"x"[..], Attributes::default())
    }

    #[test]
    fn nothing_is_written_outside_by_name_or_through_a_link() {
        let outer = tempfile::tempdir().unwrap();
        let mut destination = Destination::new(&outer.path().join("root"), Allowance { left: u64::MAX }).unwrap();
        destination.symlink("up".as_ref(), "..".as_ref(), Access::default()).unwrap();
        destination.symlink("out".as_ref(), "../file".as_ref(), Access::default()).unwrap();
        for name in [Path::new("../file"), Path::new("up/file"), Path::new("up/new/file"), &outer.path().join("file")] {
            assert!(write(&mut destination, name).is_err(), "{}", name.display());
        }
        assert!(destination.folder("up".as_ref(), Attributes::default()).is_err());
        assert!(destination.hard_link("copy".as_ref(), "up/file".as_ref()).is_err());
        write(&mut destination, "out").unwrap();
        assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_link_that_is_turned_outward_later_is_checked_again() {
        let outer = tempfile::tempdir().unwrap();
        let mut destination = Destination::new(&outer.path().join("root"), Allowance { left: u64::MAX }).unwrap();
        destination.symlink("link".as_ref(), ".".as_ref(), Access::default()).unwrap();
        write(&mut destination, "link/a").unwrap();
        destination.symlink("link/link".as_ref(), "..".as_ref(), Access::default()).unwrap();
        assert!(write(&mut destination, "link/b").is_err());
    }

    #[test]
    fn the_allowance_and_the_stated_size_hold() {
        let root = tempfile::tempdir().unwrap();
        let mut destination = Destination::new(root.path(), Allowance { left: 8192 }).unwrap();
        assert!(destination.file("long".as_ref(), 1, &b"xx"[..], Attributes::default()).is_err());
        write(&mut destination, "a").unwrap();
        assert!(write(&mut destination, "b").is_err());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
