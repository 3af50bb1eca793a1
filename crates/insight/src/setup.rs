//! From the command line to the configs that the commands work with.

use std::path::{Path, PathBuf};

use rocksalt_core::{Config, ErrorKind, Map, Result, map};

use crate::minions::{self, Listed, Minion};
use crate::world::Fleet;

/// What a master tells its minions of the state tree, and what decides how it serves it.
const TREE_SETTINGS: &[&str] = &[
    "default_top",
    "env_order",
    "ext_pillar",
    "file_ignore_glob",
    "file_ignore_regex",
    "file_roots",
    "fileserver_backend",
    "fileserver_followsymlinks",
    "fileserver_ignoresymlinks",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "master_tops",
    "nodegroups",
    "pillar_includes_override_sls",
    "pillar_merge_lists",
    "pillar_roots",
    "pillar_source_merging_strategy",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

/// What the command line says.
pub struct Setup {
    /// These go over the config files, whose folder is `config_dir`.
    pub settings: Map,
    pub file_roots: Vec<PathBuf>,
    pub pillar_roots: Vec<PathBuf>,
    pub minions: Option<PathBuf>,
    pub answers: Option<PathBuf>,
    pub unmask: bool,
    pub only_this_machine: bool,
}

type Loader = fn(&Path, &Map) -> Result<Config>;

/// An id that needs no guessing, for a config that stands for many minions.
fn any_id(_: &Config) -> Result<String> {
    Ok("described".into())
}

impl Setup {
    fn file(&self, name: &str) -> PathBuf {
        Path::new(self.settings.str("config_dir").unwrap_or_default()).join(name)
    }

    pub(crate) fn has_master_config(&self) -> bool {
        self.file("master").exists() || !rocksalt_core::config::expand_glob(&self.file("master.d/*.conf")).is_empty()
    }

    /// A checkout is checked without the config, for a user who may not read that.
    fn read(&self, name: &str, load: Loader) -> Result<Config> {
        match load(&self.file(name), &self.settings) {
            Err(error)
                if error.kind() == ErrorKind::Exception("PermissionError")
                    && !self.file_roots.is_empty()
                    && !self.only_this_machine =>
            {
                load(Path::new("/dev/null"), &self.settings)
            }
            loaded => loaded,
        }
    }

    pub(crate) fn master(&self) -> Result<Option<Config>> {
        let load: Loader = |file, settings| Config::of_master(file, settings, any_id);
        (!self.only_this_machine).then(|| self.read("master", load)).transpose()
    }

    pub(crate) fn fleet(&self, master: Option<&Config>) -> Result<(Fleet, Listed)> {
        if let Some(file) = &self.minions {
            return Ok((Fleet::Listed, minions::read(file)?));
        }
        let cached = master.map(rocksalt_store::peek_at_grains).transpose();
        let cached = cached.map_err(|error| error.hint("--minions FILE works without the master's cache"))?;
        let minions: Vec<_> = cached.into_iter().flatten().map(|(id, grains)| Minion::described(&id, grains)).collect();
        Ok((
            if minions.is_empty() { Fleet::ThisMachine } else { Fleet::Cached },
            Listed { minions, absent: Vec::new() },
        ))
    }

    pub(crate) fn this_minion(&self) -> Result<Config> {
        // Only a minion keeps the id that it has guessed.
        let identify = |config: &Config| {
            let mut onlooker = config.clone();
            onlooker.remove("__role");
            rocksalt_runtime::minion_id(&onlooker)
        };
        let mut config = match Config::of_minion(&self.file("minion"), &self.settings, identify) {
            Err(error) if error.kind() == ErrorKind::Exception("PermissionError") => {
                return Err(error.hint("--minions FILE with --file-root DIR works without this machine's config"));
            }
            loaded => loaded?,
        };
        config.insert("__cli", "salt-call");
        Ok(config)
    }

    pub(crate) fn masterless_minion(&self) -> Result<Config> {
        let mut config = self.read("minion", |file, settings| Config::of_minion(file, settings, any_id))?;
        config.update(&map! { "grains" => Map::new(), "__cli" => "salt-call" });
        Ok(config)
    }

    pub(crate) fn minion_of(&self, master: &Config) -> Result<Config> {
        let mut config = Config::of_minion(Path::new("/dev/null"), &self.settings, any_id)?;
        let mut told = Map::clone(master);
        told.retain(|key, _| {
            key.as_str().is_some_and(|key| TREE_SETTINGS.contains(&key) || key.starts_with("rocksalt_"))
        });
        config.update(&told);
        config
            .update(&map! { "conf_file" => "/etc/salt/minion", "config_dir" => "/etc/salt", "__cli" => "salt-minion" });
        config.limits = master.limits;
        Ok(config)
    }
}
