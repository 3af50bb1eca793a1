//! The part of `saltutil` that is about this minion's running jobs.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rocksalt_core::{Config, Dispatch, Error, FromValue, IoContext, Jid, Map, Module, Result, Value, function};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::fnmatch;
use rocksalt_wire::payload;

pub static MODULE: Module = Module {
    functions: &[RUNNING, IS_RUNNING, FIND_JOB, SIGNAL_JOB, TERM_JOB, KILL_JOB, TERM_ALL_JOBS, KILL_ALL_JOBS],
    ..Module::named("saltutil")
};

/// Its name carries the format's version: a job's load and `pid` in msgpack, locked while the job runs.
const FOLDER: &str = "rocksalt-running-1";

/// Shows this process's job to `saltutil.running`, until it is dropped or the process dies.
pub struct RunningJob {
    path: PathBuf,
    _lock: File,
}

impl RunningJob {
    pub fn announce(config: &Config, jid: &Jid, load: &Map) -> Result<Self> {
        let (folder, mut load) = (config.path("cachedir").join(FOLDER), load.clone());
        let path = folder.join(&**jid);
        load.insert("pid", std::process::id());
        files::create_dirs(&folder)?;
        let mut staged = files::Replacement::of(&path, Access { mode: Some(0o600), ..Access::default() })?;
        std::io::Write::write_all(staged.file(), &payload::pack(&load.into())).on(&path)?;
        let lock = staged.file().try_clone().and_then(|file| file.lock().map(|()| file)).on(&path)?;
        staged.commit_unflushed().map(|()| Self { path, _lock: lock })
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn job_at(path: &Path) -> Option<Map> {
    Jid::new(path.file_name()?.to_str()?).ok()?;
    if !matches!(File::open(path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        return fs::remove_file(path).ok().and(None);
    }
    let job = payload::unpack(&fs::read(path).ok()?).ok()?.as_map()?.clone();
    (job.get("pid") != Some(&std::process::id().into())).then_some(job)
}

/// Describes each job that the minion is running, other than this one.
#[function]
fn running(cx: &dyn Dispatch) -> Vec<Map> {
    let entries = fs::read_dir(cx.opts().path("cachedir").join(FOLDER)).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| job_at(path)).collect()
}

/// Describes the running jobs whose function matches a glob.
#[function]
fn is_running(cx: &dyn Dispatch, fun: &str) -> Vec<Map> {
    running(cx).into_iter().filter(|job| job.str("fun").is_some_and(|name| fnmatch::matches(name, fun))).collect()
}

/// Describes a job if it is running, and else returns an empty dictionary.
#[function]
fn find_job(cx: &dyn Dispatch, jid: &str) -> Map {
    running(cx).into_iter().find(|job| job.str("jid") == Some(jid)).unwrap_or_default()
}

/// Sends a signal, by its number, to a job and the programs that it has started.
#[function]
fn signal_job(cx: &dyn Dispatch, jid: &str, sig: i32) -> Result<String> {
    let signal = Signal::try_from(sig).map_err(|_| Error::invocation(format!("{sig} is not a signal")))?;
    let Some(pid) = find_job(cx, jid).get("pid").and_then(i32::from_value).filter(|pid| *pid > 1) else {
        return Ok(String::new());
    };
    Ok(match killpg(Pid::from_raw(pid), signal) {
        Ok(()) => format!("Signal {sig} sent to job {jid} at pid {pid}"),
        Err(_) => format!("Job {jid} was not running and job data has been cleaned up"),
    })
}

/// Asks a job to end.
#[function]
fn term_job(cx: &dyn Dispatch, jid: &str) -> Result<String> {
    signal_job(cx, jid, Signal::SIGTERM as i32)
}

/// Ends a job at once.
#[function]
fn kill_job(cx: &dyn Dispatch, jid: &str) -> Result<String> {
    signal_job(cx, jid, Signal::SIGKILL as i32)
}

/// Asks every other job to end.
#[function]
fn term_all_jobs(cx: &dyn Dispatch) -> Result<Value> {
    running(cx).iter().filter_map(|job| job.str("jid")).map(|jid| term_job(cx, jid)).collect()
}

/// Ends every other job at once.
#[function]
fn kill_all_jobs(cx: &dyn Dispatch) -> Result<Value> {
    running(cx).iter().filter_map(|job| job.str("jid")).map(|jid| kill_job(cx, jid)).collect()
}
