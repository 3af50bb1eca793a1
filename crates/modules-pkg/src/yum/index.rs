//! What dnf's repositories offer: packages, upgrades and advisories.

use rocksalt_core::data::is_true;
use rocksalt_core::{Dispatch, Error, Map, Result, Value, function, list, map};
use rocksalt_pycompat::fnmatch;

use super::{Yum, repos};
use crate::call::{Call, complaint};
use crate::inventory::Versions;
use crate::offers::{self, Offer};
use crate::options::RepoOptions;
use crate::provider::Provider;
use crate::{refresh, rpm};

const HAS_UPDATES: i32 = 100;

/// Updates the index. True if there are upgrades, `None` if there are none, and false if it failed.
#[function(lenient)]
pub fn refresh_db(
    cx: &dyn Dispatch,
    #[arg(keyword, default = true)] check_update: bool,
    #[arg(flatten)] repos: RepoOptions,
) -> Result<Option<bool>> {
    refresh::set_due(false);
    let call = Yum::new(cx).call(&repos).args(["--quiet", "--assumeyes"]).tolerant();
    call.clone().args(["clean", "expire-cache"]).run()?;
    if !check_update {
        return Ok(Some(true));
    }
    let retcode = call.args(["check-update"]).run()?.retcode;
    Ok((retcode != 0).then_some(retcode == HAS_UPDATES))
}

/// The start of a `list`. With `color=always` in its config, dnf would put escapes around the names.
fn plain<'a>(yum: &Yum<'a>, repos: &RepoOptions) -> Call<'a> {
    yum.call(repos).args(["--quiet"]).flag("--color=never", matches!(yum.program, "dnf" | "yum"))
}

/// Runs `list`. To find nothing is no failure.
fn listed(yum: &Yum<'_>, call: Call<'_>) -> Result<Vec<Offer>> {
    let done = call.tolerant().run()?;
    let said = format!("{}{}", done.stdout, done.stderr).to_lowercase();
    if !done.succeeded() && !said.contains("no match") {
        return Err(Error::command(complaint(&done)));
    }
    // A long name pushes the other columns to the next line, and plug-ins print between the rows.
    let words: Vec<_> = done.stdout.split_whitespace().collect();
    let rows = words.windows(3).filter(|row| rpm::split_architecture(row[0]).1.is_some() && row[1].contains('-'));
    let offer = |row: &[&str]| Offer {
        name: yum.normalize(row[0]).into(),
        version: row[1].into(),
        repo: row[2].trim_start_matches('@').into(),
    };
    Ok(rows.map(offer).collect())
}

fn newest(yum: &Yum<'_>, offers: Vec<Offer>) -> Versions {
    let all = offers::by_name(yum, offers).into_iter();
    all.filter_map(|(name, versions)| Some((name, versions.into_iter().next()?))).collect()
}

pub fn candidates(yum: &Yum<'_>, names: &[&str], repos: &RepoOptions) -> Result<Versions> {
    let call = plain(yum, repos).args(["list", if yum.is_dnf() { "--available" } else { "available" }]);
    Ok(newest(yum, listed(yum, call.names(names)?)?))
}

pub fn upgrades(yum: &Yum<'_>, repos: &RepoOptions) -> Result<Map> {
    let call = plain(yum, repos).args(["list", if yum.is_dnf() { "--upgrades" } else { "updates" }]);
    Ok(newest(yum, listed(yum, call)?).into_iter().collect())
}

pub fn offers(yum: &Yum<'_>, names: &[String], options: &RepoOptions, cacheonly: bool) -> Result<Vec<Offer>> {
    let call = plain(yum, options).flag("--cacheonly", cacheonly).args(["list"]);
    let mut offers = listed(yum, call.flag("--showduplicates", yum.program != "tdnf").names(names)?)?;
    // The list also has what was installed from a repository that is not in use now.
    let known = repos::list_repos(repos::Folders::lenient())?;
    let is_among = |repo: &str, patterns: &[String]| patterns.iter().any(|pattern| fnmatch::matches(repo, pattern));
    let is_enabled = |repo: &str| known.get(repo).is_some_and(|settings| settings.get("enabled").is_none_or(is_on));
    offers.retain(|Offer { repo, .. }| match options.only() {
        [] => is_among(repo, &options.enablerepo.0) || (is_enabled(repo) && !is_among(repo, &options.disablerepo.0)),
        only => is_among(repo, only),
    });
    Ok(offers)
}

fn is_on(value: &Value) -> bool {
    is_true(value) || ["yes", "on"].contains(&value.to_string().to_lowercase().as_str())
}

/// The versions that the repositories have of these packages, or of all.
#[function(lenient)]
pub fn list_repo_pkgs(
    cx: &dyn Dispatch,
    #[arg(rest)] args: Vec<String>,
    #[arg(default)] byrepo: bool,
    #[arg(default)] cacheonly: bool,
    #[arg(flatten)] repos: RepoOptions,
) -> Result<Value> {
    let yum = Yum::new(cx);
    Ok(offers::listing(&yum, offers(&yum, &args, &repos, cacheonly)?, byrepo))
}

pub fn advisories(yum: &Yum<'_>) -> Result<Map> {
    if yum.is_dnf5() {
        return Err(Error::unsupported("listing advisories with dnf5"));
    }
    let mut advisories = Map::new();
    for line in yum.quiet().args(["updateinfo", "list", "all"]).output("")?.lines() {
        let (row, is_installed) = line.strip_prefix("i ").map_or((line, false), |row| (row, true));
        let [id, _, package] = row.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        if let Value::Map(advisory) = advisories.get_or_insert(id, map! { "installed" => true, "summary" => list![] }) {
            advisory.insert("installed", is_installed && advisory.flag("installed"));
            advisory.get_mut("summary").and_then(Value::as_list_mut).into_iter().for_each(|all| all.push(package));
        }
    }
    Ok(advisories)
}

/// The advisories, each with its packages and whether they are installed.
#[function(lenient)]
pub fn list_patches(cx: &dyn Dispatch, #[arg(default)] refresh: bool) -> Result<Map> {
    let yum = Yum::new(cx);
    if refresh {
        yum.refresh(&RepoOptions::default())?;
    }
    advisories(&yum)
}

/// The advisories whose packages are all installed.
#[function(lenient)]
pub fn list_installed_patches(cx: &dyn Dispatch) -> Result<Map> {
    let mut all = advisories(&Yum::new(cx))?;
    all.retain(|_, advisory| advisory.get("installed").is_some_and(Value::is_truthy));
    Ok(all)
}
