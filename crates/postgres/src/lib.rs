//! Connecting to PostgreSQL, with libpq's settings. No error from here shows a password.

mod settings;
mod tls;

use std::fmt;
use std::sync::mpsc;
use std::time::Duration;

pub use postgres;
use rocksalt_core::{Error, Result};
pub use settings::Settings;
pub use tokio_postgres;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

/// What carries the messages of an asynchronous client, for as long as it is polled.
pub type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as tokio_postgres::tls::MakeTlsConnect<Socket>>::Stream>;

/// Where a server is, and how to sign in. It displays as its hosts and ports.
#[derive(Clone)]
pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    /// What to try first, and what if the server turns that down.
    modes: (SslMode, Option<SslMode>),
}

impl Server {
    /// Reads the files that the settings name, and connects to nothing.
    pub fn new(settings: Settings) -> Result<Self> {
        let mut settings = settings.completed()?;
        let wishes = tls::Wishes::take(&mut settings)?;
        let config = settings.into_config()?;
        // As in libpq, a Unix socket never has TLS.
        let is_local = config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        let wishes = if is_local && config.get_hostaddrs().is_empty() { tls::Wishes::none() } else { wishes };
        Ok(Self { config, modes: wishes.modes(), tls: MakeRustlsConnect::new(wishes.into_config()?) })
    }

    /// How long connecting may take: `connect_timeout` for each host, and once more for signing in.
    pub fn patience(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(3600));
        each.saturating_mul(self.config.get_hosts().len() as u32 + 1)
    }

    /// The client blocks, so it must be neither used nor dropped in asynchronous code.
    pub fn connect(&self) -> Result<postgres::Client> {
        let (server, (sender, outcome)) = (self.clone(), mpsc::channel());
        // The library's own time-out does not cover a server that takes the connection and then says nothing.
        let connect = move || {
            let attempt = |mode| postgres::Config::from(server.with(mode)).connect(server.tls.clone());
            let client = attempt(server.modes.0)
                .or_else(|error| server.fallback(&error).and_then(|mode| attempt(mode).ok()).ok_or(error));
            let _ = sender.send(client);
        };
        std::thread::Builder::new().spawn(connect).map_err(|error| self.error(error))?;
        outcome.recv_timeout(self.patience()).map_err(|_| self.silence())?.map_err(|error| self.failure(&error))
    }

    /// For a `tokio` runtime. The caller sees to [`Server::patience`].
    pub async fn connect_async(&self) -> Result<(tokio_postgres::Client, Connection), postgres::Error> {
        match self.with(self.modes.0).connect(self.tls.clone()).await {
            Err(error) if let Some(mode) = self.fallback(&error) => {
                self.with(mode).connect(self.tls.clone()).await.or(Err(error))
            }
            outcome => outcome,
        }
    }

    fn with(&self, mode: SslMode) -> Config {
        let mut config = self.config.clone();
        config.ssl_mode(mode);
        config
    }

    fn fallback(&self, error: &postgres::Error) -> Option<SslMode> {
        let by_host_rule = error.code() == Some(&postgres::error::SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        self.modes.1.filter(|_| by_host_rule || error.to_string().contains("TLS"))
    }

    /// Names the server and the cause. The details of a server's error may quote data, so they are left out.
    pub fn failure(&self, error: &postgres::Error) -> Error {
        match (error.as_db_error(), std::error::Error::source(error)) {
            (Some(refusal), _) => self.error(refusal.message()),
            (None, Some(cause)) => self.error(format!("{error}: {cause}")),
            (None, None) => self.error(error),
        }
    }

    pub fn silence(&self) -> Error {
        self.error("it does not answer in time")
    }

    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::command(format!("PostgreSQL at {self}: {cause}"))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports();
        let places = self.config.get_hosts().iter().enumerate().map(|(index, host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => format!("{}/.s.PGSQL.{port}", folder.display()),
            }
        });
        f.pad(&places.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(url: &str) -> Result<Server> {
        Server::new(Settings::from_url(url)?)
    }

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        let found = server("postgresql://salt:p%40ss'\\w@rd@db1,[::1]:5433/my%20db?connect_timeout=2").unwrap();
        assert_eq!(found.to_string(), "db1:5432, [::1]:5433");
        assert_eq!(found.config.get_password(), Some(&b"p@ss'\\w@rd"[..]));
        assert_eq!((found.config.get_dbname(), found.patience().as_secs()), (Some("my db"), 6));
        assert_eq!(server("postgres:///salt?host=/run/db&port=1").unwrap().to_string(), "/run/db/.s.PGSQL.1");
    }

    #[test]
    fn no_error_shows_the_password() {
        for (url, complaint) in [
            ("mysql://salt:hunter2@db/salt", "postgresql://"),
            ("postgresql://salt:1/hunter2@db/salt", "%2F"),
            ("postgresql://salt:hunter2/salt", "port"),
            ("postgresql://db/salt?password=a&hunter2", "no value"),
            ("postgresql://salt:hunter2@db/salt?sslmode=always", "sslmode"),
            ("postgresql://salt:hunter2@db/salt?sslcrl=/crl", "sslcrl"),
            ("postgresql://salt:hunter2@db/salt?sslmode=verify-ca&sslrootcert=/no/such", "/no/such"),
            ("postgresql://salt:hunter2@/salt?host=/no/such", "PostgreSQL at /no/such/.s.PGSQL.5432: "),
        ] {
            let message = server(url).and_then(|server| server.connect()).err().unwrap().message().to_owned();
            assert!(message.contains(complaint) && !message.contains("hunter2"), "{url}: {message}");
        }
    }
}
