//! Binds each variable to a slot, by Jinja2's rules of scope.
//!
//! A name belongs to the innermost scope that sets it anywhere, or else to the outermost that reads it. So each
//! scope is walked twice: first to declare its own names, and then to bind them and go into the scopes inside it.

use std::sync::Arc;

use indexmap::IndexMap;
use rocksalt_diagnostic::Source;

use crate::ast::{
    Applied, Arguments, Expr, ExprKind, Extent, For, Initial, Macro, Name, Prologue, Requirement, Routine, Scope, Slot,
    Statement, StatementKind as Kind, Target, TemplateUse, Variable,
};
use crate::{Error, Result, code};

/// Binds a whole template, and lists the filters and tests that it cannot do without.
pub fn bind<'a>(
    source: &Arc<Source>,
    root: &mut Routine,
    blocks: impl Iterator<Item = &'a mut Routine>,
) -> Result<Vec<Requirement>> {
    let mut binder = Binder::default();
    binder.routine(root, true);
    blocks.for_each(|block| binder.routine(block, false));
    match binder.fault {
        Some((message, at)) => Err(Error::new(code::SYNTAX, message).at(source.span(at.range()))),
        None => Ok(binder.requirements),
    }
}

struct Symbol {
    index: u32,
    /// `None` for a parameter.
    initial: Option<Initial>,
    is_set: bool,
}

struct Names {
    /// The position of this scope's frame in `Binder::frames`.
    frame: usize,
    symbols: IndexMap<Name, Symbol, foldhash::fast::RandomState>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    is_declaring: bool,
    /// Inside an `if` of this scope.
    is_conditional: bool,
    is_top_level: bool,
    /// `break` and `continue` have a loop to act on.
    can_break: bool,
    in_for: bool,
}

#[derive(Default)]
struct Binder {
    scopes: Vec<Names>,
    /// The number of slots in each enclosing frame.
    frames: Vec<u32>,
    position: Position,
    requirements: Vec<Requirement>,
    fault: Option<(&'static str, Extent)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Set,
    Parameter,
}

impl Binder {
    fn refuse(&mut self, message: &'static str, at: Extent) {
        self.fault.get_or_insert((message, at));
    }

    fn find(&self, name: &str) -> Option<Slot> {
        self.scopes.iter().rev().find_map(|scope| {
            Some(Slot { up: (self.frames.len() - 1 - scope.frame) as u32, index: scope.symbols.get(name)?.index })
        })
    }

    fn variable(&mut self, variable: &mut Variable, how: Use) {
        let known = self.find(&variable.name);
        if let Some(slot) = known.filter(|_| !self.position.is_declaring || how == Use::Read) {
            variable.slot = slot;
            return;
        }
        let (Some(scope), Some(slots)) = (self.scopes.last_mut(), self.frames.last_mut()) else { return };
        let symbol = scope.symbols.entry(Arc::clone(&variable.name)).or_insert_with(|| {
            let initial = match (how, known) {
                (Use::Parameter, _) => None,
                (Use::Set, Some(outer)) => Some(Initial::Outer(outer)),
                (Use::Set, None) if !self.position.is_conditional => Some(Initial::Unset),
                _ => Some(Initial::Context(Arc::clone(&variable.name))),
            };
            *slots += 1;
            Symbol { index: *slots - 1, initial, is_set: false }
        });
        symbol.is_set |= how != Use::Read;
        variable.slot = Slot { up: 0, index: symbol.index };
    }

    fn parameters<'v>(&mut self, variables: impl IntoIterator<Item = &'v mut Variable>) {
        variables.into_iter().for_each(|variable| self.variable(variable, Use::Parameter));
    }

    fn target(&mut self, target: &mut Target, how: Use, at: Extent) {
        match target {
            Target::Variable(variable) => {
                if self.position.in_for && &*variable.name == "loop" {
                    self.refuse("Can't assign to special loop variable in for-loop target", at);
                }
                self.variable(variable, how);
            }
            Target::Attribute(owner, _) => self.variable(owner, Use::Read),
            Target::Tuple(targets) => targets.iter_mut().for_each(|target| self.target(target, how, at)),
        }
    }

    /// Walks a new scope twice. While the scope around it is being declared, there is nothing to do.
    fn scope(&mut self, mut walk: impl FnMut(&mut Self)) -> Prologue {
        let outer = self.position;
        if outer.is_declaring {
            return Vec::new();
        }
        self.scopes.push(Names { frame: self.frames.len() - 1, symbols: IndexMap::default() });
        for is_declaring in [true, false] {
            self.position = Position { is_declaring, is_conditional: false, is_top_level: false, ..outer };
            walk(self);
        }
        self.position = outer;
        let symbols = self.scopes.pop().into_iter().flat_map(|scope| scope.symbols.into_values());
        symbols.filter_map(|symbol| Some((Slot { up: 0, index: symbol.index }, symbol.initial?))).collect()
    }

    /// Walks a scope's body, after what `before` walks in the same scope.
    fn body(&mut self, scope: &mut Scope, mut before: impl FnMut(&mut Self)) {
        scope.prologue = self.scope(|binder| {
            before(binder);
            binder.statements(&mut scope.body);
        });
    }

    /// Walks what has a frame of its own, and gives the frame's size.
    fn frame(&mut self, walk: impl FnOnce(&mut Self)) -> u32 {
        let can_break = std::mem::take(&mut self.position.can_break);
        self.frames.push(0);
        walk(self);
        self.position.can_break = can_break;
        self.frames.pop().unwrap_or_default()
    }

    fn routine(&mut self, routine: &mut Routine, is_top_level: bool) {
        routine.slots = self.frame(|binder| {
            binder.body(&mut routine.scope, |binder| {
                binder.position.is_top_level = is_top_level;
                binder.parameters(routine.own.iter_mut().chain(&mut routine.parent));
            });
        });
    }

    fn macro_definition(&mut self, definition: &mut Arc<Macro>) {
        let Some(Macro { parameters, caller, kwargs, varargs, scope, slots, .. }) = Arc::get_mut(definition) else {
            return;
        };
        *slots = self.frame(|binder| {
            binder.body(scope, |binder| {
                binder.parameters(parameters.iter_mut().map(|(variable, _)| variable));
                binder.parameters([&mut *caller, kwargs, varargs].into_iter().flatten());
                binder.expressions(parameters.iter_mut().filter_map(|(_, default)| default.as_mut()));
            });
        });
    }

    fn for_loop(&mut self, node: &mut Arc<For>, at: Extent) {
        let Some(For { target, items, condition, state, scope, otherwise, recursive_slots }) = Arc::get_mut(node)
        else {
            return;
        };
        self.expression(items);
        let mut walk = |binder: &mut Self| {
            if let Some(condition) = condition {
                condition.prologue = binder.scope(|binder| {
                    binder.target(&mut condition.target, Use::Parameter, at);
                    binder.expression(&mut condition.test);
                });
            }
            binder.body(scope, |binder| {
                (binder.position.can_break, binder.position.in_for) = (true, true);
                binder.parameters(state.as_mut());
                binder.target(target, Use::Parameter, at);
            });
            binder.body(otherwise, |binder| binder.position.in_for = true);
        };
        match recursive_slots {
            Some(slots) => *slots = self.frame(walk),
            None => walk(self),
        }
    }

    /// Fills in the variables that have been or may be set around this point.
    fn locals(&self, locals: &mut Option<Vec<Variable>>) {
        let Some(locals) = locals.as_mut().filter(|_| !self.position.is_declaring) else { return };
        let set = self.scopes.iter().flat_map(|scope| &scope.symbols).filter(|(_, symbol)| symbol.is_set);
        *locals =
            set.filter_map(|(name, _)| Some(Variable { name: Arc::clone(name), slot: self.find(name)? })).collect();
    }

    fn template_use(&mut self, template: &mut TemplateUse) {
        self.expression(&mut template.name);
        self.locals(&mut template.locals);
    }

    fn conditionally(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.position.is_conditional, true);
        walk(self);
        self.position.is_conditional = outer;
    }

    fn statements(&mut self, statements: &mut [Statement]) {
        statements.iter_mut().for_each(|statement| self.statement(&mut statement.kind, statement.at));
    }

    fn statement(&mut self, statement: &mut Kind, at: Extent) {
        if let Kind::Set { global, .. }
        | Kind::SetBlock { global, .. }
        | Kind::Macro { global, .. }
        | Kind::Import { global, .. }
        | Kind::FromImport { global, .. }
        | Kind::Block { global, .. } = statement
        {
            *global = self.position.is_top_level;
        }
        match statement {
            Kind::Break if !self.position.can_break => self.refuse("'break' outside loop", at),
            Kind::Continue if !self.position.can_break => self.refuse("'continue' not properly in loop", at),
            Kind::Extends(_) if !self.position.is_top_level => {
                self.refuse("cannot use extend from a non top-level scope", at);
            }
            Kind::Text(_) | Kind::Break | Kind::Continue => {}
            Kind::Print(value) | Kind::Do(value) | Kind::Extends(value) => self.expression(value),
            Kind::If { branches, otherwise } => self.conditionally(|binder| {
                for (test, body) in branches {
                    binder.expression(test);
                    binder.statements(body);
                }
                binder.statements(otherwise);
            }),
            Kind::For(node) => self.for_loop(node, at),
            Kind::Set { target, value, .. } => {
                self.expression(value);
                self.target(target, Use::Set, at);
            }
            Kind::SetBlock { target, filters, scope, .. } => {
                self.target(target, Use::Set, at);
                self.filtered_body(filters, scope);
            }
            Kind::FilterBlock { filters, scope } => {
                if self.position.is_declaring {
                    filters.iter_mut().for_each(|filter| self.applied(filter, false));
                }
                self.filtered_body(filters, scope);
            }
            Kind::With { bindings, scope } => {
                self.expressions(bindings.iter_mut().map(|(_, value)| value));
                self.body(scope, |binder| {
                    bindings.iter_mut().for_each(|(target, _)| binder.target(target, Use::Parameter, at));
                });
            }
            Kind::Autoescape { enabled, scope } => self.body(scope, |binder| binder.expression(enabled)),
            Kind::Timed { label, body } => {
                self.expression(label);
                self.statements(body);
            }
            Kind::Macro { variable, definition, .. } => {
                self.variable(variable, Use::Set);
                self.macro_definition(definition);
            }
            Kind::CallBlock { callee, arguments, caller } => {
                self.expression(callee);
                self.arguments(arguments);
                self.macro_definition(caller);
            }
            Kind::Include { template, .. } => self.template_use(template),
            Kind::Import { template, variable, .. } => {
                self.template_use(template);
                self.variable(variable, Use::Set);
            }
            Kind::FromImport { template, names, .. } => {
                self.template_use(template);
                names.iter_mut().for_each(|(_, variable)| self.variable(variable, Use::Set));
            }
            Kind::Block { locals, .. } => self.locals(locals),
        }
    }

    fn filtered_body(&mut self, filters: &mut [Applied], scope: &mut Scope) {
        scope.prologue = self.scope(|binder| {
            binder.statements(&mut scope.body);
            filters.iter_mut().for_each(|filter| binder.applied(filter, false));
        });
    }

    fn applied(&mut self, applied: &mut Applied, is_test: bool) {
        let is_listed = |known: &Requirement| known.name == applied.name && known.is_test == is_test;
        if !self.position.is_declaring && !self.position.is_conditional && !self.requirements.iter().any(is_listed) {
            self.requirements.push(Requirement { name: Arc::clone(&applied.name), is_test, at: applied.at });
        }
        self.arguments(&mut applied.arguments);
    }

    fn arguments(&mut self, arguments: &mut Arguments) {
        self.expressions(&mut arguments.positional);
        self.expressions(arguments.keywords.iter_mut().map(|(_, value)| value));
        self.expressions(arguments.spread.iter_mut().chain(&mut arguments.spread_keywords));
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e mut Expr>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn expression(&mut self, expression: &mut Expr) {
        use ExprKind::*;
        let is_test = matches!(expression.kind, Test(..));
        match &mut expression.kind {
            Constant(_) => {}
            Variable(variable) => self.variable(variable, Use::Read),
            List(items) | Tuple(items) | Concat(items) => self.expressions(items),
            Dict(entries) => self.expressions(entries.iter_mut().flat_map(|(key, value)| [key, value])),
            Attribute(operand, _) | Not(operand) | Negative(operand) | Positive(operand) => self.expression(operand),
            Item(left, right) | Arithmetic(_, left, right) | And(left, right) | Or(left, right) => {
                self.expressions([&mut **left, right]);
            }
            Slice(owner, bounds) => self.expressions([&mut **owner].into_iter().chain(bounds.iter_mut().flatten())),
            Call(callee, arguments) => {
                self.expression(callee);
                self.arguments(arguments);
            }
            Filter(value, applied) | Test(value, applied) => {
                self.expression(value);
                self.applied(applied, is_test);
            }
            Compare(left, links) => self.expressions([&mut **left].into_iter().chain(links.iter_mut().map(|(_, r)| r))),
            Conditional { test, then, otherwise } => self.conditionally(|binder| {
                binder.expressions([&mut **test, then].into_iter().chain(otherwise.as_deref_mut()));
            }),
        }
    }
}
