//! Giving a job a master.

use std::sync::Arc;

use rocksalt_core::{Config, Map, MasterLink, Result, Value};
use rocksalt_fileserver::RemoteFiles;
use rocksalt_runtime::{Session, Surroundings};

use crate::Link;

/// For a state run these are the master's to choose.
const MASTERS_CHOICE: [&str; 13] = [
    "renderer",
    "failhard",
    "state_top",
    "state_top_saltenv",
    "nodegroups",
    "state_auto_order",
    "top_file_merging_strategy",
    "env_order",
    "default_top",
    "jinja_env",
    "jinja_sls_env",
    "jinja_lstrip_blocks",
    "jinja_trim_blocks",
];

/// A session in which to call `function`, whose pillar and files come over `link`.
pub fn attach(mut config: Config, link: Arc<Link>, function: &str, mut surroundings: Surroundings) -> Result<Session> {
    let reads_own_files = config.str("file_client") == Some("local");
    if function.starts_with("state.") {
        // States never run on the pillar that the daemon happens to hold.
        surroundings.pillar = None;
        if !reads_own_files {
            let masters = link.request("_master_opts", Map::new())?;
            config.extend(
                MASTERS_CHOICE.into_iter().chain(["file_roots"]).filter_map(|key| Some((key, masters.get(key)?))),
            );
            let either = ["state_events", "state_aggregate"]
                .map(|key| (key, masters.get(key).filter(|_| !config.flag(key)).cloned()));
            config.extend(either.into_iter().filter_map(|(key, value)| Some((key, value.filter(Value::is_truthy)?))));
        }
    }
    if !reads_own_files {
        surroundings.files = Some(Arc::new(RemoteFiles::new(&config, link.clone())));
    }
    surroundings.master = Some(link);
    Session::start(config, surroundings)
}
