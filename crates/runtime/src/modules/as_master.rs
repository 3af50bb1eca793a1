//! The functions of `saltutil` that act as the master: on it, or on a minion that shares its machine.

use rocksalt_core::{Arguments, Config, Dispatch, Error, Jid, Map, Module, Result, Value, function, map};
use rocksalt_host::accounts;
use rocksalt_runners::RemoteCall;
use rocksalt_runners::job::{Ended, Job, Kind, typed_arguments};

use crate::{Reporter, Session, Surroundings};

pub static MODULE: Module = Module { functions: &[CMD, CMD_ITER, RUNNER, WHEEL], ..Module::named("saltutil") };

fn as_master<T>(cx: &dyn Dispatch, work: impl FnOnce(&dyn Dispatch) -> Result<T>) -> Result<T> {
    let Err(elsewhere) = cx.store() else { return work(cx) };
    let file = cx.opts().path("conf_file").with_file_name("master");
    let mut config = Config::of_master(&file, &Map::new(), crate::minion_id)?;
    if !config.path("pki_dir").is_dir() {
        return Err(elsewhere);
    }
    // What this wrote among the master's files would not be the master's.
    if config.str("user").is_some_and(|user| accounts::current_user().is_some_and(|own| own.name != user)) {
        return Err(Error::unsupported("acting as a master that has another user").at(config.span("user")));
    }
    config.extend(cx.opts().get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    let store = Some(rocksalt_store::open(&config));
    Reporter::relayed(cx, |reporter| {
        work(&Session::start(config, Surroundings { store, ..Surroundings::new(reporter) })?)
    })
}

/// `saltenv` goes to a function that has such a parameter, and was given none.
fn run_job(cx: &dyn Dispatch, kind: Kind, name: &str, mut arguments: Arguments, saltenv: &str) -> Result<Ended> {
    let user = cx.opts().str(rocksalt_runners::ORCHESTRATION_USER).unwrap_or("UNKNOWN");
    as_master(cx, |master| {
        let function = master.plugin(kind.plugin(), name)?;
        let place = function.signature.all().iter().position(|parameter| parameter.name == "saltenv");
        if place.is_some_and(|place| place >= arguments.positional.len()) {
            arguments.named.get_or_insert("saltenv", saltenv);
        }
        // A pillar file's call is no job: there would be one for each minion, with secrets in its events.
        if !master.opts().contains_key("minion_id") {
            return Ok(Job { kind, name, arguments, jid: Jid::generate(), user }.run(master));
        }
        let returned = function.call(master, &arguments)?;
        let report = map! { "fun" => format!("{}.{name}", kind.name()), "return" => &returned, "success" => true };
        Ok(Ended { returned, status: 0, report, error: None })
    })
}

/// Calls a runner.
#[function]
fn runner(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(default)] arg: Vec<Value>,
    #[arg(default)] kwarg: Map,
    /// Give the job's id and its `success` with the return.
    #[arg(default)]
    full_return: bool,
    #[arg(flatten)] rest: Rest,
) -> Result<Value> {
    let mut arguments = typed_arguments(&arg, &[]);
    arguments.named.update(&kwarg);
    arguments.named.extend(rest.kwargs.iter().filter(|(key, _)| !key.to_string().starts_with("__")));
    let ended = run_job(cx, Kind::Runner, name, arguments, &rest.saltenv)?;
    if full_return { Ok(ended.report.into()) } else { ended.error.map_or(Ok(ended.returned), Err) }
}

#[derive(rocksalt_core::Args)]
struct Rest {
    #[arg(default = "base")]
    saltenv: String,
    _jid: Option<String>,
    #[arg(kwargs)]
    kwargs: Map,
}

/// Calls a wheel function, and gives its `return` with the job's id and `success`.
#[function]
fn wheel(cx: &dyn Dispatch, name: &str, #[arg(rest)] args: Vec<Value>, #[arg(kwargs)] kwargs: Map) -> Result<Map> {
    let mut arguments = typed_arguments(&args, &[]);
    arguments.named.extend(kwargs.iter().filter(|(key, _)| !key.to_string().starts_with("__")));
    Ok(run_job(cx, Kind::Wheel, name, arguments, kwargs.str("__env__").unwrap_or("base"))?.report)
}

/// Has minions run a function, and gives each one's `ret`, `retcode` and `jid`.
#[function(lenient)]
fn cmd(cx: &dyn Dispatch, #[arg(flatten)] call: RemoteCall) -> Result<Map> {
    as_master(cx, |master| call.run(master))
}

/// The same as `saltutil.cmd`, as a list with an item for each minion.
#[function(lenient)]
fn cmd_iter(cx: &dyn Dispatch, #[arg(flatten)] call: RemoteCall) -> Result<Value> {
    Ok(cmd(cx, call)?.iter().map(|(minion, fields)| map! { minion => fields }).collect())
}
