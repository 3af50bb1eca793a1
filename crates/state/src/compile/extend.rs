//! `extend`: changing a declaration from another file.

use std::cell::OnceCell;

use foldhash::HashMap;
use rocksalt_core::{Diagnostic, List, Map, Span, Value};

use super::High;
use super::high::{declarations, is_internal, keyword, modules};
use crate::report::{Reporter, is_public, key_span, quoted};
use crate::requisite::is_requisite_keyword;

/// Finds declarations by something other than their ID. As in Salt, the value of any argument will do.
#[derive(Default)]
pub struct Finder(OnceCell<HashMap<(Value, Value), Vec<Value>>>);

impl Finder {
    /// The IDs that `module: name` may mean.
    pub fn ids(&self, states: &Map, module: &Value, name: &Value) -> Vec<Value> {
        if states.get(name).is_some_and(|body| body.get(module).is_some()) {
            return vec![name.clone()];
        }
        self.0.get_or_init(|| index(states)).get(&(module.clone(), name.clone())).cloned().unwrap_or_default()
    }
}

fn index(states: &Map) -> HashMap<(Value, Value), Vec<Value>> {
    let mut index = HashMap::<_, Vec<_>>::default();
    for declaration in declarations(states) {
        let singles = declaration.arguments.iter().filter_map(Value::as_map).filter(|argument| argument.len() == 1);
        for value in singles.flat_map(Map::values).filter(|value| value.is_hashable()) {
            index.entry((declaration.module.clone(), value.clone())).or_default().push(declaration.id.clone());
        }
    }
    index
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// An `extend` section, which may add a module to an ID.
    User,
    /// An `_in` requisite or `use`, which may not.
    Requisite,
}

pub fn apply_extends(high: &mut High, reporter: &mut Reporter<'_>) {
    let extends = std::mem::take(&mut high.extends);
    extend(high, extends.iter().filter_map(Value::as_map), Author::User, reporter);
}

pub fn extend<'a>(
    high: &mut High,
    extends: impl Iterator<Item = &'a Map>,
    author: Author,
    reporter: &mut Reporter<'_>,
) {
    let (finder, excluded) = (Finder::default(), high.excluded_files());
    for (name, body, origin) in extends.flat_map(Map::with_origins) {
        let Some(body) = body.as_map() else { continue };
        let Some(module) = body.keys().find(|key| !is_internal(key)) else { continue };
        let ids = match author {
            Author::User if high.states.contains_key(name) => vec![name.clone()],
            _ => finder.ids(&high.states, module, name),
        };
        let sls = body.str("__sls__");
        let [id] = &ids[..] else {
            let candidates = if reporter.wants_hints() { &high.states } else { &Map::new() };
            let fault = unextendable(candidates, name, body, origin.map(|origin| &origin.key));
            let cause = match (ids.len(), high.states.contains_key(name)) {
                (0, true) => format!("that ID has no `{module}` state"),
                (0, false) => format!("no `{module}` state has that ID or name"),
                (several, _) => format!("{several} arguments of `{module}` states have that value; use the ID"),
            };
            reporter.fail(sls.unwrap_or_default(), fault.cause(cause));
            continue;
        };
        if let Some(Value::Map(target)) = high.states.get_mut(id)
            && !excluded.iter().any(|name| Some(&**name) == sls)
        {
            extend_body(target, body);
        }
    }
}

fn unextendable(states: &Map, name: &Value, body: &Map, span: Option<&Span>) -> Diagnostic {
    let name = quoted(name, span);
    let (saltenv, sls) = (body.str("__env__").unwrap_or("base"), body.str("__sls__").unwrap_or("base"));
    let text = format!(
        "Cannot extend ID '{name}' in '{saltenv}:{sls}'. It is not part of the high state.\n\
         This is likely due to a missing include statement or an incorrectly typed ID.\n\
         Ensure that a state with an ID of '{name}' is available\n\
         in environment '{saltenv}' and to SLS '{sls}'"
    );
    let ids = states.keys().filter(|id| is_public(key_span(states, id))).filter_map(Value::as_str);
    Diagnostic::error("unknown-state", text).at(span.cloned()).suggest(&name, ids)
}

fn extend_body(target: &mut Map, body: &Map) {
    for (module, additions) in modules(body) {
        match target.get_mut(module) {
            Some(Value::List(arguments)) => additions.with_spans().for_each(|(new, span)| amend(arguments, new, span)),
            Some(_) => {}
            None => drop(target.insert_at(module.clone(), additions.clone().into(), body.origin(module).cloned())),
        }
    }
}

/// A requisite is added to, and any other argument or the function is replaced.
fn amend(arguments: &mut List, new: &Value, span: Option<&Span>) {
    let mut placed = false;
    for old in arguments.items_mut() {
        match (keyword(old).map(|(key, _)| key), keyword(new)) {
            (Some(old_key), Some((key, value))) if old_key == key => {
                placed = true;
                match (old.as_map_mut().and_then(|old| old.get_mut(key)), value) {
                    (Some(Value::List(known)), Value::List(more)) if is_requisite_keyword(key) => known.append(more),
                    _ => *old = new.clone(),
                }
            }
            (Some(old_key), Some((key, _))) if *old_key == "names" && *key == "name" => *old = new.clone(),
            _ if old.as_str().is_some() && new.as_str().is_some() => (*old, placed) = (new.clone(), true),
            _ => {}
        }
    }
    if !placed {
        arguments.push_at(new.clone(), span.cloned());
    }
}
