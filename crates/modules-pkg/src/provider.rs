//! The boundary between the states and a package manager.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rocksalt_core::{Args, Dispatch, Error, FromValue, Map, Result, Value, map};

use crate::apt::{self, Apt};
use crate::package::Package;

/// Package names, each with a version.
pub type Versions = BTreeMap<String, String>;

pub fn detect(cx: &dyn Dispatch) -> Result<Box<dyn Provider + '_>> {
    match unavailable(cx) {
        None => Ok(Box::new(Apt::new(cx))),
        Some(reason) => Err(Error::command(reason)),
    }
}

pub fn unavailable(cx: &dyn Dispatch) -> Option<String> {
    apt::unavailable(cx)
}

pub trait Provider: Repositories {
    /// What is on the machine at this moment. Cheap while nothing changes.
    fn inventory(&self) -> Result<Rc<Inventory>>;

    /// The name as the inventory has it, without a needless architecture.
    fn normalize<'n>(&self, name: &'n str) -> &'n str;

    /// `None` if one of the two is no version.
    fn compare(&self, left: &str, right: &str) -> Option<Ordering>;

    /// Updates the index, unless it is younger than this many seconds.
    fn refresh(&self, cache_valid_time: f64) -> Result<()>;

    /// The version that would be installed, for each name that the index knows. Empty if there is none.
    fn candidates(&self, names: &[&str], fromrepo: Option<&str>) -> Result<Versions>;

    /// The versions in the index, newest first, of each `name` or `name=version`.
    fn available(&self, names: &[String]) -> Result<BTreeMap<String, Vec<String>>>;

    fn inspect(&self, file: &Path) -> Result<PackageFile>;

    fn downloaded(&self, root: &Path) -> Result<Vec<PackageFile>>;

    /// Returns the changes. So does an error, in its info.
    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map>;

    fn uninstall(&self, removal: Removal, names: &[&str], env: &Value) -> Result<Map>;

    fn upgrades(&self, options: &UpgradeOptions) -> Result<Map>;

    fn upgrade(&self, options: &UpgradeOptions) -> Result<Map>;

    /// Marks a package with [`HOLD`] or [`INSTALL`].
    fn select(&self, name: &str, selection: &str) -> Result<()>;

    /// The candidates that are not installed yet, under the names as given.
    fn newer(&self, names: &[&str], fromrepo: Option<&str>) -> Result<Versions> {
        let (inventory, candidates) = (self.inventory()?, self.candidates(names, fromrepo)?);
        let newer = |name: &&str| {
            let candidate = candidates.get(self.normalize(name)).filter(|version| !version.is_empty())?;
            let installed = inventory.installed.get(self.normalize(name));
            let is_current =
                installed.and_then(|version| self.compare(version, candidate)).is_some_and(Ordering::is_ge);
            (!is_current).then(|| (name.to_string(), candidate.clone()))
        };
        Ok(names.iter().filter_map(newer).collect())
    }
}

/// What `pkgrepo` needs. Each package manager has its own `settings`.
pub trait Repositories {
    fn is_repo_setting(&self, key: &str) -> bool;

    fn survey_repo(&self, repo: &str, settings: &Map) -> Result<RepoSurvey>;

    /// Returns the repository as it is afterwards.
    fn configure_repo(&self, repo: &str, settings: &Map) -> Result<Map>;

    fn has_repo(&self, repo: &str, settings: &Map) -> Result<bool>;

    fn remove_repo(&self, repo: &str, settings: &Map) -> Result<()>;

    /// Returns the key's id.
    fn remove_repo_key(&self, repo: &str, settings: &Map) -> Result<Value>;
}

#[derive(Default)]
pub struct RepoSurvey {
    /// Empty if there is no such repository yet.
    pub current: Map,
    /// The fields that count as changes.
    pub wanted: Map,
    pub is_settled: bool,
}

pub const HOLD: &str = "hold";
pub const INSTALL: &str = "install";

#[derive(Default)]
pub struct Inventory {
    pub installed: Versions,
    /// Gone, but for their configuration files.
    pub removed: Versions,
    /// Those of `installed` that are marked to be purged.
    pub purge_desired: Versions,
    /// What is wanted of each package, such as [`HOLD`].
    pub selections: BTreeMap<String, String>,
}

impl Inventory {
    pub fn held(&self) -> impl Iterator<Item = &str> {
        self.selections.iter().filter(|(_, selection)| *selection == HOLD).map(|(name, _)| name.as_str())
    }

    pub fn is_held(&self, name: &str) -> bool {
        self.selections.get(name).is_some_and(|selection| selection == HOLD)
    }
}

pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

pub fn version_of<'v>(versions: &'v Versions, name: &str) -> &'v str {
    versions.get(name).map_or("", String::as_str)
}

/// Each package whose version differs, with `old` and `new`.
pub fn changes(old: &Versions, new: &Versions) -> Map {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    names.into_iter().map(|name| (name, change(version_of(old, name), version_of(new, name)))).collect()
}

pub struct PackageFile {
    pub path: PathBuf,
    pub name: String,
    pub version: String,
    pub arch: String,
}

/// What to install.
pub struct Order<'a> {
    pub packages: &'a [Package],
    pub saltenv: &'a str,
    pub refresh: bool,
    pub reinstall: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    Remove,
    Purge,
}

impl Removal {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Purge => "purge",
        }
    }
}

/// A flag that does nothing only when it is left out: `None` is false.
#[derive(Clone, Copy, Default)]
pub struct Switch(pub Option<bool>);

impl FromValue for Switch {
    const EXPECTED: &'static str = bool::EXPECTED;

    fn from_value(value: &Value) -> Option<Self> {
        Some(Self(Some(value.is_truthy())))
    }
}

#[derive(Args, Clone)]
pub struct InstallOptions {
    /// The release to install from.
    pub fromrepo: Option<String>,
    /// Accept packages that are not signed.
    #[arg(default)]
    pub skip_verify: bool,
    /// A file of answers to the packages' questions.
    pub debconf: Option<String>,
    /// Another name for `fromrepo`.
    #[arg(keyword)]
    pub repo: Option<String>,
    /// Skip the refresh if the index is younger than this many seconds.
    #[arg(keyword, default)]
    pub cache_valid_time: f64,
    #[arg(keyword, default)]
    pub downloadonly: bool,
    /// By default an epoch counts only where the wanted version has one, or has `<` or `>`.
    #[arg(keyword)]
    pub ignore_epoch: Option<bool>,
    /// Drop this machine's own architecture from names.
    #[arg(keyword, default = true)]
    pub normalize: bool,
    #[arg(keyword, default)]
    pub install_recommends: Switch,
    /// Leave out the packages that are not installed.
    #[arg(keyword, default)]
    pub only_upgrade: bool,
    #[arg(keyword, default)]
    pub force_yes: bool,
    /// Take the package's configuration files over changed ones.
    #[arg(keyword, default)]
    pub force_conf_new: bool,
    /// Environment variables for the package manager.
    #[arg(keyword, default)]
    pub env: Value,
    /// Seconds after which the package manager is ended.
    #[arg(keyword)]
    pub timeout: Option<f64>,
    #[arg(keyword, default = true)]
    pub verify_ssl: bool,
    /// No effect with apt.
    #[arg(keyword, default)]
    pub _update_holds: bool,
    /// No effect with apt.
    #[arg(keyword, default)]
    pub _resolve_capabilities: bool,
    /// No effect with apt.
    #[arg(keyword, default)]
    pub _skip_suggestions: bool,
}

impl InstallOptions {
    pub fn release(&self) -> Option<&str> {
        given(&self.fromrepo).or(given(&self.repo))
    }
}

#[derive(Args)]
pub struct UpgradeOptions {
    /// Also add and remove packages where that is needed. On for listing and off for upgrading, by default.
    pub dist_upgrade: Option<bool>,
    /// The release whose upgrades are listed.
    #[arg(keyword)]
    pub fromrepo: Option<String>,
    #[arg(keyword, default)]
    pub cache_valid_time: f64,
    #[arg(keyword, default)]
    pub force_conf_new: bool,
    #[arg(keyword, default)]
    pub force_yes: bool,
    #[arg(keyword, default)]
    pub skip_verify: bool,
    #[arg(keyword, default)]
    pub download_only: bool,
    #[arg(keyword, default)]
    pub downloadonly: bool,
    #[arg(keyword, default)]
    pub allow_downgrades: bool,
}

/// The text of an argument, unless it is missing or empty.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
