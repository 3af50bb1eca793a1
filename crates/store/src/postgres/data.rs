//! What every store has: the minions' data, jobs, returns and claims.

use std::collections::{BTreeSet, HashMap};
use std::time::SystemTime;

use jiff::Timestamp;
use rocksalt_core::store::{Bank, Job, Return};
use rocksalt_core::{Error, Jid, Map, MinionId, Result, Store};
use rocksalt_postgres::tokio_postgres::Row;

use super::schema::EXPIRING;
use super::{PostgresStore, cell, map_in, minion_in, texts, unreadable};
use crate::{bank_name, packed};

const JOB_COLUMNS: &str = "SELECT jid, load, minions, offered_until FROM rocksalt_jobs AS jobs";
/// Minions send their data again, so it need not wait for the disk.
const UNSYNCED: &str = "FROM set_config('synchronous_commit', 'off', true)";
const READ_AHEAD: usize = 500;
const MAX_EDIT_TRIES: usize = 1000;

fn job_in(row: &Row) -> Result<Job> {
    let minions = cell::<Vec<&str>>(row, 2)?.into_iter().map(MinionId::new);
    Ok(Job {
        jid: Jid::new(cell(row, 0)?).map_err(unreadable)?,
        load: map_in(row, 1)?,
        minions: minions.collect::<Result<_>>().map_err(unreadable)?,
        offered_until: cell::<Option<SystemTime>>(row, 3)?.and_then(|time| time.try_into().ok()),
    })
}

/// Returns as the arrays of a statement: without repeats, and in an order in which no two masters can deadlock.
pub struct Columns<'a> {
    /// Where each stands among those given.
    pub places: Vec<usize>,
    pub jids: Vec<&'a str>,
    pub minions: Vec<&'a str>,
    pub loads: Vec<Vec<u8>>,
}

impl<'a> Columns<'a> {
    pub fn of(returns: &'a [Return]) -> Self {
        let name = |place: &usize| (&*returns[*place].jid, &*returns[*place].minion);
        let mut places: Vec<usize> = (0..returns.len()).collect();
        places.sort_by_key(name);
        places.dedup_by_key(|place| name(place));
        let (jids, minions) = places.iter().map(name).unzip();
        Self { jids, minions, loads: places.iter().map(|place| packed(&returns[*place].load)).collect(), places }
    }
}

/// Whether each of `returns` is new, going by the job ids and minions that were `added`.
pub fn which_are_new(returns: &[Return], added: &[Row]) -> Result<Vec<bool>> {
    let mut added: BTreeSet<(&str, &str)> =
        added.iter().map(|row| Ok((cell(row, 0)?, cell(row, 1)?))).collect::<Result<_>>()?;
    Ok(returns.iter().map(|one| added.remove(&(&*one.jid, &*one.minion))).collect())
}

impl PostgresStore {
    fn data_row(&self, bank: Bank, minion: &MinionId) -> Result<Option<Row>> {
        const QUERY: &str = "SELECT data FROM rocksalt_banks WHERE bank = $1 AND minion = $2";
        Ok(self.pool.query(QUERY, &[&bank_name(bank), &&**minion])?.pop())
    }
}

impl Store for PostgresStore {
    fn data(&self, bank: Bank, minion: &MinionId) -> Result<Option<Map>> {
        self.data_row(bank, minion)?.map(|row| map_in(&row, 0)).transpose()
    }

    fn data_ahead(&self, bank: Bank, minions: &[MinionId]) -> Result<Vec<Option<Map>>> {
        const QUERY: &str = "SELECT minion, data FROM rocksalt_banks WHERE bank = $1 AND minion = ANY($2)";
        let minions = texts(&minions[..minions.len().min(READ_AHEAD)]);
        let rows = self.pool.query(QUERY, &[&bank_name(bank), &minions])?;
        let found: HashMap<&str, &Row> = rows.iter().map(|row| Ok((cell(row, 0)?, row))).collect::<Result<_>>()?;
        minions.iter().map(|id| found.get(id).map(|row| map_in(row, 1)).transpose()).collect()
    }

    fn all_data(&self, bank: Bank, only: Option<&[&str]>) -> Result<Vec<(MinionId, Map)>> {
        const QUERY: &str = "SELECT minion, data FROM rocksalt_banks WHERE bank = $1 ORDER BY minion";
        let rows = self.pool.long_query(QUERY, &[&bank_name(bank)])?;
        rows.into_iter().map(|row| Ok((minion_in(&row, 0)?, crate::narrowed(map_in(&row, 1)?, only)))).collect()
    }

    fn set_data(&self, bank: Bank, minion: &MinionId, data: &Map) -> Result<()> {
        let upsert = format!(
            "INSERT INTO rocksalt_banks AS old SELECT $1, $2, $3 {UNSYNCED}
             ON CONFLICT (bank, minion) DO UPDATE SET data = excluded.data WHERE old.data != excluded.data"
        );
        self.pool.query(&upsert, &[&bank_name(bank), &&**minion, &packed(data)]).map(drop)
    }

    fn edit_data(&self, bank: Bank, minion: &MinionId, change: &dyn Fn(&mut Map)) -> Result<()> {
        let swap = format!(
            "INSERT INTO rocksalt_banks AS old SELECT $1, $2, $3 {UNSYNCED}
             ON CONFLICT (bank, minion) DO UPDATE SET data = excluded.data WHERE old.data = $4 RETURNING 1"
        );
        for _ in 0..MAX_EDIT_TRIES {
            let row = self.data_row(bank, minion)?;
            let old: Option<&[u8]> = row.as_ref().map(|row| cell(row, 0)).transpose()?;
            let mut data = row.as_ref().map(|row| map_in(row, 0)).transpose()?.unwrap_or_default();
            change(&mut data);
            let new = packed(&data);
            if old == Some(&new[..]) || !self.pool.query(&swap, &[&bank_name(bank), &&**minion, &new, &old])?.is_empty()
            {
                return Ok(());
            }
        }
        Err(Error::command(format!("The {} of {minion} is changed too often to be edited", bank_name(bank))))
    }

    fn remove_data(&self, bank: Bank, minion: &MinionId) -> Result<()> {
        const DELETE: &str = "DELETE FROM rocksalt_banks WHERE bank = $1 AND minion = $2";
        self.pool.query(DELETE, &[&bank_name(bank), &&**minion]).map(drop)
    }

    fn add_job(&self, job: &Job) -> Result<bool> {
        const INSERT: &str =
            "INSERT INTO rocksalt_jobs VALUES ($1, $2, $3, $4, now()) ON CONFLICT DO NOTHING RETURNING 1";
        let until = job.offered_until.map(SystemTime::from);
        Ok(!self.pool.query(INSERT, &[&&*job.jid, &packed(&job.load), &texts(&job.minions), &until])?.is_empty())
    }

    fn job(&self, jid: &Jid) -> Result<Option<Job>> {
        self.pool.query(&format!("{JOB_COLUMNS} WHERE jid = $1"), &[&&**jid])?.first().map(job_in).transpose()
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        self.pool.long_query(&format!("{JOB_COLUMNS} ORDER BY jid"), &[])?.iter().map(job_in).collect()
    }

    fn offers(&self, minion: &MinionId, now: Timestamp) -> Result<Vec<Job>> {
        // A fleet's list of ids is long, so it is searched last.
        let query = format!(
            "{JOB_COLUMNS} WHERE offered_until > $1 AND CASE
             WHEN (SELECT true FROM rocksalt_returns WHERE jid = jobs.jid AND minion = $2) THEN false
             ELSE $2 = ANY(minions) END"
        );
        let rows = self.pool.query(&query, &[&SystemTime::from(now), &&**minion])?;
        let mut jobs: Vec<Job> = rows.iter().map(job_in).collect::<Result<_>>()?;
        jobs.sort_by(|left, right| left.jid.cmp(&right.jid));
        Ok(jobs)
    }

    fn add_returns(&self, returns: &[Return]) -> Result<Vec<bool>> {
        const INSERT: &str = "INSERT INTO rocksalt_returns (jid, minion, load, stored)
            SELECT *, now() FROM unnest($1::text[], $2::text[], $3::bytea[]) ON CONFLICT DO NOTHING RETURNING jid, minion";
        let Columns { jids, minions, loads, .. } = Columns::of(returns);
        which_are_new(returns, &self.pool.query(INSERT, &[&jids, &minions, &loads])?)
    }

    fn returns(&self, jid: &Jid) -> Result<Vec<Return>> {
        const QUERY: &str = "SELECT minion, load FROM rocksalt_returns WHERE jid = $1 ORDER BY minion";
        let return_in = |row: Row| Ok(Return { jid: jid.clone(), minion: minion_in(&row, 0)?, load: map_in(&row, 1)? });
        self.pool.long_query(QUERY, &[&&**jid])?.into_iter().map(return_in).collect()
    }

    fn expire_jobs(&self, time: Timestamp) -> Result<()> {
        // A job lasts as long as its newest return, which may come days late.
        const OLD_JOBS: &str = "rocksalt_jobs AS jobs WHERE stored < $1 AND coalesce(offered_until, stored) < $1
            AND NOT EXISTS (SELECT FROM rocksalt_returns WHERE jid = jobs.jid AND stored >= $1)";
        const THEIR_RETURNS: &str = "rocksalt_returns AS returns WHERE stored < $1
            AND NOT EXISTS (SELECT FROM rocksalt_jobs WHERE jid = returns.jid)";
        [OLD_JOBS, THEIR_RETURNS].into_iter().try_for_each(|rows| self.expire(rows, time))
    }

    fn claim(&self, name: &str) -> Result<bool> {
        const INSERT: &str = "INSERT INTO rocksalt_claims VALUES ($1, now()) ON CONFLICT DO NOTHING RETURNING 1";
        Ok(!self.pool.query(INSERT, &[&name.as_bytes()])?.is_empty())
    }

    fn expire_claims(&self, time: Timestamp) -> Result<()> {
        self.expire("rocksalt_claims WHERE made < $1", time)
    }
}

impl PostgresStore {
    /// Does nothing while another master is at it.
    pub(super) fn expire(&self, rows: &str, time: Timestamp) -> Result<()> {
        let delete = format!("DELETE FROM {rows} AND (SELECT pg_try_advisory_xact_lock({EXPIRING}))");
        self.pool.long_query(&delete, &[&SystemTime::from(time)]).map(drop)
    }
}
