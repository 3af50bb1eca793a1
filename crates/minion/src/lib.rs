//! The minion daemon, and a minion's link to its master.
//!
//! The daemon only listens, matches and delivers. Each job runs in a process of its own, which leaves
//! its return in the spool, and so outlives a restart of the daemon.

mod attach;
mod cluster;
mod connection;
mod delivery;
mod job;
mod link;
mod local;
mod masters;
mod own_jobs;
mod progress;
mod scheduler;
mod sign_in;
mod spool;
mod subscriber;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use attach::attach;
pub use connection::{IGNORED_SETTINGS, serve};
pub use job::{JOB_OPTION, run_job};
pub use link::Link;
use rocksalt_core::{Config, FromValue};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A setting in seconds, as at least a tenth of one.
fn seconds(config: &Config, setting: &str) -> std::time::Duration {
    let given = config.get(setting).and_then(f64::from_value).filter(|seconds| seconds.is_finite()).unwrap_or(0.0);
    std::time::Duration::from_secs_f64(given.clamp(0.1, 1e9))
}
