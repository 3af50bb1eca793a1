//! Bringing one file here, from wherever its address points.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Dispatch, Error, IoContext, Result};
use rocksalt_host::files::{self, Access, Replacement};
use rocksalt_host::guarded;
use rocksalt_pycompat::{hashlib::Algorithm, path, url};

use super::cache;
use crate::http::client::{Failure, Request, Response};

pub enum Location<'a> {
    Served(SaltUrl<'a>),
    Local(&'a str),
    Web,
}

impl<'a> Location<'a> {
    pub fn of(address: &'a str) -> Result<Self> {
        if let Some(url) = SaltUrl::parse(address) {
            return Ok(Self::Served(url));
        }
        let is_scheme =
            |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
        let scheme = address.split_once("://").filter(|(scheme, _)| is_scheme(scheme));
        let path = match scheme.map(|(scheme, rest)| (scheme.to_lowercase(), rest)) {
            Some((scheme, _)) if scheme == "http" || scheme == "https" => return Ok(Self::Web),
            // What precedes the path is a host's name.
            Some((scheme, rest)) if scheme == "file" => rest.find('/').map_or(rest, |start| &rest[start..]),
            Some((scheme, _)) => return Err(Error::unsupported(format!("{scheme}:// addresses: {}", redact(address)))),
            None => address.strip_prefix("file:").unwrap_or(address),
        };
        match path.trim_end_matches('/') {
            path if path::isabs(path) => Ok(Self::Local(path)),
            path => Err(Error::command(format!("Path '{path}' is not absolute"))),
        }
    }
}

/// The downloads that this job has made, and need not make again.
#[derive(Default)]
struct Downloaded(RefCell<BTreeSet<PathBuf>>);

pub struct Fetcher<'a> {
    pub cx: &'a dyn Dispatch,
    pub saltenv: &'a str,
    /// A cached download with this digest is not fetched again.
    pub source_hash: Option<&'a str>,
    /// `None` leaves it to the config.
    pub verify_ssl: Option<bool>,
    pub use_etag: bool,
}

impl<'a> Fetcher<'a> {
    pub fn new(cx: &'a dyn Dispatch, saltenv: &'a Option<String>) -> Self {
        let saltenv = saltenv.as_deref().filter(|name| !name.is_empty()).unwrap_or(cx.opts().saltenv());
        Self { cx, saltenv, source_hash: None, verify_ssl: None, use_etag: false }
    }

    pub fn saltenv_of(&self, url: SaltUrl<'a>) -> &'a str {
        url.saltenv.unwrap_or(self.saltenv)
    }

    /// The file that serves `url`, only to be read.
    pub fn find(&self, url: SaltUrl<'_>) -> Result<Option<PathBuf>> {
        self.cx.files().find(self.saltenv_of(url), url.path)
    }

    /// A local file with this content. `None` if `salt://` has no such file.
    pub fn cache(&self, address: &str) -> Result<Option<PathBuf>> {
        match Location::of(address)? {
            Location::Served(url) => self.cache_served(url),
            Location::Local(path) => Ok(Some(path.into())),
            Location::Web => self.cache_download(address).map(Some),
        }
    }

    pub fn cache_served(&self, url: SaltUrl<'_>) -> Result<Option<PathBuf>> {
        let Some(original) = self.find(url)? else { return Ok(None) };
        let copy = cache::served(self.cx.opts(), self.saltenv_of(url), url.path);
        cache::make_room(self.cx.opts(), &copy)?;
        cache::copy(&original, &copy)?;
        Ok(Some(copy))
    }

    /// `None` if there is no such file, or no folder for it.
    pub fn copy_served(&self, url: SaltUrl<'_>, dest: &str, makedirs: bool) -> Result<Option<PathBuf>> {
        if dest.is_empty() {
            return self.cache_served(url);
        }
        let Some(original) = self.find(url)? else { return Ok(None) };
        let Some(dest) = destination(dest, path::basename(url.path), makedirs)? else { return Ok(None) };
        cache::copy(&original, &dest)?;
        Ok(Some(dest))
    }

    fn cache_download(&self, address: &str) -> Result<PathBuf> {
        let (copy, done) =
            (cache::external(self.cx.opts(), self.saltenv, address)?, self.cx.memo().get::<Downloaded>());
        let is_current = (done.0.borrow().contains(&copy) && copy.is_file()) || self.has_source_hash(&copy);
        if !is_current {
            cache::make_room(self.cx.opts(), &copy)?;
            self.download(address, &copy)?;
            done.0.borrow_mut().insert(copy.clone());
        }
        Ok(copy)
    }

    fn has_source_hash(&self, file: &Path) -> bool {
        const BY_LENGTH: [(usize, &str); 6] =
            [(32, "md5"), (40, "sha1"), (56, "sha224"), (64, "sha256"), (96, "sha384"), (128, "sha512")];
        let wanted = self.source_hash.and_then(|hash| hash.rsplit('=').next()).unwrap_or_default();
        let algorithm = BY_LENGTH.iter().find(|(length, _)| *length == wanted.len());
        algorithm.is_some_and(|(_, name)| digest(file, name).is_ok_and(|found| found.eq_ignore_ascii_case(wanted)))
    }

    /// Streams to a temporary file, which replaces `dest` only when it is whole.
    pub fn download(&self, address: &str, dest: &Path) -> Result<()> {
        let etag_file = dest.with_added_extension("etag");
        let known_etag = (self.use_etag && dest.is_file()).then(|| fs::read_to_string(&etag_file).ok()).flatten();
        let Some(response) = self.open(address, known_etag)? else { return Ok(()) };
        let etag = response.header("etag").filter(|_| self.use_etag);
        let mut replacement = Replacement::of(&files::follow_links(dest)?, Access::default())?;
        receive(address, response, replacement.file(), dest)?;
        // The old tag must not vouch for the new content.
        if self.use_etag && etag_file.exists() {
            fs::remove_file(&etag_file).on(&etag_file)?;
        }
        replacement.commit()?;
        etag.map_or(Ok(()), |etag| files::write(&etag_file, etag.as_bytes(), Access::default()))
    }

    /// The content of a download, which is not kept.
    pub fn read_download(&self, address: &str) -> Result<Vec<u8>> {
        let content = self.open(address, None)?.map(|response| response.into_bytes(self.cx.opts()));
        content.transpose().map(Option::unwrap_or_default).map_err(|failure| unreadable(address, &failure))
    }

    /// `None` if the server's file still has `etag`.
    fn open(&self, address: &str, etag: Option<String>) -> Result<Option<Response>> {
        let mut request = Request { verify_ssl: self.verify_ssl, ..Request::get(address) };
        request.headers.extend(etag.iter().map(|etag| ("If-None-Match".into(), etag.trim().into())));
        let response = request.send(self.cx.opts()).map_err(|failure| unreadable(address, &failure))?;
        match response.refusal() {
            _ if etag.is_some() && response.status() == 304 => Ok(None),
            Some(failure) => Err(unreadable(address, &failure)),
            None => Ok(Some(response)),
        }
    }
}

fn receive(address: &str, mut response: Response, file: &mut File, dest: &Path) -> Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match response.read(&mut buffer).map_err(|failure| unreadable(address, &failure))? {
            0 => return Ok(()),
            length => file.write_all(&buffer[..length]).on(dest)?,
        }
    }
}

fn unreadable(address: &str, failure: &Failure) -> Error {
    let parts = url::urlsplit(address).unwrap_or_default();
    let host = parts.netloc.rsplit('@').next().unwrap_or_default();
    // A password with a slash in it spills into the path.
    let shown = if parts.path.contains('@') && parts.port().is_err() { redact(address) } else { parts.path.clone() };
    let error = Error::exception("MinionError", format!("Error: {} reading {shown}", failure.message));
    if parts.port().is_ok() { error.cause(format!("the request to {host} failed")) } else { error }
}

/// The file to write, which is `name` within `dest` if that is a folder. `None` if its folder is missing.
pub fn destination(dest: &str, name: &str, makedirs: bool) -> Result<Option<PathBuf>> {
    let file = if dest.ends_with('/') || Path::new(dest).is_dir() { path::join(dest, name) } else { dest.into() };
    let folder = Path::new(path::dirname(&file));
    if makedirs {
        files::create_dirs(folder)?;
    }
    Ok(folder.is_dir().then(|| PathBuf::from(&file)))
}

pub fn digest(file: &Path, algorithm: &str) -> Result<String> {
    Algorithm::from_name(algorithm)?.hexdigest_reader(guarded::open(file).on(file)?).on(file)
}
