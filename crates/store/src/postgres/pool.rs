//! A process's connections, which are opened as they are needed.

use std::sync::{Condvar, Mutex, PoisonError};

use rocksalt_core::{Error, Result, Span};
use rocksalt_postgres::tokio_postgres::Row;
use rocksalt_postgres::{Server, Settings};

use super::connection::{Connection, LONG, PROMPT, Parameters, Unopened};
use super::schema;
use crate::lock;

const MAX_CONNECTIONS: usize = 8;

pub struct Pool {
    url: String,
    span: Option<Span>,
    idle: Mutex<Vec<Connection>>,
    busy: (Mutex<usize>, Condvar),
}

/// The right to use a connection.
struct Turn<'a>(&'a Pool);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.busy.0) -= 1;
        self.0.busy.1.notify_one();
    }
}

impl Pool {
    pub fn new(url: &str, span: Option<Span>) -> Self {
        Self { url: url.to_owned(), span, idle: Mutex::default(), busy: Default::default() }
    }

    /// A connection of the caller's own. Certificates and the password file are read anew for each.
    pub fn connect(&self) -> Result<Connection, Unopened> {
        let refused = |error: Error| Unopened::Refused(error.at(self.span.clone()));
        let settings = Settings::from_url(&self.url).map(|settings| settings.or("target_session_attrs", "read-write"));
        // Whatever the cause, it is the store that fails, and not the caller's input.
        let server = settings.and_then(Server::new).map_err(|error| refused(Error::command(error.message())))?;
        let connection = Connection::open(server)?;
        match schema::prepare(&connection) {
            Ok(()) => Ok(connection),
            Err(error) if connection.is_closed() => Err(Unopened::Away(error)),
            Err(error) => Err(refused(error)),
        }
    }

    pub fn query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.with(|connection| connection.query(sql, parameters))
    }

    pub fn long_query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.with(|connection| connection.query_within(LONG, sql, parameters))
    }

    /// A connection on which anything failed is not used again: its server may have stalled, or become a standby.
    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let _turn = self.turn()?;
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(|connection| !connection.is_closed());
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let done = work(&connection);
        let mut idle = lock(&self.idle);
        if done.is_ok() {
            idle.push(connection)
        } else {
            idle.clear()
        }
        done
    }

    fn turn(&self) -> Result<Turn<'_>> {
        let (count, freed) = &self.busy;
        let waited = freed.wait_timeout_while(lock(count), PROMPT, |count| *count >= MAX_CONNECTIONS);
        let (mut count, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(Error::command("PostgreSQL is too slow: all connections to it are taken"));
        }
        *count += 1;
        Ok(Turn(self))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::time::Duration;

    use super::*;

    #[test]
    fn statements_share_a_few_connections_and_are_given_up_in_time() {
        let Some(database) = crate::tests::Database::start() else { return };
        let pool = Pool::new(&database.url(), None);
        let backend = || pool.query("SELECT pg_backend_pid() FROM pg_sleep(0.1)", &[]).unwrap()[0].get::<_, i32>(0);
        let backends = std::thread::scope(|scope| {
            [(); 3 * MAX_CONNECTIONS].map(|()| scope.spawn(backend)).map(|asking| asking.join().unwrap())
        });
        assert!(BTreeSet::from(backends).len() <= MAX_CONNECTIONS, "{backends:?}");
        let slow = pool.with(|open| open.query_within(Duration::from_millis(50), "SELECT pg_sleep(60)", &[]));
        assert!(slow.unwrap_err().message().ends_with("it does not answer in time"));
        assert!(!backends.contains(&backend()));
    }
}
