//! Giving a job a master.

use std::sync::Arc;

use rocksalt_core::{Config, Map, MasterLink, Result, Value};
use rocksalt_fileserver::RemoteFiles;
use rocksalt_runtime::{FROM_MASTER, Session, Surroundings};

use crate::Link;

/// These hold if either side has them on. The others are the master's to choose.
const OF_EITHER_SIDE: [&str; 2] = ["state_events", "state_aggregate"];

/// A session in which to call `function`, whose pillar and files come over `link`, if that has a master.
pub fn attach(mut config: Config, link: Arc<Link>, function: &str, mut surroundings: Surroundings) -> Result<Session> {
    let has_master = !link.masters().is_empty();
    let reads_own_files = config.str("file_client") == Some("local") || !has_master;
    if function.starts_with("state.") {
        // States never run on the pillar that the daemon happens to hold.
        surroundings.pillar = None;
        if !reads_own_files {
            let masters = link.request("_master_opts", Map::new())?;
            for key in FROM_MASTER.into_iter().chain(["file_roots"]) {
                let counts =
                    |value: &&Value| !OF_EITHER_SIDE.contains(&key) || (value.is_truthy() && !config.flag(key));
                let chosen = masters.get(key).filter(counts);
                config.extend(chosen.map(|value| (key, value)));
            }
        }
    }
    if !reads_own_files {
        surroundings.files = Some(Arc::new(RemoteFiles::new(&config, link.clone())));
    }
    if has_master {
        surroundings.master = Some(link);
    }
    Session::start(config, surroundings)
}
