//! Moving a master from its own files to the store that several share.

use rocksalt_core::{Config, Error, Result};
use rocksalt_store::{Moved, PostgresStore, SqliteStore};

use crate::key_files::KeyFiles;
use crate::{KeyState, identity};

/// Copies the keys in `pki_dir` and the SQLite store to the database that `store` names.
pub fn run(config: &Config) -> Result<Moved> {
    let Some(store) = rocksalt_store::shared(config) else {
        let error = Error::invocation("The master's config names no database to move its data to");
        return Err(error.hint("set `store: postgresql://USER:PASSWORD@HOST/DATABASE`"));
    };
    identity::agree_on_keys(config, &store)?;
    let (files, mut keys) = (KeyFiles(config), Vec::new());
    for state in KeyState::ALL {
        for id in files.list(state)? {
            let counts = state == KeyState::Denied || files.find(&id)?.is_some_and(|(counting, _)| counting == state);
            keys.extend(files.read(state, &id)?.filter(|_| counts).map(|pem| (state.name(), id, pem)));
        }
    }
    store.take_from(&SqliteStore::new(config), &keys)
}

pub fn warn_of_keys_left_behind(config: &Config, store: &PostgresStore) -> Result<()> {
    if !store.has_moved_keys()? && !KeyFiles(config).list(KeyState::Accepted)?.is_empty() {
        let folder = config.path("pki_dir");
        log::warn!(
            "The minions' keys in {} are not used: `rocksalt move-store` copies them to the store",
            folder.display()
        );
    }
    Ok(())
}
