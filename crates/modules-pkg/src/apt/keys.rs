//! The keys that sign repositories: in apt-key's keyring, or in files that `signed-by` names.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rocksalt_core::args::given;
use rocksalt_core::url::redact;
use rocksalt_core::{Args, Dispatch, Error, ErrorKind, IoContext, Map, Result, Value, args, function, map};
use rocksalt_host::files::{self, Access};
use rocksalt_host::which;
use rocksalt_pycompat::{base64, path};

use super::ppa::Ppa;
use crate::call::Call;
use crate::package;

const KEYRINGS: &str = "/etc/apt/keyrings";
/// apt checks signatures as a user of its own.
const READABLE: u32 = 0o644;

/// Where keys are kept.
enum Keyring {
    AptKey,
    /// A file, or for reading also a folder of files.
    At(PathBuf),
}

fn has_apt_key(aptkey: bool) -> bool {
    aptkey && which("apt-key").is_some()
}

impl Keyring {
    fn choose(aptkey: bool, path: impl Into<PathBuf>) -> Self {
        if has_apt_key(aptkey) { Self::AptKey } else { Self::At(path.into()) }
    }

    fn keys(&self, cx: &dyn Dispatch) -> Result<Map> {
        let Self::At(path) = self else {
            let list =
                ["adv", "--batch", "--list-public-keys", "--with-fingerprint", "--with-fingerprint", "--with-colons"];
            return Ok(parse_keys(&Call::new(cx, "apt-key").args(list).output("")?));
        };
        let mut keys = Map::new();
        for file in key_files(path) {
            let shown =
                Call::new(cx, "gpg").args(["--batch", "--with-colons", "--show-keys"]).on([file.to_string_lossy()]);
            keys.update(&parse_keys(&shown.run()?.stdout));
        }
        Ok(keys)
    }

    /// `keyid` is the end of the fingerprint of a key or its subkey.
    fn has(&self, cx: &dyn Dispatch, keyid: &str) -> Result<bool> {
        let end = keyid.trim_start_matches("0x").replace(' ', "").to_uppercase();
        let keys = self.keys(cx)?;
        let mut all = keys.values().flat_map(|key| [Some(key), key.get("subkey")]).flatten();
        Ok(all.any(|key| key.get("fingerprint").and_then(Value::as_str).is_some_and(|print| print.ends_with(&end))))
    }

    fn add(&self, cx: &dyn Dispatch, key: &[u8]) -> Result<()> {
        let Self::At(file) = self else {
            return Call::new(cx, "apt-key").args(["add", "-"]).stdin(key).output("").map(drop);
        };
        // apt tells the two forms by the file's name.
        let wants_binary = file.extension().is_none_or(|extension| extension != "asc");
        let armored = str::from_utf8(key).ok().filter(|text| wants_binary && text.contains("-----BEGIN PGP"));
        let content = armored.map_or_else(|| Ok(key.to_vec()), dearmor)?;
        if fs::read(file).is_ok_and(|old| old == content) {
            return Ok(());
        }
        file.parent().map(files::create_dirs).transpose()?;
        files::write(file, &content, Access { mode: Some(READABLE), ..Access::default() })
    }

    fn receive(&self, cx: &dyn Dispatch, keyserver: &str, keyid: &str) -> Result<()> {
        let call = match self {
            Self::AptKey => Call::new(cx, "apt-key").args(["adv"]),
            Self::At(file) => {
                file.parent().map(files::create_dirs).transpose()?;
                // Without the prefix gpg would write a key box, which apt can't read.
                Call::new(cx, "gpg").args(["--no-default-keyring", &format!("--keyring=gnupg-ring:{}", file.display())])
            }
        };
        let is_direct = cx.call("config.option", args!["no_proxy"])?.one_or_many().contains(&keyserver.into());
        let proxy = proxy_url(cx)?.filter(|_| !is_direct).map(|url| format!("--keyserver-options=http-proxy={url}"));
        call.args(proxy)
            .args(["--batch", &format!("--keyserver={keyserver}"), "--recv-keys"])
            .on([keyid])
            .output("")?;
        match self {
            Self::AptKey => Ok(()),
            Self::At(file) => fs::set_permissions(file, fs::Permissions::from_mode(READABLE)).on(file),
        }
    }
}

fn key_files(path: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(path).max_depth(1).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The bytes in each `BEGIN PGP` block, without its headers and its checksum.
fn dearmor(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in text.split("-----BEGIN PGP").skip(1) {
        let (block, _) = block.split_once("-----END PGP").ok_or_else(|| Error::command("the key is cut short"))?;
        let lines = block.lines().skip(1).map(str::trim).filter(|line| !line.contains(':') && !line.starts_with('='));
        bytes.extend(base64::b64decode(lines.collect::<String>())?);
    }
    Ok(bytes)
}

/// Reads gpg's `--with-colons` listing.
fn parse_keys(listing: &str) -> Map {
    let mut keys = Vec::<Map>::new();
    for line in listing.lines() {
        let fields: Vec<_> = line.split(':').map(str::trim).collect();
        let text = |index: usize| fields.get(index).copied().filter(|field| !field.is_empty());
        let typed =
            |index| text(index).and_then(|field| field.parse::<i64>().ok()).map_or(text(index).into(), Value::Int);
        let key = || {
            map! {
                "algorithm" => typed(3), "bits" => typed(2), "capability" => typed(11), "date_creation" => typed(5),
                "date_expiration" => typed(6), "keyid" => text(4), "validity" => typed(1),
            }
        };
        match (text(0), keys.last_mut()) {
            (Some("pub"), _) => keys.push(key()),
            (Some("sub"), Some(last)) => last.update(&map! { "subkey" => key() }),
            (Some("uid"), Some(last)) => last.update(&map! { "uid" => text(9), "uid_hash" => text(7) }),
            (Some("fpr"), Some(last)) => match last.get_mut("subkey") {
                Some(Value::Map(subkey)) => subkey.update(&map! { "fingerprint" => text(9) }),
                _ => last.update(&map! { "fingerprint" => text(9) }),
            },
            _ => {}
        }
    }
    keys.into_iter().map(|key| (key.get("keyid").cloned(), key)).collect()
}

pub fn proxy_url(cx: &dyn Dispatch) -> Result<Option<String>> {
    let option = |name: &str| cx.call("config.option", args![format!("proxy_{name}")]);
    let (host, port, user, password) = (option("host")?, option("port")?, option("username")?, option("password")?);
    let credentials =
        if user.is_truthy() && password.is_truthy() { format!("{user}:{password}@") } else { String::new() };
    Ok((host.is_truthy() && port.is_truthy()).then(|| format!("http://{credentials}{host}:{port}")))
}

/// YAML reads an id such as `0x1F2E3D4C` as a number.
fn id_text(keyid: &Value) -> String {
    match keyid {
        Value::Int(number) => format!("{number:#010x}"),
        Value::BigInt(number) => format!("{:#x}", **number),
        other => other.to_string(),
    }
}

fn read_key(cx: &dyn Dispatch, address: &str, saltenv: &str) -> Result<Option<Vec<u8>>> {
    package::fetch(cx, address, saltenv, true)?.map(|file| fs::read(&file).on(&file)).transpose()
}

fn file_name(address: &str) -> &str {
    path::basename(address.split('?').next().unwrap_or_default())
}

/// How a repository gets its key.
#[derive(Args)]
pub struct KeySettings {
    /// Keep the key with apt-key, if that is installed, rather than in the line's `signed-by` file.
    #[arg(default = true)]
    aptkey: bool,
    /// One or more keys to fetch from `keyserver`.
    #[arg(keyword, default)]
    pub keyid: Vec<Value>,
    #[arg(keyword)]
    pub keyserver: Option<String>,
    #[arg(keyword)]
    key_url: Option<String>,
    #[arg(keyword)]
    key_text: Option<String>,
}

impl KeySettings {
    pub fn uses_apt_key(&self) -> bool {
        has_apt_key(self.aptkey)
    }

    pub fn install(&self, cx: &dyn Dispatch, signed_by: &str, saltenv: &str) -> Result<()> {
        let keyring = |fallback: &str| match signed_by {
            "" => Keyring::choose(self.aptkey, Path::new(KEYRINGS).join(fallback)),
            file => Keyring::choose(self.aptkey, Path::new(KEYRINGS).join(file)),
        };
        let failed = |message: String| {
            move |error: Error| {
                let cause = error.message().to_owned();
                error.reword(ErrorKind::Command, |_| message).cause(cause)
            }
        };
        for keyid in self.keyid.iter().map(id_text) {
            let keyserver =
                given(&self.keyserver).ok_or_else(|| Error::command("both keyserver and keyid options required."))?;
            let keyring = keyring(&format!("{keyid}.gpg"));
            if !keyring.has(cx, &keyid)? {
                let what = if self.uses_apt_key() { "key retrieval failed" } else { "Could not add key" };
                keyring.receive(cx, keyserver, &keyid).map_err(failed(format!("Error: {what}: {keyid}")))?;
            }
        }
        match (given(&self.key_url), given(&self.key_text)) {
            _ if !self.keyid.is_empty() => Ok(()),
            (Some(address), _) => {
                let shown = redact(address);
                let key = read_key(cx, address, saltenv)?
                    .ok_or_else(|| Error::command(format!("Error: file not found: {shown}")))?;
                let what = if self.uses_apt_key() { "failed to add key from" } else { "Could not add key:" };
                keyring(file_name(address)).add(cx, &key).map_err(failed(format!("Error: {what} {shown}")))
            }
            (None, Some(text)) => {
                let keyring = if signed_by.is_empty() { Keyring::AptKey } else { keyring("") };
                keyring.add(cx, text.as_bytes()).map_err(failed("Error: failed to add key:".into()))
            }
            (None, None) => Ok(()),
        }
    }
}

/// The keys of apt-key, or of the files in `keydir`, by id. False if that folder is missing.
#[function]
pub fn get_repo_keys(cx: &dyn Dispatch, #[arg(default = true)] aptkey: bool, keydir: Option<String>) -> Result<Value> {
    match Keyring::choose(aptkey, given(&keydir).unwrap_or(KEYRINGS)) {
        Keyring::At(folder) if !folder.is_dir() => {
            log::error!("The directory {} does not exist", folder.display());
            Ok(false.into())
        }
        keyring => keyring.keys(cx).map(Value::from),
    }
}

/// Trusts a key, from a file, a text or a key server. Returns whether that worked.
#[function]
pub fn add_repo_key(
    cx: &dyn Dispatch,
    path: Option<String>,
    text: Option<String>,
    keyserver: Option<String>,
    keyid: Option<String>,
    #[arg(default = "base")] saltenv: &str,
    #[arg(default = true)] aptkey: bool,
    keydir: Option<String>,
    keyfile: Option<String>,
) -> Result<bool> {
    let folder = Path::new(given(&keydir).unwrap_or(KEYRINGS));
    if given(&keyid).map(|keyid| Keyring::choose(aptkey, folder).has(cx, keyid)).transpose()? == Some(true) {
        return Ok(true);
    }
    let keyring = match given(&keyfile).or(given(&path).map(file_name)) {
        Some(name) => Ok(Keyring::choose(aptkey, folder.join(name))),
        None if has_apt_key(aptkey || text.is_some()) => Ok(Keyring::AptKey),
        None => Err(Error::command("without apt-key, `keyfile` must name the key's file")),
    };
    let added = match (given(&path), given(&text), given(&keyserver), given(&keyid)) {
        (Some(path), ..) => match read_key(cx, path, saltenv)? {
            Some(key) => keyring.and_then(|keyring| keyring.add(cx, &key)),
            None => Err(Error::command(format!("there is no file {}", redact(path)))),
        },
        (_, Some(text), ..) => keyring.and_then(|keyring| keyring.add(cx, text.as_bytes())),
        (.., Some(keyserver), Some(keyid)) => keyring.and_then(|keyring| keyring.receive(cx, keyserver, keyid)),
        (.., Some(keyserver), None) => {
            return Err(Error::invocation(format!("No keyid or keyid too short for keyserver: {keyserver}")));
        }
        (.., Some(keyid)) => return Err(Error::invocation(format!("No keyserver specified for keyid: {keyid}"))),
        _ => return Err(Error::arguments("add_repo_key() takes at least 1 argument (0 given)")),
    };
    Ok(added.inspect_err(|error| log::error!("Unable to add repo key: {error}")).is_ok())
}

#[derive(Args)]
pub struct UnwantedKey {
    #[arg(default = true)]
    aptkey: bool,
    keydir: Option<String>,
    #[arg(keyword)]
    keyid: Option<String>,
    /// Ask Launchpad for the key of the PPA in `name`.
    #[arg(keyword, default)]
    keyid_ppa: bool,
}

/// Stops trusting a key, and returns its id. Without apt-key its whole file goes, and false says that none has it.
#[function(lenient)]
pub fn del_repo_key(cx: &dyn Dispatch, #[arg(default)] name: &str, #[arg(flatten)] key: UnwantedKey) -> Result<Value> {
    let keyid = match given(&key.keyid) {
        _ if key.keyid_ppa => {
            let ppa =
                Ppa::parse(cx, name)?.ok_or_else(|| Error::invocation("keyid_ppa requires that a PPA be passed"))?;
            let fingerprint = ppa.fingerprint(cx)?;
            fingerprint.get(fingerprint.len().saturating_sub(8)..).unwrap_or(&fingerprint).to_owned()
        }
        Some(keyid) => keyid.to_owned(),
        None => return Err(Error::invocation("keyid or keyid_ppa and PPA name must be passed")),
    };
    let digits = keyid.trim_start_matches("0x").replace(' ', "");
    if digits.len() < 8 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::invocation(format!("The keyid '{keyid}' must have 8 or more hexadecimal digits")));
    }
    if has_apt_key(key.aptkey) {
        Call::new(cx, "apt-key").args(["del", &keyid]).output(&format!("Failed to remove keyid {keyid}: "))?;
        return Ok(keyid.into());
    }
    for file in key_files(Path::new(given(&key.keydir).unwrap_or(KEYRINGS))) {
        if Keyring::At(file.clone()).has(cx, &keyid)? {
            files::remove(&file)?;
            return Ok(keyid.into());
        }
    }
    log::error!("Could not find the key file for keyid: {keyid}");
    Ok(false.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_is_dearmored() {
        let block = "-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nComment: x\r\n\r\na2\r\nV5\r\n=AAAA\r\n-----END PGP PUBLIC KEY BLOCK-----\r\n";
        assert_eq!(dearmor(&block.repeat(2)).unwrap(), b"keykey");
        assert!(dearmor(&block[..60]).is_err());
    }
}
