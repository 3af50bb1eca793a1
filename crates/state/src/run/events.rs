//! `fire_event` and `state_events`: telling the master of each state as it ends.

use rocksalt_core::{Config, Dispatch, Map, Value, args, map};

/// `total` is the number of states in the run.
pub fn announce(cx: &dyn Dispatch, low: &Map, ret: &Map, total: usize) {
    let (opts, own) = (cx.opts(), low.get("fire_event").filter(|own| own.is_truthy()));
    if cx.master().is_none() || !(own.is_some() || opts.flag("state_events")) {
        return;
    }
    let (jid, id, field) =
        (opts.str(Config::JOB_ID).unwrap_or("req"), opts.id(), |key| ret.get(key).unwrap_or(&Value::None));
    let mut data = map! { "ret" => ret.clone() };
    let tag = match own {
        Some(Value::Str(name)) => format!("salt/state_result/{jid}/{id}/{name}"),
        Some(_) => format!("salt/state_result/{jid}/{id}/{}", field("name")),
        None => {
            data.insert("len", total);
            format!("salt/job/{jid}/prog/{id}/{}", field("__run_num__"))
        }
    };
    if let Err(error) = cx.call("event.fire_master", args![data, tag, map! { "jid" => jid }]) {
        log::warn!("The master was not told of a state's result: {error}");
    }
}
