//! The settings that need more than reading: those that we can't honour, and those that are in a database.

use std::sync::Arc;

use rocksalt_core::{Config, Diagnostic, Dispatch, Map, Result};

use crate::{Reporter, Session, Surroundings};

/// The settings that a minion takes from its master for a state run. The first three are all that `env_only` asks for.
pub const FROM_MASTER: [&str; 15] = [
    "top_file_merging_strategy",
    "env_order",
    "default_top",
    "renderer",
    "failhard",
    "state_top",
    "state_top_saltenv",
    "nodegroups",
    "state_auto_order",
    "state_events",
    "state_aggregate",
    "jinja_env",
    "jinja_sls_env",
    "jinja_lstrip_blocks",
    "jinja_trim_blocks",
];

/// Settings that change what a call does, and that we can't honour.
const REFUSED_SETTINGS: [&str; 2] = ["sudo_user", "snapper_states"];
const IGNORED_SETTINGS: [&str; 5] =
    ["use_yamlloader_old", "providers", "module_executors", "ext_job_cache", "cache_jobs"];

pub fn check(cx: &dyn Dispatch) -> Result<()> {
    let opts = cx.opts();
    if let Some(setting) = REFUSED_SETTINGS.into_iter().find(|setting| opts.flag(setting)) {
        return Err(opts.unsupported(setting));
    }
    for setting in IGNORED_SETTINGS.into_iter().filter(|setting| opts.flag(setting)) {
        let message = format!("{}, so it has no effect", opts.unsupported(setting));
        cx.report(Diagnostic::warning("unsupported", message).at(opts.span(setting)));
    }
    Ok(())
}

/// Puts in place of each `sdb://` address its value, as Salt does once when it starts.
pub fn resolve_addresses(config: &mut Config, reporter: &Arc<Reporter>) -> Result<()> {
    // A function's arguments are its own to read, and Salt reads the grains from the file again.
    let addresses = config
        .with_origins()
        .filter(|(key, value, _)| **key != "arg" && **key != "grains" && rocksalt_plugins::has_sdb_address(value));
    let mut settings = Map::new();
    addresses.for_each(|(key, value, origin)| drop(settings.insert_at(key.clone(), value.clone(), origin.cloned())));
    if !settings.is_empty() {
        let session = Session::start(config.clone(), Surroundings::new(Arc::clone(reporter)))?;
        let resolved = rocksalt_plugins::resolve_sdb(&session, &settings.into())?;
        resolved.as_map().into_iter().for_each(|resolved| config.update(resolved));
    }
    Ok(())
}
