//! Source maps, and the places of errors.
#![allow(clippy::unwrap_used)]

use rocksalt_diagnostic::{Diagnostic, Source};
use rocksalt_jinja::{Syntax, Template};

use crate::Fixture;

/// Where `part` of the output was written.
fn place(template: &str, part: &str) -> String {
    let output = Fixture::default().render(template).unwrap().into_source("main", false);
    let start = output.text().find(part).unwrap();
    output.span(start..start + part.len()).to_string()
}

fn fault(template: &str) -> Diagnostic {
    Fixture::default().render(template).map(drop).unwrap_err().into()
}

#[test]
fn output_leads_back_to_the_template() {
    for (template, part, wanted) in [
        ("{% for x in nums %}\n{{ x }} z{% endfor %}", "z", "main:2:9"),
        ("a\n {{ n * 6 }}", "2", "main:2:2"),
        ("{% macro m() %}\n  z{% endmacro %}\n{{ m() }}", "z", "main:2:3"),
        ("{% macro m() %}\n  z{% endmacro %}\n{{ m() | upper }}", "Z", "main:3:1"),
        ("{% set text %}\n z{% endset %}\n{{ text }}", "z", "main:2:2"),
        ("{% include 'part' %}", "]", "part:1:30"),
        ("{% extends 'base' %}", "B", "base:1:50"),
        ("a\r\n\r\n{{ n }}\r\nb z", "z", "main:4:3"),
    ] {
        assert_eq!(place(template, part), wanted, "{template}");
    }
}

#[test]
fn a_skipped_line_keeps_the_places_after_it() {
    let template = Template::parse_without(Source::new("main", "a\nskip\nb"), 2..7, &Syntax::default()).unwrap();
    let output = template.render(&Fixture::default()).unwrap().into_source("main", false);
    assert_eq!((output.text(), output.span(2..3).to_string().as_str()), ("a\nb", "main:3:1"));
}

#[test]
fn only_computed_pieces_are_masked() {
    let template = "{% macro m() %}key: {{ n }}{% endmacro %}{{ m() }}!";
    let output = Fixture::default().render(template).unwrap().into_source("main", true);
    assert_eq!(output.span(0..output.text().len()).excerpt(), "key: **********!");
}

#[test]
fn an_error_has_its_place_its_chain_and_a_hint() {
    let fault = fault("\n{% import 'faulty' as lib %}");
    let chain: Vec<_> = fault.chain.iter().map(|frame| format!("{} {}", frame.what, frame.span)).collect();
    assert_eq!(fault.span.unwrap().to_string(), "faulty:2:6");
    assert_eq!(chain, ["in macro 'fail', called from faulty:2:30", "imported from main:2:1"]);
    assert_eq!(fault.hint.unwrap(), "did you mean 'nums'?");
}

#[test]
fn what_is_left_open_is_pointed_at() {
    for template in ["\n {% if n %}\n\n", "\n {{ n +\n\n", "\n {# a\n\n", "\n {% raw %}\n\n"] {
        assert_eq!(fault(template).span.unwrap().to_string(), "main:2:2", "{template}");
    }
}

#[test]
fn messages_hold_no_values() {
    for misuse in ["nums.index(s)", "s + 1", "s | filesizeformat", "'%d' % s", "nums[[s]]", "(d.keys() - []).remove(s)"]
    {
        let fault = fault(&format!("{{% set s = 'hunter' ~ 2 %}}{{{{ {misuse} }}}}"));
        assert!(!fault.report(false).contains("hunter2"), "{misuse}");
    }
}
