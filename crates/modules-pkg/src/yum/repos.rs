//! dnf's repositories, which are sections of `.repo` files.

use std::path::Path;

use rocksalt_core::{Args, Diagnostic, Dispatch, Error, Map, Result, Value, function, map};
use rocksalt_host::files::{self, Access};

use super::Yum;
use crate::options::Items;
use crate::provider::{Provider, RepoSurvey, Repositories};
use crate::rpm::repo_file::{self, RepoFile, comment_lines, written};

const CONFIGS: [&str; 4] = ["/etc/yum/yum.conf", "/etc/yum.conf", "/etc/dnf/dnf.conf", "/etc/tdnf/tdnf.conf"];
const ADDRESSES: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

#[derive(Args)]
pub struct Folders {
    /// Where the files are. By default, dnf's `reposdir`.
    #[arg(default)]
    basedir: Items,
    /// A repository or a setting that comes twice in a file is an error.
    #[arg(keyword, default = true)]
    strict_config: bool,
}

impl Folders {
    pub fn lenient() -> Self {
        Self { basedir: Items::default(), strict_config: false }
    }

    fn paths(&self) -> Result<Vec<String>> {
        if !self.basedir.0.is_empty() {
            return Ok(self.basedir.0.clone());
        }
        let config = CONFIGS.iter().map(Path::new).find(|path| path.exists());
        let config = config.map(|path| RepoFile::read(path, self.strict_config)).transpose()?.unwrap_or_default();
        let listed = config.repo("main").and_then(|main| main.str("reposdir"));
        let listed = listed.unwrap_or("/etc/yum/repos.d,/etc/yum.repos.d").split([',', ' ', '\n']);
        Ok(listed.filter(|folder| !folder.is_empty()).map(String::from).collect())
    }

    fn files(&self) -> Result<Vec<RepoFile>> {
        RepoFile::all(&self.paths()?, self.strict_config)
    }

    fn file_with(&self, id: &str) -> Result<Option<RepoFile>> {
        Ok(self.files()?.into_iter().rfind(|file| file.repos.contains_key(id)))
    }
}

/// The id that `copr:owner/project` gets, or else the name itself.
fn id_of(repo: &str) -> String {
    match repo.strip_prefix("copr:").and_then(|project| project.split_once('/')) {
        Some((owner, project)) => format!("copr:copr.fedorainfracloud.org:{}:{project}", owner.replace('@', "group_")),
        None => repo.into(),
    }
}

/// Writes the file, with these texts before and after each repository.
fn save(file: &RepoFile, before: &str, after: &str) -> Result<()> {
    let mut text = file.header.clone();
    for (id, settings) in file.repos.iter() {
        text += &format!("{before}[{id}]\n");
        for (key, value) in settings.as_map().into_iter().flat_map(Map::iter).filter(|(key, _)| **key != "comments") {
            text += &format!("{key}={}\n", written(value).replace('\n', "\n "));
        }
        text += &settings.get("comments").map(comment_lines).unwrap_or_default();
        text += after;
    }
    files::write(&file.path, text.as_bytes(), Access::default())
}

/// Each repository with its settings and its file.
#[function(lenient)]
pub fn list_repos(#[arg(flatten)] folders: Folders) -> Result<Map> {
    let mut all = Map::new();
    for mut file in folders.files()? {
        for (_, settings) in file.repos.iter_mut() {
            settings.as_map_mut().into_iter().for_each(|settings| drop(settings.insert("file", &file.path)));
        }
        all.update(&file.repos);
    }
    Ok(all)
}

/// A repository's settings, or none.
#[function(lenient)]
pub fn get_repo(repo: &str, #[arg(flatten)] folders: Folders) -> Result<Map> {
    let id = id_of(repo);
    Ok(folders.file_with(&id)?.and_then(|file| file.repo(&id).cloned()).unwrap_or_default())
}

/// Takes a repository out of its file, and removes the file if it has no other.
#[function(lenient)]
pub fn del_repo(repo: &str, #[arg(flatten)] folders: Folders) -> Result<String> {
    let id = id_of(repo);
    let Some(mut file) = folders.file_with(&id)? else {
        return Ok(format!("Error: the {id} repo does not exist in {}", Value::from(folders.paths()?)));
    };
    file.repos.remove(&id);
    if !file.repos.is_empty() {
        save(&file, "\n", "\n")?;
        return Ok(format!("Repo {id} has been removed from {}", file.path.display()));
    }
    files::remove(&file.path)?;
    Ok(format!("File {} containing repo {id} has been removed", file.path.display()))
}

/// Adds or changes a repository. Each keyword is a setting, and an empty one is taken out.
#[function]
pub fn mod_repo(
    cx: &dyn Dispatch,
    repo: &str,
    #[arg(flatten)] folders: Folders,
    #[arg(kwargs)] settings: Map,
) -> Result<Map> {
    let (mut settings, id) = (settings, id_of(repo));
    settings
        .retain(|key, _| !key.to_string().starts_with("__") && !["saltenv", "basedir"].iter().any(|own| key == own));
    check(&id, &settings)?;
    let mut file = match folders.file_with(&id)? {
        Some(file) => file,
        None if id != repo => enable_copr(cx, repo, &folders)?,
        None => new_file(&id, &folders, &settings)?,
    };
    let mut section = file.repo(&id).cloned().unwrap_or_default();
    let has_address = |settings: &Map| ADDRESSES.iter().any(|key| settings.flag(key));
    if has_address(&settings) {
        section.retain(|key, _| settings.contains_key(key) || !ADDRESSES.iter().any(|address| key == address));
    }
    for (key, value) in settings.iter() {
        let key = key.to_string().to_lowercase();
        if is_empty(value) {
            section.remove(&key)
        } else {
            section.insert(key, value)
        };
    }
    if let Some(dropped) = ADDRESSES.iter().find(|key| settings.contains_key(**key)).filter(|_| !has_address(&section))
    {
        let others: Vec<_> = ADDRESSES.into_iter().filter(|other| other != dropped).collect();
        return Err(Error::invocation(format!("Cannot delete {dropped} without specifying {}", others.join(" or "))));
    }
    file.repos.insert(id, section);
    save(&file, "", "\n")?;
    file.repos.iter_mut().filter_map(|(_, each)| each.as_map_mut()).for_each(|each| drop(each.remove("comments")));
    Ok(map! { file.path => file.repos })
}

/// False and zero are values.
fn is_empty(value: &Value) -> bool {
    !value.is_truthy() && value.as_float().is_none()
}

fn check(id: &str, settings: &Map) -> Result<()> {
    if ADDRESSES.iter().filter(|key| settings.contains_key(**key)).count() > 1 {
        return Err(Error::invocation(format!("One and only one of {} can be used", ADDRESSES.join(", "))));
    }
    if settings.get("name").is_some_and(is_empty) {
        return Err(Error::invocation("The repo name cannot be deleted"));
    }
    if id.is_empty() || id.contains(['/', '[', ']', '\n', '\r']) {
        return Err(Error::invocation(format!("{} can't be the id of a repository", Value::from(id).repr())));
    }
    let is_odd =
        |key: &&Value| key.to_string().contains(|letter: char| letter.is_whitespace() || "=:[#".contains(letter));
    let odd = settings.keys().find(is_odd);
    odd.map_or(Ok(()), |key| Err(Error::invocation(format!("{} can't be the name of a setting", key.repr()))))
}

/// A file that is in the way keeps its repositories.
fn new_file(id: &str, folders: &Folders, settings: &Map) -> Result<RepoFile> {
    let refuse =
        |why: String| Err(Error::invocation(format!("The repo does not exist and needs to be created, but {why}")));
    let paths = folders.paths()?;
    let Some(folder) = paths.iter().map(Path::new).find(|folder| folder.exists()) else {
        return refuse(format!("none of the following basedir directories exist: {}", Value::from(paths.clone())));
    };
    if !settings.contains_key("name") {
        return refuse("a name was not given".into());
    }
    if !ADDRESSES.iter().any(|key| settings.flag(key)) {
        return refuse(format!("none of {} was given", ADDRESSES.join(", ")));
    }
    let path = folder.join(format!("{id}.repo"));
    if path.exists() {
        RepoFile::read(&path, folders.strict_config)
    } else {
        Ok(RepoFile { path, ..RepoFile::default() })
    }
}

fn enable_copr(cx: &dyn Dispatch, repo: &str, folders: &Folders) -> Result<RepoFile> {
    let (yum, project) = (Yum::new(cx), repo.trim_start_matches("copr:"));
    let plugin = if yum.is_dnf() { "dnf-plugins-core" } else { "yum-plugin-copr" };
    if !yum.is_dnf5() && !yum.inventory()?.installed.contains_key(plugin) {
        return Err(Error::invocation(format!("{plugin} must be installed to use COPR")));
    }
    let done = yum.call(&Default::default()).args(["-y", "copr", "enable"]).names([project])?.run()?;
    folders.file_with(&id_of(repo))?.filter(|_| done.succeeded()).ok_or_else(|| {
        let (program, status, cause) = (yum.program, done.retcode, &done.stderr);
        Error::command(format!("Unable to add COPR '{project}'. '{program}' exited with status {status}: '{cause}' "))
    })
}

impl Repositories for Yum<'_> {
    fn is_repo_setting(&self, _key: &str) -> bool {
        true
    }

    fn survey_repo(&self, repo: &str, settings: &Map) -> Result<RepoSurvey> {
        if settings.flag("clean_file") && settings.flag("file") {
            return Err(Error::unsupported("the argument 'clean_file' with dnf"));
        }
        let survey = repo_file::survey(get_repo(repo, Folders::from_map(settings)?)?, settings, true);
        let is_missing = |(key, value): &(&Value, &Value)| {
            let is_own = ["enabled", "basedir", "strict_config"].iter().any(|own| *key == own);
            survey.is_settled && !is_own && !is_empty(value) && !survey.current.contains_key(*key)
        };
        for (key, _) in survey.wanted.iter().filter(is_missing) {
            let message =
                format!("`{key}` is not added to the repository '{repo}', since its other settings are right");
            let warning = Diagnostic::warning("setting-not-added", message).hint("`pkg.mod_repo` adds it");
            self.cx.report(warning.at(settings.origin(key).map(|origin| origin.key.clone())));
        }
        Ok(survey)
    }

    fn configure_repo(&self, repo: &str, settings: &Map) -> Result<Map> {
        let mut own = settings.clone();
        own.remove("strict_config");
        mod_repo(self.cx, repo, Folders::from_map(settings)?, own)?;
        get_repo(repo, Folders::from_map(settings)?)
    }

    fn has_repo(&self, repo: &str, settings: &Map) -> Result<bool> {
        Ok(Folders::from_map(settings)?.file_with(&id_of(repo))?.is_some())
    }

    fn remove_repo(&self, repo: &str, settings: &Map) -> Result<()> {
        del_repo(repo, Folders::from_map(settings)?).map(drop)
    }
}
