//! Copying a single master's data into the shared store: all of it or none, and never over what is there.

use rocksalt_core::{MinionId, Result};

use super::connection::{Connection, LONG};
use super::{PostgresStore, cell, minion_in};
use crate::SqliteStore;

const BATCH_ROWS: usize = 1000;
const BATCH_BYTES: usize = 16 << 20;

/// Every table travels as two texts, bytes, and two times in microseconds.
const GIVEN: &str = "WITH given AS (SELECT name, other, bytes,
        timestamptz 'epoch' + first * interval '1 microsecond' AS stored,
        timestamptz 'epoch' + second * interval '1 microsecond' AS until
    FROM unnest($1::text[], $2::text[], $3::bytea[], $4::int8[], $5::int8[]) AS given (name, other, bytes, first, second))";

/// What each is called, how it is read from SQLite, and where it goes.
const TABLES: [(&str, &str, &str); 4] = [
    (
        "grains, pillars and mines",
        "SELECT bank, minion, data, NULL, NULL FROM banks",
        // The data of a minion whose key was moved before, and then deleted, is to stay deleted.
        "rocksalt_banks SELECT name, other, bytes FROM given
         WHERE EXISTS (SELECT FROM rocksalt_keys WHERE minion = other)
         OR NOT EXISTS (SELECT FROM rocksalt_moved_keys WHERE minion = other)",
    ),
    (
        "jobs",
        "SELECT jid, trim(minions, char(10)), load, stored, offered_until FROM jobs",
        "rocksalt_jobs SELECT name, bytes, string_to_array(other, chr(10)), until, stored FROM given",
    ),
    (
        "returns",
        "SELECT jid, minion, load, stored, NULL FROM returns",
        "rocksalt_returns SELECT name, other, stored, bytes FROM given",
    ),
    (
        "claims",
        "SELECT '', '', substr(CAST(name AS BLOB), 7), time, NULL FROM marks WHERE name GLOB 'claim/*'",
        "rocksalt_claims SELECT bytes, stored FROM given",
    ),
];

#[derive(Debug, Default)]
pub struct Moved {
    /// For each kind of data: its name, how many there are, and how many of those were new.
    pub counts: Vec<(&'static str, usize, usize)>,
    /// The minions for which the shared store has another key or state, or has deleted the key since an earlier run.
    pub differing: Vec<MinionId>,
}

#[derive(Default)]
struct Batch {
    names: Vec<String>,
    others: Vec<String>,
    bytes: Vec<Vec<u8>>,
    times: [Vec<Option<i64>>; 2],
    size: usize,
}

impl Batch {
    fn push(&mut self, row: &rusqlite::Row<'_>) -> rusqlite::Result<()> {
        let (other, bytes): (String, Vec<u8>) = (row.get(1)?, row.get(2)?);
        self.size += other.len() + bytes.len();
        self.names.push(row.get(0)?);
        self.others.push(other);
        self.bytes.push(bytes);
        self.times[0].push(row.get(3)?);
        self.times[1].push(row.get(4)?);
        Ok(())
    }

    /// Gives how many were new.
    fn send(self, connection: &Connection, destination: &str) -> Result<usize> {
        let insert = format!("{GIVEN} INSERT INTO {destination} ON CONFLICT DO NOTHING RETURNING 1");
        let Self { names, others, bytes, times: [first, second], .. } = self;
        Ok(connection.query_within(LONG, &insert, &[&names, &others, &bytes, &first, &second])?.len())
    }
}

impl PostgresStore {
    /// Only reads `source`. Each of `keys` is a state, an id and the key's text.
    pub fn take_from(&self, source: &SqliteStore, keys: &[(&str, MinionId, String)]) -> Result<Moved> {
        let (connection, snapshot) = (self.pool.connect()?, source.snapshot()?);
        connection.execute("BEGIN")?;
        let mut moved = move_keys(&connection, keys)?;
        for (kind, query, destination) in TABLES {
            let (mut batch, mut all, mut new) = (Batch::default(), 0, 0);
            if let Some(snapshot) = &snapshot {
                let unreadable = |error: rusqlite::Error| source.unreadable(&error);
                let mut statement = snapshot.prepare(query).map_err(unreadable)?;
                let mut rows = statement.query([]).map_err(unreadable)?;
                while let Some(row) = rows.next().map_err(unreadable)? {
                    batch.push(row).map_err(unreadable)?;
                    all += 1;
                    if batch.names.len() >= BATCH_ROWS || batch.size >= BATCH_BYTES {
                        new += std::mem::take(&mut batch).send(&connection, destination)?;
                    }
                }
            }
            moved.counts.push((kind, all, new + batch.send(&connection, destination)?));
        }
        connection.execute("COMMIT").map(|()| moved)
    }

    pub fn has_moved_keys(&self) -> Result<bool> {
        Ok(!self.pool.query("SELECT FROM rocksalt_moved_keys LIMIT 1", &[])?.is_empty())
    }
}

/// No key is moved twice, so that a second run does not bring back one that an operator has deleted.
fn move_keys(connection: &Connection, keys: &[(&str, MinionId, String)]) -> Result<Moved> {
    const KEYS: &str = "WITH given AS (SELECT *, state = 'denied' AS is_denied
        FROM unnest($1::text[], $2::text[], $3::bytea[]) AS given (state, minion, pem))";
    const INSERT: &str = ", marked AS (INSERT INTO rocksalt_moved_keys SELECT minion, is_denied FROM given
            ON CONFLICT DO NOTHING RETURNING minion, is_denied),
        added AS (INSERT INTO rocksalt_keys SELECT minion, is_denied, state, pem FROM given JOIN marked USING (minion, is_denied)
            ON CONFLICT DO NOTHING RETURNING 1)
        SELECT count(*) FROM added";
    const DIFFERING: &str = "SELECT minion FROM given WHERE (state, pem) IS DISTINCT FROM
        (SELECT (state, pem) FROM rocksalt_keys WHERE minion = given.minion AND is_denied = given.is_denied)";
    let (mut new, mut differing) = (0, Vec::new());
    for batch in keys.chunks(BATCH_ROWS) {
        let (states, ids, pems): (Vec<_>, Vec<_>, Vec<_>) =
            batch.iter().map(|(state, id, pem)| (*state, &**id, pem.as_bytes())).collect();
        let run = |rest: &str| connection.query(&format!("{KEYS} {rest}"), &[&states, &ids, &pems]);
        new += run(INSERT)?.first().map_or(Ok(0), |row| cell::<i64>(row, 0))? as usize;
        differing.extend(run(DIFFERING)?.iter().map(|row| minion_in(row, 0)).collect::<Result<Vec<_>>>()?);
    }
    Ok(Moved { counts: vec![("keys", keys.len(), new)], differing })
}
