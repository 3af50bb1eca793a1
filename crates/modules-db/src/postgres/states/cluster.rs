//! `postgres_cluster` and `postgres_initdb`.

use std::path::PathBuf;

use rocksalt_core::args::given;
use rocksalt_core::{Args, Outcome, Result, State, StateCall, Value, map};
use rocksalt_host::succeeded;

use super::{already_present, creation, remove, unchangeable};
use crate::postgres::cluster::{self, Initdb, Settings};

use crate::step::Step;

/// Makes sure that one of Debian's clusters exists. It is not started.
#[derive(Args)]
pub struct Present {
    version: String,
    name: String,
    #[arg(flatten)]
    settings: Settings,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { version, name, settings } = self;
        let full_name = format!("{version}/{name}");
        let Some(Value::Map(found)) = cluster::clusters(call.cx)?.remove(&full_name) else {
            let create = || Ok(cluster::cluster_create(call.cx, version, name, settings)?.is_truthy());
            return creation("Cluster", &full_name).take(call, create);
        };
        let wanted = [("port", Value::from(settings.port)), ("datadir", given(&settings.datadir).into())];
        if wanted.iter().any(|(key, wanted)| wanted.is_truthy() && found.get(*key) != Some(wanted)) {
            return unchangeable("Cluster", &full_name);
        }
        already_present("Cluster", &full_name)
    }
}

/// Makes sure that there is no such cluster. It is stopped, and its data is removed.
#[derive(Args)]
pub struct Absent {
    version: String,
    name: String,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { version, name } = self;
        let work = || Ok(succeeded(&cluster::cluster_remove(call.cx, version, name, true)?));
        let exists = cluster::cluster_exists(call.cx, version, name)?;
        let outcome = remove(call, "Cluster", &format!("{version}/{name}"), exists, work)?;
        Ok(if outcome.changes.is_empty() { outcome } else { outcome.changes(map! { name => "Absent" }) })
    }
}

/// Makes sure that the folder `name` is a data directory.
#[derive(Args)]
pub struct DataDirectory {
    name: PathBuf,
    #[arg(flatten)]
    options: Initdb,
}

impl State for DataDirectory {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let subject = format!("Postgres data directory {}", self.name.display());
        if cluster::datadir_exists(&self.name) {
            return Ok(Outcome::success(format!("{subject} is already present")));
        }
        let step = Step {
            pending: format!("{subject} is set to be initialized"),
            done: format!("{subject} has been initialized"),
            failed: format!("{subject} initialization failed"),
            changes: map! { &self.name => "Present" },
        };
        step.take(call, || cluster::datadir_init(call.cx, &self.name, &self.options))
    }
}
