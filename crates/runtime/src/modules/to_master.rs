//! The `event` and `key` modules.

use rocksalt_client::MinionBus;
use rocksalt_core::{Config, Dispatch, Error, IoContext, Map, Module, Result, Value, function, map};
use rocksalt_wire::events::Event;
use rocksalt_wire::rsa;

pub static EVENT: Module = Module { functions: &[SEND, FIRE, FIRE_MASTER], ..Module::named("event") };
pub static KEY: Module = Module { functions: &[FINGER, FINGER_MASTER], ..Module::named("key") };

/// Fires an event on this minion's own bus. `False` if the minion daemon is not running, or `data` is no dictionary.
#[function]
fn fire(cx: &dyn Dispatch, data: Value, tag: &str) -> Result<bool> {
    let data = data.as_map().cloned().filter(|_| !tag.is_empty());
    let event =
        data.map(|data| Event::new(tag, data)).ok_or_else(|| Error::invocation("it takes a dictionary and a tag"));
    let (bus, failed) =
        (MinionBus::of(cx.opts())?, |error: &Error| log::warn!("The event '{tag}' is not fired: {error}"));
    Ok(event.and_then(|event| bus.fire(&event)).inspect_err(failed).is_ok())
}

/// Fires an event on the master's bus. `False` without a master.
#[function]
fn fire_master(cx: &dyn Dispatch, data: Value, tag: &str, #[arg(default)] preload: Map) -> Result<bool> {
    let mut load = map! { "tag" => tag, "data" => data, "pretag" => () };
    load.update(&preload);
    load.extend(cx.opts().get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    if cx.master().is_none() {
        log::warn!("There is no master to send the event '{tag}' to");
    } else if rocksalt_pyworker::serves_resident(cx) && preload.is_empty() {
        // The daemon passes it on, so that a master which is away neither stalls an engine nor ends it.
        return fire(cx, load.into(), "fire_master");
    }
    cx.master().map_or(Ok(false), |master| master.request("_minion_event", load).map(|_| true))
}

/// Fires an event on the master's bus, with `data` and any other keywords in it. Without a master, on the minion's own.
#[function]
fn send(
    cx: &dyn Dispatch,
    tag: &str,
    #[arg(default)] data: Map,
    #[arg(default)] preload: Map,
    /// Each of these three is `True` for everything, or a list of keys.
    #[arg(default)]
    with_env: Value,
    #[arg(default)] with_grains: Value,
    #[arg(default)] with_pillar: Value,
    #[arg(default)] with_env_opts: bool,
    #[arg(kwargs)] kwargs: Map,
) -> Result<bool> {
    let mut all = Map::new();
    for (name, wanted) in [("environ", with_env), ("grains", with_grains), ("pillar", with_pillar)] {
        let mut part = match name {
            _ if !wanted.is_truthy() => continue,
            "grains" => cx.grains(),
            "pillar" => cx.pillar()?,
            _ => std::env::vars_os()
                .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
                .collect(),
        };
        part.retain(|key, _| wanted.as_list().is_none_or(|keys| keys.contains(key)));
        all.insert(name, part);
    }
    all.extend(["saltenv", "pillarenv"].into_iter().filter(|_| with_env_opts).map(|key| (key, cx.opts().get(key))));
    all.update(&kwargs);
    all.update(&data);
    if cx.master().is_some() { fire_master(cx, all.into(), tag, preload) } else { fire(cx, all.into(), tag) }
}

fn finger_of(cx: &dyn Dispatch, name: &str, hash_type: Option<String>) -> Result<String> {
    let file = cx.opts().path("pki_dir").join(name);
    let hash_type =
        hash_type.as_deref().or(cx.opts().str("hash_type")).ok_or_else(|| Error::invocation("hash_type is not set"))?;
    if file.exists() { rsa::finger(&std::fs::read_to_string(&file).on(&file)?, hash_type) } else { Ok(String::new()) }
}

/// Returns the fingerprint of this minion's public key.
#[function]
fn finger(cx: &dyn Dispatch, hash_type: Option<String>) -> Result<String> {
    finger_of(cx, "minion.pub", hash_type)
}

/// Returns the fingerprint of the master's public key, as this minion has it.
#[function]
fn finger_master(cx: &dyn Dispatch, hash_type: Option<String>) -> Result<String> {
    finger_of(cx, "minion_master.pub", hash_type)
}
