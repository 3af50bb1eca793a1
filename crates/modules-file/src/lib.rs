//! Functions and states for whole files and folders.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
