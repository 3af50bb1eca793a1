//! `for` loops, and their `loop` variable.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rocksalt_diagnostic::Step;

use super::statements::Flow;
use super::{Frame, Output, State};
use crate::ast::For;
use crate::object::dispose;
use crate::{Args, Error, HostObject, Iter, Object, Result, limits};

impl State<'_> {
    #[inline(never)]
    pub(super) fn run_for(&self, frame: &Rc<Frame>, node: &Arc<For>, out: &mut Output) -> Result<Flow> {
        let items = self.evaluate(frame, &node.items)?;
        match node.recursive_slots {
            Some(slots) => self.turn_through(&frame.inner(slots, frame.escapes.get())?, node, items, 0, out),
            None => self.turn_through(frame, node, items, 0, out),
        }
    }

    fn turn_through(
        &self,
        frame: &Rc<Frame>,
        node: &Arc<For>,
        items: Object,
        depth: usize,
        out: &mut Output,
    ) -> Result<Flow> {
        let cursor = Cursor {
            node: Arc::clone(node),
            frame: Rc::clone(frame),
            remaining: items.iterate().map_err(|error| self.trace(frame, error, &node.items))?.into(),
        };
        if let Some(condition) = &node.condition {
            frame.enter(&condition.prologue);
        }
        let finished_a_turn = match &node.state {
            None => self.turns(frame, node, || cursor.next(self), out)?,
            Some(variable) => {
                let state = Rc::new(Loop::new(cursor, items, depth));
                self.capture(frame).set(variable.slot, Some(Object::Host(state.clone())));
                self.turns(frame, node, || state.advance(self), out)?
            }
        };
        if finished_a_turn { Ok(Flow::Next) } else { self.run_scope(frame, &node.otherwise, out) }
    }

    /// Says whether any turn reached the end of the body. Only that keeps Jinja2 from running `else`.
    fn turns(
        &self,
        frame: &Rc<Frame>,
        node: &For,
        next: impl Fn() -> Result<Option<Object>>,
        out: &mut Output,
    ) -> Result<bool> {
        let (mut finished_a_turn, mut turns, at) = (false, 0, || frame.span(node.items.at));
        // A loop's body can set nothing outside itself, so every turn starts as the first did.
        let mut initial: Option<Vec<_>> = None;
        while let Some(item) = next()? {
            turns += 1;
            self.assign(frame, &node.target, item, false)?;
            let (turn, start) = (Step::Turn(turns), out.position());
            for (slot, value) in initial.get_or_insert_with(|| frame.initial_values(&node.scope.prologue).collect()) {
                frame.set(*slot, value.clone());
            }
            let flow = self.run(frame, &node.scope.body, out).map_err(|error| error.via(turn.describe(), at()))?;
            out.end_step(start, turn, at);
            match flow {
                Flow::Next => finished_a_turn = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        Ok(finished_a_turn)
    }
}

/// The items that pass a loop's condition, which is tested as late as can be.
struct Cursor {
    node: Arc<For>,
    frame: Rc<Frame>,
    remaining: RefCell<Iter>,
}

impl Cursor {
    #[inline]
    fn next(&self, state: &State) -> Result<Option<Object>> {
        loop {
            limits::spend(1)?;
            let item = self.remaining.borrow_mut().next().transpose()?;
            let (Some(candidate), Some(condition)) = (&item, &self.node.condition) else { return Ok(item) };
            state.assign(&self.frame, &condition.target, candidate.clone(), false)?;
            if state.holds(&self.frame, &condition.test)? {
                return Ok(item);
            }
        }
    }
}

struct Loop {
    cursor: Cursor,
    depth: usize,
    /// The number of turns that have started.
    turns: Cell<usize>,
    length: Cell<Option<usize>>,
    items: RefCell<Items>,
}

#[derive(Default)]
struct Items {
    all: Object,
    previous: Option<Object>,
    current: Option<Object>,
    ahead: VecDeque<Object>,
    /// The arguments that `loop.changed` last had.
    last_seen: Option<Object>,
}

impl Drop for Loop {
    fn drop(&mut self) {
        dispose(self.items.take());
    }
}

impl Loop {
    fn new(cursor: Cursor, all: Object, depth: usize) -> Self {
        Self { cursor, depth, turns: 0.into(), length: None.into(), items: Items { all, ..Items::default() }.into() }
    }

    fn advance(&self, state: &State) -> Result<Option<Object>> {
        let waiting = self.items.borrow_mut().ahead.pop_front();
        let item = if waiting.is_some() { waiting } else { self.cursor.next(state)? };
        if item.is_some() {
            let mut items = self.items.borrow_mut();
            items.previous = std::mem::replace(&mut items.current, item.clone());
            self.turns.set(self.turns.get() + 1);
        }
        Ok(item)
    }

    /// Fetches one more item ahead, if there is one. The condition may reach this very loop through a namespace.
    fn look_ahead(&self, state: &State) -> Result<bool> {
        let item = match self.cursor.node.condition {
            Some(_) => limits::recurse(|| self.cursor.next(state))?,
            None => self.cursor.next(state)?,
        };
        let (found, ahead) = (item.is_some(), &mut self.items.borrow_mut().ahead);
        ahead.extend(item);
        Ok(found)
    }

    fn peek(&self, state: &State) -> Result<Option<Object>> {
        if self.items.borrow().ahead.is_empty() {
            self.look_ahead(state)?;
        }
        Ok(self.items.borrow().ahead.front().cloned())
    }

    fn known_length(&self) -> Option<usize> {
        let measured = || self.cursor.node.condition.is_none().then(|| self.items.borrow().all.length().ok())?;
        self.length.get().or_else(measured)
    }

    fn measure(&self, state: &State) -> Result<i64> {
        let known = self.known_length();
        while known.is_none() && self.look_ahead(state)? {}
        let length = known.unwrap_or_else(|| self.turns.get() + self.items.borrow().ahead.len());
        self.length.set(Some(length));
        Ok(length as i64)
    }
}

impl HostObject for Loop {
    fn type_name(&self) -> &'static str {
        "LoopContext"
    }

    fn attribute(&self, state: &State, name: &str) -> Result<Option<Object>> {
        let index = self.turns.get() as i64;
        Ok(Some(match name {
            "index" => index.into(),
            "index0" => (index - 1).into(),
            "first" => (index == 1).into(),
            "last" => self.peek(state)?.is_none().into(),
            "length" => self.measure(state)?.into(),
            "revindex" => (self.measure(state)? - index + 1).into(),
            "revindex0" => (self.measure(state)? - index).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "nextitem" => self.peek(state)?.unwrap_or_else(|| state.undefined("there is no next item")),
            "previtem" => {
                self.items.borrow().previous.clone().unwrap_or_else(|| state.undefined("there is no previous item"))
            }
            _ => return Ok(None),
        }))
    }

    fn methods(&self) -> &'static [&'static str] {
        &["cycle", "changed"]
    }

    fn call_method(&self, _: &State, name: &str, mut args: Args) -> Result<Object> {
        let mut values = std::mem::take(&mut args.positional);
        args.none(name)?;
        if name == "cycle" {
            let index = self.turns.get().saturating_sub(1).checked_rem(values.len());
            return Ok(values.swap_remove(index.ok_or_else(|| Error::wrong_type("no items for cycling given"))?));
        }
        let values = Object::tuple(values);
        let last = self.items.borrow_mut().last_seen.replace(values.clone());
        Ok(Object::Bool(!last.map_or(Ok(false), |last| last.equals(&values))?))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, state: &State, args: Args) -> Result<Object> {
        let Cursor { node, frame, .. } = &self.cursor;
        let (Some(slots), Some(closure)) = (node.recursive_slots, frame.closure()) else {
            return Err(Error::wrong_type("The loop must have the 'recursive' marker to be called recursively."));
        };
        let (([items], []), mut out) = (args.bind("loop", ["iterable"], [])?, Output::default());
        let inner = closure.inner(slots, frame.escapes.get())?;
        limits::recurse(|| state.turn_through(&inner, node, items, self.depth + 1, &mut out))?;
        out.into_object(frame.escapes.get())
    }

    fn length(&self) -> Option<usize> {
        self.known_length()
    }

    fn repr(&self) -> Result<String> {
        let length = self.known_length().map_or("?".to_owned(), |length| length.to_string());
        Ok(format!("<LoopContext {}/{length}>", self.turns.get()))
    }
}
