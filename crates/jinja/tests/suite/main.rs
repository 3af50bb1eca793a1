//! The crate's behaviour, through its public interface.

mod language;
mod limits;
mod objects;
mod places;
mod syntax;

use std::rc::Rc;
use std::sync::Arc;

use rocksalt_diagnostic::Source;
use rocksalt_jinja::{Dict, Environment, Function, Limits, Object, Rendered, Result, Syntax, Template, Variables};
use rocksalt_value::{list, map};

const TEMPLATES: [(&str, &str); 6] = [
    (
        "lib",
        "{% set shared = [] %}{% set _hidden = 1 %}{% macro who() %}{{ guest | default('nobody') }}{% endmacro %}body",
    ),
    ("part", "[{{ item | default('none') }}]"),
    ("base", "<{% block head %}H{% endblock %}|{% block body %}B{% endblock %}>"),
    ("rows", "{% for item in [1, 2] %}{% block row scoped %}{% endblock %}{% endfor %}"),
    ("faulty", "{% macro fail() %}\n  {{ nusm }}{% endmacro %}{{ fail() }}"),
    ("itself", "{% include 'itself' %}"),
];

struct Fixture {
    variables: Dict,
    syntax: Syntax,
    limits: Limits,
    strict: bool,
}

impl Default for Fixture {
    fn default() -> Self {
        let variables =
            Dict::thaw(map! { "n" => 7, "nums" => list![3, 1, 2], "d" => map! { "a" => 1, "b" => list![1] } });
        Self { variables, syntax: Syntax::default(), limits: Limits::default(), strict: true }
    }
}

impl Environment for Fixture {
    fn globals(&self) -> Rc<dyn Variables> {
        Rc::new(self.variables.clone())
    }

    fn load(&self, name: &str, _: &Template) -> Result<Option<Arc<Template>>> {
        let found = TEMPLATES.iter().find(|(known, _)| *known == name);
        found.map(|(_, text)| Template::parse(Source::new(name, *text), &self.syntax)).transpose()
    }

    /// `place` tells where the first byte of a text was written.
    fn filter(&self, name: &str) -> Option<Function<'_>> {
        let place: Function = Box::new(|state, text, _| {
            Ok(state.source_of(&text).map_or(Object::None, |source| source.span(0..1).to_string().into()))
        });
        (name == "place").then_some(place)
    }

    fn strict_undefined(&self) -> bool {
        self.strict
    }

    fn limits(&self) -> Limits {
        self.limits
    }
}

impl Fixture {
    fn render(&self, text: &str) -> Result<Rendered> {
        Template::parse(Source::new("main", text), &self.syntax)?.render(self)
    }

    fn outcome(&self, text: &str) -> String {
        self.render(text).map_or_else(|error| format!("error: {error}"), |rendered| rendered.text)
    }
}

fn check(cases: &[(&str, &str)]) {
    for (template, wanted) in cases {
        assert_eq!(Fixture::default().outcome(template), *wanted, "{template}");
    }
}

#[test]
fn lenient_undefined_values_are_empty() {
    let fixture = Fixture { strict: false, ..Fixture::default() };
    assert_eq!(fixture.outcome("[{{ x }}]{{ x | length }}{{ not x }}{% for _ in x %}?{% endfor %}"), "[]0True");
    assert_eq!(fixture.outcome("{{ x.y }}"), "error: 'x' is undefined");
}

#[test]
fn threads_can_share_a_template() {
    let template = Template::parse(Source::new("main", "{{ n }}"), &Syntax::default()).unwrap();
    let thread = std::thread::spawn(move || template.render(&Fixture::default()).unwrap().text);
    assert_eq!(thread.join().unwrap(), "7");
}
