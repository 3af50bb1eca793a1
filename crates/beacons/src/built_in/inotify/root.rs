//! One entry of the `inotify` beacon's `files`.

use std::path::{Path, PathBuf};

use rocksalt_core::{Result, Value};
use rocksalt_pycompat::fnmatch;
use rocksalt_pycompat::re::Regex;
use rustix::fs::inotify::{ReadFlags, WatchFlags};

/// An event's `change` is its name here, in capitals and after `IN_`.
pub const MASKS: [(&str, u32); 17] = [
    ("access", ReadFlags::ACCESS.bits()),
    ("attrib", ReadFlags::ATTRIB.bits()),
    ("close_nowrite", ReadFlags::CLOSE_NOWRITE.bits()),
    ("close_write", ReadFlags::CLOSE_WRITE.bits()),
    ("create", ReadFlags::CREATE.bits()),
    ("delete", ReadFlags::DELETE.bits()),
    ("delete_self", ReadFlags::DELETE_SELF.bits()),
    ("excl_unlink", WatchFlags::EXCL_UNLINK.bits()),
    ("ignored", ReadFlags::IGNORED.bits()),
    ("modify", ReadFlags::MODIFY.bits()),
    ("moved_from", ReadFlags::MOVED_FROM.bits()),
    ("moved_to", ReadFlags::MOVED_TO.bits()),
    ("move_self", ReadFlags::MOVE_SELF.bits()),
    ("oneshot", WatchFlags::ONESHOT.bits()),
    ("onlydir", WatchFlags::ONLYDIR.bits()),
    ("open", ReadFlags::OPEN.bits()),
    ("unmount", ReadFlags::UNMOUNT.bits()),
];

pub struct Root {
    pub path: PathBuf,
    pub mask: WatchFlags,
    pub recurse: bool,
    pub auto_add: bool,
    excludes: Vec<Exclude>,
}

enum Exclude {
    Prefix(String),
    Glob(String),
    Regex(Regex),
}

impl Exclude {
    /// A text, or `{TEXT: {regex: True}}`.
    fn new(given: &Value) -> Result<Self> {
        let (text, options) = given.as_map().and_then(|own| own.first()).unwrap_or((given, &Value::None));
        let text = text.to_string();
        Ok(match options.get("regex").is_some_and(Value::is_truthy) {
            true => Self::Regex(Regex::new(&text)?),
            false if text.contains('*') => Self::Glob(text),
            false => Self::Prefix(text),
        })
    }
}

impl Root {
    pub fn new(path: &Value, options: &Value) -> Result<Self> {
        let named = |names: &Value| {
            let chosen = MASKS.iter().filter(|(name, _)| names.one_or_many().iter().any(|given| given == *name));
            chosen.map(|(_, bits)| WatchFlags::from_bits_retain(*bits)).collect()
        };
        let (flag, excludes) = (|name| options.get(name).is_some_and(Value::is_truthy), options.get("exclude"));
        Ok(Self {
            path: Path::new(&path.to_string()).components().collect(),
            mask: options.get("mask").map_or(WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MODIFY, named),
            recurse: flag("recurse"),
            auto_add: flag("auto_add"),
            excludes: excludes.iter().flat_map(|all| all.one_or_many()).map(Exclude::new).collect::<Result<_>>()?,
        })
    }

    /// Whether a change to this path is left out.
    pub fn excludes(&self, path: &str) -> bool {
        self.excludes.iter().any(|exclude| match exclude {
            Exclude::Prefix(prefix) => path.starts_with(prefix),
            Exclude::Glob(glob) => fnmatch::matches(path, glob),
            Exclude::Regex(regex) => regex.is_match(path).unwrap_or(false),
        })
    }

    /// Whether a folder is not even watched.
    pub fn passes_over(&self, folder: &Path) -> bool {
        let folder = folder.to_string_lossy();
        self.excludes.iter().any(|exclude| match exclude {
            Exclude::Prefix(prefix) => folder.starts_with(prefix),
            Exclude::Glob(_) => false,
            Exclude::Regex(regex) => regex.is_match_at_start(&folder).unwrap_or(false),
        })
    }
}
