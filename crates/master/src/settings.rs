//! Names the settings of Salt's master that we can't honour.

use rocksalt_core::{Config, Result};

/// Going on without these would give minions wrong states, or leave the door open.
const REFUSED: [&str; 3] = ["cluster_id", "order_masters", "ssl"];
const IGNORED: [&str; 2] = ["pillar.cache_driver", "ping_on_rotate"];
/// Each with the one value that we have, and whether another is refused.
const CHOICES: [(&str, &str, bool); 4] = [
    ("transport", "zeromq", true),
    ("ipc_mode", "ipc", true),
    ("keys.cache_driver", "localfs_key", true),
    ("cache", "localfs", false),
];

pub fn check(config: &Config) -> Result<()> {
    let flags = REFUSED.map(|name| (name, true)).into_iter().chain(IGNORED.map(|name| (name, false)));
    let set = flags.filter(|(name, _)| config.flag(name));
    let chosen = CHOICES.into_iter().filter(|(name, ours, _)| config.str(name).is_some_and(|given| given != *ours));
    for (name, refused) in set.chain(chosen.map(|(name, _, refused)| (name, refused))) {
        if refused {
            return Err(config.unsupported(name));
        }
        config.unsupported(name).log_as_ignored();
    }
    rocksalt_auth::check_settings(config)
}
