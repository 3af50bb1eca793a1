//! Reading a request: its headers, its token and its body.

use std::net::IpAddr;

use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::http::request::Parts;
use rocksalt_core::args::typed;
use rocksalt_core::{Map, Value};
use rocksalt_pycompat::json;
use rocksalt_pycompat::url::unquote_plus;

use crate::reply::Refusal;

pub const COOKIE: &str = "session_id";
pub const TOKEN_HEADER: &str = "x-auth-token";

pub struct Incoming {
    pub head: Parts,
    pub peer: IpAddr,
    pub body: Bytes,
}

impl Incoming {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn token(&self) -> Option<&str> {
        let in_cookie = || {
            let cookies = self.header("cookie")?.split(';').filter_map(|cookie| cookie.trim().split_once('='));
            cookies.filter(|(name, _)| *name == COOKIE).map(|(_, value)| value.trim_matches('"')).next()
        };
        self.header(TOKEN_HEADER).or_else(in_cookie)
    }

    pub fn query(&self) -> Map {
        fields(self.head.uri.query().unwrap_or_default())
    }

    pub fn text(&self) -> Result<&str, Refusal> {
        str::from_utf8(&self.body).map_err(|_| Refusal::bad("The body is not UTF-8"))
    }

    /// The body as data, which may take `limit` bytes too. `None` if it is empty.
    pub fn data(&self, limit: usize) -> Result<Value, Refusal> {
        let text = self.text()?;
        let kind = self.header("content-type").and_then(|kind| kind.split(';').next()).unwrap_or_default();
        // A parser's complaint may quote a password.
        let data = match &*kind.trim().to_ascii_lowercase() {
            _ if text.is_empty() => Value::None,
            "application/x-www-form-urlencoded" => form(text).into(),
            "application/json" => json::loads(text).map_err(|_| Refusal::bad("Invalid JSON document"))?,
            "application/x-yaml" | "application/yaml" | "text/yaml" => {
                rocksalt_yaml::load_str(text).map_err(|_| Refusal::bad("Invalid YAML document"))?
            }
            "text/plain" => json::loads(text).unwrap_or_else(|_| text.into()),
            _ => return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, "Content type not supported")),
        };
        check_size(&data, limit).map(|()| data)
    }

    /// What Salt calls lowstates: one dictionary, or a list of them.
    pub fn commands(&self, limit: usize) -> Result<Vec<Map>, Refusal> {
        let data = self.data(limit)?;
        let commands: Option<Vec<_>> = data.one_or_many().iter().map(|command| command.as_map().cloned()).collect();
        commands.filter(|_| !data.is_none()).ok_or_else(|| Refusal::bad("Lowstates must be a list"))
    }
}

/// Aliases let a little YAML stand for a lot of data.
pub fn check_size(data: &Value, limit: usize) -> Result<(), Refusal> {
    fn left_after(value: &Value, bytes: usize) -> Option<usize> {
        let left = bytes.checked_sub(1)?;
        match value {
            Value::Str(text) => bytes.checked_sub(text.len().max(1)),
            Value::Bytes(raw) => left.checked_sub(raw.len()),
            Value::BigInt(number) => left.checked_sub(number.bits() as usize / 8),
            Value::List(items) | Value::Tuple(items) | Value::Set(items) => {
                items.iter().try_fold(left, |left, item| left_after(item, left))
            }
            Value::Map(entries) => {
                entries.keys().chain(entries.values()).try_fold(left, |left, item| left_after(item, left))
            }
            _ => Some(left),
        }
    }
    left_after(data, limit).map(drop).ok_or_else(|| Refusal::too_large(limit))
}

/// A field that is given again makes a list, and an empty one does not count.
fn fields(text: &str) -> Map {
    let mut fields = Map::new();
    for (name, value) in
        text.split('&').filter_map(|field| field.split_once('=')).filter(|(_, value)| !value.is_empty())
    {
        let (name, value) = (unquote_plus(name), Value::from(unquote_plus(value)));
        match fields.get_mut(&name) {
            Some(Value::List(values)) => values.push(value),
            Some(first) => *first = vec![first.clone(), value].into(),
            None => drop(fields.insert(name, value)),
        }
    }
    fields
}

/// Only a job's arguments are typed, as they are on a command line.
fn form(text: &str) -> Map {
    let (mut fields, typed) = (fields(text), |value: &Value| value.as_str().map_or_else(|| value.clone(), typed));
    if let Some(keywords) = fields.get_mut("kwarg") {
        *keywords = typed(keywords);
    }
    if let Some(arguments) = fields.get_mut("arg") {
        *arguments = arguments.one_or_many().iter().map(typed).collect();
    }
    fields
}
