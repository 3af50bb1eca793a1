//! What the returns of other states mean for a state, and for the whole run.

use foldhash::HashSet;
use rocksalt_core::{Map, Value};

use super::result_of;
use crate::compile::Graph;
use crate::requisite::Requisite;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// Run, and then call `mod_watch` unless that changed something.
    React,
    RunWithoutReacting,
    /// Succeed without running, with this comment.
    Skip(&'static str),
    Fail,
}

pub fn verdict(returns: &[(Requisite, &Map)]) -> Verdict {
    use Requisite::{
        Onchanges, OnchangesAny, Onfail, OnfailAll, OnfailAny, Prereq, Require, RequireAny, Watch, WatchAny,
    };
    let of = |kinds: &'static [Requisite]| returns.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, ret)| *ret);
    let failed = |ret: &Map| result_of(ret) == Some(false);
    let passed = |ret: &Map| result_of(ret) == Some(true);
    let changed = |ret: &Map| !failed(ret) && ret.flag("changes");
    let ran = |ret: &Map| ret.get("__state_ran__").is_none_or(Value::is_truthy);

    let none_will_do = |kind| of(kind).any(failed) && !of(kind).any(|ret| !failed(ret) && ran(ret));
    if of(&[Require, Watch, Prereq]).any(failed) || none_will_do(&[RequireAny]) || none_will_do(&[WatchAny]) {
        return Verdict::Fail;
    }
    let has_changes = of(&[Onchanges, OnchangesAny]).any(changed);
    let expects_changes = of(&[Prereq]).any(|ret| result_of(ret).is_none());
    let watch_fires = of(&[Watch, WatchAny]).any(changed);
    let is_waived = returns.iter().any(|(_, ret)| ret.flag("skip_req"));
    let all_passed = |kind| of(kind).any(passed) && !of(kind).any(|ret| !passed(ret) && ran(ret));
    let lacks_failure = all_passed(&[Onfail]) || all_passed(&[OnfailAny]) || of(&[OnfailAll]).any(passed);
    let no_failure = Verdict::Skip("State was not run because onfail req did not change");

    if is_waived && (has_changes || expects_changes) {
        Verdict::Skip("State was not run because requisites were skipped by another state")
    } else if is_waived && watch_fires {
        Verdict::RunWithoutReacting
    } else if of(&[Prereq]).any(passed) {
        if expects_changes { Verdict::Run } else { Verdict::Skip("No changes detected") }
    } else if lacks_failure && !has_changes {
        no_failure
    } else if of(&[Onchanges, OnchangesAny]).next().is_some() && !has_changes {
        Verdict::Skip("State was not run because none of the onchanges reqs changed")
    } else if watch_fires {
        Verdict::React
    } else if lacks_failure {
        no_failure
    } else {
        Verdict::Run
    }
}

/// Whether there are returns, and each failure among them was made good by an `onfail` state with `onfail_stop: False`.
pub fn all_succeeded(returns: &Map, graph: Option<&Graph>) -> bool {
    let result = |tag: &Value| result_of(returns.get(tag)?.as_map()?);
    let mut made_good = HashSet::default();
    for (graph, node) in graph.into_iter().flat_map(|graph| (0..graph.chunks.len()).map(move |node| (graph, node))) {
        if graph.chunk(node).get("onfail_stop") == Some(&Value::Bool(false)) && result(graph.tag(node)) == Some(true) {
            let failures = graph.dependencies(node).filter(|(kind, _)| *kind == Requisite::Onfail);
            made_good.extend(failures.map(|(_, failure)| graph.tag(failure)));
        }
    }
    !returns.is_empty() && returns.keys().all(|tag| result(tag) != Some(false) || made_good.contains(tag))
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn a_skipped_state_does_not_satisfy_require_any() {
        let (failed, skipped) = (map! { "result" => false }, map! { "result" => true, "__state_ran__" => false });
        let any = |other| verdict(&[(Requisite::RequireAny, &failed), (Requisite::RequireAny, other)]);
        assert_eq!(any(&skipped), Verdict::Fail);
        assert_eq!(any(&map! { "result" => true }), Verdict::Run);
    }

    #[test]
    fn onchanges_outranks_watch() {
        let (same, changed) = (map! { "result" => true }, map! { "result" => true, "changes" => map! { "a" => 1 } });
        assert!(matches!(verdict(&[(Requisite::Watch, &changed), (Requisite::Onchanges, &same)]), Verdict::Skip(_)));
        assert_eq!(verdict(&[(Requisite::Watch, &changed), (Requisite::Onchanges, &changed)]), Verdict::React);
    }
}
