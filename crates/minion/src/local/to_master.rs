//! Events on their way to the masters. As in Salt, a master that is away misses them: a late alarm is a false one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rocksalt_core::{Map, MasterLink, Value, map};
use rocksalt_wire::payload;

use super::lane::Lane;
use crate::{Link, cluster};

/// For each master. One request carries at most so much, too.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// An engine may fire before the minion has first signed in.
const WAIT_FOR_SIGN_IN: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(200);

enum Outgoing {
    /// A beacon's event. Those that wait together go in one request.
    OfBeacon(Map),
    /// A whole request.
    Relayed(Map),
}

/// Each has a lane of its own, so that one which is slow delays no other.
pub struct ToMasters(Vec<(Arc<Link>, Arc<Lane<Outgoing>>)>);

impl ToMasters {
    pub fn new(links: Vec<Arc<Link>>) -> Self {
        let lane =
            |link: Arc<Link>| Lane::new("events for the master", MAX_WAITING_BYTES, move |all| deliver(&link, all));
        Self(links.into_iter().map(|link| (Arc::clone(&link), lane(link))).collect())
    }

    pub fn send_all(&self, events: Vec<Map>) {
        events.into_iter().for_each(|event| self.push(event, Outgoing::OfBeacon));
    }

    /// Takes the data of a `fire_master` event.
    pub fn relay(&self, data: &Map) {
        let mut load = map! { "pretag" => data.get("pretag") };
        match data.get("events").filter(|events| events.is_truthy()) {
            Some(events) => drop(load.insert("events", events)),
            None => {
                let own = data.get("data").filter(|own| own.is_truthy()).cloned();
                load.update(&map! { "data" => own.unwrap_or(Map::new().into()), "tag" => data.get("tag") });
            }
        }
        self.push(load, Outgoing::Relayed);
    }

    fn push(&self, data: Map, kind: fn(Map) -> Outgoing) {
        let bytes = payload::pack(&data.clone().into()).len();
        let links = || self.0.iter().map(|(link, _)| &**link);
        let chosen = self.0.iter().filter(|(link, _)| cluster::takes_events(link, links()));
        chosen.for_each(|(_, lane)| lane.push(kind(data.clone()), bytes));
    }
}

fn deliver(link: &Link, waiting: Vec<Outgoing>) {
    let (count, mut of_beacons, mut loads) = (waiting.len(), Vec::new(), Vec::new());
    for outgoing in waiting {
        match outgoing {
            Outgoing::OfBeacon(event) => of_beacons.push(Value::from(event)),
            Outgoing::Relayed(load) => loads.push(load),
        }
    }
    loads.extend((!of_beacons.is_empty()).then(|| map! { "events" => of_beacons, "pretag" => () }));
    let started = Instant::now();
    while link.credentials().is_none() {
        if started.elapsed() > WAIT_FOR_SIGN_IN {
            return log::warn!("{count} events are lost, since the master has not accepted this minion yet");
        }
        std::thread::sleep(POLL);
    }
    if let Err(error) = loads.into_iter().try_for_each(|load| link.request("_minion_event", load).map(drop)) {
        log::warn!("Up to {count} events are lost: {error}");
    }
}
