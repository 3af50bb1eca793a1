//! The sockets, and the daemon's life from binding them to giving them up.

mod git_pillar;
mod gitfs;
mod link;
mod local;
mod ports;

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::store::CLAIMS_LAST;
use rocksalt_core::{Config, IoContext, Result};
use rocksalt_store::SqliteStore;
use tokio::sync::Notify;

use crate::requests::Requests;
use crate::{Master, salt_jobs};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(60);
/// How long a stop waits for the work under way. Whatever has no reply by then is sent again.
const GRACE: Duration = Duration::from_secs(2);

/// Ends [`serve`], from any thread.
#[derive(Clone, Default)]
pub struct Stop(Arc<Notify>);

impl Stop {
    pub fn request(&self) {
        self.0.notify_one();
    }
}

/// Runs the master until it is stopped. `ready` is called once it serves.
pub fn serve(config: Config, stop: &Stop, ready: impl FnOnce()) -> Result<()> {
    // Each minion takes two descriptors.
    getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most))
        .on("the limit on open files")?;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build().on("the event loop")?;
    let master = runtime.block_on(async {
        // The ports come first, so that a second master changes nothing. They listen last, so that
        // whoever finds them open also finds the keys and the bus.
        let ports = ports::Ports::bind(&config)?;
        let master = Arc::new(Master::new(config)?);
        crate::returners::start(&master)?;
        crate::reactor::start(&master)?;
        crate::cluster::start(&master)?;
        let _sockets = local::serve(&master)?;
        let requests = Arc::new(Requests::new(Arc::clone(&master)));
        crate::metrics::serve(&master, &requests)?;
        ports.serve(&master, requests)?;
        tokio::spawn(maintain(Arc::clone(&master)));
        crate::pillars::keep_fresh(&master)?;
        tokio::spawn(git_pillar::keep_fetched(Arc::clone(&master)));
        gitfs::keep_fetched(&master)?;
        crate::presence::keep_announcing(&master)?;
        crate::engines::start(&master);
        crate::schedule::keep_running(&master)?;
        log::info!("The master is listening");
        ready();
        stop.0.notified().await;
        Result::<_>::Ok(master)
    })?;
    runtime.shutdown_timeout(GRACE);
    master.bus.returners.finish(GRACE);
    master.bus.finish(GRACE);
    if master.cluster.is_some() { Ok(()) } else { SqliteStore::new(&master.config).hand_back() }
}

async fn maintain(master: Arc<Master>) {
    loop {
        tokio::time::sleep(MAINTENANCE_INTERVAL).await;
        let master = Arc::clone(&master);
        let done = tokio::task::spawn_blocking(move || {
            forget_departed(&master).unwrap_or_else(|error| log::error!("Maintenance failed: {error}"));
            master.store.expire_claims(Timestamp::now() - CLAIMS_LAST)?;
            master.cluster.iter().try_for_each(|cluster| cluster.store.expire_log(Timestamp::now()))?;
            let kept = keep_jobs_seconds(&master)
                .try_into()
                .ok()
                .filter(|seconds| *seconds > 0)
                .map(SignedDuration::from_secs);
            kept.and_then(|kept| Timestamp::now().checked_sub(kept).ok())
                .map(|time| master.store.expire_jobs(time))
                .transpose()?;
            kept.inspect(|kept| salt_jobs::expire(&master.config, kept.unsigned_abs()));
            rocksalt_host::files::flush()
        });
        if let Ok(Err(error)) = done.await {
            log::error!("Maintenance failed: {error}");
        }
    }
}

/// Where machines come and go, each under a new id, what is held for them would otherwise pile up.
fn forget_departed(master: &Master) -> Result<()> {
    let accepted = master.keys().list(rocksalt_fleet::KeyState::Accepted)?.into_iter().collect();
    master.sessions.forget_ended(master, &accepted);
    master.pillars.keep_only(&accepted);
    Ok(())
}

/// The older `keep_jobs`, in hours, counts where it alone is set.
pub fn keep_jobs_seconds(master: &Master) -> u64 {
    let is_set = |key| master.config.span(key).is_some();
    let hours = master
        .config
        .get("keep_jobs")
        .and_then(|hours| hours.as_float())
        .filter(|_| is_set("keep_jobs") && !is_set("keep_jobs_seconds"));
    hours.map_or(master.number("keep_jobs_seconds"), |hours| (hours * 3600.0) as u64)
}
