//! The boundary between the states and a package manager.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use rocksalt_core::{Dispatch, Error, Map, Result, Value};

use crate::apk::Apk;
use crate::apt::Apt;
use crate::call::Call;
use crate::failure::{unless_errors, upgrade_failed};
use crate::family::Family;
use crate::holds::Holds;
use crate::inventory::{Inventory, PackageFile, Versions, changes};
use crate::options::{InstallOptions, RepoOptions, UpgradeOptions};
use crate::package::Package;
use crate::pacman::Pacman;
use crate::yum::Yum;
use crate::zypper::Zypper;

pub fn family(cx: &dyn Dispatch) -> Result<Family> {
    Family::of(cx).map_err(Error::command)
}

pub fn detect(cx: &dyn Dispatch) -> Result<Box<dyn Provider + '_>> {
    Ok(match family(cx)? {
        Family::Apt => Box::new(Apt::new(cx)),
        Family::Yum => Box::new(Yum::new(cx)),
        Family::Zypper => Box::new(Zypper::new(cx)),
        Family::Pacman => Box::new(Pacman { cx }),
        Family::Apk => Box::new(Apk { cx }),
    })
}

pub fn repositories(cx: &dyn Dispatch) -> Result<Box<dyn Repositories + '_>> {
    Ok(match family(cx)? {
        Family::Apt => Box::new(Apt::new(cx)),
        Family::Yum => Box::new(Yum::new(cx)),
        Family::Zypper => Box::new(Zypper::new(cx)),
        Family::Pacman | Family::Apk => return Err(Error::failed("Repo management not implemented on this platform")),
    })
}

pub fn unavailable(cx: &dyn Dispatch) -> Option<String> {
    Family::of(cx).err()
}

pub trait Provider {
    /// What is on the machine at this moment. Cheap while nothing changes.
    fn inventory(&self) -> Result<Rc<Inventory>>;

    /// The name as the inventory has it, without a needless architecture.
    fn normalize<'n>(&self, name: &'n str) -> &'n str {
        name
    }

    /// `None` if one of the two is no version.
    fn compare(&self, left: &str, right: &str) -> Option<Ordering>;

    /// Updates the index.
    fn refresh(&self, repos: &RepoOptions) -> Result<()>;

    /// The version that would be installed, by normalized name. Empty or missing if there is none.
    fn candidates(&self, names: &[&str], repos: &RepoOptions) -> Result<Versions>;

    /// The versions in the index, newest first, of each name. apt also takes `name=version`.
    fn available(&self, names: &[String], repos: &RepoOptions) -> Result<BTreeMap<String, Vec<String>>>;

    /// The package that provides `name`, if no package has that name itself.
    fn resolve_capability(&self, _name: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Makes the inventory cover these names too, if some are not those of plain packages.
    fn cover(&self, _names: &[&str]) {}

    fn inspect(&self, file: &Path) -> Result<PackageFile>;

    fn downloaded(&self, _root: &Path) -> Result<Vec<PackageFile>> {
        Err(Error::failed("The pkg.downloaded state is not available on this platform"))
    }

    /// Returns the changes. So does an error, in its info.
    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map>;

    fn install_advisories(&self, _ids: &[String], _options: &InstallOptions) -> Result<Map> {
        Err(Error::unsupported("the argument 'advisory_ids' with this package manager"))
    }

    /// A version tells apart those that are installed side by side.
    fn uninstall(&self, removal: Removal, packages: &[Package], env: &Value) -> Result<Map>;

    fn upgrades(&self, options: &UpgradeOptions) -> Result<Map>;

    /// apt and pacman upgrade everything, whatever the `names`. Only dnf reads `extra`, as further options.
    fn upgrade(&self, names: &[&str], options: &UpgradeOptions, extra: &Map) -> Result<Map>;

    /// `None` if packages can't be held.
    fn holds(&self) -> Option<&dyn Holds> {
        None
    }

    /// Runs a transaction, and returns the changes. So does an error, which starts with `problem`.
    fn changes_by(&self, call: &Call<'_>, problem: &str) -> Result<Map> {
        let (old, error) = (self.inventory()?, call.failure()?);
        unless_errors(problem, Vec::from_iter(error), changes(&old.installed, &self.inventory()?.installed))
    }

    /// As [`Provider::changes_by`], with the error that Salt has for an upgrade.
    fn upgrade_by(&self, call: &Call<'_>) -> Result<Map> {
        let (old, done) = (self.inventory()?, call.run()?);
        let changed = changes(&old.installed, &self.inventory()?.installed);
        if done.succeeded() { Ok(changed) } else { Err(upgrade_failed(done, changed)) }
    }

    /// Whether this version or a newer one is installed. No version of Salt's is an upgrade of our stand-in.
    fn is_current(&self, inventory: &Inventory, name: &str, version: &str) -> bool {
        inventory.stand_in(name).is_some()
            || inventory.versions(name).any(|installed| self.compare(installed, version).is_some_and(Ordering::is_ge))
    }

    /// The candidates that are not installed yet, under the names as given.
    fn newer(&self, names: &[&str], repos: &RepoOptions) -> Result<Versions> {
        let (inventory, candidates) = (self.inventory()?, self.candidates(names, repos)?);
        let newer = |name: &&str| {
            let candidate = candidates.get(self.normalize(name)).filter(|version| !version.is_empty())?;
            (!self.is_current(&inventory, self.normalize(name), candidate))
                .then(|| (name.to_string(), candidate.clone()))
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
    fn remove_repo_key(&self, _repo: &str, _settings: &Map) -> Result<Value> {
        Err(Error::failed(NO_KEYS))
    }
}

pub const NO_KEYS: &str = "Repo key management is not implemented for this platform";

#[derive(Default)]
pub struct RepoSurvey {
    /// Empty if there is no such repository yet.
    pub current: Map,
    /// The fields that count as changes.
    pub wanted: Map,
    pub is_settled: bool,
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
