//! The connecting side, on a blocking socket.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use super::{Decoder, Event, Role, message, ping};

/// One connection as `REQ` or `SUB`. After an error it is of no more use.
pub struct Socket {
    stream: TcpStream,
    decoder: Decoder,
    last_heard: Instant,
}

impl Socket {
    /// Connects and shakes hands within `timeout`, which then also bounds each write.
    pub fn connect(address: SocketAddr, role: Role, max_message_bytes: usize, timeout: Duration) -> io::Result<Self> {
        let deadline = Instant::now() + timeout;
        let mut stream = TcpStream::connect_timeout(&address, timeout)?;
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(timeout))?;
        stream.write_all(&role.hello())?;
        let mut socket = Self { stream, decoder: Decoder::new(role, max_message_bytes), last_heard: Instant::now() };
        socket.next_event(deadline)?.ok_or(io::ErrorKind::TimedOut)?;
        Ok(socket)
    }

    pub fn stream(&self) -> &TcpStream {
        &self.stream
    }

    /// How long the peer has sent nothing, not even a heartbeat.
    pub fn silence(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// Asks for a sign of life, if the peer knows how to give one. Returns whether it does.
    pub fn ping(&mut self) -> io::Result<bool> {
        let can = self.decoder.peer_has_heartbeats();
        if can { self.stream.write_all(&ping()).map(|()| true) } else { Ok(false) }
    }

    /// Asks for the messages that start with `topic`. Every version of ZMTP 3 takes this form.
    pub fn subscribe(&mut self, topic: &[u8]) -> io::Result<()> {
        self.stream.write_all(&message(&[&[&[1], topic].concat()]))
    }

    /// Sends a request, and waits for its reply.
    pub fn request(&mut self, body: &[u8], timeout: Duration) -> io::Result<Vec<u8>> {
        self.stream.write_all(&message(&[b"", body]))?;
        Ok(self.receive(timeout)?.and_then(|mut frames| frames.pop()).ok_or(io::ErrorKind::TimedOut)?)
    }

    /// The next message's frames, or `None` after `timeout`. Heartbeats are answered meanwhile.
    pub fn receive(&mut self, timeout: Duration) -> io::Result<Option<Vec<Vec<u8>>>> {
        let deadline = Instant::now() + timeout;
        loop {
            match self.next_event(deadline)? {
                None => return Ok(None),
                Some(Event::Message(frames)) => return Ok(Some(frames)),
                Some(Event::Ping(answer)) => self.stream.write_all(&answer)?,
                Some(Event::Ready | Event::Subscribe(_) | Event::Pong) => {}
            }
        }
    }

    fn next_event(&mut self, deadline: Instant) -> io::Result<Option<Event>> {
        let mut chunk = [0; 32 << 10];
        loop {
            if let Some(event) = self.decoder.next_event().map_err(|error| io::Error::other(error.to_string()))? {
                return Ok(Some(event));
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) else {
                return Ok(None);
            };
            self.stream.set_read_timeout(Some(left))?;
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the peer closed the connection")),
                Ok(length) => {
                    self.decoder.feed(&chunk[..length]);
                    self.last_heard = Instant::now();
                }
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
    }
}
