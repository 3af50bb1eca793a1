//! The beacons that are built in. Each keeps what it remembers in the memo of its own session.

mod inotify;
mod log;
mod pkg;
mod ps;
mod service;
mod status;
mod usage;

use rocksalt_core::{Arguments, Dispatch, Error, Map, Module, Result, Value};

use crate::settings::{COMMON, merged, without};

pub static BEACONS: &[&Module] = &[
    &usage::DISKUSAGE,
    &inotify::MODULE,
    &usage::LOAD,
    &log::MODULE,
    &usage::MEMUSAGE,
    &pkg::MODULE,
    &ps::MODULE,
    &service::MODULE,
    &status::MODULE,
    &usage::SWAPUSAGE,
];

/// The return of a `validate`. `fault` gives Salt's words for what is wrong with the options, if anything is.
fn verdict<T: Into<String>>(beacon: &str, config: &Value, fault: impl FnOnce(&Map) -> Option<T>) -> Value {
    let fault = match config.as_list() {
        None => Some(format!("Configuration for {beacon} beacon must be a list.")),
        Some(items) if items.iter().any(|item| item.as_map().is_none()) => {
            Some(format!("Configuration for {beacon} beacon must be a list of dictionaries."))
        }
        Some(_) => fault(&own_options(config)).map(Into::into),
    };
    let is_valid = Value::from(fault.is_none());
    Value::Tuple([is_valid, fault.as_deref().unwrap_or("Valid beacon configuration").into()].into_iter().collect())
}

fn own_options(config: &Value) -> Map {
    merged(&without(config, &COMMON))
}

fn dictionary(options: &Map, key: &str) -> Map {
    options.get(key).and_then(Value::as_map).cloned().unwrap_or_default()
}

/// Calls our own function, where Salt's beacon asks a library: no setting or extension takes that away.
fn measure(cx: &dyn Dispatch, module: &str, name: &str, arguments: Arguments) -> Result<Value> {
    let mut functions = cx.modules().into_iter().filter(|each| each.name == module).flat_map(|each| each.functions);
    let function = functions.find(|function| function.name == name);
    function.ok_or_else(|| Error::command(format!("'{module}.{name}' is not available.")))?.call(cx, &arguments)
}
