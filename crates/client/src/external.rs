//! The master's commands for a user of `external_auth`.

use std::net::IpAddr;
use std::time::Duration;

use rocksalt_core::{Arguments, Config, Error, Map, Result, Value, map};

use crate::publish::{exchange, key_of, refusal};
use crate::{operator_name, seconds};

/// The exceptions by which the master turns a user away.
pub const DENIALS: [&str; 5] = [
    "AuthenticationError",
    "AuthorizationError",
    "EauthAuthenticationError",
    "TokenAuthenticationError",
    "UserAuthenticationError",
];
/// The one for too many failed logins.
pub const THROTTLED: &str = "TooManyLoginsError";
const CREDENTIALS: &str = "rocksalt_credentials";

/// From now on, all that is asked with `config` is asked with a `token`, or `eauth`, `username` and `password`.
pub fn act_as(config: &mut Config, credentials: Map) {
    config.insert(CREDENTIALS, credentials);
}

pub(crate) fn credentials(config: &Config) -> Map {
    config.get(CREDENTIALS).and_then(Value::as_map).cloned().unwrap_or_default()
}

/// To go with a password that has come from `origin`, against which a failure is to count.
pub fn passed_on_from(config: &Config, origin: IpAddr) -> Map {
    map! { "rocksalt_origin" => origin.to_string(), "rocksalt_key" => key_of(config, &operator_name()) }
}

/// How long to wait for a runner.
pub fn patience(config: &Config) -> Duration {
    seconds(config.get("rest_timeout")).unwrap_or(Duration::from_secs(300))
}

fn ask(config: &Config, mut load: Map, patience: Option<Duration>) -> Result<Value> {
    load.update(&credentials(config));
    let reply = exchange(config, load, patience)?;
    if reply.get("error").is_some() { Err(refusal(&reply)) } else { Ok(reply) }
}

/// Logs in with the password of [`act_as`]. `seconds` is how long the token should last.
pub fn make_token(config: &Config, seconds: Option<&Value>) -> Result<Map> {
    let mut load = map! { "cmd" => "mk_token" };
    load.extend(seconds.map(|seconds| ("token_expire", seconds)));
    let refused = || Error::exception("EauthAuthenticationError", "Could not authenticate using provided credentials");
    ask(config, load, None)?.as_map().filter(|token| token.contains_key("token")).cloned().ok_or_else(refused)
}

/// What the master knows of a token that is good. Its `auth_list` has the rules as they are now.
pub fn read_token(config: &Config, token: &str) -> Result<Option<Map>> {
    let reply = ask(config, map! { "cmd" => "get_token", "token" => token, "rocksalt_rules" => true }, None)?;
    Ok(reply.as_map().filter(|record| !record.is_empty()).cloned())
}

/// Returns whether there was such a token.
pub fn revoke_token(config: &Config, token: &str) -> Result<bool> {
    Ok(ask(config, map! { "cmd" => "rm_token", "token" => token }, None)?.is_truthy())
}

/// Has the master run a function of the `client` `runner` or `wheel`. The reply has the job's `tag` and `jid`. With
/// `patience` to wait for its end, it also has its report in `data`, and its `status`.
pub fn call_on_master(
    config: &Config,
    client: &str,
    function: &str,
    Arguments { positional, named }: Arguments,
    patience: Option<Duration>,
) -> Result<Map> {
    let mut load = map! { "cmd" => client, "fun" => function, "rocksalt_wait" => patience.is_some() };
    let arguments = map! { "arg" => positional, "kwarg" => named };
    load.update(&if client == "runner" {
        map! { "kwarg" => arguments }
    } else {
        arguments
    });
    let reply = ask(config, load, patience)?;
    reply.as_map().filter(|job| job.contains_key("tag")).cloned().ok_or_else(|| refusal(&reply))
}
