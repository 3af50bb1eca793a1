//! Where `archive.extracted` gets its archive, how it checks it, and what it remembers of it.

use std::fs;
use std::path::{Path, PathBuf};

use rocksalt_core::url::{SaltUrl, redact};
use rocksalt_core::{Args, Error, IoContext, Map, Outcome, Result, StateCall, Value, args, map};
use rocksalt_host::paths::expand_user;
use rocksalt_host::{files, guarded};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_pycompat::url::urlsplit;

use super::destination::{below, real_path};

#[derive(Args)]
pub struct Verification {
    /// The archive's checksum, or the path or address of a file that lists it.
    #[arg(default)]
    pub source_hash: Value,
    /// The name under which that file lists it.
    #[arg(default)]
    source_hash_name: Value,
    /// Extract again when the checksum changes.
    #[arg(default)]
    pub source_hash_update: bool,
    /// Do nothing while the checksum is the one that `source_hash_update` recorded.
    #[arg(default)]
    pub skip_files_list_verify: bool,
    /// Accept a download unchecked.
    #[arg(default)]
    pub skip_verify: bool,
    /// Ask the server whether the archive has changed.
    #[arg(default)]
    use_etag: bool,
    /// A detached signature of the archive, or a list of them.
    #[arg(default)]
    signature: Value,
    /// A signature of the file that `source_hash` names, or `True` if that has its own.
    #[arg(default)]
    source_hash_sig: Value,
    #[arg(default)]
    signed_by_any: Value,
    #[arg(default)]
    signed_by_all: Value,
    #[arg(default)]
    keyring: Value,
    #[arg(default)]
    gnupghome: Value,
    /// The module whose `verify` checks signatures.
    #[arg(default = "gpg")]
    sig_backend: String,
}

impl Verification {
    fn signers(&self) -> Map {
        map! {
            "signed_by_any" => &self.signed_by_any, "signed_by_all" => &self.signed_by_all,
            "keyring" => &self.keyring, "gnupghome" => &self.gnupghome,
        }
    }

    /// What `file.get_source_sum` and `file.cached` both take.
    fn hash_arguments(&self) -> Map {
        let mut arguments = map! { "source_hash" => &self.source_hash, "source_hash_name" => &self.source_hash_name };
        if self.source_hash_sig.is_truthy() {
            arguments.update(&map! { "source_hash_sig" => &self.source_hash_sig, "sig_backend" => &self.sig_backend });
            arguments.update(&self.signers());
        }
        arguments
    }
}

pub struct Source<'a> {
    call: &'a StateCall<'a>,
    verification: &'a Verification,
    /// A path with its links resolved, or an address.
    address: String,
    /// As it was written, which tells the format.
    pub written: String,
}

impl<'a> Source<'a> {
    pub fn choose(call: &'a StateCall<'a>, given: &Value, verification: &'a Verification) -> Result<Self> {
        let Verification { signature, source_hash, source_hash_sig, sig_backend, .. } = verification;
        if (signature.is_truthy() || source_hash_sig.is_truthy())
            && call.cx.function(&format!("{sig_backend}.verify")).is_err()
        {
            return Err(Error::failed(format!(
                "Cannot verify signatures because the {sig_backend} module was not loaded"
            )));
        }
        let chosen = match given.as_list() {
            Some(_) => call
                .cx
                .call("file.source_list", args![given, source_hash, call.saltenv()])
                .map_err(|error| error.into_comment(""))?,
            None => given.clone(),
        };
        let written = chosen.one_or_many().first().and_then(Value::as_str).filter(|address| !address.is_empty());
        let written = written
            .ok_or_else(|| Error::failed(format!("Invalid source \"{}\"", redact(&given.to_string()))))?
            .to_owned();
        let address = match written.strip_prefix("file://").or((!written.contains("://")).then_some(&written)) {
            Some(path) => real_path(Path::new(&*expand_user(path)))?.to_string_lossy().into_owned(),
            None => written.clone(),
        };
        let source = Self { call, verification, address, written };
        if source.is_local() && !Path::new(&source.address).is_file() {
            return Err(Error::failed(format!("Source file '{source}' does not exist")).at(call.span("source")));
        }
        Ok(source)
    }

    pub fn is_local(&self) -> bool {
        self.address.starts_with('/')
    }

    /// The digest that `source_hash` asks for.
    pub fn expected_sum(&self) -> Result<Option<String>> {
        if !self.verification.source_hash.is_truthy() {
            return Ok(None);
        }
        let mut arguments = args![; "source" => &self.address, "saltenv" => self.call.saltenv()];
        arguments.named.update(&self.verification.hash_arguments());
        let sum = self.call.cx.call("file.get_source_sum", arguments).map_err(|error| error.into_comment(""))?;
        Ok(sum.get("hsum").map(Value::to_string))
    }

    /// Runs one of the `file` states on the address.
    fn delegate(&self, function: &str, mut low: Map) -> Result<Outcome> {
        low.extend([("state", "file"), ("fun", function), ("name", &self.address), ("saltenv", self.call.saltenv())]);
        low.insert("__env__", self.call.saltenv());
        self.call.cx.call_state(&format!("file.{function}"), &StateCall { low: &low, ..*self.call })
    }

    /// A file on this machine with the archive. What is not local has been checked against its hash.
    pub fn fetch(&self) -> Result<PathBuf> {
        let (cx, saltenv, verification) = (self.call.cx, self.call.saltenv(), self.verification);
        if self.is_local() {
            return Ok(self.address.clone().into());
        }
        // The file server's own copy serves, unless there is a check to make or a failure to word.
        if let Some(url) = SaltUrl::parse(&self.address).filter(|_| !verification.source_hash.is_truthy())
            && let Some(path) = cx.files().find(url.saltenv.unwrap_or(saltenv), url.path)?
        {
            return Ok(path);
        }
        let mut low = verification.hash_arguments();
        low.extend([("skip_verify", verification.skip_verify), ("use_etag", verification.use_etag)]);
        let outcome = self.delegate("cached", low).map_err(|error| match error.kind() {
            rocksalt_core::ErrorKind::Failed => error,
            _ => error.into_comment(&format!("Failed to cache {self}: ")),
        })?;
        if outcome.result != Some(true) {
            return Err(Error::failed(outcome.comment));
        }
        let cached = cx.call("cp.is_cached", args![&self.address, saltenv])?;
        cached
            .as_str()
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
            .ok_or_else(|| Error::failed(format!("Failed to cache {self}")))
    }

    /// Drops a download from the cache, and returns a warning if that fails.
    pub fn discard(&self) -> Option<String> {
        let outcome = (!self.is_local()).then(|| self.delegate("not_cached", Map::new()))?;
        outcome.map_or_else(
            |error| Some(error.to_string()),
            |outcome| (outcome.result == Some(false)).then_some(outcome.comment),
        )
    }

    pub fn check_local_hash(&self, expected: Option<&str>) -> Result<()> {
        match expected.filter(|_| self.is_local() && !self.verification.skip_verify) {
            Some(sum) if !self.call.cx.call("file.check_hash", args![&self.address, sum])?.is_truthy() => {
                Err(Error::failed(format!("{self} does not match the desired source_hash {sum}")))
            }
            _ => Ok(()),
        }
    }

    pub fn check_signature(&self, archive: &Path) -> Result<()> {
        let (cx, Verification { signature, sig_backend, .. }) = (self.call.cx, self.verification);
        if !signature.is_truthy() {
            return Ok(());
        }
        let refusal = |why: String| Error::failed(format!("Failed verifying the source file's signature: {why}"));
        let local = |given: &Value| match cx.call("cp.cache_file", args![given, self.call.saltenv()])? {
            cached if cached.is_truthy() => Ok(cached),
            _ if sig_backend == "gpg" => {
                Err(refusal(format!("Detached signature file {} not found", redact(&given.to_string()))))
            }
            _ => Ok(given.clone()),
        };
        let signatures = match signature {
            Value::Bool(_) => Value::None,
            Value::List(all) => all.iter().map(local).collect::<Result<_>>()?,
            one => local(one)?,
        };
        let mut arguments = args![; "filename" => archive, "signature" => signatures];
        arguments.named.update(&self.verification.signers());
        let verdict = cx.call(&format!("{sig_backend}.verify"), arguments)?;
        if verdict.get("res") == Some(&true.into()) {
            return Ok(());
        }
        self.discard();
        Err(refusal(format!(
            "The file's signature could not be verified: {}",
            verdict.get("message").unwrap_or(&Value::None)
        )))
    }

    /// Where Salt keeps the digest of the archive that was last extracted from this address.
    fn record_path(&self) -> Result<PathBuf> {
        let (address, saltenv) = (&self.address, self.call.saltenv());
        let name = match SaltUrl::parse(address) {
            Some(url) => format!("files/{}/{}.hash", url.saltenv.unwrap_or(saltenv), url.path),
            None if self.is_local() => format!("local{address}"),
            None => {
                let url = urlsplit(address)?;
                format!("extrn_files/{saltenv}/{}{}.hash", url.netloc.rsplit('@').next().unwrap_or_default(), url.path)
            }
        };
        below(&self.call.cx.opts().path("cachedir").join("archive_hash"), name.as_ref())
    }

    fn hash_type(&self) -> &str {
        self.call.cx.opts().str("hash_type").unwrap_or("sha256")
    }

    pub fn digest(&self, archive: &Path) -> Result<String> {
        Algorithm::from_name(self.hash_type())?.hexdigest_reader(guarded::open(archive).on(archive)?).on(archive)
    }

    pub fn recorded_digest(&self) -> Option<String> {
        let record = fs::read_to_string(self.record_path().ok()?).ok()?;
        record.lines().find_map(|line| line.strip_prefix(self.hash_type())?.strip_prefix(':').map(String::from))
    }

    pub fn record(&self, digest: &str) -> Result<()> {
        let path = self.record_path()?;
        path.parent().map(files::create_dirs).transpose()?;
        files::write_own(&path, format!("{}:{digest}\n", self.hash_type()).as_bytes())
    }
}

/// Without credentials.
impl std::fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&redact(&self.address))
    }
}
