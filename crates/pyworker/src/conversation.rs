//! One request to the worker, and all that Python asks of us before it answers.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rocksalt_core::{Diagnostic, Dispatch, Error, ErrorKind, Plugin, Result, StateCall, Value, list};

use crate::folders::Kind;
use crate::process::{GRACE, Heard, Process};
use crate::{answers, codec, failure};

/// A job's workers: the one for its own extensions, and the one for those that it borrows.
#[derive(Default)]
pub struct Workers {
    all: [RefCell<Option<Rc<Worker>>>; 2],
    are_kept: bool,
}

struct Worker {
    process: RefCell<Option<Process>>,
    /// For the next pillar, or the job that this one is for.
    is_kept: bool,
    /// Requests within each other.
    depth: Cell<usize>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(process) = self.process.take().filter(|_| self.is_kept) {
            process.keep();
        }
    }
}

impl Workers {
    pub fn kept() -> Self {
        Self { are_kept: true, ..Self::default() }
    }

    fn running(&self, borrows: bool) -> Option<Rc<Worker>> {
        self.all[usize::from(borrows)].borrow().clone().filter(|worker| worker.process.borrow().is_some())
    }

    pub fn is_running(&self, borrows: bool) -> bool {
        self.running(borrows).is_some()
    }
}

fn on_master(cx: &dyn Dispatch) -> bool {
    cx.opts().str("__role") == Some("master")
}

pub struct Conversation<'a> {
    pub cx: &'a dyn Dispatch,
    /// The state that is being run, if it is one.
    pub state: Option<&'a StateCall<'a>>,
    pub borrows: bool,
    /// The latest errors that Python has been told of, and may let through, by their numbers.
    pub errors: BTreeMap<i64, Error>,
    pub has_read_secrets: bool,
    /// An argument that is as secret as the pillar.
    pub given_secrets: Value,
    worker: Rc<Worker>,
    /// The name of the limit on Python's time, and its seconds.
    limit: (&'static str, u64),
    /// A master's thread must come free, also if Python spends its time in our functions.
    counts_all_time: bool,
}

impl<'a> Conversation<'a> {
    /// `calls` is the kind of extension that will be called, if one will.
    pub fn start(cx: &'a dyn Dispatch, borrows: bool, calls: Option<Kind>) -> Result<Self> {
        let workers = cx.memo().get::<Workers>();
        let worker = match workers.running(borrows) {
            Some(worker) => worker,
            None => {
                let process = Some(Process::obtain(cx.opts(), borrows)?).into();
                let worker = Rc::new(Worker { process, is_kept: workers.are_kept, depth: Cell::new(0) });
                workers.all[usize::from(borrows)].replace(Some(Rc::clone(&worker)));
                worker
            }
        };
        let (limits, is_for_pillar) = (&cx.opts().limits, on_master(cx) && cx.opts().flag("minion_id"));
        let limit = match calls {
            Some(Kind::Plugin(Plugin::Engine)) => {
                worker.process.borrow_mut().iter_mut().for_each(|process| process.leads_group = true);
                ("", u64::MAX)
            }
            Some(Kind::Modules | Kind::States | Kind::Plugin(Plugin::Runner)) if !is_for_pillar => {
                ("python_job_seconds", limits.python_job_seconds)
            }
            _ => ("python_seconds", limits.python_seconds),
        };
        Ok(Self {
            cx,
            state: None,
            borrows,
            errors: BTreeMap::new(),
            has_read_secrets: false,
            given_secrets: Value::None,
            worker,
            limit,
            counts_all_time: is_for_pillar,
        })
    }

    pub fn is_nested(&self) -> bool {
        self.worker.depth.get() > 0
    }

    /// `what` names the extension, for when the interpreter can't.
    pub fn request(&mut self, what: &str, message: &Value) -> Result<Value> {
        let worker = Rc::clone(&self.worker);
        worker.depth.set(worker.depth.get() + 1);
        let outcome = self.exchange(what, message);
        worker.depth.set(worker.depth.get() - 1);
        // Whatever went wrong, the two sides no longer agree on whose turn it is.
        outcome.inspect_err(|_| drop(worker.process.take()))?
    }

    pub fn with_process<T>(&self, work: impl FnOnce(&mut Process) -> T) -> Result<T> {
        let lost = || crashed("The Python worker ended during a call that this one made".into());
        self.worker.process.borrow_mut().as_mut().map(work).ok_or_else(lost)
    }

    /// The outer error is the worker's, and the inner one the extension's.
    fn exchange(&mut self, what: &str, message: &Value) -> Result<Result<Value>> {
        self.with_process(|process| process.send(message))??;
        let (mut left, mut is_overdue) = (Duration::from_secs(self.limit.1), false);
        loop {
            let (started, max_bytes) = (Instant::now(), self.cx.opts().limits.text_bytes);
            let heard = match left.is_zero() {
                true => Heard::Nothing,
                false => self.with_process(|process| process.listen(left, max_bytes))?,
            };
            let heard_at = Instant::now();
            left = left.saturating_sub(heard_at - started);
            let message = match heard {
                Heard::Line(line) => codec::decode(&line)?,
                Heard::Nothing if is_overdue => return self.with_process(Process::kill).and(Err(self.overdue(what))),
                Heard::Nothing => {
                    (left, is_overdue) = (GRACE, true);
                    self.with_process(Process::interrupt)?;
                    continue;
                }
                Heard::Ended(how) => {
                    let interpreter = self.with_process(|process| process.interpreter.clone())?;
                    return Err(crashed(format!("The Python worker ({interpreter}) {how} in {what}")));
                }
            };
            let Some((verb, details)) = message.one_or_many().split_first() else { continue };
            let first = details.first().unwrap_or(&Value::None);
            match verb.as_str().unwrap_or_default() {
                "raise" if is_overdue => return Err(failure::placed(self.overdue(what), first)),
                "ok" if is_overdue => return Err(self.overdue(what)),
                "ok" => return Ok(Ok(first.clone())),
                "raise" => return Ok(Err(failure::from_python(self, what, first))),
                "log" | "printed" => answers::hear(self.cx, &verb.to_string(), details),
                question => {
                    let reply = match answers::answer(self, question, details) {
                        Ok(value) => list!["ok", value],
                        Err(error) => list!["raise", failure::for_python(self, error)],
                    };
                    self.with_process(|process| process.send(&reply.into()))??;
                    if self.counts_all_time {
                        left = left.saturating_sub(heard_at.elapsed());
                    }
                }
            }
        }
    }

    fn overdue(&self, what: &str) -> Error {
        let (name, seconds) = self.limit;
        let fault = Diagnostic::error("python-timeout", format!("Python did not finish {what} in {seconds} seconds"));
        Error::new(ErrorKind::Command, fault.hint(format!("`{name}` in `rocksalt_limits` sets the limit")))
    }
}

fn crashed(message: String) -> Error {
    Error::new(ErrorKind::Command, Diagnostic::error("python-crashed", message))
}
