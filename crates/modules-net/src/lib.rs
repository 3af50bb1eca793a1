//! Functions and states that use the network.

mod cp;
mod http;

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[&cp::MODULE, &http::MODULE];
