//! Going through one bank for many minions, without a trip to the database for each.

use std::cell::RefCell;

use rocksalt_core::store::Bank;
use rocksalt_core::{Map, MinionId, Result, Store};

pub struct BankReader<'a> {
    store: &'a dyn Store,
    bank: Bank,
    minions: &'a [MinionId],
    /// What was read last, after the place of its first minion.
    window: RefCell<(usize, Vec<Option<Map>>)>,
}

impl<'a> BankReader<'a> {
    pub fn new(store: &'a dyn Store, bank: Bank, minions: &'a [MinionId]) -> Self {
        Self { store, bank, minions, window: RefCell::default() }
    }

    /// The data of the minion at `place`, which is empty if it has none.
    pub fn get(&self, place: usize) -> Result<Map> {
        let (start, window) = &mut *self.window.borrow_mut();
        if !(*start..*start + window.len()).contains(&place) {
            (*start, *window) = (place, self.store.data_ahead(self.bank, &self.minions[place..])?);
        }
        Ok(window[place - *start].clone().unwrap_or_default())
    }
}
