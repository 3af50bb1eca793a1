//! Reading tar files, plain or compressed with gzip, bzip2, xz or lzma.

use std::collections::HashMap;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use nix::sys::stat::{SFlag, makedev};
use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::accounts;
use rocksalt_host::files::Access;
use rocksalt_host::guarded;
use rocksalt_pycompat::shlex;
use tar::{Archive, Entry, EntryType, Header};

use super::Allowance;
use super::destination::{Attributes, Destination};
use super::listing::{Kind, Listing};

/// The memory that an xz or lzma stream may ask for, in KiB. `xz -9` needs 65 MiB.
const DECODER_MEMORY: u32 = 2 << 20;

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(1 << 16, guarded::open(path)?);
    let head = file.fill_buf()?;
    Ok(match head {
        [] => return Err(io::Error::other("the file is empty")),
        _ if head.get(257..262) == Some(b"ustar") => Box::new(file),
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, DECODER_MEMORY)),
        [0x5d, 0, 0, ..] => Box::new(lzma_rust2::LzmaReader::new_mem_limit(file, DECODER_MEMORY, None)?),
        _ => Box::new(file),
    })
}

/// Hands each member to `visit`, with its name as Python gives it.
fn each<R: Read>(stream: R, path: &Path, mut visit: impl FnMut(String, Entry<'_, R>) -> Result<()>) -> Result<()> {
    for entry in Archive::new(stream).entries().on(path)? {
        let entry = entry.on(path)?;
        if entry.header().entry_type() != EntryType::XGlobalHeader {
            visit(String::from_utf8_lossy(&entry.path_bytes()).trim_end_matches('/').to_owned(), entry)?;
        }
    }
    Ok(())
}

fn kind_of(entry: &Entry<'_, impl Read>) -> Kind {
    match entry.header().entry_type() {
        EntryType::Symlink => Kind::Link,
        EntryType::Directory => Kind::Folder,
        // The oldest format marks a folder only by its name.
        EntryType::Regular if entry.path_bytes().ends_with(b"/") => Kind::Folder,
        _ => Kind::File,
    }
}

fn list_stream(stream: impl Read, path: &Path, mut allowance: Allowance) -> Result<Listing> {
    let mut listing = Listing::default();
    each(stream, path, |name, entry| {
        let kind = kind_of(&entry);
        listing.add(kind, if kind == Kind::Folder { format!("{name}/") } else { name });
        allowance.spend(entry.size())
    })?;
    Ok(listing)
}

pub fn list(path: &Path, allowance: Allowance) -> Result<Listing> {
    list_stream(open(path).on(path)?, path, allowance)
}

/// Lists what `command`, given the file, writes to its output.
pub fn list_through(command: &str, path: &Path, allowance: Allowance) -> Result<Listing> {
    let words = shlex::split(command)?;
    let (program, arguments) = words.split_first().ok_or_else(|| Error::command("Invalid CLI options"))?;
    let mut process = Command::new(program);
    process.args(arguments).arg(path).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = process.spawn().on(program)?;
    let listing = child.stdout.take().map(|output| list_stream(output, path, allowance)).transpose();
    let status = child.wait().on(program)?;
    match listing? {
        Some(listing) if status.success() || !listing.all().is_empty() => Ok(listing),
        _ => {
            Err(Error::command(format!("Failed to decompress {}", path.display()))
                .cause(format!("{program}: {status}")))
        }
    }
}

/// Members' owners: by name if this machine has the name, else by number. Only root gives files away.
#[derive(Default)]
struct Owners {
    users: HashMap<String, Option<u32>>,
    groups: HashMap<String, Option<u32>>,
}

impl Owners {
    fn access(&mut self, header: &Header) -> Access {
        let mode = header.mode().ok();
        if !accounts::is_root() {
            return Access { mode, ..Access::default() };
        }
        let [user, group] = [header.username(), header.groupname()].map(|name| name.ok().flatten().unwrap_or_default());
        let uid = self.users.entry(user.into()).or_insert_with(|| Some(accounts::user_named(user)?.uid.as_raw()));
        let gid = self.groups.entry(group.into()).or_insert_with(|| Some(accounts::group_named(group)?.gid.as_raw()));
        let number = |id: io::Result<u64>| id.ok()?.try_into().ok();
        Access { mode, uid: uid.or(number(header.uid())), gid: gid.or(number(header.gid())) }
    }
}

/// Extracts every member with its owner, mode and time, and returns their names.
pub fn extract(path: &Path, mut destination: Destination) -> Result<Vec<String>> {
    let (mut names, mut owners) = (Vec::new(), Owners::default());
    each(open(path).on(path)?, path, |shown, entry| {
        names.push(shown);
        let (header, name) = (entry.header(), entry.path().on(path)?.into_owned());
        let modified =
            header.mtime().ok().and_then(|time| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(time)));
        let attributes = Attributes { access: owners.access(header), modified };
        let target = entry.link_name().on(path)?.unwrap_or_default().into_owned();
        let [major, minor] =
            [header.device_major(), header.device_minor()].map(|part| part.ok().flatten().unwrap_or(0));
        let mut node = |kind| destination.node(&name, kind, makedev(major.into(), minor.into()), attributes.access);
        match (kind_of(&entry), header.entry_type()) {
            (_, EntryType::Char) => node(SFlag::S_IFCHR),
            (_, EntryType::Block) => node(SFlag::S_IFBLK),
            (_, EntryType::Fifo) => node(SFlag::S_IFIFO),
            (_, EntryType::Link) => destination.hard_link(&name, &target),
            (Kind::Folder, _) => destination.folder(&name, attributes),
            (Kind::Link, _) => destination.symlink(&name, &target, attributes.access),
            (Kind::File, _) => destination.file(&name, entry.size(), entry, attributes),
        }
    })?;
    destination.finish().map(|()| names)
}
