//! The master daemon.
//!
//! `serve` moves bytes on one thread. Everything else is synchronous, and runs on a bounded pool.

mod autosign;
mod background;
mod bus;
mod cluster;
mod commands;
mod engines;
mod fanout;
mod jobs;
mod maintenance;
mod metrics;
mod operators;
mod pillars;
mod presence;
mod reactor;
mod requests;
mod returners;
mod returns;
mod salt_jobs;
mod schedule;
mod serve;
mod sessions;
mod settings;
mod sign_in;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocksalt_core::{Config, FromValue, Map, Result, Store};
use rocksalt_fleet::{Keys, Roster, fits_expression, identity};
use rocksalt_runtime::Session;
use rocksalt_store::SqliteStore;
use rocksalt_wire::rsa::PrivateKey;
pub use serve::serve;

/// What all requests share.
struct Master {
    config: Config,
    key: PrivateKey,
    store: Arc<dyn Store>,
    /// If the store is shared with other masters.
    cluster: Option<Arc<cluster::Cluster>>,
    files: commands::FileServer,
    sessions: sessions::Sessions,
    operators: operators::Operators,
    jobs: jobs::Jobs,
    pillars: pillars::Pillars,
    shared_renders: Arc<rocksalt_runtime::SharedRenders>,
    bus: bus::Bus,
}

impl Master {
    fn new(config: Config) -> Result<Self> {
        settings::check(&config)?;
        Keys(&config).create_folders()?;
        let cluster = cluster::Cluster::join(&config)?.map(Arc::new);
        let master = Self {
            key: identity::master_key(&config)?,
            store: match &cluster {
                Some(cluster) => cluster.store.clone(),
                None => Arc::new(SqliteStore::take_over(&config)?),
            },
            cluster,
            files: commands::FileServer::new(&config)?,
            sessions: sessions::Sessions::default(),
            operators: operators::Operators::issue_keys(&config)?,
            jobs: jobs::Jobs::new()?,
            pillars: pillars::Pillars::default(),
            shared_renders: Default::default(),
            bus: bus::Bus::default(),
            config,
        };
        // A missing signature is to show now, and not at each minion's sign-in.
        identity::public_key_signature(&master.config, &master.key, identity::signing_hash(&master.config))?;
        rocksalt_host::files::flush().map(|()| master)
    }

    fn keys(&self) -> Keys<'_> {
        Keys(&self.config)
    }

    fn roster(&self) -> Roster<'_> {
        Roster { config: &self.config, store: &*self.store }
    }

    /// For the master's own calls of plug-ins. What they report goes to the log.
    fn session(&self) -> Result<Session> {
        self.session_with(&Map::new(), Some(Map::new()))
    }

    /// A setting that counts something. Zero if it is anything else.
    fn number(&self, setting: &str) -> u64 {
        self.config.get(setting).and_then(u64::from_value).unwrap_or(0)
    }
}

/// A request that panicked must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
