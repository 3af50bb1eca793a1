//! A minion's or master's settings: Salt's `opts`.

mod limits;
mod load;
mod read;
mod store;

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

pub use limits::{Limits, STACK_BYTES};
pub use read::{expand_glob, read_file, with_home};
use rocksalt_diagnostic::Diagnostic;
use rocksalt_value::{Map, Value};

/// Salt's defaults under the config files and the command line. It derefs to the [`Map`] of them all.
#[derive(Clone, Default)]
pub struct Config {
    values: Map,
    pub limits: Limits,
    /// What looked wrong in the files, to be reported once logging is set up.
    pub warnings: Vec<Diagnostic>,
    /// A master's `store` as it was written. Among the values, which templates and minions may see, it is masked.
    store: Option<std::sync::Arc<str>>,
}

impl Config {
    /// The key of the job's id, in a job that a master has sent.
    pub const JOB_ID: &str = "__jid";
    /// The key of how many reactions, one after another, have led to a job or an event.
    pub const REACTION_DEPTH: &str = "rocksalt_reaction_depth";

    pub fn id(&self) -> &str {
        self.str("id").unwrap_or_default()
    }

    /// A setting that is a path, such as `cachedir`. `root_dir` is already in front.
    pub fn path(&self, key: &str) -> PathBuf {
        self.str(key).unwrap_or_default().into()
    }

    pub fn nodegroups(&self) -> Map {
        self.get("nodegroups").and_then(Value::as_map).cloned().unwrap_or_default()
    }

    /// The environment to use where a call names none.
    pub fn saltenv(&self) -> &str {
        self.str("saltenv").filter(|name| !name.is_empty()).unwrap_or("base")
    }
}

impl From<Map> for Config {
    fn from(values: Map) -> Self {
        Self { values, ..Self::default() }
    }
}

impl Deref for Config {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.values
    }
}

impl DerefMut for Config {
    fn deref_mut(&mut self) -> &mut Map {
        &mut self.values
    }
}
