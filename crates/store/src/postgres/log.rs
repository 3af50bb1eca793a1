//! The log through which masters tell each other of jobs and events.
//!
//! A writer takes its numbers from the one row of `rocksalt_log_end`, which stays locked until it commits. So entries
//! become visible in the order of their numbers, with none left out, and a reader need only remember the last it has
//! seen. A sequence would not do: it hands out numbers in one order, and their owners commit in another.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use jiff::{SignedDuration, Timestamp};
use rocksalt_core::store::{Job, Return};
use rocksalt_core::{Map, Result, Value, map};
use rocksalt_postgres::tokio_postgres::Row;
use rocksalt_wire::events::Event;

use super::connection::{Connection, LONG};
use super::data::{Columns, which_are_new};
use super::{PostgresStore, cell, map_in, texts};
use crate::packed;

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);
const PAGE: i64 = 200;
/// A page ends with the entry that takes it beyond this. One too large to be read in time would hold up the log for good.
const PAGE_BYTES: i64 = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// `is_told` if the listeners on the master that wrote it have heard it already.
    Event { event: Event, started_by: Option<String>, is_told: bool },
    /// To be sent to minions. `is_repeat` if its id has gone to others before.
    Job { load: Map, started_by: Option<String>, is_repeat: bool },
    /// A minion's key is gone, so the key that it shared with the fleet must change.
    KeyRemoved,
    /// Entries have expired unread, or the database has lost some. Only a [`Follower`] says this.
    Gap,
}

#[derive(Debug)]
pub struct Entry {
    pub number: i64,
    /// Whether this process wrote it.
    pub is_own: bool,
    pub age: Duration,
    pub message: Message,
}

impl Message {
    pub fn packed(&self) -> Vec<u8> {
        packed(&match self.clone() {
            Self::Event { event: Event { tag, data }, started_by, is_told } => {
                map! { "kind" => "event", "tag" => tag, "data" => data, "user" => started_by, "told" => is_told }
            }
            Self::Job { load, started_by, is_repeat } => {
                map! { "kind" => "job", "data" => load, "user" => started_by, "repeat" => is_repeat }
            }
            Self::KeyRemoved => map! { "kind" => "key_removed" },
            Self::Gap => map! { "kind" => "gap" },
        })
    }

    fn from_map(body: &Map) -> Option<Self> {
        let (data, started_by) =
            (body.get("data").and_then(Value::as_map).cloned(), body.str("user").map(String::from));
        Some(match body.str("kind")? {
            "event" => {
                let event = Event { tag: body.str("tag")?.to_owned(), data: data? };
                Self::Event { event, started_by, is_told: body.flag("told") }
            }
            "job" => Self::Job { load: data?, started_by, is_repeat: body.flag("repeat") },
            "key_removed" => Self::KeyRemoved,
            _ => return None,
        })
    }
}

fn bodies(messages: &[Message]) -> Vec<Vec<u8>> {
    messages.iter().map(Message::packed).collect()
}

/// A statement that appends the rows of `outgoing (place, jid, minion, body, load_bytes)`, which `tables` defines,
/// and selects their `jid` and `minion`. `$1` is the writer. The notification carries only the last entry's number.
fn appending(tables: &str) -> String {
    format!(
        "WITH {tables},
         counted AS (UPDATE rocksalt_log_end SET seq = seq + (SELECT count(*) FROM outgoing)
                     WHERE EXISTS (SELECT FROM outgoing) RETURNING seq),
         logged AS (INSERT INTO rocksalt_log (seq, origin, jid, minion, body, bytes)
                    SELECT seq + 1 - row_number() OVER (ORDER BY place DESC), $1, jid, minion, body,
                    length(body) + load_bytes FROM outgoing, counted)
         SELECT jid, minion, (SELECT pg_notify('rocksalt', seq::text)::text FROM counted) FROM outgoing"
    )
}

/// The same for the bodies in `$2`, if the statement `gate` gives a row.
fn appending_if(gate: &str) -> String {
    appending(&format!(
        "gate AS ({gate}),
         outgoing AS (SELECT place, NULL::text AS jid, NULL::text AS minion, body, 0 AS load_bytes
                      FROM gate, unnest($2::bytea[]) WITH ORDINALITY AS given (body, place))"
    ))
}

impl PostgresStore {
    pub fn append(&self, messages: &[Message]) -> Result<()> {
        self.pool.query(&appending_if("SELECT"), &[&self.own_id, &bodies(messages)]).map(drop)
    }

    /// May be called again after a failure, which leaves open whether it was done. `batch` rises from 1.
    pub fn append_once(&self, batch: i64, packed_messages: &[Vec<u8>]) -> Result<()> {
        const IS_NEW: &str = "INSERT INTO rocksalt_masters AS old (id, batch) VALUES ($1, $3)
            ON CONFLICT (id) DO UPDATE SET batch = $3 WHERE old.batch < $3 RETURNING 1";
        self.pool.query(&appending_if(IS_NEW), &[&self.own_id, &packed_messages, &batch]).map(drop)
    }

    /// Commits a job together with the messages that make it known. `false`, and neither, if its id is taken.
    pub fn add_job_with(&self, job: &Job, messages: &[Message]) -> Result<bool> {
        const INSERT: &str =
            "INSERT INTO rocksalt_jobs VALUES ($3, $4, $5, $6, now()) ON CONFLICT DO NOTHING RETURNING 1";
        let (load, minions, until) = (packed(&job.load), texts(&job.minions), job.offered_until.map(SystemTime::from));
        let (statement, bodies) = (appending_if(INSERT), bodies(messages));
        Ok(!self.pool.query(&statement, &[&self.own_id, &bodies, &&*job.jid, &load, &minions, &until])?.is_empty())
    }

    /// Commits each new return together with its event, whose data is the return's load with the event's own over it.
    pub fn add_returns_with(&self, returns: &[Return], events: &[Message]) -> Result<Vec<bool>> {
        // `IS TRUE` makes the server hash the names, however few it expects.
        const TABLES: &str = "given AS (SELECT * FROM unnest($2::text[], $3::text[], $4::bytea[], $5::bytea[])
                WITH ORDINALITY AS given (jid, minion, load, body, place)),
            added AS (INSERT INTO rocksalt_returns SELECT jid, minion, now(), load FROM given
                ON CONFLICT DO NOTHING RETURNING jid, minion),
            outgoing AS (SELECT place, jid, minion, body, length(load) AS load_bytes FROM given
                WHERE ((jid, minion) IN (TABLE added)) IS TRUE)";
        let Columns { places, jids, minions, loads } = Columns::of(returns);
        let bodies: Vec<_> = places.iter().map(|place| events[*place].packed()).collect();
        which_are_new(returns, &self.pool.query(&appending(TABLES), &[&self.own_id, &jids, &minions, &loads, &bodies])?)
    }

    /// True for one process, however often it asks.
    pub fn claim_entry(&self, number: i64) -> Result<bool> {
        const CLAIM: &str =
            "UPDATE rocksalt_log SET reactor = $1 WHERE seq = $2 AND coalesce(reactor, $1) = $1 RETURNING 1";
        Ok(!self.pool.query(CLAIM, &[&self.own_id, &number])?.is_empty())
    }

    /// Removes the entries, and the traces of masters, that are old at `now`.
    pub fn expire_log(&self, now: Timestamp) -> Result<()> {
        let tables = ["rocksalt_log WHERE stored < $1", "rocksalt_masters WHERE seen < $1"];
        tables.into_iter().try_for_each(|rows| self.expire(rows, now - KEPT_FOR))
    }

    /// Reads what is appended after `started`, even if the database is away just now.
    pub fn follow(&self, started: Instant) -> Follower<'_> {
        Follower { store: self, connection: None, started, last: None, is_behind: false }
    }
}

pub struct Follower<'a> {
    store: &'a PostgresStore,
    connection: Option<Connection>,
    started: Instant,
    /// The number of the last entry that was read.
    last: Option<i64>,
    is_behind: bool,
}

impl Follower<'_> {
    /// The next entries, of which there may be none after `limit`. After an error, a later call goes on where this left
    /// off. A return's event is left out unless it `is_wanted`, by its tag and whether it is this process's own.
    pub fn read(&mut self, limit: Duration, is_wanted: impl Fn(&str, bool) -> bool) -> Result<Vec<Entry>> {
        const QUERY: &str =
            "SELECT seq, origin, extract(epoch FROM now() - stored)::float8, body, jid IS NOT NULL, so_far
            FROM (SELECT *, sum(bytes) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) AS so_far
                  FROM rocksalt_log WHERE seq > $1 ORDER BY seq LIMIT $2) AS page
            WHERE so_far - bytes < $3 ORDER BY seq";
        let Some(connection) = self.connection.take() else { return self.connect() };
        if !self.is_behind {
            connection.wait_for_notification(limit);
        }
        let (mut entries, mut referring, mut last) = (Vec::new(), Vec::new(), self.last.unwrap_or(0));
        let rows = connection.query(QUERY, &[&last, &PAGE, &PAGE_BYTES])?;
        let is_full = rows.len() as i64 == PAGE || rows.last().map_or(Ok(0), |row| cell::<i64>(row, 5))? >= PAGE_BYTES;
        for row in &rows {
            let entry = self.entry_in(row)?;
            entries.extend((entry.number != last + 1).then(|| gap(last)));
            last = entry.number;
            match &entry.message {
                Message::Event { event, .. } if cell(row, 4)? && !is_wanted(&event.tag, entry.is_own) => continue,
                Message::Event { .. } if cell(row, 4)? => referring.push(entry.number),
                _ => {}
            }
            entries.push(entry);
        }
        add_loads(&connection, &referring, &mut entries)?;
        (self.connection, self.last, self.is_behind) = (Some(connection), Some(last), is_full);
        Ok(entries)
    }

    /// Listens before it reads, so that nothing falls in between.
    fn connect(&mut self) -> Result<Vec<Entry>> {
        const PLACES: &str = "WITH since AS MATERIALIZED (SELECT seq FROM rocksalt_log WHERE stored >= $1)
            SELECT seq, (SELECT min(seq) - 1 FROM since) FROM rocksalt_log_end";
        let connection = self.store.pool.connect()?;
        connection.execute("LISTEN rocksalt")?;
        let only = |mut rows: Vec<Row>| rows.pop().ok_or_else(|| super::unreadable("a log without an end"));
        // The start by the database's clock, erring on the early side.
        let started = cell::<SystemTime>(&only(connection.query("SELECT now()", &[])?)?, 0)? - self.started.elapsed();
        let row = only(connection.query(PLACES, &[&started])?)?;
        let (end, at_start): (i64, Option<i64>) = (cell(&row, 0)?, cell(&row, 1)?);
        let last = self.last.or(at_start).unwrap_or(end);
        (self.connection, self.last, self.is_behind) = (Some(connection), Some(last.min(end)), true);
        Ok((last > end).then(|| gap(end)).into_iter().collect())
    }

    /// An entry that makes no sense must not hold up those after it.
    fn entry_in(&self, row: &Row) -> Result<Entry> {
        Ok(Entry {
            number: cell(row, 0)?,
            is_own: cell::<i64>(row, 1)? == self.store.own_id,
            age: Duration::try_from_secs_f64(cell(row, 2)?).unwrap_or_default(),
            message: map_in(row, 3).ok().as_ref().and_then(Message::from_map).unwrap_or(Message::Gap),
        })
    }
}

fn gap(number: i64) -> Entry {
    Entry { number, is_own: false, age: Duration::ZERO, message: Message::Gap }
}

/// Fills in the events that refer to a return, and drops those whose return is gone.
fn add_loads(connection: &Connection, numbers: &[i64], entries: &mut Vec<Entry>) -> Result<()> {
    const QUERY: &str = "SELECT seq, (SELECT load FROM rocksalt_returns WHERE jid = log.jid AND minion = log.minion)
        FROM rocksalt_log AS log WHERE seq = ANY($1)";
    if numbers.is_empty() {
        return Ok(());
    }
    let rows = connection.query_within(LONG, QUERY, &[&numbers])?.into_iter();
    let mut loads: HashMap<i64, Map> =
        rows.filter_map(|row| Some((cell(&row, 0).ok()?, map_in(&row, 1).ok()?))).collect();
    entries.retain_mut(|entry| match &mut entry.message {
        Message::Event { event, .. } if numbers.binary_search(&entry.number).is_ok() => {
            let Some(mut load) = loads.remove(&entry.number) else { return false };
            load.update(&event.data);
            event.data = load;
            true
        }
        _ => true,
    });
    Ok(())
}
