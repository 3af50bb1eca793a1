//! Installing, removing and upgrading with dnf.

use std::collections::BTreeSet;
use std::path::Path;

use rocksalt_core::{Dispatch, Error, IoContext, Map, Result, Value, function};
use rocksalt_host::{files, which};

use super::{Yum, index};
use crate::call::Call;
use crate::failure::{unless_errors, upgrade_failed};
use crate::functions::Upgradable;
use crate::holds::Holds;
use crate::inventory::{Inventory, change, differences};
use crate::options::{InstallOptions, RepoOptions, UpgradeOptions};
use crate::package::{self, Package};
use crate::provider::{Order, Provider};
use crate::requirement::without_epoch;
use crate::{offers, rpm};

/// Each needs a run of its own.
const INSTALL: &str = "install";
const DOWNGRADE: &str = "downgrade";
const REINSTALL: &str = "reinstall";

struct Step {
    name: String,
    /// A name, with a version or not, or a path.
    argument: String,
    command: &'static str,
}

pub fn install(yum: &Yum<'_>, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
    if order.packages.is_empty() {
        return Ok(Map::new());
    }
    if order.refresh {
        yum.refresh(&options.repos)?;
    }
    let snapshot = || yum.rpm.snapshot(yum, options.downloadonly, &options.diff_attr.0);
    let (inventory, old, mut steps, mut errors) = (yum.inventory()?, snapshot()?, Vec::new(), Vec::new());
    for package in order.packages {
        match step(yum, &inventory, package, order, options)? {
            Ok(step) => steps.push(step),
            Err(problem) => errors.push(problem),
        }
    }
    let mut held = if yum.check_versionlock().is_ok() { yum.held()? } else { Vec::new() };
    held.retain(|package| steps.iter().any(|step| step.name == package.name));
    if options.update_holds {
        let ran = set_holds(yum, &held, false).and_then(|()| run_steps(yum, &steps, options));
        set_holds(yum, &held, true)?;
        errors.extend(ran?);
    } else {
        steps.retain(|step| !held.iter().any(|package| package.name == step.name));
        errors.extend(run_steps(yum, &steps, options)?);
        errors.extend((!held.is_empty()).then(|| {
            format!(
                "The following package(s) could not be updated because they are being held: {}. Set 'update_holds' to \
                 True to temporarily unhold these packages so that they can be updated.",
                package::names(&held).join(", ")
            )
        }));
    }
    let new = snapshot()?;
    let mut changed = differences(&old, &new);
    steps.retain(|step| step.command == REINSTALL);
    for Step { name, .. } in steps.iter().filter(|_| errors.is_empty()) {
        let side = |listing: &Map| listing.get(name).cloned().unwrap_or_else(|| "".into());
        changed.insert(name, change(side(&old), side(&new)));
    }
    let again = if steps.is_empty() { "" } else { "/reinstalling" };
    unless_errors(&format!("Error occurred installing{again} package(s)."), errors, changed)
}

fn set_holds(yum: &Yum<'_>, packages: &[Package], hold: bool) -> Result<()> {
    let reports = packages.iter().map(|package| yum.set_hold(package, hold, false)).collect::<Result<Vec<_>>>()?;
    let failed = reports.into_iter().find(|report| report.result != Some(true));
    failed.map_or(Ok(()), |report| Err(Error::command(report.comment)))
}

/// The inner error is a wanted version that no repository has. It does not stop the other packages.
fn step(
    yum: &Yum<'_>,
    inventory: &Inventory,
    Package { name, version, source }: &Package,
    order: &Order<'_>,
    options: &InstallOptions,
) -> Result<Result<Step, String>> {
    let (name, version, argument) = match (source, version) {
        (Some(source), _) => {
            let file = yum.inspect(&package::fetch_source(yum.cx, name, source, order.saltenv, options.verify_ssl)?)?;
            (file.name, Some(file.version), file.path.to_string_lossy().into_owned())
        }
        (None, None) => (yum.normalize(name).to_owned(), None, name.clone()),
        (None, Some(wanted)) => match offers::choose(yum, name, wanted, options)? {
            Ok(version) => {
                let argument = rpm::spec(name, if yum.is_dnf() { &version } else { without_epoch(&version) });
                (yum.normalize(name).to_owned(), Some(version), argument)
            }
            Err(problem) => return Ok(Err(problem)),
        },
    };
    let against = |installed: &str| match &version {
        Some(wanted) if wanted.contains(':') || source.is_some() => rpm::version::compare(wanted, installed),
        Some(wanted) => rpm::version::compare(wanted, without_epoch(installed)),
        None => std::cmp::Ordering::Equal,
    };
    let orders: Vec<_> = inventory.versions(&name).map(against).collect();
    // An older kernel goes beside the newer ones.
    let is_older = !orders.is_empty() && orders.iter().all(|order| order.is_lt());
    let command = match name.as_str() {
        _ if order.reinstall && orders.iter().any(|order| order.is_eq()) => REINSTALL,
        "kernel" | "kernel-devel" => INSTALL,
        _ if is_older => DOWNGRADE,
        _ => INSTALL,
    };
    Ok(Ok(Step { name, argument, command }))
}

fn transaction<'a>(yum: &Yum<'a>, command: &str, options: &InstallOptions) -> Call<'a> {
    let solves = yum.is_dnf() && ![DOWNGRADE, REINSTALL].contains(&command);
    yum.call(&options.repos)
        .scoped()
        .merged()
        .args(["-y"])
        .flag("--nogpgcheck", options.skip_verify)
        .args([command])
        .flag("--best", solves)
        .flag("--allowerasing", solves)
        .flag("--downloadonly", options.downloadonly)
}

/// Returns the complaints of the runs that failed.
fn run_steps(yum: &Yum<'_>, steps: &[Step], options: &InstallOptions) -> Result<Vec<String>> {
    let mut errors = Vec::new();
    for command in [INSTALL, DOWNGRADE, REINSTALL] {
        let arguments: Vec<_> =
            steps.iter().filter(|step| step.command == command).map(|step| &step.argument).collect();
        if !arguments.is_empty() {
            errors.extend(transaction(yum, command, options).names(arguments)?.failure()?);
        }
    }
    Ok(errors)
}

pub fn install_advisories(yum: &Yum<'_>, ids: &[String], options: &InstallOptions) -> Result<Map> {
    let known = index::advisories(yum)?;
    if let Some(id) = ids.iter().find(|id| !known.contains_key(*id)) {
        return Err(Error::command(format!("Advisory id \"{id}\" not found")));
    }
    let snapshot = || yum.rpm.snapshot(yum, options.downloadonly, &options.diff_attr.0);
    let old = snapshot()?;
    let error = transaction(yum, "update", options).args(ids.iter().map(|id| format!("--advisory={id}"))).failure()?;
    unless_errors("Error occurred installing package(s).", Vec::from_iter(error), differences(&old, &snapshot()?))
}

pub fn uninstall(yum: &Yum<'_>, packages: &[Package]) -> Result<Map> {
    let targets = rpm::removal_targets(&*yum.inventory()?, packages);
    if targets.is_empty() {
        return Ok(Map::new());
    }
    let call = yum.call(&RepoOptions::default()).scoped().args(["-y", "remove"]).names(targets)?;
    yum.changes_by(&call, "Error occurred removing package(s).")
}

pub fn run_upgrade(yum: &Yum<'_>, names: &[&str], options: &UpgradeOptions, extra: &Map) -> Result<Map> {
    let keeps_obsolete = options.obsoletes == Some(false);
    let command = if keeps_obsolete && !yum.is_dnf() { "update" } else { "upgrade" };
    let snapshot = || yum.rpm.snapshot(yum, false, &options.diff_attr.0);
    let old = snapshot()?;
    let done = yum
        .call(&options.repos)
        .scoped()
        .args(["--quiet", "-y"])
        .flag("--nogpgcheck", options.skip_verify)
        .flag("--setopt=obsoletes=False", keeps_obsolete && yum.is_dnf())
        .args([format!("{command}{}", if options.minimal { "-minimal" } else { "" })])
        .flag("--downloadonly", options.downloadonly || options.download_only)
        .args(extra.iter().flat_map(|(key, value)| as_options(&key.to_string(), value)))
        .names(names)?
        .run()?;
    let changed = differences(&old, &snapshot()?);
    if done.succeeded() { Ok(changed) } else { Err(upgrade_failed(done, changed)) }
}

fn as_options(key: &str, value: &Value) -> Vec<String> {
    match value {
        _ if key.starts_with("__") => Vec::new(),
        Value::Bool(flag) => Vec::from_iter(flag.then(|| format!("--{key}"))),
        _ => value.one_or_many().iter().map(|item| format!("--{key}={item}")).collect(),
    }
}

/// Upgrades these packages, or all. Further keywords become dnf's options, such as `security=True`.
#[function]
pub fn upgrade(cx: &dyn Dispatch, #[arg(flatten)] wanted: Upgradable, #[arg(kwargs)] extra: Map) -> Result<Map> {
    let yum = Yum::new(cx);
    run_upgrade(&yum, &package::names(&wanted.prepare(&yum)?), &wanted.options, &extra)
}

/// As `pkg.upgrade`, but by default obsolete packages stay.
#[function]
pub fn update(cx: &dyn Dispatch, #[arg(flatten)] mut wanted: Upgradable, #[arg(kwargs)] extra: Map) -> Result<Map> {
    wanted.options.obsoletes.get_or_insert(false);
    upgrade(cx, wanted, extra)
}

/// Downloads packages with `yumdownloader`, and returns their paths.
#[function(lenient)]
pub fn download(cx: &dyn Dispatch, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    which("yumdownloader").ok_or_else(|| Error::command("'yumdownloader' command not available"))?;
    if packages.is_empty() {
        return Err(Error::invocation("No packages were specified"));
    }
    let yum = Yum::new(cx);
    let folder = Path::new("/var/cache").join(yum.program).join("packages");
    let call =
        Call::new(cx, "yumdownloader").args(["-q", &format!("--destdir={}", folder.display())]).names(&packages)?;
    files::create_dirs(&folder)?;
    let wanted = || -> Result<Vec<_>> {
        Ok(yum.rpm.files_below(&folder)?.into_iter().filter(|file| packages.contains(&file.name)).collect())
    };
    wanted()?.iter().try_for_each(|stale| std::fs::remove_file(&stale.path).on(&stale.path))?;
    call.run()?;
    let paths: Map = wanted()?.into_iter().map(|file| (file.name, file.path)).collect();
    rpm::with_failed_downloads(paths, &packages, "Unable to download any of the following packages")
}

/// The services that still use files which an upgrade replaced.
#[function(lenient)]
pub fn services_need_restart(cx: &dyn Dispatch) -> Result<Value> {
    let yum = Yum::new(cx);
    if !yum.is_dnf() {
        return Err(Error::command("dnf or dnf5 is required to list outdated services."));
    }
    if !rocksalt_host::runs_systemd() {
        return Err(Error::command("systemd is required to list outdated services."));
    }
    // dnf5 exits with 1 when it has found some.
    let done = yum.quiet().args(["needs-restarting", "--services"]).tolerant().run()?;
    if !done.succeeded() && done.stdout.is_empty() {
        return Err(Error::command(crate::call::complaint(&done)));
    }
    Ok(done
        .stdout
        .lines()
        .filter_map(|line| line.strip_suffix(".service"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect())
}
