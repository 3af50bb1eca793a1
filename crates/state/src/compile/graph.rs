//! The graph of chunks and requisites. It only orders: what a state does is decided when it runs.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use foldhash::HashMap;
use rocksalt_core::{Map, Value};

use super::tag;
use crate::requisite::Requisite;

pub struct Node {
    pub chunk: usize,
    /// The dry run that tells a `prereq` whether this chunk is about to change something.
    pub is_probe: bool,
    incoming: Vec<usize>,
    outgoing: Vec<usize>,
}

/// `to` depends on `from`.
struct Edge {
    from: usize,
    to: usize,
    kinds: Vec<Requisite>,
}

/// The first nodes are the chunks' own, at the same indexes. Probes follow.
#[derive(Default)]
pub struct Graph {
    pub chunks: Vec<Map>,
    pub tags: Vec<Value>,
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    edge_between: HashMap<(usize, usize), usize>,
}

impl Graph {
    /// Of two chunks with one tag, the later takes the place of the earlier.
    pub fn new(chunks: Vec<Map>) -> Self {
        let mut graph = Self::default();
        let mut by_tag = HashMap::with_capacity_and_hasher(chunks.len(), Default::default());
        for chunk in chunks {
            match by_tag.entry(tag(&chunk)) {
                Entry::Occupied(known) => graph.chunks[*known.get()] = chunk,
                Entry::Vacant(new) => {
                    graph.tags.push(new.key().clone());
                    new.insert(graph.add_node(graph.chunks.len(), false));
                    graph.chunks.push(chunk);
                }
            }
        }
        graph
    }

    pub fn add_node(&mut self, chunk: usize, is_probe: bool) -> usize {
        self.nodes.push(Node { chunk, is_probe, incoming: Vec::new(), outgoing: Vec::new() });
        self.nodes.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, to: usize, kind: Requisite) {
        let edge = *self.edge_between.entry((from, to)).or_insert_with(|| {
            self.nodes[from].outgoing.push(self.edges.len());
            self.nodes[to].incoming.push(self.edges.len());
            self.edges.push(Edge { from, to, kinds: Vec::new() });
            self.edges.len() - 1
        });
        if !self.edges[edge].kinds.contains(&kind) {
            self.edges[edge].kinds.push(kind);
        }
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn chunk(&self, node: usize) -> &Map {
        &self.chunks[self.nodes[node].chunk]
    }

    pub fn tag(&self, node: usize) -> &Value {
        &self.tags[self.nodes[node].chunk]
    }

    /// Unlike the tag, this tells a probe from its chunk.
    fn node_name(&self, node: usize) -> String {
        format!("{}{}", self.tag(node), if self.nodes[node].is_probe { "_|-__prereq_test__" } else { "" })
    }

    pub fn dependencies(&self, node: usize) -> impl DoubleEndedIterator<Item = (Requisite, usize)> + Clone {
        let edges = self.nodes[node].incoming.iter().map(|&edge| &self.edges[edge]);
        edges.flat_map(|edge| edge.kinds.iter().map(|&kind| (kind, edge.from)))
    }

    pub fn dependents(&self, node: usize) -> impl Iterator<Item = (Requisite, usize)> {
        let edges = self.nodes[node].outgoing.iter().map(|&edge| &self.edges[edge]);
        edges.flat_map(|edge| edge.kinds.iter().map(|&kind| (kind, edge.to)))
    }

    /// The `wanted` nodes, each after all that it depends on. The graph must have no cycle.
    pub fn with_dependencies(&self, wanted: impl DoubleEndedIterator<Item = usize>) -> Vec<usize> {
        let (mut sequence, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut stack: Vec<(usize, bool)> = wanted.rev().map(|node| (node, false)).collect();
        while let Some((node, is_ready)) = stack.pop() {
            if is_ready {
                sequence.push(node);
            } else if !std::mem::replace(&mut seen[node], true) {
                stack.push((node, true));
                stack.extend(self.dependencies(node).rev().map(|(_, dependency)| (dependency, false)));
            }
        }
        sequence
    }

    /// One cycle, as steps of a dependency, the requisite and the dependent. Empty if there is none.
    pub fn cycle(&self) -> Vec<(usize, Requisite, usize)> {
        let (mut seen, mut on_path) = (vec![false; self.nodes.len()], vec![false; self.nodes.len()]);
        for start in 0..self.nodes.len() {
            let (mut steps, mut path) = (Vec::new(), Vec::new());
            if !std::mem::replace(&mut seen[start], true) {
                path.push((start, self.dependents(start)));
            }
            while let Some((node, dependents)) = path.last_mut() {
                let (node, next) = (*node, dependents.next());
                on_path[node] = next.is_some();
                match next {
                    Some((kind, next)) if on_path[next] => {
                        steps.push((node, kind, next));
                        return steps.into_iter().skip_while(|(from, ..)| *from != next).collect();
                    }
                    Some((kind, next)) if !std::mem::replace(&mut seen[next], true) => {
                        steps.push((node, kind, next));
                        path.push((next, self.dependents(next)));
                    }
                    Some(_) => {}
                    None => drop((steps.pop(), path.pop())),
                }
            }
        }
        Vec::new()
    }

    /// In Graphviz's language.
    pub fn to_dot(&self) -> String {
        let escaped = |text: String| text.replace('"', "\\\"");
        let mut dot = String::from("digraph G {\n");
        for node in 0..self.nodes.len() {
            let part = |key| escaped(self.chunk(node).get(key).unwrap_or(&Value::None).to_string());
            let (id, name) = (part("__id__"), part("name"));
            let name = if name == id { String::new() } else { format!("\\n({name})") };
            let label = format!("{}.{}\\n{id}{name}", part("state"), part("fun"));
            _ = writeln!(dot, "  \"{}\" [label=\"{label}\"];", escaped(self.node_name(node)));
        }
        for from in 0..self.nodes.len() {
            for (kind, to) in self.dependents(from) {
                let [from, to] = [from, to].map(|node| escaped(self.node_name(node)));
                _ = writeln!(dot, "  \"{from}\" -> \"{to}\" [label=\"{}\"];", kind.keyword());
            }
        }
        dot + "}"
    }
}

/// Finds chunks by their ID or name.
pub struct NameIndex<'a> {
    chunks: &'a [Map],
    by_name: HashMap<&'a Value, Vec<usize>>,
}

impl<'a> NameIndex<'a> {
    pub fn new(chunks: &'a [Map]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, chunk) in chunks.iter().enumerate() {
            let (id, name) = (chunk.get("__id__"), chunk.get("name"));
            id.into_iter()
                .chain(name.filter(|_| name != id))
                .for_each(|name| by_name.entry(name).or_default().push(index));
        }
        Self { chunks, by_name }
    }

    /// The module `id` stands for any.
    pub fn find(&self, module: &str, name: &Value) -> Vec<usize> {
        let named = self.by_name.get(name).into_iter().flatten().copied();
        named.filter(|&index| module == "id" || self.chunks[index].str("state") == Some(module)).collect()
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    fn chain(length: usize) -> Graph {
        let mut graph = Graph::new((0..length).map(|index| map! { "__id__" => index }).collect());
        (1..length).for_each(|index| graph.add_edge(index - 1, index, Requisite::Require));
        graph
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let graph = chain(50_000);
        assert!(graph.cycle().is_empty());
        assert!(graph.with_dependencies([49_999].into_iter()).into_iter().eq(0..50_000));
    }

    #[test]
    fn a_cycle_leaves_out_the_way_to_it() {
        let mut graph = chain(4);
        graph.add_edge(2, 1, Requisite::Watch);
        assert_eq!(graph.cycle(), [(1, Requisite::Require, 2), (2, Requisite::Watch, 1)]);
    }
}
