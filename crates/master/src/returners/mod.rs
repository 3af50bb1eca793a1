//! `event_return`, `master_job_cache` and `ext_job_cache`: what the master itself hands to returners.
//!
//! All three are fed from the bus. Each returner has an outbox and a thread, so that none holds up anything else.

mod courier;
mod job_cache;
mod outbox;

use std::cell::LazyCell;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use job_cache::{Entry, JobCache};
pub use outbox::Outbox;
use outbox::{Batching, Frame};
use rocksalt_client::seconds;
use rocksalt_core::{Config, Error, FromValue, Map, Plugin, Result};
use rocksalt_pycompat::fnmatch;
use rocksalt_runners::job_caches::named_by;
use rocksalt_wire::events::Event;

use crate::Master;

/// Unless `rocksalt_returner_queue` says otherwise.
const MAX_WAITING: usize = 100_000;
/// What a built-in returner gets in one call, if so many events are waiting anyway.
const BACKLOG_BATCH: usize = 500;

#[derive(Default)]
pub struct Returners(OnceLock<Vec<Arc<Destination>>>);

struct Destination {
    role: Role,
    outbox: Outbox,
}

enum Role {
    Events { whitelist: Vec<String>, blacklist: Vec<String> },
    JobCache(JobCache),
}

impl Role {
    /// `None` if the event is not for this returner.
    fn entry_for(&self, tag: &str) -> Option<Entry> {
        match self {
            Self::JobCache(cache) => cache.entry_for(tag),
            Self::Events { whitelist, blacklist } => {
                let is_in = |globs: &[String]| globs.iter().any(|glob| fnmatch::matches(tag, glob));
                ((whitelist.is_empty() || is_in(whitelist)) && !is_in(blacklist)).then_some(Entry::Event)
            }
        }
    }
}

impl Destination {
    fn offer(&self, tag: &str, frame: impl FnOnce() -> Frame) {
        if let Some(entry) = self.role.entry_for(tag) {
            self.outbox.push(entry, frame(), tag);
        }
    }
}

impl Returners {
    /// Takes an event that was fired on this master. It never waits.
    pub fn hear(&self, event: &Event) {
        let frame = LazyCell::new(|| Frame::from(event.bare()));
        self.0.get().into_iter().flatten().for_each(|destination| destination.offer(&event.tag, || frame.clone()));
    }

    pub fn outboxes(&self) -> impl Iterator<Item = &Outbox> {
        self.0.get().into_iter().flatten().map(|destination| &destination.outbox)
    }

    /// What the returners have not taken after `grace` is kept for the next start.
    pub fn finish(&self, grace: Duration) {
        let deadline = Instant::now() + grace;
        self.outboxes().for_each(Outbox::close);
        self.outboxes().for_each(|outbox| outbox.save_rest(deadline));
    }
}

/// With an `ext_job_cache`, it is the minions that write to it.
pub fn name_external_cache(config: &Config, load: &mut Map) {
    for cache in named_by(config, "ext_job_cache") {
        let mut names: Vec<_> = load.str("ret").unwrap_or_default().split(',').collect();
        names.retain(|name| !name.is_empty() && *name != cache);
        names.push(&cache);
        load.insert("ret", names.join(","));
    }
}

fn is_built_in(name: &str) -> bool {
    rocksalt_plugins::table(Plugin::Returner).iter().any(|module| module.name == name)
}

fn setting<T: FromValue>(config: &Config, name: &str) -> Result<Option<T>> {
    let invalid = || Error::invocation(format!("the setting '{name}' must be {}", T::EXPECTED)).at(config.span(name));
    config.get(name).filter(|value| value.is_truthy()).map(|value| T::from_value(value).ok_or_else(invalid)).transpose()
}

pub fn start(master: &Arc<Master>) -> Result<()> {
    let config = &master.config;
    let list = |name| setting::<Vec<String>>(config, name).map(Option::unwrap_or_default);
    let capacity = setting(config, "rocksalt_returner_queue")?.unwrap_or(MAX_WAITING).max(1);
    let mut destinations = Vec::new();
    let mut add = |setting: &'static str, name: &str, role, batching| {
        let destination = Arc::new(Destination { role, outbox: Outbox::new(config, setting, name, capacity) });
        for event in destination.outbox.saved() {
            destination.offer(&event.tag, || event.bare().into());
        }
        destinations.push(Arc::clone(&destination));
        master.spawn(setting, move |master| courier::deliver_all(master, &destination, batching))
    };
    for name in list("event_return")? {
        let (whitelist, blacklist) = (list("event_return_whitelist")?, list("event_return_blacklist")?);
        let least = setting(config, "event_return_queue")?.unwrap_or(1).clamp(1, capacity.div_ceil(2));
        let most = if is_built_in(&name) { least.max(BACKLOG_BATCH) } else { least };
        let batching = Batching { least, most, patience: seconds(config.get("event_return_queue_max_seconds")) };
        add("event_return", &name, Role::Events { whitelist, blacklist }, batching)?;
    }
    let (own, external) = (named_by(config, "master_job_cache"), named_by(config, "ext_job_cache"));
    let takes_returns = config.flag("job_cache") && external.is_empty();
    for name in &own {
        add("master_job_cache", name, Role::JobCache(JobCache { takes_returns }), Batching::SINGLY)?;
        job_cache::keep_clean(master, name.clone())?;
    }
    for name in external.iter().filter(|name| !own.contains(name)) {
        add("ext_job_cache", name, Role::JobCache(JobCache { takes_returns }), Batching::SINGLY)?;
    }
    master.bus.returners.0.get_or_init(|| destinations);
    if config.flag("event_return") {
        master.bus.fire("salt/event_listen/start", Map::new());
    }
    Ok(())
}
