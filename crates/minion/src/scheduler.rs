//! The minion's schedule: following its sources, and the thread that starts what is due.

use std::os::unix::net::UnixDatagram;
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use rocksalt_core::{Config, Diagnostic, Map, Result, Value, map};
use rocksalt_runtime::{Board, Live};
use rocksalt_schedule::{SHARED_SETTINGS, Ticket, Timetable, Whens, is_enabled, schedule_in};

use crate::connection::Minion;
use crate::lock;

const MINE_JOB: &str = "__mine_interval";
/// Salt saves these among the user's jobs. Our daemon does that work by itself.
const UPKEEP_JOBS: [&str; 5] = [MINE_JOB, "__master_alive", "__master_failback", "__update_grains", "__ping_master"];
const READ_FROM_PILLAR: [&str; 3] = ["schedule", "whens", "schedule_returner"];

pub struct Scheduler {
    /// Whether its jobs go by this machine's own roots, and wait for no master.
    pub is_local: bool,
    pub local_pillar: Mutex<Option<Result<Map>>>,
    pub startup_states: Once,
    board: Board,
    bell: Option<UnixDatagram>,
    /// What the board had when it was last read.
    own: Mutex<Map>,
    /// From the last pillar that compiled. Until there is any, the scheduler waits.
    of_pillar: Mutex<Option<Map>>,
    timetable: Mutex<Timetable>,
    started: Once,
    thread: OnceLock<Thread>,
}

fn is_upkeep(name: &Value) -> bool {
    name.as_str().is_some_and(|name| UPKEEP_JOBS.iter().any(|start| name.starts_with(start)))
}

fn jobs_in(settings: &Map) -> Map {
    schedule_in(settings).unwrap_or_default()
}

/// For settings that are seen for the first time.
fn checked_jobs_in(settings: &Map) -> Map {
    schedule_in(settings).inspect_err(|error| log::error!("{}", error.diagnostic().report(false))).unwrap_or_default()
}

impl Scheduler {
    pub fn new(config: &Config, has_master: bool) -> Self {
        let mut own = checked_jobs_in(config);
        own.retain(|name, _| !is_upkeep(name));
        if has_master && config.flag("mine_enabled") {
            let job = map! {
                "function" => "mine.update", "minutes" => config.get("mine_interval"), "jid_include" => true,
                "maxrunning" => 2, "run_on_start" => true, "return_job" => config.flag("mine_return_job"), "enabled" => true,
            };
            own.insert(MINE_JOB, job);
        }
        let board = Board::of(config);
        let bell = board.open(&own).inspect_err(|error| log::error!("The schedule functions will not work: {error}"));
        let reads_own_files = config.str("file_client") == Some("local") && !config.flag("use_master_when_local");
        let is_local = reads_own_files || !has_master;
        Self {
            is_local,
            local_pillar: Mutex::default(),
            startup_states: Once::new(),
            board,
            bell: bell.ok(),
            own: own.into(),
            of_pillar: (config.flag("scheduler_before_connect") && !is_local).then(Map::new).into(),
            timetable: Mutex::default(),
            started: Once::new(),
            thread: OnceLock::new(),
        }
    }

    pub fn follow_masters_pillar(&self, pillar: &Result<Map>) {
        if !self.is_local {
            self.follow_pillar(pillar);
        }
    }

    /// The jobs outlast a pillar that fails, since one of them may be what fetches the next.
    pub fn follow_pillar(&self, pillar: &Result<Map>) {
        let mut held = lock(&self.of_pillar);
        let held = held.get_or_insert_default();
        if let Ok(pillar) = pillar {
            let (earlier, schedule) = (jobs_in(held), checked_jobs_in(pillar));
            *held = pillar.clone();
            held.retain(|key, _| READ_FROM_PILLAR.iter().any(|read| key == read));
            if schedule != earlier {
                self.edit_board(|live| live.of_pillar = schedule);
            }
        }
        self.board.ring();
    }

    fn edit_board(&self, change: impl FnOnce(&mut Live)) {
        let done = self.board.edit(|live| {
            change(live);
            Ok(())
        });
        done.unwrap_or_else(|error| log::error!("Could not share the schedule: {error}"));
    }

    pub fn count_running(&self, name: &str) -> Ticket {
        lock(&self.timetable).count_running(name)
    }

    /// The mine's updates are a scheduled job to the user, who may switch them off.
    pub fn lets_mine_update(&self) -> bool {
        let own = lock(&self.own);
        is_enabled(&own) && own.get(MINE_JOB).and_then(Value::as_map).is_some_and(is_enabled)
    }

    fn read_board(&self) -> Live {
        let mut own = lock(&self.own);
        let live = self.board.read().unwrap_or_else(|_| Live { own: own.clone(), ..Live::default() });
        own.clone_from(&live.own);
        live
    }
}

impl Minion {
    /// Has the scheduler look at its sources, and then waits until they change, or for `longest`.
    pub fn tend_schedule(self: &Arc<Self>, longest: Duration) {
        let scheduler = &self.scheduler;
        let (live, of_pillar) = (scheduler.read_board(), lock(&scheduler.of_pillar).clone());
        let is_job = |name: &Value| !is_upkeep(name) && !SHARED_SETTINGS.iter().any(|shared| name == shared);
        let has_work = |of_pillar| live.own.keys().chain(jobs_in(&of_pillar).keys()).any(is_job);
        if of_pillar.is_some_and(|of_pillar| has_work(of_pillar) || !live.requests.is_empty()) {
            scheduler.started.call_once(|| self.on_thread(Self::run_schedule));
        }
        scheduler.thread.get().inspect(|thread| thread.unpark());
        match scheduler.bell.as_ref().filter(|bell| bell.set_read_timeout(Some(longest)).is_ok()) {
            Some(bell) => drop(bell.recv(&mut [0])),
            None => std::thread::sleep(longest),
        }
    }

    fn run_schedule(self: &Arc<Self>) {
        let scheduler = &self.scheduler;
        scheduler.thread.get_or_init(std::thread::current);
        let (mut known, mut published) = ((Map::new(), Whens::default()), (0, Map::new()));
        loop {
            let mut live = scheduler.read_board();
            if !live.requests.is_empty() {
                live.requests.clear();
                scheduler.edit_board(|shared| {
                    live = Live { requests: std::mem::take(&mut shared.requests), ..shared.clone() }
                });
            }
            let of_pillar = lock(&scheduler.of_pillar).clone().unwrap_or_default();
            let whens = Whens::new(lock(&self.grains).0.get("whens"), of_pillar.get("whens"));
            let (sources, mut timetable) =
                ((self.whole_schedule(&live.own, &of_pillar), whens), lock(&scheduler.timetable));
            if sources != known {
                for (name, fault) in timetable.update(&sources.0, &sources.1) {
                    let is_pillars = fault.span.is_none() && !live.own.contains_key(&name);
                    let cause = is_pillars.then(|| format!("it is in the pillar, at schedule:{name}"));
                    self.reporter.report(&Diagnostic { cause, ..fault });
                }
                known = sources;
            }
            let mut starts = timetable.tick(&Zoned::now());
            for name in &live.requests {
                if name == MINE_JOB {
                    self.on_thread(|minion| minion.update_mines());
                } else {
                    starts.extend(timetable.force(name));
                }
            }
            let status = (live.revision, timetable.status());
            if status != published {
                scheduler.board.set_status(status.0, &status.1).unwrap_or_else(|error| log::warn!("{error}"));
                published = status;
            }
            for start in starts {
                let returner = self.config.get("schedule_returner").filter(|name| name.is_truthy());
                self.run_scheduled(start, returner.or(of_pillar.get("schedule_returner")));
            }
            let patience = timetable.patience(Timestamp::now());
            drop(timetable);
            std::thread::park_timeout(patience);
        }
    }

    /// A job that is still as the config has it keeps its place there, for errors.
    fn whole_schedule(&self, own: &Map, of_pillar: &Map) -> Map {
        let (mut schedule, mut unchanged) = (jobs_in(of_pillar), jobs_in(&self.config));
        unchanged.retain(|name, job| own.get(name) == Some(job));
        schedule.update(own);
        schedule.update(&unchanged);
        schedule.retain(|name, _| !is_upkeep(name));
        schedule
    }
}
