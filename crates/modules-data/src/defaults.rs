//! The `defaults` module: a formula's default values, and ways to put data over them.

use rocksalt_core::data::traverse_value;
use rocksalt_core::merge::deep_copy;
use rocksalt_core::{Args, Dispatch, Map, Module, Result, Value, function};
use rocksalt_pycompat::json;
use rocksalt_yaml::LoadOptions;

use crate::slsutil::{mergeable, updated};
use crate::type_error;

pub static MODULE: Module = Module { functions: &[GET, MERGE, UPDATE, DEEPCOPY], ..Module::named("defaults") };

/// For `formula:a:b`, returns `a:b` from the formula's `defaults.yaml` or `defaults.json`.
#[function(pure)]
fn get(cx: &dyn Dispatch, key: &str, #[arg(default = "")] default: Value) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((key, ""));
    let find = |extension| cx.files().source("base", &format!("{formula}/defaults.{extension}"));
    let loaded = match find("yaml")? {
        Some(source) => Some(rocksalt_yaml::load(&source, &LoadOptions::default())?),
        None => match find("json")? {
            Some(source) => Some(json::loads_source(&source).map_err(|error| error.diagnostic(&source))?),
            None => None,
        },
    };
    let defaults = loaded.map(|data| if data.is_truthy() { data } else { Map::new().into() }).unwrap_or_default();
    Ok(if path.is_empty() {
        defaults
    } else {
        traverse_value(&defaults, &path.into(), ":").cloned().unwrap_or(default)
    })
}

#[derive(Args)]
struct Manner {
    /// In a template, change `dest` itself.
    #[arg(default = true)]
    in_place: bool,
    /// Take `None` for an empty dictionary.
    #[arg(default = true)]
    convert_none: bool,
}

impl Manner {
    fn or_empty(&self, value: Value) -> Value {
        if value.is_none() && self.convert_none { Map::new().into() } else { value }
    }

    fn target(&self, dest: Value, verb: &str) -> Result<Value> {
        match self.in_place {
            true if dest.is_none() => Err(type_error(format!("Can't perform in-place {verb} into NoneType"))),
            true => Ok(dest),
            false => Ok(self.or_empty(deep_copy(&dest))),
        }
    }
}

/// Merges `src` deeply into `dest`.
#[function(pure)]
fn merge(dest: Value, src: Value, #[arg(default)] merge_lists: bool, #[arg(flatten)] manner: Manner) -> Result<Map> {
    updated(&manner.target(dest, "merge")?, &manner.or_empty(src), merge_lists)
}

/// Puts `defaults` under each of the values of `dest`.
#[function(pure)]
fn update(
    dest: Value,
    defaults: Value,
    #[arg(default = true)] merge_lists: bool,
    #[arg(flatten)] manner: Manner,
) -> Result<Map> {
    let (mut nodes, defaults) = (mergeable(&manner.target(dest, "update")?)?.clone(), manner.or_empty(defaults));
    for (_, node) in nodes.iter_mut() {
        *node = updated(&deep_copy(&defaults), &manner.or_empty(node.clone()), merge_lists)?.into();
    }
    Ok(nodes)
}

/// Returns a copy that shares no list or dictionary with `source`.
#[function(pure)]
fn deepcopy(source: Value) -> Value {
    deep_copy(&source)
}
