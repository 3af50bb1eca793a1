//! An estimate of the memory that this thread's objects hold.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// Shorter strings cost less than the limit on work lets a template spend on them.
const SHORTEST_COUNTED: usize = 128;
const SWEEP_AFTER: usize = 1 << 20;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
    static STRINGS: RefCell<Option<Strings>> = const { RefCell::new(None) };
}

/// In bytes.
#[inline]
pub(super) fn held() -> usize {
    HELD.get()
}

/// Counts some bytes for as long as it lives.
#[derive(Default)]
pub(crate) struct Held(Cell<usize>);

impl Held {
    pub(crate) fn new(bytes: usize) -> Self {
        let held = Self::default();
        held.set(bytes);
        held
    }

    #[inline]
    pub(crate) fn set(&self, bytes: usize) {
        HELD.set(HELD.get() - self.0.replace(bytes) + bytes);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// A shared string gives no sign when it is dropped, so the render keeps a share of each, and now and then sweeps
/// out those that nothing else holds.
#[derive(Default)]
struct Strings {
    kept: Vec<Arc<str>>,
    /// The size of those that outlived the last sweep.
    alive: Held,
    added: usize,
}

pub(super) fn start_counting_strings() {
    STRINGS.set(Some(Strings::default()));
}

pub(super) fn stop_counting_strings() {
    STRINGS.take();
}

/// Counts a new string.
#[inline]
pub(crate) fn counted(text: Arc<str>) -> Arc<str> {
    if text.len() >= SHORTEST_COUNTED {
        STRINGS.with_borrow_mut(|strings| strings.iter_mut().for_each(|strings| strings.add(&text)));
    }
    text
}

impl Strings {
    fn add(&mut self, text: &Arc<str>) {
        self.kept.push(Arc::clone(text));
        self.added += text.len();
        if self.added > SWEEP_AFTER + self.alive.0.get() / 8 {
            self.kept.retain(|text| Arc::strong_count(text) > 1);
            self.alive.set(self.kept.iter().map(|text| text.len()).sum());
            self.added = 0;
        }
    }
}
