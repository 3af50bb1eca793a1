//! Functions and states that edit text inside files.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
