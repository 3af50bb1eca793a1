//! `pkg.removed` and `pkg.purged`.

use rocksalt_core::args::{Binder, Signature};
use rocksalt_core::{Args, Converge, Diagnostic, Outcome, Plan, Result, StateCall, Value};

use super::joined;
use crate::failure;
use crate::functions::expand;
use crate::inventory::{Inventory, change};
use crate::options::RepoOptions;
use crate::package::{self, Package};
use crate::provider::{self, Removal};
use crate::requirement::Requirement;

/// Removes packages. `pkg.purged` takes their configuration files too.
#[derive(Args)]
#[args(lenient)]
struct Unwanted {
    #[arg(default)]
    name: String,
    /// Only if this version is the installed one.
    #[arg(default)]
    version: Value,
    /// In place of `name`: a list of names, or of `name: version`.
    #[arg(default)]
    pkgs: Value,
    /// Drop this machine's own architecture from names.
    #[arg(default = true)]
    normalize: bool,
    ignore_epoch: Option<bool>,
    /// Environment variables for apt.
    #[arg(default)]
    env: Value,
    /// No effect: removing needs no index.
    #[arg(default)]
    _refresh: bool,
    #[arg(flatten)]
    _repos: RepoOptions,
}

pub struct Gone<const PURGE: bool>(Unwanted);
pub type Removed = Gone<false>;
pub type Purged = Gone<true>;

impl<const PURGE: bool> Args for Gone<PURGE> {
    const SIGNATURE: Signature = Unwanted::SIGNATURE;

    fn take(binder: &mut Binder<'_>) -> Result<Self> {
        Unwanted::take(binder).map(Self)
    }
}

#[derive(Default)]
pub struct Found {
    present: Vec<String>,
    /// Each unwanted version of those.
    targets: Vec<Package>,
    absent: Vec<String>,
    /// One is installed, at another version than the unwanted one.
    spared: bool,
}

impl<const PURGE: bool> Gone<PURGE> {
    const REMOVAL: Removal = if PURGE { Removal::Purge } else { Removal::Remove };

    fn has_remains(inventory: &Inventory, name: &str) -> bool {
        PURGE && inventory.removed.contains_key(name)
    }
}

impl<const PURGE: bool> Converge for Gone<PURGE> {
    type Found = Found;
    type Change = Found;

    fn observe(&self, call: &StateCall<'_>) -> Result<Found> {
        let (Self(state), provider) = (self, provider::detect(call.cx)?);
        let mut packages = package::listed_or_named(&state.pkgs, &state.name, &state.version)
            .map_err(|error| error.at(call.span("pkgs")))?;
        if state.normalize {
            package::normalize(&*provider, &mut packages);
        }
        packages.sort_by(|left, right| left.name.cmp(&right.name));
        provider.cover(&package::names(&packages));
        let (inventory, mut found) = (provider.inventory()?, Found::default());
        for Package { name, version, .. } in packages {
            let compare = |left: &str, right: &str| provider.compare(left, right);
            let is_unwanted = |installed: &&str| {
                version
                    .as_ref()
                    .is_none_or(|text| Requirement::new(text, state.ignore_epoch).accepts(installed, compare))
            };
            let target = |installed: &str| Package::new(&name, &version.as_ref().map(|_| installed).into());
            let mut targets: Vec<_> = inventory.versions(&name).filter(is_unwanted).map(target).collect();
            found.spared |= targets.is_empty() && inventory.installed.contains_key(&name);
            if name.contains('*') && !expand(&name, &inventory.installed).is_empty() {
                let message = format!("{} takes no wildcards, so the packages that match stay", call.function());
                let place = call.span("pkgs").or(call.span("name"));
                call.cx.report(Diagnostic::warning("unread-wildcard", message).at(place).hint("list them in `pkgs`"));
            }
            targets.extend(Self::has_remains(&inventory, &name).then(|| Package::new(&name, &Value::None)));
            targets.dedup_by(|left, right| left.version == right.version);
            if targets.is_empty() {
                found.absent.push(name)
            } else {
                found.present.push(name)
            }
            found.targets.extend(targets);
        }
        Ok(found)
    }

    fn plan(&self, found: Found) -> Result<Plan<Found>> {
        if found.present.is_empty() {
            return Ok(Plan::Settled(Outcome::success(match (PURGE, found.spared) {
                (true, _) => "None of the targeted packages are installed or partially installed",
                (false, true) => "All specified packages (matching specified versions) are already absent",
                (false, false) => "All specified packages are already absent",
            })));
        }
        let done = format!("{}d", Self::REMOVAL.verb());
        let preview = Outcome::pending(format!("The following packages will be {done}: {}.", joined(&found.present)))
            .changes(found.present.iter().map(|name| (name, change("", &done))).collect());
        Ok(Plan::Change { preview, change: found })
    }

    fn apply(&self, call: &StateCall<'_>, Found { present, absent, mut targets, .. }: Found) -> Result<Outcome> {
        let (provider, verb) = (provider::detect(call.cx)?, Self::REMOVAL.verb());
        let doing = if PURGE { "purging package(s)" } else { "removing package(s)" };
        provider.cover(&package::names(&targets));
        let changes = provider
            .uninstall(Self::REMOVAL, &targets, &self.0.env)
            .map_err(|error| failure::as_comment(error, doing))?;
        let inventory = provider.inventory()?;
        targets.retain(|Package { name, version, .. }| {
            let is_left = inventory.versions(name).any(|left| version.as_ref().is_none_or(|version| version == left));
            is_left || Self::has_remains(&inventory, name)
        });
        let outcome = if !targets.is_empty() {
            Outcome::failure(format!("The following packages failed to {verb}: {}.", joined(package::names(&targets))))
        } else if absent.is_empty() {
            Outcome::success(format!("All targeted packages were {verb}d."))
        } else {
            let (absent, present) = (joined(absent), joined(&present));
            Outcome::success(format!(
                "The following packages were not installed: {absent} The following packages were {verb}d: {present}."
            ))
        };
        Ok(outcome.changes(changes))
    }
}
