//! One render's answers to the interpreter.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{Dispatch, ErrorKind, Source};
use rocksalt_jinja::{
    Args, Environment, Error, Function, Limits, Object, Result, State, Syntax, Template, Variables, code,
};
use rocksalt_pycompat::path;

use super::minion_data::MinionData;
use super::syntax::{self, Header};
use super::variables::Globals;
use super::watch::{self, Watch};
use super::{failure, functions, print};
use crate::filters::{self, Call, Filter};
use crate::sharing::{self, Read};

pub struct Salt<'a> {
    pub cx: &'a dyn Dispatch,
    pub(super) data: Rc<MinionData>,
    pub(super) watch: Rc<Watch>,
    pub(super) saltenv: &'a str,
    syntax: Syntax,
    globals: RefCell<Rc<Globals>>,
    /// A failure that must reach the caller as it is.
    pub(super) fatal: RefCell<Option<rocksalt_core::Error>>,
}

impl<'a> Salt<'a> {
    pub(super) fn new(cx: &'a dyn Dispatch, request: &Render<'a>, header: &Header) -> rocksalt_core::Result<Self> {
        sharing::note(|| Read::Variables);
        let pillar = cx.pillar()?;
        let data = MinionData::of_functions(cx, &pillar);
        let watch = cx.memo().get::<Watch>();
        let globals = Globals::new(request, MinionData::of_variables(cx, &pillar, request.pipeline), watch.clone());
        data.catch_up(cx, pillar).map_err(rocksalt_core::Diagnostic::from)?;
        let syntax = syntax::choose(cx, globals.is_sls(), header)?;
        // Reads are checked as those of an SLS, in its own environment.
        if request.saltenv.is_empty() || !matches!(request.pipeline, Pipeline::Shebang(None)) {
            sharing::spoil();
        }
        let saltenv = if request.saltenv.is_empty() { cx.opts().saltenv() } else { request.saltenv };
        Ok(Self { cx, data, watch, saltenv, syntax, globals: Rc::new(globals).into(), fatal: RefCell::default() })
    }

    pub(super) fn parse(&self, source: &Arc<Source>, skipped: Range<usize>) -> Result<Arc<Template>> {
        syntax::parsed(source, skipped, &self.syntax)
    }

    pub(super) fn note_held_grains(&self) {
        self.globals.borrow().note_held_grains();
    }

    pub(super) fn has_read_secrets(&self) -> bool {
        self.globals.borrow().read_secrets.get() && !self.cx.opts().flag(watch::UNMASKED)
    }

    pub(super) fn note_secrets(&self) {
        self.globals.borrow().read_secrets.set(true);
    }

    /// Carries a failure from outside the template through the interpreter.
    pub fn failed(&self, error: rocksalt_core::Error) -> Error {
        if error.kind() == ErrorKind::Pillar {
            self.fatal.replace(Some(error.clone()));
        }
        failure::from_outside(error)
    }

    /// Runs `module.function`, as `salt[name](args)` does.
    pub fn call_function(&self, state: &State, name: &str, args: Args) -> Result<Object> {
        functions::call(self, state, name, args)
    }

    fn read(&self, name: &str) -> rocksalt_core::Result<Option<Arc<Source>>> {
        let in_stack = self.globals.borrow().stack_folder().map(|folder| format!("{folder}/{name}"));
        if in_stack.is_some() && name.split('/').any(|part| part == "..") {
            return Ok(None);
        }
        let name = in_stack.as_deref().unwrap_or(name);
        if !path::isabs(name) {
            let source = self.cx.files().source(self.saltenv, name)?;
            sharing::note(|| Read::File(name.to_owned(), source.clone()));
            return Ok(source);
        }
        sharing::spoil();
        if self.cx.opts().flag(watch::DESCRIBED) {
            self.note_secrets();
            return Ok(self
                .cx
                .call("file.read", rocksalt_core::args![name])?
                .as_str()
                .map(|text| Source::secret(name, text)));
        }
        let fits = |size| size <= self.cx.opts().limits.text_bytes as u64;
        if !std::fs::metadata(name).is_ok_and(|file| file.is_file() && fits(file.len())) {
            return Ok(None);
        }
        // A file outside the tree may hold anything.
        self.note_secrets();
        Ok(Some(rocksalt_core::text::read_source(name, true)?))
    }
}

/// Finds what `./` or `../` leads to from `folder`.
fn resolve(name: &str, folder: Option<&str>) -> Result<String> {
    let not_found = |why| Error::from(rocksalt_core::Diagnostic::error(code::NOT_FOUND, name).cause(why));
    let folder = folder.ok_or_else(|| not_found("a relative name starts from `tpldir`, which this template lacks"))?;
    let resolved = path::normpath(&format!("{folder}/{name}"));
    if resolved.split('/').next() == Some("..") {
        return Err(not_found("the name leads out of salt://"));
    }
    Ok(resolved)
}

impl Environment for Salt<'_> {
    fn globals(&self) -> Rc<dyn Variables> {
        self.globals.borrow().clone()
    }

    fn load(&self, name: &str, _importer: &Template) -> Result<Option<Arc<Template>>> {
        // As in Salt, a relative name starts from the folder of the file that was last loaded by its full name.
        let (file, folder) = match name.split('/').next() {
            Some("." | "..") => {
                let folder = self.globals.borrow().folder();
                (resolve(name, folder.as_deref())?, folder.unwrap_or_default())
            }
            _ => (path::normpath(name), path::dirname(name).to_owned()),
        };
        self.globals.replace_with(|globals| Rc::new(globals.after_loading(name, &folder)));
        let source = self.read(&file).map_err(|error| self.failed(error))?;
        source.map(|source| self.parse(&source, 0..0)).transpose()
    }

    fn filter(&self, name: &str) -> Option<Function<'_>> {
        if let Some(function) = watch::function_for_filter(self.cx, name) {
            return Some(Box::new(move |state, value, mut args: Args| {
                args.positional.insert(0, value);
                self.call_function(state, &function, args)
            }));
        }
        filters::filter(name).map(|filter| self.bound(filter))
    }

    fn test(&self, name: &str) -> Option<Function<'_>> {
        filters::test(name).map(|test| self.bound(test))
    }

    fn call(&self, state: &State, name: &str, args: Args) -> Result<Object> {
        functions::call(self, state, name, args)
    }

    fn print(&self, value: &Object) -> Result<Option<String>> {
        print::text_of(value).map(Some)
    }

    fn warn(&self, warning: rocksalt_core::Diagnostic) {
        self.cx.report(warning);
    }

    fn timed(&self, label: &Object, time: Duration) {
        let label = label.to_text().unwrap_or_default();
        log::debug!("Time (in seconds) to render profile block '{label}': {}", time.as_secs_f64());
    }

    fn strict_undefined(&self) -> bool {
        !self.cx.opts().flag("allow_undefined")
    }

    fn read_secrets(&self) -> bool {
        self.has_read_secrets()
    }

    fn limits(&self) -> Limits {
        let limits = self.cx.opts().limits;
        let narrow = |limit: usize| limit.try_into().unwrap_or(u32::MAX);
        Limits {
            work: limits.template_steps,
            recursion: narrow(limits.recursion),
            value_depth: narrow(limits.nesting),
            text_size: limits.text_bytes,
            ..Limits::default()
        }
    }
}

impl Salt<'_> {
    fn bound(&self, filter: Filter) -> Function<'_> {
        Box::new(move |state, value, args| filter(&Call { salt: self, state }, value, args))
    }
}
