use fastrand::Rng;
use rocksalt_diagnostic::Source;
use rocksalt_value::{Map, Value, list, map};
use rocksalt_yaml::{
    DumpOptions, ErrorKind, LoadOptions, dump, load, load_str, serialize, yaml_dquote, yaml_encode, yaml_filter,
    yaml_squote,
};

#[test]
fn values_dump_as_in_salt() {
    let table = [
        ("{b: [1], a: {c: ~}}", map! {}, "a: {c: null}\nb: [1]\n"),
        ("{b: [1], a: {}}", map! { "default_flow_style" => false, "sort_keys" => false }, "b:\n- 1\na: {}\n"),
        ("{b: 1, 2: 1, a: 1}", map! {}, "{b: 1, 2: 1, a: 1}\n"),
        ("['yes', '0644', '089', 2021-03-04, 1.0e+20]", map! {}, "['yes', '0644', 089, '2021-03-04', 1.0e+20]\n"),
        ("[&a [1], *a]", map! {}, "- &id001 [1]\n- *id001\n"),
        ("[!!binary aGk=, !!set {a}]", map! {}, "- !!binary |\n  aGk=\n- !!set {a: null}\n"),
        ("[é]", map! { "allow_unicode" => false }, "[\"\\xE9\"]\n"),
        (r"['\uFFFE\x01', é😀]", map! {}, "[\\uFFFE\\x01, \"é\\U0001F600\"]\n"),
        ("[a, 1]", map! { "default_style" => "\"" }, "- \"a\"\n- ! \"1\"\n"),
        ("[a]", map! { "explicit_start" => true, "explicit_end" => true }, "--- [a]\n...\n"),
    ];
    for (text, kwargs, wanted) in table {
        assert_eq!(dump(&load_str(text).unwrap(), &DumpOptions::from_kwargs(&kwargs).unwrap()).unwrap(), wanted);
    }
}

#[test]
fn the_filter_keeps_the_order_of_sls_data_and_the_serializer_sorts_it() {
    let value = load(&Source::new("a.sls", "{b: é, a: 1}"), &LoadOptions::renderer()).unwrap();
    assert_eq!(yaml_filter(&value, Some(true)).unwrap(), "{b: é, a: 1}");
    assert_eq!(serialize(&value, &Map::new()).unwrap(), r#"{a: 1, b: "\xE9"}"#);
}

#[test]
fn aliases_can_be_turned_off() {
    let options = DumpOptions { aliases: false, ..DumpOptions::default() };
    assert_eq!(dump(&load_str("[&a [1], *a]").unwrap(), &options).unwrap(), "- [1]\n- [1]\n");
}

#[test]
fn single_scalars_are_quoted() {
    assert_eq!(yaml_dquote("a\"\n\u{1}é😀"), r#""a\"\n\x01\xE9\U0001F600""#);
    assert_eq!(yaml_squote("it's\n\nso"), "'it''s\n\n\nso'");
    assert_eq!(yaml_encode(&"1".into()).unwrap(), "\"1\"");
    assert_eq!(yaml_encode(&Value::None).unwrap(), "null");
    assert!(yaml_encode(&list![].into()).unwrap_err().problem().ends_with("failed for <class 'list'>"));
}

#[test]
fn bad_options_are_named() {
    for name in ["indnet", "indent", "encoding", "default_style"] {
        assert!(DumpOptions::from_kwargs(&map! { name => "x" }).unwrap_err().problem().contains(name));
    }
}

#[test]
fn depth_is_bounded() {
    let options = DumpOptions::default();
    let deepest = (0..options.max_depth).fold(Value::None, |inner, _| list![inner].into());
    assert!(dump(&deepest, &options).is_ok());
    assert_eq!(dump(&list![deepest].into(), &options).unwrap_err().kind(), ErrorKind::Limit);
}

fn random_text(rng: &mut Rng) -> String {
    const PARTS: [&str; 20] = [
        "no",
        "0",
        "7",
        ".",
        ":",
        " ",
        "\n",
        "\t",
        "#",
        "-",
        "'",
        "\"",
        "\\",
        "é",
        "😀",
        "\u{fffe}",
        r"\uFFFE",
        "\x01",
        "<<",
        "some longer words ",
    ];
    (0..rng.usize(..8)).map(|_| PARTS[rng.usize(..PARTS.len())]).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 14 }) {
        0 => Value::None,
        1 => rng.bool().into(),
        2 => (rng.i128(..) >> rng.u8(..128)).into(),
        3 => (rng.f64() * 10_f64.powi(rng.i32(-30..30))).into(),
        4 => Value::bytes(random_text(rng).into_bytes()),
        5 | 6 => random_text(rng).into(),
        7..10 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => Value::Map((0..rng.usize(..4)).map(|_| (random_value(rng, 0), random_value(rng, depth - 1))).collect()),
    }
}

#[test]
fn what_is_dumped_loads_back() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let value = random_value(&mut rng, 3);
        let kwargs = map! {
            "default_flow_style" => rng.bool().then(|| rng.bool()),
            "default_style" => rng.choice(["", "", "'", "\"", "|"]),
            "allow_unicode" => rng.bool(),
            "canonical" => rng.u8(..10) == 0,
            "indent" => rng.i32(2..10),
            "width" => rng.i32(20..100),
        };
        let text = dump(&value, &DumpOptions::from_kwargs(&kwargs).unwrap()).unwrap();
        assert_eq!(load_str(&text).unwrap(), value, "{text}");
    }
}
