//! From top files and SLS files to an ordered graph of low chunks.

mod extend;
mod graph;
mod high;
mod link;
mod low;
mod master_tops;
mod order;
mod reverse;
mod sls;
mod top;
mod tree;
mod verify;

pub use extend::apply_extends;
pub use graph::{Graph, NameIndex, Node};
pub use high::{High, Owner};
pub use low::tag;
pub use master_tops::master_tops;
pub use reverse::reverse_requisites;
use rocksalt_core::{Map, Value};
pub use sls::Loader;
pub use top::{Matches, Top, Wanted};
pub use tree::Tree;
pub use verify::verify;

use crate::report::{Reporter, Step};

/// Low chunks that are ready to run.
pub struct Schedule {
    pub graph: Graph,
    /// Nodes of the graph, each after all that it depends on.
    pub sequence: Vec<usize>,
    /// How many chunks `state.disable` took out.
    pub disabled: usize,
}

impl Schedule {
    /// Settles `extend`, the `_in` requisites and `exclude`, and orders what is left.
    pub fn complete(mut high: High, reporter: &mut Reporter<'_>) -> Step<Self> {
        apply_extends(&mut high, reporter);
        verify(&high.states, reporter);
        reporter.check()?;
        reverse_requisites(&mut high, reporter);
        high.apply_excludes();
        Self::of(&high.states, reporter)
    }

    /// Orders verified declarations as they stand.
    pub fn of(states: &Map, reporter: &mut Reporter<'_>) -> Step<Self> {
        reporter.check()?;
        let schedule = Self::despite_faults(states, reporter);
        reporter.check().map(|()| schedule)
    }

    /// Only to be looked at, unless the reporter has no faults.
    pub fn despite_faults(states: &Map, reporter: &mut Reporter<'_>) -> Self {
        let (mut graph, disabled) = unordered(states, reporter);
        let sequence = order::sort(&mut graph, reporter);
        Self { graph, sequence, disabled }
    }

    /// Chunks that have no bearing on each other, in the order given.
    pub fn unrelated(chunks: Vec<Map>) -> Self {
        let graph = Graph::new(chunks);
        Self { sequence: (0..graph.nodes.len()).collect(), graph, disabled: 0 }
    }

    /// The target of a `prereq` is here twice: for its dry run, and for its real one.
    pub fn chunks(&self) -> impl Iterator<Item = &Map> {
        self.sequence.iter().map(|&node| self.graph.chunk(node))
    }

    /// Keeps only the chunks of one ID, and all that they depend on.
    pub fn narrow_to(&mut self, id: &Value) {
        let wanted = self.sequence.iter().filter(|&&node| self.graph.chunk(node).get("__id__") == Some(id));
        self.sequence = self.graph.with_dependencies(wanted.copied());
    }
}

/// The graph, which may have cycles, and the number of disabled chunks.
pub fn unordered(states: &Map, reporter: &mut Reporter<'_>) -> (Graph, usize) {
    let mut chunks = low::chunks(states, reporter);
    let disabled = low::drop_disabled(&mut chunks, reporter);
    let mut graph = Graph::new(chunks);
    link::link(&mut graph, reporter);
    (graph, disabled)
}
