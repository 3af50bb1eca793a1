//! The global functions, and the objects that they make.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use indexmap::IndexMap;

use super::lipsum::lipsum;
use crate::ast::Name;
use crate::object::dispose;
use crate::python::dicts;
use crate::python::slice::{self, Steps};
use crate::{Args, Dict, Error, HostObject, Iter, Object, Result, State};

/// The longest range that Jinja2's sandbox allows.
const LONGEST_RANGE: usize = 100_000;

pub(crate) fn global(name: &str) -> Option<Object> {
    let (name, function): (_, fn(Args) -> Result<Object>) = match name {
        "range" => ("range", range),
        "dict" => ("dict", |args| dict(args).map(Object::Dict)),
        "namespace" => ("namespace", namespace),
        "cycler" => ("cycler", cycler),
        "joiner" => ("joiner", joiner),
        "lipsum" => ("lipsum", lipsum),
        _ => return None,
    };
    Some(Object::host(Global { name, function }))
}

struct Global {
    name: &'static str,
    function: fn(Args) -> Result<Object>,
}

impl HostObject for Global {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn methods(&self) -> &'static [&'static str] {
        if self.name == "dict" { &dicts::METHODS } else { &[] }
    }

    /// `dict.fromkeys(keys)`, and methods that are given their dict first, as in `dict.items(settings)`.
    fn call_method(&self, _: &State, name: &str, mut args: Args) -> Result<Object> {
        let owner = match args.positional.first().and_then(Object::as_dict).cloned() {
            _ if name == "fromkeys" => Dict::new(),
            Some(owner) => {
                args.positional.remove(0);
                owner
            }
            None => {
                return Err(Error::wrong_type(format!("unbound method dict.{name}() needs a dict as its argument")));
            }
        };
        dicts::call(&owner, name, args)
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &State, args: Args) -> Result<Object> {
        (self.function)(args)
    }

    fn repr(&self) -> Result<String> {
        Ok(if self.name == "dict" { "<class 'dict'>".to_owned() } else { format!("<function {}>", self.name) })
    }
}

fn dict(args: Args) -> Result<Dict> {
    let dict = Dict::new();
    dicts::update(&dict, "dict", args).map(|()| dict)
}

pub(crate) struct Range(pub Steps);

fn range(args: Args) -> Result<Object> {
    let ([first], [second, step]) = args.by_position("range")?;
    let (start, stop) = second.map_or((Object::Int(0), first.clone()), |stop| (first, stop));
    let small = |bound: Object| match bound {
        Object::BigInt(_) => Err(Error::wrong_value("range() takes integers of at most 64 bits")),
        _ => bound.to_int(),
    };
    let steps = Steps { start: small(start)?, stop: small(stop)?, step: step.map_or(Ok(1), small)? };
    if steps.step == 0 {
        return Err(Error::wrong_value("range() arg 3 must not be zero"));
    }
    if steps.count() > LONGEST_RANGE {
        let message = format!("Range too big. The sandbox blocks ranges larger than MAX_RANGE ({LONGEST_RANGE}).");
        return Err(Error::wrong_value(message));
    }
    Ok(Object::host(Range(steps)))
}

impl Range {
    /// The product may overflow where the sum does not.
    fn at(&self, index: i64) -> i64 {
        self.0.start.wrapping_add(index.wrapping_mul(self.0.step))
    }

    fn numbers(&self) -> impl Iterator<Item = i64> + use<> {
        let range = Self(Steps { ..self.0 });
        (0..self.0.count() as i64).map(move |index| range.at(index))
    }

    pub(crate) fn pick(&self, positions: &Steps) -> Self {
        let bound = |index: i64| self.0.start.saturating_add(index.saturating_mul(self.0.step));
        Self(Steps {
            start: bound(positions.start),
            stop: bound(positions.stop),
            step: self.0.step.saturating_mul(positions.step),
        })
    }
}

impl HostObject for Range {
    fn type_name(&self) -> &'static str {
        "range"
    }

    fn attribute(&self, _: &State, name: &str) -> Result<Option<Object>> {
        let Steps { start, stop, step } = self.0;
        Ok([("start", start), ("stop", stop), ("step", step)]
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, n)| (*n).into()))
    }

    fn item(&self, _: &State, key: &Object) -> Result<Option<Object>> {
        let index = key.as_int().and_then(|index| slice::position(index, self.0.count()));
        Ok(index.map(|index| self.at(index as i64).into()))
    }

    fn methods(&self) -> &'static [&'static str] {
        &["count", "index"]
    }

    fn call_method(&self, state: &State, name: &str, args: Args) -> Result<Object> {
        Object::tuple(self.numbers()).call_method(state, name, args)
    }

    fn iterate(&self) -> Option<Iter> {
        Some(Box::new(self.numbers().map(|number| Ok(Object::Int(number)))))
    }

    fn length(&self) -> Option<usize> {
        Some(self.0.count())
    }

    fn contains(&self, item: &Object) -> Result<Option<bool>> {
        let (start, step) = (i128::from(self.0.start), i128::from(self.0.step));
        let offset = item.as_int().map(|number| i128::from(number) - start);
        Ok(offset.map(|offset| offset % step == 0 && (0..self.0.count() as i128).contains(&(offset / step))))
    }

    fn equals(&self, other: &Object) -> Result<bool> {
        let agree =
            |other: &Self| self.0.count() == other.0.count() && self.numbers().take(2).eq(other.numbers().take(2));
        Ok(other.downcast().is_some_and(agree))
    }

    fn repr(&self) -> Result<String> {
        let Steps { start, stop, step } = self.0;
        Ok(if step == 1 { format!("range({start}, {stop})") } else { format!("range({start}, {stop}, {step})") })
    }
}

/// An object whose attributes `{% set %}` can change from any scope.
pub(crate) struct Namespace(RefCell<IndexMap<Name, Object, foldhash::fast::RandomState>>);

fn namespace(args: Args) -> Result<Object> {
    let attributes = dict(args)?.entries().into_iter().map(|(name, value)| (name.to_string().into(), value));
    Ok(Object::host(Namespace(RefCell::new(attributes.collect()))))
}

impl Namespace {
    pub(crate) fn set(&self, name: &Name, value: Object) {
        let mut attributes = self.0.borrow_mut();
        match attributes.get_mut(name) {
            Some(slot) => *slot = value,
            None => drop(attributes.insert(Arc::clone(name), value)),
        }
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        dispose(self.0.take());
    }
}

impl HostObject for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }

    fn attribute(&self, state: &State, name: &str) -> Result<Option<Object>> {
        let found = self.0.borrow().get(name).cloned();
        if found.is_some() && name.starts_with('_') {
            return Ok(Some(crate::Undefined::forbidden(self.type_name(), name, state.strict).into()));
        }
        Ok(found)
    }

    fn repr(&self) -> Result<String> {
        let attributes = Dict::from_iter(self.0.borrow().clone());
        Ok(format!("<Namespace {}>", Object::Dict(attributes).repr()?))
    }
}

struct Cycler {
    items: crate::List,
    position: Cell<usize>,
}

fn cycler(mut args: Args) -> Result<Object> {
    let items = crate::List::from_iter(std::mem::take(&mut args.positional));
    args.none("cycler")?;
    if items.is_empty() {
        return Err(Error::wrong_value("at least one item has to be provided"));
    }
    Ok(Object::host(Cycler { items, position: 0.into() }))
}

impl HostObject for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }

    fn attribute(&self, _: &State, name: &str) -> Result<Option<Object>> {
        Ok(match name {
            "current" => self.items.get(self.position.get()),
            "items" => Some(Object::Tuple(self.items.clone())),
            "pos" => Some(self.position.get().into()),
            _ => None,
        })
    }

    fn methods(&self) -> &'static [&'static str] {
        &["next", "reset"]
    }

    fn call_method(&self, _: &State, name: &str, args: Args) -> Result<Object> {
        args.none(name)?;
        let position = self.position.take();
        if name == "reset" {
            return Ok(Object::None);
        }
        self.position.set((position + 1) % self.items.len());
        Ok(self.items.get(position).unwrap_or_default())
    }
}

/// Gives nothing when it is first called, and its separator from then on.
struct Joiner {
    separator: Object,
    used: Cell<bool>,
}

fn joiner(args: Args) -> Result<Object> {
    let ([], [separator]) = args.bind("joiner", [], ["sep"])?;
    Ok(Object::host(Joiner { separator: separator.unwrap_or_else(|| ", ".into()), used: false.into() }))
}

impl Drop for Joiner {
    fn drop(&mut self) {
        dispose(std::mem::take(&mut self.separator));
    }
}

impl HostObject for Joiner {
    fn type_name(&self) -> &'static str {
        "Joiner"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &State, args: Args) -> Result<Object> {
        args.none("joiner")?;
        Ok(if self.used.replace(true) { self.separator.clone() } else { "".into() })
    }
}
