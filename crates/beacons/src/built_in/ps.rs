//! The `ps` beacon: whether there are processes of some names.

use rocksalt_core::{Dispatch, Map, Module, Result, Value, args, function, list, map};

use super::{dictionary, measure, own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE], ..Module::named("ps") };

#[function]
fn validate(config: Value) -> Value {
    verdict("ps", &config, |options| match options.get("processes").map(Value::as_map) {
        None => Some("Configuration for ps beacon requires processes."),
        Some(None) => Some("Processes for ps beacon must be a dictionary."),
        Some(Some(_)) => None,
    })
}

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    // A process may have ended meanwhile.
    let name_of = |pid: &Value| measure(cx, "ps", "proc_info", args![pid, list!["name"]]).ok()?.get("name").cloned();
    let names: Vec<_> = measure(cx, "ps", "get_pid_list", args![])?.one_or_many().iter().filter_map(name_of).collect();
    let event = |(name, wanted): (&Value, &Value)| match (wanted.as_str(), names.contains(name)) {
        (Some("running"), true) => Some(map! { name => "Running" }),
        (Some("running"), false) | (_, true) => None,
        (Some("stopped"), false) => Some(map! { name => "Stopped" }),
        (_, false) => Some(map! { name => false }),
    };
    Ok(dictionary(&own_options(&config), "processes").iter().filter_map(event).collect())
}
