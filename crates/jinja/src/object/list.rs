//! The mutable sequence behind lists and tuples.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use rocksalt_diagnostic::Span;
use rocksalt_value as value;

use super::freeze::{Fallback, is_same};
use super::tracking::{Watch, dispose};
use crate::{Object, Result, limits};

/// A list's item, and where it was written.
#[derive(Clone)]
pub struct Item {
    pub value: Object,
    pub span: Option<Span>,
}

impl From<Object> for Item {
    fn from(value: Object) -> Self {
        Self { value, span: None }
    }
}

/// A clone is another name for the same list.
#[derive(Clone, Default)]
pub struct List(Rc<Cell>);

#[derive(Default)]
struct Cell {
    /// Empty until first needed, for a list that was thawed.
    items: RefCell<Vec<Item>>,
    /// What this was thawed from or last frozen to, until it is changed itself.
    frozen: RefCell<Option<value::List>>,
    watch: Watch,
    held: limits::Held,
    /// The names of a named tuple's items.
    fields: &'static [&'static str],
}

impl Drop for Cell {
    fn drop(&mut self) {
        dispose(self.items.take());
    }
}

impl List {
    fn with(items: Vec<Item>, frozen: Option<value::List>, fields: &'static [&'static str]) -> Self {
        let held = limits::Held::new(size_of::<Cell>() + size_of_val(&*items));
        Self(Rc::new(Cell { items: items.into(), frozen: frozen.into(), watch: Watch::default(), held, fields }))
    }

    pub fn thaw(frozen: value::List) -> Self {
        Self::with(Vec::new(), Some(frozen), &[])
    }

    /// Thaws with the given objects, which stand for the items of `frozen`.
    pub(super) fn thaw_with(frozen: value::List, items: Vec<Item>) -> Self {
        Self::with(items, Some(frozen), &[])
    }

    /// The contents of a named tuple.
    pub fn named(fields: &'static [&'static str], items: impl IntoIterator<Item = Object>) -> Self {
        Self::with(items.into_iter().map(Item::from).collect(), None, fields)
    }

    pub(crate) fn field(&self, name: &str) -> Option<Object> {
        self.get(self.0.fields.iter().position(|field| *field == name)?)
    }

    fn items(&self) -> Ref<'_, Vec<Item>> {
        if self.0.items.borrow().is_empty()
            && let Some(frozen) = self.0.frozen.borrow().as_ref().filter(|frozen| !frozen.is_empty())
        {
            let thaw = |(value, span): (_, Option<&Span>)| Item {
                value: Object::thaw_inside(value, &self.0.watch),
                span: span.cloned(),
            };
            self.0.items.replace(frozen.with_spans().map(thaw).collect());
        }
        self.0.items.borrow()
    }

    pub fn len(&self) -> usize {
        self.0.frozen.borrow().as_ref().map_or_else(|| self.0.items.borrow().len(), |frozen| frozen.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<Object> {
        self.items().get(index).map(|item| item.value.clone())
    }

    pub(crate) fn item(&self, index: usize) -> Option<Item> {
        self.items().get(index).cloned()
    }

    pub fn to_vec(&self) -> Vec<Object> {
        self.items().iter().map(|item| item.value.clone()).collect()
    }

    /// The items with their places.
    pub fn to_items(&self) -> Vec<Item> {
        self.items().clone()
    }

    /// Changes the list in place. `change` must not look into any object, which could be this list.
    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Item>) -> T) -> T {
        drop(self.items());
        self.0.frozen.take();
        self.0.watch.note_change();
        let mut items = self.0.items.borrow_mut();
        let result = change(&mut items);
        self.0.held.set(size_of::<Cell>() + items.capacity() * size_of::<Item>());
        result
    }

    pub fn push(&self, value: Object) -> Result<()> {
        limits::check_items(self.len() + 1)?;
        self.change(|items| items.push(value.into()));
        Ok(())
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub(super) fn watch(&self) -> &Watch {
        &self.0.watch
    }

    /// The containers in this that have been thawed.
    pub(super) fn thawed_children(&self) -> Vec<Object> {
        self.0.items.borrow().iter().map(|item| &item.value).filter(|value| value.is_container()).cloned().collect()
    }

    pub(super) fn freeze(&self, fallback: Fallback) -> Result<value::List> {
        let last = self.0.frozen.borrow().clone();
        let count = self.0.items.borrow().len();
        limits::spend(count / 8)?;
        let Some(mut frozen) = last else {
            let items = self.to_items().into_iter().map(|item| Ok((item.value.freeze_with(fallback)?, item.span)));
            let frozen = value::List::from_spans(items.collect::<Result<Vec<_>>>()?);
            self.0.frozen.replace(Some(frozen.clone()));
            return Ok(frozen);
        };
        for index in 0..count {
            if let Some(item) = self.get(index).filter(|item| !item.is_plain()) {
                let value = item.freeze_with(fallback)?;
                if !is_same(&value, &frozen[index]) {
                    frozen.items_mut()[index] = value;
                }
            }
        }
        self.0.frozen.replace(Some(frozen.clone()));
        Ok(frozen)
    }
}

impl From<Vec<Item>> for List {
    fn from(items: Vec<Item>) -> Self {
        Self::with(items, None, &[])
    }
}

impl FromIterator<Object> for List {
    fn from_iter<I: IntoIterator<Item = Object>>(items: I) -> Self {
        Self::named(&[], items)
    }
}
