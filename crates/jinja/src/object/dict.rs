//! The mutable mapping behind dicts and sets.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use foldhash::HashMap;
use rocksalt_value::{Map, Origin, Value};

use super::freeze::{Fallback, is_same};
use super::tracking::{Watch, dispose};
use crate::{Object, Result, limits};

/// Roughly, with its origin and the spare room in the tables.
const ENTRY_SIZE: usize = 200;

/// The source of a dict whose entries are costly to find.
pub trait LazyEntries {
    fn get(&self, key: &Value) -> Option<Value>;

    /// Asked for once, when the dict is iterated, measured, printed, frozen or changed.
    fn all(&self) -> Map;
}

/// A clone is another name for the same dict. Keys are plain values: see [`Object::to_key`].
#[derive(Clone, Default)]
pub struct Dict(Rc<Cell>);

#[derive(Default)]
struct Cell {
    entries: RefCell<Entries>,
    watch: Watch,
    held: limits::Held,
}

#[derive(Default)]
struct Entries {
    /// The keys, their order and origins, and the plain values. For a key in `live` it holds a stale value.
    map: Map,
    /// The values that are not plain: containers once thawed, and what a [`Value`] cannot hold.
    live: HashMap<Value, Object>,
    /// While this is set, `map` is empty.
    pending: Option<Rc<dyn LazyEntries>>,
}

impl Drop for Cell {
    fn drop(&mut self) {
        let live = &mut self.entries.get_mut().live;
        if !live.is_empty() {
            dispose(std::mem::take(live));
        }
    }
}

impl Dict {
    pub fn new() -> Self {
        Self::default()
    }

    fn with(entries: Entries) -> Self {
        Self(Rc::new(Cell { entries: entries.into(), watch: Watch::default(), held: limits::Held::default() }))
    }

    pub fn thaw(map: Map) -> Self {
        Self::thaw_with(map, HashMap::default())
    }

    /// Thaws with the given objects, which stand for the containers in `map`.
    pub(super) fn thaw_with(map: Map, live: HashMap<Value, Object>) -> Self {
        Self::with(Entries { map, live, pending: None })
    }

    /// A dict that fetches each entry when it is asked for.
    pub fn lazy(source: Rc<dyn LazyEntries>) -> Self {
        Self::with(Entries { pending: Some(source), ..Entries::default() })
    }

    /// Whether this is a lazy dict that has not needed all its entries yet.
    pub fn is_partial(&self) -> bool {
        self.0.entries.borrow().pending.is_some()
    }

    fn whole(&self) -> Ref<'_, Entries> {
        let pending = self.0.entries.borrow().pending.clone();
        if let Some(source) = pending {
            let map = source.all();
            let mut entries = self.0.entries.borrow_mut();
            entries.live.retain(|key, _| map.contains_key(key));
            (entries.map, entries.pending) = (map, None);
        }
        self.0.entries.borrow()
    }

    fn change(&self) -> RefMut<'_, Entries> {
        self.count_memory();
        self.0.watch.note_change();
        self.0.entries.borrow_mut()
    }

    /// A dict that is only thawed shares its map, and is not counted.
    fn count_memory(&self) {
        self.0.held.set((self.len() + 2) * ENTRY_SIZE);
    }

    pub fn len(&self) -> usize {
        self.whole().map.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn contains(&self, key: &Value) -> bool {
        if self.is_partial() { self.get(key).is_some() } else { self.whole().map.contains_key(key) }
    }

    pub fn get(&self, key: &Value) -> Option<Object> {
        let entries = self.0.entries.borrow();
        if !entries.live.is_empty()
            && let Some(object) = entries.live.get(key)
        {
            return Some(object.clone());
        }
        let object = match entries.pending.clone() {
            None => {
                let object = Object::thaw_inside(entries.map.get(key)?, &self.0.watch);
                drop(entries);
                object
            }
            Some(source) => {
                drop(entries);
                Object::thaw_inside(&source.get(key)?, &self.0.watch)
            }
        };
        if object.is_container() {
            self.0.entries.borrow_mut().live.insert(key.clone(), object.clone());
        }
        Some(object)
    }

    /// Like [`Dict::get`], for a key that is not at hand as a value.
    pub fn get_named(&self, name: &str) -> Option<Object> {
        let entries = self.0.entries.borrow();
        let key = if entries.pending.is_some() { name.into() } else { entries.map.key(name)?.clone() };
        drop(entries);
        self.get(&key)
    }

    pub fn key_at(&self, index: usize) -> Option<Value> {
        self.whole().map.get_index(index).map(|(key, _)| key.clone())
    }

    pub fn entry_at(&self, index: usize) -> Option<(Value, Object)> {
        let key = self.key_at(index)?;
        self.get(&key).map(|value| (key, value))
    }

    pub fn keys(&self) -> Vec<Value> {
        self.whole().map.keys().cloned().collect()
    }

    pub fn entries(&self) -> Vec<(Value, Object)> {
        (0..self.len()).filter_map(|index| self.entry_at(index)).collect()
    }

    pub fn origin(&self, key: &Value) -> Option<Origin> {
        self.whole().map.origin(key).cloned()
    }

    /// Sets an entry that has no place. An existing key keeps its position.
    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Object>) {
        self.insert_at(key.into(), value.into(), None);
    }

    pub fn insert_at(&self, key: Value, value: Object, origin: Option<Origin>) {
        let mut entries = self.change();
        let plain = value.to_plain();
        match plain {
            Some(_) => entries.live.remove(&key),
            None => entries.live.insert(key.clone(), value),
        };
        entries.map.insert_at(key, plain.unwrap_or_default(), origin);
    }

    /// Python's `update`, which also brings the origins along.
    pub fn update(&self, other: &Dict) -> Result<()> {
        limits::spend(other.len() / 2)?;
        for (key, value) in other.entries() {
            let origin = other.origin(&key);
            self.insert_at(key, value, origin);
        }
        limits::check_items(self.len())
    }

    pub fn remove(&self, key: &Value) -> Option<Object> {
        let removed = self.get(key)?;
        let mut entries = self.change();
        entries.live.remove(key);
        entries.map.remove(key);
        Some(removed)
    }

    pub fn clear(&self) {
        let mut entries = self.change();
        let ordered = entries.map.is_ordered();
        *entries = Entries::default();
        entries.map.set_ordered(ordered);
    }

    /// A shallow copy: the two dicts share their values.
    pub fn copy(&self) -> Result<Self> {
        limits::spend(self.len() / 2)?;
        self.thaw_children();
        let entries = self.whole();
        let copy = Self::thaw_with(entries.map.unshared(), entries.live.clone());
        copy.count_memory();
        limits::check_items(copy.len()).map(|()| copy)
    }

    pub(super) fn thaw_children(&self) {
        let map = self.whole().map.clone();
        map.iter().filter(|(_, value)| value.is_container()).for_each(|(key, _)| drop(self.get(key)));
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub(super) fn watch(&self) -> &Watch {
        &self.0.watch
    }

    /// The containers in this that have been thawed.
    pub(super) fn thawed_children(&self) -> Vec<Object> {
        self.0.entries.borrow().live.values().filter(|value| value.is_container()).cloned().collect()
    }

    pub(super) fn freeze(&self, fallback: Fallback) -> Result<Map> {
        let live: Vec<_> = self.whole().live.iter().map(|(key, object)| (key.clone(), object.clone())).collect();
        for (key, object) in live {
            let value = object.freeze_with(fallback)?;
            let map = &mut self.0.entries.borrow_mut().map;
            if map.get(&key).is_some_and(|old| !is_same(old, &value))
                && let Some(slot) = map.get_mut(&key)
            {
                *slot = value;
            }
        }
        Ok(self.whole().map.clone())
    }
}

impl<K: Into<Value>> FromIterator<(K, Object)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, Object)>>(entries: I) -> Self {
        let dict = Self::new();
        entries.into_iter().for_each(|(key, value)| dict.insert(key, value));
        dict
    }
}
