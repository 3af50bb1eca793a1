//! A user's `authorized_keys`.

use rocksalt_core::url::redact;
use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, args, function, map};
use rocksalt_host::accounts::{self, User};
use rocksalt_host::files::Access;
use rocksalt_pycompat::text;

use super::key::{self, FingerprintHash, Key};
use super::user_file::UserFile;
use crate::document::Document;
use crate::{lines, sources};

pub const DEFAULT_FILE: &str = ".ssh/authorized_keys";

/// What a file needs for it to have a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    Update,
    Addition,
}

impl Need {
    pub fn word(self) -> &'static str {
        match self {
            Self::Nothing => "exists",
            Self::Update => "update",
            Self::Addition => "add",
        }
    }
}

/// How setting a key went. Of several, the greatest is told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    HasSpaces,
    NotBase64,
    Unchanged,
    Added,
    Replaced,
    NoHome,
}

impl From<Setting> for Value {
    fn from(setting: Setting) -> Self {
        Self::from(match setting {
            Setting::HasSpaces => "invalid",
            Setting::NotBase64 => "Invalid public key",
            Setting::Unchanged => "no change",
            Setting::Added => "new",
            Setting::Replaced => "replace",
            Setting::NoHome => "fail",
        })
    }
}

/// Fills in sshd's `%u`, `%h` and `%%`.
fn expand_tokens(config: &str, user: &User) -> Result<String> {
    let invalid = |why: String| Error::command(format!("AuthorizedKeysFile path: {why}"));
    let (mut path, mut characters) = (String::new(), config.chars());
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()) {
            None | Some(Some('%')) => path.push(character),
            Some(Some('u')) => path += &user.name,
            Some(Some('h')) => path += &user.dir.to_string_lossy(),
            Some(Some(other)) => return Err(invalid(format!("unknown token character \"%{other}\""))),
            Some(None) => return Err(invalid("Last character can't be escape character".into())),
        }
    }
    Ok(path)
}

/// One user's file. A user who does not exist has none.
pub struct AuthorizedKeys(Option<UserFile>);

impl AuthorizedKeys {
    pub fn of(user: &str, config: &str) -> Result<Self> {
        let file = |user: User| Ok(UserFile { path: user.dir.join(expand_tokens(config, &user)?), owner: Some(user) });
        accounts::user_named(user).map(file).transpose().map(Self)
    }

    pub fn keys(&self) -> Result<Vec<Key>> {
        let file = self.0.as_ref().filter(|file| file.path.is_file());
        file.map_or(Ok(Vec::new()), |file| Ok(key::keys_in(file.read()?.text()?)))
    }

    pub fn need(&self, wanted: &Key) -> Result<Need> {
        let wanted = Key { enc: key::key_type(&wanted.enc)?.to_owned(), ..wanted.clone() };
        Ok(match self.keys()?.iter().find(|known| known.key == wanted.key) {
            Some(known) if known.same_as(&wanted) => Need::Nothing,
            Some(_) => Need::Update,
            None => Need::Addition,
        })
    }

    pub fn set(&self, wanted: &Key) -> Result<Setting> {
        if text::words(&wanted.key).count() > 1 {
            return Ok(Setting::HasSpaces);
        }
        let line = Key { enc: key::key_type(&wanted.enc)?.to_owned(), ..wanted.clone() }.line();
        let Some(file) = &self.0 else { return Ok(Setting::NoHome) };
        if wanted.key.is_empty() || key::decode(&wanted.key).is_none() {
            return Ok(Setting::NotBase64);
        }
        let line = format!("{}\n", line.trim_end_matches(['\r', '\n']));
        if line.lines().count() > 1 {
            return Err(Error::invocation("The comment and options of a key must not span lines"));
        }
        let homeless = file.owner.as_ref().is_some_and(|user| file.path.starts_with(&user.dir) && !user.dir.is_dir());
        let (need, document) = (self.need(wanted)?, file.read()?);
        let (content, setting) = match need {
            Need::Nothing => return Ok(Setting::Unchanged),
            Need::Addition if homeless => return Ok(Setting::NoHome),
            Need::Update => (key::replaced(document.text()?, &wanted.key, &line).into_bytes(), Setting::Replaced),
            Need::Addition => {
                let mut content = document.bytes().to_vec();
                lines::close(&mut content);
                ([content, line.into_bytes()].concat(), Setting::Added)
            }
        };
        file.save(document, content, Access::default()).map(|()| setting)
    }

    /// Sets each key, with `options` in place of its own if there are any.
    pub fn set_all(&self, keys: Vec<Key>, options: &[String]) -> Result<Setting> {
        keys.into_iter().try_fold(Setting::Unchanged, |most, key| {
            let key = if options.is_empty() { key } else { Key { options: options.to_vec(), ..key } };
            Ok(most.max(self.set(&key)?))
        })
    }

    /// Says whether the file had any of them.
    pub fn remove(&self, keys: &[&str]) -> Result<bool> {
        let has_any = self.keys()?.iter().any(|known| keys.contains(&known.key.as_str()));
        let Some(file) = self.0.as_ref().filter(|_| has_any) else { return Ok(false) };
        let document = file.read()?;
        let content = keys.iter().fold(document.text()?.to_owned(), |content, key| key::replaced(&content, key, ""));
        file.save(document, content, Access::default()).map(|()| true)
    }

    pub fn remove_all(&self, keys: &[Key]) -> Result<bool> {
        self.remove(&keys.iter().map(|key| key.key.as_str()).collect::<Vec<_>>())
    }
}

pub fn removal_word(removed: bool) -> &'static str {
    if removed { "Key removed" } else { "Key not present" }
}

pub fn no_keys_in(source: &str) -> String {
    format!("No keys detected in {}. Is file properly formatted?", redact(source))
}

/// The keys in the file at `source`, if there is such a file.
pub fn keys_at(cx: &dyn Dispatch, source: &str, saltenv: &str) -> Result<Option<Vec<Key>>> {
    sources::fetch(cx, source, saltenv)?.map(|path| Ok(key::keys_in(Document::read(path)?.text()?))).transpose()
}

/// The keys of a user, or by user those of several users or of all.
#[function]
pub fn auth_keys(
    cx: &dyn Dispatch,
    #[arg(default)] user: Value,
    #[arg(default = DEFAULT_FILE.to_owned())] config: &str,
    #[arg(default)] fingerprint_hash_type: FingerprintHash,
) -> Result<Map> {
    let described = |file: &AuthorizedKeys| -> Result<Map> {
        let describe = |Key { options, enc, key, comment }| {
            let (comment, fingerprint) =
                (text::words(&comment).collect::<Vec<_>>().join(" "), fingerprint_hash_type.of(&key)?);
            Ok((key, map! { "enc" => enc, "comment" => comment, "options" => options, "fingerprint" => fingerprint }))
        };
        file.keys()?.into_iter().map(describe).collect()
    };
    let users = if user.is_truthy() { user } else { cx.call("user.list_users", args![])? };
    let Some(users) = users.as_list() else { return described(&AuthorizedKeys::of(&users.to_string(), config)?) };
    let mut by_user = Map::new();
    for user in users {
        let file = AuthorizedKeys::of(&user.to_string(), config)?;
        if file.0.as_ref().is_some_and(|file| file.path.is_file()) {
            by_user.insert(user, described(&file)?);
        }
    }
    Ok(by_user)
}

#[derive(Args)]
pub struct Location {
    /// The file, in the user's home unless it is absolute. It may have `%u` and `%h`.
    #[arg(default = DEFAULT_FILE.to_owned())]
    pub config: String,
}

/// Whether a user's file has a key: `exists`, `update` or `add`.
#[function]
pub fn check_key(
    user: &str,
    key: String,
    enc: String,
    comment: String,
    options: Vec<String>,
    #[arg(flatten)] at: Location,
    #[arg(default)] _cache_keys: Value,
    #[arg(default)] _fingerprint_hash_type: Value,
) -> Result<&'static str> {
    Ok(AuthorizedKeys::of(user, &at.config)?.need(&Key { options, enc, key, comment })?.word())
}

/// Adds or updates a key of a user: `new`, `replace` or `no change`.
#[function]
pub fn set_auth_key(
    user: &str,
    key: String,
    #[arg(default = "ssh-rsa")] enc: String,
    #[arg(default)] comment: String,
    #[arg(default)] options: Vec<String>,
    #[arg(flatten)] at: Location,
    #[arg(default)] _cache_keys: Value,
    #[arg(default)] _fingerprint_hash_type: Value,
) -> Result<Setting> {
    AuthorizedKeys::of(user, &at.config)?.set(&Key { options, enc, key, comment })
}

/// Removes a key of a user.
#[function]
pub fn rm_auth_key(
    user: &str,
    key: &str,
    #[arg(flatten)] at: Location,
    #[arg(default)] _fingerprint_hash_type: Value,
) -> Result<&'static str> {
    AuthorizedKeys::of(user, &at.config)?.remove(&[key]).map(removal_word)
}

#[derive(Args)]
pub struct KeyFile {
    user: String,
    /// A file of keys, such as `salt://keys/ann.pub`.
    source: String,
    #[arg(flatten)]
    at: Location,
    #[arg(default = "base")]
    saltenv: String,
    #[arg(default)]
    _fingerprint_hash_type: Value,
}

impl KeyFile {
    /// Hands the keys to `act`. A file without any gives `fail`.
    fn with_keys(
        &self,
        cx: &dyn Dispatch,
        act: impl FnOnce(AuthorizedKeys, Vec<Key>) -> Result<Value>,
    ) -> Result<Value> {
        let keys = keys_at(cx, &self.source, &self.saltenv)?;
        let keys = keys.ok_or_else(|| Error::command("Failed to pull key file from salt file server"))?;
        if keys.is_empty() {
            log::error!("{}", no_keys_in(&self.source));
            return Ok("fail".into());
        }
        act(AuthorizedKeys::of(&self.user, &self.at.config)?, keys)
    }
}

/// `ssh.check_key` for each key in a file.
#[function]
pub fn check_key_file(cx: &dyn Dispatch, #[arg(flatten)] from: KeyFile) -> Result<Map> {
    let file = AuthorizedKeys::of(&from.user, &from.at.config)?;
    let keys = keys_at(cx, &from.source, &from.saltenv)?.unwrap_or_default();
    keys.iter().map(|key| Ok((&key.key, file.need(key)?.word()))).collect()
}

/// Adds or updates each key in a file.
#[function(lenient)]
pub fn set_auth_key_from_file(
    cx: &dyn Dispatch,
    #[arg(flatten)] from: KeyFile,
    #[arg(keyword, default)] options: Vec<String>,
) -> Result<Value> {
    from.with_keys(cx, |file, keys| Ok(file.set_all(keys, &options)?.into()))
}

/// Removes each key in a file.
#[function]
pub fn rm_auth_key_from_file(cx: &dyn Dispatch, #[arg(flatten)] from: KeyFile) -> Result<Value> {
    from.with_keys(cx, |file, keys| Ok(removal_word(file.remove_all(&keys)?).into()))
}
