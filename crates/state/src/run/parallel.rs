//! `parallel` states, each on a thread with a frozen copy of the job.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use foldhash::HashMap;
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Outcome, StateCall, Value};

use super::call::{addressed, as_its_user, invoke, leaves_reaction};
use super::clock::Clock;
use super::retry::Retry;
use super::wording::{Returned, mask};
use super::{Runner, guards, verify_chunk};
use crate::compile::tag;
use crate::report::{sls_of, value_span};

pub struct Job {
    tag: Value,
    low: Map,
    reaction: Option<Map>,
}

impl Job {
    pub fn new(tag: &Value, low: &Map, reaction: Option<&Map>) -> Self {
        Self { tag: tag.clone(), low: low.clone(), reaction: reaction.cloned() }
    }
}

pub struct Pool {
    limit: usize,
    /// The chunks that are started or waiting to be, by tag.
    unfinished: HashMap<Value, Map>,
    waiting: VecDeque<Job>,
    sender: Sender<(Value, Returned)>,
    receiver: Receiver<(Value, Returned)>,
    has_news: bool,
}

impl Pool {
    /// Zero sets no limit.
    pub fn new(limit: i64) -> Self {
        let ((sender, receiver), (unfinished, waiting, has_news)) = (channel(), Default::default());
        let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        Self { limit, unfinished, waiting, sender, receiver, has_news }
    }

    pub fn is_running(&self, tag: &Value) -> bool {
        self.unfinished.contains_key(tag)
    }

    /// Whether a state has ended since [`Pool::take_news`].
    pub fn has_news(&self) -> bool {
        self.has_news
    }

    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }
}

impl Runner<'_> {
    /// Returns what stands in for the state's return until [`Runner::collect`] has it.
    pub(super) fn start_in_parallel(&mut self, job: Job, umask: Option<u32>) -> Returned {
        if umask.is_some() {
            let warning = Diagnostic::warning("unread-argument", "`umask` has no effect on a `parallel` state");
            self.reporter.tell(sls_of(&job.low), warning.at(value_span(&job.low, "parallel").cloned()));
        }
        let placeholder = Returned::new(&job.low, Ok(Outcome::pending("Started in a separate process")));
        self.pool.unfinished.insert(job.tag.clone(), job.low.clone());
        self.pool.waiting.push_back(job);
        self.start_waiting();
        placeholder
    }

    fn start_waiting(&mut self) {
        while self.pool.unfinished.len() - self.pool.waiting.len() < self.pool.limit
            && let Some(job) = self.pool.waiting.pop_front()
        {
            let (tag, low) = (job.tag.clone(), job.low.clone());
            let running = self.returns_for(&job);
            let worker = Worker { test: self.test, clock: self.clock.clone(), chunks: self.chunks.clone(), running };
            let (detached, sender) = (self.reporter.cx.detach(), self.pool.sender.clone());
            let spawned = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                let returned = catch_unwind(AssertUnwindSafe(|| worker.work(&*detached(), &job)));
                let lost = |_| Returned::new(&job.low, Err(Error::failed("Parallel process failed to return")));
                _ = sender.send((job.tag.clone(), returned.unwrap_or_else(lost)));
            });
            if let Err(error) = spawned {
                let error = Error::failed(format!("Parallel process failed to start: {error}"));
                _ = self.pool.sender.send((tag, Returned::new(&low, Err(error.hint("set `state_max_parallel`")))));
            }
        }
    }

    /// Sharing all returns would copy them for each thread, so it gets those that `mod_watch` may ask about.
    fn returns_for(&self, job: &Job) -> Map {
        let requisites = job.reaction.iter().filter_map(|low| low.get("__reqs__")?.as_map()).flat_map(Map::values);
        let tags = requisites.flat_map(Value::one_or_many).filter_map(Value::as_map).map(tag);
        tags.filter_map(|tag| self.running.get(&tag).map(|ret| (tag, ret))).collect()
    }

    /// Takes in the return of one `parallel` state, and says whether there was one.
    pub(super) fn collect(&mut self, wait: bool) -> bool {
        let received = match (self.pool.unfinished.is_empty(), wait) {
            (true, _) => None,
            (false, true) => self.pool.receiver.recv().ok(),
            (false, false) => self.pool.receiver.try_recv().ok(),
        };
        let Some((tag, mut returned)) = received else { return false };
        let low = self.pool.unfinished.remove(&tag).unwrap_or_default();
        self.tell_of(&low, &returned);
        if low.flag("no_log") {
            mask(&mut returned.ret, &["name", "comment", "changes"]);
        }
        if let Some(Value::Map(placeholder)) = self.running.get_mut(&tag) {
            placeholder.update(&returned.ret);
        }
        self.pool.has_news = true;
        self.start_waiting();
        true
    }

    pub(super) fn collect_all(&mut self) {
        while self.collect(true) {}
    }
}

struct Worker {
    test: bool,
    clock: Clock,
    chunks: Arc<[Map]>,
    running: Map,
}

impl Worker {
    fn work(&self, cx: &dyn Dispatch, job: &Job) -> Returned {
        let returned = self.call(cx, &job.low);
        match job.reaction.as_ref().filter(|_| leaves_reaction(&returned.ret)) {
            Some(reaction) => self.call(cx, &addressed(cx, reaction, false)),
            None => returned,
        }
    }

    fn call(&self, cx: &dyn Dispatch, low: &Map) -> Returned {
        let callable = match verify_chunk(cx, low) {
            Ok(callable) => callable,
            Err(faults) => return Returned::refused(low, &faults),
        };
        // Salt marks only a first attempt.
        let mark = Cell::new(Some(("__parallel__", true)));
        let attempt = || {
            let started = self.clock.start();
            let call = StateCall { cx, low, test: self.test, running: &self.running, chunks: &self.chunks };
            let mut returned = invoke(&callable, call);
            if let Err(error) = guards::check_afterwards(cx, low, &callable, &mut returned) {
                returned = Returned::new(low, Err(error));
            }
            started.stamp(&mut returned.ret);
            returned.ret.extend(mark.take());
            returned
        };
        as_its_user(cx, low, || Retry::of(cx, low).map_or_else(attempt, |retry| retry.run(self.test, attempt)))
    }
}
