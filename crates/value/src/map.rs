use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::Equivalent;
use rocksalt_diagnostic::Span;

use crate::Value;
use crate::slots::{Slot, Slots};

/// Where a map's entry was written.
#[derive(Clone, Debug)]
pub struct Origin {
    pub key: Span,
    pub value: Span,
    /// What a merge replaced with this entry.
    pub overrode: Option<Arc<Overridden>>,
}

#[derive(Clone, Debug)]
pub struct Overridden {
    pub value: Value,
    pub origin: Option<Origin>,
}

impl Origin {
    pub fn new(key: Span, value: Span) -> Self {
        Self { key, value, overrode: None }
    }
}

/// What a [`Map`] can be searched with: a `str`, a `String` or a [`Value`].
pub trait Key: Hash + Equivalent<Value> {
    /// Nearly all keys are text, which is compared without a call.
    fn text(&self) -> Option<&str>;
}

impl Key for str {
    #[inline]
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl Key for String {
    #[inline]
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl Key for Value {
    #[inline]
    fn text(&self) -> Option<&str> {
        self.as_str()
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

/// Python's dict: ordered by insertion. It is copied on write, and knows where each entry was written.
#[derive(Clone, Default)]
pub struct Map {
    slots: Arc<Slots>,
    ordered: bool,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(entries: usize) -> Self {
        Self { slots: Arc::new(Slots::with_capacity(entries)), ordered: false }
    }

    /// Whether Salt would hold this as an `OrderedDict`, whose keys a YAML dump does not sort.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub fn set_ordered(&mut self, ordered: bool) {
        self.ordered = ordered;
    }

    fn slots_mut(&mut self) -> &mut Slots {
        Arc::make_mut(&mut self.slots)
    }

    fn slot(&self, key: &(impl Key + ?Sized)) -> Option<&Slot> {
        self.slots.position(key).map(|index| &self.slots.all()[index])
    }

    pub fn len(&self) -> usize {
        self.slots.all().len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.all().is_empty()
    }

    pub fn contains_key(&self, key: &(impl Key + ?Sized)) -> bool {
        self.slots.position(key).is_some()
    }

    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.slot(key).map(|slot| &slot.value)
    }

    /// The map's own copy of `key`.
    pub fn key(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.slot(key).map(|slot| &slot.key)
    }

    pub fn get_mut(&mut self, key: &(impl Key + ?Sized)) -> Option<&mut Value> {
        let index = self.slots.position(key)?;
        Some(&mut self.slots_mut().all_mut()[index].value)
    }

    /// The value under `key`, if it is a string.
    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Whether `key` is present with a value that Python takes for true.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(Value::is_truthy)
    }

    pub fn origin(&self, key: &(impl Key + ?Sized)) -> Option<&Origin> {
        self.slot(key)?.origin.as_ref()
    }

    /// Sets an entry that has no place. An existing key keeps its position.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.insert_at(key.into(), value.into(), None)
    }

    pub fn insert_at(&mut self, key: Value, value: Value, origin: Option<Origin>) -> Option<Value> {
        let slots = self.slots_mut();
        let Some(index) = slots.position(&key) else {
            slots.push(Slot { key, value, origin });
            return None;
        };
        let slot = &mut slots.all_mut()[index];
        slot.origin = origin;
        Some(std::mem::replace(&mut slot.value, value))
    }

    /// Like [`Map::insert_at`], and the new entry's origin remembers the one that it replaces.
    pub fn override_with(&mut self, key: Value, value: Value, mut origin: Option<Origin>) {
        if let (Some(origin), Some(old)) = (&mut origin, self.slot(&key)) {
            origin.overrode = Some(Arc::new(Overridden { value: old.value.clone(), origin: old.origin.clone() }));
        }
        self.insert_at(key, value, origin);
    }

    /// Python's `setdefault`.
    pub fn get_or_insert(&mut self, key: impl Into<Value>, default: impl Into<Value>) -> &mut Value {
        let (key, slots) = (key.into(), self.slots_mut());
        let index = slots.position(&key).unwrap_or_else(|| {
            slots.push(Slot { key, value: default.into(), origin: None });
            slots.all().len() - 1
        });
        &mut slots.all_mut()[index].value
    }

    /// Python's `update`, which also brings the origins along.
    pub fn update(&mut self, other: &Map) {
        for (key, value, origin) in other.with_origins() {
            self.insert_at(key.clone(), value.clone(), origin.cloned());
        }
    }

    /// Removes an entry, and keeps the order of the rest.
    pub fn remove(&mut self, key: &(impl Key + ?Sized)) -> Option<Value> {
        let index = self.slots.position(key)?;
        Some(self.slots_mut().remove(index).value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &Value) -> bool) {
        self.slots_mut().rearrange(|all| all.retain(|slot| keep(&slot.key, &slot.value)));
    }

    /// Sorts as [`Value::total_cmp`] does.
    pub fn sort_keys(&mut self) {
        self.slots_mut().rearrange(|all| all.sort_by(|left, right| left.key.total_cmp(&right.key)));
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.slots.all().get(index).map(|slot| (&slot.key, &slot.value))
    }

    pub fn first(&self) -> Option<(&Value, &Value)> {
        self.get_index(0)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Value, &Value)> + ExactSizeIterator + Clone {
        self.slots.all().iter().map(|slot| (&slot.key, &slot.value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Value, &mut Value)> {
        self.slots_mut().all_mut().iter_mut().map(|slot| (&slot.key, &mut slot.value))
    }

    pub fn with_origins(&self) -> impl DoubleEndedIterator<Item = (&Value, &Value, Option<&Origin>)> {
        self.slots.all().iter().map(|slot| (&slot.key, &slot.value, slot.origin.as_ref()))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.slots.all().iter().map(|slot| &slot.key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.slots.all().iter().map(|slot| &slot.value)
    }

    /// A shallow copy with an identity of its own.
    pub fn unshared(&self) -> Self {
        Self { slots: Arc::new(Slots::clone(&self.slots)), ordered: self.ordered }
    }

    /// Equal for clones that neither side has changed, for as long as one of them lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.slots).addr()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        if let least @ 1.. = entries.size_hint().0 {
            self.slots_mut().reserve(least);
        }
        entries.for_each(|(key, value)| drop(self.insert(key, value)));
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Map(self.clone()).fmt(f)
    }
}
