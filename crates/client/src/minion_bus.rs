//! The way to the event bus of the minion daemon on this machine.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rocksalt_core::{Config, IoContext, Result};
use rocksalt_pycompat::hashlib;
use rocksalt_wire::events::Event;

use crate::Bus;

pub struct MinionBus {
    pub for_listening: PathBuf,
    pub for_firing: PathBuf,
}

impl MinionBus {
    pub fn of(config: &Config) -> Result<Self> {
        let id = config.str("hash_id").unwrap_or(config.id());
        let digest = hashlib::hexdigest(config.str("hash_type").unwrap_or("sha256"), id.as_bytes())?;
        let socket = |end| config.path("sock_dir").join(format!("minion_event_{digest:.10}_{end}.ipc"));
        Ok(Self { for_listening: socket("pub"), for_firing: socket("pull") })
    }

    pub fn listen(&self) -> Result<Bus> {
        Bus::at(self.for_listening.clone())
    }

    pub fn fire(&self, event: &Event) -> Result<()> {
        let mut bus = UnixStream::connect(&self.for_firing).on(&self.for_firing)?;
        let sent =
            bus.set_write_timeout(Some(Duration::from_secs(5))).and_then(|()| bus.write_all(&event.with_length()));
        sent.on(&self.for_firing)
    }
}
