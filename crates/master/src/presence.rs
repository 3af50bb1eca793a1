//! `presence_events`: says from time to time which minions are connected.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rocksalt_client::{presence, seconds};
use rocksalt_core::{MinionId, Result, Value, map};

use crate::Master;

pub fn keep_announcing(master: &Arc<Master>) -> Result<()> {
    if !master.config.flag("presence_events") {
        return Ok(());
    }
    let interval = seconds(master.config.get("loop_interval")).unwrap_or(Duration::from_secs(60));
    master.spawn("presence", move |master| {
        let mut known = BTreeSet::new();
        loop {
            std::thread::sleep(interval);
            announce(master, &mut known).unwrap_or_else(|error| log::error!("Could not tell who is present: {error}"));
        }
    })
}

fn announce(master: &Master, known: &mut BTreeSet<MinionId>) -> Result<()> {
    let present: BTreeSet<_> = presence::connected(&master.config, &*master.store)?.into_keys().collect();
    if !master.cluster.as_ref().map_or(Ok(true), |cluster| cluster.store.is_spokesman())? {
        *known = present;
        return Ok(());
    }
    if present != *known {
        let (new, lost): (Value, Value) = (present.difference(known).collect(), known.difference(&present).collect());
        master.bus.fire("salt/presence/change", map! { "new" => new, "lost" => lost });
    }
    master.bus.fire("salt/presence/present", map! { "present" => present.iter().collect::<Value>() });
    *known = present;
    Ok(())
}
