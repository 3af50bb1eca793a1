//! A name in an open folder. No link on the way to it can be swapped, and nothing done to it follows one.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat, renameat};
use nix::sys::stat::{self, FchmodatFlags, Mode, SFlag, UtimensatFlags};
use nix::sys::time::TimeSpec;
use nix::unistd::{self, Gid, Uid, UnlinkatFlags};

use super::open_as;
use super::walk::{FOLDER, Walk, entry};
use crate::files::folder_of;

pub struct Place {
    folder: File,
    name: OsString,
    /// See [`Place::hold`].
    held: Option<File>,
}

impl Place {
    fn new(folder: File, name: impl Into<OsString>) -> Self {
        Self { folder, name: name.into(), held: None }
    }

    /// A link at `path` stands for itself.
    pub fn at(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(match path.file_name() {
            Some(name) => Self::new(open_as(folder_of(path), FOLDER)?, name),
            None => Self::new(open_as(path, FOLDER)?, "."),
        })
    }

    /// Where a link at `path` leads in the end, even if nothing is there yet.
    pub fn through(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        // A final slash would hide the link.
        if path.components().as_path().is_symlink() { Self::at_end_of(Walk::along(path)?) } else { Self::at(path) }
    }

    pub(super) fn at_end_of(walk: Walk) -> io::Result<Self> {
        match walk.rest.components().count() {
            0 => Ok(Self::new(walk.folder, ".")),
            1 => Ok(Self::new(walk.folder, walk.rest)),
            _ => Err(Errno::ENOENT.into()),
        }
    }

    /// For a change of owner. A link that may not be followed is refused even without `follow`: as root's, it would be.
    pub fn to_hand_over(path: impl AsRef<Path>, follow: bool) -> io::Result<Self> {
        let path = path.as_ref();
        let place = if follow { Self::through(path) } else { Self::at(path) }?;
        let found = entry(&place.folder, &place.name)?;
        if !found.metadata()?.is_symlink() {
            return Ok(Self { held: Some(found), ..place });
        }
        let (mut walk, name) = (Walk::along(folder_of(path))?, path.file_name().ok_or(Errno::ELOOP)?);
        let (folder, link) = (walk.folder.try_clone()?, entry(&walk.folder, name)?);
        walk.visit(link.try_clone()?, name)?;
        Ok(Self { held: Some(link), ..Self::new(folder, name) })
    }

    /// From now on [`Place::read_link`] and [`Place::set_owner`] mean what is here now, whatever takes its name.
    pub fn hold(self) -> io::Result<Self> {
        Ok(Self { held: Some(entry(&self.folder, &self.name)?), ..self })
    }

    pub fn read_link(&self) -> io::Result<OsString> {
        Ok(self.held.as_ref().map_or_else(|| readlinkat(&self.folder, &*self.name), |held| readlinkat(held, ""))?)
    }

    /// What is at `relative` in the folder that is here. No link on the way is followed.
    pub fn below(&self, relative: &Path) -> io::Result<Self> {
        let (mut folder, mut name) = (self.folder.try_clone()?, &*self.name);
        for part in relative {
            (folder, name) = (openat(folder, name, FOLDER | OFlag::O_NOFOLLOW, Mode::empty())?.into(), part);
        }
        Ok(Self::new(folder, name))
    }

    /// Another name in the same folder.
    pub(crate) fn renamed(self, name: &OsStr) -> Self {
        Self::new(self.folder, name)
    }

    pub(crate) fn parts(&self) -> (&File, &OsStr) {
        (&self.folder, &self.name)
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        entry(&self.folder, &self.name)?.metadata()
    }

    /// A file that this makes has the mode 0666, less the umask.
    pub fn open(&self, flags: OFlag) -> io::Result<File> {
        let flags = flags | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        Ok(openat(&self.folder, &*self.name, flags, Mode::from_bits_truncate(0o666))?.into())
    }

    pub fn set_owner(&self, uid: Option<u32>, gid: Option<u32>) -> io::Result<()> {
        let (uid, gid) = (uid.map(Uid::from_raw), gid.map(Gid::from_raw));
        Ok(match &self.held {
            Some(held) => unistd::fchownat(held, "", uid, gid, AtFlags::AT_EMPTY_PATH),
            None => unistd::fchownat(&self.folder, &*self.name, uid, gid, AtFlags::AT_SYMLINK_NOFOLLOW),
        }?)
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        let mode = Mode::from_bits_truncate(mode);
        Ok(match stat::fchmodat(&self.folder, &*self.name, mode, FchmodatFlags::NoFollowSymlink) {
            // To spare links, the C library needs to be recent and to have /proc, which a chroot may lack.
            Err(Errno::EOPNOTSUPP) => stat::fchmod(self.open(OFlag::O_NONBLOCK | OFlag::O_NOCTTY)?, mode),
            done => done,
        }?)
    }

    pub fn set_times(&self, accessed: &TimeSpec, modified: &TimeSpec) -> io::Result<()> {
        Ok(stat::utimensat(&self.folder, &*self.name, accessed, modified, UtimensatFlags::NoFollowSymlink)?)
    }

    pub fn make_folder(&self, mode: u32) -> io::Result<()> {
        Ok(stat::mkdirat(&self.folder, &*self.name, Mode::from_bits_truncate(mode))?)
    }

    /// A device or a pipe.
    pub fn make_node(&self, kind: SFlag, mode: u32, device: u64) -> io::Result<()> {
        Ok(stat::mknodat(&self.folder, &*self.name, kind, Mode::from_bits_truncate(mode), device)?)
    }

    pub fn make_symlink(&self, target: impl AsRef<Path>) -> io::Result<()> {
        Ok(unistd::symlinkat(target.as_ref(), &self.folder, &*self.name)?)
    }

    pub fn make_hard_link(&self, original: &Self) -> io::Result<()> {
        Ok(unistd::linkat(&original.folder, &*original.name, &self.folder, &*self.name, AtFlags::empty())?)
    }

    pub fn move_to(&self, other: &Self) -> io::Result<()> {
        Ok(renameat(&self.folder, &*self.name, &other.folder, &*other.name)?)
    }

    pub fn remove_file(&self) -> io::Result<()> {
        Ok(unistd::unlinkat(&self.folder, &*self.name, UnlinkatFlags::NoRemoveDir)?)
    }

    pub fn remove_empty_folder(&self) -> io::Result<()> {
        Ok(unistd::unlinkat(&self.folder, &*self.name, UnlinkatFlags::RemoveDir)?)
    }

    /// Removes a file or link, or a folder with all that it holds. What is gone already is no fault.
    pub fn remove_all(&self) -> io::Result<()> {
        let removed = match self.remove_file() {
            Err(_) if self.metadata().is_ok_and(|found| found.is_dir()) => self.remove_folder(),
            removed => removed,
        };
        removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    fn remove_folder(&self) -> io::Result<()> {
        let mut inner = Self::new(self.open(OFlag::O_DIRECTORY)?, "");
        let entries: Vec<_> = Dir::from_fd(inner.folder.try_clone()?.into())?.iter().collect::<Result<_, _>>()?;
        for name in entries.iter().map(|entry| OsStr::from_bytes(entry.file_name().to_bytes())) {
            if name != "." && name != ".." {
                inner = inner.renamed(name);
                inner.remove_all()?;
            }
        }
        self.remove_empty_folder()
    }
}
