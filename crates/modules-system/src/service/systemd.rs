//! Asking the running systemd.

use std::collections::BTreeSet;
use std::path::Path;

use rocksalt_core::{Error, Map, Result, Value, function};
use rocksalt_host::{Tool, runs_systemd, which};

use super::manager::Status;
use super::unit_files;

const UNIT_TYPES: [&str; 9] = ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];

pub fn is_installed() -> bool {
    runs_systemd() || which("systemctl").is_some()
}

/// The full name of a unit: `cron` is `cron.service`.
pub fn unit(name: &str) -> String {
    if short_name(name).is_some() { name.into() } else { format!("{name}.service") }
}

/// How lists show a unit: `cron.service` is `cron`. `None` for other kinds of unit, and for other files.
pub fn short_name(unit: &str) -> Option<&str> {
    let (stem, kind) = unit.rsplit_once('.').filter(|(_, kind)| UNIT_TYPES.contains(kind))?;
    Some(if kind == "service" { stem } else { unit })
}

pub fn systemctl(root: Option<&str>) -> Result<Tool> {
    Ok(Tool::new("systemctl")?.option("--root", root.filter(|root| !root.is_empty())))
}

/// Always true. A failure is an error, in `systemctl`'s words.
pub fn must_succeed(systemctl: Tool) -> Result<bool> {
    let done = systemctl.ask()?;
    if done.succeeded() { Ok(true) } else { Err(Error::command(done.stderr.trim())) }
}

/// The units in a table of `systemctl`'s that have `value` in this column.
pub fn units_with(command: &str, column: usize, value: &str, root: Option<&str>) -> Result<BTreeSet<String>> {
    let table = systemctl(root)?.args(["--full", "--no-legend", "--no-pager", "--plain", command]).ask()?.stdout;
    let rows = table.lines().filter(|row| row.split_whitespace().nth(column) == Some(value));
    Ok(rows.filter_map(|row| short_name(row.split_whitespace().next()?)).map(String::from).collect())
}

pub fn offline_error(name: &str) -> Error {
    Error::command(format!("Cannot run in offline mode. Failed to get information on unit '{name}'"))
        .cause("systemd is installed, but is not running")
}

/// A unit's status, after systemd has read its file if that is new or has changed. `None` where systemd is offline.
pub fn refresh(name: &str) -> Result<Option<Status>> {
    let unit = unit(name);
    let has_local_file = || Path::new(&format!("/{}/{unit}", unit_files::LOCAL_FOLDER)).exists();
    if !runs_systemd() {
        return if has_local_file() { Err(offline_error(name)) } else { Ok(None) };
    }
    let (status, is_stale) = ask(&unit)?;
    if is_stale || (!status.available && has_local_file()) {
        systemctl_reload()?;
        return Ok(Some(ask(&unit)?.0));
    }
    Ok(Some(status))
}

/// The status, and whether the unit's file has changed since systemd read it.
fn ask(unit: &str) -> Result<(Status, bool)> {
    let shown = systemctl(None)?.args(["show", "--property=LoadState,ActiveState,NeedDaemonReload"]).on(unit).ask()?;
    // A template such as `getty@` has no state. Any other silence must not pass for a dead service.
    if !shown.succeeded() && !unit.contains("@.") {
        return Err(Error::command(format!("Failed to get information on unit '{unit}'")).cause(shown.stderr));
    }
    let has = |property: &str| shown.stdout.lines().any(|line| line == property);
    let status = Status {
        available: !(has("LoadState=not-found") && has("ActiveState=inactive")),
        running: ["ActiveState=active", "ActiveState=reloading", "ActiveState=refreshing"].into_iter().any(has),
    };
    Ok((status, has("NeedDaemonReload=yes")))
}

/// Has systemd read all unit files again.
#[function]
pub fn systemctl_reload() -> Result<bool> {
    must_succeed(systemctl(None)?.args(["--system", "daemon-reload"])).map_err(|error| {
        let kind = error.kind();
        error.reword(kind, |cause| format!("Problem performing systemctl daemon-reload: {cause}"))
    })
}

/// The path of `systemctl` if systemd is installed and not running, and else false.
#[function]
pub fn offline() -> Value {
    if runs_systemd() { false.into() } else { which("systemctl").into() }
}

/// The sorted names of the units that are running.
#[function]
pub fn get_running() -> Result<Value> {
    Ok(units_with("list-units", 3, "running", None)?.into_iter().collect())
}

/// All properties of a unit.
#[function]
pub fn show(name: &str, root: Option<String>) -> Result<Map> {
    let shown = systemctl(root.as_deref())?.args(["show"]).on(&unit(name)).ask()?;
    Ok(properties(&[shown.stdout, shown.stderr].concat()))
}

fn properties(text: &str) -> Map {
    let property = |line| {
        let (name, value) = str::split_once(line, '=').unwrap_or((line, ""));
        let value = match name {
            _ if value.starts_with('{') => {
                let fields = value.replace(['{', '}'], "");
                let fields = fields.split(" ; ").filter_map(|field| field.split_once('='));
                Value::Map(fields.map(|(key, value)| (key.trim(), value.trim())).collect())
            }
            "Before" | "After" | "Wants" => value.split_whitespace().collect(),
            _ => value.into(),
        };
        (name, value)
    };
    text.lines().map(property).collect()
}

/// The program that each service starts.
#[function]
pub fn execs(root: Option<String>) -> Result<Map> {
    let mut programs = Map::new();
    for name in unit_files::all(root.as_deref()) {
        let properties = show(&name, root.clone())?;
        programs.extend(properties.get("ExecStart").and_then(|start| Some((name, start.get("path")?))));
    }
    Ok(programs)
}

/// Gives a new system its basic settings, through `systemd-firstboot`.
#[function]
pub fn firstboot(
    locale: Option<String>,
    locale_message: Option<String>,
    keymap: Option<String>,
    timezone: Option<String>,
    hostname: Option<String>,
    machine_id: Option<String>,
    root: Option<String>,
) -> Result<bool> {
    let options = ["--locale", "--locale-messages", "--keymap", "--timezone", "--hostname", "--machine-id", "--root"];
    let values = [locale, locale_message, keymap, timezone, hostname, machine_id, root];
    let tool = options.into_iter().zip(values).fold(Tool::new("systemd-firstboot")?, |tool, (option, value)| {
        tool.option(option, value.filter(|value| !value.is_empty()))
    });
    let done = tool.ask()?;
    if done.succeeded() { Ok(true) } else { Err(Error::command(format!("systemd-firstboot error: {}", done.stderr))) }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::{list, map};

    use super::*;

    #[test]
    fn only_a_known_type_after_a_dot_is_a_suffix() {
        let names = ["cron", "fstrim.timer", "php8.2-fpm", "myservice"];
        assert_eq!(names.map(unit), ["cron.service", "fstrim.timer", "php8.2-fpm.service", "myservice.service"]);
    }

    #[test]
    fn commands_and_lists_are_taken_apart() {
        let shown = properties("ExecStart={ path=/bin/d ; argv[]=/bin/d --a=1 }\nAfter=a b\nEnvironment=A=1");
        let start = map! { "path" => "/bin/d", "argv[]" => "/bin/d --a=1" };
        assert_eq!(shown, map! { "ExecStart" => start, "After" => list!["a", "b"], "Environment" => "A=1" });
    }
}
