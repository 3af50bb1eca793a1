//! Being one of several masters on a shared store.
//!
//! Jobs and the events of returns are committed to the store's log together with what they tell of, and every master,
//! the writer too, acts on them as it reads them there. So all see one order, and none depends on the writer staying up.

mod inbox;
mod outbox;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
pub use outbox::{Outbox, Waiting};
use rocksalt_client::presence;
use rocksalt_core::store::Job;
use rocksalt_core::{Config, Error, FromValue, Map, Result};
use rocksalt_fleet::{identity, move_store};
use rocksalt_store::{Message, PostgresStore};
use rocksalt_wire::events::Event;

use crate::{Master, lock};

/// How long after its time a job still goes to a minion from which the loss of a master or of the database kept it.
const CATCH_UP: Duration = Duration::from_secs(300);
/// How long sessions go on without their keys being checked, so that a restart of the database fails no running state.
const UNCHECKED_FOR: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(500);

pub struct Cluster {
    pub store: Arc<PostgresStore>,
    started: Instant,
    /// When the log was last read.
    in_touch: Mutex<Instant>,
    /// Known once this master is sure that it has the others' key pair.
    name: OnceLock<String>,
}

impl Cluster {
    /// `None` for a master that is alone. One that has its key pair starts without the database.
    pub fn join(config: &Config) -> Result<Option<Self>> {
        let Some(store) = rocksalt_store::shared(config) else { return Ok(None) };
        let started = Instant::now();
        let cluster = Self { store, started, in_touch: started.into(), name: OnceLock::new() };
        if cluster.store.absence()?.is_none() {
            cluster.name(config)?;
            move_store::warn_of_keys_left_behind(config, &cluster.store)?;
        }
        Ok(Some(cluster))
    }

    /// What tells minions that two masters share a store. No minion is welcomed without it.
    pub fn name(&self, config: &Config) -> Result<&str> {
        if let Some(name) = self.name.get() {
            return Ok(name);
        }
        identity::agree_on_keys(config, &self.store)?;
        let name = self.store.setting("cluster")?.unwrap_or_default();
        Ok(self.name.get_or_init(|| name))
    }

    pub fn was_just_in_touch(&self) -> bool {
        lock(&self.in_touch).elapsed() < UNCHECKED_FOR
    }

    /// Has every master announce a job and send it. `false` if its id is taken, unless it `may_repeat`.
    pub fn publish(&self, job: &Job, events: &[Event], started_by: Option<&str>, may_repeat: bool) -> Result<bool> {
        let messages = |is_repeat| {
            let sent = Message::Job { load: job.load.clone(), started_by: started_by.map(String::from), is_repeat };
            events.iter().map(|event| untold(event.clone(), started_by)).chain([sent]).collect::<Vec<_>>()
        };
        let is_sent = self.store.add_job_with(job, &messages(false)).and_then(|is_new| match is_new {
            false if may_repeat => self.store.append(&messages(true)).map(|()| true),
            is_new => Ok(is_new),
        });
        is_sent.map_err(|error| Error::command(format!("The job {} may or may not be sent: {error}", job.jid)))
    }

    /// Whether this master is the one to react to an entry of the log. Waits for a database that is away.
    pub fn is_ours(&self, entry: i64) -> bool {
        persist("Reactions wait", || self.store.claim_entry(entry))
    }
}

/// An event that listeners hear once it is in the log.
pub fn untold(event: Event, started_by: Option<&str>) -> Message {
    Message::Event { event, started_by: started_by.map(String::from), is_told: false }
}

/// The time from which offers count. A minion says for how long it has been attached to one master or another.
pub fn offers_since(master: &Master, request: &Map) -> Timestamp {
    let attached = request.get("attached_seconds").and_then(u64::from_value).filter(|_| master.cluster.is_some());
    Timestamp::now() - Duration::from_secs(attached.unwrap_or(0)).min(CATCH_UP)
}

pub fn start(master: &Arc<Master>) -> Result<()> {
    let Some(cluster) = master.cluster.clone() else { return Ok(()) };
    let (writing, reporting, waiting) = (Arc::clone(&cluster), Arc::clone(&cluster), master.bus.open_outbox());
    master.spawn("cluster-in", move |master| inbox::keep_reading(master, &cluster))?;
    master.spawn("cluster-out", move |_| waiting.keep_writing(&writing.store))?;
    master.spawn("cluster-presence", move |master| {
        loop {
            let peers: Vec<_> = presence::peers(&master.config).into_iter().collect();
            reporting.store.report(&peers).unwrap_or_else(|error| log::debug!("Could not report presence: {error}"));
            std::thread::sleep(PostgresStore::REPORT_INTERVAL);
        }
    })
}

/// Tries until it works, and logs each new cause of failure.
fn persist<T>(consequence: &str, mut work: impl FnMut() -> Result<T>) -> T {
    let mut last_failure: Option<Error> = None;
    loop {
        match work() {
            Ok(done) => return done,
            Err(error) if last_failure.as_ref().is_some_and(|last| last.message() == error.message()) => {}
            Err(error) => {
                log::error!("{consequence} until the store is back: {error}");
                last_failure = Some(error);
            }
        }
        std::thread::sleep(RETRY);
    }
}
