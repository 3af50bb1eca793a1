//! Compiles all of one minion with the real compiler: its pillar, top file, states and managed files.

mod answers;
mod doubt;
mod flow;
mod made_up;
mod reuse;
mod stand_in;
mod states;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use answers::Answers;
use doubt::PillarIs;
use made_up::Guess;
use reuse::{Inputs, Reuse};
use rocksalt_core::{Config, Diagnostic, Dispatch, Error, ErrorKind, Files, Map, PillarRequest, Result, Value, map};
use rocksalt_fileserver::Roots;
use rocksalt_render::Watch;
use rocksalt_runtime::{Reporter, Session, Surroundings};
use rocksalt_state::inspect::{Assigned, Highstate};
use stand_in::{Proxy, Record, Rules};
pub use states::Managed;

use crate::minions::Minion;
use crate::tree::Tree;
use crate::world::{Fleet, World};

/// The code of whatever could not be checked.
pub const UNCHECKED: &str = "unchecked";
const ROOTS: [&str; 2] = ["file_roots", "pillar_roots"];

/// One revision of the trees.
pub struct Compiler {
    for_states: Config,
    for_pillar: Config,
    rules: Arc<Rules>,
    declared: Reuse<States>,
    rendered: Reuse<States>,
}

/// All that a minion would get.
pub struct Compiled {
    /// `None` if it failed.
    pub pillar: Option<Map>,
    pub highstate: Arc<Highstate>,
    pub files: Arc<[Managed]>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether no fault has kept states out of the highstate.
    pub is_whole: bool,
}

#[derive(Clone, Default)]
struct States {
    highstate: Arc<Highstate>,
    /// The steps whose files are left for each minion to render.
    pending: Arc<[usize]>,
    files: Arc<[Managed]>,
    record: Record,
}

/// The folders of both trees.
pub fn roots_of(config: &Config) -> Vec<PathBuf> {
    let environments = ROOTS.into_iter().filter_map(|key| config.get(key)?.as_map()).flat_map(Map::values);
    environments.flat_map(Value::one_or_many).map(|folder| folder.to_string().into()).collect()
}

impl Compiler {
    pub fn new(world: &World) -> Self {
        Self::moved(world, &|folder| folder.to_owned())
    }

    /// With each folder of the trees at the place that `actual` gives.
    pub fn moved(world: &World, actual: &dyn Fn(&Path) -> PathBuf) -> Self {
        let prepared = |config: &Config| {
            let mut config = config.clone();
            for key in ROOTS {
                for (_, folders) in config.get_mut(key).and_then(Value::as_map_mut).into_iter().flat_map(Map::iter_mut)
                {
                    *folders = folders.one_or_many().iter().map(|folder| actual(folder.to_string().as_ref())).collect();
                }
            }
            config.update(
                &map! { "file_client" => "local", rocksalt_runtime::FROM_ROOTS => true, "pillar_cache" => false },
            );
            config.insert(rocksalt_render::DESCRIBED, world.fleet != Fleet::ThisMachine);
            config.insert(rocksalt_render::UNMASKED, world.viewer.unmask);
            config.get_or_insert("user", "root");
            // Which warnings count is settled at the end, when it is known which faults are the tree's.
            config.remove(Reporter::STRICT);
            config
        };
        let (for_states, for_pillar) = (prepared(&world.for_states), prepared(&world.for_pillar));
        let rules = Rules {
            answers: world.answers.clone(),
            tree: Tree::new(&for_states),
            roots: roots_of(&world.for_pillar).into_iter().map(|folder| (folder.clone(), actual(&folder))).collect(),
            is_the_master: world.fleet == Fleet::Cached,
            is_the_minion: world.fleet == Fleet::ThisMachine,
        };
        Self { for_states, for_pillar, rules: rules.into(), declared: Reuse::new(), rendered: Reuse::new() }
    }

    pub fn compile(&self, minion: &Minion) -> Compiled {
        let (pillar, how_sure, states) = Trial::new(self, minion).run();
        let has_faults = states.record.faults.iter().any(|fault| fault.diagnostic.code != UNCHECKED);
        let second =
            (states.record.has_guessed && has_faults).then(|| Trial::guessing(self, minion, Guess::Second).run().2);
        Compiled {
            diagnostics: doubt::sift(&states.record, second.as_ref().map(|second| &second.record), how_sure),
            is_whole: pillar.is_some() && !states.record.faults.iter().any(doubt::breaks_sls),
            pillar,
            highstate: states.highstate,
            files: states.files,
        }
    }
}

/// One go at one minion.
pub struct Trial<'a> {
    compiler: &'a Compiler,
    minion: &'a Minion,
    proxy: Arc<Proxy>,
}

impl<'a> Trial<'a> {
    pub fn new(compiler: &'a Compiler, minion: &'a Minion) -> Self {
        Self::guessing(compiler, minion, Guess::First)
    }

    fn guessing(compiler: &'a Compiler, minion: &'a Minion, guess: Guess) -> Self {
        Self { compiler, minion, proxy: Proxy::new(compiler.rules.clone(), guess) }
    }

    fn session(&self, config: &Config, files: Arc<dyn Files>, grains: Option<Map>, pillar: Map) -> Result<Session> {
        let (mut opts, proxy) = (config.clone(), self.proxy.clone());
        opts.insert("id", &self.minion.id);
        let surroundings = Surroundings {
            files: Some(files),
            grains,
            pillar: Some(Ok(pillar)),
            stand_in: Some(self.proxy.clone()),
            ..Surroundings::new(Reporter::new(move |diagnostic| proxy.report(diagnostic.clone())).into())
        };
        Session::start(opts, surroundings)
    }

    /// As the master has it, which believes no `id` among the grains.
    fn master_session(&self, files: Arc<dyn Files>) -> Result<Session> {
        self.proxy.record().in_pillar = true;
        let (mut config, mut grains) = (self.compiler.for_pillar.clone(), self.minion.grains.clone());
        if let Some(grains) = grains.as_mut().filter(|grains| grains.str("id") != Some(&self.minion.id)) {
            grains.insert("id", &self.minion.id);
        }
        config.insert("minion_id", &self.minion.id);
        self.session(&config, files, grains, Map::new())
    }

    pub fn pillar_session(&self) -> Result<Session> {
        self.master_session(self.proxy.clone())
    }

    /// For rendering one of the pillar's own files.
    pub fn pillar_file_session(&self) -> Result<Session> {
        self.master_session(Arc::new(Roots::of_pillar(&self.compiler.for_pillar)))
    }

    pub fn state_session(&self, pillar: Map) -> Result<Session> {
        let mut record = self.proxy.record();
        (record.in_pillar, record.is_guessing) = (false, false);
        drop(record);
        self.session(&self.compiler.for_states, self.proxy.clone(), self.minion.grains.clone(), pillar)
    }

    pub fn pillar(&self) -> Result<Map> {
        self.pillar_in(&self.pillar_session()?)
    }

    pub fn pillar_in(&self, session: &Session) -> Result<Map> {
        let [saltenv, pillarenv] =
            ["saltenv", "pillarenv"].map(|key| self.compiler.for_states.str(key).map(String::from));
        session.first_pillar(PillarRequest { saltenv, pillarenv, ..Default::default() })
    }

    /// What has been reported so far.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        doubt::sift(&self.proxy.record(), None, PillarIs::Exact)
    }

    /// The faults of a pillar have been reported one by one.
    pub fn fail(&self, error: Error) {
        if error.kind() != ErrorKind::Pillar {
            self.proxy.report(error.into_diagnostic());
        }
    }

    /// A pillar that fails does not hide the faults of the states, which are then compiled without one.
    fn run(&self) -> (Option<Map>, PillarIs, States) {
        let pillar = self.pillar().map_err(|error| self.fail(error)).ok();
        let of_pillar = std::mem::take(&mut *self.proxy.record());
        let how_sure = match (&pillar, of_pillar.lacks_external_pillar, of_pillar.has_guessed) {
            (None, ..) => PillarIs::Failed,
            (_, true, _) => PillarIs::Partial,
            (_, _, true) => PillarIs::Guessed,
            _ => PillarIs::Exact,
        };
        let mut states = self.states(&pillar.clone().unwrap_or_default()).unwrap_or_else(|error| {
            self.fail(error);
            let mut record = self.proxy.record().clone();
            // Nothing of the highstate is known.
            record.faults.iter_mut().for_each(|fault| fault.sls = Some(rocksalt_core::Source::new("", "include:")));
            States { record, ..States::default() }
        });
        states.record.has_guessed |= of_pillar.has_guessed;
        states.record.faults.splice(..0, of_pillar.faults);
        (pillar, how_sure, states)
    }

    fn states(&self, pillar: &Map) -> Result<States> {
        let cx = &self.state_session(pillar.clone())?;
        let assigned = Assigned::of(cx)?;
        if assigned.names().next().is_none() {
            cx.report(without_states(cx, &assigned));
        }
        let names: Vec<_> = assigned.names().collect();
        let told: Vec<_> = self.proxy.record().faults.iter().map(|fault| fault.diagnostic.message.clone()).collect();
        let (assignment, no_grains) = (format!("{:?} {names:?} {told:?}", self.proxy.guess), Map::new());
        let inputs =
            &Inputs { assignment: &assignment, grains: self.minion.grains.as_ref().unwrap_or(&no_grains), pillar };
        let Compiler { declared, rendered, .. } = self.compiler;
        if let Some(states) = rendered.find(inputs) {
            return Ok(states);
        }
        let mut states = match declared.find(inputs) {
            Some(states) => states,
            None => {
                let highstate = assigned.compile(cx)?;
                self.proxy.record().sls = None;
                let is_pending = |index: &usize| states::looks_at_minion(&highstate.steps[*index].low);
                let (pending, settled): (Vec<_>, Vec<_>) =
                    states::verify_calls(cx, &highstate).into_iter().partition(is_pending);
                let files = states::managed_files(cx, &self.proxy, &highstate, &settled).into();
                let states =
                    States { highstate: highstate.into(), pending: pending.into(), files, record: self.record_of(cx) };
                // Managed files see what SLS files have changed in the pillar or the grains.
                let same = |now: Map, before: &Map| {
                    now.identity() == before.identity() || format!("{now:?}") == format!("{before:?}")
                };
                if self.minion.grains.is_some() && same(cx.pillar()?, pillar) && same(cx.grains(), inputs.grains) {
                    declared.keep(inputs, &states.record.reads, &states);
                }
                states
            }
        };
        *self.proxy.record() = states.record;
        let mut files = states::managed_files(cx, &self.proxy, &states.highstate, &states.pending);
        files.extend_from_slice(&states.files);
        files.sort_by_key(|file| file.step);
        states.files = files.into();
        states.record = self.record_of(cx);
        if self.minion.grains.is_some() {
            rendered.keep(inputs, &states.record.reads, &states);
        }
        Ok(states)
    }

    fn record_of(&self, cx: &Session) -> Record {
        let (mut record, watch) = (self.proxy.record().clone(), cx.memo().get::<Watch>());
        record.reads.whole_pillar |= watch.named_pillar.get();
        record.reads.identity |= watch.named_opts.get() || self.compiler.rules.tree.has_python();
        record
    }
}

fn without_states(cx: &Session, assigned: &Assigned) -> Diagnostic {
    if !assigned.top.is_empty() || cx.opts().flag("master_tops") {
        let warning = Diagnostic::warning("no-states", "The top file gives this minion no states");
        return warning.hint("`rocksalt explain top --minion ID` says why no target matches");
    }
    let roots = cx.opts().get("file_roots").cloned().unwrap_or_default();
    let error = Diagnostic::error("top-file", "There is no top file, or it has no targets");
    error.cause(format!("the state tree is {roots}")).hint("--file-root DIR names another")
}
