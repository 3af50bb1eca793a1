//! Grains about how the system is run.

use std::fs;
use std::path::Path;

use rocksalt_core::{Map, Value, map};
use rocksalt_host::which;
use rocksalt_pycompat::shlex;

use super::{exists, output, read};
use crate::Grains;

pub fn init() -> Map {
    map! { "init" => if exists("/run/systemd/system") { "systemd" } else { first_process().unwrap_or("unknown") } }
}

fn first_process() -> Option<&'static str> {
    let command = read("/proc/1/cmdline")?.replace('\0', " ");
    let words: Vec<&str> = command.split_whitespace().collect();
    if let Some(program) = which(words.first()?).filter(|path| path.to_string_lossy().ends_with("bin/init")) {
        let content = String::from_utf8_lossy(&fs::read(program).ok()?).to_ascii_lowercase();
        return ["upstart", "sysvinit", "systemd"].into_iter().find(|name| content.contains(name));
    }
    let is_running = |name: &&str| which(name).is_some_and(|path| words.iter().any(|word| Path::new(word) == path));
    let is_runit = words == ["runit"] || words.contains(&"/sbin/my_init");
    ["supervisord", "dumb-init", "tini"].into_iter().find(is_running).or(is_runit.then_some("runit"))
}

pub fn systemd() -> Map {
    if which("systemctl").and(which("localectl")).is_none() {
        return Map::new();
    }
    let text = output("systemctl", &["--version"]).unwrap_or_default();
    let version = text.strip_prefix("systemd ").and_then(|rest| rest.split_whitespace().next());
    let features = version.and(text.lines().nth(1)).unwrap_or_default();
    map! { "systemd" => map! { "version" => version.unwrap_or("UNDEFINED"), "features" => features } }
}

pub fn selinux() -> Map {
    if which("selinuxenabled").is_none() {
        return Map::new();
    }
    let enforce = read("/sys/fs/selinux/enforce").filter(|_| exists("/etc/selinux/config"));
    let mode = match enforce.as_deref().map(str::trim) {
        Some("1") => "Enforcing",
        Some(_) => "Permissive",
        None => "Disabled",
    };
    let mut details = map! { "enabled" => enforce.is_some() };
    details.extend(which("getenforce").map(|_| ("enforced", mode)));
    map! { "selinux" => details }
}

pub fn machine_id() -> Map {
    let id = read("/etc/machine-id").or_else(|| read("/var/lib/dbus/machine-id"));
    id.iter().map(|id| ("machine_id", id.trim())).collect()
}

pub fn kernel_parameters() -> Map {
    let words = read("/proc/cmdline").and_then(|line| shlex::split(&line).ok());
    words.iter().map(|words| ("kernelparams", words.iter().map(|word| parameter(word)).collect::<Value>())).collect()
}

/// As in Salt, one with a second `=`, such as `root=UUID=...`, has no value.
fn parameter(word: &str) -> Value {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let value = value.filter(|value| !value.contains('=')).map(|value| value.trim_matches('"'));
    Value::Tuple(vec![name.into(), value.into()].into())
}

/// The command that lists this machine's processes. An OpenVZ host must leave out its guests'.
pub fn ps(grains: &Grains) -> Map {
    let command = if exists("/proc/vz") && grains.detect_text("virtual") == "openvzhn" {
        r#"ps -fH -p $(grep -l "^envID:[[:space:]]*0\$" /proc/[0-9]*/status | sed -e "s=/proc/\([0-9]*\)/.*=\1=")  | awk '{ $7=""; print }'"#
    } else if grains.detect_text("os_family") == "NILinuxRT" {
        "ps -o user,pid,ppid,tty,time,comm"
    } else {
        "ps -efHww"
    };
    map! { "ps" => command }
}

pub fn transactional() -> Map {
    map! { "transactional" => which("transactional-update").is_some() }
}
