//! The `service` beacon: whether services run, at each turn or when that changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use rocksalt_core::{Dispatch, FromValue, Map, Module, Result, Value, args, function, map};

use super::{dictionary, own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE], ..Module::named("service") };

#[function]
fn validate(config: Value) -> Value {
    verdict("service", &config, |options| match options.get("services").map(Value::as_map) {
        None => Some("Configuration for service beacon requires services."),
        Some(None) => Some("Services configuration item for service beacon must be a dictionary."),
        Some(Some(services)) => (services.values().any(|own| own.as_map().is_none()))
            .then_some("Configuration for service beacon must be a list of dictionaries."),
    })
}

#[derive(Default)]
struct Known(RefCell<BTreeMap<String, Last>>);

/// What `onchangeonly` remembers of a service.
#[derive(Default)]
struct Last {
    running: Option<Value>,
    /// When the change came that has not been told yet.
    changed: Option<Instant>,
}

impl Last {
    fn is_news(&mut self, running: &Value, options: &Map, now: Instant) -> bool {
        let before = self.running.replace(running.clone());
        if before.as_ref().map_or(options.get("emitatstartup").is_none_or(Value::is_truthy), |was| was != running) {
            self.changed = Some(now);
        }
        let delay = options.get("delay").and_then(f64::from_value).unwrap_or_default();
        self.changed.take_if(|changed| delay <= 0.0 || (now - *changed).as_secs_f64().round() > delay).is_some()
    }
}

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (known, mut events) = (cx.memo().get::<Known>(), Vec::new());
    for (name, options) in dictionary(&own_options(&config), "services").iter() {
        let (options, running) =
            (options.as_map().cloned().unwrap_or_default(), cx.call("service.status", args![name])?);
        let is_news = options.get("onchangeonly").and_then(Value::as_bool) != Some(true)
            || known.0.borrow_mut().entry(name.to_string()).or_default().is_news(&running, &options, Instant::now());
        let wanted = options.get("is_running_state").and_then(Value::as_bool);
        if !is_news || wanted.is_some_and(|wanted| wanted != running.is_truthy()) {
            continue;
        }
        let left_behind = options.get("uncleanshutdown").filter(|_| !running.is_truthy());
        let mut status = map! { "running" => running };
        status.extend(left_behind.map(|file| ("uncleanshutdown", Path::new(&file.to_string()).exists())));
        events.push(map! { name => status, "service_name" => name, "tag" => name });
    }
    Ok(events)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// One turn a second.
    fn told(options: &Map, states: &[bool]) -> Vec<usize> {
        let (mut last, start) = (Last::default(), Instant::now());
        let is_told = |at: &usize| last.is_news(&states[*at].into(), options, start + Duration::from_secs(*at as u64));
        (0..states.len()).filter(is_told).collect()
    }

    #[test]
    fn changes_are_told_once_and_after_their_delay() {
        let states = [true, true, false, false, false, false];
        assert_eq!(told(&Map::new(), &states), [0, 2]);
        assert_eq!(told(&map! { "emitatstartup" => false }, &states), [2]);
        assert_eq!(told(&map! { "delay" => 1 }, &states), [4]);
    }
}
