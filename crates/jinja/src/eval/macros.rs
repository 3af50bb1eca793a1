//! Macros, and the bodies of call blocks.

use std::rc::Rc;
use std::sync::Arc;

use super::{Frame, Output, State};
use crate::{Args, Dict, Error, HostObject, Object, Result, ast, limits};

struct Macro {
    definition: Arc<ast::Macro>,
    closure: Rc<Frame>,
    /// Whether it is written inside `{% autoescape true %}`.
    escapes: bool,
}

impl State<'_> {
    pub(super) fn define_macro(&self, closure: Rc<Frame>, definition: &Arc<ast::Macro>) -> Object {
        Object::host(Macro { definition: Arc::clone(definition), escapes: closure.escapes.get(), closure })
    }
}

impl Macro {
    fn quoted_name(&self) -> String {
        self.definition.name.as_ref().map_or("None".to_owned(), |name| format!("'{name}'"))
    }

    /// Sets the parameters that have arguments, and the special variables.
    fn pass(&self, state: &State, frame: &Frame, mut args: Args) -> Result<()> {
        let ast::Macro { parameters, caller, kwargs, varargs, .. } = &*self.definition;
        let fault = |what: String| Err(Error::wrong_type(format!("macro {} {what}", self.quoted_name())));
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        for (parameter, _) in parameters {
            frame.set(parameter.slot, positional.next().or_else(|| args.take(&parameter.name)));
        }
        if let Some(variable) = caller {
            let caller = args.take("caller").filter(|caller| !caller.is_none());
            frame.set(variable.slot, caller.or_else(|| Some(state.undefined("No caller defined"))));
        }
        if let Some(variable) = kwargs {
            frame.set(variable.slot, Some(Dict::from_iter(args.keywords).into()));
        } else if args.take("caller").is_some() {
            return fault(
                "was invoked with two values for the special caller argument. This is most likely a bug.".into(),
            );
        } else if let Some((name, _)) = args.keywords.first() {
            return fault(format!("takes no keyword argument '{name}'"));
        }
        if let Some(variable) = varargs {
            frame.set(variable.slot, Some(Object::tuple(positional)));
        } else if positional.len() > 0 {
            return fault(format!("takes not more than {} argument(s)", parameters.len()));
        }
        Ok(())
    }

    fn run(&self, state: &State, frame: &Rc<Frame>, out: &mut Output) -> Result<()> {
        frame.enter(&self.definition.scope.prologue);
        for (parameter, default) in &self.definition.parameters {
            if frame.get(parameter.slot).is_none() {
                let value = match default {
                    Some(default) => state.evaluate(frame, default)?,
                    None => state.undefined(format!("parameter '{}' was not provided", parameter.name)),
                };
                frame.set(parameter.slot, Some(value));
            }
        }
        state.run(frame, &self.definition.scope.body, out).map(drop)
    }
}

impl HostObject for Macro {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn attribute(&self, _: &State, name: &str) -> Result<Option<Object>> {
        let definition = &self.definition;
        Ok(Some(match name {
            "name" => definition.name.clone().map_or(Object::None, Object::Str),
            "arguments" => Object::tuple(definition.parameters.iter().map(|(parameter, _)| parameter.name.clone())),
            "catch_kwargs" => definition.kwargs.is_some().into(),
            "catch_varargs" => definition.varargs.is_some().into(),
            "caller" => definition.reads_caller.into(),
            _ => return Ok(None),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, state: &State, args: Args) -> Result<Object> {
        let (frame, mut out) = (self.closure.inner(self.definition.slots, self.escapes)?, Output::default());
        self.pass(state, &frame, args)?;
        limits::recurse(|| {
            self.run(state, &frame, &mut out).map_err(|error| match &self.definition.name {
                Some(name) => error.via(format!("in macro '{name}', called from"), state.span()),
                None => error.via("in a call block, called from", state.span()),
            })
        })?;
        out.into_object(state.autoescape())
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<Macro {}>", if self.definition.name.is_some() { self.quoted_name() } else { "anonymous".into() }))
    }
}
