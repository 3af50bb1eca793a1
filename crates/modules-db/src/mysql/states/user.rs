//! `mysql_user`.

use rocksalt_core::args::given;
use rocksalt_core::data::is_true;
use rocksalt_core::{Args, Outcome, Result, State, StateCall, map};

use super::take;
use crate::mysql::client::Client;
use crate::mysql::connection::Connection;
use crate::mysql::user::{Account, Credentials, Found, NATIVE};
use crate::step::Step;

/// Makes sure that an account exists, with this password.
#[derive(Args)]
#[args(lenient)]
pub struct Present {
    name: String,
    #[arg(default = "localhost")]
    host: String,
    #[arg(flatten)]
    credentials: Credentials,
    /// The plug-in of a new account. Only for MySQL.
    #[arg(default = "mysql_native_password")]
    auth_plugin: String,
    #[arg(flatten)]
    connection: Connection,
}

impl Present {
    /// The end of the comment, if the account is as it should be.
    fn settled(&self, found: &Found) -> Result<Option<&'static str>> {
        let Credentials { secret, allow_passwordless, unix_socket, .. } = &self.credentials;
        if secret.is_empty() {
            let ending = if allow_passwordless.is_truthy() { " with passwordless login" } else { "" };
            return Ok(found.is_passwordless(is_true(unix_socket)).then_some(ending));
        }
        Ok(match found.has(secret)? {
            Some(false) => None,
            Some(true) if self.auth_plugin == NATIVE && given(&secret.password).is_some() => {
                Some(" with the desired password")
            }
            Some(true) if self.auth_plugin == NATIVE => Some(" with the desired password hash"),
            _ => Some(". Unable to verify password."),
        })
    }
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, host, credentials, .. } = self;
        let is_passwordless = credentials.secret.is_empty();
        let is_open = is_passwordless && is_true(&credentials.allow_passwordless);
        let by_socket = is_passwordless && is_true(&credentials.unix_socket);
        if is_passwordless && !is_open && !by_socket {
            return Ok(Outcome::failure(
                "Either password or password_hash must be specified, unless allow_passwordless is True",
            ));
        }
        let (account, client) =
            (Account { user: name.clone(), host: host.clone() }, credentials.secret.client(call.cx, &self.connection)?);
        let Some(found) = account.find(&client, &credentials.password_column)? else {
            let ways = [is_open.then_some(" with passwordless login"), by_socket.then_some(" using unix_socket")];
            let way: String = ways.into_iter().flatten().collect();
            let step = Step {
                pending: format!("User {name}@{host} is set to be added{way}"),
                done: format!("The user {name}@{host} has been added{way}"),
                failed: format!("Failed to create user {name}@{host}"),
                changes: map! { name => "Present" },
            };
            return take(step, call, || account.create(&client, credentials, &self.auth_plugin));
        };
        if let Some(ending) = self.settled(&found)? {
            return Ok(Outcome::success(format!("User {name}@{host} is already present{ending}")));
        }
        let (verb, done) = if is_passwordless { ("clear", "cleared") } else { ("change", "changed") };
        let step = Step {
            pending: format!("Password for user {name}@{host} is set to be {done}"),
            done: format!("Password for user {name}@{host} has been {done}"),
            failed: format!("Failed to {verb} password for user {name}@{host}"),
            changes: map! { name => "Updated" },
        };
        take(step, call, || account.change_password(&client, credentials, &found))
    }
}

/// Makes sure that there is no such account.
#[derive(Args)]
#[args(lenient)]
pub struct Absent {
    name: String,
    #[arg(default = "localhost")]
    host: String,
    #[arg(flatten)]
    connection: Connection,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, host, connection } = self;
        let (account, client) = (Account { user: name.clone(), host: host.clone() }, Client::new(call.cx, connection)?);
        if !account.exists(&client)? {
            return Ok(Outcome::success(format!("User {name}@{host} is not present, so it cannot be removed")));
        }
        let step = Step {
            pending: format!("User {name}@{host} is set to be removed"),
            done: format!("User {name}@{host} has been removed"),
            failed: format!("Failed to remove user {name}@{host}"),
            changes: map! { name => "Absent" },
        };
        step.take(call, || account.remove(&client))
    }
}
