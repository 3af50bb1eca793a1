//! The environment that programs get: this process's, with what `environ.setenv` changed.
//!
//! The changes are kept apart, since changing the real one is unsafe while other threads run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Variables = BTreeMap<OsString, OsString>;

/// `None` stands for a removed variable.
pub type Changes = BTreeMap<OsString, Option<OsString>>;

/// Git sets these for its hooks. Where a hook has started us, they would send our own git to that repository.
pub const GIT_LOCATIONS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH", "GIT_COMMON_DIR"];

fn changes() -> MutexGuard<'static, Changes> {
    static CHANGES: Mutex<Changes> = Mutex::new(BTreeMap::new());
    CHANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn get(name: &str) -> Option<OsString> {
    changes().get(OsStr::new(name)).cloned().unwrap_or_else(|| std::env::var_os(name))
}

pub fn all() -> Variables {
    let changes = changes();
    let kept = std::env::vars_os().filter(|(name, _)| !changes.contains_key(name));
    kept.chain(changes.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)))).collect()
}

/// Sets a variable, or removes it, for the rest of this process.
pub fn set(name: &str, value: Option<&str>) {
    changes().insert(name.into(), value.map(Into::into));
}

pub fn changed() -> Changes {
    changes().clone()
}

pub(crate) fn pass_to(command: &mut Command) {
    for (name, value) in &*changes() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
