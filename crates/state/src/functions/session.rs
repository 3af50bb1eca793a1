//! What the `state` functions share: their keywords, their turn, their scope and their ending.

use rocksalt_core::config::read_file;
use rocksalt_core::data::is_true;
use rocksalt_core::{
    Config, Diagnostic, Dispatch, Error, ErrorKind, List, Map, PillarRequest, Result, Scope, Value, decrypt,
};

use super::turn::Turn;
use super::{Pauses, split_input};
use crate::compile::{High, Loader, Matches, Schedule, Top, Tree, Wanted};
use crate::report::{Halt, Reporter, Step, retcode};
use crate::run::{Runner, Settings, all_succeeded, result_of, strict};

/// The keywords that a `state` function takes for itself.
const KEYWORDS: &[&str] = &[
    "cache",
    "cache_name",
    "concurrent",
    "exclude",
    "force",
    "localconfig",
    "mock",
    "orchestration_jid",
    "pillar",
    "pillar_enc",
    "pillarenv",
    "queue",
    "saltenv",
    "state_events",
    "sync_mods",
    "terse",
    "test",
    "whitelist",
];

/// A call of a `state` function, before it has its turn.
pub struct Call<'a> {
    pub cx: &'a dyn Dispatch,
    function: &'static str,
    pub keywords: Map,
    /// Whether it returns a failed pillar's errors, where others raise them.
    pub returns_pillar_errors: bool,
    /// Whether no `saltenv` means `base`, where for others it means all.
    pub defaults_to_base: bool,
    /// Whether a compile error is only an answer, and nothing to report.
    pub is_quiet: bool,
    /// Settings that go on top of the minion's.
    pub settings: Map,
}

impl<'a> Call<'a> {
    pub fn new(cx: &'a dyn Dispatch, function: &'static str, keywords: Map) -> Self {
        for key in keywords.keys().map(Value::to_string).filter(|key| !KEYWORDS.contains(&key.to_lowercase().as_str()))
        {
            let text = format!("{function} has no argument `{key}`, so nothing reads it");
            cx.report(Diagnostic::warning("unread-argument", text).suggest(&key, KEYWORDS.iter().copied()));
        }
        let (returns_pillar_errors, defaults_to_base, is_quiet, settings) = Default::default();
        Self { cx, function, keywords, returns_pillar_errors, defaults_to_base, is_quiet, settings }
    }

    /// Adds a parameter that may also be given by position.
    pub fn with(mut self, keyword: &str, value: Value) -> Self {
        self.keywords.extend((!value.is_none()).then_some((keyword, value)));
        self
    }

    /// Does `work` in its turn and in a scope of its own. The exit status is 0 unless that halts.
    pub fn run<T: Into<Value>>(&self, work: impl FnOnce(&mut Session<'_>) -> Step<T>) -> Result<Value> {
        let (returned, retcode) = match self.attempt(work) {
            Ok(returned) => (returned.into(), 0),
            Err(Halt::Return(returned, retcode)) => (returned, retcode),
            Err(Halt::Raise(error)) if error.kind() == ErrorKind::Pillar && self.returns_pillar_errors => {
                let heading = Value::from("Pillar failed to render with the following messages:");
                ([&heading].into_iter().chain(error.info().one_or_many()).collect(), retcode::PILLAR_FAILED)
            }
            Err(Halt::Raise(error)) => return Err(error),
        };
        self.cx.set_retcode(retcode);
        Ok(returned)
    }

    fn attempt<T>(&self, work: impl FnOnce(&mut Session<'_>) -> Step<T>) -> Step<T> {
        let queue = self.keywords.get("queue").or(self.cx.opts().get("state_queue")).unwrap_or(&Value::None);
        let turn = Turn::take(self.cx, self.function, queue, self.keywords.flag("concurrent"))?;
        let mut opts = self.opts()?;
        let name = |key| opts.str(key).map(str::to_owned);
        let request = PillarRequest {
            saltenv: name("saltenv"),
            pillarenv: name("pillarenv"),
            overrides: self.overrides()?,
            ..Default::default()
        };
        let is_usual = request.overrides.is_empty() && opts.get("pillarenv") == self.cx.opts().get("pillarenv");
        let pillar = if is_usual && !self.keywords.contains_key("localconfig") {
            self.cx.pillar()?
        } else {
            self.cx.scoped(Scope { opts: Some(opts.clone()), pillar: None }).compile_pillar(request.clone())?
        };
        let test =
            self.test(&opts, if request.overrides.contains_key("test") { self.cx.pillar()? } else { pillar.clone() });
        opts.insert("test", test);
        let cx = self.cx.scoped(Scope { opts: Some(opts), pillar: Some(pillar) });
        let pauses = turn.jid().map(|jid| Pauses::of(self.cx, jid)).transpose()?;
        let settings = Settings { mock: self.keywords.flag("mock"), pillar: request, pauses: pauses.clone() };
        let (tree, reporter) = (Tree::new(&*cx)?, Reporter::new(&*cx, self.is_quiet));
        let result = work(&mut Session { cx: &*cx, keywords: &self.keywords, tree, reporter, settings });
        pauses.iter().for_each(Pauses::forget);
        result
    }

    fn opts(&self) -> Result<Config> {
        let mut opts = self.cx.opts().clone();
        let name = |key: &str| {
            self.keywords.get(key).map(|name| Some(name).filter(|name| !name.is_none()).map(Value::to_string))
        };
        if let Some(Some(file)) = name("localconfig") {
            std::fs::metadata(&file)
                .map_err(|error| Error::command(format!("Cannot read the localconfig {file}: {error}")))?;
            opts.update(&read_file(file.as_ref())?);
        }
        if let Some(Some(saltenv)) = name("saltenv") {
            if opts.flag("lock_saltenv") && opts.str("saltenv") != Some(&saltenv) {
                return Err(Error::command("lock_saltenv is enabled, saltenv cannot be changed"));
            }
            opts.insert("saltenv", saltenv);
        }
        if let Some(pillarenv) =
            name("pillarenv").or_else(|| name("saltenv").filter(|_| opts.flag("pillarenv_from_saltenv")))
        {
            opts.insert("pillarenv", pillarenv);
        }
        if self.defaults_to_base && !opts.flag("saltenv") {
            opts.insert("saltenv", "base");
        }
        if opts.flag("snapper_states") {
            let warning =
                Diagnostic::warning("unsupported", "rocksalt does not support snapper_states, and takes no snapshot");
            self.cx.report(warning.at(opts.span("snapper_states")));
        }
        opts.update(&self.settings);
        Ok(opts)
    }

    fn overrides(&self) -> Result<Map> {
        decrypt::overrides(self.cx, &self.keywords.get("pillar").into(), self.keywords.str("pillar_enc"))
    }

    /// Anything but `test=False` asks for a dry run. Without the keyword, a grain, the pillar or the config may.
    fn test(&self, opts: &Config, pillar: Map) -> Value {
        if let Some(given) = self.keywords.get("test").filter(|given| !given.is_none()) {
            return (given.as_bool() != Some(false)).into();
        }
        let in_capitals =
            self.keywords.iter().any(|(key, value)| key.to_string().eq_ignore_ascii_case("test") && is_true(value));
        let standing = self.cx.grain("test").or_else(|| pillar.get("test").cloned());
        if in_capitals || standing.and_then(|test| test.as_bool()) == Some(true) {
            true.into()
        } else {
            opts.get("test").into()
        }
    }
}

pub struct Session<'a> {
    pub cx: &'a dyn Dispatch,
    pub keywords: &'a Map,
    pub tree: Tree<'a>,
    pub reporter: Reporter<'a>,
    settings: Settings,
}

impl Session<'_> {
    pub fn keyword(&self, key: &str) -> &Value {
        self.keywords.get(key).unwrap_or(&Value::None)
    }

    /// What the top files give this minion. The error is a top file's failure to render.
    pub fn try_matches(&mut self) -> Result<Matches> {
        Top::assign(&self.tree, &mut self.reporter).map(|(_, matches)| matches)
    }

    pub fn matches(&mut self) -> Step<Matches> {
        let matches =
            self.try_matches().map_err(|error| self.reporter.fail("", error.into_diagnostic())).unwrap_or_default();
        self.reporter.check()?;
        Ok(matches)
    }

    /// The SLS files that a caller names.
    pub fn named(&self, mods: &Value) -> Matches {
        let wanted = split_input(mods).iter().map(|name| Wanted { name: name.to_string(), span: None }).collect();
        Matches::from([(self.cx.opts().saltenv().to_owned(), wanted)])
    }

    pub fn load(&mut self, matches: &Matches) -> Step<High> {
        let high = Loader::new(&self.tree, matches, &mut self.reporter).load_matches()?;
        self.reporter.check()?;
        Ok(high)
    }

    pub fn excludes(&self) -> List {
        split_input(self.keyword("exclude"))
    }

    pub fn pillar_request(&self) -> PillarRequest {
        self.settings.pillar.clone()
    }

    pub fn runner(&self) -> Runner<'_> {
        Runner::new(&self.reporter, &self.settings)
    }

    /// Compiles and runs high data. `keep` sees the returns on their way out.
    pub fn apply(&mut self, high: High, keep: impl FnOnce(&Map)) -> Step<Map> {
        let schedule = Schedule::complete(high, &mut self.reporter)?;
        strict::clear(self.cx, schedule.chunks())?;
        let mut returns = self.runner().run_all(&schedule);
        if self.keywords.flag("terse") || self.cx.opts().str("state_data") == Some("terse") {
            returns
                .retain(|_, ret| ret.as_map().is_some_and(|ret| result_of(ret) != Some(true) || ret.flag("changes")));
        }
        keep(&returns);
        judged(returns, Some(&schedule))
    }
}

/// Halts with the status for failed states, unless all went well.
pub fn judged(returns: Map, schedule: Option<&Schedule>) -> Step<Map> {
    match all_succeeded(&returns, schedule.map(|schedule| &schedule.graph)) {
        true => Ok(returns),
        false => Err(Halt::Return(returns.into(), retcode::STATE_FAILED)),
    }
}
