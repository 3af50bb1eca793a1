//! Filters on lists and sets.

use std::cmp::Ordering;
use std::collections::HashSet;

use rocksalt_core::Value;
use rocksalt_jinja::{Args, Error, Object, Result, limits};
use rocksalt_pycompat::parse_float;

use super::{Call, Filter, dict_of, flag, given, string};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "is_list" => |_, value, args| args.none("is_list").map(|()| matches!(value, Object::List(_)).into()),
        "is_iter" => |_, value, args| args.none("is_iter").and(is_iterable(&value)).map(Object::from),
        "sequence" => sequence,
        "unique" => |_, value, args| args.none("unique").and_then(|()| distinct(value.to_vec()?, is_hashable(&value))),
        "union" => |_, value, args| combine("union", &value, args, |_, _| true),
        "intersect" => |_, value, args| combine("intersect", &value, args, |left, right| left && right),
        "difference" => |_, value, args| combine("difference", &value, args, |_, right| !right),
        "symmetric_difference" => |_, value, args| combine("symmetric_difference", &value, args, |l, r| l != r),
        "min" => |_, value, args| extreme("min", &value, args, Ordering::Less),
        "max" => |_, value, args| extreme("max", &value, args, Ordering::Greater),
        "avg" => average,
        "flatten" => flatten,
        "compare_lists" => compare_lists,
        "exactly_n_true" => exactly_true,
        "exactly_one_true" => {
            |call, value, args| args.none("exactly_one_true").and(exactly_true(call, value, Args::default()))
        }
        "substring_in_list" => substring_in_list,
        "sorted_ignorecase" => sorted_ignorecase,
        _ => return None,
    })
}

/// For these, which include strings and generators, Salt's filters give sets.
fn is_hashable(value: &Object) -> bool {
    !matches!(value.type_name(), "list" | "dict" | "set" | "dict_keys" | "dict_items")
}

fn is_iterable(value: &Object) -> Result<bool> {
    value.check_defined()?;
    Ok(value.as_str().is_none() && value.iterate().is_ok())
}

fn sequence(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("sequence")?;
    let is_collection = matches!(value, Object::List(_) | Object::Tuple(_) | Object::Set(_) | Object::Dict(_));
    Ok(if is_collection { value } else { Object::list([value]) })
}

/// A set that also takes what Python cannot hash.
#[derive(Default)]
struct Members {
    keys: HashSet<Value>,
    others: Vec<Object>,
}

impl Members {
    fn of(items: &[Object]) -> Result<Self> {
        let mut members = Self::default();
        items.iter().try_for_each(|item| members.insert(item).map(drop))?;
        Ok(members)
    }

    fn contains(&self, item: &Object) -> Result<bool> {
        if let Ok(key) = item.to_key() {
            return Ok(self.keys.contains(&key));
        }
        item.check_defined()?;
        self.others.iter().try_fold(false, |found, other| Ok(found || other.equals(item)?))
    }

    /// Says whether the item is new.
    fn insert(&mut self, item: &Object) -> Result<bool> {
        if let Ok(key) = item.to_key() {
            return Ok(self.keys.insert(key));
        }
        let is_new = !self.contains(item)?;
        self.others.extend(is_new.then(|| item.clone()));
        Ok(is_new)
    }
}

fn retained(items: Vec<Object>, mut keep: impl FnMut(&Object) -> Result<bool>) -> Result<Vec<Object>> {
    items.into_iter().filter_map(|item| keep(&item).map(|kept| kept.then_some(item)).transpose()).collect()
}

fn distinct(items: Vec<Object>, as_set: bool) -> Result<Object> {
    if as_set {
        return items.iter().map(Object::to_key).collect::<Result<Vec<_>>>().map(Object::set);
    }
    let mut seen = Members::default();
    retained(items, |item| seen.insert(item)).map(Object::list)
}

/// The distinct items that `keep` takes, which is told whether each is on the left and on the right.
fn combine(name: &str, value: &Object, args: Args, keep: fn(bool, bool) -> bool) -> Result<Object> {
    let ([other], []) = args.bind(name, ["lst2"], [])?;
    let as_set = is_hashable(value) && is_hashable(&other);
    let (left, right) = (value.to_vec()?, other.to_vec()?);
    let (in_left, in_right) = (Members::of(&left)?, Members::of(&right)?);
    let is_on_right =
        |item: &Object| if other.as_str().is_some() { other.contains(item) } else { in_right.contains(item) };
    let mut items = retained(left, |item| Ok(keep(true, is_on_right(item)?)))?;
    items.extend(retained(right, |item| Ok(keep(false, true) && !in_left.contains(item)?))?);
    distinct(items, as_set)
}

fn extreme(name: &str, value: &Object, args: Args, better: Ordering) -> Result<Object> {
    args.none(name)?;
    let mut items = value.to_vec()?.into_iter();
    let first = items.next().ok_or_else(|| Error::wrong_value(format!("{name}() arg is an empty sequence")))?;
    let symbol = if better.is_lt() { "<" } else { ">" };
    items.try_fold(first, |best, item| Ok(if item.compare(&best, symbol)? == Some(better) { item } else { best }))
}

fn average(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("avg")?;
    let number = |object: &Object| {
        object.freeze()?.as_float().ok_or_else(|| Error::wrong_type(format!("avg takes no {}", object.type_name())))
    };
    if let Some(text) = value.as_str() {
        return Ok(parse_float(text).map_err(|_| Error::wrong_value("could not convert string to float"))?.into());
    }
    if is_hashable(&value) {
        return number(&value).map(Object::from);
    }
    match value.to_vec()?.iter().map(number).collect::<Result<Vec<_>>>()? {
        numbers if numbers.is_empty() => Err(Error::wrong_value("division by zero")),
        numbers => Ok((numbers.iter().sum::<f64>() / numbers.len() as f64).into()),
    }
}

fn flatten(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [levels, keep_nulls]) = args.bind("flatten", [], ["levels", "preserve_nulls"])?;
    let mut flat = Vec::new();
    spread(&value, given(levels).map_or(Ok(i64::MAX), |levels| levels.to_int())?, flag(keep_nulls, false)?, &mut flat)?;
    Ok(Object::list(flat))
}

fn spread(items: &Object, levels: i64, keep_nulls: bool, flat: &mut Vec<Object>) -> Result<()> {
    for item in items.to_vec()? {
        if levels > 0 && is_iterable(&item)? {
            limits::nested(|| spread(&item, levels - 1, keep_nulls, flat))?;
        } else if keep_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null"))) {
            flat.push(item);
        }
    }
    limits::check_items(flat.len())
}

fn compare_lists(_: &Call, old: Object, args: Args) -> Result<Object> {
    let ([new], []) = args.bind("compare_lists", ["new"], [])?;
    let only_in = |one: &Object, other: &Object| retained(one.to_vec()?, |item| Ok(!other.contains(item)?));
    let sides = [("new", only_in(&new, &old)?), ("old", only_in(&old, &new)?)];
    Ok(dict_of(sides.into_iter().filter(|(_, items)| !items.is_empty()).map(|(key, items)| (key, Object::list(items)))))
}

fn exactly_true(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([], [amount]) = args.bind("exactly_n_true", [], ["amount"])?;
    let amount = amount.map_or(Ok(1), |amount| amount.to_int())?;
    Ok((retained(value.to_vec()?, Object::is_truthy)?.len() as i64 == amount.max(0)).into())
}

fn substring_in_list(_: &Call, part: Object, args: Args) -> Result<Object> {
    let ([list], []) = args.bind("substring_in_list", ["list_to_search"], [])?;
    list.to_vec()?.iter().try_fold(false, |found, item| Ok(found || item.contains(&part)?)).map(Object::from)
}

fn sorted_ignorecase(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("sorted_ignorecase")?;
    let keyed = value.to_vec()?.into_iter().map(|item| Ok((string(&item)?.to_lowercase(), item)));
    let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
    keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(Object::list(keyed.into_iter().map(|(_, item)| item)))
}
