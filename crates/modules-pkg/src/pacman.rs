//! Arch's package manager.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use rocksalt_core::{Dispatch, Error, Map, Module, Result, Value, function, list, map};
use rocksalt_host::Program;

use crate::call::Call;
use crate::failure::unless_errors;
use crate::family::Family;
use crate::functions::{self, MEMBER_KINDS};
use crate::inventory::{Inventory, PackageFile, Versions, change};
use crate::offers::{self, Offer};
use crate::options::{InstallOptions, OwnRoot, RepoOptions, UpgradeOptions};
use crate::package::{self, Package};
use crate::provider::{Order, Provider, Removal};
use crate::refresh;

pub const PKG: Module = Module {
    functions: &[
        FILE_DICT,
        FILE_LIST,
        GROUP_DIFF,
        GROUP_INFO,
        GROUP_LIST,
        LIST_REPO_PKGS,
        OWNER,
        REFRESH_DB,
        functions::UPGRADE,
    ],
    unavailable: |cx| Family::unless(cx, &[Family::Pacman]),
    ..Module::named("pkg")
};

pub struct Pacman<'a> {
    pub cx: &'a dyn Dispatch,
}

fn pacman<'c>(cx: &'c dyn Dispatch, operation: &str) -> Call<'c> {
    Call::new(cx, "pacman").args([operation])
}

fn transaction<'c>(cx: &'c dyn Dispatch, operation: &str) -> Call<'c> {
    pacman(cx, operation).scoped().args(["--noprogressbar", "--noconfirm"])
}

/// The lines of an answer, each parted at its first space. pacman fails when it finds nothing, and says nothing.
fn pairs(call: Call<'_>) -> Result<Vec<(String, String)>> {
    let done = call.tolerant().run()?;
    if !done.succeeded() && done.stderr.contains("error:") {
        return Err(Error::command(done.stderr));
    }
    Ok(done
        .stdout
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(key, rest)| (key.into(), rest.into()))
        .collect())
}

fn grouped(pairs: Vec<(String, String)>) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.into_iter().for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
}

impl Pacman<'_> {
    /// In the order of the repositories, of which pacman takes the first.
    fn offers(&self, patterns: &[String], repos: &[String]) -> Result<Vec<Offer>> {
        let offer = |(repo, rest): (String, String)| {
            let mut words = rest.split(' ').map(String::from);
            Some(Offer { repo, name: words.next()?, version: words.next()? })
        };
        let all = pairs(pacman(self.cx, "-Sl"))?.into_iter().filter_map(offer);
        Ok(all
            .filter(|offer| offers::is_wanted(&offer.name, patterns) && offers::is_wanted(&offer.repo, repos))
            .collect())
    }
}

impl Provider for Pacman<'_> {
    fn inventory(&self) -> Result<Rc<Inventory>> {
        Ok(Inventory::of(pairs(pacman(self.cx, "-Q"))?.into_iter().collect()))
    }

    fn compare(&self, left: &str, right: &str) -> Option<Ordering> {
        if left == right {
            return Some(Ordering::Equal);
        }
        Some(Program::new("vercmp").args([left, right]).output().ok()?.parse::<i32>().ok()?.cmp(&0))
    }

    fn refresh(&self, _repos: &RepoOptions) -> Result<()> {
        refresh_db(self.cx, OwnRoot).map(drop)
    }

    fn candidates(&self, names: &[&str], _repos: &RepoOptions) -> Result<Versions> {
        let offers = self.offers(&names.iter().map(ToString::to_string).collect::<Vec<_>>(), &[])?;
        Ok(offers.into_iter().rev().map(|offer| (offer.name, offer.version)).collect())
    }

    fn available(&self, names: &[String], _repos: &RepoOptions) -> Result<BTreeMap<String, Vec<String>>> {
        Ok(offers::by_name(self, self.offers(names, &[])?))
    }

    fn inspect(&self, file: &Path) -> Result<PackageFile> {
        let found = pairs(pacman(self.cx, "-Qp").on([file.to_string_lossy()]))?.pop();
        let (name, version) = found.ok_or_else(|| Error::command(format!("{} is no package", file.display())))?;
        Ok(PackageFile { path: file.to_owned(), name, version, arch: String::new() })
    }

    fn install(&self, order: &Order<'_>, options: &InstallOptions) -> Result<Map> {
        const PROBLEM: &str = "Problem encountered installing package(s).";
        let Some(first) = order.packages.first() else { return Ok(Map::new()) };
        let has_files = first.source.is_some();
        if order.refresh && !has_files {
            self.refresh(&options.repos)?;
        }
        let mut targets = Vec::new();
        for package @ Package { name, version, source } in order.packages {
            targets.push(match (source, version) {
                (Some(source), _) => package::fetch_source(self.cx, name, source, order.saltenv, options.verify_ssl)?
                    .display()
                    .to_string(),
                (None, Some(wanted)) if wanted.contains(['*', ',', '!']) => {
                    match offers::choose(self, name, wanted, options)? {
                        Ok(version) => format!("{name}={version}"),
                        Err(problem) => return unless_errors(PROBLEM, vec![problem], Map::new()),
                    }
                }
                _ => package.to_string(),
            });
        }
        let call = transaction(self.cx, if has_files { "-U" } else { "-S" })
            .flag("--sysupgrade", options.sysupgrade && !has_files)
            .flag("--needed", !has_files && !order.reinstall)
            .flag("--downloadonly", options.downloadonly);
        let mut changed = self.changes_by(&call.on(targets), PROBLEM)?;
        if order.reinstall {
            for (name, version) in self.inventory()?.installed.iter() {
                if order.packages.iter().any(|package| package.name == *name) {
                    changed.get_or_insert(name, change(version, version));
                }
            }
        }
        Ok(changed)
    }

    fn uninstall(&self, removal: Removal, packages: &[Package], _env: &Value) -> Result<Map> {
        let call = transaction(self.cx, if removal == Removal::Purge { "-Rsc" } else { "-R" });
        self.changes_by(&call.on(package::names(packages)), "Problem encountered removing package(s).")
    }

    fn upgrades(&self, _options: &UpgradeOptions) -> Result<Map> {
        let listed = pacman(self.cx, "-Spu").args(["--print-format", "%n %v"]).output("Error listing upgrades: ")?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(_, version)| !version.contains(' '))
            .collect())
    }

    fn upgrade(&self, _names: &[&str], options: &UpgradeOptions, _extra: &Map) -> Result<Map> {
        let call = transaction(self.cx, "-Su").flag("--downloadonly", options.downloadonly || options.download_only);
        self.upgrade_by(&call)
    }
}

/// Updates the index. For each repository: true if it was fetched, and false if it was current.
#[function(lenient)]
fn refresh_db(cx: &dyn Dispatch, #[arg(default)] _root: OwnRoot) -> Result<Map> {
    refresh::set_due(false);
    let mut fetched = Map::new();
    for line in pacman(cx, "-Sy").output("Error refreshing package database: ")?.lines() {
        fetched.extend(match line.split_whitespace().collect::<Vec<_>>()[..] {
            [repo, "is", "up", "to", "date"] => Some((repo, false)),
            [repo, "downloading..."] | ["downloading", repo] => Some((repo.split(".db").next().unwrap_or(repo), true)),
            _ => None,
        });
    }
    Ok(fetched)
}

/// The versions that the repositories have of these packages, or of all.
#[function]
fn list_repo_pkgs(
    cx: &dyn Dispatch,
    #[arg(rest)] args: Vec<String>,
    #[arg(default)] byrepo: bool,
    refresh: Option<bool>,
    #[arg(flatten)] repos: RepoOptions,
) -> Result<Value> {
    let provider = functions::refreshed(cx, refresh, &repos)?;
    Ok(offers::listing(&*provider, Pacman { cx }.offers(&args, repos.only())?, byrepo))
}

/// The groups, by whether all, some or none of their packages are installed.
#[function]
fn group_list(cx: &dyn Dispatch) -> Result<Map> {
    let (all, installed) = (grouped(pairs(pacman(cx, "-Sgg"))?), grouped(pairs(pacman(cx, "-Qg"))?));
    let mut groups = map! { "installed" => list![], "partially_installed" => list![], "available" => list![] };
    for (name, members) in all {
        let status = match installed.get(&name) {
            None => "available",
            Some(some) if some.len() == members.len() => "installed",
            Some(_) => "partially_installed",
        };
        groups.get_mut(status).and_then(Value::as_list_mut).into_iter().for_each(|names| names.push(&name));
    }
    Ok(groups)
}

/// A group's packages, which are all of the kind `default`.
#[function]
fn group_info(cx: &dyn Dispatch, name: &str) -> Result<Map> {
    let members: BTreeSet<_> = pairs(pacman(cx, "-Sg").on([name]))?.into_iter().map(|(_, member)| member).collect();
    if members.is_empty() {
        return Err(Error::command(format!("Group '{name}' not found")));
    }
    Ok(MEMBER_KINDS
        .into_iter()
        .map(|kind| (kind, Value::from_iter(members.iter().filter(|_| kind == "default"))))
        .collect())
}

/// Which of a group's packages are installed.
#[function]
fn group_diff(cx: &dyn Dispatch, name: &str) -> Result<Map> {
    functions::group_diff(&Pacman { cx }, &group_info(cx, name)?)
}

/// pacman's complaints, and the files of each package.
fn files(cx: &dyn Dispatch, packages: &[String]) -> Result<(Value, BTreeMap<String, Vec<String>>)> {
    let done = pacman(cx, "-Ql").on(packages).run()?;
    let lines = done.stdout.lines().filter_map(|line| line.split_once(' '));
    let errors = done.stderr.lines().filter(|line| line.starts_with("error")).collect();
    Ok((errors, grouped(lines.map(|(name, path)| (name.into(), path.into())).collect())))
}

/// The files of these packages, or of all, in one list.
#[function(lenient)]
fn file_list(cx: &dyn Dispatch, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let (errors, files) = files(cx, &packages)?;
    Ok(map! { "errors" => errors, "files" => Value::from_iter(files.into_values().flatten()) })
}

/// The files of these packages, or of all, by package.
#[function(lenient)]
fn file_dict(cx: &dyn Dispatch, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let (errors, files) = files(cx, &packages)?;
    Ok(map! { "errors" => errors, "packages" => files })
}

/// The package that a file belongs to, or an empty text. Several paths give a dictionary.
#[function(lenient)]
fn owner(cx: &dyn Dispatch, #[arg(rest)] paths: Vec<String>) -> Result<Value> {
    functions::for_paths(&paths, |path| Ok(pacman(cx, "-Qqo").on([path]).run()?.stdout))
}
