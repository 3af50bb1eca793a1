//! `rocksalt move-store`.

use clap::Parser;
use rocksalt_core::Result;

use crate::command_line::{self, Common, Side};
use crate::console;

/// Copies this master's keys, jobs, returns and minions' data to the PostgreSQL that its `store` setting names.
///
/// The files are left as they are, and so is whatever the database already has. It is safe to run again.
#[derive(Parser)]
#[command(name = "rocksalt move-store")]
pub struct Options {
    #[command(flatten)]
    common: Common,
}

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(words, |options: &Options| &options.common, |options| run(&options))
}

fn run(options: &Options) -> Result<u8> {
    let (config, _) = command_line::configure(Side::Master, options.common.settings("rocksalt")?)?;
    command_line::become_user(&config)?;
    let moved = rocksalt_fleet::move_store::run(&config)?;
    for id in &moved.differing {
        log::warn!("The key of {id} is not copied: the database has another key or state for it, or has deleted it");
    }
    let lines = moved.counts.iter().map(|(kind, all, new)| format!("{kind}: {new} of {all} copied"));
    Ok(console::out(&lines.collect::<Vec<_>>().join("\n")))
}
