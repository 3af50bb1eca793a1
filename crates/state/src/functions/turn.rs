//! The guard against two state runs at once.
//!
//! A run announces itself in `cachedir/proc` as Salt's do, so each sees the other's. Ours also keep their
//! file locked. The kernel drops the lock with the process, and so a run that crashed blocks nobody.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::civil::DateTime;
use rocksalt_core::{Config, Dispatch, IoContext, Jid, Result, Value, function, map};
use rocksalt_host::files;
use rocksalt_host::process::command_line_of;

use crate::cache;
use crate::report::{Halt, Step};

/// The key that marks a file as ours, with the version of its format as the value.
const FORMAT: (&str, i64) = ("rocksalt_format", 1);
const POLL: Duration = Duration::from_millis(50);

/// A state or template may call a `state` function, which then shares the turn of its process.
static TURNS: AtomicUsize = AtomicUsize::new(0);

pub struct Turn {
    announcement: Option<Announcement>,
}

struct Announcement {
    jid: String,
    path: PathBuf,
    _locked: File,
}

/// A state run of another process.
pub struct Job {
    pub jid: String,
    function: String,
    pid: i64,
    /// Whether the run announced itself as ours do.
    is_locked: bool,
}

impl Turn {
    /// `queue` is true to wait for the runs that came earlier, or a number to wait only if there are fewer.
    pub fn take(cx: &dyn Dispatch, function: &str, queue: &Value, concurrent: bool) -> Step<Self> {
        let is_nested = TURNS.fetch_add(1, Ordering::SeqCst) > 0;
        let mut turn = Self { announcement: None };
        if is_nested {
            return Ok(turn);
        }
        let folder = folder(cx);
        // Of two runs that start together, one must see the other.
        let gate = files::create_dirs(&folder).and_then(|()| files::lock_folder(&folder));
        let earlier = others(cx);
        let waits =
            queue.as_bool().or(queue.as_int().map(|most| most <= 0 || (earlier.len() as i64) < most)) == Some(true);
        if !earlier.is_empty() && !waits && !concurrent {
            return Err(Halt::refusal(earlier.iter().map(Job::description).collect::<Value>()));
        }
        match announce(&folder, function, cx.opts().str(Config::JOB_ID)) {
            Ok(announcement) => turn.announcement = Some(announcement),
            Err(error) => log::warn!("Other state runs can't see this one: {error}"),
        }
        drop(gate);
        for job in earlier.iter().filter(|_| waits) {
            log::info!("Waiting for another state run: {}", job.description());
            while others(cx).iter().any(|other| other.jid == job.jid) {
                std::thread::sleep(POLL);
            }
        }
        Ok(turn)
    }

    pub fn jid(&self) -> Option<&str> {
        self.announcement.as_ref().map(|announcement| &*announcement.jid)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        TURNS.fetch_sub(1, Ordering::SeqCst);
        if let Some(Err(error)) = self.announcement.as_ref().map(|announcement| cache::remove(&announcement.path)) {
            log::debug!("Could not remove a proc file: {error}");
        }
    }
}

fn folder(cx: &dyn Dispatch) -> PathBuf {
    cx.opts().path("cachedir").join("proc")
}

/// Salt removes a proc file that it finds empty, so this one is written elsewhere and moved in.
fn announce(folder: &Path, function: &str, jid: Option<&str>) -> Result<Announcement> {
    let jid = jid.map_or_else(|| Jid::generate().to_string(), String::from);
    let path = folder.join(&jid);
    let job = map! { "fun" => function, "pid" => std::process::id(), "jid" => &jid, "tgt" => "salt-call", FORMAT.0 => FORMAT.1 };
    let staged = cache::stage(folder.parent().unwrap_or(folder), &job.into())?;
    staged.as_file().lock().on(&path)?;
    Ok(Announcement { _locked: staged.persist(&path).on(&path)?, jid, path })
}

/// A job that its daemon announces too is listed once, by the file that holds its turn.
pub fn others(cx: &dyn Dispatch) -> Vec<Job> {
    let folder = folder(cx);
    let mut jobs: Vec<Job> = cache::names_in(&folder).iter().filter_map(|name| Job::at(&folder.join(name))).collect();
    let holders: Vec<i64> = jobs.iter().filter(|job| job.is_locked).map(|job| job.pid).collect();
    jobs.retain(|job| job.is_locked || !holders.contains(&job.pid));
    jobs
}

impl Job {
    /// The run that a proc file announces, if it is still going.
    fn at(path: &Path) -> Option<Self> {
        let data = cache::read(path).ok()??;
        let (function, pid) = (data.get("fun")?.as_str()?, data.get("pid")?.as_int()?);
        let is_own = pid == i64::from(std::process::id());
        let is_locked = data.get(FORMAT.0).is_some();
        if !is_locked {
            command_line_of(pid).filter(|line| line.contains("salt"))?;
        } else if !matches!(File::open(path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            _ = cache::remove(path);
            return None;
        }
        let jid = path.file_name()?.to_str()?.to_owned();
        (function.starts_with("state.") && !is_own).then(|| Self { jid, function: function.to_owned(), pid, is_locked })
    }

    fn description(&self) -> String {
        let Self { jid, function, pid, .. } = self;
        let moment = jid.get(..14).and_then(|seconds| DateTime::strptime("%Y%m%d%H%M%S", seconds).ok());
        let started = moment
            .zip(jid.get(14..20))
            .map(|(moment, micro)| format!("{}.{micro}", moment.strftime("%Y, %b %d %H:%M:%S")));
        format!(
            "The function \"{function}\" is running as PID {pid} and was started at {} with jid {jid}",
            started.unwrap_or_default()
        )
    }
}

/// Describes each state run that is going on in another process.
#[function]
pub fn running(cx: &dyn Dispatch, #[arg(default)] concurrent: bool) -> Vec<String> {
    if concurrent { Vec::new() } else { others(cx).iter().map(Job::description).collect() }
}
