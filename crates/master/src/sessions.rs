//! Sessions, and the one check that turns a sealed request into a proven sender.
//!
//! Sessions live in memory only, so nothing recorded before a restart can be replayed after it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rocksalt_core::{Error, FromValue, Map, MinionId, Result, Value};
use rocksalt_fleet::KeyState;
use rocksalt_wire::payload::bytes_of;
use rocksalt_wire::rsa::{PublicKey, clean_pem};
use rocksalt_wire::seal::{SymmetricKey, same_secret};

use crate::{Master, lock};

/// Every nonce of a session is remembered. After this many the session ends, and the minion signs in again.
const MAX_REQUESTS: usize = 4096;
const NONCE_BYTES: usize = 32;

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<MinionId, Arc<Session>>>);

pub struct Session {
    pub key: SymmetricKey,
    /// The accepted key that the session was given for.
    pem: String,
    started: Instant,
    /// The minion's `tok`, once verified: it never changes.
    token: OnceLock<Vec<u8>>,
    nonces: Mutex<HashSet<u64, RandomState>>,
}

/// A minion that has an accepted key, and has shown that it holds it. Only this module makes one.
#[derive(Clone)]
pub struct Proven {
    id: MinionId,
    session: Arc<Session>,
}

impl Proven {
    pub fn id(&self) -> &MinionId {
        &self.id
    }

    pub fn public_key(&self) -> Result<PublicKey> {
        PublicKey::from_pem(&self.session.pem)
    }
}

/// A request that has passed every check.
pub struct Opened {
    /// `None` for a request of version 2 that names nobody, which may only read files.
    pub sender: Option<Proven>,
    /// Without the fields that served the checks.
    pub load: Map,
    pub key: SymmetricKey,
    pub nonce: String,
}

impl Session {
    fn is_over(&self, master: &Master) -> bool {
        self.started.elapsed() > Duration::from_secs(master.number("publish_session"))
            || lock(&self.nonces).len() >= MAX_REQUESTS
    }

    fn is_new_nonce(&self, nonce: &str) -> bool {
        let mut nonces = lock(&self.nonces);
        let short = nonces.hasher().hash_one(nonce);
        nonces.insert(short)
    }

    fn check_token(&self, token: Option<&Value>) -> Result<()> {
        let token = token.and_then(bytes_of).ok_or_else(|| refused("it has no token"))?;
        if self.token.get().is_some_and(|known| same_secret(known, token)) {
            return Ok(());
        }
        if !PublicKey::from_pem(&self.pem)?.verifies_x931(b"salt", token) {
            return Err(refused("its token is not from the accepted key"));
        }
        self.token.get_or_init(|| token.to_vec());
        Ok(())
    }
}

fn refused(why: &str) -> Error {
    Error::invocation(why)
}

impl Sessions {
    /// All of a minion's processes share one session, so signing in again keeps it.
    pub fn begin(&self, master: &Master, id: &MinionId, pem: &str) -> Result<Arc<Session>> {
        let (mut sessions, pem) = (lock(&self.0), clean_pem(pem));
        if let Some(session) = sessions.get(id).filter(|session| session.pem == pem && !session.is_over(master)) {
            return Ok(Arc::clone(session));
        }
        let (token, nonces) = Default::default();
        let session = Arc::new(Session { key: SymmetricKey::generate()?, pem, started: Instant::now(), token, nonces });
        sessions.insert(id.clone(), Arc::clone(&session));
        Ok(session)
    }

    pub fn has(&self, id: &MinionId) -> bool {
        lock(&self.0).contains_key(id)
    }

    /// How many minions but this one have signed in.
    pub fn others_than(&self, id: &MinionId) -> usize {
        let sessions = lock(&self.0);
        sessions.len() - usize::from(sessions.contains_key(id))
    }

    pub fn forget_ended(&self, master: &Master, accepted: &HashSet<MinionId>) {
        lock(&self.0).retain(|id, session| accepted.contains(id) && !session.is_over(master));
    }

    /// The key is read for each request, so that removing it works at once, on any master.
    fn current(&self, master: &Master, id: &MinionId) -> Result<Arc<Session>> {
        let session = lock(&self.0).get(id).cloned().filter(|session| !session.is_over(master));
        let session = session.ok_or_else(|| refused("it has no session, and is to sign in"))?;
        match master.keys().find(id) {
            Ok(Some((KeyState::Accepted, pem))) if clean_pem(&pem) == session.pem => Ok(session),
            Ok(_) => {
                lock(&self.0).remove(id);
                Err(refused("its key is no longer accepted"))
            }
            Err(_) if master.cluster.as_ref().is_some_and(|cluster| cluster.was_just_in_touch()) => Ok(session),
            Err(error) => Err(error),
        }
    }

    pub fn open(&self, master: &Master, envelope: &Map, version: u64) -> Result<Opened> {
        let sealed = envelope.get("load").and_then(bytes_of).ok_or_else(|| refused("it has no load"))?;
        let unseal = |key: &SymmetricKey| match key.unseal(sealed, "")? {
            Some(Value::Map(load)) => Ok(load),
            _ => Err(refused("it is not sealed with the current key")),
        };
        let (sender, key, mut load) = if version >= 3 {
            let id = MinionId::new(envelope.str("id").unwrap_or_default())?;
            let session = self.current(master, &id)?;
            let load = unseal(&session.key)?;
            if load.str("id") != Some(&*id) {
                return Err(refused("it names another minion inside"));
            }
            session.check_token(load.get("tok"))?;
            (Some(Proven { id, session: Arc::clone(&session) }), session.key.clone(), load)
        } else {
            let key = master.jobs.fleet_key(master)?;
            let load = unseal(&key)?;
            (self.older_sender(master, &load)?, key, load)
        };
        let nonce = load
            .str("nonce")
            .filter(|nonce| nonce.len() == NONCE_BYTES)
            .ok_or_else(|| refused("it has no nonce"))?
            .to_owned();
        if sender.as_ref().is_some_and(|sender| !sender.session.is_new_nonce(&nonce)) {
            return Err(refused("it has been sent before"));
        }
        let (ttl, sent) = (master.number("request_server_ttl"), load.get("ts").and_then(i64::from_value).unwrap_or(0));
        if ttl > 0 && version >= 3 && jiff::Timestamp::now().as_second().saturating_sub(sent) > ttl.cast_signed() {
            return Err(refused("it is older than request_server_ttl"));
        }
        load.retain(|key, _| !matches!(key.as_str(), Some("nonce" | "tok" | "ts" | "sig")));
        Ok(Opened { sender, load, key, nonce })
    }

    /// Version 2 seals with the key that all minions share, and sends no token with a return.
    fn older_sender(&self, master: &Master, load: &Map) -> Result<Option<Proven>> {
        let by_claim = load.str("cmd") == Some("_return") && !master.config.flag("require_minion_sign_messages");
        let has_token = load.contains_key("tok");
        // The pillar's reply is encrypted for the id's own key, whoever asks.
        let Some(id) = load.str("id").filter(|_| has_token || by_claim || load.str("cmd") == Some("_pillar")) else {
            return Ok(None);
        };
        let id = MinionId::new(id)?;
        let session = self.current(master, &id)?;
        if has_token {
            session.check_token(load.get("tok"))?;
        }
        Ok(Some(Proven { id, session }))
    }
}
