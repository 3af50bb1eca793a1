//! The contract between the state runner and the states.

use rocksalt_diagnostic::{Diagnostic, Span};
use rocksalt_value::{Map, Value};

use crate::args::{Args, Binder, Signature};
use crate::{Dispatch, Error, ErrorKind, Result};

/// One run of one state.
#[derive(Clone, Copy)]
pub struct StateCall<'a> {
    pub cx: &'a dyn Dispatch,
    /// Salt's low chunk, with origins: the arguments, `state`, `fun`, `__id__`, `__sls__`, `__env__` and the
    /// requisites. For `mod_watch` it also has `sfun` and `__reqs__`.
    pub low: &'a Map,
    /// Predict, and change nothing.
    pub test: bool,
    /// The returns of the states that have finished, by tag.
    pub running: &'a Map,
    /// All low chunks of this run.
    pub chunks: &'a [Map],
}

impl StateCall<'_> {
    pub fn saltenv(&self) -> &str {
        self.low.str("__env__").unwrap_or("base")
    }

    /// Where the value of an argument was written.
    pub fn span(&self, argument: &str) -> Option<Span> {
        self.low.origin(argument).map(|origin| origin.value.clone())
    }

    /// Warns of a keyword that reached `#[arg(kwargs)]` and turned out to have no reader.
    pub fn warn_unread<S: Args>(&self, key: &Value) {
        Binder::new(&self.function(), &S::SIGNATURE, &[], self.low)
            .passing_over(is_runner_keyword)
            .warn_unread(self.cx, key);
    }

    /// Such as `file.managed`.
    pub fn function(&self) -> String {
        format!("{}.{}", self.low.str("state").unwrap_or_default(), self.low.str("fun").unwrap_or_default())
    }
}

/// In [`Dispatch::memo`]: the `runas` of the state that is running, for the commands that name no user.
#[derive(Default)]
pub struct RunAs(pub std::cell::RefCell<Option<String>>);

/// What a state returns.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// `None` when a dry run finds that it would change something.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the return, such as `warnings`, or a `name` that differs from the chunk's.
    pub extra: Map,
}

impl Outcome {
    pub fn success(comment: impl Into<String>) -> Self {
        Self { result: Some(true), ..Self::pending(comment) }
    }

    pub fn failure(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::pending(comment) }
    }

    /// What an error of the kind [`ErrorKind::Failed`] says, with the changes that came before it.
    pub fn of_failed(error: &Error) -> Self {
        let changes = error.info().get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
        Self::failure(error.message()).changes(changes)
    }

    pub fn pending(comment: impl Into<String>) -> Self {
        Self { comment: comment.into(), ..Self::default() }
    }

    pub fn changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.extra.insert(key, value);
        self
    }

    /// Adds to the `warnings` that Salt prints below the state.
    pub fn warning(mut self, text: impl Into<Value>) -> Self {
        if let Value::List(warnings) = self.extra.get_or_insert("warnings", rocksalt_value::List::new()) {
            warnings.push(text);
        }
        self
    }
}

/// A state that does not fit [`Converge`]. An `Err` fails it: [`Error::failed`] with exactly that
/// comment, and other kinds as Salt words their exception. The runner reports the error's diagnostic.
pub trait State: Args + 'static {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome>;
}

/// A state as observe, plan, apply. It never reads `test`, so its dry run can't drift from its real one.
pub trait Converge: Args + 'static {
    type Found;
    type Change;

    /// Leaves what the state manages alone, but may fill caches and render templates.
    fn observe(&self, call: &StateCall<'_>) -> Result<Self::Found>;

    /// Does no I/O.
    fn plan(&self, found: Self::Found) -> Result<Plan<Self::Change>>;

    fn apply(&self, call: &StateCall<'_>, change: Self::Change) -> Result<Outcome>;
}

pub enum Plan<Change> {
    /// There is nothing to do, and a dry run says the same as a real one.
    Settled(Outcome),
    /// A dry run returns `preview`, and a real one applies `change`.
    Change { preview: Outcome, change: Change },
}

impl<S: Converge> State for S {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        match self.plan(self.observe(call)?)? {
            Plan::Settled(outcome) => Ok(outcome),
            Plan::Change { preview, .. } if call.test => Ok(preview),
            Plan::Change { change, .. } => call.cx.heed_strictness().and_then(|()| self.apply(call, change)),
        }
    }
}

/// A state's entry in a [`crate::Module`]: `StateFunction::of::<Symlink>("symlink")`.
#[derive(Clone, Copy)]
pub struct StateFunction {
    pub name: &'static str,
    pub signature: Signature,
    /// Only converts the arguments in a low chunk, to find one of the wrong type.
    pub bind: fn(&Map) -> Result<()>,
    pub run: &'static (dyn Fn(&StateCall<'_>) -> Result<Outcome> + Sync),
}

impl StateFunction {
    pub const fn of<S: State>(name: &'static str) -> Self {
        Self { name, signature: S::SIGNATURE, run: &bind_and_run::<S>, bind: |low| S::from_map(low).map(drop) }
    }
}

fn bind_and_run<S: State>(call: &StateCall<'_>) -> Result<Outcome> {
    let (function, signature) = (call.function(), S::SIGNATURE);
    let mut binder = Binder::new(&function, &signature, &[], call.low).passing_over(is_runner_keyword);
    let state = S::take(&mut binder)?;
    settle_unknown(call, &signature, &binder.leftovers())?;
    call.cx.heed_strictness()?;
    state.run(call)
}

/// Refuses, or warns of, the keywords that none of a state's parameters took.
pub fn settle_unknown(call: &StateCall<'_>, signature: &Signature, leftovers: &[&Value]) -> Result<()> {
    let Some((last, others)) = leftovers.split_last() else { return Ok(()) };
    let function = call.function();
    let binder = Binder::new(&function, signature, &[], call.low);
    if signature.lenient {
        // `mod_watch` is given the arguments of the state that it stands in for.
        if !call.low.contains_key("sfun") {
            leftovers.iter().for_each(|key| binder.warn_unread(call.cx, key));
        }
        return Ok(());
    }
    let others = others.iter().map(|key| format!("'{key}'")).collect::<Vec<_>>();
    let message = match others.join(", ").as_str() {
        "" => format!("'{last}' is an invalid keyword argument for '{function}'"),
        others => format!("{others} and '{last}' are invalid keyword arguments for '{function}'"),
    };
    Err(Error::new(
        ErrorKind::Invocation,
        binder.point_at(leftovers[0], Diagnostic::error("unknown-argument", message)),
    ))
}

/// Whether a key of a low chunk is addressed to the runner. A state may still declare it.
pub fn is_runner_keyword(key: &str) -> bool {
    key.starts_with("__") || RUNNER_KEYWORDS.contains(&key)
}

pub const RUNNER_KEYWORDS: &[&str] = &[
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "fun",
    "listen",
    "listen_in",
    "no_log",
    "onchanges",
    "onchanges_any",
    "onchanges_in",
    "onfail",
    "onfail_all",
    "onfail_any",
    "onfail_in",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "prereq",
    "prereq_in",
    "prerequired",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "require",
    "require_any",
    "require_in",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "state",
    "umask",
    "unless",
    "use",
    "use_in",
    "watch",
    "watch_any",
    "watch_in",
];
