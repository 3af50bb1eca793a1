//! Which masters are running, and who is connected to each.

use std::net::IpAddr;
use std::time::Duration;

use rocksalt_core::Result;

use super::{PostgresStore, cell};

const RUNNING: &str = "rocksalt_masters WHERE seen > now() - interval '15 seconds'";

impl PostgresStore {
    /// A master that has missed three reports counts as gone.
    pub const REPORT_INTERVAL: Duration = Duration::from_secs(5);

    /// Says that this master is running, with the addresses that are connected to it.
    pub fn report(&self, peers: &[IpAddr]) -> Result<()> {
        // A list that is the same is left where it lies, and not written again.
        const UPSERT: &str = "INSERT INTO rocksalt_masters AS old (id, peers) VALUES ($1, $2) ON CONFLICT (id)
            DO UPDATE SET seen = now(), peers = CASE WHEN old.peers = $2 THEN old.peers ELSE $2 END";
        self.pool.query(UPSERT, &[&self.own_id, &peers]).map(drop)
    }

    /// The addresses that are connected to any master.
    pub fn peers(&self) -> Result<Vec<IpAddr>> {
        self.pool.query(&format!("SELECT unnest(peers) FROM {RUNNING}"), &[])?.iter().map(|row| cell(row, 0)).collect()
    }

    /// True for one of the running masters, which is to say what all of them know.
    pub fn is_spokesman(&self) -> Result<bool> {
        Ok(self.pool.query(&format!("SELECT FROM {RUNNING} AND id < $1"), &[&self.own_id])?.is_empty())
    }
}
