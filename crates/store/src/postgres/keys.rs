//! The minions' keys, and the values that all masters must agree on.
//!
//! A state is `accepted`, `pending`, `rejected` or `denied`. An id has one key, and perhaps a denied one beside it.

use rocksalt_core::{MinionId, Result};
use rocksalt_postgres::tokio_postgres::Row;

use super::{PostgresStore, cell, minion_in};

const INSERT_KEY: &str = "INSERT INTO rocksalt_keys VALUES ($1, $2 = 'denied', $2, $3) ON CONFLICT (minion, is_denied)";

fn text_in(row: &Row, column: usize) -> Result<String> {
    Ok(String::from_utf8_lossy(cell(row, column)?).into_owned())
}

impl PostgresStore {
    pub fn keys(&self, state: &str) -> Result<Vec<MinionId>> {
        let rows = self.pool.query("SELECT minion FROM rocksalt_keys WHERE state = $1", &[&state])?;
        rows.iter().map(|row| minion_in(row, 0)).collect()
    }

    /// Each of an id's keys, after its state.
    pub fn keys_of(&self, id: &MinionId) -> Result<Vec<(String, String)>> {
        let rows = self.pool.query("SELECT state, pem FROM rocksalt_keys WHERE minion = $1", &[&&**id])?;
        rows.iter().map(|row| Ok((cell(row, 0)?, text_in(row, 1)?))).collect()
    }

    pub fn put_key(&self, state: &str, id: &MinionId, pem: &str) -> Result<()> {
        let upsert = format!("{INSERT_KEY} DO UPDATE SET state = excluded.state, pem = excluded.pem");
        self.pool.query(&upsert, &[&&**id, &state, &pem.as_bytes()]).map(drop)
    }

    /// `false` if the id has a key already.
    pub fn add_key(&self, state: &str, id: &MinionId, pem: &str) -> Result<bool> {
        let insert = format!("{INSERT_KEY} DO NOTHING RETURNING 1");
        Ok(!self.pool.query(&insert, &[&&**id, &state, &pem.as_bytes()])?.is_empty())
    }

    pub fn remove_key(&self, state: &str, id: &MinionId) -> Result<()> {
        self.pool.query("DELETE FROM rocksalt_keys WHERE minion = $1 AND state = $2", &[&&**id, &state]).map(drop)
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let rows = self.pool.query("SELECT value FROM rocksalt_settings WHERE name = $1", &[&name])?;
        rows.first().map(|row| text_in(row, 0)).transpose()
    }

    /// The first value that anyone has proposed under this name.
    pub fn agree_on(&self, name: &str, proposal: &str) -> Result<String> {
        const INSERT: &str = "INSERT INTO rocksalt_settings VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.pool.query(INSERT, &[&name, &proposal.as_bytes()])?;
        Ok(self.setting(name)?.unwrap_or_else(|| proposal.to_owned()))
    }
}
