//! `data`: a dictionary that the minion keeps between jobs, in Salt's file and format.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use rocksalt_core::{Dispatch, Error, IoContext, Map, Module, Result, Value, function};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::literal_eval;
use rocksalt_wire::payload;

pub const MODULE: Module = Module {
    functions: &[CAS, CLEAR, DUMP, GET, HAS_KEY, KEYS, LOAD, LOAD.alias("items"), POP, UPDATE, VALUES],
    ..Module::named("data")
};

fn location(cx: &dyn Dispatch) -> PathBuf {
    cx.opts().path("cachedir").join("datastore")
}

/// Everything that is stored.
#[function]
fn load(cx: &dyn Dispatch) -> Result<Map> {
    let path = location(cx);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Map::new()),
        read => read.on(&path)?,
    };
    match payload::unpack(&bytes) {
        Ok(Value::Map(store)) => Ok(store),
        _ => Err(Error::command(format!("{} is damaged", path.display())).hint("`data.clear` starts it afresh")),
    }
}

/// Runs `work` while no other job writes the store. The lock is on the folder, as the file is replaced.
fn alone<T>(cx: &dyn Dispatch, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let folder = cx.opts().path("cachedir");
    files::create_dirs(&folder)?;
    let lock = File::open(&folder).on(&folder)?;
    lock.lock().on(&folder)?;
    work()
}

fn save(cx: &dyn Dispatch, store: Map) -> Result<()> {
    files::write(&location(cx), &payload::pack(&store.into()), Access { mode: Some(0o600), ..Access::default() })
}

fn edit<T>(cx: &dyn Dispatch, change: impl FnOnce(&mut Map) -> T) -> Result<T> {
    alone(cx, || {
        let mut store = load(cx)?;
        let answer = change(&mut store);
        save(cx, store).map(|()| answer)
    })
}

/// Removes everything.
#[function]
fn clear(cx: &dyn Dispatch) -> Result<bool> {
    let path = location(cx);
    alone(cx, || match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).on(&path),
        _ => Ok(true),
    })
}

/// Replaces everything with a dictionary, which may be written as in Python.
#[function]
fn dump(cx: &dyn Dispatch, new_data: Value) -> Result<bool> {
    let data = match new_data.as_str() {
        Some(text) => literal_eval(text)?,
        None => new_data,
    };
    let Value::Map(store) = data else { return Ok(false) };
    alone(cx, || save(cx, store)).map(|()| true)
}

/// Stores a value.
#[function]
fn update(cx: &dyn Dispatch, key: Value, value: Value) -> Result<bool> {
    if !key.is_hashable() {
        return Err(crate::type_error(format!("unhashable type: '{}'", key.type_name())));
    }
    edit(cx, |store| store.insert(key, value)).map(|_| true)
}

/// Stores a value if the key now has `old_value`, and says whether it did.
#[function]
fn cas(cx: &dyn Dispatch, key: Value, value: Value, old_value: Value) -> Result<bool> {
    edit(cx, |store| store.get(&key) == Some(&old_value) && store.insert(key, value).is_some())
}

/// Removes a key, and returns its value.
#[function]
fn pop(cx: &dyn Dispatch, key: Value, #[arg(default)] default: Value) -> Result<Value> {
    edit(cx, |store| store.remove(&key).unwrap_or(default))
}

/// The value of a key, or the values of a list of keys. Without a `default`, the list leaves out those that are missing.
#[function]
fn get(cx: &dyn Dispatch, key: Value, #[arg(default)] default: Value) -> Result<Value> {
    let store = load(cx)?;
    Ok(match key.as_list() {
        Some(keys) => {
            keys.iter().filter_map(|key| store.get(key).or((!default.is_none()).then_some(&default))).collect()
        }
        None => store.get(&key).cloned().unwrap_or(default),
    })
}

/// The stored keys.
#[function]
fn keys(cx: &dyn Dispatch) -> Result<Value> {
    Ok(load(cx)?.keys().collect())
}

/// The stored values.
#[function]
fn values(cx: &dyn Dispatch) -> Result<Value> {
    Ok(load(cx)?.values().collect())
}

/// Whether a key is stored.
#[function]
fn has_key(cx: &dyn Dispatch, key: Value) -> Result<bool> {
    Ok(load(cx)?.contains_key(&key))
}
