//! The `syslog` returner. It writes to the socket itself, since the C library tells of no failure.

use std::io::{self, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use rocksalt_core::{Dispatch, IoContext, Map, Module, Result, function};

use super::json::Dialect;
use super::settings::Settings;

pub static MODULE: Module = Module { functions: &[RETURNER], ..Module::named("syslog") };

const SOCKET: &str = "/dev/log";
const PATIENCE: Option<Duration> = Some(Duration::from_secs(10));
const LEVELS: [&str; 8] =
    ["LOG_EMERG", "LOG_ALERT", "LOG_CRIT", "LOG_ERR", "LOG_WARNING", "LOG_NOTICE", "LOG_INFO", "LOG_DEBUG"];
const OPTIONS: [&str; 6] = ["LOG_PID", "LOG_PERROR", "LOG_CONS", "LOG_NDELAY", "LOG_ODELAY", "LOG_NOWAIT"];
const MAX_TAG_CHARACTERS: usize = 32;

/// Sends a return to syslog, as JSON.
#[function]
fn returner(cx: &dyn Dispatch, ret: Map) -> Result<()> {
    let settings = Settings::new(cx, MODULE.name, &ret);
    let (level, facility) = (settings.text("level", "LOG_INFO")?, settings.text("facility", "LOG_USER")?);
    let level = LEVELS.iter().position(|known| *known == level);
    let level = level.ok_or_else(|| settings.invalid("level", &format!("one of {}", LEVELS.join(", "))))?;
    let facility = facility.strip_prefix("LOG_").and_then(facility_code);
    let facility = facility.ok_or_else(|| settings.invalid("facility", "a facility such as LOG_DAEMON"))?;
    let options: Vec<String> = settings.get("options")?.unwrap_or_default();
    if !options.iter().all(|option| OPTIONS.contains(&option.as_str())) {
        return Err(settings.invalid("options", &format!("a list of {}", OPTIONS.join(", "))));
    }
    let program = std::env::args_os().next().unwrap_or_default();
    let mut tag = settings.text("tag", program.to_string_lossy().rsplit('/').next().unwrap_or_default())?;
    if tag.chars().count() > MAX_TAG_CHARACTERS || tag.contains(char::is_control) {
        return Err(settings.invalid("tag", &format!("at most {MAX_TAG_CHARACTERS} printable characters")));
    }
    let has = |name: &str| options.iter().any(|option| option == name);
    if has("LOG_PID") {
        tag = format!("{tag}[{}]", std::process::id());
    }
    let line = format!("{tag}: {}", Dialect::Python.dump(&ret.into())?);
    if has("LOG_PERROR") {
        _ = writeln!(io::stderr(), "{line}");
    }
    // Only the kernel may log as LOG_KERN.
    let priority = usize::from(facility.max(1)) * 8 + level;
    send(&format!("<{priority}>{} {line}", jiff::Zoned::now().strftime("%b %e %H:%M:%S"))).on(SOCKET)
}

fn send(message: &str) -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    if socket.connect(SOCKET).is_ok() {
        return socket.set_write_timeout(PATIENCE).and_then(|()| socket.send(message.as_bytes())).map(drop);
    }
    // syslog-ng may listen on a stream.
    let mut stream = UnixStream::connect(SOCKET)?;
    stream.set_write_timeout(PATIENCE).and_then(|()| stream.write_all(format!("{message}\0").as_bytes()))
}

/// The numbers of RFC 5424.
pub fn facility_code(name: &str) -> Option<u8> {
    const NAMES: [&str; 12] =
        ["KERN", "USER", "MAIL", "DAEMON", "AUTH", "SYSLOG", "LPR", "NEWS", "UUCP", "CRON", "AUTHPRIV", "FTP"];
    match name.strip_prefix("LOCAL") {
        Some(digit) => digit.parse::<u8>().ok().filter(|digit| *digit < 8).map(|digit| 16 + digit),
        None => (0..).zip(NAMES).find(|(_, known)| *known == name).map(|(code, _)| code),
    }
}
