//! The `beacon` states. As in Salt, a dry run's result is true, and only a modification counts as a change.

use rocksalt_core::{Args, Dispatch, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value};

use crate::functions::{self, Options};
use crate::settings;

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<Present>("present"),
        StateFunction::of::<Absent>("absent"),
        StateFunction::of::<Enabled>("enabled"),
        StateFunction::of::<Disabled>("disabled"),
    ],
    ..Module::named("beacon")
};

fn options(call: &StateCall<'_>) -> Options {
    Options { test: call.test, timeout: None }
}

/// A function's return, with the state's own comment if that has made its change.
fn outcome(call: &StateCall<'_>, returned: &Map, done: String) -> Outcome {
    let said = returned.get("comment").map(Value::to_string).unwrap_or_default();
    match returned.flag("result") {
        true => Outcome::success(if call.test { said } else { done }),
        false => Outcome::failure(said),
    }
}

fn saved(call: &StateCall<'_>, name: &str, save: bool, mut so_far: Outcome) -> Result<Outcome> {
    if save && so_far.result == Some(true) {
        let last = match call.test {
            true => Outcome::success(format!("Beacon {name} would be saved")),
            false => outcome(call, &functions::save(call.cx, options(call))?, format!("Beacon {name} saved")),
        };
        (so_far.result, so_far.comment) = (last.result, format!("{}\n{}", so_far.comment, last.comment));
    }
    Ok(so_far)
}

/// Has the running minion run a beacon, whose configuration is the other keywords.
#[derive(Args)]
struct Present {
    name: String,
    /// Also write the beacons to `minion.d/beacons.conf`.
    #[arg(default)]
    save: bool,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, options, config) = (&*self.name, options(call), settings::as_list(&self.kwargs.clone().into()));
        let done = match options.current(call.cx, name)?.map(|current| functions::changes(&current, &config)) {
            None => {
                outcome(call, &functions::add(call.cx, name, config, options)?, format!("Adding {name} to beacons"))
            }
            Some(None) => Outcome::success(format!("Job {name} in correct state")),
            Some(Some(changes)) => {
                let returned = functions::modify(call.cx, name, config, options)?;
                let changes = if returned.flag("result") { changes } else { Map::new() };
                outcome(call, &returned, format!("Modifying {name} in beacons")).changes(changes)
            }
        };
        saved(call, name, self.save, done)
    }
}

type Change = fn(&dyn Dispatch, &str, Options) -> Result<Map>;

/// Changes a beacon if there is one, and else says `missing`.
fn if_there(call: &StateCall<'_>, name: &str, change: Change, done: String, missing: String) -> Result<Outcome> {
    Ok(match options(call).current(call.cx, name)? {
        Some(_) => outcome(call, &change(call.cx, name, options(call))?, done),
        None => Outcome::success(missing),
    })
}

/// Has the running minion stop and forget a beacon.
#[derive(Args)]
#[args(lenient)]
struct Absent {
    name: String,
    /// Also write the beacons to `minion.d/beacons.conf`.
    #[arg(default)]
    save: bool,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &*self.name;
        let (done, missing) = (format!("Removed {name} from beacons"), format!("{name} not configured in beacons"));
        saved(call, name, self.save, if_there(call, name, functions::delete, done, missing)?)
    }
}

/// Lets a beacon of the running minion run again.
#[derive(Args)]
#[args(lenient)]
struct Enabled {
    name: String,
}

impl State for Enabled {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &*self.name;
        let (done, missing) = (format!("Enabled {name} from beacons"), format!("{name} not a configured beacon"));
        if_there(call, name, functions::enable_beacon, done, missing)
    }
}

/// Stops a beacon of the running minion, and keeps its configuration.
#[derive(Args)]
#[args(lenient)]
struct Disabled {
    name: String,
}

impl State for Disabled {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &*self.name;
        let (done, missing) = (format!("Disabled beacon {name}."), format!("Job {name} is not configured."));
        if_there(call, name, functions::disable_beacon, done, missing)
    }
}
