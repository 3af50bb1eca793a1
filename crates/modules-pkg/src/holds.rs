//! Keeping packages at their versions.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Module, Result, Value, function, map};

use crate::family::Family;
use crate::options::OwnRoot;
use crate::package::{self, Package};
use crate::provider::{self, Provider};

pub const MODULE: Module = Module {
    functions: &[HOLD, UNHOLD],
    unavailable: |cx| Family::unless(cx, &[Family::Apt, Family::Yum, Family::Zypper]),
    ..Module::named("pkg")
};

pub trait Holds {
    /// The held packages. They have a version only where a hold can name one.
    fn held(&self) -> Result<Vec<Package>>;

    /// Holds a package, or lets it go.
    fn set_hold(&self, package: &Package, hold: bool, test: bool) -> Result<Report>;

    /// Whether a hold names a version, rather than keeping the installed one.
    fn names_versions(&self) -> bool {
        false
    }
}

pub fn of(provider: &dyn Provider) -> Result<&dyn Holds> {
    provider.holds().ok_or_else(|| {
        Error::failed(
            "No any function to get the list of held packages available.\nCheck if the package manager supports \
             package locking.",
        )
    })
}

/// What became of one package.
pub struct Report {
    pub name: String,
    pub changes: Map,
    pub result: Option<bool>,
    pub comment: String,
}

impl From<&Report> for Value {
    fn from(Report { name, changes, result, comment }: &Report) -> Self {
        map! { "name" => name, "changes" => changes.clone(), "result" => *result, "comment" => comment }.into()
    }
}

impl Report {
    /// `words` complete "Package NAME ...".
    pub fn new(name: &str, result: Option<bool>, words: &str) -> Self {
        Self { name: name.into(), changes: Map::new(), result, comment: format!("Package {name} {words}.") }
    }

    /// As dnf and zypper word it.
    pub fn done(name: &str, hold: bool) -> Self {
        let (words, old, new) =
            if hold { ("is now being held", "", "hold") } else { ("is no longer held", "hold", "") };
        Self { changes: map! { "new" => new, "old" => old }, ..Self::new(name, Some(true), words) }
    }

    pub fn foreseen(name: &str, hold: bool) -> Self {
        Self::new(name, None, if hold { "is set to be held" } else { "is set to be unheld" })
    }
}

#[derive(Args)]
struct Named {
    name: Option<String>,
    #[arg(default)]
    pkgs: Vec<Value>,
    #[arg(default)]
    sources: Vec<Value>,
    /// No effect.
    #[arg(default)]
    _normalize: bool,
    #[arg(keyword, default)]
    _root: OwnRoot,
}

impl Named {
    fn set_holds(&self, cx: &dyn Dispatch, hold: bool) -> Result<Map> {
        let packages = match (given(&self.name), &self.pkgs[..], &self.sources[..]) {
            (None, [], []) => return Err(Error::invocation("One of name, pkgs, or sources must be specified.")),
            (Some(name), [], []) => vec![Package::new(name, &Value::None)],
            (_, items, []) => items.iter().map(package::in_item).collect(),
            (_, [], items) => items.iter().map(|item| Package::new(&package::name_in(item), &Value::None)).collect(),
            _ => return Err(Error::invocation("Only one of pkgs or sources can be specified.")),
        };
        let (provider, test) = (provider::detect(cx)?, cx.opts().flag("test"));
        let holds = of(&*provider)?;
        packages.iter().map(|package| Ok((&package.name, Value::from(&holds.set_hold(package, hold, test)?)))).collect()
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
