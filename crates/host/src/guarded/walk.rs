//! Going along a path one open folder at a time, and judging each link on the way.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, openat, readlinkat};
use nix::sys::stat::Mode;
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};

use crate::files::KERNEL_LINK_LIMIT;

pub(super) const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);
pub(super) const FOLDER: OFlag = HANDLE.union(OFlag::O_DIRECTORY);

pub(super) struct Walk {
    /// The last folder on the way.
    pub folder: File,
    /// What comes after it: a file, or parts that do not exist.
    pub rest: PathBuf,
    /// The whole way, without links.
    pub real: PathBuf,
    /// Whether `rest` is a link of `/proc`, which only the kernel can follow.
    pub ends_in_kernel_link: bool,
    /// The last thing on the way that exists.
    reached: Metadata,
    /// Whether a user can write to a folder on the way, and so may have put there whatever is below it.
    exposed: bool,
    links_left: usize,
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == nix::unistd::geteuid().as_raw()
}

/// What has this name, be it a link.
pub(super) fn entry(folder: impl AsFd, name: &OsStr) -> io::Result<File> {
    Ok(openat(folder, name, HANDLE | OFlag::O_NOFOLLOW, Mode::empty())?.into())
}

impl Walk {
    pub fn along(path: &Path) -> io::Result<Self> {
        let folder = entry(AT_FDCWD, "/".as_ref())?;
        let mut walk = Self {
            reached: folder.metadata()?,
            folder,
            rest: PathBuf::new(),
            real: PathBuf::new(),
            ends_in_kernel_link: false,
            exposed: false,
            links_left: KERNEL_LINK_LIMIT,
        };
        walk.go(&std::path::absolute(path)?).map(|()| walk)
    }

    pub fn is_at_folder(&self) -> bool {
        self.rest.as_os_str().is_empty()
    }

    fn go(&mut self, path: &Path) -> io::Result<()> {
        for part in path.components().filter(|part| *part != Component::CurDir) {
            match part {
                _ if !self.reached.is_dir() => return Err(Errno::ENOTDIR.into()),
                _ if self.is_at_folder() => self.step(part.as_os_str())?,
                Component::Normal(name) => self.stop_before(name),
                _ => return Err(Errno::ENOENT.into()),
            }
        }
        Ok(())
    }

    fn stop_before(&mut self, name: &OsStr) {
        self.rest.push(name);
        self.real.push(name);
    }

    fn step(&mut self, name: &OsStr) -> io::Result<()> {
        // Only asking for a folder sets off an automount.
        let next = match openat(&self.folder, name, FOLDER | OFlag::O_NOFOLLOW, Mode::empty()) {
            Err(Errno::ENOENT) => {
                self.stop_before(name);
                return Ok(());
            }
            Err(Errno::ENOTDIR) => entry(&self.folder, name)?,
            folder => folder?.into(),
        };
        self.visit(next, name)
    }

    /// Goes on to `next`, which has this name in the present folder.
    pub fn visit(&mut self, next: File, name: &OsStr) -> io::Result<()> {
        let found = next.metadata()?;
        if found.is_symlink() {
            return self.follow(&next, found.uid(), name);
        }
        if found.is_dir() {
            self.exposed = (self.exposed && name != "/") || !is_trusted(found.uid()) || found.mode() & 0o022 != 0;
            self.folder = next;
            if name == ".." {
                self.real.pop();
            } else {
                self.real.push(name);
            }
        } else {
            self.stop_before(name);
        }
        self.reached = found;
        Ok(())
    }

    fn follow(&mut self, link: &File, owner: u32, name: &OsStr) -> io::Result<()> {
        self.links_left = self.links_left.checked_sub(1).ok_or(Errno::ELOOP)?;
        if fstatfs(link)?.filesystem_type() == PROC_SUPER_MAGIC {
            self.visit(openat(&self.folder, name, HANDLE, Mode::empty())?.into(), name)?;
            self.ends_in_kernel_link = !self.is_at_folder();
            return Ok(());
        }
        let (shown, is_planted) = (self.real.join(name), self.exposed && !is_trusted(owner));
        self.go(readlinkat(link, "")?.as_ref())?;
        if is_planted && self.reached.uid() != owner {
            let complaint = format!("{} is a link to something that its owner does not own", shown.display());
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, complaint));
        }
        Ok(())
    }
}
