use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use rocksalt_diagnostic::Span;

use crate::Value;

/// A sequence that is copied on write, and knows where each item was written. It derefs to a slice.
#[derive(Clone, Default)]
pub struct List(Arc<Items>);

#[derive(Clone, Default)]
struct Items {
    values: Vec<Value>,
    /// Parallel to `values`, and shorter where the last items have no place.
    spans: Vec<Option<Span>>,
}

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, value: impl Into<Value>) {
        self.push_at(value.into(), None);
    }

    pub fn push_at(&mut self, value: Value, span: Option<Span>) {
        let items = Arc::make_mut(&mut self.0);
        if span.is_some() {
            items.spans.resize(items.values.len(), None);
            items.spans.push(span);
        }
        items.values.push(value);
    }

    pub fn insert(&mut self, index: usize, value: impl Into<Value>) {
        let items = Arc::make_mut(&mut self.0);
        if index < items.spans.len() {
            items.spans.insert(index, None);
        }
        items.values.insert(index, value.into());
    }

    pub fn remove(&mut self, index: usize) -> Value {
        let items = Arc::make_mut(&mut self.0);
        if index < items.spans.len() {
            items.spans.remove(index);
        }
        items.values.remove(index)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value) -> bool) {
        let kept = self.with_spans().filter(|(value, _)| keep(value));
        *self = Self::from_spans(kept.map(|(value, span)| (value.clone(), span.cloned())));
    }

    /// Adds the items of `other`, with their places.
    pub fn append(&mut self, other: &List) {
        other.with_spans().for_each(|(value, span)| self.push_at(value.clone(), span.cloned()));
    }

    /// For changing items where they stand: places stay with the positions.
    pub fn items_mut(&mut self) -> &mut [Value] {
        &mut Arc::make_mut(&mut self.0).values
    }

    pub fn span(&self, index: usize) -> Option<&Span> {
        self.0.spans.get(index)?.as_ref()
    }

    pub fn with_spans(&self) -> impl DoubleEndedIterator<Item = (&Value, Option<&Span>)> + ExactSizeIterator {
        self.iter().enumerate().map(|(index, value)| (value, self.span(index)))
    }

    pub fn from_spans(items: impl IntoIterator<Item = (Value, Option<Span>)>) -> Self {
        let items = items.into_iter();
        let mut lists = (Vec::with_capacity(items.size_hint().0), Vec::with_capacity(items.size_hint().0));
        lists.extend(items);
        let (values, spans) = lists;
        Self(Arc::new(Items { values, spans }))
    }

    /// Equal for clones that neither side has changed, for as long as one of them lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.values
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl From<Vec<Value>> for List {
    fn from(values: Vec<Value>) -> Self {
        Self(Arc::new(Items { values, spans: Vec::new() }))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from(items.into_iter().map(Into::into).collect::<Vec<_>>())
    }
}

impl<T: Into<Value>> Extend<T> for List {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        Arc::make_mut(&mut self.0).values.extend(items.into_iter().map(Into::into));
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::List(self.clone()).fmt(f)
    }
}
