//! Reads SLS files, and those that they include, into high data.

use std::sync::Arc;

use foldhash::HashSet;
use rocksalt_core::{Diagnostic, Error, ErrorKind, List, Map, Origin, Result, Source, Span, Value, map, warnings};

use super::high::{is_internal, keyword};
use super::{High, Matches, Owner, Tree, Wanted};
use crate::report::{Reporter, key_span, quoted, sls_of, value_span};

/// Salt itself runs out of stack before this. A higher `recursion` limit raises it.
const INCLUDE_DEPTH: usize = 1000;
const FIRST_AUTO_ORDER: i64 = 10000;

pub struct Loader<'a, 'cx> {
    tree: &'a Tree<'cx>,
    reporter: &'a mut Reporter<'cx>,
    matches: &'a Matches,
    high: High,
    read: HashSet<(String, String)>,
    /// The files being read, outermost first.
    open: Vec<Value>,
    next_order: i64,
}

#[derive(Clone, Copy)]
struct File<'a> {
    saltenv: &'a str,
    sls: &'a str,
    /// Below `salt://`.
    path: Option<&'a str>,
}

impl<'a, 'cx> Loader<'a, 'cx> {
    pub fn new(tree: &'a Tree<'cx>, matches: &'a Matches, reporter: &'a mut Reporter<'cx>) -> Self {
        let (high, read, open) = Default::default();
        Self { tree, reporter, matches, high, read, open, next_order: FIRST_AUTO_ORDER }
    }

    pub fn load_matches(mut self) -> Result<High> {
        for (saltenv, wanted) in self.matches {
            for Wanted { name, span } in wanted {
                if !self.tree.serves(saltenv) {
                    let text = format!("No matching salt environment for environment '{saltenv}' found");
                    let fault = Diagnostic::error("unknown-saltenv", text).at(span.clone());
                    self.reporter.fail("", fault.suggest(saltenv, self.tree.environments.iter().map(String::as_str)));
                }
                for sls in self.tree.expand(saltenv, name)? {
                    self.load(saltenv, &sls, span.as_ref(), None)?;
                }
            }
        }
        Ok(self.high)
    }

    /// For a file outside `salt://`, whose path stands in for its name.
    pub fn load_source(mut self, saltenv: &str, source: Arc<Source>) -> Result<High> {
        self.read_file(File { saltenv, sls: source.path(), path: None }, &source)?;
        Ok(self.high)
    }

    fn load(&mut self, saltenv: &str, sls: &str, span: Option<&Span>, includer: Option<&str>) -> Result<()> {
        let identity = (saltenv.to_owned(), sls.to_owned());
        if self.read.contains(&identity) {
            return Ok(());
        }
        let fault = match self.tree.cx.files().sls(saltenv, sls) {
            Ok(Some((path, source))) => {
                self.read.insert(identity);
                self.reporter.reached(sls, span, includer);
                warnings::check_hiding(self.tree.cx, saltenv, &path, &source);
                return self.read_file(File { saltenv, sls, path: Some(&path) }, &source);
            }
            Ok(None) => self.missing(saltenv, sls, span, includer.is_some())?,
            Err(error) => render_failure(error, saltenv, sls),
        };
        self.reporter.fail(includer.unwrap_or_default(), fault.at(span.cloned()));
        Ok(())
    }

    fn missing(&self, saltenv: &str, sls: &str, span: Option<&Span>, included: bool) -> Result<Diagnostic> {
        let name = quoted(sls, span);
        let text = if included {
            let place = "on the salt master or through a configured fileserver";
            format!("Specified SLS {name} in saltenv {saltenv} is not available {place}")
        } else {
            format!("No matching sls found for '{name}' in env '{saltenv}'")
        };
        let stem = name.replace('.', "/");
        let roots = self.tree.cx.opts().get("file_roots").and_then(|roots| roots.get(saltenv));
        let roots = roots.map(|roots| format!(" below {roots}")).unwrap_or_default();
        let cause = format!("there is no {stem}.sls or {stem}/init.sls{roots}");
        let fault = Diagnostic::error("missing-sls", text).cause(cause);
        let names = self.tree.names(saltenv)?;
        Ok(match name.strip_suffix(".sls").filter(|stem| names.contains(&stem.replace('/', "."))) {
            Some(stem) => fault.hint(format!("leave out the ending: `{stem}`")),
            None if names.contains(&name) => fault.hint("a dot stands for a folder: rename the file that has one"),
            None => fault.suggest(&name, names.iter().map(String::as_str)),
        })
    }

    fn read_file(&mut self, file: File<'_>, source: &Arc<Source>) -> Result<()> {
        let File { saltenv, sls, path } = file;
        let fault = match self.tree.render(source.clone(), saltenv, sls, path) {
            Ok(Value::Map(data)) => return self.take(file, &data),
            Ok(empty) if !empty.is_truthy() => return Ok(()),
            Ok(other) => structure(format!("SLS {sls} does not render to a dictionary"), None)
                .cause(format!("it renders to a {}", other.type_name())),
            Err(error) => render_failure(error, saltenv, sls),
        };
        self.reporter.fail_in(source, sls, fault.at(source.span(0..0)));
        Ok(())
    }

    fn take(&mut self, file: File<'_>, data: &Map) -> Result<()> {
        let sls = file.sls;
        let mut owner = Owner { sls, marks: map! { "__sls__" => sls, "__env__" => file.saltenv }, kind: "SLS" };
        let includes = self.list_of(data, "include", "Include", sls);
        self.take_extends(data, &owner);
        let excludes = self.list_of(data, "exclude", "Exclude", sls);
        self.high.excludes.append(&excludes);
        if !self.open.is_empty() {
            owner.marks.insert("__sls_included_from__", self.open.iter().rev().collect::<List>());
        }
        let is_section = |id: &Value| matches!(id.as_str(), Some("include" | "extend" | "exclude"));
        for (id, body, origin) in data.with_origins().filter(|(id, ..)| !is_section(id)) {
            if let Some(body) = owner.spell_out(id, body, origin, self.reporter) {
                self.declare(id, body, origin);
            }
        }
        self.open.push(sls.into());
        for (entry, span) in includes.with_spans() {
            self.include(file, entry, span)?;
        }
        self.open.pop();
        if self.tree.cx.opts().get("state_auto_order").is_none_or(Value::is_truthy) {
            data.keys().for_each(|id| self.number(id));
        }
        Ok(())
    }

    fn list_of(&mut self, data: &Map, key: &str, title: &str, sls: &str) -> List {
        match data.get(key) {
            Some(Value::List(entries)) => return entries.clone(),
            Some(_) => {
                let text = format!("{title} Declaration in SLS {sls} is not formed as a list");
                self.reporter
                    .fail(sls, structure(text, key_span(data, &key.into())).hint("start each entry with `- `"));
            }
            None => {}
        }
        List::new()
    }

    fn take_extends(&mut self, data: &Map, owner: &Owner<'_>) {
        let sls = owner.sls;
        let extends = match data.get("extend") {
            None => return,
            Some(Value::Map(extends)) => extends,
            Some(_) => {
                let text = format!("Extension value in SLS '{sls}' is not a dictionary");
                return self.reporter.fail(sls, structure(text, value_span(data, "extend")));
            }
        };
        for (id, body, origin) in extends.with_origins() {
            if body.as_map().is_none() {
                let span = key_span(extends, id);
                let text = format!("Extension name '{}' in SLS '{sls}' is not a dictionary", quoted(id, span));
                self.reporter.fail(sls, structure(text, span));
            } else if let Some(body) = owner.spell_out(id, body, origin, self.reporter) {
                let mut extend = Map::new();
                extend.insert_at(id.clone(), body.into(), origin.cloned());
                self.high.extends.push(extend);
            }
        }
    }

    fn declare(&mut self, id: &Value, body: Map, origin: Option<&Origin>) {
        if let Some(Value::Map(earlier)) = self.high.states.get(id) {
            let span = origin.map(|origin| &origin.key);
            let place = |body: &Map| format!("{}:{}", body.str("__env__").unwrap_or_default(), sls_of(body));
            let text = format!(
                "Detected conflicting IDs, SLS IDs need to be globally unique.\n    \
                 The conflicting ID is '{}' and is found in SLS '{}' and SLS '{}'",
                quoted(id, span),
                place(earlier),
                place(&body),
            );
            let fault = Diagnostic::error("conflicting-id", text)
                .at(span.cloned())
                .via("first declared at", key_span(&self.high.states, id).cloned())
                .hint("rename one and give it a `name`, or change the other through `extend`");
            self.reporter.fail(sls_of(&body), fault);
        }
        self.high.states.insert_at(id.clone(), body.into(), origin.cloned());
    }

    /// Gives the states of an ID their place in the run, unless they have an `order`.
    fn number(&mut self, id: &Value) {
        let Some(Value::Map(body)) = self.high.states.get_mut(id) else { return };
        let lists = body.iter_mut().filter(|(key, _)| !is_internal(key)).filter_map(|(_, list)| list.as_list_mut());
        for arguments in lists {
            if !arguments.iter().filter_map(keyword).any(|(key, _)| *key == "order") {
                arguments.push(map! { shared!("order") => self.next_order });
                self.next_order += 1;
            }
        }
    }

    fn include(&mut self, file: File<'_>, entry: &Value, span: Option<&Span>) -> Result<()> {
        match self.resolve(file, entry, span) {
            Ok((saltenv, pattern)) => {
                for sls in self.tree.expand(file.saltenv, &pattern)? {
                    self.load(&saltenv, &sls, span, Some(file.sls))?;
                }
            }
            Err(error) => self.reporter.fail(file.sls, error.into_diagnostic().at(span.cloned())),
        }
        Ok(())
    }

    /// The environment and the absolute name that an entry of `include` stands for.
    fn resolve(&self, file: File<'_>, entry: &Value, span: Option<&Span>) -> Result<(String, String)> {
        let fault = |text: String| Error::from(Diagnostic::error("bad-include", text));
        let (saltenv, name) = match entry.as_map().and_then(|entry| entry.iter().next_back()) {
            Some((saltenv, name)) => (saltenv.to_string(), name),
            None => (file.saltenv.to_owned(), entry),
        };
        let (shown, within) = (quoted(name, span), format!("SLS '{}:{}'", file.saltenv, file.sls));
        let deepest = INCLUDE_DEPTH.max(self.tree.cx.opts().limits.recursion);
        if self.open.len() > deepest {
            return Err(fault(format!("Includes are nested more than {deepest} deep within {within}")));
        }
        if !self.tree.serves(&saltenv) {
            return Err(fault(format!(
                "Nonexistent saltenv '{saltenv}' found in include of '{shown}' within {within}"
            )));
        }
        let name = name.as_str().ok_or_else(|| {
            fault(format!("Badly formatted include {shown} found in include in {within}"))
                .cause(format!("the name of an SLS is a string, and this is of type {}", name.type_name()))
        })?;
        let name = absolute(file, name).ok_or_else(|| {
            fault(format!("Attempted relative include of '{shown}' within {within} goes beyond top level package "))
        })?;
        if !self.matches.contains_key(&saltenv) && self.tree.matching(&saltenv, &name)?.is_empty() {
            let what = format!("Specified SLS {saltenv}: {}", quoted(&name, span));
            let place = format!("on the salt master in saltenv(s): {saltenv} ");
            return Err(fault(format!("Unknown include: {what} is not available {place}")));
        }
        Ok((saltenv, name))
    }
}

/// Each leading dot goes up one folder. `None` if that leaves the tree.
fn absolute(file: File<'_>, name: &str) -> Option<String> {
    let rest = name.trim_start_matches('.');
    if rest.len() == name.len() {
        return Some(name.to_owned());
    }
    let mut parts: Vec<&str> = file.sls.split('.').collect();
    parts.extend(file.path.filter(|path| path.ends_with("/init.sls")).map(|_| "init"));
    parts.truncate(parts.len().checked_sub(name.len() - rest.len())?);
    parts.push(rest);
    Some(parts.join("."))
}

fn render_failure(error: Error, saltenv: &str, sls: &str) -> Diagnostic {
    error
        .reword(ErrorKind::Render, |cause| format!("Rendering SLS '{saltenv}:{sls}' failed: {cause}"))
        .into_diagnostic()
}

fn structure(text: String, span: Option<&Span>) -> Diagnostic {
    Diagnostic::error("sls-structure", text).at(span.cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_includes_start_from_the_folder() {
        let from = |sls, path, name| absolute(File { saltenv: "base", sls, path: Some(path) }, name);
        assert_eq!(from("web", "web/init.sls", ".conf").as_deref(), Some("web.conf"));
        assert_eq!(from("web.conf.main", "web/conf/main.sls", "..install").as_deref(), Some("web.install"));
        assert_eq!(from("web", "web.sls", ".db").as_deref(), Some("db"));
        assert_eq!(from("web", "web.sls", "..db"), None);
    }
}
