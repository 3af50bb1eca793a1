//! `known_hosts` files, with OpenSSH's own tools to search, hash and scan.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rocksalt_core::{Args, Error, ErrorKind, IoContext, Map, Result, Value, function, map};
use rocksalt_host::{Finished, Program, accounts, files, guarded, which};

use super::key::FingerprintHash;
use super::user_file::UserFile;
use crate::lines;

const DEFAULT_PORT: u32 = 22;

#[derive(Clone)]
pub struct Entry {
    hostname: String,
    enc: Option<String>,
    pub key: String,
    /// `None` for a key that the caller gave.
    pub fingerprint: Option<String>,
    /// A port other than 22 that `hostname` does not hold.
    port: Option<u32>,
}

impl From<Entry> for Value {
    fn from(Entry { hostname, enc, key, fingerprint, port }: Entry) -> Self {
        let mut entry = map! { "hostname" => hostname, "key" => key, "enc" => enc };
        entry.extend(fingerprint.map(|fingerprint| ("fingerprint", fingerprint)));
        entry.extend(port.map(|port| ("port", port)));
        entry.into()
    }
}

/// A list, or `None` for an empty one.
pub fn listed(entries: Vec<Entry>) -> Value {
    Some(entries).filter(|entries| !entries.is_empty()).into()
}

/// Turns a state's kind of failure into the dictionary that these functions return for it.
fn with_status(result: Result<impl Into<Value>>) -> Result<Value> {
    match result {
        Err(error) if error.kind() == ErrorKind::Failed => {
            Ok(map! { "status" => "error", "error" => error.message() }.into())
        }
        other => other.map(Into::into),
    }
}

fn tool(name: &str) -> Result<Program> {
    let missing = || Error::exception("CommandNotFoundError", format!("The '{name}' binary was not found in $PATH."));
    which(name).map(|_| Program::new(name)).ok_or_else(missing)
}

fn parse_entry(line: &str, hash: &FingerprintHash) -> Result<Option<Entry>> {
    let mut words = line.split_whitespace();
    let (Some(hostname), Some(enc), Some(key)) = (words.next(), words.next(), words.next()) else { return Ok(None) };
    let fingerprint = if hostname.starts_with(['#', '@']) { None } else { hash.of(key)? };
    let entry = Entry { hostname: hostname.into(), enc: Some(enc.into()), key: key.into(), fingerprint, port: None };
    Ok(Some(entry).filter(|entry| entry.fingerprint.is_some()))
}

fn host_and_port(hostname: &str, port: Option<u32>) -> String {
    match port {
        None | Some(0 | DEFAULT_PORT) => hostname.to_owned(),
        Some(port) => format!("[{hostname}]:{port}"),
    }
}

pub fn file_name<'a>(user: Option<&str>, config: Option<&'a str>) -> &'a str {
    let default =
        if user.is_some_and(|user| !user.is_empty()) { ".ssh/known_hosts" } else { "/etc/ssh/ssh_known_hosts" };
    config.filter(|config| !config.is_empty()).unwrap_or(default)
}

pub struct KnownHosts(UserFile);

impl KnownHosts {
    pub fn of(user: Option<&str>, config: Option<&str>) -> Result<Self> {
        let name = PathBuf::from(file_name(user, config));
        let find =
            |user| accounts::user_named(user).ok_or_else(|| Error::failed(format!("User {user} does not exist")));
        let owner = user.filter(|user| !user.is_empty()).map(find).transpose()?;
        let path = owner.as_ref().map_or(name.clone(), |user| user.dir.join(&name));
        if !path.is_absolute() {
            return Err(Error::failed("Cannot determine absolute path to file."));
        }
        guarded::check(&path).on(&path)?;
        Ok(Self(UserFile { path, owner }))
    }

    /// The host's entries, each with the number of its line.
    fn numbered(&self, hostname: &str, port: Option<u32>, hash: &FingerprintHash) -> Result<Vec<(usize, Entry)>> {
        let keygen = tool("ssh-keygen")?;
        if !self.0.path.is_file() {
            return Ok(Vec::new());
        }
        let output = keygen.args(["-F", &host_and_port(hostname, port), "-f"]).arg(&self.0.path).run()?.stdout;
        let (mut entries, mut number) = (Vec::new(), 0);
        for line in output.lines() {
            match line.strip_prefix("# Host ").and_then(|rest| rest.rsplit_once(" found: line ")) {
                Some((_, rest)) => {
                    number = rest.split_whitespace().next().and_then(|text| text.parse().ok()).unwrap_or(0)
                }
                None => entries.extend(parse_entry(line, hash)?.map(|entry| (number, entry))),
            }
        }
        Ok(entries)
    }

    pub fn entries(&self, hostname: &str, port: Option<u32>, hash: &FingerprintHash) -> Result<Vec<Entry>> {
        Ok(self.numbered(hostname, port, hash)?.into_iter().map(|(_, entry)| entry).collect())
    }

    /// Lets `ssh-keygen` rewrite the file, and returns what it said.
    fn rewrite(&self, arguments: &[&str]) -> Result<String> {
        let path = &self.0.path;
        if !path.is_file() {
            return Err(Error::failed(format!("Known hosts file {} does not exist", path.display())));
        }
        // It works on a copy, since it would follow a link that the user swaps in.
        let (document, scratch) = (self.0.read()?, files::private_folder()?);
        let copy = scratch.path().join("known_hosts");
        std::fs::write(&copy, document.bytes()).on(&copy)?;
        let Finished { retcode, stdout, stderr, .. } =
            tool("ssh-keygen")?.args(arguments).arg("-f").arg(&copy).run()?;
        let said = format!("{stdout}\n{stderr}").trim().replace(&*copy.to_string_lossy(), &path.to_string_lossy());
        if retcode != 0 {
            return Err(Error::failed(said));
        }
        let revision = document.revise(std::fs::read(&copy).on(&copy)?);
        revision.backed_up(&".old".into()).with_access(self.0.ownership()).save().map(|()| said)
    }

    pub fn remove(&self, hostname: &str, port: Option<u32>) -> Result<String> {
        self.rewrite(&["-R", &host_and_port(hostname, port)])
    }

    /// Drops the lines with these numbers, and adds `added` at the end.
    fn replace(&self, dropped: &[usize], added: &str) -> Result<()> {
        let document = self.0.read()?;
        let kept =
            document.bytes().split_inclusive(|byte| *byte == b'\n').zip(1..).filter(|(_, at)| !dropped.contains(at));
        let mut content: Vec<u8> = kept.flat_map(|(line, _)| line).copied().collect();
        lines::close(&mut content);
        content.extend(added.bytes());
        self.0.save(document, content, self.0.ownership())
    }
}

#[derive(Args)]
pub struct Scan {
    port: Option<u32>,
    /// The type of key.
    pub enc: Option<String>,
    /// The file, in the user's home unless it is absolute.
    pub config: Option<String>,
    /// Write a hash in place of the host's name.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// Seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    /// The hash that `fingerprint` is made with; by default `sha256`.
    #[arg(default)]
    fingerprint_hash_type: FingerprintHash,
}

impl Scan {
    fn receive(&self, hostname: &str) -> Result<Vec<Entry>> {
        const ATTEMPTS: usize = 5;
        for _ in 0..ATTEMPTS {
            let mut scan = tool("ssh-keyscan")?.args(self.hash_known_hosts.then_some("-H"));
            scan = scan.args(self.port.iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
            scan = scan.args(self.enc.iter().flat_map(|enc| ["-t", enc]));
            let said = scan.args(["-T", &self.timeout.to_string(), "--", hostname]).run()?;
            if !said.stdout.is_empty() || !said.stderr.is_empty() {
                let entries = said.stdout.lines().map(|line| parse_entry(line, &self.fingerprint_hash_type));
                return entries.filter_map(Result::transpose).collect();
            }
        }
        Ok(Vec::new())
    }
}

/// The key that a host is to have. Without `key`, the host is asked.
#[derive(Args)]
pub struct Wanted {
    /// What the key's fingerprint must be, as pairs of hex digits between colons.
    pub fingerprint: Option<String>,
    pub key: Option<String>,
    #[arg(flatten)]
    pub scan: Scan,
}

pub enum Update {
    Needless { keys: Vec<String> },
    Made { old: Vec<Entry>, new: Vec<Entry> },
}

fn has_fingerprint(entries: &[Entry], fingerprint: &str) -> bool {
    entries.iter().any(|entry| entry.fingerprint.as_deref() == Some(fingerprint))
}

fn check(entries: &[Entry], key: Option<&str>, fingerprint: Option<&str>) -> &'static str {
    match (key, fingerprint) {
        _ if entries.is_empty() => "add",
        (Some(key), _) if !entries.iter().any(|entry| entry.key == key) => "update",
        (None, Some(fingerprint)) if !has_fingerprint(entries, fingerprint) => "update",
        _ => "exists",
    }
}

impl Wanted {
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref().filter(|key| !key.is_empty())
    }

    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref().filter(|fingerprint| !fingerprint.is_empty())
    }

    /// `exists`, `update` or `add`, without asking the host.
    pub fn check(&self, user: Option<&str>, hostname: &str) -> Result<&'static str> {
        let Scan { port, config, fingerprint_hash_type, .. } = &self.scan;
        let entries = KnownHosts::of(user, config.as_deref())?.entries(hostname, *port, fingerprint_hash_type)?;
        Ok(check(&entries, self.key(), self.fingerprint()))
    }

    /// The given key, or those that the host offers.
    fn entries(&self, hostname: &str) -> Result<Vec<Entry>> {
        if let Some(key) = self.key() {
            let port = self.scan.port.filter(|port| *port != DEFAULT_PORT && !hostname.contains(':'));
            let enc = self.scan.enc.clone().ok_or_else(|| Error::failed(NO_TYPE))?;
            return Ok(vec![Entry {
                hostname: hostname.into(),
                enc: Some(enc),
                key: key.trim().into(),
                fingerprint: None,
                port,
            }]);
        }
        let offered = self.scan.receive(hostname)?;
        if offered.is_empty() {
            return Err(Error::failed("Unable to receive remote host keys"));
        }
        if self.fingerprint().is_some_and(|fingerprint| !has_fingerprint(&offered, fingerprint)) {
            return Err(Error::failed(
                "Remote host public keys found but none of their fingerprints match the one you have provided",
            ));
        }
        Ok(offered)
    }

    pub fn set(&self, user: Option<&str>, hostname: &str) -> Result<Update> {
        let Scan { port, enc, config, hash_known_hosts, fingerprint_hash_type, .. } = &self.scan;
        if *hash_known_hosts && port.is_some_and(|port| port != DEFAULT_PORT) {
            return Err(Error::failed("argument port can not be used in conjunction with argument hash_known_hosts"));
        }
        lines::require_single([hostname].into_iter().chain(self.key()).chain(enc.as_deref()))?;
        let file = KnownHosts::of(user, config.as_deref())?;
        let stored = file.numbered(hostname, *port, fingerprint_hash_type)?;
        let of_type = stored.iter().filter(|(_, entry)| enc.is_none() || entry.enc == *enc);
        let (numbers, keys): (Vec<usize>, Vec<String>) = of_type.map(|(at, entry)| (*at, entry.key.clone())).unzip();
        let old: Vec<_> = stored.into_iter().map(|(_, entry)| entry).collect();
        let pinned = self.key().is_some() || self.fingerprint().is_some();
        let has_key = self.key().is_none_or(|key| keys.iter().any(|known| known == key.trim()));
        if pinned && has_key && self.fingerprint().is_none_or(|fingerprint| has_fingerprint(&old, fingerprint)) {
            return Ok(Update::Needless { keys });
        }
        let new = self.entries(hostname)?;
        if !pinned && new.iter().map(|entry| &entry.key).collect::<BTreeSet<_>>() == keys.iter().collect() {
            return Ok(Update::Needless { keys });
        }
        let line = |Entry { hostname, enc, key, port, .. }: &Entry| {
            let host = host_and_port(hostname, *port);
            format!("{host} {} {key}\n", enc.as_deref().unwrap_or_default())
        };
        file.replace(&numbers, &new.iter().map(line).collect::<String>())?;
        if self.key().is_some() && *hash_known_hosts {
            file.rewrite(&["-H"])?;
        }
        Ok(Update::Made { old, new })
    }
}

pub const NO_TYPE: &str = "Required argument \"enc\" if using \"key\" argument.";

fn required(hostname: &str) -> Result<&str> {
    Some(hostname).filter(|name| !name.is_empty()).ok_or_else(|| Error::failed("hostname argument required"))
}

/// What a file has for a host.
#[function]
pub fn get_known_host_entries(
    user: Option<String>,
    hostname: &str,
    config: Option<String>,
    port: Option<u32>,
    #[arg(default)] fingerprint_hash_type: FingerprintHash,
) -> Result<Value> {
    let file = KnownHosts::of(user.as_deref(), config.as_deref());
    with_status(file.and_then(|file| file.entries(hostname, port, &fingerprint_hash_type)).map(listed))
}

/// The keys that a host offers.
#[function]
pub fn recv_known_host_entries(
    hostname: &str,
    enc: Option<String>,
    port: Option<u32>,
    #[arg(default = true)] hash_known_hosts: bool,
    #[arg(default = 5)] timeout: u32,
    #[arg(default)] fingerprint_hash_type: FingerprintHash,
) -> Result<Value> {
    Scan { port, enc, config: None, hash_known_hosts, timeout, fingerprint_hash_type }.receive(hostname).map(listed)
}

/// Whether a file has a host's key: `exists`, `update` or `add`.
#[function]
pub fn check_known_host(
    user: Option<String>,
    #[arg(default)] hostname: &str,
    key: Option<String>,
    fingerprint: Option<String>,
    config: Option<String>,
    port: Option<u32>,
    #[arg(default)] fingerprint_hash_type: FingerprintHash,
) -> Result<Value> {
    let entries = required(hostname).and_then(|hostname| {
        KnownHosts::of(user.as_deref(), config.as_deref())?.entries(hostname, port, &fingerprint_hash_type)
    });
    with_status(entries.map(|entries| check(&entries, key.as_deref(), fingerprint.as_deref())))
}

/// Removes a host's keys from a file.
#[function]
pub fn rm_known_host(
    user: Option<String>,
    #[arg(default)] hostname: &str,
    config: Option<String>,
    port: Option<u32>,
) -> Result<Value> {
    let said =
        required(hostname).and_then(|name| KnownHosts::of(user.as_deref(), config.as_deref())?.remove(name, port));
    with_status(said.map(|said| map! { "status" => "removed", "comment" => said }))
}

/// Puts a host's keys in a file.
#[function]
pub fn set_known_host(
    user: Option<String>,
    #[arg(default)] hostname: &str,
    #[arg(flatten)] wanted: Wanted,
) -> Result<Value> {
    let describe = |update| -> Map {
        match update {
            Update::Needless { keys } => map! { "status" => "exists", "keys" => keys },
            Update::Made { old, new } => map! { "status" => "updated", "old" => listed(old), "new" => new },
        }
    };
    with_status(required(hostname).and_then(|name| wanted.set(user.as_deref(), name)).map(describe))
}

/// Replaces every host's name in a file with a hash.
#[function]
pub fn hash_known_hosts(user: Option<String>, config: Option<String>) -> Result<Value> {
    let said = KnownHosts::of(user.as_deref(), config.as_deref()).and_then(|file| file.rewrite(&["-H"]));
    with_status(said.map(|said| map! { "status" => "updated", "comment" => said }))
}
