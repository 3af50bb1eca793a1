//! The part of `cp` that fetches and caches files. [`crate::transfer`] has the rest.

mod cache;
mod fetch;
mod listing;
mod template;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fetch::{Fetcher, Location, destination};
use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Dispatch, Error, IoContext, Module, Result, Value, data, function};
use rocksalt_host::{files, guarded};
use rocksalt_pycompat::{path, url};
use template::Naming;

pub static MODULE: Module = Module {
    functions: &[
        GET_FILE,
        GET_FILE_STR,
        GET_DIR,
        GET_URL,
        template::GET_TEMPLATE,
        CACHE_FILE,
        CACHE_FILE.alias("cache_file_ssh"),
        CACHE_FILES,
        CACHE_DIR,
        CACHE_MASTER,
        CACHE_LOCAL_FILE,
        listing::CACHE_DEST,
        listing::IS_CACHED,
        listing::HASH_FILE,
        listing::HASH_FILE.alias("hash_file_ssh"),
        listing::STAT_FILE,
        listing::LIST_MASTER,
        listing::LIST_MASTER_DIRS,
        listing::LIST_MASTER_SYMLINKS,
        listing::LIST_STATES,
        listing::LIST_MINION,
        listing::ENVS,
    ],
    ..Module::named("cp")
};

fn or_false(file: Option<PathBuf>) -> Value {
    file.map_or(false.into(), Value::from)
}

fn salt_url(address: &str) -> Result<SaltUrl<'_>> {
    let unsupported = || Error::exception("MinionError", format!("Unsupported path: {}", redact(address)));
    SaltUrl::parse(address).ok_or_else(unsupported)
}

fn text_of(content: Vec<u8>, address: &str) -> Result<Value> {
    let unreadable =
        |error| Error::exception("UnicodeDecodeError", format!("{} is not text: {error}", redact(address)));
    String::from_utf8(content).map(Value::from).map_err(unreadable)
}

/// Copies a file from `salt://` to `dest`, and returns its path. `template` renders the two names, not the content.
#[function(lenient)]
fn get_file(
    cx: &dyn Dispatch,
    path: &str,
    dest: &str,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    #[arg(flatten)] naming: Naming,
) -> Result<Value> {
    let fetcher = Fetcher::new(cx, &saltenv);
    let [path, dest] = naming.render(&fetcher, [path, dest])?;
    let url = salt_url(&path)?;
    if fetcher.find(url)?.is_none() {
        return Ok("".into());
    }
    fetcher.copy_served(url, &dest, makedirs).map(or_false)
}

/// The text of a file, or `False` if there is none.
#[function]
fn get_file_str(cx: &dyn Dispatch, path: &str, saltenv: Option<String>) -> Result<Value> {
    let content = cached(&Fetcher::new(cx, &saltenv), path)?.map(guarded::read);
    match content {
        Some(Ok(content)) => text_of(content, path),
        Some(Err(error)) if error.kind() == std::io::ErrorKind::FileTooLarge => Err(error).on(path),
        _ => Ok(false.into()),
    }
}

/// Copies a folder from `salt://` into `dest`, and returns the paths of its files and empty folders.
#[function(lenient)]
fn get_dir(
    cx: &dyn Dispatch,
    path: &str,
    dest: &str,
    saltenv: Option<String>,
    #[arg(flatten)] naming: Naming,
) -> Result<Vec<String>> {
    let fetcher = Fetcher::new(cx, &saltenv);
    let [path, dest] = naming.render(&fetcher, [path, dest])?;
    let url = salt_url(&path)?;
    let folder = url.path.trim_end_matches('/');
    let Some(listing) = listing::within(&fetcher, url)? else { return Ok(Vec::new()) };
    let copy_of = |inner: &str| format!("{dest}/{}", inner[path::dirname(folder).len()..].trim_start_matches('/'));
    let mut made = BTreeSet::new();
    for file in &listing.files {
        made.extend(fetcher.copy_served(SaltUrl { path: file, ..url }, &copy_of(file), true)?.map(|_| copy_of(file)));
    }
    for empty in &listing.empty_dirs {
        files::create_dirs(Path::new(&copy_of(empty)))?;
        made.insert(copy_of(empty));
    }
    Ok(made.into_iter().collect())
}

/// Fetches an address to `dest`, or to the cache, and returns the path. With `dest=None` it returns the text.
#[function]
fn get_url(
    cx: &dyn Dispatch,
    path: &str,
    #[arg(default = "")] dest: Value,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    source_hash: Option<String>,
) -> Result<Value> {
    let fetcher = Fetcher { source_hash: source_hash.as_deref(), ..Fetcher::new(cx, &saltenv) };
    let fetched = match (Location::of(path)?, dest.as_str()) {
        (Location::Web, None) => return text_of(fetcher.read_download(path)?, path),
        (_, None) => match fetcher.cache(path)? {
            Some(file) => return text_of(guarded::read(&file).on(&file)?, path),
            None => false.into(),
        },
        (Location::Local(_), _) | (_, Some("")) => or_false(fetcher.cache(path)?),
        (Location::Served(url), Some(dest)) => or_false(fetcher.copy_served(url, dest, makedirs)?),
        (Location::Web, Some(dest)) => match destination(dest, download_name(path), makedirs)? {
            Some(file) => fetcher.download(path, &file).map(|()| file.into())?,
            None => "".into(),
        },
    };
    if !fetched.is_truthy() {
        log::error!("Unable to fetch file {} from saltenv {}.", redact(path), fetcher.saltenv);
    }
    Ok(fetched)
}

fn download_name(address: &str) -> &str {
    let names_a_file = |parts: url::Url| !parts.query.is_empty() || !path::basename(&parts.path).is_empty();
    if url::urlsplit(address).is_ok_and(names_a_file) { path::basename(address) } else { "index.html" }
}

fn cached(fetcher: &Fetcher<'_>, address: &str) -> Result<Option<PathBuf>> {
    let file = fetcher.cache(address)?;
    if let (None, Some(url)) = (&file, SaltUrl::parse(address)) {
        log::error!("Unable to cache file 'salt://{}' from saltenv '{}'.", url.path, fetcher.saltenv_of(url));
    }
    Ok(file)
}

/// The path of a local copy of a file, or `False` if `salt://` has no such file.
#[function]
fn cache_file(
    cx: &dyn Dispatch,
    path: &str,
    saltenv: Option<String>,
    source_hash: Option<Value>,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(default)] use_etag: bool,
) -> Result<Value> {
    let (source_hash, verify_ssl) = (source_hash.as_ref().and_then(Value::as_str), Some(verify_ssl));
    cached(&Fetcher { source_hash, verify_ssl, use_etag, ..Fetcher::new(cx, &saltenv) }, path).map(or_false)
}

/// Caches several files: a list, or addresses between commas.
#[function]
fn cache_files(cx: &dyn Dispatch, paths: Value, saltenv: Option<String>) -> Result<Vec<Value>> {
    let addresses: Vec<String> = match paths.as_str() {
        Some(text) => text.split(',').map(String::from).collect(),
        None => paths.one_or_many().iter().map(Value::to_string).collect(),
    };
    let fetcher = Fetcher::new(cx, &saltenv);
    addresses.iter().map(|address| fetcher.cache(address).map(or_false)).collect()
}

/// Caches the files in a folder of `salt://`. The patterns are globs, or regular expressions after `E@`.
#[function]
fn cache_dir(
    cx: &dyn Dispatch,
    path: &str,
    saltenv: Option<String>,
    #[arg(default)] include_empty: bool,
    #[arg(default)] include_pat: Vec<String>,
    #[arg(default)] exclude_pat: Vec<String>,
) -> Result<Vec<PathBuf>> {
    let (fetcher, url, mut copies) = (Fetcher::new(cx, &saltenv), salt_url(path)?, Vec::new());
    let listing = listing::within(&fetcher, url)?.unwrap_or_default();
    for file in &listing.files {
        if data::is_included(file, &include_pat, &exclude_pat)? {
            copies.extend(fetcher.cache_served(SaltUrl { path: file, ..url })?);
        }
    }
    for empty in listing.empty_dirs.iter().filter(|_| include_empty) {
        let copy = cache::served(cx.opts(), fetcher.saltenv_of(url), empty);
        files::create_dirs(&copy)?;
        copies.push(copy);
    }
    Ok(copies)
}

/// Caches every file of an environment.
#[function]
fn cache_master(cx: &dyn Dispatch, saltenv: Option<String>) -> Result<Vec<Value>> {
    let fetcher = Fetcher::new(cx, &saltenv);
    let files = cx.files().list(fetcher.saltenv, "")?.files;
    files.iter().map(|path| fetcher.cache_served(SaltUrl { path, saltenv: None }).map(or_false)).collect()
}

/// Copies a file of this machine's to the cache, and returns the copy's path.
#[function]
fn cache_local_file(cx: &dyn Dispatch, path: &str) -> Result<PathBuf> {
    if !Path::new(path).exists() {
        return Ok(PathBuf::new());
    }
    let copy = cache::local(cx.opts(), path);
    cache::make_room(cx.opts(), &copy)?;
    cache::copy(Path::new(path), &copy)?;
    Ok(copy)
}
