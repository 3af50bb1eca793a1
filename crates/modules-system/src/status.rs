//! `status`: the clock, the load and the processes.

use std::fs;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};
use rocksalt_core::{Dispatch, Error, IoContext, Map, Module, Result, Value, function, map};
use rocksalt_host::Program;
use rocksalt_pycompat::re::Regex;
use rocksalt_pycompat::strftime;

pub const MODULE: Module = Module { functions: &[LOADAVG, NPROC, PID, TIME, UPTIME], ..Module::named("status") };

/// The ids of the processes whose line in `ps` matches a regular expression, one a line. Our own is left out.
#[function]
pub fn pid(cx: &dyn Dispatch, sig: &str) -> Result<String> {
    let (pattern, own) = (Regex::new(sig)?, std::process::id().to_string());
    let command = cx.grain("ps").map_or_else(|| "ps -efHww".into(), |command| command.to_string());
    let mut pids = Vec::new();
    let table = Program::new("sh").args(["-c", &format!("exec {command}")]).output()?;
    for row in table.lines().skip(1) {
        let ids: Vec<_> = row.split_whitespace().skip(1).take(2).collect();
        if !ids.contains(&own.as_str()) && pattern.is_match(row)? {
            pids.extend(ids.first().copied());
        }
    }
    Ok(pids.join("\n"))
}

/// The local time, in a `strftime` format.
#[function]
fn time(#[arg(default = "%A, %d. %B %Y %I:%M%p")] format: &str) -> String {
    strftime(format, Zoned::now().datetime())
}

/// The numbers with which a file of the kernel's starts.
fn numbers_in(path: &str) -> Result<Vec<f64>> {
    Ok(fs::read_to_string(path).on(path)?.split_whitespace().map_while(|word| word.parse().ok()).collect())
}

/// The load averages of the last 1, 5 and 15 minutes.
#[function]
fn loadavg() -> Result<Map> {
    Ok(["1-min", "5-min", "15-min"].into_iter().zip(numbers_in("/proc/loadavg")?).collect())
}

/// How many processors this process may use.
#[function]
fn nproc() -> Result<u32> {
    Ok(Program::new("nproc").output()?.parse().unwrap_or_default())
}

/// How long ago the machine booted, and how many sessions it has.
#[function]
fn uptime() -> Result<Map> {
    let seconds = numbers_in("/proc/uptime")?.first().map_or(0, |&seconds| seconds as i64);
    let since = Timestamp::now().checked_sub(SignedDuration::from_secs(seconds));
    let since = since.map_err(|error| Error::command(error.to_string()))?;
    let mut uptime = map! {
        "seconds" => seconds,
        "since_iso" => strftime("%Y-%m-%dT%H:%M:%S.%f", TimeZone::UTC.to_datetime(since)),
        "since_t" => since.as_second(),
        "days" => seconds / 86400,
        "time" => format!("{}:{}", seconds % 86400 / 3600, seconds % 3600 / 60),
    };
    // Salt counts no session as one.
    uptime.extend(Program::new("who").output().ok().map(|who| ("users", Value::from(who.split('\n').count()))));
    Ok(uptime)
}
