//! When a state started, and how long it took.

use std::path::Path;
use std::time::Instant;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use rocksalt_core::Map;
use rocksalt_host::environment;

#[derive(Clone)]
pub struct Clock(TimeZone);

pub struct Started {
    pub time: Time,
    instant: Instant,
}

impl Clock {
    /// Asking for the system's zone lists the whole zone database, so that is left for when its file is not found.
    pub fn local() -> Self {
        let folder = environment::get("TZDIR").unwrap_or_else(|| "/usr/share/zoneinfo".into());
        let file = environment::get("TZ").map_or_else(|| "/etc/localtime".into(), |name| Path::new(&folder).join(name));
        let rules = std::fs::read(file).ok();
        Self(rules.and_then(|rules| TimeZone::tzif("Local", &rules).ok()).unwrap_or_else(TimeZone::system))
    }

    pub fn start(&self) -> Started {
        Started { time: self.0.to_datetime(Timestamp::now()).time(), instant: Instant::now() }
    }
}

impl Started {
    pub fn stamp(&self, ret: &mut Map) {
        ret.insert(shared!("start_time"), format!("{:.6}", self.time));
        ret.insert(shared!("duration"), self.instant.elapsed().as_micros() as f64 / 1000.0);
    }
}
