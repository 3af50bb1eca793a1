//! Reaching files in folders that users can write to, without lending them our rights.
//!
//! A link that a user may have planted is followed only to what that user owns. The judging and the use are
//! of the same open folder, so nothing can be swapped between them. docs/security.md states the rule.

mod place;
mod walk;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
pub use nix::fcntl::OFlag;
use nix::fcntl::{AT_FDCWD, OpenHow, ResolveFlag, openat, openat2};
use nix::sys::stat::Mode;
pub use place::Place;
use walk::{HANDLE, Walk};

/// A file that this makes has the mode 0666, less the umask.
pub fn open_as(path: impl AsRef<Path>, flags: OFlag) -> io::Result<File> {
    let (path, flags) = (path.as_ref(), flags | OFlag::O_CLOEXEC);
    let mode = Mode::from_bits_truncate(if flags.contains(OFlag::O_CREAT) { 0o666 } else { 0 });
    // Most paths have no link, and take only this call. Linux has it from 5.6, unless a container forbids it.
    match openat2(AT_FDCWD, path, OpenHow::new().flags(flags).mode(mode).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS)) {
        Err(Errno::ELOOP | Errno::ENOSYS | Errno::EPERM) => {}
        opened => return Ok(opened?.into()),
    }
    match Walk::along(path)? {
        walk if walk.ends_in_kernel_link => Ok(openat(walk.folder, &walk.rest, flags, mode)?.into()),
        walk => Place::at_end_of(walk)?.open(flags),
    }
}

pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    open_as(path, OFlag::O_RDONLY)
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    rocksalt_core::whole_file::read_open(open(path)?)
}

/// Fails only for a link that may not be followed. That can change, so it serves a dry run, or another program.
pub fn check(path: impl AsRef<Path>) -> io::Result<()> {
    match open_as(path, HANDLE) {
        Err(refusal) if refusal.raw_os_error().is_none() => Err(refusal),
        _ => Ok(()),
    }
}

/// The absolute path with every link resolved. Parts that do not exist stay as written.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    Walk::along(path.as_ref()).map(|walk| walk.real)
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    Place::at(from)?.move_to(&Place::at(to)?)
}

pub fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    Place::at(link)?.make_hard_link(&Place::at(original)?)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    Place::at(link)?.make_symlink(target)
}

pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    Place::at(path)?.remove_file()
}

pub fn lchown(path: impl AsRef<Path>, uid: Option<u32>, gid: Option<u32>) -> io::Result<()> {
    Place::at(path)?.set_owner(uid, gid)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn our_own_links_lead_where_the_kernel_would_go() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        fs::write(root.join("a/file"), "text").unwrap();
        for (target, link) in [("a/b", "near"), ("near/../file", "far"), ("circle", "circle"), ("a/new", "dangling")] {
            symlink(target, root.join(link)).unwrap();
        }
        assert_eq!(read(root.join("far")).unwrap(), b"text");
        assert_eq!(real_path(root.join("dangling/x")).unwrap(), root.join("a/new/x"));
        for path in ["circle", "far/x", "dangling", "dangling/x"].map(|name| root.join(name)) {
            assert_eq!(open(&path).unwrap_err().raw_os_error(), File::open(&path).unwrap_err().raw_os_error());
        }
        Place::at(root.join("a")).unwrap().remove_all().unwrap();
        assert!(!root.join("a").exists());
    }

    #[test]
    fn a_link_of_proc_is_left_to_the_kernel() {
        let (reader, writer) = io::pipe().unwrap();
        drop(writer);
        assert!(open_as(format!("/proc/self/fd/{}", reader.as_raw_fd()), OFlag::O_NONBLOCK).is_ok());
    }
}
