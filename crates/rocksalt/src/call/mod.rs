//! `salt-call`: runs one function on this machine, and prints its return.

mod job;
mod options;

use options::Options;
use rocksalt_core::{Error, Result};
use rocksalt_runtime::{Session, Surroundings};

use crate::command_line::{self, Side};

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(
        words.clone(),
        |options: &Options| &options.common,
        |options| {
            if !options.args_stdin {
                return run(&options);
            }
            let words = words.into_iter().chain(std::io::stdin().lines().map_while(Result::ok)).collect();
            Ok(command_line::run(words, |options: &Options| &options.common, |options| run(&options)))
        },
    )
}

fn run(options: &Options) -> Result<u8> {
    let complaint = match options.words.len() {
        0 if !(options.grains || options.doc) => Some("Requires function, --grains or --doc"),
        1.. if options.grains => Some("-g/--grains does not accept any arguments"),
        2.. if options.doc => Some("You can only get documentation for one method at one time"),
        _ => None,
    };
    if let Some(complaint) = complaint {
        return Ok(command_line::misuse::<Options>(complaint));
    }
    let (config, reporter) = command_line::configure(Side::Minion, options.settings()?)?;
    if config.str("file_client") != Some("local") && config.str("master_type") != Some("disable") {
        return Err(Error::unsupported("working with a master").hint("add --local, or set `file_client: local`"));
    }
    command_line::become_user(&config)?;
    let session = Session::start(config, Surroundings::new(reporter))?;
    let status = job::run(&session, options);
    // The process is about to end, and freeing a large tree piece by piece takes time.
    std::mem::forget(session);
    status
}
