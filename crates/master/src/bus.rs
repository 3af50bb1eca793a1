//! The event bus: who hears what.

use rocksalt_core::Map;
use rocksalt_wire::events::Event;

use crate::fanout::{Fanout, Queue};
use crate::reactor::Reactor;

/// Each listener is root or the master's user (`None`), or else a user of `publisher_acl`.
#[derive(Default)]
pub struct Bus {
    listeners: Fanout<Option<String>>,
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

    /// For an event that was fired on this master. Only those are reacted to, returned and counted, and so once.
    pub fn pass_on(&self, event: &Event, started_by: Option<&str>) {
        self.tell_listeners(event, started_by);
        self.reactor.hear(event);
        self.returners.hear(event);
        self.metrics.hear(event);
    }

    /// A user of `publisher_acl` hears only of the jobs that they `started`.
    pub fn tell_listeners(&self, event: &Event, started_by: Option<&str>) {
        self.listeners.send(|user| user.is_none() || user.as_deref() == started_by, || event.bare().into());
    }
}
