//! Forgetting what has expired: jobs, claims, the shared log, and the sessions of minions that have left.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rocksalt_core::Result;
use rocksalt_core::store::CLAIMS_LAST;

use crate::{Master, salt_jobs};

const INTERVAL: Duration = Duration::from_secs(60);

pub async fn keep_up(master: Arc<Master>) {
    loop {
        tokio::time::sleep(INTERVAL).await;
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
