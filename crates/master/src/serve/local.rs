//! The event bus's two Unix sockets. The kernel says who is at the other end.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rocksalt_core::{IoContext, Result};
use rocksalt_host::accounts;
use rocksalt_wire::events::Decoder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::fanout::Queue;
use crate::{Master, operators};

const MAX_EVENT_BYTES: usize = 64 << 20;
/// A listener that is cut off may read what it has queued, but to stall this long is to give that memory back.
const STALL: Duration = Duration::from_secs(10);

/// Removes the sockets when dropped.
pub struct Sockets([PathBuf; 3]);

impl Drop for Sockets {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

pub fn serve(master: &Arc<Master>) -> Result<Sockets> {
    let folder = master.config.path("sock_dir");
    // Salt's clients look for the third to tell that a master runs, and never connect to it.
    let sockets =
        Sockets(["master_event_pub.ipc", "master_event_pull.ipc", "publish_pull.ipc"].map(|name| folder.join(name)));
    let [listeners, firers, sign] = &sockets.0;
    bind(sign, 0o600)?;
    let open_to_users = master.config.flag("publisher_acl") || master.config.flag("external_auth");
    tokio::spawn(accept(
        bind(listeners, if open_to_users { 0o666 } else { 0o600 })?,
        Arc::clone(master),
        |master, stream, uid| {
            let user = accounts::user_with_id(uid).map(|user| user.name).filter(|name| {
                master.config.flag("external_auth") || !operators::rules_of(&master.config, name).is_empty()
            });
            if is_trusted(uid) || user.is_some() {
                tokio::spawn(tell(stream, master.bus.listen(user.filter(|_| !is_trusted(uid))), STALL));
            }
        },
    ));
    tokio::spawn(accept(bind(firers, 0o600)?, Arc::clone(master), |master, stream, uid| {
        if is_trusted(uid) {
            tokio::spawn(hear(stream, Arc::clone(master)));
        }
    }));
    Ok(sockets)
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == nix::unistd::geteuid().as_raw()
}

fn bind(path: &Path, mode: u32) -> Result<UnixListener> {
    let _ = fs::remove_file(path);
    let listener = UnixListener::bind(path).on(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode)).map(|()| listener).on(path)
}

async fn accept(listener: UnixListener, master: Arc<Master>, admit: impl Fn(&Arc<Master>, UnixStream, u32)) {
    loop {
        match listener.accept().await.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream))) {
            Ok((uid, stream)) => admit(&master, stream, uid),
            Err(error) => {
                log::error!("Could not accept a connection to the event bus: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn tell(mut stream: UnixStream, mut events: Queue, stall: Duration) -> io::Result<()> {
    loop {
        let event = tokio::select! {
            // A listener sends nothing, so this is its leaving.
            _ = stream.read_u8() => return Ok(()),
            event = events.next() => event.ok_or(io::ErrorKind::QuotaExceeded)?,
        };
        let mut writing = std::pin::pin!(stream.write_all(&event));
        loop {
            match tokio::time::timeout(stall, &mut writing).await {
                Ok(written) => break written?,
                Err(_) if events.is_cut_off() => return Err(io::ErrorKind::QuotaExceeded.into()),
                Err(_) => {}
            }
        }
    }
}

async fn hear(mut stream: UnixStream, master: Arc<Master>) -> Result<()> {
    let (mut decoder, mut chunk) = (Decoder::new(MAX_EVENT_BYTES), vec![0; 16 << 10]);
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        decoder.feed(&chunk[..length]);
        while let Some(event) = decoder.next_event().inspect_err(|error| log::warn!("An event is refused: {error}"))? {
            master.bus.pass_on(&event, None);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;
    use crate::fanout::Fanout;

    #[tokio::test]
    async fn a_listener_that_never_reads_holds_no_events_once_it_is_cut_off() {
        let (listeners, (ours, _theirs)) = (Fanout::default(), UnixStream::pair().unwrap());
        let event: Arc<[u8]> = vec![0; 16 << 20].into();
        let mut telling = Box::pin(tell(ours, listeners.join(()), Duration::from_millis(1)));
        listeners.send(|()| true, || Arc::clone(&event));
        assert!(timeout(Duration::from_millis(50), &mut telling).await.is_err());
        (0..17).for_each(|_| listeners.send(|()| true, || Arc::clone(&event)));
        let ended = timeout(Duration::from_secs(30), telling).await.unwrap();
        assert_eq!((ended.unwrap_err().kind(), Arc::strong_count(&event)), (io::ErrorKind::QuotaExceeded, 1));
    }
}
