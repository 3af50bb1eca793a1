//! The `cp` functions that only look.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Dispatch, IoContext, Listing, Result, Value, function, map};
use walkdir::WalkDir;

use super::cache;
use super::fetch::{Fetcher, digest};

/// What is in a folder of `salt://`. As in Salt, the root is not a folder.
pub fn within(fetcher: &Fetcher<'_>, url: SaltUrl<'_>) -> Result<Option<Listing>> {
    let prefix = format!("{}/", url.path.trim_end_matches('/'));
    if prefix == "/" {
        return Ok(None);
    }
    let mut listing = fetcher.cx.files().list(fetcher.saltenv_of(url), &prefix)?;
    listing.files.retain(|path| path.starts_with(&prefix));
    listing.empty_dirs.retain(|path| path.starts_with(&prefix));
    Ok(Some(listing))
}

fn list(cx: &dyn Dispatch, saltenv: &Option<String>, prefix: &str) -> Result<Listing> {
    cx.files().list(Fetcher::new(cx, saltenv).saltenv, prefix.trim_matches('/'))
}

/// The files of an environment whose paths start with `prefix`.
#[function(pure)]
pub fn list_master(cx: &dyn Dispatch, saltenv: Option<String>, #[arg(default)] prefix: &str) -> Result<Value> {
    Ok(list(cx, &saltenv, prefix)?.files.into_iter().collect())
}

/// The folders of an environment whose paths start with `prefix`.
#[function(pure)]
pub fn list_master_dirs(cx: &dyn Dispatch, saltenv: Option<String>, #[arg(default)] prefix: &str) -> Result<Value> {
    Ok(list(cx, &saltenv, prefix)?.dirs.into_iter().collect())
}

/// The links of an environment whose paths start with `prefix`, with their targets.
#[function(pure)]
pub fn list_master_symlinks(cx: &dyn Dispatch, saltenv: Option<String>, #[arg(default)] prefix: &str) -> Result<Value> {
    Ok(list(cx, &saltenv, prefix)?.symlinks.into())
}

/// The names of an environment's SLS files.
#[function(pure)]
pub fn list_states(cx: &dyn Dispatch, saltenv: Option<String>) -> Result<Vec<String>> {
    cx.files().sls_names(Fetcher::new(cx, &saltenv).saltenv)
}

/// The names of the environments.
#[function(pure)]
pub fn envs(cx: &dyn Dispatch) -> Result<Vec<String>> {
    cx.files().environments()
}

/// The cached copies of local files and of files from `salt://`.
#[function]
pub fn list_minion(cx: &dyn Dispatch, saltenv: Option<String>) -> Value {
    let folders = [cache::served(cx.opts(), Fetcher::new(cx, &saltenv).saltenv, ""), cache::local(cx.opts(), "")];
    let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).follow_links(true)).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(|entry| entry.path().to_string_lossy().into_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The path of a file's cached copy, or an empty string.
#[function]
pub fn is_cached(cx: &dyn Dispatch, path: &str, saltenv: Option<String>) -> Result<PathBuf> {
    let fetcher = Fetcher::new(cx, &saltenv);
    let url = SaltUrl::parse(path).unwrap_or(SaltUrl { path, saltenv: None });
    let (config, saltenv) = (cx.opts(), fetcher.saltenv_of(url));
    let places = [
        cache::served(config, saltenv, url.path),
        cache::local(config, url.path),
        cache::external(config, saltenv, url.path)?,
    ];
    Ok(places.into_iter().find(|place| place.exists()).unwrap_or_default())
}

/// Where a file would be cached.
#[function(pure)]
pub fn cache_dest(cx: &dyn Dispatch, url: &str, saltenv: Option<String>) -> Result<PathBuf> {
    let fetcher = Fetcher::new(cx, &saltenv);
    match SaltUrl::parse(url) {
        Some(url) => Ok(cache::served(cx.opts(), fetcher.saltenv_of(url), url.path)),
        None if url.contains("://") => cache::external(cx.opts(), fetcher.saltenv, url),
        None => Ok(url.into()),
    }
}

fn original(cx: &dyn Dispatch, path: &str, saltenv: &Option<String>) -> Result<Option<PathBuf>> {
    match SaltUrl::parse(path) {
        Some(url) => Fetcher::new(cx, saltenv).find(url),
        None => Ok(Path::new(path).is_file().then(|| path.into())),
    }
}

/// The digest of a local file or of one in `salt://`, by the config's `hash_type`.
#[function]
pub fn hash_file(cx: &dyn Dispatch, path: &str, saltenv: Option<String>) -> Result<Value> {
    let algorithm = cx.opts().str("hash_type").unwrap_or("sha256");
    Ok(match original(cx, path, &saltenv)? {
        Some(file) => map! { "hsum" => digest(&file, algorithm)?, "hash_type" => algorithm }.into(),
        None if SaltUrl::parse(path).is_some() => "".into(),
        None => Value::Tuple(vec![map! {}.into(), Value::None].into()),
    })
}

/// A file's permissions in octal, or else its whole mode as a number.
#[function]
pub fn stat_file(
    cx: &dyn Dispatch,
    path: &str,
    saltenv: Option<String>,
    #[arg(default = true)] octal: bool,
) -> Result<Value> {
    let Some(file) = original(cx, path, &saltenv)? else { return Ok(Value::None) };
    let mode = file.metadata().on(&file)?.mode();
    Ok(if octal { format!("{:04o}", mode & 0o7777).into() } else { mode.into() })
}
