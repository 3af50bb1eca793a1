//! The schedule as a function finds it: the running daemon's, or the saved one.

use std::path::{Path, PathBuf};

use rocksalt_core::config::read_file;
use rocksalt_core::{Config, Diagnostic, Dispatch, Map, Result, Value, map};
use rocksalt_host::files::{self, Access};
use rocksalt_schedule::{SHARED_SETTINGS, schedule_in};
use rocksalt_yaml::DumpOptions;

use super::board::{Board, Live};

const SAVED: &str = "_schedule.conf";
/// What a listing shows of a job.
const LISTED: &str = "name maxrunning function splay range when once once_fmt returner jid_include args kwargs seconds \
    minutes hours days enabled return_job metadata cron until after return_config return_kwargs run_on_start \
    skip_during_range run_after_skip_range dry_run";

pub struct View<'a> {
    cx: &'a dyn Dispatch,
    offline: bool,
    /// If the schedule is a daemon's.
    pub board: Option<Board>,
    pub live: Live,
    status: Map,
}

/// `minion.d`, unless `default_include` names another.
pub fn include_folder(config: &Config) -> PathBuf {
    let pattern = config.get("default_include").and_then(|patterns| patterns.one_or_many().first()?.as_str());
    let folder = Path::new(pattern.unwrap_or_default()).parent().unwrap_or(Path::new("minion.d"));
    config.path("conf_file").with_file_name(folder)
}

pub fn saved(config: &Config) -> Result<Map> {
    schedule_in(&read_file(&include_folder(config).join(SAVED))?)
}

fn save(config: &Config, schedule: &Map) -> Result<()> {
    let options = DumpOptions { aliases: false, ..DumpOptions::default() };
    let text = rocksalt_yaml::dump(&map! { "schedule" => schedule.clone() }.into(), &options)?;
    let file = files::follow_links(&include_folder(config).join(SAVED))?;
    // A job's arguments may be secret.
    files::write_durably(
        &file,
        text.as_bytes(),
        Access { mode: (!file.exists()).then_some(0o600), ..Access::default() },
    )
}

impl<'a> View<'a> {
    pub fn new(cx: &'a dyn Dispatch, offline: bool) -> Result<Self> {
        let view = Self::quietly(cx, offline)?;
        if !offline && view.board.is_none() {
            log::warn!("No minion is running here, so there is no schedule. `offline=True` works on the saved one");
        }
        Ok(view)
    }

    pub fn quietly(cx: &'a dyn Dispatch, offline: bool) -> Result<Self> {
        let board = Some(Board::of(cx.opts())).filter(|board| !offline && board.has_daemon());
        let (live, status) = match &board {
            Some(board) => (board.read()?, board.status().1),
            None if offline => (Live { own: saved(cx.opts())?, ..Live::default() }, Map::new()),
            None => Default::default(),
        };
        Ok(Self { cx, offline, board, live, status })
    }

    pub fn all(&self) -> Map {
        let mut all = self.live.of_pillar.clone();
        all.update(&self.live.own);
        all
    }

    /// A job's settings, with those that Salt's daemon adds as it goes.
    pub fn completed(&self, name: &str) -> Option<Map> {
        let job = self.live.own.get(name).or(self.live.of_pillar.get(name));
        job.filter(|_| !SHARED_SETTINGS.contains(&name))?.as_map().map(|job| self.complete(name, job.clone()))
    }

    fn complete(&self, name: &str, mut job: Map) -> Map {
        if self.board.is_some() {
            job.get_or_insert("name", name);
        }
        let has_run = self.status.get(name).is_some_and(|status| status.get("_last_run").is_some());
        if has_run && job.get_or_insert("jid_include", true).is_truthy() {
            job.get_or_insert("maxrunning", 1);
        }
        job
    }

    /// An entry of the schedule, as a listing shows it.
    pub fn shown(&self, name: &str, entry: &Value) -> Value {
        let Some(job) = entry.as_map().filter(|_| !SHARED_SETTINGS.contains(&name)) else { return entry.clone() };
        let mut job = self.complete(name, job.clone());
        job.get_or_insert("enabled", true);
        job.retain(|key, value| !value.is_none() && LISTED.split(' ').any(|listed| key == listed));
        for (_, value) in job.iter_mut().filter(|(_, value)| **value == "true" || **value == "false") {
            *value = (*value == "true").into();
        }
        job.into()
    }

    /// A job as a listing shows it.
    pub fn job(&self, name: &str) -> Option<Map> {
        self.shown(name, &self.completed(name)?.into()).as_map().cloned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.live.own.contains_key(name) || self.live.of_pillar.contains_key(name)
    }

    /// Warns if the job is the pillar's, and so can't be changed.
    pub fn warn_if_pillars(&self, name: &str) -> bool {
        let is_pillars = self.live.of_pillar.contains_key(name) && !self.live.own.contains_key(name);
        if is_pillars {
            let message = format!("The scheduled job '{name}' is in the pillar, so it stays as it is");
            self.cx.report(
                Diagnostic::warning("invalid-argument", message).hint("change it there, and refresh the pillar"),
            );
        }
        is_pillars
    }

    /// Changes the jobs that are not the pillar's. `false` if there is no daemon to take that.
    pub fn change(&self, persist: bool, change: impl FnOnce(&mut Map)) -> Result<bool> {
        self.cx.heed_strictness()?;
        let (config, folder) = (self.cx.opts(), include_folder(self.cx.opts()));
        if self.offline {
            let _turn = files::create_dirs(&folder).and_then(|()| files::lock_folder(&folder))?;
            let mut schedule = saved(config)?;
            change(&mut schedule);
            return save(config, &schedule).map(|()| true);
        }
        let edit = |live: &mut Live| {
            change(&mut live.own);
            if persist { files::create_dirs(&folder).and_then(|()| save(config, &live.own)) } else { Ok(()) }
        };
        self.board.as_ref().map_or(Ok(false), |board| board.edit(edit).map(|()| true))
    }

    /// The same, for the settings of one job.
    pub fn change_job(&self, name: &str, persist: bool, change: impl FnOnce(&mut Map)) -> Result<bool> {
        self.change(persist, |own| own.get_mut(name).and_then(Value::as_map_mut).map_or((), change))
    }
}
