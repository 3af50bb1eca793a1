//! The `schedule` states. As in Salt, a dry run's result is `True`, also where it finds a change.

use rocksalt_core::{Args, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value, map};

use super::view::View;
use super::{How, editing, item};

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<Present>("present"),
        StateFunction::of::<Absent>("absent"),
        StateFunction::of::<Enabled>("enabled"),
        StateFunction::of::<Disabled>("disabled"),
    ],
    ..Module::named("schedule")
};

/// The outcome of what a function has returned. `done` is the comment for a change that was made.
fn outcome(returned: &Map, how: How, done: String) -> Outcome {
    let comment = returned.str("comment").unwrap_or_default();
    if !returned.flag("result") {
        return Outcome::failure(comment);
    }
    let changes = returned.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
    Outcome::success(if how.test { comment } else { &done }).changes(changes)
}

/// Has the minion's schedule hold a job. It takes the keywords of `schedule.add`.
#[derive(Args)]
struct Present {
    name: String,
    #[arg(flatten)]
    how: How,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, name, how) = (call.cx, &*self.name, self.how.or_test(call.test));
        let view = View::new(cx, how.offline)?;
        let Some(current) = view.job(name) else {
            let returned = editing::add_to(cx, &view, name, how, &self.kwargs)?;
            let added = outcome(&returned, how, format!("Adding new job {name} to schedule"));
            return Ok(if returned.flag("result") { added.changes(map! { name => "added" }) } else { added });
        };
        Ok(match item::build(cx, name, &self.kwargs) {
            Err(comment) => Outcome::failure(comment),
            Ok(item) if item::is_same(&item, &current) => Outcome::success(format!("Job {name} in correct state")),
            Ok(_) => {
                let returned = editing::modify_in(cx, &view, name, how, self.kwargs.clone())?;
                outcome(&returned, how, format!("Modifying job {name} in schedule"))
            }
        })
    }
}

/// A job that the schedule may have.
#[derive(Args)]
struct Named {
    name: String,
    #[arg(flatten)]
    how: How,
}

impl Named {
    fn if_present(&self, call: &StateCall<'_>, act: impl FnOnce(&View<'_>, How) -> Result<Outcome>) -> Result<Outcome> {
        let view = View::new(call.cx, self.how.offline)?;
        match view.has(&self.name) {
            true => act(&view, self.how.or_test(call.test)),
            false => Ok(Outcome::success(format!("Job {} not present in schedule", self.name))),
        }
    }

    /// Salt reports no changes for this.
    fn switch(&self, call: &StateCall<'_>, on: bool) -> Result<Outcome> {
        let done = format!("{} job {} from schedule", editing::switch_words(on).1, self.name);
        self.if_present(call, |view, how| {
            Ok(outcome(&editing::switch_job(view, &self.name, how, on)?, how, done).changes(Map::new()))
        })
    }
}

/// Removes a job from the minion's schedule.
#[derive(Args)]
#[args(lenient)]
struct Absent {
    #[arg(flatten)]
    job: Named,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.job.name;
        self.job.if_present(call, |view, how| {
            Ok(outcome(&editing::delete_from(view, name, how)?, how, format!("Removed job {name} from schedule")))
        })
    }
}

/// Lets a scheduled job run.
#[derive(Args)]
#[args(lenient)]
struct Enabled {
    #[arg(flatten)]
    job: Named,
}

impl State for Enabled {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.job.switch(call, true)
    }
}

/// Keeps a scheduled job from running.
#[derive(Args)]
#[args(lenient)]
struct Disabled {
    #[arg(flatten)]
    job: Named,
}

impl State for Disabled {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.job.switch(call, false)
    }
}
