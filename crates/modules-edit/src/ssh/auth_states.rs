//! The `ssh_auth` states.

use rocksalt_core::url::redact;
use rocksalt_core::{Args, Error, Map, Outcome, Result, State, StateCall, Value, map};

use super::authorized::{AuthorizedKeys, Location, Need, Setting, keys_at, no_keys_in, removal_word};
use super::key::Key;

#[derive(Args)]
pub struct Details {
    user: String,
    /// The type of the key.
    #[arg(default = "ssh-rsa")]
    enc: String,
    #[arg(default)]
    comment: String,
    /// A file of keys, which stand in for `name`.
    #[arg(default)]
    source: String,
    /// sshd's options for the key.
    #[arg(default)]
    options: Vec<String>,
    #[arg(flatten)]
    at: Location,
    /// Has no effect on the result.
    #[arg(default)]
    _fingerprint_hash_type: Value,
}

impl Details {
    fn file(&self) -> Result<AuthorizedKeys> {
        AuthorizedKeys::of(&self.user, &self.at.config)
    }

    fn key(&self, name: &str) -> Key {
        let (options, enc, comment) = (self.options.clone(), self.enc.clone(), self.comment.clone());
        Key { options, enc, comment, key: String::new() }.overlaid(name)
    }

    /// The keys in `source`, if that is given. A file that is missing or has none is a failure to `verb` them.
    fn source_keys(&self, call: &StateCall<'_>, verb: &str) -> Result<Option<Vec<Key>>> {
        if self.source.is_empty() {
            return Ok(None);
        }
        let comment = match keys_at(call.cx, &self.source, call.saltenv())? {
            Some(keys) if keys.is_empty() => no_keys_in(&self.source),
            None => format!("Failed to {verb} the ssh key. Source file {} is missing", redact(&self.source)),
            keys => return Ok(keys),
        };
        Err(Error::failed(comment).at(call.span("source")))
    }

    /// A dry run for a file of keys. `verb` says what would be done for a need, if anything.
    fn preview_source(&self, keys: &[Key], settled: &str, verb: fn(Need) -> Option<&'static str>) -> Result<Outcome> {
        let (file, mut comment) = (self.file()?, String::new());
        for key in keys {
            let options = if self.options.is_empty() { &key.options } else { &self.options }.clone();
            let need = file.need(&Key { options, ..key.clone() })?;
            comment.extend(verb(need).map(|verb| format!("Set to {verb}: {}\n", key.key)));
        }
        if comment.is_empty() {
            return Ok(Outcome::success(format!(
                "All host keys in file {} are already {settled}",
                redact(&self.source)
            )));
        }
        Ok(Outcome::pending(comment))
    }

    fn add(&self, call: &StateCall<'_>, name: &str) -> Result<Outcome> {
        let (user, key, from_source) = (&self.user, self.key(name), self.source_keys(call, "add")?);
        let name = if from_source.is_some() { name } else { &key.key };
        let setting = match (from_source, call.test) {
            (Some(keys), true) => {
                return self.preview_source(&keys, "present", |need| (need != Need::Nothing).then(|| need.word()));
            }
            (None, true) => match self.file()?.need(&key)? {
                Need::Nothing => Setting::Unchanged,
                Need::Update => {
                    return Ok(Outcome::pending(format!("Key {name} for user {user} is set to be updated")));
                }
                Need::Addition => {
                    return Ok(Outcome::pending(format!("Key {name} for user {user} is set to be added")));
                }
            },
            (Some(keys), false) => self.file()?.set_all(keys, &self.options)?,
            (None, false) => self.file()?.set(&key)?,
        };
        let changed = |how: &str, change: &str| {
            Outcome::success(format!("The authorized host key {name} for user {user} was {how}"))
                .changes(map! { name => change })
        };
        Ok(match setting {
            Setting::Replaced => changed("updated", "Updated"),
            Setting::Added => changed("added", "New"),
            Setting::Unchanged => {
                Outcome::success(format!("The authorized host key {name} is already present for user {user}"))
            }
            Setting::NoHome => Outcome::failure(
                "Failed to add the ssh key. Is the home directory available, and/or does the key file exist?",
            ),
            Setting::HasSpaces | Setting::NotBase64 => {
                Outcome::failure("Invalid public ssh key, most likely has spaces or invalid syntax")
            }
        })
    }
}

/// Authorizes the key `name` for a user. `name` may be a whole line of `authorized_keys`.
#[derive(Args)]
#[args(lenient)]
pub struct Present {
    name: String,
    #[arg(flatten)]
    details: Details,
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.details.add(call, &self.name)
    }
}

/// Takes the key `name` from a user's authorized keys.
#[derive(Args)]
pub struct Absent {
    name: String,
    #[arg(flatten)]
    details: Details,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, details } = self;
        let (file, key) = (details.file()?, details.key(name));
        let (name, removed) = match (details.source_keys(call, "remove")?, call.test) {
            (Some(keys), true) => {
                return details.preview_source(&keys, "absent", |need| (need != Need::Addition).then_some("remove"));
            }
            (None, true) if file.need(&key)? == Need::Addition => return Ok(Outcome::success("Key is already absent")),
            (None, true) => {
                return Ok(Outcome::pending(format!("Key {} for user {} is set for removal", key.key, details.user)));
            }
            (Some(keys), false) => (name, file.remove_all(&keys)?),
            (None, false) => (&key.key, file.remove(&[&key.key])?),
        };
        Ok(Outcome::success(removal_word(removed)).changes(Map::from_iter(removed.then_some((name, "Removed")))))
    }
}

/// Makes `ssh_keys` a user's only authorized keys.
#[derive(Args)]
#[args(lenient)]
pub struct Manage {
    _name: String,
    ssh_keys: Vec<String>,
    #[arg(flatten)]
    details: Details,
}

impl State for Manage {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (file, mut outcome) = (self.details.file()?, Outcome::success("").with("name", ""));
        let from_source = self.details.source_keys(call, "add")?.unwrap_or_default();
        let listed = self.ssh_keys.iter().flat_map(|line| line.split_whitespace());
        let wanted: Vec<_> = listed.chain(from_source.iter().map(|key| key.key.as_str())).collect();
        for Key { key, .. } in file.keys()?.into_iter().filter(|known| !wanted.contains(&known.key.as_str())) {
            if call.test {
                (outcome.result, outcome.comment) = (None, format!("{key} Key set for removal"));
            } else {
                outcome.changes.insert(&key, removal_word(file.remove(&[&key])?));
            }
        }
        for name in &self.ssh_keys {
            let one = self.details.add(call, name)?;
            if one.changes.is_empty() {
                outcome.comment = format!("{}\n{}", outcome.comment, one.comment).trim().to_owned();
            }
            outcome.changes.update(&one.changes);
            if one.result != Some(true) {
                outcome.result = one.result;
            }
        }
        Ok(outcome)
    }
}
