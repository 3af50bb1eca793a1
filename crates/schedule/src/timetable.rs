//! A schedule over time: what has run, and what is next.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp, Zoned};
use rocksalt_core::store::CLAIMS_LAST;
use rocksalt_core::{Diagnostic, Error, Map, Value, map};

use crate::job::{Skip, Trigger, first_after};
use crate::{Call, Job, SHARED_SETTINGS, Whens};

/// How often to look at the clock, which may be set at any time.
const TICK: Duration = Duration::from_secs(1);
/// A clock that is moved further than this was wrong before, as cron also assumes.
const CORRECTION: SignedDuration = SignedDuration::from_hours(3);
/// A change to these does not make a job a new one.
const PASSING: [&str; 3] = ["enabled", "skip_explicit", "run_explicit"];

#[derive(Default)]
pub struct Timetable {
    entries: Vec<Entry>,
    /// Why each of the other jobs can't run.
    faults: BTreeMap<String, String>,
    last_tick: Option<Zoned>,
    running: Vec<(String, Weak<()>)>,
    is_shared: bool,
}

/// A run counts toward `maxrunning` until this is dropped.
pub struct Ticket(#[expect(dead_code, reason = "it is only held")] Arc<()>);

/// A job to start now.
pub struct Start {
    pub name: String,
    /// Tells this run from the job's others, and is the same on every machine with this schedule.
    pub occasion: String,
    pub call: Call,
    pub ticket: Ticket,
}

struct Entry {
    name: String,
    /// While this stays the same, so does `progress`.
    identity: String,
    job: Job,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    has_begun: bool,
    /// When it is due, and that time with its splay.
    next: Option<[Timestamp; 2]>,
    /// The occasion that `run_after_skip_range` is to make up for.
    owed: Option<String>,
    last_extra: Option<Timestamp>,
    last_run: Option<Timestamp>,
    last_skip: Option<(Skip, Timestamp)>,
}

impl Timetable {
    /// For a schedule that several masters run, of which the first to claim an occasion has it.
    pub fn shared() -> Self {
        Self { is_shared: true, ..Self::default() }
    }

    /// Takes a new schedule. Returns what is wrong with it, by job.
    pub fn update(&mut self, schedule: &Map, whens: &Whens) -> Vec<(String, Diagnostic)> {
        let mut earlier: BTreeMap<_, _> = self.entries.drain(..).map(|entry| (entry.name.clone(), entry)).collect();
        let mut found = Vec::new();
        self.faults.clear();
        for (key, settings, origin) in schedule.with_origins() {
            let name = key.to_string();
            if SHARED_SETTINGS.contains(&&*name) {
                continue;
            }
            let malformed = || Error::invocation(format!("The scheduled job '{name}' can't run: it is no dictionary"));
            let read = |settings| Ok((Job::read(&name, settings, schedule, whens)?, identity(settings, whens)));
            match settings.as_map().ok_or_else(malformed).and_then(read) {
                Ok((mut job, identity)) => {
                    // A claim would have lapsed by the time that another master came to the same slot.
                    if let Trigger::Every { interval, is_aligned } = &mut job.trigger {
                        *is_aligned = self.is_shared && *interval > CLAIMS_LAST;
                    }
                    found.extend(job.warnings.iter().map(|warning| (name.clone(), warning.clone())));
                    let same = earlier.remove(&name).filter(|entry| entry.identity == identity);
                    let progress = same.map(|entry| entry.progress).unwrap_or_default();
                    self.entries.push(Entry { name, identity, job, progress });
                }
                Err(error) => {
                    self.faults.insert(name.clone(), error.message().to_owned());
                    found.push((name, error.at(origin.map(|origin| origin.key.clone())).into_diagnostic()));
                }
            }
        }
        found
    }

    /// The jobs that have come due. However many of a job's times have passed since the last call, it starts once.
    pub fn tick(&mut self, now: &Zoned) -> Vec<Start> {
        let last = self.last_tick.replace(now.clone()).unwrap_or_else(|| now.clone());
        let since = last.timestamp().min(now.timestamp()).to_zoned(now.time_zone().clone());
        let mut starts = Vec::new();
        for index in 0..self.entries.len() {
            self.entries[index].follow_clock(&last, now, &since);
            let Some((occasion, call)) = self.entries[index].decide(now, &since) else { continue };
            let start = self.start(index, occasion, call);
            let progress = &mut self.entries[index].progress;
            match start {
                Ok(_) => (progress.last_run, progress.last_skip) = (Some(now.timestamp()), None),
                Err(skip) => progress.last_skip = Some((skip, now.timestamp())),
            }
            starts.extend(start.ok().flatten());
        }
        starts
    }

    /// Starts a job out of turn, unless `maxrunning` or `dry_run` forbids it.
    pub fn force(&mut self, name: &str) -> Option<Start> {
        let Some(index) = self.entries.iter().position(|entry| entry.name == name) else {
            log::error!("The scheduled job '{name}' is not run: this minion does not have it, or can't read it");
            return None;
        };
        self.start(index, String::new(), self.entries[index].job.call.clone()).ok().flatten()
    }

    fn start(&mut self, index: usize, occasion: String, call: Call) -> Result<Option<Start>, Skip> {
        let (name, most) = (self.entries[index].name.clone(), self.entries[index].job.max_running);
        self.running.retain(|(_, run)| run.strong_count() > 0);
        if self.running.iter().filter(|(running, _)| *running == name).count() >= most {
            log::info!("The scheduled job '{name}' is not started, with {most} of it running");
            return Err(Skip::MaxRunning);
        }
        Ok((!call.0.flag("dry_run")).then(|| Start { ticket: self.count_running(&name), name, occasion, call }))
    }

    /// Also for a run that an earlier daemon started.
    pub fn count_running(&mut self, name: &str) -> Ticket {
        let run = Arc::new(());
        self.running.push((name.to_owned(), Arc::downgrade(&run)));
        Ticket(run)
    }

    /// How long from `now` the next tick can wait.
    pub fn patience(&self, now: Timestamp) -> Duration {
        let ticked = self.last_tick.as_ref().map(Zoned::timestamp);
        let times = self.entries.iter().filter_map(|entry| entry.progress.next).map(|[_, splayed]| splayed);
        let waits = times.filter(|time| Some(*time) > ticked).map(|time| time.duration_since(now));
        waits.map(|wait| Duration::try_from(wait).unwrap_or_default()).fold(TICK, Duration::min)
    }

    /// For each job, the fields that `schedule.job_status` adds to its settings.
    pub fn status(&self) -> Map {
        let Some(zone) = self.last_tick.as_ref().map(Zoned::time_zone) else { return Map::new() };
        let local = |time: Timestamp| Value::DateTime(zone.to_datetime(time));
        let mut all: Map = self.faults.iter().map(|(name, fault)| (name, map! { "_error" => fault })).collect();
        for Entry { name, job, progress, .. } in &self.entries {
            let mut status = map! {
                "_next_fire_time" => progress.next.map(|[due, _]| local(due)), "_run_on_start" => false,
                "_splay" => progress.next.filter(|[due, splayed]| due != splayed).map(|[_, splayed]| local(splayed)),
            };
            status.extend(job.trigger.interval().map(|interval| ("_seconds", interval.as_secs())));
            if let Some(time) = progress.last_run {
                status.update(&map! { "_last_run" => local(time), "run" => true });
            }
            if let Some((skip, time)) = progress.last_skip {
                status.update(
                    &map! { "_skipped" => true, "_skip_reason" => skip.reason(), "_skipped_time" => local(time) },
                );
            }
            all.insert(name, status);
        }
        all
    }
}

/// As text, since a `.nan` among the arguments would never equal itself.
fn identity(settings: &Map, whens: &Whens) -> String {
    let mut identity = settings.clone();
    identity.retain(|key, _| !PASSING.iter().any(|passing| key == passing));
    let times = settings.get("when").map(Value::one_or_many).unwrap_or_default();
    identity.insert("when", times.iter().map(|time| whens.resolve(time)).collect::<Value>());
    identity.set_ordered(false);
    Value::from(identity).to_string()
}

impl Entry {
    fn plan(&mut self, after: &Zoned) {
        let splay = SignedDuration::from_secs(fastrand::u32(self.job.splay.clone()).into());
        self.progress.next =
            self.job.trigger.next_after(after).and_then(|due| Some([due, due.checked_add(splay).ok()?]));
    }

    /// A clock that is set back does not stretch an interval, and brings no time of day round again.
    fn follow_clock(&mut self, last: &Zoned, now: &Zoned, since: &Zoned) {
        let set_back = last.timestamp().duration_since(since.timestamp());
        if self.job.trigger.interval().is_some() {
            let earlier = |time: Timestamp| time.checked_sub(set_back).unwrap_or(time);
            self.progress.next = self.progress.next.map(|times| times.map(earlier));
        } else if set_back > CORRECTION || last.time_zone() != now.time_zone() {
            self.plan(since);
        }
    }

    /// Moves on to the job's next time, if one has come, and says what to call for it.
    fn decide(&mut self, now: &Zoned, since: &Zoned) -> Option<(String, Call)> {
        let (time, interval) = (now.timestamp(), self.job.trigger.interval());
        let is_first = !std::mem::replace(&mut self.progress.has_begun, true);
        if is_first {
            self.plan(if interval.is_some() { now } else { since });
        }
        self.note_disabled(time);
        let due = self.progress.next.filter(|[_, splayed]| *splayed <= time);
        let (extra, on_start) = (self.take_extra_time(now, since), is_first && self.job.runs_on_start);
        let owed = self.progress.owed.take_if(|_| !self.job.is_in_skip_range(now));
        let occasion = extra.or(due.map(|[due, _]| due)).map(|time| time.as_second().to_string()).or(owed);
        let occasion = occasion.or_else(|| on_start.then(|| format!("start-{}", time.as_second() / 60)))?;
        let occasion = interval.map_or(occasion, |interval| (time.as_second() / interval.as_secs()).to_string());

        let is_missed = |[_, splayed]: [Timestamp; 2]| time.duration_since(splayed) > CORRECTION;
        let mut skip =
            self.job.hindrance(now, due.as_ref().filter(|_| extra.is_none()).map_or(&[][..], |times| &times[..]));
        if matches!(self.job.trigger, Trigger::At(_)) && extra.is_none() && due.is_some_and(is_missed) {
            log::warn!("The scheduled job '{}' is not run: the clock has jumped far past its time", self.name);
            skip = Some(Skip::Missed);
        }
        if let Some(skip) = skip.take_if(|skip| on_start && *skip != Skip::Disabled) {
            let (name, reason) = (&self.name, skip.reason());
            log::warn!("The scheduled job '{name}' runs now despite {reason}. `run_on_start: False` prevents that");
        }
        let stand_in = self.job.skip_function.clone().filter(|_| skip.is_some_and(Skip::calls_skip_function));
        // As in Salt, an interval that ends outside its `range` waits for that.
        let waits = stand_in.is_none() && matches!(skip, Some(Skip::OutsideRange | Skip::InsideInvertedRange));
        match (interval, due) {
            (Some(_), _) if waits => {}
            (Some(_), _) => self.plan(now),
            // The times that the splay has passed over are still to come.
            (None, Some([due, splayed])) => self.plan(&now.saturating_sub(splayed.duration_since(due))),
            (None, None) => {}
        }
        if skip == Some(Skip::InsideSkipRange) && self.job.runs_after_skip_range {
            self.progress.owed = Some(format!("after-{occasion}"));
        }
        if let Some(skip) = skip.filter(|_| stand_in.is_none()) {
            self.progress.last_skip =
                self.progress.last_skip.filter(|last| waits && last.0 == skip).or(Some((skip, time)));
            return None;
        }
        let mut call = self.job.call.clone();
        call.0.extend(stand_in.map(|function| ("function", function)));
        Some((occasion, call))
    }

    fn note_disabled(&mut self, time: Timestamp) {
        let noted = self.progress.last_skip.is_some_and(|(skip, _)| skip == Skip::Disabled);
        if noted == self.job.is_enabled {
            self.progress.last_skip = (!noted).then_some((Skip::Disabled, time));
        }
    }

    fn take_extra_time(&mut self, now: &Zoned, since: &Zoned) -> Option<Timestamp> {
        let is_new = |time: &Timestamp| *time <= now.timestamp() && Some(*time) > self.progress.last_extra;
        let extra = first_after(&self.job.extra_times, since).filter(is_new)?;
        self.progress.last_extra = Some(extra);
        Some(extra)
    }
}
