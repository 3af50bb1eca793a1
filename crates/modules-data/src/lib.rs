//! Functions and states that work on data alone.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
