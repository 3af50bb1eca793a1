//! The master's own keys.

use std::fs;
use std::path::{Path, PathBuf};

use rocksalt_core::{Config, Error, FromValue, IoContext, Result};
use rocksalt_pycompat::base64;
use rocksalt_wire::rsa::{self, Hash, PrivateKey, PublicKey};

/// The master's key pair, which is made on first use.
pub fn master_key(config: &Config) -> Result<PrivateKey> {
    // Salt 3008 renames the pair after the master, and leaves links under the old names.
    let own_name = config.id().strip_suffix("_master").unwrap_or(config.id());
    let renamed = config.path("pki_dir").join(format!("{own_name}.pem")).is_file();
    key_pair(config, if renamed { own_name } else { "master" }, "key_pass")
}

/// The pair that signs the master's public key, which is made on first use.
pub fn signing_key(config: &Config) -> Result<PrivateKey> {
    key_pair(config, config.str("master_sign_key_name").unwrap_or("master_sign"), "signing_key_pass")
}

fn key_pair(config: &Config, name: &str, passphrase_setting: &str) -> Result<PrivateKey> {
    let (folder, passphrase) = (config.path("pki_dir"), config.str(passphrase_setting).unwrap_or_default());
    if !passphrase.is_empty() && !folder.join(format!("{name}.pem")).exists() {
        return Err(Error::unsupported("making a key that has a passphrase").at(config.span(passphrase_setting)));
    }
    crate::Keys(config).create_folders()?;
    PrivateKey::read_or_generate(
        &folder,
        name,
        passphrase,
        config.get("keysize").and_then(usize::from_value).unwrap_or(2048),
    )
}

/// Where `salt-key --gen-signature` leaves the signature of the master's public key.
pub fn signature_file(config: &Config, folder: &Path) -> PathBuf {
    let named = config.str("master_pubkey_signature").filter(|name| !name.is_empty());
    folder.join(named.map_or_else(|| format!("{}_pubkey_signature", config.id()), String::from))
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
