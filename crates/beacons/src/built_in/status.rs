//! The `status` beacon: the returns of `status` functions, whole or in part.

use rocksalt_core::{Dispatch, ErrorKind, FromValue, Map, Module, Result, Value, args, function, map};

use super::{own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE], ..Module::named("status") };

#[function]
fn validate(config: Value) -> Value {
    verdict("status", &config, |_| None::<String>)
}

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let (mut wanted, mut data) = (own_options(&config), Map::new());
    if wanted.is_empty() {
        wanted.extend(["loadavg", "cpustats", "meminfo", "vmstats", "time"].map(|function| (function, "all")));
    }
    let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string();
    for (function, fields) in wanted.iter() {
        let part = match cx.call(&format!("status.{function}"), args![]) {
            Err(error) if error.kind() == ErrorKind::Command => Map::new().into(),
            whole => picked(whole?, fields.one_or_many()),
        };
        data.insert(function, part);
    }
    Ok(vec![map! { "tag" => time, "data" => data }])
}

fn picked(whole: Value, fields: &[Value]) -> Value {
    if fields.iter().any(|field| field == "all") {
        return whole;
    }
    let mut part = Map::new();
    for field in fields {
        let by_index = || whole.as_list()?.get(usize::from_value(field)?);
        let Some(value) = whole.get(field).or_else(by_index) else {
            return format!("Status beacon is incorrectly configured: {}", field.repr()).into();
        };
        part.insert(field, value);
    }
    part.into()
}
