//! Publishing jobs, and the fleet's key that seals them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use rocksalt_core::store::Job;
use rocksalt_core::{Config, Error, ErrorKind, FromValue, Jid, Map, MinionId, Result, Value, map};
use rocksalt_fleet::{Selection, identity};
use rocksalt_runtime::Reporter;
use rocksalt_wire::events::Event;
use rocksalt_wire::seal::SymmetricKey;
use rocksalt_wire::{payload, zmtp};

use crate::fanout::Fanout;
use crate::operators::{LISTENER, Operator, Permit, limited_user_of};
use crate::{Master, lock, salt_jobs};

/// Jobs whose returns are checked without asking the store.
const RECENT_JOBS: usize = 256;
/// More minions than this would flood the bus with the states that they are running.
const MOST_WATCHED: usize = 100;
/// What a job takes over from the `kwargs` of its publish.
const PASSED_ON: [&str; 8] =
    ["master_id", "id", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts", "start_event"];

pub struct Jobs {
    pub subscribers: Fanout<()>,
    /// The fleet's key, and the serial of the last job sealed with it.
    key: Mutex<(SymmetricKey, i64)>,
    recent: Mutex<VecDeque<Arc<Known>>>,
}

/// What checking a return takes.
pub struct Known {
    jid: Jid,
    pub tgt: Value,
    /// Empty for a job that is known only from its returns.
    pub tgt_type: String,
    /// The user of `publisher_acl` who started it.
    pub limited_user: Option<String>,
    pub started: Instant,
}

impl Jobs {
    pub fn new() -> Result<Self> {
        Ok(Self {
            subscribers: Fanout::default(),
            key: Mutex::new((SymmetricKey::generate()?, 0)),
            recent: Mutex::default(),
        })
    }

    pub fn fleet_key(&self, master: &Master) -> Result<SymmetricKey> {
        self.with_key(master, |(key, _)| Ok(key.clone()))
    }

    /// For when a key was removed from the shared store.
    pub fn change_key(&self) -> Result<()> {
        renew(&mut lock(&self.key))
    }

    /// `salt-key` asks for a new key by leaving a file, which is looked for before each use.
    fn with_key<T>(&self, master: &Master, work: impl FnOnce(&mut (SymmetricKey, i64)) -> Result<T>) -> Result<T> {
        let mut key = lock(&self.key);
        if std::fs::remove_file(master.config.path("cachedir").join(".dfn")).is_ok() {
            renew(&mut key)?;
        }
        work(&mut key)
    }

    /// Under the key's lock, since minions drop a job whose serial does not rise.
    pub fn broadcast(&self, master: &Master, mut load: Map) -> Result<()> {
        self.with_key(master, |(key, serial)| {
            *serial += 1;
            load.insert("serial", *serial);
            load.remove(LISTENER);
            let (sealed, hash) = (key.seal(&load.into(), "")?, identity::signing_hash(&master.config));
            let mut envelope = map! { "enc" => "aes" };
            if master.config.flag("sign_pub_messages") {
                envelope.update(
                    &map! { "sig_algo" => hash.signing_name(), "sig" => Value::bytes(master.key.sign(&sealed, hash)?) },
                );
            }
            envelope.insert("load", Value::bytes(sealed));
            let frames: [&[u8]; 2] = [b"broadcast", &payload::pack(&envelope.into())];
            self.subscribers
                .send(|()| true, || zmtp::message(&frames[usize::from(!master.config.flag("zmq_filtering"))..]).into());
            Ok(())
        })
    }

    /// Salt's batches send one id to one group of minions after another, and any of them may answer such a repeat.
    pub fn remember(&self, jid: &Jid, load: &Map, limited_user: Option<String>, is_repeat: bool) -> Arc<Known> {
        let tgt_type =
            load.str("tgt_type").filter(|_| !is_repeat && !load.flag("recovered")).unwrap_or_default().to_owned();
        let known = Arc::new(Known {
            jid: jid.clone(),
            tgt: load.get("tgt").cloned().unwrap_or_default(),
            tgt_type,
            limited_user,
            started: Instant::now(),
        });
        let mut recent = lock(&self.recent);
        recent.truncate(RECENT_JOBS);
        recent.push_front(Arc::clone(&known));
        known
    }

    pub fn find(&self, master: &Master, jid: &Jid) -> Result<Option<Arc<Known>>> {
        if let Some(known) = lock(&self.recent).iter().find(|known| known.jid == *jid) {
            return Ok(Some(Arc::clone(known)));
        }
        Ok(master.store.job(jid)?.map(|job| self.remember(jid, &job.load, limited_user_of(&job.load), false)))
    }
}

fn renew(key: &mut (SymmetricKey, i64)) -> Result<()> {
    log::info!("Changing the fleet's key, since a minion's was removed");
    *key = (SymmetricKey::generate()?, 0);
    Ok(())
}

pub fn refusal(name: &str, message: &str) -> Value {
    map! { "error" => map! { "name" => name, "message" => message } }.into()
}

/// Sends a job, if the operator's rules allow it. The reply has a `load` or an `error`.
pub fn publish_as(master: &Master, request: &Map, extra: &Map, operator: &Operator) -> Result<Value> {
    let mut load = job_load(master, request, extra, operator);
    let (tgt, tgt_type) =
        (load.get("tgt").cloned().unwrap_or_default(), load.str("tgt_type").unwrap_or_default().to_owned());
    let selection = match master.roster().select(&tgt, &tgt_type, load.str("delimiter").unwrap_or(":")) {
        Ok(selection) => selection,
        Err(error) if error.kind() == ErrorKind::Command => {
            return Ok(refusal("SaltMasterError", &format!("The job is not sent, as the store has failed: {error}")));
        }
        Err(error) => return Ok(refusal("SaltInvocationError", &format!("The target can't be resolved: {error}"))),
    };
    match operator.permit(master.roster(), &load, &selection.minions) {
        Permit::Nobody => {
            log::warn!("{} may not run {} on {tgt}", operator.name, load.get("fun").unwrap_or(&Value::None));
            return Ok(refusal("AuthorizationError", "Authorization error occurred."));
        }
        // Minions match for themselves, and one that the master did not expect must not.
        Permit::Those => {
            load.update(&map! { "tgt" => selection.minions.iter().collect::<Value>(), "tgt_type" => "list" })
        }
        Permit::Anyone => {}
    }
    let reply = if selection.minions.is_empty() {
        let error = format!("Master could not resolve minions for target {tgt}");
        map! { "jid" => (), "minions" => Vec::<Value>::new(), "error" => error }
    } else {
        let is_watched = extra.flag("rocksalt_progress") && selection.minions.len() <= MOST_WATCHED;
        load.extend(is_watched.then_some(("rocksalt_progress", true)));
        load.extend(extra.flag(Reporter::STRICT).then_some((Reporter::STRICT, true)));
        let seconds = extra.get("rocksalt_offer_seconds").and_then(f64::from_value);
        match start(master, load, request.str("jid"), &selection, seconds, operator) {
            Ok(reply) => reply,
            Err(error) => return Ok(refusal("SaltMasterError", error.message())),
        }
    };
    Ok(map! { "enc" => "clear", "load" => reply }.into())
}

/// Has minions run a function for the master itself.
pub fn send_own(master: &Master, minions: Vec<MinionId>, function: &str) -> Result<()> {
    let request = map! { "fun" => function, "tgt" => minions.iter().collect::<Value>(), "tgt_type" => "list" };
    let (operator, seconds) = (Operator::master(&master.config), master.number("timeout") as f64);
    let load = job_load(master, &request, &Map::new(), &operator);
    start(master, load, None, &Selection { minions, missing: Vec::new() }, Some(seconds), &operator).map(drop)
}

fn job_load(master: &Master, request: &Map, extra: &Map, operator: &Operator) -> Map {
    let mut load = map! { "fun" => "", "arg" => Vec::<Value>::new(), "tgt" => "", "ret" => "", "tgt_type" => "glob" };
    load.extend(
        ["fun", "arg", "tgt", "ret", "tgt_type", "to"].into_iter().filter_map(|key| Some((key, request.get(key)?))),
    );
    load.extend(master.config.get("master_id").map(|id| ("master_id", id)));
    for (key, value) in PASSED_ON.into_iter().filter_map(|key| Some((key, extra.get(key)?))) {
        if key == "metadata" || operator.may_steer_jobs() {
            load.insert(key, value);
        } else if value.is_truthy() {
            log::warn!("{} may not give a job `{key}`, so it goes without", operator.name);
        }
    }
    load.extend(
        extra
            .str("delimiter")
            .filter(|delimiter| !matches!(*delimiter, "" | ":"))
            .map(|delimiter| ("delimiter", delimiter)),
    );
    load.extend(extra.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    load.insert("user", &operator.name);
    crate::returners::name_external_cache(&master.config, &mut load);
    load
}

/// Stores a job, announces it and sends it.
fn start(
    master: &Master,
    mut load: Map,
    jid: Option<&str>,
    selection: &Selection,
    seconds: Option<f64>,
    operator: &Operator,
) -> Result<Map> {
    let given = jid.filter(|jid| !jid.is_empty());
    let jid = given.map_or_else(|| Ok(Jid::generate()), Jid::new)?;
    load.insert("jid", &jid);
    // Our own commands always say for how long a job is offered.
    if seconds.is_none() {
        salt_jobs::record(&master.config, &jid, &load, &selection.minions)
            .unwrap_or_else(|error| log::error!("{error}"));
    }
    let offered = seconds.or(load.get("to").and_then(f64::from_value)).unwrap_or(master.number("timeout") as f64);
    let span = SignedDuration::try_from_secs_f64(offered).ok();
    let offered_until = span.and_then(|span| Timestamp::now().checked_add(span).ok());
    let job = Job {
        jid: jid.clone(),
        load: operator.noted_in(load.clone()),
        minions: selection.minions.clone(),
        offered_until,
    };
    let reply = map! { "jid" => &jid, "minions" => selection.minions.iter().collect::<Value>(), "missing" => selection.missing.clone() };
    let mut announcement: Map =
        ["tgt_type", "tgt", "user", "fun", "arg"].into_iter().map(|key| (key, load.get(key))).collect();
    announcement.update(&reply);
    let events = [("new", announcement), ("publish", load.clone())]
        .map(|(stage, data)| Event::new(format!("salt/job/{jid}/{stage}"), data));
    let limited_user = operator.limited_user();
    let may_repeat = given.is_some() && !operator.is_limited;
    let is_sent = match &master.cluster {
        Some(cluster) => cluster.publish(&job, &events, limited_user, may_repeat)?,
        None => send_alone(master, &job, &events, limited_user, may_repeat)?,
    };
    match (is_sent, given) {
        (true, _) => {
            let function = load.get("fun").unwrap_or(&Value::None);
            log::info!("User {} Published command {function} with jid {jid}", operator.name);
            Ok(reply)
        }
        (false, Some(_)) => Err(Error::command(format!("The job id {jid} is taken"))),
        // Another master has made the same id, in the same microsecond.
        (false, None) => start(master, load, None, selection, seconds, operator),
    }
}

/// `false` if the job's id is taken, unless it `may_repeat`.
fn send_alone(
    master: &Master,
    job: &Job,
    events: &[Event],
    limited_user: Option<&str>,
    may_repeat: bool,
) -> Result<bool> {
    // The job may be the one that clears a full disk.
    let unrecorded = |error| log::error!("The job {} is sent, but not recorded: {error}", job.jid);
    let is_repeat = !master.store.add_job(job).map_err(unrecorded).unwrap_or(true);
    if is_repeat && !may_repeat {
        return Ok(false);
    }
    master.jobs.remember(&job.jid, &job.load, limited_user.map(String::from), is_repeat);
    events.iter().for_each(|event| master.bus.pass_on(event, limited_user));
    master.jobs.broadcast(master, job.load.clone()).map(|()| true)
}
