//! The `ssh_known_hosts` states.

use rocksalt_core::{Args, Error, Outcome, Result, State, StateCall, map};

use super::key::FingerprintHash;
use super::known_hosts::{KnownHosts, NO_TYPE, Update, Wanted, file_name, listed};

/// The file as comments name it.
fn shown_file<'a>(user: Option<&str>, config: Option<&'a str>) -> Result<&'a str> {
    let name = file_name(user, config);
    if user.is_none_or(str::is_empty) && !name.starts_with('/') {
        return Err(Error::failed("If not specifying a \"user\", specify an absolute \"config\"."));
    }
    Ok(name)
}

/// Puts the keys of the host `name` in a user's `known_hosts`, or without a user in the system's.
#[derive(Args)]
pub struct Present {
    name: String,
    user: Option<String>,
    #[arg(flatten)]
    wanted: Wanted,
}

impl Present {
    fn preview(&self, file: &str) -> Result<Outcome> {
        let Self { name, user, wanted } = self;
        match wanted.key() {
            Some(_) if wanted.fingerprint().is_some() => {
                return Err(Error::failed("Specify either \"key\" or \"fingerprint\", not both."));
            }
            Some(_) if wanted.scan.enc.is_none() => return Err(Error::failed(NO_TYPE)),
            _ => {}
        }
        Ok(match wanted.check(user.as_deref(), name)? {
            "exists" => Outcome::success(format!("Host {name} is already in {file}")),
            "add" => Outcome::pending(format!("Key for {name} is set to be added to {file}")),
            _ => Outcome::pending(format!("Key for {name} is set to be updated in {file}")),
        })
    }
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, user, wanted } = self;
        let file = shown_file(user.as_deref(), wanted.scan.config.as_deref())?;
        if call.test {
            return self.preview(file);
        }
        let Update::Made { old, new } = wanted.set(user.as_deref(), name)? else {
            return Ok(Outcome::success(format!("{name} already exists in {file}")));
        };
        let key = new.first().map_or("", |entry| &entry.key);
        let fingerprint = new.first().and_then(|entry| entry.fingerprint.as_deref()).unwrap_or_default();
        let comment = match (wanted.key(), wanted.fingerprint(), &wanted.scan.enc) {
            (Some(_), ..) => format!("{name}'s key saved to {file} (key: {key})"),
            (None, Some(_), _) => format!("{name}'s key saved to {file} (fingerprint: {fingerprint})"),
            (None, None, Some(enc)) => format!("{name}'s {enc} key saved to {file} (key: {key})"),
            (None, None, None) => format!("{name}'s key(s) saved to {file}"),
        };
        Ok(Outcome::success(comment).changes(map! { "old" => listed(old), "new" => new }))
    }
}

/// Takes the host `name` from a user's `known_hosts`, or without a user from the system's.
#[derive(Args)]
pub struct Absent {
    name: String,
    user: Option<String>,
    /// The file, in the user's home unless it is absolute.
    config: Option<String>,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, user, config) = (&self.name, self.user.as_deref(), self.config.as_deref());
        let (shown, file) = (shown_file(user, config)?, KnownHosts::of(user, config)?);
        let old = file.entries(name, None, &FingerprintHash::default())?;
        if old.is_empty() {
            return Ok(Outcome::success("Host is already absent"));
        }
        if call.test {
            return Ok(Outcome::pending(format!("Key for {name} is set to be removed from {shown}")));
        }
        Ok(Outcome::success(file.remove(name, None)?).changes(map! { "old" => old, "new" => () }))
    }
}
