//! Reading the store without leaving a trace, as any user who may read it.

use std::collections::BTreeMap;

use rocksalt_core::store::Bank;
use rocksalt_core::{Error, IoContext, Map, MinionId, Result};
use rusqlite::{Connection, OpenFlags};

use super::database::FORMAT;
use super::{SqliteStore, read_bank};

impl SqliteStore {
    /// Sorted by id. Where we have not been the master yet, they are from Salt's cache.
    pub(crate) fn peek_at_grains(&self) -> Result<Vec<(MinionId, Map)>> {
        let Some(db) = self.snapshot()? else {
            return Ok(self.salt_grains().collect::<BTreeMap<_, _>>().into_iter().collect());
        };
        read_bank(&db, Bank::Grains, None).map_err(|error| self.unreadable(&error))
    }

    /// A connection that only reads, and sees the store as it is now. `None` if there is no store.
    pub(crate) fn snapshot(&self) -> Result<Option<Connection>> {
        let path = &self.database.path;
        if !path.try_exists().on(path)? {
            return Ok(None);
        }
        // Without a log beside it, nobody has it open, and SQLite would make one even to read.
        let is_closed = !path.with_extension("sqlite-wal").exists();
        let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let uri = format!("file:{escaped}?immutable={}", u8::from(is_closed));
        let open = || -> rusqlite::Result<(i64, _)> {
            let db = Connection::open_with_flags(&uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
            db.execute_batch("BEGIN")?;
            Ok((db.pragma_query_value(None, "user_version", |row| row.get(0))?, db))
        };
        match open().map_err(|error| self.unreadable(&error))? {
            (FORMAT, db) => Ok(Some(db)),
            (other, _) => Err(self.unreadable(&format!("it has format {other}, and this release knows only {FORMAT}"))),
        }
    }

    pub(crate) fn unreadable(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::command(format!("The store {} can't be read: {cause}", self.database.path.display()))
    }
}
