//! Asking for missed jobs, and what a minion may count on where its masters share a store.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rocksalt_core::{Map, MasterLink, Result, Value, map};

use crate::link::{self, Link};

/// As long as those masters keep a job on offer for a minion that has lost its own.
const ASKED_FOR: Duration = Duration::from_secs(300);

/// The name that all masters on one store give.
pub fn name_at(link: &Link) -> Option<String> {
    link.credentials()?.cluster.clone()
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
