//! Asking programs and servers, within a time limit, and reading what they answer as a secret.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rocksalt_core::{Arguments, Config, Dispatch, Error, IoContext, Map, Result, Source, Value, map};
pub use rocksalt_git::timed::*;
use rocksalt_pycompat::json;
use rocksalt_yaml::LoadOptions;

/// Salt's name for each setting of a PostgreSQL server, libpq's, and Salt's default.
const POSTGRES_SETTINGS: [(&str, &str, &str); 11] = [
    ("host", "host", "localhost"),
    ("port", "port", "5432"),
    ("db", "dbname", "salt"),
    ("user", "user", "salt"),
    ("pass", "password", "salt"),
    ("connect_timeout", "connect_timeout", ""),
    ("sslmode", "sslmode", ""),
    ("sslcert", "sslcert", ""),
    ("sslkey", "sslkey", ""),
    ("sslrootcert", "sslrootcert", ""),
    ("sslcrl", "sslcrl", ""),
];

pub fn is_master(opts: &Config) -> bool {
    opts.str("__role") == Some("master")
}

/// Salt's settings for a PostgreSQL server, under libpq's names.
pub fn postgres_address(setting: impl Fn(&str) -> Result<Option<String>>) -> Result<Vec<(&'static str, String)>> {
    let translated = POSTGRES_SETTINGS.into_iter().map(|(name, libpq_name, default)| {
        // Salt's manual shows `sslmode: None`, which YAML reads as text.
        let given = setting(name)?.filter(|text| !name.starts_with("ssl") || text != "None");
        Ok((libpq_name, given.unwrap_or(default.into())))
    });
    translated.collect()
}

/// `ask` has a thread, so that a silent database holds up no one else.
pub fn within<T: Send + 'static>(limit: Duration, ask: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, answer) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(ask()))).on("a thread")?;
    answer.recv_timeout(limit).map_err(|error| match error {
        RecvTimeoutError::Timeout => timed_out("the database", limit),
        RecvTimeoutError::Disconnected => Error::command("the database's answer could not be read"),
    })?
}

/// The id, if no shell or program can take it for anything but one word, however that is quoted.
pub fn plain_word(minion_id: &str) -> Result<&str> {
    let is_plain = |character: char| character.is_alphanumeric() || "._-@:+".contains(character);
    if minion_id.chars().all(is_plain) && minion_id.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
        return Ok(minion_id);
    }
    Err(Error::command(format!("the minion id {minion_id:?} is not safe in a command"))
        .hint("such an id starts with a letter or digit, and has only those and . _ - @ : +"))
}

/// Runs `http.query` for any status. Returns that and the body.
pub fn http(cx: &dyn Dispatch, url: &str, mut options: Map) -> Result<(i64, Vec<u8>)> {
    let limit = map! { "http_request_timeout" => time_limit(cx.opts()).as_secs_f64() };
    options.update(&map! { "status" => true, "raise_error" => false, "opts" => limit });
    let answer = cx.call("http.query", Arguments { positional: vec![url.into()], named: options })?;
    match (answer.get("error"), answer.get("status").and_then(Value::as_int), answer.get("body")) {
        (None, Some(status), Some(body)) => Ok((status, body.to_string().into_bytes())),
        (error, ..) => Err(Error::command(format!("{} does not answer: {}", server_of(url), Value::from(error)))),
    }
}

/// As much of an address as may be shown: its user, path and query can all hold a secret.
pub fn server_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}

/// Text that errors may point into but not show. `name` says where it is from.
pub fn secret_text(name: &str, bytes: Vec<u8>) -> Result<Arc<Source>> {
    Ok(Source::secret(name, rocksalt_core::text::decode(&bytes, name)?))
}

pub fn read_secret_text(opts: &Config, path: &str) -> Result<Arc<Source>> {
    secret_text(path, read_file(opts, path.as_ref())?)
}

pub fn read_file(opts: &Config, path: &std::path::Path) -> Result<Vec<u8>> {
    let (found, limit) = (path.metadata().on(path)?, opts.limits.text_bytes);
    if !found.is_file() || found.len() > limit as u64 {
        return Err(Error::command(format!("{} is not a regular file of at most {limit} bytes", path.display())));
    }
    std::fs::read(path).on(path)
}

pub fn text_or_bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|error| Value::bytes(error.into_bytes()), Value::from)
}

pub fn yaml(source: &Arc<Source>) -> Result<Value> {
    Ok(rocksalt_yaml::load(source, &LoadOptions::default())?)
}

pub fn json(source: &Arc<Source>) -> Result<Value> {
    Ok(json::loads_source(source).map_err(|error| error.diagnostic(source))?)
}
