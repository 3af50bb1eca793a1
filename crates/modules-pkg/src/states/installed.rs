//! `pkg.installed`.

use rocksalt_core::url::redact;
use rocksalt_core::{Args, Error, Map, Outcome, Result, State, StateCall, Value, map};

use super::joined;
use crate::holds::{self, Report};
use crate::package::{self, Package, names};
use crate::provider::{self, INSTALL, InstallOptions, Inventory, Order, Provider, Switch, change, changes};
use crate::requirement::Requirement;
use crate::{failure, refresh};

/// Installs packages that are missing, or at another version than the wanted one.
#[derive(Args)]
#[args(lenient)]
pub struct Installed {
    #[arg(default)]
    name: String,
    /// Such as `1.2-1`, `1.*`, `>=1.2` or `latest`.
    #[arg(default)]
    version: Value,
    /// Refresh the index before installing. By default that happens once in a run.
    #[arg(default)]
    refresh: Value,
    /// In place of `name`: a list of names, or of `name: version`.
    #[arg(default)]
    pkgs: Value,
    /// In place of `name`: a list of `name: address of a package file`.
    #[arg(default)]
    sources: Value,
    /// Accept a newer version than the wanted one.
    #[arg(default)]
    allow_updates: bool,
    /// Not for apt.
    #[arg(default)]
    pkg_verify: Value,
    #[arg(default)]
    reinstall: bool,
    /// Hold the packages at their versions, or let them go.
    #[arg(default)]
    hold: Switch,
    #[arg(flatten)]
    options: InstallOptions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    Install,
    Reinstall,
}

/// The state with what it found.
struct Work<'a> {
    state: &'a Installed,
    call: &'a StateCall<'a>,
    provider: &'a dyn Provider,
    packages: Vec<(Package, Need)>,
    /// Installed, but marked to be purged.
    doomed: Vec<String>,
    refresh: bool,
}

impl State for Installed {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        if package::is_empty_list(&self.pkgs) {
            return Ok(Outcome::success("No packages to install provided"));
        }
        if matches!(self.pkg_verify, Value::Bool(true) | Value::List(_)) {
            return Err(Error::failed("pkg.verify not implemented").at(call.span("pkg_verify")));
        }
        let provider = provider::detect(call.cx)?;
        let work = Work::find(self, call, &*provider)?;
        if work.doomed.is_empty() && work.packages.iter().all(|(_, need)| *need == Need::Nothing) {
            work.settled()
        } else if call.test {
            work.preview()
        } else {
            work.apply()
        }
    }
}

impl Installed {
    fn wanted(&self, call: &StateCall<'_>, provider: &dyn Provider) -> Result<Vec<Package>> {
        if !self.sources.is_truthy() {
            return package::listed_or_named(&self.pkgs, &self.name, &self.version)
                .map_err(|e| e.at(call.span("pkgs")));
        }
        if self.pkgs.is_truthy() {
            return Err(Error::failed("Only one of \"pkgs\" and \"sources\" is permitted.").at(call.span("sources")));
        }
        let mut packages = package::sourced(&self.sources).map_err(|error| error.at(call.span("sources")))?;
        if self.options.normalize {
            package::normalize(provider, &mut packages);
        }
        Ok(packages)
    }
}

impl<'a> Work<'a> {
    fn find(state: &'a Installed, call: &'a StateCall<'a>, provider: &'a dyn Provider) -> Result<Self> {
        let refresh = refresh::is_wanted(&state.refresh);
        let mut work = Self { state, call, provider, packages: Vec::new(), doomed: Vec::new(), refresh };
        let (mut wanted, inventory) = (state.wanted(call, provider)?, provider.inventory()?);
        work.resolve_latest(&mut wanted, &inventory)?;
        for package in wanted {
            if inventory.purge_desired.contains_key(&package.name) {
                work.doomed.push(package.name.clone());
            }
            let need = work.need(&package, &inventory)?;
            work.packages.push((package, need));
        }
        Ok(work)
    }

    fn resolve_latest(&mut self, wanted: &mut [Package], inventory: &Inventory) -> Result<()> {
        let open: Vec<_> = wanted.iter_mut().filter(|package| package.version.as_deref() == Some("latest")).collect();
        if open.is_empty() {
            return Ok(());
        }
        if std::mem::take(&mut self.refresh) {
            self.provider.refresh(self.state.options.cache_valid_time)?;
        }
        let newer = self.provider.newer(&names(open.iter().map(|package| &**package)), self.state.options.release())?;
        for package in open {
            let installed = inventory.installed.get(self.provider.normalize(&package.name));
            package.version = newer.get(&package.name).or(installed).cloned();
        }
        Ok(())
    }

    fn need(&self, package: &Package, inventory: &Inventory) -> Result<Need> {
        let Some(installed) = inventory.installed.get(self.provider.normalize(&package.name)) else {
            return Ok(Need::Install);
        };
        let is_right = match (&package.source, &package.version) {
            _ if self.state.reinstall => return Ok(Need::Reinstall),
            (Some(source), _) => self.accepts(&self.version_in(source)?, installed, false),
            (None, Some(version)) => self.accepts(version, installed, self.state.allow_updates),
            (None, None) => true,
        };
        Ok(if is_right { Need::Nothing } else { Need::Install })
    }

    fn accepts(&self, text: &str, installed: &str, allow_updates: bool) -> bool {
        Requirement { text, ignore_epoch: self.state.options.ignore_epoch, allow_updates }
            .accepts(installed, |left, right| self.provider.compare(left, right))
    }

    fn version_in(&self, source: &str) -> Result<String> {
        let file = package::fetch(self.call.cx, source, self.call.saltenv(), self.state.options.verify_ssl)
            .and_then(|file| file.ok_or_else(|| Error::command("file not found")))
            .map_err(|error| error.into_comment(&format!("Unable to cache {}: ", redact(source))))
            .map_err(|error| error.at(self.call.span("sources")))?;
        Ok(self.provider.inspect(&file)?.version)
    }

    fn needing(&self, wanted: Need) -> Vec<&Package> {
        self.packages.iter().filter(|(_, need)| *need == wanted).map(|(package, _)| package).collect()
    }

    fn set_holds(&self) -> Result<Vec<Report>> {
        let Switch(Some(hold)) = self.state.hold else { return Ok(Vec::new()) };
        let set =
            |(package, _): &(Package, _)| holds::set(self.call.cx, self.provider, &package.name, hold, self.call.test);
        self.packages.iter().map(set).collect()
    }

    fn settled(&self) -> Result<Outcome> {
        let mut outcome = Outcome::success("All specified packages are already installed");
        if self.packages.iter().any(|(package, _)| package.version.is_some()) {
            outcome.comment += " and are at the desired version";
        }
        let mut reports = self.set_holds()?;
        reports.sort_by_key(|report| (report.changes.is_empty(), report.result != Some(true)));
        for Report { name, changes, result, comment } in reports {
            outcome.comment += &format!(".\n{comment}");
            outcome.result = result;
            outcome.changes.extend((!changes.is_empty()).then_some((name, changes)));
        }
        Ok(outcome)
    }

    fn preview(&self) -> Result<Outcome> {
        let (missing, again) = (self.needing(Need::Install), self.needing(Need::Reinstall));
        let mut changes = self.expected_versions(&missing)?;
        let again: Vec<_> = again.iter().map(ToString::to_string).collect();
        changes.extend(self.doomed.iter().chain(&again).map(|name| (name, change("", "installed"))));
        let lines = [
            ("be installed/updated", joined(names(missing))),
            ("have their selection status changed from 'purge' to 'install'", joined(&self.doomed)),
            ("be reinstalled", joined(again)),
        ];
        let lines = lines.iter().filter(|(_, listed)| !listed.is_empty());
        let lines: Vec<_> =
            lines.map(|(what, listed)| format!("The following packages would {what}: {listed}")).collect();
        Ok(Outcome::pending(lines.join("\n")).changes(changes))
    }

    fn expected_versions(&self, missing: &[&Package]) -> Result<Map> {
        let indexed = missing.iter().copied().filter(|package| package.source.is_none());
        let (pinned, open): (Vec<_>, Vec<_>) = indexed.partition(|package| package.version.is_some());
        let mut versions = provider::Versions::new();
        if !open.is_empty() {
            if self.refresh || refresh::is_due() {
                self.provider.refresh(self.state.options.cache_valid_time)?;
            }
            versions = self.provider.newer(&names(open), self.state.options.release())?;
        }
        if !pinned.is_empty() {
            let available = self.provider.available(&pinned.iter().map(ToString::to_string).collect::<Vec<_>>())?;
            versions.extend(available.into_iter().filter_map(|(name, all)| Some((name, all.into_iter().next()?))));
        }
        let expected = |name| (name, change("", versions.get(name).map_or("installed", String::as_str)));
        Ok(names(missing.iter().copied()).into_iter().map(expected).collect())
    }

    fn apply(&self) -> Result<Outcome> {
        let again = self.needing(Need::Reinstall);
        let packages: Vec<_> =
            self.needing(Need::Install).iter().chain(&again).map(|&package| package.clone()).collect();
        let (saltenv, reinstall) = (self.call.saltenv(), !again.is_empty());
        let order = Order { packages: &packages, saltenv, refresh: self.refresh, reinstall };
        let installed = self.provider.install(&order, &self.state.options);
        let mut changed = installed.map_err(|error| failure::as_comment(error, "installing package(s)"))?;
        if !self.doomed.is_empty() {
            let before = self.provider.inventory()?;
            self.doomed.iter().try_for_each(|name| self.provider.select(name, INSTALL))?;
            changed.insert("purge_desired", changes(&before.purge_desired, &self.provider.inventory()?.purge_desired));
        }
        let holds = self
            .set_holds()
            .map_err(|error| error.into_comment("").with_info(map! { "changes" => changed.clone() }))?;
        self.conclude(changed, &holds)
    }

    fn is_there(&self, package: &Package, inventory: &Inventory) -> bool {
        let name = package.name.split('=').next().unwrap_or_default();
        inventory.installed.get(self.provider.normalize(name)).is_some_and(|installed| {
            package.version.as_ref().is_none_or(|version| self.accepts(version, installed, false))
        })
    }

    /// Looks again, and words what was achieved.
    fn conclude(&self, mut changes: Map, holds: &[Report]) -> Result<Outcome> {
        let inventory = self.provider.inventory()?;
        let has_changed = |package: &Package| changes.contains_key(self.provider.normalize(&package.name));
        let (done, failed): (Vec<_>, Vec<_>) = self.needing(Need::Install).into_iter().partition(|package| {
            if package.source.is_some() { has_changed(package) } else { self.is_there(package, &inventory) }
        });
        let (redone, not_redone): (Vec<_>, Vec<_>) =
            self.needing(Need::Reinstall).into_iter().partition(|package| has_changed(package));
        let mut untouched = self.needing(Need::Nothing);
        untouched.retain(|package| self.is_there(package, &inventory));

        let mut lines = Vec::new();
        if !failed.is_empty() {
            lines.push(format!("The following packages failed to install/update: {}", joined(&failed)));
        }
        match (done.len(), joined(&done)) {
            (0, _) => {}
            (_, short) if short.len() < 20 => {
                lines.push(format!("The following packages were installed/updated: {short}"))
            }
            (1, _) => lines.push("1 targeted package was installed/updated.".into()),
            (count, _) => lines.push(format!("{count} targeted packages were installed/updated.")),
        }
        for report in holds.iter().filter(|report| !report.changes.is_empty()) {
            lines.push(report.comment.clone());
            add_hold(&mut changes, report);
        }
        match untouched.len() {
            0 => {}
            1..=20 => lines.push(format!("The following packages were already installed: {}", joined(untouched))),
            count => lines.push(format!("{count} targeted packages were already installed")),
        }
        lines.extend(holds.iter().filter(|report| report.changes.is_empty()).map(|report| report.comment.clone()));
        lines.extend(redone.iter().map(|package| format!("Package {package} was reinstalled.")));
        lines.extend(not_redone.iter().map(|package| format!("Reinstall was not successful for package {package}.")));

        if !failed.is_empty() {
            return Err(Error::failed(lines.join("\n"))
                .with_info(map! { "changes" => changes })
                .cause("the package manager succeeded, but left no package of that name and version")
                .hint("in place of a virtual package, name one that provides it"));
        }
        let succeeded = not_redone.is_empty() && holds.iter().all(|report| report.result == Some(true));
        Ok(Outcome { result: Some(succeeded), comment: lines.join("\n"), changes, ..Outcome::default() })
    }
}

/// A package's selection goes on a line below its version.
fn add_hold(changes: &mut Map, report: &Report) {
    let selection = |side: &str| report.changes.get(side).cloned().unwrap_or_default();
    let Some(Value::Map(versions)) = changes.get_mut(&report.name) else {
        changes.insert(&report.name, map! { "new" => selection("new") });
        return;
    };
    for (side, version) in versions.iter_mut() {
        *version = format!("{version}\n{}", selection(&side.to_string())).trim_start().into();
    }
}
