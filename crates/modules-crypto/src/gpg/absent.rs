//! `gpg.absent`.

use std::fs;
use std::path::PathBuf;

use rocksalt_core::{Args, Error, IoContext, Outcome, Result, State, StateCall};

use super::keychain::{Input, Place};

/// Removes public keys.
#[derive(Args)]
#[args(lenient)]
pub struct Absent {
    /// The key's id, of 16 digits.
    name: String,
    /// Several ids, in place of `name`.
    #[arg(default)]
    keys: Vec<String>,
    user: Option<String>,
    gnupghome: Option<PathBuf>,
    keyring: Option<PathBuf>,
    /// Remove `keyring` when no key is left in it.
    #[arg(default)]
    keyring_absent_if_empty: bool,
}

impl State for Absent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let place = Place { user: self.user.clone(), gnupghome: self.gnupghome.clone(), keyring: self.keyring.clone() };
        let (keychain, mut outcome) = (place.open(call.cx)?, Outcome::success(""));
        let (current, mut lines, mut deleted) = (keychain.keys(false)?, Vec::new(), Vec::new());
        // A keyring that can't be read may well hold the key.
        if current.is_empty() && self.keyring.as_ref().is_none_or(|path| path.exists()) {
            let listing = keychain.run(&["--list-keys"], &Input::NOTHING)?;
            if !listing.succeeded {
                return Err(Error::command(format!("gpg could not list its keys: {}", listing.messages())));
            }
        }
        for id in if self.keys.is_empty() { std::slice::from_ref(&self.name) } else { &self.keys } {
            let Some(key) = current.iter().find(|key| key.id == *id) else {
                lines.push(format!("{id} not found in GPG keychain"));
                continue;
            };
            if call.test {
                outcome.result = None;
            } else if let (false, why) = keychain.delete(key, None)? {
                outcome.result = Some(false);
                lines.push(why);
                continue;
            }
            lines.push(format!("{} {id} from GPG keychain", if call.test { "Would have deleted" } else { "Deleted" }));
            deleted.push(id);
        }
        outcome.changes.extend((!deleted.is_empty()).then_some(("deleted", deleted)));
        if let Some(keyring) = self.keyring.as_ref().filter(|path| self.keyring_absent_if_empty && path.is_file())
            && !call.test
            && keychain.run(&["--list-keys"], &Input::NOTHING).is_ok_and(|it| it.succeeded)
            && keychain.keys(false)?.is_empty()
        {
            fs::remove_file(keyring).on(keyring)?;
            rocksalt_host::files::changed(keyring);
            lines.push(format!("Removed empty keyring file {}", keyring.display()));
            outcome.changes.insert("removed", keyring);
        }
        Ok(Outcome { comment: lines.join("\n"), ..outcome })
    }
}
