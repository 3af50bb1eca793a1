//! `_return`: checks a return, commits it with whichever others are waiting, and only then lets the reply go.

use std::sync::{Arc, mpsc};

use rocksalt_core::store::{Job, Return};
use rocksalt_core::{Error, Jid, Map, Result, Value, map};
use rocksalt_wire::events::Event;
use tokio::sync::oneshot;

use crate::pillars::{self, Question};
use crate::sessions::Proven;
use crate::{Master, cluster};

/// A shared store takes a group as one statement, which has a gigabyte at most.
const MAX_SHARED_GROUP: usize = 500;

/// A return that its sender may make.
pub struct Checked {
    record: Return,
    limited_user: Option<String>,
    staleness: Option<Question>,
}

impl Checked {
    pub fn may_be_stale(&self) -> bool {
        self.staleness.is_some()
    }

    /// That may compile a pillar.
    pub fn with_stale_notice(mut self, master: &Master) -> Self {
        if let Some(question) = self.staleness.take() {
            question.settle(master, &self.record.minion, &mut self.record.load, self.limited_user.is_none());
        }
        self
    }
}

/// `None` if it is refused for good, or is not to be stored.
pub fn check(master: &Master, sender: &Proven, mut load: Map) -> Result<Option<Checked>> {
    let id = sender.id();
    let refuse = |why: &str| {
        log::warn!("A return from {id} is refused: {why}");
        Ok(None)
    };
    if load.get("resource_id").is_some_and(|resource| resource.is_truthy() && *resource != **id) {
        return refuse("it is in another's name");
    }
    let jid = match load.get("jid").map(Value::to_string).as_deref() {
        Some("req") => {
            let arguments = load.get("arg").or(load.get("fun_args")).cloned().unwrap_or(Vec::<Value>::new().into());
            load.update(&map! { "arg" => arguments, "tgt_type" => "glob", "tgt" => id });
            Jid::generate()
        }
        // A scheduled job's, for the bus alone.
        Some("nocache") => {
            load.remove(pillars::REPORTS);
            load.insert("id", id);
            master.bus.fire(format!("salt/job/nocache/ret/{id}"), load);
            return Ok(None);
        }
        given => match Jid::new(given.unwrap_or_default()) {
            Ok(jid) if load.contains_key("return") => jid,
            _ => return refuse("it has no well-formed job id, or no return"),
        },
    };
    load.update(&map! { "id" => id, "jid" => &jid });
    let known = master.jobs.find(master, &jid)?;
    match &known {
        // Other targets go by grains or pillar, of which the minion may know better than the cache.
        Some(job)
            if matches!(&*job.tgt_type, "glob" | "list" | "pcre")
                && !master.roster().includes(id, &job.tgt, &job.tgt_type)? =>
        {
            return refuse(&format!("the job {jid} was not for it"));
        }
        Some(_) => {}
        // From `salt-call`, a schedule, another master, or before the store was started afresh.
        None => {
            let arguments = load.get("fun_args").or(load.get("arg")).cloned().unwrap_or(Vec::<Value>::new().into());
            let mut job = map! { "jid" => &jid, "fun" => load.get("fun"), "arg" => arguments, "tgt" => id, "tgt_type" => "glob", "recovered" => true };
            job.extend(["user", "metadata"].into_iter().filter_map(|key| Some((key, load.get(key)?))));
            master.store.add_job(&Job {
                jid: jid.clone(),
                load: job,
                minions: vec![id.clone()],
                offered_until: None,
            })?;
        }
    }
    // No minion speaks for the master, and a digest of secrets is not for the bus.
    let (_, digest) = (load.remove(pillars::REPORTS), load.remove("rocksalt_pillar"));
    let staleness = known.as_ref().and_then(|job| Question::about(&load, digest, job.started));
    if let Some(job) = known.as_ref().filter(|job| job.limited_user.is_none()) {
        master.pillars.explain(id, job.started, &mut load);
    }
    let limited_user = known.and_then(|job| job.limited_user.clone());
    Ok(Some(Checked { record: Return { jid, minion: id.clone(), load }, limited_user, staleness }))
}

type Waiting = (Checked, oneshot::Sender<Result<()>>);

/// The one thread that writes returns. Each connection has at most one waiting, which bounds its queue.
pub struct Committer(mpsc::Sender<Waiting>);

impl Committer {
    pub fn start(master: &Arc<Master>) -> Self {
        let (sender, receiver) = mpsc::channel();
        let work = move |master: &Master| {
            let most = if master.cluster.is_some() { MAX_SHARED_GROUP } else { usize::MAX };
            while let Ok(first) = receiver.recv() {
                commit(master, [first].into_iter().chain(receiver.try_iter()).take(most).collect());
            }
        };
        if let Err(error) = master.spawn("returns", work) {
            log::error!("Returns can't be stored: {error}");
        }
        Self(sender)
    }

    pub async fn store(&self, checked: Checked) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        // If the thread is gone, so is `done`, and the wait says so.
        let _ = self.0.send((checked, done));
        outcome.await.map_err(|_| Error::command("returns are no longer being stored"))?
    }
}

fn commit(master: &Master, group: Vec<Waiting>) {
    let keeps_loads = master.config.flag("job_cache");
    // Without a job cache, only that the minion has answered is kept.
    let kept =
        |record: &Return| if keeps_loads { record.clone() } else { Return { load: Map::new(), ..record.clone() } };
    let records: Vec<_> = group.iter().map(|(checked, _)| kept(&checked.record)).collect();
    let event = |record: &Return, data| Event::new(format!("salt/job/{}/ret/{}", record.jid, record.minion), data);
    let stored = match &master.cluster {
        Some(shared) => {
            let messages = group.iter().map(|(Checked { record, limited_user, .. }, _)| {
                let unkept = if keeps_loads { Map::new() } else { record.load.clone() };
                cluster::untold(event(record, unkept), limited_user.as_deref())
            });
            shared.store.add_returns_with(&records, &messages.collect::<Vec<_>>())
        }
        None => master.store.add_returns(&records),
    };
    for (index, (Checked { record, limited_user, .. }, done)) in group.into_iter().enumerate() {
        // If the master's own store failed, the operator is still told, and the minion keeps its copy.
        if master.cluster.is_none() && stored.as_ref().map_or(true, |is_new| is_new[index]) {
            master.bus.pass_on(&event(&record, record.load.clone()), limited_user.as_deref());
        }
        let _ = done.send(stored.as_ref().map(drop).map_err(Error::clone));
    }
}
