//! Listening to a daemon's event bus, across its restarts.

use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rocksalt_core::{IoContext, Result};
use rocksalt_wire::events::{Decoder, Event};

const MAX_EVENT_BYTES: usize = 1 << 30;
const RECONNECT_INTERVAL: Duration = Duration::from_millis(50);

pub struct Bus {
    path: PathBuf,
    link: Option<(UnixStream, Decoder)>,
    chunk: Vec<u8>,
}

pub enum Heard {
    Event(Event),
    /// The time is up, and all that had arrived has been given.
    Nothing,
    Lost,
    /// Events since [`Heard::Lost`] were missed.
    Back,
}

impl Bus {
    pub fn connect(sock_dir: &Path) -> Result<Self> {
        Self::at(sock_dir.join("master_event_pub.ipc"))
    }

    pub(crate) fn at(path: PathBuf) -> Result<Self> {
        Ok(Self { link: Some(open(&path)?), path, chunk: vec![0; 64 << 10] })
    }

    pub fn listen(&mut self, until: Instant) -> Heard {
        loop {
            let left = until.saturating_duration_since(Instant::now());
            let Some((stream, decoder)) = &mut self.link else {
                std::thread::sleep(left.min(RECONNECT_INTERVAL));
                self.link = open(&self.path).ok();
                match self.link {
                    Some(_) => return Heard::Back,
                    None if left.is_zero() => return Heard::Nothing,
                    None => continue,
                }
            };
            match decoder.next_event() {
                Ok(Some(event)) => return Heard::Event(event),
                Ok(None) => {}
                Err(error) => {
                    log::error!("Could not read the event bus: {error}");
                    break;
                }
            }
            // A time-out of zero would mean none.
            let timeout = Some(left.max(Duration::from_micros(1)));
            match stream.set_read_timeout(timeout).and_then(|()| stream.read(&mut self.chunk)).map_err(|e| e.kind()) {
                Ok(length @ 1..) => decoder.feed(&self.chunk[..length]),
                Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock) => return Heard::Nothing,
                _ => break,
            }
        }
        self.link = None;
        Heard::Lost
    }
}

fn open(path: &Path) -> Result<(UnixStream, Decoder)> {
    Ok((UnixStream::connect(path).on(path)?, Decoder::new(MAX_EVENT_BYTES)))
}
