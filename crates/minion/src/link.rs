//! Requests to a master, with signing in, sealing and retrying.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rocksalt_core::{
    Config, Diagnostic, Error, ErrorKind, FromValue, Map, MasterLink, PillarRequest, Result, Value, map,
};
use rocksalt_runtime::Reporter;
use rocksalt_wire::payload::{self, bytes_of};
use rocksalt_wire::rsa::PublicKey;
use rocksalt_wire::seal::{self, SymmetricKey};
use rocksalt_wire::zmtp::{Role, Socket};

use crate::sign_in::{self, Credentials, Identity};
use crate::{lock, masters, seconds};

pub const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// A socket that nobody reads can't answer heartbeats, so the master would drop an older one.
const REUSED_WITHIN: Duration = Duration::from_secs(8);

pub struct Link {
    config: Config,
    /// Each as `host:port`. The first that answers is used, until it fails.
    masters: Vec<String>,
    autosign_grains: Map,
    identity: OnceLock<Result<Identity>>,
    credentials: Mutex<Option<Arc<Credentials>>>,
    idle: Mutex<Vec<(SocketAddr, Instant, Socket)>>,
    /// Whether the daemon is connected to this master's job port.
    pub(crate) is_attached: AtomicBool,
}

impl Link {
    /// To the first of the configured masters that answers.
    pub fn to_any_master(config: &Config, grain: impl Fn(&str) -> Option<Value>) -> Result<Self> {
        Ok(Self::new(config, masters::groups(config)?.concat(), grain))
    }

    pub(crate) fn new(config: &Config, masters: Vec<String>, grain: impl Fn(&str) -> Option<Value>) -> Self {
        let named = config.get("autosign_grains").map(Value::one_or_many).unwrap_or_default();
        let autosign_grains = named.iter().map(|name| (name, grain(&name.to_string()))).collect();
        let (identity, credentials, idle, is_attached) = Default::default();
        Self { config: config.clone(), masters, autosign_grains, identity, credentials, idle, is_attached }
    }

    pub(crate) fn masters(&self) -> &[String] {
        &self.masters
    }

    pub(crate) fn identity(&self) -> Result<&Identity> {
        self.identity.get_or_init(|| Identity::load(&self.config)).as_ref().map_err(Error::clone)
    }

    pub(crate) fn credentials(&self) -> Option<Arc<Credentials>> {
        lock(&self.credentials).clone()
    }

    pub(crate) fn adopt(&self, credentials: Credentials) -> Arc<Credentials> {
        Arc::clone(lock(&self.credentials).insert(credentials.into()))
    }

    /// Tries each master once, starting with the present one. The error is the most telling of theirs.
    pub fn sign_in(&self) -> Result<()> {
        self.renew().map(drop)
    }

    pub(crate) fn renew(&self) -> Result<Arc<Credentials>> {
        let identity = self.identity()?;
        let (mut addresses, mut failure) = (Vec::new(), None);
        for master in &self.masters {
            match master.to_socket_addrs() {
                Ok(found) => addresses.extend(found),
                Err(error) => failure = Some(unreachable(master, &error)),
            }
        }
        let present = self.credentials().map(|credentials| credentials.address);
        addresses.sort_by_key(|address| Some(*address) != present);
        for address in addresses {
            let exchange = |load: Map| {
                let envelope = map! { "enc" => "clear", "load" => load, "version" => 3 };
                self.exchange(address, envelope, seconds(&self.config, "auth_timeout"))
            };
            match sign_in::sign_in(&self.config, identity, &self.autosign_grains, address, exchange) {
                Ok(credentials) => return Ok(self.adopt(credentials)),
                Err(error) if is_unreachable(&error) => failure = failure.or(Some(error)),
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.unwrap_or_else(|| Error::command("No master is configured")))
    }

    fn exchange(&self, address: SocketAddr, envelope: Map, timeout: Duration) -> Result<Value> {
        let mut idle = lock(&self.idle);
        idle.retain(|(to, since, socket)| *to == address && since.elapsed() < REUSED_WITHIN && is_open(socket));
        let reused = idle.pop().map(|(.., socket)| socket);
        drop(idle);
        let connect = || {
            Socket::connect(
                address,
                Role::Req,
                MAX_MESSAGE_BYTES,
                seconds(&self.config, "auth_timeout").max(Duration::from_secs(5)),
            )
        };
        let mut socket = reused.map_or_else(connect, Ok).map_err(|error| unreachable(&address, &error))?;
        let reply =
            socket.request(&payload::pack(&envelope.into()), timeout).map_err(|error| unreachable(&address, &error))?;
        lock(&self.idle).push((address, Instant::now(), socket));
        payload::unpack(&reply)
    }

    /// Sends a sealed request. `open` makes the reply's value of it, or `None` if the master wants a new sign-in.
    fn sealed<T>(&self, mut load: Map, open: impl Fn(&Credentials, &Value, &str) -> Result<Option<T>>) -> Result<T> {
        let (encryption, signing) = sign_in::algorithms(&self.config)?;
        let tries = self.config.get("request_channel_tries").and_then(u32::from_value).unwrap_or(3).max(2);
        let mut attempt = |credentials: &Credentials| {
            let (nonce, id) = (seal::nonce()?, self.config.id());
            load.update(&map! { "id" => id, "nonce" => &nonce, "ts" => jiff::Timestamp::now().as_second(), "tok" => Value::bytes(&credentials.token[..]) });
            let envelope = map! {
                "enc" => "aes", "version" => 3, "id" => id, "enc_algo" => encryption.encryption_name(), "sig_algo" => signing.signing_name(),
                "load" => Value::bytes(credentials.session_key.seal(&load.clone().into(), "")?),
            };
            open(
                credentials,
                &self.exchange(credentials.address, envelope, seconds(&self.config, "request_channel_timeout"))?,
                &nonce,
            )
        };
        let (mut known, mut failure) = (self.credentials(), None);
        for turn in 1..=tries {
            match known.take().map_or_else(|| self.renew(), Ok).and_then(|credentials| attempt(&credentials)) {
                Ok(Some(reply)) => return Ok(reply),
                Ok(None) => {}
                // The master may be restarting.
                Err(error) if is_unreachable(&error) && turn < tries => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(500..1500) * u64::from(turn)));
                    failure = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        Err(failure.unwrap_or_else(|| {
            Error::exception("AuthenticationError", "The master does not take this minion's requests")
        }))
    }

    /// The pillar comes under a key of its own, wrapped for us and signed with our nonce.
    fn open_pillar(&self, credentials: &Credentials, reply: &Value, nonce: &str) -> Result<Option<Value>> {
        let field = |from: &Value, name: &str| from.get(name).and_then(bytes_of).map(<[u8]>::to_vec);
        let (Some(wrapped), Some(sealed)) = (field(reply, "key"), field(reply, "pillar")) else { return Ok(None) };
        let identity = self.identity()?;
        let signed = SymmetricKey::from_text(&identity.key.decrypt(&wrapped, identity.encryption)?)?
            .unseal(&sealed, "")?
            .unwrap_or_default();
        let (data, signature) = (field(&signed, "data").unwrap_or_default(), field(&signed, "sig").unwrap_or_default());
        let forged = || {
            Error::exception(
                "AuthenticationError",
                "The pillar is not from our master, or not the reply to this request",
            )
        };
        if !PublicKey::from_pem(&credentials.master_pem)?.verifies(&data, &signature, identity.signing) {
            return Err(forged());
        }
        let inner = payload::unpack(&data)?;
        let is_ours = field(&inner, "key") == Some(wrapped) && inner.get("nonce").is_some_and(|given| given == nonce);
        inner.get("pillar").filter(|_| is_ours).cloned().map(Some).ok_or_else(forged)
    }
}

impl MasterLink for Link {
    fn request(&self, command: &str, mut load: Map) -> Result<Value> {
        load.insert("cmd", command);
        self.sealed(load, |credentials, reply, nonce| {
            credentials.session_key.unseal(bytes_of(reply).unwrap_or_default(), nonce)
        })
    }

    fn pillar(&self, grains: Map, request: &PillarRequest) -> Result<Map> {
        let mut load = map! {
            "cmd" => "_pillar", "ver" => "2", "grains" => grains, "saltenv" => request.saltenv.clone(), "pillarenv" => request.pillarenv.clone(),
            "pillar_override" => request.overrides.clone(), "extra_minion_data" => extra_minion_data(&self.config),
            "ext" => (!request.ext.is_empty()).then(|| request.ext.clone()), "clean_cache" => request.clean_cache,
        };
        load.extend(self.config.flag(Reporter::STRICT).then_some((Reporter::STRICT, true)));
        let errors = match self.sealed(load, |credentials, reply, nonce| self.open_pillar(credentials, reply, nonce)) {
            Ok(Value::Map(pillar)) if !pillar.flag("_errors") => return Ok(pillar),
            Ok(other) => other.get("_errors").cloned().unwrap_or("The master sent no pillar".into()),
            Err(error) => error.message().into(),
        };
        Err(pillar_failure(errors.one_or_many()))
    }
}

/// The settings that `pass_to_ext_pillars` lists, each at its own path.
fn extra_minion_data(config: &Config) -> Map {
    let mut data = Map::new();
    for path in config.get("pass_to_ext_pillars").map(Value::one_or_many).unwrap_or_default() {
        if let Some(part) = rocksalt_core::data::branch(config, &path.to_string()) {
            rocksalt_core::merge::update(&mut data, &part, true);
        }
    }
    data
}

pub fn pillar_failure(errors: &[Value]) -> Error {
    let lines: Vec<String> = errors.iter().map(Value::to_string).collect();
    let message = format!("Pillar failed to render with the following messages:\n{}", lines.join("\n"));
    Error::new(ErrorKind::Pillar, Diagnostic::error("pillar-failed", message)).with_info(lines)
}

const UNREACHABLE: &str = "SaltReqTimeoutError";

pub fn unreachable(master: &dyn std::fmt::Display, error: &io::Error) -> Error {
    Error::exception(UNREACHABLE, format!("The master at {master} does not answer: {error}"))
}

pub fn is_unreachable(error: &Error) -> bool {
    error.kind() == ErrorKind::Exception(UNREACHABLE)
}

/// A master that has restarted has closed its end.
fn is_open(socket: &Socket) -> bool {
    let stream = socket.stream();
    let peeked = stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0]));
    stream.set_nonblocking(false).is_ok() && peeked.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}
