//! Salt's own clients wait only for a job that they find in Salt's job cache, so theirs get an entry there.

use std::fs;
use std::time::Duration;

use rocksalt_core::{Config, Jid, Map, MinionId, Result, Value};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::hashlib;
use rocksalt_wire::payload;

/// The entry can be read by every user of `publisher_acl`, so it leaves out the arguments.
pub fn record(config: &Config, jid: &Jid, load: &Map, minions: &[MinionId]) -> Result<()> {
    let digest = hashlib::hexdigest(config.str("hash_type").unwrap_or("sha256"), jid.as_bytes())?;
    let folder = config.path("cachedir").join("jobs").join(&digest[..2]).join(&digest[2..]);
    let mut entry: Map =
        ["jid", "fun", "tgt", "tgt_type", "user"].into_iter().map(|key| (key, load.get(key))).collect();
    entry.insert("arg", Vec::<Value>::new());
    files::create_private_dir(&folder)?;
    files::write(&folder.join("jid"), jid.as_bytes(), Access::default())?;
    files::write(&folder.join(".minions.p"), &payload::pack(&minions.iter().collect()), Access::default())?;
    files::write(&folder.join(".load.p"), &payload::pack(&entry.into()), Access::default())
}

/// Removes the entries older than `kept`, as Salt does.
pub fn expire(config: &Config, kept: Duration) {
    let within =
        |folder: std::path::PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for entry in within(config.path("cachedir").join("jobs")).flat_map(within) {
        let age = fs::metadata(entry.join("jid"))
            .and_then(|found| found.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age > Some(kept) {
            let _ = fs::remove_dir_all(entry);
        }
    }
}
