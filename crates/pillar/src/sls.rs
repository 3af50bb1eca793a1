//! Rendering one environment's pillar files, with their includes.

use std::collections::HashMap;

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{Diagnostic, Error, ErrorKind, List, Map, Result, Span, Value, map, warnings};
use rocksalt_pycompat::fnmatch;

use crate::Compiler;
use crate::top::Assignment;
use crate::trace::Trace;

mod secrets;

impl Compiler<'_> {
    pub(crate) fn merge_environment(&mut self, assignment: &Assignment, pillar: &mut Map) {
        let name = &assignment.environment;
        if name != "base" && !self.has_roots(name) {
            let message = format!("No matching pillar environment for environment '{name}' found");
            let fault = |span: &Option<Span>| Diagnostic::error("unknown-saltenv", message).at(span.clone());
            self.faults
                .extend(assignment.names.first().map(|(_, span)| fault(span).hint("add it to pillar_roots").into()));
            return;
        }
        let mut files = Environment { compiler: self, assignment, rendered: HashMap::new(), chain: Vec::new() };
        for (pattern, span) in &assignment.names {
            let mut names = if fnmatch::has_magic(pattern) { files.matching(pattern) } else { Vec::new() };
            if names.is_empty() {
                names.push(pattern.clone());
            }
            for name in names {
                let data = files.load(&name, &Map::new(), span.clone());
                if let Some(target) = assignment.by_grains.get(pattern) {
                    secrets::warn_of_any(files.compiler.cx, &data, target);
                }
                files.compiler.merge(pillar, &data);
            }
        }
    }
}

struct Environment<'a, 'cx> {
    compiler: &'a mut Compiler<'cx>,
    assignment: &'a Assignment,
    /// Each file's own data, without its includes. That is all that Salt gives a second include of it.
    rendered: HashMap<String, Map>,
    /// Where each file now being loaded was named, outermost first.
    chain: Vec<Option<Span>>,
}

impl Environment<'_, '_> {
    /// The SLS names that exist and fit `pattern`.
    fn matching(&mut self, pattern: &str) -> Vec<String> {
        let (files, environment) = (self.compiler.cx.files(), &self.assignment.environment);
        let found = if fnmatch::has_magic(pattern) {
            files
                .sls_names(environment)
                .map(|names| names.into_iter().filter(|n| fnmatch::matches(n, pattern)).collect())
        } else {
            let stem = pattern.replace('.', "/");
            let exists = |suffix| Ok(files.find(environment, &format!("{stem}{suffix}"))?.is_some());
            let found: Result<bool> = exists(".sls").and_then(|plain| Ok(plain || exists("/init.sls")?));
            found.map(|found| found.then(|| pattern.to_owned()).into_iter().collect())
        };
        found.map_err(|error| self.fault(error)).unwrap_or_default()
    }

    fn fault(&mut self, mut error: Error) {
        for (depth, span) in self.chain.iter().enumerate().rev() {
            error = match error.diagnostic().span {
                None => error.at(span.clone()),
                Some(_) => error.via(if depth == 0 { "assigned in" } else { "included from" }, span.clone()),
            };
        }
        self.compiler.faults.push(error);
    }

    /// An SLS with its includes. One that fails is recorded as a fault, and is empty.
    fn load(&mut self, name: &str, variables: &Map, named_at: Option<Span>) -> Map {
        self.chain.push(named_at);
        let data = self.render(name, variables).map_err(|error| self.fault(error)).unwrap_or_default();
        Trace::add(self.compiler.cx, name, &data, &self.chain);
        self.chain.pop();
        data
    }

    fn render(&mut self, name: &str, variables: &Map) -> Result<Map> {
        let (cx, environment) = (self.compiler.cx, &*self.assignment.environment);
        if self.chain.len() > cx.opts().limits.recursion {
            return Err(Diagnostic::error("limit", format!("The includes around SLS '{name}' nest too deeply")).into());
        }
        let failed =
            |error: Error| error.reword(ErrorKind::Render, |why| format!("Rendering SLS '{name}' failed: {why}"));
        let Some((path, source)) = cx.files().sls(environment, name).map_err(failed)? else {
            return self.missing(name);
        };
        warnings::check_hiding(cx, environment, &path, &source);
        let start = source.span(0..0);
        self.rendered.insert(name.to_owned(), Map::new());
        let pipeline = Pipeline::Shebang(None);
        let request = Render {
            source,
            pipeline,
            saltenv: environment,
            sls: name,
            path: Some(&path),
            variables: variables.clone(),
        };
        let mut own = match cx.render(request).map_err(failed)?.into_value() {
            Value::Map(own) => own,
            empty if !empty.is_truthy() => return Ok(Map::new()),
            other => {
                let fault = Diagnostic::error("sls-structure", format!("SLS '{name}' does not render to a dictionary"));
                return Err(fault.at(start).cause(format!("it renders to a {}", other.type_name())).into());
            }
        };
        let span = own.origin("include").map(|origin| origin.key.clone());
        let includes = own.remove("include");
        self.rendered.insert(name.to_owned(), own.clone());
        match includes {
            None => Ok(own),
            Some(Value::List(includes)) => {
                let package =
                    if path.ends_with("/init.sls") { name } else { name.rsplit_once('.').unzip().0.unwrap_or("") };
                let included = self.included(&includes, package, variables)?;
                Ok(self.combine(own, included))
            }
            Some(_) => {
                let message = format!("Include Declaration in SLS '{name}' is not formed as a list");
                Err(Diagnostic::error("sls-structure", message).at(span).into())
            }
        }
    }

    fn missing(&self, name: &str) -> Result<Map> {
        let environment = &self.assignment.environment;
        if self.assignment.optional.iter().any(|optional| optional == name) || !self.compiler.has_roots(environment) {
            return Ok(Map::new());
        }
        let message =
            format!("Specified SLS '{name}' in environment '{environment}' is not available on the salt master");
        let fault = Diagnostic::error("missing-sls", message);
        let known = self.compiler.cx.files().sls_names(environment)?;
        Err(fault.suggest(name, known.iter().map(String::as_str)).into())
    }

    fn included(&mut self, includes: &List, package: &str, variables: &Map) -> Result<Vec<Map>> {
        // As in Salt, an include without options inherits the defaults of the one before it.
        let mut variables = variables.clone();
        let mut included = Vec::new();
        for (include, span) in includes.with_spans() {
            let (pattern, key) = match (include, include.as_map().and_then(Map::first)) {
                (Value::Str(pattern), _) => (&**pattern, None),
                (_, Some((Value::Str(pattern), Value::Map(options)))) => {
                    variables = options.get("defaults").and_then(Value::as_map).cloned().unwrap_or_default();
                    (&**pattern, options.get("key").filter(|key| key.is_truthy()).map(Value::to_string))
                }
                _ => {
                    let message = "An include is an SLS name, with `key` and `defaults` indented below it if any";
                    return Err(Diagnostic::error("sls-structure", message).at(span.cloned()).into());
                }
            };
            for name in self.resolve(pattern, package) {
                let data =
                    self.rendered.get(&name).cloned().unwrap_or_else(|| self.load(&name, &variables, span.cloned()));
                let keys = key.iter().flat_map(|key| key.rsplit(':'));
                included.extend((!data.is_empty()).then(|| keys.fold(data, |inner, key| map! { key => inner })));
            }
            key.iter().for_each(|key| Trace::nest(self.compiler.cx, span, key));
        }
        Ok(included)
    }

    /// Salt looks a name up both from the root and as written, and takes every find. So a relative
    /// include also brings in its namesake at the root, and a plain one comes twice.
    fn resolve(&mut self, pattern: &str, package: &str) -> Vec<String> {
        let written = match pattern.strip_prefix('.') {
            Some(relative) if !package.is_empty() => format!("{package}.{relative}"),
            relative => relative.unwrap_or(pattern).to_owned(),
        };
        let mut names = self.matching(&pattern.trim_start_matches('.').replace('/', "."));
        if !written.contains('/') {
            names.extend(self.matching(&written));
        }
        if names.is_empty() { vec![written] } else { names }
    }

    fn combine(&self, own: Map, mut parts: Vec<Map>) -> Map {
        let includes_win = self.compiler.cx.opts().flag("pillar_includes_override_sls");
        parts.insert(if includes_win { 0 } else { parts.len() }, own);
        let merged = parts.into_iter().reduce(|mut base, new| {
            self.compiler.merge(&mut base, &new);
            base
        });
        merged.unwrap_or_default()
    }
}
