//! The master's data: in embedded SQLite, or in a PostgreSQL that several masters share.

mod postgres;
mod sqlite;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use postgres::{Entry, Follower, Message, Moved, PostgresStore};
use rocksalt_core::store::Bank;
use rocksalt_core::{Config, Map, MinionId, Result, Store};
use rocksalt_wire::payload::{self, Dialect};
pub use sqlite::SqliteStore;

/// The store that a master's config names. Nothing is touched until it is first used.
pub fn open(config: &Config) -> Arc<dyn Store> {
    match shared(config) {
        Some(store) => store,
        None => Arc::new(SqliteStore::new(config)),
    }
}

/// The store, if it is one that masters share. All of a process's callers get the same, and so its connections.
pub fn shared(config: &Config) -> Option<Arc<PostgresStore>> {
    static STORES: Mutex<BTreeMap<String, Arc<PostgresStore>>> = Mutex::new(BTreeMap::new());
    let url = config.store_url()?;
    Some(Arc::clone(lock(&STORES).entry(url.to_owned()).or_insert_with(|| PostgresStore::new(url, config).into())))
}

/// All minions' grains, sorted by id, for a reader who may not write to the master's folders.
pub fn peek_at_grains(config: &Config) -> Result<Vec<(MinionId, Map)>> {
    shared(config).map_or_else(|| SqliteStore::new(config).peek_at_grains(), |store| store.all_data(Bank::Grains, None))
}

fn bank_name(bank: Bank) -> &'static str {
    match bank {
        Bank::Grains => "grains",
        Bank::Pillar => "pillar",
        Bank::Mine => "mine",
    }
}

fn packed(map: &Map) -> Vec<u8> {
    payload::pack_onto(Vec::new(), &map.clone().into(), Dialect::Typed)
}

fn unpacked(bytes: &[u8]) -> Option<Map> {
    payload::unpack_within(bytes, Dialect::Typed, usize::MAX).ok()?.as_map().cloned()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The entries that `only` names, in its order.
fn narrowed(data: Map, only: Option<&[&str]>) -> Map {
    match only {
        Some(keys) => keys.iter().filter_map(|key| Some((*key, data.get(*key)?))).collect(),
        None => data,
    }
}

#[cfg(test)]
mod tests;
