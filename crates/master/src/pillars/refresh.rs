//! `rocksalt_refresh_pillar`: has the minions whose pillar a change has touched fetch it again.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rocksalt_core::{MinionId, PillarRequest, Result};
use rocksalt_fleet::KeyState;

use super::Served;
use crate::{Master, jobs};

const INTERVAL: Duration = Duration::from_secs(1);

/// Starts the thread that watches the pillar's files, if the setting asks for it.
pub fn keep_fresh(master: &Arc<Master>) -> Result<()> {
    if !master.config.flag("rocksalt_refresh_pillar") {
        return Ok(());
    }
    master.spawn("pillar refresh", |master| {
        // Whatever changed while the master was down counts too.
        let (mut seen, mut handled) = (None, SystemTime::UNIX_EPOCH);
        loop {
            std::thread::sleep(INTERVAL);
            let changed = master.pillars.changes.latest(&master.config, Instant::now());
            // A checkout that is under way is left to end.
            if seen.replace(changed) == Some(changed) && std::mem::replace(&mut handled, changed) != changed {
                refresh(master).unwrap_or_else(|error| log::error!("Could not refresh the minions' pillar: {error}"));
            }
        }
    })
}

fn refresh(master: &Master) -> Result<()> {
    let mut minions = master.keys().list(KeyState::Accepted)?;
    // Other masters look after their own.
    minions.retain(|id| master.cluster.is_none() || master.sessions.has(id));
    minions.retain(|id| is_affected(master, id));
    if minions.is_empty() { Ok(()) } else { jobs::send_own(master, minions, "saltutil.refresh_pillar") }
}

/// A minion whose new pillar fails keeps the one that works.
fn is_affected(master: &Master, id: &MinionId) -> bool {
    let held = master.pillars.held(id).unwrap_or_else(|| Served::starting(&PillarRequest::default()));
    let Some((fresh, pillar, _)) = held.again(master, id) else { return false };
    if let Err(error) = pillar {
        log::error!("The pillar of {id} is not refreshed: {error}");
        return false;
    }
    let differs = fresh.digest != held.digest;
    // Without a record of the daemon's start, its environments are only a guess.
    if master.pillars.held(id).is_some() {
        master.pillars.set_held(id, fresh);
    }
    differs
}
