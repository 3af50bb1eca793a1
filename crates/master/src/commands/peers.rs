//! `minion_pub`, `pub_ret` and `minion_runner`: what `peer` and `peer_run` let a minion start.

use rocksalt_client::{Request, Target};
use rocksalt_core::{Config, Dispatch, Jid, Map, MinionId, Plugin, Result, Value, map};
use rocksalt_runners::job::{Job, Kind, typed_arguments};

use crate::operators::{Operator, starts_with};
use crate::sessions::Proven;
use crate::{Master, jobs};

/// The setting in which a runner finds the minion that asked for it.
const PEER: &str = "rocksalt_peer";

/// What a setting lists for the patterns that the start of `id` fits.
fn rules_of(master: &Master, setting: &str, id: &MinionId) -> Vec<Value> {
    let all = master.config.get(setting).and_then(Value::as_map).into_iter().flat_map(Map::iter);
    let lists = all.filter(|(pattern, _)| starts_with(pattern, id)).filter_map(|(_, rules)| rules.as_list());
    lists.flat_map(|rules| rules.iter().cloned()).collect()
}

fn list<'a>(load: &'a Map, key: &str) -> &'a [Value] {
    load.get(key).map(Value::one_or_many).unwrap_or_default()
}

fn refusal(id: &MinionId, function: &str, why: &str) -> Result<Value> {
    log::warn!("The minion {id} may not have {:?} run: {why}", &function[..function.floor_char_boundary(100)]);
    Ok(Map::new().into())
}

/// A target that matches pillar by a pattern would let a peer guess at secrets.
fn probes_pillar(master: &Master, target: &Target) -> Result<bool> {
    let exact = match &*target.tgt_type {
        "pillar" | "pillar_pcre" => "pillar_exact",
        "compound" => "compound_pillar_exact",
        _ => return Ok(false),
    };
    let select = |kind| master.roster().select(&target.tgt, kind, ":");
    Ok(select(&target.tgt_type)? != select(exact)?)
}

pub fn publish(master: &Master, sender: &Proven, load: &Map) -> Result<Value> {
    let (id, function) = (sender.id(), load.str("fun").unwrap_or_default());
    let rules = rules_of(master, "peer", id);
    // Users may always ask after a job, and peers only by a rule.
    let is_barred = |name: &str| {
        name.starts_with("publish.")
            || (name == "saltutil.find_job" && !rules.iter().any(|rule| starts_with(rule, name)))
    };
    if rules.is_empty() || function.split(',').any(is_barred) {
        return refusal(id, function, "`peer` does not allow it");
    }
    let tgt = load.get("tgt").cloned().unwrap_or_default();
    let target = Target::new(&master.config, tgt, load.str("tgt_type").unwrap_or("glob"));
    let target = match target.and_then(|target| Ok((probes_pillar(master, &target)?, target))) {
        Ok((false, target)) => target,
        Ok((true, _)) => return refusal(id, function, "a peer's target must match pillar exactly"),
        Err(error) => return refusal(id, function, error.message()),
    };
    let (fun, arg): (Value, Value) = if function.contains(',') {
        let words = |given: &Value| given.to_string().split_whitespace().collect::<Value>();
        (function.split(',').collect(), list(load, "arg").iter().map(words).collect())
    } else {
        (function.into(), Request::flatten(typed_arguments(list(load, "arg"), list(load, "no_parse"))))
    };
    let request = map! {
        "fun" => fun, "arg" => arg, "tgt" => target.tgt, "tgt_type" => target.tgt_type,
        "ret" => load.str("ret").unwrap_or_default(),
    };
    // The job's minions take `id` for whoever asks.
    let mut extra = map! { "id" => id, "rocksalt_offer_seconds" => master.number("timeout") };
    extra.extend(load.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    let reply = jobs::publish_as(master, &request, &extra, &Operator::peer(&master.config, rules))?;
    match reply.get("load") {
        Some(job) => Ok(map! { "jid" => job.get("jid"), "minions" => job.get("minions") }.into()),
        None => refusal(id, function, "`peer` does not allow it"),
    }
}

/// Only the minion that started a job reads its returns.
pub fn returns(master: &Master, sender: &Proven, load: &Map) -> Result<Value> {
    let Ok(jid) = Jid::new(&load.get("jid").map(Value::to_string).unwrap_or_default()) else {
        return Ok(Map::new().into());
    };
    if master.store.job(&jid)?.is_none_or(|job| job.load.str("id") != Some(&**sender.id())) {
        return Ok(Map::new().into());
    }
    let returns = master.store.returns(&jid)?.into_iter().map(|returned| {
        let mut fields = map! { "ret" => returned.load.get("return") };
        fields.extend(returned.load.get("out").map(|outputter| ("out", outputter)));
        (returned.minion.to_string(), fields)
    });
    Ok(Value::Map(returns.collect()))
}

pub fn run_runner(master: &Master, sender: &Proven, load: &Map) -> Result<Value> {
    let (id, name) = (sender.id(), load.str("fun").unwrap_or_default());
    if !rules_of(master, "peer_run", id).iter().any(|rule| starts_with(rule, name)) {
        return refusal(id, name, "`peer_run` does not allow it");
    }
    let mut settings = map! { "id" => id, PEER => id };
    settings.extend(load.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    let session = master.session_with(&settings, None)?;
    let arguments = typed_arguments(list(load, "arg"), list(load, "no_parse"));
    // A token is not for the event bus or the job cache.
    if name.starts_with("vault.") {
        // On an empty reply, newer minions go back to the one runner that we have.
        let Ok(runner) = session.plugin(Plugin::Runner, name) else { return Ok(Map::new().into()) };
        let returned = runner.call(&session, &arguments);
        return Ok(returned.unwrap_or_else(|error| map! { "error" => error.message() }.into()));
    }
    let user = master.config.str("user").unwrap_or("root");
    Ok(Job { kind: Kind::Runner, name, arguments, jid: Jid::generate(), user }.run(&session).returned)
}
