//! Functions and states that use the network.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
