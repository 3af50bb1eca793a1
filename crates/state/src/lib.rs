//! The state compiler and runner.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
