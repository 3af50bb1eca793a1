//! From a request's bytes to its reply's: the envelope, the checks, and the pool that each kind of work waits for.

mod on_master;
mod users;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rocksalt_core::{Error, FromValue, Map, MinionId, Result, Value};
use rocksalt_wire::payload::{self, Dialect};
use rocksalt_wire::rsa::Hash;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::commands::{self, Command};
use crate::metrics::Depth;
use crate::returns::{self, Committer};
use crate::sessions::Opened;
use crate::{Master, lock, sign_in};

/// A stranger's message is decoded before anything is known of its sender.
const MAX_ENVELOPE_VALUES: usize = 200_000;
/// For a sign-in, a login or a ping. Anyone may send them, and have them wait in a lane or their echo go unread.
const MAX_STRANGERS_BYTES: usize = 64 << 10;
const OLDEST_VERSION: u64 = 2;
/// Mostly these wait for the programs that templates run, so there are more than cores.
const PILLARS_AT_ONCE: usize = 16;
/// A pillar that takes longer is taken to be waiting, and leaves its core to the next.
const PILLAR_COMPUTES_FOR: Duration = Duration::from_millis(20);
const PILLARS_PER_MINION: usize = 2;
/// Those that minions ask for through `peer_run`.
const RUNNERS_AT_ONCE: usize = 16;

#[derive(Clone, Copy)]
pub struct Algorithms {
    pub encryption: Hash,
    pub signing: Hash,
}

impl Algorithms {
    /// The error is Salt's word for it.
    pub fn of(message: &Map) -> Result<Self, &'static str> {
        Ok(Self {
            encryption: message.str("enc_algo").map_or(Some(Hash::Sha1), Hash::of_encryption).ok_or("bad enc algo")?,
            signing: message.str("sig_algo").map_or(Some(Hash::Sha1), Hash::of_signing).ok_or("bad sig algo")?,
        })
    }
}

/// Each kind of work has a lane of its own, so that none can starve another.
pub struct Requests {
    master: Arc<Master>,
    sign_ins: Arc<Semaphore>,
    operators: Arc<Semaphore>,
    minions: Arc<Semaphore>,
    pillars: Arc<Semaphore>,
    /// Each compile takes memory, and more of them than cores are no faster.
    computing_pillars: Arc<Semaphore>,
    runners: Arc<Semaphore>,
    pillar_turns: Mutex<HashMap<MinionId, Weak<Semaphore>>>,
    users: Arc<users::Users>,
    committer: Committer,
    storing: Depth,
}

/// How far one visit to the pool took a sealed request.
enum Step {
    Reply(Vec<u8>),
    /// With its load packed again: a whole fleet's grains may be waiting.
    Pillar(Box<Opened>, Vec<u8>),
    Runner(Box<Opened>),
    Return(Box<returns::Checked>, Vec<u8>),
}

/// What makes a minion sign in again.
fn bad_load() -> Vec<u8> {
    payload::pack(&"bad load".into())
}

async fn turn(lane: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    Arc::clone(lane).acquire_owned().await.map_err(|_| Error::command("the master is stopping"))
}

impl Requests {
    pub fn new(master: Arc<Master>) -> Self {
        let lane = |width| Arc::new(Semaphore::new(width));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            sign_ins: lane(cores),
            operators: lane(2),
            minions: lane(cores * 2),
            pillars: lane(PILLARS_AT_ONCE.max(cores * 2)),
            computing_pillars: lane(cores + 1),
            runners: lane(RUNNERS_AT_ONCE),
            pillar_turns: Mutex::default(),
            users: Arc::default(),
            committer: Committer::start(&master),
            storing: Depth::default(),
            master,
        }
    }

    /// How many requests are in each lane, waiting or at work. Each of them holds a reference to it.
    pub fn depths(&self) -> [(&'static str, usize); 7] {
        let depth = |lane| Arc::strong_count(lane) - 1;
        [
            ("sign_ins", depth(&self.sign_ins)),
            ("operators", depth(&self.operators)),
            ("minions", depth(&self.minions)),
            ("pillars", depth(&self.pillars)),
            ("pillar_cores", depth(&self.computing_pillars)),
            ("runners", depth(&self.runners)),
            ("returns", self.storing.get()),
        ]
    }

    async fn store(&self, checked: returns::Checked) -> Result<()> {
        let _place = self.storing.enter();
        self.committer.store(checked).await
    }

    /// Work that has not started is dropped with its connection. Work that has keeps its place in the lane.
    async fn run<T: Send + 'static>(
        &self,
        lane: &Arc<Semaphore>,
        work: impl FnOnce(&Master) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (permit, master) = (turn(lane).await?, Arc::clone(&self.master));
        let done = tokio::task::spawn_blocking(move || (work(&master), permit).0).await;
        done.map_err(|error| Error::command(format!("a request failed unexpectedly: {error}")))?
    }

    /// An error means that there is no true reply: the connection is closed, and the peer tries again.
    pub async fn answer(&self, message: Vec<u8>, peer: IpAddr) -> Result<Vec<u8>> {
        let Ok(Value::Map(envelope)) = payload::unpack_within(&message, Dialect::Wire, MAX_ENVELOPE_VALUES) else {
            return Ok(bad_load());
        };
        let is_small = message.len() <= MAX_STRANGERS_BYTES;
        drop(message);
        let version = envelope.get("version").and_then(u64::from_value).unwrap_or(0);
        let clear =
            envelope.get("load").and_then(Value::as_map).filter(|_| envelope.str("enc") == Some("clear")).cloned();
        let Some(load) = clear else {
            let is_sealed = envelope.str("enc") == Some("aes") && self.allows(version, &envelope);
            return if is_sealed { self.answer_sealed(envelope, version).await } else { Ok(bad_load()) };
        };
        let reply = match load.str("cmd") {
            Some("_auth" | "ping" | "mk_token" | "get_token" | "rm_token") if !is_small => return Ok(bad_load()),
            Some("_auth") if !self.allows(version, &load) => return Ok(bad_load()),
            Some("_auth") => self.run(&self.sign_ins, move |master| sign_in::sign_in(master, &load)).await?,
            Some("ping") => load.into(),
            Some("publish" | "runner" | "wheel" | "mk_token" | "get_token" | "rm_token") => {
                self.answer_user(load, peer).await?
            }
            _ => Map::new().into(),
        };
        Ok(payload::pack(&reply))
    }

    fn allows(&self, version: u64, message: &Map) -> bool {
        let minimum = self.master.number("minimum_auth_version").max(OLDEST_VERSION);
        if let Some(id) = message.str("id").filter(|_| version < minimum).and_then(|id| MinionId::new(id).ok()) {
            log::warn!(
                "The minion {id} is refused: it speaks version {version} of the protocol, and the minimum is {minimum}. \
                 Upgrade it, or for version 2 lower minimum_auth_version."
            );
        }
        version >= minimum
    }

    async fn answer_sealed(&self, envelope: Map, version: u64) -> Result<Vec<u8>> {
        let Ok(algorithms) = Algorithms::of(&envelope) else { return Ok(bad_load()) };
        match self.run(&self.minions, move |master| first_step(master, &envelope, version)).await? {
            Step::Reply(reply) => Ok(reply),
            Step::Return(checked, reply) if checked.may_be_stale() => {
                let checked = self.run(&self.pillars, move |master| Ok(checked.with_stale_notice(master))).await?;
                self.store(checked).await.map(|()| reply)
            }
            Step::Return(checked, reply) => self.store(*checked).await.map(|()| reply),
            Step::Runner(opened) => {
                let Some(sender) = opened.sender.clone() else { return Ok(bad_load()) };
                let work = move |master: &Master| seal(&opened, &commands::run_runner(master, &sender, &opened.load)?);
                self.run(&self.runners, work).await
            }
            Step::Pillar(opened, load) => self.answer_pillar(opened, load, algorithms).await,
        }
    }

    async fn answer_pillar(&self, mut opened: Box<Opened>, load: Vec<u8>, algorithms: Algorithms) -> Result<Vec<u8>> {
        let Some(sender) = opened.sender.clone() else { return Ok(bad_load()) };
        let own_turn = turn(&self.pillar_lane_of(sender.id())).await?;
        let work = move |master: &Master| {
            let _own_turn = own_turn;
            opened.load = payload::unpack(&load)?.as_map().cloned().unwrap_or_default();
            commands::pillar(master, &sender, &opened, algorithms).map(|reply| payload::pack(&reply))
        };
        let core = turn(&self.computing_pillars).await?;
        let mut compiling = std::pin::pin!(self.run(&self.pillars, work));
        if let Ok(reply) = tokio::time::timeout(PILLAR_COMPUTES_FOR, &mut compiling).await {
            return reply;
        }
        drop(core);
        compiling.await
    }

    fn pillar_lane_of(&self, id: &MinionId) -> Arc<Semaphore> {
        let mut lanes = lock(&self.pillar_turns);
        lanes.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Semaphore::new(PILLARS_PER_MINION));
            // Only when the table would grow, so that it costs little and no minion that has left stays in it.
            if lanes.len() == lanes.capacity() {
                lanes.retain(|_, lane| lane.strong_count() > 0);
            }
            lanes.insert(id.clone(), Arc::downgrade(&lane));
            lane
        })
    }
}

fn first_step(master: &Master, envelope: &Map, version: u64) -> Result<Step> {
    let mut opened = match master.sessions.open(master, envelope, version) {
        Ok(opened) => opened,
        Err(why) => {
            let id = envelope.str("id").and_then(|id| MinionId::new(id).ok());
            log::info!("A request as {} is refused: {why}", id.as_deref().unwrap_or("nobody"));
            return Ok(Step::Reply(bad_load()));
        }
    };
    let name = opened.load.str("cmd").unwrap_or_default();
    log::debug!("{} asks for {name:.40}", opened.sender.as_ref().map_or("a minion", |sender| sender.id()));
    let reply = match (Command::named(name), &opened.sender) {
        (Some(Command::Files(command)), _) => master.files.answer(&master.config, command, &opened.load)?,
        (Some(_), None) => return Ok(Step::Reply(bad_load())),
        (Some(Command::Pillar), Some(_)) => {
            let load = payload::pack(&std::mem::take(&mut opened.load).into());
            return Ok(Step::Pillar(opened.into(), load));
        }
        (Some(Command::Runner), Some(_)) => return Ok(Step::Runner(opened.into())),
        (Some(Command::Return), Some(sender)) => match returns::check(master, sender, opened.load.clone())? {
            Some(checked) => return Ok(Step::Return(checked.into(), seal(&opened, &Value::None)?)),
            None => false.into(),
        },
        (Some(Command::Own(command)), Some(sender)) => command.run(master, sender, &opened.load)?,
        (None, _) => Map::new().into(),
    };
    seal(&opened, &reply).map(Step::Reply)
}

fn seal(request: &Opened, reply: &Value) -> Result<Vec<u8>> {
    request.key.seal(reply, &request.nonce).map(|sealed| payload::pack(&Value::bytes(sealed)))
}
