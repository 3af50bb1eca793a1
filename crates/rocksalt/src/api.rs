//! `salt-api`.

use clap::Parser;
use rocksalt_core::{Config, Result};

use crate::command_line::{self, Side};
use crate::daemon::{Daemon, DaemonOptions};

/// Serves the HTTP API of the master on this machine.
#[derive(Parser)]
#[command(name = "salt-api", infer_long_args = true, args_override_self = true)]
pub struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Options| &options.daemon.common,
        |options| {
            Daemon::serve(Side::Api, &options.daemon, |config, ready| {
                let store = rocksalt_store::open(&config);
                rocksalt_api::serve(config, store, ready)
            })
        },
    )
}

/// Puts the API's log and pid file in place of the master's.
pub fn use_own_files(config: &mut Config) -> Result<()> {
    let root = config.root_dir()?;
    for (key, own, usual) in
        [("log_file", "api_logfile", "/var/log/salt/api"), ("pidfile", "api_pidfile", "/var/run/salt-api.pid")]
    {
        let given = config.str(own).unwrap_or(usual);
        let is_placed = given.contains("://") || std::path::Path::new(given).starts_with(&root);
        let path = if is_placed { given.into() } else { root.join(given.trim_start_matches('/')) };
        config.insert(key, path);
    }
    Ok(())
}
