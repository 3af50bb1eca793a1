//! What the daemon does on its own machine: its event bus, its beacons and its engines.

mod bus;
mod lane;
mod to_master;

use std::sync::Arc;

use bus::Bus;
use lane::Lane;
use rocksalt_beacons::{Beacons, MANAGE, REFRESH, Sessions, engines};
use rocksalt_core::{Config, Error, Map, Result, map};
use rocksalt_runtime::{Board, Refresh};
use rocksalt_wire::events::Event;
use to_master::ToMasters;

use crate::Link;

/// Questions that wait for users' Python.
const MAX_SLOW_QUESTIONS: usize = 100;

pub struct Local {
    config: Config,
    bus: Bus,
    masters: Arc<ToMasters>,
    beacons: Arc<Beacons>,
    slow_questions: Arc<Lane<Map>>,
}

impl Local {
    /// The beacons wait for the first pillar, unless `beacons_before_connect` is set. This takes one thread.
    pub fn start(config: &Config, links: Vec<Arc<Link>>, sessions: Sessions) -> Arc<Self> {
        let (bus, sockets) = Bus::open(config);
        let masters = Arc::new(ToMasters::new(links));
        let beacons = Beacons::new(config, Arc::clone(&sessions), {
            let (bus, masters) = (bus.clone(), Arc::clone(&masters));
            move |events| {
                bus.fire(Event::new("__beacons_return", map! { "beacons" => events.clone() }));
                masters.send_all(events);
            }
        });
        let slow_questions = Lane::new("questions about beacons", MAX_SLOW_QUESTIONS, {
            let (bus, beacons) = (bus.clone(), Arc::clone(&beacons));
            move |all: Vec<Map>| all.iter().filter_map(|data| beacons.answer(data)).for_each(|event| bus.fire(event))
        });
        let local = Arc::new(Self { config: config.clone(), bus, masters, beacons, slow_questions });
        let hearer = Arc::clone(&local);
        // Jobs need none of this, so the minion goes on.
        if let Err(error) = sockets.and_then(|sockets| sockets.serve(move |event| hearer.hear(event))) {
            log::error!("The minion has no event bus, so its beacons can't be managed: {error}");
        }
        if config.flag("beacons_before_connect") {
            local.beacons.follow(None);
        }
        engines::start(config, None, &sessions);
        local
    }

    pub fn on_pillar(&self, pillar: &Result<Map>) {
        self.beacons.follow(pillar.as_ref().ok());
        self.bus.fire(Event::new("/salt/minion/minion_pillar_refresh_complete", map! { "complete" => true }));
    }

    pub fn keep_house(&self) {
        self.beacons.report_hung();
    }

    /// Acts on an event that was fired on the bus, and gives its answer. It never waits.
    fn hear(&self, Event { tag, data }: &Event) -> Option<Event> {
        let ask = |what: Refresh| what.ask(&self.config).unwrap_or_else(|error: Error| log::error!("{error}"));
        match tag.as_str() {
            MANAGE if Beacons::is_slow(data) => self.slow_questions.push(data.clone(), 1),
            MANAGE => return self.beacons.answer(data),
            REFRESH | "module_refresh" => self.beacons.reload(),
            "fire_master" => self.masters.relay(data),
            "grains_refresh" => ask(Refresh::Grains),
            "pillar_refresh" => {
                ask(Refresh::Pillar);
                Board::of(&self.config).ring();
            }
            _ => {}
        }
        None
    }
}
