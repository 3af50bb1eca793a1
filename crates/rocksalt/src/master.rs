//! `salt-master`.

use clap::Parser;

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
    crate::allocator::share_c_heap();
    command_line::run(
        words,
        |options: &Options| &options.daemon.common,
        |options| Daemon::serve(Side::Master, &options.daemon, |config, ready| rocksalt_master::serve(config, ready)),
    )
}
