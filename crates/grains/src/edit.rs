//! Reading and changing one grain by its path. A change rewrites the whole grain at the path's top.

use rocksalt_core::data::{grains_at, traverse};
use rocksalt_core::{Dispatch, List, Map, Outcome, Result, Value, map};

use crate::static_file;

/// A path such as `site:racks:0`.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub cx: &'a dyn Dispatch,
    pub path: &'a str,
    pub delimiter: &'a str,
}

/// What [`Place::set`] may do besides setting a plain value.
#[derive(Clone, Copy)]
pub struct Liberties {
    /// Replace a list or a dictionary, or put one in place of a plain value.
    pub force: bool,
    /// `None` removes the key.
    pub destructive: bool,
}

/// Writes whole grains to the file, and then to memory.
pub fn store(cx: &dyn Dispatch, grains: Map, destructive: bool) -> Result<Map> {
    let kept = |value: &Value| (!destructive || !value.is_none()).then(|| value.clone());
    static_file::change(cx.opts(), |written| {
        for (name, value) in grains.iter() {
            match kept(value) {
                Some(value) => written.insert(name, value),
                None => written.remove(name),
            };
        }
    })?;
    grains.iter().for_each(|(name, value)| cx.set_grain(&name.to_string(), kept(value)));
    Ok(grains)
}

impl<'a> Place<'a> {
    pub fn get(self) -> Option<Value> {
        traverse(&grains_at(self.cx, self.path, self.delimiter), self.path, self.delimiter).cloned()
    }

    /// The place that holds this one, and this one's key in it.
    fn parent(self) -> Option<(Self, &'a str)> {
        let (path, key) = self.path.rsplit_once(self.delimiter).filter(|_| !self.delimiter.is_empty())?;
        Some((Self { path, ..self }, key))
    }

    /// Returns the whole new grain, or else a sentence that says why nothing changed.
    pub fn append(self, value: &Value, convert: bool) -> Result<Value> {
        let mut items = match self.get() {
            Some(Value::List(items)) => items,
            None => List::new(),
            Some(Value::None) if convert => List::new(),
            Some(other) if convert => vec![other].into(),
            Some(_) => return Ok(self.not_a_list()),
        };
        match value {
            _ if items.contains(value) => {
                return Ok(format!("The val {value} was already in the list {}", self.path).into());
            }
            Value::List(more) => items.append(more),
            one => items.push(one),
        }
        self.replace(items.into())
    }

    /// Returns as [`Place::append`] does.
    pub fn remove(self, value: &Value) -> Result<Value> {
        let Value::List(mut items) = self.get().unwrap_or_else(|| List::new().into()) else {
            return Ok(self.not_a_list());
        };
        let Some(index) = items.iter().position(|item| item == value) else {
            return Ok(format!("The val {value} was not in the list {}", self.path).into());
        };
        items.remove(index);
        self.replace(items.into())
    }

    fn not_a_list(self) -> Value {
        format!("The key {} is not a valid list", self.path).into()
    }

    /// Stores `value` here, if what is above can hold it.
    fn replace(mut self, mut value: Value) -> Result<Value> {
        while let Some((parent, key)) = self.parent() {
            let mut holder = parent.get().unwrap_or_else(|| Map::new().into());
            match &mut holder {
                Value::Map(map) => drop(map.insert(key, value)),
                Value::List(items) => slot(items, key).into_iter().for_each(|slot| *slot = value.clone()),
                _ => {}
            }
            (self, value) = (parent, holder);
        }
        store(self.cx, map! { self.path => value }, false).map(Value::from)
    }

    pub fn set(mut self, mut value: Value, Liberties { force, destructive }: Liberties) -> Result<Outcome> {
        let refuse = |reason: String| Ok(Outcome::failure(format!("{reason}. Use 'force=True' to overwrite.")));
        let is_nested = |value: &Value| matches!(value, Value::Map(_) | Value::List(_));
        let removes = |value: &Value| destructive && value.is_none();
        match self.get() {
            Some(old) if old == value && !removes(&value) => return Ok(Outcome::success("Grain is already set")),
            Some(old) if !force && is_nested(&old) => {
                return refuse(format!("The key '{}' exists but is a dict or a list", self.path));
            }
            Some(old) if !force && !old.is_none() && is_nested(&value) => {
                return refuse(format!("The key '{}' exists and the given value is a dict or a list", self.path));
            }
            _ => {}
        }
        while let Some((parent, key)) = self.parent() {
            let mut holder = parent.get().unwrap_or_else(|| Map::new().into());
            match &mut holder {
                Value::Map(map) if removes(&value) => drop(map.remove(key)),
                Value::Map(map) => drop(map.insert(key, value)),
                Value::List(items) => set_among(items, key, &value),
                plain if force || *plain == key => *plain = map! { key => value }.into(),
                plain => {
                    let path = parent.path;
                    return refuse(format!(
                        "The key '{path}' value is '{plain}', which is different from the provided key '{key}'"
                    ));
                }
            }
            (self, value) = (parent, holder);
        }
        Ok(Outcome::success("").changes(store(self.cx, map! { self.path => value }, destructive)?))
    }
}

/// What a step of a path finds in a list: an index, or else a key of one of its dictionaries.
fn slot<'l>(items: &'l mut List, key: &str) -> Option<&'l mut Value> {
    let length = items.len() as i64;
    match key.parse::<i64>() {
        Ok(index) => items.items_mut().get_mut(usize::try_from(if index < 0 { index + length } else { index }).ok()?),
        Err(_) => items.items_mut().iter_mut().find_map(|item| item.as_map_mut()?.get_mut(key)),
    }
}

/// Gives `key` its value in every item that is or has that key, or else in a new item.
fn set_among(items: &mut List, key: &str, value: &Value) {
    let mut found = false;
    for item in items.items_mut() {
        match item {
            Value::Map(map) if map.contains_key(key) => drop(map.insert(key, value)),
            plain if *plain == key => *plain = map! { key => value }.into(),
            _ => continue,
        }
        found = true;
    }
    if !found {
        items.push(map! { key => value });
    }
}
