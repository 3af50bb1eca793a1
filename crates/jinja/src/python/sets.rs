//! The methods of sets. A set keeps the order in which its members were added.

use rocksalt_value::Value;

use super::dicts::{View, missing_key};
use crate::{Args, Dict, Error, Object, Result, limits};

pub const METHODS: [&str; 17] = [
    "add",
    "clear",
    "copy",
    "difference",
    "difference_update",
    "discard",
    "intersection",
    "intersection_update",
    "isdisjoint",
    "issubset",
    "issuperset",
    "pop",
    "remove",
    "symmetric_difference",
    "symmetric_difference_update",
    "union",
    "update",
];

fn collect(members: impl IntoIterator<Item = Value>) -> Dict {
    members.into_iter().map(|member| (member, Object::None)).collect()
}

/// Python's `set(items)`.
pub(super) fn members(items: &Object) -> Result<Dict> {
    let items = items.to_vec()?;
    limits::spend(items.len())?;
    items.iter().map(|item| Ok((item.to_key()?, Object::None))).collect()
}

fn those(members: &Dict, other: &Dict, are_in_other: bool) -> Vec<Value> {
    members.keys().into_iter().filter(|member| other.contains(member) == are_in_other).collect()
}

pub(crate) fn is_like_a_set(value: &Object) -> bool {
    matches!(value, Object::Set(_)) || value.downcast::<View>().is_some_and(View::is_like_a_set)
}

/// `left - right`, for two sets, or for a dict's view and any items.
pub(super) fn subtract(left: &Object, right: &Object) -> Result<Option<Object>> {
    let is_view = |value: &Object| is_like_a_set(value) && !matches!(value, Object::Set(_));
    if !(is_view(left) || is_view(right) || is_like_a_set(left) && is_like_a_set(right)) {
        return Ok(None);
    }
    Ok(Some(Object::set(those(&members(left)?, &members(right)?, false))))
}

pub fn call(set: &Dict, name: &str, args: Args) -> Result<Object> {
    if name != "add" {
        limits::spend(set.len() / 2)?;
    }
    match name {
        "add" | "discard" | "remove" => {
            let ([member], []) = args.by_position(name)?;
            let member = member.to_key()?;
            if name == "add" {
                limits::check_items(set.len() + 1)?;
                set.insert(member, Object::None);
            } else if set.remove(&member).is_none() && name == "remove" {
                return Err(Error::wrong_value("the value is not in the set"));
            }
        }
        "clear" => args.none(name).map(|()| set.clear())?,
        "copy" => return args.none(name).and_then(|()| set.copy()).map(Object::Set),
        "pop" => {
            args.none(name)?;
            let member = set.key_at(0).ok_or_else(|| missing_key(&"pop from an empty set".into()))?;
            set.remove(&member);
            return Ok(member.into());
        }
        "isdisjoint" | "issubset" | "issuperset" => {
            let ([other], []) = args.by_position(name)?;
            let other = members(&other)?;
            let (small, large) = if name == "issuperset" { (&other, set) } else { (set, &other) };
            return Ok(those(small, large, name == "isdisjoint").is_empty().into());
        }
        _ => {
            let in_place = name.strip_suffix("update").map(|operation| operation.trim_end_matches('_'));
            let result = combine(set, in_place.unwrap_or(name), args)?;
            if in_place.is_none() {
                return Ok(Object::Set(result));
            }
            set.clear();
            set.update(&result)?;
        }
    }
    Ok(Object::None)
}

fn combine(set: &Dict, operation: &str, mut args: Args) -> Result<Dict> {
    let others = std::mem::take(&mut args.positional);
    args.none(operation)?;
    others.iter().try_fold(set.copy()?, |result, other| {
        let other = members(other)?;
        limits::check_items(result.len() + other.len())?;
        Ok(collect(match operation {
            "difference" => those(&result, &other, false),
            "intersection" => those(&result, &other, true),
            "symmetric_difference" => [those(&result, &other, false), those(&other, &result, false)].concat(),
            _ => [result.keys(), other.keys()].concat(),
        }))
    })
}
