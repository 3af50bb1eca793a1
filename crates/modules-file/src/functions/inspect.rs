//! Reading what is known of files, without changing any.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, FileType, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use nix::unistd::AccessFlags;
use rocksalt_core::{Error, FromValue, IoContext, Map, Result, Value, function, map};
use rocksalt_host::paths;
use rocksalt_pycompat::{codecs, path};

use crate::checksum::hash_file;
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::{Account, group_name, user_name};
use crate::permissions::metadata;
use crate::tree;

/// The word that `file.stats` has for a type, and the letter that `file.find` has.
pub fn kind_of(kind: FileType) -> (&'static str, char) {
    match kind {
        _ if kind.is_dir() => ("dir", 'd'),
        _ if kind.is_symlink() => ("link", 'l'),
        _ if kind.is_char_device() => ("char", 'c'),
        _ if kind.is_block_device() => ("block", 'b'),
        _ if kind.is_fifo() => ("pipe", 'p'),
        _ if kind.is_socket() => ("socket", 's'),
        _ => ("file", 'f'),
    }
}

/// The times of the last access, modification and change.
fn times(found: &Metadata) -> [f64; 3] {
    [(found.atime(), found.atime_nsec()), (found.mtime(), found.mtime_nsec()), (found.ctime(), found.ctime_nsec())]
        .map(|(seconds, nanoseconds)| seconds as f64 + 1e-9 * nanoseconds as f64)
}

/// A file's owner, mode, size, times and type, and with `hash_type` its digest.
#[function]
pub fn stats(path: &HomePath, hash_type: Option<String>, #[arg(default = true)] follow_symlinks: bool) -> Result<Map> {
    let found = metadata(path, follow_symlinks)?;
    let [atime, mtime, ctime] = times(&found);
    let mut stats = map! {
        "inode" => found.ino(), "uid" => found.uid(), "gid" => found.gid(),
        "group" => group_name(found.gid()), "user" => user_name(found.uid()),
        "atime" => atime, "mtime" => mtime, "ctime" => ctime,
        "size" => found.len(), "mode" => Mode::of(&found),
    };
    if let Some(algorithm) = hash_type.filter(|name| !name.is_empty()) {
        stats.insert("sum", hash_file(path, &algorithm)?);
    }
    stats.insert("type", kind_of(found.file_type()).0);
    let absolute = || Ok(path::normpath(&std::path::absolute(path).on(path)?.to_string_lossy()).into());
    stats.insert(
        "target",
        if follow_symlinks { Ok::<Value, Error>(paths::real_path(path).into()) } else { absolute() }?,
    );
    Ok(stats)
}

/// The system's own record of a path, without following a link. It is empty if nothing is there.
#[function]
pub fn lstat(path: &HomePath) -> Result<Map> {
    let Ok(found) = path.absolute_or("Path to file must be absolute.")?.symlink_metadata() else {
        return Ok(Map::new());
    };
    let [atime, mtime, ctime] = times(&found);
    Ok(map! {
        "st_atime" => atime, "st_ctime" => ctime, "st_gid" => found.gid(), "st_mode" => found.mode(),
        "st_mtime" => mtime, "st_nlink" => found.nlink(), "st_size" => found.len(), "st_uid" => found.uid(),
    })
}

/// The sizes and limits of the file system that holds a path.
#[function]
pub fn statvfs(path: &HomePath) -> Result<Map> {
    let found = nix::sys::statvfs::statvfs(&**path.absolute_or("File path must be absolute.")?);
    let found = found.map_err(|error| Error::command(format!("Could not statvfs '{path}'")).cause(error.desc()))?;
    Ok(map! {
        "f_bavail" => found.blocks_available(), "f_bfree" => found.blocks_free(), "f_blocks" => found.blocks(),
        "f_bsize" => found.block_size(), "f_favail" => found.files_available(), "f_ffree" => found.files_free(),
        "f_files" => found.files(), "f_flag" => found.flags().bits(), "f_frsize" => found.fragment_size(),
        "f_namemax" => found.name_max(),
    })
}

/// The number of a file's owner.
#[function]
pub fn get_uid(path: &HomePath, #[arg(default = true)] follow_symlinks: bool) -> Result<u32> {
    Ok(metadata(path, follow_symlinks)?.uid())
}

/// The number of a file's group.
#[function]
pub fn get_gid(path: &HomePath, #[arg(default = true)] follow_symlinks: bool) -> Result<u32> {
    Ok(metadata(path, follow_symlinks)?.gid())
}

/// The name of a file's owner.
#[function]
pub fn get_user(path: &HomePath, #[arg(default = true)] follow_symlinks: bool) -> Result<Value> {
    get_uid(path, follow_symlinks).map(user_name)
}

/// The name of a file's group.
#[function]
pub fn get_group(path: &HomePath, #[arg(default = true)] follow_symlinks: bool) -> Result<Value> {
    get_gid(path, follow_symlinks).map(group_name)
}

/// A file's mode, as four octal digits.
#[function]
pub fn get_mode(path: &HomePath, #[arg(default = true)] follow_symlinks: bool) -> Result<Mode> {
    Ok(Mode::of(&metadata(path, follow_symlinks)?))
}

fn id_or_blank(account: Option<Account>) -> Value {
    account.and_then(|account| account.id).map_or("".into(), Value::from)
}

/// A user's number, or `''` if there is no such user. `None` stands for the present user.
#[function]
pub fn user_to_uid(user: &Value) -> Value {
    if user.is_none() { nix::unistd::getuid().as_raw().into() } else { id_or_blank(Account::user(user)) }
}

/// A group's number, or `''` if there is no such group.
#[function]
pub fn group_to_gid(group: &Value) -> Value {
    id_or_blank(Account::group(group))
}

/// A user's name, or the number if it has none.
#[function]
pub fn uid_to_user(uid: i64) -> Value {
    u32::try_from(uid).map_or(uid.into(), user_name)
}

/// A group's name, or the number if it has none.
#[function]
pub fn gid_to_group(gid: &Value) -> Value {
    u32::from_value(gid).or_else(|| Account::group(gid)?.id).map_or("".into(), group_name)
}

/// Whether a path leads to a regular file.
#[function]
pub fn file_exists(path: &HomePath) -> bool {
    path.is_file()
}

/// Whether a path leads to a folder.
#[function]
pub fn directory_exists(path: &HomePath) -> bool {
    path.is_dir()
}

/// Whether any path matches a shell pattern.
#[function]
pub fn path_exists_glob(path: &HomePath) -> bool {
    !paths::glob(path.as_str()).is_empty()
}

/// Whether a path is a symbolic link.
#[function]
pub fn is_link(path: &HomePath, _nostat: Option<Value>) -> bool {
    path.is_symlink()
}

/// Whether a file has more than one name.
#[function]
pub fn is_hardlink(path: &HomePath) -> Result<Value> {
    let found = lstat(path)?;
    Ok(found.get("st_nlink").and_then(Value::as_int).map_or(found.into(), |names| (names > 1).into()))
}

/// Whether the path exists (`f`), or may be read (`r`), written (`w`) or run (`x`).
#[function]
pub fn access(path: &HomePath, mode: &Value) -> Result<bool> {
    path.absolute_or("Path to link must be absolute.")?;
    let modes =
        [("f", AccessFlags::F_OK), ("r", AccessFlags::R_OK), ("w", AccessFlags::W_OK), ("x", AccessFlags::X_OK)];
    let known = modes.into_iter().find(|(letter, flag)| *mode == *letter || mode.as_int() == Some(flag.bits().into()));
    Ok(nix::unistd::access(&**path, known.ok_or_else(|| Error::invocation("Invalid mode specified."))?.1).is_ok())
}

/// A file's text, or its bytes.
#[function]
pub fn read(path: &Path, #[arg(default)] binary: bool) -> Result<Value> {
    let bytes = rocksalt_host::guarded::read(path).on(path)?;
    Ok(if binary { Value::bytes(bytes) } else { codecs::decode(&bytes, "utf-8", "strict")?.into() })
}

/// A link's target, or with `canonicalize` where it leads in the end.
#[function]
pub fn readlink(path: &HomePath, #[arg(default)] canonicalize: bool) -> Result<Value> {
    let path = HomePath::new(&paths::expand_variables(path.as_str()));
    let target = fs::read_link(path.absolute_or(format!("Path to link must be absolute: {path}"))?);
    let target = target.map_err(|_| Error::invocation(format!("A valid link was not specified: {path}")))?;
    Ok(if canonicalize { paths::real_path(&path) } else { target }.into())
}

/// The names in a folder, after `.` and `..`.
#[function]
pub fn readdir(path: &HomePath) -> Result<Vec<String>> {
    if !path.absolute_or("Dir path must be absolute.")?.is_dir() {
        return Err(Error::invocation(format!("A valid directory was not specified: {path}")));
    }
    let names = fs::read_dir(path).on(path)?.map(|entry| Ok(entry.on(path)?.file_name().to_string_lossy().into()));
    [".", ".."].map(|name| Ok(name.to_owned())).into_iter().chain(names).collect()
}

/// The size of a file, or of all the files below a folder, in bytes.
#[function]
pub fn diskusage(path: &Path) -> u64 {
    let below = tree::top_down(path, None).into_iter().map(|entry| entry.path);
    let files = below.chain([path.to_owned()]).filter_map(|path| path.metadata().ok()).filter(|found| !found.is_dir());
    let mut seen = HashSet::new();
    files.filter(|found| seen.insert((found.dev(), found.ino()))).map(|found| found.len()).sum()
}

/// Each open file with the processes that hold it, or with `by_pid` the other way round.
#[function]
pub fn open_files(#[arg(default)] by_pid: bool) -> Map {
    let pid_of = |entry: tree::Entry| entry.path.file_name()?.to_str()?.parse::<u32>().ok();
    let pids: BTreeSet<_> = tree::children(Path::new("/proc")).into_iter().filter_map(pid_of).collect();
    let held = pids.into_iter().map(|pid| (pid, files_held_by(pid)));
    if by_pid {
        return held.map(|(pid, files)| (pid, files.into_iter().collect::<Value>())).collect();
    }
    let mut holders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (pid, files) in held {
        files.into_iter().for_each(|file| holders.entry(file).or_default().push(pid));
    }
    holders.into_iter().collect()
}

fn files_held_by(pid: u32) -> BTreeSet<String> {
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let links = listed(Path::new(&format!("/proc/{pid}/task")))
        .flat_map(|task| listed(&task.join("fd")).chain([task.join("exe")]));
    let targets =
        links.filter_map(|link| fs::read_link(link).ok()).filter(|target| target.is_absolute() && target.exists());
    targets.map(|target| target.to_string_lossy().into_owned()).collect()
}

/// The name of a folder's parent: `..`.
#[function(pure)]
pub fn pardir() -> &'static str {
    ".."
}

/// A path without doubled slashes, `.` and `..`.
#[function(pure)]
pub fn normpath(path: &str) -> String {
    path::normpath(path)
}

/// What follows the last slash of a path.
#[function(pure)]
pub fn basename(path: &str) -> &str {
    path::basename(path)
}

/// What comes before the last slash of a path.
#[function(pure)]
pub fn dirname(path: &str) -> &str {
    path::dirname(path)
}

/// Joins paths. An absolute one replaces those before it.
#[function(pure)]
pub fn join(first: String, #[arg(rest)] others: Vec<String>) -> String {
    others.iter().fold(first, |joined, other| path::join(&joined, other))
}
