//! Runs that are tried now and kept, for someone on the minion to approve later.

use std::path::PathBuf;

use rocksalt_core::{Dispatch, Error, Map, Result, Value, function, map};
use rocksalt_host::files::{self, Access};
use rocksalt_wire::payload::pack;

use super::apply::apply;
use crate::cache;

fn path(cx: &dyn Dispatch) -> PathBuf {
    cx.opts().path("cachedir").join("req_state.p")
}

fn requests(cx: &dyn Dispatch) -> Result<Map> {
    Ok(cache::read(&path(cx))?.and_then(|all| all.as_map().cloned()).unwrap_or_default())
}

fn store(cx: &dyn Dispatch, requests: Map) -> Result<()> {
    if requests.is_empty() {
        return cache::remove(&path(cx));
    }
    files::create_dirs(&cx.opts().path("cachedir"))?;
    files::write(&path(cx), &pack(&requests.into()), Access { mode: Some(0o600), ..Access::default() })
}

fn without(mut keywords: Map, own: &[&str]) -> Map {
    keywords.retain(|key, _| !own.iter().any(|own| key == own) && !key.to_string().starts_with("__pub_"));
    keywords
}

/// Makes a dry run as `state.apply` would, and keeps it under `name` for `state.run_request`.
#[function(outputter = "highstate")]
pub fn request(cx: &dyn Dispatch, #[arg(default)] mods: Value, #[arg(kwargs)] mut kwargs: Map) -> Result<Value> {
    kwargs.insert("test", true);
    let mut all = requests(cx)?;
    let tried = apply(cx, mods.clone(), without(kwargs.clone(), &["name"]))?;
    let name = kwargs.get("name").cloned().unwrap_or_else(|| "default".into());
    all.insert(name, map! { "test_run" => &tried, "mods" => mods, "kwargs" => kwargs });
    store(cx, all)?;
    Ok(tried)
}

/// One request, or all by name.
#[function(outputter = "highstate")]
pub fn check_request(cx: &dyn Dispatch, #[arg(default)] name: Value) -> Result<Value> {
    let all = requests(cx)?;
    if all.is_empty() || !name.is_truthy() {
        return Ok(all.into());
    }
    all.get(&name).cloned().ok_or_else(|| Error::command(format!("There is no request named '{name}'")))
}

/// Drops one request, or all.
#[function]
pub fn clear_request(cx: &dyn Dispatch, #[arg(default)] name: Value) -> Result<bool> {
    let mut all = if name.is_truthy() { requests(cx)? } else { Map::new() };
    let found = all.is_empty() || all.remove(&name).is_some();
    store(cx, all)?;
    Ok(found)
}

/// Applies a request, with any further keywords, and drops all requests.
#[function(outputter = "highstate")]
pub fn run_request(
    cx: &dyn Dispatch,
    #[arg(default = "default")] name: Value,
    #[arg(kwargs)] kwargs: Map,
) -> Result<Value> {
    let all = requests(cx)?;
    let Some((mods, Value::Map(kept))) =
        all.get(&name).and_then(|request| request.get("mods").zip(request.get("kwargs")))
    else {
        return Ok(Map::new().into());
    };
    let mut keywords = without(kept.clone(), &["name", "test"]);
    keywords.update(&kwargs);
    let is_dry = keywords.flag("test");
    let applied = apply(cx, mods.clone(), keywords)?;
    if !is_dry {
        store(cx, Map::new())?;
    }
    Ok(applied)
}
