use rocksalt_core::{Config, IoContext, Result};

/// What a job or `salt-call` asks the minion daemon to read again. The request is an empty file in the cache.
#[derive(Clone, Copy)]
pub enum Refresh {
    Grains,
    Pillar,
}

impl Refresh {
    fn file(self, config: &Config) -> std::path::PathBuf {
        config.path("cachedir").join(match self {
            Self::Grains => "rocksalt-refresh-grains",
            Self::Pillar => "rocksalt-refresh-pillar",
        })
    }

    pub fn ask(self, config: &Config) -> Result<()> {
        rocksalt_host::files::create_dirs(&config.path("cachedir"))?;
        std::fs::write(self.file(config), "").on(self.file(config))
    }

    /// Whether it has been asked for since the last call.
    pub fn take(self, config: &Config) -> bool {
        std::fs::remove_file(self.file(config)).is_ok()
    }
}
