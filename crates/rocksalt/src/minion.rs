//! `salt-minion`.

use std::sync::{Arc, mpsc};

use clap::Parser;
use rocksalt_core::Result;

use crate::command_line::{self, Side};
use crate::daemon::{Daemon, DaemonOptions};
use crate::{console, logging};

/// Salt's status for a minion whose key is rejected.
const NO_PERMISSION: u8 = 77;

/// Runs the jobs that a master sends.
#[derive(Parser)]
#[command(name = "salt-minion", infer_long_args = true, args_override_self = true)]
pub struct Options {
    #[command(flatten)]
    daemon: DaemonOptions,
}

pub fn main(words: Vec<String>) -> u8 {
    if words == [rocksalt_minion::JOB_OPTION] {
        logging::start();
        let done = rocksalt_minion::run_job(logging::configure, logging::diagnostic);
        return done.map_err(|error| console::err(error.message())).map_or(1, |()| 0);
    }
    command_line::run(words, |options: &Options| &options.daemon.common, |options| serve(&options.daemon))
}

fn serve(options: &DaemonOptions) -> Result<u8> {
    let Some(mut daemon) = Daemon::start(Side::Minion, options)? else { return Ok(0) };
    let (stop, ending) = mpsc::channel();
    let on_signal = stop.clone();
    daemon.on_stop(move || drop(on_signal.send(None)));
    let started = rocksalt_minion::serve(daemon.config.clone(), Arc::clone(&daemon.reporter), move |error| {
        drop(stop.send(Some(error)))
    });
    let (error, status) = match started {
        Err(error) => (Some(error), 1),
        Ok(()) => {
            Daemon::ready();
            (ending.recv().ok().flatten(), NO_PERMISSION)
        }
    };
    // In the background there is no terminal to tell.
    Ok(error.map(|error| daemon.reporter.report(error.diagnostic())).map_or(0, |()| status))
}
