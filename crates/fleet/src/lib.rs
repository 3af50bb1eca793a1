//! What a master knows of its minions: their keys, whom a target means, and the mine.

mod bank_reader;
pub mod identity;
pub mod job_summary;
mod key_files;
pub mod key_lists;
mod keys;
pub mod mine;
pub mod move_store;
mod roster;

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

pub use keys::{KeyState, Keys, Removal};
use rocksalt_core::Config;
use rocksalt_wire::events::Event;
pub use roster::{Roster, Selection};

/// Puts an event on the bus of this machine's master. Returns whether a master was there to take it.
pub fn fire(config: &Config, event: &Event) -> bool {
    let mut event = event.clone();
    event.data.extend(config.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    let send = |mut bus: UnixStream| {
        bus.set_write_timeout(Some(Duration::from_secs(5))).and_then(|()| bus.write_all(&event.with_length()))
    };
    UnixStream::connect(config.path("sock_dir").join("master_event_pull.ipc")).and_then(send).is_ok()
}

/// Whether `text` fits a glob, or the whole of a regular expression.
pub fn fits_expression(text: &str, expression: &str) -> bool {
    use rocksalt_pycompat::{fnmatch, re::Regex};
    let as_regex = || Regex::new(&format!(r"(?:{expression})\Z"))?.is_match_at_start(text);
    fnmatch::matches(text, expression) || as_regex().unwrap_or(false)
}
