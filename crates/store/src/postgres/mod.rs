//! The store that several masters share. Beside what every store has, it holds the keys, and a log of messages.
//!
//! Each change is one statement, so that a master which stalls holds no lock that the others wait for.

mod connection;
mod data;
mod keys;
mod log;
mod masters;
mod migrate;
mod pool;
mod schema;

pub use self::log::{Entry, Follower, Message};
pub use migrate::Moved;
use rocksalt_core::{Config, Error, Map, MinionId, Result};
use rocksalt_postgres::tokio_postgres::Row;
use rocksalt_postgres::tokio_postgres::types::FromSql;

pub struct PostgresStore {
    pool: pool::Pool,
    /// Tells this process from all others that use the database.
    own_id: i64,
}

impl PostgresStore {
    pub(crate) fn new(url: &str, config: &Config) -> Self {
        Self { pool: pool::Pool::new(url, config.span("store")), own_id: fastrand::i64(..) }
    }

    /// Gives the reason if the database is away for now. It is an error if it can't be used as it is set up.
    pub fn absence(&self) -> Result<Option<Error>> {
        match self.pool.connect() {
            Ok(_) => Ok(None),
            Err(connection::Unopened::Away(why)) => Ok(Some(why)),
            Err(connection::Unopened::Refused(error)) => Err(error),
        }
    }
}

fn unreadable(what: impl std::fmt::Display) -> Error {
    Error::command(format!("The store in PostgreSQL holds what no master wrote: {what}"))
}

fn cell<'a, T: FromSql<'a>>(row: &'a Row, column: usize) -> Result<T> {
    row.try_get(column).map_err(unreadable)
}

fn map_in(row: &Row, column: usize) -> Result<Map> {
    crate::unpacked(cell(row, column)?).ok_or_else(|| unreadable("data that is no map in msgpack"))
}

fn minion_in(row: &Row, column: usize) -> Result<MinionId> {
    MinionId::new(cell(row, column)?).map_err(unreadable)
}

fn texts(minions: &[MinionId]) -> Vec<&str> {
    minions.iter().map(|id| &**id).collect()
}
