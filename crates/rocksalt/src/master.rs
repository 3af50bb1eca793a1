//! `salt-master`.

use clap::Parser;
use rocksalt_master::Stop;

use crate::command_line::{self, Side};
use crate::daemon::{Daemon, DaemonOptions};

/// Serves minions their pillar and files, and sends them jobs.
#[derive(Parser)]
#[command(name = "salt-master", infer_long_args = true, args_override_self = true)]
pub struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Options| &options.daemon.common,
        |options| {
            let Some(mut daemon) = Daemon::start(Side::Master, &options.daemon)? else { return Ok(0) };
            let stop = Stop::default();
            let on_signal = stop.clone();
            daemon.on_stop(move || on_signal.request());
            // In the background there is no terminal to tell.
            let served = rocksalt_master::serve(daemon.config.clone(), &stop, Daemon::ready);
            Ok(served.map_err(|error| daemon.reporter.report(error.diagnostic())).map_or(1, |()| 0))
        },
    )
}
