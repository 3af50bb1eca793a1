//! The master's `schedule`, whose jobs are runners.

use std::sync::Arc;

use jiff::{Timestamp, Zoned};
use rocksalt_core::{Dispatch, Jid, Map, Plugin, Result, Value, map};
use rocksalt_schedule::{Call, Start, Timetable, Whens, schedule_in};

use crate::Master;

pub fn keep_running(master: &Arc<Master>) -> Result<()> {
    let schedule = schedule_in(&master.config).inspect_err(|error| log::error!("{}", error.diagnostic().report(false)));
    let Some(schedule) = schedule.ok().filter(|schedule| !schedule.is_empty()) else { return Ok(()) };
    let mut timetable = if master.cluster.is_some() { Timetable::shared() } else { Timetable::default() };
    for (_, fault) in timetable.update(&schedule, &Whens::default()) {
        master.session()?.report(fault);
    }
    let shared = Arc::clone(master);
    master.spawn("schedule", move |_| {
        loop {
            for start in timetable.tick(&Zoned::now()) {
                let started = shared.spawn("scheduled job", move |master| run_if_ours(master, start));
                started.unwrap_or_else(|error| log::error!("{error}"));
            }
            std::thread::sleep(timetable.patience(Timestamp::now()));
        }
    })
}

/// Whether this master is the one to run the job on this occasion, which all masters name alike.
/// One that is alone claims nothing, so that it runs its intervals at each start, as Salt does.
fn claim(master: &Master, name: &str, occasion: &str) -> Result<bool> {
    if master.cluster.is_some() { master.store.claim(&format!("schedule/{name}/{occasion}")) } else { Ok(true) }
}

fn run_if_ours(master: &Master, Start { name, occasion, call, ticket }: Start) {
    let call = call.with_returners(master.config.get("schedule_returner"));
    let done = claim(master, &name, &occasion).and_then(|is_ours| if is_ours { run(master, &call) } else { Ok(()) });
    done.unwrap_or_else(|error| log::error!("The scheduled job '{name}' is not run: {error}"));
    drop(ticket);
}

fn run(master: &Master, call: &Call) -> Result<()> {
    let (session, jid) = (master.session_with(&Map::new(), None)?, Jid::generate());
    let mut heading = call.heading(master.config.id(), &jid, &Zoned::now());
    heading.insert("pid", std::process::id());
    let name = heading.get("schedule").map(Value::to_string).unwrap_or_default();
    log::info!("Running the scheduled job '{name}' with jid {jid}");
    let runner = session.plugin(Plugin::Runner, call.function());
    let data = runner.and_then(|runner| runner.call(&session, &call.arguments(runner, &heading)));
    // No job cache has the return, so the log must tell.
    if data.is_ok() && session.retcode() != 0 {
        log::error!("The scheduled job '{name}' failed, with the status {}", session.retcode());
    }
    let mut returned =
        call.returned(heading, data.map(|data| (data, session.retcode())), |fault| session.report(fault));
    if let Some((names, load)) = call.for_returners(&returned) {
        rocksalt_runtime::send_to_returners(&session, Some(names), &load);
    }
    if let Some(jid) = call.jid_for_master(&jid) {
        returned.update(&map! { "cmd" => "_return", "jid" => jid });
        master.bus.fire("__schedule_return", returned);
    }
    Ok(())
}
