//! Checksums: of files, as users give them, and as files of checksums list them.

use std::io::{BufRead, BufReader};
use std::path::Path;

use rocksalt_core::url::redact;
use rocksalt_core::{Dispatch, Error, FromValue, IoContext, Map, Result, Value, function, map};
use rocksalt_host::guarded;
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_pycompat::path::basename;

use crate::home_path::HomePath;
use crate::signature::{Fetching, Signatures};
use crate::source::Address;

/// Each algorithm that can check a source, with the number of its hex digits.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

fn algorithm_with(digits: usize) -> Option<&'static str> {
    ALGORITHMS.iter().find(|known| known.1 == digits).map(|known| known.0)
}

fn known_lengths() -> String {
    ALGORITHMS.map(|(name, digits)| format!("{name} ({digits})")).join(", ")
}

pub fn hash_file(path: &Path, algorithm: &str) -> Result<String> {
    let unknown = |_| Error::exception("ValueError", format!("Invalid hash type: {algorithm}"));
    let algorithm = Algorithm::from_name(algorithm).map_err(unknown)?;
    guarded::open(path).and_then(|file| algorithm.hexdigest_reader(file)).on(path)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub algorithm: String,
    /// In lower case.
    pub digest: String,
}

/// The names under which a file of checksums may list a file, best first.
pub struct Names<'a> {
    pub listed: Option<&'a str>,
    pub file: &'a str,
    pub source: &'a str,
}

impl Checksum {
    fn new(algorithm: &str, digest: &str) -> Self {
        Self { algorithm: algorithm.into(), digest: digest.to_ascii_lowercase() }
    }

    /// From Salt's `source_sum`.
    pub fn from_sum(sum: &Value) -> Option<Self> {
        Some(Self::new(sum.get("hash_type")?.as_str()?, sum.get("hsum")?.as_str()?))
    }

    /// The file's digest by the same algorithm.
    pub fn of_file(&self, path: &Path) -> Result<String> {
        hash_file(path, &self.algorithm)
    }

    pub fn fits(&self, path: &Path) -> bool {
        self.of_file(path).is_ok_and(|digest| digest == self.digest)
    }

    /// Reads a `source_hash`: a digest, `algorithm=digest`, or the address of a file of checksums.
    pub fn given(fetching: Fetching<'_>, hash: &Value, names: &Names<'_>, signatures: &Signatures) -> Result<Self> {
        let Fetching { cx, saltenv, verify_ssl } = fetching;
        let text = String::from_value(hash).ok_or_else(|| malformed(&hash.to_string()))?;
        let list = match Address::parse(&text) {
            Address::Local(path) if !path.is_absolute() => {
                if signatures.cover_the_checksums() {
                    cx.report(rocksalt_core::Diagnostic::warning(
                        "unused-signature",
                        "`source_hash_sig` has no effect, as `source_hash` names no file",
                    ));
                }
                return Self::parse(&text);
            }
            address => address.local_copy(cx, saltenv, map! { "verify_ssl" => verify_ssl })?,
        };
        let list = list.ok_or_else(|| Error::command(format!("Source hash file {} not found", redact(&text))))?;
        signatures.check_checksums(fetching, &list)?;
        let (algorithm, digest) = look_up(&list, None, names)?.ok_or_else(|| malformed(&text))?;
        Ok(Self::new(algorithm, &digest))
    }

    fn parse(text: &str) -> Result<Self> {
        let Some((name, digest)) = text.split_once('=').map(|(name, digest)| (name.trim(), digest.trim())) else {
            let digest = text.strip_suffix('\n').unwrap_or(text);
            let algorithm = algorithm_with(digest.len()).filter(|_| digest.bytes().all(|it| it.is_ascii_hexdigit()));
            return Ok(Self::new(algorithm.ok_or_else(|| malformed(text))?, digest));
        };
        if text.contains("://") {
            return Err(malformed(text));
        }
        let advice = format!(
            "Either remove the hash type and simply use '{digest}' as the source_hash, or change the hash type"
        );
        if !ALGORITHMS.iter().any(|known| known.0 == name) {
            return Err(Error::command(format!(
                "Invalid hash type '{name}'. Supported hash types are: sha512, sha384, sha256, sha224, sha1, md5. \
                 {advice} to a supported type."
            )));
        }
        match algorithm_with(digest.len()).ok_or_else(|| malformed(text))? {
            fitting if fitting == name => Ok(Self::new(name, digest)),
            fitting => Err(Error::command(format!(
                "Invalid length ({}) for hash type '{name}'. {advice} to '{fitting}'",
                digest.len()
            ))),
        }
    }
}

impl From<Checksum> for Value {
    fn from(checksum: Checksum) -> Self {
        map! { "hash_type" => checksum.algorithm, "hsum" => checksum.digest }.into()
    }
}

fn malformed(hash: &str) -> Error {
    Error::command(format!(
        "Source hash {} format is invalid. The supported formats are: 1) a hash, 2) an expression in the format \
         <hash_type>=<hash>, or 3) either a path to a local file containing hashes, or a URI of a remote hash file. \
         Supported protocols for remote hash files are: salt, file, http, https, ftp, swift, s3. The hash may also not \
         be of a valid length, the following are supported hash types and lengths: {}.",
        redact(hash),
        known_lengths()
    ))
}

impl Names<'_> {
    /// How well a line names the file: 0 is best, and 3 is not at all.
    fn rank(&self, line: &str) -> usize {
        let names_it = |whole: &str, end: &str, separators: &str| match line.strip_suffix(end) {
            _ if whole.is_empty() => false,
            Some(before) => before.ends_with(|it: char| it.is_whitespace() || separators.contains(it)),
            None => line.strip_prefix(whole).is_some_and(|after| after.starts_with(char::is_whitespace)),
        };
        let (listed, source) =
            (self.listed.unwrap_or_default(), self.source.split(['?', '#']).next().unwrap_or_default());
        let ways =
            [(listed, listed, ""), (self.file, basename(self.file), "\\/*"), (self.source, basename(source), "\\/*")];
        ways.into_iter().position(|(whole, end, separators)| names_it(whole, end, separators)).unwrap_or(ways.len())
    }
}

/// The digest on the line of `list` that best names the file, or else the first one.
fn look_up(list: &Path, digits: Option<usize>, names: &Names<'_>) -> Result<Option<(&'static str, String)>> {
    let lengths = digits.map_or(32..=128, |digits| digits..=digits);
    let (mut best, mut best_rank) = (None, usize::MAX);
    for line in BufReader::new(guarded::open(list).on(list)?).split(b'\n') {
        let line = String::from_utf8_lossy(&line.on(list)?).trim().to_owned();
        let mut words = line.split(|it: char| !it.is_ascii_alphanumeric());
        let digest = words.find(|word| lengths.contains(&word.len()) && word.bytes().all(|it| it.is_ascii_hexdigit()));
        let found = digest.and_then(|digest| Some((algorithm_with(digest.len())?, digest.to_owned())));
        if found.is_some() && names.rank(&line) < best_rank {
            (best, best_rank) = (found, names.rank(&line));
        }
    }
    Ok(best)
}

/// The digest of a file.
#[function]
pub fn get_hash(path: &HomePath, #[arg(default = "sha256")] form: &str, _chunk_size: Option<Value>) -> Result<String> {
    hash_file(path, form)
}

/// The digest of a file, or `File not found`.
#[function]
pub fn get_sum(path: &HomePath, #[arg(default = "sha256")] form: &str) -> Result<String> {
    if path.is_file() { hash_file(path, form) } else { Ok("File not found".into()) }
}

/// Whether a file has a digest, which is given alone or after its algorithm and `:` or `=`.
#[function]
pub fn check_hash(path: &HomePath, file_hash: &Value) -> Result<bool> {
    let given = file_hash.as_str().ok_or_else(|| Error::invocation("hash must be a string"))?;
    let named = given.split_once(':').or(given.split_once('='));
    let (algorithm, digest) = named.or(algorithm_with(given.len()).map(|name| (name, given))).ok_or_else(|| {
        Error::invocation(format!(
            "Hash {given} (length: {}) could not be matched to a supported hash type. The supported hash types and \
             lengths are: {}",
            given.len(),
            known_lengths()
        ))
    })?;
    Ok(hash_file(path, algorithm)? == digest)
}

/// The algorithm and digest that a `source_hash` stands for.
#[function]
pub fn get_source_sum(
    cx: &dyn Dispatch,
    #[arg(default)] file_name: &str,
    #[arg(default)] source: &str,
    #[arg(default)] source_hash: &Value,
    source_hash_name: Option<String>,
    #[arg(default = "base")] saltenv: &str,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(flatten)] signatures: Signatures,
) -> Result<Checksum> {
    let names = Names { listed: source_hash_name.as_deref(), file: file_name, source };
    Checksum::given(Fetching { cx, saltenv, verify_ssl }, source_hash, &names, &signatures)
}

/// Finds a file's digest in a file of checksums.
#[function]
pub fn extract_hash(
    hash_fn: &Path,
    /// Any other than a known one finds digests of every kind.
    #[arg(default = "sha256")]
    hash_type: &Value,
    #[arg(default)] file_name: &str,
    #[arg(default)] source: &str,
    source_hash_name: Option<String>,
) -> Result<Option<Map>> {
    let digits = ALGORITHMS.iter().find(|known| *hash_type == known.0).map(|known| known.1);
    let found = look_up(hash_fn, digits, &Names { listed: source_hash_name.as_deref(), file: file_name, source })?;
    Ok(found.map(|(algorithm, digest)| map! { "hsum" => digest, "hash_type" => algorithm }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_named_line_wins() {
        let list = tempfile::NamedTempFile::new().unwrap();
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|digit| digit.repeat(32));
        std::fs::write(&list, format!("# sums\r\n{a}  myapp.tgz\r\n{b} *app.tgz\r\n{c}  ./local\r\nalias {d}"))
            .unwrap();
        let found =
            |listed, file, source| look_up(list.path(), None, &Names { listed, file, source }).unwrap().unwrap().1;
        assert_eq!(found(None, "/opt/x", "http://host/y"), a);
        assert_eq!(found(None, "/opt/x", "http://host/app.tgz?key=1"), b);
        assert_eq!(found(None, "/opt/local", "http://host/app.tgz"), c);
        assert_eq!(found(Some("alias"), "/opt/local", "http://host/app.tgz"), d);
    }

    #[test]
    fn a_digest_must_fit_its_algorithm() {
        let digest = "A".repeat(40);
        assert_eq!(Checksum::parse(&digest).unwrap(), Checksum::new("sha1", &"a".repeat(40)));
        assert!(Checksum::parse(&format!("md5={digest}")).unwrap_err().message().starts_with("Invalid length (40)"));
        assert!(!Checksum::parse("sftp://me:secret@host/sums?a=b").unwrap_err().message().contains("secret"));
    }
}
