//! Keys that are accepted or rejected without an operator.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rocksalt_core::{Config, FromValue, MinionId, Value};

use crate::fits_expression;

pub fn rejects(config: &Config, id: &MinionId) -> bool {
    is_listed(config, "autoreject_file", id)
}

/// Uses up the id's ticket in `minions_autosign`, if it comes to that.
pub fn accepts(config: &Config, id: &MinionId, grains: Option<&Value>) -> bool {
    config.flag("auto_accept")
        || is_listed(config, "autosign_file", id)
        || takes_ticket(config, id)
        || has_listed_grain(config, grains)
}

fn is_listed(config: &Config, setting: &str, id: &MinionId) -> bool {
    config.flag(setting) && entries(config, &config.path(setting)).iter().any(|entry| fits_expression(id, entry))
}

/// The lines of a file that only its owner can write.
fn entries(config: &Config, file: &Path) -> Vec<String> {
    let Ok(found) = fs::metadata(file) else { return Vec::new() };
    if found.mode() & if config.flag("permissive_pki_access") { 0o002 } else { 0o022 } != 0 {
        log::warn!("Wrong permissions for {}, ignoring content: others may write to it", file.display());
        return Vec::new();
    }
    let text = rocksalt_core::text::read(file)
        .map_err(|error| log::error!("Could not read {}: {error}", file.display()))
        .unwrap_or_default();
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

fn takes_ticket(config: &Config, id: &MinionId) -> bool {
    let ticket = config.path("pki_dir").join("minions_autosign").join(&**id);
    let Ok(made) = fs::metadata(&ticket).and_then(|found| found.modified()) else { return false };
    let minutes = config.get("autosign_timeout").and_then(u64::from_value).unwrap_or(120);
    let has_expired =
        minutes > 0 && made.elapsed().is_ok_and(|age| age > Duration::from_secs(minutes.saturating_mul(60)));
    fs::remove_file(ticket).is_ok() && !has_expired
}

/// The folder's own file names are looked up in the grains, and never the other way round.
fn has_listed_grain(config: &Config, grains: Option<&Value>) -> bool {
    let Some(grains) = grains.filter(|_| config.flag("autosign_grains_dir")) else { return false };
    fs::read_dir(config.path("autosign_grains_dir")).into_iter().flatten().flatten().any(|file| {
        let claimed = file.file_name().to_str().and_then(|name| grains.get(name)).map(Value::to_string);
        claimed.is_some_and(|claimed| entries(config, &file.path()).contains(&claimed))
    })
}
