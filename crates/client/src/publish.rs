//! The clear `publish` request.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use rocksalt_core::{Arguments, Config, Error, ErrorKind, FromValue, IoContext, Map, Result, Value, map};
use rocksalt_host::accounts;
use rocksalt_wire::payload;
use rocksalt_wire::zmtp::{Role, Socket};

use crate::{Target, external};

/// Salt's master asks for it even in a clear request.
const AUTH_VERSION: i64 = 3;
const MAX_REPLY_BYTES: usize = 64 << 20;
/// Longer than anyone waits, and short enough to add to a clock.
const MAX_SECONDS: f64 = 1e9;

#[derive(Clone, Debug)]
pub struct Request {
    pub target: Target,
    /// A name, or a list of them with a list of arguments for each.
    pub fun: Value,
    pub arg: Value,
    /// What the master passes on with the job, such as `metadata`.
    pub extras: Map,
    /// Their names, between commas.
    pub returners: String,
    /// Until minions that have not answered are asked whether they are at work.
    pub timeout: Duration,
    /// How long they have to say so.
    pub gather_timeout: Duration,
    /// How long the job stays on offer to minions that connect late, if not for `timeout`.
    pub queue_for: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Published {
    pub jid: String,
    pub minions: Vec<String>,
    /// Names in a list that have no accepted key.
    pub missing: Vec<String>,
}

/// A number of seconds from a setting or an argument, if it is above zero.
pub fn seconds(value: Option<&Value>) -> Option<Duration> {
    let number = value.and_then(f64::from_value).filter(|number| *number > 0.0);
    number.map(|number| Duration::from_secs_f64(number.min(MAX_SECONDS)))
}

impl Request {
    pub fn new(config: &Config, target: Target, function: &str, arguments: Arguments) -> Self {
        Self {
            target,
            fun: function.into(),
            arg: Self::flatten(arguments),
            extras: config
                .get(Config::REACTION_DEPTH)
                .map(|depth| (Config::REACTION_DEPTH, depth))
                .into_iter()
                .collect(),
            returners: String::new(),
            timeout: seconds(config.get("timeout")).unwrap_or(Duration::from_secs(5)),
            gather_timeout: seconds(config.get("gather_job_timeout")).unwrap_or_default(),
            queue_for: None,
        }
    }

    /// Arguments as they travel: the keywords are a marked map at the end.
    pub fn flatten(Arguments { mut positional, named }: Arguments) -> Value {
        if !named.is_empty() {
            let mut keywords = map! { "__kwarg__" => true };
            keywords.update(&named);
            positional.push(keywords.into());
        }
        positional.into()
    }

    /// Sends the job, and waits for no returns. `None` if the target means nobody.
    pub fn publish(&self, config: &Config) -> Result<Option<Published>> {
        let Target { tgt, tgt_type, delimiter } = &self.target;
        let offered = self.queue_for.unwrap_or(self.timeout);
        let mut kwargs = map! { "delimiter" => delimiter, "rocksalt_offer_seconds" => offered.as_secs_f64() };
        kwargs.update(&self.extras);
        kwargs.update(&external::credentials(config));
        let user = operator_name();
        let load = map! {
            "cmd" => "publish", "tgt" => tgt, "tgt_type" => tgt_type, "fun" => &self.fun, "arg" => &self.arg,
            "key" => key_of(config, &user), "ret" => &self.returners, "jid" => "", "kwargs" => kwargs, "user" => user,
        };
        read_reply(&exchange(config, load, None)?)
    }
}

/// Who is at work, as a job records it.
pub fn operator_name() -> String {
    let name = accounts::current_user().map(|user| user.name).unwrap_or_default();
    std::env::var("SUDO_USER").ok().filter(|_| name == "root").map_or(name, |name| format!("sudo_{name}"))
}

/// Read for each job, since the master makes new ones as it starts. It is for the master to refuse a missing one.
pub(crate) fn key_of(config: &Config, user: &str) -> String {
    let owner = if accounts::is_root() { config.str("user").unwrap_or("root") } else { user };
    std::fs::read_to_string(config.path("cachedir").join(format!(".{owner}_key"))).unwrap_or_default()
}

fn master_address(config: &Config) -> Result<SocketAddr> {
    let host = config.str("interface").unwrap_or("0.0.0.0").trim_matches(['[', ']']);
    let port = config.get("ret_port").and_then(u32::from_value).and_then(|port| u16::try_from(port).ok());
    let port = port.ok_or_else(|| Error::invocation("ret_port is not a port").at(config.span("ret_port")))?;
    let found = (host, port).to_socket_addrs().on(host)?.next();
    let mut address = found.ok_or_else(|| Error::invocation(format!("The interface '{host}' has no address")))?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok(address)
}

/// A request is never sent again: the job might then run twice. `patience` is for a reply that takes a job's time.
pub(crate) fn exchange(config: &Config, load: Map, patience: Option<Duration>) -> Result<Value> {
    let address = master_address(config)?;
    let timeout = seconds(config.get("publish_timeout")).unwrap_or(Duration::from_secs(30));
    let connected = Socket::connect(address, Role::Req, MAX_REPLY_BYTES, timeout);
    let mut socket = connected.on(address.to_string()).map_err(unreachable)?;
    let request = payload::pack(&map! { "enc" => "clear", "version" => AUTH_VERSION, "load" => load }.into());
    payload::unpack(&socket.request(&request, patience.unwrap_or(timeout)).map_err(|error| {
        if let Some(patience) = patience.filter(|_| error.kind() == std::io::ErrorKind::TimedOut) {
            let message = format!("The job has not ended within {} seconds, and goes on", patience.as_secs_f64());
            return Error::exception("SaltClientTimeout", message);
        }
        Error::exception("SaltClientError", "Salt request timed out. The master is not responding.")
            .cause(format!("{address}: {error}"))
            .hint("the job may have been sent all the same: see `salt-run jobs.list_jobs`")
    })?)
}

pub(crate) fn unreachable(error: Error) -> Error {
    let cause = error.message().to_owned();
    if error.kind() == ErrorKind::Exception("PermissionError") {
        return Error::exception("AuthenticationError", "Authentication error occurred.")
            .cause(cause)
            .hint("only root, the master's user and those in `publisher_acl` or `external_auth` may publish jobs");
    }
    Error::exception("SaltClientError", "The salt master could not be contacted. Is master running?").cause(cause)
}

/// The master's reason for a refusal, as the exception that it names.
pub(crate) fn refusal(reply: &Value) -> Error {
    let error = reply.get("error").unwrap_or(reply);
    let message = Some(error.get("message").unwrap_or(error)).filter(|message| message.is_truthy());
    let message = message.map_or("Authentication error occurred.".to_owned(), Value::to_string);
    // Unlike a refusal, a master that can't do its work makes the command fail.
    if error.get("name").is_some_and(|name| name == "SaltMasterError") {
        return Error::command(message);
    }
    let mut known = external::DENIALS.into_iter().chain([external::THROTTLED, "SaltInvocationError"]);
    let name = known.find(|known| error.get("name").is_some_and(|name| name == known));
    Error::exception(name.unwrap_or("PublishError"), message)
}

fn read_reply(reply: &Value) -> Result<Option<Published>> {
    let load = reply.get("load").ok_or_else(|| refusal(reply))?;
    let names = |key: &str| load.get(key).and_then(Vec::<String>::from_value).unwrap_or_default();
    let jid = load.get("jid").and_then(String::from_value);
    let published = jid.map(|jid| Published { jid, minions: names("minions"), missing: names("missing") });
    Ok(published.filter(|job| !job.minions.is_empty()))
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reply_of_over_64_mib_is_refused() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = u32::from(listener.local_addr().unwrap().port());
        std::thread::spawn(move || {
            let (mut stream, length) = (listener.accept()?.0, (64_u64 << 20) + 1);
            stream.write_all(&[&Role::Router.hello()[..], &[2], &length.to_be_bytes()].concat())?;
            io::copy(&mut stream, &mut io::sink())
        });
        let config = map! { "interface" => "127.0.0.1", "ret_port" => port }.into();
        let report = exchange(&config, Map::new(), None).unwrap_err().diagnostic().report(false);
        assert!(report.contains("a message of over 67108864 bytes"), "{report}");
    }
}
