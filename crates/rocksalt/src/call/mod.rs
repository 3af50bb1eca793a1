//! `salt-call`: runs one function on this machine, and prints its return.

mod job;
mod options;

pub use options::Options;
use rocksalt_core::{Dispatch, Error, Result};
use rocksalt_minion::Link;
use rocksalt_runtime::{Session, Surroundings};

use crate::command_line::{self, Side};
use crate::progress;

pub fn main(words: Vec<String>) -> u8 {
    command_line::run_with_stdin(words, |options: &Options| &options.common, |options| options.args_stdin, run)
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
    command_line::become_user(&config)?;
    if !matches!(config.str("file_client"), Some("local" | "remote")) {
        return Err(
            Error::invocation("The setting 'file_client' must be `local` or `remote`").at(config.span("file_client"))
        );
    }
    let is_local = config.str("file_client") == Some("local") && !config.flag("use_master_when_local");
    if progress::is_wanted(&config) {
        reporter.watch(progress::say);
    }
    let surroundings = Surroundings::new(reporter);
    let session = match options.words.first() {
        Some(function) if !is_local && !options.doc && config.str("master_type") != Some("disable") => {
            let alone = Session::start(config.clone(), surroundings.clone())?;
            let link = Link::to_any_master(&config, |name| alone.grain(name))?;
            link.sign_in().map_err(|error| match error.diagnostic().hint {
                None => error.hint("--local works without a master"),
                Some(_) => error,
            })?;
            rocksalt_minion::attach(config, link.into(), function, surroundings)?
        }
        _ => Session::start(config, surroundings)?,
    };
    let status = job::run(&session, options);
    // The process is about to end, and freeing a large tree piece by piece takes time.
    std::mem::forget(session);
    status
}
