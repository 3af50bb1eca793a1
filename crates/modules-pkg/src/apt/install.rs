//! Installing, removing and upgrading with `apt-get`.

use std::cmp::Ordering;

use rocksalt_core::args::given;
use rocksalt_core::url::redact;
use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, function, map};

use super::Apt;
use crate::call::Call;
use crate::failure::unless_errors;
use crate::inventory::{HOLD, INSTALL, change, changes, version_of};
use crate::offers;
use crate::options::{InstallOptions, RepoOptions, UpgradeOptions};
use crate::package::{self, Package};
use crate::provider::{Order, Provider, Removal};
use crate::requirement::Requirement;

/// Each kind needs a run of `apt-get` with flags of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Install,
    Downgrade,
    Reinstall,
}

struct Step {
    name: String,
    /// `name`, `name=version` or a path.
    argument: String,
    version: Option<String>,
    is_file: bool,
}

pub fn install(apt: &Apt<'_>, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
    if order.packages.is_empty() {
        return Ok(Map::new());
    }
    if let Some(answers) = given(&options.debconf) {
        preseed(apt.cx, answers, order.saltenv)?;
    }
    if order.refresh && !index_has_all(apt, order.packages) {
        apt.refresh(&options.repos)?;
    }
    let (old, mut errors, mut steps) = (apt.inventory()?, Vec::new(), Vec::new());
    for package in order.packages {
        match step(apt, package, order.saltenv, options)? {
            Ok(step) => steps.push((step.kind(apt, old.installed.get(&step.name), order.reinstall), step)),
            Err(problem) => errors.push(problem),
        }
    }
    let held = steps.iter().map(|(_, step)| step).filter(|step| !step.is_file && old.is_held(&step.name));
    let held: Vec<_> = held.map(|step| &step.name).collect();
    held.iter().try_for_each(|name| apt.select(name, INSTALL))?;
    let ran = run_steps(apt.cx, &steps, options);
    held.iter().try_for_each(|name| apt.select(name, HOLD))?;
    errors.extend(ran?);

    let new = apt.inventory()?;
    let mut changed = changes(&old.installed, &new.installed);
    for (_, Step { name, .. }) in steps.iter().filter(|(kind, _)| *kind == Kind::Reinstall && errors.is_empty()) {
        changed.insert(name, change(version_of(&old.installed, name), version_of(&new.installed, name)));
    }
    unless_errors("Problem encountered installing package(s).", errors, changed)
}

fn preseed(cx: &dyn Dispatch, answers: &str, saltenv: &str) -> Result<()> {
    let file = package::fetch(cx, answers, saltenv, true)?
        .ok_or_else(|| Error::command(format!("Unable to cache the debconf file {}", redact(answers))))?;
    Call::new(cx, "debconf-set-selections").stdin(std::fs::read(&file).on(&file)?).output("").map(drop)
}

/// Whether each package is wanted at the very version that apt would choose now, so that a refresh is needless.
fn index_has_all(apt: &Apt<'_>, packages: &[Package]) -> bool {
    if packages.iter().any(|package| package.version.is_none()) {
        return false;
    }
    let candidates = apt.candidates(&package::names(packages), &RepoOptions::default()).unwrap_or_default();
    packages.iter().all(|package| candidates.get(apt.normalize(&package.name)) == package.version.as_ref())
}

/// The inner error is a wanted version that no repository has. It does not stop the other packages.
fn step(apt: &Apt<'_>, package: &Package, saltenv: &str, options: &InstallOptions) -> Result<Result<Step, String>> {
    let Package { name, version, source } = package;
    if let Some(source) = source {
        let file = apt.inspect(&package::fetch_source(apt.cx, name, source, saltenv, options.verify_ssl)?)?;
        let argument = file.path.to_string_lossy().into_owned();
        return Ok(Ok(Step { name: file.name, argument, version: Some(file.version), is_file: true }));
    }
    let version = match version.as_deref().map(|text| Requirement::new(text, options.ignore_epoch)) {
        Some(range) if range.is_range() => match offers::choose(apt, name, range.text, options)? {
            Ok(best) => Some(best),
            Err(problem) => return Ok(Err(problem)),
        },
        exact => exact.map(|exact| exact.text.trim_start_matches('=').trim().to_owned()),
    };
    let argument = version.as_ref().map_or_else(|| name.clone(), |version| format!("{name}={version}"));
    Ok(Ok(Step { name: apt.normalize(name).into(), argument, version, is_file: false }))
}

impl Step {
    fn kind(&self, apt: &Apt<'_>, installed: Option<&String>, reinstall: bool) -> Kind {
        let Some(installed) = installed else { return Kind::Install };
        match self.version.as_ref().map_or(Some(Ordering::Equal), |version| apt.compare(version, installed)) {
            Some(Ordering::Equal) if reinstall => Kind::Reinstall,
            Some(Ordering::Less) | None if !self.is_file => Kind::Downgrade,
            _ => Kind::Install,
        }
    }
}

/// Returns the complaints of the runs that failed.
fn run_steps(cx: &dyn Dispatch, steps: &[(Kind, Step)], options: &InstallOptions) -> Result<Vec<String>> {
    let recommends = options.install_recommends.0;
    let release = options.repos.release().filter(|_| !steps.iter().any(|(_, step)| step.is_file));
    let apt_get = apt_get(cx, options.force_conf_new)
        .flag("--force-yes", options.force_yes)
        .flag("--install-recommends", recommends == Some(true))
        .flag("--no-install-recommends", recommends == Some(false))
        .flag("--only-upgrade", options.only_upgrade)
        .flag("--allow-unauthenticated", options.skip_verify)
        .flag("--download-only", options.downloadonly)
        .args(release.map(|release| format!("--target-release={release}")))
        .env(&options.env)
        .timeout(options.timeout);
    let mut errors = Vec::new();
    let kinds: [(_, &[&str]); 3] = [
        (Kind::Install, &[]),
        (Kind::Downgrade, &["--allow-downgrades", "--allow-change-held-packages"]),
        (Kind::Reinstall, &["--reinstall"]),
    ];
    for (wanted, flags) in kinds {
        let arguments: Vec<_> =
            steps.iter().filter(|(kind, _)| *kind == wanted).map(|(_, step)| &step.argument).collect();
        if !arguments.is_empty() {
            errors.extend(apt_get.clone().args(flags).args(["install"]).on(arguments).failure()?);
        }
    }
    Ok(errors)
}

/// An `apt-get` that never asks what to do with a changed configuration file.
fn apt_get(cx: &dyn Dispatch, force_conf_new: bool) -> Call<'_> {
    let choices: &[&str] = if force_conf_new { &["new"] } else { &["old", "def"] };
    let options = choices.iter().flat_map(|choice| ["-o".into(), format!("DPkg::Options::=--force-conf{choice}")]);
    Call::new(cx, "apt-get").scoped().args(["-q", "-y"]).args(options)
}

pub fn uninstall(apt: &Apt<'_>, removal: Removal, names: &[&str], env: &Value) -> Result<Map> {
    let old = apt.inventory()?;
    let error = apt_get(apt.cx, false).env(env).args([removal.verb()]).on(names).failure()?;
    let new = apt.inventory()?;
    let installed = changes(&old.installed, &new.installed);
    let changed = match removal {
        Removal::Remove => installed,
        Removal::Purge => map! { "removed" => changes(&old.removed, &new.removed), "installed" => installed },
    };
    unless_errors("Problem encountered removing package(s).", error.into_iter().collect(), changed)
}

pub fn upgrade(apt: &Apt<'_>, options: &UpgradeOptions) -> Result<Map> {
    let call = apt_get(apt.cx, options.force_conf_new)
        .flag("--force-yes", options.force_yes)
        .flag("--allow-unauthenticated", options.skip_verify)
        .flag("--download-only", options.download_only || options.downloadonly)
        .flag("--allow-downgrades", options.allow_downgrades)
        .args([if options.dist_upgrade == Some(true) { "dist-upgrade" } else { "upgrade" }]);
    apt.upgrade_by(&call)
}

/// Removes the packages that nothing needs any more, or only lists them.
#[function]
pub fn autoremove(cx: &dyn Dispatch, #[arg(default)] list_only: bool, #[arg(default)] purge: bool) -> Result<Value> {
    if list_only {
        let steps = Call::new(cx, "apt-get").args(["--just-print", "autoremove"]).output("")?;
        let removed = steps.lines().filter_map(|line| line.strip_prefix("Remv ")?.split(' ').next());
        // apt marks what it would purge with a star.
        let mut names: Vec<_> = removed.map(|name| [name, if purge { "*" } else { "" }].concat()).collect();
        names.sort();
        return Ok(names.into());
    }
    let call = apt_get(cx, false).flag("--purge", purge).args(["autoremove"]);
    Apt::new(cx).changes_by(&call, "Problem encountered removing package(s).").map(Value::from)
}
