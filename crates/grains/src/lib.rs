//! Detects this machine's grains, and changes the static ones.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
