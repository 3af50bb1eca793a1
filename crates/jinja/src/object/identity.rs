//! Keeps Python's aliasing across calls that take and return immutable values.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use rocksalt_value::Value;

use super::tracking;
use crate::{Dict, Item, List, Object, Result, limits};

/// Knows which object stands behind a frozen list or map.
#[derive(Default)]
pub struct Identities {
    /// Each value is kept so that its identity is not used again.
    known: HashMap<usize, (Value, Object)>,
    others: Vec<Rc<Identities>>,
}

fn identity(value: &Value) -> Option<usize> {
    match value {
        Value::List(items) => Some(items.identity()),
        Value::Map(map) => Some(map.identity()),
        _ => None,
    }
}

impl Identities {
    /// Learns all the lists and dicts in `object`, which has just been frozen to `frozen`.
    pub fn learn(&mut self, object: &Object, frozen: &Value) {
        let mut waiting = vec![(object.clone(), frozen)];
        while let Some((object, frozen)) = waiting.pop() {
            if let Some(identity) = identity(frozen).filter(|_| object.is_container()) {
                if self.known.contains_key(&identity) {
                    continue;
                }
                self.known.insert(identity, (frozen.clone(), object.clone()));
            }
            if let (Some(dict), Some(map)) = (object.as_dict(), frozen.as_map()) {
                let containers = map.iter().filter(|(_, value)| value.is_container());
                waiting.extend(containers.filter_map(|(key, value)| Some((dict.get(key)?, value))));
            } else if let (Some(list), Some(items)) = (object.as_list(), frozen.as_list()) {
                let containers = items.iter().enumerate().filter(|(_, value)| value.is_container());
                waiting.extend(containers.filter_map(|(index, value)| Some((list.get(index)?, value))));
            }
        }
    }

    /// Also consults `other`, such as [`Shared::identities`].
    pub fn include(&mut self, other: Rc<Identities>) {
        self.others.push(other);
    }

    /// The object that was frozen to this very value.
    pub fn find(&self, value: &Value) -> Option<Object> {
        let own = self.known.get(&identity(value)?).map(|(_, object)| object.clone());
        own.or_else(|| self.others.iter().find_map(|other| other.find(value)))
    }

    /// Thaws a whole tree. A part that is known becomes the object behind it, and a part that occurs twice, as
    /// with a YAML alias, becomes one object.
    pub fn thaw(&mut self, value: &Value) -> Result<Object> {
        if let Some(object) = self.find(value) {
            return Ok(object);
        }
        let object = match value {
            Value::Map(map) => limits::nested(|| {
                let containers = map.iter().filter(|(_, value)| value.is_container());
                let live = containers.map(|(key, value)| Ok((key.clone(), self.thaw(value)?)));
                Ok(Object::Dict(Dict::thaw_with(map.clone(), live.collect::<Result<_>>()?)))
            })?,
            Value::List(items) | Value::Tuple(items) if items.iter().any(Value::is_container) => {
                let list = List::thaw_with(items.clone(), self.thaw_items(items)?);
                if matches!(value, Value::List(_)) { Object::List(list) } else { Object::Tuple(list) }
            }
            _ => Object::thaw(value),
        };
        if let Some(identity) = identity(value) {
            self.known.insert(identity, (value.clone(), object.clone()));
        }
        Ok(object)
    }

    fn thaw_items(&mut self, items: &rocksalt_value::List) -> Result<Vec<Item>> {
        let thaw = |(value, span): (_, Option<&_>)| Ok(Item { value: self.thaw(value)?, span: span.cloned() });
        limits::nested(|| items.with_spans().map(thaw).collect())
    }

    /// Changes a list or dict in place to `changed`, for a function that changes its argument. The dicts within
    /// a dict are changed in place too.
    pub fn write_back(&mut self, target: &Object, changed: &Value) -> Result<()> {
        if self.find(changed).is_some_and(|object| object.is(target)) {
            return Ok(());
        }
        match (target, changed) {
            (Object::List(list), Value::List(items)) => {
                let items = self.thaw_items(items)?;
                list.change(|old| *old = items);
            }
            (Object::Dict(dict), Value::Map(map)) => {
                let old = dict.copy()?;
                dict.clear();
                for (key, value, origin) in map.with_origins() {
                    let object = match (old.get(key), value) {
                        (Some(inner @ Object::Dict(_)), Value::Map(_)) if self.find(value).is_none() => {
                            limits::nested(|| self.write_back(&inner, value))?;
                            inner
                        }
                        _ => self.thaw(value)?,
                    };
                    dict.insert_at(key.clone(), object, origin.cloned());
                }
            }
            _ => return Ok(()),
        }
        self.known.extend(identity(changed).map(|identity| (identity, (changed.clone(), target.clone()))));
        Ok(())
    }
}

/// A tree that outlives a render, such as the pillar, and that tells cheaply whether a template has changed it.
pub struct Shared {
    root: Object,
    checked_at: Cell<u64>,
    identities: RefCell<OnceCell<Rc<Identities>>>,
}

impl Shared {
    pub fn new(root: Object) -> Self {
        let shared = Self { root, checked_at: Cell::new(tracking::now()), identities: RefCell::default() };
        shared.watch_all();
        shared
    }

    pub fn object(&self) -> &Object {
        &self.root
    }

    /// Watches every container that has been thawed, and says whether any has changed since the last time.
    fn watch_all(&self) -> bool {
        let since = self.checked_at.replace(tracking::now());
        let (mut waiting, mut seen, mut changed) = (vec![self.root.clone()], HashSet::default(), false);
        while let Some(object) = waiting.pop() {
            let Some(watch) = object.watch().filter(|watch| seen.insert(std::ptr::from_ref(*watch))) else { continue };
            watch.start();
            changed |= watch.changed_after(since);
            match &object {
                Object::List(items) | Object::Tuple(items) => waiting.extend(items.thawed_children()),
                Object::Dict(dict) => waiting.extend(dict.thawed_children()),
                _ => {}
            }
        }
        changed
    }

    /// The new value, if the tree has changed since the last call. It costs nothing while no shared tree changes.
    pub fn take_change(&self) -> Result<Option<Value>> {
        if self.checked_at.get() == tracking::now() || !self.watch_all() {
            return Ok(None);
        }
        self.identities.take();
        self.root.freeze().map(Some)
    }

    /// The objects behind the parts of the value that this was thawed from, or that
    /// [`Shared::take_change`] last gave. It fetches all of a lazy dict.
    pub fn identities(&self) -> Result<Rc<Identities>> {
        let cached = self.identities.borrow();
        if let Some(identities) = cached.get() {
            return Ok(Rc::clone(identities));
        }
        let mut identities = Identities::default();
        identities.learn(&self.root, &self.root.freeze()?);
        Ok(Rc::clone(cached.get_or_init(|| Rc::new(identities))))
    }
}
