//! The `beacons` module, which asks the minion daemon on this machine.

use std::time::{Duration, Instant};

use rocksalt_client::{Heard, MinionBus};
use rocksalt_core::{Args, Dispatch, Error, Jid, Map, Module, Result, Value, function, map};
use rocksalt_host::files;
use rocksalt_pycompat::difflib;
use rocksalt_wire::events::Event;
use rocksalt_yaml::DumpOptions;

use crate::table::{QUESTION_ID, answer_tag};
use crate::{MANAGE, REFRESH, settings};

pub static MODULE: Module = Module {
    functions: &[
        LIST,
        LIST_AVAILABLE,
        ADD,
        MODIFY,
        DELETE,
        SAVE,
        ENABLE,
        DISABLE,
        ENABLE_BEACON,
        DISABLE_BEACON,
        RESET,
    ],
    ..Module::named("beacons")
};
pub static SALTUTIL: Module = Module { functions: &[REFRESH_BEACONS], ..Module::named("saltutil") };

const PATIENCE_SECONDS: f64 = 60.0;

#[derive(Args, Clone, Copy, Default)]
pub struct Options {
    /// Only say what would be done.
    #[arg(keyword, default)]
    pub test: bool,
    /// The seconds to wait for the minion daemon. By default 60.
    #[arg(keyword)]
    pub timeout: Option<f64>,
}

impl Options {
    fn ask(self, cx: &dyn Dispatch, question: &str, mut data: Map) -> Result<Map> {
        let (bus, id) = (MinionBus::of(cx.opts())?, Value::from(format!("{}-{}", Jid::generate(), std::process::id())));
        data.update(&map! { "func" => question, QUESTION_ID => &id });
        let listener = bus.listen().and_then(|listener| bus.fire(&Event::new(MANAGE, data)).map(|()| listener));
        let mut listener = listener.map_err(|error| {
            Error::command("Beacons belong to the minion daemon, and that is not running").cause(error.message())
        })?;
        let seconds = self.timeout.filter(|seconds| seconds.is_finite()).unwrap_or(PATIENCE_SECONDS).clamp(0.0, 1e9);
        let (tag, deadline) = (answer_tag(question), Instant::now() + Duration::from_secs_f64(seconds));
        while Instant::now() < deadline {
            if let Heard::Event(event) = listener.listen(deadline)
                && Some(&event.tag) == tag.as_ref()
                && event.data.get(QUESTION_ID).is_none_or(|answered| *answered == id)
            {
                return Ok(event.data);
            }
        }
        Err(Error::command(format!(
            "Did not receive the beacon {question} complete event before the timeout of {seconds}s"
        )))
    }

    /// Asks for a change, whose comment is `done` unless the daemon refuses.
    fn order(self, cx: &dyn Dispatch, question: &str, data: Map, done: String) -> Result<Map> {
        let answer = self.ask(cx, question, data)?;
        Ok(if answer.flag("complete") { reply(true, done) } else { reply(false, answer.get("comment")) })
    }

    fn listed(self, cx: &dyn Dispatch, include_pillar: bool, include_opts: bool) -> Result<Map> {
        let answer =
            self.ask(cx, "list", map! { "include_pillar" => include_pillar, "include_opts" => include_opts })?;
        Ok(answer.get("beacons").and_then(Value::as_map).cloned().unwrap_or_default())
    }

    pub fn current(self, cx: &dyn Dispatch, name: &str) -> Result<Option<Value>> {
        Ok(self.listed(cx, true, true)?.remove(name))
    }

    fn available(self, cx: &dyn Dispatch) -> Result<Value> {
        Ok(self.ask(cx, "list_available", Map::new())?.get("beacons").into())
    }

    /// The return for a configuration that the beacon does not accept.
    fn refusal(self, cx: &dyn Dispatch, name: &str, config: &Value, doing: &str) -> Result<Option<Map>> {
        let answer = self.ask(cx, "validate_beacon", map! { "name" => name, "beacon_data" => config })?;
        let why = answer.get("vcomment").unwrap_or(&Value::None);
        let refusal = reply(false, format!("Beacon {name} configuration invalid, not {doing}.\n{why}"));
        Ok((!answer.flag("valid")).then_some(refusal))
    }
}

fn reply(result: bool, comment: impl Into<Value>) -> Map {
    map! { "comment" => comment.into(), "result" => result }
}

fn as_yaml(beacons: Value) -> Result<String> {
    Ok(rocksalt_yaml::dump(&map! { "beacons" => beacons }.into(), &DumpOptions::block())?)
}

/// The minion's beacons with their configuration. There are none to list without a running minion daemon.
#[function(lenient)]
fn list(
    cx: &dyn Dispatch,
    #[arg(default = true)] return_yaml: bool,
    #[arg(default = true)] include_pillar: bool,
    #[arg(default = true)] include_opts: bool,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    let beacons = options.listed(cx, include_pillar, include_opts).inspect_err(|error| log::warn!("{error}")).ok();
    if return_yaml { as_yaml(beacons.into()).map(Value::from) } else { Ok(beacons.into()) }
}

/// The beacons that this minion could run.
#[function(lenient)]
fn list_available(
    cx: &dyn Dispatch,
    #[arg(default = true)] return_yaml: bool,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    match options.available(cx).inspect_err(|error| log::warn!("{error}")) {
        Ok(names) if return_yaml => as_yaml(names).map(Value::from),
        Ok(names) => Ok(names),
        Err(_) => Ok(map! { "beacons" => Map::new() }.into()),
    }
}

/// Starts a beacon. It lasts until the minion restarts, unless it is saved.
#[function(lenient)]
pub fn add(cx: &dyn Dispatch, name: &str, beacon_data: Value, #[arg(flatten)] options: Options) -> Result<Map> {
    if options.current(cx, name)?.is_some() {
        return Ok(reply(true, format!("Beacon {name} is already configured.")));
    }
    let module = settings::module_of(name, &beacon_data);
    if !options.available(cx)?.one_or_many().iter().any(|known| known == &*module) {
        return Ok(reply(false, format!("Beacon \"{module}\" is not available.")));
    }
    if options.test {
        return Ok(reply(true, format!("Beacon: {name} would be added.")));
    }
    if let Some(refusal) = options.refusal(cx, name, &beacon_data, "adding")? {
        return Ok(refusal);
    }
    options.order(cx, "add", map! { "name" => name, "beacon_data" => beacon_data }, format!("Added beacon: {name}."))
}

/// The difference between two configurations, if there is one. A listed one never has `enabled: True`.
pub fn changes(old: &Value, new: &Value) -> Option<Map> {
    let plain = |config: &Value| match settings::merged(config).flag("enabled") {
        true => settings::as_list(&settings::without(config, &["enabled"])),
        false => settings::as_list(config),
    };
    let lines = |config: &Value| -> Vec<String> {
        let items = config.one_or_many().iter().filter_map(Value::as_map).flat_map(Map::iter);
        items.map(|(key, value)| format!("{key}:{value}\n")).collect()
    };
    let diff = || difflib::unified_diff(&lines(&settings::as_list(old)), &lines(&settings::as_list(new)), "", "", 3);
    (plain(old) != plain(new)).then(|| map! { "diff" => diff() })
}

/// Gives a beacon another configuration.
#[function(lenient)]
pub fn modify(cx: &dyn Dispatch, name: &str, beacon_data: Value, #[arg(flatten)] options: Options) -> Result<Map> {
    let Some(current) = options.current(cx, name)? else {
        return Ok(reply(true, format!("Beacon {name} is not configured.")));
    };
    if options.test {
        return Ok(reply(true, format!("Beacon: {name} would be modified.")));
    }
    if let Some(refusal) = options.refusal(cx, name, &beacon_data, "modifying")? {
        return Ok(refusal);
    }
    let Some(changes) = changes(&current, &beacon_data) else {
        return Ok(reply(true, format!("Job {name} in correct state")));
    };
    let data = map! { "name" => name, "beacon_data" => beacon_data };
    let mut returned = options.order(cx, "modify", data, format!("Modified beacon: {name}."))?;
    returned.insert("changes", changes);
    Ok(returned)
}

/// Stops a beacon and forgets it.
#[function(lenient)]
pub fn delete(cx: &dyn Dispatch, name: &str, #[arg(flatten)] options: Options) -> Result<Map> {
    if options.test {
        return Ok(reply(true, format!("Beacon: {name} would be deleted.")));
    }
    options.order(cx, "delete", map! { "name" => name }, format!("Deleted beacon: {name}."))
}

/// Writes the beacons, but for those of the pillar, to `minion.d/beacons.conf`.
#[function(lenient)]
pub fn save(cx: &dyn Dispatch, #[arg(flatten)] options: Options) -> Result<Map> {
    let file =
        cx.opts().path("conf_file").with_file_name(cx.opts().path("default_include").with_file_name("beacons.conf"));
    let beacons = options.listed(cx, false, true)?;
    if options.test {
        return Ok(reply(true, format!("Beacons would be saved to {}.", file.display())));
    }
    let text = if beacons.is_empty() { String::new() } else { as_yaml(beacons.into())? };
    let written = file.parent().map_or(Ok(()), files::create_dirs);
    Ok(match written.and_then(|()| files::write_own(&file, text.as_bytes())) {
        Ok(()) => reply(true, format!("Beacons saved to {}.", file.display())),
        Err(error) => {
            cx.report(error.into_diagnostic());
            reply(false, format!("Unable to write to beacons file at {}. Check permissions.", file.display()))
        }
    })
}

fn for_all(cx: &dyn Dispatch, options: Options, question: &str, participle: &str, done: &str) -> Result<Map> {
    if options.test {
        return Ok(reply(true, format!("Beacons would be {participle}.")));
    }
    options.order(cx, question, Map::new(), done.to_owned())
}

/// Lets the minion's beacons run again.
#[function(lenient)]
fn enable(cx: &dyn Dispatch, #[arg(flatten)] options: Options) -> Result<Map> {
    for_all(cx, options, "enable", "enabled", "Enabled beacons on minion.")
}

/// Stops all of the minion's beacons.
#[function(lenient)]
fn disable(cx: &dyn Dispatch, #[arg(flatten)] options: Options) -> Result<Map> {
    for_all(cx, options, "disable", "disabled", "Disabled beacons on minion.")
}

/// Forgets all beacons, but for those of the pillar.
#[function(lenient)]
fn reset(cx: &dyn Dispatch, #[arg(flatten)] options: Options) -> Result<Map> {
    for_all(cx, options, "reset", "reset", "Beacon configuration reset.")
}

fn switch(cx: &dyn Dispatch, name: &str, options: Options, is_on: bool) -> Result<Map> {
    let (question, done, preview) = match is_on {
        true => ("enable_beacon", "Enabled", format!("Beacon {name} would be enabled.")),
        false => ("disable_beacon", "Disabled", "Beacons would be disabled.".to_owned()),
    };
    if name.is_empty() {
        return Ok(reply(false, "Beacon name is required."));
    }
    if options.test {
        return Ok(reply(true, preview));
    }
    if options.current(cx, name)?.is_none() {
        return Ok(reply(false, format!("Beacon {name} is not currently configured.")));
    }
    options.order(cx, question, map! { "name" => name }, format!("{done} beacon {name} on minion."))
}

/// Lets one beacon run again.
#[function(lenient)]
pub fn enable_beacon(cx: &dyn Dispatch, name: &str, #[arg(flatten)] options: Options) -> Result<Map> {
    switch(cx, name, options, true)
}

/// Stops one beacon, and keeps its configuration.
#[function(lenient)]
pub fn disable_beacon(cx: &dyn Dispatch, name: &str, #[arg(flatten)] options: Options) -> Result<Map> {
    switch(cx, name, options, false)
}

/// Has the minion daemon load its beacons' Python again. `False` if none is running.
#[function]
pub fn refresh_beacons(cx: &dyn Dispatch) -> Result<bool> {
    Ok(MinionBus::of(cx.opts())?.fire(&Event::new(REFRESH, Map::new())).is_ok())
}
