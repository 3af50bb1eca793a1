//! Functions and states that use the network.

mod cp;
mod dns;
mod http;
mod network;
mod transfer;

use std::io;
use std::path::Path;

use rocksalt_core::{IoContext, Module, Result};
use rocksalt_host::guarded;

pub static MODULES: &[&Module] =
    &[&cp::MODULE, &transfer::MODULE, &dns::DIG, &dns::DNSUTIL, &http::MODULE, &network::MODULE];

/// The text of a file that a caller names.
fn read_text(path: &Path) -> Result<String> {
    guarded::open(path).and_then(io::read_to_string).on(path)
}
