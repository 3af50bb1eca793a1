//! `_auth`: deciding on a minion's key, and handing an accepted minion the keys for its requests and jobs.

use std::sync::Mutex;

use rocksalt_core::{Map, MinionId, Result, Value, map, version};
use rocksalt_fleet::{KeyState, identity};
use rocksalt_pycompat::hashlib;
use rocksalt_wire::payload::{self, bytes_of};
use rocksalt_wire::rsa::{Hash, PublicKey, clean_pem};

use crate::requests::Algorithms;
use crate::{Master, autosign, lock};

/// Anyone may knock, and each knock is a file.
const MAX_PENDING: usize = 20_000;
const MAX_PEM_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Accept,
    Pend,
    Reject,
    /// The id has another key.
    Deny,
    Full,
}

pub fn sign_in(master: &Master, load: &Map) -> Result<Value> {
    let Algorithms { encryption, signing } = match Algorithms::of(load) {
        Ok(algorithms) => algorithms,
        Err(complaint) => return Ok(map! { "enc" => "clear", "load" => map! { "ret" => complaint } }.into()),
    };
    let pem = load.str("pub").filter(|pem| pem.len() <= MAX_PEM_BYTES).unwrap_or_default().trim();
    let candidate =
        MinionId::new(load.str("id").unwrap_or_default()).and_then(|id| Ok((PublicKey::from_pem(pem)?, id)));
    let mut reply = match candidate {
        Err(error) => {
            log::warn!("A sign-in is refused: {error}");
            map! { "ret" => false }
        }
        Ok((key, id)) => match announced(master, &id, pem, load, decide(master, &id, pem, load)?) {
            Verdict::Accept => welcome(master, &id, &key, load, Algorithms { encryption, signing })?,
            Verdict::Pend => map! { "ret" => true },
            Verdict::Full => map! { "ret" => "full" },
            Verdict::Reject | Verdict::Deny => map! { "ret" => false },
        },
    };
    reply.insert("nonce", load.get("nonce").filter(|nonce| bytes_of(nonce).is_some_and(|nonce| nonce.len() <= 64)));
    let packed = payload::pack(&reply.into());
    let signature = Value::bytes(master.key.sign(&packed, signing)?);
    Ok(map! { "enc" => "clear", "load" => Value::bytes(packed), "sig" => signature }.into())
}

fn decide(master: &Master, id: &MinionId, pem: &str, load: &Map) -> Result<Verdict> {
    // Two keys that come at once under one id must not both be the first.
    static DECIDING: Mutex<()> = Mutex::new(());
    let _turn = lock(&DECIDING);
    loop {
        if let Some(verdict) = try_to_decide(master, id, pem, load)? {
            return Ok(verdict);
        }
    }
}

/// `None` if another master has just filed a key under this id.
fn try_to_decide(master: &Master, id: &MinionId, pem: &str, load: &Map) -> Result<Option<Verdict>> {
    let (config, keys, limit) = (&master.config, master.keys(), master.number("max_minions"));
    let known = keys.find(id)?.map(|(state, known)| (state, clean_pem(&known) == clean_pem(pem)));
    let file_as = |state, verdict| match known {
        Some(_) => keys.put(state, id, pem).map(|()| Some(verdict)),
        None => keys.put_first(state, id, pem).map(|is_first| is_first.then_some(verdict)),
    };
    match known {
        _ if limit > 0 && master.sessions.others_than(id) as u64 >= limit => Ok(Some(Verdict::Full)),
        Some((KeyState::Accepted, true)) => Ok(Some(Verdict::Accept)),
        _ if config.flag("open_mode") => file_as(KeyState::Accepted, Verdict::Accept),
        Some((KeyState::Rejected, _)) => Ok(Some(Verdict::Reject)),
        Some((_, false)) if keys.read(KeyState::Denied, id)?.is_some_and(|denied| denied.trim() == pem) => {
            Ok(Some(Verdict::Deny))
        }
        Some((_, false)) => file_as(KeyState::Denied, Verdict::Deny),
        _ if autosign::rejects(config, id) => file_as(KeyState::Rejected, Verdict::Reject),
        _ if autosign::accepts(config, id, load.get("autosign_grains")) => file_as(KeyState::Accepted, Verdict::Accept),
        Some(_) => Ok(Some(Verdict::Pend)),
        None if keys.list(KeyState::Pending)?.len() >= MAX_PENDING => Ok(Some(Verdict::Full)),
        None => file_as(KeyState::Pending, Verdict::Pend),
    }
}

/// Tells the log and the event bus.
fn announced(master: &Master, id: &MinionId, pem: &str, load: &Map, verdict: Verdict) -> Verdict {
    let (act, level, why) = match verdict {
        Verdict::Accept => ("accept", log::Level::Info, "is accepted"),
        Verdict::Pend => ("pend", log::Level::Info, "is pending: `salt-key -a` accepts it"),
        Verdict::Reject => ("reject", log::Level::Info, "is refused: its key is rejected"),
        Verdict::Deny => ("denied", log::Level::Error, "is denied: the master has another key for this id"),
        Verdict::Full => ("full", log::Level::Warn, "is refused: max_minions is reached, or too many keys are pending"),
    };
    master.bus.metrics.count_sign_in(act);
    log::log!(level, "The sign-in of {id} {why}");
    if master.config.flag("auth_events") {
        let mut data = map! { "result" => matches!(verdict, Verdict::Accept | Verdict::Pend), "act" => act, "id" => id, "pub" => pem };
        let with_grains = master
            .config
            .get("auth_events_autosign_grains")
            .is_some_and(|acts| acts.one_or_many().contains(&act.into()));
        data.extend(load.get("autosign_grains").filter(|_| with_grains).map(|grains| ("autosign_grains", grains)));
        master.bus.fire("salt/auth", data);
    }
    verdict
}

fn welcome(master: &Master, id: &MinionId, key: &PublicKey, load: &Map, algorithms: Algorithms) -> Result<Map> {
    let wrap = |secret: &[u8], hash: Hash| key.encrypt(secret, hash).map(Value::bytes);
    let session = master.sessions.begin(master, id, load.str("pub").unwrap_or_default())?;
    let (fleet_key, hash) = (master.jobs.fleet_key(master)?.text(), algorithms.encryption);
    let mut reply = map! {
        "enc" => "pub",
        "pub_key" => clean_pem(&master.key.pem()?),
        "publish_port" => master.config.get("publish_port"),
        "aes" => wrap(fleet_key.as_bytes(), hash)?,
        "session" => wrap(session.key.text().as_bytes(), hash)?,
        "sig" => Value::bytes(vouch_for(master, &fleet_key)?),
        "rocksalt" => version::ROCKSALT,
        "rocksalt_signs_jobs" => master.config.flag("sign_pub_messages"),
    };
    let cluster = master.cluster.as_ref().map(|cluster| cluster.name(&master.config)).transpose()?;
    reply.extend(cluster.map(|name| ("rocksalt_cluster", name)));
    reply.extend(
        identity::public_key_signature(&master.config, &master.key, algorithms.signing)?
            .map(|signature| ("pub_sig", signature)),
    );
    // A token that was wrapped for another master is left out, and the minion says so.
    if let Some(token) = load.get("token").and_then(bytes_of).and_then(|token| master.key.decrypt(token, hash).ok()) {
        reply.insert("token", wrap(&token, hash)?);
    }
    Ok(reply)
}

/// The master's signature on the fleet's key, which is the same for every minion.
fn vouch_for(master: &Master, fleet_key: &str) -> Result<Vec<u8>> {
    static LAST: Mutex<(String, Vec<u8>)> = Mutex::new((String::new(), Vec::new()));
    let (digest, mut last) = (hashlib::hexdigest("sha256", fleet_key.as_bytes())?, lock(&LAST));
    if last.0 != digest {
        *last = (digest.clone(), master.key.sign_x931(digest.as_bytes())?);
    }
    Ok(last.1.clone())
}
