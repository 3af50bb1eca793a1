//! The arguments that functions and states share. Each package manager reads its own, and passes over the others.

use rocksalt_core::{Args, FromValue, Value};

/// A flag that does nothing only when it is left out: `None` is false.
#[derive(Clone, Copy, Default)]
pub struct Switch(pub Option<bool>);

impl FromValue for Switch {
    const EXPECTED: &'static str = bool::EXPECTED;

    fn from_value(value: &Value) -> Option<Self> {
        Some(Self(Some(value.is_truthy())))
    }
}

/// A list, or a text with commas between the items.
#[derive(Clone, Default)]
pub struct Items(pub Vec<String>);

impl FromValue for Items {
    const EXPECTED: &'static str = "a list, or a text with commas";

    fn from_value(value: &Value) -> Option<Self> {
        let Some(text) = value.as_str() else { return Vec::from_value(value).map(Self) };
        Some(Self(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()))
    }
}

/// Salt's `root`. Passing over it would change this machine in place of the other system.
#[derive(Clone, Copy, Default)]
pub struct OwnRoot;

impl FromValue for OwnRoot {
    const EXPECTED: &'static str = "left out or `/`, since rocksalt does not support packages below another root";

    fn from_value(value: &Value) -> Option<Self> {
        (!value.is_truthy() || *value == "/").then_some(Self)
    }
}

/// Which repositories count, and how their index is refreshed.
#[derive(Args, Clone, Default)]
pub struct RepoOptions {
    /// Only this repository. For apt, the release to prefer.
    #[arg(default)]
    pub fromrepo: Items,
    /// Another name for `fromrepo`.
    #[arg(keyword, default)]
    pub repo: Items,
    /// apt: skip the refresh if the index is younger than this many seconds.
    #[arg(keyword, default)]
    pub cache_valid_time: f64,
    /// dnf: use these too.
    #[arg(keyword, default)]
    pub enablerepo: Items,
    /// dnf: leave these out.
    #[arg(keyword, default)]
    pub disablerepo: Items,
    /// dnf: `all`, `main` or a repository, whose `exclude` is not to count.
    #[arg(keyword)]
    pub disableexcludes: Option<String>,
    /// yum: for its `branch` plug-in.
    #[arg(keyword)]
    pub branch: Option<String>,
    /// dnf: settings, each as `name=value`.
    #[arg(keyword, default)]
    pub setopt: Items,
    /// zypper: trust new keys of the repositories.
    #[arg(keyword, default)]
    pub gpgautoimport: bool,
    #[arg(keyword, default)]
    pub _root: OwnRoot,
}

impl RepoOptions {
    pub fn only(&self) -> &[String] {
        if self.fromrepo.0.is_empty() { &self.repo.0 } else { &self.fromrepo.0 }
    }

    pub fn release(&self) -> Option<&str> {
        self.only().first().map(String::as_str)
    }

    pub fn is_chosen(&self) -> bool {
        [self.only(), &self.enablerepo.0, &self.disablerepo.0].iter().any(|names| !names.is_empty())
    }
}

#[derive(Args, Clone)]
pub struct InstallOptions {
    #[arg(flatten)]
    pub repos: RepoOptions,
    /// Accept packages that are not signed.
    #[arg(default)]
    pub skip_verify: bool,
    /// A file of answers to the packages' questions.
    pub debconf: Option<String>,
    #[arg(keyword, default)]
    pub downloadonly: bool,
    /// By default an epoch counts only where the wanted version has one, or has `<` or `>`.
    #[arg(keyword)]
    pub ignore_epoch: Option<bool>,
    /// Drop this machine's own architecture from names.
    #[arg(keyword, default = true)]
    pub normalize: bool,
    #[arg(keyword, default)]
    pub install_recommends: Switch,
    /// Leave out the packages that are not installed.
    #[arg(keyword, default)]
    pub only_upgrade: bool,
    #[arg(keyword, default)]
    pub force_yes: bool,
    /// Take the package's configuration files over changed ones.
    #[arg(keyword, default)]
    pub force_conf_new: bool,
    /// Environment variables for apt.
    #[arg(keyword, default)]
    pub env: Value,
    /// Seconds after which apt is ended.
    #[arg(keyword)]
    pub timeout: Option<f64>,
    #[arg(keyword, default = true)]
    pub verify_ssl: bool,
    /// dnf: update a held package, and hold it again. apt always does.
    #[arg(keyword, default)]
    pub update_holds: bool,
    /// zypper: a name may be something that a package provides.
    #[arg(keyword, default)]
    pub resolve_capabilities: bool,
    /// zypper: leave out what the packages only recommend.
    #[arg(keyword, default)]
    pub no_recommends: bool,
    /// zypper: a failure of zypper is no error.
    #[arg(keyword, default)]
    pub ignore_repo_failure: bool,
    /// pacman: upgrade the system too.
    #[arg(keyword, default)]
    pub sysupgrade: bool,
    /// dnf and zypper: the changes have these fields of `pkg.list_pkgs`, in place of the version.
    #[arg(keyword, default)]
    pub diff_attr: Items,
    /// No effect.
    #[arg(keyword, default)]
    pub _skip_suggestions: bool,
    /// No effect: a name such as `pattern:base` is enough.
    #[arg(keyword, default)]
    pub _includes: Value,
}

#[derive(Args)]
pub struct UpgradeOptions {
    /// Also add and remove packages where that is needed. On for listing and off for upgrading, by default.
    pub dist_upgrade: Option<bool>,
    #[arg(flatten)]
    pub repos: RepoOptions,
    #[arg(keyword, default)]
    pub force_conf_new: bool,
    #[arg(keyword, default)]
    pub force_yes: bool,
    #[arg(keyword, default)]
    pub skip_verify: bool,
    #[arg(keyword, default)]
    pub download_only: bool,
    #[arg(keyword, default)]
    pub downloadonly: bool,
    #[arg(keyword, default)]
    pub allow_downgrades: bool,
    /// dnf: only as far as an advisory asks.
    #[arg(keyword, default)]
    pub minimal: bool,
    /// dnf: let packages replace those that they make obsolete.
    #[arg(keyword)]
    pub obsoletes: Option<bool>,
    /// zypper: only tell what would be done.
    #[arg(keyword, default)]
    pub dryrun: bool,
    /// zypper, with `dist_upgrade`: keep each package's vendor.
    #[arg(keyword, default)]
    pub novendorchange: bool,
    /// zypper, with `dist_upgrade`: leave out what the packages only recommend.
    #[arg(keyword, default)]
    pub no_recommends: bool,
    /// dnf and zypper: the changes have these fields of `pkg.list_pkgs`, in place of the version.
    #[arg(keyword, default)]
    pub diff_attr: Items,
    /// No effect.
    #[arg(keyword, default)]
    pub _normalize: bool,
}
