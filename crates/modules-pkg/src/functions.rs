//! The `pkg` functions that are the same for every package manager.

use std::path::Path;

use rocksalt_core::{Args, Dispatch, Error, Map, Module, Result, Value, function, map};
use rocksalt_pycompat::fnmatch;

use crate::family::Family;
use crate::inventory::{self, Inventory, Versions, version_of};
use crate::options::{InstallOptions, Items, OwnRoot, RepoOptions, UpgradeOptions};
use crate::package::{self, Package, targets};
use crate::provider::{self, Order, Provider, Removal};
use crate::requirement::without_epoch;
use crate::rpm;

pub const MODULE: Module = Module {
    functions: &[
        INSTALL,
        LATEST_VERSION,
        LATEST_VERSION.alias("available_version"),
        LIST_PKGS,
        LIST_UPGRADES,
        NORMALIZE_NAME,
        PURGE,
        REMOVE,
        UPGRADE_AVAILABLE,
        VERSION,
        VERSION_CMP,
    ],
    unavailable: provider::unavailable,
    ..Module::named("pkg")
};

#[derive(Args)]
struct Listing {
    /// Give each version in a list.
    #[arg(default)]
    versions_as_list: bool,
    /// The packages of which only configuration files are left.
    #[arg(default)]
    removed: bool,
    /// The packages that are marked to be purged.
    #[arg(default)]
    purge_desired: bool,
    /// No effect: the list is never stale.
    #[arg(keyword, default)]
    _use_context: bool,
    /// zypper: also list these kinds, of `pattern`, `patch` and `product`.
    #[arg(keyword, default)]
    includes: Items,
    #[arg(keyword, default)]
    _root: OwnRoot,
}

impl Listing {
    fn inventory(&self, cx: &dyn Dispatch) -> Result<std::rc::Rc<Inventory>> {
        let provider = provider::detect(cx)?;
        self.includes.0.iter().for_each(|kind| provider.cover(&[&format!("{kind}:")]));
        provider.inventory()
    }

    fn of<'i>(&self, inventory: &'i Inventory) -> &'i Versions {
        match self {
            Self { removed: true, .. } => &inventory.removed,
            Self { purge_desired: true, .. } => &inventory.purge_desired,
            _ => &inventory.installed,
        }
    }

    fn show(&self, version: &str) -> Value {
        if self.versions_as_list { version.split_terminator(',').collect() } else { version.into() }
    }
}

/// The installed packages, with their versions. With rpm, `attr` names fields to give in their place, or is `all`.
#[function(lenient)]
fn list_pkgs(cx: &dyn Dispatch, #[arg(flatten)] listing: Listing, #[arg(keyword, default)] attr: Items) -> Result<Map> {
    if !attr.0.is_empty() && !listing.removed && !listing.purge_desired && provider::family(cx)?.uses_rpm() {
        return rpm::Rpm::new(cx).attributes(&attr.0);
    }
    let inventory = listing.inventory(cx)?;
    Ok(listing.of(&inventory).iter().map(|(name, version)| (name, listing.show(version))).collect())
}

/// The installed version, or an empty text. Several names, or one with `*`, give a dictionary.
#[function(lenient)]
fn version(cx: &dyn Dispatch, #[arg(rest)] names: Vec<String>, #[arg(flatten)] listing: Listing) -> Result<Value> {
    let inventory = listing.inventory(cx)?;
    let versions = listing.of(&inventory);
    let found = names.iter().flat_map(|name| expand(name, versions));
    let stand_in = |name: &str| inventory.stand_in(name).filter(|_| !listing.removed && !listing.purge_desired);
    let found: Map =
        found.map(|name| (name, listing.show(stand_in(name).unwrap_or(version_of(versions, name))))).collect();
    Ok(match found.first() {
        Some((_, version)) if found.len() == 1 && !version.is_truthy() && provider::family(cx)? == Family::Zypper => {
            Map::new().into()
        }
        Some((_, version)) if found.len() == 1 && !names.iter().any(|name| name.contains('*')) => version.clone(),
        _ => found.into(),
    })
}

/// The name itself, or the packages that it matches if it has a `*`.
pub fn expand<'n>(name: &'n str, versions: &'n Versions) -> Vec<&'n str> {
    if !name.contains('*') {
        return vec![name];
    }
    versions.keys().map(String::as_str).filter(|known| fnmatch::matches(known, name)).collect()
}

/// The version that would be installed, or an empty text if the package is up to date.
#[function(lenient)]
fn latest_version(
    cx: &dyn Dispatch,
    #[arg(rest)] names: Vec<String>,
    refresh: Option<bool>,
    #[arg(default)] show_installed: bool,
    #[arg(flatten)] repos: RepoOptions,
) -> Result<Value> {
    let family = provider::family(cx)?;
    if family == Family::Apt && !repos.repo.0.is_empty() {
        return Err(Error::invocation("The 'repo' argument is invalid, use 'fromrepo' instead"));
    }
    if names.is_empty() {
        return Ok(if family == Family::Zypper { Map::new().into() } else { "".into() });
    }
    let (provider, names) = (refreshed(cx, refresh, &repos)?, names.iter().map(String::as_str).collect::<Vec<_>>());
    let (inventory, mut candidates) = (provider.inventory()?, provider.candidates(&names, &repos)?);
    for (name, candidate) in candidates.iter_mut().filter(|_| !show_installed) {
        if provider.is_current(&inventory, name, candidate) {
            candidate.clear();
        }
    }
    let candidate = |name| version_of(&candidates, provider.normalize(name));
    // With apt, Salt counts only the names that the index knows.
    let counted =
        names.iter().filter(|name| family != Family::Apt || candidates.contains_key(provider.normalize(name)));
    Ok(match counted.collect::<Vec<_>>()[..] {
        [only] => candidate(*only).into(),
        _ => Value::Map(names.iter().map(|name| (*name, candidate(*name))).collect()),
    })
}

/// Whether the index, once refreshed, has a newer version.
#[function(lenient)]
fn upgrade_available(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(keyword)] refresh: Option<bool>,
    #[arg(flatten)] repos: RepoOptions,
) -> Result<bool> {
    Ok(!refreshed(cx, refresh, &repos)?.newer(&[name], &repos)?.is_empty())
}

/// -1, 0 or 1 as the first version is older, the same or newer. `None` if one of them is no version.
#[function(lenient, pure)]
fn version_cmp(cx: &dyn Dispatch, pkg1: Value, pkg2: Value, #[arg(default)] ignore_epoch: bool) -> Result<Option<i32>> {
    let versions = [pkg1.to_string(), pkg2.to_string()];
    let [left, right] = versions.each_ref().map(|version| if ignore_epoch { without_epoch(version) } else { version });
    Ok(provider::detect(cx)?.compare(left, right).map(|order| order as i32))
}

/// The name without this machine's own architecture.
#[function(pure)]
fn normalize_name(cx: &dyn Dispatch, name: &str) -> Result<String> {
    Ok(provider::detect(cx)?.normalize(name).into())
}

/// The package files in the package manager's cache, by name and version.
#[function(lenient)]
pub fn list_downloaded(cx: &dyn Dispatch, #[arg(default = "/")] root: &str) -> Result<Map> {
    inventory::describe(provider::detect(cx)?.downloaded(&Path::new("/").join(root))?)
}

/// Installs packages, and returns the old and new version of each that changed.
#[function(lenient)]
fn install(
    cx: &dyn Dispatch,
    #[arg(default)] name: &str,
    #[arg(default)] refresh: bool,
    #[arg(flatten)] options: InstallOptions,
    #[arg(default)] pkgs: Value,
    #[arg(default)] sources: Value,
    #[arg(default)] reinstall: bool,
    #[arg(keyword, default)] version: Value,
    #[arg(keyword, default = "base")] saltenv: &str,
    #[arg(keyword)] advisory_ids: Option<Items>,
) -> Result<Map> {
    if let Some(Items(ids)) = advisory_ids {
        if pkgs.is_truthy() {
            return Err(Error::invocation("Cannot use \"advisory_ids\" and \"pkgs\" at the same time"));
        }
        let ids = if ids.is_empty() { vec![name.into()] } else { ids };
        return refreshed(cx, Some(refresh), &options.repos)?.install_advisories(&ids, &options);
    }
    let packages = match (pkgs.is_truthy(), sources.is_truthy()) {
        (true, true) => return Err(Error::invocation("Only one of \"pkgs\" and \"sources\" can be used.")),
        (false, true) => package::sourced(&sources)?,
        _ => targets(name, &pkgs, &version)?,
    };
    if packages.is_empty() {
        log::error!("No package sources provided");
        return Ok(Map::new());
    }
    if version.is_truthy() && (pkgs.is_truthy() || sources.is_truthy()) {
        log::warn!("'version' argument will be ignored for multiple package targets");
    }
    let provider = provider::detect(cx)?;
    let inventory = provider.inventory()?;
    packages.iter().try_for_each(|package| inventory.keep_salt_out(provider.normalize(&package.name)))?;
    provider.install(&Order { packages: &packages, saltenv, refresh, reinstall }, &options)
}

#[derive(Args)]
struct Unwanted {
    /// Names with commas between them. `*` is a wildcard.
    #[arg(default)]
    name: String,
    #[arg(default)]
    pkgs: Value,
    #[arg(keyword, default)]
    env: Value,
    #[arg(keyword, default)]
    _root: OwnRoot,
}

impl Unwanted {
    fn uninstall(&self, cx: &dyn Dispatch, removal: Removal) -> Result<Map> {
        let provider = provider::detect(cx)?;
        let packages = targets(&self.name, &self.pkgs, &Value::None)?;
        provider.cover(&package::names(&packages));
        let (inventory, mut found) = (provider.inventory()?, Vec::new());
        for present in
            [&inventory.installed].into_iter().chain((removal == Removal::Purge).then_some(&inventory.removed))
        {
            for package in &packages {
                let names = expand(provider.normalize(&package.name), present).into_iter();
                let names = names.filter(|name| present.contains_key(*name));
                found.extend(names.map(|name| Package { name: name.into(), ..package.clone() }));
            }
        }
        if found.is_empty() { Ok(Map::new()) } else { provider.uninstall(removal, &found, &self.env) }
    }
}

/// Removes packages, and keeps their configuration files.
#[function(lenient)]
fn remove(
    cx: &dyn Dispatch,
    #[arg(flatten)] unwanted: Unwanted,
    /// apk: as `pkg.purge`.
    #[arg(keyword, default)]
    purge: bool,
) -> Result<Map> {
    let purges = purge && provider::family(cx)? == Family::Apk;
    unwanted.uninstall(cx, if purges { Removal::Purge } else { Removal::Remove })
}

/// Removes packages with their configuration files.
#[function(lenient)]
fn purge(cx: &dyn Dispatch, #[arg(flatten)] unwanted: Unwanted) -> Result<Map> {
    unwanted.uninstall(cx, Removal::Purge)
}

/// The packages that an upgrade would install, with their new versions.
#[function(lenient)]
pub fn list_upgrades(cx: &dyn Dispatch, refresh: Option<bool>, #[arg(flatten)] options: UpgradeOptions) -> Result<Map> {
    refreshed(cx, refresh, &options.repos)?.upgrades(&options)
}

/// Upgrades all packages.
#[function(lenient)]
pub fn upgrade(cx: &dyn Dispatch, refresh: Option<bool>, #[arg(flatten)] options: UpgradeOptions) -> Result<Map> {
    refreshed(cx, refresh, &options.repos)?.upgrade(&[], &options, &Map::new())
}

/// The first arguments of `pkg.upgrade`, where it can upgrade single packages.
#[derive(Args)]
pub struct Upgradable {
    /// Only these, with commas between them.
    #[arg(default)]
    name: String,
    #[arg(default)]
    pkgs: Value,
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)]
    pub options: UpgradeOptions,
}

impl Upgradable {
    /// Refreshes the index if that is wanted, and returns the packages.
    pub fn prepare(&self, provider: &dyn Provider) -> Result<Vec<Package>> {
        if self.refresh {
            provider.refresh(&self.options.repos)?;
        }
        targets(&self.name, &self.pkgs, &Value::None)
    }
}

/// By default the index is refreshed, but not with pacman, where that alone leads to a partial upgrade.
pub fn refreshed<'c>(
    cx: &'c dyn Dispatch,
    refresh: Option<bool>,
    repos: &RepoOptions,
) -> Result<Box<dyn Provider + 'c>> {
    let provider = provider::detect(cx)?;
    if refresh.unwrap_or(provider::family(cx)? != Family::Pacman) {
        provider.refresh(repos)?;
    }
    Ok(provider)
}

/// The answer for one path, or a dictionary for several.
pub fn for_paths(paths: &[String], answer: impl Fn(&str) -> Result<String>) -> Result<Value> {
    Ok(match paths {
        [] => "".into(),
        [path] => answer(path)?.into(),
        _ => paths.iter().map(|path| Ok((path, answer(path)?))).collect::<Result<Map>>()?.into(),
    })
}

/// The kinds of member that a group of packages has.
pub const MEMBER_KINDS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];

/// Parts each kind of a group's members into those that are installed and those that are not.
pub fn group_diff(provider: &dyn Provider, group: &Map) -> Result<Map> {
    let inventory = provider.inventory()?;
    let parted = |kind: &'static str| {
        let members = group.get(kind).map(Value::one_or_many).unwrap_or_default().iter().map(Value::to_string);
        let (there, missing): (Vec<_>, Vec<_>) = members.partition(|name| inventory.installed.contains_key(name));
        (kind, map! { "installed" => there, "not installed" => missing })
    };
    Ok(MEMBER_KINDS.into_iter().map(parted).collect())
}
