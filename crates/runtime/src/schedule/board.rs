//! Where the daemon shares its schedule with jobs and `salt-call`: a folder in `sock_dir`, made anew at each start.
//!
//! `live` is the schedule, which anyone changes under the folder's lock. `status` is the daemon's account of its
//! jobs. `bell` is a socket that wakes the daemon, and shows whether there is one.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;

use rocksalt_core::{Config, FromValue, IoContext, Map, Result, Value, map};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_wire::payload::{self, Dialect};

pub struct Board(PathBuf);

#[derive(Clone, Default)]
pub struct Live {
    /// The jobs from the config, and from functions and states.
    pub own: Map,
    pub of_pillar: Map,
    /// The names of the jobs to run at once.
    pub requests: Vec<String>,
    /// Rises with each change.
    pub revision: i64,
}

impl Board {
    /// The folder's name has the format's version and, as minions may share a `sock_dir`, a digest of the id.
    pub fn of(config: &Config) -> Self {
        let id = Algorithm::SHA256.hexdigest(config.id().as_bytes());
        Self(config.path("sock_dir").join(format!("schedule_1_{}", &id[..10])))
    }

    /// For the daemon, as it starts. Returns the bell.
    pub fn open(&self, own: &Map) -> Result<UnixDatagram> {
        let _ = fs::remove_dir_all(&self.0);
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).on(&self.0)?;
        self.save(Live { own: own.clone(), ..Live::default() })?;
        UnixDatagram::bind(self.0.join("bell")).on(self.0.join("bell"))
    }

    fn bell(&self) -> std::io::Result<UnixDatagram> {
        UnixDatagram::unbound().and_then(|socket| socket.connect(self.0.join("bell")).map(|()| socket))
    }

    pub fn has_daemon(&self) -> bool {
        self.bell().is_ok()
    }

    pub fn ring(&self) {
        // If its queue is full, the daemon will wake anyway.
        let _ = self.bell().and_then(|bell| bell.set_nonblocking(true).and_then(|()| bell.send(&[0])));
    }

    pub fn read(&self) -> Result<Live> {
        let data = self.load("live")?;
        Ok(Live {
            own: field(&data, "own"),
            of_pillar: field(&data, "of_pillar"),
            requests: field(&data, "requests"),
            revision: field(&data, "revision"),
        })
    }

    pub fn edit(&self, change: impl FnOnce(&mut Live) -> Result<()>) -> Result<()> {
        let _turn = files::lock_folder(&self.0)?;
        let mut live = self.read()?;
        live.revision += 1;
        change(&mut live)?;
        self.save(live).map(|()| self.ring())
    }

    fn save(&self, Live { own, of_pillar, requests, revision }: Live) -> Result<()> {
        self.store(
            "live",
            map! { "own" => own, "of_pillar" => of_pillar, "requests" => requests, "revision" => revision },
        )
    }

    /// The revision that the daemon has seen, and each job's status.
    pub fn status(&self) -> (i64, Map) {
        let data = self.load("status").unwrap_or_default();
        (field(&data, "revision"), field(&data, "jobs"))
    }

    pub fn set_status(&self, revision: i64, jobs: &Map) -> Result<()> {
        self.store("status", map! { "revision" => revision, "jobs" => jobs.clone() })
    }

    fn load(&self, name: &str) -> Result<Value> {
        let path = self.0.join(name);
        payload::unpack_within(&fs::read(&path).on(&path)?, Dialect::Typed, usize::MAX)
    }

    fn store(&self, name: &str, data: Map) -> Result<()> {
        let (path, packed) = (self.0.join(name), payload::pack_onto(Vec::new(), &data.into(), Dialect::Typed));
        let mut staged = files::Replacement::of(&path, Access { mode: Some(0o600), ..Access::default() })?;
        std::io::Write::write_all(staged.file(), &packed).on(&path)?;
        staged.commit_unflushed()
    }
}

fn field<T: FromValue + Default>(data: &Value, name: &str) -> T {
    data.get(name).and_then(T::from_value).unwrap_or_default()
}
