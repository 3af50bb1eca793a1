//! High data: declarations by ID, as SLS files spell them.

use foldhash::HashSet;
use rocksalt_core::{Diagnostic, List, Map, Origin, Span, Value};
use rocksalt_pycompat::fnmatch;

use crate::report::{Reporter, quoted};

#[derive(Clone, Default)]
pub struct High {
    /// Each ID's body: a list of arguments for each module, with `__sls__` and `__env__`.
    pub states: Map,
    /// Dictionaries from IDs to the bodies that extend them.
    pub extends: List,
    pub excludes: List,
}

/// One module's arguments under one ID.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub id: &'a Value,
    pub id_span: Option<&'a Span>,
    pub body: &'a Map,
    pub module: &'a Value,
    pub arguments: &'a List,
}

pub fn is_internal(key: &Value) -> bool {
    key.as_str().is_some_and(|key| key.starts_with("__"))
}

pub fn declarations(states: &Map) -> impl Iterator<Item = Declaration<'_>> {
    let bodies = states.with_origins().filter(|(id, ..)| !is_internal(id));
    bodies.filter_map(|(id, body, origin)| Some((id, body.as_map()?, origin))).flat_map(|(id, body, origin)| {
        let id_span = origin.map(|origin| &origin.key);
        modules(body).map(move |(module, arguments)| Declaration { id, id_span, body, module, arguments })
    })
}

pub fn modules(body: &Map) -> impl Iterator<Item = (&Value, &List)> {
    body.iter().filter(|(key, _)| !is_internal(key)).filter_map(|(module, list)| Some((module, list.as_list()?)))
}

/// The key and value that an argument such as `- mode: 644` starts with.
pub fn keyword(argument: &Value) -> Option<(&Value, &Value)> {
    argument.as_map()?.first()
}

/// An origin for an entry that was not written out, but follows from what is at `span`.
pub fn implied_by(span: Option<&Span>) -> Option<Origin> {
    span.map(|span| Origin::new(span.clone(), span.clone()))
}

impl From<Map> for High {
    fn from(mut states: Map) -> Self {
        let mut take = |key| states.remove(key).and_then(|list| list.as_list().cloned()).unwrap_or_default();
        Self { extends: take("__extend__"), excludes: take("__exclude__"), states }
    }
}

impl From<High> for Value {
    fn from(High { mut states, extends, excludes }: High) -> Self {
        states.extend([("__extend__", extends), ("__exclude__", excludes)].into_iter().filter(|(_, l)| !l.is_empty()));
        states.into()
    }
}

impl High {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.extends.is_empty() && self.excludes.is_empty()
    }

    /// The names and globs of the SLS files that `exclude` drops.
    pub fn excluded_files(&self) -> Vec<String> {
        let files = self.excludes.iter().filter_map(|entry| entry.as_str().map(|_| entry).or(entry.get("sls")));
        files.map(Value::to_string).collect()
    }

    pub fn apply_excludes(&mut self) {
        if self.excludes.is_empty() {
            return;
        }
        let files = self.excluded_files();
        let ids: HashSet<&Value> = self.excludes.iter().filter_map(|entry| entry.get("id")).collect();
        self.states.retain(|id, body| {
            let sls = body.get("__sls__").and_then(Value::as_str);
            !ids.contains(id) && !sls.is_some_and(|sls| files.iter().any(|glob| fnmatch::matches(sls, glob)))
        });
    }
}

/// The file that declarations come from.
pub struct Owner<'a> {
    pub sls: &'a str,
    /// `__sls__` and its kin, for each body.
    pub marks: Map,
    /// `SLS` or `template`, for messages.
    pub kind: &'static str,
}

impl Owner<'_> {
    /// Turns `pkg.installed: [..]` and the short `pkg.installed` into `pkg: [.., installed]`.
    pub fn spell_out(
        &self,
        id: &Value,
        body: &Value,
        origin: Option<&Origin>,
        reporter: &mut Reporter<'_>,
    ) -> Option<Map> {
        let id_span = origin.map(|origin| &origin.key);
        let mut spelt = Map::with_capacity(self.marks.len() + 1);
        match (body, split_function(body)) {
            (Value::Map(body), _) => self.spell_out_modules(&quote_lazily(id, id_span), body, &mut spelt, reporter),
            (_, Some((module, function))) => {
                let span = origin.map(|origin| &origin.value);
                spelt.insert_at(
                    module.into(),
                    List::from_spans([(function.into(), span.cloned())]).into(),
                    implied_by(span),
                );
            }
            _ => {
                let text = format!("ID {} in {} {} is not a dictionary", quoted(id, id_span), self.kind, self.sls);
                let cause =
                    format!("an ID holds states such as `file.managed:`, and this holds a {}", body.type_name());
                reporter.fail(self.sls, Diagnostic::error("sls-structure", text).at(id_span.cloned()).cause(cause));
                return None;
            }
        }
        for (key, mark) in self.marks.iter() {
            spelt.get_or_insert(key, mark);
        }
        Some(spelt)
    }

    fn spell_out_modules(&self, id: &dyn Fn() -> String, body: &Map, spelt: &mut Map, reporter: &mut Reporter<'_>) {
        let mut dotted: Vec<(&str, List, Option<&Origin>)> = Vec::new();
        for (key, value, origin) in body.with_origins() {
            let (Some((module, function)), Some(arguments)) = (split_function(key), value.as_list()) else {
                spelt.insert_at(key.clone(), value.clone(), origin.cloned());
                continue;
            };
            let span = origin.map(|origin| origin.key.clone());
            if spelt.contains_key(module) || dotted.iter().any(|(earlier, ..)| *earlier == module) {
                let (id, Self { kind, sls, .. }) = (id(), self);
                let text = format!("ID '{id}' in {kind} '{sls}' contains multiple state declarations of the same type");
                let hint = format!("give each `{module}` state an ID of its own");
                reporter.fail(sls, Diagnostic::error("sls-structure", text).at(span).hint(hint));
                continue;
            }
            let mut arguments = arguments.clone();
            arguments.push_at(function.into(), span);
            dotted.push((module, arguments, origin));
        }
        for (module, arguments, origin) in dotted {
            spelt.insert_at(module.into(), arguments.into(), origin.cloned());
        }
    }
}

fn quote_lazily(id: &Value, span: Option<&Span>) -> impl Fn() -> String {
    move || quoted(id, span)
}

fn split_function(text: &Value) -> Option<(&str, &str)> {
    let mut parts = text.as_str().filter(|text| !text.starts_with('_'))?.split('.');
    Some((parts.next()?, parts.next()?))
}
