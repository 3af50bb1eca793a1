//! Alpine's package manager, with the functions that Salt 3006 has for it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use rocksalt_core::{Dispatch, Error, Map, Module, Result, Value, function, list, map};
use rocksalt_host::Program;

use crate::call::Call;
use crate::failure::unless_errors;
use crate::family::Family;
use crate::functions::Upgradable;
use crate::inventory::{Inventory, PackageFile, Versions};
use crate::options::{InstallOptions, RepoOptions, UpgradeOptions};
use crate::package::{self, Package};
use crate::provider::{Order, Provider, Removal};
use crate::{offers, refresh};

pub const PKG: Module = Module {
    functions: &[FILE_DICT, FILE_DICT.alias("file_list"), OWNER, REFRESH_DB, UPGRADE],
    unavailable: |cx| Family::unless(cx, &[Family::Apk]),
    ..Module::named("pkg")
};

const INSTALL_PROBLEM: &str = "Problem encountered installing package(s).";

pub struct Apk<'a> {
    pub cx: &'a dyn Dispatch,
}

fn apk<'c>(cx: &'c dyn Dispatch, command: &str) -> Call<'c> {
    Call::new(cx, "apk").args([command])
}

/// Reads lines such as `vim-9.0-r1`.
fn versions_in(listed: &str) -> Versions {
    let entry = |line: &str| {
        let name = line.rsplitn(3, '-').nth(2)?;
        Some((name.to_owned(), line[name.len() + 1..].to_owned()))
    };
    listed.lines().filter(|line| !line.contains(' ')).filter_map(entry).collect()
}

impl Provider for Apk<'_> {
    fn inventory(&self) -> Result<Rc<Inventory>> {
        Ok(Inventory::of(versions_in(&apk(self.cx, "info").args(["-v"]).output("")?)))
    }

    fn compare(&self, left: &str, right: &str) -> Option<Ordering> {
        if left == right {
            return Some(Ordering::Equal);
        }
        if [left, right].iter().any(|version| version.starts_with('-') || version.contains('*')) {
            return None;
        }
        match Program::new("apk").args(["version", "-t", left, right]).output().ok()?.as_str() {
            "<" => Some(Ordering::Less),
            ">" => Some(Ordering::Greater),
            "=" => Some(Ordering::Equal),
            _ => None,
        }
    }

    fn refresh(&self, _repos: &RepoOptions) -> Result<()> {
        refresh_db(self.cx).map(drop)
    }

    fn candidates(&self, names: &[&str], _repos: &RepoOptions) -> Result<Versions> {
        let mut found = versions_in(&apk(self.cx, "search").names(names)?.output("")?);
        found.retain(|name, _| names.contains(&name.as_str()));
        Ok(found)
    }

    fn available(&self, names: &[String], repos: &RepoOptions) -> Result<BTreeMap<String, Vec<String>>> {
        let candidates = self.candidates(&names.iter().map(String::as_str).collect::<Vec<_>>(), repos)?;
        Ok(candidates.into_iter().map(|(name, version)| (name, vec![version])).collect())
    }

    fn inspect(&self, _file: &Path) -> Result<PackageFile> {
        Err(Error::unsupported("the argument 'sources' with apk"))
    }

    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
        let has_files = order.packages.iter().any(|package| package.source.is_some());
        let refused = [("sources", has_files), ("reinstall", order.reinstall), ("downloadonly", options.downloadonly)];
        if let Some((argument, _)) = refused.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::unsupported(format!("the argument '{argument}' with apk")));
        }
        if order.packages.is_empty() {
            return Ok(Map::new());
        }
        if order.refresh {
            self.refresh(&options.repos)?;
        }
        let (inventory, mut targets) = (self.inventory()?, Vec::new());
        for package in order.packages {
            targets.push(match package.version.as_ref().filter(|wanted| wanted.contains(['*', ',', '!'])) {
                None => package.to_string(),
                Some(wanted) => match offers::choose(self, &package.name, wanted, options)? {
                    Ok(version) => format!("{}={version}", package.name),
                    Err(problem) => return unless_errors(INSTALL_PROBLEM, vec![problem], Map::new()),
                },
            });
        }
        let upgrades = order.packages.iter().any(|package| inventory.installed.contains_key(&package.name));
        self.changes_by(&apk(self.cx, "add").flag("-u", upgrades).names(targets)?, INSTALL_PROBLEM)
    }

    fn uninstall(&self, removal: Removal, packages: &[Package], _env: &Value) -> Result<Map> {
        let call = apk(self.cx, "del").flag("--purge", removal == Removal::Purge).names(package::names(packages))?;
        self.changes_by(&call, "Problem encountered removing package(s).")
    }

    fn upgrades(&self, _options: &UpgradeOptions) -> Result<Map> {
        let steps = apk(self.cx, "upgrade").args(["-s"]).output("")?;
        // Such as `(1/2) Upgrading vim (9.0-r0 -> 9.0-r1)`.
        let steps = steps.lines().filter_map(|line| line.split_once(" Upgrading ")?.1.split_once(' '));
        Ok(steps.filter_map(|(name, rest)| Some((name, rest.split_once("-> ")?.1.trim_end_matches(')')))).collect())
    }

    fn upgrade(&self, names: &[&str], _options: &UpgradeOptions, _extra: &Map) -> Result<Map> {
        let call = if names.is_empty() { apk(self.cx, "upgrade") } else { apk(self.cx, "add").args(["-u"]) };
        self.upgrade_by(&call.names(names)?)
    }
}

/// Updates the index.
#[function(lenient)]
fn refresh_db(cx: &dyn Dispatch) -> Result<bool> {
    refresh::set_due(false);
    let error = apk(cx, "update").merged().failure()?;
    unless_errors(INSTALL_PROBLEM, Vec::from_iter(error), Map::new()).map(|_| true)
}

/// Upgrades these packages, or all.
#[function(lenient)]
fn upgrade(cx: &dyn Dispatch, #[arg(flatten)] wanted: Upgradable) -> Result<Map> {
    let apk = Apk { cx };
    let changed = apk.upgrade(&package::names(&wanted.prepare(&apk)?), &wanted.options, &Map::new())?;
    Ok(map! { "changes" => changed, "result" => true, "comment" => "" })
}

/// The files of each package.
#[function(lenient)]
fn file_dict(cx: &dyn Dispatch, #[arg(rest)] packages: Vec<String>) -> Result<Value> {
    if packages.is_empty() {
        return Ok("Package name should be provided".into());
    }
    let mut files = Map::new();
    for name in &packages {
        let listed = apk(cx, "info").args(["-L"]).names([name])?.run()?.stdout;
        let paths: Value = listed.lines().filter(|line| !line.ends_with("contains:")).collect();
        files.extend(paths.is_truthy().then_some((name, paths)));
    }
    Ok(map! { "errors" => list![], "packages" => files }.into())
}

/// The package and version that each file belongs to.
#[function(lenient)]
fn owner(cx: &dyn Dispatch, #[arg(rest)] paths: Vec<String>) -> Result<Value> {
    if paths.is_empty() {
        return Ok("You must provide a path".into());
    }
    let owner_of = |path: &String| {
        let told = apk(cx, "info").args(["-W"]).names([path])?.run()?.stdout;
        let found = told.rsplit_once(" owned by ").map_or("Could not find owner package", |(_, owner)| owner);
        Ok((Value::from(path), Value::from(found)))
    };
    paths.iter().map(owner_of).collect::<Result<Map>>().map(Value::from)
}
