//! The SQLite file: its format, its connections, and what happens when it is damaged.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rocksalt_core::{Error, IoContext, Result};
use rusqlite::{Connection, ErrorCode, TransactionBehavior, ffi};

/// Kept in `user_version`. A change to the tables or to what they hold raises it, and brings a migration.
pub const FORMAT: i64 = 1;

/// Times are microseconds since 1970, maps are msgpack, and `minions` has a line break around each id.
const TABLES: &str = "
    CREATE TABLE banks (bank TEXT, minion TEXT, data BLOB NOT NULL, PRIMARY KEY (bank, minion));
    CREATE TABLE jobs (jid TEXT PRIMARY KEY, load BLOB NOT NULL, minions TEXT NOT NULL, offered_until INT, stored INT NOT NULL);
    CREATE INDEX offers ON jobs (offered_until);
    CREATE TABLE returns (jid TEXT, minion TEXT, stored INT NOT NULL, load BLOB NOT NULL, PRIMARY KEY (jid, minion));
    CREATE TABLE marks (name TEXT PRIMARY KEY, time INT NOT NULL);";

const WRITERS_TURN: Duration = Duration::from_secs(60);
/// A backup that is under way must not hold up a stop.
const CHECKPOINTS_TURN: Duration = Duration::from_secs(2);

pub struct Database {
    pub path: PathBuf,
    /// Apart, so that no read waits for a write to be synced.
    reader: Mutex<Option<Open>>,
    writer: Mutex<Option<Open>>,
}

struct Open {
    connection: Connection,
    /// Another process may have put a new file in place of a damaged one.
    inode: u64,
}

enum Fault {
    Sqlite(rusqlite::Error),
    Other(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        || matches!(error, InvalidColumnType(..) | FromSqlConversionFailure(..) | Utf8Error(..))
}

impl Database {
    pub fn new(path: PathBuf) -> Self {
        Self { path, reader: Mutex::default(), writer: Mutex::default() }
    }

    pub fn read<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.mending(&self.reader, |connection| work(connection))
    }

    /// One transaction. Unless `durable`, a power cut may undo it, whole.
    pub fn write<T>(&self, durable: bool, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.mending(&self.writer, |connection| {
            connection.pragma_update(None, "synchronous", if durable { "FULL" } else { "NORMAL" })?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            transaction.commit().map(|()| done)
        })
    }

    /// Reads every page, so that damage shows now and not in the middle of a job.
    pub fn check(&self) -> Result<()> {
        self.read(|connection| {
            match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
                verdict if verdict == "ok" => Ok(()),
                verdict => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(verdict))),
            }
        })
    }

    /// Moves the write-ahead log into the file. SQLite does so by itself only as the last connection of all is closed.
    pub fn checkpoint(&self) -> Result<()> {
        let checkpoint = |connection: &mut Connection| {
            connection.busy_timeout(CHECKPOINTS_TURN)?;
            let is_blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
            connection.busy_timeout(WRITERS_TURN).and(is_blocked)
        };
        if self.path.exists() && self.mending(&self.writer, checkpoint)? {
            let name = self.path.display();
            log::warn!("The store {name} is in use by another program, so its newest data may stay in {name}-wal");
        }
        Ok(())
    }

    /// Does `work`, and if the file proves damaged, does it again on a new one.
    fn mending<T>(
        &self,
        slot: &Mutex<Option<Open>>,
        work: impl Fn(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = |slot: &mut Option<Open>, inode| -> Result<T, Fault> {
            let open = match slot.take().filter(|open| Some(open.inode) == inode) {
                Some(open) => open,
                None => self.open()?,
            };
            Ok(work(&mut slot.insert(open).connection)?)
        };
        let inode = self.inode();
        let outcome = match attempt(&mut slot, inode) {
            Err(Fault::Sqlite(error)) if is_damage(&error) => {
                self.set_aside(inode, &error)?;
                attempt(&mut slot, None)
            }
            outcome => outcome,
        };
        outcome.map_err(|fault| match fault {
            Fault::Sqlite(error) => Error::command(format!("The store {} failed: {error}", self.path.display())),
            Fault::Other(error) => error,
        })
    }

    fn inode(&self) -> Option<u64> {
        fs::metadata(&self.path).ok().map(|metadata| metadata.ino())
    }

    /// Keeps other processes from creating or replacing the file meanwhile.
    fn lock_folder(&self) -> Result<File> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        rocksalt_host::files::create_dirs(folder)?;
        File::open(folder).and_then(|open| open.lock().map(|()| open)).on(folder)
    }

    fn open(&self) -> Result<Open, Fault> {
        let _lock = self.lock_folder()?;
        // It holds pillars. An existing file is left alone, since closing it would drop SQLite's locks.
        if !self.path.exists() {
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path).on(&self.path)?;
        }
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(WRITERS_TURN)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => {}
            0 => connection.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN; {TABLES} PRAGMA user_version = {FORMAT}; COMMIT;"
            ))?,
            newer => {
                let message = format!(
                    "The store {} has format {newer}, and this release knows only {FORMAT}",
                    self.path.display()
                );
                return Err(Error::command(message).hint("a later release of rocksalt wrote it").into());
            }
        }
        Ok(Open { connection, inode: self.inode().unwrap_or_default() })
    }

    /// Renames the file that had `inode`, unless someone else already has.
    fn set_aside(&self, inode: Option<u64>, damage: &rusqlite::Error) -> Result<()> {
        let _lock = self.lock_folder()?;
        if self.inode() != inode {
            return Ok(());
        }
        let name = self.path.display();
        log::error!(
            "The store {name} is damaged ({damage}). It is kept as {name}.damaged, and a new one is started: \
             earlier jobs are gone, and grains, pillar and the mine come back as minions send them."
        );
        for suffix in ["-shm", "-wal", ""] {
            match fs::rename(format!("{name}{suffix}"), format!("{name}.damaged{suffix}")) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                renamed => renamed.on(&self.path)?,
            }
        }
        Ok(())
    }
}
