//! Events, as they cross a daemon's two Unix sockets.

use rocksalt_core::{Map, Result, Value, map};

use crate::payload::{self, Dialect, MAX_VALUES};
use crate::violation;

const TAG_END: &[u8] = b"\n\n";

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub tag: String,
    pub data: Map,
}

impl Event {
    /// An event of this moment.
    pub fn new(tag: impl Into<String>, mut data: Map) -> Self {
        data.insert("_stamp", jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string());
        Self { tag: tag.into(), data }
    }

    /// As listeners read it from the `pub` socket.
    pub fn bare(&self) -> Vec<u8> {
        let body =
            payload::pack_onto([self.tag.as_bytes(), TAG_END].concat(), &self.data.clone().into(), Dialect::Typed);
        payload::pack_onto(
            Vec::new(),
            &map! { "head" => Map::new(), "body" => Value::bytes(body) }.into(),
            Dialect::Typed,
        )
    }

    /// As it is written to the `pull` socket: after its length.
    pub fn with_length(&self) -> Vec<u8> {
        let bare = self.bare();
        [&(bare.len() as u32).to_be_bytes()[..], &bare].concat()
    }

    fn from_frame(frame: &Value) -> Option<Self> {
        let body = payload::bytes_of(frame.get("body")?)?;
        let (tag, data) = body.split_at(body.windows(TAG_END.len()).position(|pair| pair == TAG_END)?);
        let data = payload::unpack_within(&data[TAG_END.len()..], Dialect::Typed, MAX_VALUES).ok()?;
        Some(Self { tag: str::from_utf8(tag).ok()?.to_owned(), data: data.as_map()?.clone() })
    }
}

/// Turns either socket's bytes into events. Salt 3006 puts a length before those of `pub` too.
pub struct Decoder {
    buffer: Vec<u8>,
    used: usize,
    max_event_bytes: usize,
}

impl Decoder {
    pub fn new(max_event_bytes: usize) -> Self {
        Self { buffer: Vec::new(), used: 0, max_event_bytes }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.used));
        self.buffer.extend_from_slice(bytes);
    }

    /// `None` if more bytes are needed. After an error the stream is of no more use.
    pub fn next_event(&mut self) -> Result<Option<Event>> {
        const FRAME_VALUES: usize = 100;
        let waiting = &self.buffer[self.used..];
        // A bare frame starts as a map does, with the top bit set, and no length is that large.
        let skipped = if waiting.first().is_some_and(|first| *first < 0x80) { 4 } else { 0 };
        match payload::unpack_first(waiting.get(skipped..).unwrap_or_default(), Dialect::Typed, FRAME_VALUES)? {
            None if waiting.len() > self.max_event_bytes => {
                Err(violation(format!("an event has over {} bytes", self.max_event_bytes)))
            }
            None => Ok(None),
            Some((frame, length)) => {
                self.used += skipped + length;
                Event::from_frame(&frame).map(Some).ok_or_else(|| violation("an event is not a tag and a dictionary"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_read_with_or_without_a_length() {
        let event = Event::new("salt/job/1/new", map! { "blob" => Value::bytes(*b"\n\n") });
        let (mut decoder, mut read) = (Decoder::new(1000), Vec::new());
        for byte in [event.bare(), event.with_length()].concat() {
            decoder.feed(&[byte]);
            read.extend(decoder.next_event().unwrap());
        }
        assert_eq!(read, [event.clone(), event]);
    }
}
