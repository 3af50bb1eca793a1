//! Debian's package manager: apt and dpkg.

mod call;
mod dpkg;
mod index;
mod install;
mod keys;
mod ppa;
mod repo_edit;
mod repos;
mod selections;
mod sources;
mod status;
pub mod version;

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use rocksalt_core::{Dispatch, Map, Module, Result, Value};

use crate::provider::{InstallOptions, Inventory, Order, PackageFile, Provider, Removal, UpgradeOptions, Versions};

/// The `pkg` functions that only apt has, or has in a form of its own.
pub const PKG: Module = Module {
    functions: &[
        dpkg::FILE_DICT,
        dpkg::FILE_LIST,
        dpkg::INFO_INSTALLED,
        dpkg::OWNER,
        dpkg::PARSE_ARCH,
        dpkg::SERVICES_NEED_RESTART,
        dpkg::WHICH,
        index::REFRESH_DB,
        index::SHOW,
        install::AUTOREMOVE,
        keys::ADD_REPO_KEY,
        keys::DEL_REPO_KEY,
        keys::GET_REPO_KEYS,
        repo_edit::DEL_REPO,
        repo_edit::MOD_REPO,
        repos::GET_REPO,
        repos::LIST_REPOS,
        selections::GET_SELECTIONS,
        selections::SET_SELECTIONS,
    ],
    unavailable,
    ..Module::named("pkg")
};

pub const LOWPKG: Module = Module {
    functions: &[
        dpkg::BIN_PKG_INFO,
        dpkg::FILE_DICT,
        dpkg::FILE_LIST,
        dpkg::INFO,
        dpkg::LIST_PKGS,
        selections::UNPURGE,
    ],
    unavailable,
    ..Module::named("lowpkg")
};

pub fn unavailable(cx: &dyn Dispatch) -> Option<String> {
    let family = cx.grain("os_family").unwrap_or_default();
    (family != "Debian").then(|| format!("rocksalt manages packages only with apt, and the OS family is {family}"))
}

pub struct Apt<'a> {
    cx: &'a dyn Dispatch,
    architecture: OnceCell<String>,
}

impl<'a> Apt<'a> {
    pub fn new(cx: &'a dyn Dispatch) -> Self {
        call::silence_prompts();
        Self { cx, architecture: OnceCell::new() }
    }

    fn architecture(&self) -> &str {
        self.architecture.get_or_init(|| self.cx.grain("osarch").unwrap_or_default().to_string())
    }
}

/// A package's name, with its architecture if that is a foreign one.
fn qualified(name: &str, architecture: &str, native: &str) -> String {
    if ["", "all", native].contains(&architecture) { name.into() } else { format!("{name}:{architecture}") }
}

impl Provider for Apt<'_> {
    fn inventory(&self) -> Result<Rc<Inventory>> {
        status::inventory(self)
    }

    fn normalize<'n>(&self, name: &'n str) -> &'n str {
        match name.rsplit_once(':') {
            Some((bare, architecture)) if ["all", "any", self.architecture()].contains(&architecture) => bare,
            _ => name,
        }
    }

    fn compare(&self, left: &str, right: &str) -> Option<Ordering> {
        version::compare(left, right)
    }

    fn refresh(&self, cache_valid_time: f64) -> Result<()> {
        index::refresh_db(self.cx, cache_valid_time, false, None).map(drop)
    }

    fn candidates(&self, names: &[&str], fromrepo: Option<&str>) -> Result<Versions> {
        index::candidates(self.cx, names, fromrepo)
    }

    fn available(&self, names: &[String]) -> Result<BTreeMap<String, Vec<String>>> {
        index::available(self.cx, names)
    }

    fn inspect(&self, file: &Path) -> Result<PackageFile> {
        dpkg::inspect(self, file)
    }

    fn downloaded(&self, root: &Path) -> Result<Vec<PackageFile>> {
        let cache = walkdir::WalkDir::new(root.join("var/cache/apt")).sort_by_file_name().into_iter();
        let entries = cache.filter_entry(|entry| entry.file_name() != "partial").flatten();
        let files = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "deb"));
        files.map(|entry| self.inspect(entry.path())).collect()
    }

    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
        install::install(self, order, options)
    }

    fn uninstall(&self, removal: Removal, names: &[&str], env: &Value) -> Result<Map> {
        install::uninstall(self, removal, names, env)
    }

    fn upgrades(&self, options: &UpgradeOptions) -> Result<Map> {
        index::upgrades(self.cx, options)
    }

    fn upgrade(&self, options: &UpgradeOptions) -> Result<Map> {
        install::upgrade(self, options)
    }

    fn select(&self, name: &str, selection: &str) -> Result<()> {
        selections::select(self.cx, &[(name, selection)])
    }
}
