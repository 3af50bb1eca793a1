//! YAML loads alike with the one-line reader and with libyaml, its faults can be reported, and its dump loads back.

use std::cell::RefCell;

use rocksalt_core::{Source, Span, Value};
use rocksalt_yaml::{DumpOptions, Error, LoadOptions, ScalarStyle, dump, load, load_all, load_with_warnings};

/// Only libyaml reads text that starts with this.
const MARK: &str = "\u{feff}";

pub fn check(input: &[u8]) {
    let Some((options, text)) = super::options_and_text(input) else { return };
    let dialect = [LoadOptions::renderer, LoadOptions::default, LoadOptions::pyyaml, LoadOptions::serializer];
    let loading = LoadOptions { max_nodes: 5_000, ..dialect[usize::from(options & 3)]() };
    let source = Source::new("a.sls", text);
    let (loaded, ours) = load_and_describe(text, "", &loading);
    if text.is_ascii() {
        assert_eq!(ours, load_and_describe(text, MARK, &loading).1);
    }
    match loaded {
        Ok(value) => dump_and_load(&value, options >> 2),
        Err(error) => {
            assert!(!error.diagnostic().report(false).is_empty() && !error.to_string().is_empty());
            load_all(&source, &loading).iter().flatten().for_each(|value| dump_and_load(value, options >> 2));
        }
    }
}

/// The description has the value or the kind of error, and the places of the warnings and of all that was read.
fn load_and_describe(text: &str, mark: &str, options: &LoadOptions) -> (Result<Value, Error>, String) {
    let spans = RefCell::new(Vec::new());
    let loaded = load_with_warnings(&Source::new("a.sls", format!("{mark}{text}")), options, &|warning| {
        warning.report(false);
        spans.borrow_mut().extend(warning.span);
    });
    let spans = spans.take().into_iter().chain(loaded.iter().flat_map(places));
    let places: Vec<_> = spans.map(|span| (span.range().start - mark.len(), span.range().len())).collect();
    let description = format!("{:?} at {places:?}", loaded.as_ref().map_err(Error::kind));
    (loaded, description)
}

fn places(value: &Value) -> Vec<Span> {
    match value {
        Value::Map(map) => {
            let own = map.with_origins().filter_map(|(.., origin)| origin);
            own.flat_map(|own| [own.key.clone(), own.value.clone()]).chain(map.values().flat_map(places)).collect()
        }
        Value::List(items) => {
            items.with_spans().filter_map(|(_, span)| span.cloned()).chain(items.iter().flat_map(places)).collect()
        }
        _ => Vec::new(),
    }
}

fn dump_and_load(value: &Value, options: u8) {
    use ScalarStyle::{DoubleQuoted, Literal, Plain, SingleQuoted};
    let dumping = DumpOptions {
        default_flow_style: [None, Some(false), Some(true), None][usize::from(options & 3)],
        default_style: [Plain, SingleQuoted, DoubleQuoted, Literal][usize::from(options >> 2 & 3)],
        allow_unicode: options & 16 == 0,
        width: if options & 32 == 0 { 80 } else { 10 },
        ..DumpOptions::default()
    };
    let text = dump(value, &dumping).expect("what was loaded can be dumped");
    let back = load(&Source::new("dump", text), &LoadOptions::pyyaml()).expect("a dump loads");
    assert!(is_alike(value, &back), "{value:?} came back as {back:?}");
}

/// Equality, but that a tuple is dumped as a list, and that NaN is not equal to itself.
fn is_alike(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(left) | Value::Tuple(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| is_alike(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            let is_kept = |(key, value)| right.iter().any(|other| is_alike(key, other.0) && is_alike(value, other.1));
            left.len() == right.len() && left.iter().all(is_kept)
        }
        (Value::Set(left), Value::Set(right)) => {
            left.len() == right.len() && left.iter().all(|item| right.iter().any(|other| is_alike(item, other)))
        }
        (Value::Float(left), Value::Float(right)) if left.is_nan() => right.is_nan(),
        _ => left == right,
    }
}
