//! The calls with which a returner is kept as a job cache.

use std::sync::Arc;
use std::time::Duration;

use rocksalt_client::seconds;
use rocksalt_core::store::Job;
use rocksalt_core::{Dispatch, Function, Jid, Map, Plugin, Result, Value, args, map};
use rocksalt_fleet::job_summary::start_time;
use rocksalt_wire::events::Event;

use crate::Master;
use crate::maintenance::keep_jobs_seconds;

/// What an event is to a returner.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    Event,
    Job,
    Return,
    /// A runner or a wheel function, which is a job and its return at once.
    MastersJob,
}

pub struct JobCache {
    pub takes_returns: bool,
}

fn entry_in(tag: &str) -> Option<(Entry, Jid)> {
    let (entry, jid) = match tag.splitn(6, '/').collect::<Vec<_>>()[..] {
        ["salt", "job", jid, "publish"] => (Entry::Job, jid),
        ["salt", "job", jid, "ret", _] => (Entry::Return, jid),
        ["salt", "run" | "wheel", jid, "ret"] => (Entry::MastersJob, jid),
        _ => return None,
    };
    Some((entry, Jid::new(jid).ok()?))
}

impl JobCache {
    pub fn entry_for(&self, tag: &str) -> Option<Entry> {
        entry_in(tag).map(|(entry, _)| entry).filter(|entry| self.takes_returns || *entry == Entry::Job)
    }

    pub(super) fn write(&self, master: &Master, cx: &dyn Dispatch, name: &str, event: Event) -> Result<()> {
        let Some((entry, jid)) = entry_in(&event.tag) else { return Ok(()) };
        let (returner, mut data) = (Returner { cx, name }, event.data);
        // Reading a job with its list of minions, for each one's return, would take time by the square of the fleet.
        if entry == Entry::Return && master.jobs.find(master, &jid)?.is_some_and(|job| !job.tgt_type.is_empty()) {
            return returner.save_return(&jid, data);
        }
        let job = master.store.job(&jid)?;
        match (entry, job) {
            (Entry::Job, job) => {
                data.remove("_stamp");
                returner.save_job(&jid, data, job.as_ref())
            }
            // The store has what `runner_returns` allows, and no private key.
            (Entry::MastersJob, None) => Ok(()),
            (Entry::MastersJob, Some(job)) => master.store.returns(&jid)?.into_iter().try_for_each(|stored| {
                let mut load = map! { "id" => &stored.minion };
                load.extend(job.load.iter().chain(stored.load.iter()));
                returner.save_job(&jid, load.clone(), None)?;
                returner.save_return(&jid, load)
            }),
            (_, job) => {
                // No publish has told of a job from `salt-call` or a minion's schedule.
                if let Some(job) = job.filter(|job| job.load.flag("recovered")) {
                    returner.save_job(&jid, job.load.clone(), Some(&job))?;
                }
                returner.save_return(&jid, data)
            }
        }
    }
}

struct Returner<'a> {
    cx: &'a dyn Dispatch,
    name: &'a str,
}

impl Returner<'_> {
    fn function(&self, function: &str) -> Result<&'static Function> {
        self.cx.plugin(Plugin::Returner, &format!("{}.{function}", self.name))
    }

    fn save_job(&self, jid: &Jid, load: Map, job: Option<&Job>) -> Result<()> {
        let save = self.function("save_load")?;
        if let Ok(prepare) = self.function("prep_jid") {
            prepare.call(self.cx, &args![; "nocache" => false, "passed_jid" => jid])?;
        }
        let mut arguments = args![jid, load];
        let minions = job.filter(|_| save.signature.all().iter().any(|parameter| parameter.name == "minions"));
        arguments.named.extend(minions.map(|job| ("minions", job.minions.iter().collect::<Value>())));
        save.call(self.cx, &arguments).map(drop)
    }

    fn save_return(&self, jid: &Jid, load: Map) -> Result<()> {
        self.function("returner")?.call(self.cx, &args![load])?;
        // A failure here must not have the return written again.
        if self.cx.opts().flag("job_cache_store_endtime")
            && let Ok(update) = self.function("update_endtime")
            && let Err(error) = update.call(self.cx, &args![jid, start_time(&Jid::generate())])
        {
            log::error!("The job cache '{}' has no end time for {jid}: {error}", self.name);
        }
        Ok(())
    }
}

/// On a thread of its own, since removing a day's rows may take long.
pub(super) fn keep_clean(master: &Arc<Master>, name: String) -> Result<()> {
    let interval = seconds(master.config.get("loop_interval")).unwrap_or(Duration::from_secs(60));
    master.spawn("clean_old_jobs", move |master| {
        let settings = map! { "keep_jobs_seconds" => keep_jobs_seconds(master) };
        loop {
            std::thread::sleep(interval);
            let cleaned = master.session_with(&settings, Some(Map::new())).and_then(|session| {
                let clean = Returner { cx: &session, name: &name }.function("clean_old_jobs");
                clean.ok().map(|clean| clean.call(&session, &args![])).transpose()
            });
            if let Err(error) = cleaned {
                log::error!("The job cache '{name}' keeps its old jobs for now: {}", error.diagnostic().report(false));
            }
        }
    })
}
