//! A template is parsed, rendered under small limits, and its error reported. The text after a form feed is `lib`.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use rocksalt_core::{Diagnostic, Map, Source};
use rocksalt_jinja::{Dict, Environment, Limits, Result, Syntax, Tag, Template, Variables};

const LIMITS: Limits = Limits {
    work: 5_000,
    recursion: 20,
    value_depth: 30,
    text_size: 1 << 16,
    items: 2_000,
    memory: 4 << 20,
    stack: 4 << 20,
};

const TAGS: [Tag; 3] = [
    Tag::Import { name: "import_yaml", filter: "string" },
    Tag::Capture { name: "load_yaml", end: "endload", filter: "string" },
    Tag::Timed { name: "profile", end: "endprofile" },
];

/// Those that the seeds from `tools/jinja_cases.py` use, and some at the edges of their types.
static VARIABLES: LazyLock<Map> = LazyLock::new(|| {
    let text = r#"{
        n: 7, f: 2.5, most: 9223372036854775807, least: -9223372036854775808, big: 1180591620717411303424,
        s: "Hé 😀 <b>", a: a, lines: "one two\n\n  three-four\r\n", raw: !!binary Yf8=, set: !!set {1, a},
        nums: [3, 1.5, 2], words: [b, A], pair: [1, x], d: {a: 1, B: [1], c: {k: ~}}, users: [{name: bo, age: 3}, {}],
        a_date: 2024-02-29, a_datetime: 2024-02-29 01:02:03,
    }"#;
    let variables = rocksalt_yaml::load(&Source::new("", text), &rocksalt_yaml::LoadOptions::pyyaml());
    variables.ok().and_then(|variables| variables.as_map().cloned()).expect("the variables load")
});

struct Tree<'a> {
    library: &'a str,
    syntax: Syntax,
    strict: bool,
}

impl Environment for Tree<'_> {
    fn globals(&self) -> Rc<dyn Variables> {
        Rc::new(Dict::thaw(VARIABLES.clone()))
    }

    fn load(&self, name: &str, _: &Template) -> Result<Option<Arc<Template>>> {
        (!name.is_empty()).then(|| Template::parse(Source::new(name, self.library), &self.syntax)).transpose()
    }

    fn warn(&self, warning: Diagnostic) {
        warning.report(false);
    }

    fn strict_undefined(&self) -> bool {
        self.strict
    }

    fn limits(&self) -> Limits {
        LIMITS
    }
}

pub fn check(input: &[u8]) {
    let Some((options, text)) = super::options_and_text(input) else { return };
    // A render's account belongs to its thread, and a panic would leave it unbalanced for the next input.
    let ended = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, || render(options, text));
        thread.expect("a thread starts").join()
    });
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

fn render(options: u8, text: &str) {
    let has = |bit: u8| options & (1 << bit) != 0;
    let syntax = Syntax {
        trim_blocks: has(0),
        lstrip_blocks: has(1),
        keep_trailing_newline: has(2),
        line_statement_prefix: has(3).then(|| "%".into()),
        line_comment_prefix: has(3).then(|| "##".into()),
        newline_sequence: if has(4) { "\r\n" } else { "\n" }.into(),
        tags: &TAGS,
        ..Syntax::default()
    };
    let (main, library) = text.split_once('\x0c').unwrap_or((text, "{% macro m(a) %}{{ a }}{% endmacro %}"));
    let tree = Tree { library, syntax, strict: !has(5) };
    let report = match Template::parse(Source::new("main", main), &tree.syntax).and_then(|main| main.render(&tree)) {
        // Any place in the output must lead back to a template.
        Ok(rendered) => {
            let output = rendered.into_source("main", has(6));
            let middle = output.text().floor_char_boundary(output.text().len() / 2);
            Diagnostic::error("fuzz", "here").at(output.span(middle..output.text().len())).report(false)
        }
        Err(error) => error.diagnostic().report(false),
    };
    assert!(!report.is_empty());
}
