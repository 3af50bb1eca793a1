//! Waiting for returns: for as long as a minion says that it is at work, and through a restart of the master or its store.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use rocksalt_core::{ErrorKind, Jid, Map, Value, args};
use rocksalt_wire::events::Event;

use crate::{Answer, Client, Heard, Published, Request, Target};

/// How long the master or its store may be away before its jobs are given up.
const MAX_OUTAGE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Waiting {
    jobs: Vec<Job>,
    ready: VecDeque<Answer>,
    /// While the master is away: when to give up.
    outage_ends: Option<Instant>,
    /// Since when the store has failed, if that has held up a job.
    store_lost: Option<Instant>,
    /// A user of `publisher_acl` never can.
    could_read_store: bool,
    pub watcher: Option<Watcher>,
}

type Watcher = Box<dyn Fn(&str, &str) + Send>;

struct Job {
    jid: String,
    pending: BTreeSet<String>,
    missing: Vec<String>,
    answered: BTreeSet<String>,
    timeout: Duration,
    gather_timeout: Duration,
    deadline: Instant,
    /// The id of the latest `saltutil.find_job`.
    probe: Option<String>,
    /// Whether to ask again at the deadline, and not give up.
    may_be_running: bool,
}

impl Waiting {
    pub fn add(&mut self, published: &Published, request: &Request) {
        self.jobs.push(Job {
            jid: published.jid.clone(),
            pending: published.minions.iter().cloned().collect(),
            missing: published.missing.clone(),
            answered: BTreeSet::new(),
            timeout: request.timeout,
            gather_timeout: request.gather_timeout,
            deadline: Instant::now() + request.timeout,
            probe: None,
            may_be_running: true,
        });
    }

    fn hear(&mut self, Event { tag, data }: Event) {
        if let (Some(jid), Some(watcher)) = (tag.strip_prefix("rocksalt/progress/"), &self.watcher)
            && let (Some(minion), Some(Value::Str(state))) =
                (data.str("id"), data.get("data").and_then(|data| data.get("state")))
            && self.jobs.iter().any(|job| job.jid == jid && job.pending.contains(minion))
        {
            watcher(minion, state);
        }
        let Some((jid, minion)) = tag.strip_prefix("salt/job/").and_then(|rest| rest.split_once("/ret/")) else {
            return;
        };
        for job in &mut self.jobs {
            if job.jid == jid {
                self.ready.extend(job.accept(minion, data.clone()));
            } else if job.probe.as_deref() == Some(jid) && job.pending.contains(minion) {
                job.may_be_running |= data.get("return").and_then(Value::as_map).is_some_and(|found| !found.is_empty());
            }
        }
    }

    /// Ends the jobs that are `over`. Whoever has not answered one by now is silent.
    fn close(&mut self, over: impl Fn(&Job) -> bool) {
        for Job { jid, pending, missing, .. } in self.jobs.extract_if(.., |job| over(job)) {
            let silent = pending.into_iter().chain(missing);
            self.ready.extend(silent.map(|minion| Answer { jid: jid.clone(), minion, load: None }));
        }
    }
}

impl Job {
    /// A minion that the master did not expect may answer too, but none twice.
    fn accept(&mut self, minion: &str, load: Map) -> Option<Answer> {
        (load.contains_key("return") && self.answered.insert(minion.to_owned())).then(|| {
            self.pending.remove(minion);
            Answer { jid: self.jid.clone(), minion: minion.to_owned(), load: Some(load) }
        })
    }
}

impl Client<'_> {
    /// The next answer to any job that was started. `None` at `until`, or without one, when all jobs are over.
    pub fn next_answer(&mut self, until: Option<Instant>) -> Option<Answer> {
        loop {
            self.waiting.close(|job| job.pending.is_empty());
            if let Some(answer) = self.waiting.ready.pop_front() {
                return Some(answer);
            }
            let due = self.waiting.jobs.iter().map(|job| self.waiting.outage_ends.unwrap_or(job.deadline)).min();
            let wake = due.into_iter().chain(until).min()?;
            match self.bus.listen(wake) {
                Heard::Event(event) => self.waiting.hear(event),
                Heard::Lost => self.note_outage(),
                Heard::Back => self.catch_up(),
                Heard::Nothing if Some(wake) == until => return None,
                Heard::Nothing if self.waiting.outage_ends.is_some() => self.waiting.close(|_| true),
                Heard::Nothing => self.pass_deadlines(wake),
            }
        }
    }

    fn note_outage(&mut self) {
        log::warn!("The master has gone. Waiting up to {} seconds for it to come back", MAX_OUTAGE.as_secs());
        self.waiting.outage_ends = Some(Instant::now() + MAX_OUTAGE);
    }

    /// Takes from the store what arrived unheard, and gives the minions time to connect again.
    fn catch_up(&mut self) {
        self.waiting.outage_ends = None;
        for job in &mut self.waiting.jobs {
            (job.deadline, job.may_be_running) = (Instant::now() + job.timeout, true);
        }
        self.read_store();
    }

    /// Whether the store has failed, where it did not before.
    fn read_store(&mut self) -> bool {
        for job in &mut self.waiting.jobs {
            match Jid::new(&job.jid).and_then(|jid| self.store.returns(&jid)) {
                Ok(all) => {
                    self.waiting.ready.extend(all.into_iter().filter_map(|one| job.accept(&one.minion, one.load)))
                }
                Err(error) => {
                    log::info!("The store can't be read: {error}");
                    return self.waiting.could_read_store;
                }
            }
            self.waiting.could_read_store = true;
        }
        false
    }

    /// While the store is away no return gets through, so silence tells nothing.
    fn pass_deadlines(&mut self, now: Instant) {
        // A busy master may have taken a return before it took this listener.
        let mut is_store_away = self.read_store();
        let may_wait = self.waiting.store_lost.is_none_or(|since| since.elapsed() < MAX_OUTAGE);
        let is_silent = |job: &Job| job.deadline <= now && !(job.may_be_running || (is_store_away && may_wait));
        self.waiting.close(|job| job.pending.is_empty() || is_silent(job));
        for job in self.waiting.jobs.iter_mut().filter(|job| job.deadline <= now) {
            let probe = Request::new(self.config, Target::list(&job.pending), "saltutil.find_job", args![&job.jid]);
            let published = Request { timeout: job.gather_timeout, ..probe }.publish(self.config);
            let published = published.inspect_err(|error| log::warn!("Could not ask after the job: {error}"));
            let has_failed = published.as_ref().is_err_and(|error| error.kind() == ErrorKind::Command);
            is_store_away |= has_failed;
            job.probe = published.ok().flatten().map(|probe| probe.jid);
            (job.deadline, job.may_be_running) = (Instant::now() + job.gather_timeout, has_failed && may_wait);
        }
        self.waiting.store_lost = self.waiting.store_lost.or(Some(now)).filter(|_| is_store_away);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use rocksalt_core::{Arguments, map};
    use rocksalt_store::SqliteStore;

    use super::*;

    #[test]
    fn a_master_that_has_gone_is_given_up_after_two_minutes() {
        let folder = std::env::temp_dir().join(format!("rocksalt-outage-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        let config = map! { "sock_dir" => folder.as_path(), "cachedir" => folder.as_path() }.into();
        let (bus, store) =
            (UnixListener::bind(folder.join("master_event_pub.ipc")).unwrap(), SqliteStore::new(&config));
        let (mut client, minions) = (Client::connect(&config, &store).unwrap(), vec!["web1".to_owned()]);
        let request = Request::new(&config, Target::list(&minions), "test.ping", Arguments::default());
        client.waiting.add(&Published { jid: "1".into(), minions, missing: Vec::new() }, &request);
        let gone = Instant::now();
        drop(bus);
        std::fs::remove_dir_all(&folder).unwrap();

        assert!(client.next_answer(Some(Instant::now() + Duration::from_millis(50))).is_none());
        let ends = client.waiting.outage_ends.as_mut().unwrap();
        assert!(*ends >= gone + Duration::from_secs(120));
        *ends -= Duration::from_secs(120);
        let answer = client.next_answer(None).unwrap();
        assert_eq!((&*answer.minion, answer.load), ("web1", None));
    }
}
