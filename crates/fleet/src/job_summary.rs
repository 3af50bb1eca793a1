//! A job as Salt's job caches describe it.

use rocksalt_core::{Jid, Map, Value, map};

const START_TIME: &str = "%Y, %b %d %H:%M:%S%.6f";

pub fn start_time(jid: &str) -> String {
    Jid::new(jid).ok().and_then(|jid| jid.time()).map(|time| time.strftime(START_TIME).to_string()).unwrap_or_default()
}

pub fn metadata(load: &Map) -> Option<&Value> {
    let keywords = || load.get("arg")?.one_or_many().iter().find(|argument| argument.get("__kwarg__").is_some());
    load.get("metadata").or_else(|| keywords()?.get("metadata"))
}

pub fn describe(jid: &str, load: &Map) -> Map {
    let field = |key: &str, default: &str| load.get(key).cloned().unwrap_or(default.into());
    let mut description = map! {
        "Function" => field("fun", "unknown-function"),
        "Arguments" => load.get("arg").map(Value::one_or_many).unwrap_or_default().to_vec(),
        "Target" => field("tgt", "unknown-target"), "Target-type" => field("tgt_type", "list"), "User" => field("user", "root"),
    };
    description.extend(metadata(load).map(|metadata| ("Metadata", metadata)));
    description.insert("StartTime", start_time(jid));
    description
}

/// As much of a job's load as its description tells.
pub fn load_of(description: &Value) -> Map {
    let keys = ["fun", "arg", "tgt", "tgt_type", "user", "metadata"];
    let names = ["Function", "Arguments", "Target", "Target-type", "User", "Metadata"];
    keys.into_iter().zip(names).filter_map(|(key, name)| Some((key, description.get(name)?))).collect()
}
