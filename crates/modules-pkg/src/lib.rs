//! Functions and states for packages, repositories and archives.

use rocksalt_core::Module;

pub static MODULES: &[&Module] = &[];
