//! The minion's event bus: Salt's two Unix sockets, served by one thread that never waits for a peer.

use std::collections::VecDeque;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{getsockopt, sockopt};
use rocksalt_client::MinionBus;
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Config, Error, IoContext, Result};
use rocksalt_wire::events::{Decoder, Event};

const MAX_EVENT_BYTES: usize = 16 << 20;
/// A listener this far behind is cut off. Listeners share their events, so this also bounds them all together.
const MAX_UNREAD_BYTES: usize = 32 << 20;
/// On each socket.
const MAX_CONNECTIONS: usize = 200;
/// The daemon's own events. Whoever fires one more waits for the bus's thread.
const MAX_WAITING: usize = 16;

/// For the daemon's other threads. `None` if the sockets could not be made.
#[derive(Clone)]
pub struct Bus(Option<(SyncSender<Event>, Arc<UnixStream>)>);

pub struct Sockets {
    for_listeners: UnixListener,
    for_firers: UnixListener,
    own_events: Receiver<Event>,
    /// Gets a byte after each of those.
    alarm: UnixStream,
}

impl Bus {
    pub fn open(config: &Config) -> (Self, Result<Sockets>) {
        let open = || {
            if config.str("ipc_mode").is_some_and(|mode| mode != "ipc") {
                return Err(Error::unsupported("an `ipc_mode` other than `ipc`"));
            }
            let (paths, (sender, own_events)) = (MinionBus::of(config)?, mpsc::sync_channel(MAX_WAITING));
            let (alarm, waker) = UnixStream::pair().on("a pair of sockets")?;
            alarm.set_nonblocking(true).and_then(|()| waker.set_nonblocking(true)).on("a pair of sockets")?;
            let (for_listeners, for_firers) = (bind(&paths.for_listening)?, bind(&paths.for_firing)?);
            Ok(((sender, Arc::new(waker)), Sockets { for_listeners, for_firers, own_events, alarm }))
        };
        match open() {
            Ok((inlet, sockets)) => (Self(Some(inlet)), Ok(sockets)),
            Err(error) => (Self(None), Err(error)),
        }
    }

    /// Tells the listeners. Not for the bus's own thread.
    pub fn fire(&self, event: Event) {
        if let Some((sender, waker)) = &self.0 {
            _ = sender.send(event);
            _ = (&**waker).write(&[0]);
        }
    }
}

fn bind(path: &Path) -> Result<UnixListener> {
    _ = fs::remove_file(path);
    let socket = UnixListener::bind(path).on(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o600)).and_then(|()| socket.set_nonblocking(true)).on(path)?;
    Ok(socket)
}

/// The connections that wait, as far as there is room. The kernel says who is at the other end.
fn accept(socket: &UnixListener, present: usize) -> Vec<UnixStream> {
    let mut streams = Vec::new();
    loop {
        match socket.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return streams,
            Err(error) => {
                log::error!("Could not accept a connection to the event bus: {error}");
                std::thread::sleep(Duration::from_secs(1));
                return streams;
            }
            Ok(_) if present + streams.len() >= MAX_CONNECTIONS => {
                log::error!("The event bus has {MAX_CONNECTIONS} connections, and refuses another");
            }
            Ok((stream, _)) => {
                let uid = getsockopt(&stream, sockopt::PeerCredentials).map(|peer| peer.uid());
                let is_trusted = uid.is_ok_and(|uid| uid == 0 || uid == nix::unistd::geteuid().as_raw());
                streams.extend((is_trusted && stream.set_nonblocking(true).is_ok()).then_some(stream));
            }
        }
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

struct Listener {
    stream: UnixStream,
    unread: VecDeque<Rc<[u8]>>,
    /// Of the first of those.
    written: usize,
    unread_bytes: usize,
}

impl Listener {
    /// Writes what the socket takes. Says whether the listener stays.
    fn catch_up(&mut self) -> bool {
        while let Some(event) = self.unread.front() {
            match self.stream.write(&event[self.written..]) {
                Ok(length) => (self.written, self.unread_bytes) = (self.written + length, self.unread_bytes - length),
                Err(error) if is_passing(&error) => break,
                Err(_) => return false,
            }
            if self.written == event.len() {
                self.unread.pop_front();
                self.written = 0;
            }
        }
        if self.unread_bytes > MAX_UNREAD_BYTES {
            log::warn!("A listener on the event bus is cut off, since it is over {MAX_UNREAD_BYTES} bytes behind");
            return false;
        }
        // A listener sends nothing, so anything else is its leaving.
        self.stream.read(&mut [0]).is_err_and(|error| is_passing(&error))
    }
}

struct Firer(UnixStream, Decoder);

impl Firer {
    /// Reads once, so that none starves another. Says whether the connection stays.
    fn read(&mut self, events: &mut Vec<Event>) -> bool {
        let mut chunk = [0; 16 << 10];
        match self.0.read(&mut chunk) {
            Ok(0) => return false,
            Ok(length) => self.1.feed(&chunk[..length]),
            Err(error) => return is_passing(&error),
        }
        loop {
            match self.1.next_event() {
                Ok(Some(event)) => events.push(event),
                Ok(None) => return true,
                Err(error) => {
                    log::warn!("An event is refused: {error}");
                    return false;
                }
            }
        }
    }
}

impl Sockets {
    /// `hear` is told of each event from outside, and may give an answer.
    pub fn serve(self, hear: impl Fn(&Event) -> Option<Event> + Send + 'static) -> Result<()> {
        let thread = std::thread::Builder::new().name("event bus".into()).stack_size(STACK_BYTES);
        thread.spawn(move || self.run(hear)).map(drop).on("the event bus's thread")
    }

    fn run(self, hear: impl Fn(&Event) -> Option<Event>) {
        let (mut listeners, mut firers) = (Vec::new(), Vec::new());
        loop {
            self.wait(&listeners, &firers);
            let newcomers = accept(&self.for_firers, firers.len()).into_iter();
            firers.extend(newcomers.map(|stream| Firer(stream, Decoder::new(MAX_EVENT_BYTES))));
            let mut events = Vec::new();
            firers.retain_mut(|firer| firer.read(&mut events));
            let answers: Vec<_> = events.iter().filter_map(&hear).collect();
            _ = (&self.alarm).read(&mut [0; 256]);
            events.extend(answers.into_iter().chain(self.own_events.try_iter().take(MAX_WAITING)));
            // Only now, so that whoever listened and then asked is sure of the answer.
            let newcomers = accept(&self.for_listeners, listeners.len()).into_iter();
            listeners.extend(newcomers.map(|stream| Listener {
                stream,
                unread: VecDeque::new(),
                written: 0,
                unread_bytes: 0,
            }));
            for event in events.iter().take_while(|_| !listeners.is_empty()).map(Event::bare).collect::<Vec<_>>() {
                let event: Rc<[u8]> = event.into();
                for listener in &mut listeners {
                    listener.unread_bytes += event.len();
                    listener.unread.push_back(Rc::clone(&event));
                }
            }
            listeners.retain_mut(Listener::catch_up);
        }
    }

    fn wait(&self, listeners: &[Listener], firers: &[Firer]) {
        let sockets = [self.for_listeners.as_fd(), self.for_firers.as_fd(), self.alarm.as_fd()].into_iter();
        let readable = sockets.chain(firers.iter().map(|firer| firer.0.as_fd()));
        let mut all: Vec<_> = readable.map(|socket| PollFd::new(socket, PollFlags::POLLIN)).collect();
        all.extend(listeners.iter().map(|listener| {
            let writable = if listener.unread.is_empty() { PollFlags::empty() } else { PollFlags::POLLOUT };
            PollFd::new(listener.stream.as_fd(), PollFlags::POLLIN | writable)
        }));
        // A signal only makes for a turn with nothing to do.
        _ = poll(&mut all, PollTimeout::NONE);
    }
}
