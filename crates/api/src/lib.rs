//! `salt-api`: the routes of Salt's `rest_cherrypy`.
//!
//! It decides nothing on who may run what: each job goes to the master with its user's token or password. `serve` moves
//! bytes on one thread. The routes are synchronous, and run on a bounded pool.

mod audience;
mod clients;
mod events;
mod incoming;
mod logins;
mod quota;
mod reply;
mod routes;
mod serve;
mod settings;

use std::sync::Arc;

use rocksalt_core::{Config, Store};
pub use serve::serve;

/// What all requests share.
struct Api {
    config: Config,
    settings: settings::Settings,
    /// For the returns that the bus did not bring, and the grains that a rule's target asks about.
    store: Arc<dyn Store>,
    streams: Arc<quota::Quota<String>>,
    hooks: events::Hooks,
}
