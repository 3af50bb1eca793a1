//! The jobs that no master has sent: scheduled ones, and `startup_states`.

use std::sync::Arc;

use jiff::Zoned;
use rocksalt_core::{Diagnostic, Jid, Map, PillarRequest, Value, list, map};
use rocksalt_runtime::{Session, Surroundings};
use rocksalt_schedule::{Start, Ticket};

use crate::connection::Minion;
use crate::job::{self, Snapshot};
use crate::spool::RETURN_JID;
use crate::{Link, cluster, lock};

/// With this many returns in the spool, a further job of the minion's own keeps none, or the disk would fill.
const MOST_UNDELIVERED: usize = 10_000;

impl Minion {
    /// What a minion with a master does once it has its first pillar.
    pub fn begin_without_master(self: &Arc<Self>) {
        if self.scheduler.is_local {
            self.compile_local_pillar();
            self.run_startup_states();
        }
    }

    pub fn compile_local_pillar(&self) {
        if !self.scheduler.is_local {
            return;
        }
        let grains = Some(lock(&self.grains).0.clone());
        let surroundings = Surroundings { grains, ..Surroundings::new(Arc::clone(&self.reporter)) };
        let request = PillarRequest { saltenv: self.config.str("saltenv").map(String::from), ..Default::default() };
        let pillar =
            Session::start(self.config.clone(), surroundings).and_then(|session| session.first_pillar(request));
        let pillar = pillar.inspect_err(|error| log::error!("{error}"));
        *lock(&self.scheduler.local_pillar) = Some(pillar.clone());
        self.scheduler.follow_pillar(&pillar);
        if self.connections.is_empty() {
            self.local.wait().on_pillar(&pillar);
        }
    }

    /// Only the first call counts.
    pub fn run_startup_states(self: &Arc<Self>) {
        self.scheduler.startup_states.call_once(|| {
            let Some((function, arguments)) = self.startup_call() else { return };
            self.on_thread(move |minion| {
                let jid = Jid::generate();
                log::info!("Running startup_states with jid {jid}");
                let load = map! { "jid" => &jid, "fun" => function, "arg" => arguments };
                minion.run_own(&jid, map! { "load" => load, RETURN_JID => "req" }, None);
            });
        });
    }

    fn startup_call(&self) -> Option<(&'static str, Value)> {
        let (config, kind) = (&self.config, self.config.get("startup_states").filter(|kind| kind.is_truthy())?);
        let warn =
            |message| self.reporter.report(&Diagnostic::warning("config", message).at(config.span("startup_states")));
        if self.connections.is_empty() && config.str("file_client") != Some("local") {
            warn("startup_states does not run, since `master_type` is `disable` and `file_client` is not `local`");
            return None;
        }
        Some(match kind.as_str() {
            Some("sls") => ("state.sls", list![config.get("sls_list")].into()),
            Some("top") => ("state.top", list![config.get("top_file")].into()),
            other => {
                if other != Some("highstate") {
                    warn("startup_states is none of `highstate`, `sls` and `top`, so the highstate runs");
                }
                ("state.highstate", Vec::<Value>::new().into())
            }
        })
    }

    /// `returner` is the setting `schedule_returner`.
    pub fn run_scheduled(self: &Arc<Self>, Start { name, call, ticket, .. }: Start, returner: Option<&Value>) {
        let (call, jid) = (call.with_returners(returner), Jid::generate());
        log::info!("Running the scheduled job '{name}' with jid {jid}");
        let record = map! {
            "load" => call.heading(self.config.id(), &jid, &Zoned::now()), RETURN_JID => call.jid_for_master(&jid),
            "schedule" => name, "scheduled" => call.0,
        };
        self.on_thread(move |minion| minion.run_own(&jid, record, Some(ticket)));
    }

    /// `record` is for the spool, and still lacks the masters.
    fn run_own(&self, jid: &Jid, mut record: Map, ticket: Option<Ticket>) {
        let (snapshot, link) = if self.scheduler.is_local { self.on_this_machine() } else { self.with_a_master() };
        record.update(&map! { "masters" => link.masters().to_vec(), "cluster" => cluster::name_at(&link) });
        // A masterless minion's returns would wait for ever.
        let has_met_a_master = || self.config.path("pki_dir").join("minion_master.pub").exists();
        if self.connections.is_empty() || (self.scheduler.is_local && !has_met_a_master()) {
            record.insert(RETURN_JID, ());
        }
        if record.flag(RETURN_JID) && self.spool.open_jobs().len() >= MOST_UNDELIVERED {
            log::error!("The return of {jid} will not be kept, since {MOST_UNDELIVERED} others wait for the master");
            record.insert(RETURN_JID, ());
        }
        if let Err(error) = self.spool.take_on(jid, &record) {
            return log::error!("The job {jid} is not run, since it could not be recorded: {error}");
        }
        let ending = job::start_and_wait(&self.config, jid, &snapshot, &link);
        drop(ticket);
        self.see_through(jid, &ending.unwrap_or_else(|error| format!("its process could not be started: {error}")));
    }

    fn on_this_machine(&self) -> (Snapshot, Arc<Link>) {
        let (grains, pillar) = (lock(&self.grains).0.clone(), lock(&self.scheduler.local_pillar).clone());
        (Snapshot { grains, pillar }, Link::new(&self.config, Vec::new(), |_| None).into())
    }

    /// Of several masters, the first that answers.
    fn with_a_master(&self) -> (Snapshot, Arc<Link>) {
        let answers =
            |link: &Link| self.connections.len() == 1 || (link.credentials().is_some() && link.sign_in().is_ok());
        let index = self.connections.iter().position(|one| answers(&one.link)).unwrap_or(0);
        let mut snapshot = self.snapshot(index);
        // Before the first connection the pillar is empty, as in Salt, or even `cmd.run` would wait for a master.
        snapshot.pillar.get_or_insert_with(|| Ok(Map::new()));
        (snapshot, Arc::clone(&self.connections[index].link))
    }
}
