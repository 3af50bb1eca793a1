//! The event bus: who hears what.

use std::sync::OnceLock;
use std::time::Duration;

use rocksalt_core::Map;
use rocksalt_wire::events::Event;

use crate::cluster::{Outbox, Waiting};
use crate::fanout::{Fanout, Queue};
use crate::reactor::{self, Reactor};

/// Each listener is root or the master's user (`None`), or else a user of `publisher_acl`.
#[derive(Default)]
pub struct Bus {
    listeners: Fanout<Option<String>>,
    /// To the other masters, if there may be any.
    outbox: OnceLock<Outbox>,
    pub reactor: Reactor,
    pub returners: crate::returners::Returners,
    pub metrics: crate::metrics::Metrics,
}

impl Bus {
    pub fn listen(&self, limited_user: Option<String>) -> Queue {
        self.listeners.join(limited_user)
    }

    pub fn fire(&self, tag: impl Into<String>, data: Map) {
        self.pass_on(&Event::new(tag, data), None);
    }

    /// For an event that was fired on this master. Among several, reactors take it from the shared log.
    pub fn pass_on(&self, event: &Event, started_by: Option<&str>) {
        self.tell_of_own(event, started_by);
        match self.outbox.get().filter(|_| !reactor::is_question(&event.tag)) {
            Some(outbox) => outbox.push(event, started_by),
            None => self.reactor.hear(event, None),
        }
    }

    /// Only the master on which an event was fired returns and counts it, so that this is done once.
    pub fn tell_of_own(&self, event: &Event, started_by: Option<&str>) {
        self.tell_listeners(event, started_by);
        self.returners.hear(event);
        self.metrics.hear(event);
    }

    /// Whether anything here would notice another master's event.
    pub fn has_ear_for(&self, tag: &str) -> bool {
        self.listeners.readers() > 0 || self.reactor.has_rule_for(tag)
    }

    pub fn open_outbox(&self) -> Waiting {
        let (outbox, waiting) = Outbox::new();
        self.outbox.get_or_init(|| outbox);
        waiting
    }

    /// Gives the last events some time to reach the other masters.
    pub fn finish(&self, limit: Duration) {
        self.outbox.get().inspect(|outbox| outbox.finish(limit));
    }

    /// A user of `publisher_acl` hears only of the jobs that they `started`.
    pub fn tell_listeners(&self, event: &Event, started_by: Option<&str>) {
        self.listeners.send(|user| user.is_none() || user.as_deref() == started_by, || event.bare().into());
    }
}
