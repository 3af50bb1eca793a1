//! Where the `log_file` setting sends the log.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::net::UdpSocket;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rocksalt_core::logging::Level;
use rocksalt_plugins::facility_code;

/// A file, or syslog as `file:///dev/log` or `udp://host:port`, with `/LOG_DAEMON` or the like after it.
pub enum Sink {
    File(PathBuf, Mutex<File>),
    Local(UnixDatagram, PathBuf, u8),
    Remote(UdpSocket, u8),
}

impl Sink {
    pub fn open(destination: &str) -> io::Result<Self> {
        let Some((scheme, address)) = destination.split_once("://") else {
            if let Some(folder) = Path::new(destination).parent() {
                DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
            }
            return Ok(Self::File(destination.into(), append_to(destination.as_ref())?.into()));
        };
        let (address, facility) = address.rsplit_once("/LOG_").unwrap_or((address, "USER"));
        let facility = facility_code(facility).ok_or_else(|| io::Error::other("unknown syslog facility"))?;
        match scheme {
            "file" => UnixDatagram::unbound()
                .and_then(|socket| socket.connect(address).map(|()| Self::Local(socket, address.into(), facility))),
            "udp" => {
                let address = if address.contains(':') { address.to_owned() } else { format!("{address}:514") };
                let socket = UdpSocket::bind(if address.starts_with('[') { "[::]:0" } else { "0.0.0.0:0" })?;
                socket.connect(address).map(|()| Self::Remote(socket, facility))
            }
            _ => Err(io::Error::other("rocksalt logs to a path, to file:// or to udp://")),
        }
    }

    pub fn write(&self, level: Level, line: &str) -> io::Result<()> {
        let severity = match level {
            Level::Critical | Level::Quiet => 2,
            Level::Error => 3,
            Level::Warning => 4,
            Level::Info => 6,
            _ => 7,
        };
        let datagram = |facility: &u8| format!("<{}>{line}\0", facility * 8 + severity);
        match self {
            Self::File(path, file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                // After a rotation the name is another file's, or none's.
                let inode = |found: io::Result<Metadata>| found.ok().map(|found| found.ino());
                if inode(path.metadata()) != inode(file.metadata())
                    && let Ok(fresh) = append_to(path)
                {
                    *file = fresh;
                }
                file.write_all(format!("{line}\n").as_bytes())
            }
            // By its path, since a syslog daemon that restarts makes a new socket.
            Self::Local(socket, path, facility) => socket.send_to(datagram(facility).as_bytes(), path).map(drop),
            Self::Remote(socket, facility) => socket.send(datagram(facility).as_bytes()).map(drop),
        }
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o640).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_reaches_a_syslog_that_has_restarted() {
        let path = std::env::temp_dir().join(format!("rocksalt-syslog-{}", std::process::id()));
        let first = UnixDatagram::bind(&path).unwrap();
        let sink = Sink::open(&format!("file://{}/LOG_DAEMON", path.display())).unwrap();
        drop(first);
        std::fs::remove_file(&path).unwrap();
        let second = UnixDatagram::bind(&path).unwrap();
        let written = sink.write(Level::Error, "hello");
        std::fs::remove_file(&path).unwrap();
        written.unwrap();
        let mut heard = [0; 16];
        let length = second.recv(&mut heard).unwrap();
        assert_eq!(&heard[..length], b"<27>hello\0");
    }
}
