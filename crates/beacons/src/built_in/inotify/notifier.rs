//! The kernel's watches for one `inotify` beacon.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rocksalt_core::{IoContext, Map, Result, map};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use super::root::{MASKS, Root};

/// What one turn takes from the kernel's queue. The rest waits there for the next.
const MAX_READ: usize = crate::watcher::MAX_EVENTS_OF_TURN / 2;

pub struct Notifier {
    descriptor: OwnedFd,
    roots: Vec<Root>,
    /// Each watch's path, and the index of its root.
    watches: BTreeMap<i32, (PathBuf, usize)>,
    /// The roots of which the log has been told that something can't be watched.
    troubled: BTreeSet<usize>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Change {
    watch: i32,
    flags: u32,
    /// Pairs the two halves of a rename.
    cookie: u32,
    name: OsString,
}

impl Notifier {
    pub fn new(roots: Vec<Root>) -> Result<Self> {
        let descriptor = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).on("inotify");
        let descriptor = descriptor.map_err(|error| error.hint("see the sysctl fs.inotify.max_user_instances"))?;
        Ok(Self { descriptor, roots, watches: BTreeMap::new(), troubled: BTreeSet::new() })
    }

    /// The events since the last call. Then it watches the roots that have appeared, or have been replaced.
    pub fn changes(&mut self, coalesces: bool) -> Result<Vec<Map>> {
        let (mut waiting, mut seen, mut events) = (self.read()?, BTreeSet::new(), Vec::new());
        while let Some(change) = waiting.pop_front() {
            if !coalesces || seen.insert(change.clone()) {
                events.extend(self.follow(&change, &mut waiting));
            }
        }
        for index in 0..self.roots.len() {
            let (path, recurse) = (self.roots[index].path.clone(), self.roots[index].recurse);
            if path.exists() && !self.watches.values().any(|(watched, root)| *root == index && *watched == path) {
                self.watch_all(&path, index, recurse);
            }
        }
        Ok(events)
    }

    fn read(&self) -> Result<VecDeque<Change>> {
        let (mut buffer, mut changes) = ([MaybeUninit::uninit(); 16 << 10], VecDeque::new());
        let mut reader = Reader::new(&self.descriptor, &mut buffer);
        while changes.len() < MAX_READ || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN) => break,
                event => event.on("inotify")?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                log::error!("The inotify beacon has missed changes: see the sysctl fs.inotify.max_queued_events");
            }
            let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes()).to_owned();
            changes.push_back(Change { watch: event.wd(), flags: event.events().bits(), cookie: event.cookie(), name });
        }
        Ok(changes)
    }

    /// Keeps the watches in step with a change, and gives its event if one is wanted.
    fn follow(&mut self, change: &Change, waiting: &mut VecDeque<Change>) -> Option<Map> {
        let (watched, index) = self.watches.get(&change.watch)?.clone();
        let flags = ReadFlags::from_bits_retain(change.flags);
        let path = if change.name.is_empty() { watched.clone() } else { watched.join(&change.name) };
        let is_followed = flags.contains(ReadFlags::ISDIR) && self.roots[index].auto_add;
        if flags.contains(ReadFlags::IGNORED) {
            self.watches.remove(&change.watch);
        } else if flags.contains(ReadFlags::MOVE_SELF) && watched == self.roots[index].path {
            // It is the path that matters, and whatever takes it next.
            for (watch, _) in self.watches.extract_if(.., |_, (_, root)| *root == index) {
                _ = inotify::remove_watch(&self.descriptor, watch);
            }
        } else if is_followed && flags.contains(ReadFlags::MOVED_TO) {
            self.watch_all(&path, index, true);
        } else if is_followed && flags.contains(ReadFlags::CREATE) {
            // What was made in the folder before it was watched.
            let watch = self.watch(&path, index);
            let entries = watch.and_then(|_| path.read_dir().ok()).into_iter().flatten().flatten();
            waiting.extend(entries.filter_map(|entry| {
                let kind = if entry.file_type().ok()?.is_dir() { ReadFlags::ISDIR } else { ReadFlags::empty() };
                Some(Change {
                    watch: watch?,
                    flags: (ReadFlags::CREATE | kind).bits(),
                    cookie: 0,
                    name: entry.file_name(),
                })
            }));
        }
        let (root, path) = (&self.roots[index], path.to_string_lossy());
        let wanted = root.mask.bits() | (ReadFlags::IGNORED | ReadFlags::UNMOUNT).bits();
        let (name, _) = MASKS.iter().find(|(_, bits)| change.flags & wanted & bits != 0)?;
        let kind = if flags.contains(ReadFlags::ISDIR) { "|IN_ISDIR" } else { "" };
        let change = format!("IN_{}{kind}", name.to_uppercase());
        (!root.excludes(&path)).then(|| map! { "tag" => watched, "path" => &*path, "change" => change })
    }

    fn watch_all(&mut self, top: &Path, index: usize, recurse: bool) {
        self.watch(top, index);
        if recurse {
            let inner = walkdir::WalkDir::new(top).min_depth(1).follow_root_links(false).into_iter().flatten();
            for folder in inner.filter(|entry| entry.file_type().is_dir()) {
                self.watch(folder.path(), index);
            }
        }
    }

    fn watch(&mut self, path: &Path, index: usize) -> Option<i32> {
        let root = self.roots.get(index).filter(|root| !root.passes_over(path))?;
        let mut mask = root.mask;
        // Below a root, a link that has taken a folder's place must not lead the beacon elsewhere.
        mask |= if path == root.path { WatchFlags::MOVE_SELF } else { WatchFlags::DONT_FOLLOW | WatchFlags::ONLYDIR };
        if root.auto_add {
            mask |= WatchFlags::CREATE | WatchFlags::MOVED_TO;
        }
        match inotify::add_watch(&self.descriptor, path, mask) {
            Ok(watch) => {
                self.watches.insert(watch, (path.to_owned(), index));
                return Some(watch);
            }
            Err(Errno::NOENT) => {}
            Err(error) if self.troubled.insert(index) => {
                let advice = if error == Errno::NOSPC { ". See the sysctl fs.inotify.max_user_watches" } else { "" };
                log::error!("The inotify beacon can't watch {}: {error}{advice}", path.display());
            }
            Err(_) => {}
        }
        None
    }
}
