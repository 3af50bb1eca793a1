//! Red Hat's package managers: dnf, dnf5, yum, and Photon's tdnf.

mod groups;
mod index;
mod install;
mod repos;
mod versionlock;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use rocksalt_core::args::given;
use rocksalt_core::{Dispatch, Map, Module, Result, Value};
use rocksalt_host::which;

use crate::call::Call;
use crate::family::Family;
use crate::holds::Holds;
use crate::inventory::{Inventory, PackageFile, Versions};
use crate::offers;
use crate::options::{InstallOptions, RepoOptions, UpgradeOptions};
use crate::package::Package;
use crate::provider::{Order, Provider, Removal};
use crate::rpm::{self, Rpm};

pub const PKG: Module = Module {
    functions: &[
        groups::GROUP_DIFF,
        groups::GROUP_INFO,
        groups::GROUP_INSTALL,
        groups::GROUP_INSTALL.alias("groupinstall"),
        groups::GROUP_LIST,
        index::LIST_INSTALLED_PATCHES,
        index::LIST_PATCHES,
        index::LIST_REPO_PKGS,
        index::REFRESH_DB,
        index::REFRESH_DB.alias("clean_metadata"),
        install::DOWNLOAD,
        install::SERVICES_NEED_RESTART,
        install::UPDATE,
        install::UPGRADE,
        repos::DEL_REPO,
        repos::GET_REPO,
        repos::LIST_REPOS,
        repos::MOD_REPO,
        versionlock::LIST_HOLDS,
        versionlock::LIST_HOLDS.alias("get_locked_packages"),
    ],
    unavailable: |cx| Family::unless(cx, &[Family::Yum]),
    ..Module::named("pkg")
};

pub fn program() -> Option<&'static str> {
    ["dnf5", "dnf", "tdnf", "yum"].into_iter().find(|name| which(name).is_some())
}

pub struct Yum<'a> {
    cx: &'a dyn Dispatch,
    rpm: Rpm<'a>,
    program: &'static str,
}

impl<'a> Yum<'a> {
    pub fn new(cx: &'a dyn Dispatch) -> Self {
        Self { cx, rpm: Rpm::new(cx), program: program().unwrap_or("dnf") }
    }

    fn is_dnf(&self) -> bool {
        self.program.starts_with("dnf")
    }

    fn is_dnf5(&self) -> bool {
        self.program == "dnf5"
    }

    fn call(&self, repos: &RepoOptions) -> Call<'a> {
        let each = |option: &str, values: &[String]| -> Vec<String> {
            values.iter().map(|value| format!("--{option}={value}")).collect()
        };
        let chosen = match repos.only() {
            [] => [each("disablerepo", &repos.disablerepo.0), each("enablerepo", &repos.enablerepo.0)],
            only => [vec!["--disablerepo=*".into()], each("enablerepo", only)],
        };
        Call::new(self.cx, self.program)
            .args(chosen.concat())
            .args(given(&repos.disableexcludes).map(|whose| format!("--disableexcludes={whose}")))
            .args(given(&repos.branch).map(|branch| format!("--branch={branch}")))
            .args(each("setopt", &repos.setopt.0))
    }

    fn quiet(&self) -> Call<'a> {
        self.call(&RepoOptions::default()).args(["--quiet"])
    }
}

impl Provider for Yum<'_> {
    fn inventory(&self) -> Result<Rc<Inventory>> {
        self.rpm.inventory()
    }

    fn normalize<'n>(&self, name: &'n str) -> &'n str {
        self.rpm.normalize(name)
    }

    fn compare(&self, left: &str, right: &str) -> Option<Ordering> {
        Some(rpm::version::compare(left, right))
    }

    fn refresh(&self, repos: &RepoOptions) -> Result<()> {
        index::refresh_db(self.cx, true, repos.clone()).map(drop)
    }

    fn candidates(&self, names: &[&str], repos: &RepoOptions) -> Result<Versions> {
        index::candidates(self, names, repos)
    }

    fn available(&self, names: &[String], repos: &RepoOptions) -> Result<BTreeMap<String, Vec<String>>> {
        let mut versions = offers::by_name(self, index::offers(self, names, repos, false)?);
        versions.retain(|found, _| names.iter().any(|name| self.normalize(name) == found));
        Ok(versions)
    }

    fn inspect(&self, file: &Path) -> Result<PackageFile> {
        self.rpm.inspect(file)
    }

    fn downloaded(&self, root: &Path) -> Result<Vec<PackageFile>> {
        self.rpm.files_below(&root.join("var/cache").join(if self.is_dnf5() { "libdnf5" } else { self.program }))
    }

    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
        install::install(self, order, options)
    }

    fn install_advisories(&self, ids: &[String], options: &InstallOptions) -> Result<Map> {
        install::install_advisories(self, ids, options)
    }

    fn uninstall(&self, _removal: Removal, packages: &[Package], _env: &Value) -> Result<Map> {
        install::uninstall(self, packages)
    }

    fn upgrades(&self, options: &UpgradeOptions) -> Result<Map> {
        index::upgrades(self, &options.repos)
    }

    fn upgrade(&self, names: &[&str], options: &UpgradeOptions, extra: &Map) -> Result<Map> {
        install::run_upgrade(self, names, options, extra)
    }

    fn holds(&self) -> Option<&dyn Holds> {
        Some(self)
    }
}
