//! From the files' settings to `opts`.

use std::path::{Path, PathBuf};

use rocksalt_diagnostic::{Diagnostic, Span};
use rocksalt_pycompat::fnmatch;
use rocksalt_value::{Map, Value};

use super::{Config, Limits, read};
use crate::{Error, IoContext, Result, data};

const MINION_DEFAULTS: &str = include_str!("minion_defaults.yaml");
const MASTER_DEFAULTS: &str = include_str!("master_defaults.yaml");
const BELOW_ROOT_DIR: [&str; 10] = [
    "autosign_file",
    "autoreject_file",
    "autosign_grains_dir",
    "key_logfile",
    "pki_dir",
    "cachedir",
    "sock_dir",
    "extension_modules",
    "pidfile",
    "log_file",
];

impl Config {
    /// Reads the minion's config `file`, puts `overrides` on top, and asks `identify` if no `id` is set.
    pub fn of_minion(file: &Path, overrides: &Map, identify: impl FnOnce(&Config) -> Result<String>) -> Result<Self> {
        Self::load(MINION_DEFAULTS, file, overrides, identify)
    }

    /// The same for the master, whose id is by default the minion's with `_master` after it.
    pub fn of_master(file: &Path, overrides: &Map, identify: impl FnOnce(&Config) -> Result<String>) -> Result<Self> {
        let mut derived = false;
        let mut config = Self::load(MASTER_DEFAULTS, file, overrides, |config| {
            derived = true;
            identify(config)
        })?;
        let id = format!("{}{}", config.id(), if derived { "_master" } else { "" });
        config.insert("id", id);
        config.mask_store();
        if let Some(groups) = config.get("nodegroups").and_then(|groups| data::repack_dictlist(groups.as_list()?)) {
            config.insert("nodegroups", groups);
        }
        Ok(config)
    }

    fn load(
        defaults: &str,
        file: &Path,
        overrides: &Map,
        identify: impl FnOnce(&Config) -> Result<String>,
    ) -> Result<Self> {
        let defaults = rocksalt_yaml::load_str(defaults)?.as_map().cloned().unwrap_or_default();
        let mut given = read::with_includes(file, defaults.get("default_include").unwrap_or(&Value::None))?;
        let warnings = mistyped(&given, &defaults);
        given.update(overrides);
        let mut config = Self { warnings, ..defaults.into() };
        config.update(&given);
        config.insert("conf_file", file);
        config.limits = Limits::configured(&config)?;
        if let (Some(older), true) = (given.get("environment"), !config.flag("saltenv")) {
            config.insert("saltenv", older);
        }
        let id = match config.get("id").filter(|id| id.is_truthy()) {
            Some(id) => id.to_string(),
            None => identify(&config)?,
        };
        let id = if overrides.contains_key("id") { id } else { config.with_domain(id) };
        config.insert("id", id);
        config.settle_paths(&given)?;
        config.settle_roots("file_roots")?;
        config.settle_roots("pillar_roots")?;
        let hash_type = config.str("hash_type").unwrap_or_default().to_lowercase();
        config.insert("hash_type", hash_type);
        // These open the door to anyone, so only a true `True` counts.
        for key in ["open_mode", "auto_accept"] {
            let is_set = config.get(key).and_then(Value::as_bool) == Some(true);
            config.insert(key, is_set);
        }
        Ok(config)
    }

    /// Where a setting was written.
    pub fn span(&self, key: &str) -> Option<Span> {
        self.origin(key).map(|origin| origin.key.clone())
    }

    /// For a setting of Salt's that we can't honour.
    pub fn unsupported(&self, key: &str) -> crate::Error {
        crate::Error::unsupported(format!("the setting '{key}'")).at(self.span(key))
    }

    fn with_domain(&self, id: String) -> String {
        let complete =
            |domain: &&str| id.ends_with(domain) || id.ends_with('.') || id.parse::<std::net::Ipv4Addr>().is_ok();
        match self.str("append_domain").filter(|domain| !complete(domain)) {
            Some(domain) => format!("{id}.{domain}"),
            None => id,
        }
    }

    fn settle_paths(&mut self, given: &Map) -> Result<()> {
        if let Some(folder) = given.str("log_dir") {
            let path = Path::new(folder).join(given.str("log_file").or(self.str("__role")).unwrap_or_default());
            self.insert("log_file", path);
        }
        let per_minion = self.get("append_minionid_config_dirs").cloned().unwrap_or_default();
        for key in ["pki_dir", "cachedir", "extension_modules"] {
            if self.flag(key) && per_minion.one_or_many().contains(&key.into()) {
                let path = self.path(key).join(self.id());
                self.insert(key, path);
            }
        }
        if !self.flag("extension_modules") {
            let path = self.path("cachedir").join("extmods");
            self.insert("extension_modules", path);
        }
        // A socket's path is limited in length.
        if self.path("sock_dir").as_os_str().len() > self.path("cachedir").as_os_str().len() + 10 {
            let path = self.path("cachedir").join(".salt-unix");
            self.insert("sock_dir", path);
        }
        let root = self.root_dir()?;
        for key in BELOW_ROOT_DIR {
            let path = self.path(key);
            if self.str(key).is_some_and(|text| !text.is_empty() && !text.contains("://")) && !path.starts_with(&root) {
                self.insert(key, root.join(path.strip_prefix("/").unwrap_or(&path)));
            }
        }
        Ok(())
    }

    pub fn root_dir(&self) -> Result<PathBuf> {
        let root = self.str("root_dir").filter(|root| !root.is_empty()).unwrap_or("/");
        std::path::absolute(root).on(root)
    }

    /// Makes each environment's name a string, and expands the patterns among its folders.
    fn settle_roots(&mut self, key: &str) -> Result<()> {
        let malformed = |span: Option<Span>| -> Error {
            let message = format!("The {key} parameter is not properly formatted");
            Diagnostic::error("config", message)
                .at(span)
                .hint("give each environment a list: `base: [/srv/salt]`")
                .into()
        };
        let given = self.get(key).and_then(Value::as_map).ok_or_else(|| malformed(self.span(key)))?;
        let mut roots = Map::new();
        for (name, folders, origin) in given.with_origins() {
            if !folders.is_none() && folders.as_list().is_none() {
                return Err(malformed(origin.map(|origin| origin.value.clone())));
            }
            let folders = folders.one_or_many().iter().map(Value::to_string).flat_map(|folder| {
                if fnmatch::has_magic(&folder) { read::expand_glob(folder.as_ref()) } else { vec![folder.into()] }
            });
            roots.insert_at(name.to_string().into(), folders.collect(), origin.cloned());
        }
        let origin = self.origin(key).cloned();
        self.insert_at(key.into(), roots.into(), origin);
        Ok(())
    }
}

/// Settings whose values can't mean what was intended, such as `test: 'False'`, which is true.
fn mistyped(given: &Map, defaults: &Map) -> Vec<Diagnostic> {
    let suspects = given.with_origins().filter_map(|(key, value, origin)| {
        let wanted = defaults.get(key)?;
        let reads_as_flag = |text: &str| ["true", "false", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
        let wrong = match (wanted, value) {
            (Value::Bool(_), Value::Str(text)) => reads_as_flag(text),
            (Value::Map(_), Value::List(_)) => key != "nodegroups",
            (Value::List(_), Value::Map(_)) => key != "decrypt_pillar",
            (Value::Int(_), Value::Str(text)) => text.parse::<f64>().is_err(),
            _ => false,
        };
        let (found, wanted) = (value.type_name(), wanted.type_name());
        let message = || format!("Config option '{key}' has an invalid type of {found}, a {wanted} is required");
        wrong.then(|| Diagnostic::warning("config-type", message()).at(origin.map(|origin| origin.value.clone())))
    });
    suspects.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Config> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("minion.d")).unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Config::of_minion(&folder.path().join("minion"), &Map::new(), |_| Ok("guessed".into()))
    }

    #[test]
    fn paths_move_below_root_dir() {
        let config = load(&[("minion", "root_dir: /opt/m\ncachedir: /cache\npki_dir: /opt/m/pki")]).unwrap();
        assert_eq!(config.path("cachedir"), Path::new("/opt/m/cache"));
        assert_eq!(config.path("pki_dir"), Path::new("/opt/m/pki"));
    }

    #[test]
    fn included_files_merge_with_each_other_and_replace_the_main_one() {
        let files = [("minion", "a: [0]"), ("minion.d/1.conf", "a: [1]"), ("minion.d/2.conf", "\u{feff}a: [2]\r\n")];
        assert_eq!(load(&files).unwrap().get("a").unwrap().to_string(), "[1, 2]");
    }

    #[test]
    fn a_scheduled_job_replaces_one_of_its_name() {
        let files = [
            ("minion.d/1.conf", "schedule: {a: {args: [1]}, b: 0}"),
            ("minion.d/2.conf", "schedule: {a: {args: [2]}}"),
        ];
        assert_eq!(load(&files).unwrap().get("schedule").unwrap().to_string(), "{'a': {'args': [2]}, 'b': 0}");
    }

    #[test]
    fn a_broken_include_is_an_error_with_its_place() {
        let error = load(&[("minion.d/1.conf", "a: 1\nb: c: d\n")]).err().unwrap();
        assert!(error.diagnostic().span.as_ref().unwrap().to_string().ends_with("1.conf:2:5"));
    }

    #[test]
    fn a_circle_of_includes_is_an_error() {
        let error = load(&[("minion", "include: other"), ("other", "include: other")]).err().unwrap();
        assert!(error.message().contains("includes itself"));
    }

    #[test]
    fn limits_are_set_by_name() {
        assert_eq!(load(&[("minion", "rocksalt_limits: {nesting: 9}")]).unwrap().limits.nesting, 9);
        assert!(load(&[("minion", "rocksalt_limits: {nestin: 9}")]).is_err());
    }
}
