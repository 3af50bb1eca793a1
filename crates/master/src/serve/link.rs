//! One ZMTP connection from a peer that may be anyone, with bounds on its time and memory.

use std::cell::RefCell;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rocksalt_wire::zmtp::{self, Decoder, Event, Role};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};

const HANDSHAKE: Duration = Duration::from_secs(10);
/// A peer that is silent this long is asked for a sign of life, and after three times as long is dropped.
const QUIET: Duration = Duration::from_secs(30);
/// A message has a minute, and a second more for each of these.
const SLOWEST_BYTES_PER_SECOND: usize = 32 << 10;
/// What every connection may hold, whatever the others do.
const OWN_BYTES: usize = 64 << 10;

/// What all connections hold beyond that. Together they may have twice the largest message.
static SHARED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct Link {
    stream: TcpStream,
    decoder: Decoder,
    /// This connection's part of [`SHARED_BYTES`].
    borrowed: usize,
    /// When the message now arriving began.
    begun: Option<Instant>,
    last_heard: Instant,
    pings_unanswered: u32,
}

fn time_for(bytes: usize) -> Duration {
    Duration::from_secs(60 + (bytes / SLOWEST_BYTES_PER_SECOND) as u64)
}

impl Link {
    pub async fn accept(stream: TcpStream, role: Role, max_message_bytes: usize) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let decoder = Decoder::new(role, max_message_bytes);
        let mut link =
            Self { stream, decoder, borrowed: 0, begun: None, last_heard: Instant::now(), pings_unanswered: 0 };
        let handshake = async {
            link.send(&role.hello()).await?;
            link.next_event().await
        };
        timeout(HANDSHAKE, handshake).await??;
        Ok(link)
    }

    pub async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        timeout(time_for(bytes.len()), self.stream.write_all(bytes)).await?
    }

    /// The next message or subscription. Heartbeats are dealt with here. Cancelling this loses nothing.
    pub async fn next_event(&mut self) -> io::Result<Event> {
        loop {
            match self.decoder.next_event().map_err(|error| io::Error::other(error.to_string()))? {
                Some(Event::Ping(answer)) => self.send_now(&answer)?,
                Some(Event::Pong) => {}
                Some(event) => {
                    self.begun = None;
                    return Ok(event);
                }
                None => self.read_more().await?,
            }
        }
    }

    /// A heartbeat is dropped if there is no room for it: the peer then has other bytes to read.
    fn send_now(&self, bytes: &[u8]) -> io::Result<()> {
        match self.stream.try_write(bytes) {
            Ok(written) if written < bytes.len() => Err(io::Error::other("the peer has stopped reading")),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }

    async fn read_more(&mut self) -> io::Result<()> {
        thread_local! {
            static CHUNK: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
        }
        self.settle_account()?;
        // A peer that always has more must still let the others have their turn.
        tokio::task::consume_budget().await;
        if timeout_at(self.last_heard + QUIET * (self.pings_unanswered + 1), self.stream.readable()).await.is_err() {
            self.pings_unanswered += 1;
            return match self.decoder.peer_has_heartbeats() {
                true if self.pings_unanswered >= 3 => Err(io::ErrorKind::TimedOut.into()),
                true => self.send_now(&zmtp::ping()),
                false => Ok(()),
            };
        }
        CHUNK.with_borrow_mut(|chunk| match self.stream.try_read(chunk) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => {
                self.decoder.feed(&chunk[..length]);
                (self.last_heard, self.pings_unanswered) = (Instant::now(), 0);
                Ok(())
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            Err(error) => Err(error),
        })
    }

    /// Refuses a message that is too slow, or for which there is no room now.
    fn settle_account(&mut self) -> io::Result<()> {
        let held = self.decoder.buffered();
        self.begun = (held > 0).then(|| self.begun.unwrap_or_else(Instant::now));
        if self.begun.is_some_and(|begun| begun.elapsed() > time_for(held)) {
            return Err(io::Error::other("a message is arriving too slowly"));
        }
        let (before, now) = (self.borrowed, held.saturating_sub(OWN_BYTES));
        self.borrowed = now;
        let others = SHARED_BYTES.fetch_add(now.wrapping_sub(before), Ordering::Relaxed) - before;
        if now > before && others + now > self.decoder.max_message_bytes.saturating_mul(2) {
            return Err(io::Error::other("too many large messages are arriving at once"));
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        SHARED_BYTES.fetch_sub(self.borrowed, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// With a peer that has shaken hands, sent `bytes`, and gone silent.
    async fn link_after(bytes: &[u8]) -> (Link, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut peer = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        peer.write_all(&Role::Req.hello()).await.unwrap();
        let mut link = Link::accept(listener.accept().await.unwrap().0, Role::Router, 1 << 20).await.unwrap();
        link.decoder.feed(bytes);
        (link, peer)
    }

    fn ago(seconds: u64) -> Instant {
        Instant::now() - Duration::from_secs(seconds)
    }

    /// Why the connection ends, if it does so without delay.
    async fn ending(link: &mut Link) -> Option<String> {
        timeout(Duration::from_millis(200), link.next_event()).await.ok().map(|event| event.unwrap_err().to_string())
    }

    #[tokio::test]
    async fn a_message_has_a_minute_and_more_for_its_size() {
        let half = &zmtp::message(&[&vec![0; 1 << 20]])[..512 << 10];
        for (seconds, wanted) in [(65, None), (77, Some("a message is arriving too slowly"))] {
            let (mut link, _peer) = link_after(half).await;
            link.begun = Some(ago(seconds));
            assert_eq!(ending(&mut link).await.as_deref(), wanted);
        }
    }

    #[tokio::test]
    async fn a_silent_peer_is_dropped_after_90_seconds() {
        let (mut link, _peer) = link_after(&[]).await;
        link.last_heard = ago(75);
        assert_eq!(ending(&mut link).await, None);
        link.last_heard = ago(91);
        let ended = timeout(Duration::from_secs(20), link.next_event()).await.unwrap();
        assert_eq!(ended.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
