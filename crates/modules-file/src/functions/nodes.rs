//! Devices and named pipes.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::stat::{self, SFlag};
use rocksalt_core::{Args, Dispatch, Error, IoContext, List, Map, Outcome, Result, Value, function, map};
use rocksalt_host::files;
use rocksalt_host::guarded::Place;

use super::as_return;
use crate::folders;
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::Owner;
use crate::permissions::Permissions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Character,
    Block,
    Pipe,
}

impl Kind {
    /// The error is Salt's message.
    pub fn parse(letter: &str) -> Result<Self, String> {
        match letter {
            "c" => Ok(Self::Character),
            "b" => Ok(Self::Block),
            "p" => Ok(Self::Pipe),
            _ => Err(format!(
                "Node type unavailable: '{letter}'. Available node types are character ('c'), block ('b'), and pipe ('p')"
            )),
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Character => "Character device",
            Self::Block => "Block device",
            Self::Pipe => "Fifo pipe",
        }
    }

    fn flag(self) -> SFlag {
        match self {
            Self::Character => SFlag::S_IFCHR,
            Self::Block => SFlag::S_IFBLK,
            Self::Pipe => SFlag::S_IFIFO,
        }
    }

    pub fn is_at(self, path: &Path) -> Result<bool> {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => Ok(found.on(path)?.mode() & SFlag::S_IFMT.bits() == self.flag().bits()),
        }
    }
}

/// The major and minor number. What is not a device has zeros.
pub fn device_numbers(path: &Path) -> (u64, u64) {
    path.metadata().map_or((0, 0), |found| (stat::major(found.rdev()), stat::minor(found.rdev())))
}

pub struct Node<'a> {
    pub name: &'a HomePath,
    pub kind: Kind,
    pub major: u64,
    pub minor: u64,
    pub permissions: Permissions,
}

impl Node<'_> {
    pub fn create(&self, cx: &dyn Dispatch, test: bool) -> Result<Outcome> {
        let Self { name, kind, major, minor, ref permissions } = *self;
        let changes = map! { "new" => format!("{} {name} created.", kind.title()) };
        if test {
            return Ok(Outcome::pending("").changes(changes));
        }
        let mode = permissions.mode.unwrap_or(Mode::PRIVATE).bits();
        match Place::at(name).and_then(|place| place.make_node(kind.flag(), mode, stat::makedev(major, minor))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Ok(Outcome::failure(format!("File {name} exists and cannot be overwritten")));
            }
            made => made.on(name)?,
        }
        files::changed(name);
        let mut outcome = Outcome::success("");
        permissions.enforce(cx, name, false, false, &mut outcome)?;
        Ok(outcome.changes(changes))
    }
}

#[derive(Args)]
pub struct NodeAccess {
    #[arg(default)]
    user: Value,
    #[arg(default)]
    group: Value,
    /// By default it is 0600 for `file.mknod`, and 0660 for the others.
    mode: Option<Mode>,
}

fn make(
    cx: &dyn Dispatch,
    name: &HomePath,
    kind: Kind,
    (major, minor): (u64, u64),
    access: &NodeAccess,
) -> Result<Map> {
    let permissions = Permissions::new(Owner::new(&access.user, &access.group), access.mode.or(Some(Mode::new(0o660))));
    Ok(as_return(name, Node { name, kind, major, minor, permissions }.create(cx, cx.opts().flag("test"))?))
}

/// Makes a character device (`c`), a block device (`b`) or a named pipe (`p`), and its folder.
#[function]
pub fn mknod(
    cx: &dyn Dispatch,
    name: &HomePath,
    ntype: &str,
    #[arg(default)] major: u64,
    #[arg(default)] minor: u64,
    #[arg(flatten)] access: NodeAccess,
) -> Result<Map> {
    let kind = Kind::parse(ntype).map_err(|message| Error::invocation(message + "."))?;
    folders::make(name.folder(), &Owner::new(&access.user, &access.group), None)?;
    make(cx, name, kind, (major, minor), &NodeAccess { mode: access.mode.or(Some(Mode::PRIVATE)), ..access })
}

/// Makes a character device.
#[function]
pub fn mknod_chrdev(
    cx: &dyn Dispatch,
    name: &HomePath,
    major: u64,
    minor: u64,
    #[arg(flatten)] access: NodeAccess,
) -> Result<Map> {
    make(cx, name, Kind::Character, (major, minor), &access)
}

/// Makes a block device.
#[function]
pub fn mknod_blkdev(
    cx: &dyn Dispatch,
    name: &HomePath,
    major: u64,
    minor: u64,
    #[arg(flatten)] access: NodeAccess,
) -> Result<Map> {
    make(cx, name, Kind::Block, (major, minor), &access)
}

/// Makes a named pipe.
#[function]
pub fn mknod_fifo(cx: &dyn Dispatch, name: &HomePath, #[arg(flatten)] access: NodeAccess) -> Result<Map> {
    make(cx, name, Kind::Pipe, (0, 0), &access)
}

/// Whether a path leads to a character device.
#[function]
pub fn is_chrdev(name: &HomePath) -> Result<bool> {
    Kind::Character.is_at(name)
}

/// Whether a path leads to a block device.
#[function]
pub fn is_blkdev(name: &HomePath) -> Result<bool> {
    Kind::Block.is_at(name)
}

/// Whether a path leads to a named pipe.
#[function]
pub fn is_fifo(name: &HomePath) -> Result<bool> {
    Kind::Pipe.is_at(name)
}

/// A device's major and minor number.
#[function]
pub fn get_devmm(name: &HomePath) -> Value {
    let (major, minor) = device_numbers(name);
    Value::Tuple(List::from_iter([major, minor]))
}
