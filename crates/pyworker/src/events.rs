//! Python has the event sockets itself, so that waiting on one holds up nothing. It lacks msgpack, which this supplies.

use rocksalt_core::{Config, Map, Result, Value, list, map};
use rocksalt_wire::events::{Decoder, Event};
use rocksalt_wire::payload::{self, Dialect};

/// An event as it is written to a `pull` socket.
pub fn pack(opts: &Config, tag: &str, mut data: Map) -> Value {
    data.extend(opts.get(Config::REACTION_DEPTH).map(|depth| (Config::REACTION_DEPTH, depth)));
    Value::bytes(Event::new(tag, data).with_length())
}

/// The whole events at the start of what a `pub` socket gave, and how many bytes they took.
pub fn unpack(received: &Value) -> Result<Value> {
    let (bytes, mut used) = (payload::bytes_of(received).unwrap_or_default(), 0);
    while let Some((_, length)) = payload::unpack_first(&bytes[used..], Dialect::Typed, payload::MAX_VALUES)? {
        used += length;
    }
    let (mut decoder, mut events) = (Decoder::new(used), Vec::new());
    decoder.feed(&bytes[..used]);
    while let Some(event) = decoder.next_event()? {
        events.push(map! { "data" => event.data, "tag" => event.tag });
    }
    Ok(list![events, used].into())
}
