//! zypper's repositories. Their files are read directly, and changed by zypper.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, function, map};
use rocksalt_pycompat::url::urlparse;

use super::{Zypper, each, index, output, text_of};
use crate::options::OwnRoot;
use crate::provider::{RepoSurvey, Repositories};
use crate::rpm::repo_file::{self, RepoFile};

/// Each repository with its settings.
#[function(lenient)]
pub fn list_repos(#[arg(default)] _root: OwnRoot) -> Result<Map> {
    let typed = |value: &Value| match value.as_str() {
        Some(flag @ ("0" | "1")) => Value::Bool(flag == "1"),
        Some("NONE") => Value::None,
        _ => value.clone(),
    };
    let mut all = Map::new();
    for file in RepoFile::all(&["/etc/zypp/repos.d".into()], false)? {
        for (alias, settings) in file.repos.iter() {
            let settings = settings.as_map().into_iter().flat_map(Map::iter).filter(|(key, _)| **key != "comments");
            let mut settings: Map = settings.map(|(key, value)| (key, typed(value))).collect();
            settings.insert("alias", alias);
            all.insert(alias, settings);
        }
    }
    Ok(all)
}

/// A repository's settings, or none.
#[function(lenient)]
pub fn get_repo(repo: &str, #[arg(default)] _root: OwnRoot) -> Result<Map> {
    Ok(list_repos(OwnRoot)?.get(repo).and_then(Value::as_map).cloned().unwrap_or_default())
}

/// Takes a repository away.
#[function]
pub fn del_repo(cx: &dyn Dispatch, repo: &str, #[arg(default)] _root: OwnRoot) -> Result<Map> {
    if get_repo(repo, OwnRoot)?.is_empty() {
        return Err(Error::command(format!("Repository '{repo}' not found.")));
    }
    let call = Zypper::new(cx).call().args(["--xmlout", "removerepo", "--loose-auth", "--loose-query"]);
    let messages = each(&output(&call.names([repo])?)?, "message", |node| Some(text_of(node)))?;
    Ok(map! { repo => true, "message" => messages.first() })
}

#[derive(Args)]
pub struct Settings {
    #[arg(keyword)]
    baseurl: Option<String>,
    /// In place of `baseurl`, for a new repository.
    #[arg(keyword)]
    url: Option<String>,
    /// In place of `baseurl`, for a new repository.
    #[arg(keyword)]
    mirrorlist: Option<String>,
    #[arg(keyword)]
    name: Option<String>,
    /// Another name for `name`.
    #[arg(keyword)]
    humanname: Option<String>,
    #[arg(keyword)]
    enabled: Option<bool>,
    /// Refresh it whenever zypper runs.
    #[arg(keyword)]
    refresh: Option<bool>,
    /// Keep the downloaded packages.
    #[arg(keyword)]
    cache: Option<bool>,
    #[arg(keyword)]
    gpgcheck: Option<bool>,
    #[arg(keyword)]
    priority: Option<String>,
    /// Refresh it now, and trust its key.
    #[arg(keyword, default)]
    gpgautoimport: bool,
    #[arg(keyword, default)]
    _root: OwnRoot,
}

impl Settings {
    fn options(&self) -> Vec<String> {
        let switches = [
            (self.enabled, "--enable", "--disable"),
            (self.refresh, "--refresh", "--no-refresh"),
            (self.cache, "--keep-packages", "--no-keep-packages"),
            (self.gpgcheck, "--gpgcheck", "--no-gpgcheck"),
        ];
        let switches =
            switches.into_iter().filter_map(|(wanted, on, off)| Some(if wanted? { on } else { off }.to_owned()));
        let name = given(&self.name).or(given(&self.humanname)).map(|name| format!("--name={name}"));
        switches.chain(given(&self.priority).map(|priority| format!("--priority={priority}"))).chain(name).collect()
    }

    /// Takes from the repository as it was whatever is not given.
    fn keep(&mut self, old: &Map) {
        let flag = |key| old.get(key).map(Value::is_truthy);
        self.enabled = self.enabled.or(flag("enabled"));
        self.refresh = self.refresh.or(flag("autorefresh"));
        self.cache = self.cache.or(flag("keeppackages")).or(Some(false));
        self.gpgcheck = self.gpgcheck.or(flag("gpgcheck"));
        self.priority = self.priority.take().or(old.get("priority").map(repo_file::written));
        self.name = self.name.take().or(self.humanname.take()).or(old.get("name").map(repo_file::written));
    }

    fn new_address(&self, repo: &str, all: &Map) -> Result<&str> {
        let refuse = |why: &str| Err(Error::command(format!("Repository '{repo}' {why}")));
        let Some(address) = given(&self.url).or(given(&self.mirrorlist)).or(given(&self.baseurl)) else {
            return refuse("not found, and neither 'baseurl' nor 'mirrorlist' was specified");
        };
        if urlparse(address)?.scheme.is_empty() {
            return refuse("not found and URL for baseurl/mirrorlist is malformed");
        }
        let plain = |address: &str| address.replacen(":///", ":/", 1);
        let has_it = |other: &Value| other.get("baseurl").is_some_and(|own| plain(&own.to_string()) == plain(address));
        match all.iter().find(|(alias, other)| **alias != repo && has_it(other)) {
            Some((alias, _)) => refuse(&format!("already exists as '{alias}'.")),
            None => Ok(address),
        }
    }
}

/// Adds or changes a repository, and returns its settings.
#[function(lenient)]
pub fn mod_repo(cx: &dyn Dispatch, repo: &str, #[arg(flatten)] mut settings: Settings) -> Result<Map> {
    let (zypper, all) = (Zypper::new(cx), list_repos(OwnRoot)?);
    let old = all.get(repo).and_then(Value::as_map);
    // zypper can't change an address, so the repository is added anew.
    let moved = old.filter(|old| given(&settings.baseurl).is_some_and(|address| Some(address) != old.str("baseurl")));
    moved.into_iter().for_each(|old| settings.keep(old));
    let is_added = old.is_none() || moved.is_some();
    if is_added {
        let add = |address| output(&zypper.call().args(["--xmlout", "addrepo"]).names([address, repo])?);
        let address = settings.new_address(repo, &all)?;
        let files = RepoFile::all(&["/etc/zypp/repos.d".into()], false)?;
        let path = files.into_iter().map(|file| (file.repos.contains_key(repo), file.path)).find(|(has_it, _)| *has_it);
        let saved = path.and_then(|(_, path)| Some((std::fs::read(&path).ok()?, path)));
        if moved.is_some() {
            del_repo(cx, repo, OwnRoot)?;
        }
        if let Err(error) = add(address) {
            saved
                .map(|(content, path)| rocksalt_host::files::write(&path, &content, Default::default()))
                .transpose()?;
            return Err(error);
        }
    }
    let options = settings.options();
    if !options.is_empty() {
        output(&zypper.refreshing().args(["--xmlout", "modifyrepo"]).args(&options).names([repo])?)?;
    }
    if settings.gpgautoimport {
        index::refresh_db(cx, None, OwnRoot, true, vec![repo.into()])?;
    }
    let mut now = get_repo(repo, OwnRoot)?;
    if !is_added && options.is_empty() && !settings.gpgautoimport {
        now.insert("comment", "Specified arguments did not result in modification of repo");
    }
    Ok(now)
}

impl Repositories for Zypper<'_> {
    fn is_repo_setting(&self, key: &str) -> bool {
        Settings::SIGNATURE.all().iter().any(|parameter| parameter.name == key)
    }

    fn survey_repo(&self, repo: &str, settings: &Map) -> Result<RepoSurvey> {
        Settings::from_map(settings)?;
        Ok(repo_file::survey(get_repo(repo, OwnRoot)?, settings, false))
    }

    fn configure_repo(&self, repo: &str, settings: &Map) -> Result<Map> {
        mod_repo(self.cx, repo, Settings::from_map(settings)?)
    }

    fn has_repo(&self, repo: &str, settings: &Map) -> Result<bool> {
        Settings::from_map(settings)?;
        Ok(!get_repo(repo, OwnRoot)?.is_empty())
    }

    fn remove_repo(&self, repo: &str, _settings: &Map) -> Result<()> {
        del_repo(self.cx, repo, OwnRoot).map(drop)
    }
}
