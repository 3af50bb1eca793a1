//! What waits for one returner. An event stays until the returner has taken it, also across a restart.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use rocksalt_core::{Config, Error, Result};
use rocksalt_host::files::{self, Access};
use rocksalt_wire::events::{Decoder, Event};

use super::job_cache::Entry;
use crate::lock;

const MAX_BYTES: usize = 256 << 20;
/// Of one call, unless a single event is larger.
const MAX_BATCH_BYTES: usize = 16 << 20;
const FOLDER: &str = "rocksalt-outbox-1";

/// An event as the bus sends it, which takes less memory than its values, and a known amount.
pub type Frame = Arc<[u8]>;

#[derive(Clone, Copy)]
pub struct Batching {
    pub least: usize,
    pub most: usize,
    /// How long an event may wait for its batch to fill.
    pub patience: Option<Duration>,
}

impl Batching {
    pub const SINGLY: Self = Self { least: 1, most: 1, patience: None };
}

pub struct Outbox {
    pub setting: &'static str,
    pub returner: String,
    capacity: usize,
    file: PathBuf,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Entry, Frame, Instant)>,
    bytes: usize,
    dropped: u64,
    /// Of those, the ones that found no room since the queue was last empty.
    overflowed: u64,
    is_failing: bool,
    is_closed: bool,
    has_file: bool,
}

pub struct Status {
    pub waiting: usize,
    pub dropped: u64,
    pub is_failing: bool,
}

impl fmt::Display for Outbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The {} '{}'", self.setting, self.returner)
    }
}

pub fn event_in(frame: &[u8]) -> Result<Event> {
    let mut decoder = Decoder::new(usize::MAX);
    decoder.feed(frame);
    decoder.next_event().ok().flatten().ok_or_else(|| Error::exception("ValueError", "the event has too many values"))
}

impl Outbox {
    pub(super) fn new(config: &Config, setting: &'static str, returner: &str, capacity: usize) -> Self {
        let file = config.path("cachedir").join(FOLDER).join(format!("{setting}-{}", returner.replace('/', "_")));
        Self {
            setting,
            returner: returner.to_owned(),
            capacity,
            file,
            queue: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    pub fn status(&self) -> Status {
        let queue = lock(&self.queue);
        Status { waiting: queue.waiting.len(), dropped: queue.dropped, is_failing: queue.is_failing }
    }

    /// What does not fit is dropped, since waiting for room would stall the master.
    pub(super) fn push(&self, entry: Entry, frame: Frame, tag: &str) {
        let mut queue = lock(&self.queue);
        if queue.waiting.len() < self.capacity && queue.bytes < MAX_BYTES {
            queue.bytes += frame.len();
            queue.waiting.push_back((entry, frame, Instant::now()));
            return self.changed.notify_all();
        }
        queue.dropped += 1;
        queue.overflowed += 1;
        if queue.overflowed.is_power_of_two() {
            let count = queue.overflowed;
            log::error!("{self} has a full queue, so it misses {tag} ({count} so far). See rocksalt_returner_queue");
        }
    }

    /// Waits for the oldest events to make a batch. They stay in the queue.
    pub(super) fn next_batch(&self, batching: Batching) -> Vec<Frame> {
        let mut queue = lock(&self.queue);
        loop {
            let waited = queue.waiting.front().map(|(.., since)| since.elapsed());
            let left = batching.patience.zip(waited).map(|(patience, waited)| patience.saturating_sub(waited));
            let is_full = queue.waiting.len() >= batching.least || queue.bytes >= MAX_BATCH_BYTES;
            if waited.is_some() && (is_full || queue.is_closed || left == Some(Duration::ZERO)) {
                break;
            }
            queue = self.wait(queue, left.unwrap_or(Duration::MAX));
        }
        let mut bytes = 0;
        let frames = queue.waiting.iter().take(batching.most).map(|(_, frame, _)| Arc::clone(frame));
        let fits = |frame: &Frame| {
            bytes += frame.len();
            bytes - frame.len() < MAX_BATCH_BYTES
        };
        frames.take_while(fits).collect()
    }

    fn wait<'a>(&self, queue: MutexGuard<'a, Queue>, longest: Duration) -> MutexGuard<'a, Queue> {
        self.changed.wait_timeout(queue, longest).unwrap_or_else(PoisonError::into_inner).0
    }

    /// The newest entry of the same kind as the oldest, past the first `skipped`, and its position.
    pub(super) fn newest_alike(&self, skipped: usize) -> Option<(usize, Frame)> {
        let queue = lock(&self.queue);
        let (kind, ..) = queue.waiting.front()?;
        let (position, (_, frame, _)) =
            queue.waiting.iter().enumerate().skip(skipped).rfind(|(_, each)| each.0 == *kind)?;
        Some((position, Arc::clone(frame)))
    }

    /// Only the returner's own thread removes, so the positions that it knows stay true.
    pub(super) fn remove(&self, positions: Range<usize>, is_dropped: bool) {
        let mut queue = lock(&self.queue);
        queue.dropped += u64::from(is_dropped);
        let freed: usize = queue.waiting.drain(positions).map(|(_, frame, _)| frame.len()).sum();
        queue.bytes -= freed;
        if !queue.waiting.is_empty() {
            return;
        }
        queue.waiting.shrink_to(64);
        if let missed @ 1.. = std::mem::take(&mut queue.overflowed) {
            log::error!("{self} has caught up. It missed {missed} while its queue was full");
        }
        if std::mem::take(&mut queue.has_file) {
            _ = fs::remove_file(&self.file);
        }
        self.changed.notify_all();
    }

    pub(super) fn set_failing(&self, is_failing: bool) {
        lock(&self.queue).is_failing = is_failing;
    }

    /// From now on, no event waits for its batch to fill.
    pub(super) fn close(&self) {
        lock(&self.queue).is_closed = true;
        self.changed.notify_all();
    }

    pub(super) fn save_rest(&self, deadline: Instant) {
        let mut queue = lock(&self.queue);
        while !queue.waiting.is_empty() && !queue.is_failing && Instant::now() < deadline {
            queue = self.wait(queue, deadline.saturating_duration_since(Instant::now()));
        }
        let (count, private) = (queue.waiting.len(), Access { mode: Some(0o600), ..Access::default() });
        if count == 0 {
            return;
        }
        let frames: Vec<&[u8]> = queue.waiting.iter().map(|(_, frame, _)| &**frame).collect();
        let folder = self.file.parent().map_or(Ok(()), files::create_dirs);
        match folder.and_then(|()| files::write_durably(&self.file, &frames.concat(), private)) {
            Ok(()) => log::warn!("{self} has {count} waiting, which are kept for the next start"),
            Err(error) => log::error!("{self} misses the {count} that were waiting: {error}"),
        }
        queue.has_file = true;
    }

    /// What the last stop left. The file stays until the queue has been empty once.
    pub(super) fn saved(&self) -> impl Iterator<Item = Event> {
        let mut decoder = Decoder::new(0);
        let complain =
            move |error: &dyn fmt::Display| log::error!("{self} misses what is in {}: {error}", self.file.display());
        match fs::read(&self.file) {
            Ok(frames) => {
                decoder.feed(&frames);
                lock(&self.queue).has_file = true;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => complain(&error),
        }
        std::iter::from_fn(move || decoder.next_event().inspect_err(|error| complain(error)).ok().flatten())
    }
}
