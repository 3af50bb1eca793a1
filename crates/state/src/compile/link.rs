//! Finds the target of each requisite, and joins the two in the graph.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;
use indexmap::IndexMap;
use rocksalt_core::{Diagnostic, Dispatch, Error, List, Map, Result, Span, Value};
use rocksalt_pycompat::fnmatch;

use super::{Graph, NameIndex};
use crate::report::{Reporter, is_public, quoted, shown, sls_of, value_span};
use crate::requisite::{Requisite, target};

/// Many states that each require many others multiply.
const MAX_EDGES: usize = 5_000_000;

/// Whether the setting `disabled_requisites` names this one.
pub fn is_disabled(cx: &dyn Dispatch, keyword: &str) -> bool {
    let disabled =
        cx.opts().get("disabled_requisites").is_some_and(|all| all.one_or_many().iter().any(|k| *k == keyword));
    if disabled {
        log::warn!("The {keyword} requisite has been disabled, Ignoring.");
    }
    disabled
}

pub fn link(graph: &mut Graph, reporter: &mut Reporter<'_>) {
    demote_watches(&mut graph.chunks, reporter.cx);
    let chunks = graph.chunks.clone();
    let mut resolver = Resolver {
        chunks: &chunks,
        names: OnceCell::new(),
        files: OnceCell::new(),
        globs: HashMap::default(),
        explains: true,
    };
    let mut linker = Linker { graph, probes: HashMap::default() };
    for (node, chunk) in chunks.iter().enumerate() {
        resolver.explains = reporter.wants_hints();
        let mut has_failed = false;
        for kind in Requisite::ALL {
            let references =
                chunk.get(kind.keyword()).filter(|list| list.is_truthy() && !is_disabled(reporter.cx, kind.keyword()));
            for (index, reference) in references.into_iter().flat_map(Value::one_or_many).enumerate() {
                let span = references.and_then(|list| list.as_list()?.span(index));
                let fault = |error: Error| error.into_diagnostic().at(value_span(chunk, "__id__").cloned());
                match resolver.resolve(chunk, kind, reference, span) {
                    // Salt's return names only the first of a chunk's faults, and the operator hears of all.
                    Ok(_) if has_failed => {}
                    Err(error) if has_failed => reporter.tell(sls_of(chunk), fault(error)),
                    Ok(targets) => targets.iter().for_each(|&target| linker.join(node, kind, target)),
                    Err(error) => {
                        has_failed = true;
                        reporter.fail(sls_of(chunk), fault(error));
                    }
                }
                if linker.graph.edge_count() > MAX_EDGES {
                    let text = format!("The requisites join more than {MAX_EDGES} pairs of states");
                    let hint = "let one state require the many, and the others require that one";
                    return reporter.fail(sls_of(chunk), Diagnostic::error("limit", text).at(span.cloned()).hint(hint));
                }
            }
        }
    }
}

/// For a module that has no `mod_watch`, watching is requiring.
fn demote_watches(chunks: &mut [Map], cx: &dyn Dispatch) {
    let mut reacts = HashMap::default();
    for chunk in chunks {
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            if let (true, Some(module)) = (chunk.contains_key(watch), chunk.get("state"))
                && !*reacts
                    .entry(module.clone())
                    .or_insert_with(|| cx.state_function(&format!("{module}.mod_watch")).is_ok())
                && let Some(Value::List(watched)) = chunk.remove(watch)
                && let Value::List(required) = chunk.get_or_insert(require, List::new())
            {
                required.append(&watched);
            }
        }
    }
}

struct Resolver<'a> {
    chunks: &'a [Map],
    names: OnceCell<NameIndex<'a>>,
    /// The chunks of each SLS, with those of the files that it was the first to include.
    files: OnceCell<IndexMap<&'a str, Vec<usize>>>,
    globs: HashMap<(&'a str, &'a str), Rc<[usize]>>,
    explains: bool,
}

impl<'a> Resolver<'a> {
    fn resolve(
        &mut self,
        chunk: &Map,
        kind: Requisite,
        reference: &'a Value,
        span: Option<&Span>,
    ) -> Result<Rc<[usize]>> {
        let (module, name) = target(reference).unwrap_or(("id", reference));
        let module = module.split('.').next().unwrap_or(module);
        let (kind, owner) =
            (kind.keyword(), || format!("in state [{}] in SLS [{}]", shown(chunk, "name"), sls_of(chunk)));
        let text = match name {
            Value::None => return Ok(Rc::default()),
            Value::Str(text) => text,
            _ => {
                let text = format!("Requisite [{kind}: {module}] {} must have a string as the value", owner());
                return Err(Diagnostic::error("sls-structure", text).at(span.cloned()).hint("put it in quotes").into());
            }
        };
        let is_glob = text.contains(['*', '?', '[', ']']);
        let found = match (is_glob, module) {
            (true, _) => self.glob(module, text),
            (false, "sls") => self.files().get(&**text).map_or_else(Rc::default, |chunks| chunks[..].into()),
            (false, _) => self.names().find(module, name).into(),
        };
        if !found.is_empty() || (is_glob && module == "sls") {
            return Ok(found);
        }
        let name_span = reference.as_map().and_then(|entry| value_span(entry, module)).or(span);
        let what = format!("[{kind}: ({module}: {})]", quoted(text, name_span));
        let fault = Diagnostic::error(
            "unknown-state",
            format!("Referenced state does not exist for requisite {what} {}", owner()),
        );
        let fault = fault.at(span.cloned());
        Err(if self.explains { self.explain(fault, module, name) } else { fault }.into())
    }

    fn names(&self) -> &NameIndex<'a> {
        self.names.get_or_init(|| NameIndex::new(self.chunks))
    }

    fn files(&self) -> &IndexMap<&'a str, Vec<usize>> {
        self.files.get_or_init(|| {
            let mut files = IndexMap::<_, Vec<_>>::new();
            for (index, chunk) in self.chunks.iter().enumerate() {
                let names = ["__sls__", "__sls_included_from__"].into_iter().filter_map(|key| chunk.get(key));
                for sls in names.flat_map(Value::one_or_many).filter_map(Value::as_str) {
                    files.entry(sls).or_default().push(index);
                }
            }
            files
        })
    }

    fn glob(&mut self, module: &'a str, pattern: &'a str) -> Rc<[usize]> {
        if let Some(known) = self.globs.get(&(module, pattern)) {
            return known.clone();
        }
        let found: Rc<[usize]> = if module == "sls" {
            let files = self.files().iter().filter(|(sls, _)| fnmatch::matches(sls, pattern));
            files.flat_map(|(_, chunks)| chunks).copied().collect()
        } else {
            let fits = |chunk: &Map| {
                (module == "id" || chunk.str("state") == Some(module))
                    && ["name", "__id__"]
                        .iter()
                        .filter_map(|key| chunk.str(key))
                        .any(|name| fnmatch::matches(name, pattern))
            };
            (0..self.chunks.len()).filter(|&index| fits(&self.chunks[index])).collect()
        };
        self.globs.insert((module, pattern), found.clone());
        found
    }

    fn explain(&self, fault: Diagnostic, module: &str, name: &Value) -> Diagnostic {
        let text = name.as_str().unwrap_or_default();
        if module == "sls" {
            let fault = fault.hint("the SLS must be part of this run, as through `include`, and declare a state");
            return fault.suggest(text, self.files().keys().copied());
        }
        if module == "id"
            && text
                .split_once(':')
                .is_some_and(|(kind, _)| self.chunks.iter().any(|chunk| chunk.str("state") == Some(kind)))
        {
            return fault.hint("put a space after the colon");
        }
        if !self.names().find(module, name).is_empty() {
            return fault.cause("a name that holds `*`, `?` or brackets is read as a glob").hint("use the state's ID");
        }
        if let Some(other) = self.names().find("id", name).first().map(|&index| &self.chunks[index]) {
            let fault = fault.via("declared at", value_span(other, "__id__").cloned());
            let meant = other.str("state").unwrap_or_default();
            return fault.hint(format!("that is a `{meant}` state, so write `{meant}:` in place of `{module}:`"));
        }
        let entries = self.chunks.iter().flat_map(|chunk| ["__id__", "name"].map(|key| (chunk, key)));
        let names =
            entries.filter(|(chunk, key)| is_public(value_span(chunk, key))).filter_map(|(chunk, key)| chunk.str(key));
        fault.hint("if another SLS declares it, `include` that file").suggest(text, names)
    }
}

struct Linker<'a> {
    graph: &'a mut Graph,
    /// The probe of each chunk that a `prereq` names.
    probes: HashMap<usize, usize>,
}

impl Linker<'_> {
    fn join(&mut self, node: usize, kind: Requisite, target: usize) {
        let own_probe = self.probes.get(&node).copied();
        if kind == Requisite::Prereq {
            let probe = self.probe(node, target);
            self.graph.add_edge(node, target, Requisite::Require);
            [node].into_iter().chain(own_probe).for_each(|asker| self.graph.add_edge(probe, asker, kind));
        } else {
            own_probe.into_iter().chain([node]).for_each(|waiter| self.graph.add_edge(target, waiter, kind));
        }
    }

    /// The probe of `target`, which waits for what the target itself waits for.
    fn probe(&mut self, asker: usize, target: usize) -> usize {
        self.graph.chunks[asker].insert("__prerequiring__", true);
        *self.probes.entry(target).or_insert_with(|| {
            self.graph.chunks[target].insert("__prereq__", true);
            let probe = self.graph.add_node(target, true);
            let needs: Vec<_> =
                self.graph.dependencies(target).filter(|(kind, _)| *kind != Requisite::Prereq).collect();
            needs.into_iter().for_each(|(kind, needed)| self.graph.add_edge(needed, probe, kind));
            probe
        })
    }
}
