//! What templates ask about Salt itself on this machine.

use std::fs;
use std::path::Path;

use rocksalt_core::{Dispatch, Map, Module, function};

pub const MINION: Module = Module { functions: &[LIST], ..Module::named("minion") };

/// The minions whose keys the master on this machine has: accepted, pending, rejected and denied.
#[function]
fn list(cx: &dyn Dispatch) -> Map {
    let keys = cx.opts().str("pki_dir").unwrap_or_default().replace("minion", "master");
    let names_in = |folder: &str| {
        let entries = fs::read_dir(Path::new(&keys).join(folder)).into_iter().flatten().flatten();
        let names =
            entries.filter(|entry| entry.path().is_file()).filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort_by_key(|name| name.to_lowercase());
        names
    };
    ["minions", "minions_pre", "minions_rejected", "minions_denied"]
        .map(|folder| (folder, names_in(folder)))
        .into_iter()
        .collect()
}
