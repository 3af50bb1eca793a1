//! Puts the graph in the order that Salt runs it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rocksalt_core::{Diagnostic, Map, Value};

use super::Graph;
use crate::report::{Reporter, shown, sls_of, value_span};
use crate::requisite::Requisite;

/// How far `order: last` is behind every number.
const LAST: i64 = 1_000_000;

/// A node whose dependencies are all placed. The greatest goes next.
struct Ready {
    /// Its own order, or that of a dependent which wants to run earlier.
    urgency: f64,
    order: f64,
    node: usize,
    /// Settles ties: module, name and function, and then the tag.
    label: [Value; 4],
}

impl Ready {
    fn label(&self) -> (String, &str) {
        let [module, name, function, tag] = &self.label;
        (format!("{module}{name}{function}"), tag.as_str().unwrap_or_default())
    }
}

impl Ord for Ready {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_number = other.urgency.total_cmp(&self.urgency).then(other.order.total_cmp(&self.order));
        by_number.then_with(|| other.label().cmp(&self.label())).then(other.node.cmp(&self.node))
    }
}

impl PartialOrd for Ready {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ready {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ready {}

/// Returns the nodes in order, and leaves each chunk's `order` a number.
pub fn sort(graph: &mut Graph, reporter: &mut Reporter<'_>) -> Vec<usize> {
    let numbers = graph.chunks.iter().filter_map(|chunk| chunk.get("order")?.as_int());
    let unnumbered = numbers.fold(1, |after, order| if order >= after { order.saturating_add(100) } else { after });
    let mut waits: Vec<usize> = (0..graph.nodes.len()).map(|node| graph.dependencies(node).count()).collect();
    let mut freed: Vec<usize> = (0..waits.len()).filter(|&node| waits[node] == 0).collect();
    let (mut heap, mut sequence) = (BinaryHeap::with_capacity(freed.len()), Vec::with_capacity(waits.len()));
    loop {
        heap.extend(freed.drain(..).map(|node| ready(graph, node, unnumbered)));
        let Some(Ready { node, .. }) = heap.pop() else { break };
        sequence.push(node);
        for (_, dependent) in graph.dependents(node) {
            waits[dependent] -= 1;
            freed.extend((waits[dependent] == 0).then_some(dependent));
        }
    }
    if sequence.len() < waits.len() {
        report_cycle(graph, reporter);
    }
    sequence
}

fn ready(graph: &mut Graph, node: usize, unnumbered: i64) -> Ready {
    let chunk = &mut graph.chunks[graph.nodes[node].chunk];
    let mut order = written_order(chunk, unnumbered);
    if let Some(position) = chunk.remove("name_order").and_then(|position| position.as_float()) {
        order = (number(&order) + position / 10000.0).into();
    }
    if number(&order) < 0.0 {
        let end = unnumbered.saturating_add(LAST);
        order = order.as_int().map_or_else(|| (number(&order) + end as f64).into(), |order| (order + end).into());
    }
    if !matches!((chunk.get("order"), &order), (Some(Value::Int(old)), Value::Int(new)) if old == new) {
        chunk.insert(shared!("order"), &order);
    }
    let (mut urgency, mut heaviest) = (number(&order), None);
    for (kind, dependent) in graph.dependents(node) {
        if heaviest <= Some(kind) {
            heaviest = Some(kind);
            urgency = urgency.min(number(&written_order(graph.chunk(dependent), unnumbered)));
        }
    }
    let part = |key| graph.chunk(node).get(key).cloned().unwrap_or_default();
    Ready {
        urgency,
        order: number(&order),
        node,
        label: [part("state"), part("name"), part("fun"), graph.tag(node).clone()],
    }
}

fn written_order(chunk: &Map, unnumbered: i64) -> Value {
    match chunk.get("order") {
        Some(order) if order.as_float().is_some() => order.clone(),
        Some(order) if *order == "first" => 0.into(),
        Some(order) if *order == "last" => unnumbered.saturating_add(LAST).into(),
        _ => unnumbered.into(),
    }
}

fn number(order: &Value) -> f64 {
    order.as_float().unwrap_or_default()
}

fn report_cycle(graph: &Graph, reporter: &mut Reporter<'_>) {
    let describe = |chunk: &Map| {
        let mut keys = vec![("SLS", "__sls__"), ("ID", "__id__")];
        keys.extend((chunk.get("name") != chunk.get("__id__")).then_some(("NAME", "name")));
        Value::Map(keys.into_iter().map(|(label, key)| (label, shown(chunk, key))).collect())
    };
    let (mut texts, mut fault) = (Vec::new(), Diagnostic::error("requisite-cycle", ""));
    let cycle = graph.cycle();
    for &(needed, kind, dependent) in &cycle {
        let (needed, dependent) = (graph.chunk(needed), graph.chunk(dependent));
        let is_implied = kind == Requisite::Require && !dependent.contains_key("require");
        let kind = if is_implied { Requisite::Prereq } else { kind }.keyword();
        texts.push(format!("({}, '{kind}', {})", describe(dependent), describe(needed)));
        let span = dependent.origin(kind).or(dependent.origin("__id__")).map(|origin| origin.key.clone());
        let step = format!("`{}` waits for `{}` at", shown(dependent, "__id__"), shown(needed, "__id__"));
        fault = fault.at(value_span(dependent, "__id__").cloned()).via(step, span);
    }
    fault.message = format!("Recursive requisites were found: {}", texts.join(", "));
    reporter.fail(cycle.first().map_or("", |&(.., dependent)| sls_of(graph.chunk(dependent))), fault);
}
