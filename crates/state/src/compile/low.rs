//! Low chunks: one flat dictionary for each call of a state function.

use std::borrow::Cow;

use foldhash::HashSet;
use rocksalt_core::{Diagnostic, List, Map, Span, Value};
use rocksalt_pycompat::fnmatch;

use super::high::{Declaration, declarations, implied_by, keyword};
use crate::report::{Reporter, quoted, sls_of, value_span};

/// The key of a chunk's return.
pub fn tag(low: &Map) -> Value {
    let part = |key| match low.get(key).unwrap_or(&Value::None) {
        Value::Str(text) => Cow::Borrowed(&**text),
        other => other.to_string().into(),
    };
    ["state", "__id__", "name", "fun"].map(part).join("_|-").into()
}

pub fn chunks(states: &Map, reporter: &mut Reporter<'_>) -> Vec<Map> {
    let mut chunks = Vec::with_capacity(states.len());
    for declaration in declarations(states) {
        let mut arguments = declaration.arguments.with_spans();
        let Some((function, span)) = arguments.find(|(argument, _)| argument.as_str().is_some()) else { continue };
        let mut add = |mut chunk: Map| {
            chunk.insert_at(shared!("fun"), function.clone(), implied_by(span));
            chunks.push(chunk);
        };
        let (chunk, names) = flatten(declaration, reporter);
        if names.is_empty() {
            add(chunk);
            continue;
        }
        let mut seen = HashSet::default();
        // Dictionaries all hash alike, so the name goes in front.
        let distinct =
            names.with_spans().filter(|&(entry, _)| seen.insert((keyword(entry).map(|(name, _)| name), entry)));
        for (index, (entry, span)) in distinct.enumerate() {
            let mut chunk = for_name(chunk.clone(), entry, span, reporter);
            chunk.insert(shared!("name_order"), index + 1);
            add(chunk);
        }
    }
    chunks
}

/// The chunk that a declaration's `names` share, and those names.
fn flatten(declaration: Declaration<'_>, reporter: &Reporter<'_>) -> (Map, List) {
    let Declaration { id, id_span, body, module, arguments } = declaration;
    let (mut chunk, mut names) = (Map::with_capacity(arguments.len() + 6), List::new());
    chunk.insert_at(shared!("state"), module.clone(), None);
    chunk.insert_at(shared!("name"), id.clone(), implied_by(id_span));
    for key in [shared!("__sls__"), shared!("__env__"), shared!("__sls_included_from__")] {
        chunk.extend(body.get(&key).map(|mark| (key, mark)));
    }
    chunk.insert_at(shared!("__id__"), id.clone(), implied_by(id_span));
    for (key, value, origin) in arguments.iter().filter_map(Value::as_map).flat_map(Map::with_origins) {
        match (key.as_str(), value) {
            (Some("names"), Value::List(more)) => names.append(more),
            (Some("names" | "state"), _) => {}
            (Some("name"), other) if other.as_str().is_none() => {
                chunk.insert_at(key.clone(), id.clone(), implied_by(id_span));
                let text = format!("`name` is of type {}, so the ID takes its place", other.type_name());
                let warning = Diagnostic::warning("name-not-text", text).at(origin.map(|origin| origin.value.clone()));
                reporter.tell(sls_of(body), warning.hint("put the name in quotes"));
            }
            _ => drop(chunk.insert_at(key.clone(), value.clone(), origin.cloned())),
        }
    }
    (chunk, names)
}

/// An entry of `names` is a name, or a name with a list of arguments of its own.
fn for_name(mut chunk: Map, entry: &Value, span: Option<&Span>, reporter: &mut Reporter<'_>) -> Map {
    let Some((name, arguments, origin)) = entry.as_map().and_then(|entry| entry.with_origins().next()) else {
        chunk.insert_at(shared!("name"), entry.clone(), implied_by(span));
        return chunk;
    };
    let span = origin.map(|origin| &origin.key);
    chunk.insert_at(shared!("name"), name.clone(), implied_by(span));
    match arguments.as_list().and_then(|list| list.iter().map(Value::as_map).collect::<Option<Vec<_>>>()) {
        Some(arguments) => arguments.into_iter().for_each(|argument| chunk.update(argument)),
        None => {
            let (name, sls) = (quoted(name, span), sls_of(&chunk));
            let text = format!("The arguments of the name '{name}' in SLS '{sls}' are not formed as a list");
            let hint = "start each argument with `- `, or put a name that holds a colon in quotes";
            reporter.fail(sls, Diagnostic::error("sls-structure", text).at(span.cloned()).hint(hint));
        }
    }
    chunk
}

/// Takes out the chunks whose function `state.disable` has named, and counts them.
pub fn drop_disabled(chunks: &mut Vec<Map>, reporter: &Reporter<'_>) -> usize {
    let Some(patterns) = reporter.cx.grain("state_runs_disabled") else { return 0 };
    let before = chunks.len();
    chunks.retain(|chunk| {
        let function = format!("{}.{}", chunk.str("state").unwrap_or_default(), chunk.str("fun").unwrap_or_default());
        let mut patterns = patterns.one_or_many().iter().filter_map(Value::as_str);
        let Some(pattern) = patterns.find(|pattern| fnmatch::matches(&function, pattern)) else { return true };
        let text = format!(
            "The state function \"{function}\" is currently disabled by \"{pattern}\", \
             to re-enable, run state.enable {pattern}."
        );
        reporter.tell(sls_of(chunk), Diagnostic::warning("disabled", text).at(value_span(chunk, "fun").cloned()));
        false
    });
    before - chunks.len()
}
