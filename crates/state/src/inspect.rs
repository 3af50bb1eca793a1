//! The highstate for `check`, `diff` and `explain`: compiled past its faults, with how it came about, and never run.

use rocksalt_core::{Dispatch, List, Map, Result, Span, StateFunction, Value, map};

pub use crate::builtin::module_states::function_name;
pub use crate::compile::tag;
use crate::compile::{self, Loader, Matches, Schedule, Top, Tree};
use crate::report::{Reporter, sls_of};
use crate::run;

/// What the top files give a minion.
pub struct Assigned {
    /// The merged top files: environments, their targets, and each target's entries.
    pub top: Map,
    matches: Matches,
}

impl Assigned {
    pub fn of(cx: &dyn Dispatch) -> Result<Self> {
        let (top, matches) = Top::assign(&Tree::new(cx)?, &mut Reporter::new(cx, false))?;
        Ok(Self { top: top.sections().map(|(saltenv, targets)| (saltenv, targets.clone())).collect(), matches })
    }

    /// Each SLS name or glob, after its environment and before its place.
    pub fn names(&self) -> impl Iterator<Item = (&str, &str, Option<&Span>)> {
        let all = self.matches.iter().flat_map(|(saltenv, wanted)| wanted.iter().map(move |one| (saltenv, one)));
        all.map(|(saltenv, one)| (&**saltenv, &*one.name, one.span.as_ref()))
    }

    /// Reports every fault. The result has what could be made of the rest.
    pub fn compile(&self, cx: &dyn Dispatch) -> Result<Highstate> {
        let (tree, mut reporter) = (Tree::new(cx)?, Reporter::new(cx, false));
        let mut high = Loader::new(&tree, &self.matches, &mut reporter).load_matches()?;
        let (declared, extends, excludes) = (high.states.clone(), high.extends.clone(), high.excludes.clone());
        compile::apply_extends(&mut high, &mut reporter);
        compile::verify(&high.states, &mut reporter);
        compile::reverse_requisites(&mut high, &mut reporter);
        high.apply_excludes();
        let schedule = Schedule::despite_faults(&high.states, &mut reporter);
        run::verify_listeners(&schedule, &all_changed(&schedule), &reporter);
        Ok(Highstate { steps: steps(&schedule), declared, extends, excludes, trails: reporter.into_trails() })
    }
}

#[derive(Default)]
pub struct Highstate {
    /// In the order that they run. Those that wait in a circle come last.
    pub steps: Vec<Step>,
    /// The high data as the SLS files have it, before `extend` and `exclude`.
    pub declared: Map,
    pub extends: List,
    pub excludes: List,
    trails: foldhash::HashMap<String, crate::report::Trail>,
}

pub struct Step {
    pub low: Map,
    /// Each requisite, with the index of the step that it names.
    pub waits_for: Vec<(&'static str, usize)>,
}

impl Step {
    pub fn sls(&self) -> &str {
        sls_of(&self.low)
    }

    /// The state's function, if it exists and has the arguments that it needs. Those that nothing reads get a warning.
    pub fn function(&self, cx: &dyn Dispatch) -> Result<&'static StateFunction, Vec<rocksalt_core::Diagnostic>> {
        run::warn_of_arguments(cx, &self.low);
        run::verify_chunk(cx, &self.low).map(|callable| callable.function)
    }

    /// The chunk as its function would see it.
    pub fn addressed(&self, cx: &dyn Dispatch) -> Map {
        run::addressed(cx, &self.low, false)
    }
}

impl Highstate {
    /// Where `sls` is named, and then each file that led to it, each with the SLS that names it. `None` is a top file.
    pub fn trail(&self, sls: &str) -> Vec<(Option<&str>, Span)> {
        let trails = std::iter::successors(self.trails.get(sls), |trail| self.trails.get(trail.includer.as_ref()?));
        trails
            .take(self.trails.len())
            .filter_map(|trail| Some((trail.includer.as_deref(), trail.span.clone()?)))
            .collect()
    }
}

/// Returns that wake every listener, so that each reference is looked up.
fn all_changed(schedule: &Schedule) -> Map {
    let changed = Value::from(map! { "changes" => true });
    schedule.graph.tags.iter().map(|tag| (tag, &changed)).collect()
}

fn steps(schedule: &Schedule) -> Vec<Step> {
    let graph = &schedule.graph;
    let (mut order, mut position) = (Vec::new(), vec![None; graph.chunks.len()]);
    let real = schedule.sequence.iter().copied().filter(|&node| !graph.nodes[node].is_probe);
    for chunk in real.chain(0..graph.chunks.len()) {
        position[chunk].get_or_insert_with(|| {
            order.push(chunk);
            order.len() - 1
        });
    }
    let step = |chunk: usize| {
        let needs = graph
            .dependencies(chunk)
            .filter_map(|(kind, node)| Some((kind.keyword(), position[graph.nodes[node].chunk]?)));
        // Ordering takes this out, but never gets to a chunk in a circle.
        let mut low = graph.chunks[chunk].clone();
        low.remove("name_order");
        Step { low, waits_for: needs.collect() }
    };
    order.into_iter().map(step).collect()
}
