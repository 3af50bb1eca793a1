//! Holding or ending a run from outside, through a file that it reads before each state.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rocksalt_core::{Dispatch, Error, Map, Result, Value, function};

use super::turn::others;
use crate::cache;

const EVERY_STATE: &str = "__all__";
const POLL: Duration = Duration::from_millis(100);

/// The instructions for one job, by state ID.
#[derive(Clone)]
pub struct Pauses(PathBuf);

fn folder(cx: &dyn Dispatch) -> PathBuf {
    cx.opts().path("cachedir").join("state_pause")
}

impl Pauses {
    pub fn of(cx: &dyn Dispatch, jid: &str) -> Result<Self> {
        if jid.is_empty() || !jid.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(Error::invocation(format!("'{jid}' is not a job id")));
        }
        Ok(Self(folder(cx).join(jid)))
    }

    fn read(&self) -> Result<Map> {
        Ok(cache::read(&self.0)?.and_then(|all| all.as_map().cloned()).unwrap_or_default())
    }

    fn instruct(&self, state_id: Option<String>, detail: Option<(&str, Value)>) -> Result<()> {
        let mut all = self.read()?;
        if let Value::Map(details) = all.get_or_insert(state_id.as_deref().unwrap_or(EVERY_STATE), Map::new()) {
            details.extend(detail);
        }
        cache::write(&self.0, &all.into())
    }

    /// Waits while this chunk is paused. False if the run is to end here.
    pub fn wait_for_leave(&self, low: &Map) -> bool {
        let start = Instant::now();
        loop {
            let all = self
                .read()
                .inspect_err(|error| log::error!("Failed to read in pause data: {error}"))
                .unwrap_or_default();
            let Some(details) = low.get("__id__").and_then(|id| all.get(id)).or(all.get(EVERY_STATE)) else {
                return true;
            };
            if details
                .get("duration")
                .and_then(Value::as_float)
                .is_some_and(|limit| start.elapsed().as_secs_f64() > limit)
            {
                return true;
            }
            if details.get("kill").is_some() {
                return false;
            }
            std::thread::sleep(POLL);
        }
    }

    pub fn forget(&self) {
        if let Err(error) = cache::remove(&self.0) {
            log::debug!("Could not remove pause data: {error}");
        }
    }
}

/// Makes a running job wait before the state `state_id`, or before its next one, for `duration` seconds or until resumed.
#[function]
pub fn pause(cx: &dyn Dispatch, jid: &str, state_id: Option<String>, duration: Option<i64>) -> Result<()> {
    Pauses::of(cx, jid)?
        .instruct(state_id, duration.filter(|seconds| *seconds != 0).map(|seconds| ("duration", seconds.into())))
}

/// Makes a running job end before the state `state_id`, or before its next one.
#[function]
pub fn soft_kill(cx: &dyn Dispatch, jid: &str, state_id: Option<String>) -> Result<()> {
    Pauses::of(cx, jid)?.instruct(state_id, Some(("kill", true.into())))
}

/// Lifts the pause before one state, or all pauses of a job.
#[function]
pub fn resume(cx: &dyn Dispatch, jid: &str, state_id: Option<String>) -> Result<()> {
    let pauses = Pauses::of(cx, jid)?;
    let mut all = pauses.read()?;
    all.retain(|id, _| state_id.as_deref().is_some_and(|lifted| lifted != EVERY_STATE && *id != lifted));
    cache::write(&pauses.0, &all.into())
}

/// The pauses of running jobs, by job id. Those of jobs that have ended are dropped.
#[function]
pub fn get_pauses(cx: &dyn Dispatch, #[arg(default)] jid: Vec<String>) -> Result<Map> {
    let (active, mut found) = (others(cx), Map::new());
    let jids = if jid.is_empty() { cache::names_in(&folder(cx)) } else { jid };
    for jid in jids.into_iter().filter(|jid| !jid.starts_with('.')) {
        let pauses = Pauses::of(cx, &jid)?;
        if active.iter().any(|job| job.jid == jid) {
            found.insert(jid, pauses.read()?);
        } else {
            pauses.forget();
        }
    }
    Ok(found)
}
