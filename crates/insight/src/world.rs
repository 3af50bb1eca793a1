//! What the commands work on: the config, the trees and the minions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::target::{self, Kind};
use rocksalt_core::{Config, Diagnostic, Dispatch, Error, IoContext, Map, Result, list, map};

use crate::compile::{Answers, Compiler, Trial};
use crate::count;
use crate::minions::{Listed, Minion};
use crate::setup::Setup;
use crate::viewer::Viewer;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fleet {
    Listed,
    /// In the cache of the master, which is this machine.
    Cached,
    ThisMachine,
}

pub struct World {
    pub(crate) setup: Setup,
    pub(crate) fleet: Fleet,
    pub(crate) minions: Vec<Minion>,
    absent: Vec<(String, Diagnostic)>,
    /// A minion's config, but for its id.
    pub(crate) for_states: Config,
    /// The config of whoever compiles the pillar.
    pub(crate) for_pillar: Config,
    pub(crate) answers: Arc<Answers>,
    pub(crate) viewer: Viewer,
}

/// The minions that a target means.
pub(crate) struct Selection<'a> {
    pub minions: Vec<&'a Minion>,
    /// Of the config, and of minions that are left out.
    pub warnings: Vec<Diagnostic>,
}

impl World {
    pub fn load(mut setup: Setup) -> Result<Self> {
        let mut viewer = Viewer { unmask: setup.unmask, labels: Vec::new() };
        for (key, folders) in [("file_roots", &setup.file_roots), ("pillar_roots", &setup.pillar_roots)] {
            let roots = folders.iter().map(|folder| root(folder, &mut viewer)).collect::<Result<Vec<_>>>()?;
            setup.settings.extend((!roots.is_empty()).then(|| (key, map! { "base" => roots })));
        }
        setup.settings.extend((!setup.file_roots.is_empty()).then(|| ("fileserver_backend", list!["roots"])));
        let answers = Arc::new(setup.answers.as_deref().map(Answers::read).transpose()?.unwrap_or_default());
        let master = setup.master()?;
        let (fleet, Listed { minions, absent }) = setup.fleet(master.as_ref())?;
        let for_states = match (&master, fleet) {
            (_, Fleet::ThisMachine) => setup.this_minion()?,
            (Some(master), _) if fleet == Fleet::Cached || setup.has_master_config() => setup.minion_of(master)?,
            _ => setup.masterless_minion()?,
        };
        let (minions, for_pillar) = match master {
            _ if fleet == Fleet::ThisMachine => {
                (vec![Minion { id: for_states.id().into(), grains: None }], for_states.clone())
            }
            Some(master) if fleet == Fleet::Cached || setup.has_master_config() => (minions, master),
            _ => (minions, for_states.clone()),
        };
        Ok(Self { setup, fleet, minions, absent, for_states, for_pillar, answers, viewer })
    }

    pub fn config(&self) -> &Config {
        &self.for_states
    }

    /// Such as `3 minions from minions.yaml`.
    pub(crate) fn describe(&self, number: usize) -> String {
        match (&self.setup.minions, self.fleet) {
            (Some(file), _) => format!("{} from {}", count(number, "minion"), file.display()),
            (_, Fleet::Cached) => format!("{} from the master's cache", count(number, "minion")),
            _ => format!("this machine ({})", self.for_states.id()),
        }
    }

    pub(crate) fn select(&self, compiler: &Compiler, target: Option<&str>) -> Result<Selection<'_>> {
        let is_meant = |minion: &Minion| match target {
            Some(target) => target::matches(Kind::Compound, target, ":", &Candidate { world: self, compiler, minion }),
            None => Ok(true),
        };
        let (mut minions, mut warnings) = (Vec::new(), self.for_pillar.warnings.clone());
        for minion in &self.minions {
            minions.extend(is_meant(minion)?.then_some(minion));
        }
        for (id, warning) in &self.absent {
            warnings.extend(is_meant(&Minion::described(id, Map::new()))?.then(|| warning.clone()));
        }
        if minions.is_empty() {
            let error = self.unknown(format!("No minion matches the target '{}'", target.unwrap_or_default()), target);
            return Err(error);
        }
        Ok(Selection { minions, warnings })
    }

    /// The one with this id, or else the only one.
    pub(crate) fn one(&self, id: Option<&str>) -> Result<&Minion> {
        match (id, &self.minions[..]) {
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(self.unknown("There are several minions".into(), None).hint("choose one with --minion ID"))
            }
            (Some(id), all) => all
                .iter()
                .find(|minion| minion.id == id)
                .ok_or_else(|| self.unknown(format!("There is no minion '{id}'"), Some(id))),
        }
    }

    fn unknown(&self, message: String, typed: Option<&str>) -> Error {
        let ids: Vec<&str> = self.minions.iter().map(|minion| &*minion.id).collect();
        let cause = match (self.absent.iter().find(|(id, _)| Some(&**id) == typed), self.fleet) {
            (Some((_, warning)), _) => warning.cause.clone().unwrap_or_default(),
            (_, Fleet::ThisMachine) => {
                format!("without --minions or a master's cache, there is only {}", self.describe(1))
            }
            _ => format!("there are {}: {}", self.describe(ids.len()), crate::findings::some_of(&ids)),
        };
        let error = Error::from(Diagnostic::error("no-minion", message).cause(cause));
        match typed {
            Some(typed) => error.suggest(typed, ids),
            None => error,
        }
    }
}

/// The folder's full path. The viewer learns to show it as it was given.
fn root(folder: &Path, viewer: &mut Viewer) -> Result<PathBuf> {
    std::fs::read_dir(folder).on(folder)?;
    let full = std::path::absolute(folder).on(folder)?;
    let with_slash = |path: &Path| format!("{}/", path.to_string_lossy().trim_end_matches('/'));
    viewer.labels.push((with_slash(&full), with_slash(folder).trim_start_matches("./").to_owned()));
    Ok(full)
}

struct Candidate<'a> {
    world: &'a World,
    compiler: &'a Compiler,
    minion: &'a Minion,
}

impl target::Minion for Candidate<'_> {
    fn id(&self) -> &str {
        &self.minion.id
    }

    fn grains_for(&self, _: &str, _: &str) -> Map {
        let detected =
            || Trial::new(self.compiler, self.minion).state_session(Map::new()).map(|session| session.grains());
        self.minion.grains.clone().unwrap_or_else(|| detected().unwrap_or_default())
    }

    /// One whose pillar fails matches by no value of it.
    fn pillar(&self) -> Result<Map> {
        Ok(Trial::new(self.compiler, self.minion).pillar().unwrap_or_default())
    }

    fn nodegroups(&self) -> Map {
        self.world.for_pillar.nodegroups()
    }
}

/// Does `work` for each minion and its index, on every core.
pub(crate) fn on_all_cores(minions: &[&Minion], work: impl Fn(usize, &Minion) + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let worker = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(minion) = minions.get(index) else { break };
        work(index, minion);
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(minions.len()) {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).on("a thread")?;
        }
        worker();
        Ok(())
    })
}
