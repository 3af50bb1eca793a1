//! The note that the package index is to be refreshed once in this run.

use std::sync::atomic::{AtomicBool, Ordering};

use rocksalt_core::Value;
use rocksalt_core::data::is_true;

/// Not in the job's memo, since parallel states share it.
static DUE: AtomicBool = AtomicBool::new(false);

pub fn set_due(due: bool) {
    DUE.store(due, Ordering::Relaxed);
}

pub fn is_due() -> bool {
    DUE.load(Ordering::Relaxed)
}

/// Whether a state with this `refresh` argument refreshes before it asks the index.
pub fn is_wanted(argument: &Value) -> bool {
    is_true(argument) || (is_due() && argument.as_bool() != Some(false))
}
