//! A map's entries, in order. Most maps have only a few, and those are searched one by one, with no table to build.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Key, Origin, Value};

/// A low chunk and a state's return have about a dozen.
const MOST_WITHOUT_TABLE: usize = 16;

#[derive(Clone)]
pub struct Slot {
    pub key: Value,
    pub value: Value,
    pub origin: Option<Origin>,
}

#[derive(Clone, Default)]
pub struct Slots {
    entries: Vec<Slot>,
    table: Option<Box<Table>>,
    /// The [`sign`] of every key that is text, or once was there. Most searches are for a key that is absent.
    signs: u64,
}

/// One bit of 64.
#[inline]
fn sign(text: &str) -> u64 {
    let byte = |byte: Option<&u8>| usize::from(byte.copied().unwrap_or(0));
    1 << ((5 * text.len() + 3 * byte(text.as_bytes().first()) + byte(text.as_bytes().last())) % 64)
}

/// Each entry's position, with the hash of its key.
#[derive(Clone, Default)]
struct Table {
    positions: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// The table uses a hash's highest bits and its lowest.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Table {
    fn hash(&self, key: &(impl Key + ?Sized)) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    fn add(&mut self, key: &Value, position: usize) {
        let hash = self.hash(key);
        self.positions.insert_unique(widened(hash), (position as u32, hash), |(_, hash)| widened(*hash));
    }
}

impl Slots {
    pub fn with_capacity(entries: usize) -> Self {
        Self { entries: Vec::with_capacity(entries), table: None, signs: 0 }
    }

    pub fn all(&self) -> &[Slot] {
        &self.entries
    }

    /// Keys must stay as they are.
    pub fn all_mut(&mut self) -> &mut [Slot] {
        &mut self.entries
    }

    pub fn reserve(&mut self, more: usize) {
        if self.entries.is_empty() { self.entries.reserve_exact(more) } else { self.entries.reserve(more) }
    }

    #[inline]
    pub fn position(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        match (&self.table, key.text()) {
            (_, Some(text)) if self.signs & sign(text) == 0 => None,
            (_, Some(text)) => self.position_of_text(text),
            (Some(table), None) => self.position_in(table, key),
            (None, None) => self.entries.iter().position(|slot| key.equivalent(&slot.key)),
        }
    }

    fn position_of_text(&self, text: &str) -> Option<usize> {
        let is_it =
            |key: &[u8]| key.len() == text.len() && key.last() == text.as_bytes().last() && key == text.as_bytes();
        match &self.table {
            Some(table) => self.position_in(table, text),
            None => self.entries.iter().position(|slot| matches!(&slot.key, Value::Str(key) if is_it(key.as_bytes()))),
        }
    }

    fn position_in(&self, table: &Table, key: &(impl Key + ?Sized)) -> Option<usize> {
        let hash = table.hash(key);
        let is_it = |found: &(u32, u32)| found.1 == hash && key.equivalent(&self.entries[found.0 as usize].key);
        table.positions.find(widened(hash), is_it).map(|found| found.0 as usize)
    }

    /// For a key that is not there yet.
    pub fn push(&mut self, slot: Slot) {
        self.signs |= slot.key.as_str().map_or(0, sign);
        if let Some(table) = &mut self.table {
            table.add(&slot.key, self.entries.len());
        }
        self.entries.push(slot);
        if self.table.is_none() {
            self.index();
        }
    }

    pub fn remove(&mut self, position: usize) -> Slot {
        if let Some(table) = &mut self.table {
            table.positions.retain(|(at, _)| {
                let stays = *at as usize != position;
                *at -= u32::from(*at as usize > position);
                stays
            });
        }
        self.entries.remove(position)
    }

    /// Lets `change` remove entries, or put them in another order.
    pub fn rearrange(&mut self, change: impl FnOnce(&mut Vec<Slot>)) {
        change(&mut self.entries);
        self.table = None;
        self.index();
    }

    fn index(&mut self) {
        if self.entries.len() > MOST_WITHOUT_TABLE {
            let mut table = Table { positions: HashTable::with_capacity(self.entries.capacity()), ..Table::default() };
            self.entries.iter().enumerate().for_each(|(position, slot)| table.add(&slot.key, position));
            self.table = Some(table.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Map, Value};

    #[test]
    fn a_map_agrees_with_a_plain_list_on_both_sides_of_the_table() {
        let mut random = fastrand::Rng::with_seed(3);
        for (keys, are_text) in [(4, false), (24, false), (60, false), (4, true), (24, true), (60, true)] {
            let name = |key: i64| if are_text { format!("k{key:02}").into() } else { Value::from(key) };
            let (mut map, mut plain) = (Map::new(), Vec::<(i64, i64)>::new());
            for step in 0..3000 {
                let key = random.i64(0..keys);
                let known = plain.iter().position(|entry| entry.0 == key);
                let alike = if are_text { name(key) } else { Value::from(key as f64) };
                assert_eq!(map.get(&alike), known.map(|at| Value::from(plain[at].1)).as_ref());
                match (random.u8(..50), known) {
                    (0, _) => {
                        map.sort_keys();
                        plain.sort_unstable();
                    }
                    (1, _) => {
                        map.retain(|key, _| key.total_cmp(&name(2)).is_gt());
                        plain.retain(|entry| entry.0 > 2);
                    }
                    (..20, Some(at)) => assert_eq!(map.remove(&name(key)), Some(plain.remove(at).1.into())),
                    (_, known) => {
                        map.insert(name(key), step);
                        match known {
                            Some(at) => plain[at].1 = step,
                            None => plain.push((key, step)),
                        }
                    }
                }
                assert!(map.keys().cloned().eq(plain.iter().map(|entry| name(entry.0))));
            }
        }
    }
}
