//! The `archive` functions that need no other program.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::{setfsgid, setfsuid};
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Args, Dispatch, Error, ErrorKind, IoContext, Result, Source, Value, args, function};
use rocksalt_host::accounts;
use rocksalt_pycompat::path::relpath;
use walkdir::WalkDir;

use super::destination::Destination;
use super::listing::Listing;
use super::zip::{self, Zip};
use super::{Format, Names, Trim};

#[derive(Args)]
pub struct Fetching {
    #[arg(default = "base")]
    saltenv: String,
    /// A copy in the cache that has this hash is not fetched again.
    #[arg(default)]
    source_hash: Value,
    #[arg(default)]
    use_etag: bool,
}

impl Fetching {
    /// Hands a local copy to `read`. With `clean`, a download is then removed.
    fn with_copy<T>(
        &self,
        cx: &dyn Dispatch,
        name: &str,
        clean: bool,
        read: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let (copy, downloaded) = match (SaltUrl::parse(name), name.strip_prefix("file://").unwrap_or(name)) {
            (Some(url), _) => (cx.files().find(url.saltenv.unwrap_or(&self.saltenv), url.path)?, false),
            (None, path) if path.starts_with('/') => (Path::new(path).is_file().then(|| path.into()), false),
            (None, url) => {
                let arguments =
                    args![url, &self.saltenv; "source_hash" => &self.source_hash, "use_etag" => self.use_etag];
                (cx.call("cp.cache_file", arguments)?.as_str().filter(|path| !path.is_empty()).map(PathBuf::from), true)
            }
        };
        let copy = copy.ok_or_else(|| Error::command(format!("Failed to cache {}", redact(name))))?;
        let found = read(&copy)?;
        if clean && downloaded {
            fs::remove_file(&copy).on(&copy)?;
        }
        Ok(found)
    }
}

/// The names in an archive; with `verbose`, by kind. `options` is a command that decompresses a tar file.
#[function]
pub fn list(
    cx: &dyn Dispatch,
    name: &str,
    archive_format: Option<String>,
    options: Option<String>,
    strip_components: Option<i64>,
    #[arg(default)] clean: bool,
    #[arg(default)] verbose: bool,
    #[arg(flatten)] fetching: Fetching,
) -> Result<Value> {
    let strip = usize::try_from(strip_components.unwrap_or(0))
        .map_err(|_| Error::command("'strip_components' must be a positive integer"))?;
    let format = match archive_format {
        Some(given) => Format::named(&given).ok_or(format!("Unsupported archive format '{given}'")),
        None => Format::guess(name)
            .ok_or("Unable to guess archive format, please pass an 'archive_format' argument.".into()),
    };
    let format = format.map_err(Error::command)?;
    let listing =
        fetching.with_copy(cx, name, clean, |path| Listing::read(cx, path, format, options.as_deref(), strip))?;
    Ok(if verbose { listing.to_map().into() } else { listing.all().into() })
}

/// Whether a zip file needs a password.
#[function]
pub fn is_encrypted(
    cx: &dyn Dispatch,
    name: &str,
    #[arg(default)] clean: bool,
    #[arg(flatten)] fetching: Fetching,
) -> Result<bool> {
    fetching.with_copy(cx, name, clean, |path| Zip::open(path)?.is_encrypted())
}

/// Runs `work` with a user's rights to files. Other threads keep their own.
fn as_user<T>(name: Option<&str>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(name) = name.filter(|name| !name.is_empty()) else { return work() };
    let user = accounts::user_named(name).ok_or_else(|| Error::invocation(format!("User '{name}' does not exist")))?;
    let (gid, uid) = (setfsgid(user.gid), setfsuid(user.uid));
    // The call tells of no failure, except by what a second one returns.
    let switched = setfsuid(user.uid) == user.uid;
    let result = if switched { work() } else { Err(Error::command(format!("Only root can act as '{name}'"))) };
    setfsuid(uid);
    setfsgid(gid);
    result
}

fn rendered(cx: &dyn Dispatch, template: Option<&str>, text: &str) -> Result<String> {
    let Some(engine) = template.filter(|engine| !engine.is_empty()) else { return Ok(text.to_owned()) };
    let request = Render::new(Source::new("<path>", text), Pipeline::Template(engine), cx.opts().saltenv());
    Ok(cx.render(request)?.into_value().to_string())
}

/// Extracts a zip file, with the reason for a failure worded as Salt does.
pub fn unpack(
    cx: &dyn Dispatch,
    file: &Path,
    dest: &Path,
    excludes: &[String],
    password: Option<&str>,
    keep_modes: bool,
) -> Result<Vec<String>> {
    let unpacked = Zip::open(file)
        .and_then(|mut zip| zip.extract(Destination::new(dest, cx.into())?, excludes, password, keep_modes));
    unpacked.map_err(|error| {
        error.reword(ErrorKind::Command, |why| format!("Exception encountered unpacking zipfile: {why}"))
    })
}

/// Extracts a zip file, and returns the names. `options` is only for `archive.cmd_unzip`.
#[function]
pub fn unzip(
    cx: &dyn Dispatch,
    zip_file: &str,
    dest: &str,
    #[arg(default)] excludes: Names,
    #[arg(default)] options: Value,
    template: Option<String>,
    runas: Option<String>,
    #[arg(default)] trim_output: Trim,
    password: Option<String>,
    #[arg(default = true)] extract_perms: bool,
) -> Result<Vec<String>> {
    if options.is_truthy() {
        log::warn!("archive.unzip does not read `options`; archive.cmd_unzip does");
    }
    let (file, dest) = (rendered(cx, template.as_deref(), zip_file)?, rendered(cx, template.as_deref(), dest)?);
    let work = || unpack(cx, file.as_ref(), dest.as_ref(), &excludes.0, password.as_deref(), extract_perms);
    as_user(runas.as_deref(), work).map(|names| trim_output.cut_and_tell(names))
}

/// `source` and all below it, each with its name in the archive. Links to folders are left out.
fn members_of(source: &Path, cwd: Option<&Path>) -> Result<Vec<(String, PathBuf)>> {
    let base = cwd.filter(|cwd| source.starts_with(cwd)).unwrap_or(Path::new("/")).to_string_lossy();
    let mut members = Vec::new();
    for entry in WalkDir::new(source).sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned())) {
        let entry = entry.on(source)?;
        let is_folder = entry.path().is_dir();
        if !(is_folder && entry.path_is_symlink() && entry.depth() > 0) {
            let name = relpath(&entry.path().to_string_lossy(), &base) + if is_folder { "/" } else { "" };
            members.push((name, entry.into_path()));
        }
    }
    Ok(members)
}

/// Makes a zip file, and returns the names in it. ZIP64 is used wherever it is needed.
#[function]
pub fn zip(
    cx: &dyn Dispatch,
    zip_file: &str,
    sources: Names,
    template: Option<String>,
    cwd: Option<PathBuf>,
    runas: Option<String>,
    #[arg(default)] _zip64: bool,
) -> Result<Vec<String>> {
    let render = |text: &String| rendered(cx, template.as_deref(), text);
    let (file, sources) = (render(&zip_file.to_owned())?, Names(sources.0.iter().map(render).collect::<Result<_>>()?));
    if cwd.as_ref().is_some_and(|cwd| !cwd.is_absolute()) {
        return Err(Error::invocation("cwd must be absolute"));
    }
    let sources: Vec<_> =
        sources.with_wildcards_expanded().map(|name| cwd.clone().unwrap_or_default().join(name)).collect();
    if sources.iter().any(|source| !source.is_absolute()) {
        return Err(Error::invocation("Relative paths require the 'cwd' parameter"));
    }
    as_user(runas.as_deref(), || {
        let found = sources.iter().filter(|source| source.exists()).map(|source| members_of(source, cwd.as_deref()));
        let members = found.collect::<Result<Vec<_>>>()?.concat();
        zip::create(file.as_ref(), &members)?;
        Ok(members.into_iter().map(|(name, _)| name).collect())
    })
}
