use rocksalt_core::{Config, Map, Result};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_wire::payload;

/// Is equal for a pillar on the master, and for the copy of it that a minion has. It is empty for one that failed.
pub fn pillar_digest(pillar: &Result<Map>) -> String {
    pillar.clone().map(|pillar| Algorithm::SHA256.hexdigest(&payload::pack(&pillar.into()))).unwrap_or_default()
}

/// Whether a function answers from the pillar that the minion daemon holds.
pub fn reads_held_pillar(function: &str) -> bool {
    matches!(function, "pillar.get" | "pillar.fetch" | "pillar.item" | "pillar.raw" | "pillar.keys")
}

/// What a job or `salt-call` asks the minion daemon to read again. The request is an empty file in the cache.
#[derive(Clone, Copy)]
pub enum Refresh {
    Grains,
    Pillar,
    /// With the next pillar, the master is to forget its cached one.
    PillarCache,
}

impl Refresh {
    fn file(self, config: &Config) -> std::path::PathBuf {
        config.path("cachedir").join(match self {
            Self::Grains => "rocksalt-refresh-grains",
            Self::Pillar => "rocksalt-refresh-pillar",
            Self::PillarCache => "rocksalt-refresh-pillar-cache",
        })
    }

    pub fn ask(self, config: &Config) -> Result<()> {
        rocksalt_host::files::create_dirs(&config.path("cachedir"))?;
        rocksalt_host::files::write_own(&self.file(config), b"")
    }

    /// Whether it has been asked for since the last call.
    pub fn take(self, config: &Config) -> bool {
        std::fs::remove_file(self.file(config)).is_ok()
    }
}
