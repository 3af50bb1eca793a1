//! `suite` is what every store must do, and runs on both. The others are about one kind alone.

mod postgres;
mod sqlite;
mod suite;

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use jiff::Timestamp;
use rocksalt_core::store::{Job, Return};
use rocksalt_core::{Config, Jid, MinionId, Value, map};

use crate::PostgresStore;

fn cache() -> (tempfile::TempDir, Config) {
    let folder = tempfile::tempdir().unwrap();
    let config = map! { "cachedir" => folder.path() }.into();
    (folder, config)
}

fn id(name: &str) -> MinionId {
    MinionId::new(name).unwrap()
}

fn job(offered_until: Option<Timestamp>) -> Job {
    let load = map! { "fun" => "test.echo", "arg" => Value::bytes(*b"raw\0\xff") };
    Job { jid: Jid::generate(), load, minions: vec![id("web1"), id("web10")], offered_until }
}

fn answer(job: &Job, minion: &str, text: &str) -> Return {
    Return { jid: job.jid.clone(), minion: id(minion), load: map! { "return" => text } }
}

/// A real PostgreSQL, on a socket in a temporary folder.
pub struct Database(tempfile::TempDir);

impl Database {
    /// `None` where it is not installed.
    pub fn start() -> Option<Self> {
        const NOT_INSTALLED: Option<i32> = Some(69);
        let database = Self(tempfile::tempdir().unwrap());
        // As root, the server's own user has to get through.
        std::fs::set_permissions(database.0.path(), std::os::unix::fs::PermissionsExt::from_mode(0o711)).unwrap();
        match database.control(&["start", "-c", "fsync=off"]) {
            NOT_INSTALLED => {
                // Past the harness, which would keep it quiet.
                let test = std::thread::current().name().unwrap_or_default().to_owned();
                writeln!(std::io::stderr(), "SKIPPED, for want of PostgreSQL: {test}").unwrap();
                None
            }
            status => {
                assert_eq!(status, Some(0));
                Some(database)
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("db")
    }

    fn control(&self, words: &[&str]) -> Option<i32> {
        let mut tool = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/postgres"));
        tool.arg(words[0]).arg(self.folder()).args(&words[1..]).status().unwrap().code()
    }

    pub fn url(&self) -> String {
        format!("postgresql://salt@/postgres?host={}", self.folder().display())
    }

    /// As another master would have it.
    fn open(&self) -> PostgresStore {
        PostgresStore::new(&self.url(), &Config::default())
    }

    fn execute(&self, statements: &str) {
        let settings = rocksalt_postgres::Settings::from_url(&self.url()).unwrap();
        rocksalt_postgres::Server::new(settings).unwrap().connect().unwrap().batch_execute(statements).unwrap();
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.folder().join("data/postmaster.pid").exists() {
            self.control(&["stop", "immediate"]);
        }
    }
}
