//! The options that change how a template is read.

use rocksalt_jinja::{Syntax, Tag};

use crate::Fixture;

fn outcome(syntax: Syntax, template: &str) -> String {
    Fixture { syntax, ..Fixture::default() }.outcome(template)
}

#[test]
fn whitespace_is_controlled() {
    let template = "  {% if n %}\n a {{- n }}\n  {%+ endif +%}\n{# note #}\n{% raw -%} {{ b }}{% endraw %}\n";
    for (trim_blocks, lstrip_blocks, keep_trailing_newline, wanted) in [
        (false, false, false, "  \n a7\n  \n\n{{ b }}"),
        (false, true, true, "\n a7\n  \n\n{{ b }}\n"),
        (true, true, true, " a7\n  \n{{ b }}"),
    ] {
        let syntax = Syntax { trim_blocks, lstrip_blocks, keep_trailing_newline, ..Syntax::default() };
        assert_eq!(outcome(syntax.clone(), template), wanted);
        assert_eq!(outcome(syntax.clone(), &template.replace('\n', "\r\n")), wanted);
        assert_eq!(
            outcome(Syntax { newline_sequence: "\r\n".into(), ..syntax }, template),
            wanted.replace('\n', "\r\n")
        );
    }
}

#[test]
fn delimiters_and_line_prefixes_can_be_chosen() {
    let syntax = Syntax {
        variable_start_string: "${".into(),
        variable_end_string: "}".into(),
        line_statement_prefix: Some("%".into()),
        line_comment_prefix: Some("##".into()),
        ..Syntax::default()
    };
    assert_eq!(outcome(syntax, " % for x in [1,\n 2]:\n${ {'k': x}.k } {{ ## note\n% endfor"), "1 {{\n2 {{\n");
}

#[test]
fn the_host_can_add_tags() {
    let tags = &[
        Tag::Import { name: "locate", filter: "place" },
        Tag::Capture { name: "mark", end: "endmark", filter: "place" },
        Tag::Timed { name: "time", end: "endtime" },
    ];
    let template =
        "{% time as 'x' %}{% locate 'lib' as a %}{% endtime %}\n{% mark as b %}text{% endmark %}{{ a }} {{ b }}";
    assert_eq!(outcome(Syntax { tags, ..Syntax::default() }, template), "\nlib:1:105 main:2:16");
}
