//! Where a running template keeps its variables.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use rocksalt_diagnostic::Span;

use super::blocks::Definition;
use crate::ast::{Extent, Initial, Name, Prologue, Slot, Variable};
use crate::object::dispose;
use crate::{Dict, Error, Object, Result, Template, Variables, builtins, limits};

/// The variables that a template shares with its blocks, its parents and what it includes.
pub struct Context {
    globals: Rc<dyn Variables>,
    /// What the including template had, and what was set at the top level. The flag marks what a module exports.
    variables: RefCell<HashMap<Name, (Object, bool)>>,
    /// The definitions of each block, the most derived first.
    pub blocks: RefCell<HashMap<Name, Vec<Definition>>>,
    pub autoescape: Cell<bool>,
}

impl Context {
    pub fn new(globals: Rc<dyn Variables>) -> Rc<Self> {
        Rc::new(Self { globals, variables: RefCell::default(), blocks: RefCell::default(), autoescape: false.into() })
    }

    pub fn get(&self, name: &str) -> Option<Object> {
        let own = self.variables.borrow().get(name).map(|(value, _)| value.clone());
        own.or_else(|| self.globals.get(name)).or_else(|| builtins::global(name))
    }

    /// Sets a top-level variable. What is not `public` is hidden from importers, as are names that start with `_`.
    pub fn set(&self, name: &Name, value: Object, public: bool) {
        self.variables.borrow_mut().insert(Arc::clone(name), (value, public && !name.starts_with('_')));
    }

    pub fn exports(&self) -> HashMap<Name, Object> {
        let variables = self.variables.borrow();
        variables
            .iter()
            .filter(|(_, (_, public))| *public)
            .map(|(name, (v, _))| (Arc::clone(name), v.clone()))
            .collect()
    }

    pub fn names(&self) -> Vec<String> {
        let mut own: Vec<_> = self.variables.borrow().keys().map(ToString::to_string).collect();
        own.sort();
        self.globals.names().into_iter().chain(own).collect()
    }

    pub fn all(&self) -> Dict {
        let all = Dict::new();
        for name in self.names() {
            if let Some(value) = self.get(&name) {
                all.insert(name, value);
            }
        }
        all
    }
}

/// The slots of one run of a template, block, macro or recursive loop.
pub struct Frame {
    slots: RefCell<Vec<Option<Object>>>,
    closure: Option<Rc<Frame>>,
    pub context: Rc<Context>,
    pub template: Arc<Template>,
    /// Whether the code that is running is written inside `{% autoescape true %}`.
    pub escapes: Cell<bool>,
    /// The template that `{% extends %}` has named.
    pub extends: RefCell<Option<(Arc<Template>, Extent)>>,
    captured: Cell<bool>,
    closed: Cell<bool>,
    _held: limits::Held,
}

impl Drop for Frame {
    fn drop(&mut self) {
        dispose(self.slots.take());
    }
}

impl Frame {
    pub fn new(template: &Arc<Template>, context: &Rc<Context>, slots: u32, closure: Option<Rc<Frame>>) -> Rc<Self> {
        Rc::new(Self {
            slots: vec![None; slots as usize].into(),
            closure,
            context: Rc::clone(context),
            template: Arc::clone(template),
            escapes: false.into(),
            extends: RefCell::default(),
            captured: false.into(),
            closed: false.into(),
            _held: limits::Held::new(size_of::<Self>() + slots as usize * size_of::<Object>()),
        })
    }

    /// A frame for a macro or recursive loop that is written in this one.
    pub fn inner(self: &Rc<Self>, slots: u32, escapes: bool) -> Result<Rc<Self>> {
        if self.closed.get() {
            return Err(Error::runtime("a macro cannot be called after the template that defined it has ended"));
        }
        limits::spend(slots as usize / 8)?;
        let frame = Self::new(&self.template, &self.context, slots, Some(Rc::clone(self)));
        frame.escapes.set(escapes);
        Ok(frame)
    }

    pub fn closure(&self) -> Option<&Rc<Frame>> {
        self.closure.as_ref()
    }

    /// Says whether this is the first closure over the frame.
    pub fn mark_captured(&self) -> bool {
        !self.captured.replace(true)
    }

    /// Lets go of all variables, which may refer back to this frame.
    pub fn close(&self) {
        self.closed.set(true);
        self.slots.borrow_mut().iter_mut().for_each(|slot| *slot = None);
        self.context.variables.take();
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Option<Object> {
        let mut frame = self;
        for _ in 0..slot.up {
            frame = frame.closure.as_ref()?;
        }
        frame.slots.borrow()[slot.index as usize].clone()
    }

    /// Variables are only ever set in their own frame.
    #[inline]
    pub fn set(&self, slot: Slot, value: Option<Object>) {
        self.slots.borrow_mut()[slot.index as usize] = value;
    }

    #[inline]
    pub fn enter(&self, prologue: &Prologue) {
        self.initial_values(prologue).for_each(|(slot, value)| self.set(slot, value));
    }

    /// What a scope's variables hold as it starts.
    pub fn initial_values(&self, prologue: &Prologue) -> impl Iterator<Item = (Slot, Option<Object>)> {
        prologue.iter().map(|(slot, initial)| match initial {
            Initial::Unset => (*slot, None),
            Initial::Outer(outer) => (*slot, self.get(*outer)),
            Initial::Context(name) => (*slot, self.context.get(name)),
        })
    }

    /// A new context with the present variables of this one, and with `locals`.
    pub fn derive_context(&self, locals: &[Variable]) -> Result<Rc<Context>> {
        let mut variables = self.context.variables.borrow().clone();
        limits::spend((variables.len() + locals.len()) / 4)?;
        variables.values_mut().for_each(|(_, public)| *public = false);
        variables
            .extend(locals.iter().filter_map(|local| Some((Arc::clone(&local.name), (self.get(local.slot)?, false)))));
        let context = Context::new(Rc::clone(&self.context.globals));
        context.variables.replace(variables);
        Ok(context)
    }

    pub fn span(&self, at: Extent) -> Span {
        self.template.source.span(at.range())
    }

    /// Gives an error this place, unless it has one.
    #[cold]
    pub fn locate(&self, error: Error, at: Extent) -> Error {
        if error.diagnostic().span.is_some() { error } else { error.at(self.span(at)) }
    }
}
