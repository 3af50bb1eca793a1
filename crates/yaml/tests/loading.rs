use rocksalt_diagnostic::Source;
use rocksalt_value::Value;
use rocksalt_yaml::{ErrorKind, LoadOptions, load, load_all, load_str};

fn outcome(text: &str, options: &LoadOptions) -> String {
    load(&Source::new("a.sls", text), options).map_or_else(|error| error.problem().to_owned(), |v| v.repr().to_string())
}

#[test]
fn text_loads_as_in_salt() {
    let table = [
        ("", "None"),
        ("[yes, No, ON, y, tRUE, 'yes', ~, None]", "[True, False, True, 'y', 'tRUE', 'yes', None, 'None']"),
        ("[010, 089, 00, -010, 0o17, 0x1F, 0b101, 1_000, +5]", "[10, '089', 0, -8, '0o17', 31, 5, 1000, 5]"),
        ("[22:22, 80:80, 1:30.5, 123456789012345678901]", "[1342, '80:80', 90.5, 123456789012345678901]"),
        (
            "[1.10, 1., .5, -.5, 1e3, 1.0e+3, -0.0, -.inf, .NaN]",
            "[1.1, 1.0, 0.5, '-.5', '1e3', 1000.0, -0.0, -inf, nan]",
        ),
        ("[2021-03-04, !!str 12, !!float 1, !!binary aGk]", "['2021-03-04', '12', 1.0, b'hi']"),
        ("[!!set {a}, !!pairs [a: 1]]", "[{'a'}, [('a', 1)]]"),
        ("{<<: [{a: 1, b: 2}, {c: 3}], b: 4}", "{'c': 3, 'a': 1, 'b': 4}"),
        ("{<<: {01: a}, 1: b}", "{1: 'b'}"),
        ("{<<: [{a: 1}, {a: 2}]}", "found conflicting ID 'a'"),
        ("{1: a, true: b}", "found conflicting ID 'True'"),
        ("a: *b", "found undefined alias"),
        ("&a [*a]", "found an alias inside its own anchor"),
        ("a\n---\nb", "but found another document"),
        (
            "!!python/name:os.system",
            "could not determine a constructor for the tag 'tag:yaml.org,2002:python/name:os.system'",
        ),
        ("0x_", "failed to decode an integer"),
        (r#""\xZ""#, "did not find expected hexdecimal number"),
    ];
    for (text, wanted) in table {
        assert_eq!(outcome(text, &LoadOptions::default()), wanted, "{text}");
    }
}

#[test]
fn pyyaml_has_octals_dates_and_repeated_keys() {
    let table = [
        ("[010, 2021-03-04]", "[8, datetime.date(2021, 3, 4)]"),
        ("2021-03-04 05:06:07.5 +2", "datetime.datetime(2021, 3, 4, 3, 6, 7, 500000)"),
        ("{a: 1, a: 2}", "{'a': 2}"),
        ("{<<: [{a: 1}, {a: 2}]}", "{'a': 1}"),
        ("2021-02-30", "failed to decode a date"),
    ];
    for (text, wanted) in table {
        assert_eq!(outcome(text, &LoadOptions::pyyaml()), wanted, "{text}");
    }
}

#[test]
fn a_stream_may_hold_several_documents() {
    let documents = load_all(&Source::new("a", "1\n---\n---\nb"), &LoadOptions::default()).unwrap();
    assert_eq!(Value::from(documents).to_string(), "[1, None, 'b']");
}

#[test]
fn origins_are_byte_offsets_however_the_file_was_saved() {
    let clean = "é: &n 日本\nlist:\n  - 😀\n  - *n\n# note\nlast: {a: 1}";
    for text in [clean.to_owned(), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}")] {
        let value = load(&Source::new("a.sls", &text), &LoadOptions::default()).unwrap();
        let origins = value.as_map().unwrap().with_origins().map(|(_, _, origin)| origin.unwrap());
        let written: Vec<_> = origins.map(|at| format!("{}={}", at.key.excerpt(), at.value.excerpt())).collect();
        assert_eq!(written.join("|").replace('\r', ""), "é=&n 日本|list=- 😀\n  - *n|last={a: 1}");
        let list = value.get("list").and_then(Value::as_list).unwrap();
        assert_eq!(list.span(1).unwrap().to_string(), "a.sls:4:5");
    }
}

#[test]
fn aliases_share_one_value() {
    let value = load_str("a: &a [1]\nb: *a").unwrap();
    let identity = |key: &str| value.get(key).and_then(Value::as_list).unwrap().identity();
    assert_eq!(identity("a"), identity("b"));
}

#[test]
fn limits_count_expanded_aliases() {
    let chain = |links: usize, copies: usize| {
        let link = |n: usize| format!("n{}: &n{0} [{}]\n", n + 1, format!("*n{n},").repeat(copies));
        format!("n0: &n0 x\n{}", (0..links).map(link).collect::<String>())
    };
    for text in [chain(12, 8), chain(300, 1), "[".repeat(100_000), "- ".repeat(100_000)] {
        assert_eq!(load_str(&text).unwrap_err().kind(), ErrorKind::Limit);
    }
    assert!(load_str(&"- ".repeat(LoadOptions::default().max_depth)).is_ok());
}

#[test]
fn common_slips_get_a_place_and_a_hint() {
    let table = [
        ("a:\n\tb: 1\n", "a.sls:2:1", "indent with spaces"),
        ("a: 1\nport:8080\nb: 2\n", "a.sls:2:1", "space after its colon"),
        ("port:8080\nb: 2\n", "a.sls:1:1", "space after its colon"),
        ("a: echo note: this\n", "a.sls:1:13", "must be quoted"),
        ("a: {{ b }}\n", "a.sls:1:5", "`{{`"),
        ("a: {{ b }}/c\n", "a.sls:1:11", "`{{`"),
        ("a: %b\n", "a.sls:1:4", "`%`"),
        ("```yaml\na: 1\n```\n", "a.sls:1:1", "fence of a code block"),
        ("a: *.conf\n", "a.sls:1:5", "must be quoted"),
        ("a: 'b\nc: d\n", "a.sls:1:4", "never closed"),
        ("a: \"c:\\windows\"\n", "a.sls:1:7", "backslash"),
        ("a:\n    b: 1\n  c: 2\n", "a.sls:3:3", "indented"),
        ("a: é\x1b\n", "a.sls:1:5", "control character"),
        ("a: 1\nb: 2\na: 3\n", "a.sls:3:1", "first given at a.sls:1:1"),
    ];
    for (text, place, advice) in table {
        let diagnostic = load(&Source::new("a.sls", text), &LoadOptions::default()).unwrap_err().diagnostic();
        assert!(diagnostic.report(false).contains(advice), "{}", diagnostic.report(false));
        assert_eq!(diagnostic.span.unwrap().to_string(), place, "{text}");
    }
}

#[test]
fn errors_show_no_secret() {
    let table = [
        "a: !hunter2",
        "a: *hunter2",
        "a: {[hunter2]}",
        "a: !!int hunter2",
        "a: hunter2: x",
        "a: &k hunter2\n*k : 1\n*k : 2",
        "a: {hunter2, hunter2}",
    ];
    for text in table {
        let error = load(&Source::secret("p.sls", text), &LoadOptions::default()).unwrap_err();
        let said = format!("{error} {error:?} {}", error.diagnostic().report(false));
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[test]
fn errors_display_as_in_pyyaml() {
    let wanted = "while constructing a mapping\n  in \"<unicode string>\", line 1, column 1\n\
                  found conflicting ID 'a'\n  in \"<unicode string>\", line 2, column 1";
    assert_eq!(load_str("a: 1\na: 2").unwrap_err().to_string(), wanted);
}
