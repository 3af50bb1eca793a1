//! Python's iteration.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::dispose;
use crate::{Dict, Error, HostObject, Object, Result, limits};

/// As in Python, it sees the changes that are made to a list while it runs.
pub type Iter = Box<dyn Iterator<Item = Result<Object>>>;

impl Object {
    /// Python's `iter()`.
    pub fn iterate(&self) -> Result<Iter> {
        let items: Option<Iter> = match self {
            Self::List(items) | Self::Tuple(items) => {
                let items = items.clone();
                Some(Box::new((0..).map_while(move |index| items.get(index).map(Ok))))
            }
            Self::Set(dict) | Self::Dict(dict) => Some(dict.walk(|dict, index| dict.key_at(index).map(Self::from))),
            Self::Bytes(bytes) => {
                let bytes = Arc::clone(bytes);
                Some(Box::new((0..bytes.len()).map(move |index| Ok(Self::Int(bytes[index].into())))))
            }
            Self::Undefined(_) => return self.check_defined().map(|()| Box::new(std::iter::empty()) as Iter),
            Self::Host(object) => object.iterate(),
            _ => self.as_shared_str().cloned().map(characters),
        };
        items.ok_or_else(|| self.misused("object is not iterable"))
    }

    /// The items, of which there must be exactly `count`.
    pub(crate) fn unpack(&self, count: usize) -> Result<Vec<Object>> {
        self.check_defined()?;
        let complaint = |_| Error::wrong_type(format!("cannot unpack non-iterable {} object", self.type_name()));
        let items = match self.as_list() {
            Some(list) if list.len() == count => list.to_vec(),
            _ => self.iterate().map_err(complaint)?.take(count + 1).collect::<Result<_>>()?,
        };
        match items.len() {
            got if got == count => Ok(items),
            got if got > count => Err(Error::wrong_value(format!("too many values to unpack (expected {count})"))),
            got => Err(Error::wrong_value(format!("not enough values to unpack (expected {count}, got {got})"))),
        }
    }

    /// Python's `list()`.
    pub fn to_vec(&self) -> Result<Vec<Object>> {
        if let Some(list) = self.as_list() {
            limits::spend(list.len() / 8)?;
            return Ok(list.to_vec());
        }
        let mut items = Vec::new();
        for item in self.iterate()? {
            limits::check_items(items.len() + 1)?;
            items.push(item?);
        }
        limits::spend(items.len() / 4)?;
        Ok(items)
    }
}

fn characters(text: Arc<str>) -> Iter {
    let mut at = 0;
    Box::new(std::iter::from_fn(move || {
        let start = at;
        at += text[at..].chars().next()?.len_utf8();
        Some(Ok(text[start..at].into()))
    }))
}

impl Dict {
    /// Iterates over what `pick` takes from each position, and fails if the size changes meanwhile.
    pub(crate) fn walk(&self, pick: fn(&Dict, usize) -> Option<Object>) -> Iter {
        let (dict, size) = (self.clone(), self.len());
        Box::new((0..=size).map_while(move |index| {
            if dict.len() == size {
                pick(&dict, index).map(Ok)
            } else {
                Some(Err(Error::wrong_value("dictionary changed size during iteration")))
            }
        }))
    }
}

/// A generator. Its items are computed at once, and an error waits until a reader gets that far.
pub(super) struct OneShot {
    type_name: &'static str,
    _held: limits::Held,
    items: Rc<RefCell<VecDeque<Result<Object>>>>,
}

impl OneShot {
    pub(super) fn new(type_name: &'static str, source: impl IntoIterator<Item = Result<Object>>) -> Self {
        let mut items = VecDeque::new();
        for item in source {
            let item = limits::spend(1).and(limits::check_items(items.len() + 1)).and(item);
            items.push_back(item);
            if items.back().is_some_and(Result::is_err) {
                break;
            }
        }
        Self {
            type_name,
            _held: limits::Held::new(items.capacity() * size_of::<Object>()),
            items: Rc::new(items.into()),
        }
    }
}

impl Drop for OneShot {
    fn drop(&mut self) {
        dispose(std::mem::take(&mut self.items));
    }
}

impl HostObject for OneShot {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn iterate(&self) -> Option<Iter> {
        let items = Rc::clone(&self.items);
        Some(Box::new(std::iter::from_fn(move || items.borrow_mut().pop_front())))
    }
}
