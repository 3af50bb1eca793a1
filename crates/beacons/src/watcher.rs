//! The thread that gives one beacon its turns.

use std::fs;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rocksalt_core::{Dispatch, Error, Function, Map, Plugin, Result, Value, args, map};
use rocksalt_pyworker::Kind;

use crate::table::Configured;
use crate::{Beacons, Complaints, guarded, misconfigured, settings, spawn};

pub const MAX_EVENTS_OF_TURN: usize = 10_000;
const SHORTEST_TICK: Duration = Duration::from_millis(100);
/// How long a beacon that can't be loaded waits for a sync, before it is looked for anyway.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
/// Beyond `python_seconds`, so that Python which is stopped at its limit is reported just once, with its line.
const HUNG_AFTER: Duration = Duration::from_secs(3);

/// When the work under way counts as hung, and the seconds that it will then have had.
type Deadline = Arc<Mutex<Option<(Instant, u64)>>>;

impl Configured {
    pub fn complaints(&self) -> Complaints {
        Complaints::new(format!("The beacon '{}'", self.name), self.place.clone())
    }
}

/// The thread ends when this is dropped.
pub struct Watcher {
    beacon: Configured,
    reloads: SyncSender<()>,
    deadline: Deadline,
}

impl Watcher {
    pub fn start(beacons: Arc<Beacons>, beacon: Configured) -> Result<Self> {
        let ((reloads, orders), deadline) = (mpsc::sync_channel(1), Deadline::default());
        let watcher = Self { beacon: beacon.clone(), reloads, deadline: Arc::clone(&deadline) };
        let work = move || match Turns::new(beacons, &beacon, deadline) {
            Ok(turns) => turns.take(&orders),
            Err(error) => beacon.complaints().log("is not running", error),
        };
        spawn("beacon", work).map(|()| watcher)
    }

    pub fn runs(&self, beacon: &Configured) -> bool {
        self.beacon.name == beacon.name && self.beacon.config == beacon.config
    }

    pub fn reload(&self) {
        _ = self.reloads.try_send(());
    }

    pub fn report_if_hung(&self) {
        let mut deadline = self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, seconds)) = deadline.take_if(|(time, _)| *time < Instant::now()) {
            let error = Error::command(format!("its turn has taken over {seconds} seconds"));
            let error = error.cause("it waits for a program or a file system, and has no further turn until that ends");
            self.beacon.complaints().log("hangs", error);
        }
    }
}

struct Turns {
    beacons: Arc<Beacons>,
    cx: Rc<dyn Dispatch>,
    name: String,
    module: String,
    config: Value,
    options: Map,
    /// The minion's `loop_interval`.
    tick: Duration,
    interval: Option<Duration>,
    /// `beacon`, once it has been found and has accepted the configuration.
    function: Option<&'static Function>,
    /// It has had a turn since it was last closed.
    is_open: bool,
    complaints: Complaints,
    deadline: Deadline,
}

impl Turns {
    fn new(beacons: Arc<Beacons>, beacon: &Configured, deadline: Deadline) -> Result<Self> {
        let (cx, options) = (rocksalt_pyworker::resident(&beacons.sessions)?, settings::merged(&beacon.config));
        Ok(Self {
            tick: settings::seconds(cx.opts(), "loop_interval")?.unwrap_or_default().max(SHORTEST_TICK),
            interval: settings::seconds(&options, "interval")?,
            name: beacon.name.clone(),
            module: settings::module_of(&beacon.name, &beacon.config),
            config: settings::as_list(&beacon.config),
            complaints: beacon.complaints(),
            function: None,
            is_open: false,
            beacons,
            cx,
            options,
            deadline,
        })
    }

    fn take(mut self, orders: &Receiver<()>) {
        let (period, pauses) =
            (self.interval.unwrap_or_default().max(self.tick), self.options.flag("disable_during_state_run"));
        // As in Salt, a beacon with an interval waits for that first.
        let (mut due, mut runs_seen) = (Instant::now() + self.interval.unwrap_or_default(), self.last_state_run());
        let (mut is_paused, mut must_reload, mut is_missing) = (false, false, false);
        loop {
            let left = due.saturating_duration_since(Instant::now());
            let wait = if is_paused { self.tick } else { left.min(if pauses { self.tick } else { left }) };
            match orders.recv_timeout(wait) {
                Ok(()) => must_reload = true,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if must_reload && is_missing {
                due = Instant::now();
            }
            if pauses {
                // A whole state run may fit between two ticks.
                let now_seen = self.last_state_run();
                let has_run = std::mem::replace(&mut runs_seen, now_seen) != now_seen;
                is_paused = self.cx.call("state.running", args![]).is_ok_and(|runs| runs.is_truthy());
                if (has_run || is_paused) && self.close() {
                    due = Instant::now();
                }
            }
            if is_paused || Instant::now() < due {
                continue;
            }
            if std::mem::take(&mut must_reload) || is_missing {
                self.reload();
            }
            let events = self.turn();
            is_missing = events.is_none();
            match orders.try_recv() {
                Ok(()) => must_reload = true,
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => break,
            }
            due = if is_missing { Instant::now() + LOOK_AGAIN } else { (due + period).max(Instant::now()) };
            due = if is_missing && must_reload { Instant::now() } else { due };
            let Some(Turn { events, is_good }) = events else { continue };
            if !events.is_empty() {
                (self.beacons.send)(events);
            }
            if is_good && self.options.flag("run_once") {
                self.beacons.disable(&self.name);
                break;
            }
        }
        self.close();
    }

    /// Each state run announces itself in this folder, which changes its time.
    fn last_state_run(&self) -> Option<SystemTime> {
        fs::metadata(self.cx.opts().path("cachedir").join("proc")).and_then(|found| found.modified()).ok()
    }

    /// Runs the beacon's code under the eye of [`Watcher::report_if_hung`].
    fn timed<T>(&self, work: impl FnOnce(&dyn Dispatch) -> Result<T>) -> Result<T> {
        let set = |deadline| *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
        let seconds = self.cx.opts().limits.python_seconds;
        set(Instant::now().checked_add(Duration::from_secs(seconds).saturating_add(HUNG_AFTER)).zip(Some(seconds)));
        let result = guarded(|| work(&*self.cx));
        set(None);
        result
    }

    fn call(&self, function: &Function) -> Result<Value> {
        let mut config = settings::without(&self.config, &["interval", "disable_during_state_run"]);
        config.as_list_mut().into_iter().for_each(|items| items.push(map! { "_beacon_name" => &self.name }));
        self.timed(|cx| function.call(cx, &args![config]))
    }

    /// Says whether there was anything to close.
    fn close(&mut self) -> bool {
        let find = || self.cx.plugin(Plugin::Beacon, &format!("{}.close", self.module)).ok();
        let Some(close) = std::mem::take(&mut self.is_open).then(find).flatten() else { return false };
        if let Err(error) = self.call(close) {
            self.complaints.log("failed to close", error);
        }
        true
    }

    /// One of ours goes on as it was, unless a file has now taken its place.
    fn reload(&mut self) {
        let loaded = rocksalt_pyworker::loaded_modules(&*self.cx, Kind::Plugin(Plugin::Beacon));
        if loaded.iter().any(|module| module.name == self.module) {
            self.close();
        }
        self.function = None;
        if let Err(error) = self.timed(rocksalt_pyworker::reload) {
            self.complaints.log("was not reloaded", error);
        }
    }

    /// `None` if the beacon can't be loaded.
    fn turn(&mut self) -> Option<Turn> {
        let function = match self.function {
            Some(function) => function,
            None => {
                let found = self.timed(|cx| cx.plugin(Plugin::Beacon, &format!("{}.beacon", self.module)));
                let found = found.map_err(|error| self.complaints.log("is not running", error)).ok()?;
                // It is asked again at each turn, since its verdict may depend on the machine.
                let refusal = match self.timed(|cx| settings::validate(cx, &self.module, &self.config)) {
                    Ok((is_valid, comment)) => (!is_valid).then(|| misconfigured(comment)),
                    Err(error) => Some(error),
                };
                if let Some(refusal) = refusal {
                    self.complaints.log("has an invalid configuration, and is not running", refusal);
                    return Some(Turn { events: Vec::new(), is_good: false });
                }
                *self.function.insert(found)
            }
        };
        self.is_open = true;
        Some(match self.call(function).and_then(|returned| self.events(&returned)) {
            Ok(events) => Turn { events, is_good: true },
            Err(error) => {
                let mut event = self.event("", Map::new());
                event.insert("error", error.message());
                self.complaints.log("failed", error);
                Turn { events: vec![event], is_good: false }
            }
        })
    }

    fn events(&mut self, returned: &Value) -> Result<Vec<Map>> {
        let all = returned.one_or_many();
        if all.iter().any(|data| data.as_map().is_none()) {
            return Err(Error::command(format!("{}.beacon must return a list of dictionaries", self.module)));
        }
        if all.len() > MAX_EVENTS_OF_TURN {
            let error = Error::command(format!("those after the first {MAX_EVENTS_OF_TURN} of a turn are dropped"));
            self.complaints.log("has too many events", error);
        } else {
            self.complaints.last = None;
        }
        let event = |data: &Map| {
            let mut data = data.clone();
            data.get_or_insert("id", self.cx.opts().id());
            self.event(&data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default(), data)
        };
        Ok(all.iter().filter_map(Value::as_map).take(MAX_EVENTS_OF_TURN).map(event).collect())
    }

    fn event(&self, suffix: &str, data: Map) -> Map {
        let tag = format!("salt/beacon/{}/{}/{suffix}", self.cx.opts().id(), self.name);
        map! { "tag" => tag, "data" => data, "beacon_name" => &self.module }
    }
}

struct Turn {
    events: Vec<Map>,
    is_good: bool,
}
