//! The events that were fired on this master, on their way to the shared log.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rocksalt_store::{Message, PostgresStore};
use rocksalt_wire::events::Event;

use super::persist;

const MAX_WAITING_BYTES: usize = 64 << 20;
const MAX_BATCH: usize = 1000;

pub struct Outbox {
    sender: mpsc::Sender<Vec<u8>>,
    bytes: Arc<AtomicUsize>,
    dropped: AtomicU64,
}

/// The other end of an [`Outbox`].
pub struct Waiting {
    receiver: mpsc::Receiver<Vec<u8>>,
    bytes: Arc<AtomicUsize>,
}

impl Outbox {
    pub fn new() -> (Self, Waiting) {
        let ((sender, receiver), bytes) = (mpsc::channel(), Arc::default());
        (Self { sender, bytes: Arc::clone(&bytes), dropped: AtomicU64::default() }, Waiting { receiver, bytes })
    }

    /// Never waits: what does not fit is dropped.
    pub fn push(&self, event: &Event, started_by: Option<&str>) {
        if self.bytes.load(Ordering::Relaxed) < MAX_WAITING_BYTES {
            let started_by = started_by.map(String::from);
            let message = Message::Event { event: event.clone(), started_by, is_told: true }.packed();
            self.bytes.fetch_add(message.len(), Ordering::Relaxed);
            let _ = self.sender.send(message);
            return;
        }
        let dropped = self.dropped.fetch_add(1, Ordering::Relaxed) + 1;
        if dropped.is_power_of_two() {
            log::error!(
                "Too many events wait for the store, so no reactor or other master hears of {:?} ({dropped} so far)",
                event.tag
            );
        }
    }

    /// For the daemon as it stops.
    pub fn finish(&self, limit: Duration) {
        let started = Instant::now();
        while self.bytes.load(Ordering::Relaxed) > 0 && started.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Waiting {
    pub fn keep_writing(self, store: &PostgresStore) {
        for (number, first) in (1..).zip(&self.receiver) {
            let batch: Vec<_> = [first].into_iter().chain(self.receiver.try_iter()).take(MAX_BATCH).collect();
            persist("This master's events wait", || store.append_once(number, &batch));
            self.bytes.fetch_sub(batch.iter().map(Vec::len).sum(), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn events_beyond_the_limit_are_dropped() {
        let ((outbox, waiting), event) = (Outbox::new(), Event::new("big", map! { "text" => "x".repeat(1 << 20) }));
        (0..70).for_each(|_| outbox.push(&event, None));
        assert_eq!((waiting.receiver.try_iter().count(), outbox.dropped.into_inner()), (64, 6));
    }
}
