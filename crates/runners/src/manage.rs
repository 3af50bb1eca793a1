//! Which minions are up, and what they run.

use std::cmp::Ordering;

use rocksalt_client::{presence, seconds};
use rocksalt_core::{Args, Arguments, Dispatch, Map, MinionId, Module, Result, Value, function, map, version};
use rocksalt_fleet::{KeyState, Keys, Removal};
use rocksalt_pycompat::version::loose_cmp;

use crate::{ask_everyone, request, run};

pub static MODULE: Module = Module {
    functions: &[
        STATUS,
        UP,
        DOWN,
        VERSIONS,
        PRESENT,
        PRESENT.alias("alived"),
        PRESENT.alias("allowed"),
        PRESENT.alias("joined"),
        PRESENT.alias("reaped"),
        PRESENT.alias("list_state"),
        NOT_PRESENT,
        NOT_PRESENT.alias("not_alived"),
        NOT_PRESENT.alias("not_allowed"),
        NOT_PRESENT.alias("not_joined"),
        NOT_PRESENT.alias("not_reaped"),
        NOT_PRESENT.alias("list_not_state"),
    ],
    ..Module::named("manage")
};

#[derive(Args)]
struct Ping {
    #[arg(default = "*")]
    tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
    timeout: Option<Value>,
    gather_job_timeout: Option<Value>,
}

impl Ping {
    /// Those that answer, and those that don't.
    fn send(self, cx: &dyn Dispatch) -> Result<(Vec<String>, Vec<String>)> {
        let mut ping = request(cx, self.tgt, &self.tgt_type, "test.ping", Arguments::default())?;
        ping.timeout = seconds(self.timeout.as_ref()).unwrap_or(ping.timeout);
        ping.gather_timeout = seconds(self.gather_job_timeout.as_ref()).unwrap_or(ping.gather_timeout);
        let (mut up, mut down) = (Vec::new(), Vec::new());
        for answer in run(cx, &ping)? {
            if answer.load.is_some() {
                up.push(answer.minion);
            } else if Keys(cx.opts()).read(KeyState::Accepted, &MinionId::new(&answer.minion)?)?.is_some() {
                down.push(answer.minion);
            }
        }
        Ok((up, down))
    }
}

/// The minions that answer a ping, and those that don't.
#[function]
fn status(cx: &dyn Dispatch, _output: Option<bool>, #[arg(flatten)] ping: Ping) -> Result<Map> {
    ping.send(cx).map(|(up, down)| map! { "up" => up, "down" => down })
}

/// The minions that answer a ping.
#[function]
fn up(cx: &dyn Dispatch, #[arg(flatten)] ping: Ping) -> Result<Vec<String>> {
    ping.send(cx).map(|(up, _)| up)
}

/// The minions that don't answer a ping. With `removekeys`, their keys are deleted.
#[function]
fn down(cx: &dyn Dispatch, #[arg(default)] removekeys: bool, #[arg(flatten)] ping: Ping) -> Result<Vec<String>> {
    let (config, (_, down)) = (cx.opts(), ping.send(cx)?);
    if removekeys && !down.is_empty() {
        let ids = down.iter().map(|id| MinionId::new(id)).collect::<Result<Vec<_>>>()?;
        ids.iter().try_for_each(|id| Keys(config).delete(KeyState::Accepted, id))?;
        Keys(config).after_removal(&ids, cx.store()?, Removal::configured(config))?;
    }
    Ok(down)
}

/// Sorts the minions by how their version of Salt compares with the master's.
#[function]
fn versions(cx: &dyn Dispatch) -> Result<Map> {
    let mut groups = Map::new();
    for answer in ask_everyone(cx, "test.version")? {
        let theirs = answer.value().and_then(Value::as_str).filter(|_| answer.retcode() == 0);
        let label = match theirs.map(|theirs| loose_cmp(theirs, version::SALT)) {
            None => "Minion offline",
            Some(Ordering::Less) => "Minion requires update",
            Some(Ordering::Equal) => "Up to date",
            Some(Ordering::Greater) => "Minion newer than master",
        };
        if let Value::Map(group) = groups.get_or_insert(label, Map::new()) {
            group.insert(&answer.minion, theirs.map_or(Value::from(false), Value::from));
        }
    }
    groups.insert("Master", version::SALT);
    Ok(groups)
}

fn is_among(subset: &[String], id: &str) -> bool {
    subset.is_empty() || subset.iter().any(|wanted| wanted == id)
}

/// The minions that are connected, going by their addresses. Nothing is sent to them.
#[function]
fn present(cx: &dyn Dispatch, #[arg(default)] subset: Vec<String>, #[arg(default)] show_ip: bool) -> Result<Value> {
    let mut connected = presence::connected(cx.opts(), cx.store()?)?;
    connected.retain(|id, _| is_among(&subset, id));
    let with_addresses = || connected.iter().map(|(id, address)| (id, address.to_string())).collect::<Map>().into();
    Ok(if show_ip { with_addresses() } else { connected.keys().collect() })
}

/// The accepted minions that are not connected, going by their addresses.
#[function]
fn not_present(cx: &dyn Dispatch, #[arg(default)] subset: Vec<String>, _show_ip: Option<bool>) -> Result<Value> {
    let (accepted, connected) =
        (Keys(cx.opts()).list(KeyState::Accepted)?, presence::connected(cx.opts(), cx.store()?)?);
    Ok(accepted.iter().filter(|id| is_among(&subset, id) && !connected.contains_key(*id)).collect())
}
