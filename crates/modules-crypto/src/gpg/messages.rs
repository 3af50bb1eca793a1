//! The `gpg` functions that sign, encrypt and decrypt.

use std::path::PathBuf;

use rocksalt_core::{Args, Dispatch, Error, Result, Value, function, map};
use rocksalt_host::files::{self, Access};

use super::keychain::{Input, Place, Reply, passphrase};

#[derive(Args)]
pub struct Message {
    #[arg(default)]
    text: Value,
    /// A file, in place of `text`.
    filename: Option<PathBuf>,
    /// A file for the result.
    output: Option<PathBuf>,
}

impl Message {
    fn input(&self) -> Result<Input> {
        Input::either(&self.text, self.filename.clone())
    }

    fn store(&self, reply: &Reply, private: bool) -> Result<()> {
        match &self.output {
            Some(path) if private => crate::write_privately(path, &reply.output),
            Some(path) => files::write(path, &reply.output, Access::default()),
            None => Ok(()),
        }
    }

    /// `done` is the status line that tells of success.
    fn conclude(&self, reply: Reply, done: &str, bare: bool) -> Result<Value> {
        // A signature by a key that is not here fails the command, but not the decryption.
        if reply.find(done).is_none() || reply.find("DECRYPTION_FAILED").or(reply.find("BADSIG")).is_some() {
            log::error!("{}", reply.log);
            let comment = format!("{}.\nPlease check the salt-minion log.", failure(&reply));
            return Ok(if bare { false.into() } else { map! { "res" => false, "comment" => comment }.into() });
        }
        let is_plain = done == "DECRYPTION_OKAY";
        self.store(&reply, is_plain)?;
        let what = if is_plain { "Decrypted" } else { "Encrypted" };
        let result = match &self.output {
            Some(_) if bare => Value::bytes([]),
            Some(path) => format!("{what} data has been written to {}", path.display()).into(),
            None => Value::bytes(reply.output),
        };
        Ok(if bare { result } else { map! { "res" => true, "comment" => result }.into() })
    }
}

fn failure(reply: &Reply) -> &'static str {
    const CAUSES: [(&str, &str); 8] = [
        ("NO_SECKEY", "no secret key"),
        ("DECRYPTION_FAILED", "decryption failed"),
        ("NODATA", "no data was provided"),
        ("BADSIG", "signature bad"),
        ("INV_RECP", "invalid recipient"),
        ("INV_SGNR", "invalid signer"),
        ("KEYEXPIRED", "key expired"),
        ("BAD_PASSPHRASE", "bad passphrase"),
    ];
    CAUSES.iter().find(|(keyword, _)| reply.find(keyword).is_some()).map_or("gpg failed", |(_, cause)| cause)
}

/// Clear-signs a text or file.
#[function]
pub fn sign(
    cx: &dyn Dispatch,
    user: Option<String>,
    keyid: Option<String>,
    #[arg(flatten)] message: Message,
    #[arg(default)] use_passphrase: bool,
    gnupghome: Option<PathBuf>,
    keyring: Option<PathBuf>,
) -> Result<Value> {
    let (unlock, mut arguments) = (passphrase(cx, use_passphrase)?, vec!["--armor", "--clearsign"]);
    arguments.extend(keyid.iter().flat_map(|id| ["--local-user", id]));
    let reply =
        Place { user, gnupghome, keyring }.open(cx)?.run_unlocking(unlock.as_deref(), &arguments, &message.input()?)?;
    if reply.find("SIG_CREATED").is_none() {
        return Err(Error::command(format!("gpg could not sign: {}", reply.messages())));
    }
    message.store(&reply, false)?;
    Ok(Value::bytes(reply.output))
}

#[derive(Args)]
pub struct Sealing {
    /// `True`, or the key to sign with.
    #[arg(default)]
    sign: Value,
    /// Unlock that key with the pillar's `gpg_passphrase`.
    #[arg(default)]
    use_passphrase: bool,
    /// Also encrypt to keys that are not known to be valid.
    #[arg(default)]
    always_trust: bool,
    gnupghome: Option<PathBuf>,
    /// Return the data alone, or `False`.
    #[arg(default)]
    bare: bool,
    keyring: Option<PathBuf>,
}

/// Encrypts a text or file to one or more recipients.
#[function]
pub fn encrypt(
    cx: &dyn Dispatch,
    user: Option<String>,
    recipients: Vec<String>,
    #[arg(flatten)] message: Message,
    #[arg(flatten)] sealing: Sealing,
) -> Result<Value> {
    let Sealing { sign, use_passphrase, always_trust, gnupghome, bare, keyring } = sealing;
    if recipients.is_empty() {
        return Err(Error::invocation("recipients must be passed."));
    }
    let (unlock, signer) = (passphrase(cx, sign.is_truthy() && use_passphrase)?, sign.to_string());
    let mut arguments = vec!["--armor", "--encrypt"];
    arguments.extend(recipients.iter().flat_map(|name| ["--recipient", name]));
    arguments.extend(sign.is_truthy().then_some("--sign"));
    arguments.extend(
        (sign.is_truthy() && sign.as_bool().is_none()).then_some(["--local-user", &signer]).into_iter().flatten(),
    );
    arguments.extend(always_trust.then_some("--trust-model=always"));
    let reply =
        Place { user, gnupghome, keyring }.open(cx)?.run_unlocking(unlock.as_deref(), &arguments, &message.input()?)?;
    message.conclude(reply, "END_ENCRYPTION", bare)
}

/// Decrypts a text or file.
#[function]
pub fn decrypt(
    cx: &dyn Dispatch,
    user: Option<String>,
    #[arg(flatten)] message: Message,
    #[arg(default)] use_passphrase: bool,
    gnupghome: Option<PathBuf>,
    #[arg(default)] bare: bool,
    keyring: Option<PathBuf>,
) -> Result<Value> {
    let (unlock, keychain) = (passphrase(cx, use_passphrase)?, Place { user, gnupghome, keyring }.open(cx)?);
    message.conclude(
        keychain.run_unlocking(unlock.as_deref(), &["--decrypt"], &message.input()?)?,
        "DECRYPTION_OKAY",
        bare,
    )
}
