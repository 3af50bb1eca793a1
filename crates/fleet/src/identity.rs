//! The master's own keys.

use std::fs;
use std::path::{Path, PathBuf};

use rocksalt_core::{Config, Error, FromValue, IoContext, Result};
use rocksalt_host::files::{self, Access};
use rocksalt_pycompat::base64;
use rocksalt_store::PostgresStore;
use rocksalt_wire::rsa::{self, Hash, PrivateKey, PublicKey};

/// One of the master's key pairs. Masters that share a store have the same, since a minion pins only one.
struct Pair<'a> {
    config: &'a Config,
    /// Of its files.
    name: &'a str,
    /// In a shared store.
    setting: &'static str,
    passphrase_setting: &'static str,
}

impl<'a> Pair<'a> {
    fn master(config: &'a Config) -> Self {
        // Salt 3008 renames the pair after the master, and leaves links under the old names.
        let own_name = config.id().strip_suffix("_master").unwrap_or(config.id());
        let renamed = config.path("pki_dir").join(format!("{own_name}.pem")).is_file();
        let name = if renamed { own_name } else { "master" };
        Self { config, name, setting: "master_key", passphrase_setting: "key_pass" }
    }

    fn signing(config: &'a Config) -> Self {
        let name = config.str("master_sign_key_name").unwrap_or("master_sign");
        Self { config, name, setting: "signing_key", passphrase_setting: "signing_key_pass" }
    }

    fn file(&self) -> PathBuf {
        self.config.path("pki_dir").join(format!("{}.pem", self.name))
    }

    fn passphrase(&self) -> &str {
        self.config.str(self.passphrase_setting).unwrap_or_default()
    }

    fn read_or_make(&self) -> Result<PrivateKey> {
        let (config, file) = (self.config, self.file());
        let bits = config.get("keysize").and_then(usize::from_value).unwrap_or(2048);
        let may_make = || match self.passphrase() {
            "" => Ok(()),
            _ => Err(Error::unsupported("making a key that has a passphrase").at(config.span(self.passphrase_setting))),
        };
        crate::Keys(config).create_folders()?;
        match rocksalt_store::shared(config) {
            _ if file.exists() => {}
            None => may_make()?,
            Some(store) => {
                let propose = || {
                    may_make().and_then(|()| store.agree_on(self.setting, &PrivateKey::generate(bits)?.private_pem()?))
                };
                let pem = store.setting(self.setting)?.map_or_else(propose, Ok)?;
                crate::key_files::remove(&file.with_extension("pub"))?;
                files::write(&file, pem.as_bytes(), Access { mode: Some(0o400), ..Access::default() })?;
            }
        }
        PrivateKey::read_or_generate(&config.path("pki_dir"), self.name, self.passphrase(), bits)
    }

    fn agree(&self, store: &PostgresStore) -> Result<()> {
        let (own, file) = (self.read_or_make()?.pem()?, self.file());
        let agreed = store.agree_on(self.setting, &fs::read_to_string(&file).on(&file)?)?;
        if PrivateKey::from_pem(&agreed, self.passphrase()).and_then(|key| key.pem()).is_ok_and(|pem| pem == own) {
            return Ok(());
        }
        let error = Error::command(format!("{} is not the key that the store's masters have", file.display()));
        Err(error.at(self.config.span("store")).hint(format!(
            "to take theirs, remove the file; to give them this one, delete '{}' from the table rocksalt_settings",
            self.setting
        )))
    }
}

/// The master's key pair, which is made on first use.
pub fn master_key(config: &Config) -> Result<PrivateKey> {
    Pair::master(config).read_or_make()
}

/// The pair that signs the master's public key, which is made on first use.
pub fn signing_key(config: &Config) -> Result<PrivateKey> {
    Pair::signing(config).read_or_make()
}

/// Gives a shared store the pairs that it lacks. It is an error if it has others.
pub fn agree_on_keys(config: &Config, store: &PostgresStore) -> Result<()> {
    Pair::master(config).agree(store)?;
    let signs = config.flag("master_sign_pubkey") && !config.flag("master_use_pubkey_signature");
    if signs { Pair::signing(config).agree(store) } else { Ok(()) }
}

/// Where `salt-key --gen-signature` leaves the signature of the master's public key.
pub fn signature_file(config: &Config, folder: &Path) -> PathBuf {
    let named = config.str("master_pubkey_signature").filter(|name| !name.is_empty());
    folder.join(named.map_or_else(|| format!("{}_pubkey_signature", config.id()), String::from))
}

/// For the signatures that no minion has a say in.
pub fn signing_hash(config: &Config) -> Hash {
    config.str("publish_signing_algorithm").and_then(Hash::of_signing).unwrap_or(Hash::Sha1)
}

/// The signature of a master's public key, in base64.
pub fn sign_public_key(signer: &PrivateKey, public: &PublicKey, hash: Hash) -> Result<String> {
    Ok(base64::b64encode(&signer.sign(rsa::clean_pem(&public.pem()?).as_bytes(), hash)?) + "\n")
}

/// The `pub_sig` of a sign-in reply, if `master_sign_pubkey` asks for one.
pub fn public_key_signature(config: &Config, public: &PublicKey, hash: Hash) -> Result<Option<String>> {
    if !config.flag("master_sign_pubkey") {
        return Ok(None);
    }
    if !config.flag("master_use_pubkey_signature") {
        return sign_public_key(&signing_key(config)?, public, hash).map(Some);
    }
    let file = signature_file(config, &config.path("pki_dir"));
    let signature =
        fs::read_to_string(&file).on(&file).map_err(|error| error.hint("`salt-key --gen-signature` makes it"))?;
    Ok(Some(rsa::clean_pem(&signature)))
}
