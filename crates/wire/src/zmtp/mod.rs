//! ZMTP 3.1 with the NULL mechanism, which is all of ZeroMQ that Salt uses. The protocol here does no I/O.

mod socket;

use rocksalt_core::Result;
pub use socket::Socket;

use crate::violation;

const GREETING_BYTES: usize = 64;
const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;
const MAX_COMMAND_BYTES: usize = 4096;
const MAX_FRAMES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Req,
    Router,
    Pub,
    Sub,
}

impl Role {
    fn name(self) -> &'static [u8] {
        match self {
            Self::Req => b"REQ",
            Self::Router => b"ROUTER",
            Self::Pub => b"PUB",
            Self::Sub => b"SUB",
        }
    }

    fn talks_to(self, peer: &[u8]) -> bool {
        match self {
            Self::Req => matches!(peer, b"ROUTER" | b"REP"),
            Self::Router => matches!(peer, b"REQ" | b"DEALER"),
            Self::Pub => matches!(peer, b"SUB" | b"XSUB"),
            Self::Sub => matches!(peer, b"PUB" | b"XPUB"),
        }
    }

    /// What to send as soon as the connection is made: the greeting, then `READY`.
    pub fn hello(self) -> Vec<u8> {
        let mut hello = [&[0xff, 0, 0, 0, 0, 0, 0, 0, 1, 0x7f, 3, 1][..], b"NULL"].concat();
        hello.resize(GREETING_BYTES, 0);
        let length = (self.name().len() as u32).to_be_bytes();
        hello.extend(command(b"READY", &[b"\x0bSocket-Type", &length[..], self.name()].concat()));
        hello
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// The handshake is complete.
    Ready,
    Message(Vec<Vec<u8>>),
    /// A subscriber wants the messages that start with this.
    Subscribe(Vec<u8>),
    /// A heartbeat, with the bytes to answer it with.
    Ping(Vec<u8>),
    Pong,
}

pub fn message(frames: &[&[u8]]) -> Vec<u8> {
    let mut out = Vec::with_capacity(frames.iter().map(|frame| frame.len() + 9).sum());
    for (index, body) in frames.iter().enumerate() {
        frame(&mut out, if index + 1 < frames.len() { MORE } else { 0 }, body);
    }
    out
}

/// Only for a peer that [`Decoder::peer_has_heartbeats`].
pub fn ping() -> Vec<u8> {
    command(b"PING", &[0, 0])
}

fn command(name: &[u8], data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    frame(&mut out, COMMAND, &[&[name.len() as u8], name, data].concat());
    out
}

fn frame(out: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(length) => out.extend([flags, length]),
        Err(_) => out.extend([flags | LONG].into_iter().chain((body.len() as u64).to_be_bytes())),
    }
    out.extend_from_slice(body);
}

/// Turns a peer's bytes into events. It holds only what has arrived, whatever length a frame claims.
pub struct Decoder {
    role: Role,
    pub max_message_bytes: usize,
    buffer: Vec<u8>,
    /// How much of the buffer is done with.
    used: usize,
    frames: Vec<Vec<u8>>,
    peer_version: Option<(u8, u8)>,
    ready: bool,
}

impl Decoder {
    pub fn new(role: Role, max_message_bytes: usize) -> Self {
        Self {
            role,
            max_message_bytes,
            buffer: Vec::new(),
            used: 0,
            frames: Vec::new(),
            peer_version: None,
            ready: false,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The bytes of messages that are not complete yet.
    pub fn buffered(&self) -> usize {
        self.buffer.len() - self.used + self.frames.iter().map(Vec::len).sum::<usize>()
    }

    pub fn peer_has_heartbeats(&self) -> bool {
        self.peer_version >= Some((3, 1))
    }

    /// `None` if more bytes are needed. After an error the connection is of no more use.
    pub fn next_event(&mut self) -> Result<Option<Event>> {
        if self.peer_version.is_some() || self.read_greeting()? {
            while let Some((flags, body)) = self.next_frame()? {
                let event = if flags & COMMAND == 0 { self.on_data(flags, body)? } else { self.on_command(&body)? };
                if event.is_some() {
                    return Ok(event);
                }
            }
        }
        // An idle connection keeps no buffer.
        if self.used > 0 {
            self.buffer = self.buffer.split_off(std::mem::take(&mut self.used));
        }
        Ok(None)
    }

    fn read_greeting(&mut self) -> Result<bool> {
        let at = |index: usize| self.buffer.get(index).copied();
        if at(0).is_some_and(|byte| byte != 0xff)
            || at(9).is_some_and(|byte| byte & 1 == 0)
            || at(10).is_some_and(|major| major < 3)
        {
            return Err(violation("the peer does not speak ZMTP 3"));
        }
        let Some(greeting) = self.buffer.get(..GREETING_BYTES) else { return Ok(false) };
        if !greeting[12..].starts_with(b"NULL\0") {
            return Err(violation("the peer wants a ZeroMQ security mechanism, which Salt does not use"));
        }
        (self.peer_version, self.used) = (Some((greeting[10], greeting[11])), GREETING_BYTES);
        Ok(true)
    }

    fn next_frame(&mut self) -> Result<Option<(u8, Vec<u8>)>> {
        let Some((&flags, rest)) = self.buffer[self.used..].split_first() else { return Ok(None) };
        let Some((length, rest)) = rest.split_at_checked(if flags & LONG == 0 { 1 } else { 8 }) else {
            return Ok(None);
        };
        let header_bytes = 1 + length.len();
        let length = length.iter().fold(0, |length, byte| length << 8 | u64::from(*byte));
        let limit = if flags & COMMAND == 0 && self.ready { self.max_message_bytes } else { MAX_COMMAND_BYTES };
        let earlier: usize = if flags & COMMAND == 0 { self.frames.iter().map(Vec::len).sum() } else { 0 };
        let Some(length) = usize::try_from(length).ok().filter(|length| length.saturating_add(earlier) <= limit) else {
            return Err(violation(format!("the peer sent a message of over {limit} bytes")));
        };
        let Some(body) = rest.get(..length) else { return Ok(None) };
        self.used += header_bytes + length;
        Ok(Some((flags, body.to_vec())))
    }

    fn on_data(&mut self, flags: u8, body: Vec<u8>) -> Result<Option<Event>> {
        if !self.ready || self.frames.len() == MAX_FRAMES {
            return Err(violation("the peer sent a frame out of turn"));
        }
        if self.role == Role::Pub {
            return Ok(body.strip_prefix(&[1]).map(|topic| Event::Subscribe(topic.to_vec())));
        }
        self.frames.push(body);
        Ok((flags & MORE == 0).then(|| Event::Message(std::mem::take(&mut self.frames))))
    }

    fn on_command(&mut self, body: &[u8]) -> Result<Option<Event>> {
        let (name, data) = short_string(body).ok_or_else(|| violation("the peer sent a broken command"))?;
        Ok(match (name, self.ready) {
            (b"READY", false) if socket_type(data).is_some_and(|peer| self.role.talks_to(peer)) => {
                self.ready = true;
                Some(Event::Ready)
            }
            (_, false) => return Err(violation("the peer is the wrong kind of socket: are the two ports swapped?")),
            (b"PING", _) => Some(Event::Ping(command(b"PONG", data.get(2..data.len().min(18)).unwrap_or_default()))),
            (b"PONG", _) => Some(Event::Pong),
            (b"SUBSCRIBE", _) if self.role == Role::Pub => Some(Event::Subscribe(data.to_vec())),
            _ => None,
        })
    }
}

/// Splits off a string that follows its length in one byte.
fn short_string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first()?;
    rest.split_at_checked(usize::from(*length))
}

fn socket_type(mut properties: &[u8]) -> Option<&[u8]> {
    loop {
        let (name, rest) = short_string(properties)?;
        let (length, rest) = rest.split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if name.eq_ignore_ascii_case(b"Socket-Type") {
            return Some(value);
        }
        properties = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(role: Role, bytes: &[u8]) -> Result<Vec<Event>> {
        let (mut decoder, mut events) = (Decoder::new(role, 1000), Vec::new());
        for byte in bytes {
            decoder.feed(&[*byte]);
            while let Some(event) = decoder.next_event()? {
                events.push(event);
            }
        }
        Ok(events)
    }

    #[test]
    fn a_request_arrives_however_it_is_cut() {
        let sent = [Role::Req.hello(), ping(), message(&[b"", &[7; 300]])].concat();
        let wanted = [Event::Ready, Event::Ping(command(b"PONG", b"")), Event::Message(vec![vec![], vec![7; 300]])];
        assert_eq!(events(Role::Router, &sent).unwrap(), wanted);
    }

    #[test]
    fn both_forms_of_subscription_are_read() {
        let sent = [Role::Sub.hello(), message(&[b"\x01old"]), command(b"SUBSCRIBE", b"new")].concat();
        assert_eq!(
            events(Role::Pub, &sent).unwrap()[1..],
            [Event::Subscribe(b"old".into()), Event::Subscribe(b"new".into())]
        );
    }

    #[test]
    fn strangers_and_huge_claims_are_refused_at_once() {
        assert!(events(Role::Router, b"G").is_err());
        assert!(events(Role::Router, &Role::Sub.hello()).is_err());
        assert!(events(Role::Router, &[Role::Req.hello(), vec![LONG], vec![0xff; 8]].concat()).is_err());
        assert!(events(Role::Router, &[Role::Req.hello(), [MORE, 0].repeat(9)].concat()).is_err());
    }
}
