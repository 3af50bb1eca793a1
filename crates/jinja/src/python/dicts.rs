//! The methods of dicts, and their views.

use rocksalt_value::Value;

use super::sets;
use crate::{Args, Dict, Error, HostObject, Iter, Object, Result, State, limits};

pub const METHODS: [&str; 11] =
    ["get", "items", "update", "keys", "values", "pop", "setdefault", "copy", "popitem", "clear", "fromkeys"];

pub fn call(dict: &Dict, name: &str, args: Args) -> Result<Object> {
    let view = |part, args: Args| args.none(name).map(|()| Object::host(View { dict: dict.clone(), part }));
    match name {
        "get" => {
            let ([key], [default]) = args.by_position(name)?;
            Ok(key.to_search_key()?.and_then(|key| dict.get(&key)).or(default).unwrap_or_default())
        }
        "items" => view(Part::Items, args),
        "keys" => view(Part::Keys, args),
        "values" => view(Part::Values, args),
        "update" => update(dict, name, args).map(|()| Object::None),
        "pop" => {
            let ([key], [default]) = args.by_position(name)?;
            limits::spend(dict.len() / 32)?;
            let key = key.to_search_key()?;
            key.as_ref()
                .and_then(|key| dict.remove(key))
                .or(default)
                .ok_or_else(|| missing_key(&key.unwrap_or_default()))
        }
        "setdefault" => {
            let ([key], [default]) = args.by_position(name)?;
            let key = key.to_key()?;
            if !dict.contains(&key) {
                limits::check_items(dict.len() + 1)?;
                dict.insert(key.clone(), default.unwrap_or_default());
            }
            Ok(dict.get(&key).unwrap_or_default())
        }
        "popitem" => {
            args.none(name)?;
            let key = dict.len().checked_sub(1).and_then(|last| dict.key_at(last));
            let key = key.ok_or_else(|| Error::wrong_value("'popitem(): dictionary is empty'"))?;
            Ok(Object::tuple([Object::thaw(&key), dict.remove(&key).unwrap_or_default()]))
        }
        "fromkeys" => {
            let ([keys], [value]) = args.by_position(name)?;
            let (keys, value) = (keys.to_vec()?, value.unwrap_or_default());
            limits::spend(keys.len())?;
            keys.iter().map(|key| Ok((key.to_key()?, value.clone()))).collect::<Result<Dict>>().map(Object::Dict)
        }
        "clear" => args.none(name).map(|()| dict.clear()).map(|()| Object::None),
        _ => args.none(name).and_then(|()| dict.copy()).map(Object::Dict),
    }
}

/// Python's `KeyError`.
pub(super) fn missing_key(key: &Value) -> Error {
    Error::wrong_value(key.repr().to_string()).hint("there is no such key")
}

/// Adds what the arguments of `dict()` or `update()` give.
pub(crate) fn update(dict: &Dict, function: &str, args: Args) -> Result<()> {
    match args.positional.as_slice() {
        [] => {}
        [Object::Dict(other)] => dict.update(other)?,
        [Object::Undefined(undefined)] => return Err(undefined.error()),
        [pairs] => {
            for (index, pair) in pairs.to_vec()?.iter().enumerate() {
                let element = || format!("dictionary update sequence element #{index}");
                pair.check_defined()?;
                let pair = pair
                    .to_vec()
                    .map_err(|_| Error::wrong_type(format!("cannot convert {} to a sequence", element())))?;
                let [key, value] = <[Object; 2]>::try_from(pair).map_err(|pair| {
                    Error::wrong_value(format!("{} has length {}; 2 is required", element(), pair.len()))
                })?;
                limits::spend(1)?;
                dict.insert(key.to_key()?, value);
            }
        }
        many => return Err(Error::wrong_type(format!("{function} expected at most 1 argument, got {}", many.len()))),
    }
    args.keywords.into_iter().for_each(|(key, value)| dict.insert(key, value));
    limits::check_items(dict.len())
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Keys,
    Values,
    Items,
}

/// What `keys()`, `values()` and `items()` give. It follows the dict's changes.
pub(crate) struct View {
    dict: Dict,
    part: Part,
}

impl View {
    pub(super) fn is_like_a_set(&self) -> bool {
        self.part != Part::Values
    }

    fn items(&self) -> Iter {
        self.dict.walk(match self.part {
            Part::Keys => |dict, index| dict.key_at(index).map(Object::from),
            Part::Values => |dict, index| dict.entry_at(index).map(|(_, value)| value),
            Part::Items => |dict, index| dict.entry_at(index).map(|(key, value)| Object::tuple([key.into(), value])),
        })
    }
}

impl HostObject for View {
    fn type_name(&self) -> &'static str {
        match self.part {
            Part::Keys => "dict_keys",
            Part::Values => "dict_values",
            Part::Items => "dict_items",
        }
    }

    fn methods(&self) -> &'static [&'static str] {
        if self.is_like_a_set() { &["isdisjoint"] } else { &[] }
    }

    fn call_method(&self, _: &State, name: &str, args: Args) -> Result<Object> {
        sets::call(&sets::members(&Object::iterator("generator", self.items()))?, name, args)
    }

    fn iterate(&self) -> Option<Iter> {
        Some(self.items())
    }

    fn length(&self) -> Option<usize> {
        Some(self.dict.len())
    }

    fn contains(&self, item: &Object) -> Result<Option<bool>> {
        match (self.part, item) {
            (Part::Keys, _) => Object::Dict(self.dict.clone()).contains(item).map(Some),
            (Part::Items, Object::Tuple(pair)) if pair.len() == 2 => {
                let pair = pair.to_vec();
                let found = pair[0].to_search_key()?.and_then(|key| self.dict.get(&key));
                found.map_or(Ok(false), |value| value.matches(&pair[1])).map(Some)
            }
            (Part::Items, _) => Ok(Some(false)),
            (Part::Values, _) => Ok(None),
        }
    }

    fn equals(&self, other: &Object) -> Result<bool> {
        if !self.is_like_a_set() || !sets::is_like_a_set(other) || other.length()? != self.dict.len() {
            return Ok(false);
        }
        Object::iterator("generator", self.items()).is_within(other)
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("{}({})", self.type_name(), Object::List(self.items().collect::<Result<_>>()?).repr()?))
    }
}
