//! Functions and states that use the network.

mod cp;
mod dns;
mod http;
mod network;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[&cp::MODULE, &dns::DIG, &dns::DNSUTIL, &http::MODULE, &network::MODULE];
