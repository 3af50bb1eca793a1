//! Tokens. Each has a file, named by its digest, so that whoever reads the folder has none of them.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, UNIX_EPOCH};

use rocksalt_core::{Config, Error, FromValue, IoContext, Map, Result, Value, map};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_wire::{payload, seal};

use crate::Account;

const FOLDER: &str = "rocksalt-tokens-1";
const MAX_TOKENS: usize = 100_000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Tokens {
    /// When the expired ones were last removed, and how many there are at most.
    census: Mutex<Option<(Instant, usize)>>,
}

/// Salt's record: `token`, `name`, `eauth`, `start` and `expire`, and perhaps `groups` and `auth_list`.
pub struct Token(pub Map);

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

fn file_of(config: &Config, token: &str) -> PathBuf {
    config.path("cachedir").join(FOLDER).join(Algorithm::SHA256.hexdigest(token.as_bytes()))
}

/// `None` for a file that is gone, damaged or out of date.
fn read(file: &Path) -> Result<Option<Token>> {
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.on(file)?,
    };
    Ok(payload::unpack(&bytes).ok().as_ref().and_then(Map::from_value).map(Token).filter(|token| !token.has_expired()))
}

/// Removes what has expired, and counts the rest.
fn sweep(folder: &Path) -> Result<usize> {
    let files = fs::read_dir(folder).on(folder)?.flatten().map(|entry| entry.path());
    Ok(files.filter(|file| !matches!(read(file), Ok(None)) || fs::remove_file(file).is_err()).count())
}

/// The seconds that a user `asked` for count where `token_expire_user_override` says so.
fn lifetime(config: &Config, account: &Account, asked: Option<&Value>) -> Result<f64> {
    let may_choose =
        config.get("token_expire_user_override").is_some_and(|setting| match setting.get(&account.eauth) {
            Some(names) => names.one_or_many().iter().any(|name| name.to_string() == account.name),
            None => setting.as_bool() == Some(true),
        });
    let seconds = asked.filter(|_| may_choose).or(config.get("token_expire")).and_then(f64::from_value);
    seconds.filter(|seconds| seconds.is_finite()).ok_or_else(|| Error::invocation("token_expire is not a number"))
}

impl Tokens {
    pub fn issue(&self, config: &Config, account: &Account, asked_seconds: Option<&Value>) -> Result<Token> {
        let (token, start) = (seal::nonce()? + &seal::nonce()?, now());
        let expire = start + lifetime(config, account, asked_seconds)?;
        let mut record =
            map! { "start" => start, "expire" => expire, "name" => &account.name, "eauth" => &account.eauth };
        record.extend(account.acl.clone().filter(|_| config.flag("keep_acl_in_token")).map(|acl| ("auth_list", acl)));
        record.extend((!account.groups.is_empty()).then(|| ("groups", account.groups.clone())));

        // Held to the end, or a sweep would take a file that is being written for a damaged one.
        let mut census = self.census.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = config.path("cachedir").join(FOLDER);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).on(&folder)?;
        let recent = census.filter(|(taken, _)| taken.elapsed() < SWEEP_INTERVAL);
        let (_, count) = census.insert(recent.map_or_else(|| sweep(&folder).map(|count| (Instant::now(), count)), Ok)?);
        if *count >= MAX_TOKENS {
            return Err(Error::command(format!(
                "There are {MAX_TOKENS} tokens already: lower token_expire, or log out"
            )));
        }
        *count += 1;
        let private = Access { mode: Some(0o600), ..Access::default() };
        files::write(&file_of(config, &token), &payload::pack(&record.clone().into()), private)?;
        record.insert("token", token);
        Ok(Token(record))
    }

    /// `None` unless it is good, and its system is still in `external_auth`.
    pub fn find(&self, config: &Config, token: &str) -> Result<Option<Token>> {
        let found = read(&file_of(config, token))?;
        let mut found = found.filter(|found| crate::system(config, found.0.str("eauth").unwrap_or_default()).is_some());
        found.iter_mut().for_each(|found| drop(found.0.insert("token", token)));
        Ok(found)
    }

    /// Returns whether there was such a token. A crash does not bring it back.
    pub fn revoke(&self, config: &Config, token: &str) -> Result<bool> {
        let (file, folder) = (file_of(config, token), config.path("cachedir").join(FOLDER));
        let mut census = self.census.lock().unwrap_or_else(PoisonError::into_inner);
        match fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            removed => removed.on(&file)?,
        }
        census.iter_mut().for_each(|(_, count)| *count = count.saturating_sub(1));
        drop(census);
        fs::File::open(folder).and_then(|folder| folder.sync_all()).map(|()| true).on(file)
    }
}

impl Token {
    pub fn has_expired(&self) -> bool {
        self.0.get("expire").and_then(Value::as_float).is_none_or(|expire| expire <= now())
    }

    pub fn groups(&self) -> Vec<String> {
        self.0.get("groups").and_then(Vec::from_value).unwrap_or_default()
    }

    pub fn account(&self) -> Account {
        let text = |key| self.0.str(key).unwrap_or_default().to_owned();
        let acl = self.0.get("auth_list").map(|rules| rules.one_or_many().to_vec());
        Account { eauth: text("eauth"), name: text("name"), groups: self.groups(), acl }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_the_limit_a_logout_makes_room_for_one_login() {
        let folder = files::private_folder().unwrap();
        let config = map! { "cachedir" => folder.path(), "token_expire" => 60 }.into();
        let tokens = Tokens { census: Some((Instant::now(), MAX_TOKENS - 1)).into() };
        let account = Account { eauth: "auto".into(), name: "ann".into(), groups: Vec::new(), acl: None };
        let issue = || tokens.issue(&config, &account, None);
        let last = issue().unwrap();
        assert!(issue().is_err_and(|error| error.message().starts_with("There are 100000 tokens")));
        assert!(tokens.revoke(&config, last.0.str("token").unwrap()).unwrap());
        assert!(issue().is_ok() && issue().is_err());
    }
}
