//! Functions and states for commands, services and accounts.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
