//! Accounts and their passwords.

use rocksalt_core::args::given;
use rocksalt_core::data::is_true;
use rocksalt_core::{Args, Dispatch, Error, List, Result, Value, function};
use rocksalt_pycompat::hashlib::Algorithm;

use super::client::{Client, account, identifier, literal, or_logged};
use super::connection::Connection;
use super::server::{report, status_of_plugin};

pub const NATIVE: &str = "mysql_native_password";

#[derive(Args, Clone)]
pub struct Account {
    pub user: String,
    #[arg(default = "localhost")]
    pub host: String,
}

#[derive(Args, Clone)]
pub struct Secret {
    pub password: Option<String>,
    /// Used if there is no `password`.
    pub password_hash: Option<String>,
}

#[derive(Args, Clone)]
pub struct Credentials {
    #[arg(flatten)]
    pub secret: Secret,
    /// Allow an account without a password.
    #[arg(default)]
    pub allow_passwordless: Value,
    /// An account without a password is for the system's user of the same name, through the socket.
    #[arg(default)]
    pub unix_socket: Value,
    /// The column of `mysql.user` that has the hashes.
    pub password_column: Option<String>,
}

/// How an account authenticates now.
pub struct Found {
    plugin: String,
    hash: String,
    is_mariadb: bool,
}

fn socket_plugin(is_mariadb: bool) -> &'static str {
    if is_mariadb { "unix_socket" } else { "auth_socket" }
}

impl Secret {
    pub fn is_empty(&self) -> bool {
        given(&self.password).or(given(&self.password_hash)).is_none()
    }

    pub fn client(&self, cx: &dyn Dispatch, connection: &Connection) -> Result<Client> {
        Ok(Client::new(cx, connection)?.or_with_password(given(&self.password)))
    }
}

impl Found {
    pub fn is_passwordless(&self, by_socket: bool) -> bool {
        if by_socket { self.plugin == socket_plugin(self.is_mariadb) } else { self.hash.is_empty() }
    }

    /// `None` if that can't be told, as with MySQL's salted hashes.
    pub fn has(&self, secret: &Secret) -> Result<Option<bool>> {
        let Some(password) = given(&secret.password) else {
            return Ok(Some(given(&secret.password_hash).is_none_or(|hash| hash == self.hash)));
        };
        let sha1 = Algorithm::from_name("sha1")?;
        let native = format!("*{}", sha1.hexdigest(&sha1.digest(password.as_bytes())).to_uppercase());
        let has_none = self.hash.is_empty() && self.plugin.ends_with("_password");
        Ok((self.is_mariadb || self.plugin == NATIVE || has_none).then_some(native == self.hash))
    }
}

impl Account {
    pub fn sql(&self) -> String {
        account(&self.user, &self.host)
    }

    fn row_sql(&self) -> String {
        format!("mysql.user WHERE User = {} AND Host = {}", literal(&self.user), literal(&self.host))
    }

    pub fn find(&self, client: &Client, password_column: &Option<String>) -> Result<Option<Found>> {
        let is_mariadb = client.is_mariadb()?;
        let column = given(password_column).unwrap_or(if is_mariadb { "Password" } else { "authentication_string" });
        let rows =
            client.run(&format!("SELECT plugin, {} AS hash FROM {}", identifier(column), self.row_sql()))?.maps();
        Ok(rows.first().map(|row| {
            let [plugin, hash] = ["plugin", "hash"].map(|name| row.str(name).unwrap_or_default().to_owned());
            Found { plugin, hash, is_mariadb }
        }))
    }

    pub fn exists(&self, client: &Client) -> Result<bool> {
        Ok(!client.run(&format!("SELECT 1 FROM {}", self.row_sql()))?.rows.is_empty())
    }

    pub fn create(&self, client: &Client, credentials: &Credentials, plugin: &str) -> Result<bool> {
        let mut plugin = plugin;
        if client.is_mariadb()? && plugin != NATIVE {
            log::warn!("As in Salt, `auth_plugin` is not used on MariaDB: {} gets {NATIVE}", self.user);
            plugin = NATIVE;
        }
        let is_open = credentials.secret.is_empty() && !is_true(&credentials.unix_socket);
        let identified = self.identified(client, credentials, plugin)?;
        client.run(&format!("CREATE USER {}{}", self.sql(), if is_open { "" } else { &identified })).map(|_| true)
    }

    /// The account keeps its plug-in, if that takes a password.
    pub fn change_password(&self, client: &Client, credentials: &Credentials, found: &Found) -> Result<bool> {
        let takes_password = !found.plugin.is_empty() && found.plugin != socket_plugin(found.is_mariadb);
        let identified = self.identified(client, credentials, if takes_password { &found.plugin } else { NATIVE })?;
        client.run(&format!("ALTER USER {}{identified}", self.sql())).map(|_| true)
    }

    pub fn remove(&self, client: &Client) -> Result<bool> {
        client.run(&format!("DROP USER {}", self.sql())).map(|_| true)
    }

    fn identified(&self, client: &Client, credentials: &Credentials, plugin: &str) -> Result<String> {
        let (is_mariadb, Secret { password, password_hash }) = (client.is_mariadb()?, &credentials.secret);
        if credentials.secret.is_empty() && is_true(&credentials.unix_socket) {
            let plugin = socket_plugin(is_mariadb);
            if status_of_plugin(client, plugin)?.is_empty() {
                return Err(Error::failed(format!("The {plugin} plugin is not enabled.")));
            }
            if self.host != "localhost" {
                return Err(Error::failed("Auth via unix_socket can be set only for host=localhost"));
            }
            return Ok(format!(" IDENTIFIED WITH {plugin}"));
        }
        if credentials.secret.is_empty() && !is_true(&credentials.allow_passwordless) {
            return Err(Error::failed("password or password_hash must be specified, unless allow_passwordless=True"));
        }
        let hash = given(password_hash).filter(|_| given(password).is_none()).map(literal);
        let (with, password) = (format!("WITH {}", identifier(plugin)), literal(given(password).unwrap_or_default()));
        Ok(match (hash, is_mariadb, plugin == NATIVE) {
            (Some(hash), true, true) => format!(" IDENTIFIED BY PASSWORD {hash}"),
            (None, true, true) => format!(" IDENTIFIED BY {password}"),
            (Some(hash), ..) => format!(" IDENTIFIED {with} AS {hash}"),
            (None, true, false) => format!(" IDENTIFIED {with} AS PASSWORD({password})"),
            (None, false, _) => format!(" IDENTIFIED {with} BY {password}"),
        })
    }
}

/// Each account's `User` and `Host`.
#[function(lenient)]
pub fn user_list(cx: &dyn Dispatch, #[arg(flatten)] connection: &Connection) -> Result<Value> {
    or_logged(report(&Client::new(cx, connection)?, "SELECT User, Host FROM mysql.user"), List::new())
}

/// An account's row in `mysql.user`, if it has one.
#[function(lenient)]
pub fn user_info(
    cx: &dyn Dispatch,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let rows = report(&Client::new(cx, connection)?, &format!("SELECT * FROM {}", account.row_sql()));
    or_logged(rows.map(|mut rows| rows.pop()), false)
}

/// Whether there is such an account, and it has the password or hash, if one is given.
#[function(lenient)]
pub fn user_exists(
    cx: &dyn Dispatch,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] secret: &Secret,
    /// Ask whether it has no password.
    #[arg(default)]
    passwordless: &Value,
    /// With `passwordless`, ask whether it authenticates through the socket.
    #[arg(default)]
    unix_socket: &Value,
    password_column: Option<String>,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let fits = |found| match found {
        None => Ok(false),
        Some(found) if is_true(passwordless) => Ok(Found::is_passwordless(&found, is_true(unix_socket))),
        Some(found) => Ok(found.has(secret)?.unwrap_or_else(|| {
            log::error!("Unable to verify password.");
            true
        })),
    };
    or_logged(account.find(&secret.client(cx, connection)?, &password_column).and_then(fits), false)
}

/// Creates an account. False if it exists.
#[function(lenient)]
pub fn user_create(
    cx: &dyn Dispatch,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] credentials: &Credentials,
    /// Only for MySQL.
    #[arg(default = "mysql_native_password")]
    auth_plugin: &str,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let client = credentials.secret.client(cx, connection)?;
    or_logged(
        account.exists(&client).and_then(|exists| Ok(!exists && account.create(&client, credentials, auth_plugin)?)),
        false,
    )
}

/// Changes or clears an account's password. False if there is no such account.
#[function(lenient)]
pub fn user_chpass(
    cx: &dyn Dispatch,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] credentials: &Credentials,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let client = credentials.secret.client(cx, connection)?;
    let change =
        |found: Option<Found>| found.map_or(Ok(false), |found| account.change_password(&client, credentials, &found));
    or_logged(account.find(&client, &credentials.password_column).and_then(change), false)
}

/// Drops an account. False if there is none.
#[function(lenient)]
pub fn user_remove(
    cx: &dyn Dispatch,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] connection: &Connection,
) -> Result<Value> {
    let client = Client::new(cx, connection)?;
    or_logged(account.exists(&client).and_then(|exists| Ok(exists && account.remove(&client)?)), false)
}

/// Whether the server lets this user in with this password.
#[function(lenient)]
pub fn verify_login(
    cx: &dyn Dispatch,
    user: String,
    #[arg(default)] password: String,
    #[arg(flatten)] mut connection: Connection,
) -> Result<Value> {
    (connection.connection_user, connection.connection_pass) = (Some(user), Some(password));
    or_logged(Client::new(cx, &connection)?.version().map(|_| true), false)
}
