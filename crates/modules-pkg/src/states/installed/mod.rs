//! `pkg.installed`.

mod preview;

use rocksalt_core::url::redact;
use rocksalt_core::{Args, Arguments, Diagnostic, Error, Map, Outcome, Result, State, StateCall, Value, map};

use super::joined;
use super::verify::{self, Verify};
use crate::family::Family;
use crate::holds::Report;
use crate::inventory::Inventory;
use crate::options::{InstallOptions, Switch};
use crate::package::{self, Package, names};
use crate::provider::{self, Order, Provider};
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
    /// With rpm: reinstall a package whose files were changed. May list `ignore_types` and `verify_options`.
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
    verify: Option<Verify>,
    /// The changed files of each package that is reinstalled for them.
    altered: Map,
}

impl State for Installed {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        if package::is_empty_list(&self.pkgs) {
            return Ok(Outcome::success("No packages to install provided"));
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
        let (verify, (packages, doomed, altered)) = (Verify::of(call, &state.pkg_verify)?, Default::default());
        let mut work = Self { state, call, provider, packages, doomed, refresh, verify, altered };
        let mut wanted = state.wanted(call, provider)?;
        if state.options.resolve_capabilities && provider::family(call.cx)? == Family::Zypper {
            work.refresh_now()?;
            package::resolve_capabilities(provider, &mut wanted)?;
        }
        provider.cover(&names(&wanted));
        let inventory = provider.inventory()?;
        work.resolve_latest(&mut wanted, &inventory)?;
        for package in wanted {
            if inventory.purge_desired.contains_key(&package.name) {
                work.doomed.push(package.name.clone());
            }
            let mut need = work.need(&package, &inventory)?;
            if need == Need::Nothing && package.version.is_none() && package.source.is_none() {
                let files = work.altered_files(&package)?;
                if files.is_truthy() {
                    work.altered.insert(&package.name, files);
                    need = Need::Reinstall;
                }
            }
            if need != Need::Nothing {
                let allowed = inventory.keep_salt_out(provider.normalize(&package.name));
                allowed.map_err(|error| error.into_comment("").at(call.span("version").or(call.span("pkgs"))))?;
            }
            work.packages.push((package, need));
        }
        Ok(work)
    }

    fn refresh_now(&mut self) -> Result<()> {
        if std::mem::take(&mut self.refresh) { self.provider.refresh(&self.state.options.repos) } else { Ok(()) }
    }

    fn altered_files(&self, package: &Package) -> Result<Value> {
        self.verify.as_ref().map_or(Ok(Value::None), |verify| verify.altered(self.call.cx, &package.name))
    }

    fn resolve_latest(&mut self, wanted: &mut [Package], inventory: &Inventory) -> Result<()> {
        let open: Vec<_> = wanted.iter_mut().filter(|package| package.version.as_deref() == Some("latest")).collect();
        if open.is_empty() {
            return Ok(());
        }
        self.refresh_now()?;
        let newer = self.provider.newer(&names(open.iter().map(|package| &**package)), &self.state.options.repos)?;
        for package in open {
            let installed = inventory.versions(self.provider.normalize(&package.name)).last();
            package.version = newer.get(&package.name).cloned().or(installed.map(String::from));
        }
        Ok(())
    }

    fn need(&self, package: &Package, inventory: &Inventory) -> Result<Need> {
        let Some(installed) = inventory.provided(self.provider.normalize(&package.name)) else {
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
        let requirement = Requirement { text, ignore_epoch: self.state.options.ignore_epoch, allow_updates };
        installed
            .split(',')
            .any(|version| requirement.accepts(version, |left, right| self.provider.compare(left, right)))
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

    /// Salt names the versions to zypper only when nothing had to be installed.
    fn set_holds(&self, with_versions: bool) -> Result<Vec<Report>> {
        let Switch(Some(hold)) = self.state.hold else { return Ok(Vec::new()) };
        let Some(holds) = self.provider.holds() else {
            let message = "this package manager can't hold packages, so nothing reads `hold`";
            self.call.cx.report(Diagnostic::warning("unread-argument", message).at(self.call.span("hold")));
            return Ok(Vec::new());
        };
        let set = |(package, _): &(Package, _)| {
            let version = package.version.clone().filter(|_| with_versions);
            holds.set_hold(&Package { version, ..package.clone() }, hold, self.call.test)
        };
        self.packages.iter().map(set).collect::<Result<_>>().map_err(|error| error.into_comment(""))
    }

    fn settled(&self) -> Result<Outcome> {
        let mut outcome = Outcome::success("All specified packages are already installed");
        if self.packages.iter().any(|(package, _)| package.version.is_some()) {
            outcome.comment += " and are at the desired version";
        }
        let mut reports = self.set_holds(true)?;
        reports.sort_by_key(|report| (report.changes.is_empty(), report.result != Some(true)));
        for Report { name, changes, result, comment } in reports {
            outcome.comment += &format!(".\n{comment}");
            outcome.result = result;
            outcome.changes.extend((!changes.is_empty()).then_some((name, changes)));
        }
        Ok(outcome)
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
            let names = Arguments { positional: self.doomed.iter().map(Value::from).collect(), ..Arguments::default() };
            changed.insert("purge_desired", self.call.cx.call("lowpkg.unpurge", names)?);
        }
        let holds = self.set_holds(false).map_err(|error| error.with_info(map! { "changes" => changed.clone() }))?;
        self.conclude(changed, &holds)
    }

    fn is_there(&self, package: &Package, inventory: &Inventory) -> bool {
        let name = package.name.split('=').next().unwrap_or_default();
        inventory.provided(self.provider.normalize(name)).is_some_and(|installed| {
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
        let (mut redone, mut not_redone) = (Vec::new(), Vec::new());
        for package in self.needing(Need::Reinstall) {
            let failure = format!("Reinstall was not successful for package {package}.");
            let success = format!("Package {package} was reinstalled.");
            match self.altered.get(&package.name) {
                None if has_changed(package) => redone.push(success),
                None => not_redone.push(failure),
                Some(files) => match self.altered_files(package)? {
                    left if left.is_truthy() => not_redone.push(format!(
                        "{failure} The following files could not be remediated:\n{}",
                        verify::shown(&left)
                    )),
                    _ => {
                        redone.push(format!("{success} The following files were remediated:\n{}", verify::shown(files)))
                    }
                },
            }
        }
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
        lines.extend(redone.iter().chain(&not_redone).cloned());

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
