//! Acting on the shared log, entry by entry.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use rocksalt_core::{Jid, Map, Result};
use rocksalt_store::{Entry, Message};

use super::{CATCH_UP, Cluster, persist};
use crate::{Master, lock};

/// The log is read this often even if nothing is announced, which shows a connection that has died in silence.
const QUIET: Duration = Duration::from_secs(5);

pub fn keep_reading(master: &Master, cluster: &Cluster) {
    let mut follower = cluster.store.follow(cluster.started);
    loop {
        let mut tries = 0;
        let entries = persist("Jobs and events wait", || {
            tries += 1;
            follower.read(QUIET, |tag, is_own| is_own || master.bus.has_ear_for(tag))
        });
        if tries > 1 {
            log::warn!("The store is back");
        }
        *lock(&cluster.in_touch) = Instant::now();
        for entry in entries {
            act(master, entry)
                .unwrap_or_else(|error| log::error!("An entry of the shared log is passed over: {error}"));
        }
    }
}

fn act(master: &Master, Entry { number, is_own, age, message }: Entry) -> Result<()> {
    match message {
        Message::Event { event, started_by, is_told } => {
            match (is_own, is_told) {
                (true, true) => {}
                (true, false) => master.bus.tell_of_own(&event, started_by.as_deref()),
                (false, _) => master.bus.tell_listeners(&event, started_by.as_deref()),
            }
            master.bus.reactor.hear(&event, Some(number));
            Ok(())
        }
        Message::Job { load, started_by, is_repeat } => send(master, load, started_by, is_repeat, age),
        Message::KeyRemoved => master.jobs.change_key(),
        Message::Gap => {
            log::error!("Some jobs and events of the other masters are missed: the store no longer has them");
            master.jobs.change_key()
        }
    }
}

fn send(master: &Master, load: Map, started_by: Option<String>, is_repeat: bool, age: Duration) -> Result<()> {
    let jid = Jid::new(load.str("jid").unwrap_or_default())?;
    if age > CATCH_UP && master.store.job(&jid)?.and_then(|job| job.offered_until) < Some(Timestamp::now() - CATCH_UP) {
        log::error!("The job {jid} is not sent to this master's minions: it is {} seconds old", age.as_secs());
        return Ok(());
    }
    master.jobs.remember(&jid, &load, started_by, is_repeat);
    master.jobs.broadcast(master, load)
}
