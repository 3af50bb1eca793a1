//! The reactor: renders the SLS files that an event's tag calls for, and starts what they name.
//!
//! One thread takes the events in their order, and publishes jobs itself. Runners wait for a pool of their own.

mod reaction;
mod rules;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};

use reaction::Reaction;
use rocksalt_core::{Config, Diagnostic, Error, FromValue, Jid, Map, Result, Value, map};
use rocksalt_wire::events::Event;
use rules::Rules;

use crate::metrics::{Depth, Place};
use crate::{Master, lock};

/// The user of the runner and wheel jobs that reactions start. As in Salt, their events set off nothing.
const USER: &str = "Reactor";
/// Unless `rocksalt_reactor_depth` says otherwise.
const MAX_DEPTH: u64 = 10;
const MANAGE: &str = "salt/reactors/manage/";

/// An event with its SLS files, and its number in the shared log. With no files, it is a question to the reactor.
type Heard = (Event, Vec<Value>, Option<i64>);

#[derive(Default)]
pub struct Reactor {
    rules: Mutex<Rules>,
    events: OnceLock<Queue<Heard>>,
    is_follower: AtomicBool,
    /// The events and reactions that wait or are at work.
    pub depth: Depth,
}

/// What does not fit is dropped, since waiting for room would stall the master.
struct Queue<T> {
    sender: SyncSender<(T, Place)>,
    depth: Depth,
    dropped: AtomicU64,
}

impl<T> Queue<T> {
    fn new(most: u64, depth: Depth) -> (Self, Receiver<(T, Place)>) {
        let (sender, receiver) = sync_channel(most.clamp(1, 1_000_000) as usize);
        (Self { sender, depth, dropped: AtomicU64::default() }, receiver)
    }

    fn push(&self, item: T, tag: &str) {
        if self.sender.try_send((item, self.depth.enter())).is_ok() {
            return;
        }
        let dropped = self.dropped.fetch_add(1, Ordering::Relaxed) + 1;
        if dropped.is_power_of_two() {
            log::error!(
                "The reactor's queue is full, so a reaction to {tag} is dropped ({dropped} so far). \
                 See reactor_worker_hwm and reactor_worker_threads"
            );
        }
    }
}

/// No minion can fire an event below `salt/run`, so such a question is from the master's own user.
fn question_in(tag: &str) -> Option<&str> {
    tag.strip_prefix("salt/run/")?.split_once('/')?.1.strip_prefix(MANAGE)
}

pub fn is_question(tag: &str) -> bool {
    question_in(tag).is_some()
}

impl Reactor {
    pub fn has_rule_for(&self, tag: &str) -> bool {
        self.events.get().is_some() && !lock(&self.rules).files_for(tag).is_empty()
    }

    /// Never waits. Of the masters that hear an `entry` of the shared log, one reacts to it.
    pub fn hear(&self, event: &Event, entry: Option<i64>) {
        let Some(queue) = self.events.get() else { return };
        if is_question(&event.tag) {
            return queue.push((event.clone(), Vec::new(), None), &event.tag);
        }
        let files = lock(&self.rules).files_for(&event.tag);
        if !files.is_empty() && event.data.str("user") != Some(USER) && !self.is_follower.load(Ordering::Relaxed) {
            queue.push((event.clone(), files, entry), &event.tag);
        }
    }

    /// The end of the answer's tag, and its data.
    fn answer(&self, question: &str, data: &Map) -> Option<(&'static str, Map)> {
        let (mut rules, pattern) = (lock(&self.rules), data.str("event").unwrap_or_default());
        if question == "set_leader" {
            self.is_follower.store(!data.flag("value"), Ordering::Relaxed);
        }
        let (suffix, result) = match question {
            "list" => ("list-results", Value::None),
            "add" => ("add-complete", rules.add(pattern, data.get("reactors")?).into()),
            "delete" => ("delete-complete", rules.delete(pattern).into()),
            "is_leader" | "set_leader" => ("leader/value", (!self.is_follower.load(Ordering::Relaxed)).into()),
            _ => return None,
        };
        Some((suffix, map! { "reactors" => rules.listed(), "result" => result }))
    }
}

pub fn start(master: &Arc<Master>) -> Result<()> {
    let as_engine = crate::engines::reactor_options(&master.config);
    if !master.config.flag("reactor") && as_engine.is_none() {
        return Ok(());
    }
    let [most, threads] = ["worker_hwm", "worker_threads"].map(|name| {
        let own = as_engine.as_ref().and_then(|options| u64::from_value(options.get(name)?));
        own.unwrap_or_else(|| master.number(&format!("reactor_{name}")))
    });
    *lock(&master.bus.reactor.rules) = Rules::configured(&master.config)?;
    let (events, waiting_events) = Queue::new(most, master.bus.reactor.depth.clone());
    let (pool, waiting_runners) = Queue::<Reaction>::new(most, master.bus.reactor.depth.clone());
    let waiting_runners = Arc::new(Mutex::new(waiting_runners));
    for _ in 0..threads.max(1) {
        let waiting = Arc::clone(&waiting_runners);
        master.spawn("reaction", move |master| {
            std::iter::from_fn(|| lock(&waiting).recv().ok()).for_each(|(reaction, _place)| run(master, &reaction));
        })?;
    }
    master.bus.reactor.events.get_or_init(|| events);
    master.spawn("reactor", move |master| {
        for ((event, files, entry), _place) in waiting_events {
            if master.cluster.as_ref().zip(entry).is_none_or(|(cluster, entry)| cluster.is_ours(entry)) {
                guarded(&event.tag, || handle(master, &event, &files, &pool));
            }
        }
    })
}

/// Logs the failure of one piece of work, which must not end its thread.
fn guarded(tag: &str, work: impl FnOnce() -> Result<()>) {
    let ended = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::command("it ended unexpectedly")));
    if let Err(error) = ended {
        log::error!("In the reaction to {tag}: {}", error.diagnostic().report(false));
    }
}

fn run(master: &Master, reaction: &Reaction) {
    guarded(&reaction.tag, || reaction.run(master));
}

fn handle(master: &Master, event: &Event, files: &[Value], pool: &Queue<Reaction>) -> Result<()> {
    if let Some(question) = question_in(&event.tag) {
        if let Some((suffix, mut data)) = master.bus.reactor.answer(question, &event.data) {
            data.insert("rocksalt_question", &event.tag);
            master.bus.fire(format!("{MANAGE}{suffix}"), data);
        }
        return Ok(());
    }
    let depth = depth_of(master, &event.data).saturating_add(1);
    let limit = master.config.get("rocksalt_reactor_depth").and_then(u64::from_value).unwrap_or(MAX_DEPTH);
    for reaction in reaction::compile(master, event, files, depth)? {
        if depth > limit {
            let message =
                format!("the reaction '{}' is not run: {limit} reactions in a row have led to it", reaction.id);
            let refusal = Diagnostic::error("reactor-loop", message).at(reaction.span.clone());
            return Err(refusal.hint("if this is no loop, raise `rocksalt_reactor_depth`").into());
        }
        if reaction.is_quick() { run(master, &reaction) } else { pool.push(reaction, &event.tag) }
    }
    Ok(())
}

/// How many reactions have led to an event: it says so itself, or the job that it belongs to does.
fn depth_of(master: &Master, data: &Map) -> u64 {
    let (key, sent) = (Config::REACTION_DEPTH, data.get("data").unwrap_or(&Value::None));
    let of_job = || {
        let jid = Jid::new(data.get("jid").or(sent.get("__pub_jid"))?.as_str()?).ok()?;
        master.store.job(&jid).ok()??.load.get(key).and_then(u64::from_value)
    };
    data.get(key).and_then(u64::from_value).or_else(of_job).unwrap_or(0)
}
