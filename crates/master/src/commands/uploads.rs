//! `_file_recv`, which `cp.push` sends.

use std::fs::OpenOptions;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use rocksalt_core::{FromValue, IoContext, Map, Result};
use rocksalt_host::files;
use rocksalt_wire::payload::bytes_of;

use crate::Master;
use crate::sessions::Proven;

/// Writes one piece of a file into the sender's own folder. `false` if it is refused.
pub fn receive(master: &Master, sender: &Proven, load: &Map) -> Result<bool> {
    let refuse = |why: &str| {
        log::warn!("A file from {} is refused: {why}", sender.id());
        Ok(false)
    };
    if !master.config.flag("file_recv") {
        return refuse("file_recv is off");
    }
    let parts = load
        .get("path")
        .filter(|path| path.as_list().is_some())
        .and_then(Vec::<String>::from_value)
        .unwrap_or_default();
    if parts.is_empty() || parts.iter().any(|part| matches!(&**part, "" | "." | "..") || part.contains(['/', '\0'])) {
        return refuse("its path is not a list of plain names");
    }
    let (offset, data) =
        (load.get("loc").and_then(u64::from_value), load.get("data").and_then(bytes_of).unwrap_or_default());
    let limit = master.number("file_recv_max_size").saturating_mul(1 << 20);
    let Some(offset) = offset.filter(|offset| offset.saturating_add(data.len() as u64) <= limit) else {
        return refuse("it is larger than file_recv_max_size");
    };
    let folder = master.config.path("cachedir").join("minions").join(&**sender.id()).join("files");
    let path = folder.join(parts.join("/"));
    let write = || {
        files::create_private_dir(&folder)?;
        path.parent().map(files::create_dirs).transpose()?;
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create(true)
            .mode(0o644)
            .truncate(offset == 0)
            .custom_flags(nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK);
        options.open(&path).and_then(|file| file.write_all_at(data, offset)).on(&path)
    };
    write().map_or_else(|error| refuse(error.message()), |()| Ok(true))
}
