//! Detects this machine's grains, and changes the static ones.

use rocksalt_core::{Config, Map, Module, Result, Value, map, version};

pub static MODULES: &[&Module] = &[];

/// This machine's grains, with the static ones on top.
pub struct Grains(Map);

impl Grains {
    pub fn load(config: &Config) -> Result<Self> {
        let mut grains = map! { "id" => config.id(), "saltversion" => version::SALT, "kernel" => "Linux" };
        grains.update(&rocksalt_core::config::read_file(&config.path("conf_file").with_file_name("grains"))?);
        grains.update(&config.get("grains").and_then(Value::as_map).cloned().unwrap_or_default());
        Ok(Self(grains))
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).cloned()
    }

    pub fn all(&self) -> Map {
        self.0.clone()
    }
}

/// The name that Salt would choose for a minion that has no id yet.
pub fn guess_minion_id() -> String {
    nix::unistd::gethostname().map_or("localhost".into(), |name| name.to_string_lossy().into_owned())
}
