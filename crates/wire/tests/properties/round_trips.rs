//! What is encoded decodes to the same. YAML's round trip is in its own crate.

use fastrand::Rng;
use rocksalt_core::{Value, map};
use rocksalt_pycompat::{base64, codecs, json, literal_eval, re, shlex, url};
use rocksalt_wire::payload::{self, Dialect, MAX_VALUES};
use rocksalt_wire::seal::SymmetricKey;
use rocksalt_wire::{events, zmtp};

fn for_each_seed(check: impl Fn(&mut Rng)) {
    (0..300).for_each(|seed| check(&mut Rng::with_seed(seed)));
}

fn text(rng: &mut Rng) -> String {
    const PARTS: [&str; 14] = ["a", " ", "\n", "\n\n", "\0", "'", "\"", "\\", "%41", "$(", "*", "é", "\u{2028}", "😀"];
    // Long enough, now and then, for each width of a length.
    let longest = [4, 4, 4, 30, 300][rng.usize(..5)];
    (0..rng.usize(..longest)).map(|_| PARTS[rng.usize(..PARTS.len())]).collect()
}

/// With `beyond_json`, also bytes that are not text, and keys of any type.
fn value(rng: &mut Rng, depth: u32, beyond_json: bool) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 11 }) {
        0 => Value::None,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        3 => rng.u64(..).into(),
        4 => ((rng.f64() - 0.5) * 10_f64.powi(rng.i32(-300..300))).into(),
        5 if beyond_json => Value::bytes([text(rng).as_bytes(), b"\xff"].concat()),
        5 | 6 => text(rng).into(),
        7 | 8 => (0..rng.usize(..20)).map(|_| value(rng, depth - 1, beyond_json)).collect(),
        _ => {
            let key = |rng: &mut Rng| if beyond_json { value(rng, 0, true) } else { text(rng).into() };
            Value::Map((0..rng.usize(..20)).map(|_| (key(rng), value(rng, depth - 1, beyond_json))).collect())
        }
    }
}

/// Unlike `==`, this tells `1` from `True`, and one order of keys from another.
#[track_caller]
fn assert_same(left: &Value, right: &Value) {
    assert_eq!(left.repr().to_string(), right.repr().to_string());
}

#[test]
fn msgpack_and_sealing() {
    let key = SymmetricKey::generate().unwrap();
    for_each_seed(|rng| {
        let value = value(rng, 2, true);
        for dialect in [Dialect::Wire, Dialect::Typed] {
            let packed = payload::pack_onto(Vec::new(), &value, dialect);
            assert_same(&payload::unpack_within(&packed, dialect, MAX_VALUES).unwrap(), &value);
        }
        assert_same(&key.unseal(&key.seal(&value, "n").unwrap(), "n").unwrap().unwrap(), &value);
    });
}

#[test]
fn events_however_they_are_cut() {
    for_each_seed(|rng| {
        let event = |number| events::Event::new(format!("é/{number}"), map! { "data" => value(rng, 1, true) });
        let sent: Vec<_> = (0..3).map(event).collect();
        let bytes: Vec<u8> =
            sent.iter().flat_map(|one| if rng.bool() { one.bare() } else { one.with_length() }).collect();
        let (mut decoder, mut read) = (events::Decoder::new(1 << 20), Vec::new());
        for piece in bytes.chunks(rng.usize(1..200)) {
            decoder.feed(piece);
            read.extend(std::iter::from_fn(|| decoder.next_event().unwrap()));
        }
        assert_eq!(read, sent);
    });
}

#[test]
fn zmtp_however_it_is_cut() {
    for_each_seed(|rng| {
        let (mut bytes, mut sent) = (zmtp::Role::Req.hello(), vec![zmtp::Event::Ready]);
        for _ in 0..3 {
            let frames: Vec<Vec<u8>> = (0..rng.usize(1..=8)).map(|_| text(rng).into_bytes()).collect();
            bytes.extend(zmtp::message(&frames.iter().map(Vec::as_slice).collect::<Vec<_>>()));
            sent.push(zmtp::Event::Message(frames));
        }
        let (mut decoder, mut read) = (zmtp::Decoder::new(zmtp::Role::Router, 1 << 20), Vec::new());
        for piece in bytes.chunks(rng.usize(1..200)) {
            decoder.feed(piece);
            read.extend(std::iter::from_fn(|| decoder.next_event().unwrap()));
        }
        assert_eq!((read, decoder.buffered()), (sent, 0));
    });
}

#[test]
fn json_and_python_literals() {
    for_each_seed(|rng| {
        let options = json::Options { ensure_ascii: rng.bool(), indent: rng.bool().then_some(2), ..Default::default() };
        let (plain, any) = (value(rng, 2, false), value(rng, 2, true));
        assert_same(&json::loads(&json::dumps(&plain, &options).unwrap()).unwrap(), &plain);
        assert_same(&literal_eval(&any.repr().to_string()).unwrap(), &any);
    });
}

#[test]
fn quoting_and_encoding_text() {
    for_each_seed(|rng| {
        let words = [text(rng), text(rng)];
        assert_eq!(shlex::split(&shlex::join(&words)).unwrap(), words);
        let [text, _] = words;
        assert_eq!(url::unquote_plus(&url::quote_plus(&text, "")), text);
        assert_eq!(base64::b64decode(base64::encodebytes(&text)).unwrap(), text.as_bytes());
        assert!(re::Regex::new(&re::escape(&text)).unwrap().fullmatch(&text).unwrap().is_some());
        for name in ["utf-8", "utf-16", "utf-32"] {
            assert_eq!(codecs::decode(&codecs::encode(&text, name, "strict").unwrap(), name, "strict").unwrap(), text);
        }
    });
}
