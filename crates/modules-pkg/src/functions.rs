//! The `pkg` functions that are the same for every package manager.

use std::cmp::Ordering;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Module, Result, Value, function, list, map};
use rocksalt_pycompat::fnmatch;

use crate::holds;
use crate::package::{self, Package};
use crate::provider::{self, InstallOptions, Order, Removal, UpgradeOptions, Versions, given, version_of};
use crate::requirement::without_epoch;

pub const MODULE: Module = Module {
    functions: &[
        HOLD,
        INSTALL,
        LATEST_VERSION,
        LATEST_VERSION.alias("available_version"),
        LIST_DOWNLOADED,
        LIST_PKGS,
        LIST_REPO_PKGS,
        LIST_UPGRADES,
        NORMALIZE_NAME,
        PURGE,
        REMOVE,
        UNHOLD,
        UPGRADE,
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
}

impl Listing {
    fn of<'i>(&self, inventory: &'i provider::Inventory) -> &'i Versions {
        match self {
            Self { removed: true, .. } => &inventory.removed,
            Self { purge_desired: true, .. } => &inventory.purge_desired,
            _ => &inventory.installed,
        }
    }

    fn show(&self, version: &str) -> Value {
        match version {
            _ if !self.versions_as_list => version.into(),
            "" => list![].into(),
            _ => list![version].into(),
        }
    }
}

/// The installed packages, with their versions.
#[function(lenient)]
fn list_pkgs(cx: &dyn Dispatch, #[arg(flatten)] listing: Listing) -> Result<Map> {
    let inventory = provider::detect(cx)?.inventory()?;
    Ok(listing.of(&inventory).iter().map(|(name, version)| (name, listing.show(version))).collect())
}

/// The installed version, or an empty text. Several names, or one with `*`, give a dictionary.
#[function(lenient)]
fn version(cx: &dyn Dispatch, #[arg(rest)] names: Vec<String>, #[arg(flatten)] listing: Listing) -> Result<Value> {
    let inventory = provider::detect(cx)?.inventory()?;
    let versions = listing.of(&inventory);
    let found = names.iter().flat_map(|name| expand(name, versions));
    let found: Map = found.map(|name| (name, listing.show(version_of(versions, name)))).collect();
    Ok(match found.first() {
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
    #[arg(default = true)] refresh: bool,
    #[arg(default)] show_installed: bool,
    fromrepo: Option<String>,
    repo: Option<Value>,
    #[arg(default)] cache_valid_time: f64,
) -> Result<Value> {
    if repo.is_some() {
        return Err(Error::invocation("The 'repo' argument is invalid, use 'fromrepo' instead"));
    }
    if names.is_empty() {
        return Ok("".into());
    }
    let (provider, names) = (provider::detect(cx)?, names.iter().map(String::as_str).collect::<Vec<_>>());
    if refresh {
        provider.refresh(cache_valid_time)?;
    }
    let (inventory, mut candidates) = (provider.inventory()?, provider.candidates(&names, given(&fromrepo))?);
    for (name, candidate) in candidates.iter_mut().filter(|_| !show_installed) {
        let installed = inventory.installed.get(name);
        if installed.and_then(|version| provider.compare(version, candidate)).is_some_and(Ordering::is_ge) {
            candidate.clear();
        }
    }
    let candidate = |name| candidates.get(provider.normalize(name));
    // Salt counts only the names that the index knows.
    Ok(match names.iter().filter_map(|name| candidate(name)).collect::<Vec<_>>()[..] {
        [only] => only.into(),
        _ => Value::Map(names.iter().map(|name| (*name, candidate(name).map_or("", String::as_str))).collect()),
    })
}

/// Whether the index, once refreshed, has a newer version.
#[function(lenient)]
fn upgrade_available(cx: &dyn Dispatch, name: &str) -> Result<bool> {
    let provider = provider::detect(cx)?;
    provider.refresh(0.0)?;
    Ok(!provider.newer(&[name], None)?.is_empty())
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

/// The versions that the repositories have of these packages, or of all.
#[function(lenient)]
fn list_repo_pkgs(cx: &dyn Dispatch, #[arg(rest)] args: Vec<String>) -> Result<Value> {
    Ok(provider::detect(cx)?.available(&args)?.into())
}

/// The package files in the package manager's cache, by name and version.
#[function(lenient)]
fn list_downloaded(cx: &dyn Dispatch, #[arg(default = "/")] root: &str) -> Result<Map> {
    let mut listed = Map::new();
    for file in provider::detect(cx)?.downloaded(&Path::new("/").join(root))? {
        let metadata = file.path.metadata().on(&file.path)?;
        let created = Timestamp::from_second(metadata.ctime()).unwrap_or_default();
        let details = map! {
            "path" => file.path,
            "size" => metadata.len(),
            "creation_date_time_t" => metadata.ctime(),
            "creation_date_time" => created.strftime("%Y-%m-%dT%H:%M:%S").to_string(),
        };
        if let Value::Map(versions) = listed.get_or_insert(file.name, Map::new()) {
            versions.insert(file.version, details);
        }
    }
    Ok(listed)
}

/// The packages of `pkgs`, or else those of `name`, which has commas between them.
fn targets(name: &str, pkgs: &Value, version: &Value) -> Result<Vec<Package>> {
    if pkgs.is_truthy() {
        return package::listed(pkgs);
    }
    if name.is_empty() {
        log::error!("No package sources provided");
    }
    Ok(name.split(',').filter(|name| !name.is_empty()).map(|name| Package::new(name, version)).collect())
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
) -> Result<Map> {
    let packages = match (pkgs.is_truthy(), sources.is_truthy()) {
        (true, true) => return Err(Error::invocation("Only one of \"pkgs\" and \"sources\" can be used.")),
        (false, true) => package::sourced(&sources)?,
        _ => targets(name, &pkgs, &version)?,
    };
    if version.is_truthy() && (pkgs.is_truthy() || sources.is_truthy()) {
        log::warn!("'version' argument will be ignored for multiple package targets");
    }
    provider::detect(cx)?.install(&Order { packages: &packages, saltenv, refresh, reinstall }, &options)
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
}

impl Unwanted {
    fn uninstall(&self, cx: &dyn Dispatch, removal: Removal) -> Result<Map> {
        let provider = provider::detect(cx)?;
        let (inventory, packages) = (provider.inventory()?, targets(&self.name, &self.pkgs, &Value::None)?);
        let mut names = Vec::new();
        for present in
            [&inventory.installed].into_iter().chain((removal == Removal::Purge).then_some(&inventory.removed))
        {
            let named = packages.iter().flat_map(|package| expand(provider.normalize(&package.name), present));
            names.extend(named.filter(|name| present.contains_key(*name)));
        }
        if names.is_empty() { Ok(Map::new()) } else { provider.uninstall(removal, &names, &self.env) }
    }
}

/// Removes packages, and keeps their configuration files.
#[function(lenient)]
fn remove(cx: &dyn Dispatch, #[arg(flatten)] unwanted: Unwanted) -> Result<Map> {
    unwanted.uninstall(cx, Removal::Remove)
}

/// Removes packages with their configuration files.
#[function(lenient)]
fn purge(cx: &dyn Dispatch, #[arg(flatten)] unwanted: Unwanted) -> Result<Map> {
    unwanted.uninstall(cx, Removal::Purge)
}

/// The packages that an upgrade would install, with their new versions.
#[function(lenient)]
fn list_upgrades(
    cx: &dyn Dispatch,
    #[arg(default = true)] refresh: bool,
    #[arg(flatten)] options: UpgradeOptions,
) -> Result<Map> {
    refreshed(cx, refresh, &options)?.upgrades(&options)
}

/// Upgrades all packages.
#[function(lenient)]
fn upgrade(
    cx: &dyn Dispatch,
    #[arg(default = true)] refresh: bool,
    #[arg(flatten)] options: UpgradeOptions,
) -> Result<Map> {
    refreshed(cx, refresh, &options)?.upgrade(&options)
}

pub fn refreshed<'c>(
    cx: &'c dyn Dispatch,
    refresh: bool,
    options: &UpgradeOptions,
) -> Result<Box<dyn provider::Provider + 'c>> {
    let provider = provider::detect(cx)?;
    if refresh {
        provider.refresh(options.cache_valid_time)?;
    }
    Ok(provider)
}

#[derive(Args)]
struct Named {
    name: Option<String>,
    #[arg(default)]
    pkgs: Vec<Value>,
    #[arg(default)]
    sources: Vec<Value>,
}

impl Named {
    fn set_holds(&self, cx: &dyn Dispatch, hold: bool) -> Result<Map> {
        let names = match (given(&self.name), &self.pkgs[..], &self.sources[..]) {
            (None, [], []) => return Err(Error::invocation("One of name, pkgs, or sources must be specified.")),
            (Some(name), [], []) => vec![name.to_owned()],
            (_, items, []) | (_, [], items) => items.iter().map(package::name_in).collect(),
            _ => return Err(Error::invocation("Only one of pkgs or sources can be specified.")),
        };
        let (provider, test) = (provider::detect(cx)?, cx.opts().flag("test"));
        names.iter().map(|name| Ok((name, Value::from(&holds::set(cx, &*provider, name, hold, test)?)))).collect()
    }
}

/// Keeps packages from being upgraded.
#[function(lenient)]
fn hold(cx: &dyn Dispatch, #[arg(flatten)] named: Named) -> Result<Map> {
    named.set_holds(cx, true)
}

/// Lets packages be upgraded again.
#[function(lenient)]
fn unhold(cx: &dyn Dispatch, #[arg(flatten)] named: Named) -> Result<Map> {
    named.set_holds(cx, false)
}
