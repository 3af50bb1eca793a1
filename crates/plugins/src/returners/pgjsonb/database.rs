//! The returner's connection, which a session keeps, and the limit on each use of it.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use rocksalt_core::{Dispatch, Error, Map, Result};
use rocksalt_postgres::Server;
use rocksalt_postgres::postgres::types::{ToSql, Type};
use rocksalt_postgres::postgres::{self, Client, Row, Transaction};

use crate::outside;
use crate::returners::settings::Settings;

/// The classes of SQLSTATE that blame a row: its values, a constraint, its size, or a trigger.
const FAULTS_OF_DATA: [&str; 4] = ["22", "23", "54", "P0"];

type Address = Vec<(&'static str, String)>;

/// In [`Dispatch::memo`].
#[derive(Default)]
struct Kept(RefCell<Option<(Address, Server, Client)>>);

pub struct Database<'a> {
    cx: &'a dyn Dispatch,
    address: Address,
    pub time_limit: Duration,
}

/// A transaction.
pub struct Work<'a> {
    server: &'a Server,
    transaction: Transaction<'a>,
}

impl<'a> Database<'a> {
    /// `ret` may choose other settings.
    pub fn new(cx: &'a dyn Dispatch, ret: &Map) -> Result<Self> {
        let settings = Settings::new(cx, "returner.pgjsonb", ret);
        let address = outside::postgres_address(|name| settings.get(name))?;
        Ok(Self { cx, address, time_limit: outside::time_limit(cx.opts()) })
    }

    /// Commits what `task` does, or else nothing of it.
    pub fn run<T: Send + 'static>(&self, task: impl FnOnce(&mut Work<'_>) -> Result<T> + Send + 'static) -> Result<T> {
        let (kept, limit, started) = (self.cx.memo().get::<Kept>(), self.time_limit, Instant::now());
        let (server, client) = match kept.0.take().filter(|(address, ..)| *address == self.address) {
            Some((_, server, client)) => (server, Some(client)),
            None => (Server::new(self.address.iter().cloned().collect())?, None),
        };
        let (outcome, server, client) = outside::within(limit, move || {
            let alive = client.and_then(|mut client| client.is_valid(server.patience()).is_ok().then_some(client));
            let mut client = alive.map_or_else(|| server.connect(), Ok)?;
            let outcome = Work::begin(&server, &mut client, limit).and_then(|mut work| {
                let answer = task(&mut work)?;
                // By now the caller has been told of a failure, and may write the same again.
                if started.elapsed() >= limit {
                    return Err(server.silence());
                }
                work.transaction.commit().map(|()| answer).map_err(|error| failure(&server, &error))
            });
            Ok((outcome, server, client))
        })?;
        kept.0.replace(Some((self.address.clone(), server, client)));
        outcome
    }
}

fn failure(server: &Server, error: &postgres::Error) -> Error {
    let blames_data =
        error.code().is_some_and(|code| FAULTS_OF_DATA.iter().any(|class| code.code().starts_with(class)));
    if blames_data { Error::exception("ValueError", server.failure(error).message()) } else { server.failure(error) }
}

impl<'a> Work<'a> {
    fn begin(server: &'a Server, client: &'a mut Client, limit: Duration) -> Result<Self> {
        let mut work = Self { server, transaction: client.transaction().map_err(|error| failure(server, &error))? };
        // A little later than our own limit, whose error names the setting.
        work.query(&format!("SET LOCAL statement_timeout = {}", limit.as_millis() + 1000), &[])?;
        Ok(work)
    }

    /// Every parameter is text, which the statement casts.
    pub fn query(&mut self, statement: &str, parameters: &[String]) -> Result<Vec<Row>> {
        let typed: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        self.transaction.query_typed(statement, &typed).map_err(|error| failure(self.server, &error))
    }

    pub fn texts<const N: usize>(&mut self, statement: &str, parameters: &[String]) -> Result<Vec<[String; N]>> {
        let rows = self.query(statement, parameters)?;
        let cell = |row: &Row, column| row.try_get::<_, String>(column).unwrap_or_default();
        Ok(rows.iter().map(|row| std::array::from_fn(|column| cell(row, column))).collect())
    }
}
