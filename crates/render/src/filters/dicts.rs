//! Filters that look into dictionaries, or change them in place.

use rocksalt_core::data::traverse_value;
use rocksalt_core::{Map, Value, list};
use rocksalt_jinja::{Args, Dict, Error, Identities, List, Object, Result, code};
use rocksalt_pycompat::{MAX_DEPTH, text};

use super::{Call, Filter, dict_of, flag, string, string_or};
use crate::jinja::raised;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "traverse" => traverse,
        "set_dict_key_value" => |call, value, args| change(call, value, args, "set"),
        "update_dict_key_value" => |call, value, args| change(call, value, args, "update"),
        "append_dict_key_value" => |call, value, args| change(call, value, args, "append"),
        "extend_dict_key_value" => |call, value, args| change(call, value, args, "extend"),
        "compare_dicts" => compare_dicts,
        "to_entries" => to_entries,
        "from_entries" => from_entries,
        "json_encode_dict" | "json_decode_dict" | "json_encode_list" | "json_decode_list" => {
            |_, value, args| args.none("json_encode_dict").and_then(|()| Ok(encoded(&value.freeze()?).into()))
        }
        _ => return None,
    })
}

fn dict(object: &Object) -> Result<&Dict> {
    object.check_defined()?;
    object.as_dict().ok_or_else(|| Error::wrong_type(format!("expected a dictionary, got '{}'", object.type_name())))
}

pub fn traverse(_: &Call, data: Object, args: Args) -> Result<Object> {
    let ([path], [default, delimiter]) = args.bind("traverse", ["key"], ["default", "delimiter"])?;
    let keys = match path.as_str() {
        Some(path) => {
            text::split(path, Some(string_or(&delimiter, ":")?), None)?.into_iter().map(Value::from).collect()
        }
        None => path.freeze()?.one_or_many().to_vec(),
    };
    let found = keys.iter().try_fold(Some(data), |data, key| data.map_or(Ok(None), |data| step(&data, key)))?;
    Ok(found.or(default).unwrap_or_default())
}

/// The very object under `key`. A dict is not frozen for this, which would detect all the grains.
fn step(data: &Object, key: &Value) -> Result<Option<Object>> {
    data.check_defined()?;
    match data {
        Object::Dict(dict) => Ok(dict.get(key).or_else(|| dict.get(&rocksalt_core::args::typed(key.as_str()?)))),
        Object::List(_) => {
            let (frozen, mut identities) = (data.freeze()?, Identities::default());
            identities.learn(data, &frozen);
            traverse_value(&frozen, &list![key].into(), "").map(|found| identities.thaw(found)).transpose()
        }
        _ => Ok(None),
    }
}

/// Sets the entry at a path, or calls the method `verb` on it. Dicts on the way are made as needed.
fn change(call: &Call, root: Object, args: Args, verb: &str) -> Result<Object> {
    let name = format!("{verb}_dict_key_value");
    let ([path, value], [delimiter, ordered]) = args.bind(&name, ["keys", "value"], ["delimiter", "ordered_dict"])?;
    let mut empty = Map::new();
    empty.set_ordered(flag(ordered, false)?);
    let fresh_dict = || Object::from(Dict::thaw(empty.unshared()));
    let mut keys = text::split(string(&path)?, Some(string_or(&delimiter, ":")?), None)?;
    if keys.len() > MAX_DEPTH {
        return Err(Error::new(code::LIMIT, format!("the path has more than {MAX_DEPTH} keys")));
    }
    let (last, mut parent) = (keys.pop().unwrap_or_default(), root.clone());
    for key in keys {
        parent = entry_or(dict(&parent)?, key, |old| old.as_dict().is_some(), fresh_dict);
    }
    if verb == "set" {
        dict(&parent)?.insert(last, value);
        return Ok(root);
    }
    let fresh = || if verb == "update" { fresh_dict() } else { List::default().into() };
    let target = entry_or(dict(&parent)?, last, |old| !old.is_none(), fresh);
    let class = |object: &Object| format!("<class '{}'>", object.type_name());
    if !matches!((verb, &target), ("update", Object::Dict(_) | Object::Set(_)) | ("append" | "extend", Object::List(_)))
    {
        return Err(raised(format!("The last key contains a {}, which cannot {verb}.", class(&target))));
    }
    value.check_defined()?;
    let unfit = |_| raised(format!("Cannot {verb} {} with a {}.", class(&target), class(&value)));
    call.state.call_method(&target, verb, Args::of([value.clone()])).map(|_| root).map_err(unfit)
}

fn entry_or(dict: &Dict, key: &str, fits: fn(&Object) -> bool, fresh: impl FnOnce() -> Object) -> Object {
    dict.get(&key.into()).filter(fits).unwrap_or_else(|| {
        let object = fresh();
        dict.insert(key, object.clone());
        object
    })
}

fn compare_dicts(_: &Call, old: Object, args: Args) -> Result<Object> {
    let ([new], []) = args.bind("compare_dicts", ["new"], [])?;
    let (old, new, changes) = (dict(&old)?, dict(&new)?, Dict::new());
    for key in new.keys().into_iter().chain(old.keys()) {
        let change = match (old.get(&key), new.get(&key)) {
            (Some(old), Some(new)) if old.equals(&new)? => continue,
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, new) => [("old", old.unwrap_or("".into())), ("new", new.unwrap_or_default())],
        };
        changes.insert(key, dict_of(change));
    }
    Ok(changes.into())
}

fn to_entries(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("to_entries")?;
    let entries = match &value {
        Object::List(items) => (0_i64..).map(Value::from).zip(items.to_vec()).collect(),
        Object::Dict(dict) => dict.entries(),
        _ => return value.check_defined().and(Err(Error::wrong_type("Input data must be a dict or list"))),
    };
    Ok(Object::list(entries.into_iter().map(|(key, value)| dict_of([("key", key.into()), ("value", value)]))))
}

fn from_entries(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("from_entries")?;
    let result = Dict::new();
    for entry in value.to_vec()? {
        let fields = dict(&entry)?.entries();
        let is_named = |key: &Value, name| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
        let field = |name| fields.iter().rfind(|(key, _)| is_named(key, name)).map(|(_, value)| value.clone());
        let keys = ["key", "name"].into_iter().filter_map(field).map(|key| key.to_key()).collect::<Result<Vec<_>>>()?;
        if let Some(key) = keys.into_iter().find(Value::is_truthy) {
            result.insert(key, field("value").unwrap_or_default());
        }
    }
    Ok(result.into())
}

/// The data with bytes for each string.
fn encoded(value: &Value) -> Value {
    match value {
        Value::Str(text) => Value::bytes(text.as_bytes()),
        Value::List(items) | Value::Tuple(items) => items.iter().map(encoded).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (encoded(key), encoded(value))).collect()),
        other => other.clone(),
    }
}
