//! The event bus: who hears what.

use rocksalt_core::Map;
use rocksalt_wire::events::Event;

use crate::fanout::{Fanout, Queue};

/// Each listener is root or the master's user (`None`), or else a user of `publisher_acl`.
#[derive(Default)]
pub struct Bus(Fanout<Option<String>>);

impl Bus {
    pub fn listen(&self, limited_user: Option<String>) -> Queue {
        self.0.join(limited_user)
    }

    pub fn fire(&self, tag: impl Into<String>, data: Map) {
        self.pass_on(&Event::new(tag, data), None);
    }

    /// A user of `publisher_acl` hears only of the jobs that they `started`.
    pub fn pass_on(&self, event: &Event, started_by: Option<&str>) {
        self.0.send(|user| user.is_none() || user.as_deref() == started_by, || event.bare().into());
    }
}
