//! Checks each state without running it: its function, its arguments, its sources, and what it would write.

use rocksalt_core::args::Binder;
use rocksalt_core::render::{Pipeline, Render, Rendered};
use rocksalt_core::state::is_runner_keyword;
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Result, StateCall, StateFunction, Value, accumulator, closest};
use rocksalt_modules_file::Content;
use rocksalt_state::inspect::{Highstate, Step, function_name};

use super::stand_in::Proxy;

/// States whose `source` is a template even if they name no engine.
const ALWAYS_TEMPLATES: [&str; 3] = ["file.append", "file.prepend", "file.blockreplace"];

/// A file that a state writes, or else takes its text from.
#[derive(Clone)]
pub struct Managed {
    pub step: usize,
    /// On the minion, or the source's address.
    pub path: String,
    pub content: Content,
}

fn report(cx: &dyn Dispatch, highstate: &Highstate, step: &Step, diagnostic: Diagnostic) {
    let mut diagnostic = diagnostic.at(step.low.origin("fun").map(|origin| origin.value.clone()));
    let declared = step.low.origin("__id__").map(|origin| origin.value.clone());
    let file_of =
        |span: &Option<rocksalt_core::Span>| span.as_ref().map(|span| span.written().source().path().to_owned());
    if file_of(&diagnostic.span) != file_of(&declared) {
        diagnostic = diagnostic.via("for the state at", declared);
    }
    for (includer, span) in highstate.trail(step.sls()) {
        diagnostic = diagnostic.via(if includer.is_some() { "included from" } else { "listed at" }, span);
    }
    cx.report(diagnostic);
}

/// Gives the steps that could be called.
pub fn verify_calls(cx: &dyn Dispatch, highstate: &Highstate) -> Vec<usize> {
    let verify = |step: &Step| {
        let (function, faults) = match step.function(cx) {
            Ok(function) => (Some(function), Vec::new()),
            Err(faults) => (None, faults),
        };
        let keywords = function.map(|function| unfit_arguments(function, &step.addressed(cx))).unwrap_or_default();
        for fault in faults.into_iter().chain(keywords).chain(unknown_functions(cx, &step.low)) {
            report(cx, highstate, step, fault);
        }
        function.is_some()
    };
    (0..highstate.steps.len()).filter(|&index| verify(&highstate.steps[index])).collect()
}

/// Only the minion can fill a slot.
fn has_slot(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.values().any(has_slot),
        Value::List(items) => items.iter().any(has_slot),
        other => other.as_str().is_some_and(|text| text.starts_with("__slot__:")),
    }
}

/// Those of the wrong type, and those that the function would refuse.
fn unfit_arguments(function: &StateFunction, low: &Map) -> Vec<Diagnostic> {
    let mistyped = (function.bind)(low).err().filter(|_| !low.values().any(has_slot)).map(Error::into_diagnostic);
    if function.signature.takes_any_keyword() {
        return mistyped.into_iter().collect();
    }
    let parameters = function.signature.all();
    let is_known = |key: &str| is_runner_keyword(key) || parameters.iter().any(|parameter| parameter.name == key);
    let fault = |key: &Value| {
        let name = format!("{}.{}", low.str("state").unwrap_or_default(), function.name);
        let shown = low.origin(key).map_or_else(|| key.to_string(), |origin| origin.key.quote(key));
        let fault =
            Diagnostic::error("unknown-argument", format!("'{shown}' is an invalid keyword argument for '{name}'"));
        Binder::new(&name, &function.signature, &[], low).point_at(key, fault)
    };
    low.keys().filter(|key| !key.as_str().is_some_and(is_known)).map(fault).chain(mistyped).collect()
}

/// The execution functions that `module.run`, `unless` and `onlyif` name, and that don't exist.
fn unknown_functions(cx: &dyn Dispatch, low: &Map) -> Vec<Diagnostic> {
    let mut named = Vec::new();
    if low.str("state") == Some("module") {
        let dotted = low.with_origins().filter(|(key, ..)| key.as_str().is_some_and(|key| key.contains('.')));
        named.extend(dotted.map(|(key, _, origin)| (function_name(key), origin.map(|origin| &origin.key))));
        let by_name = low.get("name").filter(|_| named.is_empty());
        named.extend(by_name.map(|name| (name.to_string(), low.origin("name").map(|origin| &origin.value))));
    }
    let guards = ["unless", "onlyif"].into_iter().filter_map(|key| low.get(key)).flat_map(Value::one_or_many);
    for guard in guards.filter_map(Value::as_map) {
        named.extend(guard.get("fun").map(|name| (name.to_string(), guard.origin("fun").map(|origin| &origin.value))));
    }
    let fault = |(name, span): (String, Option<&rocksalt_core::Span>)| {
        let fault = cx.function(&name).err()?.into_diagnostic().at(span.cloned());
        let shown = span.map_or_else(|| name.clone(), |span| span.quote(&name));
        Some(Diagnostic { message: fault.message.replace(&name, &shown), ..fault })
    };
    named.into_iter().filter_map(fault).collect()
}

/// Whether what a state writes can depend on more than its arguments and the tree, or has a bearing on later templates.
pub fn looks_at_minion(low: &Map) -> bool {
    ["template", "contents_pillar", "contents_grains", "dataset_pillar"].into_iter().any(|key| low.contains_key(key))
        || matches!(low.str("fun"), Some("append" | "prepend" | "blockreplace" | "accumulated"))
        || low.str("state") == Some("grains")
}

/// Renders what the steps at these indexes would write, in their order.
pub fn managed_files(cx: &dyn Dispatch, proxy: &Proxy, highstate: &Highstate, steps: &[usize]) -> Vec<Managed> {
    let (mut files, running) = (Vec::new(), Map::new());
    for (index, step) in steps.iter().map(|&index| (index, &highstate.steps[index])) {
        let low = &step.addressed(cx);
        {
            let record = &mut *proxy.record();
            record.is_guessing = record.guessed_in.contains_key(step.sls());
            record.reads.whole_pillar |= low.contains_key("contents_pillar");
        }
        if low.values().any(has_slot) {
            continue;
        }
        let call = StateCall { cx, low, test: true, running: &running, chunks: &[] };
        prepare_for_later_states(&call);
        let found = rocksalt_modules_file::preview(&call).unwrap_or_else(|| Ok(other_sources(&call)));
        for (path, content) in found.unwrap_or_else(|error| vec![(String::new(), Err(error))]) {
            match content {
                Ok(content) => files.extend(content.map(|content| Managed { step: index, path, content })),
                Err(error) => report(cx, highstate, step, explained(&call, error).into_diagnostic()),
            }
        }
    }
    files
}

/// Does in memory what later templates count on.
fn prepare_for_later_states(call: &StateCall<'_>) {
    let (low, name) = (call.low, call.low.str("name").unwrap_or_default());
    match (low.str("state"), low.str("fun")) {
        (Some("file"), Some("accumulated")) => {
            let chunks = low.get("text").map(Value::one_or_many).unwrap_or_default();
            accumulator::add(call.cx, low.str("filename").unwrap_or_default(), name, chunks, Vec::new());
        }
        (Some("grains"), Some("present")) if !name.contains(':') => call.cx.set_grain(name, low.get("value").cloned()),
        _ => {}
    }
}

/// The files from the tree that any other state names.
fn other_sources(call: &StateCall<'_>) -> Vec<(String, Result<Option<Content>>)> {
    let mut found = Vec::new();
    let named = ["script", "wait_script", "file"].contains(&call.low.str("fun").unwrap_or_default())
        && !call.low.flag("source");
    for key in ["source", "sources", "key_url"].into_iter().chain(named.then_some("name")) {
        let given = call.low.get(key).map(Value::one_or_many).unwrap_or_default();
        // A package's source is below its name.
        let given = given
            .iter()
            .map(|item| item.as_map().and_then(Map::first).filter(|_| key == "sources").map_or(item, |(_, url)| url));
        let loaded = given.map(|address| {
            (address.to_string(), other_source(call, &address.to_string()).map_err(|error| error.at(call.span(key))))
        });
        let mut loaded: Vec<_> = loaded.collect();
        // Of a list under `source`, the first that exists is used.
        if key == "source" && !loaded.is_empty() {
            let exists = |(_, content): &(_, Result<_>)| {
                !content.as_ref().is_err_and(|error| error.diagnostic().code == "missing-source")
            };
            loaded = vec![loaded.swap_remove(loaded.iter().position(exists).unwrap_or(0))];
        }
        found.append(&mut loaded);
    }
    found
}

fn other_source(call: &StateCall<'_>, address: &str) -> Result<Option<Content>> {
    let Some(url) = SaltUrl::parse(address) else { return Ok(None) };
    let (cx, low, saltenv) = (call.cx, call.low, url.saltenv.unwrap_or(call.saltenv()));
    let Some(file) = cx.files().find(saltenv, url.path)? else {
        if cx.files().list(saltenv, url.path)?.dirs.contains(url.path.trim_end_matches('/')) {
            return Ok(None);
        }
        return Err(Diagnostic::error(
            "missing-source",
            format!("Source file {address} not found in saltenv '{saltenv}'"),
        )
        .into());
    };
    let is_edit = ALWAYS_TEMPLATES.contains(&call.function().as_str());
    let engine = low.get("template").map_or(is_edit.then_some("jinja"), Value::as_str);
    // Other states give their templates variables of their own, which are not known here.
    let is_known = is_edit || matches!(low.str("state"), Some("cmd" | "cron" | "file"));
    let (Some(engine), true, Ok(Some(source))) =
        (engine, is_known, engine.map_or(Ok(None), |_| cx.files().source(saltenv, url.path)))
    else {
        return Ok(Some(Content::File(file)));
    };
    let mut variables = if is_edit { Map::new() } else { low.clone() };
    ["defaults", "context"]
        .into_iter()
        .filter_map(|key| low.get(key)?.as_map())
        .for_each(|more| variables.update(more));
    let request =
        Render { path: Some(url.path), variables, ..Render::new(source, Pipeline::Template(engine), saltenv) };
    Ok(match cx.render(request)? {
        Rendered::Text(text) => Some(Content::Rendered(text)),
        Rendered::Data(_) => None,
    })
}

/// Masks the arguments that a message quotes, and names the source that was probably meant.
fn explained(call: &StateCall<'_>, error: Error) -> Error {
    let kind = error.kind();
    let mut fault = error.into_diagnostic();
    let lacks_source =
        ["Source file ", "none of the specified sources"].iter().any(|mark| fault.message.contains(mark));
    if lacks_source {
        fault.code = "missing-source";
        let url = call
            .low
            .str("source")
            .filter(|_| !call.span("source").is_some_and(|span| span.holds_secret()))
            .and_then(SaltUrl::parse);
        let files = url
            .and_then(|url| call.cx.files().list(url.saltenv.unwrap_or(call.saltenv()), "").ok())
            .unwrap_or_default()
            .files;
        let meant = url.and_then(|url| closest(url.path, files.iter().map(String::as_str)));
        fault.hint = meant.map(|meant| format!("did you mean `salt://{meant}`?"));
    }
    for (_, value, origin) in call.low.with_origins() {
        let items = value.as_list().into_iter().flat_map(|items| items.with_spans());
        for (item, span) in items.chain([(value, origin.map(|origin| &origin.value))]) {
            if let (Some(text), Some(span)) =
                (item.as_str().filter(|text| text.len() > 3), span.filter(|span| span.holds_secret()))
            {
                for part in [&mut fault.message].into_iter().chain(&mut fault.cause) {
                    *part = part.replace(text, &span.excerpt());
                }
            }
        }
    }
    Error::new(kind, fault)
}
