//! The functions about single runs of a job, and about which minions run it.

use rocksalt_core::{Args, Dispatch, Error, Map, Module, Result, Value, args, function, list, map};
use rocksalt_schedule::{Moment, TIME_FORMAT, is_enabled};

use super::view::View;
use super::{How, editing, no_such_job, verdict};

pub static MODULE: Module =
    Module { functions: &[RUN_JOB, SKIP_JOB, POSTPONE_JOB, COPY, MOVE_JOB], ..Module::named("schedule") };

/// Of the requests that wait for the daemon, and of a job's skipped or postponed times.
const MOST_KEPT: usize = 1000;

/// Has the minion start a job now.
#[function]
fn run_job(
    cx: &dyn Dispatch,
    name: &str,
    /// Also if it is disabled.
    #[arg(default)]
    force: bool,
) -> Result<Map> {
    let view = View::new(cx, false)?;
    let (Some(job), Some(board)) = (view.job(name), &view.board) else { return Ok(verdict(false, no_such_job(name))) };
    if !is_enabled(&job) && !force {
        return Ok(verdict(true, format!("Job {name} is disabled.")));
    }
    board.edit(|live| {
        if live.requests.len() >= MOST_KEPT {
            return Err(Error::command(format!("{MOST_KEPT} jobs already wait for the scheduler to start")));
        }
        live.requests.push(name.to_owned());
        Ok(())
    })?;
    Ok(verdict(true, format!("Scheduling Job {name} on minion.")))
}

#[derive(Args)]
struct Timing {
    /// The format of the times, by default `%Y-%m-%dT%H:%M:%S`.
    #[arg(keyword)]
    time_fmt: Option<String>,
    #[arg(keyword, default)]
    test: bool,
}

impl Timing {
    /// Adds each time to the job's list of that name. The words are Salt's for to do it, would be done, and done.
    fn note(self, cx: &dyn Dispatch, name: &str, times: &[(&str, &str)], words: [&str; 3]) -> Result<Map> {
        let (format, [verb, pending, done]) = (args::given(&self.time_fmt).unwrap_or(TIME_FORMAT), words);
        if times.iter().any(|(_, time)| Moment::parse_as(format, time).is_none()) {
            return Ok(verdict(false, "Date string could not be parsed."));
        }
        if self.test || cx.opts().flag("test") {
            return Ok(verdict(true, format!("Job: {name} would be {pending} in schedule.")));
        }
        let view = View::new(cx, false)?;
        let Some(job) = view.job(name) else { return Ok(verdict(false, no_such_job(name))) };
        let add_times = |job: &mut Map| {
            for (key, time) in times {
                let mut all = job.get(*key).map(Value::one_or_many).unwrap_or_default().to_vec();
                all.push(map! { "time" => *time, "time_fmt" => format }.into());
                job.insert(*key, all.split_off(all.len().saturating_sub(MOST_KEPT)));
            }
        };
        Ok(match !view.warn_if_pillars(name) && is_enabled(&job) && view.change_job(name, false, add_times)? {
            true => verdict(true, format!("{done} Job {name} in schedule.")),
            false => verdict(false, format!("Failed to {verb} job {name} in schedule.")),
        })
    }
}

/// Leaves out the run of a job that is due at `current_time`.
#[function(lenient)]
fn skip_job(cx: &dyn Dispatch, name: &str, current_time: &str, #[arg(flatten)] timing: Timing) -> Result<Map> {
    timing.note(cx, name, &[("skip_explicit", current_time)], ["skip", "skipped", "Added Skip"])
}

/// Moves the run of a job that is due at `current_time` to `new_time`.
#[function(lenient)]
fn postpone_job(
    cx: &dyn Dispatch,
    name: &str,
    current_time: &str,
    new_time: &str,
    #[arg(flatten)] timing: Timing,
) -> Result<Map> {
    let times = [("skip_explicit", current_time), ("run_explicit", new_time)];
    timing.note(cx, name, &times, ["postpone", "postponed", "Postponed"])
}

/// Adds a job to other minions' schedules, if the master's `peer` allows `schedule.add`.
#[function(lenient)]
fn copy(cx: &dyn Dispatch, name: &str, target: &str, #[arg(keyword, default)] test: bool) -> Result<Map> {
    if test {
        return Ok(verdict(true, format!("Job: {name} would be copied from schedule.")));
    }
    send(cx, name, target, |_| Ok(verdict(true, format!("Copied Job {name} from schedule to minion(s)."))))
}

/// The same as `schedule.copy`, and then removes the job here.
#[function(name = "move", lenient)]
fn move_job(cx: &dyn Dispatch, name: &str, target: &str, #[arg(keyword, default)] test: bool) -> Result<Map> {
    if test {
        return Ok(verdict(true, format!("Job: {name} would be moved from schedule.")));
    }
    send(cx, name, target, |view| {
        editing::delete_from(view, name, How { test, persist: true, offline: false })?;
        Ok(verdict(true, format!("Moved Job {name} from schedule.")))
    })
}

/// `finish` is called once each minion that answers has the job.
fn send(cx: &dyn Dispatch, name: &str, target: &str, finish: impl FnOnce(&View<'_>) -> Result<Map>) -> Result<Map> {
    let view = View::new(cx, false)?;
    let Some(mut job) = view.job(name) else { return Ok(verdict(false, no_such_job(name))) };
    for key in ["args", "kwargs"] {
        job.remove(key).map(|value| job.insert(format!("job_{key}"), value));
    }
    job.update(&map! { "name" => name, "__kwarg__" => true });
    let replies = cx.call("publish.publish", args![target, "schedule.add", list![job]])?;
    let replies = replies.as_map().cloned().unwrap_or_default();
    if replies.is_empty() {
        return Ok(verdict(true, "no servers answered the published schedule.add command"));
    }
    let mut failed = replies.clone();
    failed.retain(|_, reply| !reply.get("result").is_some_and(Value::is_truthy));
    let (mut answer, minions) = match failed.is_empty() {
        true => (finish(&view)?, replies),
        false => (verdict(false, "the following minions return False"), failed),
    };
    answer.insert("minions", minions.keys().collect::<Value>());
    Ok(answer)
}
