//! Whole templates, and inheritance between them.

use std::rc::Rc;
use std::sync::Arc;

use super::modules::Step;
use super::{Context, Frame, Output, State};
use crate::ast::{Expr, Extent, Name, Routine, Variable};
use crate::{Args, Error, HostObject, Object, Result, Template, limits};

/// A template, and the position of a block in it.
pub type Definition = (Arc<Template>, usize);

const EXTENDED: &str = "extended by";

impl Context {
    fn add_blocks(&self, template: &Arc<Template>) {
        for (index, (name, _)) in template.blocks.iter().enumerate() {
            self.blocks.borrow_mut().entry(Arc::clone(name)).or_default().push((Arc::clone(template), index));
        }
    }
}

impl State<'_> {
    pub(super) fn run_template(&self, template: &Arc<Template>, context: &Rc<Context>, out: &mut Output) -> Result<()> {
        context.add_blocks(template);
        self.run_with_parents(template, context, out)
    }

    fn run_with_parents(&self, template: &Arc<Template>, context: &Rc<Context>, out: &mut Output) -> Result<()> {
        let frame = self.run_routine(template, &template.root, context, None, out)?;
        let Some((parent, at)) = frame.extends.take() else { return Ok(()) };
        Step { what: EXTENDED, at }.take(&frame, || self.run_with_parents(&parent, context, out))
    }

    fn run_routine(
        &self,
        template: &Arc<Template>,
        routine: &Routine,
        context: &Rc<Context>,
        block: Option<&Block>,
        out: &mut Output,
    ) -> Result<Rc<Frame>> {
        limits::spend(routine.slots as usize / 8)?;
        let frame = Frame::new(template, context, routine.slots, None);
        if let Some(variable) = &routine.own {
            self.capture(&frame).set(variable.slot, Some(Object::host(Blocks(Rc::clone(context)))));
        }
        if let (Some(variable), Some(block)) = (&routine.parent, block) {
            frame.set(variable.slot, Some(block.overridden(self)));
        }
        let muted = std::mem::take(&mut out.muted);
        self.run_scope(&frame, &routine.scope, out)?;
        out.muted = muted;
        Ok(frame)
    }

    #[inline(never)]
    pub(super) fn extend(&self, frame: &Rc<Frame>, name: &Expr, at: Extent) -> Result<()> {
        if frame.extends.borrow().is_some() {
            return Err(Error::runtime("extended multiple times"));
        }
        let (_, parent) = self.require(frame, name, Step { what: EXTENDED, at })?;
        frame.context.add_blocks(&parent);
        frame.extends.replace(Some((parent, at)));
        Ok(())
    }

    #[inline(never)]
    pub(super) fn block(
        &self,
        frame: &Frame,
        name: &Name,
        locals: Option<&[Variable]>,
        required: bool,
        out: &mut Output,
    ) -> Result<()> {
        let mut context = Rc::clone(&frame.context);
        if let Some(locals) = locals {
            context = frame.derive_context(locals)?;
            context.blocks.replace(frame.context.blocks.borrow().clone());
            context.autoescape.set(frame.context.autoescape.get());
        }
        let block = Block { context, name: Arc::clone(name), level: 0 };
        if required && block.definition(1).is_none() {
            return Err(Error::runtime(format!("Required block '{name}' not found")));
        }
        block.run(self, out)
    }
}

/// One definition of a block, such as `super`.
struct Block {
    context: Rc<Context>,
    name: Name,
    /// How many definitions override this one.
    level: usize,
}

impl Block {
    fn definition(&self, level: usize) -> Option<Definition> {
        self.context.blocks.borrow().get(&self.name)?.get(level).cloned()
    }

    fn overridden(&self, state: &State) -> Object {
        let level = self.level + 1;
        match self.definition(level) {
            Some(_) => Object::host(Self { context: Rc::clone(&self.context), name: Arc::clone(&self.name), level }),
            None => state.undefined(format!("there is no parent block called '{}'.", self.name)),
        }
    }

    fn run(&self, state: &State, out: &mut Output) -> Result<()> {
        let Some((template, index)) = self.definition(self.level) else { return Ok(()) };
        limits::recurse(|| state.run_routine(&template, &template.blocks[index].1, &self.context, Some(self), out))?;
        Ok(())
    }
}

impl HostObject for Block {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }

    fn attribute(&self, state: &State, name: &str) -> Result<Option<Object>> {
        Ok(match name {
            "super" => Some(self.overridden(state)),
            "name" => Some(Arc::clone(&self.name).into()),
            _ => None,
        })
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, state: &State, args: Args) -> Result<Object> {
        args.none(&self.name)?;
        let mut out = Output::default();
        self.run(state, &mut out)?;
        out.into_object(self.context.autoescape.get())
    }
}

/// `self`, whose items are the blocks.
struct Blocks(Rc<Context>);

impl HostObject for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }

    fn item(&self, _: &State, key: &Object) -> Result<Option<Object>> {
        let name = key.as_shared_str().filter(|name| self.0.blocks.borrow().contains_key(*name));
        Ok(name.map(|name| Object::host(Block { context: Rc::clone(&self.0), name: Arc::clone(name), level: 0 })))
    }

    fn repr(&self) -> Result<String> {
        Ok("<TemplateReference None>".to_owned())
    }
}
