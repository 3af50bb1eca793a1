//! The environments, and the SLS files that each offers.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{Dispatch, Result, Source, Value};
use rocksalt_pycompat::fnmatch;

pub struct Tree<'a> {
    pub cx: &'a dyn Dispatch,
    /// In the order that their top files are read.
    pub environments: Vec<String>,
    names: RefCell<HashMap<String, Rc<[String]>>>,
}

impl<'a> Tree<'a> {
    pub fn new(cx: &'a dyn Dispatch) -> rocksalt_core::Result<Self> {
        let served = cx.files().environments()?;
        let environments: IndexSet<String> = match cx.opts().get("env_order").map(Value::one_or_many) {
            Some(order @ [_, ..]) => order.iter().map(Value::to_string).filter(|env| served.contains(env)).collect(),
            _ => {
                let roots = cx.opts().get("file_roots").and_then(Value::as_map);
                let configured = roots.into_iter().flat_map(|roots| roots.keys().map(Value::to_string));
                ["base".to_owned()].into_iter().chain(configured).chain(served).collect()
            }
        };
        Ok(Self { cx, environments: environments.into_iter().collect(), names: RefCell::default() })
    }

    pub fn lists(&self, saltenv: &str) -> bool {
        saltenv == "base" || self.environments.iter().any(|known| known == saltenv)
    }

    /// The roots of `__env__` serve any environment.
    pub fn serves(&self, saltenv: &str) -> bool {
        self.lists(saltenv) || self.lists("__env__")
    }

    /// This walks the whole environment, so plain names are looked up without it.
    pub fn names(&self, saltenv: &str) -> Result<Rc<[String]>> {
        if let Some(known) = self.names.borrow().get(saltenv) {
            return Ok(known.clone());
        }
        let names: Rc<[String]> = self.cx.files().sls_names(saltenv)?.into();
        self.names.borrow_mut().insert(saltenv.to_owned(), names.clone());
        Ok(names)
    }

    pub fn matching(&self, saltenv: &str, pattern: &str) -> Result<Vec<String>> {
        Ok(self.names(saltenv)?.iter().filter(|name| fnmatch::matches(name, pattern)).cloned().collect())
    }

    /// The names that a glob stands for, or else the text itself.
    pub fn expand(&self, saltenv: &str, pattern: &str) -> Result<Vec<String>> {
        let found = if fnmatch::has_magic(pattern) { self.matching(saltenv, pattern)? } else { Vec::new() };
        Ok(if found.is_empty() { vec![pattern.to_owned()] } else { found })
    }

    pub fn render(&self, source: Arc<Source>, saltenv: &str, sls: &str, path: Option<&str>) -> Result<Value> {
        let saltenv = if saltenv.is_empty() { "base" } else { saltenv };
        Ok(self.cx.render(Render { sls, path, ..Render::new(source, Pipeline::Shebang(None), saltenv) })?.into_value())
    }
}
