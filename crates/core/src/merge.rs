//! Merging dictionaries as Salt does. A replaced entry stays on record in the new one's origin.

use std::collections::HashMap;

use rocksalt_value::{List, Map, Value};

/// Merges `new` into `base`: dictionaries deeply, and lists by replacement unless `merge_lists`.
pub fn update(base: &mut Map, new: &Map, merge_lists: bool) {
    for (key, value, origin) in new.with_origins() {
        match (base.get_mut(key), value) {
            (Some(Value::Map(old)), Value::Map(new)) => update(old, new, merge_lists),
            (Some(Value::List(old)), Value::List(new)) if merge_lists => extend(old, new),
            _ => base.override_with(key.clone(), value.clone(), origin.cloned()),
        }
    }
}

/// Adds the items of `new` that `base` lacks.
pub fn extend(base: &mut List, new: &List) {
    let mut added = new.clone();
    added.retain(|item| !base.contains(item));
    base.append(&added);
}

/// Python's `deepcopy`. Each list and dictionary gets a new identity, which is how templates and YAML's aliases
/// tell a copy from its original. A part that occurs twice is copied once.
pub fn deep_copy(value: &Value) -> Value {
    copy_once(value, &mut HashMap::new())
}

fn copy_once(value: &Value, copies: &mut HashMap<usize, Value>) -> Value {
    let identity = match value {
        Value::Map(map) => map.identity(),
        Value::List(items) => items.identity(),
        _ => return value.clone(),
    };
    if let Some(copy) = copies.get(&identity) {
        return copy.clone();
    }
    // Borrowing a clone's items for a change is what parts it from the original.
    let mut copy = value.clone();
    match &mut copy {
        Value::Map(map) => map.iter_mut().for_each(|(_, item)| *item = copy_once(item, copies)),
        Value::List(items) => items.items_mut().iter_mut().for_each(|item| *item = copy_once(item, copies)),
        _ => {}
    }
    copies.insert(identity, copy.clone());
    copy
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Recurse,
    /// Top-level keys are replaced whole.
    Overwrite,
    /// Each key of the base that both have becomes a list of the two values.
    List,
    /// Like `Recurse`, and never merges lists.
    None,
}

impl Strategy {
    pub fn named(name: &str) -> Self {
        match name {
            "smart" | "recurse" => Self::Recurse,
            // Without the tags of `yamlex`, aggregation only joins the top level.
            "overwrite" | "aggregate" => Self::Overwrite,
            "list" => Self::List,
            "none" => Self::None,
            other => {
                log::warn!("Unknown merging strategy '{other}', fallback to recurse");
                Self::Recurse
            }
        }
    }

    pub fn merge(self, base: &mut Map, new: &Map, merge_lists: bool) {
        match self {
            Self::Recurse => update(base, new, merge_lists),
            Self::None => update(base, new, false),
            Self::Overwrite => {
                for (key, value, origin) in new.with_origins() {
                    base.override_with(key.clone(), value.clone(), origin.cloned());
                }
            }
            Self::List => {
                for (key, old) in base.iter_mut() {
                    if let Some(value) = new.get(key) {
                        *old = vec![old.clone(), value.clone()].into();
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_diagnostic::Source;

    use super::*;

    fn load(path: &str, text: &str) -> Map {
        rocksalt_yaml::load(&Source::new(path, text), &Default::default()).unwrap().as_map().unwrap().clone()
    }

    #[test]
    fn a_merge_remembers_what_it_overrode() {
        let mut base = load("a.sls", "app: {port: 80, admins: [ann]}");
        update(&mut base, &load("b.sls", "app:\n  port: 81\n  admins: [ann, bob]"), true);
        assert_eq!(format!("{base:?}"), "{'app': {'port': 81, 'admins': ['ann', 'bob']}}");
        let origin = base.get("app").unwrap().as_map().unwrap().origin("port").unwrap();
        let earlier = origin.overrode.as_ref().unwrap();
        assert_eq!(origin.value.to_string(), "b.sls:2:9");
        assert_eq!(format!("{} {}", earlier.value, earlier.origin.as_ref().unwrap().value), "80 a.sls:1:13");
    }
}
