//! The functions that change the schedule.

use rocksalt_core::config::read_file;
use rocksalt_core::{Dispatch, Map, Module, Result, Value, args, function, map};
use rocksalt_schedule::{is_enabled, schedule_in};

use super::view::{View, include_folder};
use super::{How, changed, item, no_such_job, unchanged, verdict};

pub static MODULE: Module = Module {
    functions: &[ADD, MODIFY, DELETE, PURGE, ENABLE_JOB, DISABLE_JOB, ENABLE, DISABLE, SAVE, RELOAD],
    ..Module::named("schedule")
};

/// Adds a job to the schedule. The keywords are its settings, with `job_args` and `job_kwargs` for its function.
#[function]
fn add(cx: &dyn Dispatch, name: &str, #[arg(flatten)] how: How, #[arg(kwargs)] kwargs: Map) -> Result<Map> {
    add_to(cx, &View::new(cx, how.offline)?, name, how, &kwargs)
}

pub(super) fn add_to(cx: &dyn Dispatch, view: &View<'_>, name: &str, how: How, given: &Map) -> Result<Map> {
    let exists = view.has(name).then(|| format!("Job {name} already exists in schedule."));
    if let Some(comment) = exists.or_else(|| item::conflict(given, "Error: ", item::WHEN_OR_CRON)) {
        return Ok(unchanged(false, comment));
    }
    Ok(match item::build(cx, name, given) {
        Err(comment) => verdict(false, comment),
        Ok(_) if how.test => unchanged(true, format!("Job: {name} would be added to schedule.")),
        Ok(item) => match view.change(how.persist, |own| drop(own.insert(name, item)))? {
            true => changed(true, format!("Added job: {name} to schedule."), map! { name => "added" }),
            false => unchanged(false, format!("Failed to add job {name} to schedule.")),
        },
    })
}

/// Gives a job these settings in place of its present ones. Only its `function` stays, if none is given.
#[function]
fn modify(cx: &dyn Dispatch, name: &str, #[arg(flatten)] how: How, #[arg(kwargs)] kwargs: Map) -> Result<Map> {
    modify_in(cx, &View::new(cx, how.offline)?, name, how, kwargs)
}

pub(super) fn modify_in(cx: &dyn Dispatch, view: &View<'_>, name: &str, how: How, mut given: Map) -> Result<Map> {
    if let Some(comment) = item::conflict(&given, "Error: ", r#""when" option"#) {
        return Ok(unchanged(false, comment));
    }
    let Some(mut old) = view.job(name) else {
        return Ok(unchanged(false, format!("Job {name} does not exist in schedule.")));
    };
    given.get_or_insert("function", old.get("function"));
    let new = match item::build(cx, name, &given) {
        Ok(new) if item::is_same(&new, &old) => return Ok(unchanged(true, format!("Job {name} in correct state"))),
        Ok(new) => new,
        Err(comment) => return Ok(verdict(false, comment)),
    };
    // In the saved schedule, Salt keeps the settings that are not given.
    let mut job = if how.offline { old.clone() } else { Map::new() };
    job.update(&new);
    if let Err(comment) = item::check(cx, name, &job) {
        return Ok(verdict(false, comment));
    }
    old.set_ordered(true);
    let changes = map! { name => map! { "old" => old, "new" => new } };
    if !view.warn_if_pillars(name) && !how.test {
        view.change_job(name, how.persist, |settings| *settings = job)?;
    }
    Ok(match how.test {
        true => changed(true, format!("Job: {name} would be modified in schedule."), changes),
        false => changed(true, format!("Modified job: {name} in schedule."), changes),
    })
}

/// Removes a job from the schedule.
#[function(lenient)]
fn delete(cx: &dyn Dispatch, name: &str, #[arg(flatten)] how: How) -> Result<Map> {
    delete_from(&View::new(cx, how.offline)?, name, how)
}

pub(super) fn delete_from(view: &View<'_>, name: &str, how: How) -> Result<Map> {
    Ok(if how.test {
        unchanged(true, format!("Job: {name} would be deleted from schedule."))
    } else if !view.has(name) {
        unchanged(false, no_such_job(name))
    } else if remove(view, name, how)? {
        changed(true, format!("Deleted Job {name} from schedule."), map! { name => "removed" })
    } else {
        unchanged(false, format!("Failed to delete job {name} from schedule."))
    })
}

/// Whether the schedule is then without a job of that name.
fn remove(view: &View<'_>, name: &str, how: How) -> Result<bool> {
    let is_removed = !view.warn_if_pillars(name) && view.change(how.persist, |own| drop(own.remove(name)))?;
    Ok(is_removed && !view.live.of_pillar.contains_key(name))
}

/// Removes all jobs, but for the pillar's and those whose names start with `__`.
#[function(lenient)]
fn purge(cx: &dyn Dispatch, #[arg(flatten)] how: How) -> Result<Map> {
    let (view, mut comments, mut changes) = (View::new(cx, how.offline)?, Vec::new(), Map::new());
    for name in view.all().keys().map(Value::to_string).filter(|name| name != "enabled" && !name.starts_with("__")) {
        comments.push(if how.test {
            format!("Job: {name} would be deleted from schedule.")
        } else if remove(&view, &name, how)? {
            changes.insert(&name, "removed");
            format!("Deleted job: {name} from schedule.")
        } else {
            format!("Failed to delete job {name} from schedule.")
        });
    }
    Ok(changed(true, comments, changes))
}

/// Lets a job run again.
#[function(lenient)]
fn enable_job(cx: &dyn Dispatch, name: &str, #[arg(flatten)] how: How) -> Result<Map> {
    switch_job(&View::new(cx, how.offline)?, name, how.or_test(cx.opts().flag("test")), true)
}

/// Keeps a job from running.
#[function(lenient)]
fn disable_job(cx: &dyn Dispatch, name: &str, #[arg(flatten)] how: How) -> Result<Map> {
    switch_job(&View::new(cx, how.offline)?, name, how, false)
}

/// What is done to switch something on or off: as a verb, and at the start of a sentence.
pub(super) fn switch_words(on: bool) -> (&'static str, &'static str) {
    if on { ("enable", "Enabled") } else { ("disable", "Disabled") }
}

pub(super) fn switch_job(view: &View<'_>, name: &str, how: How, on: bool) -> Result<Map> {
    let (verb, done) = switch_words(on);
    if how.test {
        return Ok(unchanged(true, format!("Job: {name} would be {verb}d in schedule.")));
    }
    let Some(job) = view.job(name) else { return Ok(unchanged(false, no_such_job(name))) };
    let is_so = match view.warn_if_pillars(name) {
        true => is_enabled(&job) == on,
        false => view.change_job(name, how.persist, |job| drop(job.insert("enabled", on)))?,
    };
    Ok(match is_so {
        true => changed(true, format!("{done} Job {name} in schedule."), map! { name => format!("{verb}d") }),
        false => unchanged(false, format!("Failed to {verb} job {name} in schedule.")),
    })
}

/// Switches the whole schedule on.
#[function(lenient)]
fn enable(cx: &dyn Dispatch, #[arg(flatten)] how: How) -> Result<Map> {
    switch(cx, how, true)
}

/// Switches the whole schedule off.
#[function(lenient)]
fn disable(cx: &dyn Dispatch, #[arg(flatten)] how: How) -> Result<Map> {
    switch(cx, how, false)
}

fn switch(cx: &dyn Dispatch, how: How, on: bool) -> Result<Map> {
    let (verb, done) = switch_words(on);
    Ok(if how.test {
        unchanged(true, format!("Schedule would be {verb}d."))
    } else if View::new(cx, how.offline)?.change(how.persist, |own| drop(own.insert("enabled", on)))? {
        changed(true, format!("{done} schedule on minion."), map! { "schedule" => format!("{verb}d") })
    } else {
        unchanged(false, format!("Failed to {verb} schedule on minion."))
    })
}

/// Saves all jobs but the pillar's in `minion.d/_schedule.conf`.
#[function(lenient)]
fn save(cx: &dyn Dispatch, #[arg(keyword, default)] test: bool) -> Result<Map> {
    Ok(if test {
        verdict(true, "Schedule would be saved.")
    } else if View::new(cx, false)?.change(true, |_| {})? {
        verdict(true, "Schedule (non-pillar items) saved.")
    } else {
        verdict(false, "Failed to save schedule.")
    })
}

/// Refreshes the pillar if it has a schedule, and takes in the jobs of `minion.d/schedule.conf`.
#[function]
fn reload(cx: &dyn Dispatch) -> Result<Map> {
    let (view, mut steps) = (View::new(cx, false)?, Vec::new());
    if cx.pillar()?.contains_key("schedule") {
        steps.push(match view.board.is_some() && cx.call("saltutil.refresh_pillar", args![])?.is_truthy() {
            true => (true, "Reloaded schedule from pillar on minion."),
            false => (false, "Failed to reload schedule from pillar on minion."),
        });
    }
    let file = include_folder(cx.opts()).join("schedule.conf");
    if file.is_file() {
        let jobs = schedule_in(&read_file(&file)?)?;
        steps.push(if jobs.is_empty() {
            (false, "Failed to reload schedule on minion.  Saved file is empty or invalid.")
        } else if view.change(false, |own| own.update(&jobs))? {
            (true, "Reloaded schedule on minion from schedule.conf.")
        } else {
            (false, "Failed to reload schedule on minion from schedule.conf.")
        });
    }
    Ok(verdict(steps.iter().all(|(is_done, _)| *is_done), steps.iter().map(|(_, comment)| *comment).collect::<Value>()))
}
