//! The daemon: for each master, keeping its pillar and taking on its jobs.

use std::rc::Rc;
use std::sync::mpsc::{self, Sender, SyncSender};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::target::{self, Kind, ThisMinion};
use rocksalt_core::{Config, Dispatch, Error, Jid, Map, MasterLink, PillarRequest, Result, Value, args, map};
use rocksalt_runtime::{Refresh, Reporter, Session, Surroundings};

use crate::job::{self, Snapshot};
use crate::local::Local;
use crate::scheduler::Scheduler;
use crate::spool::Spool;
use crate::subscriber::{News, Subscriber};
use crate::{Link, attach, cluster, lock, masters, seconds};

/// Jobs that wait to be started. Beyond this the job port is not read, and the master decides what to do.
const MAX_WAITING: usize = 1000;
const TICK: Duration = Duration::from_secs(5);
pub const IGNORED_SETTINGS: [&str; 2] = ["reactor", "source_address"];

pub(crate) struct Minion {
    pub config: Config,
    pub reporter: Arc<Reporter>,
    pub spool: Spool,
    pub scheduler: Scheduler,
    /// With the static grains' file as it was when they were read.
    pub grains: Mutex<(Map, Option<Vec<u8>>)>,
    pub connections: Vec<Connection>,
    /// Held while refreshing, so that a job's return waits for the refresh that it asked for.
    refreshing: Mutex<()>,
    running: (Mutex<usize>, Condvar),
    pub local: OnceLock<Arc<Local>>,
}

pub(crate) struct Connection {
    pub link: Arc<Link>,
    pillar: Mutex<Option<Result<Map>>>,
    /// Takes the jobs that have their return, or `None` to try the earlier ones again.
    pub deliveries: Sender<Option<Jid>>,
}

/// Starts the daemon's threads. `rejected` is called if a master rejects this minion's key.
pub fn serve(config: Config, reporter: Arc<Reporter>, rejected: impl Fn(Error) + Clone + Send + 'static) -> Result<()> {
    for setting in IGNORED_SETTINGS.into_iter().filter(|setting| config.flag(setting)) {
        config.unsupported(setting).log_as_ignored();
    }
    let grains = read_grains(&config, &reporter)?;
    let (mut connections, mut outboxes) = (Vec::new(), Vec::new());
    for group in masters::groups(&config)? {
        let (link, (deliveries, outbox)) =
            (Link::new(&config, group, |name| grains.0.get(name).cloned()), mpsc::channel());
        link.identity()?;
        connections.push(Connection { link: link.into(), pillar: Mutex::default(), deliveries });
        outboxes.push(outbox);
    }
    let (spool, (refreshing, running, local)) = (Spool::open(&config)?, Default::default());
    let scheduler = Scheduler::new(&config, !connections.is_empty());
    let grains = grains.into();
    let minion =
        Arc::new(Minion { config, reporter, spool, scheduler, grains, connections, refreshing, running, local });
    minion.start_local();
    for jid in minion.spool.open_jobs() {
        minion.take_over(jid);
    }
    for (index, outbox) in outboxes.into_iter().enumerate() {
        let ((tell, news), rejected) = (mpsc::sync_channel(MAX_WAITING), rejected.clone());
        minion.on_thread(move |minion| rejected(minion.subscribe(index, &tell)));
        minion.on_thread(move |minion| news.iter().for_each(|news| minion.on_news(index, news)));
        minion.on_thread(move |minion| minion.deliver(index, &outbox));
    }
    minion.on_thread(|minion| minion.keep_house());
    Ok(())
}

fn static_grains(config: &Config) -> Option<Vec<u8>> {
    std::fs::read(config.path("conf_file").with_file_name("grains")).ok()
}

fn read_grains(config: &Config, reporter: &Arc<Reporter>) -> Result<(Map, Option<Vec<u8>>)> {
    let file = static_grains(config);
    Ok((Session::start(config.clone(), Surroundings::new(Arc::clone(reporter)))?.grains(), file))
}

impl Minion {
    /// The thread may render or decode, and so has a large stack.
    pub fn on_thread(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let minion = Arc::clone(self);
        if let Err(error) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(&minion)) {
            log::error!("Could not start a thread: {error}");
        }
    }

    fn subscribe(&self, index: usize, tell: &SyncSender<News>) -> Error {
        let (config, link, tell) = (&self.config, &*self.connections[index].link, &|news| drop(tell.send(news)));
        Subscriber {
            config,
            link,
            tell,
            expects_signatures: config.flag("sign_pub_messages"),
            serial: Default::default(),
        }
        .run()
    }

    pub fn snapshot(&self, index: usize) -> Snapshot {
        Snapshot { grains: lock(&self.grains).0.clone(), pillar: lock(&self.connections[index].pillar).clone() }
    }

    fn session(&self, index: usize) -> Result<Session> {
        let surroundings = self.snapshot(index).surroundings(Arc::clone(&self.reporter));
        attach(self.config.clone(), Arc::clone(&self.connections[index].link), "", surroundings)
    }

    /// Beacons and engines have the pillar and files of the first master that has answered.
    fn leading_master(&self) -> usize {
        self.connections.iter().position(|each| lock(&each.pillar).is_some()).unwrap_or(0)
    }

    fn start_local(self: &Arc<Self>) {
        let (minion, links) = (Arc::clone(self), self.connections.iter().map(|each| Arc::clone(&each.link)).collect());
        let session = move |function: &str| -> Result<Rc<dyn Dispatch>> {
            let (config, reporter) = (minion.config.clone(), Arc::clone(&minion.reporter));
            let index = minion.leading_master();
            let session = match minion.connections.get(index) {
                Some(first) => {
                    attach(config, Arc::clone(&first.link), function, minion.snapshot(index).surroundings(reporter))
                }
                None => Session::start(
                    config,
                    Snapshot { grains: lock(&minion.grains).0.clone(), pillar: None }.surroundings(reporter),
                ),
            };
            Ok(Rc::new(session?))
        };
        self.local.get_or_init(|| Local::start(&self.config, links, Arc::new(session)));
    }

    fn on_news(self: &Arc<Self>, index: usize, news: News) {
        let done = match news {
            News::Connected => self.on_connected(index),
            News::Job(load) => self.consider(index, load),
        };
        done.unwrap_or_else(|error| log::error!("{error}"));
    }

    fn on_connected(self: &Arc<Self>, index: usize) -> Result<()> {
        let Connection { link, deliveries, pillar } = &self.connections[index];
        let _ = deliveries.send(None);
        // The first jobs wait for a pillar. Later, the one that we have will do while the master is busy.
        let is_first = lock(pillar).is_none();
        if is_first {
            self.fetch_pillar(index, false);
            self.run_startup_states();
        }
        self.on_thread(move |minion| minion.announce(index, !is_first).unwrap_or_else(|error| log::error!("{error}")));
        cluster::offers(link)?.into_iter().for_each(|load| self.on_news(index, News::Job(load)));
        Ok(())
    }

    fn announce(&self, index: usize, needs_pillar: bool) -> Result<()> {
        if needs_pillar {
            self.fetch_pillar(index, false);
        }
        let (id, now) = (self.config.id(), jiff::Zoned::now());
        let mut event = map! { "data" => format!("Minion {id} started at {}", now.strftime("%a %b %e %H:%M:%S %Y")), "pretag" => () };
        if let Some(names) = self.config.get("start_event_grains").filter(|names| names.is_truthy()) {
            let mut grains = self.snapshot(index).grains;
            grains.retain(|name, _| names.one_or_many().contains(name));
            event.insert("grains", grains);
        }
        let legacy = self.config.flag("enable_legacy_startup_events").then(|| "minion_start".to_owned());
        let link = &self.connections[index].link;
        cluster::announce_start(link, |is_old_news| {
            event.extend(is_old_news.then_some(("rocksalt_old_news", true)));
            legacy.into_iter().chain([format!("salt/minion/{id}/start")]).try_for_each(|tag| {
                event.insert("tag", tag);
                link.request("_minion_event", event.clone()).map(drop)
            })
        })?;
        self.update_mine(index)
    }

    pub fn update_mines(&self) {
        let failures = (0..self.connections.len()).filter_map(|index| self.update_mine(index).err());
        failures.for_each(|error| log::error!("{error}"));
    }

    fn update_mine(&self, index: usize) -> Result<()> {
        let has_pillar = matches!(self.snapshot(index).pillar, Some(Ok(_)));
        if has_pillar && self.config.flag("mine_enabled") {
            self.session(index)?.call("mine.update", args![]).map(drop)
        } else {
            Ok(())
        }
    }

    /// A pillar that fails takes the old one's place too: it is better refused than stale.
    fn fetch_pillar(&self, index: usize, clean_cache: bool) {
        let surroundings =
            Surroundings { pillar: None, ..self.snapshot(index).surroundings(Arc::clone(&self.reporter)) };
        let request =
            PillarRequest { saltenv: self.config.str("saltenv").map(String::from), clean_cache, ..Default::default() };
        let session = attach(self.config.clone(), Arc::clone(&self.connections[index].link), "", surroundings);
        let pillar =
            session.and_then(|session| session.first_pillar(request)).inspect_err(|error| log::error!("{error}"));
        *lock(&self.connections[index].pillar) = Some(pillar.clone());
        if index == self.leading_master() {
            self.local.wait().on_pillar(&pillar);
        }
        self.scheduler.follow_masters_pillar(&pillar);
    }

    /// Reads grains and pillar again, if a job or `salt-call` has asked for that or changed the static grains.
    fn refresh(&self) {
        let _turn = lock(&self.refreshing);
        let new_grains = Refresh::Grains.take(&self.config) | (static_grains(&self.config) != lock(&self.grains).1);
        if new_grains {
            match read_grains(&self.config, &self.reporter) {
                Ok(grains) => *lock(&self.grains) = grains,
                Err(error) => {
                    self.reporter.report(error.diagnostic());
                    lock(&self.grains).1 = static_grains(&self.config);
                }
            }
        }
        if Refresh::Pillar.take(&self.config) | new_grains {
            let connected = (0..self.connections.len()).filter(|index| self.snapshot(*index).pillar.is_some());
            let clean_cache = Refresh::PillarCache.take(&self.config);
            self.compile_local_pillar();
            connected.for_each(|index| self.fetch_pillar(index, clean_cache));
        }
    }

    fn consider(self: &Arc<Self>, index: usize, load: Map) -> Result<()> {
        let jid = Jid::new(&load.get("jid").map(Value::to_string).unwrap_or_default())?;
        let kind = Kind::named(load.str("tgt_type").unwrap_or("glob"))?;
        let (expression, session) = (kind.expression(load.get("tgt").unwrap_or(&Value::None)), self.session(index)?);
        let this = ThisMinion { cx: &session, id: self.config.id() };
        if !target::matches(kind, &expression, load.str("delimiter").unwrap_or(":"), &this)? {
            return Ok(());
        }
        let link = &self.connections[index].link;
        let job =
            map! { "load" => load.clone(), "masters" => link.masters().to_vec(), "cluster" => cluster::name_at(link) };
        match self.spool.take_on(&jid, &job) {
            Ok(false) => return Ok(()),
            Ok(true) => {}
            // It can't be made sure to run once, so it does not run, and the operator is told why.
            Err(error) => {
                return link
                    .request("_return", job::failure(&load, &format!("it could not be recorded: {error}")))
                    .map(drop);
            }
        }
        log::info!("Running {} with jid {jid}", load.get("fun").unwrap_or(&Value::None));
        self.on_thread(move |minion| minion.run(index, &jid, &load));
        Ok(())
    }

    fn run(&self, index: usize, jid: &Jid, load: &Map) {
        // The functions that watch and end jobs must get through to a minion that is full.
        let limit =
            self.config.get("process_count_max").and_then(Value::as_int).and_then(|most| usize::try_from(most).ok());
        let limit = limit
            .filter(|most| *most > 0 && !load.str("fun").is_some_and(|name| name.starts_with("saltutil.")))
            .unwrap_or(usize::MAX);
        let (count, freed) = &self.running;
        *freed.wait_while(lock(count), |count| *count >= limit).unwrap_or_else(PoisonError::into_inner) += 1;
        let ending = job::start_and_wait(&self.config, jid, &self.snapshot(index), &self.connections[index].link);
        *lock(count) -= 1;
        freed.notify_all();
        self.see_through(jid, &ending.unwrap_or_else(|error| format!("its process could not be started: {error}")));
    }

    /// For a job that an earlier daemon left in the spool.
    fn take_over(self: &Arc<Self>, jid: Jid) {
        let job = self.spool.job(&jid).unwrap_or_default();
        if self.spool.is_answered(&jid) {
            return self.hand_over(&jid, &job);
        }
        let ticket = job.str("schedule").map(|name| self.scheduler.count_running(name));
        self.on_thread(move |minion| {
            minion.see_through(&jid, "the machine or the minion was restarted while it ran");
            drop(ticket);
        });
    }

    /// Waits for a job to end, gives it a return if it left none, and has that delivered.
    pub fn see_through(&self, jid: &Jid, why_unanswered: &str) {
        let job = self.spool.job(jid).unwrap_or_default();
        let load = job.get("load").and_then(Value::as_map).cloned().unwrap_or_else(|| map! { "jid" => jid });
        let answer = |_lock| {
            log::warn!("The job {jid} did not finish: {why_unanswered}");
            self.spool.answer(jid, &job::addressed(&job, job::failure(&load, why_unanswered)))
        };
        if let Err(error) = self.spool.lock_unanswered(jid).and_then(|lock| lock.map(answer).transpose()) {
            log::error!("The job {jid} has no return: {error}");
        }
        self.refresh();
        self.hand_over(jid, &job);
    }

    fn keep_house(self: &Arc<Self>) {
        const PRUNING_INTERVAL: Duration = Duration::from_secs(3600);
        let (mut mined, mut pruned, mut detected) = (Instant::now(), Instant::now(), Instant::now());
        let is_due = |last: &mut Instant, interval| {
            last.elapsed() >= interval && {
                *last = Instant::now();
                true
            }
        };
        self.begin_without_master();
        loop {
            self.tend_schedule(TICK);
            if self.config.flag("grains_refresh_every")
                && is_due(&mut detected, seconds(&self.config, "grains_refresh_every") * 60)
            {
                Refresh::Grains.ask(&self.config).unwrap_or_else(|error| log::error!("{error}"));
            }
            self.refresh();
            self.local.wait().keep_house();
            if is_due(&mut mined, seconds(&self.config, "mine_interval") * 60) && self.scheduler.lets_mine_update() {
                self.update_mines();
            }
            if is_due(&mut pruned, PRUNING_INTERVAL) {
                self.spool.forget_old_jobs();
            }
        }
    }
}
