//! Finding a file's source: under `salt://`, on this machine, or on a server.

use std::path::{Path, PathBuf};

use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Args, Diagnostic, Dispatch, Error, IoContext, Map, Result, Value, args, map};

use crate::checksum::{self, Checksum};
use crate::content::Content;
use crate::home_path::HomePath;
use crate::install::Origin;
use crate::mode::Mode;
use crate::permissions::Permissions;
use crate::signature::{Fetching, Signatures};
use crate::template::Template;
use crate::tree;

pub const REMOTE_SCHEMES: [&str; 5] = ["http", "https", "ftp", "swift", "s3"];

#[derive(Clone, Copy)]
pub enum Address<'a> {
    Salt(SaltUrl<'a>),
    Local(&'a Path),
    Remote(&'a str),
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Self {
        match (SaltUrl::parse(text), text.split_once("://")) {
            (Some(url), _) => Self::Salt(url),
            (_, Some(("file", path))) => Self::Local(Path::new(path)),
            (_, Some((scheme, _))) if REMOTE_SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known)) => {
                Self::Remote(text)
            }
            _ => Self::Local(Path::new(text)),
        }
    }

    /// A file on this machine with the content, downloaded if need be. `None` if there is no such file.
    pub fn local_copy(self, cx: &dyn Dispatch, saltenv: &str, download_options: Map) -> Result<Option<PathBuf>> {
        match self {
            Self::Salt(url) => cx.files().find(url.saltenv.unwrap_or(saltenv), url.path),
            Self::Local(path) => Ok(path.exists().then(|| path.to_owned())),
            Self::Remote(url) => {
                let mut arguments = args![url, saltenv];
                arguments.named = download_options;
                cx.call("cp.cache_file", arguments).map(as_path).map_err(|error| without_password(error, url))
            }
        }
    }

    fn exists(self, cx: &dyn Dispatch, saltenv: &str) -> Result<bool> {
        Ok(match self {
            Self::Salt(url) => self.local_copy(cx, saltenv, Map::new())?.is_some() || is_salt_folder(cx, url, saltenv)?,
            Self::Local(path) => path.is_absolute() && path.exists(),
            Self::Remote(url) => {
                cx.call("http.query", args![url; "method" => "HEAD", "decode_body" => false])?.get("error").is_none()
            }
        })
    }
}

pub fn without_password(error: Error, url: &str) -> Error {
    let kind = error.kind();
    error.reword(kind, |message| message.replace(url, &redact(url)))
}

fn as_path(returned: Value) -> Option<PathBuf> {
    returned.as_str().filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The copy of an earlier download.
pub fn cached_copy(cx: &dyn Dispatch, url: &str, saltenv: &str) -> Result<Option<PathBuf>> {
    cx.call("cp.is_cached", args![url, saltenv]).map(as_path)
}

/// Like [`cached_copy`], but never a local original, which Salt counts as cached.
pub fn disposable_copy(cx: &dyn Dispatch, url: &str, saltenv: &str) -> Result<Option<PathBuf>> {
    let copy = cached_copy(cx, url, saltenv)?.filter(|copy| copy.starts_with(cx.opts().path("cachedir")));
    Ok(copy.filter(|_| !matches!(Address::parse(url), Address::Local(_))))
}

pub fn is_salt_folder(cx: &dyn Dispatch, url: SaltUrl<'_>, saltenv: &str) -> Result<bool> {
    Ok(cx.files().list(url.saltenv.unwrap_or(saltenv), url.path)?.dirs.contains(url.path))
}

/// The first of a list of sources that exists, with its hash. A single source is taken on trust.
pub fn choose(cx: &dyn Dispatch, sources: &Value, hash: &Value, saltenv: &str) -> Result<(Value, Value)> {
    let Some(sources) = sources.as_list() else { return Ok((sources.clone(), hash.clone())) };
    let mut tried = Vec::new();
    for item in sources {
        let (source, own_hash) = match item.as_map() {
            Some(pair) => pair.first().filter(|_| pair.len() == 1).unwrap_or((item, hash)),
            None => (item, hash),
        };
        if let Some(address) = source.as_str() {
            if Address::parse(address).exists(cx, saltenv)? {
                return Ok((source.clone(), if own_hash.is_truthy() { own_hash } else { hash }.clone()));
            }
            tried.push(redact(address));
        }
    }
    Err(Error::command("none of the specified sources were found").cause(format!("tried {}", tried.join(", "))))
}

/// How a download is checked.
#[derive(Args, Clone, Default)]
pub struct Verification {
    /// The source's checksum, or the path or address of a file that lists it.
    #[arg(default)]
    pub source_hash: Value,
    /// The name under which that file lists it.
    pub source_hash_name: Option<String>,
    /// Accept a download unchecked, and never download it again.
    #[arg(default)]
    pub skip_verify: bool,
    /// Check the server's certificate.
    #[arg(default = true)]
    pub verify_ssl: bool,
    /// Ask the server whether the file has changed, in place of a checksum.
    #[arg(default)]
    pub use_etag: bool,
    #[arg(flatten)]
    pub signatures: Signatures,
}

/// One source, for the file `name`. Errors of the kind `Failed` are those that Salt returns rather than raises.
pub struct Request<'a> {
    pub cx: &'a dyn Dispatch,
    pub name: &'a HomePath,
    pub source: &'a str,
    pub saltenv: &'a str,
    pub verification: &'a Verification,
}

impl Request<'_> {
    pub fn address(&self) -> Address<'_> {
        Address::parse(self.source)
    }

    fn fetching(&self) -> Fetching<'_> {
        Fetching { cx: self.cx, saltenv: self.saltenv, verify_ssl: self.verification.verify_ssl }
    }

    /// The checksum that the source must have, if it is given and applies.
    pub fn checksum(&self) -> Result<Option<Checksum>> {
        let Verification { source_hash, source_hash_name, skip_verify, signatures, .. } = self.verification;
        if !source_hash.is_truthy() || *skip_verify || matches!(self.address(), Address::Salt(_)) {
            return Ok(None);
        }
        let names =
            checksum::Names { listed: source_hash_name.as_deref(), file: self.name.as_str(), source: self.source };
        let found = Checksum::given(self.fetching(), source_hash, &names, signatures);
        found.map(Some).map_err(|error| error.into_comment("Unable to manage file: "))
    }

    /// A file on this machine that has the source's content.
    pub fn locate(&self, checksum: Option<&Checksum>) -> Result<PathBuf> {
        let (address, source) = (self.address(), self.source);
        let found = match address {
            Address::Remote(_) => self.download(checksum)?,
            _ => address.local_copy(self.cx, self.saltenv, Map::new())?,
        };
        let path = found.ok_or_else(|| {
            Error::failed(match address {
                Address::Salt(_) => format!("Source file {source} not found in saltenv '{}'", self.saltenv),
                Address::Local(path) => format!("Local file source {} does not exist", redact(&path.to_string_lossy())),
                Address::Remote(_) => format!("Source file '{}' not found", redact(source)),
            })
        })?;
        if matches!(address, Address::Local(_)) && !path.is_file() && path != Path::new("/dev/null") {
            return Err(Error::command(format!("Local file source {} is not a regular file", path.display())));
        }
        Ok(path)
    }

    /// Fails unless a download may go without a checksum.
    pub fn allow_without_checksum(&self) -> Result<()> {
        if self.verification.skip_verify || self.verification.use_etag {
            return Ok(());
        }
        Err(Error::failed(format!(
            "Unable to verify upstream hash of source file {}, please set source_hash or set skip_verify to True",
            redact(self.source)
        )))
    }

    fn download(&self, checksum: Option<&Checksum>) -> Result<Option<PathBuf>> {
        let (Verification { skip_verify, use_etag, verify_ssl, .. }, shown) = (self.verification, redact(self.source));
        if checksum.is_none() {
            self.allow_without_checksum()?;
        }
        if let Some(cached) = cached_copy(self.cx, self.source, self.saltenv)?
            && (*skip_verify || !use_etag && checksum.is_some_and(|checksum| checksum.fits(&cached)))
        {
            return Ok(Some(cached));
        }
        let digest = checksum.map(|checksum| &checksum.digest);
        let options = map! { "source_hash" => digest, "verify_ssl" => *verify_ssl, "use_etag" => *use_etag };
        self.address()
            .local_copy(self.cx, self.saltenv, options)
            .map_err(|error| error.into_comment(&format!("Failed to cache {shown}: ")))
    }

    /// The source's content, rendered if there is a template engine.
    pub fn fetch(
        &self,
        checksum: Option<Checksum>,
        template: &Template,
        permissions: &Permissions,
    ) -> Result<(Content, Origin)> {
        let origin = |checksum| Origin::Source { address: redact(self.source), checksum };
        let checksum_in_force = checksum.clone().filter(|_| !self.verification.use_etag);
        if template.engine().is_none() {
            return Ok((Content::File(self.locate(checksum.as_ref())?), origin(checksum_in_force)));
        }
        let variables = map! {
            "name" => self.name,
            "source" => self.source,
            "user" => permissions.owner.user.as_ref().map(|user| &user.given),
            "group" => permissions.owner.group.as_ref().map(|group| &group.given),
            "mode" => permissions.mode,
            "attrs" => permissions.attrs.as_ref(),
        };
        if let Address::Salt(url) = self.address()
            && let Ok(Some(text)) = self.cx.files().source(url.saltenv.unwrap_or(self.saltenv), url.path)
            && !(text.text().starts_with('\u{feff}') && self.is_utf16()?)
        {
            let rendered = template.render(self.cx, text, self.saltenv, Some(url.path), variables)?;
            return Ok((Content::Rendered(rendered), origin(None)));
        }
        let path = self.locate(checksum.as_ref())?;
        if path == **self.name {
            return Err(Error::invocation("Source file cannot be the same as destination"));
        }
        if checksum_in_force.is_some_and(|checksum| !checksum.fits(&path)) {
            let message = format!("the template {} does not match its `source_hash`", redact(self.source));
            self.cx.report(Diagnostic::warning("template-checksum", message));
        }
        Ok((template.render_file(self.cx, path, self.saltenv, variables)?, origin(None)))
    }

    /// Salt takes such a template for a binary file, and the program that reads the result may need it so.
    fn is_utf16(&self) -> Result<bool> {
        Ok(*Content::File(self.locate(None)?).head(3)? != *"\u{feff}".as_bytes())
    }

    /// Makes the cache hold the source, or not hold it.
    pub fn settle_cache(&self, keep: bool) -> Result<()> {
        if !keep {
            disposable_copy(self.cx, self.source, self.saltenv)?.as_deref().map(tree::remove).transpose()?;
        } else if matches!(self.address(), Address::Salt(_)) {
            self.cx.call("cp.cache_file", args![self.source, self.saltenv])?;
        }
        Ok(())
    }

    /// The source's own mode, which a download does not have.
    pub fn mode(&self) -> Result<Option<Mode>> {
        if matches!(self.address(), Address::Remote(_)) {
            return Ok(None);
        }
        let path = self.locate(None)?;
        Ok(Some(Mode::of(&path.metadata().on(&path)?)))
    }
}
