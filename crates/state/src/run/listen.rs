//! What runs after all states: the `mod_watch` calls that `listen` set off, and `mod_beacon`.

use indexmap::{IndexMap, IndexSet};
use rocksalt_core::{Diagnostic, Map, Span, Value, map};

use crate::compile::{Graph, NameIndex, Schedule};
use crate::report::{Reporter, quoted, sls_of, value_span};
use crate::requisite::{is_requisite_keyword, target};

/// A chunk that calls another function of the same module, with the same arguments.
pub fn stand_in(low: &Map, function: &str) -> Map {
    let mut stand_in = low.clone();
    stand_in.insert("sfun", low.get("fun"));
    stand_in.insert_at("fun".into(), function.into(), low.origin("fun").cloned());
    stand_in
}

fn follow_up(low: &Map, function: &str, prefix: &str) -> Map {
    let mut follow_up = stand_in(low, function);
    follow_up.retain(|key, _| !is_requisite_keyword(key));
    if let Some(id) = follow_up.get_mut("__id__") {
        *id = format!("{prefix}{id}").into();
    }
    follow_up
}

pub fn beacons(schedule: &Schedule) -> Vec<Map> {
    schedule.chunks().filter(|low| low.flag("beacon")).map(|low| follow_up(low, "mod_beacon", "beacon_")).collect()
}

/// The calls of the listeners that heard of a change, and a failed return for each reference that names nothing.
pub fn triggered(schedule: &Schedule, running: &Map, reporter: &Reporter<'_>) -> (Vec<Map>, IndexMap<String, Map>) {
    if !schedule.chunks().any(|low| low.contains_key("listen") || low.contains_key("listen_in")) {
        return Default::default();
    }
    let distinct: IndexSet<usize> = schedule.sequence.iter().map(|&node| schedule.graph.nodes[node].chunk).collect();
    let Graph { chunks, tags, .. } = &schedule.graph;
    let (chunks, tags): (Vec<Map>, Vec<&Value>) =
        distinct.iter().map(|&index| (chunks[index].clone(), &tags[index])).unzip();
    let mut finder = Finder { chunks: &chunks, names: NameIndex::new(&chunks), reporter, broken: IndexMap::new() };
    let changed =
        |index: usize| running.get(tags[index]).and_then(Value::as_map).is_some_and(|ret| ret.flag("changes"));
    let (mut listeners, mut woken) = (IndexSet::<usize>::new(), IndexSet::new());
    for (index, low) in chunks.iter().enumerate() {
        let (module, id) = (low.str("state").unwrap_or_default(), low.get("__id__").unwrap_or(&Value::None));
        // All `names` of a declaration react together.
        if finder.targets(low, "listen").into_iter().any(changed) && woken.insert((module, id)) {
            listeners.extend(finder.names.find(module, id));
        }
        if changed(index) {
            listeners.extend(finder.targets(low, "listen_in"));
        }
    }
    (listeners.into_iter().map(|index| follow_up(&chunks[index], "mod_watch", "listener_")).collect(), finder.broken)
}

struct Finder<'a> {
    chunks: &'a [Map],
    names: NameIndex<'a>,
    reporter: &'a Reporter<'a>,
    broken: IndexMap<String, Map>,
}

impl Finder<'_> {
    fn targets(&mut self, low: &Map, keyword: &str) -> Vec<usize> {
        let Some(references) = low.get(keyword) else { return Vec::new() };
        let mut found = Vec::new();
        for (index, reference) in references.one_or_many().iter().enumerate() {
            let span = references.as_list().and_then(|list| list.span(index)).or(value_span(low, keyword));
            match (reference, target(reference)) {
                (Value::Map(_), Some((module, name))) => found.extend(self.qualified(low, module, name, span)),
                _ => found.extend(self.bare(low, reference, span)),
            }
        }
        found
    }

    fn qualified(&mut self, low: &Map, module: &str, name: &Value, span: Option<&Span>) -> Vec<usize> {
        let found = if module == "id" { Vec::new() } else { self.names.find(module, name) };
        if found.is_empty() {
            let comment =
                |name: &dyn ToString| format!("Referenced state {module}: {} does not exist", name.to_string());
            let fault = Diagnostic::error("unknown-state", comment(&quoted(name, span))).at(span.cloned());
            self.reporter
                .tell(sls_of(low), fault.hint("`listen` takes a module and an ID or name, and no glob or `sls`"));
            let ret = map! {
                "comment" => comment(name), "name" => format!("listen_{module}:{name}"), "result" => false,
                "changes" => Map::new(),
            };
            self.broken.insert(format!("Listen_Error_|-listen_{name}_|-listen_{module}_|-Listen_Error"), ret);
        }
        found
    }

    /// A name without a module means the first declaration that has it.
    fn bare(&self, low: &Map, name: &Value, span: Option<&Span>) -> Vec<usize> {
        let Some(first) = self.names.find("id", name).first().map(|&index| &self.chunks[index]) else {
            let warning = Diagnostic::warning("ignored-requisite", "this is ignored, as no state has that ID or name");
            self.reporter.tell(sls_of(low), warning.at(span.cloned()));
            return Vec::new();
        };
        self.names.find(first.str("state").unwrap_or_default(), first.get("__id__").unwrap_or(name))
    }
}
