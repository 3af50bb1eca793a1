//! One connection. A thread that all share moves the bytes, so any other may wait for an answer, and give up waiting.

use std::cell::RefCell;
use std::collections::HashMap;
use std::future::{pending, poll_fn};
use std::sync::{Arc, LazyLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_postgres::Server;
use rocksalt_postgres::tokio_postgres::error::SqlState;
use rocksalt_postgres::tokio_postgres::types::ToSql;
use rocksalt_postgres::tokio_postgres::{self, AsyncMessage, Client, Row, Statement};
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;

/// Less than a command waits for its master, so that it gets to hear the reason.
pub const PROMPT: Duration = Duration::from_secs(20);
/// For what reads or removes a whole table, or returns of any size.
pub const LONG: Duration = Duration::from_secs(600);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

static CARRIER: LazyLock<Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().on("the store's event loop")?;
    let handle = runtime.handle().clone();
    let thread = thread::Builder::new().name("postgres".into());
    thread.spawn(move || runtime.block_on(pending::<()>())).map(|_| handle).on("the store's thread")
});

pub struct Connection {
    client: Client,
    pub server: Server,
    statements: RefCell<HashMap<String, Statement>>,
    notifications: mpsc::Receiver<()>,
    _carrying: Task<()>,
}

pub enum Unopened {
    /// It may be back at any time.
    Away(Error),
    /// Someone has to change a setting.
    Refused(Error),
}

impl From<Unopened> for Error {
    fn from((Unopened::Away(error) | Unopened::Refused(error)): Unopened) -> Self {
        error
    }
}

/// Ends when it is dropped.
struct Task<T>(JoinHandle<T>);

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Connection {
    pub fn open(server: Server) -> Result<Self, Unopened> {
        let (carrier, wanted) = (CARRIER.clone().map_err(Unopened::Refused)?, server.clone());
        let mut connecting = Task(carrier.spawn(async move { wanted.connect_async().await }));
        let (client, mut connection) = match wait(server.patience(), &mut connecting.0).and_then(Result::ok) {
            Some(Ok(opened)) => opened,
            Some(Err(error)) if is_lasting(&error) => return Err(Unopened::Refused(server.failure(&error))),
            Some(Err(error)) => return Err(Unopened::Away(server.failure(&error))),
            None => return Err(Unopened::Away(server.silence())),
        };
        let (notify, notifications) = mpsc::sync_channel(1);
        let carrying = carrier.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    let _ = notify.try_send(());
                }
            }
        });
        Ok(Self { client, server, statements: RefCell::default(), notifications, _carrying: Task(carrying) })
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub fn query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.query_within(PROMPT, sql, parameters)
    }

    pub fn query_within(&self, limit: Duration, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        let known = self.statements.borrow().get(sql).cloned();
        let statement = match known {
            Some(statement) => statement,
            None => {
                let statement = self.answer(PROMPT, self.client.prepare(sql))?;
                self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
                statement
            }
        };
        self.answer(limit, self.client.query(&statement, parameters))
    }

    /// Several statements are one transaction.
    pub fn execute(&self, statements: &str) -> Result<()> {
        self.answer(PROMPT, self.client.batch_execute(statements))
    }

    /// Ends early too if the connection is lost.
    pub fn wait_for_notification(&self, limit: Duration) {
        let _ = self.notifications.recv_timeout(limit);
    }

    fn answer<T>(&self, limit: Duration, asked: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        wait(limit, asked).ok_or_else(|| self.server.silence())?.map_err(|error| self.server.failure(&error))
    }
}

fn is_lasting(error: &tokio_postgres::Error) -> bool {
    let lasting =
        [SqlState::INVALID_PASSWORD, SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::INVALID_CATALOG_NAME];
    error.code().is_some_and(|code| lasting.contains(code))
}

/// Unlike a runtime's `block_on`, this may be called within a runtime, as the master does when it starts.
fn wait<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    struct Sleeper(Thread);
    impl Wake for Sleeper {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, started) = (Waker::from(Arc::new(Sleeper(thread::current()))), Instant::now());
    let mut future = std::pin::pin!(tokio::task::coop::unconstrained(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        thread::park_timeout(limit.checked_sub(started.elapsed())?);
    }
}
