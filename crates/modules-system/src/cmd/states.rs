//! The `cmd` states. A command can't be observed, so each runs whenever its conditions let it.

use std::path::{Path, PathBuf};

use rocksalt_core::args::given;
use rocksalt_core::url::redact;
use rocksalt_core::{Args, Error, ErrorKind, Map, Outcome, Result, State, StateCall, StateFunction, Value, map};

use super::chroot::run_chroot;
use super::execute::execute;
use super::options::Options;
use super::{script, stateful};

/// What running a command and running a script have in common.
#[derive(Args)]
struct Common {
    /// The output says what changed: JSON, or a last line such as `changed=yes comment='Done'`.
    /// With `[{test_name: command}]`, a dry run runs that command.
    #[arg(default)]
    stateful: Value,
    #[arg(flatten)]
    options: Options,
}

impl Common {
    /// The command that a dry run does run.
    fn test_name(&self, call: &StateCall<'_>) -> Option<&Value> {
        self.stateful.as_list()?.first()?.get("test_name").filter(|name| call.test && name.is_truthy())
    }

    fn options(&self, call: &StateCall<'_>) -> Result<Options> {
        if !matches!(self.options.env, Value::None | Value::List(_) | Value::Map(_)) {
            return Err(Error::failed("Invalidly-formatted 'env' parameter. See documentation.").at(call.span("env")));
        }
        if self.options.python_shell == Some(false) {
            let error = Error::failed(format!("{} always uses a shell, and takes no 'python_shell'", call.function()));
            return Err(error.at(call.span("python_shell")));
        }
        let shell = given(&self.options.shell).map(String::from);
        let shell = shell.or_else(|| Some(call.cx.grain("shell")?.to_string()));
        Ok(Options { shell, python_shell: Some(true), ..self.options.clone() })
    }

    /// Previews, or runs `command`, which gives the comment and the changes.
    fn settle(
        &self,
        call: &StateCall<'_>,
        preview: Outcome,
        command: impl FnOnce(Options) -> Result<(String, Map)>,
    ) -> Result<Outcome> {
        let options = self.options(call)?;
        if call.test && self.test_name(call).is_none() {
            return self.reinterpret(preview);
        }
        if let Some(cwd) = given(&options.cwd).filter(|cwd| !Path::new(cwd).is_dir()) {
            let error = Error::failed(format!("Desired working directory \"{cwd}\" is not available"));
            return Err(error.at(call.span("cwd")));
        }
        let (comment, changes) = command(options)
            .map_err(|error| if error.kind() == ErrorKind::Pillar { error } else { error.into_comment("") })?;
        let succeeded = !changes.flag("retcode");
        let mut outcome = self.reinterpret(Outcome { result: Some(succeeded), comment, changes, extra: Map::new() })?;
        if call.test && succeeded && !outcome.changes.is_empty() {
            outcome.result = None;
        }
        Ok(outcome)
    }

    fn reinterpret(&self, outcome: Outcome) -> Result<Outcome> {
        let is_stateful = self.stateful.as_bool().or(self.stateful.as_list().map(|list| !list.is_empty()));
        if is_stateful == Some(true) { stateful::reinterpret(outcome) } else { Ok(outcome) }
    }
}

/// Runs a command in a shell.
#[derive(Args)]
#[args(lenient)]
pub struct Run {
    name: Value,
    /// Run it with this folder as the root.
    root: Option<String>,
    /// Folders to bind under `root`.
    #[arg(default)]
    binds: Vec<PathBuf>,
    #[arg(flatten)]
    common: Common,
}

impl State for Run {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = self.common.test_name(call).unwrap_or(&self.name);
        let preview = Outcome::pending(format!("Command \"{name}\" would have been executed"));
        self.common.settle(call, preview.changes(map! { "cmd" => name }), |options| {
            let changes = match given(&self.root) {
                Some(root) => run_chroot(call.cx, Path::new(root), name, options, self.binds.clone())?,
                None => execute(call.cx, name, &options)?.into_map(),
            };
            Ok((format!("Command \"{name}\" run"), changes))
        })
    }
}

/// Fetches a script and runs it. Further arguments are variables for its template.
#[derive(Args)]
#[args(lenient)]
pub struct Script {
    /// The script's address, unless there is a `source`. Words after the first are its arguments.
    name: String,
    source: Option<String>,
    /// A list, or a text that is split as a shell does.
    #[arg(default)]
    args: Value,
    /// Variables for the template.
    #[arg(default)]
    defaults: Value,
    /// Variables for the template, on top of `defaults`.
    #[arg(default)]
    context: Value,
    #[arg(flatten)]
    common: Common,
    #[arg(kwargs)]
    variables: Map,
}

impl State for Script {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let test_name = self.common.test_name(call);
        let name = test_name.map_or_else(|| self.name.clone(), Value::to_string);
        let (source, mut context) = (self.source.as_ref().unwrap_or(&name), self.variables.clone());
        if given(&self.common.options.template).is_none() {
            self.variables.keys().filter(|key| *key != "sfun").for_each(|key| call.warn_unread::<Self>(key));
            call.cx.heed_strictness()?;
        }
        for (argument, value) in [("defaults", &self.defaults), ("context", &self.context)] {
            if value.is_truthy() {
                let malformed = format!("Invalidly-formatted '{argument}' parameter. Must be formed as a dict.");
                context.update(value.as_map().ok_or_else(|| Error::failed(malformed).at(call.span(argument)))?);
            }
        }
        let args = match name.split_once(' ') {
            Some((_, rest)) if !self.args.is_truthy() => rest.into(),
            _ => self.args.clone(),
        };
        let preview = Outcome::pending(format!("Command '{name}' would have been executed"));
        let outcome = self.common.settle(call, preview, |options| {
            let options = Options { saltenv: Some(call.saltenv().into()), ..options };
            let changes = script::script(call.cx, source, &args, options, &context, Map::new())?;
            if changes.flag("cache_error") {
                let (source, saltenv) = (redact(source), call.saltenv());
                return Ok((format!("Unable to cache script {source} from saltenv '{saltenv}'"), changes));
            }
            Ok((format!("Command '{name}' run"), changes))
        })?;
        Ok(if test_name.is_some() { outcome.with("name", name) } else { outcome })
    }
}

/// As `cmd.run`, but only when a state that it watches has changed.
#[derive(Args)]
#[args(lenient)]
pub struct Wait {
    #[arg(flatten)]
    _command: Run,
}

impl State for Wait {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        Ok(Outcome::success(""))
    }
}

/// As `cmd.script`, but only when a state that it watches has changed.
#[derive(Args)]
#[args(lenient)]
pub struct WaitScript {
    #[arg(flatten)]
    _script: Script,
}

impl State for WaitScript {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        Ok(Outcome::success(""))
    }
}

/// Not supported: it calls a Python function.
#[derive(Args)]
pub struct Call {
    #[arg(kwargs)]
    _arguments: Map,
}

impl State for Call {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        Err(Error::unsupported(format_args!("{}, which calls a Python function", call.function())).into_comment(""))
    }
}

/// Runs the command or script, since a state that it watches has changed.
#[derive(Args)]
#[args(lenient)]
pub struct ModWatch {
    /// The state function that watches.
    sfun: String,
}

impl State for ModWatch {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let state = match self.sfun.as_str() {
            "run" | "wait" | "watch" => StateFunction::of::<Run>("run"),
            "script" | "wait_script" => StateFunction::of::<Script>("script"),
            _ => StateFunction::of::<Call>("call"),
        };
        (state.run)(call)
    }
}
