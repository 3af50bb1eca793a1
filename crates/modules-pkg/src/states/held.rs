//! `pkg.held` and `pkg.unheld`.

use rocksalt_core::{Args, Map, Outcome, Result, State, StateCall, Value};

use crate::holds;
use crate::package::{self, Package};
use crate::provider::{self, Provider};

/// Keeps packages from being upgraded.
#[derive(Args)]
#[args(lenient)]
pub struct Held {
    #[arg(flatten)]
    named: Named,
    /// Let all other packages go.
    #[arg(default)]
    replace: bool,
}

/// Lets packages be upgraded again.
#[derive(Args)]
#[args(lenient)]
pub struct Unheld {
    #[arg(flatten)]
    named: Named,
    /// Every package that is held.
    #[arg(default)]
    all: bool,
}

#[derive(Args)]
struct Named {
    #[arg(default)]
    name: String,
    /// No effect with apt, which holds whatever version is installed.
    #[arg(default)]
    version: Value,
    /// In place of `name`: a list of names.
    pkgs: Option<Vec<Value>>,
}

impl Named {
    fn packages(&self) -> Vec<Package> {
        let Some(items) = &self.pkgs else { return vec![Package::new(&self.name, &self.version)] };
        let version = |item: &Value| item.as_map().and_then(|map| map.values().next().cloned()).unwrap_or_default();
        items.iter().map(|item| Package::new(&package::name_in(item), &version(item))).collect()
    }
}

impl State for Held {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (provider, packages) = (provider::detect(call.cx)?, self.named.packages());
        if packages.is_empty() && !self.replace {
            return Ok(Outcome::success("No packages to be held provided"));
        }
        let inventory = provider.inventory()?;
        let hold: Vec<_> =
            packages.iter().filter(|package| !inventory.is_held(provider.normalize(&package.name))).collect();
        let release = inventory.held().filter(|held| self.replace && !is_among(&*provider, &packages, held));
        change_holds(call, &*provider, &hold, &release.collect::<Vec<_>>())
    }
}

impl State for Unheld {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (provider, packages) = (provider::detect(call.cx)?, self.named.packages());
        if packages.is_empty() && !self.all {
            return Ok(Outcome::success("No packages to be unheld provided"));
        }
        let inventory = provider.inventory()?;
        let release = inventory.held().filter(|held| self.all || is_among(&*provider, &packages, held));
        change_holds(call, &*provider, &[], &release.collect::<Vec<_>>())
    }
}

fn is_among(provider: &dyn Provider, packages: &[Package], name: &str) -> bool {
    packages.iter().any(|package| provider.normalize(&package.name) == name)
}

/// As in Salt, a dry run succeeds, and tells what it would do only in its comment.
fn change_holds(call: &StateCall<'_>, provider: &dyn Provider, hold: &[&Package], release: &[&str]) -> Result<Outcome> {
    let (mut lines, mut changes) = (Vec::new(), Map::new());
    for Package { name, version, .. } in hold {
        if call.test {
            let version = version.as_ref().map(|version| format!(" (version = {version})")).unwrap_or_default();
            lines.push(format!("The following package would be held: {name}{version}"));
        } else {
            changes.insert(name, &holds::set(call.cx, provider, name, true, false)?);
            lines.push(format!("Package {name} is now being held"));
        }
    }
    for name in release {
        if call.test {
            lines.push(format!("The following package would be unheld: {name}"));
        } else {
            let report = holds::set(call.cx, provider, name, false, false)?;
            changes.insert(*name, &report);
            lines.push(report.comment);
        }
    }
    Ok(Outcome::success(if lines.is_empty() { "No changes made".into() } else { lines.join("\n") }).changes(changes))
}
