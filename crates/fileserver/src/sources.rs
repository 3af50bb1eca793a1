//! Reads a file as text, or gives the text that it had, if it has surely not changed since.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rocksalt_core::{Diagnostic, IoContext, Result, Source, text};

/// What all kept texts may weigh together. Past that, the cache starts again.
const MAX_BYTES: usize = 32 << 20;

/// Device, inode, size and the time of the last change, which no program can set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version(u64, u64, u64, i64, i64);

impl Version {
    /// `None` for a file that has just changed: it may change again within the same tick of its clock.
    /// Ask before reading the file.
    pub fn of(found: &Metadata) -> Option<Self> {
        // The kernel's clock for files ticks at least every 10 ms, but some file systems count in one or two seconds.
        let tick = if found.ctime_nsec() == 0 { Duration::from_secs(3) } else { Duration::from_millis(25) };
        let changed = UNIX_EPOCH + Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
        let has_settled = SystemTime::now().duration_since(changed).is_ok_and(|age| age > tick);
        has_settled.then(|| Self(found.dev(), found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    }
}

#[derive(Default)]
struct Kept {
    by_name: HashMap<String, (Version, Arc<Source>)>,
    bytes: usize,
}

/// `name` is what errors call the file.
pub fn read(file: &Path, found: &Metadata, name: &str, secret: bool, limit: usize) -> Result<Arc<Source>> {
    static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if found.len() > limit as u64 {
        let message = format!("{name} is too large to render: the limit is {limit} bytes");
        return Err(Diagnostic::error("limit", message).hint("`text_bytes` in `rocksalt_limits` sets it").into());
    }
    let version = Version::of(found);
    if let Some((known, source)) = kept().by_name.get(name)
        && Some(*known) == version
        && source.is_secret() == secret
    {
        return Ok(Arc::clone(source));
    }
    let source = text::source(&std::fs::read(file).on(file)?, name, secret)?;
    // What the kernel makes up, as in /proc, has no size and changes with no sign.
    if let Some(version) = version.filter(|_| found.len() == source.text().len() as u64 && found.len() > 0) {
        let mut kept = kept();
        kept.bytes += source.text().len();
        kept.by_name.insert(name.to_owned(), (version, Arc::clone(&source)));
        if kept.bytes > MAX_BYTES {
            *kept = Kept::default();
        }
    }
    Ok(source)
}
