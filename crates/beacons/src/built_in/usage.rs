//! The beacons that compare a figure with a limit: `diskusage`, `memusage`, `swapusage` and `load`.

use std::cell::Cell;

use rocksalt_core::{Dispatch, FromValue, Map, Module, Result, Value, args, function, map};
use rocksalt_pycompat::re::Regex;

use super::{dictionary, measure, own_options, verdict};
use crate::misconfigured;

pub static DISKUSAGE: Module =
    Module { functions: &[DISKS.alias("beacon"), CHECK_DISKS.alias("validate")], ..Module::named("diskusage") };
pub static MEMUSAGE: Module =
    Module { functions: &[MEMORY.alias("beacon"), CHECK_MEMORY.alias("validate")], ..Module::named("memusage") };
pub static SWAPUSAGE: Module =
    Module { functions: &[SWAP.alias("beacon"), CHECK_SWAP.alias("validate")], ..Module::named("swapusage") };
pub static LOAD: Module =
    Module { functions: &[AVERAGES.alias("beacon"), CHECK_AVERAGES.alias("validate")], ..Module::named("load") };

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

/// The percentage that is used, if it has reached the limit, which may have a `%`.
fn reached(usage: &Value, name: &Value, limit: &Value) -> Result<Option<f64>> {
    let limit = limit.to_string().replace('%', "").trim().parse::<f64>();
    let limit = limit.map_err(|_| misconfigured(format!("the limit of `{name}` must be a percentage")))?;
    Ok(usage.get("percent").and_then(Value::as_float).filter(|percent| *percent >= limit))
}

#[function]
fn check_disks(config: Value) -> Value {
    verdict("diskusage", &config, |_| None::<String>)
}

/// Each option is a regular expression for mount points, with its limit.
#[function]
fn disks(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (mounts, mut events) = (measure(cx, "ps", "disk_partitions", args![true])?, Vec::new());
    for (pattern, limit) in own_options(&config).iter() {
        let regex = Regex::new(&format!("{}$", pattern.to_string().trim_end_matches('$')))?;
        for mount in mounts.one_or_many().iter().filter_map(|mount| mount.get("mountpoint")?.as_str()) {
            if !regex.is_match_at_start(mount)? {
                continue;
            }
            match measure(cx, "ps", "disk_usage", args![mount]) {
                Ok(usage) => events.extend(
                    reached(&usage, pattern, limit)?.map(|used| map! { "diskusage" => used, "mount" => mount }),
                ),
                Err(error) => log::warn!("{mount} is not a valid mount point: {error}"),
            }
        }
    }
    Ok(events)
}

fn check_percent(beacon: &str, config: &Value) -> Value {
    verdict(beacon, config, |options| {
        (!options.contains_key("percent")).then(|| format!("Configuration for {beacon} beacon requires percent."))
    })
}

fn percent_of(cx: &dyn Dispatch, beacon: &str, function: &str, config: &Value) -> Result<Vec<Map>> {
    let (usage, limit) = (measure(cx, "ps", function, args![])?, own_options(config).remove("percent"));
    let used = reached(&usage, &"percent".into(), &limit.unwrap_or_default())?;
    Ok(used.into_iter().map(|used| map! { beacon => used }).collect())
}

#[function]
fn check_memory(config: Value) -> Value {
    check_percent("memusage", &config)
}

#[function]
fn memory(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    percent_of(cx, "memusage", "virtual_memory", &config)
}

#[function]
fn check_swap(config: Value) -> Value {
    check_percent("swapusage", &config)
}

#[function]
fn swap(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    percent_of(cx, "swapusage", "swap_memory", &config)
}

#[function]
fn check_averages(config: Value) -> Value {
    verdict("load", &config, |options| {
        let is_no_flag = |name: &&str| options.get(*name).is_some_and(|given| given.as_bool().is_none());
        if let Some(name) = ["emitatstartup", "onchangeonly"].into_iter().find(is_no_flag) {
            return Some(format!("Configuration for load beacon option {name} must be a boolean."));
        }
        let Some(averages) = options.get("averages") else {
            return Some("Averages configuration is required for load beacon.".into());
        };
        let ranges: Vec<_> = PERIODS.iter().filter_map(|period| averages.get(*period)).collect();
        if ranges.is_empty() {
            return Some("Averages configuration for load beacon must contain 1m, 5m or 15m items.".into());
        }
        let start = ranges.iter().find_map(|range| match range.as_list() {
            None => Some("Averages configuration"),
            Some(_) => bounds(range).is_none().then_some("Configuration"),
        });
        start.map(|start| format!("{start} for load beacon: 1m, 5m and 15m items must be a list of two items."))
    })
}

fn bounds(range: &Value) -> Option<(f64, f64)> {
    let [least, most] = range.one_or_many() else { return None };
    f64::from_value(least).zip(f64::from_value(most))
}

/// With `before`, only a figure that has just left its range counts.
fn is_out((least, most): (f64, f64), now: f64, before: Option<f64>) -> bool {
    (now > most && before.is_none_or(|before| before < most))
        || (now < least && before.is_none_or(|before| before > least))
}

#[derive(Default)]
struct LastAverages(Cell<Option<[f64; 3]>>);

#[function]
fn averages(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (options, load) = (own_options(&config), measure(cx, "status", "loadavg", args![])?);
    let now = ["1-min", "5-min", "15-min"].map(|key| load.get(key).and_then(Value::as_float).unwrap_or_default());
    // As in Salt, the first turn has nothing to differ from, whatever `emitatstartup` says.
    let before =
        options.flag("onchangeonly").then(|| cx.memo().get::<LastAverages>().0.replace(Some(now)).unwrap_or(now));
    let ranges = dictionary(&options, "averages");
    let is_due = (0..PERIODS.len()).any(|at| {
        let range = ranges.get(PERIODS[at]).and_then(bounds);
        range.is_some_and(|range| is_out(range, now[at], before.map(|before| before[at])))
    });
    Ok(is_due.then(|| PERIODS.into_iter().zip(now).collect::<Map>()).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_change_only_a_crossing_counts() {
        let out = |now, before| is_out((1.0, 2.0), now, before);
        assert_eq!([out(0.5, None), out(1.5, None), out(2.5, None)], [true, false, true]);
        assert_eq!([out(2.5, Some(1.5)), out(2.5, Some(2.4)), out(1.5, Some(2.5))], [true, false, false]);
        assert_eq!([out(0.5, Some(1.5)), out(0.5, Some(0.6))], [true, false]);
    }
}
