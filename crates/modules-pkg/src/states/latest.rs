//! `pkg.latest`.

use std::rc::Rc;

use rocksalt_core::{Args, Converge, Error, ErrorKind, Map, Outcome, Plan, Result, StateCall, Value};

use super::joined;
use crate::family::Family;
use crate::inventory::{Inventory, Versions, change};
use crate::options::InstallOptions;
use crate::package::{self, Package};
use crate::provider::{self, Order};
use crate::{failure, refresh};

/// Beyond this many, packages are counted rather than named.
const MOST_NAMED: usize = 10;

/// Keeps packages at the newest version that the repositories have.
#[derive(Args)]
#[args(lenient)]
pub struct Latest {
    #[arg(default)]
    name: String,
    /// Refresh the index first. By default that happens once in a run.
    #[arg(default)]
    refresh: Value,
    /// In place of `name`: a list of names.
    #[arg(default)]
    pkgs: Value,
    /// Refused: a file has only one version.
    #[arg(default)]
    sources: Value,
    /// No effect.
    #[arg(default)]
    _watch_flags: bool,
    #[arg(flatten)]
    options: InstallOptions,
}

#[derive(Default)]
pub struct Found {
    inventory: Rc<Inventory>,
    newer: Versions,
    /// The sorted names that have no newer version.
    current: Vec<String>,
    /// Salt names the version to come only with apt.
    foretells_versions: bool,
}

impl Converge for Latest {
    type Found = Found;
    type Change = Found;

    fn observe(&self, call: &StateCall<'_>) -> Result<Found> {
        if self.sources.is_truthy() {
            return Err(Error::failed("The \"sources\" parameter is not supported.").at(call.span("sources")));
        }
        if package::is_empty_list(&self.pkgs) {
            return Ok(Found::default());
        }
        let provider = provider::detect(call.cx)?;
        let mut packages = package::listed_or_named(&self.pkgs, &self.name, &Value::None)
            .map_err(|error| error.at(call.span("pkgs")))?;
        package::normalize(&*provider, &mut packages);
        let checking = |error| failure::as_comment(error, "checking the newest available version of package(s)");
        if refresh::is_wanted(&self.refresh) {
            provider.refresh(&self.options.repos).map_err(checking)?;
        }
        if self.options.resolve_capabilities {
            package::resolve_capabilities(&*provider, &mut packages)?;
        }
        let names = package::names(&packages);
        let (inventory, newer) =
            (provider.inventory()?, provider.newer(&names, &self.options.repos).map_err(checking)?);
        newer.keys().try_for_each(|name| inventory.keep_salt_out(provider.normalize(name))).map_err(checking)?;
        let mut current: Vec<_> =
            names.into_iter().filter(|name| !newer.contains_key(*name)).map(String::from).collect();
        let unknown = current.iter().filter(|name| inventory.provided(name).is_none());
        let problems: Vec<_> = unknown.map(|name| format!("No information found for '{name}'.")).collect();
        if !problems.is_empty() {
            return Err(Error::failed(problems.join(" ")));
        }
        current.sort();
        Ok(Found { inventory, newer, current, foretells_versions: provider::family(call.cx)? == Family::Apt })
    }

    fn plan(&self, found: Found) -> Result<Plan<Found>> {
        let Found { inventory, newer, current, foretells_versions } = &found;
        if newer.is_empty() {
            return Ok(Plan::Settled(Outcome::success(match &current[..] {
                [] => "No packages to install provided".into(),
                [name] => format!("Package {name} is already up-to-date"),
                all if all.len() > MOST_NAMED => format!("All {} packages are up-to-date.", all.len()),
                all => format!("All packages are up-to-date ({}).", joined(all)),
            })));
        }
        let installed = |name: &str| inventory.provided(name).unwrap_or_default();
        let mut comment = format!("The following packages would be installed/upgraded: {}", joined(newer.keys()));
        match current.len() {
            0 => {}
            1..=MOST_NAMED => {
                let listed = joined(current.iter().map(|name| format!("{name} ({})", installed(name))));
                comment += &format!("\nThe following packages are already up-to-date: {listed}");
            }
            count => comment += &format!("\n{count} packages are already up-to-date"),
        }
        let new = |version: &str| Value::from(if *foretells_versions { version } else { "installed" });
        let changes = newer.iter().map(|(name, version)| (name, change(installed(name), new(version)))).collect();
        Ok(Plan::Change { preview: Outcome::pending(comment).changes(changes), change: found })
    }

    fn apply(&self, call: &StateCall<'_>, Found { newer, current, .. }: Found) -> Result<Outcome> {
        let packages: Vec<_> = newer.keys().map(|name| Package::new(name, &Value::None)).collect();
        let order = Order { packages: &packages, saltenv: call.saltenv(), refresh: false, reinstall: false };
        let changes = provider::detect(call.cx)?.install(&order, &self.options).map_err(|error| {
            let cause = failure::with_details(error.message(), error.info());
            error
                .reword(ErrorKind::Failed, |_| format!("An error was encountered while installing package(s): {cause}"))
        })?;
        let arrived = |name: &String| changes.get(name).and_then(|change| change.get("new")?.as_str());
        let (done, failed): (Vec<_>, Vec<_>) = newer
            .keys()
            .partition(|name| arrived(name).is_some_and(|all| all.split(',').any(|new| new == newer[*name])));
        let mut sentences = Vec::new();
        if !failed.is_empty() {
            sentences.push(failure_sentence(&failed, &changes));
        }
        if !done.is_empty() {
            sentences.push(format!("The following packages were successfully installed/upgraded: {}", joined(done)));
        }
        match current.len() {
            0 => {}
            1..=MOST_NAMED => {
                sentences.push(format!("The following packages were already up-to-date: {}", joined(current)))
            }
            count => sentences.push(format!("{count} packages were already up-to-date ")),
        }
        Ok(Outcome { result: Some(failed.is_empty()), comment: sentences.join(" "), changes, ..Outcome::default() })
    }
}

fn failure_sentence(failed: &[&String], changes: &Map) -> String {
    match failed {
        _ if !changes.is_empty() => format!("The following packages failed to update: {}", joined(failed)),
        [name] => format!("Package {name} failed to update."),
        _ if failed.len() > MOST_NAMED => {
            format!("{} targeted packages failed to update. See debug log for details.", failed.len())
        }
        _ => format!(
            "The following targeted packages failed to update. See debug log for details: ({}).",
            joined(failed)
        ),
    }
}
