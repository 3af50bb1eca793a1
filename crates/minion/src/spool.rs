//! The jobs that this minion has taken on, and their returns until a master has them.
//!
//! `JID.job` is written before a job runs, and is locked while it does. `JID.ret` is its return.
//! Once that is delivered, an empty `done/JID` stays, so that the job is never run again.
//! A job of the minion's own leaves nothing, since nobody could send it again.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocksalt_core::{Config, IoContext, Jid, Map, Result};
use rocksalt_host::files::{self, Access};
use rocksalt_wire::payload::{self, Dialect};

/// The folder's name carries the format's version.
const FOLDER: &str = "rocksalt-spool-1";
/// In a job that the minion itself started: the `jid` of its return, or `None` if no master is to get that.
pub const RETURN_JID: &str = "return_jid";
const REMEMBERED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub struct Spool(PathBuf);

impl Spool {
    pub fn open(config: &Config) -> Result<Self> {
        let spool = Self(config.path("cachedir").join(FOLDER));
        spool.create().map(|()| spool)
    }

    fn create(&self) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.0.join("done")).on(&self.0)
    }

    fn path(&self, jid: &Jid, suffix: &str) -> PathBuf {
        self.0.join(format!("{jid}.{suffix}"))
    }

    fn write(&self, path: &Path, data: &Map) -> Result<()> {
        self.create()?;
        let packed = payload::pack_onto(Vec::new(), &data.clone().into(), Dialect::Typed);
        files::write_durably(path, &packed, Access { mode: Some(0o600), ..Access::default() })
    }

    fn read(path: &Path) -> Result<Map> {
        let value = payload::unpack_within(&fs::read(path).on(path)?, Dialect::Typed, usize::MAX)?;
        Ok(value.as_map().cloned().unwrap_or_default())
    }

    /// `false` for a job that has been seen before.
    pub fn take_on(&self, jid: &Jid, job: &Map) -> Result<bool> {
        // Two masters may send one job at once.
        static TAKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = crate::lock(&TAKING);
        if self.path(jid, "job").exists() || self.0.join("done").join(&**jid).exists() {
            return Ok(false);
        }
        self.write(&self.path(jid, "job"), job).map(|()| true)
    }

    pub fn job(&self, jid: &Jid) -> Result<Map> {
        Self::read(&self.path(jid, "job"))
    }

    /// Waits until the job is not running. Returns its lock, unless it has its return.
    pub fn lock_unanswered(&self, jid: &Jid) -> Result<Option<File>> {
        let path = self.path(jid, "job");
        let file = File::open(&path).and_then(|file| file.lock().map(|()| file)).on(&path)?;
        Ok((!self.is_answered(jid) && path.exists()).then_some(file))
    }

    pub fn answer(&self, jid: &Jid, load: &Map) -> Result<()> {
        self.write(&self.path(jid, "ret"), load)
    }

    pub fn is_answered(&self, jid: &Jid) -> bool {
        self.path(jid, "ret").exists()
    }

    pub fn answer_of(&self, jid: &Jid) -> Result<Option<Map>> {
        let path = self.path(jid, "ret");
        path.exists().then(|| Self::read(&path)).transpose()
    }

    /// The jobs whose returns no master has yet, oldest first.
    pub fn open_jobs(&self) -> Vec<Jid> {
        let names = fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut jids: Vec<Jid> = names.filter_map(|name| Jid::new(name.strip_suffix(".job")?).ok()).collect();
        jids.sort();
        jids
    }

    pub fn close(&self, jid: &Jid) -> Result<()> {
        // One step, so that no crash leaves the job both unanswered and open.
        let (job, done) = (self.path(jid, "job"), self.0.join("done").join(&**jid));
        if Self::read(&job).is_ok_and(|job| job.contains_key(RETURN_JID)) {
            fs::remove_file(&job).on(&job)?;
        } else {
            fs::rename(job, &done).and_then(|()| File::create(&done)).on(&done)?;
        }
        let _ = fs::remove_file(self.path(jid, "ret"));
        Ok(())
    }

    pub fn forget_old_jobs(&self) {
        for entry in fs::read_dir(self.0.join("done")).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(REMEMBERED_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
