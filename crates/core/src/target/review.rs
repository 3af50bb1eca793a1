//! What can be told of a top file's target without a minion.

use rocksalt_diagnostic::{Diagnostic, Span};
use rocksalt_value::{Map, Value};

use super::Kind;
use super::compound::{self, OPERATORS};
use crate::Dispatch;

/// Why a target can't match, and what to do. Neither quotes it, since a template may have written it.
type Flaw = (&'static str, &'static str);

const TOUCHING_BRACKET: Flaw =
    ("a bracket that touches a word is part of that word", "put spaces around each bracket, as in `( a or b )`");

/// Warns if `target`, with the list below it, has a term that no minion can match.
pub fn check(cx: &dyn Dispatch, target: &str, entries: &[Value], span: Option<&Span>) {
    if let Some(warning) =
        Kind::of_entries(entries).ok().and_then(|kind| warning(kind, target, &cx.opts().nodegroups()))
    {
        cx.report(warning.at(span.cloned()));
    }
}

/// The same for any target.
pub fn warning(kind: Kind, target: &str, nodegroups: &Map) -> Option<Diagnostic> {
    let (cause, hint) = flaw(kind, target, nodegroups)?;
    let warning = Diagnostic::warning("target-never-matches", "this target, or a part of it, can never match");
    Some(warning.cause(cause).hint(hint))
}

/// Whether any minion can make the target match, by claiming grains.
pub fn rests_on_grains(cx: &dyn Dispatch, target: &str, entries: &[Value]) -> bool {
    let words = match Kind::of_entries(entries).ok() {
        Some(Kind::Compound) => compound::without_nodegroups(target, &cx.opts().nodegroups()),
        Some(Kind::Nodegroup) => compound::without_nodegroups(&format!("N@{target}"), &cx.opts().nodegroups()),
        kind => return kind.is_some_and(|kind| is_claimed(kind, target)),
    };
    let (words, is_anyone) = (words.unwrap_or_default(), |kind, pattern: &str| kind == Kind::Glob && pattern == "*");
    let matches = |claims: bool| {
        compound::evaluate(&words, |kind, _, pattern| {
            Ok(is_anyone(kind, pattern) || claims && is_claimed(kind, pattern))
        })
    };
    matches!((matches(true), matches(false)), (Ok(Some(true)), Ok(Some(false))))
}

/// The master sets the grain `id` itself.
fn is_claimed(kind: Kind, pattern: &str) -> bool {
    matches!(kind, Kind::Grain | Kind::GrainPcre | Kind::Ipcidr) && !pattern.starts_with("id:")
}

fn flaw(kind: Kind, target: &str, groups: &Map) -> Option<Flaw> {
    let has_prefix = compound::term(target).is_some_and(|(kind, ..)| kind != Kind::Glob);
    match kind {
        Kind::Compound => compound_flaw(target, groups),
        Kind::Nodegroup => compound_flaw(&format!("N@{target}"), groups),
        _ if has_prefix => Some(("only a compound target reads a prefix such as `G@`", "remove the `match` below it")),
        Kind::Glob | Kind::List if target.contains(' ') => {
            Some(("no minion's id holds a space", "remove the spaces, or for `and` and `or` the `match` below it"))
        }
        _ => term_flaw(kind, ":", target),
    }
}

fn compound_flaw(target: &str, groups: &Map) -> Option<Flaw> {
    let Ok(words) = compound::without_nodegroups(target, groups) else {
        // With no groups at all, the tree is being tried away from its master.
        return (!groups.is_empty()).then_some((
            "it names a nodegroup that is missing, or includes itself",
            "define it in the master's `nodegroups`",
        ));
    };
    let mut terms = words.iter().filter(|word| !OPERATORS.contains(&word.as_str())).map(|word| compound::term(word));
    let of_term = terms.find_map(|term| match term {
        Some((kind, delimiter, pattern)) => term_flaw(kind, delimiter, pattern),
        None => Some(("rocksalt has no such kind of target", "the prefixes are G@, P@, I@, J@, L@, E@, S@ and N@")),
    });
    of_term.or_else(|| {
        matches!(compound::evaluate(&words, |_, _, _| Ok(true)), Ok(None)).then_some((
            "its words are not terms with `and`, `or` and `not` between them",
            "write the operators in lower case, pair the brackets, and put `?` for a space within a value",
        ))
    })
}

fn term_flaw(kind: Kind, delimiter: &str, pattern: &str) -> Option<Flaw> {
    let is_regex = matches!(kind, Kind::Pcre | Kind::GrainPcre | Kind::PillarPcre);
    let excess = pattern.matches(')').count() > pattern.matches('(').count();
    let is_address = || pattern.chars().all(|c| c.is_ascii_hexdigit() || ":*".contains(c));
    Some(match kind {
        _ if pattern.ends_with(')') && excess && !(is_regex && pattern.contains(['\\', '['])) => TOUCHING_BRACKET,
        Kind::Glob if pattern.contains(['|', '\\', '$']) || pattern.starts_with('^') => {
            ("it is read as a glob on the minion's id", "for a regular expression, put `E@` in front")
        }
        Kind::Glob if pattern.contains(['\'', '"']) => {
            ("a quote is read as part of the minion's id", "pair the quotes")
        }
        Kind::Glob if pattern.contains('(') => TOUCHING_BRACKET,
        Kind::Glob if pattern.contains(':') && !is_address() => {
            ("it is read as a glob on the minion's id", "for a grain put `G@` in front, or add `- match: grain`")
        }
        Kind::Glob if pattern.contains('/') => {
            ("it is read as a glob on the minion's id", "for a subnet put `S@` in front, or add `- match: ipcidr`")
        }
        Kind::Glob if pattern.contains(',') && !pattern.contains('[') => {
            ("it is read as one glob on the minion's id", "for a list put `L@` in front, or add `- match: list`")
        }
        Kind::List if pattern.contains(['*', '?']) => ("a list holds whole ids, and no globs", "join globs with `or`"),
        Kind::Grain | Kind::GrainPcre | Kind::Pillar | Kind::PillarPcre | Kind::PillarExact
            if !pattern.contains(delimiter) =>
        {
            ("it has a key, and no value to compare with", "write `key:value`, or `key:*` for any value")
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hopeless_targets_have_a_flaw() {
        let groups = rocksalt_value::map! { "web" => "web* or L@a,b" };
        for target in
            ["*", "( a or b ) not c", "E@web(1|2)$", "G@kind:x(y)", "web[1,2]", "N@web", "S@10.0.0.0/8", "fe80::1"]
        {
            assert_eq!(flaw(Kind::Compound, target, &groups), None, "{target}");
        }
        for target in
            ["(a or b )", "( a or G@b:c)", "a AND b", "os:Debian", "a,b", "web(1|2)", "G@os", "N@db", "L@a, b"]
        {
            assert!(flaw(Kind::Compound, target, &groups).is_some(), "{target}");
        }
        assert!(
            flaw(Kind::Grain, "G@os:Debian", &groups).is_some() && flaw(Kind::Grain, "os:Red Hat", &groups).is_none()
        );
    }
}
