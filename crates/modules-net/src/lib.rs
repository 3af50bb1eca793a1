//! Functions and states that use the network.

mod cp;
mod dns;
mod http;
mod network;
mod transfer;

use rocksalt_core::Module;

pub static MODULES: &[&Module] =
    &[&cp::MODULE, &transfer::MODULE, &dns::DIG, &dns::DNSUTIL, &http::MODULE, &network::MODULE];
