//! Adding, removing and trusting keys, for the functions and the states alike.

use rocksalt_core::{Error, Map, Result, Value, map};

use super::keychain::{Input, Keychain, Reply};
use super::listing::Key;

pub const DEFAULT_SERVER: &str = "keys.openpgp.org";

/// Salt's name for each level of trust, and its words for it. GnuPG counts them from 1.
pub const TRUST_LEVELS: [(&str, &str); 6] = [
    ("expired", "Expired"),
    ("unknown", "Unknown"),
    ("not_trusted", "Not Trusted"),
    ("marginally", "Marginally"),
    ("fully", "Fully Trusted"),
    ("ultimately", "Ultimately Trusted"),
];

pub fn verdict(succeeded: bool, message: impl Into<Value>) -> Map {
    map! { "res" => succeeded, "message" => message.into() }
}

pub struct Imported {
    pub succeeded: bool,
    pub message: &'static str,
    pub fingerprints: Vec<String>,
}

/// Places among the counts of the status line `IMPORT_RES`.
const IMPORTED: usize = 2;
const UNCHANGED: usize = 4;
const SKIPPED_NEW_KEYS: usize = 12;

fn has_any(reply: &Reply, place: usize) -> bool {
    reply.find("IMPORT_RES").and_then(|counts| counts.split(' ').nth(place)).is_some_and(|count| count != "0")
}

/// Salt's words for a status line of `--recv-keys`.
fn describe_receipt((keyword, rest): (&str, &str)) -> Option<String> {
    let (reason, fingerprint) = rest.split_once(' ').unwrap_or((rest, ""));
    let problem = |text: &str| Some(format!("Unable to add key to keychain: {text}"));
    let has_flag = |flag: u32| reason.parse::<u32>().is_ok_and(|flags| flags & flag != 0);
    let event = match (keyword, reason) {
        ("IMPORT_OK", "0") => "already exists in keychain",
        ("IMPORT_OK", _) if has_flag(1) => "added to keychain",
        ("IMPORT_OK", _) if has_flag(8) => "updated: new subkeys",
        ("IMPORT_OK", _) if has_flag(4) => "updated: new signatures",
        ("IMPORT_OK", _) if has_flag(2) => "updated: new user IDs",
        ("NODATA", _) => return problem("No valid data found"),
        ("KEYEXPIRED", _) => return problem("Key expired"),
        ("FAILURE", _) => return problem("Other failure"),
        ("IMPORT_PROBLEM", "1") => return problem("Invalid Certificate"),
        ("IMPORT_PROBLEM", "4") => return problem("Error storing certificate"),
        ("IMPORT_PROBLEM", _) => return problem("No specific reason given"),
        _ => return None,
    };
    Some(format!("Key {fingerprint} {event}"))
}

impl Keychain {
    /// With `select`, only the keys that it names.
    pub fn import(&self, data: &Input, select: &[String]) -> Result<Imported> {
        if !select.is_empty() {
            let folder = rocksalt_host::files::private_folder()?;
            let scratch = Self::scratch(folder.path());
            let all = scratch.import_with(&["--no-autostart", "--import"], data)?;
            let chosen = scratch.export(select, false, None)?;
            return match (all.succeeded, chosen.is_empty()) {
                (false, _) => Ok(all),
                (_, true) => Ok(Imported {
                    message: "After filtering, no keys to import were left.",
                    fingerprints: vec![],
                    ..all
                }),
                _ => self.import(&Input::Bytes(chosen), &[]),
            };
        }
        let imported = self.import_with(&["--import"], data)?;
        self.hand_over().map(|()| imported)
    }

    fn import_with(&self, arguments: &[&str], data: &Input) -> Result<Imported> {
        let reply = self.run(arguments, data)?;
        let any = |place| has_any(&reply, place);
        let stored = reply.status().filter(|(keyword, _)| *keyword == "IMPORT_OK");
        let fingerprints: Vec<String> = stored.filter_map(|(_, rest)| rest.split(' ').nth(1)).map(Into::into).collect();
        let (succeeded, message) =
            match (any(IMPORTED), any(UNCHANGED), any(SKIPPED_NEW_KEYS) || fingerprints.is_empty()) {
                (true, ..) => (true, "Successfully imported key(s)."),
                (_, true, _) => (true, "Key(s) already exist in keychain."),
                (.., true) => (false, "Unable to import key."),
                _ => (true, ""),
            };
        if !succeeded {
            log::warn!("{}", reply.messages());
        }
        Ok(Imported { succeeded, message, fingerprints })
    }

    pub fn export(&self, ids: &[String], secret: bool, passphrase: Option<&str>) -> Result<Vec<u8>> {
        let mut arguments = vec![if secret { "--export-secret-keys" } else { "--export" }, "--armor", "--"];
        arguments.extend(ids.iter().map(String::as_str));
        Ok(self.run_unlocking(passphrase, &arguments, &Input::NOTHING)?.output)
    }

    /// Whether all went well, and what happened.
    pub fn receive(&self, server: Option<&str>, ids: &[&str]) -> Result<(bool, Vec<String>)> {
        let server = server.filter(|name| !name.is_empty()).unwrap_or(DEFAULT_SERVER);
        let reply = self.run(&[&["--keyserver", server, "--recv-keys", "--"], ids].concat(), &Input::NOTHING)?;
        self.hand_over()?;
        let mut messages: Vec<String> = reply.status().filter_map(describe_receipt).collect();
        let succeeded = reply.find("IMPORT_OK").is_some() && !has_any(&reply, SKIPPED_NEW_KEYS);
        messages.extend((!succeeded).then(|| format!("GPG reported failure: {}", reply.log)));
        Ok((succeeded, messages))
    }

    /// Returns the level in words.
    pub fn set_trust(&self, key: &Key, level: usize) -> Result<&'static str> {
        let line = format!("{}:{}:\n", key.fingerprint.as_deref().unwrap_or_default(), level + 1);
        let reply = self.run(&["--import-ownertrust"], &Input::Bytes(line.into()))?;
        if !reply.succeeded {
            return Err(Error::command(format!("gpg could not set the trust: {}", reply.messages())));
        }
        self.hand_over().map(|()| TRUST_LEVELS[level].1)
    }

    /// `secret` gives the passphrase, if the secret key is to go too. The message says what went, or why not.
    pub fn delete(&self, key: &Key, secret: Option<Result<Option<String>>>) -> Result<(bool, String)> {
        let (fingerprint, mut message) = (key.fingerprint.as_deref().unwrap_or_default(), String::new());
        let failure = |half: &str, why: &str| format!("Failed to delete {half} key for {fingerprint}: {why}");
        if self.key(true, None, Some(fingerprint))?.is_some() {
            let reply = match secret {
                None => return Ok((false, "Secret key exists, delete first or pass delete_secret=True.".into())),
                Some(Err(missing)) => return Ok((false, failure("secret", missing.message()))),
                Some(Ok(passphrase)) => {
                    let arguments = ["--yes", "--delete-secret-keys", fingerprint];
                    self.run_unlocking(passphrase.as_deref(), &arguments, &Input::NOTHING)?
                }
            };
            if !reply.succeeded {
                return Ok((false, failure("secret", &reply.messages())));
            }
            message = format!("Secret key for {fingerprint} deleted\n");
        }
        let reply = self.run(&["--delete-keys", fingerprint], &Input::NOTHING)?;
        self.hand_over()?;
        let last = if reply.succeeded {
            format!("Public key for {fingerprint} deleted")
        } else {
            failure("public", &reply.messages())
        };
        Ok((reply.succeeded, message + &last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_came_with_a_new_user_id_counts_as_updated() {
        for (flags, news) in [(2, "user IDs"), (4, "signatures"), (6, "signatures"), (12, "subkeys"), (14, "subkeys")] {
            let words = describe_receipt(("IMPORT_OK", &format!("{flags} AB")));
            assert_eq!(words, Some(format!("Key AB updated: new {news}")));
        }
    }
}
