//! Python's answers, and the places where we choose to differ.

mod call;

use call::call;
use rocksalt_diagnostic::Source;
use rocksalt_pycompat::{difflib, json, literal_eval};
use rocksalt_value::Value;

fn answer(line: &str) -> String {
    let parts = literal_eval(line).expect("a tuple");
    let (name, args) = parts.one_or_many().split_first().expect("a name");
    match call(&name.to_string(), args) {
        Ok(value) => value.repr().to_string(),
        Err(error) => format!("!{}: {error}", error.kind),
    }
}

#[test]
fn answers_are_pythons() {
    let rows = include_str!("python.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#'));
    let rows = rows.map(|row| row.split_once(" => ").unwrap());
    let wrong: Vec<_> =
        rows.map(|(call, expected)| (call, expected, answer(call))).filter(|row| row.1 != row.2).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn errors_do_not_quote_the_value() {
    assert_eq!(answer("'int', 'hunter2', 10"), "!ValueError: invalid literal for int() with base 10");
    assert_eq!(answer("'float', 'hunter2'"), "!ValueError: could not convert string to float");
}

#[test]
fn input_past_a_limit_is_refused() {
    let (brackets, groups, digits) = ("[".repeat(100_000), "(".repeat(100_000), "9".repeat(5000));
    let calls = [
        (format!("'json.loads', '{brackets}'"), "Nested too deeply"),
        (format!("'literal_eval', '{brackets}'"), "too many nested"),
        (format!("'re.search', '{groups}', 0, ''"), "nested more than 50"),
        (format!("'int', '{digits}', 10"), "Exceeds the limit"),
        ("'re.search', '(a{9999}){9999}', 0, 'a'".into(), "too large"),
        ("'%', '%99999999999999999999999d', 1".into(), "too big"),
        ("'format', 1.0, '.99999f'".into(), "too big"),
        ("'str.center', 'a', 99999999999".into(), "too big"),
    ];
    for (call, cause) in calls {
        assert!(answer(&call).contains(cause), "{cause}");
    }
}

#[test]
fn json_knows_where_each_value_was_written() {
    let data = json::loads_source(&Source::new("a.json", "{\n  \"ports\": [80,\n    443]}")).unwrap();
    assert_eq!(data.as_map().unwrap().origin("ports").unwrap().key.to_string(), "a.json:2:3");
    assert_eq!(data.get("ports").and_then(Value::as_list).unwrap().span(1).unwrap().to_string(), "a.json:3:5");
}

#[test]
fn common_lines_of_a_long_text_anchor_no_match() {
    let text = |first| [vec![first], vec!["\n"; 200]].concat();
    assert!(difflib::unified_diff(&text("a\n"), &text("b\n"), "", "", 0).contains("@@ -1,201 +1,201 @@"));
}
