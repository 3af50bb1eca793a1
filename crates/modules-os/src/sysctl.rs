//! `sysctl`: the kernel's parameters, now and at boot.

use std::path::Path;

use rocksalt_core::{
    Args, Dispatch, Error, List, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value, function, map,
};

use crate::settings::{self, one_line};
use crate::tools::{self, operand};

pub static MODULE: Module = Module {
    functions: &[ASSIGN, DEFAULT_CONFIG, GET, PERSIST, SHOW],
    states: &[StateFunction::of::<Present>("present")],
    ..Module::named("sysctl")
};

/// The name and value on a line of a config file.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#'))?;
    Some((name.trim(), value.trim()))
}

/// The kernel shows a list with tabs, however it was written.
fn same(value: &str, other: &str) -> bool {
    value.split_whitespace().eq(other.split_whitespace())
}

/// The file that `persist` writes unless told otherwise.
#[function]
fn default_config() -> &'static str {
    if rocksalt_host::runs_systemd() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }
}

/// All of the kernel's parameters, or those that a config file sets.
#[function]
fn show(cx: &dyn Dispatch, #[arg(default)] config_file: &Value) -> Result<Value> {
    if !config_file.is_truthy() {
        let listing = tools::run(cx, "sysctl", ["-a"])?.stdout;
        return Ok(listing.lines().filter_map(|line| line.split_once(" = ")).collect::<Map>().into());
    }
    let path = config_file.to_string();
    if !Path::new(&path).exists() {
        return Ok(List::new().into());
    }
    let text = settings::read(path).inspect_err(|error| log::error!("Could not open sysctl file: {error}"));
    Ok(text.ok().map(|text| text.lines().filter_map(setting).collect::<Map>()).into())
}

/// A parameter's value in the running kernel.
#[function]
fn get(cx: &dyn Dispatch, name: &str) -> Result<String> {
    tools::printed(cx, "sysctl", ["-n", operand(name)?])
}

/// Sets a parameter until the next boot.
#[function]
fn assign(cx: &dyn Dispatch, name: &str, value: &str) -> Result<Map> {
    let swap = |character| match character {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    if !Path::new(&format!("/proc/sys/{}", name.chars().map(swap).collect::<String>())).exists() {
        return Err(Error::command(format!("sysctl {name} does not exist")));
    }
    let done = tools::run(cx, "sysctl", ["-w", &format!("{name}={value}")])?;
    // Some releases echo the value, and succeed, although the kernel refused it.
    let refused = done.stderr.contains("Invalid argument");
    match setting(&done.stdout).filter(|(echoed, new)| *echoed == name && same(new, value) && !refused) {
        Some((_, new)) if done.succeeded() => Ok(map! { name => new }),
        _ => {
            let complaint = if done.succeeded() || done.stderr.is_empty() { &done.stdout } else { &done.stderr };
            Err(Error::command(format!("sysctl -w failed: {complaint}")))
        }
    }
}

/// Sets a parameter in a config file and in the running kernel. Says whether either changed.
fn converge(cx: &dyn Dispatch, name: &str, value: &str, config: &str) -> Result<bool> {
    let line = format!("{} = {}", one_line("A sysctl name", operand(name)?)?, one_line("A sysctl value", value)?);
    let mut lines = settings::read_lines(config)?;
    if !Path::new(config).exists() {
        lines.extend(["#", "# Kernel sysctl configuration", "#"].map(String::from));
    }
    let (mut found, mut edited) = (false, false);
    for old in &mut lines {
        let Some((_, old_value)) = setting(old).filter(|(key, _)| *key == name) else { continue };
        found = true;
        if !same(old_value, value) {
            old.clone_from(&line);
            edited = true;
        }
    }
    if edited || !found {
        lines.extend((!found).then_some(line));
        settings::write_lines(config, &lines)?;
    } else if same(&get(cx, name)?, value) {
        return Ok(false);
    }
    assign(cx, name, value).map(|_| true)
}

/// Sets a parameter now and for each boot.
#[function]
fn persist(cx: &dyn Dispatch, name: &str, value: &str, config: Option<String>) -> Result<&'static str> {
    let changed = converge(cx, name, value, config.as_deref().unwrap_or(default_config()))?;
    Ok(if changed { "Updated" } else { "Already set" })
}

/// Gives the kernel parameter `name` a value, now and for each boot.
#[derive(Args)]
struct Present {
    name: String,
    value: Value,
    /// The file to keep it in. See `sysctl.default_config`.
    config: Option<String>,
}

impl Present {
    fn already_set(&self) -> Outcome {
        Outcome::success(format!("Sysctl value {} = {} is already set", self.name, self.value))
    }

    fn predict(&self, cx: &dyn Dispatch, value: &str, config: &str) -> Result<Outcome> {
        let name = &self.name;
        let Ok(text) = settings::read(config) else {
            return Ok(Outcome::pending(format!(
                "Sysctl option {name} might be changed, we failed to check config file at {config}. The file is \
                 either unreadable, or missing."
            )));
        };
        let configured: Vec<_> = text.lines().filter_map(setting).filter(|(key, _)| key == name).collect();
        let current = get(cx, name)?;
        let is_running = same(&current, value);
        Ok(Outcome::pending(match (configured.is_empty(), current.is_empty()) {
            (false, _) if is_running && configured.iter().all(|(_, old)| same(old, value)) => {
                return Ok(self.already_set());
            }
            (true, false) if is_running => format!(
                "Sysctl value is currently set on the running system but not in a config file. Sysctl option {name} \
                 set to be changed to {value} in config file."
            ),
            (true, false) => format!("Sysctl option {name} set to be changed to {value}"),
            (false, true) => format!(
                "Sysctl value {name} is present in configuration file but is not present in the running config. The \
                 value {name} is set to be changed to {value}"
            ),
            _ => format!("Sysctl option {name} would be changed to {value}"),
        }))
    }
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, value) = (&self.name, self.value.to_string());
        let config = self.config.as_deref().unwrap_or(default_config());
        if call.test {
            return self.predict(call.cx, &value, config);
        }
        let changed = converge(call.cx, name, &value, config);
        if !changed.map_err(|error| error.into_comment(&format!("Failed to set {name} to {value}: ")))? {
            return Ok(self.already_set());
        }
        Ok(Outcome::success(format!("Updated sysctl value {name} = {value}")).changes(map! { name => &self.value }))
    }
}
