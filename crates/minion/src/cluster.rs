//! Asking for missed jobs, and what a minion may count on where its masters share a store.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rocksalt_core::{Map, MasterLink, Result, Value, map};

use crate::link::{self, Link};

/// As long as those masters keep a job on offer for a minion that has lost its own.
const ASKED_FOR: Duration = Duration::from_secs(300);
/// Connecting to several masters within this time is one start.
const ONE_START: Duration = Duration::from_secs(30);

/// The name that all masters on one store give.
pub fn name_at(link: &Link) -> Option<String> {
    link.credentials()?.cluster.clone()
}

/// Whether an event for all masters goes to this one. Of those that share a store, one tells the others.
pub fn takes_events<'a>(link: &Link, all: impl Iterator<Item = &'a Link>) -> bool {
    let Some(name) = name_at(link) else { return true };
    let sharing = all.filter(|other| name_at(other).as_ref() == Some(&name));
    sharing.min_by_key(|other| !other.is_attached.load(Ordering::Relaxed)).is_none_or(|one| std::ptr::eq(one, link))
}

/// The jobs that are on offer to this minion, for when it has just connected.
pub fn offers(link: &Link) -> Result<Vec<Map>> {
    static FIRST_ATTACHED: OnceLock<Instant> = OnceLock::new();
    let (attached, started) = (FIRST_ATTACHED.get_or_init(Instant::now), Instant::now());
    if !link.credentials().is_some_and(|credentials| credentials.offers_jobs) {
        return Ok(Vec::new());
    }
    loop {
        match link.request("_rocksalt_offers", map! { "attached_seconds" => attached.elapsed().as_secs() }) {
            // The database may have gone since the sign-in.
            Err(error) if link::is_unreachable(&error) && name_at(link).is_some() && started.elapsed() < ASKED_FOR => {}
            reply => {
                let reply = reply?;
                let jobs = reply.get("jobs").map(Value::one_or_many).unwrap_or_default();
                return Ok(jobs.iter().filter_map(Value::as_map).cloned().collect());
            }
        }
    }
}

/// Calls `announce` with whether this start is old news, which another master of the same store has passed on.
pub fn announce_start(link: &Link, announce: impl FnOnce(bool) -> Result<()>) -> Result<()> {
    /// For each store, the masters that were last told, and when.
    static TOLD: Mutex<BTreeMap<String, (Vec<String>, Instant)>> = Mutex::new(BTreeMap::new());
    let Some(name) = name_at(link) else { return announce(false) };
    let mut told = crate::lock(&TOLD);
    if told.get(&name).is_some_and(|(masters, when)| masters != link.masters() && when.elapsed() < ONE_START) {
        return announce(true);
    }
    announce(false).map(|()| drop(told.insert(name, (link.masters().to_vec(), Instant::now()))))
}
