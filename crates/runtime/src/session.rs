//! One job's view of the minion: the implementation of `Dispatch`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rocksalt_core::merge::{Strategy, deep_copy};
use rocksalt_core::render::{Render, Rendered};
use rocksalt_core::{
    Arguments, Config, Detached, Diagnostic, Dispatch, Error, Files, Function, Map, MasterLink, Memo, Module, Outcome,
    PillarRequest, Plugin, Result, Scope, StateCall, StateFunction, Store, Value,
};
use rocksalt_fileserver::Roots;
use rocksalt_grains::Grains;
use rocksalt_pyworker::Kind;
use rocksalt_render::SharedRenders;

use crate::{Surroundings, registry, settings, sync};

/// Pillar files that ask for a fresh pillar multiply the work at each level.
const MAX_NESTED_PILLARS: usize = 3;

#[derive(Clone)]
pub struct Session {
    job: Rc<Job>,
    scope: Rc<ScopeState>,
    files: Arc<dyn Files>,
    /// The state tree, which is `files` except in a pillar's scope.
    state_files: Arc<dyn Files>,
    masks_pillar: bool,
    /// While the pillar is compiled twice in a row: the renders of the first time, for the second.
    own_renders: Option<Rc<SharedRenders>>,
}

/// What all of a job's scopes share.
struct Job {
    surroundings: Surroundings,
    grains: RefCell<JobGrains>,
    memo: Memo,
    retcode: Cell<i32>,
    /// Calls and renders now within each other.
    depth: Cell<usize>,
}

#[derive(Clone)]
struct JobGrains {
    loaded: LoadedGrains,
    /// Changes made in memory. `None` is a removal.
    changed: BTreeMap<String, Option<Value>>,
}

#[derive(Clone)]
enum LoadedGrains {
    Detected(Arc<Grains>),
    Known(Map),
}

struct ScopeState {
    opts: Config,
    pillar: RefCell<Pillar>,
    memo: Memo,
    /// How many pillar compilations this scope is within.
    nested_pillars: usize,
}

#[derive(Clone)]
enum Pillar {
    Uncompiled,
    /// That of another scope, which may not be compiled yet.
    Inherited(Session),
    Compiled(Result<Map>),
}

impl Session {
    pub fn start(opts: Config, surroundings: Surroundings) -> Result<Self> {
        let loaded = match surroundings.grains.clone() {
            Some(known) => LoadedGrains::Known(known),
            None => LoadedGrains::Detected(Grains::load(&opts)?.into()),
        };
        let masks_pillar = opts.get("rocksalt_mask_pillar").is_none_or(Value::is_truthy);
        let grains = JobGrains { loaded, changed: BTreeMap::new() };
        Ok(Self { masks_pillar, ..Self::assemble(opts, grains, surroundings) })
    }

    fn assemble(opts: Config, grains: JobGrains, surroundings: Surroundings) -> Self {
        let files = surroundings.files.clone().unwrap_or_else(|| Arc::new(Roots::of_states(&opts)));
        let pillar = surroundings.pillar.clone().map_or(Pillar::Uncompiled, Pillar::Compiled);
        let (memo, retcode, depth) = Default::default();
        let job = Job { surroundings, grains: grains.into(), memo, retcode, depth };
        let scope = ScopeState { opts, pillar: pillar.into(), memo: Memo::default(), nested_pillars: 0 };
        Self {
            job: job.into(),
            scope: scope.into(),
            state_files: Arc::clone(&files),
            files,
            masks_pillar: false,
            own_renders: None,
        }
    }

    /// Compiles a pillar as a master does: its files see no earlier pillar.
    pub fn first_pillar(&self, request: PillarRequest) -> Result<Map> {
        let configured = self.opts().get("pillar").and_then(Value::as_map).cloned().unwrap_or_default();
        self.compile(request, Pillar::Compiled(Ok(configured)))
    }

    fn inner(&self, opts: Config, pillar: Pillar, nested_pillars: usize) -> Self {
        let scope = ScopeState { opts, pillar: pillar.into(), memo: Memo::default(), nested_pillars };
        Self { scope: scope.into(), masks_pillar: false, ..self.clone() }
    }

    /// Runs the job's own function, which is the one that the operator named.
    pub fn run(&self, function: &str, arguments: Arguments) -> Result<Value> {
        settings::check(self)?;
        self.call(function, arguments)
    }

    /// The job's own status, or else failure if its return says so.
    pub fn retcode_of(&self, returned: &Value) -> i32 {
        let denies = |key| returned.get(key).is_some_and(|verdict| !verdict.is_truthy());
        match self.retcode() {
            0 => i32::from(denies("result") || denies("success") || self.heed_strictness().is_err()),
            own => own,
        }
    }

    /// Whether the minion is only described, so that what this machine can use says nothing of it.
    pub(crate) fn is_described(&self) -> bool {
        self.job.surroundings.stand_in.is_some()
    }

    /// Also for a function that a pillar file calls, `salt://` is the state tree.
    fn with_state_tree(&self) -> Self {
        Self { files: Arc::clone(&self.state_files), ..self.clone() }
    }

    fn find<E: registry::Entry>(&self, kind: Kind, name: &str) -> Result<&'static E> {
        registry::find(&self.with_state_tree(), kind, name)
    }

    /// Runs the tree's `_grains`, when the first grain is read.
    fn add_custom_grains(&self) {
        let LoadedGrains::Detected(detected) = self.job.grains.borrow().loaded.clone() else { return };
        let retcode = self.retcode();
        // The pillar depends on the grains, so they can't wait for it.
        detected.add_custom(|| {
            rocksalt_pyworker::custom_grains(&*self.scoped(Scope { opts: None, pillar: Some(Map::new()) }))
        });
        self.set_retcode(retcode);
    }

    /// Counts a level of the calls that go in circles, which must not exhaust the stack.
    fn nested<T>(&self, what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (depth, limit) = (self.job.depth.get(), self.opts().limits.recursion);
        if depth >= limit {
            let error = Error::exception("RecursionError", format!("maximum recursion depth exceeded in {what}"));
            return Err(error.hint(format!("the limit is {limit}: `recursion` in `rocksalt_limits` sets it")));
        }
        self.job.depth.set(depth + 1);
        let result = work();
        self.job.depth.set(depth);
        result
    }

    /// `visible` is what the pillar files themselves see as `pillar`.
    fn compile(&self, request: PillarRequest, visible: Pillar) -> Result<Map> {
        if self.scope.nested_pillars >= MAX_NESTED_PILLARS {
            return Err(Error::exception(
                "RecursionError",
                "a pillar file asks for the pillar to be compiled, without end",
            ));
        }
        let mut opts = self.opts().clone();
        let from_saltenv = request.saltenv.clone().filter(|_| opts.flag("pillarenv_from_saltenv"));
        for (key, name) in
            [("saltenv", request.saltenv.clone()), ("pillarenv", request.pillarenv.clone().or(from_saltenv))]
        {
            opts.extend(name.map(|name| (key, name)));
        }
        if let Some(master) = self.master() {
            let [saltenv, pillarenv] = ["saltenv", "pillarenv"].map(|key| opts.str(key).map(String::from));
            return master.pillar(self.grains(), &PillarRequest { saltenv, pillarenv, ..request });
        }
        let files = Arc::new(Roots::of_pillar(&opts));
        let compiling = Self { files, ..self.inner(opts, visible, self.scope.nested_pillars + 1) };
        // A command that fails in a pillar template is not the job's failure.
        let retcode = self.retcode();
        let pillar = rocksalt_pyworker::apart(self, || rocksalt_pillar::compile(&compiling, &request));
        self.set_retcode(retcode);
        pillar
    }
}

impl Dispatch for Session {
    fn function(&self, name: &str) -> Result<&'static Function> {
        self.find(Kind::Modules, name)
    }

    fn state_function(&self, name: &str) -> Result<&'static StateFunction> {
        self.find(Kind::States, name)
    }

    fn plugin(&self, kind: Plugin, name: &str) -> Result<&'static Function> {
        if let Some(other) = self.job.surroundings.stand_in.as_ref().and_then(|stand_in| stand_in.plugin(kind, name)) {
            return Ok(other);
        }
        self.find(Kind::Plugin(kind), name)
    }

    fn modules(&self) -> Vec<&'static Module> {
        registry::modules().collect()
    }

    fn has_module(&self, name: &str) -> bool {
        let is_usable = |module: &Module| self.is_described() || (module.unavailable)(self).is_none();
        registry::modules().any(|module| module.name == name && !module.functions.is_empty() && is_usable(module))
            || (sync::before_use(&self.with_state_tree(), "modules").is_ok()
                && rocksalt_pyworker::has_module(self, name))
    }

    fn call(&self, name: &str, arguments: Arguments) -> Result<Value> {
        let stand_in = self.job.surroundings.stand_in.as_ref();
        if let Some(answer) = stand_in.and_then(|stand_in| stand_in.answer(self, name, &arguments)) {
            return answer;
        }
        let function = self.function(name)?;
        if !function.pure {
            rocksalt_render::keep_unshared();
        }
        self.nested(name, || function.call(&self.with_state_tree(), &arguments))
    }

    fn call_state(&self, name: &str, call: &StateCall<'_>) -> Result<Outcome> {
        let function = self.state_function(name)?;
        self.nested(name, || (function.run)(call))
    }

    fn render(&self, request: Render<'_>) -> Result<Rendered> {
        let shared = self.job.surroundings.shared_renders.as_deref();
        let renderer = Self { masks_pillar: false, ..self.clone() };
        let own = self.own_renders.as_deref();
        match self.nested("a template", || rocksalt_render::render(&renderer, request, shared.or(own)))? {
            // Two renders of a file have no list or dictionary in common.
            Rendered::Data(data) if own.is_some() => Ok(Rendered::Data(deep_copy(&data))),
            rendered => Ok(rendered),
        }
    }

    fn opts(&self) -> &Config {
        &self.scope.opts
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.job.surroundings.stand_in.iter().for_each(|stand_in| stand_in.note_grain(Some(name)));
        self.add_custom_grains();
        let grains = self.job.grains.borrow();
        grains.changed.get(name).cloned().unwrap_or_else(|| match &grains.loaded {
            LoadedGrains::Detected(detected) => detected.get(name),
            LoadedGrains::Known(known) => known.get(name).cloned(),
        })
    }

    fn grains(&self) -> Map {
        self.job.surroundings.stand_in.iter().for_each(|stand_in| stand_in.note_grain(None));
        self.add_custom_grains();
        let grains = self.job.grains.borrow();
        let mut all = match &grains.loaded {
            LoadedGrains::Detected(detected) => detected.all(),
            LoadedGrains::Known(known) => known.clone(),
        };
        for (name, value) in &grains.changed {
            match value {
                Some(value) => all.insert(name, value),
                None => all.remove(name),
            };
        }
        all
    }

    fn set_grain(&self, name: &str, value: Option<Value>) {
        self.job.grains.borrow_mut().changed.insert(name.to_owned(), value);
    }

    fn refresh_grains(&self) -> Result<()> {
        let loaded = LoadedGrains::Detected(Grains::load(self.opts())?.into());
        self.job.grains.replace(JobGrains { loaded, changed: BTreeMap::new() });
        Ok(())
    }

    fn pillar(&self) -> Result<Map> {
        let known = self.scope.pillar.borrow().clone();
        let pillar = match known {
            Pillar::Compiled(pillar) => return pillar,
            Pillar::Inherited(outer) => outer.pillar(),
            Pillar::Uncompiled => {
                let request =
                    PillarRequest { saltenv: self.opts().str("saltenv").map(String::from), ..Default::default() };
                self.first_pillar(request)
            }
        };
        self.scope.pillar.replace(Pillar::Compiled(pillar.clone()));
        pillar
    }

    fn set_pillar(&self, pillar: Map) {
        self.scope.pillar.replace(Pillar::Compiled(Ok(pillar)));
    }

    fn compile_pillar(&self, request: PillarRequest) -> Result<Map> {
        if self.master().is_some() {
            return self.compile(request, Pillar::Uncompiled);
        }
        // Without a master, Salt puts a fresh pillar over the one that it has, which the files see meanwhile.
        let is_twice = matches!(*self.scope.pillar.borrow(), Pillar::Uncompiled);
        let compiler = Self { own_renders: is_twice.then(Rc::default), ..self.clone() };
        let mut pillar = compiler.pillar()?;
        let fresh = compiler.compile(request, Pillar::Compiled(Ok(pillar.clone())))?;
        let strategy = Strategy::named(self.opts().str("pillar_source_merging_strategy").unwrap_or("smart"));
        strategy.merge(&mut pillar, &fresh, self.opts().flag("pillar_merge_lists"));
        Ok(pillar)
    }

    fn masks_pillar(&self) -> bool {
        self.masks_pillar
    }

    fn files(&self) -> &dyn Files {
        &*self.files
    }

    fn master(&self) -> Option<&dyn MasterLink> {
        self.job.surroundings.master.as_deref()
    }

    fn store(&self) -> Result<&dyn Store> {
        self.job.surroundings.store.as_deref().ok_or_else(|| Error::command("This runs only on a master"))
    }

    fn memo(&self) -> &Memo {
        &self.job.memo
    }

    fn scope_memo(&self) -> &Memo {
        &self.scope.memo
    }

    fn report(&self, diagnostic: Diagnostic) {
        // Each minion's operator is to hear of it.
        rocksalt_render::keep_unshared();
        self.job.surroundings.reporter.report(&rocksalt_core::warnings::placed(self, diagnostic));
    }

    fn refused_warnings(&self) -> Vec<Diagnostic> {
        self.job.surroundings.reporter.refused()
    }

    fn show_progress(&self, what: &dyn Fn() -> String) {
        self.job.surroundings.reporter.show_progress(what);
    }

    fn retcode(&self) -> i32 {
        self.job.retcode.get()
    }

    fn set_retcode(&self, retcode: i32) {
        self.job.retcode.set(retcode);
    }

    fn scoped(&self, scope: Scope) -> Rc<dyn Dispatch> {
        let pillar = scope.pillar.map_or_else(|| Pillar::Inherited(self.clone()), |own| Pillar::Compiled(Ok(own)));
        let mut inner =
            self.inner(scope.opts.unwrap_or_else(|| self.opts().clone()), pillar, self.scope.nested_pillars);
        if self.job.surroundings.files.is_none() && inner.opts().get("file_roots") != self.opts().get("file_roots") {
            inner.state_files = Arc::new(Roots::of_states(inner.opts()));
            inner.files = Arc::clone(&inner.state_files);
        }
        Rc::new(inner)
    }

    fn detach(&self) -> Detached {
        let surroundings = Surroundings { pillar: Some(self.pillar()), ..self.job.surroundings.clone() };
        let (opts, grains, depth) = (self.opts().clone(), self.job.grains.borrow().clone(), self.job.depth.get());
        Box::new(move || {
            let session = Self::assemble(opts, grains, surroundings);
            session.job.depth.set(depth);
            Rc::new(session)
        })
    }
}
