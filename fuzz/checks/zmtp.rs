//! A peer's bytes give the same events however they are cut, and what is held stays within the limit.

use rocksalt_wire::zmtp::{Decoder, Event, Role, message};

const MAX_MESSAGE_BYTES: usize = 600;
/// A whole command and its header, in the middle of a message.
const MAX_HELD: usize = MAX_MESSAGE_BYTES + 4096 + 9;
const PAIRS: [(Role, Role); 4] =
    [(Role::Router, Role::Req), (Role::Req, Role::Router), (Role::Pub, Role::Sub), (Role::Sub, Role::Pub)];

pub fn check(input: &[u8]) {
    let Some((options, bytes)) = input.split_first() else { return };
    let (role, peer) = PAIRS[usize::from(options & 3)];
    // The input follows nothing, the greeting, or the whole handshake.
    let hello = peer.hello();
    let sent = [&hello[..[hello.len(), hello.len(), 64, 0][usize::from(options >> 2 & 3)]], bytes].concat();
    let whole = decode(role, &sent, usize::MAX);
    assert_eq!(whole, decode(role, &sent, 1 + usize::from(options >> 4)));
    for event in whole.0 {
        if let Event::Message(frames) = &event {
            let again = [hello.clone(), message(&frames.iter().map(Vec::as_slice).collect::<Vec<_>>())].concat();
            assert_eq!(decode(role, &again, usize::MAX), (vec![Event::Ready, event], true));
        }
    }
}

/// The events, and whether the connection is still good.
fn decode(role: Role, bytes: &[u8], piece: usize) -> (Vec<Event>, bool) {
    let (mut decoder, mut events) = (Decoder::new(role, MAX_MESSAGE_BYTES), Vec::new());
    for piece in bytes.chunks(piece) {
        decoder.feed(piece);
        loop {
            match decoder.next_event() {
                Ok(Some(event)) => events.push(event),
                Ok(None) => break,
                Err(_) => return (events, false),
            }
        }
        assert!(decoder.buffered() <= MAX_HELD);
    }
    (events, true)
}
