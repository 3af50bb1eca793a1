//! `salt.wait_for_event`.
//!
//! A minion may be back before the state that restarted it has ended. So an orchestration listens from its first
//! step on, and an early event counts unless a later step has sent its minion a job.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rocksalt_client::{Bus, Heard, seconds};
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Args, Dispatch, Error, IoContext, Outcome, Result, State, StateCall, Value, map};
use rocksalt_pycompat::fnmatch;
use rocksalt_wire::events::Event;

const MAX_KEPT_EVENTS: usize = 100_000;
const POLL: Duration = Duration::from_millis(20);

/// In [`Dispatch::memo`].
#[derive(Default)]
pub struct Backlog {
    inbox: Arc<Mutex<Inbox>>,
    is_listening: Cell<bool>,
    /// When each minion was last sent a job.
    sent: RefCell<HashMap<String, Instant>>,
}

#[derive(Default)]
struct Inbox {
    patterns: BTreeSet<String>,
    events: VecDeque<(Instant, Event)>,
}

impl Inbox {
    fn keep_if_wanted(&mut self, event: Event) {
        if self.patterns.iter().any(|pattern| fnmatch::matches(&event.tag, pattern)) {
            if self.events.len() >= MAX_KEPT_EVENTS {
                self.events.pop_front();
            }
            self.events.push_back((Instant::now(), event));
        }
    }
}

fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps from now on the events that any state of this run will wait for.
pub fn listen_ahead(call: &StateCall<'_>) -> Rc<Backlog> {
    let backlog = call.cx.memo().get::<Backlog>();
    let waits = call.chunks.iter().filter(|low| low.str("fun") == Some("wait_for_event"));
    for pattern in waits.filter_map(|low| low.str("name")) {
        // The state that waits will say so.
        backlog.listen(call.cx, pattern).unwrap_or_else(|error| log::debug!("Not listening ahead: {error}"));
    }
    backlog
}

impl Backlog {
    pub fn note_job<'a>(&self, minions: impl Iterator<Item = &'a Value>, sent: Instant) {
        self.sent.borrow_mut().extend(minions.map(|minion| (minion.to_string(), sent)));
    }

    fn listen(&self, cx: &dyn Dispatch, pattern: &str) -> Result<()> {
        lock(&self.inbox).patterns.insert(pattern.to_owned());
        if self.is_listening.get() {
            return Ok(());
        }
        let (mut bus, inbox) = (Bus::connect(&cx.opts().path("sock_dir"))?, Arc::downgrade(&self.inbox));
        let collect = move || {
            loop {
                let heard = bus.listen(Instant::now() + Duration::from_secs(1));
                let Some(inbox) = inbox.upgrade() else { return };
                if let Heard::Event(event) = heard {
                    lock(&inbox).keep_if_wanted(event);
                }
            }
        };
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(collect).on("a thread")?;
        self.is_listening.set(true);
        Ok(())
    }

    /// The events of jobs are the orchestration's own doing, so only those count that come while it waits.
    fn counts(&self, event: &Event, came: Instant, waiting_since: Instant) -> bool {
        let sent = event.data.str("id").and_then(|minion| self.sent.borrow().get(minion).copied());
        let is_of_job = event.tag.starts_with("salt/job/") || event.tag.starts_with("salt/run/");
        came >= waiting_since || (!is_of_job && sent.is_none_or(|sent| came >= sent))
    }
}

/// Waits until events whose tags fit the glob `name` have come from all of `id_list`.
#[derive(Args)]
pub struct WaitForEvent {
    name: String,
    id_list: Vec<Value>,
    /// The key of an event's data that says whom it is from.
    #[arg(default = "id")]
    event_id: String,
    /// In seconds.
    #[arg(default = 300.0)]
    timeout: f64,
    #[arg(default = "master")]
    node: String,
}

impl WaitForEvent {
    fn senders<'a>(&self, event: &'a Event) -> &'a [Value] {
        let direct = event.data.get(&self.event_id).filter(|named| !named.is_none());
        direct.or_else(|| event.data.get("data")?.get(&self.event_id)).map(Value::one_or_many).unwrap_or_default()
    }
}

impl State for WaitForEvent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        if call.test {
            return Ok(Outcome::pending(format!("Orchestration would wait for event '{}'", self.name)));
        }
        if self.node != "master" {
            return Err(Error::unsupported(format!("the event bus of the node '{}'", self.node)).at(call.span("node")));
        }
        let (started, backlog) = (Instant::now(), listen_ahead(call));
        backlog.listen(call.cx, &self.name)?;
        let limit = seconds(Some(&self.timeout.into())).unwrap_or_default();
        let (mut awaited, mut seen) = (self.id_list.clone(), Vec::new());
        let outcome = loop {
            lock(&backlog.inbox).events.retain(|(came, event)| {
                let before = seen.len();
                if fnmatch::matches(&event.tag, &self.name) && backlog.counts(event, *came, started) {
                    seen.extend(awaited.extract_if(.., |id| self.senders(event).contains(id)));
                }
                seen.len() == before
            });
            if awaited.is_empty() {
                break Outcome::success(format!("All events seen in {} seconds.", started.elapsed().as_secs_f64()));
            }
            if started.elapsed() >= limit {
                log::error!("No event '{}' came from {}", self.name, Value::from(awaited));
                break Outcome::failure("Timeout value reached.");
            }
            std::thread::sleep(POLL);
        };
        Ok(if seen.is_empty() { outcome } else { outcome.changes(map! { "minions_seen" => seen }) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_of_the_wanted_events_are_kept() {
        let mut inbox = Inbox { patterns: ["up/*".to_owned()].into(), ..Inbox::default() };
        for tag in (0..=100_000).map(|number| format!("up/{number}")).chain(["other".to_owned()]) {
            inbox.keep_if_wanted(Event { tag, data: Default::default() });
        }
        assert_eq!((inbox.events.len(), &*inbox.events[0].1.tag), (100_000, "up/1"));
    }
}
