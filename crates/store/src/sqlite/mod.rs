//! The store of a master that is alone: one file of embedded SQLite.

mod database;
mod peek;
mod salt_cache;

use std::path::PathBuf;

use database::Database;
use jiff::Timestamp;
use rocksalt_core::store::{Bank, Job, Return};
use rocksalt_core::{Config, Jid, Map, MinionId, Result, Store};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::{bank_name, packed, unpacked};

const JOB_COLUMNS: &str = "SELECT jid, load, minions, offered_until FROM jobs";

pub struct SqliteStore {
    database: Database,
    cachedir: PathBuf,
}

impl SqliteStore {
    /// Touches nothing until it is first used.
    pub fn new(config: &Config) -> Self {
        let cachedir = config.path("cachedir");
        Self { database: Database::new(cachedir.join("rocksalt.sqlite")), cachedir }
    }

    /// For the daemon as it starts: checks every page, and takes over what Salt has cached since we last ran.
    pub fn take_over(config: &Config) -> Result<Self> {
        let store = Self::new(config);
        store.database.check()?;
        store.import_from_salt()?;
        Ok(store)
    }

    /// For the daemon as it stops: brings Salt's cache up to date, and leaves all data in the one file.
    pub fn hand_back(&self) -> Result<()> {
        let exported = self.export_to_salt();
        self.database.checkpoint().and(exported)
    }
}

/// A column that does not hold what we wrote there, which counts as damage.
fn unreadable(column: usize) -> rusqlite::Error {
    rusqlite::Error::InvalidColumnType(column, String::new(), Type::Blob)
}

fn map_in(row: &Row<'_>, column: usize) -> rusqlite::Result<Map> {
    unpacked(row.get_ref(column)?.as_blob()?).ok_or(unreadable(column))
}

fn minion_in(row: &Row<'_>, column: usize) -> rusqlite::Result<MinionId> {
    MinionId::new(row.get_ref(column)?.as_str()?).map_err(|_| unreadable(column))
}

fn job_in(row: &Row<'_>) -> rusqlite::Result<Job> {
    let minions = row.get_ref(2)?.as_str()?.split('\n').filter(|id| !id.is_empty()).map(MinionId::new);
    Ok(Job {
        jid: Jid::new(row.get_ref(0)?.as_str()?).map_err(|_| unreadable(0))?,
        load: map_in(row, 1)?,
        minions: minions.collect::<Result<_>>().map_err(|_| unreadable(2))?,
        offered_until: row.get::<_, Option<i64>>(3)?.and_then(|time| Timestamp::from_microsecond(time).ok()),
    })
}

fn read_data(db: &Connection, bank: Bank, minion: &MinionId) -> rusqlite::Result<Option<Map>> {
    let mut query = db.prepare_cached("SELECT data FROM banks WHERE bank = ? AND minion = ?")?;
    query.query_row([bank_name(bank), minion], |row| map_in(row, 0)).optional()
}

fn read_bank(db: &Connection, bank: Bank, only: Option<&[&str]>) -> rusqlite::Result<Vec<(MinionId, Map)>> {
    let mut query = db.prepare_cached("SELECT minion, data FROM banks WHERE bank = ? ORDER BY minion")?;
    query
        .query_map([bank_name(bank)], |row| Ok((minion_in(row, 0)?, crate::narrowed(map_in(row, 1)?, only))))?
        .collect()
}

fn write_data(db: &Connection, bank: Bank, minion: &MinionId, data: &[u8]) -> rusqlite::Result<()> {
    const UPSERT: &str =
        "INSERT INTO banks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data";
    db.prepare_cached(UPSERT)?.execute(params![bank_name(bank), &**minion, data]).map(drop)
}

impl Store for SqliteStore {
    fn data(&self, bank: Bank, minion: &MinionId) -> Result<Option<Map>> {
        self.database.read(|db| read_data(db, bank, minion))
    }

    fn all_data(&self, bank: Bank, only: Option<&[&str]>) -> Result<Vec<(MinionId, Map)>> {
        self.database.read(|db| read_bank(db, bank, only))
    }

    fn set_data(&self, bank: Bank, minion: &MinionId, data: &Map) -> Result<()> {
        let data = packed(data);
        // Minions send these again, so a power cut may take the newest.
        self.database.write(false, |db| write_data(db, bank, minion, &data))
    }

    fn edit_data(&self, bank: Bank, minion: &MinionId, change: &dyn Fn(&mut Map)) -> Result<()> {
        self.database.write(false, |db| {
            let mut data = read_data(db, bank, minion)?.unwrap_or_default();
            change(&mut data);
            write_data(db, bank, minion, &packed(&data))
        })
    }

    fn remove_data(&self, bank: Bank, minion: &MinionId) -> Result<()> {
        self.database
            .write(true, |db| db.execute("DELETE FROM banks WHERE bank = ? AND minion = ?", [bank_name(bank), minion]))
            .map(drop)
    }

    fn add_job(&self, job: &Job) -> Result<bool> {
        let minions: String = ["\n"].into_iter().chain(job.minions.iter().flat_map(|id| [&**id, "\n"])).collect();
        let (load, until) = (packed(&job.load), job.offered_until.map(Timestamp::as_microsecond));
        let row = params![&*job.jid, load, minions, until, Timestamp::now().as_microsecond()];
        self.database.write(true, |db| {
            Ok(db.prepare_cached("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?, ?)")?.execute(row)? == 1)
        })
    }

    fn job(&self, jid: &Jid) -> Result<Option<Job>> {
        self.database.read(|db| {
            db.prepare_cached(&format!("{JOB_COLUMNS} WHERE jid = ?"))?.query_row([&**jid], job_in).optional()
        })
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        self.database.read(|db| db.prepare(&format!("{JOB_COLUMNS} ORDER BY jid"))?.query_map([], job_in)?.collect())
    }

    fn offers(&self, minion: &MinionId, now: Timestamp) -> Result<Vec<Job>> {
        let query = format!(
            "{JOB_COLUMNS} INDEXED BY offers WHERE offered_until > ?1 AND instr(minions, char(10) || ?2 || char(10))
             AND NOT EXISTS (SELECT 1 FROM returns WHERE returns.jid = jobs.jid AND minion = ?2) ORDER BY jid"
        );
        self.database.read(|db| {
            db.prepare_cached(&query)?.query_map(params![now.as_microsecond(), &**minion], job_in)?.collect()
        })
    }

    fn add_returns(&self, returns: &[Return]) -> Result<Vec<bool>> {
        let now = Timestamp::now().as_microsecond();
        self.database.write(true, |db| {
            let mut insert = db.prepare_cached("INSERT OR IGNORE INTO returns VALUES (?, ?, ?, ?)")?;
            returns
                .iter()
                .map(|one| Ok(insert.execute(params![&*one.jid, &*one.minion, now, packed(&one.load)])? == 1))
                .collect()
        })
    }

    fn returns(&self, jid: &Jid) -> Result<Vec<Return>> {
        let return_in =
            |row: &Row<'_>| Ok(Return { jid: jid.clone(), minion: minion_in(row, 0)?, load: map_in(row, 1)? });
        self.database.read(|db| {
            let mut query = db.prepare_cached("SELECT minion, load FROM returns WHERE jid = ? ORDER BY minion")?;
            query.query_map([&**jid], return_in)?.collect()
        })
    }

    fn expire_jobs(&self, time: Timestamp) -> Result<()> {
        // A job lasts as long as its newest return, which may come days late.
        const OLD_JOBS: &str = "DELETE FROM jobs WHERE stored < ?1 AND ifnull(offered_until, 0) < ?1
            AND NOT EXISTS (SELECT 1 FROM returns WHERE returns.jid = jobs.jid AND returns.stored >= ?1)";
        const THEIR_RETURNS: &str = "DELETE FROM returns WHERE stored < ?1 AND jid NOT IN (SELECT jid FROM jobs)";
        let time = [time.as_microsecond()];
        self.database
            .write(false, |db| db.execute(OLD_JOBS, time).and_then(|_| db.execute(THEIR_RETURNS, time)))
            .map(drop)
    }

    fn claim(&self, name: &str) -> Result<bool> {
        let (mark, now) = (format!("claim/{name}"), Timestamp::now().as_microsecond());
        self.database.write(false, |db| {
            Ok(db.prepare_cached("INSERT OR IGNORE INTO marks VALUES (?, ?)")?.execute(params![mark, now])? == 1)
        })
    }

    fn expire_claims(&self, time: Timestamp) -> Result<()> {
        const OLD_CLAIMS: &str = "DELETE FROM marks WHERE name GLOB 'claim/*' AND time < ?";
        self.database.write(false, |db| db.execute(OLD_CLAIMS, [time.as_microsecond()])).map(drop)
    }
}
