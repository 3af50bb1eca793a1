//! The functions that look at the schedule.

use std::time::Duration;

use rocksalt_core::{Dispatch, Map, Module, Result, Value, function, map};
use rocksalt_schedule::{TIME_FORMAT, is_enabled as is_on};
use rocksalt_yaml::DumpOptions;

use super::view::{View, saved};
use super::{item, verdict};

pub static MODULE: Module = Module {
    functions: &[LIST, IS_ENABLED, BUILD_SCHEDULE_ITEM, JOB_STATUS, SHOW_NEXT_FIRE_TIME],
    ..Module::named("schedule")
};

/// The daemon is given this many pauses to take in a change.
const PAUSES: usize = 250;
const PAUSE: Duration = Duration::from_millis(20);

/// Lists the minion's scheduled jobs.
#[function]
fn list(
    cx: &dyn Dispatch,
    /// Also those whose names start with `__`.
    #[arg(default)]
    show_all: bool,
    #[arg(default = true)] show_disabled: bool,
    /// `opts` or `pillar`, for the jobs from only there.
    #[arg(default)]
    r#where: &str,
    #[arg(default = true)] return_yaml: bool,
    /// List the saved jobs, for a minion that is not running.
    #[arg(default)]
    offline: bool,
) -> Result<Value> {
    let view = View::new(cx, offline)?;
    let entries = match r#where {
        "opts" => view.live.own.clone(),
        "pillar" if !offline => view.live.of_pillar.clone(),
        _ => view.all(),
    };
    let mut listed: Map = entries.iter().map(|(name, entry)| (name, view.shown(&name.to_string(), entry))).collect();
    listed.retain(|name, job| {
        (show_all || !name.to_string().starts_with("__")) && (show_disabled || job.as_map().is_none_or(is_on))
    });
    if !return_yaml {
        return Ok(listed.into());
    }
    let saved = saved(cx.opts())?;
    for (name, job) in listed.iter_mut() {
        job.as_map_mut().map(|job| job.insert("saved", saved.contains_key(name)));
    }
    let options = DumpOptions { aliases: false, ..DumpOptions::block() };
    Ok(rocksalt_yaml::dump(&map! { "schedule" => listed }.into(), &options)?.into())
}

/// A scheduled job's settings, or without a name whether the schedule is on.
#[function]
fn is_enabled(cx: &dyn Dispatch, #[arg(default)] name: &str) -> Result<Value> {
    let view = View::quietly(cx, false)?;
    Ok(match name {
        "" => is_on(&view.all()).into(),
        _ => view.job(name).filter(|_| !name.starts_with("__")).unwrap_or_default().into(),
    })
}

/// The settings that `schedule.add` would make of these arguments.
#[function]
fn build_schedule_item(cx: &dyn Dispatch, name: &str, #[arg(kwargs)] kwargs: Map) -> Map {
    item::build(cx, name, &kwargs).unwrap_or_else(|comment| verdict(false, comment))
}

/// A job's settings, with the times of its last run and its next, and why it was last skipped.
#[function]
fn job_status(cx: &dyn Dispatch, name: &str, time_fmt: Option<String>) -> Result<Option<Map>> {
    let view = View::new(cx, false)?;
    let Some(board) = &view.board else { return Ok(None) };
    // The daemon keeps no account of its own upkeep.
    for _ in (0..PAUSES).take_while(|_| view.has(name) && !name.starts_with("__")) {
        if matches!(board.status(), (seen, jobs) if seen >= view.live.revision && jobs.contains_key(name)) {
            break;
        }
        std::thread::sleep(PAUSE);
    }
    let Some(mut job) = View::quietly(cx, false)?.completed(name) else { return Ok(Some(Map::new())) };
    job.get_or_insert("splay", view.all().get("splay"));
    for (key, value) in board.status().1.get(name).and_then(Value::as_map).into_iter().flat_map(Map::iter) {
        match value {
            Value::DateTime(time) => {
                job.insert(key, rocksalt_pycompat::strftime(time_fmt.as_deref().unwrap_or(TIME_FORMAT), *time))
            }
            other => job.insert(key, other),
        };
    }
    Ok(Some(job))
}

/// When a job is next due.
#[function(lenient)]
fn show_next_fire_time(cx: &dyn Dispatch, name: &str) -> Result<Map> {
    Ok(match job_status(cx, name, None)? {
        Some(status) => map! { "result" => true, "next_fire_time" => status.get("_next_fire_time") },
        None => verdict(false, "next fire time not available."),
    })
}
