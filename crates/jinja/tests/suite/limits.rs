//! Runaway templates are refused.

use rocksalt_jinja::{Limits, code};

use crate::Fixture;

const SMALL: Limits = Limits {
    work: 100_000,
    recursion: 30,
    value_depth: 30,
    text_size: 1 << 20,
    items: 10_000,
    memory: 4 << 20,
    stack: 1 << 20,
};

/// Runs `step` on `ns.x` again and again, and then prints `finish`.
fn repeat(start: &str, step: &str, turns: usize, finish: &str) -> String {
    format!(
        "{{% set ns = namespace(x={start}) %}}{{% for _ in range({turns}) %}}{{% set ns.x = {step} %}}{{% endfor %}}\
         {{{{ {finish} }}}}"
    )
}

#[test]
fn each_limit_stops_what_passes_it() {
    for (template, complaint) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}".into(), "steps"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion"),
        ("{% include 'itself' %}".into(), "recursion"),
        ("{% block a %}{{ self.a() }}{% endblock %}".into(), "recursion"),
        ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}".into(), "recursion"),
        ("{% do nums.append(nums) %}{{ nums | tojson }}".into(), "contains itself"),
        ("{{ 'x' * 10 ** 12 }}".into(), "text of"),
        ("{{ ('x' * 9999).replace('x', 'x' * 9999) }}".into(), "text of"),
        ("{{ (['x' * 9999] * 9999) | tojson }}".into(), "text of"),
        ("{{ [0] * 10 ** 12 }}".into(), "collection of"),
        ("{{ 9 ** 999999999 }}".into(), "integer of"),
        (repeat("'x'", "ns.x ~ ns.x", 64, "0"), "text of"),
        (repeat("[0]", "ns.x + ns.x", 64, "0"), "collection of"),
        (repeat("2", "ns.x * ns.x", 64, "0"), "integer of"),
        (repeat("[]", "[ns.x]", 99, "ns.x"), "levels deep"),
        (repeat("[]", "[ns.x, ns.x]", 25, "ns.x | pprint"), "steps"),
        (repeat("[]", "[ns.x, 'x' * 99999]", 99, "0"), "heap of"),
        (repeat("[]", "[ns.x, [0] * 9999]", 99, "0"), "heap of"),
    ] {
        let error = Fixture { limits: SMALL, ..Fixture::default() }.render(&template).map(drop).unwrap_err();
        assert!(error.diagnostic().code == code::LIMIT && error.to_string().contains(complaint), "{template}: {error}");
        assert!(error.diagnostic().span.is_some(), "{template}");
    }
}

#[test]
fn strings_that_are_let_go_do_not_count() {
    let fixture = Fixture { limits: SMALL, ..Fixture::default() };
    assert_eq!(fixture.outcome(&repeat("''", "'x' * 99999", 99, "ns.x | length")), "99999");
}

#[test]
fn deep_syntax_is_refused() {
    const TOO_DEEP: &str = "error: tags and expressions nest more than 20 deep";
    let mut fixture = Fixture::default();
    fixture.syntax.max_nesting = 20;
    for (open, middle, close) in [("(", "1", ")"), ("-", "1", ""), ("not ", "1", ""), ("", "1", "+1"), ("", "n", "|e")]
    {
        let template = format!("{{{{ {}{middle}{} }}}}", open.repeat(9999), close.repeat(9999));
        assert_eq!(fixture.outcome(&template), TOO_DEEP, "{open}{middle}{close}");
    }
    assert_eq!(fixture.outcome(&"{% if n %}".repeat(99)), TOO_DEEP);
}

#[test]
fn deep_values_are_freed_without_deep_recursion() {
    for step in ["[ns.x]", "{'k': ns.x}", "namespace(k=ns.x)", "[ns.x] | reverse", "joiner(ns.x)"] {
        assert_eq!(Fixture::default().outcome(&repeat("0", step, 30_000, "1")), "1");
    }
}
