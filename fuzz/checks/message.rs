//! Messages are decoded as msgpack, as a stream of events or as JSON, and what is decoded survives being encoded.

use rocksalt_pycompat::json;
use rocksalt_wire::events::{Decoder, Event};
use rocksalt_wire::payload::{Dialect, pack_onto, unpack_first, unpack_within};

const MAX_VALUES: usize = 2_000;

pub fn check(input: &[u8]) {
    let Some((options, bytes)) = input.split_first() else { return };
    match options & 3 {
        0 => msgpack(bytes, Dialect::Wire),
        1 => msgpack(bytes, Dialect::Typed),
        2 => events(bytes, 1 + usize::from(options >> 2)),
        _ => str::from_utf8(bytes).into_iter().for_each(json),
    }
}

fn msgpack(bytes: &[u8], dialect: Dialect) {
    let Ok(Some((value, length))) = unpack_first(bytes, dialect, MAX_VALUES) else { return };
    assert!(matches!(unpack_first(&bytes[..length - 1], dialect, MAX_VALUES), Ok(None)), "a prefix is incomplete");
    // The first turn may lose something: on the wire, an unknown extension's bytes become text.
    let again = |packed: Vec<u8>| {
        pack_onto(Vec::new(), &unpack_within(&packed, dialect, MAX_VALUES).expect("what was packed unpacks"), dialect)
    };
    let packed = again(pack_onto(Vec::new(), &value, dialect));
    assert_eq!(again(packed.clone()), packed);
}

fn events(bytes: &[u8], piece: usize) {
    let read = |bytes: &[u8], piece| {
        let (mut decoder, mut events) = (Decoder::new(1 << 20), Vec::new());
        for piece in bytes.chunks(piece) {
            decoder.feed(piece);
            loop {
                match decoder.next_event() {
                    Ok(Some(event)) => events.push(event),
                    Ok(None) => break,
                    Err(_) => return events,
                }
            }
        }
        events
    };
    let encode = |events: Vec<Event>| events.iter().flat_map(Event::with_length).collect::<Vec<u8>>();
    let whole = read(bytes, usize::MAX);
    let (count, encoded) = (whole.len(), encode(whole));
    assert_eq!(encode(read(bytes, piece)), encoded);
    assert_eq!(read(&encoded, usize::MAX).len(), count);
}

fn json(text: &str) {
    let Ok(value) = json::loads(text) else { return };
    let write = |value| json::dumps(&value, &json::Options::default()).expect("what was read can be written");
    let written = write(value);
    assert_eq!(write(json::loads(&written).expect("what was written can be read")), written);
}
