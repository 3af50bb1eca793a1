//! The master's `engines`. Salt's reactor is one of them, and ours is built in.

use std::rc::Rc;
use std::sync::Arc;

use rocksalt_beacons::{Sessions, engines};
use rocksalt_core::{Config, Dispatch, Map};

use crate::Master;

const REACTOR: &str = "reactor";

pub fn start(master: &Arc<Master>) {
    let shared = Arc::clone(master);
    let sessions: Sessions = Arc::new(move |_: &str| Ok(Rc::new(shared.session()?) as Rc<dyn Dispatch>));
    engines::start(&master.config, Some(REACTOR), &sessions);
}

/// The options of the engine `reactor`, if it is listed.
pub fn reactor_options(config: &Config) -> Option<Map> {
    engines::configured(config)
        .into_iter()
        .flatten()
        .find(|engine| engine.module == REACTOR)
        .map(|engine| engine.options)
}
