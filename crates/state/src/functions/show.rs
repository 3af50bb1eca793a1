//! The functions that compile states and run none.

use indexmap::IndexSet;
use rocksalt_core::{Dispatch, Map, Result, Value, function, map};

use super::session::{Call, Session};
use super::split_input;
use crate::compile::{High, Schedule, unordered, verify};
use crate::report::{Step, sls_of};

fn of_top<T: Into<Value>>(call: Call<'_>, show: impl FnOnce(&mut Session<'_>, High) -> Step<T>) -> Result<Value> {
    call.run(|session| {
        let matches = session.matches()?;
        let high = session.load(&matches)?;
        show(session, high)
    })
}

fn of_files<T: Into<Value>>(
    mut call: Call<'_>,
    mods: &Value,
    show: impl FnOnce(&mut Session<'_>, High) -> Step<T>,
) -> Result<Value> {
    call.defaults_to_base = true;
    call.run(|session| {
        let high = session.load(&session.named(mods))?;
        verify(&high.states, &mut session.reporter);
        session.reporter.check()?;
        show(session, high)
    })
}

fn listed(schedule: &Schedule) -> Value {
    schedule.chunks().cloned().collect()
}

fn dot(session: &mut Session<'_>, high: High) -> Step<String> {
    Ok(unordered(&high.states, &mut session.reporter).0.to_dot())
}

/// The SLS names that the top files give this minion, by environment.
#[function]
pub fn show_top(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    Call::new(cx, "state.show_top", kwargs).with("queue", queue).run(|session| {
        let names = |(saltenv, all): (String, Vec<crate::compile::Wanted>)| {
            (saltenv, Value::from_iter(all.into_iter().map(|one| one.name)))
        };
        Ok(session.matches()?.into_iter().map(names).collect::<Map>())
    })
}

/// The high data of the highstate.
#[function]
pub fn show_highstate(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    of_top(Call::new(cx, "state.show_highstate", kwargs).with("queue", queue), |_, high| Ok(high))
}

/// The low chunks of the highstate, in the order that they run.
#[function]
pub fn show_lowstate(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    of_top(Call::new(cx, "state.show_lowstate", kwargs).with("queue", queue), |session, high| {
        Ok(listed(&Schedule::complete(high, &mut session.reporter)?))
    })
}

/// The SLS files whose states the highstate runs.
#[function]
pub fn show_states(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    of_top(Call::new(cx, "state.show_states", kwargs).with("queue", queue), |session, high| {
        let schedule = Schedule::complete(high, &mut session.reporter)?;
        Ok(Value::from_iter(schedule.chunks().map(sls_of).collect::<IndexSet<_>>()))
    })
}

/// Which SLS files the top files name for this minion and which they don't, by environment.
#[function]
pub fn show_state_usage(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    Call::new(cx, "state.show_state_usage", kwargs).with("queue", queue).run(|session| {
        let (matches, mut usage) = (session.matches()?, Map::new());
        for saltenv in ["base"].into_iter().chain(session.tree.environments.iter().map(String::as_str)) {
            let named: IndexSet<&String> =
                matches.get(saltenv).into_iter().flatten().map(|wanted| &wanted.name).collect();
            let all = session.tree.names(saltenv)?;
            let (used, unused): (Vec<_>, Vec<_>) = all.iter().partition(|name| named.contains(name));
            let counts = map! { "count_all" => all.len(), "count_used" => used.len(), "count_unused" => unused.len() };
            let mut entry = map! { "used" => used, "unused" => unused };
            entry.update(&counts);
            usage.insert(saltenv, entry);
        }
        Ok(usage)
    })
}

/// The requisites of the highstate, in Graphviz's language.
#[function]
pub fn graph_highstate(cx: &dyn Dispatch, #[arg(default)] queue: Value, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    of_top(Call::new(cx, "state.graph_highstate", kwargs).with("queue", queue), dot)
}

/// The arguments of the functions that look at named SLS files.
#[derive(rocksalt_core::Args)]
pub struct Named {
    mods: Value,
    #[arg(default)]
    test: Value,
    #[arg(default)]
    queue: Value,
}

impl Named {
    fn show<T: Into<Value>>(
        self,
        call: Call<'_>,
        show: impl FnOnce(&mut Session<'_>, High) -> Step<T>,
    ) -> Result<Value> {
        of_files(call.with("test", self.test).with("queue", self.queue), &self.mods, show)
    }
}

/// The high data of SLS files.
#[function]
pub fn show_sls(cx: &dyn Dispatch, #[arg(flatten)] files: Named, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    files.show(Call::new(cx, "state.show_sls", kwargs), |_, high| Ok(high))
}

/// The low chunks of SLS files, before `extend`, `exclude`, `use` and the `_in` requisites.
#[function]
pub fn show_low_sls(cx: &dyn Dispatch, #[arg(flatten)] files: Named, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    files.show(Call::new(cx, "state.show_low_sls", kwargs), |session, high| {
        Ok(listed(&Schedule::of(&high.states, &mut session.reporter)?))
    })
}

/// The requisites of SLS files, in Graphviz's language.
#[function]
pub fn graph(cx: &dyn Dispatch, #[arg(flatten)] files: Named, #[arg(kwargs)] kwargs: Map) -> Result<Value> {
    files.show(Call::new(cx, "state.graph", kwargs), dot)
}

/// Whether the SLS files exist and compile.
#[function]
pub fn sls_exists(cx: &dyn Dispatch, #[arg(flatten)] files: Named, #[arg(kwargs)] kwargs: Map) -> Result<bool> {
    let mut call = Call::new(cx, "state.sls_exists", kwargs);
    call.is_quiet = true;
    Ok(files.show(call, |_, _| Ok(true))?.as_bool().unwrap_or_default())
}

/// Whether the SLS files declare all of these IDs.
#[function]
pub fn id_exists(
    cx: &dyn Dispatch,
    ids: Value,
    #[arg(flatten)] files: Named,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    files.show(Call::new(cx, "state.id_exists", kwargs), |session, high| {
        let schedule = Schedule::of(&high.states, &mut session.reporter)?;
        Ok(split_input(&ids).iter().all(|id| schedule.chunks().any(|low| low.get("__id__") == Some(id))))
    })
}
