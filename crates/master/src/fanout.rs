//! Hands the same bytes to many connections, each at its own pace.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;

use crate::lock;

/// A reader this far behind is cut off. Queues share their messages, so this also bounds them all together.
const MAX_QUEUED_BYTES: usize = 256 << 20;
const MAX_QUEUED_MESSAGES: usize = 100_000;

/// `Who` tells readers apart.
pub struct Fanout<Who>(Mutex<Vec<Reader<Who>>>);

struct Reader<Who> {
    who: Who,
    sender: mpsc::Sender<Arc<[u8]>>,
    queued_bytes: Arc<AtomicUsize>,
}

pub struct Queue {
    receiver: mpsc::Receiver<Arc<[u8]>>,
    queued_bytes: Arc<AtomicUsize>,
}

impl<Who> Default for Fanout<Who> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Who> Fanout<Who> {
    pub fn join(&self, who: Who) -> Queue {
        let ((sender, receiver), queued_bytes) = (mpsc::channel(MAX_QUEUED_MESSAGES), Arc::default());
        let mut readers = lock(&self.0);
        if readers.len() == readers.capacity() {
            readers.retain(|reader| !reader.sender.is_closed());
        }
        readers.push(Reader { who, sender, queued_bytes: Arc::clone(&queued_bytes) });
        Queue { receiver, queued_bytes }
    }

    pub fn readers(&self) -> usize {
        lock(&self.0).iter().filter(|reader| !reader.sender.is_closed()).count()
    }

    /// `message` is made only if someone is to get it.
    pub fn send(&self, is_for: impl Fn(&Who) -> bool, message: impl FnOnce() -> Arc<[u8]>) {
        let message = std::cell::LazyCell::new(message);
        lock(&self.0).retain(|reader| {
            let has_room = || reader.queued_bytes.fetch_add(message.len(), Ordering::Relaxed) < MAX_QUEUED_BYTES;
            !is_for(&reader.who) || (has_room() && reader.sender.try_send(Arc::clone(&message)).is_ok())
        });
    }
}

impl Queue {
    pub fn is_cut_off(&self) -> bool {
        self.receiver.is_closed()
    }

    /// `None` once this reader has been cut off.
    pub async fn next(&mut self) -> Option<Arc<[u8]>> {
        let message = self.receiver.recv().await?;
        self.queued_bytes.fetch_sub(message.len(), Ordering::Relaxed);
        Some(message)
    }
}
