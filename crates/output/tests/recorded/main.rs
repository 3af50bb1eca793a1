//! What Salt's outputters print. In salt.txt, `|` ends each line and `␛` is the escape character.

use rocksalt_output::format;
use rocksalt_pycompat::literal_eval;
use rocksalt_value::{Map, Value, list, map};

#[test]
fn outputters_print_what_salt_prints() {
    let samples = literal_eval(include_str!("data.txt")).unwrap();
    for block in include_str!("salt.txt").split("=== ").skip(1) {
        let (heading, expected) = block.split_once('\n').unwrap();
        // Salt's `no_return` lets a minion's own escape through, and ours does not.
        let expected = expected.replace("␛[1m", "?[1m");
        let call = literal_eval(heading).unwrap();
        let [outputter, sample, options] = call.one_or_many() else { panic!("bad heading: {heading}") };
        let mut opts = map! { "state_verbose" => true };
        opts.update(options.as_map().unwrap());
        let printed = format(outputter.as_str().unwrap(), samples.get(sample).unwrap(), &opts).unwrap();
        assert_eq!((printed + "\n").replace('\n', "|\n").replace('\x1b', "␛"), expected, "{heading}");
    }
}

#[test]
fn nested_shows_what_salt_leaves_out() {
    let data = list![Value::bytes(*b"\xff"), Value::Set(list![1])].into();
    assert_eq!(format("nested", &data, &Map::new()).unwrap(), "- b'\\xff'\n|_\n  - 1");
}

#[test]
fn a_table_keeps_every_line_of_a_wrapped_cell() {
    let opts = map! { "out.table.width" => 3, "out.table.separate_rows" => false };
    assert_eq!(format("table", &list![list!["aa bb", "c"]].into(), &opts).unwrap(), "    | aa | c |\n    | bb |   |");
}

#[test]
fn a_theme_replaces_a_colour() {
    let opts = map! { "color" => true, "color_theme" => map! { "GREEN" => "1;35" } };
    assert_eq!(format("nested", &"a".into(), &opts).unwrap(), "\x1b[1;35ma\x1b[0;0m");
}

#[test]
fn a_huge_indent_is_refused() {
    let error = format("json", &Value::None, &map! { "output_indent" => i64::MAX }).unwrap_err();
    assert_eq!(error.message, "output_indent is over 1000");
}
