//! With `--auth`, keys are reached through the master's wheel, which checks the user's rules.

use rocksalt_client::external;
use rocksalt_core::{Arguments, Config, Error, Map, MinionId, Result, Value, args};
use rocksalt_fleet::KeyState;
use rocksalt_fleet::key_lists::{Found, as_map};

use super::{Decision, Options};
use crate::console;

pub fn call(config: &Config, function: &str, arguments: Arguments) -> Result<Map> {
    let job = external::call_on_master(config, "wheel", function, arguments, Some(external::patience(config)))?;
    let returned = job.get("data").and_then(|report| report.get("return")).unwrap_or(&Value::None);
    returned.as_map().cloned().ok_or_else(|| Error::command(returned.to_string()))
}

fn found_in(lists: &Map, states: &[KeyState]) -> Found {
    let names = |state: &KeyState| lists.get(state.folder()).map(Value::one_or_many).unwrap_or_default();
    let ids = |state| names(state).iter().filter_map(|name| MinionId::new(name.as_str()?).ok()).collect();
    states.iter().map(|state| (*state, ids(state))).collect()
}

pub fn listing(config: &Config, states: &[KeyState]) -> Result<Map> {
    Ok(as_map(&found_in(&call(config, "key.list", args!["all"])?, states)))
}

pub fn matching(config: &Config, states: &[KeyState], globs: &str) -> Result<Found> {
    Ok(found_in(&call(config, "key.glob_match", args![globs])?, states))
}

pub fn carry_out(options: &Options, config: &Config, decision: Decision, found: &Found, done: &str) -> Result<u8> {
    if options.rotate_aes_key.is_some() || options.preserve_minions.is_some() {
        return Err(Error::unsupported("--rotate-aes-key or --preserve-minions together with --auth"));
    }
    // `found` has only the keys of the states that were asked for.
    let (function, arguments) = match decision {
        Decision::Accept => ("key.accept_dict", args![as_map(found), true, true]),
        Decision::Reject => ("key.reject_dict", args![as_map(found), true, true]),
        Decision::Delete => ("key.delete_dict", args![as_map(found)]),
    };
    let (after, mut status) = (call(config, function, arguments)?, 0);
    for (state, id) in found.iter().flat_map(|(state, ids)| ids.iter().map(move |id| (state, id))) {
        if after.get(state.folder()).is_some_and(|names| names.one_or_many().contains(&id.into())) {
            console::err(&format!("The key for minion {id} is not {done}. The master's log says why."));
            status = 1;
        } else {
            status |= console::out(&format!("Key for minion {id} {done}."));
        }
    }
    Ok(status)
}
