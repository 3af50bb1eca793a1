//! One beacon's configuration: a list of small dictionaries, or in the older form one dictionary.

use std::time::Duration;

use rocksalt_core::{Dispatch, FromValue, Map, Plugin, Result, Value, args, map};

use crate::misconfigured;

/// The options that every beacon has.
pub const COMMON: [&str; 6] =
    ["enabled", "interval", "disable_during_state_run", "run_once", "beacon_module", "_beacon_name"];

/// Beacons are always given the list form.
pub fn as_list(config: &Value) -> Value {
    match config {
        Value::Map(older) => older.iter().map(|(key, value)| map! { key => value }).collect(),
        other => other.clone(),
    }
}

pub fn merged(config: &Value) -> Map {
    let mut all = Map::new();
    config.one_or_many().iter().filter_map(Value::as_map).for_each(|item| all.update(item));
    all
}

/// The configuration without some options, in the form that it had.
pub fn without(config: &Value, options: &[&str]) -> Value {
    let trimmed = |item: &Value| {
        let Some(mut rest) = item.as_map().filter(|item| !item.is_empty()).cloned() else { return Some(item.clone()) };
        rest.retain(|key, _| !options.iter().any(|option| key == *option));
        (!rest.is_empty()).then(|| rest.into())
    };
    match config {
        Value::List(items) => items.iter().filter_map(trimmed).collect(),
        other => trimmed(other).unwrap_or_else(|| Map::new().into()),
    }
}

pub fn is_enabled(settings: &Map) -> bool {
    settings.get("enabled").is_none_or(Value::is_truthy)
}

pub fn module_of(name: &str, config: &Value) -> String {
    merged(config).str("beacon_module").unwrap_or(name).to_owned()
}

/// A setting in seconds. `None` if it is not set, or is zero.
pub fn seconds(settings: &Map, name: &str) -> Result<Option<Duration>> {
    let read = |given: &Value| {
        let span = f64::from_value(given).and_then(|seconds| Duration::try_from_secs_f64(seconds.min(1e9)).ok());
        let place = settings.origin(name).map(|origin| origin.key.clone());
        span.ok_or_else(|| misconfigured(format!("`{name}` must be a number of seconds")).at(place))
    };
    settings.get(name).filter(|given| given.is_truthy()).map(read).transpose()
}

/// Asks the beacon's own `validate`, if it has one. Gives the verdict with its comment.
pub fn validate(cx: &dyn Dispatch, module: &str, config: &Value) -> Result<(bool, String)> {
    let config = as_list(config);
    if let Ok(validate) = cx.plugin(Plugin::Beacon, &format!("{module}.validate")) {
        return match validate.call(cx, &args![config])?.one_or_many() {
            [valid, comment] => Ok((valid.is_truthy(), comment.to_string())),
            _ => Err(misconfigured(format!("{module}.validate must return a verdict and a comment"))),
        };
    }
    Ok(match config.as_list() {
        Some(_) => (true, format!("Beacon {module} does not have a validate function, skipping validation.")),
        None => (false, "Configuration for beacon must be a list.".to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use rocksalt_core::list;

    use super::*;

    #[test]
    fn both_forms_give_a_beacon_the_same() {
        let older = Value::from(map! { "percent" => 5, "interval" => 9 });
        let mixed = Value::from(list![map! { "percent" => 5, "interval" => 9 }]);
        for config in [as_list(&older), mixed, older] {
            assert_eq!(as_list(&without(&config, &["interval"])), Value::from(list![map! { "percent" => 5 }]));
        }
    }

    #[test]
    fn an_interval_is_a_number_that_is_not_negative() {
        let read = |given: Value| seconds(&map! { "interval" => given }, "interval").ok();
        assert_eq!(read("1.5".into()), Some(Some(Duration::from_millis(1500))));
        assert_eq!(read(0.into()), Some(None));
        assert_eq!([read((-1).into()), read("5m".into())], [None, None]);
    }
}
