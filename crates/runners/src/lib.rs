//! Functions that run on the master.

use rocksalt_core::Module;

/// Each module's functions are runners.
pub static RUNNERS: &[&Module] = &[];
